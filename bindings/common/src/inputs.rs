//! Data in memory as the engine takes them.

use rootward_engine::read::TreeFile;
use rootward_engine::{Column, Input, Result};

/// Whole `numbers` lose their point, since they may be the names of tips, tracks or states.
pub fn column_of(numbers: Vec<f64>) -> Column {
    if !numbers.iter().all(|own| own.is_nan() || own.fract() == 0.0 && own.abs() < 1e16) {
        return Column::Numbers(numbers);
    }
    Column::Text(
        numbers.iter().map(|own| if own.is_nan() { String::new() } else { own.to_string() }).collect(),
    )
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
