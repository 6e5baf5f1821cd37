//! Linear Gaussian processes, and how they are read.

use nalgebra::{SMatrix, SVector};

use crate::bffg::{Evidence, Gaussian, Message, Transition};
use crate::math::small::At;
use crate::math::{Real, small};
use crate::model::gaussian::pulled;
use crate::{Error, Result};

/// A state of `D` coordinates that changes in time, and readings of it with `M` values each.
///
/// A reading is the state itself, exactly, unless [`with_noise`](Self::with_noise) or
/// [`observed_through`](Self::observed_through) says otherwise. NaN marks a missing value. Under a
/// negative variance, no data have a density.
#[derive(Clone, Copy, Debug)]
pub struct Process<T: Real, F, const D: usize, const M: usize = D> {
    pub(super) transition: F,
    /// `None` if it is flat.
    pub(super) root: Option<Gaussian<T, D>>,
    pub(super) observation: Observation<T, D, M>,
}

/// A [`Process`] over the time between two readings: what a [`Filter`](super::Filter) asks of its model.
#[derive(Clone, Copy, Debug)]
pub struct Step<T: Real, const D: usize, const M: usize = D> {
    /// What becomes of the state.
    pub transition: Transition<T, D>,
    pub(super) root: Option<Gaussian<T, D>>,
    pub(super) observation: Observation<T, D, M>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Observation<T: Real, const D: usize, const M: usize> {
    /// `None` is the identity, and `M` is then `D`.
    pub(super) matrix: Option<SMatrix<T, M, D>>,
    pub(super) noise: SMatrix<T, M, M>,
}

/// Any process, given its `transition` over a time. Nothing is known of its start.
#[cfg_attr(optimised, inline(always))]
pub fn linear<T: Real, F: Fn(T) -> Transition<T, D>, const D: usize>(transition: F) -> Process<T, F, D> {
    Process { transition, root: None, observation: Observation { matrix: None, noise: small::zeros() } }
}

/// Independent coordinates that each gain the variance `sigma2` in a unit of time, from an unknown start.
#[cfg_attr(optimised, inline(always))]
pub fn brownian<T: Real, const D: usize>(sigma2: T) -> Process<T, impl Fn(T) -> Transition<T, D> + Copy, D> {
    linear(inlined!(move |time: T| Transition::noise(isotropic(variance(sigma2) * time))))
}

/// The same with a pull of strength `alpha` toward `theta`. It starts from its long-run distribution.
#[cfg_attr(optimised, inline(always))]
pub fn ornstein_uhlenbeck<T: Real, const D: usize>(
    sigma2: T,
    alpha: T,
    theta: [T; D],
) -> Process<T, impl Fn(T) -> Transition<T, D> + Copy, D> {
    let (sigma2, alpha, theta) = (variance(sigma2), variance(alpha), SVector::from(theta));
    let process = linear(inlined!(move |length: T| {
        let (decay, time) = pulled(alpha, length);
        let map = (length > T::zero()).then(|| isotropic(decay));
        let mut transition = Transition { map, ..Transition::noise(isotropic(sigma2 * time)) };
        transition.pull_toward(&theta);
        transition
    }));
    process.starting_from(Gaussian { mean: theta, covariance: isotropic(sigma2 / (alpha + alpha)) })
}

/// A position and its velocity, which gains the variance `sigma2` in a unit of time. Nothing is known of their start.
#[cfg_attr(optimised, inline(always))]
pub fn integrated_brownian<T: Real>(sigma2: T) -> Process<T, impl Fn(T) -> Transition<T, 2> + Copy, 2> {
    linear(inlined!(move |time: T| {
        let gained = variance(sigma2) * time;
        let shared = T::of(0.5) * gained * time;
        Transition {
            map: (time > T::zero()).then(|| SMatrix::from([[T::one(), T::zero()], [time, T::one()]])),
            shift: None,
            covariance: SMatrix::from([[T::of(2.0 / 3.0) * shared * time, shared], [shared, gained]]),
        }
    }))
}

impl<T: Real, F: Fn(T) -> Transition<T, D>, const D: usize, const M: usize> Process<T, F, D, M> {
    /// The same, from this `state` at the root or at time 0.
    #[cfg_attr(optimised, inline(always))]
    pub fn starting_at(self, state: [T; D]) -> Self {
        self.starting_from(Gaussian::point(state.into()))
    }

    /// The same, from a state with this distribution.
    #[cfg_attr(optimised, inline(always))]
    pub fn starting_from(self, root: Gaussian<T, D>) -> Self {
        Self { root: Some(root), ..self }
    }

    /// The same, with independent noise of the variance `noise` in each value of a reading.
    #[cfg_attr(optimised, inline(always))]
    pub fn with_noise(self, noise: T) -> Self {
        Self { observation: Observation { noise: isotropic(variance(noise)), ..self.observation }, ..self }
    }

    /// The same, with noise of this covariance.
    pub fn with_noise_matrix(self, noise: [[T; M]; M]) -> Self {
        Self { observation: Observation { noise: covariance(noise), ..self.observation }, ..self }
    }

    /// The same process, read as the `matrix` times the state, row by row, plus noise of the covariance `noise`.
    #[cfg_attr(optimised, inline(always))]
    pub fn observed_through<const K: usize>(
        self,
        matrix: [[T; D]; K],
        noise: [[T; K]; K],
    ) -> Process<T, F, D, K> {
        let matrix = Some(small::from_fn(inlined!(|row: usize, column: usize| matrix[row][column])));
        Process {
            transition: self.transition,
            root: self.root,
            observation: Observation { matrix, noise: covariance(noise) },
        }
    }

    /// What it does in the time `elapsed`.
    #[cfg_attr(optimised, inline(always))]
    pub fn step(self, elapsed: T) -> Step<T, D, M> {
        Step { transition: (self.transition)(elapsed), root: self.root, observation: self.observation }
    }
}

impl<T: Real, const D: usize, const M: usize> Observation<T, D, M> {
    /// What a `reading` says of the state. The rest of its density is `evidence`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn message(&self, reading: &[T; M], evidence: &mut Evidence<T>) -> Message<T, D> {
        match &self.matrix {
            Some(matrix) => Message::linear(&SVector::from(*reading), matrix, &self.noise, evidence),
            None => Message::noisy(&small::from_slice(reading), &small::from_slice(self.noise.as_slice())),
        }
    }

    /// The distribution of a reading of this `state`.
    pub(super) fn given(&self, state: &SVector<T, D>) -> Gaussian<T, M> {
        let mean = self
            .matrix
            .map_or_else(|| small::from_slice(state.as_slice()), |own| small::product(&own, state));
        Gaussian { mean, covariance: self.noise }
    }
}

/// Refuses a `reading` with an infinite value, or a time that is negative or not finite.
pub(super) fn check<T: Real>(elapsed: T, reading: &[T]) -> Result<()> {
    let is_sound = elapsed >= T::zero()
        && elapsed.is_finite()
        && reading.iter().all(|own| own.is_finite() || own.is_nan());
    if is_sound { Ok(()) } else { Err(Error::Reading) }
}

/// NaN if it is negative.
#[cfg_attr(optimised, inline(always))]
fn variance<T: Real>(value: T) -> T {
    if value < T::zero() { T::NAN } else { value }
}

/// NaN unless it is symmetric and positive semidefinite.
#[cfg_attr(optimised, inline(always))]
fn covariance<T: Real, const M: usize>(rows: [[T; M]; M]) -> SMatrix<T, M, M> {
    let matrix = SMatrix::from(rows);
    let is_symmetric = (0..M).all(|i| (0..i).all(|j| matrix[At(i, j)] == matrix[At(j, i)]));
    small::scaled(
        &matrix,
        if is_symmetric { T::one() + small::nan_unless_semidefinite(&matrix) } else { T::NAN },
    )
}

#[cfg_attr(optimised, inline(always))]
fn isotropic<T: Real, const D: usize>(value: T) -> SMatrix<T, D, D> {
    small::from_fn(inlined!(|i, j| if i == j { value } else { T::zero() }))
}
