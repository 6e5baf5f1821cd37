//! One number of a model: free, fixed or tied.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::Prior;
use crate::math::Real;
use crate::math::slices::at;
use crate::{Error, Result};

// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
pub(super) enum Role {
    Free = 0,
    Fixed = 1,
    Tied = 2,
    Correlated = 3,
}

/// How a parameter's coordinate is shifted by the value x of an earlier parameter.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
pub enum Lean {
    /// It is not.
    None = 0,
    /// By a factor times x.
    Linear = 1,
    /// By ln(1 + a factor times x).
    Logarithmic = 2,
}

/// One number of a model.
///
/// A free parameter is sampled on an unconstrained coordinate: itself if it has no bound, the
/// logarithm of its distance from a single bound, or the logit of its place between two.
#[derive(Clone, Copy, Debug, PartialEq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Parameter<T: Copy> {
    pub(super) role: Role,
    pub(super) prior: Prior<T>,
    pub(super) source: u32,
    lower: T,
    upper: T,
    lean: Lean,
    lean_factor: T,
}

impl<T: Real> Parameter<T> {
    /// A parameter to infer, bounded by its prior's support.
    pub fn free(prior: Prior<T>) -> Self {
        let (lower, upper) = prior.support();
        Self { role: Role::Free, prior, source: 0, lower, upper, lean: Lean::None, lean_factor: T::zero() }
    }

    /// A parameter with a known value.
    pub fn fixed(value: T) -> Self {
        Self { role: Role::Fixed, lower: value, upper: value, ..Self::free(Prior::flat()) }
    }

    /// A parameter that equals the one at index `source`, plus `offset`.
    pub fn tied(source: u32, offset: T) -> Self {
        Self { role: Role::Tied, source, ..Self::fixed(offset) }
    }

    /// A free element off the diagonal of a [`Covariance`](super::Covariance), which has its prior.
    pub fn correlated() -> Self {
        Self { role: Role::Correlated, ..Self::free(Prior::flat()) }
    }

    /// Narrows the bounds of a free parameter, which truncates its prior.
    pub fn within(self, lower: T, upper: T) -> Result<Self> {
        let (lower, upper) = (lower.raised_to(self.lower), upper.lowered_to(self.upper));
        (self.role == Role::Free && lower < upper)
            .then_some(Self { lower, upper, ..self })
            .ok_or(Error::Prior)
    }

    /// Shifts the coordinate of a free parameter by the value of the earlier one at `source`. That
    /// changes no posterior, but it can straighten a curved ridge, along which chains crawl.
    pub fn leaning(self, lean: Lean, source: u32, factor: T) -> Self {
        if self.role == Role::Free { Self { lean, source, lean_factor: factor, ..self } } else { self }
    }

    /// The same parameter in another precision.
    pub fn cast<U: Real>(self) -> Parameter<U> {
        let Self { role, prior, source, lower, upper, lean, lean_factor } = self;
        Parameter {
            role,
            prior: prior.cast(),
            source,
            lower: lower.cast(),
            upper: upper.cast(),
            lean,
            lean_factor: lean_factor.cast(),
        }
    }

    /// Whether it has a coordinate of its own.
    pub fn is_free(self) -> bool {
        matches!(self.role, Role::Free | Role::Correlated)
    }

    /// Its lower and upper bound.
    pub fn bounds(self) -> (T, T) {
        (self.lower, self.upper)
    }

    /// The value of a fixed parameter, or the offset of a tied one.
    pub(super) fn constant(self) -> T {
        self.lower
    }

    pub(super) fn leans(self) -> bool {
        self.lean != Lean::None
    }

    /// What its [`Lean`] adds to its coordinate.
    pub(super) fn shift(self, values: &[T]) -> T {
        let scaled = self.lean_factor * at(values, self.source as usize);
        match self.lean {
            Lean::None => T::zero(),
            Lean::Linear => scaled,
            Lean::Logarithmic => (T::one() + scaled).ln(),
        }
    }

    /// The value at `coordinate`, and the logarithm of its derivative, up to a constant.
    pub(super) fn constrain(self, coordinate: T) -> (T, T) {
        let (lower, upper) = self.bounds();
        match (lower.is_finite(), upper.is_finite()) {
            (false, false) => (coordinate, T::zero()),
            (true, false) => (lower + coordinate.exp(), coordinate),
            (false, true) => (upper - coordinate.exp(), coordinate),
            (true, true) => {
                // Measured from the nearer bound, where the digits are.
                let odds = (-coordinate.abs()).exp();
                let gap = (upper - lower) * (odds / (T::one() + odds));
                let value = if coordinate < T::zero() { lower + gap } else { upper - gap };
                (value, -coordinate.abs() - T::of(2.0) * (T::one() + odds).ln())
            }
        }
    }

    /// The coordinate at which a free parameter has `value`, before any lean. It is not finite outside the bounds.
    pub fn unconstrain(self, value: T) -> T {
        let (lower, upper) = self.bounds();
        match (lower.is_finite(), upper.is_finite()) {
            (false, false) => value,
            (true, false) => (value - lower).ln(),
            (false, true) => (upper - value).ln(),
            (true, true) => (value - lower).ln() - (upper - value).ln(),
        }
    }
}
