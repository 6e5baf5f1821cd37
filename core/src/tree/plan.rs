//! Pruning a tree by a list of merges.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::math::Real;

/// A path without forks: one edge, or several that nothing observed branches from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Branch<T> {
    /// Which one it is. In a [`Plan`], merge m has the branches 2m and 2m + 1, and the stem comes last.
    pub index: usize,
    /// The depth of its upper end.
    pub start: T,
    /// The time between its ends.
    pub length: T,
    /// Whether it ends in a tip, or in the observations of one node. Those branch no further, so a
    /// model may give them variance of their own.
    pub terminal: bool,
}

/// One step of a [`Plan`]: two messages become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Merge {
    /// For each side a slot, or `OBSERVATION`. If only one is an observation, it is the second.
    pub(super) sides: [u8; 2],
    pub(super) into: u8,
    /// One bit for each side whose branch is terminal.
    pub(super) terminal: u8,
}

/// What comes to a merge from one side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side<T> {
    /// Where its message is kept, unless it is an observation.
    pub(crate) slot: Option<usize>,
    pub(crate) branch: Branch<T>,
}

/// The lengths of the two branches below a [`Merge`], and its depth.
pub type MergeTimes<T> = [T; 3];

/// In place of a slot: the next observation.
pub(super) const OBSERVATION: u8 = u8::MAX;

/// The steps of pruning, for one kind of message. `None` means that data or slots ran out.
pub trait Prune<T> {
    /// What a subtree tells the node above it.
    type Message;

    /// The next observation, pulled back along `branch`.
    fn observation(&mut self, branch: Branch<T>) -> Option<Self::Message>;
    /// The message kept in `slot`, pulled back along `branch`.
    fn subtree(&mut self, slot: usize, branch: Branch<T>) -> Option<Self::Message>;
    /// Fuses two messages at one node, and keeps the result in `slot`.
    fn merge(&mut self, left: Self::Message, right: Self::Message, slot: usize) -> Option<()>;
}

/// The n - 1 merges that join n observations, made by a [`Planner`](super::Planner).
///
/// Pruning reads the observations in order and keeps messages in a few dozen slots, however large
/// the tree is. So it stays in a processor's first cache, and in a microcontroller's RAM.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a, T> {
    /// The merges, in order.
    pub merges: &'a [Merge],
    /// The times of each.
    pub times: &'a [MergeTimes<T>],
    /// The distance from the root to the last merge, or to the only observation.
    pub stem: T,
}

impl Merge {
    /// How many slots `merges` use.
    pub fn slots(merges: &[Self]) -> usize {
        merges.iter().map(|merge| usize::from(merge.into) + 1).max().unwrap_or(0)
    }
}

impl<T: Real> Plan<'_, T> {
    /// The message that reaches the root.
    #[cfg_attr(optimised, inline(always))]
    pub fn prune<P: Prune<T>>(&self, pruner: &mut P) -> Option<P::Message> {
        for (into, [left, right]) in self.steps() {
            let (left, right) = (left.pull_back(pruner)?, right.pull_back(pruner)?);
            pruner.merge(left, right, into)?;
        }
        self.top().pull_back(pruner)
    }

    /// How many branches there are, with the stem.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn branches(&self) -> usize {
        2 * self.merges.len() + 1
    }

    /// Each merge, as the slot of its result and its two sides.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn steps(&self) -> impl DoubleEndedIterator<Item = (usize, [Side<T>; 2])> + ExactSizeIterator {
        self.merges.iter().zip(self.times).enumerate().map(inlined!(|(place, (merge, times)): (
            usize,
            (&Merge, &MergeTimes<T>)
        )| {
            let side = inlined!(|which: usize| {
                let (index, terminal) = (2 * place + which, merge.terminal >> which & 1 != 0);
                Side::new(
                    merge.sides[which],
                    Branch { index, start: times[2], length: times[which], terminal },
                )
            });
            (merge.into.into(), [side(0), side(1)])
        }))
    }

    /// What comes to the root.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn top(&self) -> Side<T> {
        // The stem is terminal if all observations are of one node, and then no other branch is.
        let top = self.merges.last().map_or(OBSERVATION, |merge| merge.into);
        let (index, terminal) = (2 * self.merges.len(), self.merges.iter().all(|merge| merge.terminal == 0));
        Side::new(top, Branch { index, start: T::zero(), length: self.stem, terminal })
    }
}

impl<T> Side<T> {
    #[cfg_attr(optimised, inline(always))]
    fn new(source: u8, branch: Branch<T>) -> Self {
        Self { slot: (source != OBSERVATION).then_some(source.into()), branch }
    }

    #[cfg_attr(optimised, inline(always))]
    fn pull_back<P: Prune<T>>(self, pruner: &mut P) -> Option<P::Message> {
        match self.slot {
            Some(slot) => pruner.subtree(slot, self.branch),
            None => pruner.observation(self.branch),
        }
    }
}
