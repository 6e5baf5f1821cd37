//! Evenly spread points in a frame, with exponential tails.

use crate::infer::frame::Frame;
use crate::math::Real;
use crate::math::slices::{copy, scale};

/// The most free parameters. Beyond, no cloud of a useful size holds a posterior.
pub const MOST_ONLINE: usize = 24;

/// The scale of the logistic distribution with variance 1.
const LOGISTIC_SCALE: f64 = 0.551_328_895;
/// By this share a proposal is wider than a posterior of one dimension, which can then drift. In more
/// the share shrinks, so that the effective size that it costs stays the same.
const MARGIN: f64 = 1.0;

/// The steps of Richtmyer's sequence: the fractions of the roots of the primes, in units of 2⁻³².
const STEPS: [u32; MOST_ONLINE] = {
    let (mut steps, mut found, mut number) = ([0; MOST_ONLINE], 0, 2_u128);
    while found < MOST_ONLINE {
        let mut divisor = 2;
        while number % divisor != 0 {
            divisor += 1;
        }
        if divisor == number {
            steps[found] = (number << 64).isqrt() as u32;
            found += 1;
        }
        number += 1;
    }
    steps
};

/// Turns the `frame` of a posterior into that of its proposal.
pub(super) fn widen<T: Real>(frame: &mut Frame<'_, T>) {
    let factor = T::one() + T::of(MARGIN) / T::from_count(frame.dimension()).sqrt();
    (0..frame.dimension()).for_each(|axis| scale(frame.axes.row_mut(axis), factor));
}

/// Writes the `point` with this `number` in the sequence, and returns its log density, up to a constant.
pub(super) fn propose<T: Real>(frame: &Frame<'_, T>, number: u32, point: &mut [T]) -> T {
    let mut log_density = T::zero();
    copy(point, frame.centre);
    for (axis, step) in STEPS.iter().enumerate().take(point.len()) {
        // An odd number of 24 bits, so that neither it nor its complement is 0 or rounded.
        let below = T::from_count((number.wrapping_mul(*step) >> 8 | 1) as usize) * T::of(1.0 / 16_777_216.0);
        let above = T::one() - below;
        frame.slide(point, axis, T::of(LOGISTIC_SCALE) * (below / above).ln());
        log_density += (below * above / frame.axes.get(axis, axis)).ln();
    }
    log_density
}

/// A log density with exponential tails, about the centre that `start` has for each coordinate. They are twice as
/// long as its spread, so that they barely change a weak prior.
pub(super) fn log_tails<T: Real>(start: &[[T; 2]], point: &[T]) -> T {
    start
        .iter()
        .zip(point)
        .fold(T::zero(), |sum, (&[centre, spread], &own)| sum - (own - centre).abs() / (spread + spread))
}
