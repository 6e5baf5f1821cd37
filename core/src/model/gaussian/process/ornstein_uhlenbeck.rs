//! A pull toward an optimum, on one trait.

use super::{Fork, Process, ProcessParameter, ScalarTransition};
use crate::math::{Lanes, exp_and_growth};
use crate::model::Quantity;
use crate::tree::Branch;

/// After so many times 1 / `alpha`, what is left of the state is far below rounding.
const FORGOTTEN: f64 = 100.0;

pub(super) struct OrnsteinUhlenbeck;

impl Process for OrnsteinUhlenbeck {
    const PARAMETER: Option<(&'static str, Quantity)> = Some(("alpha", Quantity::Pull));
    const PULLS: bool = true;
    const FORKS: bool = true;

    #[cfg_attr(optimised, inline(always))]
    fn transition<L: Lanes>(alpha: ProcessParameter<L>, branch: Branch<L::Real>) -> ScalarTransition<L> {
        let length = L::splat(branch.length);
        let (decay, growth) = exp_and_growth(-alpha.value * length);
        // (1 - decay²) / 2α, as a product in which nothing cancels however small α is.
        ScalarTransition { time: alpha.integral(-growth, length) * (L::of(0.5) * (L::one() + decay)), decay }
    }

    #[cfg_attr(optimised, inline(always))]
    fn derivatives<L: Lanes>(alpha: ProcessParameter<L>, branch: Branch<L::Real>, time: L) -> [L; 2] {
        let length = L::splat(branch.length);
        [L::of(-2.0) * alpha.times(-2.0).integral_derivative(time, length), -length]
    }

    #[cfg_attr(optimised, inline(always))]
    fn fork<L: Lanes>(
        alpha: ProcessParameter<L>,
        _: L,
        length: L,
        excess: L,
        level: bool,
    ) -> Option<Fork<L>> {
        let (square, time) = alpha.times(-2.0).power_and_integral(length, false);
        // The series errs only as far as the state is forgotten. Once it is, the series must not overflow.
        let is_forgotten = L::of(FORGOTTEN).below(alpha.value * length);
        let excess = if level { L::select(is_forgotten, L::zero(), excess) } else { excess };
        let (excess_decay, integral) = alpha.times(-1.0).power_and_integral(excess, level);
        let excess_time = square * (integral * (L::of(0.5) * (L::one() + excess_decay)));
        Some(Fork { time, decay: square.sqrt(), excess_time, excess_decay })
    }
}
