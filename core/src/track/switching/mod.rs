//! Brownian motion whose `gamma` follows a Markov chain from frame to frame.
//!
//! Given its sequence of states, a track has a Kalman filter. One filter is kept for each sequence of the
//! last few states, and those that differ only before them are merged into one normal with the same moments:
//! generalised pseudo-Bayes. That is exact for a track no longer than this *history*, and the error falls
//! geometrically as the history grows. The gradient is that of the approximation itself.
//!
//! With a flash at the start of each frame, a position says nothing of its own frame's state. The
//! likelihood then counts frames from flash to flash, which gains one state of history at no cost.

mod adjoint;
mod chain;
mod draw;
mod filter;

pub(crate) use chain::{Chances, pull_back_stationary, stationary};

use super::Tracks;
use super::data::Track;
use crate::math::{Lanes, Real};

/// The most states that a particle switches between.
pub const MOST_STATES: usize = 4;
/// The most sequences of past states that are told apart.
pub const MOST_SEQUENCES: usize = 256;

/// The numbers that the filter depends on, or the derivatives by them.
pub(crate) struct Motion<L> {
    /// For each state and axis.
    pub(crate) gammas: [[L; 3]; MOST_STATES],
    pub(crate) noises: [L; 3],
    pub(crate) drifts: [L; 3],
    /// The diagonal is the chance to stay.
    pub(crate) chances: Chances<L>,
    /// The chances of the first state.
    pub(crate) first: [L; MOST_STATES],
}

impl<L: Lanes> Motion<L> {
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn zero() -> Self {
        let (axes, states) = ([L::zero(); 3], [L::zero(); MOST_STATES]);
        let (gammas, chances) = ([axes; MOST_STATES], [states; MOST_STATES]);
        Self { gammas, noises: axes, drifts: axes, chances, first: states }
    }
}

/// A weight, and for each axis the mean and the variance of the last record less the position after its frame.
type Sequence<L> = [L; 7];
/// A [`Sequence`] with one more state; and then its density, and on each axis the precision of its prediction.
type Branch<L> = [L; 11];
const WEIGHT: usize = 0;
const MEAN: usize = 1;
const VARIANCE: usize = 4;
const DENSITY: usize = 7;
const PRECISION: usize = 8;

/// The filter for sparse tracks.
#[derive(Clone, Copy)]
pub(crate) struct Switching<T> {
    states: usize,
    axes: usize,
    /// The most that are kept.
    sequences: usize,
    /// The shares of a frame's `gamma` that are in the variance of its record; in that less its covariance with
    /// the frame's step; and in the variance of the record less the step.
    blur: [T; 3],
}

/// What is recorded in one frame, on each axis.
struct Record<L> {
    /// Since the last record, less the drift.
    increments: [L; 3],
    noises: [L; 3],
}

impl<T: Real> Switching<T> {
    /// One that tells sequences of `history` states apart, unless those are none or too many.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn new(states: usize, history: u8, axes: usize, exposure: T) -> Option<Self> {
        let sequences = states.checked_pow(history.into()).filter(|&count| count <= MOST_SEQUENCES)?;
        let blur = [T::of(1.0 / 3.0), T::of(-1.0 / 6.0), T::of(-2.0 / 3.0)].map(|share| share * exposure);
        let blur = [blur[0], blur[1], T::one() + blur[2]];
        ((2..=MOST_STATES).contains(&states) && history > 0).then_some(Self { states, axes, sequences, blur })
    }

    /// The same likelihood, in which a flash ends its frame.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn between_flashes(self) -> Self {
        if self.blur[0] == T::zero() { Self { blur: [T::one(), T::zero(), T::zero()], ..self } } else { self }
    }

    /// The scratch for any of `tracks`. The way back needs a *tape* with every frame's block.
    pub(crate) fn room(&self, mut tracks: Tracks<'_, T>, with_tape: bool) -> usize {
        let mut frames = 1;
        while let Some(track) = tracks.next_track().filter(|_| with_tape) {
            frames = frames.max(track.marks.last().map_or(0, |&last| (last as usize).saturating_add(1)));
        }
        self.block().saturating_mul(frames).saturating_add(2 * self.kept())
    }

    /// The log density of the first of `tracks`, which is taken off. With `by`, its derivatives are added
    /// there, and each frame's chance of each state is written to `posterior`, as far as that reaches.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn next<L: Lanes<Real = T>>(
        &self,
        tracks: &mut Tracks<'_, T>,
        motion: &Motion<L>,
        by: Option<&mut Motion<L>>,
        posterior: &mut [L],
        scratch: &mut [L],
    ) -> Option<L> {
        let track = tracks.next_track().filter(|own| own.marks.len() == own.length + 1)?;
        let (work, tape) = scratch.split_at_mut_checked(2 * self.kept())?;
        let work = work.as_chunks_mut().0;
        let density = self.filter(&track, motion, work, tape, by.is_some())?;
        match by {
            Some(by) => self.pull_back(&track, motion, by, posterior, work, tape).map(inlined!(|()| density)),
            None => Some(density),
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn kept(&self) -> usize {
        self.sequences * size_of::<Sequence<u8>>()
    }

    /// A frame's block has the inverse of its total weight, the sequences after it, and their branches.
    #[cfg_attr(optimised, inline(always))]
    fn block(&self) -> usize {
        1 + self.kept() + self.sequences * self.states * size_of::<Branch<u8>>()
    }

    /// The number of sequences after a `frame`.
    #[cfg_attr(optimised, inline(always))]
    fn count(&self, frame: u32) -> usize {
        self.states.wrapping_pow(frame.min(MOST_SEQUENCES.ilog2()) + 1).min(self.sequences)
    }

    /// A range that is known to lie within the arrays, and can be unrolled.
    #[cfg_attr(optimised, inline(always))]
    fn axes(&self) -> impl Iterator<Item = usize> + use<T> {
        let axes = self.axes;
        (0..3).take_while(inlined!(move |&axis: &usize| axis < axes))
    }

    /// That of one `spot`, so many `frames` after the last.
    #[cfg_attr(optimised, inline(always))]
    fn record<L: Lanes<Real = T>>(
        &self,
        track: &Track<'_, T>,
        motion: &Motion<L>,
        spot: usize,
        frames: u32,
    ) -> Record<L> {
        let mut record = Record { increments: [L::zero(); 3], noises: motion.noises };
        for axis in self.axes() {
            let increment = track.axis(axis).get(spot.wrapping_sub(1)).copied().unwrap_or(T::zero());
            record.increments[axis] =
                L::splat(increment) - L::splat(T::from_count(frames as usize)) * motion.drifts[axis];
            record.noises[axis] += L::splat(track.errors(axis).get(spot).copied().unwrap_or(T::zero()));
        }
        record
    }

    /// The three variances of [`blur`](Self::blur), with the noise.
    #[cfg_attr(optimised, inline(always))]
    fn variances<L: Lanes<Real = T>>(&self, gamma: L, noise: L) -> [L; 3] {
        let [own, lost, after] = self.blur;
        [gamma * L::splat(own) + noise, gamma * L::splat(lost) + noise, gamma * L::splat(after) + noise]
    }
}
