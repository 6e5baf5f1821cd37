//! Short chains on coarse Euler steps, which find where the posterior of a diffusion lies, and how fine the steps must be.

use std::time::Instant;

use rootward_core::math::Real;
use rootward_core::math::slices::dot;

use super::goal::Goal;
use super::normal::Normal;
use super::{Keep, Posterior};
use crate::error::Result;
use crate::families::diffusions::{DiffusionProblem, Terrain};
use crate::families::guiding::{Arranged, Grid, NOISE, Paths, Steps, Tolerance, TrialResult};
use crate::families::{Precision, widen};
use crate::inference::diagnostics::Summary;

/// Enough to show the middle and the width of a state.
const TRIAL_SNAPSHOTS: usize = 256;
/// A chain whose log density lies further below that of the best, beyond the scatter of that, is stranded.
const STRANDED: f64 = 10.0;
/// The steps on an edge of mean length.
const FIRST_COUNT: f64 = 3.0;
/// A pilot with so many times too few steps may have been far off, and is run again with a quarter of those needed.
const FAR_TOO_FEW: f64 = 32.0;
/// Chains that accept fewer moves than this are held back by their innovations, and a grid of states guides better. With more
/// than a few steps even its pilot takes seconds, so the second share holds.
const POORLY_GUIDED: (f64, f64) = (0.4, 0.2);
const FEW_STEPS: u64 = 4000;
/// The pilot that tries one has so many times the steps.
const FINER: f64 = 5.0;
/// The span of a difference, in posterior standard deviations.
const REACH: f64 = 0.5;
/// A score is averaged over batches of so many sweeps: at least so many of them, and at most so many.
const SCORE_SWEEPS: (usize, usize, usize) = (16, 4, 32);

/// Where the chains of a pilot have gone, but for stranded ones.
pub(crate) struct Pilot<T> {
    /// On the sampling scale.
    normal: Normal,
    /// The core's values at its mean, and their standard deviations.
    pub(crate) centre: Vec<T>,
    pub(crate) spreads: Vec<f64>,
    /// Those at the end of each chain.
    ends: Vec<Vec<T>>,
    /// The share of their moves that were accepted.
    acceptance: f64,
}

/// What is settled before a diffusion is sampled.
pub(crate) struct Prepared<T> {
    pub(crate) arranged: Arranged<T>,
    pub(crate) grid: Grid,
    /// Unless no parameter is free.
    pub(crate) pilot: Option<Pilot<T>>,
}

/// `on` gives the posterior of the `diffusion` for any arrangement.
pub(super) fn prepare<'p, T: Precision>(
    diffusion: &DiffusionProblem,
    seed: u64,
    on: impl Fn(Arranged<T>) -> Result<Posterior<'p, T>>,
) -> Result<Prepared<T>> {
    let (tree, given) =
        (&diffusion.observed.tree, diffusion.steps.map(|steps| Grid::new(steps, &diffusion.observed.tree)));
    let on = |steps, terrain: &Option<Terrain>| on(diffusion.arrange_over(steps, terrain.as_ref())?);
    let (mut count, mut terrain) = (FIRST_COUNT, None);
    if !diffusion.parameters.has_free() {
        let values = diffusion.parameters.points::<T>(None, "")?;
        terrain = diffusion.terrain_if_needed(&values, seed)?;
        let chosen = || {
            let mut is_all_known = false;
            let resolves = |steps| diffusion.resolves(steps, &widen(&values));
            let grid = Grid::choose(tree, Tolerance::POSTERIOR, &resolves, |steps| {
                let results = on(steps, &terrain)?.trial_of_states()?;
                is_all_known = results.is_empty();
                Ok(if is_all_known {
                    vec![TrialResult { value: 0.0, width: 1.0, noise: 0.0 }]
                } else {
                    results
                })
            });
            // Where every node is known exactly, the steps matter only to the paths that are drawn between them.
            grid.map(|grid| if is_all_known { Grid::for_simulation(tree) } else { grid })
        };
        let grid = given.map_or_else(chosen, Ok)?;
        let arranged = diffusion.arrange_over(grid.rule, terrain.as_ref())?;
        diffusion.check_domain(grid.rule, &[&values], seed)?;
        return Ok(Prepared { arranged, grid, pilot: None });
    }
    let (grid, pilot) = loop {
        let coarse = Grid::new(Steps::about(count, tree), tree);
        let is_last = given.map_or(count * 4.0 > Grid::finest(tree), |own| own.total <= 2 * coarse.total);
        let steps = given.filter(|_| is_last).unwrap_or(coarse).rule;
        let mut pilot = match on(steps, &terrain)?.pilot() {
            Err(_) if !is_last => {
                count *= 4.0;
                continue;
            }
            pilot => pilot?,
        };
        let centre = widen(&pilot.centre);
        let resolves = |steps| diffusion.resolves(steps, &centre);
        // A grid's steps follow its tables well only if they are short.
        let finer = Grid::new(Steps::about(FINER * count, tree), tree);
        if count == FIRST_COUNT
            && pilot.acceptance < if finer.total < FEW_STEPS { POORLY_GUIDED.0 } else { POORLY_GUIDED.1 }
            && (given.is_some() || Grid::can_tell(tree, &resolves))
            && let found @ Some(_) = diffusion.terrain(steps, &pilot.centre, seed)?
        {
            let other =
                on(given.filter(|own| own.total <= 2 * finer.total).unwrap_or(finer).rule, &found)?.pilot();
            if let Some(other) = other.ok().filter(|other| other.acceptance > pilot.acceptance) {
                (terrain, count) = (found.map(|own| own.at(&other.centre)), FINER * count);
                pilot = other;
            }
        }
        let grid = given.map_or_else(
            || {
                Grid::choose(tree, Tolerance::POSTERIOR, &resolves, |steps| {
                    on(steps, &terrain)?.newton_step(&pilot)
                })
            },
            Ok,
        )?;
        let ratio = grid.total as f64 / Grid::new(Steps::about(count, tree), tree).total as f64;
        if is_last || !(ratio > FAR_TOO_FEW) {
            break (grid, pilot);
        }
        count *= ratio / 4.0;
    };
    let (arranged, points) = (
        diffusion.arrange_over(grid.rule, terrain.as_ref())?,
        Vec::from_iter(pilot.ends.iter().map(Vec::as_slice)),
    );
    diffusion.check_domain(grid.rule, &points, seed)?;
    Ok(Prepared { arranged, grid, pilot: Some(pilot) })
}

impl<T: Precision> Posterior<'_, T> {
    /// Gives it the `goal` of a trial. There may be several, and the run itself is still to come.
    fn shorten(&mut self, goal: Goal) {
        self.goal = goal;
        self.deadline = self.deadline.map(|end| end - end.saturating_duration_since(Instant::now()) * 7 / 8);
    }

    /// The middle and the width of some states.
    fn trial_of_states(mut self) -> Result<Vec<TrialResult>> {
        self.shorten(Goal::TRIAL);
        let sampled = self.sample(Keep { snapshots: [TRIAL_SNAPSHOTS, 0], ..Keep::default() })?;
        let result = |own: &Summary| TrialResult {
            value: own.median,
            width: (own.upper - own.lower) / 3.92,
            noise: 0.0,
        };
        Ok(sampled.watched.iter().map(result).collect())
    }

    pub(crate) fn pilot(mut self) -> Result<Pilot<T>> {
        let size = self.space.free.len();
        self.shorten(Goal::PILOT);
        // However the run itself is to move.
        self.steps.clear();
        self.settings = super::kernel::of_pilot::<T>(self.settings.seed, size);
        let sampled = self.sample(Keep::default())?;
        let height =
            |points: &Vec<f64>| Summary::of(&[points.chunks(size + 1).map(|point| point[size]).collect()]);
        let heights = Vec::from_iter(sampled.points.iter().map(height));
        let best = heights
            .iter()
            .max_by(|one, other| one.median.total_cmp(&other.median))
            .expect("there is a chain");
        let least = best.median - STRANDED - (best.upper - best.lower);
        let kept = Vec::from_iter((0..heights.len()).filter(|&chain| !(heights[chain].median < least)));
        let normal = Normal::fit(kept.iter().flat_map(|&chain| sampled.points[chain].chunks(size + 1)), size);
        let ends = kept
            .iter()
            .map(|&chain| self.values(sampled.chains[chain].rchunks(size).next().unwrap_or_default()));
        let (centre, mut spreads) =
            (self.values_of(&normal.mean)?, vec![0.0; self.problem.parameters().count()]);
        self.space.free.iter().zip(&sampled.summaries).for_each(|(free, own)| spreads[free.index] = own.sd);
        let acceptance = sampled.acceptance.iter().sum::<f64>() / sampled.acceptance.len() as f64;
        Ok(Pilot { acceptance, ends: ends.collect::<Result<_>>()?, normal, centre, spreads })
    }

    /// Starts the chains within two standard deviations of the `pilot`'s mean.
    pub(super) fn start_near(&mut self, pilot: &Pilot<T>) {
        let starts = pilot.normal.mean.iter().zip(pilot.normal.deviations());
        let narrow = Vec::from_iter(starts.map(|(&mean, sd)| (T::from_f64(mean), T::from_f64(2.0 * sd))));
        if narrow.iter().all(|&(centre, spread)| centre.is_finite() && spread > T::zero()) {
            self.starts = Some(narrow.into_iter().unzip());
        }
    }

    /// The core's values at a `point` on the sampling scale.
    pub(super) fn values_of(&self, point: &[f64]) -> Result<Vec<T>> {
        let parameters = self.space.parameters()?;
        let [mut values, mut scratch] =
            [parameters.elements().len(), parameters.scratch()].map(|length| vec![T::zero(); length]);
        parameters.constrain(
            &Vec::from_iter(point.iter().map(|&own| T::from_f64(own))),
            &mut values,
            &mut scratch,
        );
        Ok(values)
    }

    /// How far the likelihood pulls each coordinate from the `pilot`'s mean: the posterior covariance times the score.
    /// A ratio of likelihoods is the mean of e^Ψ's over the paths given the data, which is far less noisy than a chain's mean.
    fn newton_step(self, pilot: &Pilot<T>) -> Result<Vec<TrialResult>> {
        let (arranged, size, mut storage) =
            (self.arranged.guided().expect("it is guided"), self.space.free.len(), Vec::new());
        let mut paths = Paths::new(arranged, &pilot.centre, self.settings.seed, &mut storage)?;
        let side =
            |place: usize| self.values_of(&pilot.normal.along(place / 2, REACH * (0.5 - (place % 2) as f64)));
        let (points, mut batches) =
            ((0..2 * size).map(side).collect::<Result<Vec<_>>>()?.concat(), Vec::<Vec<f64>>::new());
        let ((sweeps, fewest, most), goal) = (SCORE_SWEEPS, NOISE.0);
        let mean = |batches: &[Vec<f64>], side: usize| {
            batches.iter().map(|own| own[side]).sum::<f64>() / batches.len() as f64
        };
        let variance = |batches: &[Vec<f64>], axis: usize| {
            let [ahead, behind] = [0, 1].map(|side| mean(batches, 2 * axis + side));
            let gaps = Vec::from_iter(
                batches.iter().map(|own| (own[2 * axis] / ahead - own[2 * axis + 1] / behind) / REACH),
            );
            dot(&gaps, &gaps) / (batches.len() * (batches.len() - 1)) as f64
        };
        while batches.len() < fewest
            || batches.len() < most && (0..size).any(|axis| variance(&batches, axis) > goal * goal)
        {
            let mut sums = vec![0.0; 2 * size];
            for _ in 0..sweeps {
                self.context.check_cancelled()?;
                let here = paths.sweep(&pilot.centre, 1);
                sums.iter_mut()
                    .zip(paths.probe(&points))
                    .for_each(|(sum, there)| *sum += Real::exp(there - here));
            }
            batches.push(sums);
        }
        let score = Vec::from_iter(
            (0..size).map(|axis| Real::ln(mean(&batches, 2 * axis) / mean(&batches, 2 * axis + 1)) / REACH),
        );
        let shifted = pilot.normal.at(&score);
        let noise = ((0..size).map(|axis| variance(&batches, axis)).sum::<f64>() / size as f64).sqrt();
        Ok(shifted
            .into_iter()
            .zip(pilot.normal.deviations())
            .map(|(value, width)| TrialResult { value, width, noise })
            .collect())
    }
}
