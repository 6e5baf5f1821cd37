//! Complete correlated columns, made independent by one change of basis.

use nalgebra::SMatrix;

use super::Evaluation;
use super::scalar::{Column, Regime};
use crate::math::slices::{dot, part};
use crate::math::small::At;
use crate::math::{Lanes, Product, Real, SymmetricEigen, small};
use crate::model::AtDimension;
use crate::model::gaussian::RootKind;
use crate::model::gaussian::process::{Process, WithProcess};
use crate::tree::Uniform;

pub(super) struct Rotated<'a, L: Lanes>(pub(super) Evaluation<'a, L>);

impl<L: Lanes> AtDimension for Rotated<'_, L> {
    type Output = Option<L>;

    #[inline(never)]
    fn run<const D: usize>(self) -> Option<L> {
        let process = self.0.model.process;
        L::vectorize(inlined!(|| Some(sum_over_axes::<L, D>(self.0, |_, axis| process.dispatch(axis)?)?.0)))
    }
}

/// The log-likelihood, from that `along` each axis; and the basis, with an axis in each row.
#[cfg_attr(optimised, inline(always))]
pub(super) fn sum_over_axes<L: Lanes, const D: usize>(
    evaluation: Evaluation<'_, L>,
    mut along: impl FnMut(usize, Axis<'_, L>) -> Option<L>,
) -> Option<(L, SMatrix<L, D, D>)> {
    let noise: SMatrix<L, D, D> = evaluation.observation().covariance();
    let Evaluation { model, block, values, scratch, depth, complete } = evaluation;
    let rate: SMatrix<L, D, D> = model.rate().matrix(values, 0);
    let mut total = small::nan_unless_semidefinite(&rate) + small::nan_unless_semidefinite(&noise);

    // Whitening by about the covariance of one observation works where either part is singular.
    let time = match model.root_kind {
        RootKind::Stationary => L::of(0.5) / model.process_parameter().of_column(values, 0),
        _ => L::splat(depth),
    };
    let mut whole = small::scaled(&rate, time);
    small::add(&mut whole, &noise);
    let factor = small::cholesky(&whole);
    let whiten = small::invert_lower(&factor);
    let basis = small::times(&SymmetricEigen::new(small::sandwich(&whiten, &noise)).rotation, &whiten);
    let (rates, noises) = (small::sandwich(&basis, &rate), small::sandwich(&basis, &noise));

    // An axis is a weighted sum of a row of data: of its traits, and against its regression.
    let (weights, scratch) = scratch.split_at_mut_checked(block.columns + model.design())?;
    let mut volume = Product::new();
    for axis in 0..block.columns.min(D) {
        let (of_traits, of_design) = weights.split_at_mut_checked(block.columns)?;
        for (j, weight) in of_traits.iter_mut().enumerate().take(D) {
            *weight = basis[At(axis, j)];
        }
        for (index, weight) in of_design.iter_mut().enumerate() {
            *weight = -dot(of_traits, part(values, model.coefficient(index).start, block.columns));
        }
        let (theta, root) = (model.theta(), model.root());
        let theta = dot(of_traits, values.get(theta.start..theta.end())?);
        let root = dot(of_traits, values.get(root.start..root.end())?) - theta;
        let base =
            Regime { rate: rates[At(axis, axis)].max(L::zero()), theta, ..Regime::new(model, values, 0) };
        let column = Column { model, values, index: 0, base, root: [root] };
        let noise = noises[At(axis, axis)].max(L::zero());
        let evaluation = Evaluation { model, block, values: weights, scratch, depth, complete };
        total += along(axis, Axis { evaluation, column, noise })?;
        volume.times(factor[At(axis, axis)]);
        total = L::select(factor[At(axis, axis)].at_most(L::zero()), L::splat(L::Real::NAN), total);
    }
    // A flat root takes up one observation.
    let rows = block.plan.merges.len() + usize::from(model.root_kind != RootKind::Flat);
    total -= L::splat(L::Real::from_count(rows)) * volume.ln();
    Some((total + model.nan_unless_parameter_is_sound(values, 0), basis))
}

/// The likelihood along one axis, whose weights stand in for the evaluation's values.
pub(super) struct Axis<'a, L: Lanes> {
    pub(super) evaluation: Evaluation<'a, L>,
    pub(super) column: Column<'a, L, 1>,
    pub(super) noise: L,
}

impl<'a, L: Lanes> Axis<'a, L> {
    /// Gives the residual and the variance of each observation in turn.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn reader(&self) -> impl FnMut() -> Option<([L; 1], L)> + use<'a, L> {
        let (weights, mut rows) = (self.evaluation.values, self.evaluation.block.rows);
        let (start, noise) = (-self.column.base.theta, self.noise);
        inlined!(move || {
            let mut value = start;
            for (&weight, &number) in weights.iter().zip(rows.values()?) {
                value += weight * L::splat(number);
            }
            Some(([value], noise))
        })
    }
}

impl<L: Lanes> WithProcess for Axis<'_, L> {
    type Output = Option<L>;

    #[inline(never)]
    fn run<P: Process>(self) -> Option<L> {
        L::vectorize(inlined!(|| {
            let (read, Evaluation { block, scratch, .. }) = (self.reader(), self.evaluation);
            self.column.filter::<P, _>(&block.plan, Uniform, scratch, read)
        }))
    }
}
