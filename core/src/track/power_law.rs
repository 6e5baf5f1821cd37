//! Anomalous diffusion: fractional Brownian motion.

use super::{Curve, Derivatives, Differentiable};
use crate::math::{Lanes, Real, exp_and_growth};

/// From this lag on, `TERMS` terms of a series in its inverse square give all the digits of an `f64`.
const SERIES_FROM: f64 = 12.0;
const TERMS: usize = 8;

/// The MSD `gamma` t^`alpha`. Brownian motion has `alpha` 1 and `gamma` 2 D Δt.
#[derive(Clone, Copy, Debug)]
pub struct PowerLaw<L: Lanes> {
    gamma: L,
    alpha: L,
    /// The exposure that `series` holds for.
    exposure: L::Real,
    series: [Dual<L>; TERMS],
}

/// All that is private here is for a `gamma` of 1.
impl<T: Real, L: Lanes<Real = T>> PowerLaw<L> {
    /// The curve, made ready to be recorded with this `exposure`.
    #[cfg_attr(optimised, inline(always))]
    pub fn new(gamma: L, alpha: L, exposure: T) -> Self {
        // The blurred MSD is a sum of powers t^(α - 2j), and the second difference of each is a
        // binomial series.
        let (mut series, mut weight) = ([Dual::constant(T::zero()); TERMS], Dual::constant(T::one()));
        for j in 0..if exposure > T::zero() { TERMS } else { 1 } {
            let mut term = weight;
            for (i, coefficient) in series.iter_mut().skip(j).enumerate() {
                let divisor = T::from_count((2 * i + 1) * (2 * i + 2));
                term = term.times(falling_pair(alpha, T::from_count(2 * (i + j))).scaled(T::one() / divisor));
                *coefficient = coefficient.plus(term);
            }
            weight = weight.times(blur_ratio(j + 1, alpha, exposure * exposure));
        }
        Self { gamma, alpha, exposure, series }
    }

    /// `base` to the power `alpha`.
    #[cfg_attr(optimised, inline(always))]
    fn power(&self, base: T) -> Dual<L> {
        if base == T::zero() || base == T::one() {
            return Dual::constant(base);
        }
        let log = L::splat(base.ln());
        let value = exp_and_growth(self.alpha * log).0;
        Dual { value, slope: value * log }
    }

    #[cfg_attr(optimised, inline(always))]
    fn blurred(&self, lag: T, exposure: T) -> Dual<L> {
        if lag <= exposure + exposure {
            // The second difference of the curve's second integral.
            let mut sum = Dual::constant(T::zero());
            for (weight, end) in
                [(T::one(), lag + exposure), (T::one(), (lag - exposure).abs()), (T::of(-2.0), lag)]
            {
                sum = sum.plus(self.power(end).scaled(weight * (end / exposure) * (end / exposure)));
            }
            return sum.over(falling_pair(self.alpha, T::of(-2.0)));
        }
        // That cancels at long lags. No coefficient of this series is above 1.
        let (square, mut bound) = ((exposure / lag) * (exposure / lag), T::one());
        let [mut sum, mut term] = [Dual::constant(T::one()); 2];
        for order in 1..40 {
            term = term.times(blur_ratio(order, self.alpha, square));
            (sum, bound) = (sum.plus(term), bound * square);
            if !(bound > T::EPSILON) {
                break;
            }
        }
        sum.times(self.power(lag))
    }

    fn has_series(&self, lag: T, exposure: T) -> bool {
        lag >= T::of(SERIES_FROM) && exposure == self.exposure
    }

    #[cfg_attr(optimised, inline(always))]
    fn by_series(&self, lag: T) -> Dual<L> {
        let (inverse, mut sum) = (T::one() / (lag * lag), Dual::constant(T::zero()));
        for &term in self.series.iter().rev() {
            sum = sum.plus(term).scaled(inverse);
        }
        sum.times(self.power(lag))
    }

    #[cfg_attr(optimised, inline(always))]
    fn pull_back(&self, unscaled: Dual<L>, weight: L, by: &mut Derivatives<L>) {
        by.add(weight, [unscaled.value, self.gamma * unscaled.slope]);
    }
}

impl<L: Lanes> Curve<L> for PowerLaw<L> {
    fn msd(&self, lag: L::Real) -> L {
        L::vectorize(inlined!(|| self.gamma * self.power(lag).value))
    }

    fn blurred_msd(&self, lag: L::Real, exposure: L::Real) -> Option<L> {
        Some(L::vectorize(inlined!(|| self.gamma * self.blurred(lag, exposure).value)))
    }

    fn increment_covariance(&self, lag: L::Real, exposure: L::Real) -> Option<L> {
        self.has_series(lag, exposure)
            .then(|| L::vectorize(inlined!(|| self.gamma * self.by_series(lag).value)))
    }
}

impl<L: Lanes> Differentiable<L> for PowerLaw<L> {
    fn pull_back_msd(&self, lag: L::Real, weight: L, by: &mut Derivatives<L>) {
        L::vectorize(inlined!(|| self.pull_back(self.power(lag), weight, by)));
    }

    fn pull_back_blurred_msd(
        &self,
        lag: L::Real,
        exposure: L::Real,
        weight: L,
        by: &mut Derivatives<L>,
    ) -> Option<()> {
        L::vectorize(inlined!(|| self.pull_back(self.blurred(lag, exposure), weight, by)));
        Some(())
    }

    fn pull_back_increment_covariance(
        &self,
        lag: L::Real,
        exposure: L::Real,
        weight: L,
        by: &mut Derivatives<L>,
    ) -> Option<()> {
        self.has_series(lag, exposure)
            .then(|| L::vectorize(inlined!(|| self.pull_back(self.by_series(lag), weight, by))))
    }
}

/// Blur multiplies the MSD by a series in the `square` of the exposure's share of the lag. This is
/// its term of one `order`, over the one before.
#[cfg_attr(optimised, inline(always))]
fn blur_ratio<L: Lanes>(order: usize, alpha: L, square: L::Real) -> Dual<L> {
    let divisor = L::Real::from_count((2 * order + 1) * (2 * order + 2));
    falling_pair(alpha, L::Real::from_count(2 * order - 2)).scaled(square / divisor)
}

/// (`alpha` - `start`) (`alpha` - `start` - 1).
#[cfg_attr(optimised, inline(always))]
fn falling_pair<L: Lanes>(alpha: L, start: L::Real) -> Dual<L> {
    let (first, second) = (alpha - L::splat(start), alpha - L::splat(start + L::Real::one()));
    Dual { value: first * second, slope: first + second }
}

/// A function of `alpha`, with its derivative.
#[derive(Clone, Copy, Debug)]
struct Dual<L> {
    value: L,
    slope: L,
}

impl<L: Lanes> Dual<L> {
    #[cfg_attr(optimised, inline(always))]
    fn constant(value: L::Real) -> Self {
        Self { value: L::splat(value), slope: L::zero() }
    }

    #[cfg_attr(optimised, inline(always))]
    fn scaled(self, factor: L::Real) -> Self {
        Self { value: self.value * L::splat(factor), slope: self.slope * L::splat(factor) }
    }

    #[cfg_attr(optimised, inline(always))]
    fn plus(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: self.slope + other.slope }
    }

    #[cfg_attr(optimised, inline(always))]
    fn times(self, other: Self) -> Self {
        Self { value: self.value * other.value, slope: self.slope * other.value + self.value * other.slope }
    }

    #[cfg_attr(optimised, inline(always))]
    fn over(self, other: Self) -> Self {
        let value = self.value / other.value;
        Self { value, slope: (self.slope - value * other.slope) / other.value }
    }
}
