//! White noise: the tree plays no part, and each tip has the same variance.

use super::{Process, ProcessParameter, ScalarTransition};
use crate::math::Lanes;
use crate::tree::Branch;

pub(super) struct White;

impl Process for White {
    const TAKES_PIECES: bool = false;

    #[cfg_attr(optimised, inline(always))]
    fn transition<L: Lanes>(_: ProcessParameter<L>, branch: Branch<L::Real>) -> ScalarTransition<L> {
        ScalarTransition::without_pull(if branch.terminal { L::one() } else { L::zero() })
    }

    #[cfg_attr(optimised, inline(always))]
    fn derivatives<L: Lanes>(_: ProcessParameter<L>, _: Branch<L::Real>, _: L) -> [L; 2] {
        [L::zero(); 2]
    }
}
