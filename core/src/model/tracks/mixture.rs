//! Tracks that each belong to one of several populations.

use super::TrackModel;
use crate::math::slices::{at, put};
use crate::math::{Lanes, Product, Real, Sum, exp_and_growth};

/// A population without tracks may be likelier than the others by any factor. Its derivative takes
/// that up to e to this power, of which an `f32` can hold a large sum.
const MOST_LOG_RATIO: f64 = 60.0;

/// The log-likelihood of the tracks so far, and its derivatives by the fractions.
pub(super) struct Mixture<'a, L: Lanes> {
    fractions: &'a [L],
    by_fractions: &'a mut [L],
    logs: Sum<L>,
    factors: Product<L>,
}

impl<'a, L: Lanes> Mixture<'a, L> {
    /// Takes two elements of `scratch` for each population.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(
        model: &TrackModel,
        values: &[L],
        condition: usize,
        scratch: &mut &'a mut [L],
    ) -> Option<Self> {
        let fractions = scratch.split_off_mut(..model.populations.into())?;
        let by_fractions = scratch.split_off_mut(..model.populations.into())?;
        by_fractions.fill(L::zero());
        for (population, fraction) in fractions.iter_mut().enumerate() {
            *fraction = model.fraction(values, condition, population);
        }
        Some(Self { fractions, by_fractions, logs: Sum::new(), factors: Product::new() })
    }

    /// Adds so many `tracks`, whose log `densities` lie one population after another. For a gradient
    /// each is replaced by the track's probability of that population, unless there is only one.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn add<const GRADIENT: bool>(&mut self, densities: &mut [L], tracks: usize) {
        for track in 0..tracks {
            if self.fractions.len() == 1 {
                self.logs.add(at(densities, track));
                continue;
            }
            // The largest that has any weight is taken out, so that the sum cannot underflow.
            let (mut top, mut sum) = (L::splat(-L::Real::INFINITY), L::zero());
            let place = |population: usize| population * tracks + track;
            for (population, &fraction) in self.fractions.iter().enumerate() {
                top = L::select(L::zero().below(fraction), top.max(at(densities, place(population))), top);
            }
            for (population, &fraction) in self.fractions.iter().enumerate() {
                let ratio =
                    exp_and_growth((at(densities, place(population)) - top).min(L::of(MOST_LOG_RATIO))).0;
                sum += fraction * ratio;
                put(densities, place(population), ratio);
            }
            self.factors.times(sum);
            self.logs.add(L::select(L::zero().below(sum), top, L::splat(L::Real::NAN)));
            if GRADIENT {
                let inverse = L::one() / sum;
                for (population, (&fraction, by)) in
                    self.fractions.iter().zip(&mut *self.by_fractions).enumerate()
                {
                    let ratio = at(densities, place(population)) * inverse;
                    *by += ratio;
                    put(densities, place(population), fraction * ratio);
                }
            }
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn log_likelihood(&self) -> L {
        if self.fractions.len() == 1 { self.logs.value() } else { self.logs.plus(self.factors.ln()) }
    }

    /// Writes the derivatives by the shares.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn pull_back(
        &self,
        model: &TrackModel,
        values: &[L],
        condition: usize,
        gradient: &mut [L],
    ) -> Option<()> {
        let (&(mut by_rest), earlier) = self.by_fractions.split_last()?;
        for (population, &by_own) in earlier.iter().enumerate().rev() {
            let index = model.share(condition, population);
            put(gradient, index, model.left_for(values, condition, population) * (by_own - by_rest));
            by_rest = at(values, index) * by_own + (L::one() - at(values, index)) * by_rest;
        }
        Some(())
    }
}
