//! A pull toward an optimum that couples several traits.

use nalgebra::{SMatrix, SVector};

use super::ProcessParameter;
use crate::bffg::{Trace, Transition};
use crate::math::small::At;
use crate::math::{Lanes, Real, SymmetricEigen, exp_and_growth, small};

/// Of the series of a general pull. Enough for `f64`, where its norm times the step is at most 1/8.
pub(super) const TERMS: usize = 12;
pub(super) const MOST_DOUBLINGS: usize = 200;

/// A symmetric `alpha`, along whose eigenvectors the pull acts one by one.
#[derive(Clone, Copy, Debug)]
pub(in crate::model::gaussian) struct SymmetricPull<L: Lanes, const D: usize> {
    pub(super) strengths: SVector<L, D>,
    /// One eigenvector a column.
    pub(in crate::model::gaussian) basis: SMatrix<L, D, D>,
    /// `sigma2` in that basis.
    pub(super) rate: SMatrix<L, D, D>,
    /// One over the sum of each two strengths.
    inverses: SMatrix<L, D, D>,
}

/// What a branch does along the eigenvectors of a [`SymmetricPull`].
pub(in crate::model::gaussian) struct Decay<L, const D: usize> {
    pub(in crate::model::gaussian) length: L,
    /// The share that is left of the distance from `theta`.
    pub(in crate::model::gaussian) decays: SVector<L, D>,
    /// The rest, with all its digits.
    pub(in crate::model::gaussian) losses: SVector<L, D>,
}

impl<L: Lanes, const D: usize> SymmetricPull<L, D> {
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn new(alpha: SMatrix<L, D, D>, rate: &SMatrix<L, D, D>) -> Self {
        let SymmetricEigen { values: mut strengths, rotation } = SymmetricEigen::new(alpha);
        for i in 0..D {
            strengths[i] = strengths[i].max(L::zero());
        }
        let inverses = small::symmetric(inlined!(|i, j| L::one() / (strengths[i] + strengths[j])));
        Self {
            strengths,
            basis: small::transposed(&rotation),
            rate: small::sandwich(&rotation, rate),
            inverses,
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn decay(&self, length: L) -> Decay<L, D> {
        let mut decay = Decay { length, decays: small::zeros(), losses: small::zeros() };
        for i in 0..D {
            let (power, growth) = exp_and_growth(-self.strengths[i] * length);
            (decay.decays[i], decay.losses[i]) = (power, -growth);
        }
        decay
    }

    /// The sum of two strengths.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn sum(&self, i: usize, j: usize) -> ProcessParameter<L> {
        ProcessParameter {
            value: self.strengths[i] + self.strengths[j],
            inverse: self.inverses[At(i, j)],
            log_height: L::zero(),
        }
    }

    /// The covariance between two eigenvectors that a branch gains at a rate of 1.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn time(&self, decay: &Decay<L, D>, i: usize, j: usize) -> L {
        self.sum(i, j).integral(decay.losses[i] + decay.losses[j] * decay.decays[i], decay.length)
    }

    /// The same at the rate `sigma2`.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn gained(&self, decay: &Decay<L, D>, i: usize, j: usize) -> L {
        self.rate[At(i, j)] * self.time(decay, i, j)
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn transition(&self, length: L) -> Transition<L, D> {
        let decay = self.decay(length);
        let gained = small::symmetric(inlined!(|i, j| self.gained(&decay, i, j)));
        if D == 1 {
            return Transition {
                map: Some(small::from_fn(|_, _| decay.decays[0])),
                shift: None,
                covariance: gained,
            };
        }
        let decayed: SMatrix<L, D, D> =
            small::from_fn(inlined!(|i, k| self.basis[At(i, k)] * decay.decays[k]));
        let map = Some(small::symmetric_product(&decayed, &self.basis));
        Transition { map, shift: None, covariance: small::sandwich(&self.basis, &gained) }
    }

    /// The covariance in the long run, in the eigenvectors; not finite if some direction that has noise has no pull.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn settled(&self) -> SMatrix<L, D, D> {
        small::from_fn(inlined!(|i, j| {
            let rate = self.rate[At(i, j)];
            L::select(rate.equals(L::zero()), L::zero(), rate * self.inverses[At(i, j)])
        }))
    }
}

/// Any `alpha`, even one that makes traits circle or run away.
#[derive(Clone, Copy, Debug)]
pub(in crate::model::gaussian) struct GeneralPull<L: Lanes, const D: usize> {
    pub(super) alpha: SMatrix<L, D, D>,
    rate: SMatrix<L, D, D>,
    /// A bound on the size of `alpha`.
    norm: L,
}

impl<L: Lanes, const D: usize> GeneralPull<L, D> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(alpha: SMatrix<L, D, D>, rate: &SMatrix<L, D, D>) -> Self {
        let mut norm = L::zero();
        for i in 0..D {
            for j in 0..D {
                norm += alpha[At(i, j)] * alpha[At(i, j)];
            }
        }
        Self { alpha, rate: *rate, norm: norm.sqrt() }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn short_time(&self, mut step: L) -> L {
        for _ in 0..MOST_DOUBLINGS {
            let long = L::of(0.125).below(step * self.norm);
            if !L::any(long) {
                break;
            }
            step = L::select(long, step * L::of(0.5), step);
        }
        step
    }

    /// A step of the size that any branch's is measured against.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn reference_step(&self) -> L {
        L::select(self.norm.equals(L::zero()), L::one(), L::one() / self.norm)
    }

    /// Taylor's series for a short step, which is then doubled until it spans `length`. Also returns the
    /// number of doublings, each of which leaves its map, its covariance and its step on the trace.
    #[inline(never)]
    pub(super) fn transition(&self, length: L, trace: &mut Trace<'_, L>) -> (Transition<L, D>, usize) {
        L::vectorize(inlined!(|| {
            let (mut step, mut doublings) = (self.short_time(length), 0);
            let (mut map, mut covariance) = self.short_step(step, &mut Trace::new(&mut []));
            while doublings < MOST_DOUBLINGS && L::any(step.below(length)) {
                trace.push(map.as_slice());
                trace.push(covariance.as_slice());
                trace.push(&[step]);
                let (squared, inherited) = (small::times(&map, &map), small::sandwich(&map, &covariance));
                for at in 0..D * D {
                    map[at] = L::select(step.below(length), squared[at], map[at]);
                    covariance[at] =
                        L::select(step.below(length), covariance[at] + inherited[at], covariance[at]);
                }
                (step, doublings) = (step + step, doublings + 1);
            }
            (Transition { map: Some(map), shift: None, covariance }, doublings)
        }))
    }

    /// A time in which any pull that rounding does not hide has acted.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn long_run(&self) -> L {
        L::one() / (self.norm * L::splat(L::Real::EPSILON))
    }

    /// The covariance in the long run; NaN if it has not settled by then.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn stationary(&self) -> SMatrix<L, D, D> {
        let long_run = self.transition(self.long_run(), &mut Trace::new(&mut [])).0;
        let left = small::sandwich(&long_run.map.unwrap_or(small::zeros()), &self.rate);
        let mut factor = L::one();
        for i in 0..D {
            let settled = left[At(i, i)].at_most(self.rate[At(i, i)] * L::splat(L::Real::EPSILON));
            factor = L::select(settled, factor, L::splat(L::Real::NAN));
        }
        small::scaled(&long_run.covariance, factor)
    }

    /// Leaves the map's and the covariance's term of each order but the last on the trace.
    #[inline(never)]
    pub(super) fn short_step(
        &self,
        step: L,
        trace: &mut Trace<'_, L>,
    ) -> (SMatrix<L, D, D>, SMatrix<L, D, D>) {
        L::vectorize(inlined!(|| {
            let (mut map, mut covariance) = (small::identity::<L, D>(), small::scaled(&self.rate, step));
            let (mut map_term, mut covariance_term) = (map, covariance);
            for order in 1..TERMS + 1 {
                trace.push(map_term.as_slice());
                trace.push(covariance_term.as_slice());
                let over = inlined!(|order| L::splat(L::Real::one() / L::Real::from_count(order)));
                map_term = small::scaled(&small::product(&self.alpha, &map_term), -step * over(order));
                let half =
                    small::scaled(&small::product(&self.alpha, &covariance_term), -step * over(order + 1));
                covariance_term = small::transposed(&half);
                small::add(&mut covariance_term, &half);
                small::add(&mut map, &map_term);
                small::add(&mut covariance, &covariance_term);
            }
            (map, covariance)
        }))
    }
}
