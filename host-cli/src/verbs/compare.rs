//! `compare`: several models on the same data.

use std::fmt;

use rootward_core::math::Real;
use rootward_core::model::Quantity;
use rootward_core::model::gaussian::RootKind;
use serde::Serialize;

use super::Finish;
use crate::cli::{CompareArgs, ModelName};
use crate::failure::{Failure, Result};
use crate::fitting::{FitOptions, criteria, fit};
use crate::lanes::Precision;
use crate::output::{self, note, significant};
use crate::parameters::Requests;
use crate::posterior::{LogEvidence, Posterior};
use crate::problem::{Observed, Problem, depth_range};

/// A flat root has no scale, so its model could not be set beside one whose root has. Here it is
/// uniform over this many standard deviations of the data.
const FLAT_ROOT_WIDTH: f64 = 20.0;

#[derive(Debug, Serialize)]
struct Report {
    columns: Vec<String>,
    /// The best by AICc first.
    models: Vec<Row>,
}

/// What is undefined is NaN, and null in JSON.
#[derive(Debug, Default, Serialize)]
struct Row {
    model: String,
    parameters: usize,
    loglik: f64,
    aic: f64,
    aicc: f64,
    aic_weight: f64,
    aicc_weight: f64,
    log_evidence: f64,
    log_evidence_error: f64,
    /// The posterior probability of the model, if all were equally likely before.
    probability: f64,
    converged: bool,
    priors: Vec<String>,
}

pub(super) fn run<T: Precision>(args: &CompareArgs, json: bool) -> Result<Finish> {
    let (requests, observed) =
        (Requests::parse(&args.model.fix, &args.model.prior)?, Observed::read(&args.data)?);
    let mut rows = Vec::new();
    for problem in Problem::several(&observed, &names(args, &observed)?, &args.model, &requests)? {
        rows.push(score::<T>(&problem, args)?);
    }
    let weights = |of: fn(&Row) -> f64| normalised(&rows.iter().map(of).collect::<Vec<_>>());
    let [by_aic, by_aicc, by_evidence] =
        [|row: &Row| -row.aic / 2.0, |row: &Row| -row.aicc / 2.0, |row: &Row| row.log_evidence].map(weights);
    for (index, row) in rows.iter_mut().enumerate() {
        (row.aic_weight, row.aicc_weight, row.probability) =
            (by_aic[index], by_aicc[index], by_evidence[index]);
    }
    rows.sort_by(|one, other| one.aicc.total_cmp(&other.aicc).then(one.aic.total_cmp(&other.aic)));
    let report = Report { columns: observed.columns, models: rows };
    output::print(&report, json)?;
    let unsettled: Vec<_> =
        report.models.iter().filter(|row| !row.converged).map(|row| row.model.as_str()).collect();
    Ok(Finish::unless(unsettled.is_empty(), || {
        format!("Not converged: {}. Run `fit` and `sample` on each to see why.", unsettled.join(", "))
    }))
}

fn names(args: &CompareArgs, observed: &Observed) -> Result<Vec<ModelName>> {
    use ModelName::{Bm, Eb, Lambda, Ou, Trend};
    let (_, level) = depth_range(observed.measured().map(|(_, depth)| depth));
    let named = &args.model.model;
    match named.iter().enumerate().find(|&(place, name)| named[..place].contains(name)) {
        Some((_, name)) => {
            Err(Failure::input(format_args!("the model {name} is named twice"), "Name it once."))
        }
        None if !named.is_empty() => Ok(named.clone()),
        None if observed.is_series => Ok(vec![Bm, Ou, Trend]),
        // With all tips at one depth, a trend cannot be told from a shift of the root.
        None => Ok([Bm, Ou, Eb, Lambda, Trend].into_iter().filter(|&name| name != Trend || !level).collect()),
    }
}

fn score<T: Precision>(problem: &Problem, args: &CompareArgs) -> Result<Row> {
    let options = FitOptions { intervals: false, reml: false };
    let fitted = fit(problem, &problem.likelihood(&problem.arrange::<T>()?, &mut Vec::new())?, options)?;
    let (parameters, mut priors) = (fitted.parameters.0.len(), Vec::new());
    let mut evidence = LogEvidence { value: f64::NAN, error: f64::NAN, converged: true };
    if parameters == 0 {
        (evidence.value, evidence.error) = (fitted.loglik, 0.0);
    } else if !args.no_evidence {
        let posterior = Posterior::<T>::new(problem, &args.run)?;
        priors.clone_from(&posterior.space.priors);
        match &posterior.space.improper {
            Some(name) => note(format_args!(
                "{} has no evidence, because the prior of {name} is improper.",
                problem.name
            )),
            None => evidence = posterior.log_evidence()?,
        }
    }
    let flat = (0..problem.observed.columns.len()).filter(|_| problem.model.root_kind == RootKind::Flat);
    let root: f64 = flat
        .map(|column| -Real::ln(FLAT_ROOT_WIDTH * problem.units.size(Quantity::Location, Some(column))))
        .sum();
    if problem.model.root_kind == RootKind::Flat {
        note(format_args!(
            "{}: its flat root counts as uniform over {FLAT_ROOT_WIDTH} standard deviations, which adds {root:.2} to the loglik of `fit`.",
            problem.name
        ));
    }
    let (aic, aicc) = criteria(fitted.loglik + root, parameters, problem.observed.cells());
    Ok(Row {
        model: problem.name.to_string(),
        parameters,
        loglik: fitted.loglik + root,
        aic,
        aicc,
        log_evidence: evidence.value + root,
        log_evidence_error: evidence.error,
        converged: fitted.converged && evidence.converged,
        priors,
        ..Row::default()
    })
}

/// Weights in proportion to the exponentials of `logs`.
fn normalised(logs: &[f64]) -> Vec<f64> {
    let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let total: f64 = logs.iter().map(|log| Real::exp(log - top)).sum();
    logs.iter().map(|log| Real::exp(log - top) / total).collect()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = [
            "model",
            "parameters",
            "loglik",
            "AIC",
            "weight",
            "AICc",
            "weight",
            "log evidence",
            "error",
            "probability",
        ];
        let fixed = |value: f64, digits: usize| {
            if value.is_finite() { format!("{value:.digits$}") } else { "-".into() }
        };
        let row = |row: &Row| {
            let name =
                if row.converged { row.model.clone() } else { format!("{} (NOT CONVERGED)", row.model) };
            let numbers = [
                (row.loglik, 2),
                (row.aic, 2),
                (row.aic_weight, 3),
                (row.aicc, 2),
                (row.aicc_weight, 3),
                (row.log_evidence, 2),
            ];
            let mut cells = vec![name, row.parameters.to_string()];
            cells.extend(numbers.map(|(value, digits)| fixed(value, digits)));
            cells.extend([significant(row.log_evidence_error, 1), fixed(row.probability, 3)]);
            cells
        };
        writeln!(f, "{}", output::table(&header, self.models.iter().map(row)))?;
        let mut priors: Vec<&String> = Vec::new();
        self.models
            .iter()
            .flat_map(|row| &row.priors)
            .for_each(|prior| priors.extend((!priors.contains(&prior)).then_some(prior)));
        if !priors.is_empty() {
            writeln!(f)?;
        }
        output::write_list(f, "Priors", priors)
    }
}
