//! Estimates and their intervals in the user's units, from the ends that profiles have found.

use rootward_core::infer::End;
use rootward_core::math::slices::dot;
use serde::Serialize;

use super::eliminated::Elimination;
use super::profiles::{Ends, Profiles, Subject};
use super::singularity::resolution;
use super::student::student_deviate;
use crate::families::{Derived, Precision, Regression};
use crate::inference::significance::f_tail;
use crate::text::Named;

/// A maximum of the likelihood.
#[derive(Clone, Debug, Serialize)]
pub struct Estimate {
    /// The value there.
    pub estimate: f64,
    /// Its 95% profile interval, unless none was asked for.
    #[serde(flatten)]
    pub interval: Option<Interval>,
    /// For a coefficient of the mean.
    #[serde(flatten)]
    pub wald: Option<Wald>,
    /// The standard deviation of the estimates on several trees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub between_trees: Option<f64>,
}

/// A standard error, and the t test of the value 0.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Wald {
    /// That of generalised least squares.
    pub se: f64,
    /// The degrees of freedom.
    pub df: usize,
    /// The chance of an estimate so far from 0, on either side, if that is the truth.
    pub p: f64,
}

impl Wald {
    pub(crate) fn new(estimate: f64, se: f64, df: usize) -> Self {
        Self { se, df, p: f_tail((estimate / se) * (estimate / se), 1, df) }
    }
}

impl Estimate {
    /// Itself, and the ends of its interval.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = f64> {
        [self.estimate].into_iter().chain(self.interval.iter().flat_map(|ends| [ends.lower, ends.upper]))
    }
}

/// JSON shows an infinite end as null.
#[derive(Clone, Debug, Serialize)]
pub struct Interval {
    /// The lower end.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
    /// Whether the profile never reaches the lower end, which is then the bound.
    pub lower_open: bool,
    /// Likewise the upper.
    pub upper_open: bool,
    /// The core's values at each end that the profile reaches.
    #[serde(skip)]
    pub(crate) ends: Vec<Vec<f64>>,
}

impl Interval {
    /// One that reaches equally far to both sides of an `estimate`.
    pub(crate) fn about(estimate: f64, reach: f64) -> Self {
        let open = reach.is_infinite();
        Self {
            lower: estimate - reach,
            upper: estimate + reach,
            lower_open: open,
            upper_open: open,
            ends: vec![],
        }
    }
}

impl<T: Precision> Profiles<'_, T> {
    /// The results for parameters and for derived quantities. `axes` are those of the covariance
    /// of the parameters that were eliminated.
    pub(super) fn estimates(
        &self,
        values: &[T],
        ends: Option<Ends<T>>,
        axes: Option<&Vec<Vec<T>>>,
    ) -> (Named<Estimate>, Named<Estimate>) {
        let estimate = |subject: Subject, origin: f64| {
            let place = self.subjects.iter().position(|&own| own == subject);
            let interval = place.zip(ends.as_ref()).map(|(place, ends)| {
                let (pair, (lower_bound, upper_bound)) = (&ends[2 * place..][..2], self.range(subject).0);
                let value = |end: End<T>| if let End::At(value) = end { Some(value.to_f64()) } else { None };
                let (lower, upper) = (value(pair[0].end), value(pair[1].end));
                let reached = pair.iter().filter(|own| own.end != End::Open && !own.values.is_empty());
                Interval {
                    lower: lower.unwrap_or(lower_bound) + origin,
                    upper: upper.unwrap_or(upper_bound) + origin,
                    lower_open: lower.is_none(),
                    upper_open: upper.is_none(),
                    ends: reached.map(|own| own.values.clone()).collect(),
                }
            });
            Estimate {
                estimate: self.value(subject, values) + origin,
                interval,
                wald: None,
                between_trees: None,
            }
        };
        let table = self.problem.parameters();
        let of_parameter = |index: usize| {
            let mut result = estimate(Subject::Parameter(index), table.origin(index));
            if let Some(reach) = axes.and_then(|axes| self.half_width(index, axes)) {
                result.interval = Some(Interval::about(result.estimate, reach));
            }
            (table.name(index), result)
        };
        let of_derived = |(place, derived): (usize, &Derived)| {
            let shared =
                derived.parameter.map(Subject::Parameter).filter(|subject| self.subjects.contains(subject));
            let mut result = estimate(shared.unwrap_or(Subject::Derived(place)), 0.0);
            let on_bound = |bound: &f64| (result.estimate - bound).abs() < resolution::<T>() * derived.size;
            result.estimate = derived.shown(
                <[f64; 2]>::from(derived.bounds).into_iter().find(on_bound).unwrap_or(result.estimate),
            );
            if let Some(own) = &mut result.interval {
                (own.lower, own.upper) = (derived.shown(own.lower), derived.shown(own.upper));
                if own.lower > own.upper {
                    (own.lower, own.upper, own.lower_open, own.upper_open) =
                        (own.upper, own.lower, own.upper_open, own.lower_open);
                }
                (own.lower, own.upper) = derived.interval(result.estimate, (own.lower, own.upper));
            }
            (derived.name.clone(), result)
        };
        let free = table.listed().filter(|&index| table.is_free(index));
        (free.map(of_parameter).collect(), self.derived.iter().enumerate().map(of_derived).collect())
    }

    /// That of the interval of a parameter that has no profile, since it is confounded or integrated out.
    fn half_width(&self, index: usize, axes: &[Vec<T>]) -> Option<f64> {
        if self.confounded.contains(&index) {
            return Some(f64::INFINITY);
        }
        let is_integrated =
            self.objective.how == Elimination::Integrate && self.objective.indices.contains(&index);
        is_integrated.then(|| {
            let whole = || Regression { values: self.problem.cells(), coefficients: axes.len() };
            let Regression { values, coefficients } = self.problem.regression(index).unwrap_or_else(whole);
            self.error(index, axes) * student_deviate(values.saturating_sub(coefficients))
        })
    }

    /// The standard error of a parameter that was eliminated.
    fn error(&self, index: usize, axes: &[Vec<T>]) -> f64 {
        let weights = self.weights(index, 1.0);
        axes.iter().map(|axis| dot(axis, &weights).to_f64()).map(|along| along * along).sum::<f64>().sqrt()
    }
}
