//! A rate that changes exponentially with depth.

use super::{Fork, Process, ProcessParameter, ScalarTransition};
use crate::math::{Lanes, exp_and_growth};
use crate::model::Quantity;
use crate::tree::Branch;

pub(super) struct EarlyBurst;

impl Process for EarlyBurst {
    const PARAMETER: Option<(&'static str, Quantity)> = Some(("rate_change", Quantity::Decline));
    const FORKS: bool = true;

    #[cfg_attr(optimised, inline(always))]
    fn transition<L: Lanes>(change: ProcessParameter<L>, branch: Branch<L::Real>) -> ScalarTransition<L> {
        let (rate, _) = exp_and_growth(change.value * L::splat(branch.start));
        ScalarTransition::without_pull(rate * change.power_and_integral(L::splat(branch.length), false).1)
    }

    #[cfg_attr(optimised, inline(always))]
    fn derivatives<L: Lanes>(change: ProcessParameter<L>, branch: Branch<L::Real>, time: L) -> [L; 2] {
        let (start, length) = (L::splat(branch.start), L::splat(branch.length));
        let (rate, integral) =
            (exp_and_growth(change.value * start).0, change.power_and_integral(length, false).1);
        [time * start + rate * change.integral_derivative(integral, length), L::zero()]
    }

    #[cfg_attr(optimised, inline(always))]
    fn fork<L: Lanes>(
        change: ProcessParameter<L>,
        start: L,
        length: L,
        excess: L,
        level: bool,
    ) -> Option<Fork<L>> {
        let (rate, (power, integral)) =
            (exp_and_growth(change.value * start).0, change.power_and_integral(length, false));
        let excess_time = rate * power * change.power_and_integral(excess, level).1;
        Some(Fork { time: rate * integral, decay: L::one(), excess_time, excess_decay: L::one() })
    }
}
