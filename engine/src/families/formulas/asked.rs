//! Formulas of the parameters that a user wants to see in the results.

use std::sync::Arc;

use super::graph::{Graph, Leaves, Scope};
use super::syntax::Formula;
use crate::error::Result;
use crate::families::{Derived, Problem};
use crate::parameters::Asked;
use crate::read::nearest;
use crate::text::{quote, quote_all};

pub(crate) fn read_asked(texts: &[String], problem: &dyn Problem) -> Result<Vec<Asked>> {
    let (table, mut all) = (problem.parameters(), Vec::<Asked>::new());
    let names = || table.listed().map(|index| table.name(index));
    for text in texts {
        let (name, formula) = Formula::parse_named("<<derive>>", text, "R0=b/g")?;
        let derived = problem.derived().into_iter().map(|own| own.name);
        let mut others =
            derived.chain(names().map(String::from)).chain(all.iter().map(|own| own.name.clone()));
        if others.any(|own| own == name.text) {
            return Err(formula.error(&name, "the results have this name already", "Choose another."));
        }
        let taken = ["t", "root", "noise"].into_iter().chain(table.has("pi").then_some("pi")).collect();
        let mut graph = Graph::new(Scope { taken, ..Scope::default() });
        // Each parameter of the graph in the user's units: an origin, plus some of the core's values times their weights.
        let (result, mut sums, mut varies) =
            (graph.compile(&formula, &formula.expression)?, Vec::new(), false);
        for (own, _) in &graph.parameters {
            let Some(index) = table.listed().find(|&index| table.name(index) == own.text.replace(", ", ","))
            else {
                let guess =
                    nearest(&own.text, names()).first().map(|near| format!("Did you mean {}?", quote(near)));
                let help = guess.unwrap_or(format!("There are {}.", quote_all(names().take(20))));
                return Err(formula.error(own, "there is no such parameter", help));
            };
            varies |= table.constant(index).is_none();
            sums.push((table.origin(index), Vec::from_iter(table.terms(index))));
        }
        if !varies {
            return Err(formula.error(&name, "it depends on no free parameter", "Leave it out."));
        }
        let value = move |values: &[f64]| {
            let shown = sums.iter().map(|(origin, terms)| {
                terms.iter().fold(*origin, |sum, &(index, weight)| sum + weight * values[index])
            });
            graph.evaluate(Leaves { parameters: &Vec::from_iter(shown), ..Leaves::default() })[result]
        };
        all.push(Asked { name: name.text, value: Arc::new(value) });
    }
    Ok(all)
}

/// With the size that it has at the first of the core's `points`, if there is one.
pub(in crate::families) fn derived(asked: &Asked, points: &[f64]) -> Derived {
    let (Asked { name, value }, everywhere) = (asked.clone(), (f64::NEG_INFINITY, f64::INFINITY));
    let size = (!points.is_empty()).then(|| value(points).abs()).filter(|size| size.is_normal());
    Derived::new(name, everywhere, size.unwrap_or(1.0), move |values| value(values))
}
