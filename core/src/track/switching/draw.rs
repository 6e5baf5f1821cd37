//! A draw of a track's whole sequence of states.

use super::{Switching, WEIGHT};
use crate::math::Real;
use crate::math::slices::put;
use crate::random::Stream;

impl<T: Real> Switching<T> {
    /// Goes back through the tape that a gradient has left in `scratch`, and at each merge picks one branch by
    /// its weight. For each frame in turn, `states` gets 1 for the state that is drawn and 0 for the others.
    pub(crate) fn draw(&self, scratch: &[T], stream: &mut Stream, states: &mut [T]) -> Option<()> {
        let (tape, last) =
            (scratch.get(2 * self.kept()..)?, states.len().checked_div(self.states)?.checked_sub(1)?);
        let ends = tape.get(last * self.block() + 1..)?.as_chunks::<7>().0.get(..self.count(last as u32))?;
        let mut sequence = pick(ends.iter().map(|own| own[WEIGHT]), stream);
        states.fill(T::zero());
        for earlier in (0..last).rev() {
            let frame = self.frame(tape, earlier as u32)?;
            let merged = frame.branches.iter().skip(sequence).step_by(frame.after.len().max(1));
            let branch = sequence + frame.after.len() * pick(merged.map(|own| own[WEIGHT]), stream);
            put(states, (earlier + 1) * self.states + branch.checked_rem(self.states)?, T::one());
            sequence = branch.checked_div(self.states)?;
        }
        put(states, sequence, T::one());
        Some(())
    }
}

/// The place of one of the `weights`, in proportion to them.
fn pick<T: Real>(weights: impl Iterator<Item = T> + Clone, stream: &mut Stream) -> usize {
    let mut left = stream.uniform::<T>() * weights.clone().fold(T::zero(), |sum, own| sum + own);
    let last = weights.clone().count().saturating_sub(1);
    let mut rests = weights.map(|weight| {
        left -= weight;
        left
    });
    rests.position(|rest| rest <= T::zero()).unwrap_or(last)
}
