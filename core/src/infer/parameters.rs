//! All the numbers of a model, and their map from unconstrained coordinates.

use super::parameter::Role;
use super::{Coordinates, Covariance, Parameter};
use crate::math::Real;
use crate::math::slices::{at, copy, part, put};
use crate::{Error, Result};

/// A model's parameters, in the order in which its likelihood reads them.
///
/// A *point* has one unconstrained coordinate for each free parameter. The *values* are what the
/// likelihood sees: one for every parameter, free or not.
///
/// ```
/// use rootward_core::infer::{Parameter, Parameters, Prior};
///
/// let list = [Parameter::free(Prior::exponential(1.0)?), Parameter::fixed(7.0), Parameter::tied(0, 0.5)];
/// let parameters = Parameters::new(&list)?;
/// let mut values = [0.0; 3];
/// parameters.constrain(&[0.0], &mut values, &mut []);
/// assert_eq!(values, [1.0, 7.0, 1.5]);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Parameters<'a, T: Real> {
    pub(crate) elements: &'a [Parameter<T>],
    pub(crate) covariances: &'a [Covariance<T>],
    pub(crate) scales: &'a [T],
    pub(crate) coordinates: Coordinates<'a, T>,
    pub(super) free: usize,
}

impl<'a, T: Real> Parameters<'a, T> {
    /// Parameters with no matrix among them.
    pub fn new(elements: &'a [Parameter<T>]) -> Result<Self> {
        Self::with_covariances(elements, &[], &[])
    }

    /// Parameters of which some form matrices, listed in order. For each inverse Wishart in turn,
    /// `scales` holds a square G, row by row, such that G G' is its scale matrix.
    pub fn with_covariances(
        elements: &'a [Parameter<T>],
        covariances: &'a [Covariance<T>],
        scales: &'a [T],
    ) -> Result<Self> {
        if !covariances.is_empty() && !cfg!(feature = "dim-2") {
            return Err(Error::Unsupported);
        }
        let (mut scale_length, mut end) = (0_usize, 0);
        for covariance in covariances {
            if covariance.index(0, 0) < end || covariance.off_diagonal().end > elements.len() {
                return Err(Error::Length { expected: covariance.off_diagonal().end, found: elements.len() });
            }
            end = covariance.off_diagonal().end;
            scale_length += covariance.scale_length();
        }
        Error::unless_length(scale_length, scales.len())?;
        for (index, element) in elements.iter().enumerate() {
            let in_matrix = covariances.iter().any(|matrix| matrix.off_diagonal().contains(&index));
            let source = element.source as usize;
            match (element.role, elements.get(source).map(|source| source.role)) {
                (Role::Free, _) if in_matrix => return Err(Error::Prior),
                (Role::Free, _) if element.prior.is_of_mean() && !cfg!(feature = "mk") => {
                    return Err(Error::Unsupported);
                }
                (Role::Correlated, _) if !in_matrix => return Err(Error::Prior),
                (Role::Free, role) if element.is_above && (role != Some(Role::Free) || source >= index) => {
                    return Err(Error::Tie { parameter: index });
                }
                (Role::Tied, None | Some(Role::Tied)) => return Err(Error::Tie { parameter: index }),
                (Role::Tied, Some(Role::Correlated)) if in_matrix && source > index => {
                    return Err(Error::Tie { parameter: index });
                }
                _ => {}
            }
        }
        let free = elements.iter().filter(|element| element.is_free()).count();
        Ok(Self { elements, covariances, scales, coordinates: Coordinates::default(), free })
    }

    /// The same, for chains that move on other `coordinates`. They need the feature `shears`.
    pub fn with_coordinates(self, coordinates: Coordinates<'a, T>) -> Result<Self> {
        if !cfg!(feature = "shears") {
            return if coordinates.is_empty() { Ok(self) } else { Err(Error::Unsupported) };
        }
        coordinates
            .stray(self.free)
            .map_or(Ok(Self { coordinates, ..self }), |parameter| Err(Error::Tie { parameter }))
    }

    /// Every parameter.
    pub fn elements(&self) -> &'a [Parameter<T>] {
        self.elements
    }

    /// The number of free parameters, which is the dimension of a point.
    pub fn free(&self) -> usize {
        self.free
    }

    /// How many elements of scratch [`constrain`](Self::constrain) uses.
    pub fn scratch(&self) -> usize {
        let sheared = if self.is_sheared() { self.free } else { 0 };
        self.covariances.iter().map(|matrix| matrix.size() * (matrix.size() + 2)).fold(sheared, usize::max)
    }

    /// Writes the values at `point`. Returns the point's log prior density, Jacobian included, up
    /// to a constant.
    pub fn constrain(&self, point: &[T], values: &mut [T], scratch: &mut [T]) -> T {
        self.transform(point, values, scratch, true)
    }

    /// The same, but unless it `wants_prior` what it returns means nothing. One copy serves both uses.
    pub(super) fn transform(&self, point: &[T], values: &mut [T], scratch: &mut [T], wants_prior: bool) -> T {
        self.constrain_apart(point, values, scratch, 0, wants_prior)
    }

    /// The same, where each matrix has its scratch `stride` elements after that of the last.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn constrain_apart(
        &self,
        point: &[T],
        values: &mut [T],
        mut scratch: &mut [T],
        stride: usize,
        wants_prior: bool,
    ) -> T {
        let mut log_prior = T::zero();
        let mut point = point;
        if let Some(sheared) = scratch.get_mut(..self.free).filter(|_| self.is_sheared()) {
            copy(sheared, point);
            log_prior = self.coordinates.apply(sheared);
            point = sheared;
        }
        let mut coordinates = point.iter().copied();
        let (mut tied, mut pooled) = (false, None);
        for (index, element) in self.elements.iter().enumerate() {
            let value = match element.role {
                Role::Free => {
                    let (value, log_slope) = element.constrain(coordinates.next().unwrap_or(T::NAN));
                    let value = value + element.floor(values);
                    if cfg!(feature = "mk") && element.prior.is_of_mean() {
                        let (_, sum, count) = pooled.get_or_insert((element.prior, T::zero(), 0));
                        (*sum, *count, log_prior) = (*sum + value, *count + 1, log_prior + log_slope);
                    } else if wants_prior {
                        log_prior += element.prior.log_density(value) + log_slope;
                    }
                    value
                }
                Role::Correlated => coordinates.next().unwrap_or(T::NAN),
                Role::Fixed | Role::Tied => element.constant(),
            };
            put(values, index, value);
            tied |= element.role == Role::Tied;
        }
        if let Some((prior, sum, count)) = pooled {
            log_prior += prior.log_density_of_sum(sum, count);
        }
        if cfg!(feature = "dim-2") {
            let mut scale_start = 0;
            for covariance in self.covariances {
                if tied {
                    self.copy_ties(values);
                }
                let scale = part(self.scales, scale_start, covariance.scale_length());
                log_prior += covariance.constrain(self.elements, scale, values, scratch);
                scale_start += scale.len();
                scratch = scratch.get_mut(stride..).unwrap_or_default();
            }
        }
        if tied {
            self.copy_ties(values);
        }
        log_prior.or_impossible()
    }

    /// The free ones among `values`, in order.
    pub fn free_values(&self, values: &[T]) -> impl Iterator<Item = T> {
        self.elements.iter().zip(values).filter(|(element, _)| element.is_free()).map(|(_, &value)| value)
    }

    /// Writes all values, given the free ones.
    pub fn complete(&self, free_values: &[T], values: &mut [T]) {
        let mut free_values = free_values.iter().copied();
        for (element, value) in self.elements.iter().zip(values.iter_mut()) {
            *value =
                if element.is_free() { free_values.next().unwrap_or(T::NAN) } else { element.constant() };
        }
        self.copy_ties(values);
    }

    /// Writes the point that has these `values`. A coordinate is not finite where its value is at
    /// or beyond a bound. `values` is used up, as scratch is.
    pub fn unconstrain(&self, values: &mut [T], point: &mut [T], scratch: &mut [T]) {
        for covariance in self.covariances {
            covariance.unconstrain(values, scratch);
        }
        let free = self.elements.iter().zip(&*values).filter(|(element, _)| element.is_free());
        for (coordinate, (element, &value)) in point.iter_mut().zip(free) {
            *coordinate = element.unconstrain(value - element.floor(values));
        }
        self.coordinates.undo(point);
    }

    /// Whether its [`Coordinates`] change anything.
    pub fn is_sheared(&self) -> bool {
        cfg!(feature = "shears") && !self.coordinates.is_empty()
    }

    pub(super) fn copy_ties(&self, values: &mut [T]) {
        for (index, element) in self.elements.iter().enumerate() {
            if element.role == Role::Tied {
                put(values, index, at(values, element.source as usize) + element.constant());
            }
        }
    }
}
