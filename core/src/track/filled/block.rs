//! The predictions of `BLOCK` values in a row, which all tracks share.

use core::ops::Range;

use crate::math::{Lanes, Real};
use crate::track::data::Track;
use crate::track::triangle::{BLOCK, Four};
use crate::track::{Head, Tracks};

/// A block's record has these rows, and then the errors of each axis of each track that reaches it.
pub(super) const SHARED_ROWS: usize = 3;

/// Its *weights* are kept apart: for each value so far, its weight in each of the filters, or 0 in
/// those that end before it.
pub(super) struct Block<L> {
    /// The first of its values.
    pub(super) first: usize,
    positions: bool,
    pub(super) weight_sums: Four<L>,
    pub(super) precisions: Four<L>,
    /// That of the step that has made each filter.
    pub(super) reflections: Four<L>,
}

impl<L: Lanes> Block<L> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn empty(first: usize, positions: bool) -> Self {
        let zeros = [L::zero(); BLOCK];
        Self { first, positions, weight_sums: zeros, precisions: zeros, reflections: zeros }
    }

    /// Writes the shared rows of its `record`, and returns the others.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn store<'r>(&self, record: &'r mut [Four<L>]) -> Option<&'r mut [Four<L>]> {
        let (shared, errors) = record.split_first_chunk_mut::<SHARED_ROWS>()?;
        *shared = [self.weight_sums, self.precisions, self.reflections];
        Some(errors)
    }

    /// Reads them, and returns the others.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn load<'r>(&mut self, record: &'r mut [Four<L>]) -> Option<&'r mut [Four<L>]> {
        let (shared, errors) = record.split_first_chunk_mut::<SHARED_ROWS>()?;
        [self.weight_sums, self.precisions, self.reflections] = *shared;
        Some(errors)
    }

    /// How many tracks reach it. They are the first.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn running(&self, batch: &Tracks<'_, L::Real>) -> usize {
        batch.heads.partition_point(|head| head.length as usize > self.first)
    }

    /// What lies past a track's end counts for nothing.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn precisions_of(&self, track: &Track<'_, L::Real>) -> Four<L> {
        let ([a, b, c, d], zero) = (self.precisions, L::zero());
        match track.length.wrapping_sub(self.first) {
            1 => [a, zero, zero, zero],
            2 => [a, b, zero, zero],
            3 => [a, b, c, zero],
            _ => [a, b, c, d],
        }
    }

    /// The first value that the position at a `frame` is in. It is against the next increment too.
    #[cfg_attr(optimised, inline(always))]
    fn value_of(&self, frame: u32) -> Option<usize> {
        (frame as usize).checked_sub(usize::from(!self.positions))
    }

    /// The effects on the errors of those of a track's gaps that have been reached.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn effects<'e>(
        &self,
        track: &Track<'_, L::Real>,
        weights: &[Four<L>],
        effects: &'e mut [Four<L>],
    ) -> Option<&'e [Four<L>]> {
        let mut reached = 0;
        for (effect, &frame) in effects.iter_mut().zip(track.marks) {
            *effect = match weights.get(self.value_of(frame)?..) {
                Some([ending, next, ..]) if !self.positions => {
                    [ending[0] - next[0], ending[1] - next[1], ending[2] - next[2], ending[3] - next[3]]
                }
                Some([only, ..]) => *only,
                _ => break,
            };
            reached += 1;
        }
        effects.get(..reached)
    }

    /// The adjoint of [`effects`](Self::effects).
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn pull_back_effects(
        &self,
        track: &Track<'_, L::Real>,
        by_effects: &[Four<L>],
        by_weights: &mut [Four<L>],
    ) -> Option<()> {
        for (own, &frame) in by_effects.iter().zip(track.marks) {
            let (ending, later) = by_weights.get_mut(self.value_of(frame)?..)?.split_first_mut()?;
            *ending = [ending[0] + own[0], ending[1] + own[1], ending[2] + own[2], ending[3] + own[3]];
            if let Some(next) = later.first_mut().filter(|_| !self.positions) {
                *next = [next[0] - own[0], next[1] - own[1], next[2] - own[2], next[3] - own[3]];
            }
        }
        Some(())
    }
}

/// The values of some axes of each track in turn.
pub(super) struct Series<'a, T> {
    heads: &'a [Head],
    values: &'a [T],
    all_axes: usize,
    axes: Range<usize>,
    axis: usize,
}

impl<'a, T: Real> Series<'a, T> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(batch: Tracks<'a, T>, axes: Range<usize>) -> Self {
        Self { heads: batch.heads, values: batch.values, all_axes: batch.axes, axis: axes.start, axes }
    }

    /// The next two, cut to `most` values. The second is no longer than the first, and empty if the `count` is 1.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn pair(&mut self, count: usize, most: usize) -> Option<(&'a [T], &'a [T])> {
        Some((self.next(most)?, if count > 1 { self.next(most)? } else { &[] }))
    }

    #[cfg_attr(optimised, inline(always))]
    fn next(&mut self, most: usize) -> Option<&'a [T]> {
        let length = self.heads.first()?.length as usize;
        let own = self.values.get(self.axis * length..)?.get(..length.min(most))?;
        self.axis += 1;
        if self.axis == self.axes.end {
            (self.heads, self.values) = (self.heads.get(1..)?, self.values.get(self.all_axes * length..)?);
            self.axis = self.axes.start;
        }
        Some(own)
    }
}
