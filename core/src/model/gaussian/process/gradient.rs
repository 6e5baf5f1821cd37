//! From the derivatives by each transition to those by `sigma2` and a pull that couples traits.

use nalgebra::SMatrix;

use super::pull::{Decay, GeneralPull, MOST_DOUBLINGS, SymmetricPull, TERMS};
use super::{Transitions, level_tolerance};
use crate::bffg::{Trace, Transition};
use crate::math::slices::add_scaled;
use crate::math::small::{self, At, sandwich, times};
use crate::math::{Lanes, Real};
use crate::model::Shape;
use crate::model::gaussian::{RootKind, TraitModel};
use crate::tree::Branch;

type Matrix<L, const D: usize> = SMatrix<L, D, D>;

/// Sums over the branches under a symmetric pull, in its eigenvectors.
///
/// A function of a symmetric matrix changes by its divided differences, after Daleckii and Krein. Those are
/// summed before they are divided. For strengths that are close, the mean of two derivatives stands in.
pub(in crate::model::gaussian) struct SymmetricGradient<L: Lanes, const D: usize> {
    /// Twice the derivatives by the covariances, times their times, and times those times' derivatives.
    /// Both are lower triangles.
    rate: Matrix<L, D>,
    changes: Matrix<L, D>,
    /// The sum, over branches, of the derivative by the map times the difference of two decays, less twice
    /// that by the covariance times the covariance. The caller adds to it.
    pub(in crate::model::gaussian) differences: Matrix<L, D>,
    derivatives: Matrix<L, D>,
    /// One over the gap between two strengths, or 0 if they are close.
    inverse_gaps: Matrix<L, D>,
    /// Whether some lane needs the derivatives off the diagonal.
    has_close: bool,
}

impl<L: Lanes, const D: usize> SymmetricGradient<L, D> {
    /// For the branches of a `regime`, on a tree of this `depth`.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn new(
        pull: &SymmetricPull<L, D>,
        model: &TraitModel,
        regime: usize,
        depth: L::Real,
    ) -> Self {
        // A pull acts for the inverse of its strength, or until the tree ends.
        let is_endless = model.root_kind == RootKind::Stationary && regime == 0;
        let least = if is_endless { L::zero() } else { L::one() / L::splat(depth) };
        let (strengths, mut has_close) = (&pull.strengths, false);
        let inverse_gaps = small::from_fn(inlined!(|i, k| {
            let gap = strengths[i] - strengths[k];
            let is_close = gap.abs().at_most(level_tolerance::<L>() * (strengths[i] + strengths[k] + least));
            has_close |= i != k && i.max(k) < model.columns.into() && L::any(is_close);
            L::select(is_close, L::zero(), L::one() / gap)
        }));
        let (zeros, has_close) = (small::zeros(), has_close && model.pull_shape == Shape::Symmetric);
        Self { rate: zeros, changes: zeros, differences: zeros, derivatives: zeros, inverse_gaps, has_close }
    }

    /// Adds a branch. The derivative `by_log_decay` is that by its map, times the mean of two decays.
    /// `twice` is twice that by its covariance.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model::gaussian) fn add(
        &mut self,
        pull: &SymmetricPull<L, D>,
        decay: &Decay<L, D>,
        by_log_decay: impl Fn(usize, usize) -> L,
        twice: impl Fn(usize, usize) -> L,
    ) {
        let times = inlined!(|i, j| {
            let time = pull.time(decay, i, j);
            [time, -pull.sum(i, j).times(-1.0).integral_derivative(time, decay.length)]
        });
        self.add_times(pull, times, inlined!(|i, k| -decay.length * by_log_decay(i, k)), twice);
    }

    /// Likewise the long run.
    #[inline(never)]
    pub(in crate::model::gaussian) fn add_long_run(
        &mut self,
        pull: &SymmetricPull<L, D>,
        twice: &Matrix<L, D>,
    ) {
        L::vectorize(inlined!(|| {
            let times = inlined!(|i, j| {
                let time = pull.sum(i, j).value.pseudo_inverse();
                [time, -time * time]
            });
            self.add_times(pull, times, inlined!(|_, _| L::zero()), inlined!(|i, j| twice[At(i, j)]));
        }));
    }

    /// `times` gives each time with its derivative, and `of_map` the map's part of a derivative by `alpha`.
    #[cfg_attr(optimised, inline(always))]
    fn add_times(
        &mut self,
        pull: &SymmetricPull<L, D>,
        times: impl Fn(usize, usize) -> [L; 2],
        of_map: impl Fn(usize, usize) -> L,
        twice: impl Fn(usize, usize) -> L,
    ) {
        for i in 0..D {
            for j in 0..i + 1 {
                let ([time, change], own) = (times(i, j), twice(i, j));
                self.rate[At(i, j)] += own * time;
                self.changes[At(i, j)] += own * change;
            }
            self.derivatives[At(i, i)] += of_map(i, i);
        }
        if self.has_close {
            let changes =
                small::symmetric(inlined!(|i, j| L::of(0.5) * pull.rate[At(i, j)] * times(i, j)[1]));
            let of_covariance = small::times::<L, D>(&small::symmetric(twice), &changes);
            for k in 0..D {
                for i in (0..D).filter(|&i| i != k) {
                    self.derivatives[At(i, k)] += of_map(i, k) + of_covariance[At(i, k)];
                }
            }
        }
    }

    /// The derivatives by `sigma2` and by `alpha`.
    #[inline(never)]
    pub(in crate::model::gaussian) fn finish(&self, pull: &SymmetricPull<L, D>) -> [Matrix<L, D>; 2] {
        L::vectorize(inlined!(|| {
            let half = inlined!(|lower: &Matrix<L, D>| small::symmetric(inlined!(
                |i, j| L::of(0.5) * lower[At(i, j)]
            )));
            let (by_rate, changed) = (half(&self.rate), times(&half(&self.changes), &pull.rate));
            let gained = times(&by_rate, &pull.rate);
            let by_alpha = small::from_fn(inlined!(|i, k| {
                let (at, inverse) = (At(i, k), self.inverse_gaps[At(i, k)]);
                let close = self.derivatives[at] + changed[at] * L::of(if i == k { 2.0 } else { 1.0 });
                L::select(
                    inverse.equals(L::zero()),
                    close,
                    (self.differences[at] + L::of(2.0) * gained[at]) * inverse,
                )
            }));
            [
                sandwich(&pull.basis, &by_rate),
                times(&times(&pull.basis, &by_alpha), &small::transposed(&pull.basis)),
            ]
        }))
    }

    /// Adds a branch of this `length`, or else the long run, from derivatives in the coordinates of the traits.
    #[cfg_attr(optimised, inline(always))]
    fn add_rotated(
        &mut self,
        pull: &SymmetricPull<L, D>,
        length: Option<L::Real>,
        by_map: &Matrix<L, D>,
        by_covariance: &Matrix<L, D>,
    ) {
        let rotation = small::transposed(&pull.basis);
        let (twice, mut gained) =
            (small::scaled(&sandwich(&rotation, by_covariance), L::of(2.0)), small::zeros());
        if let Some(length) = length {
            let (decay, by_map) =
                (pull.decay(L::splat(length)), times(&times(&rotation, by_map), &pull.basis));
            let by_log_decay =
                inlined!(|i: usize, k: usize| by_map[At(i, k)]
                    * (L::of(0.5) * (decay.decays[i] + decay.decays[k])));
            self.add(pull, &decay, by_log_decay, inlined!(|i, j| twice[At(i, j)]));
            small::add(
                &mut self.differences,
                &small::from_fn(inlined!(|i, k| by_map[At(i, k)] * (decay.decays[i] - decay.decays[k]))),
            );
            gained = small::symmetric(inlined!(|i, j| -pull.gained(&decay, i, j)));
        } else {
            self.add_long_run(pull, &twice);
            small::add(&mut gained, &small::scaled(&pull.settled(), -L::one()));
        }
        small::add(&mut self.differences, &times(&twice, &gained));
    }
}

/// Sums over the branches under any pull, in the coordinates of the traits.
pub(in crate::model::gaussian) struct PullGradient<'a, L: Lanes, const D: usize> {
    /// Unless the pull is general.
    symmetric: Option<SymmetricGradient<L, D>>,
    /// The derivatives by the map's and the covariance's term of each order, in the series for one reference step.
    by_terms: &'a mut [L],
    /// The pairs of matrices that a general pull passes through.
    trace: Trace<'a, L>,
    doublings: usize,
}

impl<'a, L: Lanes, const D: usize> PullGradient<'a, L, D> {
    /// The storage that a general pull needs.
    pub(in crate::model::gaussian) const ROOM: usize =
        (TERMS + 1) * 2 * D * D + MOST_DOUBLINGS * (2 * D * D + 1);

    /// It must be [`start`](Self::start)ed for each regime.
    pub(in crate::model::gaussian) fn new(storage: &'a mut [L]) -> Self {
        let (by_terms, rest) = storage.split_at_mut_checked((TERMS + 1) * 2 * D * D).unwrap_or_default();
        Self { symmetric: None, by_terms, trace: Trace::new(rest), doublings: 0 }
    }

    #[inline(never)]
    pub(in crate::model::gaussian) fn start(
        &mut self,
        transitions: &Transitions<L, D>,
        model: &TraitModel,
        regime: usize,
        depth: L::Real,
    ) {
        L::vectorize(inlined!(|| match transitions {
            Transitions::Symmetric(pull) =>
                self.symmetric = Some(SymmetricGradient::new(pull, model, regime, depth)),
            _ => self.by_terms.fill(L::zero()),
        }));
    }

    /// Writes the transition of a `branch`, or else of the long run, whose derivatives are to be added next.
    #[inline(never)]
    pub(in crate::model::gaussian) fn prepare(
        &mut self,
        transitions: &Transitions<L, D>,
        branch: Option<Branch<L::Real>>,
        transition: &mut Transition<L, D>,
    ) {
        L::vectorize(inlined!(|| match (transitions, branch) {
            (_, Some(branch)) if !(branch.length > L::Real::zero()) =>
                *transition = Transition::noise(small::zeros()),
            (Transitions::General(pull), _) => {
                let length =
                    branch.map_or(pull.long_run(), inlined!(|own: Branch<L::Real>| L::splat(own.length)));
                (*transition, self.doublings) = pull.transition(length, &mut self.trace);
            }
            (Transitions::Symmetric(pull), Some(branch)) =>
                *transition = pull.transition(L::splat(branch.length)),
            _ => {}
        }));
    }

    /// Adds the derivatives by the map and the covariance of a branch of this `length`, or else of the long run.
    #[inline(never)]
    pub(in crate::model::gaussian) fn add(
        &mut self,
        transitions: &Transitions<L, D>,
        length: Option<L::Real>,
        by_map: &Matrix<L, D>,
        by_covariance: &Matrix<L, D>,
    ) -> Option<()> {
        L::vectorize(inlined!(|| match (transitions, &mut self.symmetric) {
            _ if length.is_some_and(|length| !(length > L::Real::zero())) => Some(()),
            (Transitions::Symmetric(pull), Some(sums)) => {
                sums.add_rotated(pull, length, by_map, by_covariance);
                Some(())
            }
            (Transitions::General(pull), _) => {
                let length = length.map_or(pull.long_run(), inlined!(|length| L::splat(length)));
                self.add_general(pull, length, *by_map, *by_covariance)
            }
            _ => None,
        }))
    }

    /// The derivatives by `sigma2` and by `alpha`.
    #[inline(never)]
    pub(in crate::model::gaussian) fn finish(
        &mut self,
        transitions: &Transitions<L, D>,
    ) -> Option<[Matrix<L, D>; 2]> {
        L::vectorize(inlined!(|| match transitions {
            Transitions::Symmetric(pull) => Some(self.symmetric.as_ref()?.finish(pull)),
            Transitions::General(pull) => self.finish_general(pull),
            Transitions::Scaled { .. } => None,
        }))
    }

    #[cfg_attr(optimised, inline(always))]
    fn pop(&mut self) -> Option<[Matrix<L, D>; 2]> {
        let (map, covariance) = self.trace.take(2 * D * D)?.split_at_checked(D * D)?;
        Some([small::from_slice(map), small::from_slice(covariance)])
    }

    /// Goes back through the doublings. The terms of the series differ between branches only by powers of the step.
    #[cfg_attr(optimised, inline(always))]
    fn add_general(
        &mut self,
        pull: &GeneralPull<L, D>,
        length: L,
        mut by_map: Matrix<L, D>,
        mut by_covariance: Matrix<L, D>,
    ) -> Option<()> {
        for _ in 0..self.doublings {
            let (short, [map, covariance]) = (self.trace.pop::<1>()?[0].below(length), self.pop()?);
            let (back, inherited) = (small::transposed(&map), times(&by_covariance, &map));
            let mut by_half = small::scaled(&times(&inherited, &covariance), L::of(2.0));
            small::add(&mut by_half, &times(&by_map, &back));
            small::add(&mut by_half, &times(&back, &by_map));
            let passed = times(&back, &inherited);
            for at in 0..D * D {
                by_map[at] = L::select(short, by_half[at], by_map[at]);
                by_covariance[at] = L::select(short, by_covariance[at] + passed[at], by_covariance[at]);
            }
        }
        let (share, mut power, mut rest) =
            (pull.short_time(length) / pull.reference_step(), L::one(), &mut *self.by_terms);
        for _ in 0..=TERMS {
            add_scaled(rest.split_off_mut(..D * D)?, power, by_map.as_slice());
            power *= share;
            add_scaled(rest.split_off_mut(..D * D)?, power, by_covariance.as_slice());
        }
        Some(())
    }

    /// Goes back through the series.
    #[cfg_attr(optimised, inline(always))]
    fn finish_general(&mut self, pull: &GeneralPull<L, D>) -> Option<[Matrix<L, D>; 2]> {
        let (step, back) = (pull.reference_step(), small::transposed(&pull.alpha));
        pull.short_step(step, &mut self.trace);
        let [mut by_map, mut by_covariance, mut by_alpha]: [Matrix<L, D>; 3] = [small::zeros(); 3];
        for order in (0..=TERMS).rev() {
            let (of_map, of_covariance) = self.by_terms.get(order * 2 * D * D..)?.split_at_checked(D * D)?;
            small::add(&mut by_map, &small::from_slice(of_map));
            small::add(&mut by_covariance, &small::from_slice(of_covariance));
            if order > 0 {
                let [map_term, covariance_term] = self.pop()?;
                by_map = small::scaled(&by_map, -step / L::splat(L::Real::from_count(order)));
                by_covariance =
                    small::scaled(&by_covariance, -step / L::splat(L::Real::from_count(order + 1)));
                small::add(&mut by_alpha, &times(&by_map, &small::transposed(&map_term)));
                small::add(
                    &mut by_alpha,
                    &small::scaled(&times(&by_covariance, &covariance_term), L::of(2.0)),
                );
                let half = times(&back, &by_covariance);
                (by_map, by_covariance) = (times(&back, &by_map), small::transposed(&half));
                small::add(&mut by_covariance, &half);
            }
        }
        Some([small::scaled(&by_covariance, step), by_alpha])
    }
}
