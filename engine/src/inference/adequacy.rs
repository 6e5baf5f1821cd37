//! Whether a model fits: predictive checks on its standardised contrasts, with the statistics of Pennell,
//! FitzJohn, Cornwell and Harmon (2015).
//!
//! Under the model the contrasts are independent and standard normal, so new ones need no new data.

use rayon::prelude::*;
use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};

use super::analysis::spaced;
use super::rubin::mean;
use crate::families::Problem;
use crate::families::gaussian::{Contrast, Nodes, Painting};

pub(crate) const REPLICATES: usize = 500;
/// So many show any misfit that matters.
pub(crate) const MOST_CONTRASTS: usize = 2000;
pub(crate) const FEWEST_CONTRASTS: usize = 5;
const MOST_COLUMNS: usize = 8;
/// The nodes that are filtered, over all points. A large tree has a narrow posterior, and needs few.
const MOST_NODES: usize = 1_000_000;

/// The name of each statistic in the paper, and what it is.
pub(crate) const STATISTICS: [(&str, &str); 6] = [
    ("M.sig", "mean square"),
    ("C.var", "variation in size"),
    ("S.var", "size against expected spread"),
    ("S.asr", "size against state"),
    ("S.hgt", "size against depth"),
    ("D.cdf", "distance from a normal law"),
];

/// The checks of one trait.
#[derive(Debug)]
pub(crate) struct Adequacy {
    pub(crate) column: usize,
    /// How many contrasts it has.
    pub(crate) count: usize,
    /// Those that were checked, at the first point.
    pub(crate) contrasts: Vec<Contrast>,
    /// One for each of the [`STATISTICS`], unless all contrasts are alike in what it sets them against.
    pub(crate) checks: [Option<Check>; 6],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Check {
    /// The mean over the points.
    pub(crate) observed: f64,
    /// The middle 95% of the replicates.
    pub(crate) expected: [f64; 2],
    /// Twice the share of replicates on the rarer side of the data.
    pub(crate) p: f64,
}

/// Of the first traits that have enough contrasts, at some `points` that lie end to end, or else at draws that are
/// `painted`. `None` if the model has none.
pub(crate) fn check(
    problem: &dyn Problem,
    points: &[f64],
    painted: &[(Vec<f64>, Painting)],
    seed: u64,
) -> Option<Vec<Adequacy>> {
    let (nodes, observed) = (Nodes::<f64>::new(problem.downcast()?), problem.observed()?);
    let (points, width) = (
        match painted {
            [] => Vec::from_iter(points.chunks(problem.parameters().count()).map(|own| (own, None))),
            _ => painted.iter().map(|(values, painting)| (&values[..], Some(painting))).collect(),
        },
        observed.columns.len().min(MOST_COLUMNS),
    );
    let affordable = (MOST_NODES / (observed.depths.len() * width)).max(2).min(points.len());
    let thin = |all: Vec<Contrast>| {
        (all.len(), Vec::from_iter(spaced(all.len(), all.len().min(MOST_CONTRASTS)).map(|place| all[place])))
    };
    let at_point = |place: usize| {
        let (values, painting) = points[place];
        let own = painting.map(|painting| nodes.clone().with_painting(painting));
        Vec::from_iter(own.as_ref().unwrap_or(&nodes).contrasts(values, 0..width).into_iter().map(thin))
    };
    let all: Vec<_> =
        Vec::from_iter(spaced(points.len(), affordable)).into_par_iter().map(at_point).collect();
    let of_column = |column: usize| {
        let sets = Vec::from_iter(all.iter().map(|own| &own[column]).filter(|own| own.0 >= FEWEST_CONTRASTS));
        let (count, contrasts) = (*sets.first()?).clone();
        let of_data = |(_, own): &&(usize, Vec<Contrast>)| {
            statistics(own.iter().map(|own| own.standardised).collect(), own)
        };
        let data: Vec<_> = sets.par_iter().map(of_data).collect();
        let replicate = |number: usize| {
            let (own, stream) =
                (&sets[number % sets.len()].1, &mut Stream::new(seed, number as u32, Purpose::Simulation));
            (data[number % sets.len()], statistics(own.iter().map(|_| stream.normal()).collect(), own))
        };
        let pairs: Vec<_> = (0..REPLICATES).into_par_iter().map(replicate).collect();
        let checks =
            std::array::from_fn(|kind| compare(pairs.iter().map(|(data, new)| (data[kind], new[kind]))));
        Some(Adequacy { column, count, contrasts, checks })
    };
    Some((0..width).filter_map(of_column).collect())
}

/// From `pairs` of a statistic of the data and of a replicate, each at one point.
fn compare(pairs: impl Iterator<Item = (f64, f64)>) -> Option<Check> {
    let pairs = Vec::from_iter(pairs.filter(|(data, new)| data.is_finite() && new.is_finite()));
    let last = pairs.len().checked_sub(1)?;
    let (above, mut new) = (
        pairs.iter().filter(|(data, new)| new > data).count(),
        Vec::from_iter(pairs.iter().map(|own| own.1)),
    );
    new.sort_by(f64::total_cmp);
    // The data count as one more replicate, so that no p is 0.
    let p = 2.0 * (above.min(pairs.len() - above) + 1) as f64 / (pairs.len() + 1) as f64;
    let expected = [new[last / 40], new[last - last / 40]];
    Some(Check { observed: mean(pairs.iter().map(|own| own.0)), expected, p: p.min(1.0) })
}

/// The [`STATISTICS`] of standardised `values` at the places of these `contrasts`.
fn statistics(mut values: Vec<f64>, contrasts: &[Contrast]) -> [f64; 6] {
    let (count, sizes) = (values.len() as f64, Vec::from_iter(values.iter().map(|value| value.abs())));
    let (square, size) = (mean(sizes.iter().map(|own| own * own)), mean(sizes.iter().copied()));
    let variation = ((square - size * size).max(0.0) * count / (count - 1.0)).sqrt() / size;
    let slope = |of: fn(&Contrast) -> f64| {
        let centre = mean(contrasts.iter().map(of));
        let (mut across, mut along) = (0.0, 0.0);
        for (distance, own) in contrasts.iter().map(|own| of(own) - centre).zip(&sizes) {
            (across, along) = (across + distance * (own - size), along + distance * distance);
        }
        // Less than this is rounding.
        if along > 1e-20 * count * centre * centre { across / along } else { f64::NAN }
    };
    values.sort_unstable_by(f64::total_cmp);
    let gap = |(rank, value): (usize, &f64)| {
        let below = Real::erfc(-value / (2.0 * square).sqrt()) / 2.0 - rank as f64 / count;
        below.max(1.0 / count - below)
    };
    let distance = values.iter().enumerate().map(gap).fold(f64::NAN, f64::max);
    [square, variation, slope(|own| own.spread), slope(|own| own.state), slope(|own| own.depth), distance]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From R: `mean(x^2)`, `sd(abs(x))/mean(abs(x))`, the slopes of `lm(abs(x) ~ .)`, and `ks.test`.
    #[test]
    fn statistics_are_those_of_r() {
        let values = vec![0.3, -1.2, 2.1, -0.4, 0.9];
        let places = [(1.0, 2.0, 0.0), (2.0, -1.0, 1.0), (1.5, 0.5, 3.0), (0.5, 0.0, 2.0), (3.0, 1.0, 5.0)];
        let contrasts =
            places.map(|(spread, state, depth)| Contrast { standardised: 0.0, spread, state, depth });
        let expected = [1.382, 0.7407629, 0.2459459, -0.22, 0.1364865, 0.2007126];
        for (own, expected) in statistics(values, &contrasts).into_iter().zip(expected) {
            assert!((own - expected).abs() < 1e-6, "{own} is not {expected}");
        }
    }
}
