//! Prior distributions of single numbers.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::Real;
use crate::{Error, Result};

// The numbers of both enums are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
enum Distribution {
    Uniform = 0,
    Normal = 1,
    LogNormal = 2,
    HalfNormal = 3,
    HalfCauchy = 4,
    Gamma = 5,
    InvGamma = 6,
    Beta = 7,
}

/// The function of a parameter that a prior describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Scale {
    /// The parameter itself.
    Identity = 0,
    /// Its square root, such as the standard deviation of a variance.
    Sqrt = 1,
    /// Its natural logarithm.
    Log = 2,
    /// The mean of all positive parameters whose priors have this scale, and are the same. Every way
    /// of sharing their sum is equally likely. It needs the feature `mk`.
    Mean = 3,
}

/// The prior of one number. Constructors refuse arguments out of range.
///
/// ```
/// use rootward_core::infer::{Prior, Scale};
///
/// // A half-Cauchy prior on the standard deviation, for a parameter that is a variance.
/// let prior = Prior::half_cauchy(5.0)?.on(Scale::Sqrt);
/// assert_eq!(prior.support(), (0.0, f64::INFINITY));
/// assert!(prior.log_density(1.0) > prior.log_density(100.0));
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Prior<T: Copy> {
    distribution: Distribution,
    scale: Scale,
    first: T,
    second: T,
    origin: T,
}

impl<T: Real> Prior<T> {
    /// The same density everywhere. It is improper, unless the parameter is bounded.
    pub fn flat() -> Self {
        Self::unchecked(Distribution::Uniform, -T::INFINITY, T::INFINITY)
    }

    /// The same density between two bounds.
    pub fn uniform(lower: T, upper: T) -> Result<Self> {
        Self::located(Distribution::Uniform, lower, upper - lower)?;
        Ok(Self::unchecked(Distribution::Uniform, lower, upper))
    }

    /// Normal.
    pub fn normal(mean: T, sd: T) -> Result<Self> {
        Self::located(Distribution::Normal, mean, sd)
    }

    /// The logarithm is normal with mean `mu` and standard deviation `sigma`.
    pub fn lognormal(mu: T, sigma: T) -> Result<Self> {
        Self::located(Distribution::LogNormal, mu, sigma)
    }

    /// The size of a normal with mean 0.
    pub fn half_normal(sd: T) -> Result<Self> {
        Self::located(Distribution::HalfNormal, T::zero(), sd)
    }

    /// The size of a Cauchy variable with median 0.
    pub fn half_cauchy(scale: T) -> Result<Self> {
        Self::located(Distribution::HalfCauchy, T::zero(), scale)
    }

    /// Exponential, with mean `1 / rate`.
    pub fn exponential(rate: T) -> Result<Self> {
        Self::gamma(T::one(), rate)
    }

    /// Gamma, with mean `shape / rate`.
    pub fn gamma(shape: T, rate: T) -> Result<Self> {
        Self::shaped(Distribution::Gamma, shape, rate)
    }

    /// Inverse gamma, with mean `scale / (shape - 1)`.
    pub fn inv_gamma(shape: T, scale: T) -> Result<Self> {
        Self::shaped(Distribution::InvGamma, shape, scale)
    }

    /// Beta on (0, 1), with mean `a / (a + b)`.
    pub fn beta(a: T, b: T) -> Result<Self> {
        Self::shaped(Distribution::Beta, a, b)
    }

    /// The prior under which this distribution is that of a function of the parameter.
    pub fn on(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// The same belief about a parameter that is measured from `origin`. Data far from zero are
    /// centred, and their location parameters with them, to keep the digits that matter.
    pub fn measured_from(self, origin: T) -> Self {
        match (self.distribution, self.scale) {
            (Distribution::Normal, Scale::Identity) => Self { first: self.first - origin, ..self },
            _ => Self { origin: self.origin + origin, ..self },
        }
    }

    /// The same prior in another precision.
    pub fn cast<U: Real>(self) -> Prior<U> {
        let Self { distribution, scale, first, second, origin } = self;
        Prior { distribution, scale, first: first.cast(), second: second.cast(), origin: origin.cast() }
    }

    /// The interval in which the parameter lies.
    pub fn support(self) -> (T, T) {
        let (lower, upper) = match self.distribution {
            Distribution::Uniform => (self.first, self.second),
            Distribution::Normal => (-T::INFINITY, T::INFINITY),
            Distribution::Beta => (T::zero(), T::one()),
            _ => (T::zero(), T::INFINITY),
        };
        let undo = |bound: T| match self.scale {
            Scale::Identity => bound,
            Scale::Sqrt => bound.max(T::zero()) * bound.max(T::zero()),
            Scale::Log => bound.exp(),
            Scale::Mean => {
                if bound == lower {
                    T::zero()
                } else {
                    T::INFINITY
                }
            }
        };
        (undo(lower) - self.origin, undo(upper) - self.origin)
    }

    /// A typical value of the parameter, which is NaN if the prior is flat, and its standard deviation if it is normal.
    pub fn bulk(self) -> (T, Option<T>) {
        let (a, b) = (self.first, self.second);
        let middle = match self.distribution {
            Distribution::Uniform => (a + b) / T::of(2.0),
            Distribution::Normal => a,
            Distribution::LogNormal => a.exp(),
            Distribution::HalfNormal | Distribution::HalfCauchy => b,
            Distribution::Gamma => a / b,
            Distribution::InvGamma => b / a,
            Distribution::Beta => a / (a + b),
        };
        let typical = match self.scale {
            Scale::Identity | Scale::Mean => middle,
            Scale::Sqrt => middle * middle,
            Scale::Log => middle.exp(),
        };
        let is_normal = self.distribution == Distribution::Normal && self.scale == Scale::Identity;
        (typical - self.origin, is_normal.then_some(b))
    }

    /// The log density of the parameter, up to a constant, at a `value` inside the support.
    pub fn log_density(self, value: T) -> T {
        let value = value + self.origin;
        let (x, log_slope) = match self.scale {
            Scale::Identity | Scale::Mean => (value, T::zero()),
            Scale::Sqrt => (value.sqrt(), T::of(-0.5) * value.ln()),
            Scale::Log => (value.ln(), -value.ln()),
        };
        let (a, b, one) = (self.first, self.second, T::one());
        let squared = |x: T| (x - a) / b * ((x - a) / b);
        log_slope
            + match self.distribution {
                Distribution::Uniform => T::zero(),
                Distribution::Normal | Distribution::HalfNormal => T::of(-0.5) * squared(x),
                Distribution::LogNormal => T::of(-0.5) * squared(x.ln()) - x.ln(),
                Distribution::HalfCauchy => -(one + squared(x)).ln(),
                Distribution::Gamma => (a - one) * x.ln() - b * x,
                Distribution::InvGamma => -(a + one) * x.ln() - b / x,
                Distribution::Beta => (a - one) * x.ln() + (b - one) * (one - x).ln(),
            }
    }

    /// The derivative of [`log_density`](Self::log_density).
    pub(super) fn derivative(self, value: T) -> T {
        let (value, a, b, one) = (value + self.origin, self.first, self.second, T::one());
        let (x, slope, of_log_slope) = match self.scale {
            Scale::Identity | Scale::Mean => (value, one, T::zero()),
            Scale::Sqrt => (value.sqrt(), T::of(0.5) / value.sqrt(), T::of(-0.5) / value),
            Scale::Log => (value.ln(), one / value, -one / value),
        };
        let by_x = match self.distribution {
            Distribution::Uniform => T::zero(),
            Distribution::Normal | Distribution::HalfNormal => (a - x) / b / b,
            Distribution::LogNormal => ((a - x.ln()) / b / b - one) / x,
            Distribution::HalfCauchy => T::of(-2.0) / (x + b * (b / x)),
            Distribution::Gamma => (a - one) / x - b,
            Distribution::InvGamma => (b / x - a - one) / x,
            Distribution::Beta => (a - one) / x - (b - one) / (one - x),
        };
        of_log_slope + slope * by_x
    }

    /// The derivative of [`log_density_of_sum`](Self::log_density_of_sum) by the sum.
    pub(super) fn derivative_of_sum(self, sum: T, count: usize) -> T {
        let count = T::from_count(count);
        self.derivative(sum / count) / count - (count - T::one()) / sum
    }

    /// Whether it is on [`Scale::Mean`].
    pub(super) fn is_of_mean(self) -> bool {
        self.scale == Scale::Mean
    }

    /// The joint log density, up to a constant, of `count` parameters with this `sum`.
    pub(super) fn log_density_of_sum(self, sum: T, count: usize) -> T {
        let (count, (lower, upper)) = (T::from_count(count), self.on(Scale::Identity).support());
        let mean = sum / count;
        if lower < mean && mean < upper {
            self.log_density(mean) - (count - T::one()) * sum.ln()
        } else {
            T::NAN
        }
    }

    fn unchecked(distribution: Distribution, first: T, second: T) -> Self {
        Self { distribution, scale: Scale::Identity, first, second, origin: T::zero() }
    }

    fn located(distribution: Distribution, location: T, spread: T) -> Result<Self> {
        let valid = location.is_finite() && spread.is_finite() && spread > T::zero();
        valid.then(|| Self::unchecked(distribution, location, spread)).ok_or(Error::Prior)
    }

    fn shaped(distribution: Distribution, shape: T, other: T) -> Result<Self> {
        if shape > T::zero() { Self::located(distribution, shape, other) } else { Err(Error::Prior) }
    }
}
