//! Brownian motion.

use super::{Process, ProcessParameter, ScalarTransition};
use crate::math::Lanes;
use crate::tree::Branch;

pub(super) struct Brownian;

impl Process for Brownian {
    #[cfg_attr(optimised, inline(always))]
    fn transition<L: Lanes>(_: ProcessParameter<L>, branch: Branch<L::Real>) -> ScalarTransition<L> {
        ScalarTransition::without_pull(L::splat(branch.length))
    }

    #[cfg_attr(optimised, inline(always))]
    fn derivatives<L: Lanes>(_: ProcessParameter<L>, _: Branch<L::Real>, _: L) -> [L; 2] {
        [L::zero(); 2]
    }
}
