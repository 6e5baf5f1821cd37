//! Which parameters hold where on a tree.

use core::cmp::Reverse;

use super::{Branch, Tree};
use crate::math::Real;
use crate::{Error, Result};

/// Cuts branches into pieces, and gives each a regime: a set of parameters. The root is in regime 0.
pub trait EdgeParameters<T>: Copy {
    /// False if there is one regime and no branch is cut, which lets filters take shortcuts.
    const VARY: bool = true;

    /// The number of regimes.
    fn regimes(&self) -> usize;

    /// Calls `step(regime, piece)` for the one or more pieces of `branch`, from its lower end upward.
    fn for_each_piece(&self, branch: Branch<T>, step: impl FnMut(usize, Branch<T>));
}

/// The same parameters everywhere.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Uniform;

impl<T> EdgeParameters<T> for Uniform {
    const VARY: bool = false;

    #[cfg_attr(optimised, inline(always))]
    fn regimes(&self) -> usize {
        1
    }

    #[cfg_attr(optimised, inline(always))]
    fn for_each_piece(&self, branch: Branch<T>, mut step: impl FnMut(usize, Branch<T>)) {
        step(0, branch);
    }
}

/// A part of an edge that lies in one regime.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Piece<T> {
    /// The index of the node below the edge.
    pub edge: u32,
    /// Its place on the edge, counted from that node, as in SIMMAP.
    pub position: u32,
    /// Its regime.
    pub regime: u32,
    /// The time between its ends.
    pub length: T,
}

/// Regimes that are painted on the edges of a tree, for one [`Plan`](super::Plan) of it.
#[derive(Clone, Copy, Debug)]
pub struct Painting<'a, T> {
    branches: &'a [u32],
    /// By branch, and within each from its lower end.
    pieces: &'a [Piece<T>],
    regimes: usize,
}

impl<'a, T: Real> Painting<'a, T> {
    /// The `pieces` must make up every edge of `tree`, and are sorted in place. The `branches` are
    /// those of [`Planner::plan_with_edges`](super::Planner::plan_with_edges).
    pub fn new(tree: &Tree<'_, T>, branches: &'a [u32], pieces: &'a mut [Piece<T>]) -> Result<Self> {
        Error::unless_length(tree.nodes(), branches.len())?;
        pieces.sort_unstable_by_key(|own| (branches.get(own.edge as usize), Reverse(own.edge), own.position));
        let edges = pieces.chunk_by(|one, other| one.edge == other.edge);
        Error::unless_length(tree.nodes() - 1, edges.clone().count())?;
        for own in edges {
            let node = own.first().map_or(0, |piece| piece.edge as usize);
            let length = tree.edge(node).map_or(T::NAN, |edge| edge.length);
            let rest = own.iter().fold(length, |rest, piece| rest - piece.length);
            if !(rest.abs() <= T::EPSILON.sqrt() * length) || own.iter().any(|piece| piece.length < T::zero())
            {
                return Err(Error::Tree { node });
            }
        }
        let last = pieces.iter().map(|piece| piece.regime as usize).max().unwrap_or(0);
        Ok(Self { branches, pieces, regimes: last.saturating_add(1) })
    }
}

impl<T: Real> EdgeParameters<T> for Painting<'_, T> {
    fn regimes(&self) -> usize {
        self.regimes
    }

    #[cfg_attr(optimised, inline(always))]
    fn for_each_piece(&self, branch: Branch<T>, mut step: impl FnMut(usize, Branch<T>)) {
        let branch_of = |piece: &Piece<T>| self.branches.get(piece.edge as usize).map(|&own| own as usize);
        let [first, end] = [branch.index, branch.index + 1]
            .map(|index| self.pieces.partition_point(|piece| branch_of(piece) < Some(index)));
        // A branch within a polytomy, or up from an observation to its own node, has no edge.
        let none = [Piece { edge: 0, position: 0, regime: 0, length: branch.length }];
        let (mut start, mut terminal) = (branch.start + branch.length, branch.terminal);
        for &Piece { regime, length, .. } in
            self.pieces.get(first..end).filter(|_| first < end).unwrap_or(&none)
        {
            start -= length;
            step(
                regime as usize,
                Branch { start, length, terminal: core::mem::take(&mut terminal), ..branch },
            );
        }
    }
}
