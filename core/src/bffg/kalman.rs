//! The forward filter of a series, which needs no reading twice.

use nalgebra::SVector;

use super::{Gaussian, LN_TWO_PI, Message};
use crate::math::small::At;
use crate::math::{Real, quick_ln, small};

impl<T: Real, const D: usize> Gaussian<T, D> {
    /// A state of which nothing is known. A coordinate's mean is NaN until it is observed. Until all are,
    /// no transition may have a map.
    pub(crate) fn flat() -> Self {
        Self::point(small::from_fn(|_, _| T::NAN))
    }

    /// Kalman's update by the readings in `message`. Returns their log density.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn condition(&mut self, message: &Message<T, D>) -> T {
        let mut log_density = T::zero();
        // Last row first, so that a row's other coordinates have been observed before it.
        for pivot in (0..D).rev() {
            let Some(row) = message.row(pivot) else { continue };
            let is_first = self.mean[pivot].is_nan();
            if is_first {
                self.mean[pivot] = T::zero();
                (0..D).for_each(|j| {
                    (self.covariance[At(pivot, j)], self.covariance[At(j, pivot)]) = Default::default()
                });
            }
            let (mean, covariance) = (self.mean, self.covariance);
            let mean_of =
                inlined!(|j: usize| if row.coefficients[j] == T::zero() { T::zero() } else { mean[j] });
            let residual = row.values[0] - row.dot(pivot, mean_of);
            let reach: SVector<T, D> =
                small::from_fn(inlined!(|i, _| row.dot(pivot, inlined!(|j| covariance[At(i, j)]))));
            let total = row.dot(pivot, inlined!(|j| reach[j])) + row.variance;
            // A first reading of a coordinate is all spent on it, and says nothing of the rest.
            let gain: SVector<T, D> = if is_first {
                small::from_fn(inlined!(|i, _| if i == pivot {
                    T::one() / row.coefficients[i]
                } else {
                    T::zero()
                }))
            } else {
                log_density += log_normal(total, residual * (residual / total));
                // Divided, so that an exact reading has the gain 1, and leaves no variance.
                small::from_fn(inlined!(|i, _| reach[i] / total))
            };
            small::add(&mut self.mean, &small::scaled(&gain, residual));
            self.covariance = row.joseph(pivot, &covariance, &gain, &reach);
        }
        log_density
    }
}

/// The log density of one residual, given its variance and its square divided by that. For so few, an
/// [`Evidence`](super::Evidence) would cost more than the logarithms that it saves.
#[cfg_attr(optimised, inline(always))]
pub(crate) fn log_normal<T: Real>(variance: T, standardised_square: T) -> T {
    T::of(-0.5) * (T::of(LN_TWO_PI) + quick_ln(variance) + standardised_square)
}
