//! Which regime holds on each piece of each edge.

use rootward_core::math::Real;
use rootward_core::tree::Piece;

use crate::read::Phylogeny;

/// The root is in regime 0.
#[derive(Clone, Debug)]
pub(crate) struct Painting {
    /// Where the pieces of each node's edge begin, and last where they all end.
    starts: Vec<u32>,
    /// Each has its regime and its length. Those of an edge are in the order of time.
    pieces: Vec<(usize, f64)>,
    pub(crate) regimes: usize,
}

impl Painting {
    /// From the pieces of the edge above each node but the root.
    pub(super) fn new<P: IntoIterator<Item = (usize, f64)>>(
        regimes: usize,
        edges: impl Iterator<Item = P>,
    ) -> Self {
        let (mut starts, mut pieces) = (vec![0, 0], Vec::new());
        for edge in edges {
            pieces.extend(edge);
            starts.push(pieces.len() as u32);
        }
        Self { starts, pieces, regimes }
    }

    /// Each edge of `tree` lies in the regime of its lower node.
    pub(in crate::families::gaussian) fn of_nodes(
        tree: &Phylogeny,
        regimes: usize,
        regime: impl Fn(usize) -> usize,
    ) -> Self {
        Self::new(regimes, (1..tree.lengths.len()).map(|node| [(regime(node), tree.lengths[node])]))
    }

    /// The pieces of the edge above `node`.
    pub(crate) fn edge(&self, node: usize) -> &[(usize, f64)] {
        &self.pieces[self.starts[node] as usize..self.starts[node + 1] as usize]
    }

    /// The regime at `node`.
    pub(crate) fn at(&self, node: usize) -> usize {
        self.edge(node).last().map_or(0, |&(regime, _)| regime)
    }

    /// The pieces of each of so many branches of a plan, given the one of the `branches` that each edge is part of.
    /// Neighbours in one regime become one piece, unless edges are to stay `apart`.
    pub(in crate::families::gaussian) fn on_branches<T: Real>(
        &self,
        branches: &[u32],
        count: usize,
        apart: bool,
        (starts, pieces): (&mut Vec<u32>, &mut Vec<Piece<T>>),
    ) {
        // A node comes after those above it, so within a branch this lists the lowest first.
        let mut nodes = Vec::from_iter((1..branches.len()).rev().filter(|&node| branches[node] != u32::MAX));
        nodes.sort_by_key(|&node| branches[node]);
        let (mut nodes, mut own) = (nodes.into_iter().peekable(), Vec::<(usize, f64)>::new());
        for branch in 0..count as u32 {
            while let Some(node) = nodes.next_if(|&node| branches[node] == branch) {
                for &(regime, length) in self.edge(node).iter().rev().filter(|(_, length)| *length > 0.0) {
                    match own.last_mut() {
                        Some((last, total)) if *last == regime && !apart => *total += length,
                        _ => own.push((regime, length)),
                    }
                }
            }
            own.resize(own.len().max(1), (0, 0.0));
            pieces.extend(
                own.drain(..)
                    .map(|(regime, length)| Piece { regime: regime as u32, length: T::from_f64(length) }),
            );
            starts.push(pieces.len() as u32);
        }
    }
}
