//! A diffusion as its options write it: the formulas, and the columns that they name.

use rootward_core::bffg::guided::{Boundary, Bounds};
use rootward_core::model::guided::{MOST_STATES, MOST_WIENERS};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::formulas::{Compiled, Equation, Expression, Formula, Name, Observation, Scope};
use crate::families::observed::{Observed, Placed, Roles};
use crate::parameters::Requests;
use crate::read::nearest;
use crate::spec::Spec;
use crate::text::{quote, quote_all};

/// All that is written of a diffusion, or of several that are to be compared.
pub(super) struct Written {
    pub(super) equation: Equation,
    /// Each with the name of its column.
    pub(super) observations: Vec<(Name, Observation)>,
}

impl Written {
    pub(super) fn parse(spec: &Spec) -> Result<Self> {
        let drifts =
            spec.drift.iter().map(|text| Formula::parse("<<drift>>", text)).collect::<Result<_>>()?;
        let (mut diffusions, mut lists) = (Vec::new(), 0);
        for text in &spec.diffusion {
            let list = Formula::parse_list("<<diffusion>>", text);
            lists += usize::from(list.is_some());
            diffusions.push(list.unwrap_or_else(|| Ok(vec![Formula::parse("<<diffusion>>", text)?]))?);
        }
        let equation = Equation { drifts, is_matrix: lists > 0, diffusions };
        let observation = |text: &String| {
            let (name, formula) = Formula::parse_named("<<observe>>", text, "y=poisson(exp(x))")?;
            Observation::new(&name, formula).map(|own| (name, own))
        };
        Ok(Self { equation, observations: spec.observe.iter().map(observation).collect::<Result<_>>()? })
    }

    /// The names of the columns that have a law, each once.
    pub(super) fn observed(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (Name { text, .. }, _) in &self.observations {
            names.extend((!names.contains(text)).then(|| text.clone()));
        }
        names
    }

    /// The names that may be those of known inputs. One that has a value or a prior is a parameter.
    pub(super) fn open_names(&self, spec: &Spec) -> Result<Vec<&str>> {
        let (Equation { drifts, diffusions, .. }, requests) =
            (&self.equation, Requests::parse(&spec.fix, &spec.prior)?);
        let formulas = drifts
            .iter()
            .chain(diffusions.iter().flatten())
            .chain(self.observations.iter().map(|own| &own.1.formula));
        let is_own = |name: &&str| {
            spec.hidden.iter().chain(&spec.columns).chain(&self.observed()).any(|own| own == name)
        };
        Ok(formulas
            .flat_map(Formula::names)
            .filter(|name| *name != "t" && !is_own(name) && !requests.mentions(name))
            .collect())
    }

    pub(super) fn roles(&self, Placed { table, keys, .. }: &Placed, context: &Context<'_>) -> Result<Roles> {
        let (observed, mut roles) = (self.observed(), Roles::default());
        roles.responses = observed.iter().map(|name| table.column(name)).collect::<Result<_>>()?;
        if let Some(name) = context.hidden.iter().find(|name| table.headers().contains(name)) {
            let message = format_args!("<<hidden>> names {}, which is a column", quote(name));
            return Err(
                table.header_error(message, "Name it in <<columns>>, or give the coordinate another name.")
            );
        }
        let own = context.with(|spec| spec.columns.retain(|name| !observed.contains(name)));
        let needs_traits = !own.columns.is_empty() || observed.is_empty() || context.hidden.is_empty();
        let names = self.open_names(context)?;
        let is_named = |&column: &usize| names.contains(&table.headers()[column].as_str());
        // Without `columns`, a single candidate is the state, even if the formulas name it.
        let named = Vec::from_iter((0..table.headers().len()).filter(is_named));
        roles.inputs = named.iter().copied().filter(|own| keys.contains(own)).collect();
        let mut roles = roles.with_traits(table, keys, &own, needs_traits)?;
        roles.inputs = named.into_iter().filter(|own| !roles.traits.contains(own)).collect();
        Ok(roles)
    }

    /// For the coordinates, the responses and the inputs of `observed`.
    pub(super) fn compile(&self, observed: &Observed, requests: &Requests) -> Result<Compiled> {
        let (Equation { drifts, diffusions, is_matrix }, needed) = (&self.equation, observed.columns.len());
        if needed > MOST_STATES {
            let message = format_args!(
                "{needed} columns and hidden coordinates are more than the {MOST_STATES} that formulas can have"
            );
            return Err(Error::input(message, "Choose fewer with <<columns>>."));
        }
        for (option, given, example) in
            [("<<drift>>", drifts.len(), "'-k*sin(x)'"), ("<<diffusion>>", diffusions.len(), "s")]
        {
            if given != needed {
                let names = quote_all(observed.columns.iter().map(String::as_str));
                return Err(Error::input(
                    format!(
                        "sde needs {option} once for each of its {needed} columns and hidden coordinates, {names}, and it is given {given} times"
                    ),
                    format_args!(
                        "Give them in that order, as in {option} {example}. Name the coordinates with <<columns>> and <<hidden>>."
                    ),
                ));
            }
        }
        if *is_matrix
            && diffusions.iter().any(|row| row.len() != diffusions[0].len() || row.len() > MOST_WIENERS)
        {
            let help = format_args!(
                "Write each as a list with one formula for every Wiener process, as in '[s,0]'. There may be up to {MOST_WIENERS}."
            );
            return Err(Error::input("the rows of <<diffusion>> differ in length, or are too long", help));
        }
        if self.observations.len() > observed.responses.len() {
            return Err(Error::input(
                "<<observe>> gives a column two laws",
                "Give it one, or use `compare`.",
            ));
        }
        let columns =
            observed.responses.iter().chain(&observed.inputs).map(|own| own.label.clone()).collect();
        let scope = Scope {
            coordinates: observed.columns.clone(),
            columns,
            taken: Vec::from_iter(requests.mentions("pi").then_some("pi")),
        };
        let observations = Vec::from_iter(self.observations.iter().map(|own| own.1.clone()));
        Compiled::new(scope, &self.equation, &observations)
    }

    /// Whether the coordinate at `index` has no noise of its own.
    pub(super) fn is_smooth(&self, index: usize) -> bool {
        self.equation.diffusions[index].iter().all(|own| own.expression == Expression::Number(0.0))
    }

    /// One specification for each diffusion that is to be compared, of so many `coordinates`. An option is given for all of
    /// them once, or for each in turn.
    pub(super) fn variants(&self, spec: &Spec, coordinates: usize) -> Vec<Spec> {
        let options = [
            (&spec.drift, coordinates),
            (&spec.diffusion, coordinates),
            (&spec.observe, self.observed().len()),
        ];
        let count = options.iter().map(|&(all, each)| all.len() / each.max(1)).max().unwrap_or(1).max(1);
        let variant = |number: usize| {
            let [drift, diffusion, observe] = options.map(|(all, each)| match all.len() == count * each {
                true => all[number * each..][..each].to_vec(),
                false => all.clone(),
            });
            Spec { drift, diffusion, observe, ..spec.clone() }
        };
        (0..count).map(variant).collect()
    }
}

/// Those of each of the `coordinates`, or none.
pub(super) fn bounds(texts: &[String], coordinates: &[String]) -> Result<Vec<Bounds<f64>>> {
    let mut all = vec![Bounds::none(); if texts.is_empty() { 0 } else { coordinates.len() }];
    for text in texts {
        let (name, formula) = Formula::parse_named("<<bounds>>", text, "p=absorb(0,1)")?;
        let Some(index) = coordinates.iter().position(|own| *own == name.text) else {
            let names = || coordinates.iter().map(String::as_str);
            let guess =
                nearest(&name.text, names()).first().map(|near| format!("Did you mean {}?", quote(near)));
            return Err(formula.error(
                &name,
                "this is no coordinate",
                guess.unwrap_or(format!("They are {}.", quote_all(names()))),
            ));
        };
        let own = match &formula.expression {
            Expression::Call(rule, ends) if ends.len() == 2 => {
                let boundary = [("absorb", Boundary::Absorbing), ("reflect", Boundary::Reflecting)]
                    .into_iter()
                    .find(|own| own.0 == rule.text);
                boundary.map(|(_, boundary)| Bounds {
                    lower: number(&ends[0]),
                    upper: number(&ends[1]),
                    boundary,
                })
            }
            _ => None,
        };
        let help = "Write absorb(LOWER,UPPER) or reflect(LOWER,UPPER), with numbers, -inf or inf, and the lower first.";
        let own = own
            .filter(|own| own.lower < own.upper)
            .ok_or_else(|| formula.error(&name, "its bounds cannot be read", help))?;
        if std::mem::replace(&mut all[index], own) != Bounds::none() {
            return Err(formula.error(&name, "it has bounds already", "Give them once."));
        }
    }
    Ok(all)
}

/// NaN, unless it is one.
fn number(expression: &Expression) -> f64 {
    match expression {
        &Expression::Number(number) => number,
        Expression::Name(name) if name.text.eq_ignore_ascii_case("inf") => f64::INFINITY,
        Expression::Negated(inner) => -number(inner),
        _ => f64::NAN,
    }
}
