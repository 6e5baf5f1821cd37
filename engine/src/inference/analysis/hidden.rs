//! Finding the hidden states: by a smoother at draws of the parameters, or from guided chains.

use std::ops::Range;

use rayon::prelude::*;
use rootward_core::model::Quantity;
use rootward_core::random::{Purpose, Stream};

use super::augmented::by_augmenting;
use super::parts::{Maker, Parts};
use super::predicted::predict;
use super::thinning::spaced;
use crate::context::{Observer, check_cancelled};
use crate::error::{Error, Result};
use crate::families::characters::Map;
use crate::families::gaussian::{EdgeStates, TraitProblem};
use crate::families::guiding::{Arranged, Grid, Paths};
use crate::families::tracks::TrackProblem;
use crate::families::{Cells, Precision, Problem, StateGraph, widen};
use crate::inference::posterior::{Keep, Posterior, Sampled, Snapshot};

/// Draws, times the work of smoothing once: for results, and for pictures.
const BUDGET: [usize; 2] = [4_000_000, 200_000];
/// The fewest draws, likewise.
const FEWEST_DRAWS: [usize; 2] = [32, 1];
/// The fewest and the most snapshots of a guided chain. Each is one value, not a normal, so it takes more.
const SNAPSHOTS: (usize, usize) = (64, 4096);
/// For pictures of a guided model: the snapshots of a chain, and the most numbers in one with its path.
const PICTURED: (usize, usize) = (32, 20_000);
const PICTURED_PATHS: usize = 6;
const MOST_DRAWN_STATES: usize = 200_000_000;

/// What a verb wants besides the posterior of the parameters. Only `states` can change the draws.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wanted {
    pub(crate) prior_only: bool,
    /// The states, as well as they can be had.
    pub(crate) states: bool,
    /// Enough of the states to picture them.
    pub(crate) pictures: bool,
    pub(crate) joint_draws: usize,
    /// Whether the joint draws have every Euler step.
    pub(crate) paths: bool,
}

/// Hidden states that lack their summaries, and what those are to be made of.
pub(super) type Unsummarised<'p> = (HiddenStates, Parts<'p>);

#[derive(Debug)]
pub(crate) struct HiddenStates {
    pub(crate) graph: StateGraph,
    /// Whether the states leave out an effect of predictors.
    pub(crate) is_regression: bool,
    /// The cells, in order, whose trait is imputed with that effect.
    pub(crate) imputed: Vec<usize>,
    /// The mean, the variance, and but for a character the 2.5% and 97.5% quantiles of each cell, and
    /// after those of each imputed trait.
    pub(crate) summaries: [Cells; 4],
    /// The draws that those are of; 0 if they are exact.
    pub(crate) averaged_draws: usize,
    /// If trees are pooled, the share of them that have each node.
    pub(crate) support: Vec<f64>,
    /// Where the places of change were sampled, what is known of each edge.
    pub(crate) edges: Option<EdgeStates>,
    /// The joint draws that were asked for, likewise.
    pub(crate) draws: Vec<Cells>,
    /// The stochastic maps that were asked for.
    pub(crate) maps: Vec<Map>,
    /// The node that each step leads toward, in order, and the time at its end.
    pub(crate) steps: Vec<(usize, f64)>,
    /// Draws of the state at each node and then after each step. The first are those of `draws`; if
    /// there are none of those, these are only for pictures.
    pub(crate) paths: Vec<(Cells, Cells)>,
    /// For pictures of each response: the mean of new values in each row, and the ends of their 95% interval.
    pub(crate) predicted: Vec<Vec<[f64; 3]>>,
}

impl HiddenStates {
    pub(super) fn blank(problem: &dyn Problem) -> Self {
        let (graph, (summaries, support, draws, steps, paths)) = (problem.graph(), Default::default());
        let is_regression = problem.observed().is_some_and(|observed| !observed.predictors.is_empty());
        let imputed = problem.downcast().map_or(Vec::new(), TraitProblem::imputed);
        let imputed = imputed.into_iter().map(|(cell, _)| cell).collect();
        Self {
            graph,
            is_regression,
            imputed,
            summaries,
            averaged_draws: 0,
            support,
            edges: None,
            draws,
            steps,
            paths,
            predicted: Vec::new(),
            maps: Vec::new(),
        }
    }

    /// Where the summaries and draws have the trait that is imputed in this `cell`, if one is.
    pub(crate) fn imputed_place(&self, cell: usize) -> Option<usize> {
        Some(self.graph.observed.len() + self.imputed.binary_search(&cell).ok()?)
    }

    /// The mean, the variance and the two ends at one `place`.
    pub(crate) fn summaries_at(&self, place: usize) -> [f64; 4] {
        self.summaries.each_ref().map(|cells| cells[place])
    }

    pub(super) fn summarised(self, parts: &Parts<'_>) -> Result<Self> {
        let cells = self.graph.observed.len() + self.imputed.len();
        Ok(Self { summaries: parts.summarise(cells, !self.graph.is_character)?, ..self })
    }

    /// What pictures show at the points that lie end to end in `values`. A guided model takes only one.
    pub(crate) fn pictured<T: Precision>(
        problem: &dyn Problem,
        values: &[f64],
        grid: Option<Grid>,
    ) -> Result<Option<Self>> {
        let wanted = Wanted { pictures: true, ..Wanted::default() };
        let Some(estimator) = StateEstimator::new(problem, wanted, 1, 0, &())? else { return Ok(None) };
        let points = Vec::from_iter(values.chunks(problem.parameters().count()));
        let chosen = spaced(points.len(), (BUDGET[1] / estimator.graph.work).clamp(1, points.len()));
        let values = Vec::from_iter(chosen.flat_map(|index| points[index]).map(|&value| T::from_f64(value)));
        let (hidden, parts) = if problem.is_latent() {
            estimator.by_guiding_at(&values, grid)?
        } else {
            estimator.by_smoothing(values)?
        };
        hidden.summarised(&parts).map(Some)
    }
}

pub(super) struct StateEstimator<'p> {
    problem: &'p dyn Problem,
    graph: StateGraph,
    wanted: Wanted,
    trees: usize,
    seed: u64,
    observer: &'p dyn Observer,
}

impl<'p> StateEstimator<'p> {
    /// Unless no states are wanted.
    pub(super) fn new(
        problem: &'p dyn Problem,
        wanted: Wanted,
        trees: usize,
        seed: u64,
        observer: &'p dyn Observer,
    ) -> Result<Option<Self>> {
        let is_pictured =
            wanted.pictures && !wanted.prior_only && problem.downcast::<TrackProblem>().is_none();
        if !wanted.states && !is_pictured {
            return Ok(None);
        }
        if wanted.paths && problem.diffusion().is_none() {
            return Err(Error::input(
                "<<paths>> is for the models that take Euler steps",
                "Leave it out, or write the model as <<model sde>>.",
            ));
        }
        let estimator = Self { problem, graph: problem.graph(), wanted, trees, seed, observer };
        estimator.check_drawn(estimator.cells())?;
        Ok(Some(estimator))
    }

    /// What the chains must keep besides their draws.
    pub(super) fn keep<T: Precision>(&self, posterior: &Posterior<'_, T>) -> Result<Keep> {
        if !self.problem.is_latent() {
            return Ok(Keep::default());
        }
        let (Wanted { states, pictures, joint_draws, paths, .. }, chains) =
            (self.wanted, posterior.settings.chains as usize);
        let with_path =
            self.cells() + self.steps(posterior.arranged.guided()).len() * self.problem.columns().len();
        let summarised = (10 * BUDGET[0] / (self.cells() * chains)).clamp(SNAPSHOTS.0, SNAPSHOTS.1);
        let (joint, paths) = match joint_draws {
            0 if pictures => (PICTURED.0, with_path <= PICTURED.1 && self.problem.diffusion().is_some()),
            _ => (2 * joint_draws.div_ceil(chains), paths),
        };
        self.check_drawn(if paths { with_path } else { 0 })?;
        Ok(Keep { snapshots: [if states { summarised } else { 0 }, joint], paths, ..Keep::default() })
    }

    pub(super) fn find<T: Precision>(
        &self,
        posterior: &Posterior<'_, T>,
        sampled: Sampled<T>,
        keep: Keep,
    ) -> Result<Unsummarised<'p>> {
        if let Some(arranged) = posterior.arranged.guided().filter(|_| self.problem.is_latent()) {
            return Ok(self.by_guiding(arranged, sampled.snapshots, keep.paths));
        }
        let (all, quality) =
            (sampled.chains.len() * sampled.draws as usize, usize::from(!self.wanted.states));
        let count =
            (BUDGET[quality] / self.graph.work).max(FEWEST_DRAWS[quality]).div_ceil(self.trees).min(all);
        if let Some(traits) = self.problem.downcast().filter(|_| self.problem.is_augmented()) {
            let [snapshots, _] = sampled.snapshots;
            return by_augmenting(traits, snapshots, [count, self.wanted.joint_draws], self.seed);
        }
        // No amount of data pins the root down, and states follow it, so a few draws must span it evenly.
        let (space, table, mut order) = (&posterior.space, self.problem.parameters(), Vec::from_iter(0..all));
        if let Some(root) = space.free.iter().find(|free| table.quantity(free.index) == Quantity::Location) {
            let roots = space.column(root, &sampled.chains).concat();
            order.sort_by(|&one, &other| roots[one].total_cmp(&roots[other]));
        }
        let (hidden, parts) =
            self.by_smoothing(posterior.values_at(&sampled, spaced(all, count).map(|rank| order[rank]))?)?;
        let draws = self.draws(&posterior.values_at(&sampled, spaced(all, self.wanted.joint_draws))?)?;
        Ok((HiddenStates { averaged_draws: count, draws, ..hidden }, parts))
    }

    /// At the points that lie end to end in `values`.
    pub(super) fn by_smoothing<T: Precision>(&self, values: Vec<T>) -> Result<Unsummarised<'p>> {
        let (smoother, width) = (T::of_problem(self.problem).smoother()?, self.problem.parameters().count());
        let draws = if self.problem.parameters().has_free() { Vec::new() } else { self.draws(&values)? };
        let (count, batch, observer) = (values.len() / width, smoother.batch(), self.observer);
        let make = move |indices: Range<usize>| {
            check_cancelled(observer)?;
            smoother.smooth_each(&Vec::from_iter(indices.map(|index| &values[index * width..][..width])))
        };
        let parts = Parts::new(Maker { count, batch, make: Box::new(make) }, self.cells())?;
        Ok((HiddenStates { draws, ..HiddenStates::blank(self.problem) }, parts))
    }

    /// The joint draws, at the points of `values` in turn.
    fn draws<T: Precision>(&self, values: &[T]) -> Result<Vec<Cells>> {
        let (smoother, width) = (T::of_problem(self.problem).smoother()?, self.problem.parameters().count());
        let draw = |index: usize| {
            check_cancelled(self.observer)?;
            let mut stream = Stream::new(self.seed, index as u32, Purpose::Simulation);
            smoother.draw(&values[index * width % values.len()..][..width], &mut stream)
        };
        (0..self.wanted.joint_draws).into_par_iter().map(draw).collect()
    }

    /// For pictures, at the core's `values`.
    fn by_guiding_at<T: Precision>(&self, values: &[T], grid: Option<Grid>) -> Result<Unsummarised<'p>> {
        let (arranged, mut storage) = match self.problem.diffusion().zip(grid) {
            Some((diffusion, grid)) => (diffusion.arrange(grid.rule)?, Vec::new()),
            None => (self.problem.arranged::<T>()?.guided().expect("it is guided").clone(), Vec::new()),
        };
        let mut paths = Paths::new(&arranged, values, self.seed, &mut storage)?;
        let mut snapshot = |_| {
            paths.sweep(values, 2);
            Snapshot::new(values, paths.latent(), false)
        };
        Ok(self.by_guiding(&arranged, [Vec::new(), (0..4 * PICTURED.0).map(&mut snapshot).collect()], false))
    }

    fn by_guiding<T: Precision>(
        &self,
        arranged: &Arranged<T>,
        [states, joint]: [Vec<Snapshot<T>>; 2],
        has_paths: bool,
    ) -> Unsummarised<'p> {
        let cells = self.cells();
        let split = |snapshot: &Snapshot<T>| {
            let (mut nodes, offsets) =
                (arranged.cells(&snapshot.states), self.problem.state_offsets(&widen(&snapshot.values)));
            // What follows the nodes is the path, or else nodes that only the core has.
            let path = nodes.split_off(cells);
            nodes.iter_mut().zip(offsets.iter().cycle()).for_each(|(own, offset)| *own += offset);
            (nodes, path)
        };
        let (states, asked) = (if self.wanted.states { &states } else { &joint }, self.wanted.joint_draws);
        let chosen = spaced(states.len(), states.len().div_ceil(self.trees));
        let parts: Vec<_> = chosen.map(|index| [split(&states[index]).0, vec![0.0; cells]]).collect();
        let drawn = spaced(joint.len(), if asked > 0 { asked } else { PICTURED_PATHS.min(joint.len()) });
        let paths: Vec<_> = drawn.map(|index| split(&joint[index])).collect();
        let for_pictures =
            joint.iter().filter(|_| self.wanted.pictures && self.trees == 1).take(4 * PICTURED.0);
        let hidden = HiddenStates {
            predicted: predict(
                self.problem,
                &Vec::from_iter(for_pictures.map(|own| (widen(&own.values), split(own).0))),
                self.seed,
            ),
            averaged_draws: parts.len(),
            draws: paths.iter().take(asked).map(|(nodes, _)| nodes.clone()).collect(),
            steps: if has_paths { self.steps(Some(arranged)) } else { Vec::new() },
            paths: if has_paths { paths } else { Vec::new() },
            ..HiddenStates::blank(self.problem)
        };
        (hidden, Parts::Kept(parts))
    }

    fn steps<T: Precision>(&self, arranged: Option<&Arranged<T>>) -> Vec<(usize, f64)> {
        let (Some(arranged), Some(observed)) = (arranged, self.problem.diffusion().map(|own| &own.observed))
        else {
            return Vec::new();
        };
        let of_edge = |(node, &count): (usize, &u32)| {
            let (end, length) = (observed.start + observed.depths[node], observed.tree.lengths[node]);
            (0..count).rev().map(move |left| (node, end - length * f64::from(left) / f64::from(count)))
        };
        arranged.steps().iter().enumerate().flat_map(of_edge).collect()
    }

    fn cells(&self) -> usize {
        self.graph.observed.len()
    }

    /// Refuses joint draws of so many `numbers` each, if that is too many.
    fn check_drawn(&self, numbers: usize) -> Result<()> {
        if self.wanted.joint_draws * numbers > MOST_DRAWN_STATES {
            let message =
                format_args!("the joint draws would hold more than the limit of {MOST_DRAWN_STATES} numbers");
            return Err(Error::input(message, "Ask for fewer with <<joint_draws>>."));
        }
        Ok(())
    }
}
