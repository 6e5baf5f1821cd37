//! How long chains run.

use crate::context::Context;
use crate::error::{Error, Result};
use crate::inference::diagnostics::Summary;

/// The bulk ESS below which a run of fixed length has not converged: R-hat itself needs this many.
const LEAST_ESS: u32 = 400;
/// `ess` gives up after this many draws a chain, or 100 for each effective draw asked for.
const DRAW_CAP: u32 = 1_000_000;
/// The most numbers that a run keeps, which is 16 GiB of `f64`.
const MOST_KEPT: u64 = 1 << 31;
/// Shorter chains give too rough an R-hat.
const FEWEST_DRAWS: u32 = 250;
/// Chains this long show their rate well enough to be given up for it.
const TELLING_DRAWS: u32 = 4000;
/// An estimate of ESS below this says little, and draws that are worth this many give a rough idea.
const ROUGH_ESS: u32 = 100;

/// When a run ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    /// The bulk ESS of chains that have converged.
    pub(crate) ess: u32,
    pub(super) first_draws: u32,
    pub(super) most_draws: u32,
    pub(super) is_trial: bool,
    /// For an effective draw, beyond which another kernel would do better.
    pub(super) most_steps: Option<u32>,
}

impl Goal {
    pub(crate) fn new(context: &Context<'_>, parameters: usize) -> Result<Self> {
        let room = u32::try_from(MOST_KEPT / (u64::from(context.chains) * parameters.max(1) as u64))
            .unwrap_or(u32::MAX);
        let ess = context.ess.unwrap_or(LEAST_ESS);
        let goal = match context.draws {
            Some(draws) => Self {
                ess: LEAST_ESS,
                first_draws: draws,
                most_draws: draws,
                is_trial: false,
                most_steps: None,
            },
            None => {
                let share = ess.div_ceil(context.chains);
                Self {
                    ess,
                    first_draws: (share + share / 2).max(FEWEST_DRAWS),
                    most_draws: DRAW_CAP.max(100 * share).min(room),
                    is_trial: false,
                    most_steps: None,
                }
            }
        };
        if goal.first_draws > room {
            return Err(Error::input(
                format_args!(
                    "{} draws a chain are more than the {room} that can be kept of these parameters",
                    goal.first_draws
                ),
                "Ask for fewer, and for longer chains use <<thin>>.",
            ));
        }
        Ok(goal)
    }

    /// A rough idea of the posterior, whatever its R-hat.
    pub(super) const TRIAL: Self = Self {
        ess: ROUGH_ESS,
        first_draws: FEWEST_DRAWS,
        most_draws: TELLING_DRAWS,
        is_trial: true,
        most_steps: None,
    };

    /// Enough to tell the middle of the posterior, and which chains are stranded.
    pub(super) const PILOT: Self = Self { most_draws: FEWEST_DRAWS, ..Self::TRIAL };

    /// The same, with at least so many `draws` a chain if it is free to choose.
    pub(super) fn at_least(self, draws: u32) -> Self {
        Self { first_draws: self.first_draws.max(draws).min(self.most_draws), ..self }
    }

    /// The same for a run that cannot count as converged, however long it is.
    pub(super) fn in_vain(self) -> Self {
        Self { most_draws: self.most_draws.min(self.first_draws.max(4 * TELLING_DRAWS)), ..self }
    }

    /// The same for draws that `cost` so many times as much, with a cap that takes no longer to reach.
    pub(super) fn at_cost(self, cost: u32) -> Self {
        let cap = (self.most_draws / cost).max(self.first_draws.saturating_mul(cost));
        Self { most_draws: cap.min(self.most_draws), ..self }
    }

    /// Whether chains of so many `draws` end unconverged: at the cap, or since at their rate it would
    /// come far before the goal. Short chains say too little of that rate.
    pub(super) fn is_out_of_reach(&self, draws: u32, summaries: &[Summary]) -> bool {
        let is_slow = f64::from(draws) * self.shortfall(summaries) > 4.0 * f64::from(self.most_draws);
        draws == self.most_draws || draws >= TELLING_DRAWS && is_slow
    }

    /// Whether so many `steps` have been too many for this `ess`.
    pub(super) fn is_inefficient(&self, steps: f64, ess: f64) -> bool {
        self.most_steps.is_some_and(|most| steps > f64::from(most) * ess.max(ROUGH_ESS.into()))
    }

    /// How many times as many effective draws are needed as there are.
    fn shortfall(&self, summaries: &[Summary]) -> f64 {
        summaries.iter().map(|summary| f64::from(self.ess) / summary.ess_bulk).fold(0.0, f64::max)
    }

    /// Whether the chains may end, given the summaries of the parameters and of `states`, of which
    /// there are so many `snapshots`. Those may be too few to show more than a quarter of their number.
    pub(super) fn is_met(&self, parameters: &[Summary], states: &[Summary], snapshots: usize) -> bool {
        let met = |summary: &Summary, ess: f64| {
            if self.is_trial { summary.ess_bulk >= ess } else { summary.has_converged(ess) }
        };
        let of_states = f64::from(self.ess.min(LEAST_ESS)).min(snapshots as f64 / 4.0);
        let rhat = 1.0 + 20.0 / of_states;
        parameters.iter().all(|summary| met(summary, self.ess.into()))
            && states.iter().all(|summary| summary.ess_bulk >= of_states && summary.rhat <= rhat)
    }

    pub(super) fn is_fixed(&self) -> bool {
        self.first_draws == self.most_draws
    }

    /// The next length to try after `draws` gave these summaries. It aims a little past the goal,
    /// since each look at the draws costs about as much as making them.
    pub(super) fn next_draws(&self, draws: u32, summaries: &[Summary]) -> u32 {
        let shortfall = self.shortfall(summaries);
        // The least of many estimates of ESS is too low, and the more so the more there are.
        let most = 1.5 + 9.0 / (summaries.len() + 1) as f64;
        let growth = if shortfall > 1.0 { (1.15 * shortfall).clamp(1.25, most) } else { 1.5 };
        ((f64::from(draws) * growth) as u32).min(self.most_draws)
    }
}
