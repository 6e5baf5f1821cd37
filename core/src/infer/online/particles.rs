//! Weighted points of the parameters, each with the state of its own exact filter.

use core::ops::Range;

use super::{Filters, Recursion};
use crate::infer::frame::Frame;
use crate::math::slices::{add_scaled, at, copy, part, part_mut, scale};
use crate::math::{Real, moderate_exp_and_growth};
use crate::{Arena, Result};

/// A weight with a lesser logarithm is lost in any sum, and its square would be a slow subnormal number.
const NEGLIGIBLE: f64 = -40.0;

#[derive(Debug)]
pub(super) struct Particles<'a, T> {
    /// They sum to 1.
    pub(super) weights: &'a mut [T],
    /// Each less the same constant.
    pub(super) log_likelihoods: &'a mut [T],
    /// The logarithm of the prior density over that of the proposal which it came from.
    pub(super) log_ratios: &'a mut [T],
    /// The size of the error that surrogates have left in its log-likelihood.
    pub(super) errors: &'a mut [T],
    /// Flatter weights, to which a frame or a surrogate is fitted.
    tempered: &'a mut [T],
    /// Their unconstrained coordinates, and the values of all parameters there.
    points: &'a mut [T],
    values: &'a mut [T],
    states: &'a mut [T],
    pub(super) free: usize,
    all: usize,
    state: usize,
}

/// What weighing has found.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weighing<T> {
    /// The logarithm of the sum of the weights, before they were scaled to 1.
    pub(super) log_total: T,
    /// Kish's effective sample size.
    pub(super) ess: T,
    pub(super) heaviest: usize,
}

impl<'a, T: Real> Particles<'a, T> {
    /// The numbers that each has besides its point and its state.
    pub(super) const WEIGHTS: usize = 5;

    pub(super) fn lent(
        count: usize,
        [free, all, state]: [usize; 3],
        [points, states]: [&'a mut [T]; 2],
        arena: &mut Arena<'a, T>,
    ) -> Result<Self> {
        let mut points = Arena::new(points);
        Ok(Self {
            weights: arena.take(count)?,
            log_likelihoods: arena.take(count)?,
            log_ratios: arena.take(count)?,
            errors: arena.take(count)?,
            tempered: arena.take(count)?,
            points: points.take(count.saturating_mul(free))?,
            values: points.take(count.saturating_mul(all))?,
            states: Arena::new(states).take(count.saturating_mul(state))?,
            free,
            all,
            state,
        })
    }

    pub(super) fn count(&self) -> usize {
        self.weights.len()
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn point(&self, index: usize) -> &[T] {
        part(self.points, index * self.free, self.free)
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn values_and_state(&self, index: usize) -> (&[T], &[T]) {
        (part(self.values, index * self.all, self.all), part(self.states, index * self.state, self.state))
    }

    /// Its point, its values and its state.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn parts(&mut self, index: usize) -> [&mut [T]; 3] {
        let (point, values) = (
            part_mut(self.points, index * self.free, self.free),
            part_mut(self.values, index * self.all, self.all),
        );
        [point, values, part_mut(self.states, index * self.state, self.state)]
    }

    /// Takes a `reading` into those in a `range`, less a `shift` from each log-likelihood.
    pub(super) fn update(
        &mut self,
        range: Range<usize>,
        recursion: &mut dyn Recursion<T>,
        reading: &[T],
        shift: T,
    ) {
        let (first, count) = (range.start, range.len());
        let sums = part_mut(self.log_likelihoods, first, count);
        sums.iter_mut().for_each(|sum| *sum -= shift);
        let (values, states) = (
            part(self.values, first * self.all, count * self.all),
            part_mut(self.states, first * self.state, count * self.state),
        );
        recursion.update_all(Filters { values, states, sums, lengths: [self.all, self.state] }, reading);
    }

    /// Shows `visit` the weight, the values and the state of each that has a weight.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn each(&self, mut visit: impl FnMut(T, &[T], &[T])) {
        let (mut values, mut states) = (&*self.values, &*self.states);
        for &weight in &*self.weights {
            let (Some(own), Some(state)) = (values.split_off(..self.all), states.split_off(..self.state))
            else {
                return;
            };
            if weight > T::zero() {
                visit(weight, own, state);
            }
        }
    }

    /// Sets the weights. A likelihood that could not be computed counts as 0.
    pub(super) fn weigh(&mut self) -> Weighing<T> {
        let (mut top, mut heaviest) = (-T::INFINITY, 0);
        let logs = self.log_likelihoods.iter_mut().zip(&*self.log_ratios);
        for (index, (weight, (own, &log_ratio))) in self.weights.iter_mut().zip(logs).enumerate() {
            if !(*own < T::INFINITY) {
                *own = -T::INFINITY;
            }
            *weight = *own + log_ratio;
            if *weight > top {
                (top, heaviest) = (*weight, index);
            }
        }
        let (total, ess) = normalise(self.weights, |own| own - top);
        Weighing { log_total: top + total.ln(), ess, heaviest }
    }

    /// Sets the tempered weights: the weights, with `log_factor` added at each point, to this `power`. If they
    /// are worth fewer than the `fewest` particles, so many of the greatest are made equal, and it returns true.
    pub(super) fn temper(&mut self, log_factor: &dyn Fn(&[T]) -> T, power: T, fewest: usize) -> bool {
        let (points, free) = (&*self.points, self.free);
        let fill = |tempered: &mut [T]| {
            let logs = self.log_likelihoods.iter().zip(&*self.log_ratios).enumerate();
            for (own, (index, (&one, &other))) in tempered.iter_mut().zip(logs) {
                *own = power * (one + other + log_factor(part(points, index * free, free)));
            }
        };
        fill(self.tempered);
        let top = self.tempered.iter().copied().fold(-T::INFINITY, T::max);
        let is_uneven = normalise(self.tempered, |own| own - top).1 < T::from_count(fewest);
        if is_uneven {
            fill(self.tempered);
            let ceiling = select(self.tempered, fewest);
            normalise(self.tempered, |own| (own - ceiling).min(T::zero()));
        }
        is_uneven
    }

    /// Each that has a tempered weight, and that weight.
    pub(super) fn tempered(&self) -> impl Iterator<Item = (usize, T)> {
        self.tempered.iter().copied().enumerate().filter(|&(_, weight)| weight > T::zero())
    }

    /// Gives `frame` the tempered mean and covariance of what `place` writes for each point.
    /// If the particles are `chasing` a posterior that lies beyond them, the covariance
    /// is that about the old centre, so that it grows along their way. Returns whether it is positive definite.
    pub(super) fn fit(
        &self,
        frame: &mut Frame<'_, T>,
        place: &dyn Fn(&[T], &mut [T]),
        chasing: bool,
        scratch: &mut [T],
    ) -> bool {
        let Some((here, rest)) = scratch.split_at_mut_checked(self.free) else { return false };
        let (mean, free) = (part_mut(rest, 0, self.free), self.free);
        let mut total = T::zero();
        mean.fill(T::zero());
        frame.axes.clear();
        // West's weighted form of Welford's update.
        for (index, weight) in self.tempered() {
            place(self.point(index), here);
            add_scaled(here, -T::one(), mean);
            let share = weight / (total + weight);
            add_scaled(mean, share, here);
            (0..free).for_each(|i| add_scaled(frame.axes.row_mut(i), total * share * at(here, i), here));
            total += weight;
        }
        if chasing {
            copy(here, mean);
            add_scaled(here, -T::one(), frame.centre);
            (0..free).for_each(|i| add_scaled(frame.axes.row_mut(i), at(here, i), here));
        }
        copy(frame.centre, mean);
        frame.axes.cholesky();
        for (i, j) in (0..free).flat_map(|i| (0..i).map(move |j| (i, j))) {
            frame.axes.set(j, i, frame.axes.get(i, j));
            frame.axes.set(i, j, T::zero());
        }
        (0..free).all(|i| frame.axes.get(i, i) > T::zero() && frame.axes.get(i, i).is_finite())
    }
}

/// The `rank`th greatest of the finite `values`, or else the least. It is quickselect with no room to reorder:
/// each pivot within the bracket narrows it.
fn select<T: Real>(values: &[T], rank: usize) -> T {
    let (mut low, mut high) = (-T::INFINITY, T::INFINITY);
    for &pivot in values {
        if low < pivot && pivot < high {
            let is_low = values.iter().filter(|&&own| own >= pivot).count() >= rank;
            *(if is_low { &mut low } else { &mut high }) = pivot;
        }
    }
    if low.is_finite() { low } else { high }
}

/// Turns logarithms into `weights` that sum to 1, once they are `lowered` to at most 0. Returns their sum
/// before that, and their effective size.
#[cfg_attr(optimised, inline(always))]
fn normalise<T: Real>(weights: &mut [T], lowered: impl Fn(T) -> T) -> (T, T) {
    let (mut total, mut squares) = (T::zero(), T::zero());
    for weight in &mut *weights {
        let log = lowered(*weight);
        *weight = if log > T::of(NEGLIGIBLE) { moderate_exp_and_growth(log).0 } else { T::zero() };
        total += *weight;
        squares += *weight * *weight;
    }
    scale(weights, total.pseudo_inverse());
    (total, total * total * squares.pseudo_inverse())
}
