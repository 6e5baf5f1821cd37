//! A tree or a series, and the traits observed on it, before they have a model.

mod dependence;
mod placed;
mod predictors;
mod roles;
mod series;
mod stage;
mod trees;
mod twins;
mod unbounded;
mod units;

use std::sync::Arc;

use rootward_core::tree::{Edge, Tree};

pub(crate) use placed::Placed;
use predictors::{Predictor, read_predictors};
pub(crate) use roles::{MOST_COLUMNS, Roles};
pub(crate) use stage::{Rows, check_simulated_size, column_names, stage};
pub(crate) use trees::{Trees, tip_depth_range};
pub(crate) use twins::{check as check_twins, noiseless_columns};
pub(crate) use unbounded::{Density, Normal};
pub(crate) use units::Units;

use super::MOST_BEGINNING;
use super::graph::{Layout, StateGraph};
use crate::context::Context;
use crate::error::Result;
use crate::read::Phylogeny;
use crate::text::{printable, quote};

/// One observation for each row of the table that has a node.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub(crate) tree: Arc<Phylogeny>,
    /// The name of the table.
    pub(crate) file: String,
    /// Whether the tree is a time series, with one node for each time.
    pub(crate) is_series: bool,
    /// The time at the root: the first of a series, else 0.
    pub(crate) start: f64,
    /// The distance of each node from the root.
    pub(crate) depths: Vec<f64>,
    pub(crate) columns: Vec<String>,
    /// The traits and predictors that are logarithms of the table's.
    pub(crate) logarithms: Vec<String>,
    /// If the columns are landmarks, how many neighbours make one; else 1.
    pub(crate) axes: usize,
    /// The node of each observation, in order.
    pub(crate) nodes: Vec<u32>,
    /// For each column, the value of each observation, or NaN.
    pub(crate) values: Vec<Vec<f64>>,
    /// Likewise the squared standard errors, or nothing.
    pub(crate) errors: Vec<Vec<f64>>,
    /// Where one of these is missing, so are all values.
    pub(crate) predictors: Vec<Predictor>,
}

pub(crate) fn topology(tree: &Phylogeny) -> Tree<'_, f64> {
    Tree::new(&tree.parents, &tree.lengths).expect("readers and generators give sound trees")
}

pub(crate) fn depths(tree: &Phylogeny) -> Vec<f64> {
    let mut depths = vec![0.0; tree.parents.len()];
    let add_length = |parent: &f64, child: &mut f64, edge: Edge<f64>| *child = parent + edge.length;
    topology(tree).down(&mut depths, add_length).expect("one a node");
    depths
}

impl Observed {
    /// A tree with no data.
    pub(crate) fn nothing(tree: Arc<Phylogeny>, is_series: bool, columns: Vec<String>) -> Self {
        let values = vec![Vec::new(); columns.len()];
        Self {
            depths: depths(&tree),
            tree,
            file: String::new(),
            is_series,
            start: 0.0,
            columns,
            logarithms: vec![],
            axes: 1,
            nodes: vec![],
            values,
            errors: vec![],
            predictors: vec![],
        }
    }

    /// The rows and the predictors of a table, with new `columns` that have no values yet.
    pub(crate) fn unmeasured(placed: Placed, columns: Vec<String>, context: &Context<'_>) -> Result<Self> {
        let (nodes, rows) = placed.in_order(context);
        let roles = Roles::of_predictors(&placed.table, &context.predictors)?;
        let predictors = read_predictors(&placed.table, &roles, &rows, &vec![true; rows.len()])?;
        let values = vec![vec![f64::NAN; rows.len()]; columns.len()];
        let empty = Self::nothing(placed.tree, context.is_series(), columns);
        Ok(Self { nodes, values, predictors, start: placed.start, ..empty })
    }

    /// A column may be `hidden`, with no value at all.
    pub(super) fn read(placed: &Placed, roles: &Roles, context: &Context<'_>, hidden: bool) -> Result<Self> {
        let ((nodes, rows), Placed { tree, table, start, .. }) = (placed.in_order(context), placed);
        let Roles { traits: columns, predictors: predictor_columns, .. } = roles;
        let predicted = |row: usize| predictor_columns.iter().all(|&column| !table.is_missing(row, column));
        let mut values = Vec::new();
        for &column in columns {
            let numbers = roles.numbers(table, column)?;
            let kept: Vec<f64> =
                rows.iter().map(|&row| if predicted(row) { numbers[row] } else { f64::NAN }).collect();
            if kept.iter().all(|value| value.is_nan()) && !(hidden && columns.len() > 1) {
                let which = if predictor_columns.is_empty() { "" } else { " that has every predictor" };
                let name = quote(&table.headers()[column]);
                let message = format_args!("the column {name} has no value for any node{which}");
                return Err(table.header_error(message, "Leave it out of <<columns>>."));
            }
            values.push(kept);
        }
        let errors =
            (0..roles.errors.len()).map(|place| roles.squared_errors(table, place, &rows, &values[place]));
        let used: Vec<bool> =
            (0..rows.len()).map(|row| values.iter().any(|values| !values[row].is_nan())).collect();
        let names = columns.iter().map(|&column| table.headers()[column].clone()).collect();
        Ok(Self {
            nodes,
            file: table.name().into(),
            start: *start,
            logarithms: roles.logarithms().map(|column| table.headers()[column].clone()).collect(),
            errors: errors.collect::<Result<_>>()?,
            values,
            predictors: read_predictors(table, roles, &rows, &used)?,
            ..Self::nothing(tree.clone(), context.is_series(), names)
        })
    }

    /// The first observations of a series, until each trait has so many `values`; and for more than one, until
    /// each trait and predictor has varied. Also returns whether that took no more than there are.
    pub(crate) fn beginning(&self, values: usize) -> (Self, bool) {
        let (known, most) = (|value: &f64| !value.is_nan(), self.nodes.len().min(MOST_BEGINNING));
        let counted = |own: &Vec<f64>| (0..most).filter(|&row| known(&own[row])).nth(values - 1);
        let varied = |own: &Vec<f64>| {
            let first = own.iter().copied().find(known)?;
            (0..most).find(|&row| known(&own[row]) && own[row] != first)
        };
        let columns =
            self.values.iter().chain(self.predictors.iter().map(|own| &own.values)).filter(|_| values > 1);
        let last = self
            .values
            .iter()
            .map(counted)
            .chain(columns.map(varied))
            .try_fold(0, |last, own| Some(last.max(own?)));
        let count = last.map_or(most, |last| last + 1);
        let first = |own: &Vec<f64>| own[..count].to_vec();
        let beginning = Self {
            depths: self.depths[..=self.nodes[count - 1] as usize].into(),
            nodes: self.nodes[..count].into(),
            values: self.values.iter().map(first).collect(),
            errors: self.errors.iter().map(first).collect(),
            predictors: self
                .predictors
                .iter()
                .map(|own| Predictor { label: own.label.clone(), values: first(&own.values) })
                .collect(),
            tree: self.tree.clone(),
            file: self.file.clone(),
            columns: self.columns.clone(),
            logarithms: self.logarithms.clone(),
            ..*self
        };
        (beginning, last.is_some() || count == MOST_BEGINNING)
    }

    /// The traits, where they are, and how many values they have.
    pub(crate) fn describe(&self) -> String {
        let traits = match self.columns.len() {
            many if self.axes > 1 => format!("{} landmarks in {} dimensions", many / self.axes, self.axes),
            0..=8 => printable(&self.columns.join(", ")),
            many => format!("{many} traits"),
        };
        let logarithms = match self.logarithms.len() {
            0 => String::new(),
            1..=8 => format!("; logarithms of {}", printable(&self.logarithms.join(", "))),
            many => format!("; logarithms of {many} columns"),
        };
        format!("{traits} {}, {} values{logarithms}", places(&self.tree, self.is_series), self.cells())
    }

    pub(crate) fn graph(&self) -> StateGraph {
        let Self { tree, nodes, values, .. } = self;
        let mut observed = vec![false; tree.parents.len() * values.len()];
        for (column, own) in values.iter().enumerate() {
            nodes.iter().zip(own).for_each(|(&node, value)| {
                observed[node as usize * values.len() + column] |= !value.is_nan()
            });
        }
        StateGraph::new(tree.clone(), Layout::of(self.is_series, self.start), observed)
    }

    /// Gives the rows of each inner node a tip of their own, at distance 0 from it.
    pub(super) fn hang_inner_rows(&mut self) {
        let (is_tip, tree) = (self.tree.is_tip(), Arc::make_mut(&mut self.tree));
        let of_nodes = self.nodes.chunk_by_mut(|one, other| one == other);
        for rows in of_nodes.filter(|rows| !is_tip[rows[0] as usize]) {
            self.depths.push(self.depths[rows[0] as usize]);
            tree.parents.push(rows[0]);
            tree.lengths.push(0.0);
            tree.names.push(String::new());
            rows.fill(tree.names.len() as u32 - 1);
        }
    }

    /// How a message names a node.
    pub(crate) fn name(&self, node: u32) -> String {
        quote(&self.tree.names[node as usize])
    }

    /// The squared standard error of one cell.
    pub(crate) fn error(&self, observation: usize, column: usize) -> f64 {
        self.errors.get(column).map_or(0.0, |errors| errors[observation])
    }

    /// The mean length of the edges above the observations.
    pub(crate) fn mean_edge(&self) -> f64 {
        self.nodes.iter().map(|&node| self.tree.lengths[node as usize]).sum::<f64>() / self.nodes.len() as f64
    }

    /// The number of cells that hold a value.
    pub(crate) fn cells(&self) -> usize {
        self.values.iter().flatten().filter(|value| !value.is_nan()).count()
    }

    /// The observations that have some value, and their depths.
    pub(crate) fn measured(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        let rows =
            (0..self.nodes.len()).filter(|&row| self.values.iter().any(|values| !values[row].is_nan()));
        rows.map(|row| (row, self.depths[self.nodes[row] as usize]))
    }
}

/// Where data are, in words.
pub(crate) fn places(tree: &Phylogeny, is_series: bool) -> String {
    if is_series { format!("at {} times", tree.parents.len()) } else { format!("on {} tips", tree.tips()) }
}

/// The greatest of `depths`, and whether all are within 0.1% of it, as rounding in a file leaves them.
pub(crate) fn depth_range(depths: impl Iterator<Item = f64>) -> (f64, bool) {
    let (least, most) =
        depths.fold((f64::INFINITY, 0.0_f64), |(least, most), depth| (least.min(depth), most.max(depth)));
    (most, most - least <= 1e-3 * most)
}
