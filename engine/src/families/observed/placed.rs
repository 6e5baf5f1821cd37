//! A table whose rows have been given their nodes.

use std::sync::Arc;

use super::{MarkedTree, Trees, columns_of, read_sets, series};
use crate::context::Context;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::read::{Input, Marks, MatchOptions, Matches, Phylogeny, Table, match_rows};
use crate::text::{quote, quote_all};

#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub(crate) tree: Arc<Phylogeny>,
    /// Those of its nodes, if it is painted.
    pub(super) marks: Arc<[Marks]>,
    pub(crate) table: Arc<Table>,
    /// The columns that name each row's node, or the one that gives its time.
    pub(crate) keys: Vec<usize>,
    /// For each row, its node unless it is left out.
    pub(crate) nodes: Vec<Option<u32>>,
    /// The time at the root.
    pub(crate) start: f64,
    /// Whether a row with values may name no node.
    pub(super) drop_unmatched: bool,
}

impl Placed {
    /// The series of `context`; or else their traits, on the `tree` that is taken from their tree file.
    pub(crate) fn read(
        context: &Context<'_>,
        tree: impl FnOnce(Trees) -> Result<MarkedTree> + Send,
    ) -> Result<Self> {
        let no_traits = || {
            Error::input(
                "there are no traits to model",
                "Name a table with <<traits>>, or make one with `simulate`.",
            )
        };
        let Data { tree: trees, traits, series, .. } = context.data;
        let trees = || Trees::open(trees.as_ref().ok_or_else(no_traits)?, context);
        let table = |input: &Input| Table::open_data(input.clone(), &context.na);
        let (tree, table) = match (series.as_ref().zip(context.time.as_ref()), traits) {
            (Some((input, time)), _) => return series::place(table(input)?, time, context),
            (_, Some(input)) => rayon::join(|| tree(trees()?), || table(input)),
            _ => {
                let trees = trees()?;
                let table = Table::beside_trees(&trees.file, &context.na)?.ok_or_else(no_traits)?;
                (tree(trees), Ok(table))
            }
        };
        Self::on_tree(tree?, table?, &context.names, context)
    }

    /// `names` are the columns that name the rows, if the user has said so.
    pub(crate) fn on_tree(
        MarkedTree { tree, marks }: MarkedTree,
        table: Table,
        names: &[String],
        context: &Context<'_>,
    ) -> Result<Self> {
        let (values, drop_unmatched) =
            ([&context.columns[..], &context.se, context.regimes.as_slice()], context.drop_unmatched);
        let is_numbered =
            |name: &String| name.strip_prefix('V').is_some_and(|rest| rest.parse::<u32>().is_ok());
        let table = match table.columns(names) {
            Err(_) if names.iter().all(is_numbered) => table.without_header()?,
            _ => table,
        };
        let values = values.iter().flat_map(|list| table.columns(list).unwrap_or_default());
        let options = MatchOptions {
            names: &table.columns(names)?,
            values: &Vec::from_iter(
                values.chain(columns_of(&read_sets(&table, context).unwrap_or_default())),
            ),
            drop_unmatched,
        };
        let Matches { columns: keys, nodes, header_is_a_row } = match_rows(&tree, &table, options)?;
        if header_is_a_row {
            let names = Vec::from_iter(keys.iter().map(|key| format!("V{}", key + 1)));
            return Self::on_tree(MarkedTree { tree, marks }, table.without_header()?, &names, context);
        }
        if !table.has_header() {
            context.note("The table has no header, so its columns are called V1, V2 and so on.");
        }
        if names.is_empty() && keys != [0] {
            let headers = quote_all(keys.iter().map(|&key| table.headers()[key].as_str()));
            context.note(format_args!("The names of the tips are taken from {headers}."));
        }
        Ok(Self { tree: tree.into(), marks, table: table.into(), keys, nodes, start: 0.0, drop_unmatched })
    }

    /// The same rows on another tree.
    pub(crate) fn moved_to(&self, MarkedTree { tree, marks }: MarkedTree) -> Result<Self> {
        let Self { table, keys, drop_unmatched, .. } = self;
        let options = MatchOptions { names: keys, values: &[], drop_unmatched: *drop_unmatched };
        let nodes = match_rows(&tree, table, options)?.nodes;
        Ok(Self { tree: tree.into(), marks, table: table.clone(), keys: keys.clone(), nodes, ..*self })
    }

    /// Refuses a row with no name or time that has a value in one of these `columns`. Other such rows are
    /// what a spreadsheet has left over.
    pub(crate) fn check_leftover_rows(&self, columns: &[usize], is_series: bool) -> Result<()> {
        let table = &self.table;
        for row in (0..self.nodes.len()).filter(|&row| self.nodes[row].is_none() && !self.drop_unmatched) {
            if let Some(&column) = columns.iter().find(|&&column| !table.is_missing(row, column)) {
                let (key, help) = match is_series {
                    true => ("time", "Give it one, or remove the row."),
                    false => ("name", "Give it one, or pass <<drop_unmatched>> to leave such rows out."),
                };
                let message =
                    format!("this row has no {key}, but a value of {}", quote(&table.headers()[column]));
                return Err(table.error_at(row, self.keys[0], message, help));
            }
        }
        Ok(())
    }

    /// The nodes and the rows that have one. In the order of the tree, so that the order of the
    /// table's rows changes no bit.
    pub(crate) fn in_order(&self, context: &Context<'_>) -> (Vec<u32>, Vec<usize>) {
        let placed = self.sorted();
        if placed.len() < self.nodes.len() {
            context
                .note(format_args!("Left out {} rows that name no node.", self.nodes.len() - placed.len()));
        }
        placed.into_iter().unzip()
    }

    /// The same in pairs, with no note.
    pub(super) fn sorted(&self) -> Vec<(u32, usize)> {
        let mut placed =
            Vec::from_iter(self.nodes.iter().enumerate().filter_map(|(row, &node)| Some((node?, row))));
        placed.sort_unstable();
        placed
    }
}
