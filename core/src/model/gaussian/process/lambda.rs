//! Pagel's lambda: every branch shrinks, and the last makes up the whole depth.

use super::{Process, ProcessParameter, ScalarTransition};
use crate::math::Lanes;
use crate::model::Quantity;
use crate::tree::Branch;

pub(super) struct Lambda;

impl Process for Lambda {
    const TAKES_PIECES: bool = false;
    const PARAMETER: Option<(&'static str, Quantity)> = Some(("lambda", Quantity::Fraction));

    #[cfg_attr(optimised, inline(always))]
    fn transition<L: Lanes>(lambda: ProcessParameter<L>, branch: Branch<L::Real>) -> ScalarTransition<L> {
        let length = L::splat(branch.length);
        ScalarTransition::without_pull(if branch.terminal {
            length + (L::one() - lambda.value) * L::splat(branch.start)
        } else {
            lambda.value * length
        })
    }

    #[cfg_attr(optimised, inline(always))]
    fn derivatives<L: Lanes>(_: ProcessParameter<L>, branch: Branch<L::Real>, _: L) -> [L; 2] {
        [L::splat(if branch.terminal { -branch.start } else { branch.length }), L::zero()]
    }
}
