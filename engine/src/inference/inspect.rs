//! `inspect`: what was read.

use std::fmt;

use miette::Diagnostic;
use serde::Serialize;

use super::forest::skipped;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::observed::{Placed, Roles, Trees, columns_of, read_sets, tip_depth_range};
use crate::read::{Input, Phylogeny, Table};
use crate::text::{self, significant};
use crate::write::draw_tree;

const MOST_DRAWN_NODES: usize = 80;

/// What was read of a tree or a series, and of its table. JSON has all of it.
#[derive(Debug, Serialize)]
pub struct Inspection {
    /// 0 for a series, which is a tree without forks.
    trees: usize,
    tips: usize,
    nodes: usize,
    total_length: f64,
    height: f64,
    ultrametric: bool,
    /// Whether the other verbs would ask for `root_at`.
    unrooted: bool,
    polytomies: usize,
    zero_length_edges: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    traits: Option<Traits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drawing: Option<String>,
}

#[derive(Debug, Serialize)]
struct Traits {
    rows: usize,
    unmatched_rows: usize,
    tips_without_a_row: usize,
    columns: Vec<Column>,
}

#[derive(Debug, Serialize)]
struct Column {
    name: String,
    numeric: bool,
    missing: usize,
    min: Option<f64>,
    max: Option<f64>,
}

pub(super) fn run(context: &Context<'_>) -> Result<Inspection> {
    let (trees, unrooted, tree, traits) = match &context.data.tree {
        None => {
            let placed = Placed::read(context, |trees| trees.marked(0))?;
            let traits = traits(&placed, context)?;
            (0, false, placed.tree, Some(traits))
        }
        Some(path) => {
            let (trees, tree, unrooted) = first_tree(path, context)?;
            let of_table = |table: Table| {
                traits(&Placed::on_tree(tree.clone().into(), table, &context.names, context)?, context)
            };
            let traits = match &context.data.traits {
                Some(path) => Some(of_table(Table::open_data(path.clone(), &context.na)?)?),
                // The tree is worth describing whatever else its file holds.
                None => Table::beside_trees(&trees.file, &context.na)
                    .and_then(|table| table.map(of_table).transpose())
                    .unwrap_or_else(|error| {
                        note_fault(error, context);
                        None
                    }),
            };
            (trees.file.len(), unrooted, tree.into(), traits)
        }
    };
    let (height, ultrametric) = tip_depth_range(&tree);
    Ok(Inspection {
        trees,
        tips: tree.tips(),
        nodes: tree.parents.len(),
        total_length: tree.total_length(),
        height,
        ultrametric,
        unrooted,
        polytomies: tree.child_counts().iter().filter(|&&children| children > 2).count(),
        zero_length_edges: tree.lengths[1..].iter().filter(|&&length| length == 0.0).count(),
        traits,
        drawing: (trees > 0 && tree.parents.len() <= MOST_DRAWN_NODES).then(|| draw_tree(&tree)),
    })
}

/// The file, the tree to describe, and whether that still lacks a root.
fn first_tree(path: &Input, context: &Context<'_>) -> Result<(Trees, Phylogeny, bool)> {
    let root_at = &context.root_at;
    let trees = Trees::open(path, &context.with(|spec| _ = spec.root_at.get_or_insert("as-written".into())))?;
    let count = trees.file.len();
    let number = context.tree_index.unwrap_or(skipped(context, count)? as u32 + 1);
    let tree = trees.choose(Some(number))?.tree;
    if count > 1 {
        context.note(format_args!("This describes tree {number} of {count}."));
    }
    let sign = trees.sign_of_no_root(number as usize - 1, &tree).filter(|_| root_at.is_none());
    if let Some(sign) = sign {
        context.note(format_args!("The tree is unrooted: {sign}. The other verbs need <<root_at>>."));
    }
    Ok((trees, tree, sign.is_some()))
}

/// Says what the other verbs would refuse.
fn note_fault(error: Error, context: &Context<'_>) {
    let error = error.worded(|field, value| context.observer.word(field, value));
    context.note(format_args!("{error}. {}", error.help().map(|help| help.to_string()).unwrap_or_default()));
}

fn traits(placed: &Placed, context: &Context<'_>) -> Result<Traits> {
    let Placed { tree, table, keys, nodes: matches, .. } = placed;
    let mut without_a_row = tree.is_tip();
    matches.iter().flatten().for_each(|&node| without_a_row[node as usize] = false);
    let columns = if context.columns.is_empty() { vec!["all".into()] } else { context.columns.clone() };
    let roles = match context.log.is_empty() {
        true => Roles::default(),
        false => Roles::choose(table, keys, &context.with(|spec| spec.columns = columns))?,
    };
    let column = |index: usize| -> Result<Column> {
        table.check_codes(index).unwrap_or_else(|error| note_fault(error, context));
        let numbers = if table.is_numeric(index) { roles.numbers(table, index)? } else { Vec::new() };
        let extreme = |pick| numbers.iter().copied().filter(|number| !number.is_nan()).reduce(pick);
        Ok(Column {
            name: table.headers()[index].clone(),
            numeric: table.is_numeric(index),
            missing: (0..table.rows()).filter(|&row| table.is_missing(row, index)).count(),
            min: extreme(f64::min as fn(f64, f64) -> f64),
            max: extreme(f64::max),
        })
    };
    let chosen: Vec<usize> = match context.columns.as_slice() {
        names if names.is_empty() || names == ["all"] => {
            (0..table.headers().len()).filter(|column| !keys.contains(column)).collect()
        }
        _ => [
            table.columns(&[&context.columns[..], &context.se].concat())?,
            columns_of(&read_sets(table, context)?),
        ]
        .concat(),
    };
    Ok(Traits {
        rows: table.rows(),
        unmatched_rows: matches.iter().filter(|node| node.is_none()).count(),
        tips_without_a_row: without_a_row.iter().filter(|&&without| without).count(),
        columns: chosen.into_iter().map(column).collect::<Result<_>>()?,
    })
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = if self.ultrametric { "all tips at that depth" } else { "tips at different depths" };
        if self.trees == 0 {
            writeln!(f, "Times              {}", self.nodes)?;
            writeln!(f, "Span               {}", significant(self.height, 6))?;
        } else {
            writeln!(f, "Trees              {}", self.trees)?;
            writeln!(f, "Tips               {} (of {} nodes)", self.tips, self.nodes)?;
            writeln!(f, "Total length       {}", significant(self.total_length, 6))?;
            writeln!(f, "Height             {} ({level})", significant(self.height, 6))?;
            writeln!(f, "Polytomies         {}", self.polytomies)?;
            writeln!(f, "Zero-length edges  {}", self.zero_length_edges)?;
        }
        if let Some(Traits { rows, unmatched_rows, tips_without_a_row, columns }) = &self.traits {
            writeln!(
                f,
                "Rows               {rows} ({unmatched_rows} left out; {tips_without_a_row} tips have none)\n"
            )?;
            let row = |column: &Column| {
                let [min, max] = [column.min, column.max].map(|end| significant(end.unwrap_or(f64::NAN), 6));
                let kind = if column.numeric { "numbers" } else { "text" };
                vec![column.name.clone(), kind.into(), column.missing.to_string(), min, max]
            };
            let header = ["column", "holds", "missing", "min", "max"];
            writeln!(f, "{}", text::table(&header, columns.iter().map(row)))?;
        }
        self.drawing.as_ref().map_or(Ok(()), |drawing| write!(f, "\n{drawing}"))
    }
}
