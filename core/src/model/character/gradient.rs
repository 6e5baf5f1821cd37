//! The gradient of a character's likelihood.

use super::{CharacterLikelihood, Rates, indicate};
use crate::Arena;
use crate::bffg::JumpGradient;
use crate::infer::LaneDensity;
use crate::math::slices::{at, copy, part, part_mut, put};
use crate::math::{Lanes, Real};
use crate::tree::Side;

impl<T: Real> CharacterLikelihood<'_, T> {
    /// A message for each merge, a posterior for each slot, and one vector.
    fn vectors(&self) -> [usize; 3] {
        [self.data.plan.merges.len(), self.slots, 1].map(|count| count * usize::from(self.model.states))
    }

    pub(super) fn descent_room(&self) -> usize {
        let [messages, slots, one] = self.vectors();
        self.scratch()
            + messages
            + slots
            + 2 * one
            + JumpGradient::<T>::room(one, self.model.rates == Rates::Equal)
    }

    /// Prunes, and then adds the derivatives along each branch to `gradient`.
    #[inline(never)]
    pub(super) fn descend<L: Lanes<Real = T>>(
        &self,
        values: &[L],
        gradient: &mut [L],
        scratch: &mut [L],
    ) -> Option<L> {
        let ([messages, slots, states], mut arena) = (self.vectors(), Arena::new(scratch));
        let [messages, slots, child, observed] =
            [messages, slots, states, states].map(|length| arena.take(length).ok());
        let (messages, slots, child, observed) = (messages?, slots?, child?, observed?);
        let (log_likelihood, jumps, parent) =
            self.prune(values, arena.take(self.scratch()).ok()?, messages)?;
        let (mut messages, mut sets) = (&*messages, self.data.sets);
        L::vectorize(inlined!(|| {
            let storage = arena.rest();
            self.model.descend_root(values, [parent, child], gradient, storage)?;
            let mut sums = JumpGradient::new(jumps, storage)?;
            let mut descend = inlined!(|Side { slot, branch }: Side<T>, parent: &[L], slots: &mut [L]| {
                let (posterior, message, support) = if let Some(slot) = slot {
                    let message = messages.split_off(..states)?;
                    (part_mut(slots, slot * states, states), message, u64::MAX)
                } else {
                    let set = *sets.split_off_last()?;
                    indicate(observed, set);
                    (&mut *child, &*observed, set)
                };
                copy(posterior, parent);
                if branch.length > T::zero() {
                    sums.descend(posterior, message, support, branch.length);
                }
                Some(())
            });
            descend(self.data.plan.top(), parent, slots)?;
            for (into, [left, right]) in self.data.plan.steps().rev() {
                copy(parent, part(slots, into * states, states));
                descend(right, parent, slots)?;
                descend(left, parent, slots)?;
            }
            sums.finish(inlined!(|from, to, derivative| {
                let index = self.model.index(from, to);
                put(gradient, index, at(gradient, index) + derivative);
            }))?;
            Some(log_likelihood)
        }))
    }
}
