//! Steps that end at a bound, are mirrored there, or must end within an interval.
//!
//! For one coordinate such a step, conditioned on a message, is a mixture of cut normals and of points. It is drawn
//! from that mixture, by inversion, so the state is a continuous function of the innovation. With more
//! coordinates the plain guided step is clamped or mirrored, and its weight makes up for that.

use nalgebra::SMatrix;

use super::kernel::{STENCIL, or_zero};
use crate::bffg::evidence::LN_TWO_PI;
use crate::bffg::{Evidence, Message};
use crate::math::small::At;
use crate::math::{Lanes, Real, normal_probability, normal_quantile, small};

/// A step never goes this many standard deviations, as far as `f64` can tell.
const OUT_OF_REACH: f64 = 8.5;
/// The most mirror images on either side. More are needed only by a step of several times the whole range.
const MOST_IMAGES: usize = 32;

/// What happens at a bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Boundary {
    /// A step that ends beyond it ends on it, and the coordinate stays there.
    Absorbing,
    /// Such a step is mirrored.
    Reflecting,
}

/// The range of one coordinate. An end may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Bounds<T> {
    /// The least value.
    pub lower: T,
    /// The greatest.
    pub upper: T,
    /// What happens at either.
    pub boundary: Boundary,
}

/// Where data say that a step ends, and what stands for that in the message.
pub(super) struct Interval<L: Lanes, const D: usize, const C: usize> {
    pub(super) ends: [L; 2],
    pub(super) stand_in: Message<L, D, C>,
}

impl<T: Real> Bounds<T> {
    /// Those of a coordinate that may be anything.
    pub fn none() -> Self {
        Self { lower: -T::INFINITY, upper: T::INFINITY, boundary: Boundary::Absorbing }
    }

    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn clamp<L: Lanes<Real = T>>(&self, value: L) -> L {
        value.max(L::splat(self.lower)).min(L::splat(self.upper))
    }

    /// The `spread`, or less if a stencil about `mean` would reach a bound.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn limit_spread(&self, mean: T, spread: T) -> T {
        spread.min(T::of(0.9 / STENCIL) * (mean - self.lower).min(self.upper - mean))
    }

    /// Where a step to `value` ends.
    fn fold(&self, mut value: T) -> T {
        for _ in 0..if self.boundary == Boundary::Reflecting { MOST_IMAGES } else { 0 } {
            value = self.clamp(value) + (self.clamp(value) - value);
            if self.clamp(value) == value {
                break;
            }
        }
        self.clamp(value)
    }

    /// The `mean` as the mirrors show it, so many of them away on one side.
    fn image(&self, mut mean: T, mirrors: usize, is_above: bool) -> T {
        for mirror in 0..mirrors {
            let bound = if mirror.is_multiple_of(2) == is_above { self.upper } else { self.lower };
            mean = bound + (bound - mean);
        }
        mean
    }
}

/// Moves `state` by the step with this mean and factor, which is conditioned on `message`. Returns the logarithm of
/// what takes the place of the message's mean under the step.
#[inline(never)]
pub(super) fn step<L: Lanes, const D: usize, const C: usize>(
    message: &Message<L, D, C>,
    (mut mean, mut factor): (SMatrix<L, D, C>, SMatrix<L, D, D>),
    innovations: &SMatrix<L, D, C>,
    bounds: Option<&[Bounds<L::Real>; D]>,
    within: Option<Interval<L, D, C>>,
    state: &mut SMatrix<L, D, C>,
) -> L {
    L::vectorize(inlined!(|| {
        let bounds = bounds.copied().unwrap_or([Bounds::none(); D]);
        for i in 0..D {
            if bounds[i].boundary == Boundary::Absorbing {
                let own = state[At(i, 0)];
                let is_free =
                    L::zero().below((own - L::splat(bounds[i].lower)).min(L::splat(bounds[i].upper) - own));
                mean[At(i, 0)] = L::select(is_free, mean[At(i, 0)], own);
                for source in 0..D {
                    factor[At(i, source)] = L::select(is_free, factor[At(i, source)], L::zero());
                }
            }
        }
        // Positive in the lanes whose step is not simply the one that `message` guides.
        let (mut evidence, mut guide) = (Evidence::new(), *message);
        let mut departure = if D > 1 { widen_near_bounds(&mut guide, &factor, &bounds) } else { L::zero() };
        let plain = guide.steer(&mean, &factor, innovations, &mut evidence);
        let mut log_mean = evidence.log_ratio(&Evidence::new());
        *state = plain;
        for i in 0..D {
            let own = plain[At(i, 0)];
            if L::any(L::zero().below((own - bounds[i].clamp(own)).abs())) {
                state[At(i, 0)] = own.map(|own| bounds[i].fold(own));
                departure += (state[At(i, 0)] - own).abs();
            }
        }
        if L::any(L::zero().below(departure)) {
            let ratio = message.evidence_unless_exact(state).log_ratio(&guide.evidence_unless_exact(&plain));
            log_mean += L::select(L::zero().below(departure), ratio, L::zero());
        }
        if D == 1 {
            let (own, sd) = (mean[At(0, 0)], factor[At(0, 0)].abs());
            let clearance = (own - L::splat(bounds[0].lower)).min(L::splat(bounds[0].upper) - own);
            let is_near = if within.is_some() {
                L::zero().equals(L::zero())
            } else {
                clearance.at_most(L::of(OUT_OF_REACH) * sd)
            };
            if L::any(is_near) {
                let (end, log) = in_each_lane(message, [own, sd, innovations[At(0, 0)]], bounds[0], within);
                state[At(0, 0)] = L::select(is_near, end, state[At(0, 0)]);
                log_mean = L::select(is_near, log, log_mean);
            }
        }
        log_mean
    }))
}

/// Steps far beyond a bound end on it or near it too, and a sharp reading there would guide none so far. So its variance
/// becomes up to twice that of the step, which gives the weights a finite variance. Returns the sum of the increases.
#[cfg_attr(vectorised, inline(always))]
fn widen_near_bounds<L: Lanes, const D: usize, const C: usize>(
    message: &mut Message<L, D, C>,
    factor: &SMatrix<L, D, D>,
    bounds: &[Bounds<L::Real>; D],
) -> L {
    let (peak, mut sum) = (message.solve(&small::zeros()), L::zero());
    for i in 0..D {
        let Some(row) = message.row_mut(i) else { continue };
        let (own, slope, mut gain) = (peak[At(i, 0)], row.coefficients[i].abs(), L::zero());
        for source in 0..D {
            gain += (slope * factor[At(i, source)]) * (slope * factor[At(i, source)]);
        }
        // In full up to two standard deviations from the bound, and not at all from four on.
        let clearance = (own - L::splat(bounds[i].lower)).min(L::splat(bounds[i].upper) - own) * slope
            / row.variance.sqrt();
        let wide = (L::of(4.0) - clearance).min(L::of(2.0)) * gain;
        let increase =
            L::select(L::zero().below(row.variance), or_zero(wide - row.variance).max(L::zero()), L::zero());
        row.variance += increase;
        sum += increase;
    }
    sum
}

/// The mixture's step, for one coordinate.
#[cfg_attr(vectorised, inline(always))]
fn in_each_lane<L: Lanes, const D: usize, const C: usize>(
    message: &Message<L, D, C>,
    [mean, sd, innovation]: [L; 3],
    bounds: Bounds<L::Real>,
    within: Option<Interval<L, D, C>>,
) -> (L, L) {
    let (mut end, mut log) = (mean, L::zero());
    for lane in 0..L::WIDTH {
        let whole = Tilt::of(message, lane);
        let (ends, tilt) = match &within {
            Some(own) => (
                [own.ends[0].lane(lane), own.ends[1].lane(lane)],
                whole.without(Tilt::of(&own.stand_in, lane)),
            ),
            None => ([-L::Real::INFINITY, L::Real::INFINITY], whole),
        };
        let mixture = Mixture { mean: mean.lane(lane), sd: sd.lane(lane), tilt, bounds, ends };
        let (own, log_mass) = mixture.draw(innovation.lane(lane));
        end.set_lane(lane, own);
        let ratio = if within.is_some() { whole.log_at(own) - tilt.log_at(own) } else { L::Real::zero() };
        log.set_lane(lane, log_mass + ratio + whole.log_peak);
    }
    (end, log)
}

/// A message on one coordinate, as a factor that is 1 at its `centre`. An infinite precision is an exact value.
#[derive(Clone, Copy)]
struct Tilt<T> {
    centre: T,
    precision: T,
    /// The message itself there.
    log_peak: T,
}

impl<T: Real> Tilt<T> {
    fn flat() -> Self {
        Self { centre: T::zero(), precision: T::zero(), log_peak: T::zero() }
    }

    #[cfg_attr(vectorised, inline(always))]
    fn of<L: Lanes<Real = T>, const D: usize, const C: usize>(
        message: &Message<L, D, C>,
        lane: usize,
    ) -> Self {
        let Some(row) = message.row(0) else { return Self::flat() };
        Self::of_row(row.coefficients[0].lane(lane), row.values[0].lane(lane), row.variance.lane(lane))
    }

    fn of_row(coefficient: T, value: T, variance: T) -> Self {
        let (centre, precision) = (value / coefficient, coefficient * (coefficient / variance));
        let log_peak = T::of(-0.5) * (T::of(LN_TWO_PI) + variance.ln());
        match () {
            () if variance == T::zero() => Self { centre, precision, log_peak: -coefficient.abs().ln() },
            () if precision > T::zero() && (centre * centre).is_finite() => {
                Self { centre, precision, log_peak }
            }
            () => Self { log_peak: log_peak - T::of(0.5) * value * (value / variance), ..Self::flat() },
        }
    }

    /// What is left when an `other` factor is divided out.
    fn without(self, other: Self) -> Self {
        let precision = self.precision - other.precision;
        let centre = self.centre + (self.centre - other.centre) * (other.precision / precision);
        if precision > T::EPSILON.sqrt() * self.precision {
            Self { centre, precision, ..self }
        } else {
            Self::flat()
        }
    }

    fn log_at(&self, value: T) -> T {
        if value == self.centre {
            T::zero()
        } else {
            T::of(-0.5) * self.precision * (value - self.centre) * (value - self.centre)
        }
    }
}

/// A normal step within its bounds, times a tilt, and cut to the `ends`.
#[derive(Clone, Copy)]
struct Mixture<T> {
    mean: T,
    sd: T,
    tilt: Tilt<T>,
    bounds: Bounds<T>,
    ends: [T; 2],
}

/// One component, in the order in which unfolded steps reach them.
#[derive(Clone, Copy)]
struct Piece<T> {
    log_mass: T,
    mean: T,
    /// Negative, where a mirror has turned it round.
    sd: T,
    /// The chance of the uncut normal before the piece, and within it.
    before: T,
    within: T,
    /// The same after it.
    after: T,
}

impl<T: Real> Mixture<T> {
    /// The state that has the quantile of `innovation`, and the logarithm of the whole mass.
    #[inline(never)]
    fn draw(&self, innovation: T) -> (T, T) {
        if !(self.sd > T::zero()) {
            let end = self.bounds.fold(self.mean + T::zero() * self.sd);
            return (end, self.point(end, T::one()).log_mass + T::zero() * end);
        }
        let reach = T::of(OUT_OF_REACH) * self.sd + (self.mean - self.bounds.clamp(self.mean)).abs();
        let side = match self.bounds.boundary {
            Boundary::Absorbing => 1,
            Boundary::Reflecting => {
                (reach / (self.bounds.upper - self.bounds.lower)).to_count().min(MOST_IMAGES - 1) + 1
            }
        };
        let nearest = [side - 1, side, side + 1].map(|index| self.piece(index, side));
        let piece = |index: usize| {
            nearest.get((index + 1).wrapping_sub(side)).copied().unwrap_or_else(|| self.piece(index, side))
        };
        let top = (0..=2 * side).fold(-T::INFINITY, |top, index| top.max(piece(index).log_mass));
        let mass = |index: usize| (piece(index).log_mass - top).exp();
        let total = (0..=2 * side).fold(T::zero(), |sum, index| sum + mass(index));
        if !(total > T::zero()) {
            return (self.bounds.clamp(self.mean), -T::INFINITY);
        }
        // From the nearer end, where a chance keeps its digits.
        let (is_high, mut left) = (innovation > T::zero(), total * normal_probability(-innovation.abs()));
        for turn in 0..=2 * side {
            let index = if is_high { 2 * side - turn } else { turn };
            if left < mass(index) {
                let (own, share) = (piece(index), left / mass(index));
                let (near, far) = (share * own.within, (T::one() - share) * own.within);
                let (below, above) = if is_high {
                    (own.before + far, own.after + near)
                } else {
                    (own.before + near, own.after + far)
                };
                let deviate = if below < above { normal_quantile(below) } else { -normal_quantile(above) };
                let end = if own.sd == T::zero() { own.mean } else { own.mean + own.sd * deviate };
                return (self.bounds.clamp(end.max(self.ends[0]).min(self.ends[1])), top + total.ln());
            }
            left -= mass(index);
        }
        (T::NAN, T::NAN)
    }

    /// The one with this `index`, where that of the plain step is `middle`.
    fn piece(&self, index: usize, middle: usize) -> Piece<T> {
        let (Self { mean, sd, bounds, .. }, is_above, mirrors) =
            (*self, index > middle, index.abs_diff(middle));
        let bound = if is_above { bounds.upper } else { bounds.lower };
        match bounds.boundary {
            _ if mirrors == 0 => self.cut(mean, false),
            _ if !bound.is_finite() => self.point(mean, T::zero()),
            Boundary::Absorbing => self
                .point(bound, normal_probability((if is_above { mean - bound } else { bound - mean }) / sd)),
            Boundary::Reflecting => {
                self.cut(bounds.image(mean, mirrors, is_above), !mirrors.is_multiple_of(2))
            }
        }
    }

    fn point(&self, place: T, chance: T) -> Piece<T> {
        let is_possible = self.ends[0] <= place && place <= self.ends[1] && chance > T::zero();
        let log_mass = if is_possible { chance.ln() + self.tilt.log_at(place) } else { -T::INFINITY };
        Piece { log_mass, mean: place, sd: T::zero(), before: T::zero(), within: T::one(), after: T::zero() }
    }

    /// The part between the bounds of a step with this `mean`.
    fn cut(&self, mean: T, is_turned: bool) -> Piece<T> {
        let (Tilt { centre, precision, .. }, variance) = (self.tilt, self.sd * self.sd);
        let (lower, upper) = (self.bounds.lower.max(self.ends[0]), self.bounds.upper.min(self.ends[1]));
        if !precision.is_finite() {
            let log_density = T::of(-0.5)
                * (T::of(LN_TWO_PI) + variance.ln() + (centre - mean) * (centre - mean) / variance);
            let own = self.point(centre, T::one());
            return Piece { log_mass: own.log_mass + log_density, ..own };
        }
        let narrowing = T::one() + variance * precision;
        let (middle, sd) =
            (mean + (centre - mean) * (variance * precision / narrowing), self.sd / narrowing.sqrt());
        let (from, to) = ((lower - middle) / sd, (upper - middle) / sd);
        let (before, after) = (normal_probability(from), normal_probability(-to));
        let within = if from > T::zero() {
            normal_probability(-from) - after
        } else {
            normal_probability(to) - before
        };
        let log_mass = (within.max(T::zero()) / narrowing.sqrt()).ln() + self.tilt.log_at(mean) / narrowing;
        match is_turned {
            true => Piece { log_mass, mean: middle, sd: -sd, before: after, within, after: before },
            false => Piece { log_mass, mean: middle, sd, before, within, after },
        }
    }
}
