//! A time series, as a tree without forks.

use super::Placed;
use crate::context::Context;
use crate::error::Result;
use crate::read::{Phylogeny, Table, Times};
use crate::text::quote;

/// Gives each distinct time a node. Rows may come in any order, and those of one time are replicates.
pub(crate) fn place(table: Table, time: &str, context: &Context<'_>) -> Result<Placed> {
    let key = table.column(time)?;
    let Times { values: times, are_compact_dates } = table.times(key)?;
    let mut rows: Vec<usize> = (0..table.rows()).filter(|&row| !times[row].is_nan()).collect();
    if rows.is_empty() {
        return Err(table.error_at(0, key, "no row has a time", "Name another column with <<time>>."));
    }
    if are_compact_dates {
        let example = quote(table.text(rows[0], key));
        context.note(format_args!("Times such as {example} are read as dates, and count in days."));
    }
    rows.sort_by(|&one, &other| times[one].total_cmp(&times[other]));
    let (mut tree, mut nodes) = (Phylogeny::default(), vec![None; table.rows()]);
    let (start, mut last) = (times[rows[0]], times[rows[0]]);
    for (node, together) in (0_u32..).zip(rows.chunk_by(|&one, &other| times[one] == times[other])) {
        let (row, length) = (together[0], times[together[0]] - last);
        if !length.is_finite() {
            let message = "this time is too far from the one before it";
            return Err(table.error_at(row, key, message, "Use a larger unit of time."));
        }
        tree.parents.push(node.saturating_sub(1));
        tree.lengths.push(length);
        tree.names.push(table.text(row, key).into());
        together.iter().for_each(|&row| nodes[row] = Some(node));
        last = times[row];
    }
    let (tree, table) = (tree.into(), table.into());
    Ok(Placed {
        tree,
        marks: Default::default(),
        table,
        keys: vec![key],
        nodes,
        start,
        drop_unmatched: false,
    })
}
