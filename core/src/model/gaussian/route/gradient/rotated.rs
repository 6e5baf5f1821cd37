//! The gradient of correlated columns that one change of basis makes independent.

use nalgebra::{SMatrix, SVector};

use super::scalar::{self, Derivatives, Descent};
use super::{Differentiation, Extent, GradientRoom};
use crate::bffg::Trace;
use crate::math::Lanes;
use crate::math::slices::{at, part, part_mut};
use crate::math::small::{self, At};
use crate::model::AtDimension;
use crate::model::gaussian::TraitModel;
use crate::model::gaussian::process::{Process, WithProcess};
use crate::model::gaussian::route::{Evaluation, rotated};
use crate::tree::Uniform;

/// The axes take turns on one trace. Each branch keeps its time, and a derivative for each axis.
pub(super) fn room(model: &TraitModel, extent: Extent) -> Option<GradientRoom> {
    let (room, kept) =
        (scalar::room(model, extent, false)?, extent.trace(2 * (usize::from(model.columns) + 1), 0)?);
    Some(GradientRoom { work: room.work.checked_add(kept)?, ..room })
}

pub(super) struct Rotated<'a, L: Lanes, E>(pub(super) Differentiation<'a, L, E>);

impl<L: Lanes, E> AtDimension for Rotated<'_, L, E> {
    type Output = Option<L>;

    /// The axes are independent at this point, but the derivatives between two of them are not 0.
    #[inline(never)]
    fn run<const D: usize>(self) -> Option<L> {
        let Differentiation { mut evaluation, trace, gradient, .. } = self.0;
        let Evaluation { model, block, .. } = evaluation;
        let (count, columns) = (block.plan.branches() + 1, block.columns.min(D));
        let by_values = Evaluation::split_off(&mut evaluation.scratch, columns * count)?;
        let times = Evaluation::split_off(&mut evaluation.scratch, count)?;
        L::vectorize(inlined!(|| {
            let mut diagonals = [[L::zero(); 2]; D];
            let along = inlined!(|place: usize, axis: rotated::Axis<'_, L>| {
                let branches = [
                    part_mut(by_values, place * count, count),
                    part_mut(times, 0, if place == 0 { count } else { 0 }),
                ];
                let (log_likelihood, own) =
                    model.process.dispatch(Axis { axis, trace, gradient, branches })??;
                *diagonals.get_mut(place)? = [own.rate, own.noise];
                Some(log_likelihood)
            });
            let (total, basis) = rotated::sum_over_axes::<L, D>(evaluation, along)?;

            let mut sums: [SMatrix<L, D, D>; 2] = [small::zeros(); 2];
            let mut add = inlined!(|branch: usize, is_observation: bool| {
                let own: SVector<L, D> = small::from_fn(inlined!(|i, _| if i < columns {
                    at(by_values, i * count + branch)
                } else {
                    L::zero()
                }));
                add_below_diagonal(&mut sums[0], &small::scaled(&own, at(times, branch)), &own);
                if is_observation {
                    add_below_diagonal(&mut sums[1], &own, &own);
                }
            });
            for (_, sides) in block.plan.steps() {
                for side in sides {
                    add(side.branch.index, side.slot.is_none());
                }
            }
            for (branch, is_observation) in [(count - 2, block.plan.merges.is_empty()), (count - 1, false)] {
                add(branch, is_observation);
            }
            for (which, span) in [model.rate(), model.noise()].into_iter().enumerate().take(2) {
                let whole = small::symmetric(inlined!(|i, j| {
                    if i == j { diagonals[i][which] } else { L::of(0.5) * sums[which][At(i, j)] }
                }));
                span.add_matrix(gradient, 0, &small::sandwich(&small::transposed(&basis), &whole));
            }
            Some(total)
        }))
    }
}

#[cfg_attr(optimised, inline(always))]
fn add_below_diagonal<L: Lanes, const D: usize>(
    sum: &mut SMatrix<L, D, D>,
    left: &SVector<L, D>,
    right: &SVector<L, D>,
) {
    for j in 0..D {
        for i in j + 1..D {
            sum[At(i, j)] += left[i] * right[j];
        }
    }
}

struct Axis<'a, 'g, L: Lanes> {
    axis: rotated::Axis<'a, L>,
    trace: &'g mut [L],
    gradient: &'g mut [L],
    branches: [&'g mut [L]; 2],
}

impl<L: Lanes> WithProcess for Axis<'_, '_, L> {
    type Output = Option<(L, Derivatives<L>)>;

    #[inline(never)]
    fn run<P: Process>(self) -> Self::Output {
        let Self { axis, trace, gradient, branches: [by_values, times] } = self;
        L::vectorize(inlined!(|| {
            let (read, mut trace) = (axis.reader(), Trace::new(trace));
            let (column, Evaluation { block, values: weights, scratch, .. }) =
                (&axis.column, axis.evaluation);
            let log_likelihood =
                column.filter_branches::<P, _>(&block.plan, Uniform, scratch, read, &mut trace)?;
            let (weights, branches) = ((0, part(weights, 0, block.columns)), [by_values, times]);
            Some((
                log_likelihood,
                Descent { column, block, weights, scratch, gradient, branches }.run::<P, Uniform>(trace)?,
            ))
        }))
    }
}
