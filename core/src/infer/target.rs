//! What a sampler samples.

use super::Latent;
use crate::math::Real;
use crate::math::slices::{part, part_mut};

/// A log density, up to a constant.
///
/// A point outside the support has density minus infinity. Samplers treat NaN the same way.
pub trait Target<T: Real> {
    /// The number of coordinates of a point.
    fn dimension(&self) -> usize;

    /// The log density at `point`.
    fn log_density(&mut self, point: &[T]) -> T;

    /// How many points [`log_densities`](Self::log_densities) handles at about the cost of one.
    /// It changes the speed of a run and the room it needs, never its result.
    fn batch(&self) -> usize {
        1
    }

    /// The log density at each of `points`, which lie end to end: the very bits of
    /// [`log_density`](Self::log_density).
    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        let dimension = self.dimension();
        for (index, density) in densities.iter_mut().enumerate() {
            *density = self.log_density(part(points, index * dimension, dimension));
        }
    }

    /// Writes the `gradient` of the log density at `point`, and returns that density, to within
    /// rounding. Where there is no density, the gradient may be anything. `None` if the target has none.
    fn gradient(&mut self, point: &[T], gradient: &mut [T]) -> Option<T> {
        let _ = (point, gradient);
        None
    }

    /// The very bits of [`gradient`](Self::gradient) at each of `points`. Points and their gradients
    /// lie end to end, and a [`batch`](Self::batch) costs about as much as one.
    fn gradients(&mut self, points: &[T], gradients: &mut [T], densities: &mut [T]) -> Option<()> {
        gradients_in_turn(self, points, gradients, densities)
    }

    /// The innovations that the density also depends on, if it has any. It must then be sampled
    /// through a [`Pcn`](super::Pcn).
    fn latent(&mut self) -> Option<&mut dyn Latent<T>> {
        None
    }

    /// The hidden state that the density also depends on, if it has one. A [`Run`](crate::job::Run) samples both.
    #[cfg(feature = "augmented")]
    fn augmentation(&mut self) -> Option<&mut dyn super::Augmentation<T>> {
        None
    }
}

impl<T: Real, M: Target<T> + ?Sized> Target<T> for &mut M {
    fn dimension(&self) -> usize {
        (**self).dimension()
    }

    fn log_density(&mut self, point: &[T]) -> T {
        (**self).log_density(point)
    }

    fn batch(&self) -> usize {
        (**self).batch()
    }

    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        (**self).log_densities(points, densities);
    }

    fn gradient(&mut self, point: &[T], gradient: &mut [T]) -> Option<T> {
        (**self).gradient(point, gradient)
    }

    fn gradients(&mut self, points: &[T], gradients: &mut [T], densities: &mut [T]) -> Option<()> {
        (**self).gradients(points, gradients, densities)
    }

    fn latent(&mut self) -> Option<&mut dyn Latent<T>> {
        (**self).latent()
    }

    #[cfg(feature = "augmented")]
    fn augmentation(&mut self) -> Option<&mut dyn super::Augmentation<T>> {
        (**self).augmentation()
    }
}

/// [`Target::gradients`], one point at a time.
pub(super) fn gradients_in_turn<T: Real>(
    target: &mut (impl Target<T> + ?Sized),
    points: &[T],
    gradients: &mut [T],
    densities: &mut [T],
) -> Option<()> {
    let dimension = target.dimension();
    for (index, density) in densities.iter_mut().enumerate() {
        let start = index * dimension;
        *density = target.gradient(part(points, start, dimension), part_mut(gradients, start, dimension))?;
    }
    Some(())
}

/// The log density of a target whose own work is done in batches.
pub(super) fn batch_of_one<T: Real>(target: &mut impl Target<T>, point: &[T]) -> T {
    let mut density = [T::NAN];
    target.log_densities(point, &mut density);
    density[0]
}

/// A closure as a [`Target`].
#[derive(Clone, Copy, Debug)]
pub struct FnTarget<F> {
    dimension: usize,
    log_density: F,
}

impl<F> FnTarget<F> {
    /// The target whose log density at a point of `dimension` coordinates is `log_density(point)`.
    pub fn new<T: Real>(dimension: usize, log_density: F) -> Self
    where
        F: FnMut(&[T]) -> T,
    {
        Self { dimension, log_density }
    }
}

impl<T: Real, F: FnMut(&[T]) -> T> Target<T> for FnTarget<F> {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn log_density(&mut self, point: &[T]) -> T {
        (self.log_density)(point)
    }
}
