//! Changes of one coordinate that shorten its tails.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::slices::{at, put};
use crate::math::{Real, exp_and_growth};

// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
enum Function {
    Sinh = 0,
    Softplus = 1,
}

/// Replaces a coordinate u by a rising function of it. The prior density gains the slope of that
/// function, so no posterior changes.
///
/// Mass at a bound is an exponential tail in the logarithm of a parameter, which suits no sampler.
#[derive(Clone, Copy, Debug, PartialEq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Warp<T: Copy> {
    function: Function,
    pub(super) coordinate: u16,
    centre: T,
    width: T,
}

impl<T: Real> Warp<T> {
    /// `centre` + `width` sinh(u / `width`). Both tails get short, and near the centre little changes.
    pub fn sinh(coordinate: u16, centre: T, width: T) -> Self {
        Self { function: Function::Sinh, coordinate, centre, width }
    }

    /// `centre` + ln(exp(y) - 1), where y = `width` ln(1 + exp(u / `width`)).
    ///
    /// A parameter of which this is the logarithm is linear in u, from `width` times exp(`centre`) up
    /// to exp(`centre`). So a ridge that is straight in the parameter stays straight down to its bound.
    pub fn softplus(coordinate: u16, centre: T, width: T) -> Self {
        Self { function: Function::Softplus, coordinate, centre, width }
    }

    /// Moves `point`, and returns the logarithm of the slope.
    pub(super) fn apply(self, point: &mut [T]) -> T {
        let scaled = at(point, self.coordinate.into()) / self.width;
        let (image, slope) = match self.function {
            Function::Sinh => {
                let (power, growth) = exp_and_growth(scaled);
                (T::of(0.5) * self.width * (growth + growth / power), T::of(0.5) * (power + T::one() / power))
            }
            Function::Softplus => {
                let (power, growth) = exp_and_growth(self.width * softplus(scaled));
                (growth.ln(), logistic(scaled) * power / growth)
            }
        };
        put(point, self.coordinate.into(), self.centre + image);
        slope.ln()
    }

    /// Moves `point` back.
    pub fn undo(self, point: &mut [T]) {
        let (image, width) = (at(point, self.coordinate.into()) - self.centre, self.width);
        let before = match self.function {
            Function::Sinh => {
                let size = image.abs() / width;
                (size + (T::one() + size * size).sqrt()).ln() * if image < T::zero() { -width } else { width }
            }
            Function::Softplus => {
                softplus(image) + width * (-exp_and_growth(-softplus(image) / width).1).ln()
            }
        };
        put(point, self.coordinate.into(), before);
    }

    /// Turns a `gradient` by the moved point into one by the `point` before, with that of the log slope.
    pub(super) fn pull_back(self, point: &[T], gradient: &mut [T]) {
        let (index, width) = (self.coordinate.into(), self.width);
        let scaled = at(point, index) / width;
        let (slope, of_log_slope) = match self.function {
            Function::Sinh => {
                let power = scaled.exp();
                let cosh = T::of(0.5) * (power + T::one() / power);
                (cosh, (power / cosh - T::one()) / width)
            }
            Function::Softplus => {
                let (rise, (power, growth)) = (logistic(scaled), exp_and_growth(width * softplus(scaled)));
                (rise * power / growth, (T::one() - rise) / width - rise / growth)
            }
        };
        put(gradient, index, at(gradient, index) * slope + of_log_slope);
    }
}

/// ln(1 + exp(x)), with all its digits even where it is tiny.
pub(super) fn softplus<T: Real>(x: T) -> T {
    let small = (-x.abs()).exp();
    let sum = T::one() + small;
    // The ratio makes up for the rounding of the sum, after Kahan.
    x.max(T::zero()) + if sum == T::one() { small } else { sum.ln() * (small / (sum - T::one())) }
}

/// The derivative of [`softplus`].
pub(super) fn logistic<T: Real>(x: T) -> T {
    T::one() / (T::one() + (-x).exp())
}
