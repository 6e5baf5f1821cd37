//! A tree and its two sweeps.

use crate::math::Real;
use crate::{Error, Result};

/// A node of a [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Node(u32);

impl Node {
    /// Its place in any slice that has one element a node. The root's is 0.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The edge between a node and its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Edge<T> {
    /// The end nearer to the root.
    pub parent: Node,
    /// The other end.
    pub child: Node,
    /// The time between them.
    pub length: T,
}

/// A rooted tree of any degree and depth, in which every node comes after its parent.
///
/// You write one parent-child step, and a sweep takes it along every edge.
///
/// ```
/// use rootward_core::tree::Tree;
///
/// // ((2:1, 3:1)1:1, 4:2)0
/// let tree = Tree::new(&[0, 0, 1, 1, 0], &[0.0, 1.0, 1.0, 1.0, 2.0])?;
///
/// let mut sizes = [1; 5];
/// tree.up(&mut sizes, |parent, child, _| *parent += child)?;
/// assert_eq!(sizes, [5, 3, 1, 1, 1]);
///
/// let mut depths = [0.0; 5];
/// tree.down(&mut depths, |parent, child, edge| *child = parent + edge.length)?;
/// assert_eq!(depths, [0.0, 1.0, 2.0, 2.0, 2.0]);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tree<'a, T> {
    parents: &'a [u32],
    lengths: &'a [T],
}

impl<'a, T: Real> Tree<'a, T> {
    /// The tree in which node i has the parent `parents[i]`, at a distance of `lengths[i]`.
    /// Node 0 is the root, and its own two entries are ignored.
    pub fn new(parents: &'a [u32], lengths: &'a [T]) -> Result<Self> {
        Error::unless_length(parents.len(), lengths.len())?;
        if parents.is_empty() || u32::try_from(parents.len()).is_err() {
            return Err(Error::Tree { node: parents.len() });
        }
        let tree = Self { parents, lengths };
        let sound =
            |edge: &Edge<T>| edge.parent < edge.child && edge.length >= T::zero() && edge.length.is_finite();
        match tree.edges().find(|edge| !sound(edge)) {
            Some(edge) => Err(Error::Tree { node: edge.child.index() }),
            None => Ok(tree),
        }
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.parents.len()
    }

    /// The edge above the node with this index, unless that is the root or there is none.
    #[inline]
    pub fn edge(&self, node: usize) -> Option<Edge<T>> {
        let (&parent, &length) = self.parents.get(node).zip(self.lengths.get(node)).filter(|_| node > 0)?;
        Some(Edge { parent: Node(parent), child: Node(node as u32), length })
    }

    /// Every edge, each before those below it.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = Edge<T>> + use<'a, T> {
        self.parents.iter().zip(self.lengths).enumerate().skip(1).map(|(child, (&parent, &length))| Edge {
            parent: Node(parent),
            child: Node(child as u32),
            length,
        })
    }

    /// From the tips to the root: calls `step(parent, child, edge)` once the child has heard from
    /// all of its own children. `states` has one element a node.
    pub fn up<S>(&self, states: &mut [S], mut step: impl FnMut(&mut S, &S, Edge<T>)) -> Result<()> {
        self.sweep(self.edges().rev(), states, |parent, child, edge| step(parent, child, edge))
    }

    /// From the root to the tips: calls `step(parent, child, edge)` once the parent is done.
    pub fn down<S>(&self, states: &mut [S], mut step: impl FnMut(&S, &mut S, Edge<T>)) -> Result<()> {
        self.sweep(self.edges(), states, |parent, child, edge| step(parent, child, edge))
    }

    fn sweep<S>(
        &self,
        edges: impl Iterator<Item = Edge<T>>,
        states: &mut [S],
        mut step: impl FnMut(&mut S, &mut S, Edge<T>),
    ) -> Result<()> {
        Error::unless_length(self.nodes(), states.len())?;
        for edge in edges {
            if let Ok([parent, child]) = states.get_disjoint_mut([edge.parent.index(), edge.child.index()]) {
                step(parent, child, edge);
            }
        }
        Ok(())
    }
}
