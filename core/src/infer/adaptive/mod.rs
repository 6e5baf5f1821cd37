//! The default proposal, which tunes itself in warm-up and then freezes.

mod groups;
mod independent;
mod moments;

use groups::GROUP;
use independent::Independent;
use moments::Moments;

use super::frame::Frame;
use super::newton::{Newton, cross_period};
use super::probe::Probe;
use super::step_size::StepSize;
use super::{Context, Move, Outcome, Proposal, Start, Tally, WarmUp};
use crate::arena::lent;
use crate::math::Real;
use crate::math::slices::{at, copy, put};
use crate::persist::persist_fields;
use crate::{Arena, Error, Result};

/// The most Newton iterations, and one over the share of warm-up that they may take. A climb that
/// needs more is on a ridge, where draws tell more than curvature does.
const MOST_CLIMBS: (u32, u32) = (100, 10);
/// Even a t that fits well sticks now and then, so a state counts for at most this many steps in its fit.
const LONGEST_STAY: f64 = 24.0;
/// Of the products of d coordinates, a jump renews 2/d and a step of the walk 2.38²/d. Both count as this
/// over d. If they counted as new states, their few steps would pass for the target's shape.
const LOCAL_RENEWAL: f64 = 4.0;
/// The frame is fitted anew to the states seen at these twentieths of warm-up. The rest of warm-up
/// tunes step sizes for the last fit.
const REFITS: [u32; 4] = [3, 6, 10, 18];
/// What the random walk seeks. Independent proposals that are accepted less often leave it every second move.
const WALK_ACCEPTANCE: f64 = 0.3;
/// One move in this many starts from the current state. It costs about as much as the others do in lanes.
const LOCAL_PERIOD: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Climb,
    Independent,
    Walk,
    Jump,
}

/// A proposal that needs no tuning.
///
/// Warm-up first climbs to a mode by Newton's method, then corrects that normal approximation from
/// the states that it visits. Most moves are independent draws from a Student t with this shape,
/// evaluated ahead in batches. A random walk and long jumps are mixed in for safety, and more of
/// the walk where the t fits badly. There [`Nuts`](super::Nuts) does better. All is frozen when warm-up ends.
///
/// ```
/// use rootward_core::Arena;
/// use rootward_core::infer::{Adaptive, Chain, FnTarget, Schedule, Start};
///
/// // Scales a million apart, which the user need not know.
/// let mut target = FnTarget::new(2, |x: &[f64]| -0.5 * (1e6 * x[0] * x[0] + 1e-6 * x[1] * x[1]));
/// let mut storage = [0.0; Chain::<f64>::room(2) + Adaptive::<f64>::room(2, 1)];
/// let mut arena = Arena::new(&mut storage);
/// let start = Start { seed: 1, chain: 0, centre: &[0.0; 2], spread: &[2.0; 2] };
/// let schedule = Schedule { burn_in: Adaptive::<f64>::burn_in(2), thin: 1 };
/// let mut chain = Chain::new(&mut target, &start, schedule, &mut arena)?;
/// let mut proposal = Adaptive::new(&start, 1, &mut arena)?;
/// while chain.draws() < 1000 {
///     chain.step(&mut target, &mut proposal);
/// }
/// assert!(chain.tally().rate::<f64>() > 0.6);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Adaptive<'a, T> {
    frame: Frame<'a, T>,
    probe: Probe<'a, T>,
    moments: Moments<'a, T>,
    independent: Independent<'a, T>,
    /// Scratch for one vector in the frame's coordinates.
    z: &'a mut [T],
    spread: &'a [T],
    damping: T,
    walk: StepSize<T>,
    climbing: bool,
    /// Whether the last Newton iteration found nothing to change.
    has_arrived: bool,
    is_latent: bool,
    /// Whether the independent moves fit badly.
    is_poor: bool,
    last: Kind,
    turn: u32,
    /// The coordinate that jumped last.
    jumper: usize,
    /// Independent moves since the last refit.
    recent: Tally,
}

persist_fields!(Adaptive<'_, T>: frame, moments, independent, damping, walk, climbing, has_arrived, is_poor, turn,
    jumper, recent; probe, z, spread, is_latent, last);

impl<'a, T: Real> Adaptive<'a, T> {
    /// The elements that it takes, for a target with this dimension and [`batch`](super::Target::batch).
    pub const fn room(dimension: usize, batch: usize) -> usize {
        Frame::<T>::room(dimension)
            + Probe::<T>::room(dimension, batch)
            + Moments::<T>::room(dimension)
            + Independent::<T>::room(dimension, batch)
            + 2 * dimension
    }

    /// A warm-up that is long enough for most targets of this dimension: a covariance takes some
    /// dozens of effective draws for each row.
    pub const fn burn_in(dimension: usize) -> u32 {
        500_u32.saturating_add((dimension as u32).saturating_mul(150))
    }

    /// The proposal for the chain with this `start`, whose spread is the first guess of the
    /// target's width. `batch` proposals are evaluated at a time; the draws do not depend on it.
    #[cfg_attr(optimised, inline(always))]
    pub fn new(start: &Start<'_, T>, batch: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let (dimension, batch) = (start.centre.len(), batch.max(1));
        Error::unless_length(dimension, start.spread.len())?;
        arena.require(Self::room(dimension, batch))?;
        let spread = start.widths(arena)?;
        Ok(Self {
            frame: Frame::new(start.centre, spread, arena)?,
            spread,
            damping: T::NAN,
            probe: Probe::new(dimension, batch, arena)?,
            moments: Moments::new(dimension, arena)?,
            independent: Independent::new(start, batch, arena)?,
            z: arena.take(dimension)?,
            // The best step and acceptance rate on a normal target, after Roberts, Gelman and Gilks.
            walk: StepSize::new(T::of(2.38) / T::from_count(dimension).sqrt(), T::of(WALK_ACCEPTANCE)),
            climbing: true,
            has_arrived: false,
            is_latent: false,
            is_poor: false,
            last: Kind::Climb,
            turn: 1,
            jumper: 0,
            recent: Tally::default(),
        })
    }

    /// The same proposal on the storage that [`new`](Self::new) gave it, which is lent anew. With both sizes 0 it takes none.
    pub(crate) fn lent<'b>(
        self,
        dimension: usize,
        batch: usize,
        arena: &mut Arena<'b, T>,
    ) -> Result<Adaptive<'b, T>> {
        let (spread, frame) = (&*arena.take(dimension)?, Frame::lent(dimension, arena)?);
        let (probe, moments) = (Probe::new(dimension, batch, arena)?, self.moments.lent(dimension, arena)?);
        let (independent, z) = (self.independent.lent(dimension, batch, arena)?, arena.take(dimension)?);
        Ok(
            lent!(Adaptive { spread, frame, probe, moments, independent, z; self: damping, walk, climbing, has_arrived,
            is_latent, is_poor, last, turn, jumper, recent }),
        )
    }

    /// The same for a target with [`Latent`](super::Latent) innovations. It climbs for as long
    /// as [`Pcn`](super::Pcn) keeps the target rough, and then makes all its moves in groups that fill the lanes.
    pub fn for_latent(self) -> Self {
        Self { is_latent: true, turn: 0, ..self }
    }

    /// One Newton iteration, as a move that is always accepted. Only warm-up may do that.
    fn climb(&mut self, from: &[T], to: &mut [T], context: &mut Context<'_, T>, warm_up: WarmUp) -> Move<T> {
        let is_latent = cfg!(feature = "guided") && self.is_latent;
        // Until the next round the target stays as it is.
        if is_latent
            && self.has_arrived
            && !warm_up.begins_round()
            && warm_up.step + 1 < warm_up.rough_steps()
        {
            return Move::symmetric().evaluated(context.log_density);
        }
        copy(self.frame.centre, from);
        let (curvature, along) = self.moments.lend();
        let Self { frame, probe, z, spread, damping, .. } = self;
        let mut newton = Newton { frame, probe, curvature, slope: z, along, spread, damping };
        let cross = (warm_up.step + 1).is_multiple_of(cross_period(from.len()));
        let ascent = newton.iterate(context.target, context.log_density, cross);
        let arrived = ascent.shape_settled && ascent.log_density - context.log_density < T::of(0.1);
        self.has_arrived = arrived;
        let most =
            if is_latent { warm_up.rough_steps() } else { MOST_CLIMBS.0.min(warm_up.steps / MOST_CLIMBS.1) };
        if arrived && !is_latent || warm_up.step + 1 >= most {
            self.climbing = false;
            self.moments.clear();
        }
        copy(to, self.frame.centre);
        Move::symmetric().evaluated(ascent.log_density)
    }

    /// A long step in one coordinate, each in turn. Where data say little of it, it has a long,
    /// straight tail that the frame may never have seen, and only such steps go in and out quickly.
    fn jump(&mut self, point: &mut [T], context: &mut Context<'_, T>) -> Move<T> {
        self.jumper = if self.jumper + 1 < point.len() { self.jumper + 1 } else { 0 };
        let step = T::of(1.5) * at(self.spread, self.jumper) * context.stream.normal();
        put(point, self.jumper, at(point, self.jumper) + step);
        Move::symmetric()
    }

    /// Moves follow a fixed cycle, so the choice needs no random number.
    fn next_kind(&self) -> Kind {
        match self.turn {
            turn if turn.is_multiple_of(3 * LOCAL_PERIOD) => Kind::Walk,
            turn if turn.is_multiple_of(LOCAL_PERIOD) => Kind::Jump,
            turn if self.is_poor && turn.is_multiple_of(2) => Kind::Walk,
            _ => Kind::Independent,
        }
    }

    fn learn(&mut self, outcome: &Outcome<'_, T>, warm_up: WarmUp) {
        match self.last {
            Kind::Climb => return,
            Kind::Independent => self.recent.record(outcome.accepted),
            Kind::Jump => {}
            Kind::Walk => self.walk.learn(outcome.log_ratio),
        }
        if outcome.accepted || self.moments.stay() < T::of(LONGEST_STAY) {
            self.frame.standardise(outcome.state, self.z);
            let renewed = match self.last {
                _ if !outcome.accepted => T::zero(),
                Kind::Independent => T::one(),
                _ => (T::of(LOCAL_RENEWAL) / T::from_count(self.z.len())).min(T::one()),
            };
            self.moments.add(self.z, renewed);
        }
        if REFITS.iter().any(|&twentieths| warm_up.step == warm_up.steps / 20 * twentieths) {
            self.moments.refit(&mut self.frame, self.z);
            self.independent.forget_frame();
            self.is_poor = self.recent.rate::<T>() < T::of(WALK_ACCEPTANCE);
            self.recent = Tally::default();
            self.walk.loosen();
        }
    }
}

impl<T: Real> Proposal<T> for Adaptive<'_, T> {
    fn propose(&mut self, from: &[T], to: &mut [T], context: &mut Context<'_, T>) -> Move<T> {
        let is_latent = cfg!(feature = "guided") && self.is_latent;
        if is_latent && context.warm_up.is_some_and(|warm_up| warm_up.step == 0) {
            self.begin_again();
        }
        if let (true, Some(warm_up)) = (self.climbing, context.warm_up) {
            return self.climb(from, to, context, warm_up);
        }
        if is_latent {
            return self.propose_in_group(from, to, context);
        }
        (self.last, self.turn) = (self.next_kind(), self.turn.wrapping_add(1));
        if self.last == Kind::Independent {
            return self.independent.propose(&self.frame, from, to, context.target, self.z);
        }
        if self.last == Kind::Jump {
            return self.jump(to, context);
        }
        context.stream.fill_normal(self.z);
        self.frame.shift(to, self.walk.size(), self.z);
        Move::symmetric()
    }

    fn observe(&mut self, outcome: &Outcome<'_, T>) {
        if outcome.accepted {
            self.independent.moved(self.last == Kind::Independent);
        }
        if let Some(warm_up) = outcome.warm_up {
            self.learn(outcome, warm_up);
        }
    }

    fn can_pause(&self) -> bool {
        !self.is_latent || self.turn.is_multiple_of(GROUP)
    }

    #[cfg(feature = "augmented")]
    fn displaced(&mut self) {
        self.independent.moved(false);
    }
}
