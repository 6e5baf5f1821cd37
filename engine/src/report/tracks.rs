//! Plots of particle tracks.

use maud::Markup;
use rayon::prelude::*;
use rootward_core::math::slices::add_scaled;

use super::axis::Axis;
use super::plot::{INK, Plot, Point, colour};
use super::{Gallery, Page, jumps, stem, thinned};
use crate::families::conditions::Condition;
use crate::families::tracks::TrackProblem;
use crate::families::tracks::empirical::{msd_curve, pair_errors};

const MOST_CONDITIONS: usize = 8;
const MOST_TRACKS: usize = 30;
const MOST_FRAMES: usize = 300;
const COLOURS: usize = 10;
const SIDE: f64 = 390.0;

pub(super) fn galleries(page: &Page<'_>) -> Vec<Gallery> {
    let Some(problem) = page.problem.downcast::<TrackProblem>() else { return Vec::new() };
    let fixed = problem.parameters.points::<f64>(None, "").unwrap_or_default();
    let points = if page.points.is_empty() { &fixed } else { page.points };
    let conditions = problem.conditions.all.iter().take(MOST_CONDITIONS).enumerate();
    let plots = conditions.flat_map(|(place, condition)| {
        let values = points.get(..problem.model.values());
        let jumps = values.and_then(|values| jumps::plot(problem, place, values, SIDE));
        let plots = [
            ("msd", Some(msd(problem, place, points))),
            ("jumps", jumps),
            ("tracks", Some(paths(problem, place, values))),
        ];
        plots.into_iter().filter_map(move |(kind, plot)| Some((stem(kind, place, &condition.label), plot?)))
    });
    let caption = format!(
        "The mean squared displacement is that of one axis, averaged over all. The fitted one has the camera's noise and blur; \
         in a mixture, each population counts by its share of the pairs of positions at that lag. \
         The empirical one rests on few pairs at long lags, and its errors go together, so it may stray from the band. \
         The lengths of the steps between frames are set against a fit with like axes. \
         Last are up to {MOST_TRACKS} tracks, each from its first position."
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
    let (frame, time) = condition.frame_seconds.map_or((1.0, "frames"), |seconds| (seconds, "s"));
    let (pixel, unit) = condition
        .length
        .as_ref()
        .map_or((1.0, "the file's units".into()), |(size, unit)| (*size, format!("{unit}²")));
    let point = |lag: usize, sum: f64| {
        [lag as f64 * frame, sum * pixel * pixel / problem.conditions.axes.len() as f64]
    };
    let quantiles = |(at, &lag): (usize, &usize)| {
        let mut all: Vec<f64> = curves.iter().map(|curve| curve[at]).collect();
        all.sort_by(f64::total_cmp);
        let quantile = |share: f64| all.get((share * all.len() as f64) as usize).map_or(f64::NAN, |&own| own);
        [0.025, 0.5, 0.975].map(|share| point(lag, quantile(share)))
    };
    let fitted: Vec<[Point; 3]> = lags.iter().enumerate().map(quantiles).collect();
    let seen: Vec<Point> = empirical.iter().map(|own| point(own.lag, own.msd.iter().sum())).collect();
    let axis = |label: String, own: usize| {
        Axis::logarithmic(&label, fitted.iter().flatten().chain(&seen).map(|point| point[own]))
    };
    let (x, y) = (axis(format!("lag in {time}"), 0), axis(format!("MSD of one axis in {unit}"), 1));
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

/// At each of the `points`, the MSD at each of the `lags`, summed over the axes.
fn fitted_msds(problem: &TrackProblem, place: usize, points: &[f64], lags: &[usize]) -> Vec<Vec<f64>> {
    let of_point = |values: &[f64]| {
        let at_lag = |(&lag, shares): (&usize, Vec<f64>)| {
            shares
                .iter()
                .enumerate()
                .map(|(own, share)| share * problem.recorded_msd(values, [place, own], lag))
                .sum()
        };
        Some(lags.iter().zip(problem.shares_of_pairs(values, place, lags).ok()?).map(at_lag).collect())
    };
    points.par_chunks(problem.model.values()).filter_map(of_point).collect()
}

/// Where there are populations, each step has the colour of the likeliest at the core's `values`.
fn paths(problem: &TrackProblem, place: usize, values: Option<&[f64]>) -> Markup {
    let (Condition { label, tracks, .. }, axes) = (&problem.conditions.all[place], &problem.conditions.axes);
    let count = usize::from(problem.model.populations);
    let populations =
        values.filter(|_| count > 1).and_then(|own| problem.likeliest_populations(own, place).ok());
    let path = |(order, index): (usize, usize)| -> Vec<(Point, usize)> {
        let track = &tracks[index];
        let moved =
            |point: usize, axis: usize| track.positions[point * axes.len() + axis] - track.positions[axis];
        let at = |point: usize| {
            let frame = (track.frames[point] - track.frames[0]) as usize;
            let place = if axes.len() == 1 {
                [frame as f64, moved(point, 0)]
            } else {
                [moved(point, 0), moved(point, 1)]
            };
            (place, populations.as_ref().map_or(order % COLOURS, |all| all[index][frame]))
        };
        thinned(track.frames.len(), MOST_FRAMES).map(at).collect()
    };
    let linked = Vec::from_iter((0..tracks.len()).filter(|&index| tracks[index].frames.len() > 1));
    let paths =
        Vec::from_iter(thinned(linked.len(), MOST_TRACKS).map(|own| linked[own]).enumerate().map(path));
    let (title, all) =
        (format!("Tracks of {label}"), Vec::from_iter(paths.iter().flatten().map(|own| own.0)));
    let mut plot = match &axes[..] {
        [x, y, ..] => Plot::to_scale(&title, [x, y], &all, SIDE),
        _ => Plot::around(&title, ["frame", &axes[0]], &all, [SIDE; 2]),
    };
    for kind in 0..COLOURS {
        let steps = paths.iter().flat_map(|path| path.array_windows()).filter(|[from, _]| from.1 == kind);
        plot.lines(steps.map(|[from, to]| [from.0, to.0]), &colour(kind, COLOURS), 0.9, 0.85);
        if populations.is_some() && kind < count {
            plot.key(&colour(kind, COLOURS), &format!("population {}", kind + 1));
        }
    }
    plot.svg()
}
