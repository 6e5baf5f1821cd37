//! A fit over a sample of trees, by Rubin's rules: each tree is one imputation of the unknown phylogeny.

use std::sync::Arc;

use super::ending::Ending;
use super::fit::{Fit, Signal};
use super::fitting::{Coefficients, Estimate, Interval, Wald, student_deviate};
use super::forest::Forest;
use super::regression::{Explained, PerTrait, TermTest};
use super::significance::RatioTest;
use super::study::Study;
use crate::error::{Error, Result};
use crate::families::Problem;
use crate::families::observed::Roles;
use crate::text::Named;

pub(super) fn fit(study: &Study<'_>, forest: &Forest, roles: &Roles) -> Result<Fit> {
    let context = study.context;
    if context.residuals {
        let message = "residuals are those of one tree, and there are several";
        return Err(Error::input(message, "Choose one with <<tree_index>>."));
    }
    let reference: Arc<dyn Problem> = study.problem(roles).map_err(|failure| study.locate(failure))?.into();
    let mut fits = forest.map(context, |index, tree| {
        let problem = match index == forest.reference {
            true => reference.clone(),
            false => study.problem_on(tree, roles, &*reference)?.into(),
        };
        // No tree but the reference stays in memory.
        Ok(Fit { problem: reference.clone(), ..Fit::of(problem, context)? })
    })?;
    let mut digest = rootward_core::job::Digest::new();
    fits.iter().for_each(|fit| digest.add_bytes(fit.ending.digest.as_bytes()));
    let shortfall = forest.shortfall(fits.iter().map(|fit| fit.ending.shortfall.as_deref()));

    let (own, average) =
        (&fits[forest.reference - forest.trees.start], |of: fn(&Fit) -> f64| mean(fits.iter().map(of)));
    let estimates = |of: fn(&Fit) -> &Named<Estimate>| -> Named<Estimate> {
        let of_name = |name: &str| pool(&Vec::from_iter(fits.iter().filter_map(|fit| of(fit).get(name))));
        of(own).0.iter().map(|(name, _)| (name, of_name(name))).collect()
    };
    let signals = || fits.iter().filter_map(|fit| fit.signal.as_ref());
    let pooled = Fit {
        ending: Ending::new(digest, shortfall, context),
        heading: format!("{}, pooled over {} trees", own.heading, fits.len()),
        trees: fits.len(),
        loglik: average(|fit| fit.loglik),
        error: own.error.map(|_| average(|fit| fit.error.unwrap_or(0.0)) / (fits.len() as f64).sqrt()),
        aic: average(|fit| fit.aic),
        aicc: average(|fit| fit.aicc),
        parameters: estimates(|fit| &fit.parameters),
        derived: estimates(|fit| &fit.derived),
        coefficients: own.coefficients.iter().map(|own| pool_coefficients(own, &fits)).collect(),
        explained: pool_explained(&own.explained, &fits),
        signal: own.signal.as_ref().map(|_| Signal { k: mean(signals().map(|own| own.k)) }),
        tests: own.tests.iter().map(|own| pool_test(own, &fits)).collect(),
        ..fits.swap_remove(forest.reference - forest.trees.start)
    };
    Ok(pooled)
}

/// Summed from the first value, so that equal values are exactly their mean.
pub(super) fn mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let first = values.clone().next().filter(|first| first.is_finite()).unwrap_or(0.0);
    first + values.clone().map(|value| value - first).sum::<f64>() / values.count() as f64
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// The covariance between trees of two estimates.
fn between(one: &[f64], other: &[f64]) -> f64 {
    let [first, second] = [one, other].map(|own| mean(own.iter().copied()));
    let products = one.iter().zip(other).map(|(one, other)| (one - first) * (other - second));
    products.sum::<f64>() / (one.len().max(2) - 1) as f64
}

/// What that is multiplied by, for a mean of only so many `trees`.
fn inflation(trees: usize) -> f64 {
    1.0 + 1.0 / trees as f64
}

fn pool(all: &[&Estimate]) -> Estimate {
    let points = Vec::from_iter(all.iter().map(|own| own.estimate));
    let (estimate, variance) = (mean(points.iter().copied()), between(&points, &points));
    let added = inflation(all.len()) * variance;
    let walds: Option<Vec<Wald>> = all.iter().map(|own| own.wald).collect();
    let wald = walds.map(|walds| {
        let total = mean(walds.iter().map(|own| own.se * own.se)) + added;
        // The degrees of freedom of Barnard and Rubin (1999).
        let (share, complete) = (added / total, walds[0].df as f64);
        let observed = (complete + 1.0) / (complete + 3.0) * complete * (1.0 - share);
        let freedom = 1.0 / (share * share / (all.len().max(2) - 1) as f64 + 1.0 / observed);
        Wald::new(estimate, total.sqrt(), (freedom.round() as usize).max(1))
    });
    let intervals: Option<Vec<&Interval>> = all.iter().map(|own| own.interval.as_ref()).collect();
    let interval = intervals.map(|intervals| match wald {
        Some(Wald { se, df, .. }) => Interval::about(estimate, student_deviate(df) * se),
        None => {
            // Each side of a profile stands for a standard error of its own, which keeps its skew.
            let end = |sign: f64, of: fn(&Interval) -> (f64, bool)| {
                let gaps = intervals.iter().zip(&points).map(|(own, point)| of(own).0 - point);
                let deviate = student_deviate(usize::MAX);
                let reach = (mean(gaps.map(|gap| gap * gap)) + deviate * deviate * added).sqrt();
                // No end goes beyond that of every tree, and so none beyond a bound.
                let ends = intervals.iter().map(|own| of(own));
                let furthest = ends.max_by(|one, other| (sign * one.0).total_cmp(&(sign * other.0)));
                let end = estimate + sign * reach;
                furthest.filter(|own| !(sign * end < sign * own.0)).unwrap_or((end, false))
            };
            let (lower, lower_open) = end(-1.0, |own| (own.lower, own.lower_open));
            let (upper, upper_open) = end(1.0, |own| (own.upper, own.upper_open));
            Interval { lower, upper, lower_open, upper_open, ends: Vec::new() }
        }
    });
    Estimate { estimate, interval, wald, between_trees: Some(variance.sqrt()) }
}

fn pool_coefficients(own: &Coefficients, fits: &[Fit]) -> Coefficients {
    let all = fits.iter().flat_map(|fit| &fit.coefficients).filter(|other| other.indices == own.indices);
    let (all, places) = (Vec::from_iter(all), 0..own.indices.len());
    let points =
        Vec::from_iter(places.clone().map(|i| Vec::from_iter(all.iter().map(|own| own.estimates[i]))));
    let total = |i: usize, j: usize| {
        mean(all.iter().map(|own| own.covariance[i][j]))
            + inflation(all.len()) * between(&points[i], &points[j])
    };
    Coefficients {
        estimates: points.iter().map(|own| mean(own.iter().copied())).collect(),
        covariance: places.clone().map(|i| places.clone().map(|j| total(i, j)).collect()).collect(),
        ..own.clone()
    }
}

fn pool_explained(own: &Explained, fits: &[Fit]) -> Explained {
    let shares = |of: fn(&Explained) -> &PerTrait| {
        let of_column = |column: usize| mean(fits.iter().map(|fit| of(&fit.explained).0[column]));
        PerTrait((0..of(own).0.len()).map(of_column).collect())
    };
    let term = |own: &TermTest| {
        let all = fits.iter().flat_map(|fit| &fit.explained.terms);
        let all = all.filter(|other| other.column == own.column && other.term == own.term);
        TermTest { f: median(all.clone().map(|own| own.f)), p: median(all.map(|own| own.p)), ..own.clone() }
    };
    let terms = own.terms.iter().map(term).collect();
    Explained { r2: shares(|own| &own.r2), r2_adjusted: shares(|own| &own.r2_adjusted), terms }
}

fn pool_test(own: &RatioTest, fits: &[Fit]) -> RatioTest {
    let all = fits.iter().flat_map(|fit| &fit.tests).filter(|other| other.name == own.name);
    RatioTest {
        loglik: mean(all.clone().map(|own| own.loglik)),
        statistic: median(all.clone().map(|own| own.statistic)),
        p: median(all.map(|own| own.p)),
        ..own.clone()
    }
}
