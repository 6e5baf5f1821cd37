//! Exact observations with no distance between them, which have no density.

use rootward_core::model::Span;
use rootward_core::model::gaussian::RootKind;

use super::Observed;
use crate::error::{Error, Result};
use crate::parameters::ParameterTable;
use crate::text::quote;

/// The place of each node. Those that only edges of length 0 separate are one place, named by the
/// topmost. If each node has `own_variance` in proportion to its depth, only those at depth 0 coincide.
pub(super) fn places(observed: &Observed, own_variance: bool) -> Vec<u32> {
    let tree = &observed.tree;
    let mut places: Vec<u32> = (0..tree.parents.len() as u32).collect();
    let coincides =
        |&node: &usize| tree.lengths[node] == 0.0 && !(own_variance && observed.depths[node] > 0.0);
    for node in (1..places.len()).filter(coincides) {
        places[node] = places[tree.parents[node] as usize];
    }
    places
}

/// Those of so many `columns` whose `noise` is absent, or fixed at 0.
pub(crate) fn noiseless_columns(noise: Span, columns: usize, table: &ParameterTable) -> Vec<usize> {
    let is_zero = |index| table.constant(index) == Some(0.0);
    (0..columns).filter(|&column| noise.index(column, column).is_none_or(is_zero)).collect()
}

/// Refuses a column without noise in which two exact values, or one and the root, are at one place.
pub(crate) fn check(observed: &Observed, column: usize, root: RootKind, own_variance: bool) -> Result<()> {
    let places = places(observed, own_variance);
    let mut occupants = vec![None; places.len()];
    let trait_name = quote(&observed.columns[column]);
    let root_name = if observed.columns.len() > 1 { format!("root[{}]", column + 1) } else { "root".into() };
    let remedy = "Allow for measurement error with <<noise isotropic>> or <<se>>";
    for (observation, &node) in observed.nodes.iter().enumerate() {
        if observed.values[column][observation].is_nan() || observed.error(observation, column) != 0.0 {
            continue;
        }
        let (place, name) = (places[node as usize], observed.name(node));
        return Err(match occupants[place as usize].replace(node) {
            Some(other) if other == node => Error::input(
                format_args!("{name} has several rows with an exact value of {trait_name}"),
                format_args!("{remedy}, or keep one row."),
            ),
            Some(other) => Error::input(
                format_args!(
                    "{} and {name} are at distance 0 in the tree, so exact values of {trait_name} at both have no density",
                    observed.name(other)
                ),
                format_args!("{remedy}, or leave one of them out."),
            ),
            None if place == 0 && root == RootKind::Parameter => Error::input(
                format_args!(
                    "{name} is at distance 0 from the root, so its exact value of {trait_name} has no density"
                ),
                format_args!(
                    "{remedy}, or give {root_name} no value or prior, so that it is integrated out."
                ),
            ),
            None => continue,
        });
    }
    Ok(())
}
