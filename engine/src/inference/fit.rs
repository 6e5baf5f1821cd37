//! `fit`: the maximum of the likelihood, with profile intervals.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::ending::{Ending, digest_of};
use super::fitting::{Estimate, Fitted, criteria, fit};
use super::significance::{RatioTest, ratio_table, ratio_tests};
use super::study::Study;
use crate::context::Context;
use crate::error::Result;
use crate::families::guiding::Grid;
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
    /// The model's name.
    pub model: String,
    /// The names of the traits or axes.
    pub columns: Vec<String>,
    /// Those of a character.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<String>,
    /// Whether the likelihood is the restricted one.
    pub reml: bool,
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
    /// Of the special cases of the model, unless intervals were skipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<RatioTest>,
    /// For tracks.
    #[serde(flatten)]
    pub findings: Option<Findings>,
}

pub(super) fn run(context: &Context<'_>) -> Result<Fit> {
    let problem = Study::open(context).and_then(|study| study.problem(&study.roles))?;
    Fit::of(problem.into(), context)
}

impl Fit {
    pub(crate) fn of(problem: Arc<dyn Problem>, context: &Context<'_>) -> Result<Self> {
        if context.verb == Verb::Fit && !context.prior.is_empty() {
            context.note(match problem.diffusion() {
                Some(_) => {
                    "A fit uses priors only for where it starts, and for the range of a formula's parameters."
                }
                None => "A fit uses no priors. A parameter that has one is free, within its own bounds.",
            });
        }
        let Fitted { loglik, error, steps, shortfall, parameters, derived, values } =
            in_precision!(context, fit(&*problem, !context.no_intervals, context))?;
        let digest = digest_of(parameters.0.iter().flat_map(|(_, own)| own.numbers()).chain([loglik]));
        let (aic, aicc) = criteria(loglik, parameters.0.len(), problem.cells());
        let is_tested =
            context.verb == Verb::Fit && !context.no_intervals && !context.each && shortfall.is_none();
        let tests = if is_tested { ratio_tests(&*problem, loglik, context)? } else { Vec::new() };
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
            tests,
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

    pub(crate) fn table(&self) -> Tabulated {
        let row = |(name, Estimate { estimate, interval }): &(String, Estimate)| {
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
        let header = &["parameter", "estimate", "lower 95%", "upper 95%"];
        let has_intervals = self.estimates().any(|(_, own)| own.interval.is_some());
        Tabulated {
            header: &header[..if has_intervals { 4 } else { 2 }],
            rows: self.estimates().map(row).collect(),
        }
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
        if !self.tests.is_empty() {
            let Tabulated { header, rows } = ratio_table(&self.tests);
            writeln!(f, "{}\n", text::table(header, rows))?;
        }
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
