//! Mostly empty tracks, and those whose spots have errors of their own, by the covariance of the frames that were seen.

use super::batch::Sums;
use super::triangle::{BLOCK, System, elements};
use super::{Adjoint, Law, Tracks};
use crate::math::slices::{add_scaled, at, total};
use crate::math::{Lanes, Product, Real};

pub(super) fn state(length: usize, axes: usize) -> usize {
    System::<f32>::room(length, axes)
}

pub(super) fn work(length: usize, for_gradient: bool) -> usize {
    BLOCK * length * (1 + usize::from(for_gradient))
}

/// How often the mean is in the value at one `place`.
#[cfg_attr(optimised, inline(always))]
fn mean_factor<L: Lanes>(law: &Law<'_, L>, frames: &[u32], place: usize) -> Option<L> {
    let count =
        if law.layout.positions { 1 } else { frames.get(place + 1)?.wrapping_sub(*frames.get(place)?) };
    Some(L::splat(L::Real::from_count(count as usize)))
}

/// Adds the `variances` of the spots' own errors. One of an increment's two is also in the increment before.
#[cfg_attr(optimised, inline(always))]
fn add_errors<L: Lanes>(triangle: &mut [L], variances: &[L::Real], positions: bool) {
    let mut add = inlined!(|row: usize, back: usize, variance: L::Real| {
        if let Some(entry) = triangle.get_mut(elements(row) + row - back) {
            *entry += L::splat(variance);
        }
    });
    for (spot, &variance) in variances.iter().enumerate() {
        add(spot, 0, variance);
        if !positions && spot > 0 {
            add(spot - 1, 0, variance);
            add(spot, 1, -variance);
        }
    }
}

#[inline(never)]
pub(super) fn evaluate<L: Lanes>(
    mut tracks: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    sums: &mut Sums<L>,
    mut state: &mut [L],
    work: &mut [L],
) -> Option<()> {
    L::vectorize(inlined!(|| {
        let (layout, half) = (&law.layout, L::of(0.5));
        let track = tracks
            .next_track()
            .filter(|track| track.marks.len() == track.length + usize::from(!layout.positions))?;
        let (frames, (plateau, _, msds)) = (track.marks, layout.parts(law.table)?);
        let mut system = System::split_off(&mut state, track.length, law.axes.len())?;
        let mut rows = &mut *system.triangle;
        for (i, &late) in frames.iter().enumerate().skip(usize::from(!layout.positions)) {
            let row = rows.split_off_mut(..i + usize::from(layout.positions))?;
            let msd = inlined!(|j: usize| if j == i {
                Some(L::zero())
            } else {
                msds.get(layout.place(*frames.get(j)?, late)?).copied()
            });
            if layout.positions {
                for (j, entry) in row.iter_mut().enumerate() {
                    *entry = half * (plateau - msd(j)?);
                }
                continue;
            }
            // `work` keeps the differences of the MSDs to the frame before.
            let mut before = msd(0)?;
            for (j, (entry, kept)) in row.iter_mut().zip(&mut *work).enumerate() {
                let after = msd(j + 1)?;
                *entry = if j + 1 == i { before } else { half * ((before - after) - *kept) };
                (*kept, before) = (before - after, after);
            }
        }
        add_errors(system.triangle, track.errors(law.axes.start), layout.positions);
        for (place, axis) in law.axes.clone().enumerate() {
            for (i, (residual, &value)) in system.vector(place)?.iter_mut().zip(track.axis(axis)).enumerate()
            {
                *residual = L::splat(value) - *law.means.get(axis)? * mean_factor(law, frames, i)?;
            }
        }
        *sums = system.eliminate(Product::new(), work.as_chunks_mut().0)?;
        Some(())
    }))
}

#[inline(never)]
pub(super) fn pull_back<L: Lanes>(
    mut tracks: Tracks<'_, L::Real>,
    law: &Law<'_, L>,
    adjoint: Adjoint<'_, L>,
    mut state: &mut [L],
    work: &mut [L],
) -> Option<()> {
    L::vectorize(inlined!(|| {
        let (layout, track, weight) = (&law.layout, tracks.next_track()?, *adjoint.weights.first()?);
        let (frames, length, half) = (track.marks, track.length, L::of(0.5) * weight);
        let mut system = System::split_off(&mut state, length, law.axes.len())?;
        let (panel, product) = work.as_chunks_mut().0.split_at_mut_checked(length)?;
        // The triangle becomes the derivative by each element of the covariance.
        system.invert(-half * L::splat(L::Real::from_count(law.axes.len())), panel, product)?;
        for (solution, axis) in system.vectors.chunks_exact(length.max(1)).zip(law.axes.clone()) {
            let mut rows = &mut *system.triangle;
            for (i, &own) in solution.iter().enumerate() {
                add_scaled(rows.split_off_mut(..i + 1)?, half * own, solution);
                *adjoint.means.get_mut(axis)? += weight * own * mean_factor(law, frames, i)?;
            }
        }
        let (by_plateau, _, by_msds) = layout.parts_mut(adjoint.table)?;
        let mut above: &[L] = &[];
        for (i, &late) in frames.iter().enumerate() {
            let row = system.triangle.get(elements(i)..elements(i + 1)).unwrap_or_default();
            let mut last = L::zero();
            for (j, &early) in frames.iter().enumerate().take(i) {
                let (own, by_msd) =
                    (row.get(j).copied().unwrap_or(L::zero()), by_msds.get_mut(layout.place(early, late)?)?);
                let difference = if layout.positions { -own } else { at(above, j) - own };
                *by_msd += difference - last;
                last = if layout.positions { last } else { difference };
            }
            if layout.positions {
                *by_plateau += total(row) - L::of(0.5) * at(row, i);
            }
            above = row;
        }
        Some(())
    }))
}
