//! Where paths have been seen to lie, which is where a process is linearised.

use crate::math::Real;
use crate::math::slices::{at, part_mut, put};
use crate::persist::persist_fields;
use crate::{Arena, Result};

/// For each anchor and each node, a mean state and then its spread. A mean is NaN until paths have been seen.
#[derive(Debug)]
pub(super) struct References<'a, T> {
    pub(super) current: &'a mut [T],
    /// The same for the paths since, by Welford's method, with sums of squares for the spreads.
    seen: &'a mut [T],
    paths: usize,
    size: usize,
}

persist_fields!(References<'_, T>: current, seen, paths; size);

impl<'a, T: Real> References<'a, T> {
    pub(super) const fn room(anchors: usize, size: usize) -> usize {
        4 * anchors * size
    }

    /// For states of `size` numbers.
    pub(super) fn new(anchors: usize, size: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let (current, seen) = (arena.take(2 * anchors * size)?, arena.take(2 * anchors * size)?);
        current.fill(T::NAN);
        Ok(Self { current, seen, paths: 0, size })
    }

    pub(super) fn begin_path(&mut self) {
        if self.paths == 0 {
            self.seen.fill(T::zero());
        }
        self.paths += 1;
    }

    pub(super) fn add(&mut self, anchor: usize, state: &[T]) {
        let (size, weight) = (self.size, T::one() / T::from_count(self.paths));
        let seen = part_mut(self.seen, 2 * anchor * size, 2 * size);
        for (i, &value) in state.iter().enumerate() {
            let departure = value - at(seen, i);
            put(seen, i, at(seen, i) + weight * departure);
            put(seen, size + i, at(seen, size + i) + departure * (value - at(seen, i)));
        }
    }

    /// Makes the paths seen the current references, unless there are none.
    pub(super) fn commit(&mut self) -> Option<()> {
        let freedom = core::mem::take(&mut self.paths).checked_sub(1)?;
        let (size, weight) = (self.size, T::from_count(freedom).pseudo_inverse());
        for (seen, current) in
            self.seen.chunks_mut((2 * size).max(1)).zip(self.current.chunks((2 * size).max(1)))
        {
            for i in size..2 * size {
                // A block that has hardly moved says little of the spread, which must not collapse.
                put(seen, i, (at(seen, i) * weight).sqrt().max(T::of(0.5) * at(current, i)));
            }
        }
        self.swap();
        Some(())
    }

    /// Goes back to the references from before the last commit.
    pub(super) fn swap(&mut self) {
        core::mem::swap(&mut self.current, &mut self.seen);
    }
}
