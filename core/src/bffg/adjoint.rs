//! The derivatives of a filter's log-likelihood, which are passed from the root down.

use nalgebra::{SMatrix, SVector};

use super::message::swap_unless;
use super::{Fusion, Gaussian, Message, Trace, Transition};
use crate::math::small::At;
use crate::math::{Lanes, small};

/// The derivatives of the log-likelihood by the parts of a [`ScalarMessage`](super::ScalarMessage).
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarAdjoint<L> {
    pub(crate) value: L,
    /// The second derivative by the value, negated.
    pub(crate) information: L,
    /// By its logarithm, since a strong pull takes the slope itself to 0.
    pub(crate) log_slope: L,
    /// The slope times the state's posterior mean.
    pub(crate) signal: L,
}

impl<L: Lanes> Fusion<L> {
    /// The elements that it takes on a trace, for messages with slopes or without.
    pub(crate) const fn width(has_slopes: bool) -> usize {
        3 + has_slopes as usize
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn keep(self, trace: &mut Trace<'_, L>) {
        let (gain, precision, score) =
            (self.blend.gain, self.blend.precision, self.contrast * self.blend.precision);
        match self.order {
            // The sign of the precision says which side was kept.
            Some((stay, ratio)) => trace.push(&[ratio, gain, L::select(stay, precision, -precision), score]),
            None => trace.push(&[gain, precision, score]),
        }
    }
}

impl<L: Lanes> ScalarAdjoint<L> {
    /// That of a message whose value is `signal`, and which is integrated to one over its slope.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn last(signal: L) -> Self {
        Self { value: L::zero(), information: L::zero(), log_slope: -L::one(), signal }
    }

    /// Twice the derivative by the variance.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn twice_variance(&self) -> L {
        self.value * self.value - self.information
    }

    /// From that of the message that was fused last on the `trace`, those of its two sides.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn split(self, trace: &mut Trace<'_, L>, has_slopes: bool) -> Option<[Self; 2]> {
        let [gain, signed, score] = trace.pop()?;
        let (ratio, precision) =
            if has_slopes { (trace.pop::<1>()?[0], signed.abs()) } else { (L::one(), signed) };
        let rest = L::one() - ratio * gain;
        let mut other = Self {
            value: gain * self.value - score,
            information: gain * gain * self.information + precision,
            log_slope: ratio * (gain * self.log_slope + score * self.signal),
            signal: ratio * self.signal,
        };
        let mut kept = Self {
            value: rest * self.value + ratio * score,
            information: rest * rest * self.information + ratio * ratio * precision,
            log_slope: self.log_slope - other.log_slope,
            signal: self.signal,
        };
        if has_slopes {
            let stay = L::zero().below(signed);
            swap_unless(stay, &mut kept.value, &mut other.value);
            swap_unless(stay, &mut kept.information, &mut other.information);
            swap_unless(stay, &mut kept.log_slope, &mut other.log_slope);
            swap_unless(stay, &mut kept.signal, &mut other.signal);
        }
        Some([kept, other])
    }
}

/// The derivatives of the log-likelihood by the mean and the covariance of a state.
pub(crate) struct Score<L: Lanes, const D: usize> {
    pub(crate) mean: SVector<L, D>,
    pub(crate) covariance: SMatrix<L, D, D>,
}

impl<L: Lanes, const D: usize> Message<L, D> {
    /// The derivatives by a `state` that all other data predict for the node of this message, which is spent.
    #[inline(never)]
    pub(crate) fn score(&mut self, state: &Gaussian<L, D>) -> Score<L, D> {
        L::vectorize(inlined!(|| {
            self.pull_back(&Transition::noise(state.covariance));
            let mut score = Score { mean: small::zeros(), covariance: small::zeros() };
            for i in 0..D {
                if let Some(row) = self.row(i) {
                    let (precision, residual) =
                        (row.variance.pseudo_inverse(), row.residual(i, &state.mean, 0));
                    for j in i..D {
                        let weight = row.coefficients[j] * precision;
                        score.mean[j] += weight * residual;
                        for k in j..D {
                            score.covariance[At(k, j)] -= weight * row.coefficients[k];
                        }
                    }
                }
            }
            for j in 0..D {
                for k in j..D {
                    let half = L::of(0.5) * (score.covariance[At(k, j)] + score.mean[j] * score.mean[k]);
                    (score.covariance[At(k, j)], score.covariance[At(j, k)]) = (half, half);
                }
            }
            score
        }))
    }

    /// Kalman's update of a `state` by this message.
    #[inline(never)]
    pub(crate) fn update(&self, state: &mut Gaussian<L, D>) {
        L::vectorize(inlined!(|| {
            for i in 0..D {
                if let Some(row) = self.row(i) {
                    let covariance = &state.covariance;
                    let shared: SVector<L, D> =
                        small::from_fn(inlined!(|k, _| row.dot(i, inlined!(|j| covariance[At(k, j)]))));
                    let precision = (row.dot(i, inlined!(|j| shared[j])) + row.variance).pseudo_inverse();
                    let step = small::scaled(&shared, row.residual(i, &state.mean, 0) * precision);
                    small::add(&mut state.mean, &step);
                    small::add_outer(&mut state.covariance, -precision, &shared, &shared);
                }
            }
        }));
    }
}
