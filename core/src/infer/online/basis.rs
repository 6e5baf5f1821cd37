//! Monomials in coordinates that suit the particles.

use super::MOST_ONLINE;
use super::particles::Particles;
use crate::infer::Parameters;
use crate::infer::frame::Frame;
use crate::infer::parameter::Role;
use crate::math::slices::{copy, part, put};
use crate::math::{Real, exp_and_growth};
use crate::{Arena, Result};

/// The greatest power of a Box-Cox transform: the cube root, in which a gamma likelihood has no skew.
const GREATEST_POWER: f64 = 1.0 / 3.0;

#[derive(Debug)]
pub(super) struct Basis<'a, T> {
    pub(super) degree: usize,
    /// For each coordinate, the origin and the power of its Box-Cox transform.
    transforms: &'a mut [[T; 2]],
    /// Of the transformed coordinates.
    frame: Frame<'a, T>,
    scratch: &'a mut [T],
    monomials: &'a mut [T],
}

/// How many monomials there are up to this `degree`.
pub(super) const fn terms(free: usize, degree: usize) -> usize {
    let (mut count, mut factor) = (1_usize, core::num::NonZeroUsize::MIN);
    while factor.get() <= degree {
        count = count.saturating_mul(free.saturating_add(factor.get())) / factor.get();
        factor = factor.saturating_add(1);
    }
    count
}

impl<'a, T: Real> Basis<'a, T> {
    pub(super) const fn room(free: usize, degree: usize) -> usize {
        terms(free, degree).saturating_add(Frame::<T>::room(free) + 4 * free)
    }

    pub(super) fn lent(free: usize, degree: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        Ok(Self {
            degree,
            transforms: arena.take(2 * free)?.as_chunks_mut().0,
            frame: Frame::lent(free, arena)?,
            scratch: arena.take(2 * free)?,
            monomials: arena.take(terms(free, degree))?,
        })
    }

    /// Chooses the coordinates for the tempered `particles`.
    pub(super) fn adapt(&mut self, parameters: &Parameters<'_, T>, particles: &Particles<'_, T>) {
        let Self { transforms, frame, scratch, .. } = self;
        particles.fit(frame, &|point, own| copy(own, point), false, scratch);
        // A narrow posterior keeps its logarithm, in which a fit holds furthest beyond the particles.
        for (coordinate, (own, &origin)) in transforms.iter_mut().zip(&*frame.centre).enumerate() {
            *own = [origin, frame.standard_error(coordinate).min(T::of(GREATEST_POWER))];
        }
        particles.fit(frame, &|point, own| transform(parameters, transforms, point, own), false, scratch);
    }

    /// The monomials at `point`, degree by degree.
    pub(super) fn at(&mut self, parameters: &Parameters<'_, T>, point: &[T]) -> &mut [T] {
        let (transformed, standard) = self.scratch.split_at_mut_checked(point.len()).unwrap_or_default();
        transform(parameters, self.transforms, point, transformed);
        self.frame.standardise(transformed, standard);
        // Those of one degree are each coordinate times those of the last that have no later coordinate.
        put(self.monomials, 0, T::one());
        let (mut counts, mut last, mut next) = ([1; MOST_ONLINE], 0, 1);
        for _ in 0..self.degree {
            let first = next;
            for (count, &coordinate) in counts.iter_mut().zip(&*standard) {
                let (lower, higher) = self.monomials.split_at_mut_checked(next).unwrap_or_default();
                let factors = part(lower, last, *count);
                higher.iter_mut().zip(factors).for_each(|(own, &factor)| *own = coordinate * factor);
                next += factors.len();
                *count = next - first;
            }
            last = first;
        }
        self.monomials
    }
}

/// A likelihood levels off toward a bound, which no polynomial in a logarithm or a logit does. It is much
/// nearer to one in a root of the distance from the bound.
fn transform<T: Real>(
    parameters: &Parameters<'_, T>,
    transforms: &[[T; 2]],
    point: &[T],
    transformed: &mut [T],
) {
    let free = parameters.elements.iter().filter(|element| element.is_free());
    for ((own, &coordinate), (&[origin, power], element)) in
        transformed.iter_mut().zip(point).zip(transforms.iter().zip(free))
    {
        let (lower, upper) = element.bounds();
        *own = if element.role == Role::Correlated || lower.is_finite() && upper.is_finite() {
            let growth = exp_and_growth(power * coordinate).1;
            growth / (growth + T::of(2.0))
        } else if lower.is_finite() || upper.is_finite() {
            exp_and_growth(power * (coordinate - origin)).1
        } else {
            coordinate
        };
    }
}
