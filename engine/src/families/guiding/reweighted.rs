//! A simulated likelihood that is smooth in the parameters.
//!
//! Innovations that were drawn given the data at one point tell the likelihood near it, relative to that there: it is
//! the mean of e^(Ψ - Ψ there) (Geyer and Thompson 1992). Draws at several points are pooled, with the
//! relative likelihoods of those points that make the pool consistent (Vardi 1985).

use rayon::prelude::*;
use rootward_core::bffg::guided::ParametricProcess;
use rootward_core::infer::FnTarget;
use rootward_core::math::Real;

use super::Paths;
use crate::lanes::{Evaluator, Float};

/// Between two draws, and before the first at a new point.
const SWEEPS: (u32, u32) = (2, 10);
/// The relative likelihoods are iterated until they change by less than this, or so often.
const SETTLED: (f64, usize) = (1e-5, 2000);

pub(crate) struct Reweighted<'a, T: Real> {
    paths: Paths<'a, T>,
    /// Each point, its number of draws, and Ψ of all draws there.
    points: Vec<(Vec<T>, usize, Vec<f64>)>,
    draws: Vec<Vec<T>>,
    /// For each draw, the logarithm of the pool's density over that of standard normals.
    log_pooled: Vec<f64>,
}

fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    (top + Real::ln(logs.map(|own| Real::exp(own - top)).sum::<f64>())).or_impossible()
}

impl<'a, T: Float> Reweighted<'a, T> {
    pub(crate) fn new(paths: Paths<'a, T>) -> Self {
        Self { paths, points: Vec::new(), draws: Vec::new(), log_pooled: Vec::new() }
    }

    /// Adds so many draws at each of some `points`.
    pub(crate) fn draw_at(&mut self, points: &[Vec<T>], count: usize) {
        for values in points {
            let (before, _) = (self.draws.len(), self.paths.sweep(values, SWEEPS.1));
            for _ in 0..count {
                let is_possible = self.paths.sweep(values, SWEEPS.0).is_finite();
                self.draws.extend(is_possible.then(|| self.paths.innovations().to_vec()));
            }
            self.points.extend(
                (self.draws.len() > before).then(|| (values.clone(), self.draws.len() - before, Vec::new())),
            );
        }
        let Self { paths, points, draws, .. } = self;
        points.par_iter_mut().for_each_init(
            || paths.weigher(),
            |weigh, (values, _, known)| known.extend(weigh(values, &draws[known.len()..])),
        );
        // Ψ of a point's own draws is near its log-likelihood.
        let mut levels =
            Vec::from_iter(points.iter().map(|own| own.2.iter().copied().fold(f64::NEG_INFINITY, f64::max)));
        for _ in 0..SETTLED.1 {
            let pooled = |draw: usize| {
                log_sum(
                    self.points
                        .iter()
                        .zip(&levels)
                        .map(|(own, level)| Real::ln(own.1 as f64) + own.2[draw] - level),
                )
            };
            self.log_pooled = (0..self.draws.len()).map(pooled).collect();
            let new = Vec::from_iter(self.points.iter().map(|own| log_sum(self.log_weights(&own.2))));
            let change = new.iter().zip(&levels).map(|(new, old)| (new - old).abs()).fold(0.0, f64::max);
            levels = new;
            if change < SETTLED.0 {
                break;
            }
        }
    }

    fn log_weights<'s>(&'s self, log_densities: &'s [f64]) -> impl Iterator<Item = f64> + Clone + 's {
        log_densities.iter().zip(&self.log_pooled).map(|(own, pooled)| own - pooled)
    }

    /// How many independent draws the weighted ones are worth at `values`.
    pub(crate) fn worth(&self, values: &[T]) -> f64 {
        let log_densities = self.paths.weigher()(values, &self.draws);
        let logs = self.log_weights(&log_densities);
        Real::exp(2.0 * log_sum(logs.clone()) - log_sum(logs.map(|own| 2.0 * own))).max(0.0)
    }
}

/// A log-likelihood up to a constant, which threads can share.
pub(crate) trait SmoothLikelihood<T>: Sync {
    /// One for one thread.
    fn evaluator(&self) -> Evaluator<'_, T>;
}

impl<T: Float> SmoothLikelihood<T> for Reweighted<'_, T> {
    fn evaluator(&self) -> Evaluator<'_, T> {
        let (mut weigh, values) = (self.paths.weigher(), self.paths.arranged.model().values());
        let log_density =
            move |point: &[T]| T::from_f64(log_sum(self.log_weights(&weigh(point, &self.draws))));
        Box::new(FnTarget::new(values, log_density))
    }
}
