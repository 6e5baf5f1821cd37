//! Newton's method on finite differences, which climbs a target and learns its shape.
//!
//! Differences are taken along the axes of a [`Frame`], and each iteration reshapes those axes so
//! that the curvature along them is 1. So steps suit the target in any units, and at the top the
//! frame is the Laplace approximation.

use super::Target;
use super::frame::Frame;
use super::probe::Probe;
use crate::math::Real;
use crate::math::slices::{Square, at, copy, dot, put, scale};

/// The lengths tried along a Newton step, as multiples of it, each half or a quarter of the last.
const TRIALS: usize = 8;
/// Flatter directions count as this curved, so an axis grows at most fourfold in an iteration.
const LEAST_CURVATURE: f64 = 1.0 / 16.0;
/// Along a more curved axis the differences reached too far to say anything of cross terms.
const MOST_TRUSTED_CURVATURE: f64 = 100.0;
/// An axis shrinks at most a hundredfold in an iteration, since walls exaggerate curvature.
const MOST_CURVATURE: f64 = 1e4;

/// The storage of one iteration, borrowed from whoever iterates.
pub(super) struct Newton<'s, 'a, T> {
    pub(super) frame: &'s mut Frame<'a, T>,
    pub(super) probe: &'s mut Probe<'a, T>,
    /// Minus the second derivatives along the axes, in the upper triangle.
    pub(super) curvature: &'s mut Square<'a, T>,
    pub(super) slope: &'s mut [T],
    pub(super) ahead: &'s mut [T],
}

/// What an iteration achieved.
pub(super) struct Ascent<T> {
    /// The log density at the frame's new centre.
    pub(super) log_density: T,
    /// Whether cross terms were measured, and the axes hardly had to change.
    pub(super) shape_settled: bool,
}

impl<T: Real> Newton<'_, '_, T> {
    /// Moves the frame's centre, where the target has `log_density`, uphill. Differences span
    /// `reach` axis lengths. Cross terms cost d²/2 evaluations, so the caller may skip them.
    pub(super) fn iterate(
        &mut self,
        target: &mut dyn Target<T>,
        log_density: T,
        reach: T,
        cross: bool,
    ) -> Ascent<T> {
        // Second differences must stand well above the rounding error of the density.
        let reach = reach.raised_to((log_density.abs() * T::EPSILON * T::of(1e3)).sqrt());
        let cross = self.measure_axes(target, log_density, reach) && cross;
        if cross {
            self.measure_cross_terms(target, log_density, reach);
        }
        let shape_settled = self.reshape() && cross;
        Ascent { log_density: self.search_line(target, log_density), shape_settled }
    }

    /// Slope and curvature along each axis. Returns whether all of them can be trusted.
    fn measure_axes(&mut self, target: &mut dyn Target<T>, middle: T, reach: T) -> bool {
        let (frame, mut trusted) = (&*self.frame, true);
        self.curvature.clear();
        self.probe.around(
            target,
            frame.centre,
            2 * frame.dimension(),
            &mut |index, point| frame.slide(point, index / 2, if index % 2 == 0 { reach } else { -reach }),
            &mut |index, density| {
                let axis = index / 2;
                if index % 2 == 0 {
                    return put(self.ahead, axis, density);
                }
                let (rise, fall) = (at(self.ahead, axis) - middle, middle - density);
                let (mut slope, mut curvature) =
                    ((rise + fall) / (reach + reach), (fall - rise) / (reach * reach));
                trusted &= curvature.abs() < T::of(MOST_TRUSTED_CURVATURE);
                if !curvature.is_finite() {
                    (slope, curvature) = (T::zero(), T::of(MOST_TRUSTED_CURVATURE));
                } else if curvature.abs() > T::of(MOST_CURVATURE) {
                    // The slope shrinks in proportion, so that the step along this axis is kept.
                    (slope, curvature) =
                        (slope * T::of(MOST_CURVATURE) / curvature.abs(), T::of(MOST_CURVATURE));
                }
                put(self.slope, axis, slope);
                self.curvature.set(axis, axis, curvature);
            },
        );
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
                let cross = ((at(self.ahead, i) - middle) + (at(self.ahead, j) - density)) / (reach * reach);
                self.curvature.set(i, j, if cross.is_finite() { cross } else { T::zero() });
            },
        );
    }

    /// Eliminates the curvature from the last axis to the first, applying each operation to the
    /// axes and the slope too. Pivots are raised where the target is not concave, in the manner of
    /// Gill and Murray. Returns whether every pivot was already near 1.
    fn reshape(&mut self) -> bool {
        let mut settled = true;
        for last in (0..self.frame.dimension()).rev() {
            let size = |i: usize| self.curvature.get(i, i).abs().raised_to(T::of(LEAST_CURVATURE));
            let pivot = (0..last).fold(size(last), |pivot, i| {
                pivot.raised_to(self.curvature.get(i, last) * self.curvature.get(i, last) / size(i))
            });
            settled &= T::of(0.25) < pivot && pivot < T::of(4.0);
            let shrink = T::one() / pivot.sqrt();
            scale(self.frame.axes.row_mut(last), shrink);
            put(self.slope, last, at(self.slope, last) * shrink);
            for i in 0..last {
                put(self.ahead, i, self.curvature.get(i, last) * shrink);
            }
            for i in (0..last).filter(|&i| at(self.ahead, i) != T::zero()) {
                let factor = at(self.ahead, i);
                self.frame.axes.add_later_row(i, -factor, last);
                put(self.slope, i, at(self.slope, i) - factor * at(self.slope, last));
                for j in i..last {
                    self.curvature.set(i, j, self.curvature.get(i, j) - factor * at(self.ahead, j));
                }
            }
        }
        settled
    }

    /// With unit curvature the Newton step is the slope. Moves to the best of several multiples.
    fn search_line(&mut self, target: &mut dyn Target<T>, middle: T) -> T {
        let (frame, slope) = (&*self.frame, &*self.slope);
        let (mut best, mut best_length, mut longest) = (middle, T::zero(), T::of(4.0));
        // Far from the top, even the shortest trial can overshoot.
        while best_length == T::zero() && longest * longest * dot(slope, slope) > T::EPSILON {
            let length = |trial: usize| longest / T::from_count(1 << (trial + trial.saturating_sub(4)));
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
            longest = length(TRIALS);
            if longest * longest * dot(slope, slope) < T::of(1e-2) {
                break;
            }
        }
        if best_length > T::zero() {
            copy(self.ahead, frame.centre);
            frame.shift(self.ahead, best_length, slope);
            copy(self.frame.centre, self.ahead);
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
