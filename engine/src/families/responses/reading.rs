//! The options and the columns of data that are not normal.

use super::compile;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::observed::{Observed, Placed, Predictor, Roles};
use crate::families::{Kind, Setup, named};
use crate::spec::{Family, Method, Verb};
use crate::text::quote;

/// The most levels of threshold data.
const MOST_LEVELS: usize = 50;

/// Refuses options that do not go with the families of `context`.
pub(in crate::families) fn check_options(context: &Context<'_>) -> Result<()> {
    let (has, other) =
        (|own| context.family.contains(&own), context.family.iter().find(|&&own| own != Family::Gaussian));
    let has_levels = has(Family::Bernoulli)
        || has(Family::Threshold)
        || context.regimes.is_some()
        || named(context).any(|own| own.kind() == Kind::Discrete);
    let (message, remedy) = match other {
        _ if context.family.len() > 1 && context.verb != Verb::Compare => {
            ("<<family>> names several".into(), "Name one, or use `compare`.")
        }
        _ if has(Family::Binomial) && context.trials.is_none() => (
            "<<family binomial>> needs the number of trials".into(),
            "Name their column with <<trials>>, or use <<family bernoulli>>.",
        ),
        _ if !has(Family::Binomial) && context.trials.is_some() => {
            ("<<trials>> is for <<family binomial>>".into(), "Add that, or leave it out.")
        }
        _ if !has_levels && !context.states.is_empty() => (
            "<<states>> is for <<model mk>>, for <<regimes>>, and for <<family>> bernoulli or threshold"
                .into(),
            "Add one of those, or leave it out.",
        ),
        Some(own) if !context.se.is_empty() => (
            format!("<<se>> is for normal data, and <<family>> is {own}"),
            "Leave it out. <<noise isotropic>> allows for more scatter.",
        ),
        Some(own) if context.method == Some(Method::Exact) || context.reml => {
            (format!("<<family>> {own} has no exact likelihood"), "Leave out <<method exact>> and <<reml>>.")
        }
        _ => return Ok(()),
    };
    Err(Error::input(message, remedy))
}

pub(in crate::families) fn roles(
    Placed { table, keys, .. }: &Placed,
    context: &Context<'_>,
) -> Result<Roles> {
    let mut roles = Roles::default();
    if let Some(name) =
        context.trials.as_ref().filter(|name| name.parse::<u32>().is_err() || table.headers().contains(name))
    {
        roles.inputs.push(table.column(name)?);
    }
    // With regimes, the states are theirs.
    if context.regimes.is_none() {
        roles.levels.clone_from(&context.states);
    }
    let roles = roles.with_traits(table, keys, context, true)?;
    match roles
        .traits
        .iter()
        .find(|&&column| roles.is_logged(column))
        .zip(context.family.iter().find(|&&own| own != Family::Gaussian && own != Family::Student))
    {
        Some((&column, family)) => Err(table.header_error(
            format_args!(
                "<<family>> {family} takes {} as it is, not its logarithm",
                quote(&table.headers()[column])
            ),
            "Leave it out of <<log>>.",
        )),
        None => Ok(roles),
    }
}

/// Refuses to take a column of nothing but 0 and 1 for normal data unasked. Two values say too little.
pub(in crate::families) fn check_not_binary(observed: &Observed, context: &Context<'_>) -> Result<()> {
    let is_binary = |values: &Vec<f64>| {
        let count = |wanted: f64| values.iter().filter(|&&own| own == wanted).count();
        let (zeros, ones) = (count(0.0), count(1.0));
        zeros.min(ones) > 0
            && zeros + ones > 2
            && zeros + ones == values.iter().filter(|own| !own.is_nan()).count()
    };
    match observed.values.iter().position(is_binary).filter(|_| context.family.is_empty()) {
        Some(column) => Err(Error::input(
            format_args!(
                "{}: {} has nothing but 0 and 1, which are seldom normal",
                observed.file,
                quote(&observed.columns[column])
            ),
            "Add <<family bernoulli>> or <<family threshold>>, or use <<model mk>>. To take them as they are, add <<family gaussian>>.",
        )),
        None => Ok(()),
    }
}

/// The number of trials, if it is given as one number.
pub(super) fn constant_trials(context: &Context<'_>, observed: &Observed) -> Option<f64> {
    context.trials.as_ref()?.parse::<u32>().ok().filter(|_| observed.inputs.is_empty()).map(f64::from)
}

/// The data, whose responses are counts, values, or levels counted from 0; and the names of such levels.
pub(super) fn read(setup: Setup<'_>, family: Family) -> Result<(Observed, Vec<String>)> {
    let (placed, Setup { roles, context, .. }) = (setup.dataset.placed(), setup);
    let (mut observed, mut levels) = (setup.observed(false)?, context.states.clone());
    let mut numbers =
        Vec::from_iter(observed.values.iter().flatten().filter(|own| !own.is_nan()).map(|own| own + 0.0));
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    // Levels may still be to come in a stream.
    let is_filtered = context.verb == Verb::Filter;
    if is_filtered && family == Family::Threshold && levels.is_empty() {
        return Err(Error::input(
            "`filter` must know all levels from the start",
            "List them in order with <<states>>.",
        ));
    }
    let is_plain =
        family == Family::Bernoulli && (is_filtered || numbers.len() != 2 || numbers == [0.0, 1.0]);
    if matches!(family, Family::Bernoulli | Family::Threshold) && levels.is_empty() && !is_plain {
        let rank = |own: &mut f64| {
            *own = numbers.iter().position(|other| other == own).map_or(f64::NAN, |rank| rank as f64)
        };
        observed.values.iter_mut().flatten().filter(|_| numbers.len() <= MOST_LEVELS).for_each(rank);
        levels = numbers.iter().map(f64::to_string).collect();
    }
    check_levels(family, &levels)?;
    let of_column =
        |(label, values): (&String, &Vec<f64>)| Predictor { label: label.clone(), values: values.clone() };
    observed.responses = observed.columns.iter().zip(&observed.values).map(of_column).collect();
    if family != Family::Threshold {
        let compiled = compile(family, observed.columns.len(), constant_trials(context, &observed))?;
        observed.check_responses(&compiled, placed, &roles.traits)?;
    }
    Ok((observed, levels))
}

pub(super) fn check_levels(family: Family, levels: &[String]) -> Result<()> {
    let count = levels.len();
    let (message, remedy) = match family {
        _ if (1..count).any(|level| levels[..level].contains(&levels[level])) => {
            ("<<states>> names a level twice".into(), "Name each once.")
        }
        Family::Bernoulli if count != 0 && count != 2 => {
            (format!("binary data have two levels, not {count}"), "For more, use <<family threshold>>.")
        }
        Family::Threshold if !(2..=MOST_LEVELS).contains(&count) => (
            format!("threshold data have from 2 to {MOST_LEVELS} levels, not {count}"),
            "List all with <<states>>, merge some, or choose another <<family>>.",
        ),
        _ => return Ok(()),
    };
    Err(Error::input(message, remedy))
}
