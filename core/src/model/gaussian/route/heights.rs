//! Pruning with scalar messages, for a process whose transitions take exponentials.
//!
//! A message follows the path down to its nearest observation, and what a branch adds to its variance
//! is the difference between two such paths. So a merge needs the transition along one path, and along
//! the other's excess. Where tips are level, a short series gives the second.

use super::scalar::{Column, Regime};
use crate::bffg::{Evidence, ScalarMessage, swap_unless};
use crate::math::Lanes;
use crate::model::gaussian::process::{Fork, Process, ProcessParameter, level_tolerance};
use crate::tree::{Plan, Side};

/// Paths do not wait for messages, so those of so many merges are found first. A processor overlaps the
/// steps of two short loops far better than those of one long one.
const AHEAD: usize = 32;

/// A value, a variance, the part of that which was gained along the path, and the length of the path.
type Slot<L> = [L; 4];

/// The scratch for so many slots. One more comes first, with the empty path of an observation.
pub(super) fn scratch(slots: usize) -> usize {
    (slots + 1) * 4
}

/// The paths below a merge.
#[derive(Clone, Copy)]
struct Paths<L: Lanes> {
    time: L,
    excess_time: L,
    excess_decay: L,
    /// Where the left one is the shorter, unless they are level.
    stay: Option<L::Mask>,
}

/// The message that reaches the root, from the observations that `read` gives in turn.
#[cfg_attr(optimised, inline(always))]
pub(super) fn prune<L: Lanes, P: Process, const C: usize>(
    &Column { base: Regime { parameter, rate, .. }, .. }: &Column<'_, L, C>,
    plan: &Plan<'_, L::Real>,
    scratch: &mut [L],
    mut read: impl FnMut() -> Option<([L; C], L)>,
    evidence: &mut Evidence<L>,
) -> Option<ScalarMessage<L, C>> {
    let slots: &mut [Slot<L>] = scratch.as_chunks_mut().0;
    *slots.first_mut()? = [L::zero(); 4];
    // That of a side at the top of its branch, where its path has `gained` so much.
    let mut message = inlined!(|side: Side<L::Real>, slots: &[Slot<L>], gained: L| {
        let (value, variance) = match side.slot {
            Some(slot) => {
                slots.get(slot + 1).map(inlined!(|own: &Slot<L>| (own[0], own[1] + (gained - own[2]))))?
            }
            None => read().map(inlined!(|(values, variance): ([L; C], L)| (values[0], variance + gained)))?,
        };
        Some(ScalarMessage { values: [value], variance, slope: None })
    });
    let (mut ahead, mut steps) = (plan.steps(), plan.steps());
    let mut found =
        [Paths { time: L::zero(), excess_time: L::zero(), excess_decay: L::zero(), stay: None }; AHEAD];
    while steps.len() > 0 {
        for (paths, (into, sides)) in found.iter_mut().zip(&mut ahead) {
            *paths = follow::<L, P>(parameter, into, sides, slots)?;
        }
        for (paths, (into, [left, right])) in found.iter().zip(&mut steps) {
            let gained = rate * paths.time;
            let (mut near, mut far) = (message(left, slots, gained)?, message(right, slots, gained)?);
            if let Some(stay) = paths.stay {
                swap_unless(stay, &mut near.values[0], &mut far.values[0]);
                swap_unless(stay, &mut near.variance, &mut far.variance);
            }
            far.variance += rate * paths.excess_time;
            near.blend(far, P::PULLS.then_some(paths.excess_decay), evidence);
            let slot = slots.get_mut(into + 1)?;
            (slot[0], slot[1], slot[2]) = (near.values[0], near.variance, gained);
        }
    }
    let whole = P::fork(parameter, L::zero(), height(plan.top(), slots)?, L::zero(), true)?;
    let ScalarMessage { values: [value], variance, .. } = message(plan.top(), slots, rate * whole.time)?;
    Some(ScalarMessage { values: [value; C], variance, slope: P::PULLS.then_some(whole.decay) })
}

/// The length of the path from the top of a side's branch. It is the same in all lanes.
#[cfg_attr(optimised, inline(always))]
fn height<L: Lanes>(side: Side<L::Real>, slots: &[Slot<L>]) -> Option<L> {
    Some(slots.get(side.slot.map_or(0, |slot| slot + 1))?[3] + L::splat(side.branch.length))
}

#[cfg_attr(optimised, inline(always))]
fn follow<L: Lanes, P: Process>(
    parameter: ProcessParameter<L>,
    into: usize,
    [left, right]: [Side<L::Real>; 2],
    slots: &mut [Slot<L>],
) -> Option<Paths<L>> {
    let (start, mut shorter, other) =
        (L::splat(left.branch.start), height(left, slots)?, height(right, slots)?);
    let (excess, mut stay) = (other - shorter, None);
    let Fork { time, excess_time, excess_decay, .. } =
        if L::any((shorter * level_tolerance()).below(excess.abs())) {
            (stay, shorter) = (Some(shorter.at_most(other)), shorter.min(other));
            P::fork(parameter, start, shorter, excess.abs(), false)?
        } else {
            P::fork(parameter, start, shorter, excess, true)?
        };
    slots.get_mut(into + 1)?[3] = shorter;
    Some(Paths { time, excess_time, excess_decay, stay })
}
