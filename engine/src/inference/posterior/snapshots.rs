//! The hidden states of a guided or augmented chain, at evenly spaced draws.

use rayon::prelude::*;
use rootward_core::infer::{Latent, Target};
use rootward_core::job::Run;
use rootward_core::math::Real;

use crate::families::Problem;
use crate::families::gaussian::TraitProblem;
use crate::inference::diagnostics::Summary;

/// The most states whose convergence is judged.
const MOST_WATCHED: usize = 64;

/// The core's values at one draw, and the state of every node. Those after every step may follow.
/// An augmented chain has its places of change instead.
#[derive(Clone, Debug, Default)]
pub(crate) struct Snapshot<T> {
    pub(crate) values: Vec<T>,
    pub(crate) states: Vec<T>,
}

impl<T: Real> Snapshot<T> {
    pub(crate) fn new(values: &[T], latent: &mut dyn Latent<T>, with_path: bool) -> Self {
        let mut states = latent.states().to_vec();
        if with_path {
            latent.trace(&mut |_, state| states.extend_from_slice(state));
        }
        Self { values: values.into(), states }
    }
}

/// Between half of `capacity` and all of it, however long the chain grows.
#[derive(Clone, Debug)]
pub(crate) struct Snapshots<T> {
    capacity: usize,
    /// Whether the state of every node is followed by that after every step.
    with_paths: bool,
    pub(super) stride: u32,
    pub(crate) taken: Vec<Snapshot<T>>,
}

impl<T: Real> Snapshots<T> {
    pub(super) fn new(capacity: usize, with_paths: bool) -> Self {
        Self { capacity: capacity.next_multiple_of(2), with_paths, stride: 1, taken: Vec::new() }
    }

    /// Whether one is due at the draw with this number, counted from 1.
    pub(super) fn is_due(&self, draw: u32) -> bool {
        self.capacity > 0 && draw.is_multiple_of(self.stride)
    }

    pub(super) fn take(&mut self, run: &mut Run<'_, T>, likelihood: &mut dyn Target<T>) {
        let (values, mut states) = (run.values().to_vec(), Vec::new());
        match likelihood.augmentation() {
            Some(hidden) => {
                hidden.describe(&mut |number| states.push(number));
                self.taken.push(Snapshot { values, states });
            }
            None => self
                .taken
                .extend(run.latent(likelihood).map(|own| Snapshot::new(&values, own, self.with_paths))),
        }
        if self.taken.len() == self.capacity {
            self.taken = std::mem::take(&mut self.taken).into_iter().skip(1).step_by(2).collect();
            self.stride *= 2;
        }
    }
}

/// The summaries of some states that are not known exactly, spread over the tree.
pub(super) fn watched<T: Real>(problem: &dyn Problem, chains: &[&Snapshots<T>]) -> Vec<Summary> {
    if let Some(traits) = problem.downcast::<TraitProblem>().filter(|own| own.edges.is_unknown()) {
        let places = Vec::from_iter(
            chains.iter().map(|chain| chain.taken.iter().map(|own| &own.states[..]).collect()),
        );
        return traits.doubtful_places(&places).par_iter().map(|chains| Summary::of(chains)).collect();
    }
    let all = || chains.iter().flat_map(|chain| &chain.taken).map(|own| &own.states);
    let Some(first) = all().next() else { return Vec::new() };
    let varying: Vec<usize> =
        (0..first.len()).filter(|&cell| all().any(|states| states[cell] != first[cell])).collect();
    let summary = |&cell: &usize| {
        let of_chain =
            |chain: &&Snapshots<T>| chain.taken.iter().map(|own| own.states[cell].to_f64()).collect();
        Summary::of(&chains.iter().map(of_chain).collect::<Vec<_>>())
    };
    varying.iter().step_by(varying.len().div_ceil(MOST_WATCHED).max(1)).map(summary).collect()
}
