//! Pagel's kappa: the length of each edge is raised to a power.

use super::{Process, ProcessParameter, ScalarTransition, ln_unless_zero};
use crate::math::{Lanes, exp_and_growth};
use crate::model::Quantity;
use crate::tree::Branch;

pub(super) struct Kappa;

impl Process for Kappa {
    const PARAMETER: Option<(&'static str, Quantity)> = Some(("kappa", Quantity::Power));

    #[cfg_attr(optimised, inline(always))]
    fn transition<L: Lanes>(kappa: ProcessParameter<L>, branch: Branch<L::Real>) -> ScalarTransition<L> {
        ScalarTransition::without_pull(match ln_unless_zero(branch.length) {
            Some(log_length) => exp_and_growth(kappa.value * log_length).0,
            None => L::zero(),
        })
    }

    #[cfg_attr(optimised, inline(always))]
    fn derivatives<L: Lanes>(_: ProcessParameter<L>, branch: Branch<L::Real>, time: L) -> [L; 2] {
        [time * ln_unless_zero(branch.length).unwrap_or(L::zero()), L::zero()]
    }
}
