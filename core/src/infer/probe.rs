//! Many evaluations of a target, in batches.

use super::Target;
use crate::math::Real;
use crate::math::slices::{copy, part, part_mut};
use crate::{Arena, Result};

/// Room for one batch of points and their densities.
#[derive(Debug)]
pub(super) struct Probe<'a, T> {
    points: &'a mut [T],
    densities: &'a mut [T],
}

impl<'a, T: Real> Probe<'a, T> {
    pub(super) const fn room(dimension: usize, batch: usize) -> usize {
        batch * (dimension + 1)
    }

    pub(super) fn new(dimension: usize, batch: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        Ok(Self { points: arena.take(batch * dimension)?, densities: arena.take(batch)? })
    }

    /// For each index below `count`: lets `displace` move a copy of `origin`, and tells `receive`
    /// the log density there. The order is that of the indices, whatever the batch.
    pub(super) fn around(
        &mut self,
        target: &mut dyn Target<T>,
        origin: &[T],
        count: usize,
        displace: &mut dyn FnMut(usize, &mut [T]),
        receive: &mut dyn FnMut(usize, T),
    ) {
        let (dimension, batch) = (origin.len(), self.densities.len().max(1));
        let mut first = 0;
        while first < count {
            let size = batch.min(count - first);
            for index in 0..size {
                let point = part_mut(self.points, index * dimension, dimension);
                copy(point, origin);
                displace(first + index, point);
            }
            let densities = part_mut(self.densities, 0, size);
            target.log_densities(part(self.points, 0, size * dimension), densities);
            for (index, density) in densities.iter().enumerate() {
                receive(first + index, density.or_impossible());
            }
            first += size;
        }
    }
}
