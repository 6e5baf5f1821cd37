//! Data in memory as the engine takes them.

use rootward_engine::read::TreeFile;
use rootward_engine::{Column, Input, Result};

/// Whole `numbers` lose their point, since they may be the names of tips, tracks or states.
pub fn column_of(numbers: Vec<f64>) -> Column {
    let present = || numbers.iter().filter(|own| !own.is_nan());
    if !present().all(|own| own.fract() == 0.0 && own.abs() < 1e16) {
        Column::Numbers(numbers)
    } else if present().all(|own| own.is_sign_positive() && *own <= usize::MAX as f64) {
        Column::Whole(numbers.iter().map(|own| (!own.is_nan()).then_some(*own as usize)).collect())
    } else {
        Column::Text(
            numbers.iter().map(|own| if own.is_nan() { String::new() } else { own.to_string() }).collect(),
        )
    }
}

/// Those of the first tree, in the order in which it is written.
pub fn tip_names(trees: Input) -> Result<Vec<String>> {
    let tree = TreeFile::open(trees)?.tree_allowing_negative_edges(0)?;
    Ok(tree
        .is_tip()
        .into_iter()
        .zip(tree.names)
        .filter_map(|(is_tip, name)| is_tip.then_some(name))
        .collect())
}
