//! Changes of coordinates that straighten a ridge.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::Real;
use crate::math::slices::{at, put};

/// Adds `factor` ln(1 + exp(`slope` u + `offset`)) to one coordinate, where u is another.
///
/// Near its bound a parameter acts linearly on the others, while its coordinate is a logarithm. So
/// their ridge runs straight along the tail and then bends, like this function, and chains crawl.
/// A shear keeps volume, so it changes no posterior.
#[derive(Clone, Copy, Debug, PartialEq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Shear<T: Copy> {
    /// The coordinate that moves.
    pub target: u16,
    /// The coordinate u, which must be another.
    pub source: u16,
    /// 1 for a bend toward large u, and -1 for one toward small u.
    pub slope: T,
    /// Where the bend is.
    pub offset: T,
    /// How strong it is.
    pub factor: T,
}

impl<T: Real> Shear<T> {
    /// What it adds at `point`.
    pub fn shift(&self, point: &[T]) -> T {
        let x = self.slope * at(point, self.source.into()) + self.offset;
        self.factor * (x.raised_to(T::zero()) + (T::one() + (-x.abs()).exp()).ln())
    }

    /// Moves `point`.
    pub fn apply(&self, point: &mut [T]) {
        put(point, self.target.into(), at(point, self.target.into()) + self.shift(point));
    }

    /// Moves `point` back.
    pub fn undo(&self, point: &mut [T]) {
        Self { factor: -self.factor, ..*self }.apply(point);
    }

    /// The same shear in another precision.
    pub fn cast<U: Real>(self) -> Shear<U> {
        let Self { target, source, slope, offset, factor } = self;
        Shear { target, source, slope: slope.cast(), offset: offset.cast(), factor: factor.cast() }
    }
}
