//! Likelihood-ratio tests against the special cases of a model, and the tails that give p-values.

use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::fitting::{Fitted, fit};
use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::families::{NullModel, Problem, in_precision};
use crate::text::{Tabulated, significant};

/// Two searches for one maximum may differ by this much.
const SEARCH: f64 = 1e-6;

/// A likelihood-ratio test of a special case of the model.
#[derive(Clone, Debug, Serialize)]
pub struct RatioTest {
    /// The null hypothesis.
    pub name: String,
    /// Its maximum of the log-likelihood.
    pub loglik: f64,
    /// Twice the log-likelihood that the whole model gains on it.
    pub statistic: f64,
    /// How many free parameters fewer it has.
    pub df: usize,
    /// Whether it lies on a bound, so that `p` is of an equal mixture of χ² with `df` and `df` - 1.
    pub on_bound: bool,
    /// The chance of so large a statistic, if it holds.
    pub p: f64,
}

/// The tests of a `problem` whose maximum is `loglik`. A special case that has no maximum has none.
pub(super) fn ratio_tests(
    problem: &dyn Problem,
    loglik: f64,
    context: &Context<'_>,
) -> Result<Vec<RatioTest>> {
    let (free, mut tests) = (|own: &dyn Problem| own.parameters().free_names().count(), Vec::new());
    for NullModel { name, problem: null, on_bound } in problem.null_models(context)? {
        let df = free(problem).saturating_sub(free(&*null));
        if df == 0 {
            continue;
        }
        match in_precision!(context, fit(&*null, false, context)) {
            Ok(Fitted { loglik: own, shortfall: None, .. }) => {
                let statistic = if loglik - own > SEARCH { 2.0 * (loglik - own) } else { 0.0 };
                let tails = [df, df - usize::from(on_bound)].map(|df| chi_squared_tail(statistic, df));
                tests.push(RatioTest {
                    name,
                    loglik: own,
                    statistic,
                    df,
                    on_bound,
                    p: (tails[0] + tails[1]) / 2.0,
                });
            }
            Err(error) if error.kind() != ErrorKind::Input => return Err(error),
            _ => context.note(format_args!("There is no test of {name}, whose fit has no maximum.")),
        }
    }
    Ok(tests)
}

pub(crate) fn ratio_table(tests: &[RatioTest]) -> Tabulated {
    let row = |test: &RatioTest| {
        let RatioTest { name, loglik, statistic, df, p, .. } = test;
        vec![name.clone(), format!("{loglik:.4}"), format!("{statistic:.3}"), df.to_string(), p_text(*p)]
    };
    Tabulated {
        header: &["null hypothesis", "loglik", "likelihood ratio", "df", "p"],
        rows: tests.iter().map(row).collect(),
    }
}

/// A p-value as papers give it.
pub(crate) fn p_text(p: f64) -> String {
    if p < 1e-15 { "<1e-15".into() } else { significant(p, 3) }
}

/// The chance of at least `value`. With no degree of freedom, the variable is 0.
fn chi_squared_tail(value: f64, freedom: usize) -> f64 {
    if value <= 0.0 { 1.0 } else { ChiSquared::new(freedom as f64).map_or(0.0, |law| law.sf(value)) }
}
