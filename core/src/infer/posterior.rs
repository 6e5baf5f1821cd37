//! Prior times likelihood.

use super::{Parameters, Target};
use crate::math::Real;
use crate::math::slices::{part, part_mut};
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
    values: &'a mut [T],
    log_likelihoods: &'a mut [T],
    scratch: &'a mut [T],
}

impl<T: Real> Parameters<'_, T> {
    /// The elements that a [`Posterior`] takes, for a likelihood with this [`Target::batch`].
    pub fn posterior_room(&self, batch: usize) -> usize {
        batch * (self.elements.len() + 1) + self.scratch()
    }
}

impl<'a, T: Real, M: Target<T>> Posterior<'a, T, M> {
    /// Takes [`Parameters::posterior_room`] elements.
    pub fn new(parameters: Parameters<'a, T>, likelihood: M, arena: &mut Arena<'a, T>) -> Result<Self> {
        Error::unless_length(likelihood.dimension(), parameters.elements.len())?;
        let batch = likelihood.batch().max(1);
        arena.require(parameters.posterior_room(batch))?;
        Ok(Self {
            values: arena.take(batch * parameters.elements.len())?,
            log_likelihoods: arena.take(batch)?,
            scratch: arena.take(parameters.scratch())?,
            parameters,
            likelihood,
        })
    }

    /// The values of all parameters at `point`.
    pub fn values(&mut self, point: &[T]) -> &[T] {
        self.parameters.constrain(point, self.values, self.scratch);
        part(self.values, 0, self.parameters.elements.len())
    }
}

impl<T: Real, M: Target<T>> Target<T> for Posterior<'_, T, M> {
    fn dimension(&self) -> usize {
        self.parameters.free()
    }

    fn log_density(&mut self, point: &[T]) -> T {
        let mut density = [T::NAN];
        self.log_densities(point, &mut density);
        density[0]
    }

    fn batch(&self) -> usize {
        self.log_likelihoods.len()
    }

    fn log_densities(&mut self, points: &[T], densities: &mut [T]) {
        let (free, all, batch) = (self.dimension(), self.parameters.elements.len(), self.batch().max(1));
        for (round, densities) in densities.chunks_mut(batch).enumerate() {
            // Points that the prior rules out are left out: the likelihood never sees them.
            let mut possible = 0;
            for (index, density) in densities.iter_mut().enumerate() {
                let point = part(points, (round * batch + index) * free, free);
                *density = self.parameters.constrain(
                    point,
                    part_mut(self.values, possible * all, all),
                    self.scratch,
                );
                possible += usize::from(density.is_finite());
            }
            let likelihoods = part_mut(self.log_likelihoods, 0, possible);
            self.likelihood.log_densities(part(self.values, 0, possible * all), likelihoods);
            for (density, &likelihood) in
                densities.iter_mut().filter(|prior| prior.is_finite()).zip(&*likelihoods)
            {
                *density = (*density + likelihood).or_impossible();
            }
        }
    }
}
