//! Stochastic maps over the posterior of the rates, and over trees.

use super::hidden::{HiddenStates, Unsummarised};
use super::thinning::spaced;
use crate::context::Context;
use crate::error::Result;
use crate::families::characters::{CharacterProblem, Map};
use crate::families::{Precision, Problem};
use crate::inference::posterior::{Posterior, Sampled};

/// Those that are asked for, at the points that lie end to end in `values`, on one of so many `trees`.
pub(super) fn at_points<T: Precision>(
    problem: &dyn Problem,
    values: &[T],
    trees: usize,
    context: &Context<'_>,
) -> Result<Vec<Map>> {
    problem.downcast::<CharacterProblem>().map_or(Ok(Vec::new()), |own| own.maps(values, trees, context))
}

/// Draws of the parameters that span the chains: one for each map, as far as they go.
pub(super) fn points<T: Precision>(
    posterior: &Posterior<'_, T>,
    sampled: &Sampled<T>,
    context: &Context<'_>,
) -> Result<Vec<T>> {
    let all = sampled.chains.len() * sampled.draws as usize;
    posterior.values_at(sampled, spaced(all, all.min(context.maps as usize)))
}

pub(super) fn with_maps((hidden, parts): Unsummarised<'_>, maps: Vec<Map>) -> Unsummarised<'_> {
    (HiddenStates { maps, ..hidden }, parts)
}

/// The share of so many `maps` that the tree at this `place` among all `trees` gets.
pub(super) fn share(maps: u32, place: usize, trees: usize) -> u32 {
    let before = |place: usize| (2 * place * maps as usize + trees) / (2 * trees);
    (before(place + 1) - before(place)) as u32
}
