//! Positions without their localisation error, at every frame of a track.

mod draw;
mod kalman;
mod kriging;
mod toeplitz;

use std::ops::Range;

use rootward_core::model::tracks::CurveKind;
use rootward_core::random::Stream;
use rootward_core::track::{Recorded, Storage};

use super::TrackProblem;
use super::packed::{filled_in, gaps, storage};
use crate::error::Result;
use crate::families::conditions::{offsets, span};
use crate::families::{Cells, Smoother, widen};
use crate::lanes::Float;

#[derive(Clone)]
pub(super) struct TrackSmoother<'a> {
    problem: &'a TrackProblem,
    /// For each condition: its filled tracks and then its sparse ones, the shortest first.
    conditions: Vec<Vec<Frames>>,
    /// The index of each frame's track, among those of all conditions.
    owners: Vec<usize>,
}

/// One track.
#[derive(Clone)]
struct Frames {
    /// Its first, among those of all tracks.
    start: usize,
    storage: Storage,
    seen: Vec<usize>,
    gaps: Vec<usize>,
    /// For each axis, filled in.
    positions: Vec<Vec<f64>>,
    /// For each axis, the variance of each frame's own error; none if spots have no such.
    errors: Vec<Vec<f64>>,
}

/// Some axes that have one covariance, under one population.
struct Law<'a> {
    recorded: &'a Recorded<'a, f64>,
    is_stationary: bool,
    noise: f64,
    axes: Range<usize>,
    /// For every axis, the drift in a frame; or the mean position if positions are stationary.
    means: &'a [f64],
}

/// The mean and the variance of each axis in each frame.
type Moments = [(f64, f64)];

impl<'a> TrackSmoother<'a> {
    pub(super) fn new(problem: &'a TrackProblem) -> Self {
        let (mut conditions, mut owners) = (Vec::new(), Vec::new());
        for condition in &problem.conditions.all {
            let mut tracks = Vec::new();
            for track in &condition.tracks {
                let (start, index) = (owners.len(), owners.last().map_or(0, |last| last + 1));
                let positions = (0..track.axes()).map(|axis| filled_in(track, axis)).collect();
                let (seen, gaps) = (offsets(track).collect(), gaps(track).collect());
                let of_axis = |axis: usize| {
                    let mut errors = vec![0.0; span(track)];
                    offsets(track)
                        .enumerate()
                        .for_each(|(spot, frame)| errors[frame] = track.error(spot, axis));
                    errors
                };
                let errors = (0..track.axes()).filter(|_| problem.model.has_errors).map(of_axis).collect();
                tracks.push(Frames { start, storage: storage(track), seen, gaps, positions, errors });
                owners.resize(start + span(track), index);
            }
            tracks.sort_by_key(|own| (own.storage, own.count()));
            conditions.push(tracks);
        }
        Self { problem, conditions, owners }
    }

    fn of_population(&self, values: &[f64], population: usize) -> Vec<(f64, f64)> {
        let TrackProblem { model, parameters, packed, .. } = self.problem;
        let values = &*self.problem.in_own_frames(values);
        let all_axes = usize::from(model.axes);
        let together = if model.axes_are_alike() { all_axes } else { 1 };
        let mut moments = vec![(0.0, 0.0); self.owners.len() * all_axes];
        for (condition, tracks) in self.conditions.iter().enumerate() {
            let indices = (0..all_axes).map(|axis| model.mean(condition).index(axis, axis));
            let means = &Vec::from_iter(
                indices.map(|index| index.map_or(0.0, |index| values[index] + parameters.origin(index))),
            );
            let (filled, sparse) =
                tracks.split_at(tracks.partition_point(|own| own.storage == Storage::Filled));
            for axis in (0..all_axes).step_by(together) {
                let (noise, is_stationary) =
                    (model.noise(condition).of_column(values, axis), model.has_stationary_positions());
                model.with_recorded(
                    &|index| values[index],
                    packed.exposures[condition],
                    [condition, population, axis],
                    |recorded| {
                        let law = &Law { recorded, is_stationary, noise, axes: axis..axis + together, means };
                        if model.curve == CurveKind::Brownian && !model.has_errors {
                            return kalman::smooth(law, tracks, &mut moments);
                        }
                        toeplitz::smooth(law, filled, &mut moments);
                        kriging::smooth(law, sparse, &mut moments);
                    },
                );
            }
        }
        moments
    }
}

impl<T: Float> Smoother<T> for TrackSmoother<'_> {
    /// The mean and the variance at every frame, of the position as the camera blurs it. In a
    /// mixture they are averaged over the populations that the track may belong to.
    fn smooth(&self, values: &[T]) -> Result<[Cells; 2]> {
        let (values, model) = (&widen(values)[..], &self.problem.model);
        let (populations, axes) = (usize::from(model.populations), usize::from(model.axes));
        let probabilities = self.problem.classify(values)?.probabilities;
        let parts = Vec::from_iter((0..populations).map(|population| self.of_population(values, population)));
        let (mut means, mut variances) =
            (Vec::with_capacity(parts[0].len()), Vec::with_capacity(parts[0].len()));
        for (frame, track) in self.owners.iter().enumerate() {
            let weights = &probabilities[track * populations..];
            for cell in frame * axes..(frame + 1) * axes {
                let weighted = || weights.iter().zip(parts.iter().map(|part| part[cell]));
                let mean: f64 = weighted().map(|(weight, (mean, _))| weight * mean).sum();
                let square = |(own, variance): (f64, f64)| variance.max(0.0) + (own - mean) * (own - mean);
                means.push(mean);
                variances.push(weighted().map(|(weight, part)| weight * square(part)).sum());
            }
        }
        Ok([means, variances])
    }

    fn draw(&self, values: &[T], stream: &mut Stream) -> Result<Cells> {
        self.draw_all(&widen(values), stream)
    }
}

impl Frames {
    fn count(&self) -> usize {
        self.positions[0].len()
    }

    /// Where one axis of a `frame` is among the [`Moments`].
    fn cell(&self, frame: usize, axis: usize) -> usize {
        (self.start + frame) * self.positions.len() + axis
    }
}

impl Law<'_> {
    /// The prior mean at a `frame`, given the first position.
    fn centre(&self, track: &Frames, frame: usize, axis: usize) -> f64 {
        if self.is_stationary {
            self.means[axis]
        } else {
            track.positions[axis][0] + self.means[axis] * frame as f64
        }
    }

    fn residual(&self, track: &Frames, frame: usize, axis: usize) -> f64 {
        track.positions[axis][frame] - self.centre(track, frame, axis)
    }

    /// The moments behind a recorded `position`. With Q the precision of all that were recorded, its
    /// `pull` is its element of Q times the residuals, and its `precision` is on Q's diagonal.
    fn denoised(&self, position: f64, pull: f64, precision: f64) -> (f64, f64) {
        (position - self.noise * pull, self.noise - self.noise * self.noise * precision)
    }
}
