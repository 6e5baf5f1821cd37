//! A tree and the traits observed on it.

use std::path::Path;

use rootward_core::tree::Tree;

use crate::cli::DataArgs;
use crate::input::{InputError, Phylogeny, Result, Table, TreeFile, match_rows, quote, quote_all};
use crate::output::note;

/// The most traits in one model.
pub(crate) const MOST_COLUMNS: usize = 10_000;

/// One observation for each row of the table that names a node.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub(crate) tree: Phylogeny,
    /// The distance of each node from the root.
    pub(crate) depths: Vec<f64>,
    pub(crate) columns: Vec<String>,
    /// The node of each observation.
    pub(crate) nodes: Vec<u32>,
    /// For each column, the value of each observation, or NaN.
    pub(crate) values: Vec<Vec<f64>>,
    /// Likewise the squared standard errors, or nothing.
    pub(crate) errors: Vec<Vec<f64>>,
}

/// The tree that the user chose from a file.
pub(crate) fn read_tree(path: &Path, index: Option<u32>) -> Result<Phylogeny> {
    choose_tree(&TreeFile::open(path)?, path, index)
}

pub(crate) fn choose_tree(file: &TreeFile, path: &Path, index: Option<u32>) -> Result<Phylogeny> {
    match index.map(|index| index as usize) {
        None if file.len() == 1 => file.tree(0),
        Some(index) if index <= file.len() => file.tree(index - 1),
        _ => Err(InputError::new(
            format_args!("{} holds {} trees", path.display(), file.len()),
            format_args!("Choose one with --tree-index, from 1 to {}.", file.len()),
        )),
    }
}

pub(crate) fn topology(tree: &Phylogeny) -> Tree<'_, f64> {
    Tree::new(&tree.parents, &tree.lengths).expect("readers and generators give sound trees")
}

pub(crate) fn depths(tree: &Phylogeny) -> Vec<f64> {
    let mut depths = vec![0.0; tree.parents.len()];
    topology(tree)
        .down(&mut depths, |parent, child, edge| *child = parent + edge.length)
        .expect("one a node");
    depths
}

impl Observed {
    /// A tree with no data.
    pub(crate) fn nothing(tree: Phylogeny, columns: Vec<String>) -> Self {
        let values = vec![Vec::new(); columns.len()];
        Self { depths: depths(&tree), tree, columns, nodes: Vec::new(), values, errors: Vec::new() }
    }

    pub(crate) fn read(args: &DataArgs) -> Result<Self> {
        let path = args.traits.as_deref().ok_or_else(|| {
            InputError::new(
                "there are no traits to model",
                "Name a table with --traits, or make one with `simulate`.",
            )
        })?;
        let (tree, table) = (read_tree(&args.tree, args.tree_index)?, Table::open(path)?);
        let error_columns = args.se.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        let columns = choose_columns(&table, &args.columns, &error_columns)?;
        if !error_columns.is_empty() && error_columns.len() != columns.len() {
            return Err(InputError::new(
                format_args!("--se names {} columns, for {} traits", error_columns.len(), columns.len()),
                "Name one column of standard errors for each trait, in the order of --columns.",
            ));
        }
        let matches = match_rows(&tree, &table, args.drop_unmatched)?;
        let mut matched: Vec<(u32, usize)> =
            (0..table.rows()).filter_map(|row| Some((matches[row]?, row))).collect();
        // In the order of the tree, so that the order of the table's rows changes no bit.
        matched.sort_unstable();
        let (nodes, rows): (Vec<u32>, Vec<usize>) = matched.into_iter().unzip();
        if rows.len() < table.rows() {
            note(format_args!("Left out {} rows that name no node.", table.rows() - rows.len()));
        }

        let mut observed =
            Self::nothing(tree, columns.iter().map(|&column| table.headers()[column].clone()).collect());
        observed.nodes = nodes;
        for (values, &column) in observed.values.iter_mut().zip(&columns) {
            let numbers = table.numbers(column)?;
            *values = rows.iter().map(|&row| numbers[row]).collect();
            if values.iter().all(|value| value.is_nan()) {
                return Err(table.header_error(
                    format_args!("the column {} has no value for any node", quote(&table.headers()[column])),
                    "Leave it out of --columns.",
                ));
            }
        }
        for (values, &column) in observed.values.iter().zip(&error_columns) {
            observed.errors.push(squared_errors(&table, column, &rows, values)?);
        }
        Ok(observed)
    }

    /// How a message names a node.
    pub(crate) fn name(&self, node: u32) -> String {
        quote(&self.tree.names[node as usize])
    }

    /// The squared standard error of one cell.
    pub(crate) fn error(&self, observation: usize, column: usize) -> f64 {
        self.errors.get(column).map_or(0.0, |errors| errors[observation])
    }

    /// The number of cells that hold a value.
    pub(crate) fn cells(&self) -> usize {
        self.values.iter().flatten().filter(|value| !value.is_nan()).count()
    }
}

fn choose_columns(table: &Table, names: &[String], other_roles: &[usize]) -> Result<Vec<usize>> {
    let header = |column: usize| table.headers()[column].as_str();
    let candidates = || -> Vec<usize> {
        (1..table.headers().len())
            .filter(|column| table.is_numeric(*column) && !other_roles.contains(column))
            .collect()
    };
    let columns = match names {
        [] => match candidates() {
            several if several.len() > 1 => {
                let shown = quote_all(several.iter().take(20).map(|&column| header(column)));
                return Err(table.header_error(
                    format_args!("there are {} numeric columns: {shown}", several.len()),
                    format_args!(
                        "Choose with --columns, as in --columns {}, or --columns all.",
                        quote(header(several[0]))
                    ),
                ));
            }
            one => one,
        },
        [all] if all == "all" => candidates(),
        _ => names.iter().map(|name| table.column(name)).collect::<Result<_>>()?,
    };
    if columns.is_empty() {
        return Err(
            table.header_error("no column after the names holds numbers", "Add a column of trait values.")
        );
    }
    if columns.len() > MOST_COLUMNS {
        return Err(table.header_error(
            format_args!("{} traits are more than the limit of {MOST_COLUMNS}", columns.len()),
            "Choose fewer with --columns.",
        ));
    }
    let repeated = |(place, column): (usize, &usize)| {
        *column == 0 || other_roles.contains(column) || columns[..place].contains(column)
    };
    match columns.iter().enumerate().find(|&entry| repeated(entry)) {
        Some((_, &column)) => Err(table.header_error(
            format_args!("the column {} is used twice", quote(header(column))),
            "The first column holds the names. Give every other one role, once.",
        )),
        None => Ok(columns),
    }
}

fn squared_errors(table: &Table, column: usize, rows: &[usize], values: &[f64]) -> Result<Vec<f64>> {
    let errors = table.numbers(column)?;
    let square = |(&row, value): (&usize, &f64)| match errors[row] {
        _ if value.is_nan() => Ok(0.0),
        error if error >= 0.0 && (error * error).is_finite() => Ok(error * error),
        _ => Err(table.error_at(
            row,
            column,
            format_args!(
                "{} is not a standard error, though the trait has a value",
                quote(table.text(row, column))
            ),
            "Write a number that is not negative; 0 means that the value is exact.",
        )),
    };
    rows.iter().zip(values).map(square).collect()
}
