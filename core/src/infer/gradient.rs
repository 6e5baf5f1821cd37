//! From the gradient of a likelihood by its values to that of the posterior by its coordinates.

use super::parameter::Role;
use super::{Coordinates, Parameter, Parameters, Target};
use crate::Arena;
use crate::math::Real;
use crate::math::slices::{at, copy, part, part_mut, put};

impl<T: Real> Parameters<'_, T> {
    /// The elements that [`Posterior::with_gradient`](super::Posterior::with_gradient) takes.
    pub fn gradient_room(&self) -> usize {
        2 * self.elements.len() + self.free() + (self.covariances.len() + 1) * self.scratch()
    }

    /// As [`Target::gradient`], for the posterior under `likelihood`.
    #[inline(never)]
    pub(super) fn differentiate(
        &self,
        likelihood: &mut dyn Target<T>,
        point: &[T],
        gradient: &mut [T],
        storage: &mut [T],
    ) -> Option<T> {
        let (all, stride, mut arena) = (self.elements.len(), self.scratch(), Arena::new(storage));
        let [values, by_values, sheared, scratch] =
            [all, all, self.free(), stride].map(|length| arena.take(length).ok());
        let (values, by_values, sheared, scratch, kept) =
            (values?, by_values?, sheared?, scratch?, arena.rest());
        copy(sheared, point);
        let log_prior = self.coordinates.apply(sheared)
            + Self { coordinates: Coordinates::default(), ..*self }
                .constrain_apart(sheared, values, kept, stride, true);
        if !log_prior.is_finite() {
            return Some(-T::INFINITY);
        }
        let log_likelihood = likelihood.gradient(values, by_values)?;

        let untie = |by_values: &mut [T]| {
            self.elements.iter().enumerate().for_each(|(index, own)| own.pass_to_source(index, by_values));
        };
        untie(by_values);
        let mut scale_end = self.scales.len();
        for (place, matrix) in self.covariances.iter().enumerate().rev().filter(|_| cfg!(feature = "dim-2")) {
            scale_end = scale_end.checked_sub(matrix.scale_length())?;
            let scale = part(self.scales, scale_end, matrix.scale_length());
            matrix.pull_back(
                self.elements,
                scale,
                values,
                by_values,
                part_mut(kept, place * stride, stride),
                scratch,
            )?;
            untie(by_values);
        }
        let is_pooled =
            |own: &Parameter<T>| cfg!(feature = "mk") && own.role == Role::Free && own.prior.is_of_mean();
        let mut pooled = self.elements.iter().zip(&*values).filter(|(own, _)| is_pooled(own));
        let by_pooled = pooled.next().map_or(T::zero(), |(first, &value)| {
            let (sum, count) = pooled.fold((value, 1), |(sum, count), (_, &value)| (sum + value, count + 1));
            first.prior.derivative_of_sum(sum, count)
        });
        let free = self.elements.iter().enumerate().rev().filter(|(_, own)| own.is_free());
        for ((index, own), (derivative, &coordinate)) in free.zip(gradient.iter_mut().zip(&*sheared).rev()) {
            *derivative = at(by_values, index);
            if own.role == Role::Free {
                *derivative +=
                    if is_pooled(own) { by_pooled } else { own.prior.derivative(at(values, index)) };
                if own.is_above {
                    put(by_values, own.source as usize, at(by_values, own.source as usize) + *derivative);
                }
                let (slope, of_log_slope) = own.slopes(coordinate);
                *derivative = *derivative * slope + of_log_slope;
            }
        }
        self.coordinates.pull_back(point, sheared, gradient);
        Some((log_prior + log_likelihood).or_impossible())
    }
}
