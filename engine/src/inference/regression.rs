//! A regression as it is reported: standard errors, t tests, R², and a test of each term.

use rootward_core::math::slices::{Square, dot};
use rootward_core::model::Quantity;
use serde::Serialize;

use super::fitting::{Coefficients, Estimate, Wald};
use super::significance::{f_tail, p_text};
use crate::families::Problem;
use crate::families::gaussian::Nodes;
use crate::families::observed::{Makeup, Stratum, WITHIN};
use crate::text::{Named, Tabulated, significant, to_precision_of};

/// What a fit says of its predictors.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Explained {
    /// The share of the residual sum of the intercept alone that the predictors explain.
    #[serde(skip_serializing_if = "PerTrait::is_empty")]
    pub r2: PerTrait,
    /// The same, adjusted for their number.
    #[serde(skip_serializing_if = "PerTrait::is_empty")]
    pub r2_adjusted: PerTrait,
    /// The tests of type II.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub terms: Vec<TermTest>,
}

/// A number for each trait, or NaN. JSON shows that of a single trait without a list.
#[derive(Clone, Debug, Default)]
pub struct PerTrait(pub Vec<f64>);

/// The F test of one term, after all terms that do not contain it.
#[derive(Clone, Debug, Serialize)]
pub struct TermTest {
    /// The trait.
    pub column: String,
    /// A predictor, or an interaction.
    pub term: String,
    /// The statistic.
    pub f: f64,
    /// The term's coefficients.
    pub df: usize,
    /// The values, less all coefficients.
    pub residual_df: usize,
    /// The chance of so large a statistic, if the term has no effect.
    pub p: f64,
}

impl PerTrait {
    fn is_empty(&self) -> bool {
        self.0.iter().all(|own| own.is_nan())
    }
}

impl Serialize for PerTrait {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let [one] = self.0[..] { one.serialize(serializer) } else { self.0.serialize(serializer) }
    }
}

/// Of a `problem` whose maximum is at the core's `values`. It also corrects the covariance of `all` coefficients
/// for their number, and gives each its error among the `parameters`.
pub(super) fn explain(
    problem: &dyn Problem,
    values: &[f64],
    is_restricted: bool,
    all: &mut Vec<Coefficients>,
    parameters: &mut Named<Estimate>,
) -> Explained {
    let (table, unknown) = (problem.parameters(), PerTrait(vec![f64::NAN; problem.columns().len()]));
    let mut explained = Explained { r2: unknown.clone(), r2_adjusted: unknown, terms: Vec::new() };
    let mut estimates: std::collections::HashMap<_, _> =
        parameters.0.iter_mut().map(|(name, own)| (name.as_str(), own)).collect();
    all.retain(|own| counts(problem, own).1 > 0);
    for own in all {
        let ((count, freedom), slopes) = (counts(problem, own), slopes(problem, own));
        if let Some(rest) = residual_sum(problem, values, own).filter(|_| !slopes.is_empty()) {
            let unexplained = rest / (rest + rise(own, &Vec::from_iter(slopes.iter().map(|own| own.0))));
            explained.r2.0[own.column] = 1.0 - unexplained;
            explained.r2_adjusted.0[own.column] =
                1.0 - unexplained * (freedom + slopes.len()) as f64 / freedom as f64;
        }
        // The maximum of the likelihood divides a residual sum by the number of values.
        let is_scale = |index: usize| {
            matches!(table.quantity(index), Quantity::Rate | Quantity::Variance)
                && table.constant(index).is_none()
        };
        if !is_restricted && !problem.is_latent() && table.of_column(own.column).any(is_scale) {
            own.covariance.iter_mut().flatten().for_each(|element| *element *= count as f64 / freedom as f64);
        }
        for (place, &index) in own.indices.iter().enumerate() {
            if let Some(estimate) = estimates.get_mut(table.name(index)) {
                estimate.wald =
                    Some(Wald::new(estimate.estimate, own.covariance[place][place].sqrt(), freedom));
            }
        }
        explained.terms.extend(test_terms(own, &slopes, &problem.columns()[own.column], freedom));
    }
    explained
}

/// The number of values that some coefficients are estimated from, and the degrees of freedom that they leave.
fn counts(problem: &dyn Problem, own: &Coefficients) -> (usize, usize) {
    let (values, coefficients) = match (problem.regression(own.indices[0]), problem.observed()) {
        (Some(counts), _) => (counts.values, counts.coefficients),
        (_, observed) => {
            let values = observed.into_iter().flat_map(|observed| &observed.values[own.column]);
            (values.filter(|value| !value.is_nan()).count(), own.indices.len())
        }
    };
    (values, values.saturating_sub(coefficients))
}

/// The place of each slope among the coefficients, and what its predictor is made of.
fn slopes<'p>(problem: &'p dyn Problem, own: &Coefficients) -> Vec<(usize, &'p Makeup)> {
    let slope = |(place, &index): (usize, &usize)| match problem.parameters().quantity(index) {
        Quantity::Slope { predictor } => {
            Some((place, problem.observed()?.makeups.get(usize::from(predictor))?))
        }
        _ => None,
    };
    own.indices.iter().enumerate().filter_map(slope).collect()
}

/// That of one trait, if it is normal and has predictors, and shares no coefficient with another.
fn residual_sum(problem: &dyn Problem, values: &[f64], own: &Coefficients) -> Option<f64> {
    let table = problem.parameters();
    let is_slope = |&index: &usize| matches!(table.quantity(index), Quantity::Slope { .. });
    let slopes = Vec::from_iter(table.of_column(own.column).filter(is_slope));
    let is_own =
        |index: &usize| table.sharing(table.source(*index)).iter().all(|other| slopes.contains(other));
    (!slopes.is_empty() && slopes.iter().all(is_own)).then_some(())?;
    own.residual_sum.or_else(|| {
        let deviations = Nodes::new(problem.downcast()?).deviations(values, own.column..own.column + 1);
        let squares = deviations[0].iter().map(|own| own.standardised * own.standardised);
        Some(squares.filter(|square| square.is_finite()).sum())
    })
}

/// How much the residual sum rises without the coefficients at these `places`.
fn rise(own: &Coefficients, places: &[usize]) -> f64 {
    let mut storage =
        Vec::from_iter(places.iter().flat_map(|&i| places.iter().map(move |&j| own.covariance[i][j])));
    let mut covariance = Square::new(&mut storage, places.len());
    let mut whitened = Vec::from_iter(places.iter().map(|&place| own.estimates[place]));
    covariance.cholesky();
    covariance.solve_lower(&mut whitened);
    dot(&whitened, &whitened)
}

fn test_terms(
    own: &Coefficients,
    slopes: &[(usize, &Makeup)],
    column: &str,
    residual_df: usize,
) -> Vec<TermTest> {
    let is_within = |makeup: &Makeup| makeup.stratum == Stratum::Within;
    let contains = |wide: &Makeup, narrow: &Makeup| {
        is_within(wide) == is_within(narrow)
            && narrow.columns().all(|own| wide.columns().any(|other| own == other))
    };
    let test = |same: &[(usize, &Makeup)]| {
        let makeup = same[0].1;
        let wider = |least: usize| {
            let all =
                slopes.iter().filter(|(_, other)| other.factors.len() >= least && contains(other, makeup));
            rise(own, &Vec::from_iter(all.map(|&(place, _)| place)))
        };
        let (degree, df) = (makeup.factors.len(), same.len());
        let f = (wider(degree) - wider(degree + 1)).max(0.0) / df as f64;
        let term = Vec::from_iter(makeup.columns()).join("*") + if is_within(makeup) { WITHIN } else { "" };
        TermTest { column: column.into(), term, f, df, residual_df, p: f_tail(f, df, residual_df) }
    };
    slopes.chunk_by(|(_, one), (_, other)| contains(one, other) && contains(other, one)).map(test).collect()
}

/// Those of the `parameters` that have a standard error.
pub(crate) fn coefficient_table(parameters: &Named<Estimate>) -> Tabulated {
    let row = |(name, own): &(String, Estimate)| {
        let Wald { se, df, p } = own.wald?;
        let (estimate, t) = (to_precision_of(own.estimate, se), format!("{:.2}", own.estimate / se));
        Some(vec![name.clone(), estimate, significant(se, 3), t, df.to_string(), p_text(p)])
    };
    Tabulated {
        header: &["coefficient", "estimate", "se", "t", "df", "p"],
        rows: parameters.0.iter().filter_map(row).collect(),
    }
}

impl Explained {
    pub(crate) fn term_table(&self) -> Tabulated {
        let row = |TermTest { column, term, f, df, residual_df, p }: &TermTest| {
            let name = if self.r2.0.len() > 1 { format!("{column} ~ {term}") } else { term.clone() };
            vec![name, format!("{f:.3}"), df.to_string(), residual_df.to_string(), p_text(*p)]
        };
        Tabulated {
            header: &["term", "F", "df", "residual df", "p"],
            rows: self.terms.iter().map(row).collect(),
        }
    }

    /// R² of each of these `columns` that has one, in words.
    pub(crate) fn shares(&self, columns: &[String]) -> Vec<String> {
        let line = |((r2, adjusted), column): ((&f64, &f64), &String)| {
            let whose = if columns.len() > 1 { format!(" for {column}") } else { String::new() };
            (!r2.is_nan()).then(|| format!("{r2:.4}{whose}, adjusted {adjusted:.4}"))
        };
        self.r2.0.iter().zip(&self.r2_adjusted.0).zip(columns).filter_map(line).collect()
    }
}
