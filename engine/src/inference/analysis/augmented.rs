//! The hidden states where the places of change are sampled: by a smoother, at draws of those and of the parameters.

use std::ops::Range;

use rayon::prelude::*;
use rootward_core::random::{Purpose, Stream};

use super::hidden::{HiddenStates, Unsummarised};
use super::parts::{Maker, Parts};
use super::thinning::spaced;
use crate::error::Result;
use crate::families::gaussian::{Nodes, TraitProblem};
use crate::families::{Precision, Smoother};
use crate::inference::posterior::Snapshot;

/// From `count` of the `snapshots`, with so many `joint_draws`. What is said of the edges is from all of them.
pub(super) fn by_augmenting<'p, T: Precision>(
    problem: &'p TraitProblem,
    snapshots: Vec<Snapshot<T>>,
    [count, joint_draws]: [usize; 2],
    seed: u64,
) -> Result<Unsummarised<'p>> {
    let edges =
        problem.edge_states(&Vec::from_iter(snapshots.iter().map(|own| [&own.values[..], &own.states])));
    let draw = |(number, index): (usize, usize)| {
        let (values, painting) = problem.painted(&snapshots[index].values, &snapshots[index].states);
        Nodes::new(problem)
            .with_painting(&painting)
            .draw(&values, &mut Stream::new(seed, number as u32, Purpose::Simulation))
    };
    let draws = Vec::from_iter(spaced(snapshots.len(), joint_draws))
        .into_par_iter()
        .enumerate()
        .map(draw)
        .collect::<Result<_>>()?;
    let chosen = Vec::from_iter(
        spaced(snapshots.len(), count.min(snapshots.len())).map(|index| snapshots[index].clone()),
    );
    let hidden = HiddenStates {
        averaged_draws: chosen.len(),
        draws,
        edges: Some(edges),
        ..HiddenStates::blank(problem)
    };
    let smooth = move |index: usize| {
        let (values, painting) = problem.painted(&chosen[index].values, &chosen[index].states);
        Nodes::new(problem).with_painting(&painting).smooth(&values)
    };
    let make = Box::new(move |indices: Range<usize>| indices.map(&smooth).collect());
    let parts =
        Parts::new(Maker { count: hidden.averaged_draws, batch: 1, make }, hidden.graph.observed.len())?;
    Ok((hidden, parts))
}
