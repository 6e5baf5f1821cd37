//! The likelihood of a guided model, estimated with its error.

use std::ops::Range;

use rayon::prelude::*;
use rootward_core::bffg::guided::ParametricProcess;
use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};

use super::Paths;
use super::guide::Guide;
use super::particles::{Outcome, Traversal};
use crate::error::Result;
use crate::lanes::Float;

/// Independent sets of particles, whose scatter gives the error.
const REPLICATES: u32 = 16;
const FEWEST_PARTICLES: usize = 16;
/// With so many in each set, a loss of 1% of the paths is about ten particles.
const SURVEYED: usize = 64;
/// Particles are added up to this much [work](super::Arranged::work) in all, which takes a few seconds.
const BUDGET: usize = 300_000_000;
/// Beyond this error a few particles carry all the weight, and the error itself is not to be trusted.
const USELESS: f64 = 0.5;

/// An estimate is checked by at least so many others, and at most so many.
const CHECKS: (u64, u64) = (2, 5);

/// The logarithm of a mean, and its Monte Carlo standard error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) error: f64,
}

impl Estimate {
    /// Of the mean of independent terms with these `logs`.
    pub(crate) fn of(logs: &[f64]) -> Self {
        let (top, count) = (logs.iter().copied().fold(f64::NEG_INFINITY, f64::max), logs.len() as f64);
        let terms = || logs.iter().map(|log| Real::exp(log - top));
        let mean = terms().sum::<f64>() / count;
        let squares = terms().map(|term| (term / mean - 1.0) * (term / mean - 1.0)).sum::<f64>();
        let error = (squares / (count * (count - 1.0))).sqrt();
        Self { value: (top + Real::ln(mean)).or_impossible(), error }
    }

    /// Whether an `other` of the same thing is as near as their errors allow.
    fn agrees_with(self, other: Self) -> bool {
        let error = (self.error * self.error + other.error * other.error).sqrt();
        other.is_reliable() && !((self.value - other.value).abs() > 5.0 * error + 1e-3)
    }

    /// The one of `estimate(0, true)`, if rough ones with other numbers bear it out. Each has an auxiliary of its own, and a poor
    /// one misses mass. So a greater one takes its place; and if none agrees, the nearest gives the error.
    pub(crate) fn checked(mut estimate: impl FnMut(u64, bool) -> Result<Self>) -> Result<Self> {
        let (mut best, mut others) = (estimate(0, true)?, Vec::new());
        for number in 1..=CHECKS.1 {
            let mut other = estimate(number, false)?;
            if other.value > best.value && !other.agrees_with(best) && !best.agrees_with(other) {
                other = std::mem::replace(&mut best, estimate(number, true)?);
            }
            others.push(other);
            if number >= CHECKS.0 && others.iter().any(|&own| best.agrees_with(own)) {
                return Ok(best);
            }
        }
        let gap = others.iter().map(|own| (own.value - best.value).abs()).fold(f64::INFINITY, f64::min);
        Ok(Self { error: best.error.max(gap), ..best })
    }

    pub(crate) fn is_reliable(&self) -> bool {
        !(self.error > USELESS)
    }
}

impl<T: Float> Paths<'_, T> {
    /// The log-likelihood at `values`, to within the error `goal` if the budget allows.
    pub(crate) fn log_likelihood(&self, values: &[T], seed: u64, goal: f64) -> Estimate {
        let most = (BUDGET / (REPLICATES as usize * self.arranged.work())).max(4 * FEWEST_PARTICLES);
        let (mut particles, mut round) = (FEWEST_PARTICLES, 0);
        loop {
            let found = self.replicated(values, particles, seed, round);
            let is_hopeless = found.error.is_nan() && round > 0;
            if found.error <= goal || 2 * particles > most || is_hopeless {
                return found;
            }
            // Few particles understate the error, so this aims beyond the goal.
            let needed = 2.0 * particles as f64 * (found.error / goal) * (found.error / goal);
            (particles, round) = (most.min(if needed.is_nan() { 1000 } else { needed as usize }), round + 1);
        }
    }

    /// How many particles give a log-likelihood near `values` a variance of about 1, and how many
    /// such estimates the budget allows.
    pub(crate) fn plan(&self, values: &[T], seed: u64) -> (usize, usize) {
        let error = self.replicated(values, FEWEST_PARTICLES, seed, 0).error;
        let particles = ((2.0 * FEWEST_PARTICLES as f64 * f64::from(REPLICATES) * error * error) as usize
            + 1)
        .next_multiple_of(8);
        (particles, BUDGET / (particles * self.arranged.work()))
    }

    /// What gives the logarithm of an unbiased estimate of the likelihood at any values, from the stream with
    /// some number. It is for one thread.
    pub(crate) fn estimator(&self, particles: usize, seed: u64) -> impl FnMut(&[T], u32) -> f64 + '_ {
        let (mut guide, traversal) = (self.guide(), Traversal::new(self.grid()));
        move |values, number| {
            self.send_one(&mut *guide, &traversal, values, particles, (seed, number)).log_mean_weight
        }
    }

    /// The share of the guided paths at `values` that leave the domain of the process.
    pub(crate) fn lost(&self, values: &[T], seed: u64) -> f64 {
        let outcomes = self.send(values, SURVEYED, seed, 0..REPLICATES);
        1.0 - outcomes.iter().map(|outcome| outcome.survival).sum::<f64>() / f64::from(REPLICATES)
    }

    /// One set of `particles` from each of `streams`.
    fn send(&self, values: &[T], particles: usize, seed: u64, streams: Range<u32>) -> Vec<Outcome> {
        let traversal = &Traversal::new(self.grid());
        let all = streams.into_par_iter();
        all.map_init(
            || self.guide(),
            |guide, number| self.send_one(&mut **guide, traversal, values, particles, (seed, number)),
        )
        .collect()
    }

    /// Its mean weight has the filter's factor too.
    fn send_one(
        &self,
        guide: &mut dyn Guide<T>,
        traversal: &Traversal,
        values: &[T],
        particles: usize,
        (seed, number): (u64, u32),
    ) -> Outcome {
        let (stream, size) =
            (&mut Stream::new(seed, number, Purpose::Simulation), self.arranged.model().layout().state);
        let mut outcome = Outcome { log_mean_weight: f64::NAN, survival: 0.0 };
        let filtered =
            guide.at(values, &mut |descend| outcome = traversal.run(descend, [particles, size], stream));
        Outcome { log_mean_weight: (filtered + outcome.log_mean_weight).or_impossible(), ..outcome }
    }

    fn replicated(&self, values: &[T], particles: usize, seed: u64, round: u32) -> Estimate {
        let outcomes = self.send(values, particles, seed, round * REPLICATES..(round + 1) * REPLICATES);
        Estimate::of(&Vec::from_iter(outcomes.iter().map(|own| own.log_mean_weight)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_counts_only_if_it_is_the_greatest_and_another_agrees() {
        let checked = |values: [f64; 6]| {
            let found =
                Estimate::checked(|number, _| Ok(Estimate { value: values[number as usize], error: 0.05 }))
                    .unwrap();
            (found.value, found.is_reliable())
        };
        assert_eq!(checked([-10.0, -30.0, -10.1, 0.0, 0.0, 0.0]), (-10.0, true));
        assert_eq!(checked([-10.0, -10.1, -8.0, -30.0, -8.1, 0.0]), (-8.0, true));
        assert_eq!(checked([-10.0, -10.1, -8.0, -30.0, -10.0, -9.0]), (-8.0, false));
    }
}
