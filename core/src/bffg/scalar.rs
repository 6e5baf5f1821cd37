//! Messages of columns that evolve independently, but alike.

use super::Evidence;
use super::message::swap_unless;
use crate::math::Lanes;

/// How two independent estimates of one thing combine, with a single division.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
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
    #[cfg_attr(optimised, inline(always))]
    pub fn new(first: L, second: L) -> Self {
        let total = first + second;
        let precision = L::one() / total;
        let gain = first * precision;
        Self { total, precision, gain, variance: gain * second }
    }

    /// The same, where the second estimates `ratio` times what the first does.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn with_ratio(first: L, second: L, ratio: L) -> Self {
        let total = ratio * ratio * first + second;
        let precision = L::one() / total;
        let share = first * precision;
        Self { total, precision, gain: ratio * share, variance: share * second }
    }
}

/// The [`Message`](super::Message)s of one or two columns that share one variance: each value is
/// `slope` times its column's state, plus noise of that variance.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ScalarMessage<L, const C: usize> {
    /// Each column's reading.
    pub values: [L; C],
    /// The variance of each.
    pub variance: L,
    /// From 0 to 1. `None` is a 1 that no edge changes, and saves a division in every merge.
    pub slope: Option<L>,
}

/// How two [`ScalarMessage`]s were fused.
#[derive(Clone, Copy)]
pub(crate) struct Fusion<L: Lanes> {
    pub(super) blend: Blend<L>,
    /// That of the first column.
    pub(super) contrast: L,
    /// If they have slopes: where the first was kept, and the ratio of the other's slope to the kept one.
    pub(super) order: Option<(L::Mask, L)>,
}

impl<L: Lanes, const C: usize> ScalarMessage<L, C> {
    /// Pulls back along an edge that multiplies the state by `decay`, and adds `variance`.
    #[cfg_attr(optimised, inline(always))]
    pub fn pull_back(&mut self, decay: L, variance: L) {
        match &mut self.slope {
            None => self.variance += variance,
            Some(slope) => {
                self.variance += *slope * *slope * variance;
                *slope *= decay;
            }
        }
    }

    /// Pulls back along an edge that adds `shift` to the state. An affine edge is this and then
    /// [`pull_back`](Self::pull_back).
    #[cfg_attr(optimised, inline(always))]
    pub fn pull_back_shift(&mut self, shift: L) {
        for value in &mut self.values {
            *value -= self.slope.unwrap_or(L::one()) * shift;
        }
    }

    /// Multiplies by `other`. Each addition to `evidence` stands for `C` residuals.
    #[cfg_attr(optimised, inline(always))]
    pub fn fuse(&mut self, other: Self, evidence: &mut Evidence<L>) {
        self.fusion(other, evidence);
    }

    /// The same, and says how.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn fusion(&mut self, mut other: Self, evidence: &mut Evidence<L>) -> Fusion<L> {
        let (mut order, mut ratio) = (None, None);
        if let (Some(slope), Some(other_slope)) = (&mut self.slope, &mut other.slope) {
            // The steeper one is kept, so that nothing grows when a strong pull takes slopes to 0.
            let stay = other_slope.at_most(*slope);
            swap_unless(stay, slope, other_slope);
            swap_unless(stay, &mut self.variance, &mut other.variance);
            for column in 0..C {
                swap_unless(stay, &mut self.values[column], &mut other.values[column]);
            }
            let own = L::select(slope.equals(L::zero()), L::zero(), *other_slope / *slope);
            (order, ratio) = (Some((stay, own)), Some(own));
        }
        Fusion { order, ..self.blend(other, ratio, evidence) }
    }

    /// Fuses with an `other` whose slope is `ratio` times this one's, whatever they store.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn blend(&mut self, other: Self, ratio: Option<L>, evidence: &mut Evidence<L>) -> Fusion<L> {
        const { assert!(C == 1 || C == 2, "one or two columns share a variance") };
        let blend = match ratio {
            None => Blend::new(self.variance, other.variance),
            Some(ratio) => Blend::with_ratio(self.variance, other.variance, ratio),
        };
        // Written out, because a build for size would keep a loop, and the values in memory.
        let contrast = update(&mut self.values[0], other.values[0], ratio, blend.gain);
        let mut squares = contrast * contrast;
        if C == 2 {
            let second = update(&mut self.values[C - 1], other.values[C - 1], ratio, blend.gain);
            squares += second * second;
        }
        self.variance = blend.variance;
        evidence.add(blend.total, squares * blend.precision);
        Fusion { blend, contrast, order: None }
    }
}

/// Corrects `value` by its contrast with `other`. Returns that contrast.
#[cfg_attr(optimised, inline(always))]
fn update<L: Lanes>(value: &mut L, other: L, ratio: Option<L>, gain: L) -> L {
    let contrast = match ratio {
        None => other - *value,
        Some(ratio) => other - ratio * *value,
    };
    *value += gain * contrast;
    contrast
}
