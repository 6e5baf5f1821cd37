//! The mean of one trait at any values of its predictors, with its 95% band.

use rootward_core::math::slices::dot;
use rootward_core::model::Quantity;

use super::{Page, thinned};
use crate::families::observed::Observed;
use crate::inference::analysis::Inference;
use crate::inference::fitting::{Coefficients, student_deviate};
use crate::parameters::ParameterTable;

const MOST_DRAWS: usize = 2000;

/// A coefficient: a constant, or one of those that are estimated.
#[derive(Clone, Copy)]
enum Weight {
    Fixed(f64),
    Estimated(usize),
}

pub(super) struct Line {
    coefficients: Coefficients,
    /// The standard errors from the mean to an edge of the band.
    deviate: f64,
    slopes: Vec<Weight>,
    intercept: Weight,
    /// The predictors at which that is the mean.
    origin: Vec<f64>,
    /// Whether the model has one intercept. If not, the line goes through the means of the data.
    pub(super) has_intercept: bool,
}

impl Line {
    /// That of the trait in this `column`, which has values in these `rows`, if all its slopes are known.
    pub(super) fn new(page: &Page<'_>, observed: &Observed, column: usize, rows: &[usize]) -> Option<Self> {
        let table = page.problem.parameters();
        let (coefficients, freedom) = match (page.inference, page.fit) {
            (Some(inference), _) => (of_posterior(inference, table, column), usize::MAX),
            (_, Some(fit)) => {
                let own =
                    fit.coefficients.iter().find(|own| own.column == column).cloned().unwrap_or_default();
                let walds =
                    own.indices.iter().filter_map(|&index| fit.parameters.get(table.name(index))?.wald);
                let freedom = walds.map(|own| own.df).min().unwrap_or(usize::MAX);
                (own, freedom)
            }
            _ => (Coefficients::default(), usize::MAX),
        };
        let weight = |index: usize| {
            let place = || coefficients.indices.iter().position(|&own| own == table.source(index));
            table.constant(index).map(Weight::Fixed).or_else(|| place().map(Weight::Estimated))
        };
        let of_kind = |is_wanted: fn(Quantity) -> bool| {
            table.of_column(column).filter(move |&index| is_wanted(table.quantity(index)))
        };
        let slopes: Vec<Weight> =
            of_kind(|own| matches!(own, Quantity::Slope { .. })).map(weight).collect::<Option<_>>()?;
        let mut levels = of_kind(|own| matches!(own, Quantity::Location | Quantity::Velocity));
        let first = levels.next().filter(|&index| table.quantity(index) == Quantity::Location);
        let intercept = first
            .filter(|&first| levels.all(|own| table.source(own) == table.source(first)))
            .and_then(weight);
        let mean = |values: &[f64]| rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len() as f64;
        let origin =
            observed.predictors.iter().map(|own| if intercept.is_some() { 0.0 } else { mean(&own.values) });
        Some(Self {
            deviate: student_deviate(freedom),
            slopes,
            intercept: intercept.unwrap_or(Weight::Fixed(mean(&observed.values[column]))),
            origin: origin.collect(),
            has_intercept: intercept.is_some(),
            coefficients,
        })
    }

    /// The mean at these values of the `predictors`, and its weight on each estimate.
    fn weigh(&self, predictors: &[f64]) -> (f64, Vec<f64>) {
        let (mut constant, mut weights) = (0.0, vec![0.0; self.coefficients.indices.len()]);
        let distances = predictors.iter().zip(&self.origin).map(|(own, origin)| own - origin);
        for (weight, factor) in self.slopes.iter().zip(distances).chain([(&self.intercept, 1.0)]) {
            match *weight {
                Weight::Fixed(value) => constant += value * factor,
                Weight::Estimated(place) => weights[place] += factor,
            }
        }
        (constant + dot(&weights, &self.coefficients.estimates), weights)
    }

    pub(super) fn mean(&self, predictors: &[f64]) -> f64 {
        self.weigh(predictors).0
    }

    /// The mean, and the lower and the upper edge of its band.
    pub(super) fn band(&self, predictors: &[f64]) -> [f64; 3] {
        let (mean, weights) = self.weigh(predictors);
        let rows = self.coefficients.covariance.iter().zip(&weights);
        let reach =
            self.deviate * rows.map(|(row, own)| own * dot(row, &weights)).sum::<f64>().max(0.0).sqrt();
        [mean, mean - reach, mean + reach]
    }
}

/// The mean and the covariance of the draws.
fn of_posterior(inference: &Inference, table: &ParameterTable, column: usize) -> Coefficients {
    let mut own = Coefficients { column, ..Coefficients::default() };
    let mut distances: Vec<Vec<f64>> = Vec::new();
    for (index, _) in table.coefficients().into_iter().filter(|own| own.1 == column) {
        let Some(trace) = inference.parameters.iter().find(|own| own.name == table.name(index)) else {
            continue;
        };
        let (draws, mean) = (trace.chains.concat(), trace.summary.mean);
        distances.push(thinned(draws.len(), MOST_DRAWS).map(|draw| draws[draw] - mean).collect());
        own.indices.push(index);
        own.estimates.push(mean);
    }
    let row = |one: &Vec<f64>| distances.iter().map(|other| dot(one, other) / one.len() as f64).collect();
    Coefficients { covariance: distances.iter().map(row).collect(), ..own }
}
