//! Looking for a mode that every chain has missed, which R-hat cannot show.
//!
//! Each further start is one more chain. It stops as soon as it has climbed to where the others are, so it
//! usually costs only a few steps. It changes no draw.

use rootward_core::Arena;
use rootward_core::infer::Target;
use rootward_core::job::{Job, Moves, Run, Settings};
use rootward_core::math::Real;

use super::normal::Normal;
use super::{Posterior, Sampled, kernel};
use crate::error::Result;
use crate::families::{Evaluators, Precision, widen};

/// As many as there are lanes.
const STARTS: u32 = 8;
/// The steps in which a further chain must come near the least log density of the chains, and how near.
const CLIMB: (u32, f64) = (60, 10.0);
/// Enough for a normal approximation.
const DRAWS: u32 = 300;
/// A mode with less of the mass than this does not move a 95% interval.
const LEAST_SHARE: f64 = 0.02;

/// A mode that the chains have not been in.
#[derive(Clone, Debug)]
pub(crate) struct Mode {
    /// A parameter that sets it apart, and its value there.
    pub(super) name: String,
    pub(super) value: f64,
    /// About how much of the mass it has.
    pub(super) share: f64,
}

impl<T: Precision> Posterior<'_, T> {
    pub(super) fn find_missed_mode(
        &self,
        sampled: &Sampled<T>,
        likelihood: &Evaluators<'_, T>,
    ) -> Result<Option<Mode>> {
        let size = self.space.free.len();
        if size == 0 || !self.problem.may_hide_modes() || self.problem.is_augmented() {
            return Ok(None);
        }
        let moves = if self.settings.moves == Moves::Nuts { Moves::Nuts } else { Moves::Adaptive };
        let settings =
            Settings { moves, burn_in: kernel::burn_in::<T>(moves, size), thin: 1, ..self.settings };
        let job = Job {
            settings,
            steps: &[],
            centre: &self.space.centre,
            spread: &self.space.spread,
            ..self.job(0)?
        };
        let ranges = ranges(sampled.chains.iter().flat_map(|chain| chain.chunks(size)), size);
        let visited = || sampled.points.iter().flat_map(|chain| chain.chunks(size + 1));
        let least = visited().map(|point| point[size]).fold(f64::INFINITY, f64::min);

        let from_start = |number: u32, evaluator: &mut dyn Target<T>| -> Option<Mode> {
            let mut storage = vec![T::zero(); job.chain_room(evaluator.batch())];
            let mut run = Run::new(&job, u32::MAX - number, evaluator, &mut Arena::new(&mut storage)).ok()?;
            for _ in 0..CLIMB.0 {
                run.step(evaluator);
                let mut best = Vec::from_iter(run.best());
                self.space.relabelling.apply(&mut best, &mut []);
                if best.into_iter().zip(&ranges).all(|(value, [low, high])| *low <= value && value <= *high) {
                    return None;
                }
            }
            let (mut draws, mut points) = (Vec::new(), Vec::new());
            while run.chain().best().1.to_f64() > least - CLIMB.1 && run.chain().draws() < DRAWS {
                if let Some(draw) = run.step(evaluator) {
                    let ends = (draws.len(), points.len());
                    draws.extend_from_slice(draw);
                    let (point, log_density) = run.chain().state();
                    points.extend(widen(point).into_iter().chain([log_density.to_f64()]));
                    self.space.relabelling.apply(&mut draws[ends.0..], &mut points[ends.1..]);
                }
            }
            let own = self::ranges(draws.chunks(size), size);
            let is_apart =
                |place: usize| own[place][0] > ranges[place][1] || own[place][1] < ranges[place][0];
            let apart = self.space.free.iter().find(|free| !draws.is_empty() && is_apart(free.place));
            apart.map(|free| Mode {
                name: free.name.clone(),
                value: free
                    .shown(&own.iter().map(|&[low, high]| (low + high).to_f64() / 2.0).collect::<Vec<_>>()),
                share: 1.0
                    / (1.0 + Real::exp(log_mass(visited(), size) - log_mass(points.chunks(size + 1), size))),
            })
        };
        let found =
            likelihood.map((0..STARTS).collect(), &mut [], |number, own| Ok(from_start(number, own)))?;
        Ok(found.into_iter().flatten().find(|missed| !(missed.share <= LEAST_SHARE)))
    }
}

/// The least and the greatest of each of so many numbers of `draws`.
fn ranges<'a, T: Real>(draws: impl Iterator<Item = &'a [T]>, size: usize) -> Vec<[T; 2]> {
    let mut ranges = vec![[T::INFINITY, -T::INFINITY]; size];
    for draw in draws {
        ranges
            .iter_mut()
            .zip(draw)
            .for_each(|([low, high], &value)| (*low, *high) = (low.min(value), high.max(value)));
    }
    ranges
}

/// Of a mode that is about normal, from points in it, each followed by its log density.
fn log_mass<'a>(points: impl Iterator<Item = &'a [f64]> + Clone, size: usize) -> f64 {
    let (normal, count) = (Normal::fit(points.clone(), size), points.clone().count() as f64);
    points.map(|point| point[size] - normal.log_density(&point[..size], 1.0)).sum::<f64>() / count
}
