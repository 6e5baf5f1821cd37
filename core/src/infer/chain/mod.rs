//! Metropolis-Hastings, one step a call.

#[cfg(feature = "augmented")]
mod augmented;

use super::{Context, Outcome, Proposal, Tally, Target, WarmUp};
use crate::arena::lent;
use crate::math::Real;
use crate::math::slices::{at, copy};
use crate::persist::persist_fields;
use crate::random::{Purpose, Stream};
use crate::{Arena, Error, Result};

/// Which steps of a chain give draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Schedule {
    /// The first steps, in which proposals may adapt and nothing is kept.
    pub burn_in: u32,
    /// After those, one state in this many is kept.
    pub thin: u32,
}

/// Where a chain starts, and which streams it draws from.
#[derive(Clone, Copy, Debug)]
pub struct Start<'a, T> {
    /// The seed of the whole run.
    pub seed: u64,
    /// The chain's number within the run.
    pub chain: u32,
    /// The middle of the region in which chains start.
    pub centre: &'a [T],
    /// How far from `centre` each coordinate may start. Make it wider than the target, so that
    /// chains that agree have something to show; 0 starts at `centre` itself.
    pub spread: &'a [T],
}

impl<T: Real> Start<'_, T> {
    /// A copy of the spread, with 1 where that is 0.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn widths<'a>(&self, arena: &mut Arena<'a, T>) -> Result<&'a [T]> {
        let widths = arena.take(self.spread.len())?;
        for (own, &given) in widths.iter_mut().zip(self.spread) {
            *own = if given > T::zero() { given } else { T::one() };
        }
        Ok(widths)
    }
}

/// A Markov chain. It holds no draws: each is handed to the caller, so it fits a main loop.
///
/// ```
/// use rootward_core::Arena;
/// use rootward_core::infer::{Chain, FnTarget, RandomWalk, Schedule, Start};
///
/// let mut target = FnTarget::new(1, |x: &[f32]| -0.5 * (x[0] - 3.0) * (x[0] - 3.0));
/// let mut storage = [0.0; Chain::<f32>::room(1)];
/// let start = Start { seed: 1, chain: 0, centre: &[0.0], spread: &[10.0] };
/// let schedule = Schedule { burn_in: 100, thin: 2 };
/// let mut chain = Chain::new(&mut target, &start, schedule, &mut Arena::new(&mut storage))?;
///
/// let mut walk = RandomWalk::joint(&[2.4]);
/// let mut sum = 0.0;
/// while chain.draws() < 5000 {
///     if let Some(draw) = chain.step(&mut target, &mut walk) {
///         sum += draw[0];
///     }
/// }
/// assert!((sum / 5000.0 - 3.0).abs() < 0.1);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Chain<'a, T> {
    state: &'a mut [T],
    candidate: &'a mut [T],
    best: &'a mut [T],
    log_density: T,
    best_log_density: T,
    schedule: Schedule,
    warm_up_steps: u32,
    steps_since_draw: u32,
    draws: u32,
    /// The number of the first draw that could show the current state.
    arrived_at_draw: u32,
    tally: Tally,
    proposals: Stream,
    acceptance: Stream,
}

persist_fields!(Chain<'_, T>: state, best, log_density, best_log_density, warm_up_steps, steps_since_draw, draws,
    arrived_at_draw, tally, proposals, acceptance; candidate, schedule);

impl<'a, T: Real> Chain<'a, T> {
    /// A start without density is drawn again, nearer to the centre, this many times.
    const START_ATTEMPTS: usize = 100;

    /// The elements that a chain takes, for a target of this dimension.
    pub const fn room(dimension: usize) -> usize {
        3 * dimension
    }

    /// Starts a chain at a random point where `target` has a density.
    #[cfg_attr(optimised, inline(always))]
    pub fn new(
        target: &mut dyn Target<T>,
        start: &Start<'_, T>,
        schedule: Schedule,
        arena: &mut Arena<'a, T>,
    ) -> Result<Self> {
        let dimension = target.dimension();
        Error::unless_length(dimension, start.centre.len())?;
        Error::unless_length(dimension, start.spread.len())?;
        arena.require(Self::room(dimension))?;
        let mut chain = Self {
            state: arena.take(dimension)?,
            candidate: arena.take(dimension)?,
            best: arena.take(dimension)?,
            log_density: -T::INFINITY,
            best_log_density: -T::INFINITY,
            schedule,
            warm_up_steps: 0,
            steps_since_draw: 0,
            draws: 0,
            arrived_at_draw: 0,
            tally: Tally::default(),
            proposals: Stream::new(start.seed, start.chain, Purpose::Proposal),
            acceptance: Stream::new(start.seed, start.chain, Purpose::Acceptance),
        };
        chain.disperse(target, start.centre, start.spread)?;
        Ok(chain)
    }

    /// The same chain on the storage that it has, which is lent anew. A `dimension` of 0 takes none.
    pub(crate) fn lent<'b>(self, dimension: usize, arena: &mut Arena<'b, T>) -> Result<Chain<'b, T>> {
        let (state, candidate, best) =
            (arena.take(dimension)?, arena.take(dimension)?, arena.take(dimension)?);
        Ok(
            lent!(Chain { state, candidate, best; self: log_density, best_log_density, schedule, warm_up_steps,
            steps_since_draw, draws, arrived_at_draw, tally, proposals, acceptance }),
        )
    }

    /// Refuses a `target` that [`step`](Self::step) cannot sample: one with [`Latent`](super::Latent) innovations,
    /// or one whose data have changed since the last step. It takes one evaluation.
    pub fn check(&self, target: &mut dyn Target<T>) -> Result<()> {
        if target.latent().is_some() {
            return Err(Error::Order);
        }
        if target.log_density(self.state) == self.log_density { Ok(()) } else { Err(Error::Changed) }
    }

    /// Makes one step. Returns the state if the schedule keeps it as a draw.
    ///
    /// A target with innovations is stepped by [`Pcn`](super::Pcn). Here all its draws are NaN, and
    /// [`check`](Self::check) says why.
    pub fn step(&mut self, target: &mut dyn Target<T>, proposal: &mut dyn Proposal<T>) -> Option<&[T]> {
        if target.latent().is_some() {
            self.state.fill(T::NAN);
            self.best.fill(T::NAN);
            self.log_density = T::NAN;
        }
        self.step_given_innovations(target, proposal)
    }

    /// The step itself, for callers that move any innovations too.
    pub(crate) fn step_given_innovations(
        &mut self,
        target: &mut dyn Target<T>,
        proposal: &mut dyn Proposal<T>,
    ) -> Option<&[T]> {
        let warm_up = self.warm_up();
        let accepted = self.make_move(target, proposal, warm_up);
        if warm_up.is_some() {
            self.warm_up_steps += 1;
            return None;
        }
        self.tally.record(accepted);
        self.steps_since_draw += 1;
        if self.steps_since_draw < self.schedule.thin {
            return None;
        }
        self.steps_since_draw = 0;
        self.draws = self.draws.saturating_add(1);
        Some(self.state)
    }

    /// Returns whether it was accepted.
    #[cfg_attr(optimised, inline(always))]
    fn make_move(
        &mut self,
        target: &mut dyn Target<T>,
        proposal: &mut dyn Proposal<T>,
        warm_up: Option<WarmUp>,
    ) -> bool {
        copy(self.candidate, self.state);
        let mut context =
            Context { stream: &mut self.proposals, target, log_density: self.log_density, warm_up };
        let proposed = proposal.propose(self.state, self.candidate, &mut context);
        let log_density =
            proposed.log_density.unwrap_or_else(|| target.log_density(self.candidate)).or_impossible();
        let log_ratio = log_density - self.log_density + proposed.log_correction;
        let uniform: T = self.acceptance.uniform();
        // ln u ≤ u - 1, which spares most accepted moves the logarithm.
        let accepted = uniform - T::one() < log_ratio || log_ratio >= T::zero() || uniform.ln() < log_ratio;
        if accepted {
            copy(self.state, self.candidate);
            self.arrive(log_density);
        }
        proposal.observe(&Outcome { state: self.state, accepted, log_ratio, warm_up });
        accepted
    }

    /// How far warm-up has come, until it ends.
    pub fn warm_up(&self) -> Option<WarmUp> {
        (self.warm_up_steps < self.schedule.burn_in)
            .then_some(WarmUp { step: self.warm_up_steps, steps: self.schedule.burn_in })
    }

    /// Leaves out the rest of warm-up. Proposals stay as they are tuned by now.
    pub fn end_warm_up(&mut self) {
        self.warm_up_steps = self.schedule.burn_in;
    }

    /// Evaluates the current state again, because the innovations of `target` may have changed.
    pub(super) fn reassess(&mut self, target: &mut dyn Target<T>) {
        self.log_density = target.log_density(self.state).or_impossible();
    }

    /// Begins warm-up again, from a new start; or if there is none, from the best state so far.
    pub(super) fn restart(&mut self, target: &mut dyn Target<T>, centre: &[T], spread: &[T]) {
        if self.disperse(target, centre, spread).is_err() {
            copy(self.state, self.best);
        }
        self.warm_up_steps = 0;
    }

    /// In warm-up: puts the chain at `state`. It must then be reassessed.
    pub(super) fn put_at(&mut self, state: &[T]) {
        copy(self.state, state);
    }

    /// The current state and its log density.
    pub fn state(&self) -> (&[T], T) {
        (self.state, self.log_density)
    }

    /// The state of highest density so far, warm-up included, and its log density.
    pub fn best(&self) -> (&[T], T) {
        (self.best, self.best_log_density)
    }

    /// The draws handed out so far.
    pub fn draws(&self) -> u32 {
        self.draws
    }

    /// Whether the chain moved between the last draw and the one before it. If not, whatever was
    /// computed from that one still holds.
    pub fn draw_is_new(&self) -> bool {
        self.draws.wrapping_sub(self.arrived_at_draw) <= 1
    }

    /// The moves proposed and accepted since warm-up.
    pub fn tally(&self) -> Tally {
        self.tally
    }

    fn disperse(&mut self, target: &mut dyn Target<T>, centre: &[T], spread: &[T]) -> Result<()> {
        let mut reach = T::one();
        for _ in 0..Self::START_ATTEMPTS {
            for (index, coordinate) in self.state.iter_mut().enumerate() {
                let offset = T::of(2.0) * self.proposals.uniform() - T::one();
                *coordinate = at(centre, index) + reach * offset * at(spread, index);
            }
            let log_density = target.log_density(self.state);
            if log_density.is_finite() {
                self.arrive(log_density);
                return Ok(());
            }
            reach *= T::of(0.95);
        }
        Err(Error::NoStart)
    }

    fn arrive(&mut self, log_density: T) {
        (self.log_density, self.arrived_at_draw) = (log_density, self.draws);
        if log_density > self.best_log_density {
            self.best_log_density = log_density;
            copy(self.best, self.state);
        }
    }
}
