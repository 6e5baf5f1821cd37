//! Readings in time, kept for a sampler or a smoother.

use heapless::{Deque, Vec};

use super::process::check;
use super::{Process, Tree};
use crate::bffg::{Evidence, Gaussian, Message, Transition};
use crate::math::Real;
use crate::{Error, Result};

/// Up to `N` readings of `M` values each.
///
/// ```
/// use rootward_core::fixed::{Series, integrated_brownian};
///
/// // The last 16 positions of something that moves at the speed 2.
/// let mut series = Series::<f32, 1, 16>::ring();
/// for step in 0..100 {
///     series.push(0.5, [step as f32])?;
/// }
/// let states = series.smooth(&integrated_brownian(0.01).observed_through([[1.0, 0.0]], [[0.04]]))?;
/// assert!((states[15].mean[1] - 2.0).abs() < 1e-3);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Series<T, const M: usize, const N: usize> {
    /// Each with the time since the one before it; the oldest with that since the start.
    readings: Deque<(T, [T; M]), N>,
    is_ring: bool,
}

impl<T: Real, const M: usize, const N: usize> Series<T, M, N> {
    /// An empty series, which refuses readings once it is full.
    pub const fn new() -> Self {
        Self { readings: Deque::new(), is_ring: false }
    }

    /// One that then drops its oldest reading for each new one.
    pub const fn ring() -> Self {
        Self { readings: Deque::new(), is_ring: true }
    }

    /// Adds a `reading`, in which NaN marks a missing value. `elapsed` is the time since the last, or since the start.
    pub fn push(&mut self, mut elapsed: T, reading: [T; M]) -> Result<()> {
        check(elapsed, &reading)?;
        if self.is_ring && self.readings.is_full() {
            let dropped = self.readings.pop_front().map_or(T::zero(), |(time, _)| time);
            *self.readings.front_mut().map_or(&mut elapsed, |(time, _)| time) += dropped;
        }
        self.readings.push_back((elapsed, reading)).map_err(|_| Error::Room { needed: N + 1, available: N })
    }

    /// How many readings it holds.
    pub fn len(&self) -> usize {
        self.readings.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.readings.is_empty()
    }

    /// Whether it holds `N`.
    pub fn is_full(&self) -> bool {
        self.readings.is_full()
    }

    /// The log density of the readings that it holds. It takes no more stack for a long series.
    pub fn log_likelihood<F: Fn(T) -> Transition<T, D>, const D: usize>(
        &self,
        process: &Process<T, F, D, M>,
    ) -> T {
        let (mut message, mut evidence) = (Message::unknown(), Evidence::new());
        for (index, (elapsed, reading)) in self.readings.iter().rev().enumerate() {
            message.fuse(&process.observation.message(reading, &mut evidence), &mut evidence);
            if index + 1 < self.len() {
                message.pull_back(&(process.transition)(*elapsed));
            }
        }
        message.log_marginal(self.first(process).as_ref(), evidence).or_impossible()
    }

    /// The state at each reading, oldest first, given all that it holds.
    pub fn smooth<F: Fn(T) -> Transition<T, D>, const D: usize>(
        &self,
        process: &Process<T, F, D, M>,
    ) -> Result<Vec<Gaussian<T, D>, N>> {
        let (mut tree, mut readings) = (Tree::<T, N>::new(), Vec::<_, N>::new());
        for (index, &(elapsed, reading)) in self.readings.iter().enumerate() {
            index.checked_sub(1).map(|parent| tree.add(parent, elapsed)).transpose()?;
            _ = readings.push(reading);
        }
        if readings.is_empty() {
            return Ok(Vec::new());
        }
        let Process { transition, observation, .. } = process;
        Process { transition, root: self.first(process), observation: *observation }
            .filter(&tree, &readings)?
            .smooth()
    }

    /// The distribution of the state at the oldest reading, unless it is flat.
    fn first<F: Fn(T) -> Transition<T, D>, const D: usize>(
        &self,
        process: &Process<T, F, D, M>,
    ) -> Option<Gaussian<T, D>> {
        let elapsed = self.readings.front().map_or(T::zero(), |&(time, _)| time);
        process.root.map(|root| (process.transition)(elapsed).push_forward(&root))
    }
}

impl<T: Real, const M: usize, const N: usize> Default for Series<T, M, N> {
    fn default() -> Self {
        Self::new()
    }
}
