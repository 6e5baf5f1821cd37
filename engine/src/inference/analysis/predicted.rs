//! What the model predicts for data that are not normal.

use rootward_core::random::{Purpose, Stream};

use crate::families::{Cells, Problem};

/// So many new values of each tell the ends of their 95% interval well enough to be drawn.
const REPLICATES: usize = 400;
/// With many rows there are fewer, down to a tenth.
const BUDGET: usize = 2_000_000;

/// For each response and each row, the mean of new values, and the ends of their 95% interval. Each of the `draws` has
/// the core's values, and the states of all nodes.
pub(super) fn predict(problem: &dyn Problem, draws: &[(Vec<f64>, Cells)], seed: u64) -> Vec<Vec<[f64; 3]>> {
    let Some(observed) = problem.observed().filter(|own| !own.responses.is_empty() && !draws.is_empty())
    else {
        return Vec::new();
    };
    let (stream, count) = (
        &mut Stream::new(seed, 0, Purpose::Simulation),
        (BUDGET / problem.cells().max(1)).clamp(REPLICATES / 10, REPLICATES),
    );
    let replicates = Vec::from_iter(
        (0..count)
            .map(|own| &draws[own * draws.len() / count])
            .map(|(values, states)| problem.predict(values, states, stream)),
    );
    let summary = |column: usize, row: usize| {
        let mut values =
            Vec::from_iter(replicates.iter().map(|own| own[column][row]).filter(|own| !own.is_nan()));
        values.sort_by(f64::total_cmp);
        let at = |rank: usize| values.get(rank).copied().unwrap_or(f64::NAN);
        [
            values.iter().sum::<f64>() / values.len() as f64,
            at(values.len() / 40),
            at(values.len().saturating_sub(1 + values.len() / 40)),
        ]
    };
    (0..observed.responses.len())
        .map(|column| (0..observed.nodes.len()).map(|row| summary(column, row)).collect())
        .collect()
}
