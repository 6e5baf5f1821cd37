//! `compare`: several models on the same data.

use std::collections::BTreeSet;
use std::fmt;

use rootward_core::math::Real;
use rootward_core::math::slices::to_weights;
use serde::Serialize;

use super::ending::{Ending, digest_of};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::tracks::Heterogeneity;
use crate::families::{self, Density, FAMILIES, Kind, Precision, Problem, Setup, in_precision, pose};
use crate::inference::fitting::{Fitted, criteria, fit};
use crate::inference::posterior::{LogEvidence, Posterior};
use crate::inference::study::Study;
use crate::spec;
use crate::text::{self, printable, significant};

/// The result of [`compare`](crate::compare).
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// Whether it has converged, and its digest.
    #[serde(skip)]
    pub ending: Ending,
    /// The names of the traits or axes.
    pub columns: Vec<String>,
    /// The best by AICc first; or by evidence, if some model has no AICc.
    pub models: Vec<Score>,
}

/// What is undefined is NaN, and null in JSON.
#[derive(Debug, Default, Serialize)]
pub struct Score {
    /// Its name.
    pub model: String,
    /// How many are free.
    pub parameters: usize,
    /// At the maximum.
    pub loglik: f64,
    /// Its Monte Carlo standard error, if the likelihood is simulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loglik_error: Option<f64>,
    /// Akaike's criterion.
    pub aic: f64,
    /// The same, corrected for few values.
    pub aicc: f64,
    /// Akaike's weight.
    pub aic_weight: f64,
    /// The same by AICc.
    pub aicc_weight: f64,
    /// The logarithm of the marginal likelihood.
    pub log_evidence: f64,
    /// Its Monte Carlo standard error.
    pub log_evidence_error: f64,
    /// The posterior probability of the model, if all were equally likely before.
    pub probability: f64,
    /// Whether its fit and its chains have.
    pub converged: bool,
    /// Those of the evidence.
    pub priors: Vec<String>,
    /// For tracks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heterogeneity: Option<Heterogeneity>,
}

pub(super) fn run(context: &Context<'_>) -> Result<Comparison> {
    let entries = entries(context)?;
    for (_, problem) in &entries {
        problem.check_bounded(if problem.is_guided() { Density::Posterior } else { Density::Likelihood })?;
    }
    context.time_limit.divide(entries.len(), 1);
    let scores = entries
        .iter()
        .zip(names(&entries))
        .map(|((own, problem), name)| in_precision!(own, score(&**problem, name, own)));
    let mut rows = scores.collect::<Result<Vec<_>>>()?;
    let rounding =
        100.0 * if context.precision == spec::Precision::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    for wide in 0..rows.len() {
        let slack = 1e-3 + rounding * rows[wide].loglik.abs();
        for narrow in 0..rows.len() {
            if rows[wide].loglik < rows[narrow].loglik - slack && is_nested(&entries[narrow], &entries[wide])
            {
                let (own, other) = (&rows[wide].model, &rows[narrow].model);
                context.note(format_args!("{own} fits worse than {other}, which is nested in it."));
                rows[wide].converged = false;
            }
        }
    }
    let weights = |of: fn(&Score) -> f64| {
        let mut weights: Vec<f64> = rows.iter().map(of).collect();
        to_weights(&mut weights);
        weights
    };
    let [by_aic, by_aicc, by_evidence] =
        [|row: &Score| -row.aic / 2.0, |row: &Score| -row.aicc / 2.0, |row: &Score| row.log_evidence]
            .map(weights);
    for (index, row) in rows.iter_mut().enumerate() {
        (row.aic_weight, row.aicc_weight, row.probability) =
            (by_aic[index], by_aicc[index], by_evidence[index]);
    }
    match rows.iter().any(|row| row.aic.is_nan()) {
        true => rows.sort_by(|one, other| {
            other.log_evidence.or_impossible().total_cmp(&one.log_evidence.or_impossible())
        }),
        false => {
            rows.sort_by(|one, other| one.aicc.total_cmp(&other.aicc).then(one.aic.total_cmp(&other.aic)))
        }
    }
    let unsettled: Vec<_> = rows.iter().filter(|row| !row.converged).map(|row| row.model.as_str()).collect();
    let why_not =
        format!("Not converged: {}. Run `fit` and `sample` on each to see why.", unsettled.join(", "));
    let digest = digest_of(rows.iter().flat_map(|row| [row.loglik, row.log_evidence]));
    let ending = Ending::new(digest, (!unsettled.is_empty()).then_some(why_not), context);
    Ok(Comparison { ending, columns: entries[0].1.columns().to_vec(), models: rows })
}

/// Whether the `narrow` model is a special case of the `wide` one, given all that the user has said.
fn is_nested((narrow, other): &Entry<'_>, (wide, own): &Entry<'_>) -> bool {
    let nests =
        families::find(wide.model_name()).is_ok_and(|(_, model)| model.nests == Some(narrow.model_name()));
    let [fixed, fixed_in_other] =
        [own, other].map(|problem| problem.parameters().constants().collect::<Vec<_>>());
    (nests || wide.model == narrow.model)
        && wide.populations.first() >= narrow.populations.first()
        && wide.rates >= narrow.rates
        && fixed.iter().all(|constant| fixed_in_other.contains(constant))
        && own.parameters().has("root") == other.parameters().has("root")
        && own.comparison_offset() == other.comparison_offset()
        && !(own.is_guided() || other.is_guided())
}

/// One model to compare, with a specification that names no other.
type Entry<'a> = (Context<'a>, Box<dyn Problem>);

/// An option about a parameter applies to the models that have it.
fn entries<'a>(context: &Context<'a>) -> Result<Vec<Entry<'a>>> {
    let study = Study::open(context)?;
    let requests = study.requests()?;
    let (setup, mut named) = (study.setup(&study.roles, &requests), context.clone());
    if context.model.is_empty() {
        let has_tracks = !context.data.tracks.is_empty();
        for family in FAMILIES.iter().filter(|family| (family.kind() == Kind::Tracks) == has_tracks) {
            named.spec.model.extend(family.candidates(setup)?.into_iter().map(String::from));
        }
        families::resolve(&mut named)?;
    }
    let (mut contexts, mut declared) = (Vec::new(), Vec::new());
    for name in &named.model {
        let family = families::find(name)?.0;
        let alone = named.with(|spec| spec.model = vec![name.clone()]);
        for spec in family.variants(Setup { context: &alone, ..setup })? {
            let own = context.with(|own| *own = spec);
            declared.push(family.parameter_names(Setup { context: &own, ..setup })?);
            contexts.push(own);
        }
    }
    let entry = |(mut context, own): (Context<'a>, &Vec<&str>)| {
        let only_others_have = |parameter: &str| {
            !own.contains(&parameter) && declared.iter().flatten().any(|&other| other == parameter)
        };
        context.spec.tie.retain(|name| !only_others_have(name));
        let problem =
            pose(Setup { context: &context, requests: &requests.without(only_others_have), ..setup });
        problem.map(|problem| (context, problem))
    };
    let entries = contexts.into_iter().zip(&declared).map(entry).collect::<Result<Vec<_>>>()?;
    let problems: Vec<_> = entries.iter().map(|(_, problem)| problem).collect();
    let mut seen = BTreeSet::new();
    if let Some(name) = names(&entries).into_iter().find(|name| !seen.insert(name.clone())) {
        return Err(Error::input(format_args!("the model {name} is named twice"), "Name it once."));
    }
    let chances =
        |own: &dyn Problem| own.are_discrete().into_iter().filter(|&is_discrete| is_discrete).count();
    if let Some(other) = problems.iter().find(|own| chances(&****own) != chances(&**problems[0])) {
        let message = format!(
            "of {} and {}, one gives chances of counts or levels, which cannot be set beside densities",
            problems[0].name(),
            other.name()
        );
        return Err(Error::input(message, "Compare families of counts, or gaussian with student."));
    }
    match problems.iter().find(|problem| problem.cells() != problems[0].cells()) {
        Some(other) => Err(Error::input(
            format_args!(
                "{} and {} cannot be compared: one is a density of positions, and one of increments",
                problems[0].name(),
                other.name()
            ),
            "Compare models whose MSD levels off, or models whose MSD does not.",
        )),
        None => Ok(entries),
    }
}

/// That of each model, with the formulas in which diffusions differ.
fn names(entries: &[Entry<'_>]) -> Vec<String> {
    let formulas = |spec: &spec::Spec| {
        [&spec.drift, &spec.diffusion, &spec.observe].map(|all| printable(&all.join(", ")))
    };
    let name = |(own, problem): &Entry<'_>| {
        let differs = |&kind: &usize| {
            entries
                .iter()
                .any(|(other, _)| other.model == own.model && formulas(other)[kind] != formulas(own)[kind])
        };
        let parts = Vec::from_iter(
            (0..3)
                .filter(differs)
                .map(|kind| format!("{} {}", ["drift", "diffusion", "observe"][kind], formulas(own)[kind])),
        );
        if parts.is_empty() { problem.name() } else { format!("{} ({})", problem.name(), parts.join("; ")) }
    };
    entries.iter().map(name).collect()
}

fn score<T: Precision>(problem: &dyn Problem, name: String, context: &Context<'_>) -> Result<Score> {
    let is_guided = problem.is_guided();
    let fitted = match fit::<T>(problem, false, context) {
        // A posterior can be sound where the likelihood has no maximum.
        Ok(Fitted { shortfall: Some(_), .. }) | Err(_)
            if is_guided && !context.no_evidence && problem.parameters().has_free() =>
        {
            context.check_cancelled()?;
            context.note(format_args!(
                "{name} has no AIC, because its fit has not converged. Run `fit` to see why."
            ));
            None
        }
        fitted => Some(fitted?),
    };
    let table = problem.parameters();
    let parameters = (0..table.count()).filter(|&index| table.is_free(index)).count();
    let mut priors = Vec::new();
    let loglik = fitted.as_ref().map_or(f64::NAN, |fitted| fitted.loglik);
    let mut evidence = LogEvidence { value: f64::NAN, error: f64::NAN, converged: true };
    let loglik_error = fitted.as_ref().and_then(|fitted| fitted.error);
    if parameters == 0 {
        evidence = LogEvidence {
            value: loglik,
            error: loglik_error.unwrap_or(0.0),
            converged: fitted.as_ref().is_some_and(|own| own.shortfall.is_none()),
        };
    } else if !context.no_evidence {
        let posterior = Posterior::<T>::new(problem, context)?;
        priors.clone_from(&posterior.space.priors);
        match &posterior.space.improper {
            Some(own) => {
                context.note(format!("{name} has no evidence, because the prior of {own} is improper."))
            }
            None => evidence = posterior.log_evidence()?,
        }
    }
    let mut shift = 0.0;
    if let Some((offset, why)) = problem.comparison_offset() {
        context.note(format_args!("{name}: {why}, which adds {offset:.2} to its log-likelihood."));
        shift = offset;
    }
    let (aic, aicc) = criteria(loglik + shift, parameters, problem.cells());
    Ok(Score {
        model: name,
        parameters,
        loglik: loglik + shift,
        loglik_error,
        aic,
        aicc,
        log_evidence: evidence.value + shift,
        log_evidence_error: evidence.error,
        converged: fitted.as_ref().is_none_or(|fitted| fitted.shortfall.is_none()) && evidence.converged,
        priors,
        heterogeneity: fitted
            .map_or(Ok(None), |fitted| problem.findings(&fitted.values))?
            .map(|findings| findings.heterogeneity),
        ..Score::default()
    })
}

/// The heading of a column of the table, and what gives its cells.
type Column = (&'static str, fn(&Score) -> String);

const COLUMNS: [Column; 10] = [
    ("model", |row| row.model.clone() + if row.converged { "" } else { " (NOT CONVERGED)" }),
    ("parameters", |row| row.parameters.to_string()),
    ("loglik", |row| fixed(row.loglik, 2)),
    ("AIC", |row| fixed(row.aic, 2)),
    ("weight", |row| fixed(row.aic_weight, 3)),
    ("AICc", |row| fixed(row.aicc, 2)),
    ("weight", |row| fixed(row.aicc_weight, 3)),
    ("log evidence", |row| fixed(row.log_evidence, 2)),
    ("error", |row| significant(row.log_evidence_error, 1)),
    ("probability", |row| fixed(row.probability, 3)),
];

fn fixed(value: f64, digits: usize) -> String {
    if value.is_finite() { format!("{value:.digits$}") } else { "-".into() }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.models.iter().map(|row| COLUMNS.map(|(_, cell)| cell(row)).into());
        writeln!(f, "{}", text::table(&COLUMNS.map(|(heading, _)| heading), rows))?;
        let mut priors: Vec<&String> = self.models.iter().flat_map(|row| &row.priors).collect();
        let mut seen = BTreeSet::new();
        priors.retain(|&prior| seen.insert(prior));
        let verdict = |row: &Score| Some(format!("under {}, {}", row.model, row.heterogeneity?));
        let verdicts: Vec<_> = self.models.iter().filter_map(verdict).collect();
        if priors.len() + verdicts.len() > 0 {
            writeln!(f)?;
        }
        text::write_list(f, "Tracks", verdicts)?;
        text::write_list(f, "Priors", priors)
    }
}
