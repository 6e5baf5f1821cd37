//! An MSD curve of no set form.

use super::{Curve, Derivatives, Differentiable};
use crate::math::slices::{at, put};
use crate::math::{Lanes, Real, exp_and_growth};

/// The most points that a [`Spline`] passes through.
pub const MOST_KNOTS: usize = 13;

/// A cubic spline in log-log space, through points that are evenly spaced there.
///
/// Before the first point it is straight; or NaN if it sets out falling, since no MSD grows as the
/// lag shrinks to 0. After the last it is straight too, or level if positions are stationary.
#[derive(Clone, Copy, Debug)]
pub struct Spline<L: Lanes> {
    first_log_lag: L::Real,
    spacing: L::Real,
    /// The index of the last point.
    end: usize,
    has_exponent: bool,
    levels_off: bool,
    /// At each point, the lag, the logarithm of the MSD, and its change over one spacing.
    lags: [L::Real; MOST_KNOTS],
    heights: [L; MOST_KNOTS],
    slopes: [L; MOST_KNOTS],
}

impl<T: Real, L: Lanes<Real = T>> Spline<L> {
    /// The spline through two or more `msds`, from the lag `first` to the lag `last`. It sets out
    /// with the log-log slope `exponent` if one is given, and otherwise without a bend.
    #[cfg_attr(optimised, inline(always))]
    pub fn new(
        [first, last]: [T; 2],
        msds: impl Iterator<Item = L>,
        exponent: Option<L>,
        levels_off: bool,
    ) -> Self {
        let (mut heights, mut knots) = ([L::splat(T::NAN); MOST_KNOTS], 0_usize);
        for (height, msd) in heights.iter_mut().zip(msds) {
            (*height, knots) = (msd.map(Real::ln), knots + 1);
        }
        let end = knots.saturating_sub(1);
        let spacing = (last / first).ln() / T::from_count(end);
        let (mut lags, mut lag, factor) = ([T::INFINITY; MOST_KNOTS], first, spacing.exp());
        for (i, own) in lags.iter_mut().take(knots).enumerate() {
            (*own, lag) = (if i == end { last } else { lag }, lag * factor);
        }
        let (has_exponent, mut slopes) = (exponent.is_some(), [L::zero(); MOST_KNOTS]);
        let spline =
            Self { first_log_lag: first.ln(), spacing, end, has_exponent, levels_off, lags, heights, slopes };
        if let Some(exponent) = exponent {
            slopes[0] = exponent * L::splat(spacing);
        }
        for i in spline.free_slopes() {
            let rise = at(&heights, (i + 1).min(end)) - at(&heights, i.saturating_sub(1));
            let given = if i == 1 && has_exponent { slopes[0] } else { L::zero() };
            put(&mut slopes, i, L::of(3.0) * rise - given);
        }
        spline.solve(&mut slopes);
        Self { slopes, ..spline }
    }

    /// The points whose slope is set by smoothness.
    fn free_slopes(&self) -> core::ops::Range<usize> {
        usize::from(self.has_exponent)..self.end + usize::from(!self.levels_off)
    }

    /// Solves their tridiagonal system, which is symmetric, by elimination and substitution.
    #[cfg_attr(optimised, inline(always))]
    fn solve(&self, values: &mut [L]) {
        let (mut inverses, mut inverse, mut last) = ([T::zero(); MOST_KNOTS], T::zero(), L::zero());
        for i in self.free_slopes() {
            inverse = T::one() / (T::of(if i == 0 || i == self.end { 2.0 } else { 4.0 }) - inverse);
            last = (at(values, i) - last) * L::splat(inverse);
            put(&mut inverses, i, inverse);
            put(values, i, last);
        }
        last = L::zero();
        for i in self.free_slopes().rev() {
            last = at(values, i) - L::splat(at(&inverses, i)) * last;
            put(values, i, last);
        }
    }

    /// The point that the piece with `lag` starts from, the spacings from there, and whether it is straight.
    #[cfg_attr(optimised, inline(always))]
    fn piece(&self, lag: T) -> (usize, T, bool) {
        let place = (lag.ln() - self.first_log_lag) / self.spacing;
        let knot = place.to_count().min(self.end);
        (knot, place - T::from_count(knot), place < T::zero() || knot == self.end)
    }

    #[cfg_attr(optimised, inline(always))]
    fn msd_in(&self, (knot, along, is_straight): (usize, T, bool)) -> L {
        let (s, height, slope) = (L::splat(along), at(&self.heights, knot), at(&self.slopes, knot));
        let chord = if along < T::zero() {
            L::select(slope.below(L::zero()), L::splat(T::NAN), slope)
        } else if is_straight {
            slope
        } else {
            let rise = at(&self.heights, knot + 1) - height;
            let cubic = slope + at(&self.slopes, knot + 1) - rise - rise;
            slope + s * (rise - slope - cubic + s * cubic)
        };
        exp_and_growth(height + s * chord).0
    }

    /// Turns the derivatives by heights and slopes into those by the logarithms of the MSDs, which
    /// come first. Returns that by the exponent.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn pull_back_slopes(&self, by: &mut Derivatives<L>) -> L {
        let (heights, slopes) = by.0.split_at_mut(MOST_KNOTS);
        let mut by_first = at(slopes, 0);
        self.solve(slopes);
        for i in self.free_slopes() {
            let (by_rise, after, before) =
                (L::of(3.0) * at(slopes, i), (i + 1).min(self.end), i.saturating_sub(1));
            put(heights, after, at(heights, after) + by_rise);
            put(heights, before, at(heights, before) - by_rise);
            if i == 1 {
                by_first -= at(slopes, i);
            }
        }
        by_first * L::splat(self.spacing)
    }
}

impl<L: Lanes> Curve<L> for Spline<L> {
    fn msd(&self, lag: L::Real) -> L {
        L::vectorize(inlined!(|| self.msd_in(self.piece(lag))))
    }

    fn knot_below(&self, lag: L::Real) -> L::Real {
        self.lags.iter().copied().take_while(|&knot| knot < lag).last().unwrap_or(L::Real::zero())
    }

    fn plateau(&self) -> Option<L> {
        self.levels_off.then(|| L::vectorize(inlined!(|| exp_and_growth(at(&self.heights, self.end)).0)))
    }
}

/// By the heights, and from `MOST_KNOTS` on by the slopes.
impl<T: Real, L: Lanes<Real = T>> Differentiable<L> for Spline<L> {
    fn pull_back_msd(&self, lag: T, weight: L, by: &mut Derivatives<L>) {
        L::vectorize(inlined!(|| {
            let piece @ (knot, s, is_straight) = self.piece(lag);
            let (weight, rest) = (weight * self.msd_in(piece), T::one() - s);
            // Hermite's basis.
            let later = s * s * (T::one() + rest + rest);
            let basis = match is_straight {
                true => &[[T::one(), s]][..],
                false => &[[T::one() - later, s * rest * rest], [later, -s * s * rest]],
            };
            for (point, &[height, slope]) in (knot..).zip(basis) {
                for (index, share) in [(point, height), (MOST_KNOTS + point, slope)] {
                    let sum = at(&by.0, index) + weight * L::splat(share);
                    put(&mut by.0, index, sum);
                }
            }
        }));
    }

    fn pull_back_plateau(&self, weight: L, by: &mut Derivatives<L>) {
        if let Some((own, plateau)) = by.0.get_mut(self.end).zip(self.plateau()) {
            *own += weight * plateau;
        }
    }
}
