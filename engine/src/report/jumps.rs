//! The lengths of the steps from one frame to the next, against the fitted model.

use maud::Markup;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::plot::{GREY, Plot, Point, colour};
use super::thinned;
use crate::families::tracks::TrackProblem;
use crate::families::tracks::empirical::{paired_spots, pairs};

const BINS: usize = 50;
/// The share of the steps that the plot reaches to.
const SHOWN: f64 = 0.995;
/// The spots' own errors count by so many of their quantiles.
const ERRORS: usize = 32;

/// At the core's `values`. `None` if no two neighbouring frames were seen, or nothing moves.
pub(super) fn plot(problem: &TrackProblem, place: usize, values: &[f64], side: f64) -> Option<Markup> {
    let (condition, axes) = (&problem.conditions.all[place], problem.conditions.axes.len());
    let (pixel, unit) = condition.length.clone().unwrap_or((1.0, "the file's units".into()));
    let (mut lengths, mut errors) = (Vec::new(), Vec::new());
    for track in &condition.tracks {
        let square = |(from, to): (&f64, &f64)| (to - from) * (to - from);
        lengths.extend(pairs(track, 1).map(|(from, to)| from.iter().zip(to).map(square).sum::<f64>().sqrt()));
        let error =
            |(from, to)| (0..axes).map(|axis| track.error(from, axis) + track.error(to, axis)).sum::<f64>();
        errors.extend(paired_spots(track, 1).map(error));
    }
    [&mut lengths, &mut errors].into_iter().for_each(|own| own.sort_by(f64::total_cmp));
    let width = lengths.get((SHOWN * lengths.len() as f64) as usize).filter(|&&own| own > 0.0)? / BINS as f64;
    let errors = Vec::from_iter(thinned(errors.len(), ERRORS).map(|at| errors[at]));
    let (kinds, law) = (problem.kinds_of_step(values, place).ok()?, ChiSquared::new(axes as f64).ok()?);

    let seen = |length: f64| lengths.partition_point(|&own| own < length) as f64 / lengths.len() as f64;
    let fitted = |length: f64| {
        let below = |square: f64| {
            errors.iter().map(|error| law.cdf(length * length * axes as f64 / (square + error))).sum::<f64>()
        };
        kinds.iter().map(|&[share, square]| share * below(square)).sum::<f64>() / errors.len() as f64
    };
    let densities = |below: &dyn Fn(f64) -> f64| -> Vec<Point> {
        let bin = |start: f64| {
            [(start + width / 2.0) * pixel, (below(start + width) - below(start)) / (width * pixel)]
        };
        (0..BINS).map(|own| bin(own as f64 * width)).collect()
    };
    let (seen, fitted, half) = (densities(&seen), densities(&fitted), width * pixel / 2.0);
    let steps = seen.iter().flat_map(|&[middle, height]| [[middle - half, height], [middle + half, height]]);
    let outline =
        Vec::from_iter([[0.0; 2]].into_iter().chain(steps).chain([[2.0 * half * BINS as f64, 0.0]]));
    let (title, label) = (format!("Jumps of {}", condition.label), format!("length of a step in {unit}"));
    let mut plot = Plot::around(&title, [&label, "density"], &[&outline[..], &fitted].concat(), [side; 2]);
    plot.area(outline, GREY, 0.6);
    plot.lines([fitted], &colour(0, 1), 1.5, 1.0);
    plot.key(GREY, "empirical");
    plot.key(&colour(0, 1), "fitted");
    Some(plot.svg())
}
