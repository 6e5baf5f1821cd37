//! The transitions of several columns at one parameter point.

use nalgebra::SMatrix;

use super::pull::{GeneralPull, SymmetricPull};
use super::{ProcessKind, ProcessParameter};
use crate::bffg::{Trace, Transition};
use crate::math::{Lanes, Real, small};
use crate::model::Shape;
use crate::model::gaussian::TraitModel;
use crate::tree::Branch;

/// They act on the distance from `theta`, and without any trend.
#[derive(Clone, Copy, Debug)]
pub(in crate::model::gaussian) enum Transitions<L: Lanes, const D: usize> {
    /// `sigma2` times a time.
    Scaled {
        process: ProcessKind,
        parameter: ProcessParameter<L>,
        rate: SMatrix<L, D, D>,
    },
    Symmetric(SymmetricPull<L, D>),
    General(GeneralPull<L, D>),
}

impl<L: Lanes, const D: usize> Transitions<L, D> {
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn new(model: &TraitModel, values: &[L], first: usize) -> Self {
        let (rate, parameter) = (model.rate().matrix(values, first), model.process_parameter());
        match parameter.shape {
            _ if !model.process.pulls() => {
                Self::Scaled { process: model.process, parameter: model.parameter_at(values, first), rate }
            }
            Shape::General => Self::General(GeneralPull::new(parameter.matrix(values, first), &rate)),
            _ => Self::Symmetric(SymmetricPull::new(parameter.matrix(values, first), &rate)),
        }
    }

    /// Writes in place, since a transition in lanes takes kilobytes. It has no shift.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn write(
        &self,
        branch: Branch<L::Real>,
        transition: &mut Transition<L, D>,
    ) {
        let pulled = cfg!(feature = "ou") && branch.length > L::Real::zero();
        match self {
            Self::Scaled { process, parameter, rate } => {
                let time = process.time(*parameter, branch);
                transition.map = None;
                for at in 0..D * D {
                    transition.covariance[at] = rate[at] * time;
                }
            }
            Self::Symmetric(pull) if pulled => *transition = pull.transition(L::splat(branch.length)),
            Self::General(pull) if pulled => {
                *transition = pull.transition(L::splat(branch.length), &mut Trace::new(&mut [])).0
            }
            _ => *transition = Transition::noise(small::zeros()),
        }
    }

    /// The covariance in the long run, or NaN if there is none.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn stationary(&self) -> SMatrix<L, D, D> {
        match self {
            Self::Symmetric(pull) if cfg!(feature = "ou") => small::sandwich(&pull.basis, &pull.settled()),
            Self::General(pull) if cfg!(feature = "ou") => pull.stationary(),
            _ => small::scaled(&small::identity(), L::splat(L::Real::NAN)),
        }
    }
}
