//! Eight `f64`s in vector registers, as [`Lanes`].

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use fearless_simd::prelude::*;
use fearless_simd::{Level, f64x8, mask64x8, u64x8};
use rootward_core::math::Lanes;

use super::WithLanes;

/// Does `work` in the best instruction set that the processor has and `cap` allows.
///
/// This is the only place that names a concrete [`Vector`], and it does so only after detection.
pub(super) fn in_lanes<W: WithLanes<f64>>(work: W, cap: &str) -> W::Output {
    if let Some(level) = (cap != "none").then(Level::new) {
        // Each set compiles every kernel again, so a dev build has only the one that most processors have.
        #[cfg(all(target_arch = "x86_64", not(debug_assertions)))]
        if level.as_avx512().is_some() && cap != "avx2" {
            return work.run::<Vector<fearless_simd::Avx512>>();
        }
        #[cfg(target_arch = "x86_64")]
        if level.as_avx2().is_some() {
            return work.run::<Vector<fearless_simd::Avx2>>();
        }
        #[cfg(target_arch = "aarch64")]
        if level.as_neon().is_some() {
            return work.run::<Vector<fearless_simd::Neon>>();
        }
    }
    work.run::<f64>()
}

/// An instruction set whose proof of support can be had from nothing, as constants need.
trait Detected: Simd {
    fn proof() -> Self;
}

macro_rules! detected {
    ($architecture:literal, $set:ident) => {
        #[cfg(target_arch = $architecture)]
        impl Detected for fearless_simd::$set {
            #[inline(always)]
            fn proof() -> Self {
                // SAFETY: only `Vector` calls this, and `in_lanes` uses a `Vector` of this set
                // only once it has found that the processor supports it.
                unsafe { Self::assume_supported() }
            }
        }
    };
}

detected!("x86_64", Avx512);
detected!("x86_64", Avx2);
detected!("aarch64", Neon);

#[derive(Clone, Copy, Debug)]
struct Vector<S: Detected>(f64x8<S>);

macro_rules! operator {
    ($operator:ident, $method:ident $(, $assign:ident, $assign_method:ident)?) => {
        impl<S: Detected> $operator for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
        $(impl<S: Detected> $assign for Vector<S> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    };
}

operator!(Add, add, AddAssign, add_assign);
operator!(Sub, sub, SubAssign, sub_assign);
operator!(Mul, mul, MulAssign, mul_assign);
operator!(Div, div);

impl<S: Detected> Neg for Vector<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<S: Detected> PartialEq for Vector<S> {
    fn eq(&self, other: &Self) -> bool {
        self.equals(*other).all_true()
    }
}

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: u64 = 1023;

impl<S: Detected> Lanes for Vector<S> {
    type Real = f64;
    type Mask = mask64x8<S>;
    type Exponent = u64x8<S>;
    const WIDTH: usize = 8;

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(f64x8::splat(S::proof(), value))
    }
    #[inline(always)]
    fn from_fn(value: impl FnMut(usize) -> f64) -> Self {
        Self(f64x8::from_fn(S::proof(), value))
    }
    #[inline(always)]
    fn lane(self, lane: usize) -> f64 {
        self.0[lane % Self::WIDTH]
    }
    #[inline(always)]
    fn set_lane(&mut self, lane: usize, value: f64) {
        self.0[lane % Self::WIDTH] = value;
    }
    #[inline(always)]
    fn below(self, other: Self) -> Self::Mask {
        self.0.simd_lt(other.0)
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self::Mask {
        self.0.simd_le(other.0)
    }
    #[inline(always)]
    fn equals(self, other: Self) -> Self::Mask {
        self.0.simd_eq(other.0)
    }
    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        mask.any_true()
    }
    #[inline(always)]
    fn select(mask: Self::Mask, then: Self, otherwise: Self) -> Self {
        Self(mask.select(then.0, otherwise.0))
    }
    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }
    #[inline(always)]
    fn no_exponent() -> Self::Exponent {
        u64x8::splat(S::proof(), 0)
    }
    #[inline(always)]
    fn take_exponent(self, total: &mut Self::Exponent) -> Self {
        let bits: u64x8<S> = self.0.bitcast();
        *total += (bits >> FRACTION_BITS) - EXPONENT_BIAS;
        Self(((bits & ((1 << FRACTION_BITS) - 1)) | 1f64.to_bits()).bitcast())
    }
    #[inline(always)]
    fn from_exponent(total: Self::Exponent) -> Self {
        // In the last bits of a number that large, a whole number counts in ones. AVX2 has no conversion.
        const LARGE: f64 = 6_755_399_441_055_744.0;
        Self((total + LARGE.to_bits()).bitcast()) - Self::splat(LARGE)
    }
    #[inline(always)]
    fn power_of_two(self) -> Self {
        let bits: u64x8<S> = self.0.bitcast();
        Self(((bits << FRACTION_BITS) + 1f64.to_bits()).bitcast())
    }
    #[inline(always)]
    fn vectorize<R>(work: impl FnOnce() -> R) -> R {
        S::proof().vectorize(work)
    }
}
