//! A tree whose edges are cut into steps.

use core::ops::Range;

use super::Step;
use crate::math::Real;
use crate::math::slices::{at, put};
use crate::tree::Tree;
use crate::{Arena, Error, Result};

/// An edge is linearised in at most this many places, so that fine steps cost little in the filter.
const MOST_ANCHORS: usize = 4;

/// What is kept of each node. The counts are of all nodes before it; 0 as a node means none.
#[derive(Clone, Copy)]
enum Field {
    Depth,
    Steps,
    Anchors,
    FirstChild,
    NextSibling,
}
const FIELDS: usize = 5;

/// A tree, and the number of equal steps on the edge above each node.
#[derive(Clone, Copy, Debug)]
pub struct TimeGrid<'a, T> {
    tree: Tree<'a, T>,
    records: &'a [T],
    /// The nodes from here on only add noise to their parents.
    first_noise_node: usize,
}

/// How large a [`TimeGrid`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Extent {
    /// The number of nodes.
    pub nodes: usize,
    /// The steps of all edges.
    pub steps: usize,
    /// The places at which edges are linearised.
    pub anchors: usize,
}

/// The steps of one edge.
#[derive(Clone, Debug)]
pub(super) struct EdgeGrid<T> {
    first: Step<T>,
    pub(super) steps: usize,
    /// The steps that share an anchor.
    pub(super) stride: usize,
    pub(super) anchors: Range<usize>,
    /// Where its messages begin: one above each step, and then the node's own.
    pub(super) slot: usize,
}

impl Extent {
    /// Of a tree with these `steps` above each node. The root's are ignored.
    pub fn of(steps: &[u32]) -> Self {
        let edges = || steps.iter().skip(1).map(|&steps| steps as usize);
        let (all, anchors) = (edges().fold(0, usize::saturating_add), edges().map(anchors).sum());
        Self { nodes: steps.len(), steps: all, anchors }
    }

    /// The messages of a filter: one above each step, one at each node, and then the stand-in at each.
    pub const fn messages(self) -> usize {
        self.steps + 2 * self.nodes
    }
}

#[cfg_attr(vectorised, inline(always))]
fn stride(steps: usize) -> usize {
    steps.div_ceil(MOST_ANCHORS).max(1)
}

fn anchors(steps: usize) -> usize {
    steps.div_ceil(stride(steps))
}

impl<'a, T: Real> TimeGrid<'a, T> {
    /// The most nodes and steps together. Counts are kept as numbers, which `f32` holds up to here.
    pub const LONGEST: usize = 1 << 24;

    /// The elements that it takes.
    pub const fn room(nodes: usize) -> usize {
        (nodes + 1) * FIELDS
    }

    /// Cuts the edge above each node into its `steps`. An edge with none passes the state on
    /// unchanged, which is what one of length 0 needs.
    pub fn new(tree: Tree<'a, T>, steps: &[u32], arena: &mut Arena<'a, T>) -> Result<Self> {
        Error::unless_length(tree.nodes(), steps.len())?;
        let needed = Extent::of(steps).steps.saturating_add(tree.nodes());
        if needed > Self::LONGEST {
            return Err(Error::Room { needed, available: Self::LONGEST });
        }
        let records = arena.take(Self::room(tree.nodes()))?;
        records.fill(T::zero());
        let place = |node: usize, field: Field| node * FIELDS + field as usize;
        for (edge, &steps) in tree.edges().zip(steps.iter().skip(1)) {
            let (parent, child) = (edge.parent.index(), edge.child.index());
            put(records, place(child, Field::Depth), at(records, place(parent, Field::Depth)) + edge.length);
            for (field, count) in [(Field::Steps, steps as usize), (Field::Anchors, anchors(steps as usize))]
            {
                put(
                    records,
                    place(child + 1, field),
                    at(records, place(child, field)) + T::from_count(count),
                );
            }
        }
        for edge in tree.edges().rev() {
            let (first, child) = (place(edge.parent.index(), Field::FirstChild), edge.child.index());
            put(records, place(child, Field::NextSibling), at(records, first));
            put(records, first, T::from_count(child));
        }
        Ok(Self { tree, records, first_noise_node: tree.nodes() })
    }

    /// The same, where so many last nodes only add noise to their parents, which are tips in spite of them.
    pub fn with_noise_nodes(self, count: usize) -> Self {
        Self { first_noise_node: self.tree.nodes().saturating_sub(count), ..self }
    }

    /// The tree.
    pub fn tree(&self) -> Tree<'a, T> {
        self.tree
    }

    /// How large it is.
    pub fn extent(&self) -> Extent {
        let nodes = self.tree.nodes();
        Extent { nodes, steps: self.count(nodes, Field::Steps), anchors: self.count(nodes, Field::Anchors) }
    }

    /// The distance of `node` from the root.
    pub fn depth(&self, node: usize) -> T {
        at(self.records, node * FIELDS + Field::Depth as usize)
    }

    /// The children of `node`, in order.
    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> + use<'a, T> {
        let (grid, known) = (*self, |node: usize| (node > 0).then_some(node));
        let first = known(self.count(node, Field::FirstChild));
        core::iter::successors(first, move |&child| known(grid.count(child, Field::NextSibling)))
    }

    /// Which draws of a state belong to these `nodes`: one for the root, and one for each step.
    #[cfg_attr(vectorised, inline(always))]
    pub fn draws(&self, nodes: Range<usize>) -> Range<usize> {
        let before = |node: usize| self.count(node, Field::Steps) + usize::from(node > 0);
        before(nodes.start)..before(nodes.end)
    }

    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn edge_grid(&self, node: usize) -> EdgeGrid<T> {
        let before = self.count(node, Field::Steps);
        let steps = self.count(node + 1, Field::Steps).saturating_sub(before);
        let (time, length) = self
            .tree
            .edge(node)
            .map_or((T::zero(), T::zero()), |edge| (self.depth(edge.parent.index()), edge.length));
        // Most edges of a linear process have one step, and a division takes long.
        let length = if steps == 1 { length } else { length / T::from_count(steps) };
        let terminal = !(1..self.first_noise_node).contains(&self.count(node, Field::FirstChild));
        EdgeGrid {
            first: Step { node, time, length, terminal },
            steps,
            stride: stride(steps),
            anchors: self.count(node, Field::Anchors)..self.count(node + 1, Field::Anchors),
            slot: before + node,
        }
    }

    /// Where the stand-in for the data at `node` is.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn stand_in_slot(&self, node: usize) -> usize {
        self.slot(self.tree.nodes()) + node
    }

    /// Which reference is that of `node`.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn reference_of(&self, node: usize) -> usize {
        self.count(self.tree.nodes(), Field::Anchors) + node
    }

    /// Where the messages of the edge above `node` begin.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn slot(&self, node: usize) -> usize {
        self.count(node, Field::Steps) + node
    }

    #[cfg_attr(vectorised, inline(always))]
    fn count(&self, node: usize, field: Field) -> usize {
        at(self.records, node * FIELDS + field as usize).to_count()
    }
}

impl<T: Real> EdgeGrid<T> {
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn step(&self, index: usize) -> Step<T> {
        Step { time: self.first.time + T::from_count(index) * self.first.length, ..self.first }
    }

    /// The steps of one of its anchors. It is linearised at the start of the last, so the last
    /// anchor lies next to the node, where an exact observation needs the auxiliary to be right.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn steps_of(&self, anchor: usize) -> Range<usize> {
        let first = (anchor - self.anchors.start) * self.stride;
        first..self.steps.min(first + self.stride)
    }
}
