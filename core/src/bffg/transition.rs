//! Normal distributions, and the linear Gaussian step from parent to child.

use nalgebra::{SMatrix, SVector};
use rand_core::Rng;

use crate::math::slices::{copy, part, part_mut};
use crate::math::{Lanes, Real, small};
use crate::random::normal;

/// A normal distribution, which may be singular.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Gaussian<L: Lanes, const D: usize> {
    /// The mean.
    pub mean: SVector<L, D>,
    /// The covariance.
    pub covariance: SMatrix<L, D, D>,
}

impl<L: Lanes, const D: usize> Gaussian<L, D> {
    /// A value that is known exactly.
    #[cfg_attr(optimised, inline(always))]
    pub fn point(value: SVector<L, D>) -> Self {
        Self { mean: value, covariance: small::zeros() }
    }

    /// Writes it into plain storage. It takes less than a [`Message`](super::Message) does.
    #[cfg_attr(optimised, inline(always))]
    pub fn store(&self, slot: &mut [L]) {
        copy(part_mut(slot, 0, D), self.mean.as_slice());
        copy(part_mut(slot, D, D * D), self.covariance.as_slice());
    }

    /// Reads what [`store`](Self::store) wrote.
    #[cfg_attr(optimised, inline(always))]
    pub fn load(slot: &[L]) -> Self {
        Self {
            mean: small::from_slice(part(slot, 0, D)),
            covariance: small::from_slice(part(slot, D, D * D)),
        }
    }
}

impl<T: Real, const D: usize> Gaussian<T, D> {
    /// A random draw.
    pub fn draw(&self, generator: &mut (impl Rng + ?Sized)) -> SVector<T, D> {
        let normals: SVector<T, D> = small::from_fn(|_, _| normal(generator));
        let mut draw = small::product(&small::cholesky(&self.covariance), &normals);
        small::add(&mut draw, &self.mean);
        draw
    }
}

/// Given its parent p, a child is normal with mean `map` p + `shift`, and with `covariance`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Transition<L: Lanes, const D: usize> {
    /// `None` is the identity, which is cheaper, and keeps exact observations exact. Use it on an
    /// edge of length 0.
    pub map: Option<SMatrix<L, D, D>>,
    /// `None` is 0. It is added to every column of the state.
    pub shift: Option<SVector<L, D>>,
    /// It may be singular, or 0.
    pub covariance: SMatrix<L, D, D>,
}

impl<L: Lanes, const D: usize> Transition<L, D> {
    /// The parent plus noise with this `covariance`.
    #[cfg_attr(optimised, inline(always))]
    pub fn noise(covariance: SMatrix<L, D, D>) -> Self {
        Self { map: None, shift: None, covariance }
    }

    /// Sets the shift with which the map pulls toward `optimum`, and not toward 0.
    #[cfg_attr(optimised, inline(always))]
    pub fn pull_toward(&mut self, optimum: &SVector<L, D>) {
        self.shift = None;
        if let Some(map) = &self.map {
            let mut shift = small::scaled(&small::product(map, optimum), -L::one());
            small::add(&mut shift, optimum);
            self.shift = Some(shift);
        }
    }

    /// This transition, and then the `next`.
    #[cfg_attr(optimised, inline(always))]
    pub fn then(&self, next: &Self) -> Self {
        let own = Gaussian { mean: self.shift.unwrap_or(small::zeros()), covariance: self.covariance };
        let Gaussian { mean, covariance } = next.push_forward(&own);
        let map = match (&self.map, &next.map) {
            (Some(first), Some(second)) => Some(small::product(second, first)),
            _ => self.map.or(next.map),
        };
        Self { map, shift: self.shift.or(next.shift).map(|_| mean), covariance }
    }

    /// The distribution of the child of a parent in this state.
    #[cfg_attr(optimised, inline(always))]
    pub fn given(&self, parent: &SVector<L, D>) -> Gaussian<L, D> {
        let mut mean = match &self.map {
            Some(map) => small::product(map, parent),
            None => *parent,
        };
        if let Some(shift) = &self.shift {
            small::add(&mut mean, shift);
        }
        Gaussian { mean, covariance: self.covariance }
    }

    /// The distribution of the child of an uncertain parent.
    #[cfg_attr(optimised, inline(always))]
    pub fn push_forward(&self, parent: &Gaussian<L, D>) -> Gaussian<L, D> {
        let mut child = self.given(&parent.mean);
        match &self.map {
            Some(map) => small::add(&mut child.covariance, &small::congruence(map, &parent.covariance)),
            None => small::add(&mut child.covariance, &parent.covariance),
        }
        child
    }
}
