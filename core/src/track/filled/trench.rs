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

/// Those of the precision of the recorded positions, so far.
#[cfg_attr(optimised, inline(always))]
fn generators<'w, L: Lanes>(
    positions: bool,
    filter: impl ExactSizeIterator<Item = L> + DoubleEndedIterator + Clone,
    work: &mut &'w mut [L],
) -> Option<&'w [[L; 2]]> {
    let generators = work.split_off_mut(..2 * (filter.len() + usize::from(!positions)))?.as_chunks_mut().0;
    let (mut late, mut early, mut before, zero) = (filter.clone().rev(), filter, [L::zero(); 2], L::zero());
    for (frame, both) in generators.iter_mut().enumerate() {
        let now = [late.next().unwrap_or(zero), if frame == 0 { zero } else { early.next()? }];
        *both = if positions { now } else { [now[0] - before[0], now[1] - before[1]] };
        before = now;
    }
    Some(generators)
}

#[cfg_attr(optimised, inline(always))]
fn has_anchor<T: Real>(batch: &Tracks<'_, T>, length: usize) -> bool {
    batch.heads.iter().any(|head| anchor(head.length as usize, head.marks as usize) == length)
}

/// Visits the pairs of gaps in `BLOCK` rings from the `first`, in the tracks whose anchor is at `length`.
/// Each has its entry among the `equations`, its ring, and its diagonal.
#[cfg_attr(optimised, inline(always))]
fn each_pair<L: Lanes>(
    (mut batch, law): (Tracks<'_, L::Real>, &Law<'_, L>),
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
    filter: &[L],
    precision: L,
    equations: &mut [L],
    mut work: &mut [L],
) -> Option<()> {
    if !has_anchor(&batch, filter.len()) {
        return Some(());
    }
    L::vectorize(inlined!(|| {
        let generators = generators(law.layout.positions, filter.iter().copied(), &mut work)?;
        let diagonals = work.get_mut(..generators.len())?;
        diagonals.fill(L::zero());
        for first in (0..generators.len().div_ceil(2)).step_by(BLOCK) {
            let rest = generators.get(first..)?;
            let write_entry = inlined!(|entry: &mut L, ring: usize, diagonal: usize| {
                let mut sum = *diagonals.get(diagonal)?;
                for (one, other) in generators.get(first..=ring)?.iter().zip(rest.get(diagonal..)?) {
                    sum += one[0] * other[0] - one[1] * other[1];
                }
                *entry = sum * precision;
                Some(())
            });
            each_pair((batch, law), [filter.len(), first], equations, write_entry)?;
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

/// The adjoint of [`write`], for the last filter among a block's `weights`. The triangles hold twice the
/// derivative by each element. Returns the derivative by the filter's variance.
#[inline(never)]
pub(super) fn pull_back<L: Lanes>(
    batch: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    (weights, by_weights): (&[Four<L>], &mut [Four<L>]),
    precision: L,
    equations: &mut [L],
    mut work: &mut [L],
) -> Option<L> {
    L::vectorize(inlined!(|| {
        let (zero, last) = (L::zero(), BLOCK - 1);
        if !has_anchor(&batch, weights.len()) {
            return Some(zero);
        }
        let generators = generators(law.layout.positions, weights.iter().map(|all| all[last]), &mut work)?;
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
            each_pair((batch, law), [weights.len(), first], equations, read_entry)?;
        }

        // The entries are quadratic in the generators, and inverse to the variance.
        let (mut twice, mut later) = (zero, [zero; 2]);
        for (frame, (own, &by_own)) in generators.iter().zip(&*by_generators).enumerate().rev() {
            twice += own[0] * by_own[0] - own[1] * by_own[1];
            let now =
                if law.layout.positions { by_own } else { [by_own[0] - later[0], by_own[1] - later[1]] };
            if let Some(late) = weights.len().checked_sub(frame + 1) {
                by_weights.get_mut(late)?[last] += now[0];
            }
            if let Some(early) = frame.checked_sub(1) {
                by_weights.get_mut(early)?[last] -= now[1];
            }
            later = by_own;
        }
        Some(L::of(-0.5) * precision * twice)
    }))
}
