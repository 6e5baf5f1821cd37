//! A tree or a series, and the traits observed on it, before they have a model.

mod dependence;
mod placed;
mod predictors;
mod responses;
mod roles;
mod series;
mod stage;
mod strata;
mod terms;
mod trees;
mod twins;
mod unbounded;
mod units;

use std::sync::Arc;

use rootward_core::tree::{Edge, Tree};

pub(crate) use placed::Placed;
pub(crate) use predictors::{Factor, Makeup, Predictor, Stratum};
use predictors::{check_count, read_predictors};
pub(crate) use roles::{MOST_COLUMNS, Roles};
pub(crate) use stage::{Rows, check_simulated_size, column_names, stage, stage_with_inputs};
pub(crate) use strata::WITHIN;
pub(crate) use terms::{columns_of, read_sets};
pub(crate) use trees::{MarkedTree, Trees, tip_depth_range};
pub(crate) use twins::{check as check_twins, noiseless_columns};
pub(crate) use unbounded::{Density, Normal};
pub(crate) use units::Units;

use super::MOST_BEGINNING;
use super::graph::{Layout, StateGraph};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::read::{Marks, Phylogeny, Table};
use crate::text::{printable, quote};

/// One observation for each row of the table that has a node.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub(crate) tree: Arc<Phylogeny>,
    /// Those of its nodes, if it is painted.
    pub(crate) marks: Arc<[Marks]>,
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
    /// What each of those is made of.
    pub(crate) makeups: Vec<Makeup>,
    /// The columns whose density is not normal.
    pub(crate) responses: Vec<Predictor>,
    /// Those that are known inputs of formulas.
    pub(crate) inputs: Vec<Predictor>,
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
            marks: Arc::default(),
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
            makeups: vec![],
            responses: vec![],
            inputs: vec![],
        }
    }

    /// The rows and the predictors of a table, with new `columns` that have no values yet.
    pub(crate) fn unmeasured(
        placed: Placed,
        columns: Vec<String>,
        inputs: &[usize],
        context: &Context<'_>,
    ) -> Result<Self> {
        let (nodes, rows) = placed.in_order(context);
        let roles = Roles::of_predictors(&placed.table, context)?;
        let (predictors, makeups) =
            read_predictors(&placed.table, &roles, &rows, &vec![true; rows.len()])?.into_iter().unzip();
        let values = vec![vec![f64::NAN; rows.len()]; columns.len()];
        let inputs = read_columns(&placed.table, &roles, inputs, &rows)?;
        let empty = Self::nothing(placed.tree, context.is_series(), columns);
        Ok(Self {
            nodes,
            values,
            predictors,
            makeups,
            inputs,
            start: placed.start,
            marks: placed.marks,
            ..empty
        })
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
            if kept.iter().all(|value| value.is_nan())
                && !(hidden && columns.len() + roles.responses.len() > 1)
            {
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
        let mut design = read_predictors(table, roles, &rows, &used)?;
        if !context.is_series() && !context.one_slope {
            design = strata::split(design, &nodes, &used);
            check_count(table, design.len())?;
            strata::announce(&design, context);
        }
        let (predictors, makeups) = design.into_iter().unzip();
        Ok(Self {
            nodes,
            marks: placed.marks.clone(),
            file: table.name().into(),
            start: *start,
            logarithms: roles.logarithms().map(|column| table.headers()[column].clone()).collect(),
            errors: errors.collect::<Result<_>>()?,
            values,
            predictors,
            makeups,
            responses: read_columns(table, roles, &roles.responses, &rows)?,
            inputs: read_columns(table, roles, &roles.inputs, &rows)?,
            ..Self::nothing(tree.clone(), context.is_series(), names)
        })
    }

    /// Refuses later rows of a series whose predictors have a level that the `first` ones lack.
    pub(crate) fn check_levels_known(&self, first: &Self) -> Result<()> {
        let is_new = |own: &&Predictor| first.predictors.iter().all(|known| known.label != own.label);
        match self.predictors.iter().find(is_new) {
            Some(new) => Err(Error::input(
                format_args!(
                    "{}: a level appears that the first rows lack, which adds {}",
                    self.file,
                    quote(&new.label)
                ),
                "Give each level but one a column of 0 and 1, and name those in <<predictors>>.",
            )),
            None => Ok(()),
        }
    }

    /// The first observations of a series, until each trait has so many `values`; and for more than one, until
    /// each trait and predictor has varied. Also returns whether that took no more than there are.
    pub(crate) fn beginning(&self, values: usize) -> (Self, bool) {
        let (known, most) = (|value: &f64| !value.is_nan(), self.nodes.len().min(MOST_BEGINNING));
        let counted = |own: &Vec<f64>| (0..most).filter(|&row| known(&own[row])).nth(values - 1);
        // A hidden coordinate has no value to wait for.
        let data =
            || self.data().filter(|own| self.data().count() == self.values.len() || own.iter().any(known));
        let varied = |own: &Vec<f64>| {
            let first = own.iter().copied().find(known)?;
            (0..most).find(|&row| known(&own[row]) && own[row] != first)
        };
        let columns = data().chain(self.predictors.iter().map(|own| &own.values)).filter(|_| values > 1);
        let last =
            data().map(counted).chain(columns.map(varied)).try_fold(0, |last, own| Some(last.max(own?)));
        let count = last.map_or(most, |last| last + 1);
        let first = |own: &Vec<f64>| own[..count].to_vec();
        let firsts = |all: &[Predictor]| {
            all.iter().map(|own| Predictor { label: own.label.clone(), values: first(&own.values) }).collect()
        };
        let beginning = Self {
            depths: self.depths[..=self.nodes[count - 1] as usize].into(),
            nodes: self.nodes[..count].into(),
            values: self.values.iter().map(first).collect(),
            errors: self.errors.iter().map(first).collect(),
            predictors: firsts(&self.predictors),
            makeups: self.makeups.clone(),
            responses: firsts(&self.responses),
            inputs: firsts(&self.inputs),
            tree: self.tree.clone(),
            marks: self.marks.clone(),
            file: self.file.clone(),
            columns: self.columns.clone(),
            logarithms: self.logarithms.clone(),
            ..*self
        };
        (beginning, last.is_some() || count == MOST_BEGINNING)
    }

    /// The traits, where they are, and how many values they have.
    pub(crate) fn describe(&self) -> String {
        let responses = self.responses.iter().map(|own| &own.label).filter(|own| !self.columns.contains(own));
        let names = Vec::from_iter(responses.chain(&self.columns).map(String::as_str));
        let traits = match self.columns.len() {
            many if self.axes > 1 => format!("{} landmarks in {} dimensions", many / self.axes, self.axes),
            0..=8 => printable(&names.join(", ")),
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
    pub(crate) fn hang_inner_rows(&mut self) {
        let (is_tip, mut nodes) = (self.tree.is_tip(), std::mem::take(&mut self.nodes));
        for rows in nodes.chunk_by_mut(|one, other| one == other).filter(|rows| !is_tip[rows[0] as usize]) {
            rows.fill(self.hang(rows[0]));
        }
        self.nodes = nodes;
    }

    /// Gives each row that is `wanted` a node of its own, at distance 0 below the one that it had.
    pub(crate) fn hang_rows(&mut self, wanted: impl Fn(&Self, usize) -> bool) {
        for row in Vec::from_iter((0..self.nodes.len()).filter(|&row| wanted(self, row))) {
            self.nodes[row] = self.hang(self.nodes[row]);
        }
    }

    /// Adds a node at distance 0 below `parent`.
    fn hang(&mut self, parent: u32) -> u32 {
        let tree = Arc::make_mut(&mut self.tree);
        self.depths.push(self.depths[parent as usize]);
        tree.parents.push(parent);
        tree.lengths.push(0.0);
        tree.names.push(String::new());
        tree.names.len() as u32 - 1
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
        self.data().flatten().filter(|value| !value.is_nan()).count()
    }

    /// The values of every column that is modelled, each once.
    fn data(&self) -> impl Iterator<Item = &Vec<f64>> + Clone {
        let others = self.responses.iter().filter(|own| !self.columns.contains(&own.label));
        self.values.iter().chain(others.map(|own| &own.values))
    }

    /// The observations that have some value, and their depths.
    pub(crate) fn measured(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        let rows = (0..self.nodes.len()).filter(|&row| self.data().any(|values| !values[row].is_nan()));
        rows.map(|row| (row, self.depths[self.nodes[row] as usize]))
    }
}

/// The numbers of these `columns` at `rows`.
fn read_columns(table: &Table, roles: &Roles, columns: &[usize], rows: &[usize]) -> Result<Vec<Predictor>> {
    let read = |&column: &usize| {
        let numbers = roles.numbers(table, column)?;
        Ok(Predictor {
            label: table.headers()[column].clone(),
            values: rows.iter().map(|&row| numbers[row]).collect(),
        })
    };
    columns.iter().map(read).collect()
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
