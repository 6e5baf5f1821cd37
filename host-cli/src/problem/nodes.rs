//! Results at every node: simulated states, and states given the data.

use std::ops::Range;

use rootward_core::bffg::{Evidence, Gaussian, Message, Transition};
use rootward_core::math::{Real, small};
use rootward_core::model::{AtDimension, MOST_CORRELATED, at_dimension};
use rootward_core::nalgebra::SVector;
use rootward_core::random::Stream;
use rootward_core::tree::Tree;

use super::Problem;
use crate::failure::{Failure, Result};

/// For each node in turn, a number for each column.
#[derive(Clone, Debug)]
pub(crate) struct NodeMoments {
    pub(crate) means: Vec<f64>,
    pub(crate) variances: Vec<f64>,
}

/// For each node in turn, a number for each column.
#[derive(Clone, Debug)]
pub(crate) struct Simulated {
    pub(crate) states: Vec<f64>,
    /// The states with observation noise.
    pub(crate) readings: Vec<f64>,
}

impl Problem {
    /// The exact distribution of every node's state, at the core's parameter `values`.
    pub(crate) fn smooth<T: Real>(&self, values: &[T]) -> Result<NodeMoments> {
        let cells = vec![0.0; self.observed.depths.len() * self.observed.columns.len()];
        let mut moments = NodeMoments { means: cells.clone(), variances: cells };
        self.each_group(values, &mut moments)?;
        Ok(moments)
    }

    /// Draws every node's state, and a reading of it.
    pub(crate) fn simulate<T: Real>(&self, values: &[T], stream: &mut Stream) -> Result<Simulated> {
        if self.model.is_correlated() && self.observed.columns.len() > MOST_CORRELATED {
            return Err(Failure::input(
                format_args!("at most {MOST_CORRELATED} correlated traits can be simulated"),
                "Name fewer with --columns, or make them independent with --cov diagonal.",
            ));
        }
        let cells = vec![0.0; self.observed.depths.len() * self.observed.columns.len()];
        let mut task = (Simulated { states: cells.clone(), readings: cells }, stream);
        self.each_group(values, &mut task)?;
        Ok(task.0)
    }

    /// Does `task` for all columns at once if they are correlated, else for each alone. More
    /// columns than a matrix holds are complete and free of noise, and then no column's states
    /// depend on another's data.
    fn each_group<T: Real>(&self, values: &[T], task: &mut impl Task<T>) -> Result<()> {
        let narrow = |numbers: &[f64]| numbers.iter().map(|&number| T::from_f64(number)).collect::<Vec<_>>();
        let (lengths, depths) = (narrow(&self.observed.tree.lengths), narrow(&self.observed.depths));
        let tree = Tree::new(&self.observed.tree.parents, &lengths)?;
        let group = |columns| Group { problem: self, values, tree, depths: &depths, columns };
        let columns = self.observed.columns.len();
        if self.model.is_correlated()
            && let Some(result) = at_dimension(columns, Work(&mut *task, group(0..columns)))
        {
            return result;
        }
        (0..columns).try_for_each(|column| task.run::<1>(&group(column..column + 1)))
    }
}

/// Columns that go through one filter.
struct Group<'a, T> {
    problem: &'a Problem,
    values: &'a [T],
    tree: Tree<'a, T>,
    depths: &'a [T],
    columns: Range<usize>,
}

trait Task<T> {
    fn run<const D: usize>(&mut self, group: &Group<'_, T>) -> Result<()>;
}

struct Work<'a, T, K>(&'a mut K, Group<'a, T>);

impl<T, K: Task<T>> AtDimension for Work<'_, T, K> {
    type Output = Result<()>;

    fn run<const D: usize>(self) -> Result<()> {
        self.0.run::<D>(&self.1)
    }
}

impl<T: Real> Group<'_, T> {
    fn noise<const D: usize>(&self) -> Transition<T, D> {
        Transition::noise(self.problem.model.noise().matrix(self.values, self.columns.start))
    }

    /// Each node's own observations.
    fn messages<const D: usize>(&self) -> Vec<Message<T, D>> {
        let Problem { observed, units, .. } = self.problem;
        let (mut messages, noise) = (vec![Message::unknown(); self.tree.nodes()], self.noise());
        for (row, &node) in observed.nodes.iter().enumerate() {
            let mut message = Message::unknown();
            message.set_readings(|i| {
                let column = self.columns.clone().nth(i)?;
                let value = observed.values[column][row] - units.origins[column];
                (!value.is_nan()).then(|| (T::from_f64(value), T::from_f64(observed.error(row, column))))
            });
            message.pull_back(&noise);
            messages[node as usize].fuse(&message, &mut Evidence::new());
        }
        messages
    }

    /// Writes one node's numbers for these columns, measured from zero again if they are `located`.
    fn write<const D: usize>(&self, to: &mut [f64], node: usize, numbers: &SVector<T, D>, located: bool) {
        let origins = &self.problem.units.origins;
        for (column, number) in self.columns.clone().zip(numbers) {
            to[node * origins.len() + column] = number.to_f64() + if located { origins[column] } else { 0.0 };
        }
    }
}

impl<T: Real> Task<T> for NodeMoments {
    fn run<const D: usize>(&mut self, group: &Group<'_, T>) -> Result<()> {
        let process =
            group.problem.model.on_tree::<T, D>(group.values, group.columns.start, group.tree, group.depths);
        let mut messages = group.messages();
        if !process.filter(&mut messages)?.is_finite() {
            return Err(super::impossible("these parameter values"));
        }
        let mut states = vec![Gaussian::point(small::zeros()); messages.len()];
        process.smooth(&messages, &mut states)?;
        for (node, state) in states.iter().enumerate() {
            group.write(&mut self.means, node, &state.mean, true);
            let variances = state.covariance.diagonal().map(|variance| variance.raised_to(T::zero()));
            group.write(&mut self.variances, node, &variances, false);
        }
        Ok(())
    }
}

impl<T: Real> Task<T> for (Simulated, &mut Stream) {
    fn run<const D: usize>(&mut self, group: &Group<'_, T>) -> Result<()> {
        let (simulated, stream) = self;
        let process =
            group.problem.model.on_tree::<T, D>(group.values, group.columns.start, group.tree, group.depths);
        let (mut states, noise) = (vec![small::zeros(); group.tree.nodes()], group.noise::<D>());
        process.simulate(&mut states, stream)?;
        for (node, state) in states.iter().enumerate() {
            group.write(&mut simulated.states, node, state, true);
            group.write(&mut simulated.readings, node, &noise.given(state).draw(stream), true);
        }
        Ok(())
    }
}
