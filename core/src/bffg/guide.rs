//! Steering a transition toward the data below it.

use nalgebra::{SMatrix, SVector};

use super::message::Row;
use super::{Evidence, Gaussian, Message, Transition};
use crate::math::small::At;
use crate::math::{Lanes, small};

impl<L: Lanes, const D: usize> Transition<L, D> {
    /// The transition given the data below the child, whose likelihood is `message`. It is again
    /// linear and Gaussian, so drawing and smoothing are simulation with guided transitions.
    #[cfg_attr(optimised, inline(always))]
    pub fn guide(&self, message: &Message<L, D>) -> Self {
        let mut map = self.map.unwrap_or(small::identity());
        let mut shift = self.shift.unwrap_or(small::zeros());
        let mut covariance = self.covariance;
        for pivot in 0..D {
            let Some(row) = message.row(pivot) else { continue };
            let reach: SVector<L, D> =
                small::from_fn(inlined!(|i, _| row.dot(pivot, inlined!(|j| covariance[At(i, j)]))));
            let total = row.dot(pivot, inlined!(|j| reach[j])) + row.variance;
            // Without variance the parent settles this reading alone, and has heard of it from the filter.
            let gain = small::from_fn(inlined!(|i, _| L::select(
                L::zero().below(total),
                reach[i] / total,
                L::zero()
            )));
            discount(&mut map, &gain, row, pivot);
            discount(&mut shift, &gain, row, pivot);
            small::add(&mut shift, &small::scaled(&gain, row.values[0]));
            covariance = row.joseph(pivot, &covariance, &gain, &reach);
        }
        Self { map: Some(map), shift: Some(shift), covariance }
    }
}

impl<L: Lanes, const D: usize> Row<L, D, 1> {
    /// What this reading leaves of a `covariance`, under any `gain`. `reach` is that covariance times the
    /// coefficients. In Joseph's form a small variance is a sum, not a difference of large ones.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn joseph(
        &self,
        pivot: usize,
        covariance: &SMatrix<L, D, D>,
        gain: &SVector<L, D>,
        reach: &SVector<L, D>,
    ) -> SMatrix<L, D, D> {
        let half: SMatrix<L, D, D> =
            small::from_fn(inlined!(|i, j| covariance[At(j, i)] - gain[j] * reach[i]));
        let read: SVector<L, D> =
            small::from_fn(inlined!(|k, _| self.dot(pivot, inlined!(|j| half[At(j, k)]))));
        small::symmetric(inlined!(
            |i, j| half[At(i, j)] - gain[i] * read[j] + gain[i] * gain[j] * self.variance
        ))
    }
}

/// Multiplies `matrix` from the left by I - `gain` times the coefficients of `row`.
#[cfg_attr(optimised, inline(always))]
fn discount<L: Lanes, const D: usize, const C: usize>(
    matrix: &mut SMatrix<L, D, C>,
    gain: &SVector<L, D>,
    row: &Row<L, D, 1>,
    pivot: usize,
) {
    for column in 0..C {
        let read = row.dot(pivot, inlined!(|j| matrix[At(j, column)]));
        for i in 0..D {
            matrix[At(i, column)] -= gain[i] * read;
        }
    }
}

impl<L: Lanes, const D: usize> Message<L, D> {
    /// The log-likelihood of this message and the `evidence` below it, under a `prior` that is otherwise flat.
    #[inline(never)]
    pub fn log_marginal(&self, prior: Option<&Gaussian<L, D>>, mut evidence: Evidence<L>) -> L {
        L::vectorize(inlined!(|| {
            let Some(prior) = prior else { return evidence.log_density() + self.log_integral() };
            let mut top = *self;
            top.pull_back(&Transition::noise(prior.covariance));
            top.evaluate(&prior.mean, &mut evidence);
            evidence.log_density()
        }))
    }

    /// The state's distribution under the same.
    #[inline(never)]
    pub fn posterior(&self, prior: Option<&Gaussian<L, D>>) -> Gaussian<L, D> {
        L::vectorize(inlined!(|| match prior {
            Some(prior) => Transition::noise(prior.covariance).guide(self).given(&prior.mean),
            None => self.normalised(),
        }))
    }
}
