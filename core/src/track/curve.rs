//! An MSD curve, and what a camera makes of it.

use super::blur::each_node;
use crate::math::{Lanes, Real};

/// The mean squared displacement of one axis, without noise or blur. Times are in frames.
/// `L` is `f32` or `f64`; or vector lanes, which hold one curve each.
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
///     fn plateau(&self) -> Option<f64> {
///         Some(2.0 * self.variance)
///     }
/// }
/// ```
pub trait Curve<L: Lanes> {
    /// The MSD at a positive `lag`.
    fn msd(&self, lag: L::Real) -> L;

    /// The greatest lag below `lag` at which pieces of the curve are joined, or 0 if there is none.
    /// Motion blur is integrated from one such knot to the next.
    fn knot_below(&self, lag: L::Real) -> L::Real {
        let _ = lag;
        L::Real::zero()
    }

    /// The mean of the MSD over all pairs of instants in two exposures that are a whole `lag` apart,
    /// 0 included, if that has a closed form. Otherwise it is had by quadrature.
    fn blurred_msd(&self, lag: L::Real, exposure: L::Real) -> Option<L> {
        let _ = (lag, exposure);
        None
    }

    /// The MSD at an infinite lag, if positions are stationary. Otherwise increments are.
    fn plateau(&self) -> Option<L> {
        None
    }

    /// Half the second difference of the blurred MSD at `lag`, which is at least 2, if that can be
    /// had without subtracting. Where the MSD grows fast, subtraction loses digits at long lags.
    fn increment_covariance(&self, lag: L::Real, exposure: L::Real) -> Option<L> {
        let _ = (lag, exposure);
        None
    }
}

/// How positions are recorded.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Camera<T> {
    /// The fraction of a frame over which a position is averaged, from 0 to 1.
    pub exposure: T,
    /// The variance of the localisation error.
    pub noise: T,
}

/// A curve as a camera records it.
#[derive(Clone, Copy)]
pub struct Recorded<'c, L: Lanes> {
    curve: &'c dyn Curve<L>,
    exposure: L::Real,
    /// What noise adds at every lag, less what blur takes.
    offset: L,
}

impl<'c, T: Real> Recorded<'c, T> {
    /// `curve` through `camera`.
    pub fn new(curve: &'c dyn Curve<T>, Camera { exposure, noise }: Camera<T>) -> Self {
        let noiseless = Self::noiseless(curve, exposure);
        Self { offset: T::of(2.0) * valid_noise(noise) + noiseless.offset, ..noiseless }
    }
}

/// NaN in place of a negative variance.
#[cfg_attr(optimised, inline(always))]
pub(super) fn valid_noise<L: Lanes>(noise: L) -> L {
    L::select(noise.below(L::zero()), L::splat(L::Real::NAN), noise)
}

impl<'c, L: Lanes> Recorded<'c, L> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn noiseless(curve: &'c dyn Curve<L>, exposure: L::Real) -> Self {
        let mut recorded = Self { curve, exposure, offset: L::zero() };
        if exposure > L::Real::zero() {
            recorded.offset = -recorded.blurred(L::Real::zero());
        }
        recorded
    }

    /// The MSD of recorded positions, a whole number of frames apart.
    #[cfg_attr(optimised, inline(always))]
    pub fn msd(&self, lag: usize) -> L {
        match L::Real::from_count(lag) {
            _ if lag == 0 => L::zero(),
            lag if self.exposure > L::Real::zero() => self.blurred(lag) + self.offset,
            lag => self.curve.msd(lag) + self.offset,
        }
    }

    #[inline(never)]
    fn blurred(&self, lag: L::Real) -> L {
        self.curve.blurred_msd(lag, self.exposure).unwrap_or_else(|| {
            let mut sum = L::zero();
            each_node(self.curve, lag, self.exposure, &mut |node, weight| {
                L::vectorize(inlined!(|| sum += L::splat(weight) * self.curve.msd(node)));
            });
            sum
        })
    }

    /// The recorded MSD at an infinite lag, if positions are stationary.
    #[cfg_attr(optimised, inline(always))]
    pub fn plateau(&self) -> Option<L> {
        Some(self.curve.plateau()? + self.offset)
    }

    /// The autocovariance at the lags 0, 1, 2 and so on: of positions if they are stationary, and
    /// otherwise of the increments from frame to frame.
    #[cfg_attr(optimised, inline(always))]
    pub fn autocovariances(&self) -> impl Iterator<Item = L> {
        Autocovariances { recorded: *self, plateau: self.plateau(), lag: 0, known: None }
    }
}

struct Autocovariances<'c, L: Lanes> {
    recorded: Recorded<'c, L>,
    plateau: Option<L>,
    lag: usize,
    /// The MSD before that lag and at it.
    known: Option<(L, L)>,
}

impl<L: Lanes> Iterator for Autocovariances<'_, L> {
    type Item = L;

    #[cfg_attr(optimised, inline(always))]
    fn next(&mut self) -> Option<L> {
        let (recorded, lag, known) = (&self.recorded, self.lag, self.known.take());
        self.lag += 1;
        if let Some(plateau) = self.plateau {
            return Some(L::of(0.5) * (plateau - recorded.msd(lag)));
        }
        if lag >= 2
            && let Some(direct) =
                recorded.curve.increment_covariance(L::Real::from_count(lag), recorded.exposure)
        {
            return Some(direct);
        }
        let after = recorded.msd(lag + 1);
        let (before, here) = match known {
            Some(known) => known,
            None if lag == 0 => (after, L::zero()),
            None => (recorded.msd(lag - 1), recorded.msd(lag)),
        };
        self.known = Some((here, after));
        Some(L::of(0.5) * ((after - here) - (here - before)))
    }
}
