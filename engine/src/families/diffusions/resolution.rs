//! Exact data near a place where the noise vanishes.
//!
//! Until a step is so short that the noise changes little along it, Euler's error falls far more slowly than the step, and
//! trials that assume otherwise would call it small.

use super::DiffusionProblem;
use crate::families::formulas::Leaves;
use crate::families::guiding::Steps;
use crate::families::observed::noiseless_columns;

/// One standard deviation of a step from a value, the noise may be so many times as great.
const MOST_GROWTH: f64 = 2.0;
/// Each value beyond that moves the posterior of n by about 1/√n standard deviations. They may add up to this.
const TOLERANCE: f64 = 0.2;

impl DiffusionProblem {
    /// The standard deviation that a formula of one coordinate gains in unit time, at the core's `values`.
    pub(super) fn noise_at(&self, values: &[f64], row: usize, state: f64) -> f64 {
        let (columns, time) = self.observed.row(row);
        self.compiled.noise(Leaves { state: &[state], time, columns: &columns, parameters: values })
    }

    /// Whether these `steps` are short enough for that, at the core's `values`.
    pub(crate) fn resolves(&self, steps: Steps, values: &[f64]) -> bool {
        let observed = &self.observed;
        let is_plain =
            self.has_formulas() && observed.columns.len() == 1 && self.compiled.has_varying_noise();
        if !is_plain || noiseless_columns(self.model.noise(), 1, &self.parameters).is_empty() {
            return true;
        }
        let counts = steps.on(&observed.tree);
        let is_unresolved = |&row: &usize| {
            let (node, value) = (observed.nodes[row] as usize, observed.values[0][row]);
            let noise = self.noise_at(values, row, value);
            let reach = noise * (observed.tree.lengths[node] / f64::from(counts[node])).sqrt();
            observed.error(row, 0) == 0.0
                && [value - reach, value + reach]
                    .iter()
                    .any(|&own| self.noise_at(values, row, own) > MOST_GROWTH * noise)
        };
        (0..observed.nodes.len()).filter(is_unresolved).count() as f64
            <= TOLERANCE * (observed.cells() as f64).sqrt()
    }
}
