//! Local maximisation of a likelihood, which may be constrained or penalised.
//!
//! Quasi-Newton steps do most of the work. Newton's method measures the curvature where there is none
//! yet, where those steps fail, and where a maximum must be confirmed.

use super::chart::Chart;
use super::objective::{Charted, Constraints, Derivatives, Penalty};
use super::quasi_newton::Ending;
use crate::infer::Target;
use crate::infer::frame::Frame;
use crate::infer::newton::{Ascent, LEAST_DAMPING, Newton, rounding};
use crate::infer::probe::Probe;
use crate::math::Real;
use crate::math::slices::{Square, copy, dot, put, scale};
use crate::{Arena, Result};

/// A frame that was not measured may understate by this factor what is left to gain.
const MISTRUST: f64 = 30.0;
/// A climb is hopeless if this many times what its next step promises would not reach the height hoped for.
const MOST_PROMISES: f64 = 10.0;
/// Heights that differ by less than this are those of one maximum, even at the two ends of a plateau.
pub(super) const SAME_HEIGHT: f64 = 1e-6;
/// Over many steps, errors of rounding add up to at most this many times that of one.
pub(super) const ROUNDINGS: f64 = 100.0;
/// A penalised search ends when less than this is left to gain, which moves an end by a 40,000th of its interval.
pub(super) const PROFILE_TOLERANCE: f64 = 1e-4;
/// A rough climb may leave this much to gain, which is little beside the 1.92 of an interval.
const ROUGH_TOLERANCE: f64 = 0.1;
/// It starts beside the last one, so if it needs more Newton iterations than this, it is on a plateau.
const ROUGH_ITERATIONS: usize = 15;
/// A curvature that is below this share of the one expected is taken to be that much, so that its axis
/// stays within ten times its length.
const FLATTEST: f64 = 0.01;

/// When a local search ends.
#[derive(Clone, Copy, Debug)]
pub(super) struct StoppingRule<T> {
    /// The gain that is no longer worth a step.
    pub(super) tolerance: T,
    /// The most of Newton's.
    pub(super) iterations: u32,
    /// A climb is given up when it is far from reaching this height.
    pub(super) hope: T,
    /// An end above this height is confirmed by a measured curvature.
    pub(super) confirmed_above: T,
}

impl<T: Real> StoppingRule<T> {
    pub(super) fn new(tolerance: f64, iterations: usize) -> Self {
        Self {
            tolerance: T::of(tolerance),
            iterations: iterations as u32,
            hope: -T::INFINITY,
            confirmed_above: T::INFINITY,
        }
    }

    /// Enough to tell whether a place is worth a better look, which it is not if it is far below `hope`.
    pub(super) fn rough(hope: T) -> Self {
        Self { hope, ..Self::new(ROUGH_TOLERANCE, ROUGH_ITERATIONS) }
    }
}

/// Whether a climb at this `height`, whose next step has this `promise`, will not reach `hope`.
pub(super) fn is_hopeless<T: Real>(height: T, promise: T, hope: T) -> bool {
    height + T::of(MOST_PROMISES) * promise < hope
}

/// Where a local search ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct LocalMaximum<T> {
    /// The log-likelihood, less any penalty.
    pub(super) height: T,
    /// Whether it is a maximum, or else as good as one since it is hopeless.
    pub(super) converged: bool,
}

#[derive(Debug)]
pub(super) struct LocalSearch<'a, T: Real> {
    pub(super) charted: Charted<'a, T>,
    pub(super) frame: Frame<'a, T>,
    pub(super) probe: Probe<'a, T>,
    /// The likelihood and the penalty's function, at the current point and at the one that is tried.
    pub(super) here: [Derivatives<'a, T>; 2],
    pub(super) there: [Derivatives<'a, T>; 2],
    /// A step along the axes, the same in coordinates, and the point that it starts from.
    pub(super) step: &'a mut [T],
    pub(super) displacement: &'a mut [T],
    pub(super) origin: &'a mut [T],
    curvature: Square<'a, T>,
    /// A chart's coordinates all have a spread of 1.
    ones: &'a [T],
    is_shaped: bool,
    /// Whether damping has left all axes too short.
    pub(super) is_damped: bool,
    /// The gradients that were taken since the frame was set or measured.
    pub(super) spent: usize,
}

impl<'a, T: Real> LocalSearch<'a, T> {
    /// A climb that gains nothing this often in a row is as high as rounding lets it go.
    const MOST_STALLS: u32 = 5;

    pub(super) fn room(chart: &Chart<'_, T>, batch: usize) -> usize {
        let free = chart.parameters.free();
        Frame::<T>::room(free)
            + Charted::room(chart, batch)
            + Probe::<T>::room(free, batch)
            + free * (free + 12)
    }

    pub(super) fn new(chart: Chart<'a, T>, batch: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let free = chart.parameters.free();
        let ones = arena.take(free)?;
        ones.fill(T::one());
        Ok(Self {
            frame: Frame::new(ones, ones, arena)?,
            charted: Charted::new(chart, batch, arena)?,
            probe: Probe::new(free, batch, arena)?,
            here: [Derivatives::new(free, arena)?, Derivatives::new(free, arena)?],
            there: [Derivatives::new(free, arena)?, Derivatives::new(free, arena)?],
            step: arena.take(free)?,
            displacement: arena.take(free)?,
            origin: arena.take(free)?,
            curvature: Square::new(arena.take(free * free)?, free),
            ones,
            is_shaped: false,
            is_damped: false,
            spent: 0,
        })
    }

    /// Goes to `point`, with the axes of `shape`.
    pub(super) fn start(&mut self, point: &[T], shape: &Frame<'_, T>) {
        self.frame.copy_from(shape);
        copy(self.frame.centre, point);
        (self.is_shaped, self.is_damped, self.spent) = (true, false, 0);
    }

    pub(super) fn forget_axes(&mut self) {
        self.frame.align(self.ones);
        self.is_shaped = false;
    }

    /// The values at `point`, or else at the current point.
    pub(super) fn values(&mut self, point: Option<&[T]>) -> &[T] {
        self.charted.values(point.unwrap_or(self.frame.centre))
    }

    /// The log-likelihood where it is.
    pub(super) fn height(&mut self, likelihood: &mut dyn Target<T>) -> T {
        likelihood.log_density(self.values(None)).or_impossible()
    }

    pub(super) fn climb(
        &mut self,
        likelihood: &mut dyn Target<T>,
        constraints: Constraints<'_, T>,
        rule: StoppingRule<T>,
    ) -> LocalMaximum<T> {
        let (mut height, mut damping, mut stalls) = (-T::INFINITY, T::NAN, 0);
        let (mut converged, mut halfway) = (false, -T::INFINITY);
        let pin = |frame: &mut Frame<'_, T>| {
            constraints.pin.map(|(coordinate, value)| put(frame.centre, coordinate, value))
        };
        pin(&mut self.frame);
        for iteration in 0..rule.iterations {
            let before = height;
            if self.is_shaped {
                let ending;
                (height, ending) =
                    self.ascend(likelihood, constraints, rule.tolerance / T::of(MISTRUST), rule.hope);
                converged = ending == Ending::Hopeless
                    || ending == Ending::Converged && !(height > rule.confirmed_above);
                if ending != Ending::Failed {
                    // So little that a flat direction gets a step of about its spread.
                    damping = dot(self.step, self.step).sqrt().max(T::of(LEAST_DAMPING)).min(damping);
                }
            } else {
                height = self.charted.objective(likelihood, constraints).log_density(self.frame.centre);
            }
            if converged || !height.is_finite() {
                break;
            }
            let ascent = self.iterate(likelihood, constraints, height, &mut damping);
            let rounding = rounding(height);
            height = ascent.log_density;
            stalls = if height - before > rounding { 0 } else { stalls + 1 };
            // A plateau can be climbed for ever, for a gain that rounding hides.
            halfway = if iteration == rule.iterations / 2 { height } else { halfway };
            converged = ascent.promise < rule.tolerance.max(rounding)
                || stalls == Self::MOST_STALLS
                || is_hopeless(height, ascent.promise, rule.hope)
                || iteration + 1 == rule.iterations
                    && height - halfway < T::of(SAME_HEIGHT) + T::of(ROUNDINGS) * rounding;
            if converged {
                break;
            }
        }
        pin(&mut self.frame);
        LocalMaximum { height, converged }
    }

    /// Whether the current point, where the Lagrangian with this `multiplier` has no slope, can be bettered.
    pub(super) fn is_on_saddle(
        &mut self,
        likelihood: &mut dyn Target<T>,
        penalty: Penalty<'_, T>,
        multiplier: T,
    ) -> bool {
        let penalty = Penalty { target: self.here[1].value + multiplier / penalty.weight, ..penalty };
        let (constraints, height) = (
            Constraints { pin: None, penalty: Some(penalty) },
            self.here[0].value - penalty.cost(self.here[1].value),
        );
        !(self.iterate(likelihood, constraints, height, &mut T::of(FLATTEST)).promise
            < T::of(PROFILE_TOLERANCE))
    }

    /// One iteration of Newton's method, from this `height`.
    fn iterate(
        &mut self,
        likelihood: &mut dyn Target<T>,
        constraints: Constraints<'_, T>,
        height: T,
        damping: &mut T,
    ) -> Ascent<T> {
        copy(self.origin, self.frame.centre);
        if self.is_shaped {
            self.add_penalty(constraints, T::one());
        }
        let Self { charted, frame, probe, there, step, displacement, curvature, ones, .. } = self;
        let mut newton =
            Newton { frame, probe, curvature, slope: step, along: displacement, spread: ones, damping };
        let measured = newton.measure_by_gradients(
            height,
            &mut |Newton { frame, probe, curvature, slope, along, .. }, span| {
                charted.measure_curvature(
                    likelihood,
                    constraints,
                    (frame, probe),
                    (there, along, span),
                    (slope, curvature),
                )
            },
        );
        let objective = &mut charted.objective(likelihood, constraints);
        let ascent = if measured.is_some() {
            newton.advance(objective, height, true)
        } else {
            newton.iterate(objective, height, true)
        };
        self.add_penalty(constraints, -T::one());
        (self.is_shaped, self.is_damped, self.spent) = (true, !ascent.shape_settled, 0);
        ascent
    }

    /// Gives the frame the curvature that the penalty has at the `origin`, or with a `sign` of -1 takes it away.
    fn add_penalty(&mut self, Constraints { pin, penalty }: Constraints<'_, T>, sign: T) {
        let Some(Penalty { function, weight, .. }) = penalty else { return };
        let [change, normal] = &mut self.there;
        self.charted.measure_function(function, pin, (&self.frame, &mut self.probe), self.origin, normal);
        let length = dot(normal.slopes, normal.slopes);
        // What is left may be lost in the penalty's own, or not be concave.
        let curvature = (T::one() + sign * weight * length).max(T::of(FLATTEST));
        let factor = (T::one() / curvature.sqrt() - T::one()) / length;
        if factor.is_finite() {
            copy(change.slopes, normal.slopes);
            scale(change.slopes, factor);
            self.frame.stretch(change.slopes, normal.slopes, self.displacement, &mut []);
        }
    }
}
