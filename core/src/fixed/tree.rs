//! A tree in arrays of its own.

use heapless::Vec;

use crate::math::Real;
use crate::{Error, Result, tree};

/// A rooted tree of up to `N` nodes. Node 0 is the root, and every other comes after its parent.
///
/// ```
/// use rootward_core::fixed::Tree;
///
/// static CHERRY: Tree<f32, 3> = Tree::from_parents([0, 0, 0], [0.0, 1.0, 2.0]);
///
/// let mut grown = Tree::<f32, 4>::new();
/// grown.add(0, 1.0)?;
/// grown.add(0, 2.0)?;
/// assert!(grown.topology()?.edges().eq(CHERRY.topology()?.edges()));
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Tree<T, const N: usize> {
    parents: Vec<u32, N>,
    lengths: Vec<T, N>,
    /// A `const` constructor can only fill the vectors, so this says how much of them counts. It may exceed `N`.
    nodes: usize,
}

impl<T: Real, const N: usize> Tree<T, N> {
    /// A root alone.
    pub const fn new() -> Self {
        Self::balanced(0, 1, T::NAN)
    }

    /// Node i has the parent `parents[i]`, at a distance of `lengths[i]`. The root's own entries are ignored.
    pub const fn from_parents(parents: [u32; N], lengths: [T; N]) -> Self {
        Self { parents: Vec::from_array(parents), lengths: Vec::from_array(lengths), nodes: N }
    }

    /// `height` levels of edges of one `length`, with `degree` children at each inner node. Nodes are
    /// numbered level by level, so the tips come last.
    pub const fn balanced(height: u32, degree: u32, length: T) -> Self {
        let (mut parents, mut node) = ([0; N], 1);
        while node < N {
            if let Some(parent) = (node as u32 - 1).checked_div(degree) {
                parents[node] = parent;
            }
            node += 1;
        }
        let (mut nodes, mut level) = (1_usize, 0);
        while level < height {
            (nodes, level) = (nodes.saturating_mul(degree as usize).saturating_add(1), level + 1);
        }
        Self { parents: Vec::from_array(parents), lengths: Vec::from_array([length; N]), nodes }
    }

    /// Adds a child to the node `parent`, and returns its number.
    pub fn add(&mut self, parent: usize, length: T) -> Result<usize> {
        let node = self.nodes;
        if !(parent < node && length >= T::zero() && length.is_finite()) {
            return Err(Error::Tree { node });
        }
        let places = self.parents.get_mut(node).zip(self.lengths.get_mut(node));
        let (to_parent, to_length) =
            places.ok_or(Error::Room { needed: node.saturating_add(1), available: N })?;
        (*to_parent, *to_length, self.nodes) = (parent as u32, length, node + 1);
        Ok(node)
    }

    /// The number of nodes.
    pub const fn nodes(&self) -> usize {
        self.nodes
    }

    /// Its edges and its sweeps, unless it is unsound or has more than `N` nodes.
    pub fn topology(&self) -> Result<tree::Tree<'_, T>> {
        let used = self.parents.get(..self.nodes).zip(self.lengths.get(..self.nodes));
        let (parents, lengths) = used.ok_or(Error::Room { needed: self.nodes, available: N })?;
        tree::Tree::new(parents, lengths)
    }
}

impl<T: Real, const N: usize> Default for Tree<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

/// `count` copies of `value`, if there is room.
pub(super) fn filled<V: Clone, const N: usize>(value: V, count: usize) -> Result<Vec<V, N>> {
    let mut all = Vec::new();
    all.resize(count, value).map_err(|_| Error::Room { needed: count, available: N })?;
    Ok(all)
}
