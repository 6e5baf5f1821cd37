//! Plots of particle tracks.

use maud::Markup;
use rayon::prelude::*;
use rootward_core::math::slices::add_scaled;

use super::axis::Axis;
use super::plot::{INK, Plot, Point, colour};
use super::{Gallery, Page, stem, thinned};
use crate::families::conditions::{Condition, span};
use crate::families::tracks::TrackProblem;
use crate::families::tracks::empirical::{msd_curve, pair_errors, pairs};
use crate::read::Track;

const MOST_CONDITIONS: usize = 8;
const MOST_TRACKS: usize = 30;
const MOST_FRAMES: usize = 300;
const SIDE: f64 = 390.0;

pub(super) fn galleries(page: &Page<'_>) -> Vec<Gallery> {
    let Some(problem) = page.problem.downcast::<TrackProblem>() else { return Vec::new() };
    let fixed = problem.parameters.points::<f64>(None, "").unwrap_or_default();
    let points = if page.points.is_empty() { &fixed } else { page.points };
    let conditions = problem.conditions.all.iter().take(MOST_CONDITIONS).enumerate();
    let plots = conditions.flat_map(|(place, condition)| {
        let plots =
            [("msd", msd(problem, place, points)), ("tracks", paths(condition, &problem.conditions.axes))];
        plots.map(|(kind, plot)| (stem(kind, place, &condition.label), plot))
    });
    let caption = format!(
        "The mean squared displacement is summed over the axes. The fitted one has the camera's noise and blur; \
         in a mixture, each population counts by its share of the pairs of positions at that lag. \
         The empirical one rests on few pairs at long lags, and its errors go together, so it may stray from the band. \
         Beside it are up to {MOST_TRACKS} tracks, each from its first position."
    );
    vec![Gallery { heading: "Displacements", caption, plots: plots.collect() }]
}

/// `points` are the core's values, end to end.
fn msd(problem: &TrackProblem, place: usize, points: &[f64]) -> Markup {
    let condition = &problem.conditions.all[place];
    let empirical = msd_curve(&condition.tracks, problem.conditions.axes.len());
    let lags: Vec<usize> = empirical.iter().map(|own| own.lag).collect();
    let mut curves = fitted_msds(problem, place, points, &lags);
    let errors = Vec::from_iter(empirical.iter().map(|own| {
        condition.tracks.iter().map(|track| pair_errors(track, own.lag)).sum::<f64>() / own.pairs as f64
    }));
    curves.iter_mut().for_each(|curve| add_scaled(curve, 1.0, &errors));
    let quantiles = |(at, &lag): (usize, &usize)| {
        let mut all: Vec<f64> = curves.iter().map(|curve| curve[at]).collect();
        all.sort_by(f64::total_cmp);
        let quantile = |share: f64| all.get((share * all.len() as f64) as usize).map_or(f64::NAN, |&own| own);
        [0.025, 0.5, 0.975].map(|share| [lag as f64, quantile(share)])
    };
    let fitted: Vec<[Point; 3]> = lags.iter().enumerate().map(quantiles).collect();
    let seen: Vec<Point> = empirical.iter().map(|own| [own.lag as f64, own.msd.iter().sum()]).collect();
    let axis = |label, own: usize| {
        Axis::logarithmic(label, fitted.iter().flatten().chain(&seen).map(|point| point[own]))
    };
    let (x, y) = (axis("lag in frames", 0), axis("MSD in the file's units", 1));
    let mut plot = Plot::new(&format!("MSD of {}", condition.label), x, Some(y), [SIDE; 2]);
    let curve = |quantile: usize| fitted.iter().map(move |own| own[quantile]);
    plot.area(curve(0).chain(curve(2).rev()), &colour(0, 1), 0.3);
    plot.lines([curve(1)], &colour(0, 1), 1.5, 1.0);
    plot.dots(seen, INK, 5.0, 1.0);
    plot.key(INK, "empirical");
    let has_band = points.len() > problem.model.values();
    plot.key(&colour(0, 1), if has_band { "fitted, with 95% band" } else { "fitted" });
    plot.svg()
}

/// At each of the `points`, the MSD at each of the `lags`. A long lag is seen only in the tracks that
/// last, so a population counts by its share of the pairs at that lag, as it does in the empirical MSD.
fn fitted_msds(problem: &TrackProblem, place: usize, points: &[f64], lags: &[usize]) -> Vec<Vec<f64>> {
    let of_point = |values: &[f64]| {
        if problem.model.populations == 1 {
            return Some(lags.iter().map(|&lag| problem.recorded_msd(values, [place, 0], lag)).collect());
        }
        if problem.model.switches() {
            let shares = problem.occupancies(values, place);
            let part =
                |lag, (own, share): (usize, &f64)| share * problem.recorded_msd(values, [place, own], lag);
            return Some(
                lags.iter().map(|&lag| shares.iter().enumerate().map(|own| part(lag, own)).sum()).collect(),
            );
        }
        let members = problem.members(values, place).ok()?.0;
        let at_lag = |&lag: &usize| {
            let mut counts = vec![0.0; problem.model.populations.into()];
            for member in members.iter().filter(|member| span(member.track) > lag) {
                add_scaled(&mut counts, pairs(member.track, lag).count() as f64, &member.probabilities);
            }
            let msds =
                (0..counts.len()).map(|population| problem.recorded_msd(values, [place, population], lag));
            msds.zip(&counts).map(|(msd, count)| msd * count).sum::<f64>() / counts.iter().sum::<f64>()
        };
        Some(lags.iter().map(at_lag).collect())
    };
    points.par_chunks(problem.model.values()).filter_map(of_point).collect()
}

fn paths(Condition { label, tracks, .. }: &Condition, axes: &[String]) -> Markup {
    let path = |track: &Track| -> Vec<Point> {
        let moved =
            |point: usize, axis: usize| track.positions[point * axes.len() + axis] - track.positions[axis];
        let at = |point: usize| match axes.len() {
            1 => [(track.frames[point] - track.frames[0]) as f64, moved(point, 0)],
            _ => [moved(point, 0), moved(point, 1)],
        };
        thinned(track.frames.len(), MOST_FRAMES).map(at).collect()
    };
    let linked: Vec<&Track> = tracks.iter().filter(|track| track.frames.len() > 1).collect();
    let paths: Vec<_> = thinned(linked.len(), MOST_TRACKS).map(|track| path(linked[track])).collect();
    let (title, all) = (format!("Tracks of {label}"), paths.concat());
    let mut plot = match axes {
        [x, y, ..] => Plot::to_scale(&title, [x, y], &all, SIDE),
        _ => Plot::around(&title, ["frame", &axes[0]], &all, [SIDE; 2]),
    };
    for (track, path) in paths.into_iter().enumerate() {
        plot.lines([path], &colour(track % 10, 10), 0.9, 0.85);
    }
    plot.svg()
}
