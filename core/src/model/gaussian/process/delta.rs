//! Pagel's delta: each depth, as a share of the tree's height, is raised to a power.

use super::{Process, ProcessParameter, ScalarTransition, ln_unless_zero};
use crate::math::{Lanes, Real, exp_and_growth};
use crate::model::Quantity;
use crate::tree::Branch;

pub(super) struct Delta;

/// Of the lower end of a branch: the logarithm of its share of the height, and its new depth.
#[cfg_attr(optimised, inline(always))]
fn end<L: Lanes>(delta: ProcessParameter<L>, branch: Branch<L::Real>) -> Option<(L, L)> {
    let log_share = ln_unless_zero::<L>(branch.start + branch.length)? - delta.log_height;
    Some((log_share, exp_and_growth(delta.log_height + delta.value * log_share).0))
}

/// The logarithm of the upper end's depth over the lower end's, unless it is the root.
#[cfg_attr(optimised, inline(always))]
fn log_ratio<L: Lanes>(branch: Branch<L::Real>) -> Option<L> {
    let one = L::Real::one();
    let growth = branch.length / branch.start;
    let rounded = one + growth;
    // The quotient puts back what a short branch has lost in that sum.
    let log = if rounded == one { growth } else { rounded.ln() * (growth / (rounded - one)) };
    growth.is_finite().then_some(L::splat(-log))
}

impl Process for Delta {
    const TAKES_PIECES: bool = false;
    const PARAMETER: Option<(&'static str, Quantity)> = Some(("delta", Quantity::Power));

    #[cfg_attr(optimised, inline(always))]
    fn transition<L: Lanes>(delta: ProcessParameter<L>, branch: Branch<L::Real>) -> ScalarTransition<L> {
        ScalarTransition::without_pull(match (end(delta, branch), log_ratio::<L>(branch)) {
            (Some((_, depth)), Some(log_ratio)) => -depth * exp_and_growth(delta.value * log_ratio).1,
            (Some((_, depth)), None) => depth,
            (None, _) => L::zero(),
        })
    }

    #[cfg_attr(optimised, inline(always))]
    fn derivatives<L: Lanes>(delta: ProcessParameter<L>, branch: Branch<L::Real>, time: L) -> [L; 2] {
        let Some((log_share, depth)) = end(delta, branch) else { return [L::zero(); 2] };
        [time * log_share - (depth - time) * log_ratio(branch).unwrap_or(L::zero()), L::zero()]
    }
}
