//! Where traits are to be simulated: the tree or the times, the rows, and the columns.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{MOST_COLUMNS, MarkedTree, Observed, Placed, Trees, columns_of, read_sets};
use crate::context::Context;
use crate::data::Column;
use crate::error::{Error, Result};
use crate::read::{Phylogeny, rejoin};
use crate::synthetic::{self, MOST_NODES};
use crate::text::quote;

/// The most values, which is nodes or frames times columns.
const MOST_STATES: usize = 200_000_000;

/// The rows of the table that is to be made.
pub(crate) struct Rows {
    pub(crate) tree: Arc<Phylogeny>,
    /// The name of the column of names or times.
    pub(crate) key: String,
    /// The node of each row.
    pub(crate) nodes: Vec<usize>,
    /// As the user's table has them.
    pub(crate) predictors: Vec<(String, Column)>,
}

pub(crate) fn check_simulated_size(places: usize, columns: usize) -> Result<()> {
    if places.saturating_mul(columns) > MOST_STATES {
        return Err(Error::input(
            format_args!("that is more than the limit of {MOST_STATES} values"),
            "Simulate fewer.",
        ));
    }
    Ok(())
}

pub(crate) fn stage(context: &Context<'_>, columns: Vec<String>) -> Result<(Observed, Rows)> {
    stage_with_inputs(context, columns, &[])
}

/// Those of the `inputs` that are columns of a given table are known inputs.
pub(crate) fn stage_with_inputs(
    context: &Context<'_>,
    columns: Vec<String>,
    inputs: &[&str],
) -> Result<(Observed, Rows)> {
    let is_series = context.is_series();
    let unpaired = || {
        Error::input(
            "<<predictors>> names columns of <<traits>>, and one of the two is missing",
            "Give both, or <<series>>.",
        )
    };
    if context.data.series.is_none() && context.data.traits.is_none() {
        if !context.predictors.is_empty() {
            return Err(unpaired());
        }
        let MarkedTree { tree, marks } = tree(context)?;
        let tree = Arc::new(tree);
        check_simulated_size(tree.names.len(), columns.len())?;
        let is_tip = tree.is_tip();
        let nodes = (0..is_tip.len()).filter(|&node| is_tip[node] || is_series).collect();
        let key = if is_series { "time" } else { "species" }.into();
        let rows = Rows { tree: tree.clone(), key, nodes, predictors: Vec::new() };
        return Ok((Observed { marks, ..Observed::nothing(tree, is_series, columns) }, rows));
    }
    // The columns are those to be made, so they say nothing of the table.
    let placed =
        Placed::read(&context.with(|spec| spec.columns.clear()), |trees| trees.choose(context.tree_index))?;
    let (table, mut rows) = (&placed.table, BTreeMap::new());
    let inputs = Vec::from_iter(
        (0..table.headers().len()).filter(|&own| inputs.contains(&table.headers()[own].as_str())),
    );
    let mut sources = columns_of(&read_sets(table, context)?);
    let predicting = sources.len();
    sources.extend(inputs.iter().filter(|own| !placed.keys.contains(own)));
    if sources.is_empty() && !is_series {
        return Err(unpaired());
    }
    placed.check_leftover_rows(&sources, is_series)?;
    check_simulated_size(placed.tree.names.len(), columns.len())?;
    for row in (0..table.rows())
        .filter(|&row| sources[..predicting].iter().all(|&column| !table.is_missing(row, column)))
    {
        placed.nodes[row].into_iter().for_each(|node| _ = rows.entry(node as usize).or_insert(row));
    }
    let key = match placed.keys[..] {
        [key] if !table.headers()[key].is_empty() => table.headers()[key].clone(),
        _ => "species".into(),
    };
    let cells =
        |column: usize| Column::Text(rows.values().map(|&row| table.text(row, column).into()).collect());
    let predictors = sources.iter().map(|&column| (table.headers()[column].clone(), cells(column))).collect();
    let rows = Rows { tree: placed.tree.clone(), key, predictors, nodes: rows.into_keys().collect() };
    Ok((Observed::unmeasured(placed, columns, &inputs, context)?, rows))
}

fn tree(context: &Context<'_>) -> Result<MarkedTree> {
    let generated = match (&context.data.tree, context.height, context.times) {
        (Some(input), ..) => return Trees::open(input, context)?.choose(context.tree_index),
        (_, Some(height), _) => synthetic::balanced(height, context.degree),
        (.., Some(times)) => {
            let named = |tree| Phylogeny { names: (0..times).map(|time| time.to_string()).collect(), ..tree };
            synthetic::balanced(times - 1, 1).map(named)
        }
        _ => context.tips.and_then(|tips| synthetic::yule(tips, context.tree_seed)),
    };
    generated.map(MarkedTree::from).ok_or_else(|| {
        Error::input(format_args!("that is more than the limit of {MOST_NODES} nodes"), "Ask for fewer.")
    })
}

/// Those that are given; or else so many `implied` ones, named after `stem`.
pub(crate) fn column_names(context: &Context<'_>, implied: usize, stem: &str) -> Result<Vec<String>> {
    let given = rejoin(&context.columns, std::iter::empty());
    if given.len().max(implied) > MOST_COLUMNS {
        return Err(Error::input(
            format_args!("there are more traits than the limit of {MOST_COLUMNS}"),
            "Simulate fewer.",
        ));
    }
    let mut seen = BTreeSet::new();
    if let Some(name) = given.iter().find(|&name| name.is_empty() || !seen.insert(name)) {
        let message = format_args!("<<columns>>: the name {} is empty or repeated", quote(name));
        return Err(Error::input(message, "Give each trait its own name."));
    }
    Ok(match implied {
        _ if !given.is_empty() => given,
        1 => vec![stem.into()],
        _ => (1..=implied).map(|number| format!("{stem}{number}")).collect(),
    })
}
