//! A problem's posterior: its job, its draws, and what is computed from them.

mod evidence;
mod goal;
mod influence;
mod kernel;
mod modes;
mod normal;
mod pilot;
mod recorded;
mod sampling;
mod snapshots;
mod start;
mod straightening;

use std::time::Instant;

pub(crate) use evidence::LogEvidence;
use goal::Goal;
use modes::Mode;
use pilot::{Pilot, Prepared};
use rootward_core::job::{Job, Moves, Settings};
pub(crate) use sampling::{Keep, Sampled};
use sampling::{Sampling, Stop};
pub(crate) use snapshots::Snapshot;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::guiding::Grid;
use crate::families::{Arranged, Density, Evaluators, Precision, Problem, no_exact_likelihood};
use crate::inference::diagnostics::MOST_RHAT;
use crate::inference::fitting::{find_singularity, fit, unbounded_at};
use crate::parameters::Space;
use crate::text::significant;

/// An augmented chain keeps half to all of so many snapshots for each effective draw that it is to give, or of the fewest.
const SNAPSHOTS_FOR_EACH: usize = 6;
const FEWEST_SNAPSHOTS: usize = 512;

/// What a fit of a guided problem needs: its data, any Euler steps that they are on, and a pilot, unless nothing is free.
type ForFit<T> = (Arranged<T>, Option<Grid>, Option<Pilot<T>>);

/// All that a [`Job`] borrows.
pub(crate) struct Posterior<'p, T: Precision> {
    pub(crate) problem: &'p dyn Problem,
    pub(crate) arranged: Arranged<T>,
    /// The Euler steps of a diffusion.
    pub(crate) grid: Option<Grid>,
    pub(crate) space: Space<T>,
    /// The centre and the spread of the starts, where a pilot has narrowed those of the space.
    starts: Option<(Vec<T>, Vec<T>)>,
    steps: Vec<T>,
    pub(crate) settings: Settings,
    goal: Goal,
    has_data: bool,
    deadline: Option<Instant>,
    context: &'p Context<'p>,
}

impl<'p, T: Precision> Posterior<'p, T> {
    pub(crate) fn new(problem: &'p dyn Problem, context: &'p Context<'p>) -> Result<Self> {
        if !problem.parameters().has_free() {
            return Err(Error::input(
                "every parameter is fixed, so there is nothing to sample",
                "Leave out a <<fix>>, or use `loglik` or `states`.",
            ));
        }
        Self::of_states(problem, context)
    }

    /// The same, but a latent model may have only its hidden states to sample.
    pub(crate) fn of_states(problem: &'p dyn Problem, context: &'p Context<'p>) -> Result<Self> {
        let deadline = context.time_limit.claim();
        let Some(diffusion) = problem.diffusion() else {
            return Self::arranged(problem, problem.arranged()?, deadline, context);
        };
        let on = |arranged| Self::arranged(problem, Box::new(arranged), deadline, context);
        let Prepared { arranged, grid, pilot } = pilot::prepare(diffusion, context.seed, on)?;
        if diffusion.steps.is_none() {
            context.note(format_args!("Chose the Euler steps: {grid}."));
        }
        let mut posterior = Self { grid: Some(grid), ..on(arranged)? };
        if grid.shortfall().is_some() {
            posterior.goal = posterior.goal.in_vain();
        }
        pilot.iter().for_each(|own| posterior.start_near(own));
        Ok(posterior)
    }

    pub(crate) fn for_fit(problem: &'p dyn Problem, context: &'p Context<'p>) -> Result<ForFit<T>> {
        let Some(diffusion) = problem.diffusion() else {
            let pilot = problem
                .parameters()
                .has_free()
                .then(|| Self::arranged(problem, problem.arranged()?, None, context)?.pilot());
            return Ok((problem.arranged()?, None, pilot.transpose()?));
        };
        let on = |arranged| Self::arranged(problem, Box::new(arranged), None, context);
        let Prepared { arranged, grid, pilot } = pilot::prepare(diffusion, context.seed, on)?;
        Ok((Box::new(arranged), Some(grid), pilot))
    }

    fn arranged(
        problem: &'p dyn Problem,
        arranged: Arranged<T>,
        deadline: Option<Instant>,
        context: &'p Context<'p>,
    ) -> Result<Self> {
        let mut space = problem.parameters().sampling_space::<T>()?;
        let free = space.free.len();
        let goal = Goal::new(context, free)?;
        // A walk keeps the plain coordinates, on which its steps are given.
        if context.walk.is_none() {
            straightening::straighten(&mut space, problem, Some(arranged.model()));
        }
        // Far from the data a path is chaotic, and gives a climb nothing to follow.
        if problem.diffusion().is_some() {
            space.spread.iter_mut().for_each(|spread| *spread *= T::of(0.5));
        }
        let mut widths = None;
        if context.from_fit && problem.is_guided() {
            return Err(no_exact_likelihood());
        }
        if context.from_fit || context.walk.is_none() && problem.traps_chains() {
            widths = Some(start::from_fit(&mut space, &fit::<T>(problem, true, context)?, &arranged)?);
        }
        let moves = kernel::first(context, &arranged.model(), free)?;
        let together = if moves == Moves::Joint { free } else { 1 };
        // The best step for a normal target is 2.38 standard deviations, shared among the coordinates that move.
        let fitted = widths.map(|widths: Vec<f64>| {
            widths.iter().map(|width| 2.38 * width / (together as f64).sqrt()).collect()
        });
        let steps = if context.walk.is_some() {
            problem.parameters().steps(&context.step, fitted)?
        } else {
            Vec::new()
        };
        let settings = kernel::settings::<T>(context, moves, free);
        Ok(Self {
            problem,
            arranged,
            grid: None,
            space,
            starts: None,
            steps,
            settings,
            goal,
            has_data: true,
            deadline,
            context,
        })
    }

    /// Switches the likelihood off, which leaves the prior.
    pub(crate) fn forget_data(&mut self) -> Result<()> {
        self.arranged.forget_data();
        (self.has_data, self.starts) = (false, None);
        // What suits the posterior, in its starts, its coordinates and its kernel, does not suit the prior.
        self.space = self.problem.parameters().sampling_space()?;
        if self.context.walk.is_none() {
            straightening::straighten(&mut self.space, self.problem, None);
            self.move_by(kernel::first(self.context, &self.arranged.model(), self.space.free.len())?);
        }
        Ok(())
    }

    fn move_by(&mut self, moves: Moves) {
        let settings = kernel::settings::<T>(self.context, moves, self.space.free.len());
        self.settings = Settings { seed: self.settings.seed, ..settings };
    }

    /// The job with this many draws a chain.
    pub(crate) fn job(&self, draws: u32) -> Result<Job<'_, T>> {
        let (centre, spread) =
            self.starts.as_ref().map_or((&self.space.centre, &self.space.spread), |own| (&own.0, &own.1));
        Ok(Job {
            settings: Settings { draws, ..self.settings },
            parameters: self.space.parameters()?,
            centre,
            spread,
            steps: &self.steps,
            model: self.arranged.model(),
        })
    }

    fn sample_once(&self, keep: Keep) -> Result<Sampled<T>> {
        let (&Self { ref space, deadline, context, .. }, mut storage) = (self, Vec::new());
        let (job, likelihood) = (self.job(0)?, self.arranged.evaluators(&mut storage)?);
        let goal = kernel::goal(self.goal, self.settings.moves, context, &job.model);
        let sampling =
            Sampling { problem: self.problem, job, likelihood, space, goal, keep, deadline, context };
        let mut sampled = sampling.run()?;
        if sampled.converged && !goal.is_trial {
            sampled.missed = self.find_missed_mode(&sampled, &sampling.likelihood)?;
            if let Evaluators::Exact(likelihood) = &sampling.likelihood {
                let (table, best) = (self.problem.parameters(), self.values(&sampled.best)?);
                sampled.singularity = find_singularity(table, &mut *T::evaluator(likelihood), &best, false);
            }
            sampled.converged = sampled.missed.is_none() && sampled.singularity.is_none();
        }
        Ok(sampled)
    }

    /// Runs the chains. The job may change its kernel on the way, and is afterwards the one that was run.
    pub(crate) fn sample(&mut self, mut keep: Keep) -> Result<Sampled<T>> {
        if self.problem.is_augmented() {
            let for_goal = SNAPSHOTS_FOR_EACH * self.goal.ess.div_ceil(self.settings.chains) as usize;
            keep.snapshots[0] = for_goal.max(FEWEST_SNAPSHOTS);
        }
        if self.has_data {
            self.problem.check_bounded(Density::Posterior)?;
        }
        self.goal = self.goal.at_least((keep.snapshots[1] / 2) as u32);
        let sampled = self.sample_once(keep)?;
        if sampled.stop != Stop::Inefficient {
            return Ok(sampled);
        }
        drop(sampled);
        self.move_by(Moves::Nuts);
        self.sample_once(keep)
    }

    /// The core's values at each of `draws`, end to end.
    pub(crate) fn values(&self, draws: &[T]) -> Result<Vec<T>> {
        let (parameters, free, all) =
            (self.space.parameters()?, self.space.free.len().max(1), self.problem.parameters().count());
        let mut values = vec![T::zero(); draws.len() / free * all];
        draws
            .chunks(free)
            .zip(values.chunks_mut(all.max(1)))
            .for_each(|(draw, values)| parameters.complete(draw, values));
        Ok(values)
    }

    /// The same at the draws with these `indices`, which count through the chains in turn.
    pub(crate) fn values_at(
        &self,
        sampled: &Sampled<T>,
        indices: impl Iterator<Item = usize>,
    ) -> Result<Vec<T>> {
        let (free, length) = (self.space.free.len(), sampled.draws as usize);
        let draws =
            indices.flat_map(|index| &sampled.chains[index / length][index % length * free..][..free]);
        self.values(&draws.copied().collect::<Vec<_>>())
    }

    /// The draws that each chain has at least.
    pub(crate) fn fewest_draws(&self) -> u32 {
        self.goal.first_draws
    }

    /// What to tell the user, if the run has not converged.
    pub(crate) fn shortfall(&self, sampled: &Sampled<T>) -> Option<String> {
        let of_steps = self.grid.and_then(|own| own.shortfall());
        if sampled.converged || of_steps.is_some() {
            return of_steps;
        }
        if let Some(index) = sampled.singularity {
            return Some(unbounded_at(self.problem.parameters().name(index)));
        }
        if let Some(Mode { name, value, share }) = &sampled.missed {
            return Some(format!(
                "Not converged: the chains have missed another mode, near {name}={}, with about {:.0}% of the mass. \
                 Give a prior that leaves only the mode that you mean.",
                significant(*value, 3),
                100.0 * share
            ));
        }
        if let Some(count) = sampled.divergences.filter(|_| sampled.has_diverged(&self.goal)) {
            return Some(format!(
                "Not converged: {count} trajectories diverged, which shows a narrow region that the chains cannot enter. \
                 Give a firmer prior to a variance or a rate that may be near 0, or fix it."
            ));
        }
        let slowest = self
            .space
            .free
            .iter()
            .zip(&sampled.summaries)
            .min_by(|one, other| one.1.ess_bulk.total_cmp(&other.1.ess_bulk));
        let is_hidden =
            |ess: f64| self.problem.is_augmented() && sampled.watched.iter().any(|own| own.ess_bulk < ess);
        let name = slowest
            .filter(|(_, own)| !is_hidden(own.ess_bulk))
            .map_or("the hidden state", |(free, _)| &free.name);
        let remedy = match sampled.stop {
            Stop::Time => "The time was up, so raise <<max_time>>, or leave it out.".into(),
            _ if self.goal.is_fixed() => "Raise <<draws>>, or leave it out.".into(),
            _ => format!(
                "The chains move slowest in {name}, and at their rate would need more draws than they may keep. \
                 Fix it, or give it a firmer prior. If its traces show separate modes, give a prior that leaves one."
            ),
        };
        Some(format!(
            "Not converged: some R-hat is above {MOST_RHAT}, or some bulk ESS is below {}. {remedy}",
            self.goal.ess
        ))
    }
}
