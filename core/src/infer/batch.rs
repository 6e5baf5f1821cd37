//! A likelihood of values, evaluated at points that stand for them.

use super::{Parameters, Target};
use crate::math::Real;
use crate::math::slices::{part, part_mut};
use crate::{Arena, Result};

/// Writes the values at a point, with scratch to use. Returns what to add to their log-likelihood.
pub(super) type ToValues<'m, T> = &'m dyn Fn(&[T], &mut [T], &mut [T]) -> T;

/// Room for the values of one batch of points.
#[derive(Debug)]
pub(super) struct Batch<'a, T> {
    values: &'a mut [T],
    log_likelihoods: &'a mut [T],
    scratch: &'a mut [T],
    free: usize,
    all: usize,
}

impl<'a, T: Real> Batch<'a, T> {
    pub(super) fn room(parameters: &Parameters<'_, T>, size: usize) -> usize {
        size * (parameters.elements.len() + 1) + parameters.scratch()
    }

    pub(super) fn new(parameters: &Parameters<'_, T>, size: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let (free, all) = (parameters.free(), parameters.elements.len());
        arena.require(Self::room(parameters, size))?;
        Ok(Self {
            values: arena.take(size * all)?,
            log_likelihoods: arena.take(size)?,
            scratch: arena.take(parameters.scratch())?,
            free,
            all,
        })
    }

    pub(super) fn reborrow(&mut self) -> Batch<'_, T> {
        Batch { values: self.values, log_likelihoods: self.log_likelihoods, scratch: self.scratch, ..*self }
    }

    pub(super) fn size(&self) -> usize {
        self.log_likelihoods.len()
    }

    pub(super) fn values(&mut self, point: &[T], to_values: ToValues<'_, T>) -> &[T] {
        to_values(point, self.values, self.scratch);
        part(self.values, 0, self.all)
    }

    pub(super) fn evaluate(
        &mut self,
        likelihood: &mut dyn Target<T>,
        to_values: ToValues<'_, T>,
        points: &[T],
        densities: &mut [T],
    ) {
        let (free, all, size) = (self.free, self.all, self.size().max(1));
        for (round, densities) in densities.chunks_mut(size).enumerate() {
            // Points that are ruled out already are left out: the likelihood never sees them.
            let mut possible = 0;
            for (index, density) in densities.iter_mut().enumerate() {
                let point = part(points, (round * size + index) * free, free);
                *density = to_values(point, part_mut(self.values, possible * all, all), self.scratch)
                    .or_impossible();
                possible += usize::from(density.is_finite());
            }
            let likelihoods = part_mut(self.log_likelihoods, 0, possible);
            likelihood.log_densities(part(self.values, 0, possible * all), likelihoods);
            for (density, &likelihood) in
                densities.iter_mut().filter(|term| term.is_finite()).zip(&*likelihoods)
            {
                *density = (*density + likelihood).or_impossible();
            }
        }
    }
}
