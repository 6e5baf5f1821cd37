//! A series for the online filter, with its model, its priors and its settings.

use super::Digest;
use super::format::{seal, unseal};
use crate::infer::{Estimate, Online, OnlineSettings, Parameters, Start};
use crate::math::Real;
use crate::model::series::{SeriesModel, SeriesRecursion};
use crate::wire::{Pair, Writer};
use crate::{Arena, Error, Result};

const MAGIC: [u8; 4] = *b"RWFJ";

/// What a desktop and a microcontroller both filter. It borrows its parts, so firmware reads it in place.
#[derive(Clone, Copy, Debug)]
pub struct FilterJob<'a, T: Real> {
    /// The size of the filter.
    pub settings: OnlineSettings,
    /// It chooses among equally good sets of particles.
    pub seed: u64,
    /// The model's parameters, with their priors.
    pub parameters: Parameters<'a, T>,
    /// The [`Start::centre`] of the particles.
    pub centre: &'a [T],
    /// Their [`Start::spread`].
    pub spread: &'a [T],
    /// The model.
    pub model: SeriesModel<'a, T>,
    /// Its readings, end to end.
    pub readings: &'a [T],
}

/// A [`FilterJob`] under way. It hashes its results as it makes them.
#[derive(Debug)]
pub struct FilterRun<'a, T: Real> {
    parameters: Parameters<'a, T>,
    model: &'a SeriesModel<'a, T>,
    recursion: SeriesRecursion<'a, T>,
    online: Online<'a, T>,
    results: &'a mut [T],
    digest: Digest,
}

impl<'a, T: Real> FilterJob<'a, T> {
    /// The version of its format that this release writes.
    pub const VERSION: u32 = 1;

    /// The elements that a [`FilterRun`] takes.
    pub fn room(&self) -> usize {
        self.settings
            .room(&self.parameters, self.model.widths())
            .saturating_add(self.model.room() + self.results())
    }

    fn results(&self) -> usize {
        2 * (1 + self.parameters.free() + self.model.coordinates())
    }

    /// Takes in all its readings, as firmware does. `updated` hears the results of each.
    pub fn run(&self, storage: &mut [T], updated: &mut dyn FnMut(&[T])) -> Result<Digest> {
        let (mut run, mut readings) = (FilterRun::new(self, &mut Arena::new(storage))?, self.readings);
        while !readings.is_empty() {
            updated(run.update(readings.split_off(..self.model.widths().reading).ok_or(Error::CorruptJob)?)?);
        }
        Ok(run.digest())
    }

    /// Hands its bytes to `write`, piece by piece. They must be under 4 GiB.
    pub fn encode(&self, write: &mut dyn FnMut(&[u8])) -> Result<()> {
        let Self { settings, seed, parameters, centre, spread, model, readings } = *self;
        parameters.coordinates.is_empty().then_some(()).ok_or(Error::Unsupported)?;
        let sections = |write: &mut dyn FnMut(&[u8])| {
            let (Parameters { elements, covariances, scales, .. }, writer) = (parameters, &mut Writer(write));
            writer.section(&[Pair(settings, seed)]).section(elements).section(covariances).section(scales);
            model.write(writer.section(centre).section(spread).section(readings));
        };
        seal::<T>(MAGIC, Self::VERSION, &sections, write)
    }

    /// Reads it in place, from the start of `bytes`. Whatever follows it is ignored.
    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let (_, mut sections) = unseal::<T>(MAGIC, Self::VERSION, bytes)?;
        let Pair(settings, seed) = sections.one()?;
        let parameters = Parameters::with_covariances(sections.next()?, sections.next()?, sections.next()?)?;
        let (centre, spread, readings) = (sections.next()?, sections.next()?, sections.next()?);
        Ok(Self {
            settings,
            seed,
            parameters,
            centre,
            spread,
            model: SeriesModel::read(&mut sections)?,
            readings,
        })
    }
}

impl<'a, T: Real> FilterRun<'a, T> {
    /// A run that has seen no reading, not even the job's own. Takes [`FilterJob::room`] elements.
    pub fn new(job: &'a FilterJob<'a, T>, arena: &mut Arena<'a, T>) -> Result<Self> {
        let FilterJob { settings, seed, parameters, centre, spread, ref model, .. } = *job;
        Error::unless_length(model.values(), parameters.elements().len())?;
        settings.check(parameters.free())?;
        arena.require(job.room())?;
        let (mut recursion, start) = (model.recursion(arena)?, Start { seed, chain: 0, centre, spread });
        let online = Online::new(parameters, settings, &start, &mut recursion, arena)?;
        Ok(Self {
            parameters,
            model,
            recursion,
            online,
            results: arena.take(job.results())?,
            digest: Digest::new(),
        })
    }

    /// Takes in a `reading`. Returns its log predictive density; 1 if the filter is degraded, else 0; and the
    /// mean and the standard deviation of each free parameter, and then of each coordinate of the state.
    pub fn update(&mut self, reading: &[T]) -> Result<&[T]> {
        let Self { parameters, model, recursion, online, results, digest } = self;
        let first = [online.update(recursion, reading)?, T::from_count(online.is_degraded().into())];
        let free = parameters.elements().iter().enumerate().filter(|(_, element)| element.is_free());
        let states =
            (0..model.coordinates()).map(|own| online.estimate(|_, state| model.moments(state, own)));
        let estimates = free.map(|(index, _)| online.parameter(index)).chain(states);
        let pairs = [first].into_iter().chain(estimates.map(|Estimate { mean, sd }| [mean, sd]));
        // Processors differ in the bits of a NaN that they make.
        for (place, pair) in results.as_chunks_mut().0.iter_mut().zip(pairs) {
            *place = pair.map(|number| if number.is_nan() { T::NAN } else { number });
        }
        digest.add_values(results);
        Ok(results)
    }

    /// The filter, for other results.
    pub fn online(&self) -> &Online<'a, T> {
        &self.online
    }

    /// The digest of all results so far, as of a run with one chain.
    pub fn digest(&self) -> Digest {
        let mut digest = Digest::new();
        digest.add_chain(self.digest);
        digest
    }
}
