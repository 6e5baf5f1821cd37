//! Data that a model has made.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::graph::Cells;
use super::guiding::Grid;
use super::observed::Rows;
use super::problem::Problem;
use crate::data::Column;
use crate::error::{Error, Result, beyond_range};
use crate::lanes::Float;
use crate::read::Phylogeny;
use crate::text::{Named, distinct, printable, quote};

/// The result of [`simulate`](crate::simulate).
#[derive(Clone, Debug)]
pub struct Simulated {
    /// The model's name.
    pub model: String,
    /// The names of the traits or axes.
    pub columns: Vec<String>,
    /// The values that the data were made with.
    pub parameters: Named<f64>,
    /// Of the traits or the series; none for tracks.
    pub tree: Option<Arc<Phylogeny>>,
    /// The traits, the series or the tracks, as [`Input::table`](crate::Input::table) takes them.
    pub table: Vec<(String, Column)>,
    /// For each trait, the true state of every node.
    pub states: Vec<Column>,
    /// The Euler steps of a diffusion.
    pub steps: Option<Grid>,
    /// For tracks, the tables of the data sets after the first. Other data have more columns instead.
    pub further: Vec<Vec<(String, Column)>>,
    /// How many of the last columns of the table were given, and not drawn.
    pub(super) given: usize,
}

/// What differs between the data sets of one simulation.
pub(crate) struct Drawn {
    table: Vec<(String, Column)>,
    states: Vec<Column>,
}

impl Simulated {
    /// A row for each node of the tree, with its number, its parent, its name and its true states.
    pub fn state_table(&self) -> Option<Vec<(String, Column)>> {
        let (tree, own) = (self.tree.as_ref()?, ["node", "parent", "name"]);
        let header = own.map(String::from).into_iter().chain(distinct(&own, &self.columns, &[]));
        let parents = (0..).zip(&tree.parents).map(|(node, &parent)| (node > 0).then_some(parent as usize));
        let places = [
            Column::Whole((0..tree.names.len()).map(Some).collect()),
            Column::Whole(parents.collect()),
            Column::Text(tree.names.clone()),
        ];
        Some(header.zip(places.into_iter().chain(self.states.iter().cloned())).collect())
    }

    /// With no tree. The `table` is to be read back, so no name in it may repeat.
    pub(super) fn new(problem: &dyn Problem, table: Vec<(String, Column)>) -> Result<Self> {
        check_names(&table)?;
        let (model, columns, parameters) =
            (problem.name(), problem.columns().into(), problem.parameters().constants().collect());
        Ok(Self {
            model,
            columns,
            parameters,
            tree: None,
            table,
            states: Vec::new(),
            steps: None,
            further: Vec::new(),
            given: 0,
        })
    }

    /// `cells` gives the states or else the readings of one column, at some nodes.
    pub(super) fn of_nodes(
        problem: &dyn Problem,
        rows: Rows,
        cells: impl Fn(bool, usize, &[usize]) -> Column,
    ) -> Result<Self> {
        let (Rows { tree, key, nodes, predictors }, columns) = (rows, problem.columns().iter().enumerate());
        let names = (key, Column::Text(nodes.iter().map(|&node| tree.names[node].clone()).collect()));
        let readings = columns.clone().map(|(column, name)| (name.clone(), cells(false, column, &nodes)));
        let given = predictors.len();
        let table = [names].into_iter().chain(readings).chain(predictors).collect();
        let all = Vec::from_iter(0..tree.names.len());
        let states = columns.map(|(column, _)| cells(true, column, &all)).collect();
        Ok(Self { tree: Some(tree), states, given, ..Self::new(problem, table)? })
    }

    /// The same, in which only the columns that are `shown` have readings, and others are added.
    pub(super) fn with_responses(mut self, shown: usize, responses: Vec<(String, Column)>) -> Result<Self> {
        self.table.splice(1 + shown..1 + self.columns.len(), responses);
        check_names(&self.table).map(|()| self)
    }

    /// How many values it has drawn, at most.
    pub(crate) fn cells(&self) -> usize {
        self.tree.as_ref().map_or(self.table[0].1.len(), |tree| tree.parents.len()) * self.columns.len()
    }

    pub(crate) fn into_drawn(mut self) -> Drawn {
        let table = if self.tree.is_some() { self.take_readings() } else { self.table };
        Drawn { table, states: self.states }
    }

    fn take_readings(&mut self) -> Vec<(String, Column)> {
        self.table.drain(1..self.table.len() - self.given).collect()
    }

    /// With the data sets of `others` after its own. Each column gets the number of its data set, from 1.
    pub(crate) fn join(mut self, others: Vec<Drawn>) -> Result<Self> {
        if self.tree.is_none() {
            return Ok(Self { further: others.into_iter().map(|own| own.table).collect(), ..self });
        }
        let first = Drawn { table: self.take_readings(), states: std::mem::take(&mut self.states) };
        let (names, mut readings) = (std::mem::take(&mut self.columns), Vec::new());
        for (number, Drawn { table, states }) in (1..).zip([first].into_iter().chain(others)) {
            readings.extend(table.into_iter().map(|(name, cells)| (format!("{name}_{number}"), cells)));
            self.columns.extend(names.iter().map(|name| format!("{name}_{number}")));
            self.states.extend(states);
        }
        self.table.splice(1..1, readings);
        check_names(&self.table).map(|()| self)
    }

    /// The same for numbers, which lie node by node.
    pub(super) fn of_numbers<T: Float>(
        problem: &dyn Problem,
        rows: Rows,
        [states, readings]: [Cells; 2],
    ) -> Result<Self> {
        check_finite::<T>(&readings)?;
        Self::of_nodes(problem, rows, |is_state, column, nodes| {
            let cells = if is_state { &states } else { &readings };
            Column::Numbers(nodes.iter().map(|node| cells[node * problem.columns().len() + column]).collect())
        })
    }
}

fn check_names(table: &[(String, Column)]) -> Result<()> {
    let mut seen = BTreeSet::new();
    table.iter().find(|(name, _)| !seen.insert(name)).map_or(Ok(()), |(name, _)| {
        let message = format_args!("the simulated table would have two columns named {}", quote(name));
        Err(Error::input(message, "Choose another name with <<columns>>."))
    })
}

/// The core's values at the parameters that are given, if `T` can hold them.
pub(super) fn given_values<T: Float>(problem: &dyn Problem) -> Result<Vec<T>> {
    let values = problem.parameters().points::<T>(None, "")?;
    let is_lost = |&(_, value): &(&str, f64)| {
        let held = T::from_f64(value);
        !held.is_finite() || held == T::zero() && value != 0.0
    };
    problem.parameters().constants().find(is_lost).map_or(Ok(values), |(name, value)| {
        let verb = if value.abs() < 1.0 { "underflows" } else { "overflows" };
        Err(beyond_range(T::NAME, format_args!("{} = {value:e} {verb}", printable(name))))
    })
}

/// Refuses `numbers` that have overflowed.
pub(super) fn check_finite<T: Float>(numbers: &[f64]) -> Result<()> {
    match numbers.iter().all(|number| number.is_finite()) {
        true => Ok(()),
        false => Err(beyond_range(T::NAME, "the simulated values overflow")),
    }
}
