//! Which parameters the data say little of.
//!
//! Let z be the normal score of a parameter's draws. Where the data decide it, the log-likelihood falls
//! as z²/2 on average, or more steeply with z at a bound. Where the prior does, or where only a sum or
//! a ratio of parameters matters, the log-likelihood does not depend on z. No scale enters this.

use super::{Posterior, Sampled};
use crate::error::Result;
use crate::families::Precision;
use crate::inference::diagnostics::normal_scores;

const MOST_POINTS: usize = 2000;
/// The data say little if they are surely behind less than this share of the posterior's precision.
const LITTLE: f64 = 0.5;

impl<T: Precision> Posterior<'_, T> {
    /// Their names.
    pub(crate) fn uninformed(&self, sampled: &Sampled<T>) -> Result<Vec<String>> {
        let (parameters, size) = (self.space.parameters()?, self.space.free.len());
        // Sampled places of change would pass for data.
        if size == 0 || !sampled.converged || self.problem.is_augmented() {
            return Ok(Vec::new());
        }
        let all = sampled
            .points
            .iter()
            .zip(&sampled.chains)
            .flat_map(|(points, draws)| points.chunks(size + 1).zip(draws.chunks(size)));
        let kept = all.clone().count();
        let states: Vec<_> = all.step_by(kept.div_ceil(MOST_POINTS)).collect();
        let [mut point, mut values, mut scratch] =
            [size, parameters.elements().len(), parameters.scratch()].map(|length| vec![T::zero(); length]);
        let mut log_likelihood = |own: &[f64]| {
            point.iter_mut().zip(own).for_each(|(to, &from)| *to = T::from_f64(from));
            own[size] - parameters.constrain(&point, &mut values, &mut scratch).to_f64()
        };
        let mut heights: Vec<f64> = states.iter().map(|(point, _)| log_likelihood(point)).collect();
        let (count, sum) = (heights.len() as f64, heights.iter().sum::<f64>());
        heights.iter_mut().for_each(|height| *height -= sum / count);
        let variance = heights.iter().map(|height| height * height).sum::<f64>() / count;

        let seen = kept as f64 / (f64::from(sampled.draws) * sampled.chains.len() as f64);
        let uninformed = self.space.free.iter().zip(&sampled.summaries).filter(|(free, summary)| {
            let scores = normal_scores(&states.iter().map(|(_, draw)| free.shown(draw)).collect::<Vec<_>>());
            let covariance = |of: fn(f64) -> f64| {
                scores.iter().zip(&heights).map(|(&z, height)| of(z) * height).sum::<f64>() / count
            };
            let (slope, bend) = (covariance(|z| z), covariance(|z| z * z));
            let error = (2.0 * variance / (summary.ess_bulk * seen).min(count)).sqrt();
            (2.0 * slope * slope + bend * bend).sqrt() + 2.0 * error < LITTLE
        });
        Ok(uninformed.map(|(free, _)| free.name.clone()).collect())
    }
}
