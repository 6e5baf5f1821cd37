//! Running a job's chains side by side until they have converged.
//!
//! A resumed run takes every decision again, on the beginnings of the chains that it has restored.

use std::mem::take;
use std::time::Instant;

use rayon::prelude::*;
use rootward_core::Arena;
use rootward_core::job::{Digest, Job, Run};
use rootward_core::model::augmented::{AugmentedModel, Hidden};

use super::goal::Goal;
use super::modes::Mode;
use super::recorded::{Place, Recorded};
use super::snapshots::{Snapshot, watched};
use crate::context::{Context, Meter, Timer};
use crate::error::Result;
use crate::families::{Evaluators, Precision, Problem};
use crate::inference::diagnostics::Summary;
use crate::lanes::Evaluator;
use crate::parameters::Space;
use crate::write::sha256;

/// What a run keeps besides its draws.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Keep {
    /// Whether all draws have their [`Sampled::points`], and not only the first.
    pub(crate) points: bool,
    /// The most [`Snapshots`] in a guided or augmented chain: for summaries, and for joint draws.
    pub(crate) snapshots: [usize; 2],
    /// Whether the joint draws have whole paths.
    pub(crate) paths: bool,
    /// Whether each draw has its log-likelihood.
    pub(crate) log_likelihoods: bool,
}

/// A finished run.
#[derive(Clone, Debug)]
pub(crate) struct Sampled<T> {
    /// For each chain, its draws end to end, as the core gave them.
    pub(crate) chains: Vec<Vec<T>>,
    /// For each chain, its first draws or all: each on the sampling scale, and then its log density.
    pub(super) points: Vec<Vec<f64>>,
    /// For each chain, that of each draw, if they were kept.
    pub(crate) log_likelihoods: Vec<Vec<f64>>,
    /// The draws in each chain.
    pub(crate) draws: u32,
    /// The steps of warm-up that each made.
    pub(crate) burn_in: u32,
    pub(crate) digest: Digest,
    /// For each chain, the share of moves accepted after warm-up.
    pub(crate) acceptance: Vec<f64>,
    /// In all chains after warm-up, if they are of NUTS.
    pub(crate) divergences: Option<u32>,
    /// The draw of highest density that any chain saw.
    pub(crate) best: Vec<T>,
    /// One for each of [`Space::free`].
    pub(crate) summaries: Vec<Summary>,
    /// Those of the states that were watched.
    pub(super) watched: Vec<Summary>,
    /// The snapshots of all chains: for summaries, and for joint draws.
    pub(crate) snapshots: [Vec<Snapshot<T>>; 2],
    pub(crate) converged: bool,
    pub(super) stop: Stop,
    pub(super) missed: Option<Mode>,
    /// A parameter that only rounding has stopped.
    pub(super) singularity: Option<usize>,
}

/// Why chains have stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Goal,
    /// They have the most draws that they may, or would have them far before the goal.
    Cap,
    Time,
    /// Their steps are worth less than the goal asks, so another kernel is to take over.
    Inefficient,
}

/// Chains that are to be run. The job's own number of draws is not used.
pub(super) struct Sampling<'a, T: Precision> {
    pub(super) problem: &'a dyn Problem,
    pub(super) job: Job<'a, T>,
    pub(super) likelihood: Evaluators<'a, T>,
    pub(super) space: &'a Space<T>,
    pub(super) goal: Goal,
    pub(super) keep: Keep,
    pub(super) deadline: Option<Instant>,
    pub(super) context: &'a Context<'a>,
}

struct Running<'a, T: Precision> {
    chains: Vec<Recorded<'a, T>>,
    evaluators: Vec<Evaluator<'a, T>>,
    burn_in: u32,
    timer: Timer<'a>,
    progress: Meter<'a>,
}

impl<T: Precision> Sampling<'_, T> {
    /// Extends the chains until they have a reason to stop.
    pub(super) fn run(&self) -> Result<Sampled<T>> {
        let Self { job, likelihood, context, .. } = self;
        let count = job.settings.chains as usize;
        let (mut paths, mut storage) = (Vec::new(), vec![Vec::new(); count]);
        let mut evaluators = likelihood.kept(count, &mut paths)?;
        let name = (context.checkpoints.is_some() || context.max_time.is_some()).then(|| self.name());
        let name = name.transpose()?.unwrap_or_default();
        let numbered = (0_u32..).zip(&mut storage).collect();
        let chains = likelihood.map(numbered, &mut evaluators, |(chain, storage), own| {
            storage.resize(job.chain_room(own.batch()), T::zero());
            let run = Run::new(job, chain, own, &mut Arena::new(storage))?;
            let checkpoint =
                context.checkpoints.as_ref().map(|all| all.of(format!("{name} {chain}").as_bytes()));
            Ok(Recorded::new(run, own, self.keep, &self.space.relabelling, checkpoint))
        })?;
        let (timer, progress) = (context.time_limit.timer(name, self.deadline), context.meter(0));
        self.converge(Running { chains, evaluators, burn_in: job.settings.burn_in, timer, progress })
    }

    /// A hash of all that the chains' records depend on.
    fn name(&self) -> Result<String> {
        // The first piece of a job is its header, which has the checksum of the rest.
        let mut header = None;
        self.job.encode(&mut |bytes| _ = header.get_or_insert_with(|| bytes.to_vec()))?;
        // A replay keeps none, and must find where the time was up under the same name.
        let keep = Keep { log_likelihoods: false, ..self.keep };
        Ok(sha256(format!("{header:?} {:?} {keep:?}", self.goal).as_bytes()))
    }

    fn converge(&self, mut running: Running<'_, T>) -> Result<Sampled<T>> {
        let (Self { goal, keep, job, .. }, mut wanted) = (self, self.goal.first_draws);
        loop {
            let draws = self.run_to(&mut running, wanted)?;
            let (chains, free) = (&running.chains, &self.space.free);
            let kept: Vec<&[T]> =
                chains.iter().map(|chain| &chain.draws[..draws as usize * free.len()]).collect();
            let summaries: Vec<_> =
                free.par_iter().map(|free| Summary::of(&self.space.column(free, &kept))).collect();
            // A restored chain that is longer shows that this length was not enough.
            let is_latest = chains.iter().all(|chain| chain.length() == draws);
            let snapshots =
                Vec::from_iter(chains.iter().filter(|_| is_latest).map(|chain| &chain.snapshots[0]));
            let watched = watched(self.problem, &snapshots);
            // The places of shifts are results as much as the parameters are.
            let has_shifts =
                matches!(job.model.augmented(), Some(AugmentedModel { hidden: Hidden::Shifts(_), .. }));
            let (places, states) = watched.split_at(if has_shifts { watched.len() } else { 0 });
            let judged = [&summaries[..], places].concat();
            let worst = |of: fn(&Summary) -> f64, pick: fn(f64, f64) -> f64| {
                judged.iter().map(of).fold(f64::NAN, pick)
            };
            let (ess, rhat) = (worst(|s| s.ess_bulk, f64::min), worst(|s| s.rhat, f64::max));
            if is_latest {
                let steps = f64::from(draws) * f64::from(job.settings.thin) * chains.len() as f64;
                let stop = match goal.is_met(&judged, states, chains.len() * keep.snapshots[0] / 2) {
                    true => Some(Stop::Goal),
                    _ if running.timer.is_up(draws) && draws < wanted => Some(Stop::Time),
                    _ if goal.is_inefficient(steps, ess) => Some(Stop::Inefficient),
                    _ => goal.is_out_of_reach(draws, &judged).then_some(Stop::Cap),
                };
                if let Some(stop) = stop {
                    let sampled = Sampled::new(running, summaries, watched, stop);
                    return Ok(Sampled {
                        converged: sampled.converged && !sampled.has_diverged(goal),
                        ..sampled
                    });
                }
            }
            running.progress.advance(0, Some(&format!("ESS {ess:.0} of {}, R-hat {rhat:.3}", goal.ess)))?;
            wanted = goal.next_draws(draws, &summaries);
        }
    }

    /// Returns the draws that all chains then have, which are fewer if the time is up.
    fn run_to(&self, running: &mut Running<'_, T>, draws: u32) -> Result<u32> {
        let steps = |place| match place {
            Place::WarmUp(steps) => u64::from(steps),
            Place::Draws(draws) => {
                u64::from(running.burn_in) + u64::from(draws) * u64::from(self.job.settings.thin)
            }
        };
        let done = running.chains.iter().map(|chain| steps(chain.place())).sum();
        running.progress.reset(done, steps(Place::Draws(draws)).saturating_mul(running.chains.len() as u64));
        let mut next = match running.chains.iter().map(Recorded::place).max() {
            Some(furthest) if !running.timer.is_idle() => furthest,
            _ => Place::Draws(draws),
        };
        loop {
            self.extend(running, next.min(Place::Draws(draws)))?;
            next = match running.chains[0].place() {
                Place::Draws(done) if done >= draws => return Ok(draws),
                Place::Draws(done) => match running.timer.draws(done) {
                    0 => return Ok(done),
                    more => Place::Draws(done.saturating_add(more)),
                },
                // A board would make all of the job's warm-up.
                Place::WarmUp(_) if self.context.observer.board().is_some() => Place::Draws(0),
                Place::WarmUp(done) => match running.timer.warm_up_steps(done) {
                    0 => {
                        running.chains.iter_mut().for_each(Recorded::end_warm_up);
                        running.burn_in = done;
                        Place::Draws(0)
                    }
                    more => Place::WarmUp(done.saturating_add(more)),
                },
            };
        }
    }

    fn extend(&self, running: &mut Running<'_, T>, to: Place) -> Result<()> {
        let Running { chains, evaluators, progress, .. } = running;
        let chains = chains.iter_mut().collect();
        self.likelihood.map(chains, evaluators, |chain, own| chain.extend(own, to, progress)).map(drop)
    }
}

impl<T: Precision> Sampled<T> {
    /// Whether trajectories meet a region that they cannot enter so often that it may hold one of the
    /// `goal`'s effective draws.
    pub(super) fn has_diverged(&self, goal: &Goal) -> bool {
        let draws = u64::from(self.draws) * self.chains.len() as u64;
        u64::from(self.divergences.unwrap_or(0)) * u64::from(goal.ess) > draws
    }

    fn new(running: Running<'_, T>, summaries: Vec<Summary>, watched: Vec<Summary>, stop: Stop) -> Self {
        let Running { mut chains, burn_in, .. } = running;
        let mut digest = Digest::new();
        chains.iter().for_each(|chain| digest.add_chain(chain.run.digest()));
        let height = |chain: &Recorded<'_, T>| chain.run.chain().best().1.to_f64();
        let highest = chains.iter_mut().max_by(|one, other| height(one).total_cmp(&height(other)));
        let best = highest.expect("there is a chain").best();
        Self {
            best,
            snapshots: [0, 1].map(|kind| {
                chains.iter_mut().flat_map(|chain| take(&mut chain.snapshots[kind].taken)).collect()
            }),
            points: chains.iter_mut().map(|chain| take(&mut chain.points)).collect(),
            log_likelihoods: chains
                .iter_mut()
                .map(|chain| chain.log_likelihoods.take().unwrap_or_default())
                .collect(),
            acceptance: chains.iter().map(|chain| chain.run.chain().tally().rate()).collect(),
            divergences: chains.iter().map(|chain| chain.run.divergences()).sum(),
            draws: chains[0].length(),
            chains: chains.into_iter().map(|chain| chain.draws).collect(),
            digest,
            summaries,
            watched,
            burn_in,
            converged: stop == Stop::Goal,
            stop,
            missed: None,
            singularity: None,
        }
    }
}
