//! Prior times likelihood.

use super::batch::Batch;
use super::target::batch_of_one;
use super::{Latent, Parameters, Target};
use crate::math::Real;
use crate::{Arena, Error, Result};

/// The posterior density of [`Parameters`] on their unconstrained coordinates, given a likelihood
/// `M` of their values.
///
/// ```
/// use rootward_core::Arena;
/// use rootward_core::infer::{FnTarget, Parameter, Parameters, Posterior, Prior, Target};
///
/// // One observation, 2, from a normal with an unknown mean and variance 1.
/// let likelihood = FnTarget::new(1, |mean: &[f64]| -0.5 * (2.0 - mean[0]) * (2.0 - mean[0]));
/// let list = [Parameter::free(Prior::normal(0.0, 1.0)?)];
/// let mut storage = [0.0; 2];
/// let mut posterior = Posterior::new(Parameters::new(&list)?, likelihood, &mut Arena::new(&mut storage))?;
/// assert_eq!(posterior.log_density(&[0.5]), posterior.log_density(&[1.5]));
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Posterior<'a, T: Real, M> {
    parameters: Parameters<'a, T>,
    likelihood: M,
    batch: Batch<'a, T>,
    /// Empty, unless it is to have a gradient.
    gradient_storage: &'a mut [T],
}

impl<T: Real> Parameters<'_, T> {
    /// The elements that a [`Posterior`] takes, for a likelihood with this [`Target::batch`].
    pub fn posterior_room(&self, batch: usize) -> usize {
        Batch::room(self, batch)
    }
}

impl<'a, T: Real, M: Target<T>> Posterior<'a, T, M> {
    /// Takes [`Parameters::posterior_room`] elements.
    pub fn new(parameters: Parameters<'a, T>, likelihood: M, arena: &mut Arena<'a, T>) -> Result<Self> {
        Error::unless_length(likelihood.dimension(), parameters.elements.len())?;
        let batch = Batch::new(&parameters, likelihood.batch().max(1), arena)?;
        Ok(Self { batch, parameters, likelihood, gradient_storage: &mut [] })
    }

    /// The same with a gradient, if the likelihood has one. Takes [`Parameters::gradient_room`] elements.
    pub fn with_gradient(self, arena: &mut Arena<'a, T>) -> Result<Self> {
        Ok(Self { gradient_storage: arena.take(self.parameters.gradient_room())?, ..self })
    }
}

impl<'a, T: Real, M> Posterior<'a, T, M> {
    /// Its storage, to [`lend`](Self::lend) to likelihoods like the one that it had.
    pub(crate) fn without_likelihood(self) -> Posterior<'a, T, ()> {
        let Self { parameters, batch, gradient_storage, .. } = self;
        Posterior { parameters, likelihood: (), batch, gradient_storage }
    }

    pub(crate) fn lend<N>(&mut self, likelihood: N) -> Posterior<'_, T, N> {
        let Self { parameters, batch, gradient_storage, .. } = self;
        Posterior { parameters: *parameters, likelihood, batch: batch.reborrow(), gradient_storage }
    }

    /// The values of all parameters at `point`.
    pub fn values(&mut self, point: &[T]) -> &[T] {
        self.batch
            .values(point, &|point, values, scratch| self.parameters.transform(point, values, scratch, false))
    }
}

impl<T: Real, M: Target<T>> Target<T> for Posterior<'_, T, M> {
    fn dimension(&self) -> usize {
        self.parameters.free()
    }

    fn log_density(&mut self, point: &[T]) -> T {
        batch_of_one(self, point)
    }

    fn batch(&self) -> usize {
        self.batch.size()
    }

    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        let Self { parameters, likelihood, batch, .. } = self;
        batch.evaluate(
            likelihood,
            &|point, values, scratch| parameters.constrain(point, values, scratch),
            points,
            densities,
        );
    }

    fn gradient(&mut self, point: &[T], gradient: &mut [T]) -> Option<T> {
        let Self { parameters, likelihood, gradient_storage, .. } = self;
        cfg!(feature = "nuts")
            .then(|| parameters.differentiate(likelihood, point, gradient, gradient_storage))?
    }

    fn latent(&mut self) -> Option<&mut dyn Latent<T>> {
        self.likelihood.latent()
    }
}
