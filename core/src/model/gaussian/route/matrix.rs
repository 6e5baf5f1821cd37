//! The general filter: any correlation, any missing cells, any standard errors.

use super::covariance::{self, Frame};
use super::{Evaluation, square_root};
use crate::bffg::{Message, Trace};
use crate::math::{Lanes, small};
use crate::model::gaussian::TraitModel;
use crate::model::{AtDimension, Shape};
use crate::tree::EdgeParameters;

/// Whether edges mix coordinates in every frame in which each observation has some and lacks the rest.
/// The filter must then be in square-root form, and otherwise it takes the faster covariance form.
#[cfg_attr(optimised, inline(always))]
pub(super) fn mixes(model: &TraitModel, complete: bool, regimes: bool) -> bool {
    let unmixed = if complete { Shape::Symmetric } else { Shape::PerColumn };
    cfg!(feature = "ou") && model.process.pulls() && (regimes || model.pull_shape > unmixed)
}

/// The scratch of either form, for so many slots.
pub(super) struct Scratch(pub(super) usize);

impl AtDimension for Scratch {
    type Output = usize;

    fn run<const D: usize>(self) -> usize {
        covariance::scratch::<D>(self.0).max(self.0 * Message::<f32, D>::WIDTH)
    }
}

pub(super) struct Matrix<'a, L: Lanes, E>(pub(super) Evaluation<'a, L>, pub(super) E);

impl<L: Lanes, E: EdgeParameters<L::Real>> AtDimension for Matrix<'_, L, E> {
    type Output = Option<L>;

    #[inline(never)]
    fn run<const D: usize>(self) -> Option<L> {
        let (Self(evaluation, edges), trace) = (self, &mut Trace::new(&mut []));
        L::vectorize(inlined!(|| {
            let verdict = nan_unless_sound::<L, E, D>(&evaluation, edges);
            let log_likelihood = if mixes(evaluation.model, evaluation.complete, E::VARY) {
                square_root::evaluate::<L, E, D>(evaluation, edges, trace)
            } else {
                let frame = Frame::<L, D>::new(&evaluation);
                covariance::evaluate(evaluation, edges, &frame, trace)
            };
            Some(verdict + log_likelihood?)
        }))
    }
}

/// 0 if every parameter is in its range, and otherwise NaN.
#[inline(never)]
pub(super) fn nan_unless_sound<L: Lanes, E: EdgeParameters<L::Real>, const D: usize>(
    evaluation: &Evaluation<'_, L>,
    edges: E,
) -> L {
    let (model, first) = (evaluation.model, evaluation.block.first_column);
    L::vectorize(inlined!(|| {
        let mut total = small::nan_unless_semidefinite::<L, D>(&evaluation.observation().covariance());
        for regime in 0..edges.regimes() {
            let (values, parameter) =
                (model.regime_values(evaluation.values, regime), model.process_parameter());
            total += small::nan_unless_semidefinite::<L, D>(&model.rate().matrix(values, first));
            total += match parameter.shape {
                _ if !model.process.pulls() => model.nan_unless_parameter_is_sound(values, first),
                Shape::General => L::zero(),
                _ => small::nan_unless_semidefinite::<L, D>(&parameter.matrix(values, first)),
            };
        }
        total
    }))
}
