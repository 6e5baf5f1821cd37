//! Profile likelihood intervals, for any function of the parameters.
//!
//! Where the likelihood is nearly normal, a few steps from the maximum find the greatest value of the
//! function on the cut. Elsewhere a quadratic penalty method follows the profile out. The likelihood is
//! maximised less a penalty on the function's distance from a target. That maximum lies exactly on the
//! profile, and the penalty's derivative, the Lagrange multiplier, is the profile's slope there. So Newton's
//! method finds the end, and no parameter has to be solved for.

use super::chart::Chart;
use super::local::{LocalSearch, PROFILE_TOLERANCE, ROUNDINGS, SAME_HEIGHT, StoppingRule};
use super::objective::{Constraints, Function, Penalty};
use super::optimiser::{Candidate, Maximum};
use crate::infer::Target;
use crate::infer::frame::Frame;
use crate::infer::newton::rounding;
use crate::math::Real;
use crate::math::slices::{at, copy, dot, put, scale};
use crate::{Arena, Result};

/// At an end of a 95% interval, the log-likelihood has fallen by half the square of this.
const DEVIATE: f64 = 1.959_963_984_540_054;
/// This many typical sizes from the estimate, a profile that has levelled off is taken to stay so. Much
/// further out it would be rounding that makes it fall.
const FAR: f64 = 1e6;
/// Lengths that differ by this factor say nothing of each other, as on a plateau.
const OTHER_SCALE: f64 = 1e3;
/// Steps to the cut end when they would change the likelihood by about this, and a bracket when it is this
/// share of the way out. Either leaves an end more digits than are shown.
const END_TOLERANCE: f64 = 1e-5;
/// A climb may stop this far from the cut, and this share of the way from the end. From there one step of
/// Newton's method, whose error is the square, gives the end.
const SLACK: f64 = 0.02;
/// A branch counts as higher if it is this far above the cut, which the error of that step cannot explain.
const HIGHER: f64 = 10.0 * SLACK * SLACK;
/// The penalties for one branch: enough to go out to [`FAR`], and then to bisect twice to the end.
const MOST_PENALTIES: usize = 100;
/// The Newton iterations under one penalty, and one more for each parameter.
const MOST_ITERATIONS: usize = 40;
/// A penalty holds its function to a step over this. A tighter one would make a narrower ridge to climb.
const TIGHTNESS: f64 = 10.0;
/// A step from a point whose slope is unknown is this share of the way that has been come, and no step
/// is less than this share of the last.
const SHORT_STEP: f64 = 0.2;
/// From one step to the next, the step and the profile's slope are trusted to grow by at most this factor.
const MOST_GROWTH: f64 = 8.0;
/// A point whose deviate is this far beyond that of the cut is a worse start than the last one above it.
const OVERSHOOT: f64 = 0.3;
/// A penalty of up to this much leaves the log-likelihood as many digits as its own terms do.
const HARMLESS_COST: f64 = 100.0;
/// The changes of branch on the way to one end, which would otherwise creep along a plateau for ever.
const MOST_BRANCHES: usize = 8;
/// A candidate this far below the cut may still lie beside a branch that is above it.
const NEAR: f64 = 3.0;
/// Two places are as good as one if they differ by less than this share of the way to them,
const BESIDE: f64 = 0.05;
/// or by less than this share of a unit.
const HAIR: f64 = 0.01;

/// One end of one interval.
#[derive(Clone, Copy)]
pub struct ProfileQuery<'f, T> {
    /// What the interval is for, as a function of the values of all parameters.
    pub function: Function<'f, T>,
    /// Whether this is the upper end.
    pub upper: bool,
    /// The furthest that the function can go that way. It may be infinite.
    pub bound: T,
    /// A typical size of the function.
    pub size: T,
}

/// Where a profile ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum End<T> {
    /// It crosses the cut at this value.
    At(T),
    /// It stays above the cut all the way to the bound.
    Open,
    /// It rose above the maximum. Climb from [`Profiler::point`], and begin all intervals again.
    Higher,
}

/// Finds the ends of 95% profile intervals.
#[derive(Debug)]
pub struct Profiler<'a, T: Real> {
    local: LocalSearch<'a, T>,
    /// The last point above the cut, or the end that other branches are tried against.
    kept: Frame<'a, T>,
    /// At an end, the log-likelihood has fallen by half the square of this.
    deviate: T,
}

impl<'a, T: Real> Profiler<'a, T> {
    /// The [`point`](Self::point) of an end may lie this far below the cut, and this share of the interval beyond it.
    pub const SLACK: f64 = SLACK;

    /// The elements that it takes, for a likelihood with this [`Target::batch`].
    pub fn room(chart: &Chart<'_, T>, batch: usize) -> usize {
        let free = chart.parameters.free();
        LocalSearch::room(chart, batch) + Frame::<T>::room(free)
    }

    /// A profiler on the chart that found the maximum.
    pub fn new(chart: Chart<'a, T>, batch: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        arena.require(Self::room(&chart, batch.max(1)))?;
        let local = LocalSearch::new(chart, batch.max(1), arena)?;
        let kept = Frame::new(local.frame.centre, &[], arena)?;
        Ok(Self { local, kept, deviate: T::of(DEVIATE) })
    }

    /// The same, with ends where the log-likelihood has fallen by `cut` and not by 1.92.
    pub fn with_cut(self, cut: T) -> Self {
        Self { deviate: (cut + cut).sqrt(), ..self }
    }

    fn cut(&self) -> T {
        T::of(0.5) * self.deviate * self.deviate
    }

    /// Finds one end. The `candidates` of the search that found the maximum let the interval span
    /// other maxima that are nearly as high, and show whether the profile has a higher branch.
    pub fn end(
        &mut self,
        likelihood: &mut dyn Target<T>,
        maximum: &Maximum<'_, T>,
        candidates: &[Candidate<'_, T>],
        query: ProfileQuery<'_, T>,
    ) -> End<T> {
        // From here on, outward is upward.
        let sign = if query.upper { T::one() } else { -T::one() };
        let Function { value, gradient } = query.function;
        let function = |values: &[T]| sign * value(values);
        let turned = |values: &[T], derivatives: &mut [T]| {
            gradient.inspect(|gradient| gradient(values, derivatives));
            scale(derivatives, sign);
        };
        let estimate = function(self.local.values(Some(maximum.point())));
        let mut outward = Outward {
            maximum,
            function: Function { value: &function, gradient: gradient.map(|_| &turned as _) },
            estimate,
            bound: sign * query.bound,
            size: query.size,
        };
        self.local.start(maximum.point(), &maximum.frame);
        let Some(spread) = self.spread(&outward).or_else(|| self.leave_saddle(&outward)) else {
            return End::At(sign * estimate);
        };

        let (mut from, mut inner) = (maximum.point(), estimate);
        let level = maximum.log_likelihood - self.cut();
        for candidate in candidates.iter().filter(|own| own.log_likelihood > level) {
            let value = function(self.local.values(Some(candidate.point)));
            if value > inner {
                (from, inner) = (candidate.point, value);
            }
        }
        let first = Penalty {
            function: outward.function,
            target: estimate,
            weight: stiffness(self.deviate * spread),
        };
        let direct = (!outward.touches(inner)).then(|| {
            self.local.start(maximum.point(), &maximum.frame);
            self.local.reach_level(likelihood, first, [maximum.log_likelihood, level], T::of(END_TOLERANCE))
        });
        let mut direct = direct.flatten().filter(|&end| inner < end && end < outward.bound).map(End::At);
        if direct.is_none() {
            self.local.start(from, &maximum.frame);
        }
        let (mut branches, mut step) = (0, self.deviate * spread + T::of(SHORT_STEP) * (inner - estimate));
        // From such an estimate, steps would be far longer than the way that is left.
        let left = (outward.bound - inner).max(query.size);
        if inner - estimate > T::of(OTHER_SCALE) * left {
            (outward.estimate, step) = (inner - left, T::of(SHORT_STEP) * left);
        }
        loop {
            match direct.take().unwrap_or_else(|| self.follow(likelihood, &outward, inner, step)) {
                End::At(end)
                    if branches < MOST_BRANCHES
                        && self.find_higher_branch(likelihood, &outward, candidates, end) =>
                {
                    (inner, branches, step) =
                        (end, branches + 1, T::of(SHORT_STEP) * (end - outward.estimate));
                }
                End::At(end) => return End::At(sign * end),
                other => return other,
            }
        }
    }

    /// Follows the branch that the local search is on, from `inner`, which is above the cut. The first
    /// step is about `scale`.
    fn follow(
        &mut self,
        likelihood: &mut dyn Target<T>,
        outward: &Outward<'_, '_, T>,
        mut inner: T,
        mut scale: T,
    ) -> End<T> {
        let (Outward { estimate, bound, size, .. }, deviate) = (*outward, self.deviate);
        let (mut goal, mut slope, mut outer) =
            (inner + scale, deviate * deviate / (inner + scale - estimate), T::INFINITY);
        let (mut inner_fall, mut is_falling, mut is_retried) = (T::zero(), false, false);
        let mut may_be_saddle = true;
        self.kept.copy_from(&self.local.frame);
        for _ in 0..MOST_PENALTIES {
            if outward.touches(inner)
                || !(is_falling || inner - estimate < T::of(FAR) * (size + estimate.abs()))
            {
                return End::Open;
            }
            let weight = stiffness(scale);
            let target = goal.min(bound + T::of(1.0 / TIGHTNESS) * scale) + slope / weight;
            let penalty = Penalty { function: outward.function, target, weight };
            let (mut value, mut fall) = self.maximise(likelihood, outward, penalty);
            let is_stuck =
                |value: T| value.max(inner) - estimate < T::of(HAIR) * (goal.min(bound) - estimate);
            if may_be_saddle && is_stuck(value) && fall < T::of(SLACK) {
                self.leave_saddle(outward);
                (value, fall) = self.maximise(likelihood, outward, penalty);
                may_be_saddle = !is_stuck(value);
            }
            let largest_term = T::of(HARMLESS_COST) + outward.maximum.log_likelihood.abs();
            if -fall > T::of(SAME_HEIGHT) + T::of(ROUNDINGS) * T::EPSILON * largest_term {
                return End::Higher;
            }

            // The root of twice the fall is nearly linear in the function.
            let (root, multiplier) = ((T::of(2.0) * fall.max(T::zero())).sqrt(), weight * (target - value));
            let guess = value + (deviate - root) * root / multiplier;
            // Where the profile is almost level, a fall that is almost right says little.
            let is_near = multiplier > T::zero() && (guess - value).abs() < T::of(SLACK) * (value - estimate);
            if (root - deviate).abs() < T::of(0.5 * SLACK) && is_near && guess < bound {
                return End::At(guess);
            }
            if root < deviate {
                // At this rate it would reach the cut within the steps that it may take.
                is_falling = (fall - inner_fall) * T::from_count(MOST_PENALTIES) > self.cut();
                if value == inner {
                    // The climb has not moved at all, so its axes are of no use.
                    self.local.forget_axes();
                }
                (inner, inner_fall) = (inner.max(value), fall);
                self.kept.copy_from(&self.local.frame);
                // A point that was below the cut, but that this slope cannot explain, may have slipped off
                // its branch. It is tried again from here, and forgotten if it is then passed.
                outer = if is_retried || value >= outer { T::INFINITY } else { outer };
                is_retried = outer.is_finite()
                    && T::of(MOST_GROWTH) * multiplier * (outer - inner) < self.cut() - fall;
            } else {
                (outer, is_retried) = (if is_retried { value.max(inner) } else { outer.min(value) }, false);
                if root > deviate + T::of(OVERSHOOT) {
                    self.local.frame.copy_from(&self.kept);
                }
            }
            if outer.is_finite()
                && outer - inner < T::of(END_TOLERANCE) * (outer - estimate).min(size + outer.abs())
            {
                break;
            }
            let fallback = match outer.is_finite() {
                true if is_retried => outer,
                true => T::of(0.5) * (inner + outer),
                false => inner + T::of(MOST_GROWTH) * scale,
            };
            let trusted = multiplier > T::zero()
                && guess > inner
                && guess < if outer.is_finite() { outer } else { fallback };
            (goal, slope) = if trusted {
                (guess, multiplier * (deviate / root).min(T::of(MOST_GROWTH)))
            } else {
                (fallback, T::zero())
            };
            let span = if outer.is_finite() { outer - inner } else { (goal - estimate).min(bound - inner) };
            scale = span.max(scale * T::of(SHORT_STEP));
        }
        // Far out, a profile that could not be followed to the cut has met the limits of rounding. Nearer,
        // one that has fallen most of the way ends at the last point that is known to be above it.
        let is_far = inner - estimate > T::of(OTHER_SCALE) * (size + estimate.abs());
        match inner_fall / self.cut() {
            share if is_far && share < T::of(1.0 - SLACK) => End::Open,
            share if share > T::of(0.5) => End::At(inner),
            _ if outer.is_finite() => End::At(outer.max(inner)),
            _ => End::Open,
        }
    }

    /// Maximises under `penalty`. Returns the function there, and the fall from the maximum.
    fn maximise(
        &mut self,
        likelihood: &mut dyn Target<T>,
        outward: &Outward<'_, '_, T>,
        penalty: Penalty<'_, T>,
    ) -> (T, T) {
        let (value, fall) = self.climb(likelihood, outward, penalty, self.rule());
        // Any point above the cut proves itself, but one below it may only have stopped short. It is
        // confirmed once that costs no more than the steps that have led there.
        if fall < T::of(1.0 - SLACK) * self.cut() || self.local.spent < self.kept.dimension() {
            return (value, fall);
        }
        self.climb(
            likelihood,
            outward,
            penalty,
            StoppingRule { confirmed_above: -T::INFINITY, ..self.rule() },
        )
    }

    fn rule(&self) -> StoppingRule<T> {
        StoppingRule::new(PROFILE_TOLERANCE, MOST_ITERATIONS + self.kept.dimension())
    }

    fn climb(
        &mut self,
        likelihood: &mut dyn Target<T>,
        outward: &Outward<'_, '_, T>,
        penalty: Penalty<'_, T>,
        rule: StoppingRule<T>,
    ) -> (T, T) {
        let top = self.local.climb(likelihood, Constraints { pin: None, penalty: Some(penalty) }, rule);
        self.value_and_fall(likelihood, outward, penalty, top.height)
    }

    fn value_and_fall(
        &mut self,
        likelihood: &mut dyn Target<T>,
        outward: &Outward<'_, '_, T>,
        penalty: Penalty<'_, T>,
        height: T,
    ) -> (T, T) {
        let value = (outward.function.value)(self.local.values(None));
        let cost = penalty.cost(value);
        // Rounding in a large penalty would pass for a rise or a fall.
        let bare = if cost < T::of(HARMLESS_COST) { height + cost } else { self.local.height(likelihood) };
        (value, outward.maximum.log_likelihood - bare)
    }

    /// Moves each high candidate to `end`, at first with its coordinate still held. Stops
    /// at one that stays above the cut there; if none does, goes back to where it was.
    fn find_higher_branch(
        &mut self,
        likelihood: &mut dyn Target<T>,
        outward: &Outward<'_, '_, T>,
        candidates: &[Candidate<'_, T>],
        end: T,
    ) -> bool {
        let (maximum, scale) = (outward.maximum, (end - outward.estimate).min(outward.bound - end));
        let penalty = Penalty {
            function: outward.function,
            target: end + T::of(HAIR) * scale,
            weight: stiffness(T::of(0.5) * scale),
        };
        // A sweep that only happened to stop beside the maximum has found no other branch.
        let is_beside = |(&own, &top): (&T, &T)| (own - top).abs() < T::of(BESIDE) * top.abs() + T::of(HAIR);
        let is_other = |own: &&Candidate<'_, T>| {
            (own.held.is_some() || own.log_likelihood < maximum.log_likelihood - T::of(SAME_HEIGHT))
                && !own.point.iter().zip(maximum.point()).all(is_beside)
        };
        let level = maximum.log_likelihood - self.cut();
        let near = level - T::of(NEAR);
        let mut others =
            candidates.iter().filter(|own| own.log_likelihood > near).filter(is_other).peekable();
        // Where there are other branches, the way out may have slipped off the maximum's own.
        let own = others.peek().map(|_| Candidate {
            point: maximum.point(),
            log_likelihood: maximum.log_likelihood,
            held: None,
        });
        self.kept.copy_from(&self.local.frame);
        for candidate in own.iter().chain(others) {
            self.local.start(candidate.point, &maximum.frame);
            let pin = candidate.held.map(|coordinate| (coordinate, at(candidate.point, coordinate)));
            let held = self.local.climb(
                likelihood,
                Constraints { pin, penalty: Some(penalty) },
                StoppingRule::rough(near),
            );
            // On a bound, which is a saddle of the chart, a rough climb can end before the penalty has acted.
            let (_, fall) = self.value_and_fall(likelihood, outward, penalty, held.height);
            if !held.converged || maximum.log_likelihood - fall > near {
                let rule = StoppingRule { tolerance: T::of(PROFILE_TOLERANCE), ..StoppingRule::rough(near) };
                let (value, fall) = self.climb(likelihood, outward, penalty, rule);
                let fall_at_end = fall + penalty.weight * (penalty.target - value) * (end - value);
                if value > end - T::of(BESIDE) * scale && fall_at_end < self.cut() - T::of(HIGHER) {
                    return true;
                }
            }
        }
        self.local.frame.copy_from(&self.kept);
        false
    }

    /// The coordinates at which the last search ended.
    pub fn point(&self) -> &[T] {
        self.local.frame.centre
    }

    /// The values of all parameters there.
    pub fn values(&mut self) -> &[T] {
        self.local.values(None)
    }

    /// The function's standard error in the maximum's normal approximation, but at most its size.
    /// `None` if no axis moves it.
    fn spread(&mut self, outward: &Outward<'_, '_, T>) -> Option<T> {
        let LocalSearch { charted, frame, probe, here: [_, found], origin, .. } = &mut self.local;
        let (size, mut variance) = (outward.size + outward.estimate.abs(), T::zero());
        if outward.function.gradient.is_some() && charted.chart.takes_gradients() {
            charted.measure_function(outward.function, None, (frame, probe), frame.centre, found);
            variance = dot(found.slopes, found.slopes);
            // On a bound it has no slope, and only bends.
            for (coordinate, &bend) in found.bends.iter().enumerate().filter(|(_, bend)| **bend != T::zero())
            {
                let error = frame.standard_error(coordinate);
                let change = T::of(0.5) * bend * error * error;
                variance += change * change;
            }
        } else {
            for axis in 0..frame.dimension() {
                copy(origin, frame.centre);
                frame.slide(origin, axis, T::one());
                let change = (outward.function.value)(charted.values(origin)) - outward.estimate;
                variance += change * change;
            }
        }
        outward.unless_rounding(if variance < size * size { variance.sqrt() } else { size })
    }

    /// A covariance in a matrix of zeros is a sum of products of coordinates, which only two together move.
    /// So this moves, from the maximum, the pair that raises the function most, by their standard errors.
    /// Returns that rise, if there is any.
    fn leave_saddle(&mut self, outward: &Outward<'_, '_, T>) -> Option<T> {
        self.local.start(outward.maximum.point(), &outward.maximum.frame);
        let LocalSearch { charted, frame, origin, .. } = &mut self.local;
        let pairs = (0..frame.dimension()).flat_map(|one| (0..one).map(move |other| (one, other)));
        let mut most = T::zero();
        for ((one, other), sign) in pairs.flat_map(|pair| [(pair, T::one()), (pair, -T::one())]) {
            copy(origin, outward.maximum.point());
            put(origin, one, at(origin, one) + frame.standard_error(one));
            put(origin, other, at(origin, other) + sign * frame.standard_error(other));
            let rise = (outward.function.value)(charted.values(origin)) - outward.estimate;
            if rise > most {
                most = rise;
                copy(frame.centre, origin);
            }
        }
        outward.unless_rounding(most.min(outward.size))
    }
}

/// A [`ProfileQuery`], turned so that outward is upward.
#[derive(Clone, Copy)]
struct Outward<'r, 's, T> {
    maximum: &'r Maximum<'s, T>,
    function: Function<'r, T>,
    estimate: T,
    bound: T,
    size: T,
}

impl<T: Real> Outward<'_, '_, T> {
    /// A `change` of the function, if it is more than rounding.
    fn unless_rounding(&self, change: T) -> Option<T> {
        (change > rounding(T::zero()) * (self.size + self.estimate.abs())).then_some(change)
    }

    /// Whether `value` is as good as on the bound.
    fn touches(&self, value: T) -> bool {
        // An estimate far out on a plateau says nothing of how near to the bound an end may lie.
        let reach = (self.bound - self.estimate).min(self.size).max(self.size * T::of(1.0 / OTHER_SCALE));
        self.bound.is_finite() && self.bound - value <= T::EPSILON.sqrt() * reach
    }
}

/// The weight of a penalty that holds a function on a step of this `scale`.
fn stiffness<T: Real>(scale: T) -> T {
    T::of(TIGHTNESS * TIGHTNESS) / (scale * scale)
}
