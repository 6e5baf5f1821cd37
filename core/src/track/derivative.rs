//! What a curve adds to have a gradient.

use super::{Curve, MOST_KNOTS};
use crate::math::Lanes;

/// Derivatives by a curve's parameters, in the order in which models list them. A spline takes two
/// for each knot.
pub(crate) struct Derivatives<L>(pub(crate) [L; 2 * MOST_KNOTS]);

impl<L: Lanes> Derivatives<L> {
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn zero() -> Self {
        Self([L::zero(); 2 * MOST_KNOTS])
    }

    /// Adds `weight` times `derivatives` to the first.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn add<const N: usize>(&mut self, weight: L, derivatives: [L; N]) {
        crate::math::slices::add_scaled(&mut self.0, weight, &derivatives);
    }
}

/// Each method adds to `by` the derivatives of its namesake in [`Curve`], times `weight`. It is
/// needed, and is `Some`, exactly where that one is.
pub(crate) trait Differentiable<L: Lanes>: Curve<L> {
    fn pull_back_msd(&self, lag: L::Real, weight: L, by: &mut Derivatives<L>);

    fn pull_back_plateau(&self, _weight: L, _by: &mut Derivatives<L>) {}

    fn pull_back_blurred_msd(
        &self,
        _lag: L::Real,
        _exposure: L::Real,
        _weight: L,
        _by: &mut Derivatives<L>,
    ) -> Option<()> {
        None
    }

    fn pull_back_increment_covariance(
        &self,
        _lag: L::Real,
        _exposure: L::Real,
        _weight: L,
        _by: &mut Derivatives<L>,
    ) -> Option<()> {
        None
    }
}
