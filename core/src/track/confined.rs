//! Diffusion in a harmonic trap.

use super::{Curve, Derivatives, Differentiable};
use crate::math::{Lanes, exp_and_growth};

/// The MSD 2 `j` (1 - exp(-t / `tau`)). Only increments count, so each track has a centre of its own.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Confined<T> {
    /// The variance of the position about the centre.
    pub j: T,
    /// The time in which a position is forgotten.
    pub tau: T,
}

impl<L: Lanes> Curve<L> for Confined<L> {
    fn msd(&self, lag: L::Real) -> L {
        L::vectorize(inlined!(|| L::of(-2.0) * self.j * exp_and_growth(-L::splat(lag) / self.tau).1))
    }
}

impl<L: Lanes> Differentiable<L> for Confined<L> {
    fn pull_back_msd(&self, lag: L::Real, weight: L, by: &mut Derivatives<L>) {
        L::vectorize(inlined!(|| {
            let times = L::splat(lag) / self.tau;
            let (left, change) = exp_and_growth(-times);
            // At a `tau` of 0 nothing is left, of an infinite number of times.
            let by_tau = L::select(L::zero().below(left), self.j * left * times / self.tau, L::zero());
            by.add(L::of(-2.0) * weight, [change, by_tau]);
        }));
    }
}
