//! A summary of numbers that are not kept.

use super::Real;

/// The mean and the standard deviation of all numbers so far, by Welford's method.
///
/// ```
/// let mut summary = rootward_core::math::Running::default();
/// [1001.0_f32, 1002.0, 1003.0].into_iter().for_each(|draw| summary.add(draw));
/// assert_eq!((summary.mean(), summary.sd()), (1002.0, 1.0));
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Running<T> {
    count: usize,
    mean: T,
    squares: T,
}

impl<T: Real> Running<T> {
    /// Takes in one more.
    pub fn add(&mut self, value: T) {
        let departure = value - self.mean;
        self.count = self.count.saturating_add(1);
        self.mean += departure / T::from_count(self.count);
        self.squares += departure * (value - self.mean);
    }

    /// Their mean; 0 before the first.
    pub fn mean(&self) -> T {
        self.mean
    }

    /// Their standard deviation; NaN before the second.
    pub fn sd(&self) -> T {
        (self.squares / T::from_count(self.count.saturating_sub(1))).sqrt()
    }
}
