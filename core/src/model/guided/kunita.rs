//! Landmarks that a random flow carries along, so that near ones move together.

use nalgebra::SMatrix;

use super::rows::Rows;
use super::{Dynamics, GuidedData, NonlinearModel, Request};
use crate::bffg::guided::{GuidedTree, Kernel, Layout, Step};
use crate::math::slices::{add_scaled, at};
use crate::math::small::At;
use crate::math::{Lanes, moderate_exp_and_growth, small};

/// The most landmarks. In `f32` it is 8.
pub const MOST_LANDMARKS: usize = 32;

/// Up to `D` landmarks, one a row. The rows that are left over never move.
struct Flow<L: Lanes, const D: usize, const C: usize> {
    dynamics: Dynamics,
    amplitude: L,
    /// One over the width.
    closeness: L,
    landmarks: usize,
    /// The shape from which states are measured.
    origin: SMatrix<L::Real, D, C>,
}

impl<L: Lanes, const D: usize, const C: usize> Kernel<L, D, C> for Flow<L, D, C> {
    #[cfg_attr(vectorised, inline(always))]
    fn mean(&self, from: &SMatrix<L, D, C>, _: Step<L::Real>) -> SMatrix<L, D, C> {
        *from
    }

    #[inline(never)]
    fn covariance(&self, from: &SMatrix<L, D, C>, step: Step<L::Real>) -> SMatrix<L, D, D> {
        L::vectorize(inlined!(|| {
            let (factor, mut product) = (self.factor(from, step).data.0, small::zeros::<L, D, D>());
            for (column, own) in product.data.0.iter_mut().zip(&factor).take(self.landmarks) {
                for (&weight, other) in own.iter().zip(&factor).take(self.landmarks) {
                    add_scaled(column, weight, other);
                }
            }
            product
        }))
    }

    #[inline(never)]
    fn factor(&self, from: &SMatrix<L, D, C>, step: Step<L::Real>) -> SMatrix<L, D, D> {
        L::vectorize(inlined!(|| {
            let places: SMatrix<L, D, C> = small::from_fn(inlined!(|i, axis| (from[At(i, axis)]
                + L::splat(self.origin[At(i, axis)]))
                * self.closeness));
            let (mut factor, size) =
                (small::zeros::<L, D, D>(), self.amplitude * L::splat(step.length.sqrt()));
            for j in 0..self.landmarks.min(D) {
                // Whole groups of four fit the vector registers of a scalar.
                let rows = if L::WIDTH == 1 { (j + 1).next_multiple_of(4) } else { j + 1 };
                let mut squares = [L::zero(); D];
                for axis in 0..C {
                    for (square, &other) in squares.iter_mut().zip(&places.data.0[axis]).take(rows) {
                        *square += (other - places[At(j, axis)]) * (other - places[At(j, axis)]);
                    }
                }
                for (own, &square) in factor.data.0[j].iter_mut().zip(&squares).take(rows) {
                    *own = size * self.dynamics.kernel(square);
                }
            }
            small::from_fn(inlined!(|i, j| factor[At(i.min(j), i.max(j))]))
        }))
    }

    fn has_varying_noise(&self) -> bool {
        false
    }
}

impl Dynamics {
    /// k(r), given the `square` of r.
    #[cfg_attr(vectorised, inline(always))]
    fn kernel<L: Lanes>(self, square: L) -> L {
        let (exponent, polynomial) = match self {
            Self::Formulas | Self::Gaussian => (L::of(0.5) * square, L::one()),
            Self::Matern32 => {
                let s = (L::of(3.0) * square).sqrt();
                (s, L::one() + s)
            }
            Self::Matern52 => {
                let s = (L::of(5.0) * square).sqrt();
                (s, L::one() + s + s * s * L::of(1.0 / 3.0))
            }
        };
        // Beyond this k is lost in rounding, and its products would be subnormal, which is very slow.
        let last = L::of(if size_of::<L::Real>() == 4 { 18.0 } else { 40.0 });
        L::select(
            last.below(exponent),
            L::zero(),
            polynomial * moderate_exp_and_growth(-exponent.min(last)).0,
        )
    }
}

pub(super) fn run<L: Lanes>(
    model: &NonlinearModel,
    data: &GuidedData<'_, L::Real>,
    request: Request<'_, L>,
) -> Option<Layout> {
    match (model.own, model.axes) {
        (2, 2) => run_with_axes::<L, 2>(model, data, request),
        (2, 3) => run_with_axes::<L, 3>(model, data, request),
        _ => None,
    }
}

fn run_with_axes<L: Lanes, const C: usize>(
    model: &NonlinearModel,
    data: &GuidedData<'_, L::Real>,
    request: Request<'_, L>,
) -> Option<Layout> {
    let run = match usize::from(model.columns) / C {
        // Each size in lanes takes long to compile, so only the usual shapes have them.
        _ if const { L::WIDTH > 1 && C > 2 } => return None,
        0..=8 => run_at::<L, 8, C>,
        _ if const { size_of::<L::Real>() < 8 || !cfg!(feature = "landmarks-32") } => return None,
        9..=12 if const { C == 2 } => run_at::<L, 12, C>,
        9..=16 => run_at::<L, 16, C>,
        _ if const { L::WIDTH > 1 } => return None,
        17..=24 => run_at::<L, 24, C>,
        25..=MOST_LANDMARKS => run_at::<L, MOST_LANDMARKS, C>,
        _ => return None,
    };
    Some(run(model, data, request))
}

fn run_at<L: Lanes, const D: usize, const C: usize>(
    model: &NonlinearModel,
    data: &GuidedData<'_, L::Real>,
    request: Request<'_, L>,
) -> Layout {
    if let Request::Passes(values, work) = request {
        L::vectorize(inlined!(|| {
            let kernel = Flow::<L, D, C> {
                dynamics: model.dynamics,
                amplitude: at(values, 0),
                closeness: L::one() / at(values, 1),
                landmarks: usize::from(model.columns) / C,
                origin: small::from_fn(|i, axis| data.origins.get(i * C + axis).copied().unwrap_or_default()),
            };
            let data = Rows::new(data, values, model.noise(), 0);
            work(&GuidedTree { kernel, root: model.root_at(values, 0), data });
        }));
    }
    Layout::of::<D, C>()
}
