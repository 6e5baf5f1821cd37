//! `loglik`: the log-likelihood at given parameter values.

use std::fmt;

use rayon::prelude::*;
use serde::Serialize;

use crate::context::Context;
use crate::error::Result;
use crate::families::guiding::{Estimate, Grid};
use crate::families::tracks::Findings;
use crate::families::{Precision, Problem, impossible, no_exact_likelihood, pose};
use crate::inference::fitting::Objective;
use crate::inference::study::Study;
use crate::parameters::Requests;
use crate::read::Table;
use crate::text::significant;

/// The result of [`loglik`](crate::loglik). As text it is the number alone, so that a script can read it.
#[derive(Debug, Serialize)]
pub struct Loglik {
    /// Why an estimate is not to be relied on, if it is not.
    #[serde(skip)]
    pub shortfall: Option<String>,
    /// With all constants, and no prior.
    pub loglik: PerPoint<f64>,
    /// Its Monte Carlo standard error, if it is an estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<PerPoint<f64>>,
    /// The Euler steps of a diffusion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<PerPoint<Grid>>,
    /// For tracks.
    #[serde(flatten)]
    pub findings: Option<Findings>,
}

/// JSON has no minus infinity, so a row at which the data have no density is null there.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum PerPoint<V> {
    /// At the values that are fixed.
    One(V),
    /// At each row of a table.
    Rows(Vec<V>),
}

impl<V> PerPoint<V> {
    fn new(mut values: Vec<V>, by_rows: bool) -> Self {
        if by_rows { Self::Rows(values) } else { Self::One(values.remove(0)) }
    }
}

pub(super) fn run<T: Precision>(context: &Context<'_>) -> Result<Loglik> {
    let mut requests = Requests::parse(&context.fix, &context.prior)?;
    let at = context.data.at.clone().map(Table::open).transpose()?;
    if let Some((path, at)) = context.data.at.as_ref().zip(at.as_ref()) {
        requests.add_columns(&path.to_string(), at.headers())?;
    }
    let study = Study::open(context)?;
    let problem = pose(study.setup(&study.roles, &requests))?;
    drop(study);
    if problem.is_guided() {
        return estimate::<T>(&*problem, at.as_ref(), context);
    }
    let (arranged, mut storage) = (problem.arranged::<T>()?, Vec::new());
    let likelihood = arranged.likelihood(&mut storage)?;
    let objective = Objective::new(problem.parameters().clone(), &likelihood, context);
    let points = objective.table.points::<T>(at.as_ref(), "To infer them, use `fit` or `sample`.")?;

    let densities = objective.log_densities(&points);
    if at.is_none() && !densities[0].is_finite() {
        return Err(impossible());
    }
    let loglik = PerPoint::new(densities.into_iter().map(T::to_f64).collect(), at.is_some());
    let findings = if at.is_none() { problem.findings(&points)? } else { None };
    context.check_cancelled()?;
    Ok(Loglik { shortfall: None, loglik, error: None, steps: None, findings })
}

fn estimate<T: Precision>(
    problem: &dyn Problem,
    at: Option<&Table>,
    context: &Context<'_>,
) -> Result<Loglik> {
    if context.reml {
        return Err(no_exact_likelihood());
    }
    let points = problem.parameters().points::<T>(at, "To infer them, use `sample`.")?;
    let (rows, width) = (at.map_or(1, Table::rows), problem.parameters().count());
    let progress = context.meter(rows);
    let of_row = |row: usize| {
        let estimate = problem.estimate(&points[row * width..][..width], context.seed)?;
        progress.advance(1, None).map(|()| estimate)
    };
    let (estimates, grids): (Vec<_>, Vec<_>) =
        (0..rows).into_par_iter().map(of_row).collect::<Result<Vec<_>>>()?.into_iter().unzip();
    if at.is_none() && !estimates[0].value.is_finite() {
        return Err(impossible());
    }
    let grids: Vec<Grid> = grids.into_iter().flatten().collect();
    let scattered = (!estimates.iter().all(Estimate::is_reliable)).then(|| {
        "Not converged: a few paths carry all the weight, so the estimate is probably too low. Add noise, or take fewer steps.".into()
    });
    let shortfall = scattered.or(grids.iter().find_map(Grid::shortfall));
    let each = |of: fn(&Estimate) -> f64| PerPoint::new(estimates.iter().map(of).collect(), at.is_some());
    let steps = (!grids.is_empty()).then(|| PerPoint::new(grids, at.is_some()));
    let (loglik, error, shortfall) =
        (each(|own| own.value), Some(each(|own| own.error)), shortfall.map(|why| context.word(why)));
    Ok(Loglik { shortfall, loglik, error, steps, findings: None })
}

impl Loglik {
    /// What people should know beside the number. JSON has it all.
    pub fn remarks(&self) -> Vec<String> {
        let error = self.error.as_ref().map(|error| match error {
            PerPoint::One(error) => significant(*error, 2),
            PerPoint::Rows(all) => {
                format!("at most {}", significant(all.iter().copied().fold(0.0, f64::max), 2))
            }
        });
        let mut remarks = Vec::from_iter(
            error.map(|error| format!("Estimated by importance sampling, with a standard error of {error}.")),
        );
        if let Some(PerPoint::One(grid)) = &self.steps {
            remarks.push(format!("Euler steps: {grid}."));
        }
        remarks.extend(self.findings.as_ref().map(|own| own.to_string().trim_end().into()));
        remarks
    }
}

impl fmt::Display for Loglik {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.loglik {
            PerPoint::One(loglik) => writeln!(f, "{loglik}"),
            PerPoint::Rows(rows) => rows.iter().try_for_each(|loglik| writeln!(f, "{loglik}")),
        }
    }
}
