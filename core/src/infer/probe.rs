//! Many evaluations of a target, in batches.

use super::Target;
use super::frame::Frame;
use crate::math::Real;
use crate::math::slices::{at, copy, part, part_mut, put};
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

    /// Writes the `slopes` along the axes at `origin`, by central differences, and tells `receive` the
    /// curvature and the density ahead. Returns the log density there, which joins the batch unless it is `known`.
    pub(super) fn along_axes(
        &mut self,
        target: &mut dyn Target<T>,
        (frame, origin): (&Frame<'_, T>, &[T]),
        (known, reach): (Option<T>, T),
        slopes: &mut [T],
        receive: &mut dyn FnMut(usize, T, T),
    ) -> T {
        let (first, mut middle) = (usize::from(known.is_none()), known.unwrap_or(T::NAN));
        let side = |index: usize| index.checked_sub(first).map(|side| (side / 2, side % 2 == 0));
        self.around(
            target,
            origin,
            first + 2 * frame.dimension(),
            &mut |index, point| {
                if let Some((axis, ahead)) = side(index) {
                    frame.slide(point, axis, if ahead { reach } else { -reach });
                }
            },
            &mut |index, density| match side(index) {
                None => middle = density,
                Some((axis, true)) => put(slopes, axis, density),
                Some((axis, false)) => {
                    let ahead = at(slopes, axis);
                    let (rise, fall) = (ahead - middle, middle - density);
                    put(slopes, axis, (rise + fall) / (reach + reach));
                    receive(axis, (fall - rise) / (reach * reach), ahead);
                }
            },
        );
        middle
    }
}
