//! Messages of columns that evolve independently, but alike.

use super::Evidence;
use crate::math::Lanes;

/// How two independent estimates of one thing combine, with a single division.
#[derive(Clone, Copy, Debug)]
pub struct Blend<L> {
    /// The variance of their difference.
    pub total: L,
    /// Its inverse.
    pub precision: L,
    /// The share of the second in the combined estimate.
    pub gain: L,
    /// The variance of the combined estimate.
    pub variance: L,
}

impl<L: Lanes> Blend<L> {
    /// For estimates with these variances, of which one may be 0.
    #[inline(always)]
    pub fn new(first: L, second: L) -> Self {
        let total = first + second;
        let precision = L::one() / total;
        let gain = first * precision;
        Self { total, precision, gain, variance: gain * second }
    }
}

/// The [`Message`](super::Message)s of `C` columns that share one variance.
#[derive(Clone, Copy, Debug)]
pub struct ScalarMessage<L, const C: usize> {
    /// Each column's estimate of the state.
    pub means: [L; C],
    /// The variance of each.
    pub variance: L,
}

impl<L: Lanes, const C: usize> ScalarMessage<L, C> {
    /// Multiplies by `other`. Each addition to `evidence` stands for `C` residuals.
    #[inline(always)]
    pub fn fuse(&mut self, other: &Self, evidence: &mut Evidence<L>) {
        let blend = Blend::new(self.variance, other.variance);
        let mut squares = L::zero();
        for column in 0..C {
            let contrast = other.means[column] - self.means[column];
            self.means[column] += blend.gain * contrast;
            squares = if column == 0 { contrast * contrast } else { squares + contrast * contrast };
        }
        self.variance = blend.variance;
        evidence.add(blend.total, squares * blend.precision);
    }
}
