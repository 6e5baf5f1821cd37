//! New data that are not normal.

use rootward_core::model::gaussian::ProcessKind;
use rootward_core::random::{Purpose, Stream};

use super::{ResponseProblem, reading};
use crate::context::Context;
use crate::data::Column;
use crate::error::{Error, Result};
use crate::families::gaussian::{Nodes, default_for_series};
use crate::families::observed::{Predictor, column_names, stage_with_inputs};
use crate::families::simulated::{Simulated, given_values};
use crate::families::widen;
use crate::lanes::Float;
use crate::parameters::Requests;
use crate::spec::Family;
use crate::text::quote;

pub(in crate::families) fn simulate<T: Float>(
    context: &Context<'_>,
    family: Family,
    process: ProcessKind,
) -> Result<Simulated> {
    let mut requests = Requests::parse(&context.fix, &[])?;
    let columns = column_names(context, requests.without(|name| name == "cut").implied_columns(), "x")?;
    let (mut observed, rows) = stage_with_inputs(context, columns, context.trials.as_deref().as_slice())?;
    if let Some(name) = context
        .trials
        .as_ref()
        .filter(|_| observed.inputs.is_empty() && reading::constant_trials(context, &observed).is_none())
    {
        let message = format_args!("<<trials>> {} is no number, and no column of a table", quote(name));
        return Err(Error::input(message, "Give a whole number, or a table with <<traits>> or <<series>>."));
    }
    let empty =
        |(label, values): (&String, &Vec<f64>)| Predictor { label: label.clone(), values: values.clone() };
    observed.responses = observed.columns.iter().zip(&observed.values).map(empty).collect();
    let mut levels = context.states.clone();
    if family == Family::Threshold && levels.is_empty() {
        let cuts = if requests.mentions("cut") {
            requests.without(|name| name != "cut").implied_columns()
        } else {
            0
        };
        levels = (0..cuts + 2).map(|level| level.to_string()).collect();
    }
    reading::check_levels(family, &levels)?;
    default_for_series(context, &mut requests, !process.pulls());
    requests.default_to("sigma2", &[1.0]);
    let mut problem = ResponseProblem::new(observed, levels, family, process, context, &requests)?;
    ["root", "theta"].into_iter().for_each(|name| problem.process.parameters.default_to(name, 0.0));

    let (values, stream) =
        (given_values::<T>(&problem)?, &mut Stream::new(context.seed, 0, Purpose::Simulation));
    let [states, sums] = Nodes::new(&problem.process).simulate(&values, stream)?;
    let (observed, values) = (&problem.process.observed, widen(&values));
    let mut responses = Vec::new();
    for (column, name) in observed.columns.iter().enumerate() {
        let draw = |&node: &usize| {
            let row = observed.nodes.partition_point(|&own| (own as usize) < node);
            let value =
                problem.draw(&values, [row, column], sums[node * observed.columns.len() + column], stream);
            let is_open = observed.inputs.iter().any(|own| own.values[row].is_nan());
            if value.is_finite() || is_open { Ok(value) } else { Err(out_of_range(name)) }
        };
        let drawn: Vec<f64> = rows.nodes.iter().map(draw).collect::<Result<_>>()?;
        let cells = match family {
            _ if !problem.levels.is_empty() => {
                Column::Text(drawn.iter().map(|&own| problem.levels[own as usize].clone()).collect())
            }
            _ => Column::of_draws(drawn, family != Family::Student),
        };
        responses.push((name.clone(), cells));
    }
    Simulated::of_numbers::<T>(&problem, rows, [states, sums])?.with_responses(0, responses)
}

fn out_of_range(name: &str) -> Error {
    let message = format_args!("the law of {} has an argument beyond its range", quote(name));
    Error::input(message, "Give a smaller root or sigma2, and a whole number of trials.")
}
