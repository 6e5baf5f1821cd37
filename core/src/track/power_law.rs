//! Anomalous diffusion: fractional Brownian motion.

use super::Curve;
use super::curve::blur_ratio;
use crate::math::Real;

/// From this lag on, `TERMS` terms of a series in its inverse square give all the digits of an `f64`.
const SERIES_FROM: f64 = 12.0;
const TERMS: usize = 8;

/// The MSD `gamma` t^`alpha`. Brownian motion has `alpha` 1 and `gamma` 2 D Δt.
#[derive(Clone, Copy, Debug)]
pub struct PowerLaw<T> {
    gamma: T,
    alpha: T,
    /// The exposure that `series` holds for.
    exposure: T,
    series: [T; TERMS],
}

impl<T: Real> PowerLaw<T> {
    /// The curve, made ready to be recorded with this `exposure`.
    pub fn new(gamma: T, alpha: T, exposure: T) -> Self {
        // The blurred MSD is a sum of powers t^(α - 2j), and the second difference of each is a
        // binomial series.
        let (mut series, mut weight) = ([T::zero(); TERMS], gamma);
        for j in 0..TERMS {
            let (power, mut term) = (alpha - T::from_count(2 * j), weight);
            for (i, coefficient) in series.iter_mut().skip(j).enumerate() {
                let (first, second) = (T::from_count(2 * i), T::from_count(2 * i + 1));
                term *= (power - first) * (power - second) / (second * (second + T::one()));
                *coefficient += term;
            }
            weight *= exposure * exposure * blur_ratio(j + 1, alpha);
        }
        Self { gamma, alpha, exposure, series }
    }
}

impl<T: Real> Curve<T> for PowerLaw<T> {
    fn msd(&self, lag: T) -> T {
        self.gamma * if self.alpha == T::one() { lag } else { lag.power(self.alpha) }
    }

    fn exponent(&self, _: T) -> T {
        self.alpha
    }

    fn increment_covariance(&self, lag: T, exposure: T) -> Option<T> {
        if self.alpha == T::one() {
            return Some(T::zero());
        }
        (lag >= T::of(SERIES_FROM) && exposure == self.exposure).then(|| {
            let inverse = T::one() / (lag * lag);
            lag.power(self.alpha - T::of(2.0))
                * self.series.iter().rev().fold(T::zero(), |sum, &term| sum * inverse + term)
        })
    }
}
