//! `compare`: several models on the same data.

use std::fmt;

use serde::Serialize;

use super::Finish;
use crate::cli::{CompareArgs, ModelArgs, ModelName};
use crate::failure::{Failure, Result};
use crate::fitting::{FitOptions, criteria, fit, normalised};
use crate::lanes::Precision;
use crate::output::{self, note, significant};
use crate::parameters::Requests;
use crate::posterior::{LogEvidence, Posterior};
use crate::problem::{Data, Problem};
use crate::tracks::{Heterogeneity, track_model};
use crate::traits::{depth_range, trait_model};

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
    #[serde(skip_serializing_if = "Option::is_none")]
    heterogeneity: Option<Heterogeneity>,
}

pub(super) fn run<T: Precision>(args: &CompareArgs, json: bool) -> Result<Finish> {
    let problems = problems(args)?;
    let mut rows = problems.iter().map(|problem| score::<T>(problem, args)).collect::<Result<Vec<_>>>()?;
    let weights = |of: fn(&Row) -> f64| normalised(&rows.iter().map(of).collect::<Vec<_>>());
    let [by_aic, by_aicc, by_evidence] =
        [|row: &Row| -row.aic / 2.0, |row: &Row| -row.aicc / 2.0, |row: &Row| row.log_evidence].map(weights);
    for (index, row) in rows.iter_mut().enumerate() {
        (row.aic_weight, row.aicc_weight, row.probability) =
            (by_aic[index], by_aicc[index], by_evidence[index]);
    }
    rows.sort_by(|one, other| one.aicc.total_cmp(&other.aicc).then(one.aic.total_cmp(&other.aic)));
    let report = Report { columns: problems[0].columns().to_vec(), models: rows };
    output::print(&report, json)?;
    let unsettled: Vec<_> =
        report.models.iter().filter(|row| !row.converged).map(|row| row.model.as_str()).collect();
    Ok(Finish::unless(unsettled.is_empty(), || {
        format!("Not converged: {}. Run `fit` and `sample` on each to see why.", unsettled.join(", "))
    }))
}

/// An option about a parameter applies to the models that have it.
fn problems(CompareArgs { data, model: args, .. }: &CompareArgs) -> Result<Vec<Problem>> {
    let (requests, data) = (Requests::parse(&args.fix, &args.prior)?, Data::read(data)?);
    let names = if args.model.is_empty() { suitable(&data) } else { args.model.clone() };
    args.check_options(&names)?;
    let counts = if args.populations.is_empty() { &[1][..] } else { &args.populations };
    let models: Vec<(ModelName, u8)> =
        names.iter().flat_map(|&name| counts.iter().map(move |&count| (name, count))).collect();
    if let Some((_, (name, _))) =
        models.iter().enumerate().find(|&(place, model)| models[..place].contains(model))
    {
        return Err(Failure::input(format_args!("the model {name} is named twice"), "Name it once."));
    }
    let parameters_of = |&(name, populations): &(ModelName, u8)| -> Result<Vec<&str>> {
        Ok(match &data {
            Data::Traits(observed) => {
                trait_model(name, args, &requests, observed)?.declarations().map(|own| own.name).collect()
            }
            Data::Tracks(conditions) => track_model(name, populations, args, conditions)?
                .declarations()
                .map(|(own, _)| own.name)
                .collect(),
        })
    };
    let declared = models.iter().map(parameters_of).collect::<Result<Vec<_>>>()?;
    let pose = |(&(name, populations), own): (&(ModelName, u8), &Vec<&str>)| {
        let only_others_have = |parameter: &str| {
            !own.contains(&parameter) && declared.iter().flatten().any(|&other| other == parameter)
        };
        let tie = args.tie.iter().filter(|name| !only_others_have(name)).cloned().collect();
        data.clone().pose(
            name,
            populations,
            &ModelArgs { tie, ..args.clone() },
            &requests.without(only_others_have),
        )
    };
    let problems = models.iter().zip(&declared).map(pose).collect::<Result<Vec<_>>>()?;
    match problems.iter().find(|problem| problem.cells() != problems[0].cells()) {
        Some(other) => Err(Failure::input(
            format_args!(
                "{} and {} cannot be compared: one is a density of positions, and one of increments",
                problems[0].name(),
                other.name()
            ),
            "Compare models whose MSD levels off, or models whose MSD does not.",
        )),
        None => Ok(problems),
    }
}

fn suitable(data: &Data) -> Vec<ModelName> {
    use ModelName::{Bm, Brownian, Eb, Lambda, Ou, Powerlaw, Trend, TwoLocusHeuristic, TwoLocusRouse};
    match data {
        Data::Tracks(conditions) if conditions.two_loci => vec![TwoLocusRouse, TwoLocusHeuristic],
        Data::Tracks(_) => vec![Brownian, Powerlaw],
        Data::Traits(observed) if observed.is_series => vec![Bm, Ou, Trend],
        // With all tips at one depth, a trend cannot be told from a shift of the root.
        Data::Traits(observed) if depth_range(observed.measured().map(|(_, depth)| depth)).1 => {
            vec![Bm, Ou, Eb, Lambda]
        }
        Data::Traits(_) => vec![Bm, Ou, Eb, Lambda, Trend],
    }
}

fn score<T: Precision>(problem: &Problem, args: &CompareArgs) -> Result<Row> {
    let options = FitOptions { intervals: false, reml: false };
    let fitted = fit(problem, &problem.arrange::<T>()?, options)?;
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
                problem.name()
            )),
            None => evidence = posterior.log_evidence()?,
        }
    }
    let mut shift = 0.0;
    if let Some((offset, why)) = problem.comparison_offset() {
        note(format_args!("{}: {why}, which adds {offset:.2} to the loglik of `fit`.", problem.name()));
        shift = offset;
    }
    let (aic, aicc) = criteria(fitted.loglik + shift, parameters, problem.cells());
    Ok(Row {
        model: problem.name(),
        parameters,
        loglik: fitted.loglik + shift,
        aic,
        aicc,
        log_evidence: evidence.value + shift,
        log_evidence_error: evidence.error,
        converged: fitted.converged && evidence.converged,
        priors,
        heterogeneity: problem.findings(&fitted.values)?.map(|findings| findings.heterogeneity),
        ..Row::default()
    })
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
        let verdicts: Vec<_> = self
            .models
            .iter()
            .filter_map(|row| Some(format!("under {}, {}", row.model, row.heterogeneity?)))
            .collect();
        if priors.len() + verdicts.len() > 0 {
            writeln!(f)?;
        }
        output::write_list(f, "Tracks", verdicts)?;
        output::write_list(f, "Priors", priors)
    }
}
