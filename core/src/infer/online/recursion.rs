//! What the online filter needs of a model.

use crate::math::Real;

/// An exact filter for known parameters, such as Kalman's, as a recursion on a few numbers.
///
/// Those numbers must be smooth functions of the parameters, since they are interpolated. A mean, a
/// covariance and a chance are; one that is the same for all parameters stays as it is.
pub trait Recursion<T: Real> {
    /// How many numbers its state, and a reading, have.
    fn widths(&self) -> Widths;

    /// Writes the `state` before the first reading, for the parameters with these `values`.
    fn start(&mut self, values: &[T], state: &mut [T]);

    /// Takes a `reading` into the `state`. Returns its log density given those before it.
    fn update(&mut self, values: &[T], state: &mut [T], reading: &[T]) -> T;

    /// Takes it into each of some `filters`, and adds that density to its sum. What they share can so be worked out once.
    fn update_all(&mut self, mut filters: Filters<'_, T>, reading: &[T]) {
        filters.each(|values, state, sum| *sum += self.update(values, state, reading));
    }
}

/// Some exact filters of one model.
#[derive(Debug)]
pub struct Filters<'a, T> {
    pub(super) values: &'a [T],
    pub(super) states: &'a mut [T],
    pub(super) sums: &'a mut [T],
    /// The length of each one's values, and of its state.
    pub(super) lengths: [usize; 2],
}

impl<'a, T> Filters<'a, T> {
    /// One alone.
    pub fn one(values: &'a [T], state: &'a mut [T], sum: &'a mut T) -> Self {
        Self { lengths: [values.len(), state.len()], values, states: state, sums: core::slice::from_mut(sum) }
    }

    /// Shows `visit` each one's values, its state, and the sum of its log densities.
    #[cfg_attr(optimised, inline(always))]
    pub fn each(&mut self, mut visit: impl FnMut(&[T], &mut [T], &mut T)) {
        let (mut values, mut states, [all, width]) = (self.values, &mut *self.states, self.lengths);
        for sum in &mut *self.sums {
            let (Some(own), Some(state)) = (values.split_off(..all), states.split_off_mut(..width)) else {
                return;
            };
            visit(own, state, sum);
        }
    }
}

/// How many numbers a [`Recursion`] works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Widths {
    /// In its state.
    pub state: usize,
    /// In a reading.
    pub reading: usize,
}
