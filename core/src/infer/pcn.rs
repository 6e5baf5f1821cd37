//! Preconditioned Crank-Nicolson moves of innovations, between the moves of a chain.

use super::linearisation::IteratedLinearisation;
use super::tries::{AroundCentre, shake};
use super::{Chain, Latent, Proposal, Start, TRIES, Tally, Target};
use crate::math::Real;
use crate::math::slices::{at, put};
use crate::persist::persist_fields;
use crate::random::{Purpose, Stream};
use crate::{Arena, Error, Result};

/// The share of a block's moves that are to be accepted: with one try, and with several.
const GOAL: (f64, f64) = (0.3, 0.5);
/// A block's reach is the mean of 1 - ρ before that is capped at 1. At this one, most moves forget
/// the old innovations, and a few are short enough to leave a state of very high weight.
const WIDEST_REACH: f64 = 3.0;
/// The variance of the log density that a block is to hold, likewise.
const BLOCK_VARIANCE: (f64, f64) = (1.0, 1.5);
/// Where a block has so many parts, or all, several tries cost more than they gain.
const LONG_BLOCK: f64 = 64.0;
/// In the estimate of that variance, a change of three or more counts as one of three.
const GREATEST_SQUARE: f64 = 9.0;
/// The chain's steps between two sweeps.
const STEPS: usize = 8;
/// After the iterated linearisation the target adapts after so many sweeps, twice as many, and so on,
/// in this many tenths of warm-up.
const FIRST_PATIENCE: u32 = 16;
const ADAPTING_TENTHS: u32 = 7;
/// In that time, a chain that moves less often than this in so many steps is frozen. It is started again, up to so many times.
const FROZEN: (u32, u32, u32) = (3, 128, 3);

/// Samples a [`Target`] together with its [`Latent`] innovations z.
///
/// A move offers ρz + √(1 - ρ²) ξ for new normals ξ. A sweep makes one for each block of parts, so
/// acceptance does not fall as the parts grow in number. Sweeps alternate with a few steps of the
/// chain. Warm-up tunes the size of the blocks and
/// the ρ of each, and lets the target adapt. See [`Guided`](crate::bffg::guided::Guided) for an example.
#[derive(Debug)]
pub struct Pcn<'a, T> {
    stream: Stream,
    linearisation: IteratedLinearisation<'a, T>,
    /// For the block that begins at each part.
    reaches: &'a mut [T],
    block: usize,
    tries_several: bool,
    /// The ρ of all moves, unless it is tuned.
    correlation: Option<T>,
    /// The chain's steps since the last sweep.
    turn: usize,
    /// The sweeps since the target adapted, and how many there are to be.
    watched: u32,
    patience: u32,
    /// The sum over those sweeps of the variance that the innovations give to the log density.
    variance: T,
    /// The chain's moves since it was last found not to be frozen, and how often it has been started again.
    recent: Tally,
    restarts: u32,
    /// The centre of its start, and then the spread.
    start: &'a [T],
}

persist_fields!(Pcn<'_, T>: stream, linearisation, reaches, block, tries_several, turn, watched, patience, variance, recent, restarts; correlation, start);

impl<'a, T: Real> Pcn<'a, T> {
    /// The elements that it takes, for a target of this dimension with so many [`Latent::parts`].
    pub const fn room(dimension: usize, parts: usize) -> usize {
        3 * dimension + parts
    }

    /// The moves of the chain with this `start`. `target` must have innovations.
    pub fn new(target: &mut dyn Target<T>, start: &Start<'_, T>, arena: &mut Arena<'a, T>) -> Result<Self> {
        let reaches = arena.take(target.latent().ok_or(Error::Unsupported)?.parts())?;
        reaches.fill(T::of(0.5));
        let kept = arena.take(2 * target.dimension())?;
        kept.iter_mut().zip(start.centre.iter().chain(start.spread)).for_each(|(to, &from)| *to = from);
        Ok(Self {
            stream: Stream::new(start.seed, start.chain, Purpose::Innovation),
            linearisation: IteratedLinearisation::new(arena.take(target.dimension())?),
            reaches,
            block: 4,
            tries_several: false,
            correlation: None,
            turn: 0,
            watched: 0,
            patience: FIRST_PATIENCE,
            variance: T::zero(),
            recent: Tally::default(),
            restarts: 0,
            start: kept,
        })
    }

    /// The same with this ρ in every move, if one is given.
    pub fn with_correlation(self, correlation: Option<T>) -> Self {
        Self { correlation, ..self }
    }

    /// In place of [`Chain::step`].
    pub fn step<'c>(
        &mut self,
        chain: &'c mut Chain<'_, T>,
        target: &mut dyn Target<T>,
        proposal: &mut dyn Proposal<T>,
    ) -> Option<&'c [T]> {
        let is_adapting = chain.warm_up().is_some_and(|own| own.step < own.steps / 10 * ADAPTING_TENTHS);
        if is_adapting && self.recent.proposed >= FROZEN.1 {
            self.restart_if_frozen(chain, target);
        }
        if let Some(warm_up) = chain.warm_up().filter(|warm_up| warm_up.step <= warm_up.rough_steps()) {
            if let Some(variance) = self.linearisation.prepare(chain, target, warm_up, &mut self.stream) {
                self.size_blocks(variance, usize::MAX);
            }
            return chain.step_given_innovations(target, proposal);
        }
        let all = 0..self.reaches.len();
        self.turn += 1;
        if target.dimension() == 0 || self.turn >= STEPS && proposal.can_pause() {
            self.turn = 0;
            chain.reassess(target);
            let warm_up = chain.warm_up();
            let (lost, latent) = (!chain.state().1.is_finite(), target.latent()?);
            // Adapting can leave a path with no density, from which no block's move leads back.
            if lost {
                shake(latent.innovations(all), T::one(), &mut self.stream);
                latent.watch();
            }
            self.sweep(latent, warm_up.is_some());
            if is_adapting {
                self.learn(latent);
            }
            chain.reassess(target);
        }
        if !is_adapting || target.dimension() == 0 {
            return chain.step_given_innovations(target, proposal);
        }
        let before = chain.state().1;
        chain.step_given_innovations(target, proposal);
        self.recent.record(chain.state().1 != before);
        None
    }

    fn restart_if_frozen(&mut self, chain: &mut Chain<'_, T>, target: &mut dyn Target<T>) -> Option<()> {
        if core::mem::take(&mut self.recent).accepted < FROZEN.0 && self.restarts < FROZEN.2 {
            let latent = target.latent()?;
            latent.forget();
            latent.innovations(0..self.reaches.len()).fill(T::zero());
            let (centre, spread) = self.start.split_at_checked(self.start.len() / 2)?;
            chain.restart(target, centre, spread);
            self.linearisation.forget();
            self.reaches.fill(T::of(0.5));
            (self.watched, self.patience, self.variance) = (0, FIRST_PATIENCE, T::zero());
            self.restarts += 1;
        }
        Some(())
    }

    /// To suit this `variance` of the whole log density, but with at `most` so many parts.
    fn size_blocks(&mut self, variance: T, most: usize) {
        let parts = self.reaches.len();
        let most_for_one = (T::from_count(parts) / T::of(LONG_BLOCK)).max(T::of(BLOCK_VARIANCE.0));
        self.tries_several = self.correlation.is_none() && variance > most_for_one;
        let best = T::from_count(parts)
            * T::of(if self.tries_several { BLOCK_VARIANCE.1 } else { BLOCK_VARIANCE.0 })
            / variance;
        self.block = best.to_count().min(most).min(parts).max(1);
    }

    fn sweep(&mut self, latent: &mut dyn Latent<T>, tuning: bool) {
        let (parts, mut first) = (self.reaches.len(), 0);
        while first < parts {
            let (block, reach) = (first..parts.min(first + self.block), at(self.reaches, first));
            let tuned = (T::of(2.0) * reach * self.stream.uniform()).min(T::one());
            let novelty = self.correlation.map_or(tuned, |correlation| T::one() - correlation);
            let square = |change: T| (change * change).min(T::of(GREATEST_SQUARE));
            let (surplus, square) = if self.tries_several {
                let mut tries = AroundCentre::new(&mut self.stream, novelty);
                latent.try_several(block.clone(), &mut tries);
                let squares = tries.changes.iter().fold(T::zero(), |sum, &own| sum + square(own));
                (tries.chance - T::of(GOAL.1), squares / T::from_count(TRIES))
            } else {
                shake(latent.innovations(block.clone()), novelty, &mut self.stream);
                let change = latent.follow(block.clone()).or_impossible();
                if !(self.stream.uniform::<T>().ln() < change) {
                    latent.revert(block.clone());
                }
                (change.min(T::zero()).exp() - T::of(GOAL.0), square(change))
            };
            if tuning {
                put(self.reaches, first, (reach * (T::of(0.3) * surplus).exp()).min(T::of(WIDEST_REACH)));
                self.variance += square / (T::of(2.0) * novelty.max(T::of(0.05)));
            }
            first = block.end;
        }
    }

    fn learn(&mut self, latent: &mut dyn Latent<T>) {
        latent.watch();
        self.watched += 1;
        if self.watched < self.patience {
            return;
        }
        latent.adapt();
        // A block's variance is capped above, so the estimate is good only near the present size.
        self.size_blocks(self.variance / T::from_count(self.watched as usize), self.block.saturating_mul(8));
        (self.watched, self.patience, self.variance) = (0, self.patience.saturating_mul(2), T::zero());
    }
}
