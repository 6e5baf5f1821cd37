//! Random walks with steps that the user sets.

use super::{Context, Move, Proposal};
use crate::math::Real;
use crate::math::slices::{at, put};
use crate::persist::persist_fields;

/// A normal random walk, with one standard deviation for each coordinate.
#[derive(Clone, Debug)]
pub struct RandomWalk<'a, T> {
    steps: &'a [T],
    /// The coordinate that moves next, if they take turns.
    turn: Option<usize>,
}

persist_fields!(RandomWalk<'_, T>: turn; steps);

impl<'a, T: Real> RandomWalk<'a, T> {
    /// Moves all coordinates in every step.
    pub fn joint(steps: &'a [T]) -> Self {
        Self { steps, turn: None }
    }

    /// Moves one coordinate a step, each in turn.
    pub fn one_at_a_time(steps: &'a [T]) -> Self {
        Self { steps, turn: Some(0) }
    }
}

impl<T: Real> Proposal<T> for RandomWalk<'_, T> {
    fn propose(&mut self, from: &[T], to: &mut [T], context: &mut Context<'_, T>) -> Move<T> {
        let moving = self.turn.map_or(0..from.len(), |turn| turn..turn + 1);
        self.turn = self.turn.map(|_| if moving.end < from.len() { moving.end } else { 0 });
        for index in moving {
            put(to, index, at(from, index) + at(self.steps, index) * context.stream.normal());
        }
        Move::symmetric()
    }
}
