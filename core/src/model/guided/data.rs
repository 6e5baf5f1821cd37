//! A whole tree and its observations.

use crate::bffg::guided::{Boundary, Bounds, Root};
use crate::infer::symmetric_index;
use crate::math::slices::at;
use crate::math::{Lanes, Real, small};
use crate::{Error, Result};

/// The data of a [`GuidedModel`](super::GuidedModel).
#[derive(Clone, Copy, Debug, Default)]
pub struct GuidedData<'a, T> {
    /// As a [`Tree`](crate::tree::Tree) takes them.
    pub parents: &'a [u32],
    /// Likewise.
    pub lengths: &'a [T],
    /// The number of steps on the edge above each node.
    pub steps: &'a [u32],
    /// The node of each row, in order. A node may have several.
    pub nodes: &'a [u32],
    /// Each row in turn: the columns, of which NaN marks a missing one, and then the predictors. Under a
    /// [`Response`](super::Response) that is not normal, the columns and their errors are only its first stand-ins.
    pub values: &'a [T],
    /// The squared standard error of each column in each row, or nothing if none are known. A negative one marks an
    /// exact value on an absorbing bound, and is minus the variance of its stand-in.
    pub errors: &'a [T],
    /// What each column is measured from, and last what time is. States are measured likewise.
    pub origins: &'a [T],
    /// For each row, the inputs of each [`Density`](super::Density) in turn; or its level, counted from 0, under a threshold.
    pub row_inputs: &'a [T],
    /// For each node, the known inputs of the drift and the diffusion on the edge above it.
    pub edge_inputs: &'a [T],
    /// The lower and the upper bound of each coordinate, or nothing.
    pub bounds: &'a [[T; 2]],
    /// One bit for each coordinate whose bounds reflect.
    pub reflecting: u8,
    /// One bit for each coordinate whose root is flat, though others have theirs among the values.
    pub flat_roots: u8,
    /// So many last nodes are rows with the `noise` of a response that is not normal. Each has one step.
    pub noise_nodes: u32,
    /// The [`Tabulated::states`](crate::bffg::guided::Tabulated) that guide formulas of one coordinate, or nothing.
    pub grid_states: &'a [T],
    /// The mean of each coordinate and then their [packed](symmetric_index) covariance, in place of the model's root; or
    /// nothing. A job does not hold it.
    pub start: &'a [T],
}

impl<T: Real> GuidedData<'_, T> {
    /// The root that [`start`](Self::start) gives so many `columns`, if any.
    pub(super) fn root<L: Lanes<Real = T>, const D: usize>(&self, columns: usize) -> Option<Root<L, D>> {
        // The coordinates that pad it stay 0.
        let read = |last: usize, place: usize| {
            if last < columns { L::splat(at(self.start, place)) } else { L::zero() }
        };
        let covariance = || small::symmetric(|i, j| read(i.max(j), columns + symmetric_index(columns, i, j)));
        (!self.start.is_empty()).then(|| Root::Normal(small::from_fn(|i, _| read(i, i)), covariance()))
    }

    /// Those of all coordinates, if any has some.
    pub(super) fn bounds<const D: usize>(&self) -> Option<[Bounds<T>; D]> {
        let ends: &[[T; 2]; D] = self.bounds.first_chunk()?;
        Some(core::array::from_fn(|i| {
            let boundary = if u32::from(self.reflecting) >> i & 1 == 1 {
                Boundary::Reflecting
            } else {
                Boundary::Absorbing
            };
            Bounds { lower: ends[i][0], upper: ends[i][1], boundary }
        }))
    }

    pub(super) fn check(&self, columns: usize, predictors: usize, row_inputs: usize) -> Result<()> {
        let cells = |width: usize| self.nodes.len().saturating_mul(width);
        Error::unless_length(cells(columns + predictors), self.values.len())?;
        Error::unless_length(if self.errors.is_empty() { 0 } else { cells(columns) }, self.errors.len())?;
        Error::unless_length(cells(row_inputs), self.row_inputs.len())?;
        Error::unless_length(columns + 1, self.origins.len())?;
        let last = self.nodes.last().map_or(0, |&node| node as usize);
        let in_order = self.nodes.iter().zip(self.nodes.iter().skip(1)).all(|(one, next)| one <= next);
        if in_order && last < self.parents.len() { Ok(()) } else { Err(Error::Tree { node: last }) }
    }
}
