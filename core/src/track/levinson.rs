//! The Durbin-Levinson recursion.

use crate::math::slices::fast_dot;
use crate::math::{Lanes, Real};

/// The best linear prediction of each value of a stationary series from those before it.
///
/// ```
/// use rootward_core::track::Levinson;
///
/// // Each value is half the last, plus noise: one lag is all that the prediction needs.
/// let mut storage = [0.0; 3];
/// let mut levinson = Levinson::new(&[1.0, 0.5, 0.25], &mut storage);
/// levinson.advance();
/// levinson.advance();
/// assert_eq!((levinson.filter(), levinson.variance()), (&[0.0, -0.5, 1.0][..], 0.75));
/// ```
#[derive(Debug)]
pub struct Levinson<'a, L> {
    autocovariances: &'a [L],
    /// The filter is its end, and grows toward its start.
    storage: &'a mut [L],
    start: usize,
    variance: L,
}

impl<'a, L: Lanes> Levinson<'a, L> {
    /// At the first value. `storage` needs an element for each value that is to be predicted.
    #[cfg_attr(optimised, inline(always))]
    pub fn new(autocovariances: &'a [L], storage: &'a mut [L]) -> Self {
        let start = storage.len().saturating_sub(1);
        if let Some(last) = storage.last_mut() {
            *last = L::one();
        }
        let variance = *autocovariances.first().unwrap_or(&L::splat(L::Real::NAN));
        Self { autocovariances, storage, start, variance }
    }

    /// The weights that turn the values so far, from the first on, into the error of predicting
    /// the latest. The last weight is 1.
    #[cfg_attr(optimised, inline(always))]
    pub fn filter(&self) -> &[L] {
        self.storage.get(self.start..).unwrap_or_default()
    }

    /// The variance of that error. It is not positive if no series has these autocovariances.
    #[cfg_attr(optimised, inline(always))]
    pub fn variance(&self) -> L {
        self.variance
    }

    /// Goes on to the next value.
    #[cfg_attr(optimised, inline(always))]
    pub fn advance(&mut self) {
        let later = self.autocovariances.get(1..).unwrap_or_default();
        let reflection = fast_dot(self.filter(), later) / self.variance;
        self.variance *= (L::one() - reflection) * (L::one() + reflection);
        self.start = self.start.saturating_sub(1);
        let Some([first, inner @ .., _]) = self.storage.get_mut(self.start..) else { return };
        *first = -reflection;
        reflect(inner, reflection);
    }
}

/// Takes from `weights` their mirror image, times `reflection`.
#[cfg_attr(optimised, inline(always))]
pub(super) fn reflect<L: Lanes>(weights: &mut [L], reflection: L) {
    let half = weights.len() / 2;
    let Some((early, late)) = weights.split_at_mut_checked(half) else { return };
    for (early, late) in early.iter_mut().zip(late.iter_mut().rev()) {
        (*early, *late) = (*early - reflection * *late, *late - reflection * *early);
    }
    if late.len() > half
        && let Some(middle) = late.first_mut()
    {
        *middle -= reflection * *middle;
    }
}

/// The adjoint of a step's `reflection` and of its new variance, from a filter with this `precision`.
/// `mirrored` is the product of that filter's mirror image with the derivatives by the next. Takes
/// `by_variance` a step back, and returns the derivative by the filter's product with the autocovariances.
#[cfg_attr(optimised, inline(always))]
pub(super) fn pull_back_reflection<L: Lanes>(
    reflection: L,
    precision: L,
    mirrored: L,
    by_variance: &mut L,
) -> L {
    let by_product = -precision * mirrored - (reflection + reflection) * *by_variance;
    *by_variance = *by_variance * (L::one() - reflection) * (L::one() + reflection) - by_product * reflection;
    by_product
}
