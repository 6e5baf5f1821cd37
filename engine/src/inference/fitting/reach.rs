//! The ends of a parameter that is maximised out.

use rootward_core::infer::Target;
use rootward_core::math::Real;
use rootward_core::math::slices::{add_scaled, dot, scale};

use super::eliminated::Eliminated;

/// How far a weighted sum of values can go, given those that are not eliminated, before the
/// log-likelihood falls to `level`. As a target it is the asinh of that, which may span many orders of magnitude.
pub(super) struct Reach<'m, T> {
    pub(super) likelihood: Eliminated<'m, T>,
    /// The index and the weight of each term of the sum, and the weight of each eliminated parameter.
    pub(super) terms: Vec<(usize, T)>,
    pub(super) weights: Vec<T>,
    pub(super) level: T,
    /// The most that it has been.
    pub(super) furthest: f64,
}

impl<T: Real> Reach<'_, T> {
    /// Moves the eliminated parameters among `values` to where the sum is greatest. Returns the target, its
    /// derivative by the sum, and the slope with which the log-likelihood falls there.
    fn go_to_end(&mut self, values: &mut [T]) -> [T; 3] {
        let (height, axes) = self.likelihood.estimate(values);
        let mut covariance = vec![T::zero(); axes.len()];
        axes.iter().for_each(|axis| add_scaled(&mut covariance, dot(axis, &self.weights), axis));
        let slope = (T::of(2.0) * (height - self.level) / dot(&covariance, &self.weights)).sqrt();
        scale(&mut covariance, slope);
        self.likelihood.displace(values, &covariance);
        let reach = self.terms.iter().fold(T::zero(), |sum, &(index, weight)| sum + weight * values[index]);
        self.furthest = self.furthest.max(reach.to_f64());
        let cosh = (T::one() + reach * reach).sqrt();
        let asinh = (reach.abs() + cosh).ln();
        [if reach < T::zero() { -asinh } else { asinh }, T::one() / cosh, slope]
    }
}

impl<T: Real> Target<T> for Reach<'_, T> {
    fn dimension(&self) -> usize {
        self.likelihood.dimension()
    }

    fn log_density(&mut self, values: &[T]) -> T {
        self.go_to_end(&mut values.to_vec())[0]
    }

    /// By the theorem of implicit functions, since the log-likelihood at the end stays at its level.
    fn gradient(&mut self, values: &[T], gradient: &mut [T]) -> Option<T> {
        let mut values = self.likelihood.has_gradient.then(|| values.to_vec())?;
        let [asinh, derivative, slope] = self.go_to_end(&mut values);
        self.likelihood.likelihood.gradient(&values, gradient)?;
        scale(gradient, T::one() / slope);
        self.terms.iter().for_each(|&(index, weight)| gradient[index] += weight);
        scale(gradient, derivative);
        Some(asinh)
    }
}
