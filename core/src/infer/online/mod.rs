//! The posterior of parameters and state as readings arrive, in constant memory.
//!
//! This is iterated batch importance sampling. Each particle is a point of the parameters with its own exact
//! filter, and a reading changes its weight. When the weights have grown uneven, new particles replace the old.
//! They need the likelihood of all readings: a surrogate gives that of the early ones, and a window has the rest.

mod basis;
mod particles;
mod proposal;
mod recursion;
mod settings;
mod surrogate;

use particles::{Particles, Weighing};
pub use proposal::MOST_ONLINE;
pub use recursion::{Filters, Recursion, Widths};
pub use settings::OnlineSettings;
use surrogate::{Accuracy, Evaluation, STAGES, Surrogate};

use super::frame::Frame;
use super::{Parameters, Start};
use crate::math::Real;
use crate::math::slices::{at, copy, dot, part, part_mut, put, scale};
use crate::{Arena, Error, Result};

/// Placing a particle costs about so many updates of its filter, and one more for each term of a surrogate.
const PLACING: usize = 8;
/// With fewer effective particles, the error of a mean passes a quarter of a standard deviation.
const LEAST_ESS: f64 = 16.0;
/// So it does where the log posterior errs by this much.
const MOST_ERROR: f64 = 0.3;
/// The particles move once their effective size has fallen to this share. At a half, errors are twice as large.
const MOVE_AT: f64 = 0.7;

/// A mean and a standard deviation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Estimate<T> {
    /// The mean.
    pub mean: T,
    /// The standard deviation.
    pub sd: T,
}

/// The posterior of a model's parameters and of its state, given all readings so far.
///
/// The work of a reading is bounded, and no random number is drawn. [`fixed::Filter`](crate::fixed::Filter) is the
/// same with storage of its own.
///
/// ```
/// use rootward_core::Arena;
/// use rootward_core::infer::{Online, OnlineSettings, Parameter, Parameters, Prior, Recursion, Start, Widths};
///
/// /// Readings of an unknown mean, with noise of variance 1. They need no state.
/// struct Mean;
///
/// impl Recursion<f64> for Mean {
///     fn widths(&self) -> Widths {
///         Widths { state: 0, reading: 1 }
///     }
///     fn start(&mut self, _: &[f64], _: &mut [f64]) {}
///     fn update(&mut self, mean: &[f64], _: &mut [f64], reading: &[f64]) -> f64 {
///         -0.5 * (reading[0] - mean[0]) * (reading[0] - mean[0])
///     }
/// }
///
/// let list = [Parameter::free(Prior::normal(0.0, 10.0)?)];
/// let (parameters, settings) = (Parameters::new(&list)?, OnlineSettings::new(1));
/// let mut storage = vec![0.0; settings.room(&parameters, Mean.widths())];
/// let start = Start { seed: 1, chain: 0, centre: &[0.0], spread: &[10.0] };
/// let mut filter = Online::new(parameters, settings, &start, &mut Mean, &mut Arena::new(&mut storage))?;
/// for reading in [2.0, 4.0].into_iter().cycle().take(10_000) {
///     filter.update(&mut Mean, &[reading])?;
/// }
/// let mean = filter.parameter(0);
/// assert!((mean.mean - 3.0).abs() < 1e-3 && (mean.sd - 0.01).abs() < 1e-3);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Online<'a, T: Real> {
    parameters: Parameters<'a, T>,
    settings: OnlineSettings,
    widths: Widths,
    particles: Particles<'a, T>,
    /// That of the particles which are being placed.
    proposal: Frame<'a, T>,
    /// The centre and the spread of each coordinate at the start.
    start: &'a mut [[T; 2]],
    surrogate: Surrogate<'a, T>,
    /// The readings since the surrogate's, each followed by what was taken from all log-likelihoods.
    window: &'a mut [T],
    scratch: &'a mut [T],
    progress: Progress<T>,
}

/// All of an [`Online`] that is not in its storage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress<T> {
    weighing: Weighing<T>,
    /// The effective size that the last move has left. It is infinite if another must follow.
    settled_ess: T,
    /// The next particle to be moved. None is while this is their number.
    moving: usize,
    /// Whether the proposal is only a step on the way to the posterior, so that another must follow.
    is_chasing: bool,
    /// The place in the proposal's sequence.
    placed: u32,
    /// The readings in the window.
    recent: usize,
    /// The readings so far, each by its weight.
    readings: T,
    /// That of the surrogate, once there is one.
    accuracy: Option<Accuracy<T>>,
}

/// An [`Online`]'s storage, in the parts that grow with different sizes.
#[derive(Debug)]
pub(crate) struct Storage<'a, T> {
    pub(crate) points: &'a mut [T],
    pub(crate) states: &'a mut [T],
    pub(crate) window: &'a mut [T],
    pub(crate) rest: &'a mut [T],
}

impl OnlineSettings {
    /// The elements that an [`Online`] takes.
    pub fn room<T: Real>(&self, parameters: &Parameters<'_, T>, widths: Widths) -> usize {
        self.lengths(parameters, widths).into_iter().fold(0, usize::saturating_add)
    }

    /// Of the parts of a [`Storage`].
    fn lengths<T: Real>(&self, parameters: &Parameters<'_, T>, widths: Widths) -> [usize; 4] {
        let (free, count) = (parameters.free(), self.particles as usize);
        [
            count.saturating_mul(free + parameters.elements.len()),
            count.saturating_mul(widths.state),
            (self.window as usize).saturating_mul(widths.reading + 1),
            self.rest::<T>(free, widths.state).saturating_add(parameters.scratch()),
        ]
    }

    /// The length of [`Storage::rest`], for parameters that need no scratch.
    pub(crate) const fn rest<T: Real>(&self, free: usize, state: usize) -> usize {
        let own = Frame::<T>::room(free) + 4 * free + state;
        let weights = (self.particles as usize).saturating_mul(Particles::<T>::WEIGHTS);
        weights.saturating_add(Surrogate::<T>::room(free, self.degree as usize, state)).saturating_add(own)
    }
}

impl<'a, T: Real> Online<'a, T> {
    /// A filter that has seen no reading. The `start` is a guess of the prior's middle and its width.
    pub fn new(
        parameters: Parameters<'a, T>,
        settings: OnlineSettings,
        start: &Start<'_, T>,
        recursion: &mut dyn Recursion<T>,
        arena: &mut Arena<'a, T>,
    ) -> Result<Self> {
        let widths = recursion.widths();
        settings.check(parameters.free())?;
        arena.require(settings.room(&parameters, widths))?;
        let [points, states, window, rest] = settings.lengths(&parameters, widths).map(|own| arena.take(own));
        let storage = Storage { points: points?, states: states?, window: window?, rest: rest? };
        let mut filter = Self::lent(parameters, settings, widths, None, storage)?;
        filter.begin(start, recursion).map(|()| filter)
    }

    /// The filter whose numbers are in `storage`. Without any `progress` it must [`begin`](Self::begin).
    pub(crate) fn lent(
        parameters: Parameters<'a, T>,
        settings: OnlineSettings,
        widths: Widths,
        progress: Option<Progress<T>>,
        Storage { points, states, window, rest }: Storage<'a, T>,
    ) -> Result<Self> {
        let (free, all, arena) = (parameters.free(), parameters.elements.len(), &mut Arena::new(rest));
        settings.check(free)?;
        let weighing = Weighing { log_total: T::zero(), ess: T::zero(), heaviest: 0 };
        let (settled_ess, readings) = (T::INFINITY, T::zero());
        let progress = progress.unwrap_or(Progress {
            weighing,
            settled_ess,
            moving: 0,
            is_chasing: true,
            placed: 0,
            recent: 0,
            readings,
            accuracy: None,
        });
        Ok(Self {
            particles: Particles::lent(
                settings.particles as usize,
                [free, all, widths.state],
                [points, states],
                arena,
            )?,
            proposal: Frame::lent(free, arena)?,
            start: arena.take(2 * free)?.as_chunks_mut().0,
            surrogate: Surrogate::lent([free, settings.degree as usize, widths.state], arena)?,
            window: Arena::new(window).take(settings.lengths(&parameters, widths)[2])?,
            scratch: arena.take(2 * free + widths.state + parameters.scratch())?,
            parameters,
            settings,
            widths,
            progress,
        })
    }

    /// Places the first particles.
    pub(crate) fn begin(&mut self, start: &Start<'_, T>, recursion: &mut dyn Recursion<T>) -> Result<()> {
        Error::unless_length(self.parameters.free(), start.centre.len())?;
        Error::unless_length(self.parameters.free(), start.spread.len())?;
        copy(self.proposal.centre, start.centre);
        self.proposal.align(start.spread);
        self.start
            .iter_mut()
            .zip(start.centre.iter().zip(start.spread))
            .for_each(|(own, (&centre, &spread))| *own = [centre, spread]);
        // Any odd factor takes neighbouring seeds to distant places.
        self.progress.placed = ((start.seed >> 32) as u32 ^ start.seed as u32).wrapping_mul(0x9e37_79b9);
        self.place(recursion, self.particles.count());
        if self.progress.weighing.ess > T::zero() { Ok(()) } else { Err(Error::NoStart) }
    }

    /// What [`lent`](Self::lent) needs to go on from here.
    pub(crate) fn progress(&self) -> Progress<T> {
        self.progress
    }

    /// Takes in a `reading`, and returns its [`log_predictive`](Self::log_predictive) density. One that the
    /// model cannot have made is an error, and changes nothing.
    pub fn update(&mut self, recursion: &mut dyn Recursion<T>, reading: &[T]) -> Result<T> {
        let shift = self.try_reading(recursion, self.progress.weighing.heaviest, reading)?;
        if !shift.is_finite() {
            return Err(Error::Reading);
        }
        self.particles.update(0..self.particles.count(), recursion, reading, shift);
        let before = self.progress.weighing.log_total;
        self.progress.weighing = self.particles.weigh();
        let log_predictive = shift + (self.progress.weighing.log_total - before);

        let slot = part_mut(self.window, self.progress.recent * (reading.len() + 1), reading.len() + 1);
        copy(slot, reading);
        put(slot, reading.len(), shift);
        self.progress.recent += 1;
        self.age();
        self.maintain(recursion);
        Ok(log_predictive)
    }

    /// The log density of `reading` as the next one, with all doubt about the parameters and the state.
    pub fn log_predictive(&mut self, recursion: &mut dyn Recursion<T>, reading: &[T]) -> Result<T> {
        // The sum is kept relative to its greatest term.
        let (mut top, mut sum) = (-T::INFINITY, T::zero());
        for index in 0..self.particles.count() {
            let log_weight = at(self.particles.log_likelihoods, index) + at(self.particles.log_ratios, index);
            let term = log_weight + self.try_reading(recursion, index, reading)?;
            if term.is_finite() {
                let lesser = (-(term - top).abs()).exp();
                (top, sum) = if term > top { (term, sum * lesser + T::one()) } else { (top, sum + lesser) };
            }
        }
        Ok(top + sum.ln() - self.progress.weighing.log_total)
    }

    /// The posterior of a quantity. `given` has its mean and its variance at the values of all parameters,
    /// with the state of their exact filter.
    pub fn estimate(&self, given: impl Fn(&[T], &[T]) -> (T, T)) -> Estimate<T> {
        // Sums about a value within the cloud do not cancel.
        let (values, state) = self.particles.values_and_state(self.progress.weighing.heaviest);
        let (origin, mut sum, mut squares) = (given(values, state).0, T::zero(), T::zero());
        self.particles.each(inlined!(|weight: T, values: &[T], state: &[T]| {
            let (mean, variance) = given(values, state);
            sum += weight * (mean - origin);
            squares += weight * ((mean - origin) * (mean - origin) + variance);
        }));
        Estimate { mean: origin + sum, sd: (squares - sum * sum).max(T::zero()).sqrt() }
    }

    /// The posterior of the parameter at `index`.
    pub fn parameter(&self, index: usize) -> Estimate<T> {
        self.estimate(|values, _| (values.get(index).copied().unwrap_or(T::NAN), T::zero()))
    }

    /// How many independent draws the particles are worth.
    pub fn ess(&self) -> T {
        self.progress.weighing.ess
    }

    /// The expected error of the log posterior, from what was approximated of past readings.
    pub fn error(&self) -> T {
        dot(self.particles.weights, self.particles.errors)
    }

    /// Whether a mean may be off by a quarter of its standard deviation or more.
    pub fn is_degraded(&self) -> bool {
        let is_sound = self.ess() >= T::of(LEAST_ESS) && self.error() <= T::of(MOST_ERROR);
        self.parameters.free() > 0 && !is_sound
    }

    /// The log density of `reading` under one particle, which stays as it is.
    fn try_reading(&mut self, recursion: &mut dyn Recursion<T>, index: usize, reading: &[T]) -> Result<T> {
        Error::unless_length(self.widths.state, recursion.widths().state)?;
        Error::unless_length(self.widths.reading, reading.len())?;
        let (values, state) = self.particles.values_and_state(index);
        let trial = part_mut(self.scratch, 0, state.len());
        copy(trial, state);
        Ok(recursion.update(values, trial, reading))
    }

    /// Discounts what is past by one reading.
    fn age(&mut self) {
        let (retained, progress) = (self.settings.retained::<T>(), &mut self.progress);
        if retained < T::one() {
            scale(self.particles.log_likelihoods, retained);
            progress.weighing = self.particles.weigh();
        }
        // An error matters as far as it varies within the posterior, whose variance falls as readings add up.
        let before = progress.readings;
        progress.readings = retained * (before + T::one());
        let share = retained * (before / progress.readings).sqrt();
        scale(self.particles.errors, share);
        progress.accuracy.iter_mut().for_each(|accuracy| accuracy.relevance *= share);
    }

    /// Does one reading's share of the work that keeps the particles in place.
    fn maintain(&mut self, recursion: &mut dyn Recursion<T>) {
        let (count, recent) = (self.particles.count(), self.progress.recent);
        if self.parameters.free() == 0 {
            self.progress.recent = 0;
        } else if let Some(stage) = (recent + STAGES).checked_sub(self.settings.window as usize + 1) {
            // From the top, so that the log-likelihoods keep their digits however long the series is.
            let top = self.particles.log_likelihoods.iter().fold(-T::INFINITY, |top, &own| top.max(own));
            self.particles.log_likelihoods.iter_mut().for_each(|own| *own -= top);
            self.progress.weighing.log_total -= top;
            if let Some(accuracy) = self.surrogate.fit(stage, &self.parameters, &mut self.particles) {
                (self.progress.recent, self.progress.accuracy) = (0, Some(accuracy));
            }
        } else if self.progress.accuracy.map_or(recent > 1, Accuracy::is_usable) {
            // The first reading is spared, since the particles may have been placed just before it.
            let updates = (self.settings.effort as usize).saturating_mul(count);
            let terms = self.progress.accuracy.map_or(0, |_| self.surrogate.terms());
            let mut affordable = updates.checked_div(recent + PLACING + terms).unwrap_or(0).max(1);
            while affordable > 0 && (self.progress.moving < count || self.aim()) {
                let next = affordable.min(count.saturating_sub(self.progress.moving)).max(1);
                self.place(recursion, next);
                affordable -= next;
            }
        }
    }

    /// If the weights call for a move, fits the proposal to the particles and returns true.
    fn aim(&mut self) -> bool {
        // A move costs least while the window is nearly empty, so one that can wait for that does.
        let can_wait = self.progress.accuracy.is_some()
            && self.settings.memory == 0
            && self.progress.recent > self.settings.window as usize / 4;
        let share = T::of(if can_wait { MOVE_AT * MOVE_AT } else { MOVE_AT });
        if !(self.ess() < (share * self.progress.settled_ess).max(T::from_count(self.fewest()))) {
            return false;
        }
        // A few readings leave most of a vague prior's mass far out, where a variance is as good as 0. Particles
        // that all went there would not find their way back, so at first they keep nearer to the start.
        let (start, fewest) =
            (if self.progress.accuracy.is_none() { &*self.start } else { &[] }, self.fewest());
        // With too few, the heaviest show only the way to go, as in the cross-entropy method.
        let chasing = self.particles.temper(&|point| proposal::log_tails(start, point), T::one(), fewest);
        if !self.particles.fit(&mut self.proposal, &|point, own| copy(own, point), chasing, self.scratch) {
            return false;
        }
        if !chasing {
            proposal::widen(&mut self.proposal);
        }
        (self.progress.moving, self.progress.is_chasing) = (0, chasing);
        true
    }

    /// The effective size below which a covariance cannot be told. To choose so many of the heaviest
    /// particles also shrinks a proposal quickly.
    fn fewest(&self) -> usize {
        (self.particles.count() / 16).max(4 * self.parameters.free())
    }

    /// Replaces the next particles, up to `most`, by new ones from the proposal. Old and new ones are
    /// both rightly weighted, so the posterior is at hand all through a move.
    fn place(&mut self, recursion: &mut dyn Recursion<T>, most: usize) {
        let (retained, width) = (self.settings.retained::<T>(), self.widths.reading);
        let Self { parameters, particles, surrogate, progress, .. } = self;
        let end = progress.moving.saturating_add(most).min(particles.count());
        let accuracy =
            progress.accuracy.map(|own| (own, surrogate.doubt(own, parameters, self.proposal.centre)));
        for index in progress.moving..end {
            progress.placed = progress.placed.wrapping_add(1);
            let [point, values, state] = particles.parts(index);
            let log_proposal = proposal::propose(&self.proposal, progress.placed, point);
            let log_prior = parameters.constrain(point, values, self.scratch);
            let Evaluation { log_likelihood, error, penalty } = match accuracy {
                Some(accuracy) => surrogate.evaluate(accuracy, parameters, point, state),
                None => {
                    recursion.start(values, state);
                    Evaluation::default()
                }
            };
            let log_ratio = log_prior - log_proposal - penalty;
            let is_possible = (log_ratio + error).is_finite();
            put(particles.log_likelihoods, index, log_likelihood);
            put(particles.log_ratios, index, if is_possible { log_ratio } else { -T::INFINITY });
            put(particles.errors, index, if is_possible { error } else { T::zero() });
        }
        for place in 0..progress.recent {
            let slot = part(self.window, place * (width + 1), width + 1);
            particles.update(progress.moving..end, recursion, part(slot, 0, width), at(slot, width));
            if retained < T::one() {
                scale(part_mut(particles.log_likelihoods, progress.moving, end - progress.moving), retained);
            }
        }
        (progress.moving, progress.weighing) = (end, particles.weigh());
        if end == particles.count() {
            progress.settled_ess = if progress.is_chasing { T::INFINITY } else { progress.weighing.ess };
        }
    }
}
