//! Paths that leave the domain of a formula.
//!
//! Such a path has weight 0. That is another model than any in which it stops or turns at the edge
//! of the domain, so it is allowed only where it is too rare to matter.

use super::DiffusionProblem;
use crate::error::{Error, Result};
use crate::families::guiding::{Paths, Steps};
use crate::lanes::Float;

/// The share of paths that may be lost.
const MOST_LOST: f64 = 0.01;
/// A poor auxiliary can make paths explode, through no fault of the formula. So up to so many are tried.
const ATTEMPTS: u64 = 4;

impl DiffusionProblem {
    /// Whether some formula is undefined at some states.
    pub(crate) fn has_domain(&self) -> bool {
        !self.compiled.partial.is_empty()
    }

    /// Refuses formulas whose domain the paths to the data often leave, on average over the
    /// parameter `points`. They are not guided by a grid of states, which would steer clear of that.
    pub(crate) fn check_domain<T: Float>(&self, steps: Steps, points: &[&[T]], seed: u64) -> Result<()> {
        let mut lost = 0.0;
        for (place, values) in (0..).zip(points).filter(|_| self.has_domain()) {
            let (arranged, mut share) = (self.arrange(steps)?, 1.0_f64);
            for attempt in 0..ATTEMPTS {
                let seed = seed.wrapping_add(place * ATTEMPTS + attempt);
                if share > MOST_LOST {
                    share =
                        share.min(Paths::new(&arranged, values, seed, &mut Vec::new())?.lost(values, seed));
                }
            }
            lost += share / points.len() as f64;
        }
        if lost > MOST_LOST {
            let what = format!("{:.0}% of the paths that lead to the data leave", 100.0 * lost);
            return Err(self.outside_domain(what));
        }
        Ok(())
    }

    /// The error for paths that do `what` to the domain. It must have one.
    pub(crate) fn outside_domain(&self, what: impl std::fmt::Display) -> Error {
        let (first, others) = self.compiled.partial.split_first().expect("it has a domain");
        let others: String = others.iter().map(|formula| format!(" or of {formula}")).collect();
        Error::input(
            format_args!("{what} the domain of {first}{others}, and leaving them out would change the model"),
            "Say what happens there, with <<bounds>> as in 'x=absorb(0,inf)' or in the formula as in sqrt(abs(x)); or model a function of the trait that has no bound. If only long steps overshoot, take finer ones with <<max_step>>.",
        )
    }
}
