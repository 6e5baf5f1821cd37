//! Moves in groups, for a target whose innovations move between them.
//!
//! All candidates of a group are known at its start, so they are evaluated side by side. That holds for local moves
//! too: a centre is drawn around the state, and the candidates around that centre. Given the centre they are independent
//! proposals, and the two steps are alike, so their densities cancel (Tjelmeland 2004).

use super::independent::Reach;
use super::{Adaptive, Kind};
use crate::infer::step_size::StepSize;
use crate::infer::{Context, Move, Tally};
use crate::math::Real;
use crate::math::slices::at;

/// The moves in a group: as many as the widest lanes hold.
pub(super) const GROUP: u32 = 8;
/// While independent proposals do well, one group in this many is local; otherwise every second. Every
/// second of those jumps in one coordinate.
const LOCAL_PERIOD: u32 = 4;

impl<T: Real> Adaptive<'_, T> {
    pub(super) fn propose_in_group(
        &mut self,
        from: &[T],
        to: &mut [T],
        context: &mut Context<'_, T>,
    ) -> Move<T> {
        let (period, group) = (if self.is_poor { 2 } else { LOCAL_PERIOD }, self.turn / GROUP + 1);
        self.last = match group {
            _ if group.is_multiple_of(2 * period) => Kind::Jump,
            _ if group.is_multiple_of(period) => Kind::Walk,
            _ => Kind::Independent,
        };
        if self.turn.is_multiple_of(GROUP) {
            self.independent.begin_group();
            if self.last == Kind::Walk {
                self.independent.centre_group(
                    &self.frame,
                    from,
                    Reach::Frame(self.walk.size()),
                    context.stream,
                    self.z,
                );
            } else if self.last == Kind::Jump {
                self.jumper = if self.jumper + 1 < from.len() { self.jumper + 1 } else { 0 };
                self.independent.centre_group(
                    &self.frame,
                    from,
                    Reach::Along(self.jumper, at(self.spread, self.jumper)),
                    context.stream,
                    self.z,
                );
            }
        }
        self.turn = self.turn.wrapping_add(1);
        self.independent.propose(&self.frame, from, to, context.target, self.z)
    }

    /// Forgets what it has learnt, since the chain has been started again.
    pub(super) fn begin_again(&mut self) {
        self.frame.align(self.spread);
        self.walk =
            StepSize::new(T::one() / T::from_count(self.z.len()).sqrt(), T::of(super::WALK_ACCEPTANCE));
        (self.damping, self.climbing, self.is_poor, self.turn, self.recent) =
            (T::NAN, true, false, 0, Tally::default());
    }
}
