//! One number of a model: free, fixed or tied.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::Prior;
use crate::math::Real;
use crate::math::slices::{at, put};
use crate::{Error, Result};

/// In logarithms or logits, about the standard deviation of a weak prior.
const START_SPREAD: f64 = 2.0;

// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
pub(super) enum Role {
    Free = 0,
    Fixed = 1,
    Tied = 2,
    Correlated = 3,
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
    pub(super) is_above: bool,
}

impl<T: Real> Parameter<T> {
    /// A parameter to infer, bounded by its prior's support.
    pub fn free(prior: Prior<T>) -> Self {
        let (lower, upper) = prior.support();
        Self { role: Role::Free, prior, source: 0, lower, upper, is_above: false }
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
        let (lower, upper) = (lower.max(self.lower), upper.min(self.upper));
        (self.role == Role::Free && lower < upper)
            .then_some(Self { lower, upper, ..self })
            .ok_or(Error::Prior)
    }

    /// Raises the lower bound of a free parameter by the value of the earlier one at `source`, which
    /// keeps the two in order.
    pub fn above(self, source: u32) -> Self {
        if self.role == Role::Free { Self { is_above: true, source, ..self } } else { self }
    }

    /// The same parameter in another precision.
    pub fn cast<U: Real>(self) -> Parameter<U> {
        let Self { role, prior, source, lower, upper, is_above } = self;
        Parameter { role, prior: prior.cast(), source, lower: lower.cast(), upper: upper.cast(), is_above }
    }

    /// Whether it has a coordinate of its own.
    pub fn is_free(self) -> bool {
        matches!(self.role, Role::Free | Role::Correlated)
    }

    /// Its lower and upper bound.
    pub fn bounds(self) -> (T, T) {
        (self.lower, self.upper)
    }

    /// The centre and the spread of a [`Start`](super::Start) that covers its prior, unless that is flat.
    pub fn start(self) -> Option<(T, T)> {
        let (typical, sd) = self.prior.bulk();
        let (centre, is_bounded) =
            (self.unconstrain(typical), self.lower.is_finite() || self.upper.is_finite());
        match sd {
            // A normal prior that a bound cuts in half, or more.
            Some(sd) if !centre.is_finite() => Some((sd.ln(), T::of(START_SPREAD))),
            Some(sd) if !is_bounded => Some((centre, sd)),
            _ => centre.is_finite().then_some((centre, T::of(START_SPREAD))),
        }
    }

    /// The value of a fixed parameter, or the offset of a tied one.
    pub(super) fn constant(self) -> T {
        self.lower
    }

    /// If it is tied, moves its part of the `gradient`, at `index`, to the parameter that it follows.
    pub(super) fn pass_to_source(self, index: usize, gradient: &mut [T]) {
        if self.role == Role::Tied {
            put(gradient, self.source as usize, at(gradient, self.source as usize) + at(gradient, index));
            put(gradient, index, T::zero());
        }
    }

    /// What [`above`](Self::above) adds to its value.
    pub(super) fn floor(self, values: &[T]) -> T {
        if self.is_above { at(values, self.source as usize) } else { T::zero() }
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

    /// The derivatives by `coordinate` of the two numbers that [`constrain`](Self::constrain) gives.
    pub(super) fn slopes(self, coordinate: T) -> (T, T) {
        let (lower, upper) = self.bounds();
        match (lower.is_finite(), upper.is_finite()) {
            (false, false) => (T::one(), T::zero()),
            (true, false) => (coordinate.exp(), T::one()),
            (false, true) => (-coordinate.exp(), T::one()),
            (true, true) => {
                let (tanh, complement) = half_tanh(coordinate);
                (T::of(0.25) * (upper - lower) * complement, -tanh)
            }
        }
    }

    /// The coordinate at which a free parameter has `value`. It is not finite outside the bounds.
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

/// z = tanh(`coordinate` / 2), and 1 - z² without cancellation.
pub(super) fn half_tanh<T: Real>(coordinate: T) -> (T, T) {
    let small = (-coordinate.abs()).exp();
    let inverse = T::one() / (T::one() + small);
    let size = (T::one() - small) * inverse;
    (if coordinate < T::zero() { -size } else { size }, T::of(4.0) * small * inverse * inverse)
}
