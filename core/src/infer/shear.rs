//! Changes of coordinates that straighten a ridge.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::slices::{at, put};
use crate::math::{Real, exp_and_growth};

/// Adds `factor` times a [`Bend`] at x = exp(`slope` u + `offset`) to one coordinate, where u is another.
///
/// Near its bound a parameter acts linearly on the others, while its coordinate is a logarithm. So
/// their ridge runs straight along the tail and then bends, like these functions, and chains crawl.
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
    /// Its shape.
    pub bend: Bend,
}

/// A function that is 0 for small x, and ln x for large.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Bend {
    /// ln(1 + x), for the logarithm of a sum.
    Sum = 0,
    /// ln(x / (1 - exp(-x))), for the logarithm of what is left of a gain that decays at the rate x.
    Decay = 1,
}

impl Bend {
    fn at<T: Real>(self, log: T) -> T {
        match self {
            Self::Sum => log.max(T::zero()) + (T::one() + (-log.abs()).exp()).ln(),
            Self::Decay => {
                let within = log.max(T::of(-40.0)).min(T::of(4.0));
                let x = within.exp();
                (log - within).max(T::zero()) + (x / -exp_and_growth(-x).1).ln()
            }
        }
    }

    fn derivative<T: Real>(self, log: T) -> T {
        match self {
            Self::Sum => T::one() / (T::one() + (-log).exp()),
            Self::Decay => {
                let x = log.max(T::of(-40.0)).min(T::of(4.0)).exp();
                T::one() - x / exp_and_growth(x).1
            }
        }
    }
}

impl<T: Real> Shear<T> {
    /// What it adds at `point`.
    pub fn shift(&self, point: &[T]) -> T {
        self.factor * self.bend.at(self.slope * at(point, self.source.into()) + self.offset)
    }

    /// Moves `point`.
    pub fn apply(&self, point: &mut [T]) {
        put(point, self.target.into(), at(point, self.target.into()) + self.shift(point));
    }

    /// Turns a `gradient` by the moved `point` into one by the point before.
    pub(super) fn pull_back(&self, point: &[T], gradient: &mut [T]) {
        let (source, target) = (self.source.into(), self.target.into());
        let slope =
            self.factor * self.slope * self.bend.derivative(self.slope * at(point, source) + self.offset);
        put(gradient, source, at(gradient, source) + slope * at(gradient, target));
    }

    /// Moves `point` back.
    pub fn undo(&self, point: &mut [T]) {
        Self { factor: -self.factor, ..*self }.apply(point);
    }

    /// The same shear in another precision.
    pub fn cast<U: Real>(self) -> Shear<U> {
        let Self { target, source, slope, offset, factor, bend } = self;
        Shear { target, source, slope: slope.cast(), offset: offset.cast(), factor: factor.cast(), bend }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bends_are_their_formulas_far_to_both_sides() {
        for log in [-600.0, -45.0, -5.0, 0.0, 3.9, 4.1, 50.0, 600.0] {
            let x = libm::exp(log);
            for (bend, expected) in
                [(Bend::Sum, libm::log1p(x)), (Bend::Decay, libm::log(x / -libm::expm1(-x)))]
            {
                assert!((bend.at(log) - expected).abs() < 1e-12, "{bend:?} at {log}");
                assert!((f64::from(bend.at(log as f32)) - expected).abs() < 1e-5, "{bend:?} at {log}");
            }
        }
    }
}
