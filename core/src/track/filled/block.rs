//! The predictions of `BLOCK` values in a row, which all tracks share.

use crate::math::Lanes;
use crate::track::Tracks;
use crate::track::data::Track;
use crate::track::triangle::{BLOCK, Four};

/// A block's record has these rows, and then the errors of each axis of each track that reaches it.
pub(super) const SHARED_ROWS: usize = 3;

/// Its *weights* are kept apart: for each value so far, its weight in each of the filters, or 0 in
/// those that end before it.
pub(super) struct Block<L> {
    /// The first of its values.
    pub(super) first: usize,
    pub(super) weight_sums: Four<L>,
    pub(super) precisions: Four<L>,
    /// That of the step that has made each filter.
    pub(super) reflections: Four<L>,
}

impl<L: Lanes> Block<L> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn empty(first: usize) -> Self {
        let zeros = [L::zero(); BLOCK];
        Self { first, weight_sums: zeros, precisions: zeros, reflections: zeros }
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
}

/// The first value that the position at a `frame` is in. It is against the next increment too.
#[cfg_attr(optimised, inline(always))]
fn value_of(frame: u32, positions: bool) -> Option<usize> {
    (frame as usize).checked_sub(usize::from(!positions))
}

/// The effects on the errors of `N` filters, of those of a track's gaps that their `weights` reach.
#[cfg_attr(optimised, inline(always))]
pub(super) fn gap_effects<'e, L: Lanes, const N: usize>(
    track: &Track<'_, L::Real>,
    positions: bool,
    weights: &[[L; N]],
    effects: &'e mut [[L; N]],
) -> Option<&'e [[L; N]]> {
    let mut reached = 0;
    for (effect, &frame) in effects.iter_mut().zip(track.marks) {
        let Some([ending, later @ ..]) = weights.get(value_of(frame, positions)?..) else { break };
        let mut own = *ending;
        if let (Some(next), false) = (later.first(), positions) {
            for k in 0..N {
                own[k] -= next[k];
            }
        }
        (*effect, reached) = (own, reached + 1);
    }
    effects.get(..reached)
}

/// The adjoint of [`gap_effects`].
#[cfg_attr(optimised, inline(always))]
pub(super) fn pull_back_gap_effects<L: Lanes, const N: usize>(
    track: &Track<'_, L::Real>,
    positions: bool,
    by_effects: &[[L; N]],
    by_weights: &mut [[L; N]],
) -> Option<()> {
    for (&own, &frame) in by_effects.iter().zip(track.marks) {
        let (ending, later) = by_weights.get_mut(value_of(frame, positions)?..)?.split_first_mut()?;
        for k in 0..N {
            ending[k] += own[k];
        }
        if let (Some(next), false) = (later.first_mut(), positions) {
            for k in 0..N {
                next[k] -= own[k];
            }
        }
    }
    Some(())
}
