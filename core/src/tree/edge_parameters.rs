//! Which parameters hold where on a tree.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::Branch;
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

    /// Those of the plans that follow one with so many `branches`.
    #[cfg_attr(optimised, inline(always))]
    fn after(self, _branches: usize) -> Self {
        self
    }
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
#[derive(Clone, Copy, Debug, PartialEq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Piece<T: Copy> {
    /// The time between its ends.
    pub length: T,
    /// Its regime.
    pub regime: u32,
}

/// Regimes that are painted on the branches of one [`Plan`](super::Plan), or of several in turn.
#[derive(Clone, Copy, Debug)]
pub struct Painting<'a, T: Copy> {
    /// Where the pieces of each branch begin, and last where they all end.
    /// [`Planner::plan_with_edges`](super::Planner::plan_with_edges) tells which edges a branch has.
    pub starts: &'a [u32],
    /// By branch, and within each from its lower end. Every branch has at least one.
    pub pieces: &'a [Piece<T>],
    /// The number of regimes.
    pub regimes: u32,
}

impl<T: Real> Painting<'_, T> {
    /// Checks that it has known regimes, and makes up branches of these `lengths`.
    pub(crate) fn check(&self, lengths: impl Iterator<Item = T>) -> Result<()> {
        let mut branches = 0;
        for length in lengths {
            let pieces = self.of_branch(branches);
            let rest = pieces.iter().fold(length, |rest, piece| rest - piece.length);
            let is_sound =
                |&Piece { length, regime }: &Piece<T>| length >= T::zero() && regime < self.regimes;
            if pieces.is_empty() || !(rest.abs() <= T::EPSILON.sqrt() * length && pieces.iter().all(is_sound))
            {
                return Err(Error::Tree { node: branches });
            }
            branches += 1;
        }
        Error::unless_length(branches + 1, self.starts.len())
    }

    #[cfg_attr(optimised, inline(always))]
    fn of_branch(&self, index: usize) -> &[Piece<T>] {
        match self.starts.get(index..index + 2) {
            Some(&[first, end]) => self.pieces.get(first as usize..end as usize).unwrap_or_default(),
            _ => &[],
        }
    }
}

impl<T: Real> EdgeParameters<T> for Painting<'_, T> {
    #[cfg_attr(optimised, inline(always))]
    fn regimes(&self) -> usize {
        self.regimes as usize
    }

    #[cfg_attr(optimised, inline(always))]
    fn for_each_piece(&self, branch: Branch<T>, mut step: impl FnMut(usize, Branch<T>)) {
        let pieces = self.of_branch(branch.index);
        let (mut start, mut terminal) = (branch.start + branch.length, branch.terminal);
        for &Piece { regime, length } in pieces {
            start -= length;
            step(
                regime as usize,
                Branch { start, length, terminal: core::mem::take(&mut terminal), ..branch },
            );
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn after(self, branches: usize) -> Self {
        Self { starts: self.starts.get(branches..).unwrap_or_default(), ..self }
    }
}
