//! What a pass up the tree keeps for the pass down.

use crate::math::slices::copy;
use crate::math::{Lanes, Real};
use crate::tree::{Branch, EdgeParameters};

/// A stack of numbers. One that has overflowed gives nothing back, so only popping can fail.
pub(crate) struct Trace<'a, L> {
    storage: &'a mut [L],
    length: usize,
}

impl<'a, L: Lanes> Trace<'a, L> {
    /// The elements that each piece of a branch takes, where parameters vary between edges.
    pub(crate) const PIECE: usize = 4;

    /// Without `storage` it keeps nothing, as a filter that is not differentiated wants.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn new(storage: &'a mut [L]) -> Self {
        Self { storage, length: 0 }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn is_on(&self) -> bool {
        cfg!(feature = "nuts") && !self.storage.is_empty()
    }

    /// The next `count` elements, to be written.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn extend(&mut self, count: usize) -> Option<&mut [L]> {
        self.is_on().then_some(())?;
        let start = self.length;
        self.length = start.wrapping_add(count);
        self.storage.get_mut(start..self.length)
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn push(&mut self, numbers: &[L]) {
        if let Some(place) = self.extend(numbers.len()) {
            copy(place, numbers);
        }
    }

    /// Takes the last `count` elements off.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn take(&mut self, count: usize) -> Option<&[L]> {
        let end = self.length;
        self.length = end.wrapping_sub(count);
        self.storage.get(self.length..end)
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn pop<const N: usize>(&mut self) -> Option<[L; N]> {
        self.take(N)?.first_chunk().copied()
    }

    /// Does a `step` for each piece of `branch`, from its lower end upward, and notes the piece.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn ascend<E: EdgeParameters<L::Real>>(
        &mut self,
        edges: E,
        branch: Branch<L::Real>,
        mut step: impl FnMut(&mut Self, usize, Branch<L::Real>),
    ) {
        let mut below = 0;
        edges.for_each_piece(
            branch,
            inlined!(|regime, piece: Branch<L::Real>| {
                step(self, regime, piece);
                if E::VARY {
                    let (regime, place) = (L::Real::from_count(regime), L::Real::from_count(below));
                    self.push(&[
                        L::splat(regime),
                        L::splat(place),
                        L::splat(piece.start),
                        L::splat(piece.length),
                    ]);
                    below += 1;
                }
            }),
        );
    }

    /// The same pieces, from the upper end downward.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn descend<E: EdgeParameters<L::Real>>(
        &mut self,
        branch: Branch<L::Real>,
        mut step: impl FnMut(&mut Self, usize, Branch<L::Real>) -> Option<()>,
    ) -> Option<()> {
        loop {
            let (mut regime, mut piece, mut is_lowest) = (0, branch, true);
            if E::VARY {
                let [own, place, start, length] = self.pop()?;
                (regime, is_lowest) = (own.lane(0).to_count(), place.lane(0).to_count() == 0);
                (piece.start, piece.length) = (start.lane(0), length.lane(0));
                piece.terminal &= is_lowest;
            }
            step(self, regime, piece)?;
            if is_lowest {
                return Some(());
            }
        }
    }
}
