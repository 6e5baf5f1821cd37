//! What the filter leaves unexplained: contrasts at the nodes, and residuals at the rows.
//!
//! Where the model holds, those of one trait are independent and standard normal once they are standardised.

use std::ops::Range;

use rootward_core::bffg::{Evidence, Gaussian, Message, Transition};
use rootward_core::math::small;
use rootward_core::model::{AtDimension, Shape, at_dimension};

use super::nodes::{Nodes, Process};

/// The difference between what two parts of the data below a node say of its state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contrast {
    /// In standard deviations.
    pub(crate) standardised: f64,
    /// That standard deviation.
    pub(crate) spread: f64,
    /// What both parts say together, measured as the core does.
    pub(crate) state: f64,
    pub(crate) depth: f64,
}

/// The distance of one value from its mean under the model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deviation {
    pub(crate) row: usize,
    pub(crate) raw: f64,
    /// Its distance from what the rows before it in the tree predict, in standard deviations. A flat root
    /// predicts nothing of the first, which has NaN.
    pub(crate) standardised: f64,
}

impl Nodes<'_, f64> {
    /// Those of each of some `columns`, at the core's `values`.
    pub(crate) fn contrasts(&self, values: &[f64], columns: Range<usize>) -> Vec<Vec<Contrast>> {
        self.innovations(values, columns, false).contrasts
    }

    /// Likewise, in the order of the rows.
    pub(crate) fn deviations(&self, values: &[f64], columns: Range<usize>) -> Vec<Vec<Deviation>> {
        self.innovations(values, columns, true).deviations
    }

    /// Each trait is a process by itself, unless traits pull on each other.
    fn innovations(&self, values: &[f64], wanted: Range<usize>, of_rows: bool) -> Innovations {
        let (model, width) = (&self.problem.model, self.problem.observed.columns.len());
        let pass = |columns| Pass { nodes: self, values, columns, of_rows };
        let is_coupled = model.process.pulls() && model.pull_shape > Shape::PerColumn;
        if let Some(mut all) = is_coupled.then(|| at_dimension(width, pass(0..width))).flatten() {
            let (contrasts, deviations) = (all.contrasts.drain(wanted.clone()), all.deviations.drain(wanted));
            return Innovations { contrasts: contrasts.collect(), deviations: deviations.collect() };
        }
        let alone = wanted.map(|column| pass(column..column + 1).run::<1>());
        let (contrasts, deviations) =
            alone.map(|own| (own.contrasts.concat(), own.deviations.concat())).unzip();
        Innovations { contrasts, deviations }
    }
}

/// For each column.
struct Innovations {
    contrasts: Vec<Vec<Contrast>>,
    deviations: Vec<Vec<Deviation>>,
}

/// Over columns that go through one filter.
struct Pass<'a> {
    nodes: &'a Nodes<'a, f64>,
    values: &'a [f64],
    columns: Range<usize>,
    /// Whether deviations are wanted, and not contrasts.
    of_rows: bool,
}

/// What the data at and below a node say of it, and one bit for each column that has a value among them.
type Below<const D: usize> = (Message<f64, D>, u32);

impl AtDimension for Pass<'_> {
    type Output = Innovations;

    fn run<const D: usize>(self) -> Innovations {
        let (observed, width) = (&self.nodes.problem.observed, self.columns.len());
        let process = Process::<f64, D>::new(self.nodes, self.values, self.columns.clone());
        let mut below = vec![(Message::unknown(), 0); observed.depths.len()];
        below.iter_mut().enumerate().for_each(|(node, (message, _))| process.observe(node, message));
        for (i, values) in observed.values[self.columns.clone()].iter().enumerate() {
            let nodes = observed.nodes.iter().zip(values);
            nodes.for_each(|(&node, value)| below[node as usize].1 |= u32::from(!value.is_nan()) << i);
        }
        // A coordinate that is only padding needs a reading too, for a message to be a distribution.
        let mut padding = Message::unknown();
        padding.set_readings(|i| (i >= width).then_some(([0.0], 1.0)));
        let distribution = |mut message: Message<f64, D>| {
            message.fuse(&padding, &mut Evidence::new());
            message.normalised()
        };
        let mut found =
            Innovations { contrasts: vec![Vec::new(); width], deviations: vec![Vec::new(); width] };
        for node in (1..below.len()).rev() {
            below[node].0.pull_back(&process.edge(node));
            let (parent, (own, has)) = (observed.tree.parents[node] as usize, below[node]);
            let (before, had) = below[parent];
            below[parent].0.fuse(&own, &mut Evidence::new());
            below[parent].1 |= has;
            if self.of_rows || (has & had).count_ones() as usize != width {
                continue;
            }
            let [one, other, both] = [own, before, below[parent].0].map(distribution);
            for (i, contrasts) in found.contrasts.iter_mut().enumerate() {
                let spread = (one.covariance[(i, i)] + other.covariance[(i, i)]).sqrt();
                let (standardised, depth) = ((one.mean[i] - other.mean[i]) / spread, observed.depths[parent]);
                let contrast = Contrast { standardised, spread, state: both.mean[i], depth };
                contrasts.extend((standardised.is_finite() && spread.is_finite()).then_some(contrast));
            }
        }
        if self.of_rows {
            self.descend(&process, &below, &mut found.deviations);
        }
        found
    }
}

impl Pass<'_> {
    /// Predicts each row from those before it. `below` has what each node tells its parent, and the root itself.
    fn descend<const D: usize>(
        &self,
        process: &Process<'_, f64, D>,
        below: &[Below<D>],
        found: &mut [Vec<Deviation>],
    ) {
        let (observed, root) = (&self.nodes.problem.observed, process.traits.root);
        // A state is `None` while its prior is flat and no data have come.
        let given = |state: Option<Gaussian<f64, D>>, (message, has): &Below<D>| {
            if *has == 0 { state } else { Some(message.posterior(state.as_ref())) }
        };
        let moved = |state: Option<Gaussian<f64, D>>, step: &Transition<f64, D>| {
            state.map(|own| step.push_forward(&own))
        };
        let (mut states, mut means) = (vec![root; below.len()], vec![small::zeros(); below.len()]);
        means[0] = root.unwrap_or_else(|| below[0].0.normalised()).mean;
        for node in 0..below.len() {
            if node > 0 {
                let (parent, edge) = (observed.tree.parents[node] as usize, process.edge(node));
                (states[node], means[node]) = (moved(states[parent], &edge), edge.given(&means[parent]).mean);
                states[parent] = given(states[parent], &below[node]);
            }
            let (mut readings, mut has) = (process.readings(node).peekable(), 0);
            if readings.peek().is_none() {
                continue;
            }
            let mut state = process.hanger(node).map_or(states[node], |hanger| moved(states[node], &hanger));
            for (row, message) in readings {
                let (reading, mut own) = (message.normalised(), 0);
                for (i, column) in self.columns.clone().enumerate() {
                    if observed.values[column][row].is_nan() {
                        continue;
                    }
                    let standardised = state.map_or(f64::NAN, |Gaussian { mean, covariance }| {
                        (reading.mean[i] - mean[i]) / (covariance[(i, i)] + reading.covariance[(i, i)]).sqrt()
                    });
                    found[i].push(Deviation { row, raw: reading.mean[i] - means[node][i], standardised });
                    own |= 1 << i;
                }
                (state, has) = (given(state, &(message, own)), has | own);
            }
            let mut all = Message::unknown();
            process.observe(node, &mut all);
            states[node] = given(states[node], &(all, has));
        }
    }
}
