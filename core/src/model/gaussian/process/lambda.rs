//! Pagel's lambda: every branch shrinks, and the last makes up the whole depth.

use super::{Pace, Passage, Process};
use crate::math::Lanes;
use crate::model::Quantity;
use crate::tree::Branch;

pub(super) struct Lambda;

impl Process for Lambda {
    const PACE: Option<(&'static str, Quantity)> = Some(("lambda", Quantity::Fraction));

    #[inline(always)]
    fn pass<L: Lanes>(lambda: Pace<L>, branch: Branch<L::Real>) -> Passage<L> {
        let length = L::splat(branch.length);
        Passage::without_pull(if branch.terminal {
            length + (L::one() - lambda.value) * L::splat(branch.start)
        } else {
            lambda.value * length
        })
    }
}
