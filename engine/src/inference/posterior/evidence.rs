//! The marginal likelihood, by bridge sampling (Meng and Wong 1996, Statistica Sinica 6:831); or for
//! a guided model, by importance sampling with an unbiased estimate of the likelihood at each point.
//!
//! Priors are known only up to constants, which truncation and fixed elements of a matrix would
//! make hard to find. So the same estimator runs with the likelihood off, and the constants cancel.

use rayon::prelude::*;
use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};

use super::normal::Normal;
use super::{Keep, Posterior, Sampled};
use crate::error::Result;
use crate::families::Precision;
use crate::families::guiding::{Estimate, Paths};
use crate::inference::diagnostics::Summary;

/// The fewest and the most points of importance sampling.
const IMPORTANCE_POINTS: (usize, usize) = (256, 8192);
/// One of them in so many is drawn twice as widely, so that the tails are covered.
const WIDE_PERIOD: usize = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct LogEvidence {
    pub(crate) value: f64,
    /// Its Monte Carlo standard error.
    pub(crate) error: f64,
    pub(crate) converged: bool,
}

impl<T: Precision> Posterior<'_, T> {
    /// The priors must be proper.
    pub(crate) fn log_evidence(mut self) -> Result<LogEvidence> {
        let posterior =
            if self.problem.is_guided() { self.guided_log_integral()? } else { self.log_integral()? };
        self.forget_data()?;
        // Other streams, so that the two errors are independent.
        self.settings.seed = !self.settings.seed;
        let prior = self.log_integral()?;
        let error = (posterior.error * posterior.error + prior.error * prior.error).sqrt();
        Ok(LogEvidence {
            value: posterior.value - prior.value,
            error,
            converged: posterior.converged && prior.converged,
        })
    }

    fn guided_log_integral(&mut self) -> Result<LogEvidence> {
        let sampled = self.sample(Keep { points: true, ..Keep::default() })?;
        let (arranged, size) = (self.arranged.guided().expect("it is guided"), self.space.free.len());
        let normal = Normal::fit(sampled.points.iter().flat_map(|chain| chain.chunks(size + 1)), size);
        let (parameters, seed) = (self.space.parameters()?, self.settings.seed);
        let constrain = |point: &[f64]| {
            let point: Vec<T> = point.iter().map(|&x| T::from_f64(x)).collect();
            let [mut values, mut scratch] =
                [parameters.elements().len(), parameters.scratch()].map(|length| vec![T::zero(); length]);
            (parameters.constrain(&point, &mut values, &mut scratch).to_f64(), values)
        };
        let centre = constrain(&normal.mean).1;
        let mut storage = Vec::new();
        let paths = Paths::new(arranged, &centre, seed, &mut storage)?;
        let (particles, affordable) = paths.plan(&centre, seed);
        let (shares, count) =
            (self.settings.chains, affordable.clamp(IMPORTANCE_POINTS.0, IMPORTANCE_POINTS.1));
        let count = count.div_ceil(shares as usize).next_multiple_of(WIDE_PERIOD) as u32;
        let share = |share: u32| -> Vec<f64> {
            let (mut estimate, mut stream) =
                (paths.estimator(particles, seed), Stream::new(!seed, share, Purpose::Topology));
            let weigh = |number: u32| {
                let point = normal
                    .draw(&mut stream, if (number as usize).is_multiple_of(WIDE_PERIOD) { 2.0 } else { 1.0 });
                let (log_prior, values) = constrain(&point);
                let [narrow, wide] = [1.0, 2.0].map(|width| normal.log_density(&point, width));
                let mixed = wide
                    + Real::ln(
                        (1.0 + (WIDE_PERIOD - 1) as f64 * Real::exp(narrow - wide)) / WIDE_PERIOD as f64,
                    );
                (log_prior + estimate(&values, number) - mixed).or_impossible()
            };
            (share * count..(share + 1) * count).map(weigh).collect()
        };
        let estimate = Estimate::of(&(0..shares).into_par_iter().map(share).collect::<Vec<_>>().concat());
        Ok(LogEvidence {
            value: estimate.value,
            error: estimate.error,
            converged: self.shortfall(&sampled).is_none() && estimate.is_reliable(),
        })
    }

    /// Half of each chain shapes a normal, and the other half is bridged to it.
    fn log_integral(&mut self) -> Result<LogEvidence> {
        let Sampled { points, draws, converged, .. } =
            self.sample(Keep { points: true, ..Keep::default() })?;
        let mut storage = Vec::new();
        let (job, likelihood) = (self.job(0)?, self.arranged.evaluators(&mut storage)?);
        let (size, half) = (self.space.free.len(), draws as usize / 2);
        if half == 0 {
            return Ok(LogEvidence { value: f64::NAN, error: f64::NAN, converged });
        }
        let normal = Normal::fit(points.iter().flat_map(|chain| chain.chunks(size + 1).take(half)), size);

        // For both kinds of point, the logarithm of the target's density over the normal's.
        let ratio = |state: &[f64]| state[size] - normal.log_density(&state[..size], 1.0);
        let visited: Vec<Vec<f64>> =
            points.iter().map(|chain| chain.chunks(size + 1).skip(half).map(ratio).collect()).collect();
        let propose = |(chain, visited): (usize, &Vec<f64>)| -> Result<Vec<f64>> {
            let mut stream = Stream::new(job.settings.seed, chain as u32, Purpose::Simulation);
            let proposed: Vec<f64> = visited.iter().flat_map(|_| normal.draw(&mut stream, 1.0)).collect();
            let points = Vec::from_iter(proposed.iter().map(|&x| T::from_f64(x)));
            let mut densities = likelihood.log_posteriors(job.parameters, &points)?;
            // Relabelled draws are of the part of the space where the classes are in order.
            if !self.space.relabelling.is_empty() {
                for (point, density) in proposed.chunks(size).zip(&mut densities) {
                    if !self.problem.parameters().is_in_order(&self.values_of(point)?) {
                        *density = -T::INFINITY;
                    }
                }
            }
            let ratio = |(point, density): (&[f64], T)| density.to_f64() - normal.log_density(point, 1.0);
            Ok(proposed.chunks(size).zip(densities).map(ratio).collect())
        };
        let proposed = visited.par_iter().enumerate().map(propose).collect::<Result<Vec<_>>>()?.concat();
        let (value, error) = bridge(&visited, &proposed);
        Ok(LogEvidence { value, error, converged })
    }
}

/// The optimal bridge, and its error as Frühwirth-Schnatter (2004) gives it.
fn bridge(visited: &[Vec<f64>], proposed: &[f64]) -> (f64, f64) {
    let mean = |terms: &[f64]| terms.iter().sum::<f64>() / terms.len() as f64;
    let start = Summary::of(visited);
    // Correlated draws count for less than the independent ones.
    let worth = (start.ess_bulk / proposed.len() as f64).min(1.0);
    let terms = |value: f64| {
        let of_visited = |chain: &Vec<f64>| {
            chain.iter().map(|ratio| 1.0 / (worth * Real::exp(ratio - value) + 1.0)).collect()
        };
        let of_proposed = proposed.iter().map(|ratio| 1.0 / (worth + Real::exp(value - ratio)));
        (visited.iter().map(of_visited).collect::<Vec<Vec<f64>>>(), of_proposed.collect::<Vec<_>>())
    };
    let mut value = start.median;
    for _ in 0..200 {
        let (visited, proposed) = terms(value);
        let change = Real::ln(mean(&proposed) / mean(&visited.concat()));
        value += change;
        if !(change.abs() > 1e-9) {
            break;
        }
    }
    let (visited, proposed) = terms(value);
    let (visited, middle) = (Summary::of(&visited), mean(&proposed));
    let spread = proposed.iter().map(|term| (term / middle - 1.0) * (term / middle - 1.0)).sum::<f64>()
        / proposed.len() as f64;
    let relative = visited.mcse / visited.mean;
    (value, (spread / proposed.len() as f64 + relative * relative).sqrt())
}
