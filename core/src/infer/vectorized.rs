//! Several points at once, one in each vector lane.

use super::Target;
use super::target::gradients_in_turn;
use crate::math::slices::{at, part, part_mut, put};
use crate::math::{Lanes, Real};
use crate::{Arena, Result};

/// A log density written once, for scalars and vector lanes alike.
pub trait LaneDensity<T: Real> {
    /// The number of coordinates of a point.
    fn dimension(&self) -> usize;

    /// How many elements of scratch one evaluation uses.
    fn scratch(&self) -> usize;

    /// The log density of the point in each lane; NaN or minus infinity where there is none.
    fn log_density<L: Lanes<Real = T>>(&self, point: &[L], scratch: &mut [L]) -> L;

    /// How many elements of scratch its [`gradient`](Self::gradient) uses, if it has one.
    fn gradient_scratch(&self) -> Option<usize> {
        None
    }

    /// As [`Target::gradient`], for the point in each lane. It is also `None` if `scratch` is too short.
    fn gradient<L: Lanes<Real = T>>(&self, point: &[L], gradient: &mut [L], scratch: &mut [L]) -> Option<L> {
        let _ = (point, gradient, scratch);
        None
    }
}

/// A [`LaneDensity`] as a [`Target`] that evaluates batches in lanes `L`.
///
/// It holds the scratch, so threads share one model and have one of these each.
#[derive(Debug)]
pub struct Vectorized<'a, M, L: Lanes> {
    model: &'a M,
    scratch: &'a mut [L::Real],
    /// For a point, a gradient if one is wanted, and scratch.
    lanes: &'a mut [L],
}

impl<'a, T: Real, M: LaneDensity<T>> Vectorized<'a, M, T> {
    /// Evaluates one point at a time. Takes `model.scratch()` elements.
    pub fn scalar(model: &'a M, arena: &mut Arena<'a, T>) -> Result<Self> {
        Ok(Self::over(model, arena.take(model.scratch())?, &mut []))
    }
}

impl<'a, L: Lanes, M: LaneDensity<L::Real>> Vectorized<'a, M, L> {
    /// The elements that [`new`](Self::new) takes from `lanes`.
    pub fn lane_room(model: &M) -> usize {
        model.dimension() + model.scratch()
    }

    /// The elements of lanes with which it also takes [`gradients`](Target::gradients) in lanes.
    pub fn gradient_lane_room(model: &M) -> Option<usize> {
        model.gradient_scratch()?.checked_add(2 * model.dimension())
    }

    /// Evaluates batches in lanes. Takes `model.scratch()` elements of `reals`.
    pub fn new(model: &'a M, reals: &mut Arena<'a, L::Real>, lanes: &mut Arena<'a, L>) -> Result<Self> {
        let lanes = lanes.take(Self::lane_room(model))?;
        Ok(Self::over(model, reals.take(model.scratch())?, lanes))
    }

    /// Works in the caller's buffers, which are at least as long as what [`new`](Self::new) takes.
    /// It has gradients if `scratch` has room for them, and takes them in lanes if `lanes` has too.
    pub fn over(model: &'a M, scratch: &'a mut [L::Real], lanes: &'a mut [L]) -> Self {
        Self { model, scratch, lanes }
    }

    /// The same with the model's gradient, if it has one. Takes its [`gradient_scratch`](LaneDensity::gradient_scratch).
    pub fn with_gradient(self, arena: &mut Arena<'a, L::Real>) -> Result<Self> {
        let Some(length) = self.model.gradient_scratch() else { return Ok(self) };
        let scratch = arena.take(length)?;
        Ok(if length < self.scratch.len() { self } else { Self { scratch, ..self } })
    }

    /// The densities of up to one point a lane.
    fn evaluate_lanes(&mut self, points: &[L::Real], densities: &mut [L::Real]) {
        let Some((point, scratch)) = self.lanes.split_at_mut_checked(self.model.dimension()) else { return };
        L::vectorize(inlined!(|| {
            fill_lanes(point, points, densities.len());
            read_densities(self.model.log_density(point, scratch), densities);
        }));
    }

    /// The same with their gradients, if there is room.
    fn differentiate_lanes(
        &mut self,
        points: &[L::Real],
        gradients: &mut [L::Real],
        densities: &mut [L::Real],
    ) -> Option<()> {
        let dimension = self.model.dimension();
        let (point, rest) = self.lanes.split_at_mut_checked(dimension)?;
        let (gradient, scratch) = rest.split_at_mut_checked(dimension)?;
        L::vectorize(inlined!(|| {
            fill_lanes(point, points, densities.len());
            read_densities(self.model.gradient(point, gradient, scratch)?, densities);
            for lane in 0..densities.len() {
                for (coordinate, derivative) in gradient.iter().enumerate() {
                    put(gradients, lane * dimension + coordinate, derivative.lane(lane));
                }
            }
            Some(())
        }))
    }
}

/// Puts one of so many `points` in each lane. Spare lanes repeat the last.
#[cfg_attr(optimised, inline(always))]
pub(crate) fn fill_lanes<L: Lanes>(point: &mut [L], points: &[L::Real], count: usize) {
    let (dimension, last) = (point.len(), count.saturating_sub(1));
    for (coordinate, lanes) in point.iter_mut().enumerate() {
        *lanes = L::from_fn(inlined!(|lane| at(points, lane.min(last) * dimension + coordinate)));
    }
}

#[cfg_attr(optimised, inline(always))]
pub(crate) fn read_densities<L: Lanes>(all: L, densities: &mut [L::Real]) {
    for (lane, density) in densities.iter_mut().enumerate() {
        *density = all.lane(lane).or_impossible();
    }
}

impl<L: Lanes, M: LaneDensity<L::Real>> Target<L::Real> for Vectorized<'_, M, L> {
    fn dimension(&self) -> usize {
        self.model.dimension()
    }

    #[inline(never)]
    fn log_density(&mut self, point: &[L::Real]) -> L::Real {
        self.model.log_density(point, self.scratch).or_impossible()
    }

    fn batch(&self) -> usize {
        L::WIDTH
    }

    #[inline(never)]
    fn gradient(&mut self, point: &[L::Real], gradient: &mut [L::Real]) -> Option<L::Real> {
        self.model.gradient(point, gradient, self.scratch).map(Real::or_impossible)
    }

    fn gradients(
        &mut self,
        points: &[L::Real],
        gradients: &mut [L::Real],
        densities: &mut [L::Real],
    ) -> Option<()> {
        let dimension = self.dimension();
        for (batch, densities) in densities.chunks_mut(L::WIDTH).enumerate() {
            let (start, length) = (batch * L::WIDTH * dimension, densities.len() * dimension);
            let (points, gradients) = (part(points, start, length), part_mut(gradients, start, length));
            let is_several = L::WIDTH > 1 && densities.len() > 1;
            if !is_several || self.differentiate_lanes(points, gradients, densities).is_none() {
                gradients_in_turn(self, points, gradients, densities)?;
            }
        }
        Some(())
    }

    fn log_densities(&mut self, points: &[L::Real], densities: &mut [L::Real]) {
        let dimension = self.dimension();
        for (batch, densities) in densities.chunks_mut(L::WIDTH).enumerate() {
            let points = part(points, batch * L::WIDTH * dimension, densities.len() * dimension);
            match densities {
                [only] => *only = self.log_density(points),
                _ if L::WIDTH > 1 => self.evaluate_lanes(points, densities),
                _ => {}
            }
        }
    }
}
