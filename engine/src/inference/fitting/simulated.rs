//! The fit of a guided model, by simulated likelihood.
//!
//! Paths that are drawn near the posterior mean give a smooth likelihood, which is climbed and profiled like any other.
//! Where it rests on too few of them, at the maximum or at the end of an interval, more are drawn there, and all is done again.

use rootward_core::infer::{Chart, FnTarget};

use super::objective::Objective;
use super::search::{Searcher, optimiser};
use super::{Fitted, profile_and_finish};
use crate::context::Context;
use crate::error::Result;
use crate::families::guiding::{Paths, Reweighted};
use crate::families::{Density, Precision, Problem, impossible, widen};
use crate::inference::posterior::Posterior;

/// The paths that are drawn at first, and at each further point.
const DRAWS: (usize, usize) = (256, 64);
/// The weighted paths must be worth so many independent ones: at the maximum, and at the end of an interval.
const WORTH: (f64, f64) = (100.0, 25.0);
/// Each round gets about one standard error further.
const MOST_ROUNDS: usize = 8;
/// The Monte Carlo error of the log-likelihood at the maximum that is aimed at.
const GOAL: f64 = 0.03;

pub(super) fn fit<T: Precision>(
    problem: &dyn Problem,
    intervals: bool,
    context: &Context<'_>,
) -> Result<Fitted> {
    problem.check_bounded(Density::Likelihood)?;
    let (arranged, grid, pilot) = Posterior::<T>::for_fit(problem, context)?;
    let (arranged, mut storage) = (arranged.guided().expect("it is guided"), Vec::new());
    let (mut values, spreads) = match pilot {
        Some(pilot) => (pilot.centre, pilot.spreads),
        None => (problem.parameters().points::<T>(None, "")?, Vec::new()),
    };
    let told = problem.parameters().near(&widen(&values), &spreads).without(&problem.confounded().redundant);
    let mut likelihood = Reweighted::new(Paths::new(arranged, &values, context.seed, &mut storage)?);
    likelihood.draw_at(&[values.clone()], DRAWS.0);

    let (mut round, mut is_profiled) = (0, false);
    let (fitted, is_sound) = loop {
        let fitted = climb(
            problem,
            &Objective::of(told.clone(), &likelihood, context),
            &values,
            is_profiled,
            context,
        )?;
        let narrow = |own: &Vec<f64>| Vec::from_iter(own.iter().map(|&value| T::from_f64(value)));
        let all = fitted.parameters.0.iter().chain(&fitted.derived.0);
        let ends = all
            .flat_map(|(_, own)| &own.interval)
            .flat_map(|own| &own.ends)
            .map(|own| (narrow(own), WORTH.1));
        values = narrow(&fitted.values);
        let points = [(values.clone(), WORTH.0)].into_iter().chain(ends);
        let thin = Vec::from_iter(
            points.filter(|(point, least)| !(likelihood.worth(point) >= *least)).map(|own| own.0),
        );
        round += usize::from(!thin.is_empty());
        if thin.is_empty() && is_profiled == intervals || round > MOST_ROUNDS {
            break (fitted, thin.is_empty());
        }
        likelihood.draw_at(&thin, if is_profiled { DRAWS.1 } else { DRAWS.0 / 2 });
        is_profiled |= intervals && thin.is_empty();
    };
    // The auxiliary that was learnt at the start may not suit the maximum.
    let estimate = Paths::new(arranged, &values, context.seed, &mut Vec::new())?.log_likelihood(
        &values,
        context.seed,
        GOAL,
    );
    if !estimate.value.is_finite() {
        return Err(impossible());
    }
    let scattered = (!is_sound || !estimate.is_reliable()).then(|| {
        "Not converged: the simulated likelihood rests on too few paths, or goes on rising. Fix a parameter that the data cannot tell, or use `sample`.".into()
    });
    let shortfall = scattered.or(fitted.shortfall).or(grid.and_then(|own| own.shortfall()));
    Ok(Fitted { loglik: estimate.value, error: Some(estimate.error), steps: grid, shortfall, ..fitted })
}

/// From these `values`, since the likelihood holds only near its paths.
fn climb<T: Precision>(
    problem: &dyn Problem,
    objective: &Objective<'_, T>,
    values: &[T],
    intervals: bool,
    context: &Context<'_>,
) -> Result<Fitted> {
    let table = objective.table.without_priors();
    let (space, sizes, mut storage) = (table.space::<T>()?, table.sizes::<T>(), [Vec::new(), Vec::new()]);
    let (chart, [own, other]) = (Chart::new(space.parameters()?, &sizes)?, &mut storage);
    // A chart has no inverse, so their coordinates are found as those of the nearest values.
    let nearness = |own: &[T]| {
        let gaps = space.free.iter().map(|free| (own[free.index] - values[free.index]) / sizes[free.index]);
        gaps.fold(T::zero(), |sum, gap| sum - T::of(1e4) * gap * gap).or_impossible()
    };
    let mut nearest = optimiser(chart, 1, other)?;
    nearest.start(&mut FnTarget::new(values.len(), nearness), 0, &mut |_| {});
    let mut searcher = Searcher::new(objective, chart, 1, own)?;
    searcher.climb_from(&mut *objective.evaluator(), &[nearest.maximum().point().to_vec()]);
    context.check_cancelled()?;
    if !searcher.best.maximum().log_likelihood.is_finite() {
        return Err(impossible());
    }
    profile_and_finish(problem, (&table, &space, chart), objective, searcher, [intervals; 2], context)
}
