//! The choice between independent proposals and NUTS, by what each costs in likelihoods.
//!
//! Independent proposals go first, unless their warm-up alone would cost more than that of NUTS. They
//! stay for as long as they give effective draws for less than NUTS would. The job names the kernel that
//! was chosen, so a board runs only that one.

use rootward_core::infer::{Adaptive, Nuts};
use rootward_core::job::{Moves, Settings};
use rootward_core::math::Real;
use rootward_core::model::Model;

use super::goal::Goal;
use crate::error::{Error, Result};
use crate::spec::{Sampler, Spec, Walk};

/// The likelihoods for a draw of NUTS: about eight gradients, each worth three, in lanes that four
/// chains half fill.
const COST_OF_NUTS: u32 = 50;
/// Its draws for an effective one, on a posterior that independent proposals fit badly.
const AUTOCORRELATION_TIME: u32 = 4;
/// About how often a climb to the mode measures the curvature.
const HESSIANS: usize = 10;

/// The kernel to begin with, for so many `free` parameters.
pub(super) fn first<T: Real>(spec: &Spec, model: &Model<'_, T>, free: usize) -> Result<Moves> {
    let of_independent = Adaptive::<T>::burn_in(free) as usize + HESSIANS * free * free / 2;
    let of_nuts = (Nuts::<T>::BURN_IN * COST_OF_NUTS) as usize;
    Ok(match (spec.walk, spec.sampler) {
        (Some(Walk::Single), _) => Moves::OneAtATime,
        (Some(Walk::Joint), _) => Moves::Joint,
        (_, Some(Sampler::Nuts)) if !model.is_exact() => {
            return Err(Error::input(
                "a guided model has no gradient, which the no-U-turn sampler needs; nor has one with shifts, or an unknown history",
                "Leave out <<sampler>>.",
            ));
        }
        _ if free == 0 => Moves::Joint,
        (_, Some(Sampler::Nuts)) => Moves::Nuts,
        _ if may_choose(spec, model) && of_nuts < of_independent => Moves::Nuts,
        _ => Moves::Adaptive,
    })
}

fn may_choose<T: Real>(spec: &Spec, model: &Model<'_, T>) -> bool {
    spec.sampler.is_none() && model.gradient_room().is_some()
}

/// The steps of warm-up that `moves` need.
pub(super) fn burn_in<T: Real>(moves: Moves, free: usize) -> u32 {
    if moves == Moves::Nuts { Nuts::<T>::BURN_IN } else { Adaptive::<T>::burn_in(free) }
}

/// Those of a job with these `moves`, before its length is known.
pub(super) fn settings<T: Real>(spec: &Spec, moves: Moves, free: usize) -> Settings {
    let Spec { seed, chains, thin, .. } = *spec;
    let burn_in = spec.burn_in.unwrap_or(burn_in::<T>(moves, free));
    Settings { seed, chains, draws: 0, burn_in, thin, moves }
}

/// Those of a pilot, whatever the run's are.
pub(super) fn of_pilot<T: Real>(seed: u64, free: usize) -> Settings {
    // Other streams than the run's.
    Settings {
        seed: !seed,
        chains: 4,
        draws: 0,
        burn_in: Adaptive::<T>::burn_in(free) / 2,
        thin: 1,
        moves: Moves::Adaptive,
    }
}

/// What `goal` means for chains of these `moves`.
pub(super) fn goal<T: Real>(goal: Goal, moves: Moves, spec: &Spec, model: &Model<'_, T>) -> Goal {
    match moves {
        Moves::Nuts => goal.at_cost(COST_OF_NUTS),
        Moves::Adaptive if may_choose(spec, model) => {
            Goal { most_steps: Some(COST_OF_NUTS * AUTOCORRELATION_TIME), ..goal }
        }
        _ => goal,
    }
}
