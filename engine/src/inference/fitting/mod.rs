//! Maximum likelihood, with profile intervals.

mod coefficients;
mod eliminated;
mod estimates;
mod objective;
mod profiles;
mod reach;
mod search;
mod separable;
mod simulated;
mod singularity;
mod student;

pub(crate) use coefficients::Coefficients;
use eliminated::horizon;
pub use estimates::{Estimate, Interval, Wald};
pub(crate) use objective::{Objective, SHARE};
use profiles::{Profiles, SearchResult};
use rayon::prelude::*;
use rootward_core::infer::{Chart, Target};
use search::{Place, Searcher, affordable};
use separable::Separated;
pub(crate) use singularity::find_singularity;
use singularity::resolution;
pub(crate) use student::student_deviate;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::guiding::Grid;
use crate::families::{Arranged, Density, Part, Precision, Problem, no_exact_likelihood, widen};
use crate::parameters::{ParameterTable, Space};
use crate::spec::Verb;
use crate::text::Named;

/// How often profiling may find a higher point, and begin again from there.
const MOST_ROUNDS: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Fitted {
    pub(crate) loglik: f64,
    /// Its Monte Carlo error, and the Euler steps, of a guided model.
    pub(crate) error: Option<f64>,
    pub(crate) steps: Option<Grid>,
    /// What to tell the user, if it has not converged.
    pub(crate) shortfall: Option<String>,
    /// The core's values at the maximum.
    pub(crate) values: Vec<f64>,
    /// Every free parameter, in the order in which results list them.
    pub(crate) parameters: Named<Estimate>,
    pub(crate) derived: Named<Estimate>,
    /// For the verb `fit`, those of each trait that has any.
    pub(crate) coefficients: Vec<Coefficients>,
}

pub(crate) fn fit<T: Precision>(
    problem: &dyn Problem,
    intervals: bool,
    context: &Context<'_>,
) -> Result<Fitted> {
    match problem.is_guided() {
        true if context.reml => return Err(no_exact_likelihood()),
        true => return simulated::fit::<T>(problem, intervals, context),
        false => {}
    }
    let arranged = &problem.arranged::<T>()?;
    let Some(separated) = Separated::new(problem) else {
        return fit_together(problem, arranged, intervals, context);
    };
    let progress = context.meter(separated.parts.len());
    let of_part = |Part { problem, .. }: &Part| {
        let fitted = fit::<T>(&**problem, intervals, context)?;
        progress.advance(1, None).map(|()| fitted)
    };
    // All are gathered first, so that the error does not depend on the threads.
    let fits: Vec<_> = separated.parts.par_iter().map(of_part).collect();
    Ok(separated.join(problem, fits.into_iter().collect::<Result<_>>()?))
}

fn fit_together<T: Precision>(
    problem: &dyn Problem,
    arranged: &Arranged<T>,
    intervals: bool,
    context: &Context<'_>,
) -> Result<Fitted> {
    let mut kept = Vec::new();
    let (likelihood, surface) = (arranged.likelihood(&mut kept)?, problem.surface());
    let told = problem.parameters().without(&problem.confounded().redundant);
    let objective = Objective::to_maximise(told, &likelihood, context)?;
    let table = objective.table.without_priors();
    let (space, sizes) = (table.space::<T>()?, table.sizes());
    problem.check_bounded(Density::Likelihood)?;
    let (chart, evaluator) = (Chart::new(space.parameters()?, &sizes)?, objective.evaluator());
    let mut storage = Vec::new();
    let mut searcher = Searcher::new(&objective, chart, evaluator.batch(), &mut storage)?;
    if !searcher.search(problem, surface, &table, &space)? {
        context.check_cancelled()?;
        return Err(Error::input(
            "no parameter values were found at which the data are possible",
            "Check the values of <<fix>>. With <<reml>>, each trait needs data that tell all of its slopes.",
        ));
    }
    // Profiles also search, which a likelihood with traps needs; so where they are cheap they are always made.
    let has_traps = surface.multimodal || problem.traps_chains();
    let is_profiled = intervals || has_traps && affordable(surface, space.free.len()) > 0;
    profile_and_finish(
        problem,
        (&table, &space, chart),
        &objective,
        searcher,
        [is_profiled, intervals],
        context,
    )
}

/// The fit at the maximum that `searcher` has found on a `chart` of the `table`.
fn profile_and_finish<T: Precision>(
    problem: &dyn Problem,
    (table, space, chart): (&ParameterTable, &Space<T>, Chart<'_, T>),
    objective: &Objective<'_, T>,
    mut searcher: Searcher<'_, T>,
    [is_profiled, intervals]: [bool; 2],
    context: &Context<'_>,
) -> Result<Fitted> {
    let (mut profiles, mut evaluator) = (Profiles::new(problem, space, objective), objective.evaluator());
    profiles.move_to(searcher.best.values())?;
    let mut ends = None;
    for _ in (0..MOST_ROUNDS).filter(|_| is_profiled) {
        let maximum = searcher.best.maximum();
        if !maximum.converged {
            break;
        }
        // With many data, a branch of a profile has a maximum of its own.
        let has_branches = problem.may_hide_modes();
        let places = searcher.seen.iter().filter(|own| own.held.is_none() || has_branches);
        let candidates: Vec<_> = places.map(Place::candidate).collect();
        match profiles.profile(&SearchResult { chart, maximum, candidates: &candidates })? {
            Ok(found) => {
                ends = Some(found);
                break;
            }
            Err(higher) => {
                searcher.climb_from(&mut *evaluator, &higher);
                profiles.move_to(searcher.best.values())?;
            }
        }
    }

    context.check_cancelled()?;
    let converged = searcher.best.maximum().converged && ends.is_some() == is_profiled;
    let (loglik, mut values) =
        (searcher.best.maximum().log_likelihood.to_f64(), searcher.best.values().to_vec());
    let singularity = find_singularity(table, &mut *evaluator, &values, true).map(|index| table.name(index));
    settle_on_bounds(table, &mut *evaluator, &mut values);
    let eliminates = !objective.indices.is_empty();
    let axes = if eliminates { objective.eliminated().estimate(&mut values).1 } else { Vec::new() };
    // A likelihood that grows without end is stopped by the penalty, about midway in ratio to the horizon.
    let is_within = |reach: f64| reach < horizon::<T>().sqrt().to_f64();
    let converged = converged && objective.maximised_reach(&mut values.clone()).is_none_or(is_within);
    let (parameters, derived) =
        profiles.estimates(&values, ends.filter(|_| intervals), intervals.then_some(&axes));
    let is_point = |own: &Estimate| own.interval.as_ref().is_some_and(|ends| !(ends.lower < ends.upper));
    let shortfall = match singularity.or(parameters.0.iter().find(|(_, own)| is_point(own)).map(|(name, _)| name.as_str())) {
        Some(name) => Some(unbounded_at(name)),
        None => (!converged).then(|| "Not converged: the likelihood was still rising. Fix a parameter that the data cannot tell, or use `sample`.".into()),
    };
    drop(evaluator);
    let is_reported = context.verb == Verb::Fit && shortfall.is_none();
    let coefficients =
        if is_reported { coefficients::coefficients(problem, objective, &values) } else { Vec::new() };
    Ok(Fitted {
        loglik,
        error: None,
        steps: None,
        shortfall,
        values: widen(&values),
        parameters,
        derived,
        coefficients,
    })
}

/// What to tell a user whose likelihood has a singularity in the parameter of this `name`.
pub(crate) fn unbounded_at(name: &str) -> String {
    format!(
        "Not converged: the model can match some of the data exactly, and only rounding has stopped {name}. \
         Give their measurement error with <<se>> or <<fix>> noise, or sample under a prior that keeps away from there."
    )
}

/// A climb comes within rounding of a bound, and people expect to read the bound itself.
fn settle_on_bounds<T: Precision>(table: &ParameterTable, likelihood: &mut dyn Target<T>, values: &mut [T]) {
    let mut top = None;
    for index in 0..values.len() {
        let (value, (lower, upper)) = (values[index].to_f64(), table.estimated_bounds(index));
        let near = |bound: &f64| {
            value != *bound && (value - bound).abs() < T::EPSILON.sqrt().to_f64() * table.size(index)
        };
        if let Some(bound) = [lower, upper].into_iter().find(near).filter(|_| table.is_free(index)) {
            let top = *top.get_or_insert_with(|| likelihood.log_density(values));
            let mut settled = values.to_vec();
            table.put_on_bound(index, T::from_f64(bound), &mut settled);
            if likelihood.log_density(&settled)
                >= top - (T::one() + top.abs()) * T::from_f64(resolution::<T>())
            {
                values.copy_from_slice(&settled);
            }
        }
    }
}

/// AIC, and AICc for a sample of this many `values`. That is infinite if they are too few.
pub(crate) fn criteria(loglik: f64, parameters: usize, values: usize) -> (f64, f64) {
    let (count, aic) = (parameters as f64, 2.0 * (parameters as f64 - loglik));
    (aic, aic + 2.0 * count * (count + 1.0) / values.saturating_sub(parameters + 1) as f64)
}
