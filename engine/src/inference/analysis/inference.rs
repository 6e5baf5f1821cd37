//! The draws of a finished run in the user's units, and what is said of them.

use rayon::prelude::*;
use rootward_core::job::Digest;

use super::thinning::spaced;
use crate::error::Result;
use crate::families::gaussian::{Painting, TraitProblem};
use crate::families::guiding::Grid;
use crate::families::tracks::Findings;
use crate::families::{Precision, widen};
use crate::inference::diagnostics::Summary;
use crate::inference::posterior::{Posterior, Sampled};
use crate::text::Named;

/// The most draws that are kept with all their values.
const POINTS: usize = 64;
/// The most nodes in all draws that are kept with their places of change.
const PAINTED_NODES: usize = 200_000;

/// One parameter, or one function of them.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    pub(crate) name: String,
    pub(crate) chains: Vec<Vec<f64>>,
    pub(crate) summary: Summary,
}

#[derive(Clone, Debug)]
pub(crate) struct Inference {
    pub(crate) parameters: Vec<Trace>,
    pub(crate) derived: Vec<Trace>,
    /// That of each draw, if the run is stored.
    pub(crate) log_likelihood: Option<Trace>,
    pub(crate) digest: Digest,
    /// In each chain.
    pub(crate) draws: u32,
    /// What the chains would have had at least, on any tree.
    pub(super) fewest_draws: u32,
    pub(crate) burn_in: u32,
    /// For each chain, the share of moves accepted after warm-up.
    pub(crate) acceptance: Vec<f64>,
    pub(crate) divergences: Option<u32>,
    /// The state of highest density.
    pub(crate) best: Named<f64>,
    /// The core's values at a few draws, end to end.
    pub(crate) points: Vec<f64>,
    /// Where places of change are sampled: a few draws as painted regimes, with their values.
    pub(crate) painted: Vec<(Vec<f64>, Painting)>,
    pub(crate) priors: Vec<String>,
    /// The parameters that the data say little of.
    pub(crate) uninformed: Vec<String>,
    pub(crate) grid: Option<Grid>,
    pub(crate) findings: Option<Findings>,
    /// The number that were pooled.
    pub(crate) trees: usize,
    /// What to tell the user, if the run has not converged.
    pub(crate) shortfall: Option<String>,
}

impl Trace {
    pub(super) fn new(name: String, chains: Vec<Vec<f64>>) -> Self {
        Self { name, summary: Summary::of(&chains), chains }
    }
}

impl Inference {
    pub(super) fn new<T: Precision>(
        posterior: &Posterior<'_, T>,
        sampled: &Sampled<T>,
        prior_only: bool,
    ) -> Result<Self> {
        let (space, all) = (&posterior.space, sampled.chains.len() * sampled.draws as usize);
        let parameters = space.free.iter().zip(&sampled.summaries).map(|(free, &summary)| Trace {
            name: free.name.clone(),
            chains: space.column(free, &sampled.chains),
            summary,
        });
        let points = posterior.values_at(sampled, spaced(all, all.min(POINTS)))?;
        let [snapshots, _] = &sampled.snapshots;
        let painted = |traits: &TraitProblem| {
            let chosen = spaced(
                snapshots.len(),
                snapshots.len().min(POINTS).min(PAINTED_NODES / traits.observed.depths.len() + 1),
            );
            chosen
                .map(|own| traits.painted(&widen(&snapshots[own].values), &widen(&snapshots[own].states)))
                .collect()
        };
        Ok(Self {
            painted: posterior
                .problem
                .downcast()
                .filter(|_| posterior.problem.is_augmented())
                .map_or(Vec::new(), painted),
            parameters: parameters.collect(),
            derived: derived(posterior, sampled, if prior_only { &[] } else { &points })?,
            log_likelihood: (!sampled.log_likelihoods[0].is_empty())
                .then(|| Trace::new("loglik".into(), sampled.log_likelihoods.clone())),
            digest: sampled.digest,
            draws: sampled.draws,
            fewest_draws: posterior.fewest_draws(),
            burn_in: sampled.burn_in,
            acceptance: sampled.acceptance.clone(),
            divergences: sampled.divergences,
            best: space.free.iter().map(|free| free.name.as_str()).zip(space.shown(&sampled.best)).collect(),
            findings: if prior_only { None } else { posterior.problem.findings(&points)? },
            points: widen(&points),
            priors: space.priors.clone(),
            uninformed: if prior_only { Vec::new() } else { posterior.uninformed(sampled)? },
            grid: posterior.grid,
            trees: 1,
            shortfall: posterior.shortfall(sampled),
        })
    }

    /// What a reader must be warned of, also in the `states` if those are shown.
    pub(crate) fn cautions(&self, states: bool) -> Vec<String> {
        let names = self.uninformed.join(", ");
        let spread = if states { " The states may depend on that prior too." } else { "" };
        let uninformed =
            format!("The data say little of {names}. What is shown there is mostly the prior.{spread}");
        Vec::from_iter((!names.is_empty()).then_some(uninformed))
    }

    /// The parameters, and then what is derived from them.
    pub(crate) fn traces(&self) -> impl Iterator<Item = &Trace> + Clone {
        self.parameters.iter().chain(&self.derived)
    }
}

fn derived<T: Precision>(
    posterior: &Posterior<'_, T>,
    sampled: &Sampled<T>,
    points: &[T],
) -> Result<Vec<Trace>> {
    let (all, parameters) = (posterior.problem.all_derived(&widen(points))?, posterior.space.parameters()?);
    let count = parameters.elements().len();
    let (mut values, mut wide) = (vec![T::zero(); count], vec![0.0; count]);
    let mut traces = vec![Vec::new(); all.len()];
    for draws in sampled.chains.iter().filter(|_| !all.is_empty()) {
        let mut columns = Vec::from_iter(all.iter().map(|_| Vec::with_capacity(sampled.draws as usize)));
        let mut last = None;
        for draw in draws.chunks(parameters.free()) {
            // A rejected move repeats the draw, and all that is derived from it.
            if last.replace(draw).is_some_and(|last| last.iter().eq(draw)) {
                columns.iter_mut().for_each(|column| column.push(column[column.len() - 1]));
                continue;
            }
            parameters.complete(draw, &mut values);
            wide.iter_mut().zip(&values).for_each(|(to, from)| *to = from.to_f64());
            columns.iter_mut().zip(&all).for_each(|(column, derived)| column.push(derived.drawn(&wide)));
        }
        traces.iter_mut().zip(columns).for_each(|(trace, column)| trace.push(column));
    }
    Ok(all.into_par_iter().zip(traces).map(|(derived, chains)| Trace::new(derived.name, chains)).collect())
}
