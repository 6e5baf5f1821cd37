//! Tracks with few gaps or none, through one shared recursion.
//!
//! A missing position is an unknown with a flat prior. Its effect on each prediction error is a
//! weight of the filter, or a difference of two. So a track gathers the normal equations of its
//! gaps as the recursion goes, and integrates them out at its end.

mod adjoint;
mod block;
pub(super) mod lone;
mod series;
mod trench;

pub(super) use adjoint::pull_back;
use block::{Block, gap_effects};
use series::Series;
use trench::Filter;

use super::batch::Sums;
use super::triangle::{BLOCK, System, add_outer_products, add_products, add_times, inner, times};
use super::{Head, Law, Levinson, Storage, Tracks};
use crate::math::slices::at;
use crate::math::{Lanes, Product, Real};

/// A batch may always have normal equations of so many elements, which a microcontroller can hold.
const LEAST_EQUATIONS: usize = 1024;
/// Long tracks have more to gain from sharing, and may have this many for each value of the longest.
const MOST_EQUATIONS_A_VALUE: usize = 128;

/// What the scratch of a batch depends on.
#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub(super) tracks: usize,
    longest: usize,
    most_gaps: usize,
    last_anchor: usize,
    /// The elements of all normal equations.
    equations: usize,
    /// The rows of the [`Block`]s that are kept: all for a gradient, and otherwise one.
    record: usize,
    for_gradient: bool,
}

impl Sizes {
    /// Of the first of `heads` that go together: filled ones, of which none is longer than the last.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn of_first<'h>(
        heads: impl Iterator<Item = &'h Head>,
        axes: usize,
        for_gradient: bool,
    ) -> Self {
        let (mut sizes, mut last) = (Self { for_gradient, ..Self::default() }, usize::MAX);
        let kept = |length: usize| if for_gradient { length.div_ceil(BLOCK) } else { 1 };
        for head in heads {
            let (length, gaps) = (head.length as usize, head.marks as usize);
            if head.storage != Storage::Filled || length > last {
                break;
            }
            if gaps > 0 {
                let equations = sizes.equations + System::<f32>::room(gaps, axes);
                let most = sizes.longest * (sizes.longest / 8).min(MOST_EQUATIONS_A_VALUE);
                if sizes.tracks > 0 && equations > most.max(LEAST_EQUATIONS) {
                    break;
                }
                (sizes.equations, sizes.most_gaps) = (equations, sizes.most_gaps.max(gaps));
                sizes.last_anchor = sizes.last_anchor.max(trench::anchor(length, gaps));
            }
            (sizes.tracks, sizes.longest, last) = (sizes.tracks + 1, sizes.longest.max(length), length);
            sizes.record += axes * kept(length);
        }
        Self { record: sizes.record + block::SHARED_ROWS * kept(sizes.longest), ..sizes }
    }

    /// The last filter, the normal equations, and the record.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn state(&self) -> usize {
        self.longest + self.equations + BLOCK * self.record
    }

    /// The weights of a block and its effects, and room for Trench's recursion; then the derivatives by
    /// all those, and by the filter.
    pub(super) fn work(&self) -> usize {
        let forward = BLOCK * (self.longest + self.most_gaps) + trench::room(self.last_anchor);
        if self.for_gradient { 2 * forward + self.longest + 1 } else { forward }
    }
}

#[inline(never)]
pub(super) fn evaluate<L: Lanes>(
    batch: Tracks<'_, L::Real>,
    sizes: &Sizes,
    law: &Law<'_, L>,
    sums: &mut [Sums<L>],
    mut state: &mut [L],
    mut work: &mut [L],
) -> Option<()> {
    L::vectorize(inlined!(|| {
        let (axes, zero) = (law.axes.len(), L::zero());
        let mut levinson =
            Levinson::new(law.layout.parts(law.table)?.1, state.split_off_mut(..sizes.longest)?);
        let (equations, mut record) = (state.split_off_mut(..sizes.equations)?, state.as_chunks_mut().0);
        let weights = work.split_off_mut(..BLOCK * sizes.longest)?.as_chunks_mut().0;
        let effects = work.split_off_mut(..BLOCK * sizes.most_gaps)?.as_chunks_mut().0;
        equations.fill(zero);
        sums.fill([zero; 2]);
        // `soundness` is NaN if a variance has not been positive, and otherwise 0.
        let (mut weight_sum, mut determinant, mut soundness) = (L::one(), Product::new(), zero);
        for first in (0..sizes.longest).step_by(BLOCK) {
            let weights = weights.get_mut(..sizes.longest.min(first + BLOCK))?;
            let (mut block, mut determinants) = (Block::empty(first), [determinant; BLOCK]);
            weights.get_mut(first..)?.fill([zero; BLOCK]);
            for k in 0..BLOCK.min(sizes.longest - first) {
                if first + k > 0 {
                    levinson.advance();
                    block.reflections[k] = -at(levinson.filter(), 0);
                }
                let variance = levinson.variance();
                weight_sum *= L::one() - block.reflections[k];
                determinant.times(variance);
                soundness = L::select(zero.below(variance), soundness, L::splat(L::Real::NAN));
                (block.weight_sums[k], block.precisions[k], determinants[k]) =
                    (weight_sum, L::one() / variance, determinant);
                for (all, &weight) in weights.iter_mut().zip(levinson.filter()) {
                    all[k] = weight;
                }
            }
            if first < sizes.last_anchor {
                let filter = Filter::whole(levinson.filter(), block.precisions[BLOCK - 1]);
                trench::write(batch, law, trench::anchor, filter, equations, work)?;
            }

            let running = block.running(&batch);
            let rows = block::SHARED_ROWS + running * axes;
            let rows =
                if sizes.for_gradient { record.split_off_mut(..rows)? } else { record.get_mut(..rows)? };
            let mut errors = block.store(rows)?;
            Series::new(batch, law.axes.clone()).predict(weights, errors)?;

            let (mut rest, mut equations, mut ended) = (batch, &mut *equations, None);
            for [log_determinant, squares] in sums.iter_mut().take(running) {
                let track = rest.next_track()?;
                let (gaps, precisions) = (track.marks.len(), block.precisions_of(&track));
                let mut system = System::split_off(&mut equations, gaps, axes)?;
                let reached = gap_effects(&track, law.layout.positions, weights, effects)?;
                for (place, (errors, axis)) in
                    errors.split_off_mut(..axes)?.iter_mut().zip(law.axes.clone()).enumerate()
                {
                    add_times(errors, &block.weight_sums, &[-*law.means.get(axis)?; BLOCK]);
                    let weighted = times(errors, &precisions);
                    *squares += inner(&weighted, errors);
                    add_products(system.vector(place)?, &weighted, reached);
                }
                if gaps > 0 && first >= trench::anchor(track.length, gaps) {
                    add_outer_products(system.triangle, reached, &precisions)?;
                }
                let Some(determinant) = determinants.get(track.length - first - 1) else { continue };
                *log_determinant = match ended {
                    _ if gaps > 0 => {
                        let [log_determinant, explained] = system.eliminate(*determinant, effects)?;
                        *squares -= explained;
                        log_determinant + soundness
                    }
                    // Tracks of one length stand together, and share a logarithm.
                    Some((length, known)) if length == track.length => known,
                    _ => ended.insert((track.length, determinant.ln() + soundness)).1,
                };
            }
        }
        Some(())
    }))
}
