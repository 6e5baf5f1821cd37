//! Values that are tied between conditions whose frame times differ.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::slices::{at, put};
use crate::math::{Lanes, Real, exp_and_growth};

/// Takes one value from the frames of another condition to those of its own: it is multiplied by a
/// factor, to the power of another value if that is named.
#[derive(Clone, Copy, Debug, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Conversion<T: Copy> {
    index: u32,
    /// Beyond all values if there is none.
    exponent: u32,
    log_factor: T,
}

impl<T: Real> Conversion<T> {
    /// Multiplies the value at `index` by `factor`, to the power of the value at `exponent` or else of 1. An
    /// exponent must have no conversion itself.
    pub fn new(index: u32, factor: T, exponent: Option<u32>) -> Self {
        Self { index, exponent: exponent.unwrap_or(u32::MAX), log_factor: factor.ln() }
    }

    /// The place of its value.
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The same in another precision.
    pub fn cast<U: Real>(self) -> Conversion<U> {
        Conversion { index: self.index, exponent: self.exponent, log_factor: self.log_factor.cast() }
    }

    /// Converts its one of the `values`.
    #[cfg_attr(optimised, inline(always))]
    pub fn apply<L: Lanes<Real = T>>(self, values: &mut [L]) {
        put(values, self.index(), at(values, self.index()) * self.factor(values));
    }

    /// The adjoint of [`apply`](Self::apply), given the `converted` values.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn pull_back<L: Lanes<Real = T>>(self, converted: &[L], gradient: &mut [L]) {
        let by_converted = at(gradient, self.index());
        put(gradient, self.index(), by_converted * self.factor(converted));
        if let Some(by_exponent) = gradient.get_mut(self.exponent as usize) {
            *by_exponent += by_converted * at(converted, self.index()) * L::splat(self.log_factor);
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn factor<L: Lanes<Real = T>>(self, values: &[L]) -> L {
        let exponent = values.get(self.exponent as usize).copied().unwrap_or(L::one());
        exp_and_growth(exponent * L::splat(self.log_factor)).0
    }
}
