//! The columns that formulas give a density, and those that they take as known inputs.

use super::{Observed, Placed};
use crate::error::Result;
use crate::families::formulas::Compiled;
use crate::text::quote;

impl Observed {
    /// For each node, the last of the `values` of the rows at it or above it. An input holds from its row on.
    pub(crate) fn held(&self, values: &[f64]) -> Vec<f64> {
        let mut held = vec![f64::NAN; self.depths.len()];
        let given = self.nodes.iter().zip(values).filter(|(_, value)| !value.is_nan());
        given.for_each(|(&node, &value)| held[node as usize] = value);
        for node in 1..held.len() {
            if held[node].is_nan() {
                held[node] = held[self.tree.parents[node] as usize];
            }
        }
        held
    }

    /// Gives each row that lacks an input the value that holds there.
    pub(crate) fn fill_inputs(&mut self) {
        for input in 0..self.inputs.len() {
            let held = self.held(&self.inputs[input].values);
            let open =
                self.inputs[input].values.iter_mut().zip(&self.nodes).filter(|(value, _)| value.is_nan());
            open.for_each(|(value, &node)| *value = held[node as usize]);
        }
    }

    /// The responses and then the inputs of one `row`, and its time.
    pub(crate) fn row(&self, row: usize) -> (Vec<f64>, f64) {
        let columns = self.responses.iter().chain(&self.inputs).map(|own| own.values[row]);
        (columns.collect(), self.start + self.depths[self.nodes[row] as usize])
    }

    /// Refuses a response that its law cannot have, or that lacks an input. They are these `columns` of the table.
    pub(crate) fn check_responses(
        &self,
        compiled: &Compiled,
        placed: &Placed,
        columns: &[usize],
    ) -> Result<()> {
        let labels = Vec::from_iter(self.responses.iter().chain(&self.inputs).map(|own| &own.label));
        let needed = Vec::from_iter((0..columns.len()).map(|own| compiled.needed_inputs(own)));
        for (place, (_, row)) in placed.sorted().into_iter().enumerate() {
            let (values, time) = self.row(place);
            for (own, &column) in columns.iter().enumerate().filter(|&(own, _)| !values[own].is_nan()) {
                let lacking = needed[own].iter().find(|&&input| values[input].is_nan());
                let lack = lacking.map(|&input| {
                    (
                        format!("has no {} to go with it", quote(labels[input])),
                        "Fill that cell in, or mark this one as missing.",
                    )
                });
                if let Some((why, remedy)) = lack.or_else(|| compiled.fault(own, &values, time)) {
                    let text = quote(placed.table.text(row, column));
                    return Err(placed.table.error_at(row, column, format_args!("{text} {why}"), remedy));
                }
            }
        }
        Ok(())
    }
}
