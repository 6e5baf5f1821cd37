//! Turning a tree and its observed nodes into a [`Plan`].
//!
//! Unobserved parts drop out, chains of edges become one branch, and a polytomy becomes a balanced
//! set of pairs. Merges are listed larger side first, which needs only log2(n) slots. Within each
//! window of that list they are then ordered by height, so that neighbours do not wait for each
//! other and a processor overlaps their divisions.

use super::plan::OBSERVATION;
use super::{Merge, MergeTimes, Plan, Tree};
use crate::math::Real;
use crate::{Error, Result};

const NONE: u32 = u32::MAX;

/// A [`Planner`]'s note on one observation or one merge.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Subtree<T> {
    /// The length of the branch above it.
    length: T,
    depth: T,
    sides: [u32; 2],
    merges: u32,
    /// At first the next in a node's ring of subtrees. Then the place of its first merge. Last its branch.
    link: u32,
    /// At first its height within its window. Then the slot that holds its message.
    mark: u8,
    terminal: bool,
}

/// The storage that planning takes, for n observations.
///
/// ```
/// use rootward_core::tree::{Merge, Planner, Subtree, Tree};
///
/// let tree = Tree::new(&[0, 0, 1, 1, 0], &[0.0, 1.0, 1.0, 1.0, 2.0])?;
/// let (mut order, mut merges, mut times) = ([0; 2], [Merge::default(); 1], [[0.0; 3]; 1]);
/// let planner = Planner {
///     order: &mut order,
///     merges: &mut merges,
///     times: &mut times,
///     indices: &mut [0; 5],
///     subtrees: &mut [Subtree::default(); 3],
/// };
/// // With only nodes 2 and 3 observed, the edge above their parent is the stem.
/// assert_eq!(planner.plan(&tree, &[2, 3], 1)?.stem, 1.0);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Planner<'a, 's, T> {
    /// Receives the n observations' indices, in the order in which the plan reads them.
    pub order: &'s mut [u32],
    /// Receives the n - 1 merges.
    pub merges: &'a mut [Merge],
    /// Receives their n - 1 times.
    pub times: &'a mut [MergeTimes<T>],
    /// Scratch: at least as many as there are nodes, and as there are observations.
    pub indices: &'s mut [u32],
    /// Scratch: 2n - 1.
    pub subtrees: &'s mut [Subtree<T>],
}

impl<'a, T: Real> Planner<'a, '_, T> {
    /// The widest window. A wider one gains no speed, and would need more than 128 slots.
    pub const WIDEST_WINDOW: usize = 64;

    /// Plans the pruning of `tree` for one or more observations, made at the nodes `observed`,
    /// which may repeat. A `window` of 1 needs the fewest slots; a wider one suits cheap messages.
    pub fn plan(self, tree: &Tree<'_, T>, observed: &[u32], window: usize) -> Result<Plan<'a, T>> {
        self.plan_with_edges(tree, observed, window, &mut [])
    }

    /// The same. For each node, `branches` receives the [`Branch::index`](super::Branch::index) that the
    /// edge above it became part of, or `u32::MAX` if it dropped out.
    pub fn plan_with_edges(
        mut self,
        tree: &Tree<'_, T>,
        observed: &[u32],
        window: usize,
        branches: &mut [u32],
    ) -> Result<Plan<'a, T>> {
        let merges = observed.len().checked_sub(1).ok_or(Error::Length { expected: 1, found: 0 })?;
        Error::unless_length(observed.len(), self.order.len())?;
        Error::unless_length(merges, self.merges.len())?;
        Error::unless_length(merges, self.times.len())?;
        Error::unless_length(observed.len() + merges, self.subtrees.len())?;
        let needed = tree.nodes().max(observed.len());
        if self.indices.len() < needed {
            return Err(Error::Room { needed, available: self.indices.len() });
        }
        if let Some(&node) = observed.iter().find(|&&node| node as usize >= tree.nodes()) {
            return Err(Error::Tree { node: node as usize });
        }
        let stem = self
            .join(tree, observed, branches)
            .and_then(|()| self.list(window.clamp(1, Self::WIDEST_WINDOW)))
            .and_then(|()| self.assign_slots())
            .ok_or(Error::Room { needed: self.subtrees.len(), available: NONE as usize })?;
        for branch in branches {
            *branch = self.subtree(*branch).map_or(NONE, |subtree| subtree.link);
        }
        Ok(Plan { merges: self.merges, times: self.times, stem })
    }

    fn subtree(&mut self, index: u32) -> Option<&mut Subtree<T>> {
        self.subtrees.get_mut(index as usize)
    }

    /// Builds the subtrees, each after its two sides. `indices` holds the tail of each node's ring.
    fn join(&mut self, tree: &Tree<'_, T>, observed: &[u32], branches: &mut [u32]) -> Option<()> {
        self.indices.fill(NONE);
        branches.fill(NONE);
        let mut built = 0_u32;
        for &node in observed {
            *self.subtree(built)? = Subtree::default();
            self.enqueue(node as usize, built)?;
            built = built.checked_add(1)?;
        }
        for &node in observed {
            let own = self.pair_up(node as usize, &mut built)?;
            self.subtree(own)?.terminal = true;
        }
        for edge in tree.edges().rev() {
            if *self.indices.get(edge.child.index())? != NONE {
                let whole = self.pair_up(edge.child.index(), &mut built)?;
                self.subtree(whole)?.length += edge.length;
                branches.get_mut(edge.child.index()).into_iter().for_each(|branch| *branch = whole);
                self.enqueue(edge.parent.index(), whole)?;
            }
        }
        self.pair_up(0, &mut built).map(drop)
    }

    fn enqueue(&mut self, node: usize, index: u32) -> Option<()> {
        let tail = core::mem::replace(self.indices.get_mut(node)?, index);
        let head =
            if tail == NONE { index } else { core::mem::replace(&mut self.subtree(tail)?.link, index) };
        self.subtree(index)?.link = head;
        Some(())
    }

    /// Merges the two oldest subtrees at `node` until one is left.
    fn pair_up(&mut self, node: usize, built: &mut u32) -> Option<u32> {
        loop {
            let tail = *self.indices.get(node)?;
            let first = self.subtree(tail)?.link;
            if first == tail {
                return Some(tail);
            }
            let second = self.subtree(first)?.link;
            self.enqueue(node, *built)?;
            let (one, other) = (*self.subtree(first)?, *self.subtree(second)?);
            *self.subtree(*built)? = Subtree {
                sides: if one.merges < other.merges { [second, first] } else { [first, second] },
                merges: one.merges + other.merges + 1,
                link: other.link,
                ..Subtree::default()
            };
            *built = built.checked_add(1)?;
        }
    }

    /// Writes the merges' subtrees into `indices`, in the order of the plan.
    fn list(&mut self, window: usize) -> Option<()> {
        let whole = self.subtrees.last_mut()?;
        (whole.link, whole.depth) = (0, whole.length);
        for index in (self.order.len()..self.subtrees.len()).rev() {
            let parent = *self.subtrees.get(index)?;
            *self.indices.get_mut((parent.link + parent.merges - 1) as usize)? = index as u32;
            let mut first = parent.link;
            for side in parent.sides {
                let side = self.subtree(side)?;
                (side.link, side.depth) = (first, parent.depth + side.length);
                first += side.merges;
            }
        }
        for indices in self.indices.get_mut(..self.merges.len())?.chunks_mut(window) {
            let subtrees = &mut *self.subtrees;
            for &index in indices.iter() {
                let [left, right] = subtrees.get(index as usize)?.sides.map(|side| side as usize);
                subtrees.get_mut(index as usize)?.mark =
                    1 + subtrees.get(left)?.mark.max(subtrees.get(right)?.mark);
            }
            // Merges of one kind stand together, so that the branch on the kind is predictable.
            indices.sort_unstable_by_key(|&index| {
                subtrees.get(index as usize).map(|merge| {
                    let observations = merge.sides.map(|side| (side as usize) < self.order.len());
                    (merge.mark, observations, index)
                })
            });
            for &index in indices.iter() {
                subtrees.get_mut(index as usize)?.mark = 0;
            }
        }
        Some(())
    }

    /// Writes the plan, giving each merge the lowest free slot. Returns the stem.
    fn assign_slots(&mut self) -> Option<T> {
        let (mut used, mut read, mut branches) = (0_u128, 0, 0..NONE);
        *self.order.first_mut()? = 0;
        for place in 0..self.merges.len() {
            let index = *self.indices.get(place)?;
            let parent = *self.subtree(index)?;
            let (mut sides, mut lengths) = ([OBSERVATION; 2], [T::zero(); 2]);
            let mut terminal = 0;
            for ((source, length), side_index) in sides.iter_mut().zip(&mut lengths).zip(parent.sides) {
                self.subtree(side_index)?.link = branches.next()?;
                let side = *self.subtree(side_index)?;
                (*length, terminal) = (side.length, terminal >> 1 | u8::from(side.terminal) << 1);
                if side.merges == 0 {
                    *self.order.get_mut(read)? = side_index;
                    read += 1;
                } else {
                    *source = side.mark;
                    used &= !1_u128.checked_shl(side.mark.into())?;
                }
            }
            let into = used.trailing_ones();
            used |= 1_u128.checked_shl(into)?;
            self.subtree(index)?.mark = into as u8;
            *self.merges.get_mut(place)? = Merge { sides, into: into as u8, terminal };
            *self.times.get_mut(place)? = [lengths[0], lengths[1], parent.depth];
        }
        let whole = self.subtrees.last_mut()?;
        whole.link = branches.next()?;
        Some(whole.length)
    }
}
