//! Quasi-Newton steps, each of which takes one gradient and a few times d² operations.
//!
//! The frame stands for the curvature of the Lagrangian ℓ + λψ, where ψ is the penalty's function, and
//! BFGS updates keep it so. Along its axes a step is then ∇ℓ + λ∇ψ, and the aim decides only the
//! multiplier λ. That is sequential quadratic programming, so a heavy penalty makes no narrow ridge.

use super::local::{LocalSearch, is_hopeless};
use super::objective::{Constraints, Derivatives, Penalty};
use crate::infer::Target;
use crate::infer::newton::{SADDLE, TOO_CURVED, rounding};
use crate::math::Real;
use crate::math::slices::{add_scaled, at, copy, dot, put, scale};

/// A last step that gains less than this changes no height that matters, so it needs no check.
const UNSEEN: f64 = 1e-9;
/// How often a step is shortened, and how often it is brought back to its value of ψ.
const MOST_TRIALS: usize = 4;
/// Powell's damping: one update lowers a curvature to no less than this share.
const LEAST_CURVATURE: f64 = 0.2;
/// A coordinate is on its bound if it is within this share of its standard error.
const ON_BOUND: f64 = 0.1;
/// Steps to a level have no line search. They are given up after so many that came no nearer.
const PATIENCE: u32 = 3;
/// Such a step has come nearer if it leaves this share of the least that was left, so that they cannot crawl.
const NEARER: f64 = 0.7;
/// The steps of one run, and more for each parameter. A quadratic needs about one a parameter, so after
/// these the curvature is better measured anew.
const MOST_STEPS: (usize, usize) = (10, 4);
/// Armijo's rule: a step must gain this share of what its slope promises. It is the textbook value.
const SUFFICIENT_GAIN: f64 = 1e-4;
/// A step that fails is cut to no less than this share, since a wall would put the parabola's top at 0.
const SHORTEST_CUT: f64 = 0.1;
/// A step's error in ψ is left alone once it costs less than this share of what the step promises.
const LOST_SHARE: f64 = 0.05;
/// A push off a bound goes at most this many standard errors, to stay where the bend was measured.
const LONGEST_PUSH: f64 = 0.5;
/// Far from 0 a coordinate is a logarithm, and a step changes it by at most this share of itself.
const LONGEST_SHARE: f64 = 0.5;

/// How a run of steps ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    Converged,
    /// It has run out of steps, or has no slope left but may be on a saddle.
    Unfinished,
    /// It is far from reaching the height that was hoped for.
    Hopeless,
    /// The frame is too far from the likelihood's shape, as it is where differences show a saddle.
    Failed,
}

impl<T: Real> LocalSearch<'_, T> {
    /// Steps uphill until less than `tolerance` is left to gain. Returns the height, less any penalty.
    pub(super) fn ascend(
        &mut self,
        likelihood: &mut dyn Target<T>,
        constraints: Constraints<'_, T>,
        tolerance: T,
        hope: T,
    ) -> (T, Ending) {
        let weight = constraints.penalty.map_or(T::zero(), |own| own.weight);
        let multiplier = |[own, function]: &[Derivatives<'_, T>; 2]| {
            let gap = constraints.penalty.map_or(T::zero(), |own| own.target) - function.value;
            weight * (gap - dot(function.slopes, own.slopes))
                / (T::one() + weight * dot(function.slopes, function.slopes))
        };
        self.measure(likelihood, constraints);
        core::mem::swap(&mut self.here, &mut self.there);
        for step in 0..MOST_STEPS.0 + MOST_STEPS.1 * self.step.len() {
            let height = merit(&self.here, constraints.penalty);
            let (is_pushed, is_doubtful) = self.aim(multiplier(&self.here), constraints.pin);
            let change = dot(self.here[1].slopes, self.step);
            let promise = T::of(0.5) * (dot(self.step, self.step) + weight * change * change);
            if !(height.is_finite() && promise.is_finite()) || is_too_coarse(&self.here[0]) {
                return (height, Ending::Failed);
            }
            let longest = self.displace();
            if !is_pushed && promise < tolerance.max(T::of(UNSEEN)).max(rounding(height)) {
                if promise < T::of(UNSEEN) && longest == T::one() {
                    add_scaled(self.frame.centre, T::one(), self.displacement);
                }
                let doubt = if self.here[0].is_exact { Ending::Unfinished } else { Ending::Failed };
                return (height, if is_doubtful { doubt } else { Ending::Converged });
            }
            if step > 1 && !is_pushed && is_hopeless(height, promise, hope) {
                return (height, Ending::Hopeless);
            }
            if !self.search_line(likelihood, constraints, longest, (height, promise, is_pushed)) {
                return (height, Ending::Failed);
            }
            self.update(multiplier(&self.there));
        }
        (merit(&self.here, constraints.penalty), Ending::Unfinished)
    }

    /// From the maximum, whose height is `top`, seeks the greatest value of the penalty's function among
    /// the points whose height is `level`. `None` if the likelihood is too far from normal for that.
    pub(super) fn reach_level(
        &mut self,
        likelihood: &mut dyn Target<T>,
        penalty: Penalty<'_, T>,
        [top, level]: [T; 2],
        tolerance: T,
    ) -> Option<T> {
        let multiplier = |[own, function]: &[Derivatives<'_, T>; 2]| {
            let spare = T::of(2.0) * (own.value - level) + dot(own.slopes, own.slopes);
            (spare / dot(function.slopes, function.slopes)).sqrt()
        };
        let along = (&self.frame, &mut self.probe);
        self.charted.measure_function(penalty.function, None, along, self.frame.centre, &mut self.here[1]);
        self.here[0].clear(top);
        (self.there[0].value, self.there[1].value) = (top, self.here[1].value);
        let (start, mut least, mut patience) = (self.here[1].value, T::INFINITY, PATIENCE);
        loop {
            let (is_pushed, is_doubtful) = self.aim(multiplier(&self.here), None);
            let promise = T::of(0.5) * dot(self.step, self.step);
            if !is_pushed && promise < tolerance.max(rounding(top)) {
                let is_sure = !is_doubtful
                    || self.here[0].is_exact
                        && !self.is_on_saddle(likelihood, penalty, multiplier(&self.here));
                return is_sure.then(|| self.here[1].value + dot(self.here[1].slopes, self.step));
            }
            (least, patience) = if promise < T::of(NEARER) * least {
                (promise, PATIENCE)
            } else {
                (least, patience.checked_sub(1)?)
            };
            (promise.is_finite() && self.displace() == T::one()).then_some(())?;
            add_scaled(self.frame.centre, T::one(), self.displacement);
            ((penalty.function.value)(self.values(None)) > start).then_some(())?;
            self.measure(likelihood, Constraints { pin: None, penalty: Some(penalty) });
            (self.there[0].value < top && !is_too_coarse(&self.there[0])).then_some(())?;
            self.update(multiplier(&self.there));
        }
    }

    /// Measures at the centre. A pinned coordinate must not move, so that direction gets no slope.
    fn measure(&mut self, likelihood: &mut dyn Target<T>, constraints: Constraints<'_, T>) {
        if let Some((coordinate, value)) = constraints.pin {
            put(self.frame.centre, coordinate, value);
        }
        self.charted.measure(likelihood, constraints, (&self.frame, &mut self.probe), &mut self.there);
        if let Some((coordinate, _)) = constraints.pin {
            self.there.iter_mut().for_each(|own| self.frame.hold(coordinate, own.slopes));
        }
        self.spent += 1;
    }

    /// Writes the step for this `multiplier`. A bound is a saddle of the chart where the Lagrangian rises
    /// from it, and has no slope. Returns whether the step pushes off such a one, and whether there may be
    /// one that it cannot tell.
    fn aim(&mut self, multiplier: T, pin: Option<(usize, T)>) -> (bool, bool) {
        let [own, function] = &self.here;
        copy(self.step, own.slopes);
        add_scaled(self.step, multiplier, function.slopes);
        let bend = |index: usize| at(own.bends, index) + multiplier * at(function.bends, index);
        if !(own.is_exact && function.is_exact) {
            return (false, own.is_exact || (0..self.step.len()).any(|axis| bend(axis) > T::of(SADDLE)));
        }
        let mut is_pushed = false;
        for (coordinate, element) in self.charted.chart.free().enumerate() {
            let offset = super::chart::from_bound(element, at(self.frame.centre, coordinate));
            if bend(coordinate) > T::zero() && offset.abs() < T::of(ON_BOUND) {
                let error = self.frame.standard_error(coordinate);
                let rise = bend(coordinate) * error * error;
                if rise > T::of(SADDLE) && offset.abs() < T::of(ON_BOUND) * error {
                    let push = T::of(LONGEST_PUSH) * rise.sqrt().min(T::one()) / error;
                    self.frame.add_column(
                        self.step,
                        if offset < T::zero() { -push } else { push },
                        coordinate,
                    );
                    is_pushed = true;
                }
            }
        }
        if let Some((coordinate, _)) = pin {
            self.frame.hold(coordinate, self.step);
        }
        (is_pushed, false)
    }

    /// Writes the step in coordinates. Returns the share of it that moves none by more than its spread,
    /// or far from 0 by more than a share of itself.
    fn displace(&mut self) -> T {
        self.displacement.fill(T::zero());
        self.frame.shift(self.displacement, T::one(), self.step);
        let excess = |(&way, &from): (&T, &T)| way.abs() / (T::of(LONGEST_SHARE) * from.abs()).max(T::one());
        T::one() / self.displacement.iter().zip(&*self.frame.centre).map(excess).fold(T::one(), T::max)
    }

    /// Goes at most this `share` of the step, to where the objective is above `height`, and leaves the step
    /// that it took. Returns false, and stays, if it finds no such place.
    fn search_line(
        &mut self,
        likelihood: &mut dyn Target<T>,
        constraints: Constraints<'_, T>,
        mut share: T,
        (height, promise, is_pushed): (T, T, bool),
    ) -> bool {
        copy(self.origin, self.frame.centre);
        for _ in 0..MOST_TRIALS {
            add_scaled(self.frame.centre, share, self.displacement);
            let correction = constraints
                .penalty
                .filter(|_| !is_pushed)
                .map_or(T::zero(), |own| self.correct(own, share, promise));
            self.measure(likelihood, constraints);
            let (gain, expected) =
                (merit(&self.there, constraints.penalty) - height, share * (promise + promise));
            if gain > T::of(SUFFICIENT_GAIN) * expected - rounding(height) {
                scale(self.step, share);
                add_scaled(self.step, correction, self.here[1].slopes);
                return true;
            }
            copy(self.frame.centre, self.origin);
            // To the top of the parabola.
            share *= T::of(SHORTEST_CUT).max(T::of(0.5) * expected / (expected - gain));
        }
        false
    }

    /// The second-order correction, which costs no likelihood: where ψ is curved, moves along its gradient
    /// to the value that this `share` of the step, or all of it, should give. Returns the multiple of that gradient.
    fn correct(&mut self, penalty: Penalty<'_, T>, share: T, promise: T) -> T {
        let Self { charted, frame, here: [_, function], step, .. } = self;
        let (change, mut slope) = (dot(function.slopes, step), dot(function.slopes, function.slopes));
        let (near, far) = (function.value + share * change, function.value + change);
        let mut value = |frame: &[T]| (penalty.function.value)(charted.values(frame));
        let (mut found, mut sum) = (value(frame.centre), T::zero());
        let (wanted, most) =
            (found.max(near.min(far)).min(near.max(far)), share * (dot(step, step) / slope).sqrt());
        for _ in 0..MOST_TRIALS {
            let error = wanted - found;
            if !(T::of(0.5) * penalty.weight * error * error > T::of(LOST_SHARE) * share * promise) {
                break;
            }
            let multiple = (error / slope).max(-most).min(most);
            frame.advance(multiple, function.slopes);
            let next = value(frame.centre);
            if !((wanted - next).abs() < error.abs()) {
                frame.advance(-multiple, function.slopes);
                break;
            }
            (slope, found, sum) = ((next - found) / multiple, next, sum + multiple);
        }
        sum
    }

    /// The BFGS update for the step that was taken, after which the new point is the current one.
    fn update(&mut self, multiplier: T) {
        core::mem::swap(&mut self.here, &mut self.there);
        let ([own, function], [fall, before], step) = (&mut self.here, &mut self.there, &mut *self.step);
        let fall = &mut *fall.slopes;
        add_scaled(fall, -T::one(), own.slopes);
        add_scaled(before.slopes, -T::one(), function.slopes);
        add_scaled(fall, multiplier, before.slopes);
        let mut curvature = dot(step, fall);
        // BFGS lengthens axes only slowly and one by one. So they are scaled together, after Oren and Luenberger.
        let growth = (curvature / dot(fall, fall)).min(T::of(1.0 / LEAST_CURVATURE)).sqrt();
        if self.is_damped && growth > T::one() {
            (0..step.len()).for_each(|axis| scale(self.frame.axes.row_mut(axis), growth));
            [&mut *fall, own.slopes, function.slopes].into_iter().for_each(|slopes| scale(slopes, growth));
            scale(step, T::one() / growth);
        }
        let length = dot(step, step);
        if curvature < T::of(LEAST_CURVATURE) * length {
            let trust = T::of(1.0 - LEAST_CURVATURE) * length / (length - curvature);
            scale(fall, trust);
            add_scaled(fall, T::one() - trust, step);
            curvature = T::of(LEAST_CURVATURE) * length;
        }
        scale(fall, -T::one() / curvature);
        add_scaled(fall, T::one() / (curvature * length).sqrt(), step);
        if dot(fall, fall).is_finite() {
            self.frame.stretch(fall, step, self.displacement, &mut [own.slopes, function.slopes]);
        }
    }
}

fn merit<T: Real>([own, function]: &[Derivatives<'_, T>; 2], penalty: Option<Penalty<'_, T>>) -> T {
    (own.value - penalty.map_or(T::zero(), |penalty| penalty.cost(function.value))).or_impossible()
}

/// Whether differences have reached past where the likelihood is nearly quadratic.
fn is_too_coarse<T: Real>(own: &Derivatives<'_, T>) -> bool {
    !own.value.is_finite() || !own.is_exact && !own.bends.iter().all(|bend| bend.abs() < T::of(TOO_CURVED))
}
