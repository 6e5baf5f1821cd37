//! The derivatives of filled tracks, by the recursion in reverse.
//!
//! The filters are not kept, since Levinson's steps can be undone. Missing positions are put at their
//! best values, where the sum of squares does not change with them.

use super::Sizes;
use super::block::{Block, SHARED_ROWS, gap_effects, pull_back_gap_effects};
use super::series::Series;
use super::trench::{self, Filter};
use crate::math::{Lanes, Real};
use crate::track::levinson::{pull_back_reflection, reflect};
use crate::track::triangle::{BLOCK, Four, System, add_times, inner, multiply, times};
use crate::track::{Adjoint, Law, Tracks};

#[inline(never)]
pub(in crate::track) fn pull_back<L: Lanes>(
    batch: Tracks<'_, L::Real>,
    sizes: &Sizes,
    law: &Law<'_, L>,
    adjoint: Adjoint<'_, L>,
    mut state: &mut [L],
    mut work: &mut [L],
) -> Option<()> {
    L::vectorize(inlined!(|| {
        let (axes, zero) = (law.axes.len(), L::zero());
        let (filter, equations) =
            (state.split_off_mut(..sizes.longest)?, state.split_off_mut(..sizes.equations)?);
        let mut record = state.as_chunks_mut().0.get_mut(..sizes.record)?;
        let mut panels =
            work.split_off_mut(..2 * BLOCK * (sizes.longest + sizes.most_gaps))?.as_chunks_mut().0;
        let (weights, by_weights) =
            (panels.split_off_mut(..sizes.longest)?, panels.split_off_mut(..sizes.longest)?);
        let (effects, by_effects) = panels.split_at_mut_checked(sizes.most_gaps)?;
        let by_filter = work.split_off_mut(..sizes.longest + 1)?;
        by_filter.fill(zero);
        let mut recursion = Reversed { filter, reflection: zero, by_filter, by_variance: zero };
        let (autocovariances, by_autocovariances) =
            (law.layout.parts(law.table)?.1, law.layout.parts_mut(adjoint.table)?.1);

        let (count, half) = (L::splat(L::Real::from_count(axes)), L::of(0.5));
        let (mut rest, mut systems) = (batch, &mut *equations);
        for &weight in adjoint.weights.iter().take_while(|_| sizes.most_gaps > 0) {
            System::split_off(&mut systems, rest.next_track()?.marks.len(), axes)?.invert(
                -weight * count,
                effects,
                by_effects,
            )?;
        }

        for first in (0..sizes.longest.div_ceil(BLOCK)).rev().map(|block| block * BLOCK) {
            let (mut block, end) = (Block::empty(first), sizes.longest.min(first + BLOCK));
            let (weights, by_weights, running) =
                (weights.get_mut(..end)?, by_weights.get_mut(..end)?, block.running(&batch));
            let errors = block
                .load(record.split_off_mut(record.len().checked_sub(SHARED_ROWS + running * axes)?..)?)?;
            let next_reflections = recursion.retreat(&block, weights)?;
            by_weights.fill([zero; BLOCK]);

            // Each error is replaced by the derivative by it.
            let (mut by_variances, mut by_weight_sums) = ([zero; BLOCK], [zero; BLOCK]);
            let (mut rest, mut systems, mut rows) = (batch, &mut *equations, &mut *errors);
            for &weight in adjoint.weights.iter().take(running) {
                let track = rest.next_track()?;
                let (gaps, precisions) = (track.marks.len(), block.precisions_of(&track));
                let mut system = System::split_off(&mut systems, gaps, axes)?;
                let reached = gap_effects(&track, law.layout.positions, weights, effects)?;
                let by_effects = by_effects.get_mut(..reached.len())?;
                let mut twice = times(&precisions, &[-weight * count; BLOCK]);
                if gaps > 0 && first >= trench::anchor(track.length, gaps) {
                    multiply(system.triangle, reached, by_effects)?;
                    let mut traces = [zero; BLOCK];
                    for (by_effect, effect) in by_effects.iter_mut().zip(reached) {
                        *by_effect = times(by_effect, &precisions);
                        add_times(&mut traces, by_effect, effect);
                    }
                    add_times(&mut twice, &times(&traces, &[-L::one(); BLOCK]), &precisions);
                } else {
                    by_effects.fill([zero; BLOCK]);
                }
                for (place, (row, axis)) in
                    rows.split_off_mut(..axes)?.iter_mut().zip(law.axes.clone()).enumerate()
                {
                    let (shifts, mut errors) = (system.vector(place)?, *row);
                    for (effect, &shift) in reached.iter().zip(&*shifts) {
                        add_times(&mut errors, effect, &[-shift; BLOCK]);
                    }
                    let pulls = times(&errors, &precisions);
                    let weighted = times(&pulls, &[weight; BLOCK]);
                    for (by_effect, &shift) in by_effects.iter_mut().zip(&*shifts) {
                        add_times(by_effect, &weighted, &[shift; BLOCK]);
                    }
                    add_times(&mut twice, &weighted, &pulls);
                    add_times(&mut by_weight_sums, &weighted, &[*law.means.get(axis)?; BLOCK]);
                    *adjoint.means.get_mut(axis)? += inner(&weighted, &block.weight_sums);
                    *row = [-weighted[0], -weighted[1], -weighted[2], -weighted[3]];
                }
                add_times(&mut by_variances, &twice, &[half; BLOCK]);
                pull_back_gap_effects(&track, law.layout.positions, by_effects, by_weights)?;
            }
            Series::new(batch, law.axes.clone()).pull_back(errors, by_weights)?;
            if first < sizes.last_anchor {
                let last = BLOCK - 1;
                let filter = Filter {
                    weights: weights.as_flattened().get(last..)?,
                    length: end,
                    stride: BLOCK,
                    precision: block.precisions[last],
                };
                let by_filter = by_weights.as_flattened_mut().get_mut(last..)?;
                by_variances[last] +=
                    trench::pull_back(batch, law, trench::anchor, filter, by_filter, equations, work)?;
            }

            for k in (0..BLOCK.min(end - first)).rev() {
                let (weights, by_weights) = (weights.get(..=first + k)?, by_weights.get(..=first + k)?);
                let (by_filter, by_product) =
                    recursion.pull_back_step(weights, k, next_reflections[k], block.precisions[k])?;
                let later = autocovariances.get(1..)?.iter().zip(by_autocovariances.get_mut(1..)?);
                for (((own, all), by_all), (&autocovariance, by_autocovariance)) in
                    by_filter.iter_mut().zip(weights).zip(by_weights).zip(later)
                {
                    *own += by_product * autocovariance + (by_all[k] + by_weight_sums[k]);
                    *by_autocovariance += by_product * all[k];
                }
                recursion.by_variance += by_variances[k];
            }
        }
        if let Some(variance) = by_autocovariances.first_mut() {
            *variance += recursion.by_variance;
        }
        Some(())
    }))
}

/// Levinson's recursion from its end, with the derivatives by its filter and its variance. Both
/// slices end with the last weight, and lose their first at each step.
struct Reversed<'a, L> {
    filter: &'a mut [L],
    /// That of the step that has made the filter.
    reflection: L,
    by_filter: &'a mut [L],
    by_variance: L,
}

impl<L: Lanes> Reversed<'_, L> {
    /// Goes back through a `block`, and writes its `weights`. Returns the reflection of the step from each filter.
    #[cfg_attr(optimised, inline(always))]
    fn retreat(&mut self, block: &Block<L>, weights: &mut [Four<L>]) -> Option<Four<L>> {
        let mut reflections = [L::zero(); BLOCK];
        let own = weights.get_mut(block.first..)?;
        own.fill([L::zero(); BLOCK]);
        if own.len() < BLOCK {
            weights.fill([L::zero(); BLOCK]);
        }
        for k in (0..BLOCK.min(weights.len() - block.first)).rev() {
            let (reflection, length) =
                (core::mem::replace(&mut self.reflection, block.reflections[k]), block.first + k);
            let inner =
                self.filter.get_mut(self.filter.len().checked_sub(length + 1)?..)?.get_mut(..length)?;
            reflect(inner, -reflection);
            let scale = L::one() / ((L::one() - reflection) * (L::one() + reflection));
            for (all, weight) in weights.iter_mut().zip(inner) {
                *weight *= scale;
                all[k] = *weight;
            }
            (weights.get_mut(length)?[k], reflections[k]) = (L::one(), reflection);
        }
        Some(reflections)
    }

    /// The adjoint of the step from the filter in one `column` of `weights`, up to that filter's product
    /// with the autocovariances. Returns the derivatives by the filter and by that product.
    #[cfg_attr(optimised, inline(always))]
    fn pull_back_step(
        &mut self,
        weights: &[Four<L>],
        column: usize,
        reflection: L,
        precision: L,
    ) -> Option<(&mut [L], L)> {
        let later = self.by_filter.get_mut(self.by_filter.len().checked_sub(weights.len() + 1)?..)?;
        let ((rest, whole), mut sums) = (weights.as_rchunks::<BLOCK>(), [L::zero(); BLOCK]);
        for (own, [d, c, b, a]) in later.as_chunks().0.iter().zip(whole.iter().rev()) {
            add_times(&mut sums, own, &[*a.get(column)?, *b.get(column)?, *c.get(column)?, *d.get(column)?]);
        }
        for (&own, all) in later.get(BLOCK * whole.len()..)?.iter().zip(rest.iter().rev()) {
            sums[0] += own * *all.get(column)?;
        }
        let mirrored = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        let by_product = pull_back_reflection(reflection, precision, mirrored, &mut self.by_variance);
        let own = later.get_mut(1..)?;
        reflect(own.split_last_mut()?.1, reflection);
        Some((own, by_product))
    }
}
