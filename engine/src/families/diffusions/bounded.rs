//! Data and roots under the bounds of their coordinates.

use rootward_core::bffg::guided::{Boundary, Bounds};
use rootward_core::model::Quantity;

use crate::error::{Error, Result};
use crate::families::observed::{Observed, Units};
use crate::text::quote;

/// An exact value on a bound is a chance, not a density. Its stand-in has this share of the variance of the data.
const STAND_IN_VARIANCE: f64 = 0.01;

/// Refuses exact values of a `noiseless` column that its `bounds` rule out, and marks those on an absorbing one.
pub(super) fn mark_exact_values(
    observed: &mut Observed,
    units: &Units,
    column: usize,
    bounds: Bounds<f64>,
) -> Result<()> {
    let (Bounds { lower, upper, boundary }, is_alone) = (bounds, observed.columns.len() == 1);
    for row in 0..observed.nodes.len() {
        let value = observed.values[column][row];
        if value.is_nan() || observed.error(row, column) > 0.0 || bounds == Bounds::none() {
            continue;
        }
        let is_stuck = boundary == Boundary::Absorbing && (value == lower || value == upper);
        let why = match boundary {
            _ if value < lower || value > upper => "lies beyond its bounds",
            Boundary::Reflecting if !is_alone => {
                "can be reflected, which with several coordinates needs some error in the data"
            }
            _ if is_stuck && !is_alone => {
                "lies on a bound, which with several coordinates needs some error in the data"
            }
            _ if is_stuck => {
                observed.errors.resize(1, vec![0.0; observed.nodes.len()]);
                // At the root there is no step to end there, and the value only says where the path starts.
                let is_root = observed.depths[observed.nodes[row] as usize] == 0.0;
                observed.errors[0][row] =
                    if is_root { 0.0 } else { -STAND_IN_VARIANCE * units.size(Quantity::Variance, None) };
                continue;
            }
            _ => continue,
        };
        let (name, node) = (quote(&observed.columns[column]), observed.name(observed.nodes[row]));
        return Err(Error::input(
            format_args!("{}: the exact value {value} of {name} at {node} {why}", observed.file),
            "Allow for measurement error with <<noise isotropic>> or <<se>>, or change <<bounds>>.",
        ));
    }
    Ok(())
}
