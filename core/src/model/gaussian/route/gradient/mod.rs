//! The gradient of each route: a pass up that leaves a trace, and a pass down.

mod contrasts;
mod covariance;
mod rotated;
mod scalar;
mod square_root;

use nalgebra::SVector;

use super::{Evaluation, Route, matrix};
use crate::bffg::Trace;
use crate::math::slices::at;
use crate::math::{Lanes, Real, small};
use crate::model::gaussian::data::Rows;
use crate::model::gaussian::{TraitData, TraitModel};
use crate::model::{AtDimension, at_dimension};
use crate::tree::{EdgeParameters, Merge};

/// How many of its parts the largest block has.
#[derive(Clone, Copy, Default)]
struct Extent {
    rows: usize,
    slots: usize,
    /// Of branches.
    pieces: usize,
}

impl Extent {
    /// A trace with so many elements for each merge, of which the root counts as one, and for each piece.
    fn trace(self, merge: usize, piece: usize) -> Option<usize> {
        self.rows.checked_mul(merge)?.checked_add(self.pieces.checked_mul(piece)?)
    }
}

/// The elements of a gradient's trace, and those that it works in.
#[derive(Clone, Copy, Debug)]
pub(in crate::model::gaussian) struct GradientRoom {
    pub(in crate::model::gaussian) trace: usize,
    pub(in crate::model::gaussian) work: usize,
}

impl GradientRoom {
    pub(in crate::model::gaussian) fn total(self) -> Option<usize> {
        self.trace.checked_add(self.work)
    }
}

impl Route {
    /// Unless this build has no gradients.
    pub(in crate::model::gaussian) fn gradient_room<T: Real, E: EdgeParameters<T>>(
        self,
        model: &TraitModel,
        data: TraitData<'_, T>,
        mut edges: E,
    ) -> Option<GradientRoom> {
        cfg!(feature = "nuts").then_some(())?;
        let mut extent = Extent { slots: Merge::slots(data.merges), ..Extent::default() };
        let mut blocks = data;
        while let Some(block) = blocks.next_block(model.design()) {
            let mut pieces = block.plan.branches();
            if E::VARY {
                let sides = block.plan.steps().flat_map(|(_, sides)| sides).chain([block.plan.top()]);
                pieces = 0;
                sides.for_each(|side| edges.for_each_piece(side.branch, |_, _| pieces += 1));
                edges = edges.after(block.plan.branches());
            }
            extent.rows = extent.rows.max(block.plan.merges.len() + 1);
            extent.pieces = extent.pieces.max(pieces);
        }
        let room = match self {
            Self::Contrasts => GradientRoom { trace: 0, work: 0 },
            Self::Columns => scalar::room(model, extent, E::VARY)?,
            Self::Rotated => rotated::room(model, extent)?,
            Self::Matrix => {
                let mixes = matrix::mixes(model, data.is_complete(), E::VARY);
                at_dimension(model.columns.into(), MatrixRoom { model, extent, mixes })??
            }
        };
        let notes = if E::VARY { extent.trace(0, Trace::<T>::PIECE)? } else { 0 };
        let work = room.work.checked_add(self.scratch(model, extent.slots)?)?;
        Some(GradientRoom { trace: room.trace.checked_add(notes)?, work })
    }
}

struct MatrixRoom<'a> {
    model: &'a TraitModel,
    extent: Extent,
    mixes: bool,
}

impl AtDimension for MatrixRoom<'_> {
    type Output = Option<GradientRoom>;

    fn run<const D: usize>(self) -> Self::Output {
        let room = if self.mixes { square_root::room::<D> } else { covariance::room::<D> };
        room(self.model, self.extent)
    }
}

/// An evaluation that also adds its derivatives to a gradient.
pub(in crate::model::gaussian) struct Differentiation<'a, L: Lanes, E> {
    pub(in crate::model::gaussian) evaluation: Evaluation<'a, L>,
    pub(in crate::model::gaussian) edges: E,
    pub(in crate::model::gaussian) trace: &'a mut [L],
    pub(in crate::model::gaussian) gradient: &'a mut [L],
}

impl<L: Lanes, E: EdgeParameters<L::Real>> Differentiation<'_, L, E> {
    /// As [`Evaluation::by`].
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn by(self, route: Route, statistics: &mut &[L::Real]) -> Option<L> {
        let (process, columns) = (self.evaluation.model.process, self.evaluation.model.columns.into());
        match route {
            Route::Contrasts => route
                .reduces()
                .then(|| contrasts::differentiate(self.evaluation, statistics, self.gradient))?,
            Route::Columns => process.dispatch(scalar::Columns(self))?,
            Route::Rotated => at_dimension(columns, rotated::Rotated(self))?,
            Route::Matrix => at_dimension(columns, Matrix(self))?,
        }
    }
}

struct Matrix<'a, L: Lanes, E>(Differentiation<'a, L, E>);

impl<L: Lanes, E: EdgeParameters<L::Real>> AtDimension for Matrix<'_, L, E> {
    type Output = Option<L>;

    #[cfg_attr(optimised, inline(always))]
    fn run<const D: usize>(self) -> Option<L> {
        let Differentiation { ref evaluation, edges, .. } = self.0;
        let verdict = matrix::nan_unless_sound::<L, E, D>(evaluation, edges);
        let log_likelihood = if matrix::mixes(evaluation.model, evaluation.complete, E::VARY) {
            square_root::differentiate::<L, E, D>(self.0)
        } else {
            covariance::differentiate::<L, E, D>(self.0)
        };
        Some(verdict + log_likelihood?)
    }
}

impl<L: Lanes> Evaluation<'_, L> {
    /// The same evaluation, on a loan of the scratch.
    #[cfg_attr(optimised, inline(always))]
    fn reborrow(&mut self) -> Evaluation<'_, L> {
        Evaluation { scratch: self.scratch, ..*self }
    }

    /// Takes `length` elements off the end of the scratch.
    #[cfg_attr(optimised, inline(always))]
    fn split_off<'s>(scratch: &mut &'s mut [L], length: usize) -> Option<&'s mut [L]> {
        scratch.split_off_mut(scratch.len().checked_sub(length)?..)
    }

    /// Adds the derivatives by the coefficients, from those by the mean of the last of `rows`, which it takes off.
    #[cfg_attr(optimised, inline(always))]
    fn add_regression<const D: usize>(
        &self,
        rows: &mut Rows<'_, L::Real>,
        by_mean: &SVector<L, D>,
        gradient: &mut [L],
    ) -> Option<()> {
        let (Self { model, block, .. }, row) = (self, rows.last_values()?);
        for index in 0..model.design() {
            let derivatives = small::scaled(by_mean, L::splat(at(row, block.columns + index)));
            model.coefficient(index).add_vector(gradient, block.first_column, &derivatives);
        }
        Some(())
    }
}
