//! A damped Newton method, which climbs a target and learns its shape.
//!
//! Differences, of densities or of gradients, are taken along the axes of a [`Frame`], and each iteration reshapes those axes so
//! that the curvature along them is 1. So steps suit the target in any units, and at the top the
//! frame is the Laplace approximation. Damping, in the manner of Levenberg and Marquardt, keeps
//! early steps off the plateaus where a weak curvature would send them.

use super::Target;
use super::frame::Frame;
use super::probe::Probe;
use crate::math::Real;
use crate::math::slices::{Square, at, dot, put, scale};

/// The span of a difference in axis lengths, where rounding allows one so short.
const REACH: f64 = 2e-3;
/// That of a difference of gradients, which loses half as many digits.
const GRADIENT_REACH: f64 = 1e-5;
/// Along an axis with more curvature than this, a difference reaches past where the target is nearly quadratic.
pub(super) const TOO_CURVED: f64 = 100.0;
/// A second derivative above this along an axis shows a saddle, and is no rounding error.
pub(super) const SADDLE: f64 = 0.01;
/// The multiples of a Newton step that are tried: 4, 2, 1, 1/2, 1/4, and then a quarter each time.
const TRIALS: usize = 8;
/// How often axes are shortened, and how often damping is raised, before giving up.
const MOST_RETRIES: usize = 40;
/// Without any, the axes of a flat direction would grow for ever.
pub(super) const LEAST_DAMPING: f64 = 1e-9;

/// The storage of one iteration, borrowed from whoever iterates.
pub(super) struct Newton<'s, 'a, T> {
    pub(super) frame: &'s mut Frame<'a, T>,
    pub(super) probe: &'s mut Probe<'a, T>,
    /// Minus the second derivatives along the axes, below the diagonal; their factor on and above it.
    pub(super) curvature: &'s mut Square<'a, T>,
    pub(super) slope: &'s mut [T],
    /// At first the density one reach along each axis, then the curvature along it.
    pub(super) along: &'s mut [T],
    /// For each coordinate, a distance over which the target may change its character.
    pub(super) spread: &'s [T],
    /// The curvature that is added to each coordinate, in units of its spread. NaN at the start.
    pub(super) damping: &'s mut T,
}

/// What an iteration achieved.
pub(super) struct Ascent<T> {
    /// The log density at the frame's new centre.
    pub(super) log_density: T,
    /// Whether the frame has the target's shape: cross terms were measured, the axes hardly had to
    /// change, and less damping would hardly change them.
    pub(super) shape_settled: bool,
    /// About how much there was left to gain, before the step.
    pub(super) promise: T,
}

/// In many dimensions cross terms cost far more than the rest, so one iteration in this many
/// measures them.
pub(super) fn cross_period(dimension: usize) -> u32 {
    1 + dimension as u32 / 16
}

/// The span of a difference around a point with this log density.
pub(super) fn reach<T: Real>(log_density: T) -> T {
    T::of(REACH).max((log_density.abs() * T::EPSILON * T::of(1e3)).sqrt())
}

/// The gain that rounding may hide at this log density.
pub(super) fn rounding<T: Real>(log_density: T) -> T {
    (T::one() + log_density.abs()) * T::EPSILON * T::of(16.0)
}

impl<T: Real> Newton<'_, '_, T> {
    /// Moves the frame's centre, where the target has `log_density`, uphill. Cross terms cost d²/2
    /// evaluations; unless they are asked for, those that shaped the frame are assumed to hold.
    pub(super) fn iterate(&mut self, target: &mut dyn Target<T>, log_density: T, cross: bool) -> Ascent<T> {
        let reach = reach(log_density);
        let _ = (0..MOST_RETRIES / 4).any(|_| {
            let (along, curvature) = (&mut *self.along, &mut *self.curvature);
            let receive = &mut |axis, own, ahead| {
                curvature.set(axis, axis, own);
                put(along, axis, ahead);
            };
            self.probe.along_axes(
                target,
                (self.frame, self.frame.centre),
                (Some(log_density), reach),
                self.slope,
                receive,
            );
            self.shorten_axes(T::of(TOO_CURVED))
        });
        if cross {
            self.measure_cross_terms(target, log_density, reach);
        }
        self.advance(target, log_density, cross)
    }

    /// Has `measure` write the slope and the curvature, from gradients this far apart, until the axes are
    /// short enough for that. `None` if it has no gradients.
    pub(super) fn measure_by_gradients(
        &mut self,
        log_density: T,
        measure: &mut dyn FnMut(&mut Self, T) -> Option<()>,
    ) -> Option<()> {
        let span = T::of(GRADIENT_REACH).max((log_density.abs() * T::EPSILON).sqrt());
        for _ in 0..MOST_RETRIES / 4 {
            measure(self, span)?;
            if self.shorten_axes(T::of(TOO_CURVED) * (T::of(REACH) / span).max(T::one())) {
                break;
            }
        }
        Some(())
    }

    /// The rest of an iteration, once slope and curvature are measured.
    pub(super) fn advance(&mut self, target: &mut dyn Target<T>, log_density: T, cross: bool) -> Ascent<T> {
        let mut steepness = T::zero();
        for i in 0..self.frame.dimension() {
            let (curvature, slope) = (self.curvature.get(i, i), at(self.slope, i));
            put(self.along, i, curvature);
            // On a saddle the slope is 0, and the climb needs a push.
            if curvature < T::of(-SADDLE) && slope * slope < T::of(-SADDLE) * curvature {
                let push = (T::of(-SADDLE) * curvature).sqrt();
                put(self.slope, i, if slope < T::zero() { -push } else { push });
            }
            steepness += at(self.slope, i) * at(self.slope, i) / self.overlap(i, i);
        }
        if self.damping.is_nan() {
            // The first step is then at most about a spread long.
            *self.damping = steepness.sqrt().max(T::of(LEAST_DAMPING));
        }
        let factored = (0..MOST_RETRIES).any(|_| {
            let factored = self.factor(cross);
            *self.damping *= if factored { T::one() } else { T::of(4.0) };
            factored
        });
        if !factored {
            *self.damping = T::NAN;
            return Ascent { log_density, shape_settled: false, promise: T::INFINITY };
        }
        let shape_settled = self.reshape() && cross;
        // Heavy damping hides how much a longer step would gain.
        let promise = T::of(0.5) * dot(self.slope, self.slope) * self.damping.max(T::one());
        Ascent { log_density: self.search_line(target, log_density), shape_settled, promise }
    }

    /// Shortens each axis that has more than the `most` curvature. Returns whether there was none.
    fn shorten_axes(&mut self, most: T) -> bool {
        let mut trusted = true;
        for axis in 0..self.frame.dimension() {
            let curvature = self.curvature.get(axis, axis).abs();
            if !(curvature < most) {
                // A wall exaggerates curvature, so an axis shrinks by at most a hundredfold.
                let shrink = if curvature < T::of(1e4) { T::one() / curvature.sqrt() } else { T::of(0.01) };
                scale(self.frame.axes.row_mut(axis), shrink);
                put(self.slope, axis, T::zero());
                self.curvature.set(axis, axis, T::one());
                trusted = false;
            }
        }
        trusted
    }

    fn measure_cross_terms(&mut self, target: &mut dyn Target<T>, middle: T, reach: T) {
        let frame = &*self.frame;
        let (mut placed, mut received) = (Pairs::default(), Pairs::default());
        self.probe.around(
            target,
            frame.centre,
            frame.dimension() * frame.dimension().saturating_sub(1) / 2,
            &mut |_, point| {
                let (i, j) = placed.next();
                frame.slide(point, i, reach);
                frame.slide(point, j, reach);
            },
            &mut |_, density| {
                let (i, j) = received.next();
                let cross = ((at(self.along, i) - middle) + (at(self.along, j) - density)) / (reach * reach);
                self.curvature.set(j, i, if cross.is_finite() { cross } else { T::zero() });
            },
        );
    }

    /// The inner product of two axes, with each coordinate in units of its spread.
    fn overlap(&self, i: usize, j: usize) -> T {
        let terms = self.frame.axes.row(i).iter().zip(self.frame.axes.row(j)).zip(self.spread).skip(i.max(j));
        terms.fold(T::zero(), |sum, ((&one, &other), &spread)| sum + (one / spread) * (other / spread))
    }

    /// Writes the upper triangular U for which U U' is the damped curvature, if there is one.
    fn factor(&mut self, cross: bool) -> bool {
        let size = self.frame.dimension();
        for j in (0..size).rev() {
            for i in (0..=j).rev() {
                let measured = if i == j { at(self.along, i) } else { self.curvature.get(j, i) };
                let mut rest =
                    if i == j || cross { measured + *self.damping * self.overlap(i, j) } else { T::zero() };
                for k in j + 1..size {
                    rest -= self.curvature.get(i, k) * self.curvature.get(j, k);
                }
                self.curvature.set(i, j, if i == j { rest.sqrt() } else { rest / self.curvature.get(j, j) });
            }
            if !(self.curvature.get(j, j) > T::zero()) {
                return false;
            }
        }
        true
    }

    /// Multiplies the axes and the slope by the inverse of U. Returns whether the shape has settled.
    fn reshape(&mut self) -> bool {
        let mut settled = true;
        for last in (0..self.frame.dimension()).rev() {
            let shrink = T::one() / self.curvature.get(last, last);
            scale(self.frame.axes.row_mut(last), shrink);
            put(self.slope, last, at(self.slope, last) * shrink);
            for i in 0..last {
                self.frame.axes.add_later_row(i, -self.curvature.get(i, last), last);
                put(self.slope, i, at(self.slope, i) - self.curvature.get(i, last) * at(self.slope, last));
            }
            let undamped = *self.damping * self.overlap(last, last) < T::of(0.2)
                || *self.damping <= T::of(LEAST_DAMPING);
            settled &= T::of(0.5) < shrink && shrink < T::of(2.0) && undamped;
        }
        settled
    }

    /// With unit curvature the Newton step is the slope. Moves to the best of several multiples of
    /// it, and damps the next step the more, the shorter this one had to be.
    fn search_line(&mut self, target: &mut dyn Target<T>, middle: T) -> T {
        let (frame, slope) = (&*self.frame, &*self.slope);
        let length = |trial: usize| T::of(4.0) / T::from_count(1 << (trial + trial.saturating_sub(4)));
        let (mut best, mut best_length) = (middle, T::zero());
        self.probe.around(
            target,
            frame.centre,
            TRIALS,
            &mut |trial, point| frame.shift(point, length(trial), slope),
            &mut |trial, density| {
                if density > best {
                    (best, best_length) = (density, length(trial));
                }
            },
        );
        // At the top, a step fails only because its gain is lost in rounding.
        let at_top = dot(slope, slope) < (T::one() + middle.abs()) * T::EPSILON * T::of(1e3);
        let change = if at_top || best_length >= T::one() {
            T::of(0.1)
        } else {
            T::of(0.5) / best_length.max(T::of(0.01))
        };
        *self.damping = (*self.damping * change).max(T::of(LEAST_DAMPING));
        if best_length > T::zero() {
            self.frame.advance(best_length, slope);
        }
        best
    }
}

/// The pairs i < j, ordered by j.
#[derive(Default)]
struct Pairs {
    i: usize,
    j: usize,
}

impl Pairs {
    fn next(&mut self) -> (usize, usize) {
        if self.i == self.j {
            (self.i, self.j) = (0, self.j + 1);
        }
        self.i += 1;
        (self.i - 1, self.j)
    }
}
