//! What draws say of a parameter, and how far they can be trusted.
//!
//! The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Bayesian
//! Analysis 16:667, and the numbers agree with ArviZ's.

mod autocovariance;
mod ranks;
mod split;
#[cfg(test)]
mod tests;

use ranks::Sorted;
use serde::Serialize;
use split::Split;

/// The largest R-hat of chains that have converged.
pub const MOST_RHAT: f64 = 1.01;

/// The normal score of the rank of each of `draws`.
pub(crate) fn normal_scores(draws: &[f64]) -> Vec<f64> {
    let mut scores = vec![0.0; draws.len()];
    Sorted::new(&[draws], draws.len()).scores(&mut scores);
    scores
}

/// The posterior of one parameter. What too few draws cannot give is NaN.
///
/// ```
/// use rootward_engine::inference::diagnostics::Summary;
///
/// // Two chains that each move, but in different places.
/// let chain = |offset: f64| (0..500).map(|i| offset + f64::from(i * 37 % 101)).collect::<Vec<_>>();
/// assert!(Summary::of(&[chain(0.0), chain(0.0)]).rhat < 1.01);
/// assert!(Summary::of(&[chain(0.0), chain(60.0)]).rhat > 1.3);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The 2.5% quantile.
    pub lower: f64,
    /// The median.
    pub median: f64,
    /// The 97.5% quantile.
    pub upper: f64,
    /// The Monte Carlo standard error of the mean.
    pub mcse: f64,
    /// The effective sample size of the normal scores.
    pub ess_bulk: f64,
    /// The smaller effective sample size of the 5% and 95% quantiles.
    pub ess_tail: f64,
    /// The rank-normalised split R-hat: the larger of those of location and of spread.
    pub rhat: f64,
}

impl Summary {
    /// Summarises chains of equal length, at least 1.
    pub fn of(chains: &[Vec<f64>]) -> Self {
        let length = chains[0].len();
        let half = length / 2;
        // The halves come first. The middle draw of an odd chain counts only in the estimates.
        let halves = chains.iter().flat_map(|chain| [&chain[..half], &chain[length - half..]]);
        let parts = Vec::from_iter(halves.chain(chains.iter().map(|chain| &chain[half..length - half])));
        let (draws, scored) = (|| parts.iter().copied().flatten(), 2 * half * chains.len());

        let sorted = Sorted::new(&parts, scored);
        let [lower, low_tail, median, high_tail, upper] =
            [0.025, 0.05, 0.5, 0.95, 0.975].map(|p| sorted.quantile(p));
        let count = (chains.len() * length) as f64;
        let mean = median + draws().map(|draw| draw - median).sum::<f64>() / count;
        let sd = (draws().map(|draw| (draw - mean) * (draw - mean)).sum::<f64>() / (count - 1.0)).sqrt();
        let unknown = f64::NAN;
        let estimates = Self {
            mean,
            sd,
            lower,
            median,
            upper,
            mcse: unknown,
            ess_bulk: unknown,
            ess_tail: unknown,
            rhat: unknown,
        };
        if half < 2 {
            return estimates;
        }

        let mut series = vec![0.0; scored];
        let mcse = sd / ess_of(&parts, &mut series, |draw| (draw - mean) / sd).sqrt();
        let [low, high] =
            [low_tail, high_tail].map(|bound| ess_of(&parts, &mut series, |draw| f64::from(draw <= bound)));
        sorted.folded_scores(&mut series);
        let spread_rhat = Split::new(&mut series, half).rhat();
        sorted.scores(&mut series);
        let bulk = Split::new(&mut series, half);
        Self {
            mcse,
            ess_bulk: bulk.ess(),
            ess_tail: low.min(high),
            rhat: bulk.rhat().max(spread_rhat),
            ..estimates
        }
    }

    /// Whether the chains agree, and are worth at least `ess` independent draws.
    pub fn has_converged(&self, ess: f64) -> bool {
        self.rhat <= MOST_RHAT && self.ess_bulk >= ess
    }
}

/// The effective sample size of a `function` of the first of `halves`, as many as fill `series`.
fn ess_of(halves: &[&[f64]], series: &mut [f64], function: impl Fn(f64) -> f64) -> f64 {
    let length = halves[0].len();
    for (values, draws) in series.chunks_mut(length).zip(halves) {
        values.iter_mut().zip(*draws).for_each(|(value, &draw)| *value = function(draw));
    }
    Split::new(series, length).ess()
}
