//! An MSD curve, and what a camera makes of it.

use crate::math::Real;

/// The mean squared displacement of one axis, without noise or blur. Times are in frames.
///
/// ```
/// use rootward_core::math::Real;
/// use rootward_core::track::Curve;
///
/// /// Diffusion in a harmonic trap.
/// struct Trap {
///     variance: f64,
///     time: f64,
/// }
///
/// impl Curve<f64> for Trap {
///     fn msd(&self, lag: f64) -> f64 {
///         2.0 * self.variance * (1.0 - Real::exp(-lag / self.time))
///     }
///     fn exponent(&self, _exposure: f64) -> f64 {
///         1.0
///     }
///     fn plateau(&self) -> Option<f64> {
///         Some(2.0 * self.variance)
///     }
/// }
/// ```
pub trait Curve<T: Real> {
    /// The MSD at a positive `lag`.
    fn msd(&self, lag: T) -> T;

    /// The log-log slope at times as short as the `exposure`, which shapes motion blur. If it is
    /// negative, blurred tracks are impossible.
    fn exponent(&self, exposure: T) -> T;

    /// The MSD at an infinite lag, if positions are stationary. Otherwise increments are.
    fn plateau(&self) -> Option<T> {
        None
    }

    /// Half the second difference of the blurred MSD at `lag`, which is at least 2, if that can be
    /// had without subtracting. Where the MSD grows fast, subtraction loses digits at long lags.
    fn increment_covariance(&self, lag: T, exposure: T) -> Option<T> {
        let _ = (lag, exposure);
        None
    }
}

/// How positions are recorded.
#[derive(Clone, Copy, Debug)]
pub struct Camera<T> {
    /// The fraction of a frame over which a position is averaged, from 0 to 1.
    pub exposure: T,
    /// The variance of the localisation error.
    pub noise: T,
}

/// A curve as a camera records it.
#[derive(Clone, Copy)]
pub struct Recorded<'c, T> {
    curve: &'c dyn Curve<T>,
    exposure: T,
    exponent: T,
    /// What noise adds at every lag, less what blur takes.
    offset: T,
}

impl<'c, T: Real> Recorded<'c, T> {
    /// `curve` through `camera`.
    pub fn new(curve: &'c dyn Curve<T>, Camera { exposure, noise }: Camera<T>) -> Self {
        let (mut exponent, mut offset) = (T::one(), if noise >= T::zero() { noise + noise } else { T::NAN });
        if exposure > T::zero() {
            // No MSD grows as the lag shrinks to 0, and near -1 its blur could mimic any noise.
            exponent = Some(curve.exponent(exposure)).filter(|&own| own >= T::zero()).unwrap_or(T::NAN);
            offset -= T::of(2.0) * curve.msd(exposure) / ((exponent + T::one()) * (exponent + T::of(2.0)));
        }
        Self { curve, exposure, exponent, offset }
    }

    /// The MSD of recorded positions, a whole number of frames apart.
    pub fn msd(&self, lag: usize) -> T {
        let lag = T::from_count(lag);
        if lag == T::zero() {
            lag
        } else {
            blur(self.exposure / lag, self.exponent) * self.curve.msd(lag) + self.offset
        }
    }

    /// The recorded MSD at an infinite lag, if positions are stationary.
    pub fn plateau(&self) -> Option<T> {
        self.curve.plateau().map(|plateau| plateau + self.offset)
    }

    /// The autocovariance at the lags 0, 1, 2 and so on: of positions if they are stationary, and
    /// otherwise of the increments from frame to frame.
    pub fn autocovariances(&self) -> impl Iterator<Item = T> {
        let (plateau, mut known) = (self.plateau(), None);
        (0..).map(move |lag: usize| {
            if let Some(plateau) = plateau {
                return T::of(0.5) * (plateau - self.msd(lag));
            }
            let last = known.take();
            let direct =
                (lag >= 2).then(|| self.curve.increment_covariance(T::from_count(lag), self.exposure));
            direct.flatten().unwrap_or_else(|| {
                let (before, here) = last.unwrap_or_else(|| (self.msd(lag.abs_diff(1)), self.msd(lag)));
                let after = self.msd(lag + 1);
                known = Some((here, after));
                T::of(0.5) * ((after - here) - (here - before))
            })
        })
    }
}

/// The factor by which blur changes the MSD, where the exposure is this `share` of the lag.
fn blur<T: Real>(share: T, exponent: T) -> T {
    let (one, two) = (T::one(), T::of(2.0));
    if share >= T::of(0.5) {
        let sum = (one + share).power(exponent + two) + (one - share).power(exponent + two);
        return (sum - two) / (share * share * (exponent + one) * (exponent + two));
    }
    // The closed form cancels for a small share.
    let (mut sum, mut term) = (one, one);
    for order in 1..40 {
        term *= share * share * blur_ratio(order, exponent);
        sum += term;
        if !(term.abs() > T::EPSILON * T::of(0.1)) {
            break;
        }
    }
    sum
}

/// The coefficient of the `order`-th power of the squared share, over that of the one before.
pub(super) fn blur_ratio<T: Real>(order: usize, exponent: T) -> T {
    let (twice, one, two) = (T::from_count(2 * order), T::one(), T::of(2.0));
    (exponent - twice + two) * (exponent - twice + one) / ((twice + one) * (twice + two))
}
