//! One logarithm for a long run of factors.

use super::{Lanes, Real};

/// A product of positive numbers that can neither overflow nor underflow.
///
/// ```
/// use rootward_core::math::Product;
///
/// let mut product = Product::new();
/// for _ in 0..1000 {
///     product.times(1e-30_f32);
/// }
/// assert!((product.ln() / -69_077.55 - 1.0).abs() < 1e-6);
/// ```
#[derive(Clone, Copy)]
pub struct Product<L: Lanes> {
    mantissa: L,
    exponent: L::Exponent,
    factors: u32,
}

impl<L: Lanes> Product<L> {
    /// This many mantissas below 2 fit in an `f32` with room to spare.
    const RUN: u32 = 64;

    /// The empty product.
    #[cfg_attr(optimised, inline(always))]
    pub fn new() -> Self {
        Self { mantissa: L::one(), exponent: L::no_exponent(), factors: 0 }
    }

    /// Multiplies by `factor`, which must be positive and finite. Returns whether a run of factors
    /// has just ended, so that the caller can settle sums of its own at the same pace.
    #[cfg_attr(optimised, inline(always))]
    pub fn times(&mut self, factor: L) -> bool {
        self.mantissa *= factor.take_exponent(&mut self.exponent);
        self.factors = self.factors.wrapping_add(1);
        let run_ended = self.factors.is_multiple_of(Self::RUN);
        if run_ended {
            self.mantissa = self.mantissa.take_exponent(&mut self.exponent);
        }
        run_ended
    }

    /// How many factors there are.
    #[cfg_attr(optimised, inline(always))]
    pub fn factors(&self) -> usize {
        self.factors as usize
    }

    /// The logarithm of the product.
    #[cfg_attr(optimised, inline(always))]
    pub fn ln(&self) -> L {
        self.mantissa.map(Real::ln) + L::from_exponent(self.exponent) * L::of(core::f64::consts::LN_2)
    }

    /// The logarithm of the product divided by `other`.
    #[cfg_attr(optimised, inline(always))]
    pub fn ln_over(&self, other: &Self) -> L {
        let twos = L::from_exponent(self.exponent) - L::from_exponent(other.exponent);
        super::ln(self.mantissa / other.mantissa) + twos * L::of(core::f64::consts::LN_2)
    }
}

impl<L: Lanes> Default for Product<L> {
    #[cfg_attr(optimised, inline(always))]
    fn default() -> Self {
        Self::new()
    }
}
