//! How a chain is offered its next state.

use super::Target;
use crate::math::Real;
use crate::random::Stream;

/// A way to propose states to a [`Chain`](super::Chain).
///
/// ```
/// use rootward_core::infer::{Context, Move, Proposal};
/// use rootward_core::math::Real;
///
/// /// Multiplies a positive number by a log-normal factor, which is not symmetric.
/// struct Stretch;
///
/// impl Proposal<f64> for Stretch {
///     fn propose(&mut self, from: &[f64], to: &mut [f64], context: &mut Context<f64>) -> Move<f64> {
///         to[0] = from[0] * Real::exp(0.5 * context.stream.normal::<f64>());
///         Move::new(-Real::ln(to[0]), -Real::ln(from[0]))
///     }
/// }
/// ```
pub trait Proposal<T: Real> {
    /// Writes a candidate into `to`, which starts as a copy of `from`.
    fn propose(&mut self, from: &[T], to: &mut [T], context: &mut Context<'_, T>) -> Move<T>;

    /// Hears how the step ended. A proposal may change only while `outcome.warm_up` is some:
    /// afterwards that would change what the chain converges to.
    fn observe(&mut self, outcome: &Outcome<'_, T>) {
        let _ = outcome;
    }

    /// Whether it has evaluated nothing ahead, so that the [`Latent`](super::Latent) innovations of the target may move.
    fn can_pause(&self) -> bool {
        true
    }

    /// Hears that the chain has moved by other means.
    #[cfg(feature = "augmented")]
    fn displaced(&mut self) {}
}

/// What a [`Proposal`] may use.
pub struct Context<'a, T> {
    /// The chain's stream for proposals.
    pub stream: &'a mut Stream,
    /// The target, for proposals that evaluate it themselves.
    pub target: &'a mut dyn Target<T>,
    /// The log density of the current state.
    pub log_density: T,
    /// How far warm-up has come, until it ends.
    pub warm_up: Option<WarmUp>,
}

/// A place in warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct WarmUp {
    /// The steps made before this one.
    pub step: u32,
    /// The steps that warm-up has.
    pub steps: u32,
}

/// What the acceptance ratio needs to know of a proposed move.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Move<T> {
    pub(super) log_correction: T,
    pub(super) log_density: Option<T>,
}

impl<T: Real> Move<T> {
    /// A move with the log density `forward` of proposing it, and `backward` of proposing its
    /// reverse. Terms that both share may be left out.
    pub fn new(forward: T, backward: T) -> Self {
        Self { log_correction: backward - forward, log_density: None }
    }

    /// A move that is as likely as its reverse.
    pub fn symmetric() -> Self {
        Self::new(T::zero(), T::zero())
    }

    /// Spares the chain an evaluation: the target's `log_density` at the candidate is known.
    pub fn evaluated(self, log_density: T) -> Self {
        Self { log_density: Some(log_density), ..self }
    }
}

/// How a step ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<'a, T> {
    /// The state after the step.
    pub state: &'a [T],
    /// Whether that is the candidate.
    pub accepted: bool,
    /// The logarithm of the Metropolis-Hastings ratio.
    pub log_ratio: T,
    /// How far warm-up has come, until it ends.
    pub warm_up: Option<WarmUp>,
}

/// A count of proposed and accepted moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Tally {
    /// Moves proposed.
    pub proposed: u32,
    /// Moves accepted.
    pub accepted: u32,
}

impl crate::Persist for Tally {
    fn persist(&mut self, tape: &mut dyn crate::Tape) {
        self.proposed.persist(tape);
        self.accepted.persist(tape);
    }
}

impl Tally {
    /// Counts one more move. A full tally stays as it is.
    pub fn record(&mut self, accepted: bool) {
        if self.proposed < u32::MAX {
            self.proposed += 1;
            self.accepted += u32::from(accepted);
        }
    }

    /// The fraction accepted; NaN before any move.
    pub fn rate<T: Real>(self) -> T {
        T::from_count(self.accepted as usize) / T::from_count(self.proposed as usize)
    }
}
