//! `fit`: the maximum of the likelihood, with profile intervals.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::ending::{Ending, digest_of};
use super::fitting::{Coefficients, Estimate, Fitted, criteria, fit};
use super::regression::{Explained, coefficient_table, explain};
use super::residuals::{Residual, residual_table, residuals};
use super::rubin;
use super::significance::{RatioTest, ratio_table, ratio_tests};
use super::study::Study;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::gaussian::TraitProblem;
use crate::families::guiding::Grid;
use crate::families::observed::Roles;
use crate::families::tracks::Findings;
use crate::families::{Problem, in_precision, units};
use crate::spec::Verb;
use crate::text::{self, Named, Tabulated, significant, to_precision_of, write_list};

/// The result of [`fit`](crate::fit).
#[derive(Debug, Serialize)]
pub struct Fit {
    /// Whether it has converged, and its digest.
    #[serde(skip)]
    pub ending: Ending,
    #[serde(skip)]
    pub(crate) heading: String,
    #[serde(skip)]
    pub(crate) problem: Arc<dyn Problem>,
    /// The core's, at the maximum.
    #[serde(skip)]
    pub(crate) values: Vec<f64>,
    #[serde(skip)]
    pub(crate) coefficients: Vec<Coefficients>,
    /// The model's name.
    pub model: String,
    /// The names of the traits or axes.
    pub columns: Vec<String>,
    /// Those of a character.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<String>,
    /// Whether the likelihood is the restricted one.
    pub reml: bool,
    /// How many were pooled. With several, each number is a mean over them, and each test a median.
    pub trees: usize,
    /// At the maximum.
    pub loglik: f64,
    /// Its Monte Carlo standard error, if the likelihood is simulated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<f64>,
    /// The Euler steps of a diffusion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Grid>,
    /// Akaike's criterion.
    pub aic: f64,
    /// The same, corrected for few values.
    pub aicc: f64,
    /// The free parameters.
    pub parameters: Named<Estimate>,
    /// What people quote: functions of those.
    pub derived: Named<Estimate>,
    /// The other parameters.
    pub fixed: Named<f64>,
    /// Of the derived quantities that have one.
    pub units: Named<String>,
    /// For a regression.
    #[serde(flatten)]
    pub explained: Explained,
    /// Under `lambda`, for one trait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<Signal>,
    /// Of the special cases of the model, unless intervals were skipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<RatioTest>,
    /// If they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub residuals: Option<Vec<Residual>>,
    /// For tracks.
    #[serde(flatten)]
    pub findings: Option<Findings>,
}

/// How much relatives resemble each other.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Signal {
    /// Blomberg's K, which is 1 under Brownian motion.
    pub k: f64,
}

pub(super) fn run(context: &Context<'_>) -> Result<Fit> {
    Study::open(context).and_then(|study| Fit::of_columns(&study, &study.roles))
}

impl Fit {
    /// The number of values that the likelihood is a density of.
    pub fn observations(&self) -> usize {
        self.problem.cells()
    }

    /// The residuals, whether or not they were asked for. Only normal data on a linear process have them,
    /// and on several trees only if asked.
    pub fn find_residuals(&self) -> Option<Cow<'_, [Residual]>> {
        match &self.residuals {
            Some(asked) => Some(asked.into()),
            None => (self.trees == 1).then(|| residuals(&*self.problem, &self.values))?.map(Cow::Owned),
        }
    }

    /// Of the columns in `roles`, on all trees of the `study`.
    pub(super) fn of_columns(study: &Study<'_>, roles: &Roles) -> Result<Self> {
        match &study.forest {
            Some(forest) => rubin::fit(study, forest, roles),
            None => Self::of(study.problem(roles)?.into(), study.context),
        }
    }

    pub(crate) fn of(problem: Arc<dyn Problem>, context: &Context<'_>) -> Result<Self> {
        if context.verb == Verb::Fit && !context.prior.is_empty() {
            context.note(match problem.diffusion() {
                Some(_) => {
                    "A fit uses priors only for where it starts, and for the range of a formula's parameters."
                }
                None => "A fit uses no priors. A parameter that has one is free, within its own bounds.",
            });
        }
        let linear = problem.downcast::<TraitProblem>();
        if context.residuals && linear.is_none() {
            return Err(Error::input(
                "only normal data on a linear process have residuals",
                "Leave out <<residuals>>. For other data, the report of <<out>> sets them beside their predictions.",
            ));
        }
        let Fitted { loglik, error, steps, shortfall, mut parameters, derived, values, mut coefficients } =
            in_precision!(context, fit(&*problem, !context.no_intervals, context))?;
        let digest = digest_of(parameters.0.iter().flat_map(|(_, own)| own.numbers()).chain([loglik]));
        let (aic, aicc) = criteria(loglik, parameters.0.len(), problem.cells());
        let is_tested =
            context.verb == Verb::Fit && !context.no_intervals && !context.each && shortfall.is_none();
        let tests = if is_tested { ratio_tests(&*problem, loglik, context)? } else { Vec::new() };
        let explained = explain(&*problem, &values, context.reml, &mut coefficients, &mut parameters);
        let lacks_error = |(name, own): &(String, Estimate)| name.starts_with("beta[") && own.wald.is_none();
        let has_predictors = problem.observed().is_some_and(|own| !own.predictors.is_empty());
        if context.verb == Verb::Fit
            && shortfall.is_none()
            && has_predictors
            && parameters.0.iter().any(lacks_error)
        {
            context.note(
                "Some slopes have no standard error: the values are too few, or the predictors too nearly collinear for this precision.",
            );
        }
        let method = match error {
            _ if context.reml => "REML",
            Some(_) => "Simulated maximum likelihood",
            None => "Maximum likelihood",
        };
        Ok(Self {
            heading: format!("{method} fit of {}", problem.title()),
            model: problem.name(),
            columns: problem.columns().to_vec(),
            states: problem.states().to_vec(),
            reml: context.reml,
            ending: Ending::new(digest, shortfall, context),
            loglik,
            error,
            steps,
            aic,
            aicc,
            parameters,
            derived,
            coefficients,
            trees: 1,
            explained,
            signal: linear.and_then(|own| own.blomberg_k(&values)).map(|k| Signal { k }),
            tests,
            residuals: context.residuals.then(|| residuals(&*problem, &values)).flatten(),
            units: units(problem.derived()),
            findings: problem.findings(&values)?,
            fixed: problem.parameters().constants().collect(),
            values,
            problem,
        })
    }

    pub(crate) fn estimates(&self) -> impl Iterator<Item = &(String, Estimate)> {
        self.parameters.0.iter().chain(&self.derived.0)
    }

    pub(crate) fn is_regression(&self) -> bool {
        self.problem.observed().is_some_and(|own| !own.predictors.is_empty())
    }

    /// Its tables after the first, each with its heading, unless it is empty.
    pub(crate) fn further_tables(&self) -> impl Iterator<Item = (&'static str, Tabulated)> {
        let coefficients =
            self.is_regression().then(|| ("Coefficients", coefficient_table(&self.parameters)));
        let tests =
            [("Terms", self.explained.term_table()), ("Likelihood-ratio tests", ratio_table(&self.tests))];
        coefficients.into_iter().chain(tests).filter(|(_, table)| !table.rows.is_empty())
    }

    pub(crate) fn table(&self) -> Tabulated {
        let row = |(name, Estimate { estimate, interval, .. }): &(String, Estimate)| {
            let Some(interval) = interval else {
                return vec![self.units.beside(name), significant(*estimate, 6)];
            };
            let gaps = [estimate - interval.lower, interval.upper - estimate];
            let spread = gaps.into_iter().filter(|&gap| gap > 0.0).fold(f64::INFINITY, f64::min);
            let end = |value: f64, open| {
                // A far end needs fewer digits than a near one.
                let spread = spread.max((value - estimate).abs() / 100.0);
                to_precision_of(value, spread.min(value.abs())) + if open { " (open)" } else { "" }
            };
            vec![
                self.units.beside(name),
                to_precision_of(*estimate, spread),
                end(interval.lower, interval.lower_open),
                end(interval.upper, interval.upper_open),
            ]
        };
        let header: &[&str] = match (self.estimates().any(|(_, own)| own.interval.is_some()), self.trees > 1)
        {
            (true, true) => &["parameter", "estimate", "lower 95%", "upper 95%", "sd between trees"],
            (true, false) => &["parameter", "estimate", "lower 95%", "upper 95%"],
            (false, true) => &["parameter", "estimate", "sd between trees"],
            (false, false) => &["parameter", "estimate"],
        };
        let with_spread = |own: &(String, Estimate)| {
            let spread = own.1.between_trees.filter(|_| self.trees > 1).map(|own| significant(own, 3));
            row(own).into_iter().chain(spread).collect()
        };
        Tabulated { header, rows: self.estimates().map(with_spread).collect() }
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blomberg's K is {}", significant(self.k, 4))
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verdict, Tabulated { header, rows }) =
            (if self.ending.shortfall.is_none() { "" } else { " (NOT CONVERGED)" }, self.table());
        writeln!(f, "{}{verdict}\n\n{}\n", self.heading, text::table(header, rows))?;
        if self.estimates().flat_map(|(_, own)| &own.interval).any(|ends| ends.lower_open || ends.upper_open)
        {
            writeln!(f, "An open end is the parameter's bound: the data rule out nothing on that side.\n")?;
        }
        let residuals = self.residuals.as_deref().map(residual_table);
        for Tabulated { header, rows } in self.further_tables().map(|(_, table)| table).chain(residuals) {
            writeln!(f, "{}\n", text::table(header, rows))?;
        }
        write_list(f, "R2", self.explained.shares(&self.columns))?;
        write_list(f, "Signal", self.signal.map(|own| own.to_string()))?;
        write_list(f, "Fixed", self.fixed.assignments())?;
        write_list(f, "Steps", self.steps.map(|grid| grid.to_string()))?;
        let (Self { loglik, aic, aicc, .. }, digits) = (self, if self.error.is_some() { 2 } else { 4 });
        let error = self
            .error
            .map_or(String::new(), |own| format!(", with a Monte Carlo error of {}", significant(own, 1)));
        writeln!(f, "Loglik  {loglik:.digits$}{error}\nAIC     {aic:.digits$}\nAICc    {aicc:.digits$}")?;
        self.findings.as_ref().map_or(Ok(()), |findings| write!(f, "{findings}"))
    }
}
