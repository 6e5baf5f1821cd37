//! Changes of coordinates that straighten a ridge, or shorten a tail.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::slices::{at, put};
use crate::math::{Real, exp_and_growth};

/// Adds `factor` times a [`Bend`] at x = exp(`slope` u + `offset`) to one coordinate, where u is another.
///
/// Near its bound a parameter acts linearly on the others, while its coordinate is a logarithm. So
/// their ridge runs straight along the tail and then bends, like these functions, and chains crawl.
/// A shear keeps volume, so it changes no posterior. Only a [`sinh`](Self::sinh) transform does
/// not, and the prior density gains its Jacobian.
#[derive(Clone, Copy, Debug, PartialEq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Shear<T: Copy> {
    /// The coordinate that moves.
    pub target: u16,
    /// The coordinate u, which must be another unless this is a sinh transform.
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

/// The shape of a [`Shear`]. The first two are 0 for small x, and ln x for large.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
pub enum Bend {
    /// ln(1 + x), for the logarithm of a sum.
    Sum = 0,
    /// ln(x / (1 - exp(-x))), for the logarithm of what is left of a gain that decays at the rate x.
    Decay = 1,
    /// That of a [`Shear::sinh`] transform.
    Sinh = 2,
}

impl Bend {
    fn at<T: Real>(self, log: T) -> T {
        match self {
            Self::Sinh => T::zero(),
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
            Self::Sinh => T::zero(),
            Self::Sum => T::one() / (T::one() + (-log).exp()),
            Self::Decay => {
                let x = log.max(T::of(-40.0)).min(T::of(4.0)).exp();
                T::one() - x / exp_and_growth(x).1
            }
        }
    }
}

impl<T: Real> Shear<T> {
    /// Replaces one coordinate u by `centre` + `width` sinh(u / `width`).
    ///
    /// Mass at a bound is an exponential tail in the logarithm of a parameter, and so is the tail of a
    /// Cauchy prior. In u both are short, and within `width` of the centre little changes.
    pub fn sinh(coordinate: u16, centre: T, width: T) -> Self {
        let (target, source, slope) = (coordinate, coordinate, T::one() / width);
        Self { target, source, slope, offset: centre, factor: width, bend: Bend::Sinh }
    }

    /// Whether its coordinates suit its shape.
    pub(super) fn is_sound(&self) -> bool {
        (self.target == self.source) == (self.bend == Bend::Sinh)
    }

    fn shift(&self, point: &[T]) -> T {
        self.factor * self.bend.at(self.slope * at(point, self.source.into()) + self.offset)
    }

    /// Moves `point`. Returns the logarithm of the Jacobian.
    pub fn apply(&self, point: &mut [T]) -> T {
        let (target, own) = (self.target.into(), at(point, self.target.into()));
        if self.bend != Bend::Sinh {
            put(point, target, own + self.shift(point));
            return T::zero();
        }
        let (power, growth) = exp_and_growth(self.slope * own);
        let sinh = T::of(0.5) * (growth + growth / power);
        put(point, target, self.offset + self.factor * sinh);
        (T::of(0.5) * (power + T::one() / power)).ln()
    }

    /// The sinh and the cosh that gave the moved `point`.
    fn sinh_and_cosh(&self, point: &[T]) -> (T, T) {
        let sinh = (at(point, self.target.into()) - self.offset) * self.slope;
        (sinh, (T::one() + sinh * sinh).sqrt())
    }

    /// Turns a `gradient` by the moved `point` into one by the point before, Jacobian included.
    pub(super) fn pull_back(&self, point: &[T], gradient: &mut [T]) {
        let (source, target) = (self.source.into(), self.target.into());
        let pulled = if self.bend == Bend::Sinh {
            let (sinh, cosh) = self.sinh_and_cosh(point);
            at(gradient, source) * cosh + self.slope * sinh / cosh
        } else {
            let bend = self.bend.derivative(self.slope * at(point, source) + self.offset);
            at(gradient, source) + self.factor * self.slope * bend * at(gradient, target)
        };
        put(gradient, source, pulled);
    }

    /// Moves `point` back.
    pub fn undo(&self, point: &mut [T]) {
        let before = if self.bend == Bend::Sinh {
            let (sinh, cosh) = self.sinh_and_cosh(point);
            (sinh.abs() + cosh).ln() * if sinh < T::zero() { -self.factor } else { self.factor }
        } else {
            at(point, self.target.into()) - self.shift(point)
        };
        put(point, self.target.into(), before);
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
    fn a_sinh_transform_has_its_slope_and_its_inverse() {
        let shear = Shear::sinh(0, -3.0, 2.0);
        for start in [-30.0, -1.0, 0.0, 1e-3, 4.0] {
            let mut point = [start];
            assert!((shear.apply(&mut point) - libm::log(libm::cosh(start / 2.0))).abs() < 1e-12);
            assert!(((point[0] + 3.0) / 2.0 - libm::sinh(start / 2.0)).abs() < 1e-8);
            shear.undo(&mut point);
            assert!((point[0] - start).abs() < 1e-12);
        }
    }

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
