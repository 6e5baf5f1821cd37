//! What a user says of a process: one Gaussian step, or a drift and a diffusion.

use nalgebra::{SMatrix, SVector};

use crate::bffg::Transition;
use crate::math::small::At;
use crate::math::{Real, small};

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

/// Where paths lie at the start of a step, as far as warm-up has seen.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Reference<T: Real, const D: usize, const C: usize = 1> {
    /// Their mean.
    pub mean: SMatrix<T, D, C>,
    /// The standard deviation of each coordinate, or 0 while that is unknown.
    pub spread: SMatrix<T, D, C>,
    /// Whether any path has been seen. Until then the mean is a guess, at which a drift may mislead.
    pub is_seen: bool,
}

/// A step that is normal given the state `from` which it starts. Outside the process's domain,
/// give NaN: such a path is rejected.
///
/// A state has `D` coordinates, in `C` columns that share one covariance and are independent.
pub trait Kernel<T: Real, const D: usize, const C: usize = 1> {
    /// The mean of the next state.
    fn mean(&self, from: &SMatrix<T, D, C>, step: Step<T>) -> SMatrix<T, D, C>;

    /// Its covariance.
    fn covariance(&self, from: &SMatrix<T, D, C>, step: Step<T>) -> SMatrix<T, D, D>;

    /// Any G for which G G' is the covariance.
    #[cfg_attr(optimised, inline(always))]
    fn factor(&self, from: &SMatrix<T, D, C>, step: Step<T>) -> SMatrix<T, D, D> {
        small::cholesky(&self.covariance(from, step))
    }

    /// The linear step that the backward filter takes in place of this one. Any choice with the
    /// covariance's rank gives the same posterior, and a close one gives it sooner.
    ///
    /// By default the mean is replaced by the line that fits it best over the paths' spread. Unlike
    /// a tangent, that does not follow a steep place which most paths avoid, and it needs no derivative.
    fn auxiliary(&self, around: &Reference<T, D, C>, step: Step<T>) -> Transition<T, D> {
        let mut transition = Transition::noise(self.covariance(&around.mean, step));
        if C == 1 {
            (transition.map, transition.shift) = best_line(around, |state| self.mean(state, step)).unzip();
        }
        transition
    }

    /// Whether the auxiliary's messages are then bent toward those of this kernel, at the cost of
    /// 2 `D` + 1 of its steps. That is not done for several columns.
    fn refines(&self) -> bool {
        true
    }
}

/// The map and the shift of the line that fits `mean` best, by three-point Gauss-Hermite quadrature
/// along each coordinate. One that has no spread, or leaves the domain, gets no slope.
#[cfg_attr(optimised, inline(always))]
fn best_line<T: Real, const D: usize, const C: usize>(
    around: &Reference<T, D, C>,
    mean: impl Fn(&SMatrix<T, D, C>) -> SMatrix<T, D, C>,
) -> Option<(SMatrix<T, D, D>, SVector<T, D>)> {
    // In changes of the state, so that a coordinate with no drift keeps the slope 1 exactly.
    let change = |state: &SMatrix<T, D, C>| {
        let next = mean(state);
        small::from_fn::<T, D, 1>(|i, _| next[At(i, 0)] - state[At(i, 0)])
    };
    if !around.is_seen {
        return None;
    }
    let (middle, mut map) = (change(&around.mean), small::identity::<T, D>());
    let mut shift = middle;
    for j in 0..D {
        // Behind a filter, the compiler would lose the proof that j is in range.
        if !(around.spread[At(j, 0)] > T::zero()) {
            continue;
        }
        let (mut above, mut below, reach) =
            (around.mean, around.mean, T::of(STENCIL) * around.spread[At(j, 0)]);
        above[At(j, 0)] += reach;
        below[At(j, 0)] -= reach;
        let (high, low, inverse) =
            (change(&above), change(&below), T::one() / (above[At(j, 0)] - below[At(j, 0)]));
        if (0..D).all(|i| ((high[i] - low[i]) * inverse).is_finite()) {
            for i in 0..D {
                let slope = (high[i] - low[i]) * inverse;
                map[At(i, j)] += slope;
                shift[i] += ((high[i] - middle[i]) + (low[i] - middle[i])) * T::of(1.0 / 6.0)
                    - slope * around.mean[At(j, 0)];
            }
        }
    }
    shift.iter().all(|value| value.is_finite()).then_some((map, shift))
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
    #[cfg_attr(optimised, inline(always))]
    fn mean(&self, from: &SVector<T, D>, step: Step<T>) -> SVector<T, D> {
        let drift = self.0.drift(step.time, from);
        small::from_fn(|i, _| from[i] + step.length * drift[i])
    }

    #[cfg_attr(optimised, inline(always))]
    fn covariance(&self, from: &SVector<T, D>, step: Step<T>) -> SMatrix<T, D, D> {
        let factor = self.factor(from, step);
        small::product(&factor, &small::transposed(&factor))
    }

    #[cfg_attr(optimised, inline(always))]
    fn factor(&self, from: &SVector<T, D>, step: Step<T>) -> SMatrix<T, D, D> {
        small::scaled(&self.0.diffusion(step.time, from), step.length.sqrt())
    }
}
