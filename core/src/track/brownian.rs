//! Brownian motion, whose increments are correlated only with their neighbours.

use super::batch::Sums;
use super::data::Track;
use super::{Adjoint, Curve, Derivatives, Differentiable, Head, Law, Storage, Tracks};
use crate::math::slices::add_scaled;
use crate::math::{Lanes, Product, Real, Sum};

/// Up to this length complete tracks are faster through the shared recursion, where they need no
/// division and no logarithm of their own.
pub(super) const MOST_SHARED: usize = 32;

/// The MSD `gamma` t.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Brownian<L> {
    pub(crate) gamma: L,
}

/// The mean time between instants in two exposures that are a whole `lag` apart.
fn mean_lag<T: Real>(lag: T, exposure: T) -> T {
    if lag == T::zero() { exposure / T::of(3.0) } else { lag }
}

impl<L: Lanes> Curve<L> for Brownian<L> {
    fn msd(&self, lag: L::Real) -> L {
        L::vectorize(inlined!(|| self.gamma * L::splat(lag)))
    }

    fn blurred_msd(&self, lag: L::Real, exposure: L::Real) -> Option<L> {
        Some(self.msd(mean_lag(lag, exposure)))
    }

    fn increment_covariance(&self, _: L::Real, _: L::Real) -> Option<L> {
        Some(L::zero())
    }
}

impl<L: Lanes> Differentiable<L> for Brownian<L> {
    fn pull_back_msd(&self, lag: L::Real, weight: L, by: &mut Derivatives<L>) {
        L::vectorize(inlined!(|| by.add(weight, [L::splat(lag)])));
    }

    fn pull_back_blurred_msd(
        &self,
        lag: L::Real,
        exposure: L::Real,
        weight: L,
        by: &mut Derivatives<L>,
    ) -> Option<()> {
        self.pull_back_msd(mean_lag(lag, exposure), weight, by);
        Some(())
    }

    fn pull_back_increment_covariance(
        &self,
        _: L::Real,
        _: L::Real,
        _: L,
        _: &mut Derivatives<L>,
    ) -> Option<()> {
        Some(())
    }
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn suits(head: &Head) -> bool {
    head.marks > 0 || head.length as usize > MOST_SHARED
}

#[inline(never)]
pub(super) fn evaluate<L: Lanes>(
    mut tracks: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    sums: &mut [Sums<L>],
) -> Option<()> {
    L::vectorize(inlined!(|| {
        for (head, sums) in tracks.heads.iter().zip(sums) {
            let (mut filter, mut steps) = (Filter::new(law)?, Steps::new(head.storage, tracks.next_track()?));
            let (mut variances, mut squares, mut least) = (Product::new(), Sum::new(), L::one());
            while let Some((frames, increments)) = steps.next(law) {
                let variance = filter.advance(frames, &increments);
                variances.times(variance);
                squares.add(filter.inner(&filter.errors) * filter.precision);
                least = least.min(variance);
            }
            steps.finish()?;
            *sums =
                [L::select(L::zero().below(least), variances.ln(), L::splat(L::Real::NAN)), squares.value()];
        }
        Some(())
    }))
}

/// The filter again, carrying its derivatives by the covariance and by the drift. That by the variance
/// follows, since scaling both only scales the sum of squares.
#[inline(never)]
pub(super) fn pull_back<L: Lanes>(
    mut tracks: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    adjoint: Adjoint<'_, L>,
) -> Option<()> {
    L::vectorize(inlined!(|| {
        let (by_table, axes) =
            (law.layout.parts_mut(adjoint.table)?.1, L::splat(L::Real::from_count(law.axes.len())));
        for (head, &weight) in tracks.heads.iter().zip(adjoint.weights) {
            let (mut filter, mut steps) = (Filter::new(law)?, Steps::new(head.storage, tracks.next_track()?));
            let ([variance, covariance], zero) = (filter.autocovariances, L::zero());
            let (mut precision_slope, mut error_slopes, mut drift_slope) = (zero, [zero; 3], zero);
            let (mut by_scale, mut by_covariance, mut by_means) = (zero, zero, [zero; 3]);
            while let Some((frames, increments)) = steps.next(law) {
                let (gain, gain_slope) =
                    (covariance * filter.precision, filter.precision + covariance * precision_slope);
                for axis in 0..3 {
                    error_slopes[axis] = -gain_slope * filter.errors[axis] - gain * error_slopes[axis];
                }
                drift_slope = frames - gain * drift_slope;
                filter.advance(frames, &increments);
                let log_slope =
                    (L::of(2.0) * (frames - L::one()) - gain_slope * covariance - gain) * filter.precision;
                let excess = L::of(0.5) * (filter.inner(&filter.errors) * filter.precision - axes);
                precision_slope = -log_slope * filter.precision;
                by_scale += excess;
                by_covariance += excess * log_slope - filter.precision * filter.inner(&error_slopes);
                add_scaled(&mut by_means, filter.precision * drift_slope, &filter.errors);
            }
            add_scaled(
                by_table,
                weight,
                &[(by_scale - covariance * by_covariance) / variance, by_covariance],
            );
            add_scaled(adjoint.means, weight, &by_means);
        }
        Some(())
    }))
}

/// Kalman's filter, in time linear in the length. It runs on three axes, of which those of another
/// law stay 0, so that all stays in registers.
struct Filter<L> {
    /// Those of the increments from frame to frame.
    autocovariances: [L; 2],
    means: [L; 3],
    /// Of the last prediction.
    errors: [L; 3],
    precision: L,
}

impl<L: Lanes> Filter<L> {
    #[cfg_attr(optimised, inline(always))]
    fn new(law: &Law<'_, L>) -> Option<Self> {
        let (autocovariances, mut means) = (*law.layout.parts(law.table)?.1.first_chunk()?, [L::zero(); 3]);
        for axis in law.axes.clone() {
            *means.get_mut(axis)? = *law.means.get(axis)?;
        }
        Some(Self { autocovariances, means, errors: [L::zero(); 3], precision: L::zero() })
    }

    /// Takes in the `increments` over so many `frames`. Returns the variance of their errors.
    #[cfg_attr(optimised, inline(always))]
    fn advance(&mut self, frames: L, increments: &[L::Real; 3]) -> L {
        let [variance, covariance] = self.autocovariances;
        let gain = covariance * self.precision;
        let own = frames * variance + (frames - L::one()) * (covariance + covariance) - gain * covariance;
        for ((error, &mean), &increment) in self.errors.iter_mut().zip(&self.means).zip(increments) {
            *error = L::splat(increment) - frames * mean - gain * *error;
        }
        self.precision = L::one() / own;
        own
    }

    /// The inner product with the errors.
    #[cfg_attr(optimised, inline(always))]
    fn inner(&self, other: &[L; 3]) -> L {
        self.errors[0] * other[0] + self.errors[1] * other[1] + self.errors[2] * other[2]
    }
}

/// The increments from one frame in which a track was seen to the next.
struct Steps<'a, T> {
    storage: Storage,
    track: Track<'a, T>,
    step: usize,
}

impl<'a, T: Real> Steps<'a, T> {
    #[cfg_attr(optimised, inline(always))]
    fn new(storage: Storage, track: Track<'a, T>) -> Self {
        Self { storage, track, step: 0 }
    }

    #[cfg_attr(optimised, inline(always))]
    fn next<L: Lanes<Real = T>>(&mut self, law: &Law<'_, L>) -> Option<(L, [T; 3])> {
        let (mut frames, mut increments) = (0, [T::zero(); 3]);
        while self.step < self.track.length {
            for (axis, increment) in increments.iter_mut().enumerate() {
                if law.axes.contains(&axis) {
                    *increment += *self.track.axis(axis).get(self.step)?;
                }
            }
            (self.step, frames) = (self.step + 1, frames + 1);
            match (self.storage, self.track.marks) {
                (Storage::Filled, [gap, later @ ..]) if *gap as usize == self.step => {
                    self.track.marks = later;
                    continue;
                }
                (Storage::Sparse, [early, next, ..]) => {
                    (frames, self.track.marks) =
                        (next.wrapping_sub(*early) as usize, self.track.marks.get(1..)?);
                }
                (Storage::Sparse, _) => self.track.marks = &[],
                (Storage::Filled, _) => {}
            }
            return Some((L::splat(T::from_count(frames)), increments));
        }
        None
    }

    /// `None` unless the marks have suited the values.
    #[cfg_attr(optimised, inline(always))]
    fn finish(&self) -> Option<()> {
        (self.step == self.track.length
            && self.track.marks.len() == usize::from(self.storage == Storage::Sparse))
        .then_some(())
    }
}
