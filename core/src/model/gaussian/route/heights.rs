//! Pruning with scalar messages, for a process whose transitions take exponentials.
//!
//! A message follows the path down to its nearest observation, and what a branch adds to its variance
//! is the difference between two such paths. So a merge needs the transition along one path, and along
//! the other's excess. Where tips are level, a short series gives the second.

use core::marker::PhantomData;

use super::scalar::Column;
use crate::bffg::{Evidence, ScalarMessage, swap_unless};
use crate::math::Lanes;
use crate::model::gaussian::process::{Process, level_tolerance};
use crate::tree::{Branch, Plan, Prune};

/// The elements of a slot: a value, a variance, the length of the path, and the variance gained along it.
pub(super) const SLOT: usize = 4;

/// The message that reaches the root, from the observations that `read` gives in turn.
#[cfg_attr(optimised, inline(always))]
pub(super) fn prune<L: Lanes, P: Process, const C: usize>(
    column: &Column<'_, L, C>,
    plan: &Plan<'_, L::Real>,
    scratch: &mut [L],
    read: impl FnMut() -> Option<([L; C], L)>,
    evidence: &mut Evidence<L>,
) -> Option<ScalarMessage<L, C>> {
    let slots = scratch.as_chunks_mut().0;
    let top = plan.prune(&mut Filter { process: PhantomData::<P>, column, read, slots, evidence })?;
    let path = P::fork(column.base.parameter, L::zero(), top.height, L::zero(), true)?;
    let variance = top.variance + (column.base.rate * path.time - top.gained);
    Some(ScalarMessage { values: [top.value; C], variance, slope: P::PULLS.then_some(path.decay) })
}

struct Filter<'a, L: Lanes, P, R, const C: usize> {
    process: PhantomData<P>,
    column: &'a Column<'a, L, C>,
    read: R,
    slots: &'a mut [[L; SLOT]],
    evidence: &'a mut Evidence<L>,
}

/// The message at the foot of a branch, and the path from its top.
struct Path<L> {
    value: L,
    variance: L,
    /// The variance that the part below the branch has gained.
    gained: L,
    start: L,
    height: L,
}

impl<L: Lanes, P: Process, R: FnMut() -> Option<([L; C], L)>, const C: usize> Prune<L::Real>
    for Filter<'_, L, P, R, C>
{
    type Message = Path<L>;

    #[cfg_attr(optimised, inline(always))]
    fn observation(&mut self, branch: Branch<L::Real>) -> Option<Path<L>> {
        let ((values, variance), start, height) =
            ((self.read)()?, L::splat(branch.start), L::splat(branch.length));
        Some(Path { value: values[0], variance, gained: L::zero(), start, height })
    }

    #[cfg_attr(optimised, inline(always))]
    fn subtree(&mut self, slot: usize, branch: Branch<L::Real>) -> Option<Path<L>> {
        let [value, variance, height, gained] = *self.slots.get(slot)?;
        Some(Path {
            value,
            variance,
            gained,
            start: L::splat(branch.start),
            height: height + L::splat(branch.length),
        })
    }

    #[cfg_attr(optimised, inline(always))]
    fn merge(&mut self, mut near: Path<L>, mut far: Path<L>, slot: usize) -> Option<()> {
        let (base, excess) = (self.column.base, far.height - near.height);
        // Heights are the same in all lanes.
        let fork = if L::any((near.height * level_tolerance()).below(excess.abs())) {
            let stay = near.height.at_most(far.height);
            swap_unless(stay, &mut near.value, &mut far.value);
            swap_unless(stay, &mut near.variance, &mut far.variance);
            swap_unless(stay, &mut near.gained, &mut far.gained);
            swap_unless(stay, &mut near.height, &mut far.height);
            P::fork(base.parameter, near.start, near.height, excess.abs(), false)?
        } else {
            P::fork(base.parameter, near.start, near.height, excess, true)?
        };
        let gained = base.rate * fork.time;
        let message = inlined!(|path: &Path<L>, added: L| ScalarMessage {
            values: [path.value],
            variance: path.variance + added,
            slope: None
        });
        let mut fused = message(&near, gained - near.gained);
        let other = message(&far, gained - far.gained + base.rate * fork.excess_time);
        fused.blend(other, P::PULLS.then_some(fork.excess_decay), self.evidence);
        *self.slots.get_mut(slot)? = [fused.values[0], fused.variance, near.height, gained];
        Some(())
    }
}
