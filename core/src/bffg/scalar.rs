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

/// The [`Message`](super::Message)s of one or two columns that share one variance.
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
        // Written out, because a build for size would keep a loop, and the means in memory.
        const { assert!(C == 1 || C == 2, "one or two columns share a variance") };
        let mut squares = pull(&mut self.means[0], other.means[0], blend.gain);
        if C == 2 {
            squares += pull(&mut self.means[C - 1], other.means[C - 1], blend.gain);
        }
        self.variance = blend.variance;
        evidence.add(blend.total, squares * blend.precision);
    }
}

/// Moves `mean` toward `other`. Returns the square of the contrast between them.
#[inline(always)]
fn pull<L: Lanes>(mean: &mut L, other: L, gain: L) -> L {
    let contrast = other - *mean;
    *mean += gain * contrast;
    contrast * contrast
}
