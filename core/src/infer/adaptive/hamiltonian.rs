//! Hamiltonian moves on finite differences.
//!
//! The leapfrog map is reversible and keeps volume for any force that depends on position alone, so
//! an error in the differences costs acceptance, never correctness.

use crate::infer::frame::Frame;
use crate::infer::probe::Probe;
use crate::infer::{Context, Move};
use crate::math::Real;
use crate::math::slices::{at, dot, put};

/// About a quarter of an orbit of a standard normal, which ends independent of where it began.
const DURATION: f64 = 1.8;
const MOST_LEAPS: usize = 24;
/// The span of a difference, in axis lengths.
const REACH: f64 = 0.03;

/// The storage of one trajectory.
pub(super) struct Leapfrog<'s, 'a, T> {
    pub(super) frame: &'s Frame<'a, T>,
    pub(super) probe: &'s mut Probe<'a, T>,
    /// Standard normal at the start.
    pub(super) momentum: &'s mut [T],
}

impl<T: Real> Leapfrog<'_, '_, T> {
    /// Moves `position` along a trajectory in leaps of about `size`.
    pub(super) fn propose(&mut self, position: &mut [T], size: T, context: &mut Context<'_, T>) -> Move<T> {
        let leaps = ((T::of(DURATION) / size).to_count() + 1).min(MOST_LEAPS);
        // A short leap now and then gets the chain out of a narrow place.
        let size = size * (T::of(0.4) + context.stream.uniform());
        let forward = self.log_momentum_density();
        let mut log_density = self.kick(position, size * T::of(0.5), context);
        for leap in 1..=leaps {
            if !log_density.is_finite() {
                return Move::symmetric().evaluated(-T::INFINITY);
            }
            self.frame.shift(position, size, self.momentum);
            log_density = self.kick(position, if leap < leaps { size } else { size * T::of(0.5) }, context);
        }
        Move::new(forward, self.log_momentum_density()).evaluated(log_density)
    }

    /// Adds `duration` times the force to the momentum. Returns the log density at `position`.
    fn kick(&mut self, position: &[T], duration: T, context: &mut Context<'_, T>) -> T {
        let (frame, reach, mut middle) = (self.frame, T::of(REACH), T::NAN);
        self.probe.around(
            context.target,
            position,
            position.len() + 1,
            &mut |index, point| {
                if let Some(axis) = index.checked_sub(1) {
                    frame.slide(point, axis, reach);
                }
            },
            &mut |index, density| match index.checked_sub(1) {
                None => middle = density,
                Some(axis) => {
                    // The last term undoes the bias of a one-sided difference at unit curvature.
                    let force = (density - middle) / reach + reach * T::of(0.5);
                    put(self.momentum, axis, at(self.momentum, axis) + duration * force);
                }
            },
        );
        middle
    }

    fn log_momentum_density(&self) -> T {
        T::of(-0.5) * dot(self.momentum, self.momentum)
    }
}
