//! A chain that tunes itself, with its priors and a summary of its draws.

use heapless::Vec;

use super::prior::{array, parameters};
use super::{Estimate, Prior};
use crate::infer::{Adaptive, Chain, FnTarget, Parameter, Parameters, Posterior, Schedule, Start};
use crate::math::{Real, Running};
use crate::{Arena, Error, Result};

/// The most parameters of a [`Sampler`]. For more, [`Nuts`](crate::infer::Nuts) is the better kernel.
pub const MOST_SAMPLED: usize = 16;
/// The storage is so many numbers for each parameter, which suffices for any number of them up to the most.
const ROWS: usize = 2 * MOST_SAMPLED + 13;

/// What the closure of a [`Sampler`] may return: a number, or a result that holds one.
pub trait LogLikelihood<T> {
    /// The same as a result.
    fn into_result(self) -> Result<T>;
}

impl<T: Real> LogLikelihood<T> for T {
    fn into_result(self) -> Result<T> {
        Ok(self)
    }
}

impl<T: Real> LogLikelihood<T> for Result<T> {
    fn into_result(self) -> Result<T> {
        self
    }
}

/// The draws of a [`Sampler`] so far.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Summary<T, const P: usize> {
    /// How many there are.
    pub draws: u32,
    /// The share of moves accepted since warm-up.
    pub acceptance: T,
    /// The posterior of each parameter. It is NaN until there are two draws.
    pub parameters: [Estimate<T>; P],
}

/// Metropolis-Hastings for `P` parameters, by an [`Adaptive`] proposal. It keeps no draw, and borrows
/// the data for one call at a time. See the [module](super) for an example.
#[derive(Debug)]
pub struct Sampler<T: Real, const P: usize> {
    priors: [Prior<T>; P],
    seed: u64,
    storage: Vec<[T; P], ROWS>,
    started: Option<Started<T, P>>,
}

/// Between two calls, the chain and its proposal have given their storage back.
#[derive(Debug)]
struct Started<T: Real, const P: usize> {
    list: [Parameter<T>; P],
    chain: Chain<'static, T>,
    proposal: Adaptive<'static, T>,
    summaries: [Running<T>; P],
}

impl<T: Real, const P: usize> Sampler<T, P> {
    /// A sampler that has made no step. `P` is from 1 to [`MOST_SAMPLED`].
    pub const fn new(priors: [Prior<T>; P], seed: u64) -> Self {
        const {
            let room = P + 1 + Chain::<T>::room(P) + Adaptive::<T>::room(P, 1);
            assert!(P <= MOST_SAMPLED && room <= P * ROWS, "a sampler has from 1 to 16 parameters");
        }
        Self { priors, seed, storage: Vec::new(), started: None }
    }

    /// Makes one step, and returns its draw once warm-up has ended. That takes [`Adaptive::burn_in`] steps.
    ///
    /// It first evaluates the current state again. If the data or the model have changed, that is
    /// [`Error::Changed`] until it is [`restart`](Self::restart)ed.
    pub fn step<R: LogLikelihood<T>>(
        &mut self,
        log_likelihood: impl FnMut([T; P]) -> R,
    ) -> Result<Option<[T; P]>> {
        self.run(1, log_likelihood)
    }

    /// Makes so many `steps` after one such check, and returns the last draw.
    pub fn run<R: LogLikelihood<T>>(
        &mut self,
        steps: u32,
        mut log_likelihood: impl FnMut([T; P]) -> R,
    ) -> Result<Option<[T; P]>> {
        let mut fault = None;
        let outcome = self.advance(steps, &mut |values| {
            log_likelihood(array(values)).into_result().unwrap_or_else(|error| {
                fault = Some(error);
                T::NAN
            })
        });
        fault.map_or(outcome, Err)
    }

    /// Forgets all draws and all tuning, for new data.
    pub fn restart(&mut self) {
        self.started = None;
    }

    /// The draws so far.
    pub fn summary(&self) -> Summary<T, P> {
        let unknown =
            Summary { draws: 0, acceptance: T::NAN, parameters: [Estimate { mean: T::NAN, sd: T::NAN }; P] };
        let Some(Started { chain, summaries, .. }) = &self.started else { return unknown };
        let estimate = |own: Running<T>| Estimate { mean: own.mean(), sd: own.sd() };
        let parameters = if chain.draws() < 2 { unknown.parameters } else { summaries.map(estimate) };
        Summary { draws: chain.draws(), acceptance: chain.tally().rate(), parameters }
    }

    fn advance(&mut self, steps: u32, log_likelihood: &mut dyn FnMut(&[T]) -> T) -> Result<Option<[T; P]>> {
        let Started { list, chain, proposal, mut summaries } = match self.started.take() {
            Some(started) => started,
            None => self.start(log_likelihood)?,
        };
        let arena = &mut Arena::new(self.storage.as_flattened_mut());
        let target = &mut Posterior::new(Parameters::new(&list)?, FnTarget::new(P, log_likelihood), arena)?;
        let (mut chain, mut proposal) = (chain.lent(P, arena)?, proposal.lent(P, 1, arena)?);
        let outcome = chain.check(target).map(|()| {
            (0..steps).fold(None, |_, _| {
                let point = chain.step(target, &mut proposal)?;
                let draw = array(target.values(point));
                summaries.iter_mut().zip(draw).for_each(|(summary, value)| summary.add(value));
                Some(draw)
            })
        });
        self.started = Some(Started::new(list, chain, proposal, summaries)?);
        outcome
    }

    #[inline(never)]
    fn start(&mut self, log_likelihood: &mut dyn FnMut(&[T]) -> T) -> Result<Started<T, P>> {
        let (list, [centre, spread]) = parameters(&self.priors)?;
        self.storage.resize(ROWS, [T::zero(); P]).map_err(|_| Error::Unsupported)?;
        let arena = &mut Arena::new(self.storage.as_flattened_mut());
        let target = &mut Posterior::new(Parameters::new(&list)?, FnTarget::new(P, log_likelihood), arena)?;
        let start = Start { seed: self.seed, chain: 0, centre: &centre, spread: &spread };
        let chain =
            Chain::new(target, &start, Schedule { burn_in: Adaptive::<T>::burn_in(P), thin: 1 }, arena)?;
        Started::new(list, chain, Adaptive::new(&start, 1, arena)?, [Running::default(); P])
    }
}

impl<T: Real, const P: usize> Started<T, P> {
    #[cfg_attr(optimised, inline(always))]
    fn new(
        list: [Parameter<T>; P],
        chain: Chain<'_, T>,
        proposal: Adaptive<'_, T>,
        summaries: [Running<T>; P],
    ) -> Result<Self> {
        let none = &mut Arena::new(&mut []);
        Ok(Self { list, chain: chain.lent(0, none)?, proposal: proposal.lent(0, 0, none)?, summaries })
    }
}
