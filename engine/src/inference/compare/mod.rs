//! `compare`: several models on the same data.

mod entries;
mod table;

use std::cmp::Ordering;

use entries::{Entry, entries, is_nested, names};
use rootward_core::math::Real;
use rootward_core::math::slices::to_weights;
use serde::Serialize;

use super::ending::{Ending, digest_of};
use super::rubin::mean;
use crate::context::Context;
use crate::error::Result;
use crate::families::tracks::Heterogeneity;
use crate::families::{Density, Precision, Problem, Setup, in_precision};
use crate::inference::fitting::{Fitted, criteria, fit};
use crate::inference::posterior::{LogEvidence, Posterior};
use crate::inference::study::{Study, pose_like};
use crate::spec;

/// The result of [`compare`](crate::compare).
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// Whether it has converged, and its digest.
    #[serde(skip)]
    pub ending: Ending,
    /// The names of the traits or axes.
    pub columns: Vec<String>,
    /// How many were pooled. With several, each criterion is a mean over them.
    pub trees: usize,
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
    /// The share of several trees on which it is the best.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wins: Option<f64>,
    /// Whether its fit and its chains have.
    pub converged: bool,
    /// Those of the evidence.
    pub priors: Vec<String>,
    /// For tracks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heterogeneity: Option<Heterogeneity>,
}

pub(super) fn run(context: &Context<'_>) -> Result<Comparison> {
    let study = &Study::open(context)?;
    let entries = &entries(study, context).map_err(|failure| study.locate(failure))?;
    let trees = study.forest.as_ref().map_or(1, |forest| forest.trees.len());
    context.time_limit.divide(entries.len() * trees, trees.min(rayon::current_num_threads()));
    let mut rows = match &study.forest {
        None => scores(entries, &Vec::from_iter(entries.iter().map(|own| &*own.problem)), 0)?,
        Some(forest) => pool(forest.map(context, |index, tree| {
            let dataset = &study.moved_to(tree)?;
            let moved = |Entry { context, roles, requests, problem, .. }: &Entry<'_>| {
                pose_like(Setup { dataset, roles, context, requests }, &**problem)
            };
            let problems = entries.iter().map(moved).collect::<Result<Vec<_>>>()?;
            scores(entries, &Vec::from_iter(problems.iter().map(|own| &**own)), index)
        })?),
    };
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
    let order = order(&rows);
    rows.sort_by(order);
    let unsettled: Vec<_> = rows.iter().filter(|row| !row.converged).map(|row| row.model.as_str()).collect();
    let why_not =
        format!("Not converged: {}. Run `fit` and `sample` on each to see why.", unsettled.join(", "));
    let digest = digest_of(rows.iter().flat_map(|row| [row.loglik, row.log_evidence]));
    let ending = Ending::new(digest, (!unsettled.is_empty()).then_some(why_not), context);
    Ok(Comparison { ending, columns: entries[0].problem.columns().to_vec(), trees, models: rows })
}

/// Those of the `problems` of the `entries` on the tree at `index`.
fn scores(entries: &[Entry<'_>], problems: &[&dyn Problem], index: usize) -> Result<Vec<Score>> {
    for problem in problems {
        problem.check_bounded(if problem.is_guided() { Density::Posterior } else { Density::Likelihood })?;
    }
    let of_entry = |((entry, &problem), name): ((&Entry<'_>, &&dyn Problem), String)| {
        let own = &entry.context.with(|spec| spec.seed = spec.seed.wrapping_add((index as u64) << 32));
        in_precision!(own, score(problem, name, entry.offset.as_ref(), own))
    };
    let mut rows =
        entries.iter().zip(problems).zip(names(entries)).map(of_entry).collect::<Result<Vec<_>>>()?;
    let context = &entries[0].context;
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
    Ok(rows)
}

/// What puts the best of these `rows` first: AICc; or the evidence, if one has no AICc.
fn order(rows: &[Score]) -> fn(&Score, &Score) -> Ordering {
    match rows.iter().any(|row| row.aic.is_nan()) {
        true => |one, other| other.log_evidence.or_impossible().total_cmp(&one.log_evidence.or_impossible()),
        false => |one, other| one.aicc.total_cmp(&other.aicc).then(one.aic.total_cmp(&other.aic)),
    }
}

/// From the scores on each of some `trees`, which all weigh the same.
fn pool(mut trees: Vec<Vec<Score>>) -> Vec<Score> {
    let best =
        |rows: &Vec<Score>| (0..rows.len()).min_by(|&one, &other| order(rows)(&rows[one], &rows[other]));
    let (winners, count) = (Vec::from_iter(trees.iter().map(best)), trees.len() as f64);
    let models = trees[0].len();
    let of_model = |model: usize| {
        let all = |of: fn(&Score) -> f64| trees.iter().map(move |rows| of(&rows[model]));
        let top = all(|own| own.log_evidence).fold(f64::NAN, f64::max);
        let shares = all(|own| own.log_evidence).map(|own| Real::exp(own - top));
        let total: f64 = shares.clone().sum();
        let errors =
            shares.zip(all(|own| own.log_evidence_error)).map(|(share, error)| share * error / total);
        let simulated = mean(all(|own| own.loglik_error.unwrap_or(f64::NAN))) / count.sqrt();
        Score {
            loglik: mean(all(|own| own.loglik)),
            loglik_error: Some(simulated).filter(|own| !own.is_nan()),
            aic: mean(all(|own| own.aic)),
            aicc: mean(all(|own| own.aicc)),
            log_evidence: top + Real::ln(total / count),
            log_evidence_error: errors.map(|error| error * error).sum::<f64>().sqrt(),
            wins: Some(winners.iter().filter(|&&own| own == Some(model)).count() as f64 / count),
            converged: trees.iter().all(|rows| rows[model].converged),
            ..std::mem::take(&mut trees[0][model])
        }
    };
    (0..models).map(of_model).collect()
}

fn score<T: Precision>(
    problem: &dyn Problem,
    name: String,
    offset: Option<&(f64, String)>,
    context: &Context<'_>,
) -> Result<Score> {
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
    if let Some(&(offset, ref why)) = offset {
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
            .and_then(|findings| findings.heterogeneity),
        ..Score::default()
    })
}
