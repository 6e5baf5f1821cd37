//! The fitted values and the residuals of a linear Gaussian model.

use serde::Serialize;

use crate::families::Problem;
use crate::families::gaussian::{Deviation, Nodes};
use crate::text::{Tabulated, significant};

/// One value of one trait, beside the model.
#[derive(Clone, Debug, Serialize)]
pub struct Residual {
    /// Of its tip; or its time.
    pub name: String,
    /// The trait.
    pub column: String,
    /// As it is modelled.
    pub value: f64,
    /// Its mean under the model: the intercept and the effect of the predictors.
    pub fitted: f64,
    /// The value less that.
    pub residual: f64,
    /// Its distance from what the values before it in the tree predict, in standard deviations.
    pub standardised: f64,
}

impl Residual {
    /// The names of its fields, in their order.
    pub const FIELDS: &[&str] = &["name", "column", "value", "fitted", "residual", "standardised"];
}

/// Those at the core's `values`, trait by trait in the order of the tree, if the model has any.
pub(crate) fn residuals(problem: &dyn Problem, values: &[f64]) -> Option<Vec<Residual>> {
    let (observed, nodes) = (problem.observed()?, Nodes::new(problem.downcast()?));
    let of_column = |(column, deviations): (usize, Vec<Deviation>)| {
        deviations.into_iter().map(move |Deviation { row, raw, standardised }| {
            let (name, value) =
                (observed.tree.names[observed.nodes[row] as usize].clone(), observed.values[column][row]);
            Residual {
                name,
                column: observed.columns[column].clone(),
                value,
                fitted: value - raw,
                residual: raw,
                standardised,
            }
        })
    };
    Some(
        nodes
            .deviations(values, 0..observed.columns.len())
            .into_iter()
            .enumerate()
            .flat_map(of_column)
            .collect(),
    )
}

pub(super) fn residual_table(residuals: &[Residual]) -> Tabulated {
    let row = |Residual { name, column, value, fitted, residual, standardised }: &Residual| {
        let numbers = [
            significant(*value, 6),
            significant(*fitted, 6),
            significant(*residual, 4),
            significant(*standardised, 3),
        ];
        [name.clone(), column.clone()].into_iter().chain(numbers).collect()
    };
    Tabulated { header: Residual::FIELDS, rows: residuals.iter().map(row).collect() }
}
