//! What a user says of a process: one Gaussian step, or a drift and a diffusion.

use nalgebra::{SMatrix, SVector};

use super::Bounds;
use crate::bffg::Transition;
use crate::math::small::At;
use crate::math::{Lanes, Real, small};

/// Three-point Gauss-Hermite quadrature looks this many standard deviations to each side: √3.
pub(super) const STENCIL: f64 = 1.732_050_807_568_877_2;

/// One step of an edge.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Step<T> {
    /// The index of the node at the edge's lower end.
    pub node: usize,
    /// The distance of the step's start from the root.
    pub time: T,
    /// The time that it takes.
    pub length: T,
    /// Whether the edge ends in a tip.
    pub terminal: bool,
}

/// Where paths lie at a node or at the start of a step, as far as warm-up has seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reference<L: Lanes, const D: usize, const C: usize = 1> {
    /// Their mean.
    pub mean: SMatrix<L, D, C>,
    /// The standard deviation of each coordinate, or 0 while that is unknown. All lanes share it.
    pub spread: SMatrix<L::Real, D, C>,
    /// Whether any path has been seen. Until then the mean is a guess, at which a drift may mislead.
    pub is_seen: bool,
}

/// A step that is normal given the state `from` which it starts. Outside the process's domain,
/// give NaN: such a path is rejected.
///
/// A state has `D` coordinates, in `C` columns that share one covariance and are independent.
pub trait Kernel<L: Lanes, const D: usize, const C: usize = 1> {
    /// The mean of the next state.
    fn mean(&self, from: &SMatrix<L, D, C>, step: Step<L::Real>) -> SMatrix<L, D, C>;

    /// Its covariance.
    fn covariance(&self, from: &SMatrix<L, D, C>, step: Step<L::Real>) -> SMatrix<L, D, D>;

    /// Any G for which G G' is the covariance.
    #[cfg_attr(vectorised, inline(always))]
    fn factor(&self, from: &SMatrix<L, D, C>, step: Step<L::Real>) -> SMatrix<L, D, D> {
        small::cholesky(&self.covariance(from, step))
    }

    /// The mean and that factor, for a kernel that shares work between them.
    #[cfg_attr(vectorised, inline(always))]
    fn mean_and_factor(
        &self,
        from: &SMatrix<L, D, C>,
        step: Step<L::Real>,
    ) -> (SMatrix<L, D, C>, SMatrix<L, D, D>) {
        (self.mean(from, step), self.factor(from, step))
    }

    /// The linear step that the backward filter takes in place of this one. Any choice with the
    /// covariance's rank gives the same posterior, and a close one gives it sooner.
    ///
    /// By default the mean is replaced by the line that fits it best over the paths' spread. Unlike
    /// a tangent, that does not follow a steep place which most paths avoid, and it needs no derivative.
    fn auxiliary(&self, around: &Reference<L, D, C>, step: Step<L::Real>) -> Transition<L, D> {
        L::vectorize(inlined!(|| {
            let mut transition = Transition::noise(self.covariance(&around.mean, step));
            if C == 1 && around.is_seen {
                let (map, shift) = best_line(around, inlined!(|state: &_| self.mean(state, step)));
                (transition.map, transition.shift) = (Some(map), Some(shift));
            }
            transition
        }))
    }

    /// Whether the auxiliary's messages are then bent toward those of this kernel, at the cost of
    /// 2 `D` + 1 of its steps. That is not done for several columns.
    fn refines(&self) -> bool {
        true
    }

    /// Whether the covariance may depend on the state. Messages then widen and narrow with it along an edge.
    fn has_varying_noise(&self) -> bool {
        self.refines()
    }

    /// What becomes of each coordinate at the ends of its range, if any has one.
    fn bounds(&self) -> Option<&[Bounds<L::Real>; D]> {
        None
    }
}

/// The passes are then compiled once for all kernels.
impl<L: Lanes, const D: usize, const C: usize> Kernel<L, D, C> for &dyn Kernel<L, D, C> {
    fn mean(&self, from: &SMatrix<L, D, C>, step: Step<L::Real>) -> SMatrix<L, D, C> {
        (**self).mean(from, step)
    }

    fn covariance(&self, from: &SMatrix<L, D, C>, step: Step<L::Real>) -> SMatrix<L, D, D> {
        (**self).covariance(from, step)
    }

    fn factor(&self, from: &SMatrix<L, D, C>, step: Step<L::Real>) -> SMatrix<L, D, D> {
        (**self).factor(from, step)
    }

    fn mean_and_factor(
        &self,
        from: &SMatrix<L, D, C>,
        step: Step<L::Real>,
    ) -> (SMatrix<L, D, C>, SMatrix<L, D, D>) {
        (**self).mean_and_factor(from, step)
    }

    fn auxiliary(&self, around: &Reference<L, D, C>, step: Step<L::Real>) -> Transition<L, D> {
        (**self).auxiliary(around, step)
    }

    fn refines(&self) -> bool {
        (**self).refines()
    }

    fn has_varying_noise(&self) -> bool {
        (**self).has_varying_noise()
    }

    fn bounds(&self) -> Option<&[Bounds<L::Real>; D]> {
        (**self).bounds()
    }
}

/// `value` where it is finite, and elsewhere 0.
#[cfg_attr(vectorised, inline(always))]
pub(super) fn or_zero<L: Lanes>(value: L) -> L {
    L::select(is_finite(value), value, L::zero())
}

#[cfg_attr(vectorised, inline(always))]
pub(super) fn is_finite<L: Lanes>(value: L) -> L::Mask {
    value.abs().below(L::splat(L::Real::INFINITY))
}

/// The map and the shift of the line that fits `mean` best, by three-point Gauss-Hermite quadrature
/// along each coordinate. One that has no spread, or leaves the domain, gets no slope.
#[cfg_attr(vectorised, inline(always))]
fn best_line<L: Lanes, const D: usize, const C: usize>(
    around: &Reference<L, D, C>,
    mean: impl Fn(&SMatrix<L, D, C>) -> SMatrix<L, D, C>,
) -> (SMatrix<L, D, D>, SVector<L, D>) {
    // In changes of the state, so that a coordinate with no drift keeps the slope 1 exactly.
    let change = inlined!(|state: &SMatrix<L, D, C>| {
        let next = mean(state);
        small::from_fn::<L, D, 1>(inlined!(|i, _| next[At(i, 0)] - state[At(i, 0)]))
    });
    let (middle, mut map) = (change(&around.mean), small::identity::<L, D>());
    let mut shift: SVector<L, D> = small::from_fn(inlined!(|i, _| or_zero(middle[i])));
    for j in 0..D {
        let reach = L::Real::of(STENCIL) * around.spread[At(j, 0)];
        if !(reach > L::Real::zero()) {
            continue;
        }
        let (mut above, mut below) = (around.mean, around.mean);
        above[At(j, 0)] += L::splat(reach);
        below[At(j, 0)] -= L::splat(reach);
        let (high, low, inverse) =
            (change(&above), change(&below), L::one() / (above[At(j, 0)] - below[At(j, 0)]));
        for i in 0..D {
            let slope = or_zero((high[i] - low[i]) * inverse);
            map[At(i, j)] += slope;
            shift[i] += or_zero((high[i] - middle[i]) + (low[i] - middle[i])) * L::of(1.0 / 6.0)
                - slope * around.mean[At(j, 0)];
        }
    }
    (map, shift)
}

/// The process dX = `drift` dt + `diffusion` dW. Outside its domain, give NaN.
pub trait Diffusion<T: Real, const D: usize> {
    /// The drift of `state`, at this distance from the root.
    fn drift(&self, time: T, state: &SVector<T, D>) -> SVector<T, D>;

    /// The coefficient of dW.
    fn diffusion(&self, time: T, state: &SVector<T, D>) -> SMatrix<T, D, D>;
}

/// The Euler steps of a [`Diffusion`]. Guiding is exact for their chain, however long they are.
#[derive(Clone, Copy, Debug)]
pub struct Euler<P>(pub P);

impl<T: Real, P: Diffusion<T, D>, const D: usize> Kernel<T, D> for Euler<P> {
    #[cfg_attr(vectorised, inline(always))]
    fn mean(&self, from: &SVector<T, D>, step: Step<T>) -> SVector<T, D> {
        let drift = self.0.drift(step.time, from);
        small::from_fn(|i, _| from[i] + step.length * drift[i])
    }

    #[cfg_attr(vectorised, inline(always))]
    fn covariance(&self, from: &SVector<T, D>, step: Step<T>) -> SMatrix<T, D, D> {
        let factor = self.factor(from, step);
        small::product(&factor, &small::transposed(&factor))
    }

    #[cfg_attr(vectorised, inline(always))]
    fn factor(&self, from: &SVector<T, D>, step: Step<T>) -> SMatrix<T, D, D> {
        small::scaled(&self.0.diffusion(step.time, from), step.length.sqrt())
    }
}
