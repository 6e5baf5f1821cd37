//! The normal equations of many gaps, from the inverse of a Toeplitz matrix.
//!
//! By Trench's recursion, each step down a diagonal of the inverse adds a product of two weights of
//! the last filter, and takes away one of its mirror image. Those are the two *generators*. The
//! inverse looks the same from both ends, so the recursion goes inward in *rings*: the entries that are
//! equally far from the nearest end. All tracks with one [`anchor`] share it.

use crate::math::{Lanes, Real};
use crate::track::triangle::{BLOCK, Four, System, add_times, elements, inner};
use crate::track::{Law, Tracks};

/// How many of a track's values go through the inverse. That takes half their square, and each later
/// value takes half the square of the `gaps`.
#[cfg_attr(optimised, inline(always))]
pub(super) fn anchor(length: usize, gaps: usize) -> usize {
    // Few gaps take a sixth of their square for each value, and the inverse has more overhead.
    if gaps * gaps <= 6 * length {
        return 0;
    }
    // It is rounded down, for at most a quarter more work, so that tracks of like lengths agree.
    let spacing = length.checked_div(2 * gaps).unwrap_or(0);
    length & !((1 << (spacing * spacing).max(BLOCK).ilog2()) - 1)
}

/// The generators and the diagonals, for an anchor up to `last`.
pub(super) fn room(last: usize) -> usize {
    if last == 0 { 0 } else { 3 * (last + 1) + BLOCK }
}

/// A track's anchor, from its length and its gaps.
type Anchor = fn(usize, usize) -> usize;

/// A filter that ends at an anchor.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a, L> {
    /// It has `length` of these, `stride` apart.
    pub(super) weights: &'a [L],
    pub(super) length: usize,
    pub(super) stride: usize,
    pub(super) precision: L,
}

impl<'a, L: Lanes> Filter<'a, L> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn whole(weights: &'a [L], precision: L) -> Self {
        Self { weights, length: weights.len(), stride: 1, precision }
    }

    /// Where the weight is that each generator has at a `frame`, if it has one.
    #[cfg_attr(optimised, inline(always))]
    fn places(&self, frame: usize) -> [Option<usize>; 2] {
        [self.length.checked_sub(frame + 1), frame.checked_sub(1)].map(|place| Some(place? * self.stride))
    }

    /// Those of the precision of the recorded positions so far.
    #[cfg_attr(optimised, inline(always))]
    fn generators<'w>(&self, positions: bool, work: &mut &'w mut [L]) -> Option<&'w [[L; 2]]> {
        let generators =
            work.split_off_mut(..2 * (self.length + usize::from(!positions)))?.as_chunks_mut::<2>().0;
        let mut before = [L::zero(); 2];
        for (frame, both) in generators.iter_mut().enumerate() {
            for (side, place) in (0..2).zip(self.places(frame)) {
                let now = if let Some(place) = place { *self.weights.get(place)? } else { L::zero() };
                (both[side], before[side]) = (if positions { now } else { now - before[side] }, now);
            }
        }
        Some(generators)
    }
}

#[cfg_attr(optimised, inline(always))]
fn has_anchor<T: Real>(batch: &Tracks<'_, T>, anchor: Anchor, length: usize) -> bool {
    batch.heads.iter().any(|head| anchor(head.length as usize, head.marks as usize) == length)
}

/// Visits the pairs of gaps in `BLOCK` rings from the `first`, in the tracks whose anchor is at `length`.
/// Each has its entry among the `equations`, its ring, and its diagonal.
#[cfg_attr(optimised, inline(always))]
fn each_pair<L: Lanes>(
    (mut batch, law, anchor): (Tracks<'_, L::Real>, &Law<'_, L>, Anchor),
    [length, first]: [usize; 2],
    mut equations: &mut [L],
    mut visit: impl FnMut(&mut L, usize, usize) -> Option<()>,
) -> Option<()> {
    let last_frame = length - usize::from(law.layout.positions);
    while let Some(track) = batch.next_track() {
        let triangle = System::split_off(&mut equations, track.marks.len(), law.axes.len())?.triangle;
        if anchor(track.length, track.marks.len()) != length {
            continue;
        }
        let frame = |gap: usize| track.marks.get(gap).map(|&frame| frame as usize);
        let mut gaps = track.marks.partition_point(|&frame| (frame as usize) < first)
            ..track.marks.partition_point(|&frame| frame as usize <= last_frame - first);
        while !gaps.is_empty() {
            let (from_start, from_end) = (frame(gaps.start)?, last_frame.checked_sub(frame(gaps.end - 1)?)?);
            let (ring, others) = (from_start.min(from_end), gaps.clone());
            if ring >= first + BLOCK {
                break;
            }
            let own = if from_start <= from_end { gaps.next()? } else { gaps.next_back()? };
            for other in others {
                let entry = triangle.get_mut(elements(own.max(other)) + own.min(other))?;
                visit(entry, ring, frame(own)?.abs_diff(frame(other)?))?;
            }
        }
    }
    Some(())
}

/// Writes the triangles of the tracks whose anchor is where this `filter` ends, if there are any.
#[inline(never)]
pub(super) fn write<L: Lanes>(
    batch: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    anchor: Anchor,
    filter: Filter<'_, L>,
    equations: &mut [L],
    mut work: &mut [L],
) -> Option<()> {
    if !has_anchor(&batch, anchor, filter.length) {
        return Some(());
    }
    L::vectorize(inlined!(|| {
        let generators = filter.generators(law.layout.positions, &mut work)?;
        let diagonals = work.get_mut(..generators.len())?;
        diagonals.fill(L::zero());
        for first in (0..generators.len().div_ceil(2)).step_by(BLOCK) {
            let rest = generators.get(first..)?;
            let write_entry = inlined!(|entry: &mut L, ring: usize, diagonal: usize| {
                let mut sum = *diagonals.get(diagonal)?;
                for (one, other) in generators.get(first..=ring)?.iter().zip(rest.get(diagonal..)?) {
                    sum += one[0] * other[0] - one[1] * other[1];
                }
                *entry = sum * filter.precision;
                Some(())
            });
            each_pair((batch, law, anchor), [filter.length, first], equations, write_entry)?;
            let Some(own) = rest.first_chunk().map(unzip) else { break };
            let needed = generators.len().saturating_sub(2 * (first + BLOCK));
            for (sum, others) in diagonals.get_mut(..needed)?.iter_mut().zip(rest.array_windows()) {
                let others = unzip(others);
                *sum += inner(&own[0], &others[0]) - inner(&own[1], &others[1]);
            }
        }
        Some(())
    }))
}

#[cfg_attr(optimised, inline(always))]
fn unzip<L: Lanes>(&[a, b, c, d]: &Four<[L; 2]>) -> [Four<L>; 2] {
    [[a[0], b[0], c[0], d[0]], [a[1], b[1], c[1], d[1]]]
}

/// The adjoint of [`write`], whose `by_weights` lie as the filter's weights do. The triangles hold twice the
/// derivative by each element. Returns the derivative by the filter's variance.
#[inline(never)]
pub(super) fn pull_back<L: Lanes>(
    batch: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    anchor: Anchor,
    filter: Filter<'_, L>,
    by_weights: &mut [L],
    equations: &mut [L],
    mut work: &mut [L],
) -> Option<L> {
    L::vectorize(inlined!(|| {
        let (zero, last, precision) = (L::zero(), BLOCK - 1, filter.precision);
        if !has_anchor(&batch, anchor, filter.length) {
            return Some(zero);
        }
        let generators = filter.generators(law.layout.positions, &mut work)?;
        let frames = generators.len();
        let work = work.get_mut(..3 * frames + BLOCK)?;
        work.fill(zero);
        // The derivatives by the second generator lack their sign, and those by the diagonals follow some zeros.
        let (by_generators, padded) = work.split_at_mut_checked(2 * frames)?;
        let by_generators = by_generators.as_chunks_mut::<2>().0;
        for first in (0..frames.div_ceil(2).div_ceil(BLOCK)).rev().map(|block| block * BLOCK) {
            let (rest, by_rest) = (generators.get(first..)?, by_generators.get_mut(first..)?);
            let needed = frames.saturating_sub(2 * (first + BLOCK));
            if needed > 0 {
                let (own, mut by_own) = (unzip(rest.first_chunk()?), [[zero; BLOCK]; 2]);
                let others = rest.get(..needed + last)?.iter().zip(&mut *by_rest);
                for ((other, by_other), &[d, c, b, a]) in others.zip(padded.array_windows()) {
                    for side in 0..2 {
                        add_times(&mut by_own[side], &[a, b, c, d], &[other[side]; BLOCK]);
                        by_other[side] += inner(&own[side], &[a, b, c, d]);
                    }
                }
                for (k, both) in (0..BLOCK).zip(&mut *by_rest) {
                    *both = [both[0] + by_own[0][k], both[1] + by_own[1][k]];
                }
            }
            let read_entry = inlined!(|entry: &mut L, ring: usize, diagonal: usize| {
                let weight = *entry * if diagonal == 0 { L::of(0.5) * precision } else { precision };
                *padded.get_mut(last + diagonal)? += weight;
                for step in 0..ring.checked_sub(first)? + 1 {
                    for [to, from] in [[step, step + diagonal], [step + diagonal, step]] {
                        let (to, from) = (by_rest.get_mut(to)?, rest.get(from)?);
                        *to = [to[0] + weight * from[0], to[1] + weight * from[1]];
                    }
                }
                Some(())
            });
            each_pair((batch, law, anchor), [filter.length, first], equations, read_entry)?;
        }

        // The entries are quadratic in the generators, and inverse to the variance.
        let (mut twice, mut later) = (zero, [zero; 2]);
        for (frame, (own, &by_own)) in generators.iter().zip(&*by_generators).enumerate().rev() {
            twice += own[0] * by_own[0] - own[1] * by_own[1];
            let now =
                if law.layout.positions { by_own } else { [by_own[0] - later[0], by_own[1] - later[1]] };
            for (place, own) in filter.places(frame).into_iter().zip([now[0], -now[1]]) {
                if let Some(place) = place {
                    *by_weights.get_mut(place)? += own;
                }
            }
            later = by_own;
        }
        Some(L::of(-0.5) * precision * twice)
    }))
}
