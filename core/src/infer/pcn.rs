//! Preconditioned Crank-Nicolson moves of innovations, between and with the moves of a chain.

use core::ops::Range;

use super::linearisation::IteratedLinearisation;
use super::{Chain, Context, Latent, Move, Outcome, Proposal, Start, Target};
use crate::math::Real;
use crate::math::slices::{at, put};
use crate::persist::persist_fields;
use crate::random::{Purpose, Stream};
use crate::{Arena, Error, Result};

/// The share of a block's moves that are to be accepted.
const GOAL: f64 = 0.3;
/// A block's reach is the mean of 1 - ρ before that is capped at 1. At this one, most moves forget
/// the old innovations, and a few are short enough to leave a state of very high weight.
const WIDEST_REACH: f64 = 3.0;
/// The variance of the log density that a block is to hold, and that a joint move may add.
const BLOCK_VARIANCE: f64 = 1.0;
const JOINT_VARIANCE: f64 = 0.3;
/// After the iterated linearisation the target adapts after so many sweeps, twice as many, and so on,
/// in this many tenths of warm-up.
const FIRST_PATIENCE: u32 = 16;
const ADAPTING_TENTHS: u32 = 7;

/// Samples a [`Target`] together with its [`Latent`] innovations z.
///
/// A move offers ρz + √(1 - ρ²) ξ for new normals ξ. A sweep makes one for each block of parts, so
/// acceptance does not fall as the parts grow in number. Sweeps alternate with a few steps of the
/// chain, of which the first also moves all innovations. Warm-up tunes the size of the blocks and
/// the ρ of each, and lets the target adapt. See [`Guided`](crate::bffg::guided::Guided) for an example.
#[derive(Debug)]
pub struct Pcn<'a, T> {
    stream: Stream,
    linearisation: IteratedLinearisation<'a, T>,
    /// For the block that begins at each part.
    reaches: &'a mut [T],
    block: usize,
    /// The 1 - ρ of a joint move.
    joint: T,
    /// The chain's steps since the last sweep.
    turn: usize,
    /// The sweeps since the target adapted, and how many there are to be.
    watched: u32,
    patience: u32,
    /// The sum over those sweeps of the variance that the innovations give to the log density.
    variance: T,
}

persist_fields!(Pcn<'_, T>: stream, linearisation, reaches, block, joint, turn, watched, patience, variance;);

impl<'a, T: Real> Pcn<'a, T> {
    /// The elements that it takes, for a target of this dimension with so many [`Latent::parts`].
    pub const fn room(dimension: usize, parts: usize) -> usize {
        dimension + parts
    }

    /// The moves of the chain with this `start`. `target` must have innovations.
    pub fn new(target: &mut dyn Target<T>, start: &Start<'_, T>, arena: &mut Arena<'a, T>) -> Result<Self> {
        let reaches = arena.take(target.latent().ok_or(Error::Unsupported)?.parts())?;
        reaches.fill(T::of(0.5));
        Ok(Self {
            stream: Stream::new(start.seed, start.chain, Purpose::Innovation),
            linearisation: IteratedLinearisation::new(arena.take(target.dimension())?),
            reaches,
            block: 4,
            joint: T::zero(),
            turn: 0,
            watched: 0,
            patience: FIRST_PATIENCE,
            variance: T::zero(),
        })
    }

    /// In place of [`Chain::step`].
    pub fn step<'c>(
        &mut self,
        chain: &'c mut Chain<'_, T>,
        target: &mut dyn Target<T>,
        proposal: &mut dyn Proposal<T>,
    ) -> Option<&'c [T]> {
        if let Some(warm_up) = chain.warm_up().filter(|warm_up| warm_up.step <= warm_up.rough_steps()) {
            self.linearisation.prepare(chain, target, warm_up, &mut self.stream);
            return chain.step_given_innovations(target, proposal);
        }
        let (first, all) = (self.turn == 0, 0..self.reaches.len());
        // One step for each parameter, up to eight, between two sweeps.
        self.turn = if self.turn < target.dimension().saturating_sub(1).min(7) { self.turn + 1 } else { 0 };
        if first {
            chain.reassess(target);
            let warm_up = chain.warm_up();
            let (lost, latent) = (!chain.state().1.is_finite(), target.latent()?);
            // Adapting can leave a path with no density, from which no block's move leads back.
            if lost {
                self.shake(latent, all.clone(), T::one());
                latent.watch();
            }
            self.sweep(latent, warm_up.is_some());
            if warm_up.is_some_and(|warm_up| warm_up.step < warm_up.steps / 10 * ADAPTING_TENTHS) {
                self.learn(latent);
            }
            chain.reassess(target);
        }
        if !(first && proposal.is_blind()) {
            return chain.step_given_innovations(target, proposal);
        }
        self.shake(target.latent()?, all.clone(), self.joint);
        let mut joint = Overheard { proposal, accepted: false };
        let draw = chain.step_given_innovations(target, &mut joint);
        if !joint.accepted {
            target.latent()?.revert(all);
        }
        draw
    }

    fn sweep(&mut self, latent: &mut dyn Latent<T>, tuning: bool) {
        let (parts, mut first) = (self.reaches.len(), 0);
        while first < parts {
            let (block, reach) = (first..parts.min(first + self.block), at(self.reaches, first));
            let novelty = (T::of(2.0) * reach * self.stream.uniform()).min(T::one());
            self.shake(latent, block.clone(), novelty);
            let change = latent.follow(block.clone()).or_impossible();
            if !(self.stream.uniform::<T>().ln() < change) {
                latent.revert(block.clone());
            }
            if tuning {
                let surplus = change.min(T::zero()).exp() - T::of(GOAL);
                put(self.reaches, first, (reach * (T::of(0.3) * surplus).exp()).min(T::of(WIDEST_REACH)));
                self.variance += (change * change).min(T::of(9.0)) / (T::of(2.0) * novelty.max(T::of(0.05)));
            }
            first = block.end;
        }
    }

    /// Moves the innovations of `parts`, with ρ = 1 - `novelty`.
    fn shake(&mut self, latent: &mut dyn Latent<T>, parts: Range<usize>, novelty: T) {
        let (kept, fresh) = (T::one() - novelty, (novelty * (T::of(2.0) - novelty)).sqrt());
        for innovation in latent.innovations(parts) {
            *innovation = kept * *innovation + fresh * self.stream.normal();
        }
    }

    fn learn(&mut self, latent: &mut dyn Latent<T>) {
        latent.watch();
        self.watched += 1;
        if self.watched < self.patience {
            return;
        }
        latent.adapt();
        let (parts, variance) = (self.reaches.len(), self.variance / T::from_count(self.watched as usize));
        // A block's variance is capped above, so the estimate is good only near the present size.
        let best = (T::from_count(parts) * T::of(BLOCK_VARIANCE) / variance).to_count();
        self.block = best.min(self.block.saturating_mul(8)).min(parts).max(1);
        self.joint = (T::of(JOINT_VARIANCE / 2.0) / variance).min(T::one());
        (self.watched, self.patience, self.variance) = (0, self.patience.saturating_mul(2), T::zero());
    }
}

/// A proposal whose fate someone else wants to know.
struct Overheard<'p, T> {
    proposal: &'p mut dyn Proposal<T>,
    accepted: bool,
}

impl<T: Real> Proposal<T> for Overheard<'_, T> {
    fn propose(&mut self, from: &[T], to: &mut [T], context: &mut Context<'_, T>) -> Move<T> {
        self.proposal.propose(from, to, context)
    }

    fn observe(&mut self, outcome: &Outcome<'_, T>) {
        self.accepted = outcome.accepted;
        self.proposal.observe(outcome);
    }
}
