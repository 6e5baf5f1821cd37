//! The mean and the variance of every node's state, at one parameter point in each vector lane.

use std::ops::Range;

use rootward_core::bffg::{Evidence, Gaussian, Message};
use rootward_core::math::small::At;
use rootward_core::math::{Lanes, Real};
use rootward_core::model::{AtDimension, at_dimension};

use super::nodes::{Nodes, Process};
use crate::error::Result;
use crate::families::{Cells, impossible};
use crate::lanes::{Float, WithLanes};

/// The most bytes of messages in lanes. Larger trees take their points one by one.
const MOST_BYTES: usize = 1 << 29;

/// The means and the variances at each of some `points`, measured as the core does.
pub(super) struct Smoothing<'a, T> {
    pub(super) nodes: &'a Nodes<'a, T>,
    pub(super) points: &'a [&'a [T]],
}

impl<T: Float> WithLanes<T> for Smoothing<'_, T> {
    type Output = Result<Vec<[Cells; 2]>>;

    /// More columns than a matrix holds are complete and free of noise, and then no column's mean or
    /// variance depends on another's data.
    fn run<L: Lanes<Real = T>>(self) -> Self::Output {
        let Self { nodes, points } = self;
        let columns = nodes.problem.observed.columns.len();
        let joint = at_dimension(columns, Width).filter(|_| nodes.problem.model.is_correlated());
        let length = nodes.inner * joint.unwrap_or(Message::<T, 1>::WIDTH);
        if L::WIDTH > 1 && (points.len() == 1 || length * size_of::<L>() > MOST_BYTES) {
            return self.run::<T>();
        }
        let cells = || vec![0.0; nodes.places.len() * columns];
        let (mut parts, slots) =
            (Vec::from_iter(points.iter().map(|_| [cells(), cells()])), &mut vec![L::zero(); length]);
        for (points, parts) in points.chunks(L::WIDTH).zip(parts.chunks_mut(L::WIDTH)) {
            let in_lanes = |index| L::from_fn(|lane| points[lane.min(points.len() - 1)][index]);
            let values = &Vec::from_iter((0..points[0].len()).map(in_lanes));
            let is_possible = match joint {
                Some(_) => {
                    at_dimension(columns, Sweeps { nodes, values, columns: 0..columns, slots, parts })
                        == Some(true)
                }
                None => (0..columns)
                    .all(|own| Sweeps { nodes, values, columns: own..own + 1, slots, parts }.run::<1>()),
            };
            if !is_possible {
                return Err(impossible());
            }
        }
        Ok(parts)
    }
}

struct Width;

impl AtDimension for Width {
    type Output = usize;

    fn run<const D: usize>(self) -> usize {
        Message::<f64, D>::WIDTH
    }
}

/// Up and down the tree, for columns that go through one filter.
struct Sweeps<'a, L: Lanes> {
    nodes: &'a Nodes<'a, L::Real>,
    values: &'a [L],
    columns: Range<usize>,
    /// For each inner node its message, and later its state. A tip's message is cheaper to make twice.
    slots: &'a mut [L],
    parts: &'a mut [[Cells; 2]],
}

impl<L: Lanes<Real: Float>> AtDimension for Sweeps<'_, L> {
    /// Whether the data have a density at every point.
    type Output = bool;

    #[inline(never)]
    fn run<const D: usize>(mut self) -> bool {
        L::vectorize(
            #[inline(always)]
            || self.sweep::<D>().is_some(),
        )
    }
}

impl<L: Lanes<Real: Float>> Sweeps<'_, L> {
    #[inline(always)]
    fn sweep<const D: usize>(&mut self) -> Option<()> {
        let (nodes, process) =
            (self.nodes, Process::<L, D>::new(self.nodes, self.values, self.columns.clone()));
        let (parents, mut evidence) = (&nodes.problem.observed.tree.parents, Evidence::new());
        let [own, above] = &mut [Message::unknown(); 2];
        // A slot is read only once it is filled, since the first touch would wait for memory.
        let mut is_filled = vec![false; parents.len()];
        for node in (1..parents.len()).rev() {
            let parent = parents[node] as usize;
            self.message(&process, node, is_filled[node], own)?;
            own.pull_back(&process.edge(node));
            self.message(&process, parent, std::mem::replace(&mut is_filled[parent], true), above)?;
            above.fuse(own, &mut evidence);
            above.store(self.slot::<D>(parent)?)?;
        }
        self.message(&process, 0, is_filled[0], own)?;
        let log_likelihood = own.log_marginal(process.traits.root.as_ref(), evidence);
        (0..L::WIDTH).all(|lane| log_likelihood.lane(lane).is_finite()).then_some(())?;
        self.write(0, &own.posterior(process.traits.root.as_ref()));
        for node in 1..parents.len() {
            self.message(&process, node, is_filled[node], own)?;
            let parent = Gaussian::load(self.slot::<D>(parents[node] as usize)?);
            self.write(node, &process.edge(node).guide(own).push_forward(&parent));
        }
        Some(())
    }

    #[inline(always)]
    fn slot<const D: usize>(&mut self, node: usize) -> Option<&mut [L]> {
        self.slots.get_mut(self.nodes.places[node]? as usize * Message::<L, D>::WIDTH..)
    }

    #[inline(always)]
    fn message<const D: usize>(
        &mut self,
        process: &Process<'_, L, D>,
        node: usize,
        is_filled: bool,
        message: &mut Message<L, D>,
    ) -> Option<()> {
        match self.slot::<D>(node).filter(|_| is_filled) {
            Some(slot) => message.load(slot)?,
            None => process.observe(node, message),
        }
        Some(())
    }

    #[inline(always)]
    fn write<const D: usize>(&mut self, node: usize, state: &Gaussian<L, D>) {
        if let Some(slot) = self.slot::<D>(node) {
            state.store(slot);
        }
        let first = node * self.nodes.problem.observed.columns.len();
        for (i, column) in self.columns.clone().enumerate().take(D) {
            let (mean, variance) = (state.mean[i], state.covariance[At(i, i)].max(L::zero()));
            for (lane, [means, variances]) in self.parts.iter_mut().enumerate().take(L::WIDTH) {
                (means[first + column], variances[first + column]) =
                    (mean.lane(lane).to_f64(), variance.lane(lane).to_f64());
            }
        }
    }
}
