//! The posterior on one tree.

use super::hidden::{StateEstimator, Unsummarised, Wanted};
use super::inference::Inference;
use super::maps::{self, with_maps};
use crate::context::{Context, Device};
use crate::error::Result;
use crate::families::{Precision, Problem};
use crate::inference::posterior::{Keep, Posterior};

/// It takes its share of the work and the memory that so many `trees` may have.
pub(super) fn on_one_tree<'p, T: Precision>(
    problem: &'p dyn Problem,
    context: &Context<'p>,
    wanted: Wanted,
    trees: usize,
    device: &mut Option<Device>,
) -> Result<(Option<Inference>, Option<Unsummarised<'p>>)> {
    // A report that may never be asked for can smooth at the points that the inference keeps.
    let can_wait = context.is_held && trees == 1 && !problem.is_latent() && !problem.is_augmented();
    let wanted = Wanted { pictures: wanted.pictures && !can_wait, ..wanted };
    let estimator = StateEstimator::new(problem, wanted, trees, context.seed, context.observer)?;
    let mut posterior = match &estimator {
        Some(estimator)
            if wanted.states
                && !problem.parameters().has_free()
                && !problem.is_latent()
                && !problem.is_augmented() =>
        {
            let values = problem.parameters().points::<T>(None, "")?;
            let maps = maps::at_points(problem, &values, trees, context)?;
            return Ok((None, Some(with_maps(estimator.by_smoothing(values)?, maps))));
        }
        _ if wanted.states => Posterior::<T>::of_states(problem, context)?,
        _ => Posterior::new(problem, context)?,
    };
    if wanted.prior_only {
        posterior.forget_data()?;
    }
    let board = context.observer.board().filter(|_| !wanted.states);
    board.map(|board| board.take(T::any_job(posterior.job(0)?), None)).transpose()?;
    let keep =
        estimator.as_ref().map(|estimator| estimator.keep(&posterior)).transpose()?.unwrap_or_default();
    let may_be_stored = context.checkpoints.is_some() || context.is_held;
    let keep = Keep { log_likelihoods: may_be_stored && !wanted.prior_only, ..keep };
    let sampled = posterior.sample(keep)?;
    *device = board.map_or(Ok(None), |board| {
        board.take(T::any_job(posterior.job(sampled.draws)?), Some(sampled.digest))
    })?;
    let inference = Inference::new(&posterior, &sampled, wanted.prior_only)?;
    let maps = maps::at_points(problem, &maps::points(&posterior, &sampled, context)?, trees, context)?;
    let found = estimator.map(|estimator| estimator.find(&posterior, sampled, keep)).transpose()?;
    Ok((Some(inference), found.map(|found| with_maps(found, maps))))
}
