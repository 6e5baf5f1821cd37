//! Fitting a message to what the true step makes of the one below it.
//!
//! A linear auxiliary misses the curvature of the mean and the slope of the covariance. Where data
//! hold a path against its drift, its messages are then too narrow, and weights have heavy tails.
//! Weights are right for any messages, so each row may be bent to take up part of the weight.

use nalgebra::SMatrix;

use super::Reference;
use super::kernel::{STENCIL, is_finite};
use super::stand_in::FAINTEST;
use crate::bffg::{Evidence, Message};
use crate::math::small::At;
use crate::math::{Lanes, Real, small};

/// Where the log weight changes by more than this across the stencil, a parabola says ever less of it.
const TRUST: f64 = 1.0;
/// A row is not flattened to less than this precision, in units of the stencil.
const FLATTEST: f64 = 0.2;

impl<L: Lanes, const D: usize, const C: usize> Message<L, D, C> {
    /// Adds to each row the parabola through three values of `log_weight(self, state)`, which lie
    /// along that row `around` the reference. It counts for so many `steps`.
    #[inline(never)]
    pub(super) fn refine(
        &mut self,
        around: &Reference<L, D, C>,
        steps: L::Real,
        log_weight: &dyn Fn(&Self, &SMatrix<L, D, C>) -> L,
    ) {
        if !around.spread.iter().any(|&spread| spread > L::Real::zero()) {
            return;
        }
        L::vectorize(inlined!(|| {
            self.complete(around);
            let plain = *self;
            let middle = log_weight(&plain, &around.mean);
            for i in 0..D {
                let Some(row) = self.row_mut(i) else { continue };
                // The way on which this row's reading changes and no other's, as far as the paths spread.
                let way = plain.solve_for(inlined!(|other, _| if other == i { L::one() } else { L::zero() }));
                let mut reach = L::splat(L::Real::INFINITY);
                for j in 0..D {
                    if around.spread[j] > L::Real::zero() {
                        reach = reach.min(L::splat(L::Real::of(STENCIL) * around.spread[j]) / way[j].abs());
                    }
                }
                let at = inlined!(|distance: L| {
                    let state = small::from_fn(inlined!(
                        |j, column| around.mean[At(j, column)] + distance * way[At(j, column)]
                    ));
                    log_weight(&plain, &state)
                });
                let (above, below, half) = (at(reach), at(-reach), L::splat(L::Real::of(0.5) * steps));
                let (slope, bend) = (half * (above - below), half * ((above - middle) + (below - middle)));
                let doubt = L::one() + (slope * slope + bend * bend) / L::of(TRUST * TRUST);
                let (slope, bend) = (slope / doubt, bend / doubt);
                // In units of the stencil, in which nothing overflows.
                let (residual, old) = (row.residual(i, &around.mean, 0), reach * (reach / row.variance));
                let new = (old - L::of(2.0) * bend).max(old.min(L::of(FLATTEST)));
                let (shift, ratio) = ((residual * (old - new) + slope * reach) / new, old / new);
                let is_sound = is_finite(shift + ratio);
                row.values[0] += L::select(is_sound, shift, L::zero());
                row.variance *= L::select(is_sound, ratio, L::one());
            }
        }));
    }

    /// Adds faint rows where some are missing. Data may tell of a coordinate that only sets the noise of
    /// another, and no linear auxiliary has a row for that.
    #[cfg_attr(vectorised, inline(always))]
    fn complete(&mut self, around: &Reference<L, D, C>) {
        let varies = |i: usize| around.spread[At(i, 0)] > L::Real::zero();
        if D > 1 && self.rows().next().is_some() && (0..D).any(|i| varies(i) && self.row(i).is_none()) {
            let mut faint = Self::unknown();
            faint.set_readings(inlined!(|i| {
                let spread = around.spread[At(i, 0)];
                let variance = L::Real::of(STENCIL * STENCIL / FAINTEST) * spread * spread;
                varies(i).then_some(([around.mean[At(i, 0)]; C], L::splat(variance)))
            }));
            self.take_in(&faint, &mut Evidence::new());
        }
    }
}
