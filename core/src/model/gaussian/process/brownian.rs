//! Brownian motion.

use super::{Pace, Passage, Process};
use crate::math::Lanes;
use crate::tree::Branch;

pub(super) struct Brownian;

impl Process for Brownian {
    #[inline(always)]
    fn pass<L: Lanes>(_: Pace<L>, branch: Branch<L::Real>) -> Passage<L> {
        Passage::without_pull(L::splat(branch.length))
    }
}
