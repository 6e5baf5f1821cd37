//! Tracks in the form and the order in which the core takes them.

use std::cmp::Reverse;

use rootward_core::math::Real;
use rootward_core::model::tracks::{Conversion, TrackData, TrackModel};
use rootward_core::track::{Head, Storage, Tracks};

use super::switching;
use crate::error::{Error, Result};
use crate::families::conditions::{Conditions, offsets, span};
use crate::read::Track;
use crate::text::quote;

/// The most frames of a track with few gaps. Its likelihood takes their square.
pub(crate) const LONGEST_FILLED: usize = 100_000;

/// About the multiplications for one sequence of states in one frame.
const WORK_OF_A_BRANCH: usize = 50;

/// An owned [`TrackData`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Packed<T: Copy> {
    /// One for each condition.
    pub(super) exposures: Vec<T>,
    pub(super) conversions: Vec<Conversion<T>>,
    axes: usize,
    counts: Vec<u32>,
    heads: Vec<Head>,
    values: Vec<T>,
    marks: Vec<u32>,
    lags: Vec<u32>,
    errors: Vec<T>,
    /// For each condition, the index there of each track that was packed, in their order here.
    pub(super) sources: Vec<Vec<usize>>,
}

pub(super) fn storage(track: &Track) -> Storage {
    if track.errors.is_empty() { Storage::cheaper(track.frames.len(), span(track)) } else { Storage::Sparse }
}

/// One axis at every frame of the span, with straight lines across the gaps.
pub(super) fn filled_in(track: &Track, axis: usize) -> Vec<f64> {
    let mut all: Vec<f64> = Vec::with_capacity(span(track));
    for (frame, &position) in offsets(track).zip(track.positions[axis..].iter().step_by(track.axes())) {
        let (last, steps) = (all.last().copied().unwrap_or(position), frame + 1 - all.len());
        all.extend((1..steps).map(|step| last + (position - last) * step as f64 / steps as f64));
        all.push(position);
    }
    all
}

/// The frames of a track's span in which it was not seen.
pub(super) fn gaps(track: &Track) -> impl Iterator<Item = usize> {
    offsets(track).zip(offsets(track).skip(1)).flat_map(|(last, next)| last + 1..next)
}

fn no_exposure() -> Error {
    Error::input(
        "tracks need <<exposure>>, the fraction of a frame for which the camera was exposed",
        "Give 1 for continuous light, or 0 for a short flash. It has no default, since blur that is left out makes Brownian motion look superdiffusive.",
    )
}

impl<T: Real> Packed<T> {
    pub(crate) fn empty(axes: usize) -> Self {
        Self { axes, ..Self::default() }
    }

    /// Of increments, or else of positions measured from each axis's `origins`.
    pub(super) fn new(model: &TrackModel, conditions: &Conditions, origins: Option<&[f64]>) -> Result<Self> {
        let mut packed = Self::empty(conditions.axes.len());
        for condition in &conditions.all {
            packed.exposures.push(T::from_f64(condition.exposure.ok_or_else(no_exposure)?));
            // A single point has no increment.
            let informative = |&index: &usize| origins.is_some() || condition.tracks[index].frames.len() > 1;
            let mut order: Vec<usize> = (0..condition.tracks.len()).filter(informative).collect();
            order.sort_by_key(|&index| {
                (storage(&condition.tracks[index]), Reverse(span(&condition.tracks[index])))
            });
            order.iter().try_for_each(|&index| packed.add(model, &condition.tracks[index], origins))?;
            packed.counts.push(order.len() as u32);
            packed.sources.push(order);
        }
        packed.tidy_lags();
        Ok(packed)
    }

    pub(crate) fn data(&self) -> TrackData<'_, T> {
        let Self { exposures, conversions, axes, counts, heads, values, marks, lags, errors, .. } = self;
        let exposure = exposures.first().copied().unwrap_or_default();
        let exposures = if exposures.iter().all(|&own| own == exposure) { &[][..] } else { exposures };
        let tracks = Tracks { axes: *axes, heads, values, marks, lags, errors };
        TrackData { exposure, counts, tracks, exposures, conversions }
    }

    pub(super) fn cast<U: Real>(&self) -> Packed<U> {
        let Self { exposures, conversions, axes, counts, heads, values, marks, lags, errors, sources } =
            self.clone();
        let [exposures, values, errors] =
            [exposures, values, errors].map(|own| own.into_iter().map(T::cast).collect());
        let conversions = conversions.into_iter().map(Conversion::cast).collect();
        Packed { exposures, conversions, axes, counts, heads, values, marks, lags, errors, sources }
    }

    /// About the number of multiplications in one likelihood.
    pub(super) fn work(&self, model: &TrackModel) -> usize {
        if model.switches() {
            return WORK_OF_A_BRANCH
                * self.marks.len()
                * usize::from(model.populations).pow(u32::from(model.history) + 1);
        }
        let sizes = self.heads.iter().map(|head| (head.length as usize, head.marks as usize));
        sizes.map(|(length, marks)| length * (length * self.axes / 2 + marks * marks / 6)).sum()
    }

    fn add(&mut self, model: &TrackModel, track: &Track, origins: Option<&[f64]>) -> Result<()> {
        let storage = if model.switches() { Storage::Sparse } else { storage(track) };
        let marks: Vec<usize> =
            if storage == Storage::Filled { gaps(track).collect() } else { offsets(track).collect() };
        let most = Tracks::<T>::MOST_MARKS as usize;
        let longest = match storage {
            _ if model.switches() => switching::LONGEST,
            Storage::Filled => LONGEST_FILLED,
            Storage::Sparse => usize::MAX,
        };
        if marks.len() > most || span(track) > longest {
            let (name, seen, frames) = (quote(&track.id), track.frames.len(), span(track));
            return Err(Error::input(
                format!("the track {name} is seen in {seen} of {frames} frames, which is beyond the limits"),
                match model.switches() || model.has_errors {
                    true => format!("Cut it into pieces of at most {} frames.", most.min(longest)),
                    false => format!(
                        "Cut it into pieces of at most {LONGEST_FILLED} frames, each with at most {most} missing."
                    ),
                },
            ));
        }
        let start = self.values.len();
        for axis in 0..self.axes {
            let seen = || track.positions[axis..].iter().step_by(self.axes).copied().collect();
            let positions = if storage == Storage::Filled { filled_in(track, axis) } else { seen() };
            self.errors
                .extend(track.errors.iter().skip(axis).step_by(self.axes).map(|&own| T::from_f64(own)));
            match origins {
                Some(origins) => {
                    self.values.extend(positions.iter().map(|position| T::from_f64(position - origins[axis])))
                }
                None => self.values.extend(positions.windows(2).map(|pair| T::from_f64(pair[1] - pair[0]))),
            }
        }
        if storage == Storage::Sparse && !model.switches() {
            // Repeats are dropped before the list would grow, which keeps it near its final size.
            if self.lags.len() + marks.len() * marks.len() / 2 > self.lags.capacity() {
                self.tidy_lags();
                self.lags.reserve(self.lags.len() + marks.len() * marks.len() / 2);
            }
            for (place, late) in marks.iter().enumerate() {
                self.lags.extend(marks[..place].iter().map(|early| (late - early) as u32));
            }
        }
        let length = ((self.values.len() - start) / self.axes) as u32;
        self.heads.push(Head { storage, length, marks: marks.len() as u32 });
        self.marks.extend(marks.iter().map(|&mark| mark as u32));
        Ok(())
    }

    fn tidy_lags(&mut self) {
        self.lags.sort_unstable();
        self.lags.dedup();
    }
}
