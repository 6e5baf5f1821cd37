//! The shares of a fixed grid of diffusion coefficients: a nonparametric maximum of the likelihood.

use rayon::prelude::*;
use rootward_core::math::Real;
use rootward_core::math::slices::{add_scaled, dot, total};
use serde::Serialize;

use super::fractions::reweighted;
use super::{Conditions, Sizes, TrackProblem};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::{Computed, impossible};
use crate::parameters::Requests;

/// The points of the grid in a factor of ten, and in all. Its top is about 30 times the mean of the tracks.
const GRID: (usize, u8) = (6, 28);
const ABOVE_MEAN: f64 = 1.5;
/// The search for `noise` spans these shares of the variance of a step, in so many golden sections.
const NOISES: ([f64; 2], usize) = ([1e-4, 1.0], 12);
/// Expectation maximisation ends after so many steps, or with one that gains less than this.
const STOP: (usize, f64) = (2000, 1e-3);

/// The spectrum of one file.
#[derive(Debug, Serialize)]
pub struct FileSpectrum {
    /// The name of the file.
    pub condition: String,
    /// That of `D`.
    pub unit: String,
    /// At the maximum.
    pub loglik: f64,
    /// The variance of the localisation error, in the file's unit.
    pub noise: f64,
    /// Whether the shares had settled.
    pub converged: bool,
    /// From the slowest.
    pub points: Vec<SpectrumPoint>,
}

/// One diffusion coefficient of a spectrum.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SpectrumPoint {
    /// The coefficient.
    #[serde(rename = "D")]
    pub coefficient: f64,
    /// Its share of the molecules.
    pub fraction: f64,
    /// The same, with all slower ones.
    pub cumulative: f64,
    /// Its share of the tracks.
    pub track_fraction: f64,
}

/// The best shares at one `noise`.
struct Mixed {
    noise: f64,
    loglik: f64,
    shares: Vec<f64>,
    converged: bool,
}

impl FileSpectrum {
    /// Of the one file that `conditions` has.
    pub(crate) fn of(conditions: Conditions, context: &Context<'_>) -> Result<Self> {
        let single = TrackProblem::new(conditions.clone(), 1, context, &Requests::parse(&context.fix, &[])?)?;
        Computed::<f64>::arrangement(&single)?;
        if !single.parameters.is_open(0) {
            return Err(Error::input("a spectrum has every gamma", "Give <<fix>> only the noise."));
        }
        let noise =
            single.model.noise(0).index(0, 0).map_or(Some(0.0), |own| single.parameters.constant(own));
        let (units, Sizes { step, .. }) = (single.units(0, 0), single.sizes);
        // Every file has the same physical grid, and takes its own part of it.
        let (to_physical, tenth) = (units.diffusion(), std::f64::consts::LN_10 / GRID.0 as f64);
        let top = (Real::ln(step * to_physical) / tenth + ABOVE_MEAN * GRID.0 as f64).ceil();
        let grid = Vec::from_iter((0..GRID.1).rev().map(|below| Real::exp((top - f64::from(below)) * tenth)));
        let gammas = Vec::from_iter(grid.iter().map(|own| own / to_physical));

        let problem = TrackProblem::new(conditions, GRID.1, context, &Requests::default())?;
        let at = |noise: f64| context.check_cancelled().and_then(|()| problem.mix(&gammas, noise));
        let best = match noise {
            Some(noise) => at(noise)?,
            None => golden_section(NOISES.0.map(|share| Real::ln(share * step)), |log| at(Real::exp(log)))?,
        };
        let weights = problem.weights(&problem.on_grid(&gammas, &best.shares, best.noise), 0)?;
        let fractions = weights.map_or(best.shares.clone(), |own| {
            reweighted(best.shares.clone(), own.iter().map(|own| own.log))
        });
        let point = |at: usize| SpectrumPoint {
            coefficient: grid[at],
            fraction: fractions[at],
            cumulative: total(&fractions[..=at]),
            track_fraction: best.shares[at],
        };
        let (condition, points) =
            (problem.conditions.all[0].label.clone(), (0..grid.len()).map(point).collect());
        let Mixed { loglik, noise, converged, .. } = best;
        Ok(Self { condition, unit: units.of_diffusion(), loglik, noise, converged, points })
    }
}

impl TrackProblem {
    /// The core's values, where the populations have these `gammas` and `shares` of the tracks.
    fn on_grid(&self, gammas: &[f64], shares: &[f64], noise: f64) -> Vec<f64> {
        let left = |at: usize| total(&shares[at..]).max(f64::MIN_POSITIVE);
        let own = (0..shares.len() - 1).map(|at| shares[at] / left(at));
        gammas.iter().copied().chain(own).chain([noise]).take(self.model.values()).collect()
    }

    fn mix(&self, gammas: &[f64], noise: f64) -> Result<Mixed> {
        let mut shares = vec![1.0 / gammas.len() as f64; gammas.len()];
        let (terms, mut densities, mut tops) =
            (self.terms(&self.on_grid(gammas, &shares, noise), 0)?, Vec::new(), 0.0);
        for own in terms.chunks(gammas.len()).filter(|own| own[0].freedom > 0) {
            let top = own.iter().map(|own| own.log_density).fold(f64::NEG_INFINITY, f64::max);
            // The floor keeps the sums clear of subnormal numbers, which are slow.
            densities.extend(own.iter().map(|own| Real::exp((own.log_density - top).max(-200.0))));
            tops += top;
        }
        let (tracks, mut loglik) = ((densities.len() / gammas.len()) as f64, f64::NEG_INFINITY);
        for _ in 0..STOP.0 {
            let of_block = |block: &[f64]| {
                let (mut sums, mut logs) = (vec![0.0; gammas.len()], 0.0);
                for own in block.chunks(gammas.len()) {
                    let density = dot(own, &shares);
                    add_scaled(&mut sums, 1.0 / density, own);
                    logs += Real::ln(density);
                }
                (sums, logs)
            };
            let blocks: Vec<_> = densities.par_chunks(1024 * gammas.len()).map(of_block).collect();
            let last = std::mem::replace(&mut loglik, blocks.iter().fold(tops, |sum, (_, logs)| sum + logs));
            if !loglik.is_finite() {
                return Err(impossible());
            }
            if loglik - last < STOP.1 {
                return Ok(Mixed { noise, loglik, shares, converged: true });
            }
            for (at, share) in shares.iter_mut().enumerate() {
                *share = (*share * blocks.iter().map(|(sums, _)| sums[at]).sum::<f64>() / tracks).max(1e-50);
            }
        }
        Ok(Mixed { noise, loglik, shares, converged: false })
    }
}

/// The best of what is found `at` the places between two ends.
fn golden_section([mut far, mut near]: [f64; 2], at: impl Fn(f64) -> Result<Mixed>) -> Result<Mixed> {
    let part = (3.0 - 5.0_f64.sqrt()) / 2.0;
    let mut place = near + part * (far - near);
    let mut best = at(place)?;
    for _ in 0..NOISES.1 {
        let next = place + part * (far - place);
        let found = at(next)?;
        if found.loglik > best.loglik {
            (near, place, best) = (place, next, found);
        } else {
            (far, near) = (near, next);
        }
    }
    Ok(best)
}
