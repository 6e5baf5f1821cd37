//! A pull toward an optimum, on one trait.

use super::{Pace, Passage, Process};
use crate::math::{Lanes, exp_and_growth};
use crate::model::Quantity;
use crate::tree::Branch;

pub(super) struct OrnsteinUhlenbeck;

impl Process for OrnsteinUhlenbeck {
    const PACE: Option<(&'static str, Quantity)> = Some(("alpha", Quantity::Pull));
    const PULLS: bool = true;

    #[inline(always)]
    fn pass<L: Lanes>(alpha: Pace<L>, branch: Branch<L::Real>) -> Passage<L> {
        let length = L::splat(branch.length);
        let (decay, growth) = exp_and_growth(-alpha.value * length);
        // (1 - decay²) / 2α, as a product in which nothing cancels however small α is.
        Passage { time: alpha.integral(-growth, length) * (L::of(0.5) * (L::one() + decay)), decay }
    }
}
