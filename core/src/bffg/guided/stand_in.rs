//! A normal stand-in for any density of the data.

use nalgebra::SMatrix;

use super::Reference;
use super::kernel::{STENCIL, is_finite, or_zero};
use crate::bffg::message::Row;
use crate::bffg::{Evidence, Message};
use crate::math::small::At;
use crate::math::{Lanes, small};

/// The least precision of a row, in units of the stencil. Hundreds of such rows hardly narrow a path.
pub(super) const FAINTEST: f64 = 1e-3;
/// A stand-in's peak is at most so many stencils away, since a parabola says little of what lies further.
const FURTHEST: f64 = 3.0;
/// How often a stencil that leaves the domain is shortened to a quarter.
const MOST_SHORTENINGS: usize = 3;

/// A message that is close to the density of some data, up to a factor.
#[derive(Clone, Copy, Debug)]
pub struct StandIn<L: Lanes, const D: usize, const C: usize = 1> {
    /// The message.
    pub message: Message<L, D, C>,
    /// The log density that it stands for at the reference's mean, which tells that factor.
    pub level: L,
}

impl<L: Lanes, const D: usize, const C: usize> StandIn<L, D, C> {
    /// The quadratic that fits `log_density` best over the paths `around` a node, by Gauss-Hermite quadrature,
    /// in the coordinates whose bits are set in `involved`. Where the density is not log-concave, it is flat.
    #[inline(never)]
    pub fn fit(
        around: &Reference<L, D, C>,
        involved: u32,
        log_density: &dyn Fn(&SMatrix<L, D, C>) -> L,
    ) -> Self {
        L::vectorize(inlined!(|| {
            let (level, mut present) = (log_density(&around.mean), 0);
            // In units of the stencil. The curvature is minus the second derivative.
            let (mut reaches, mut ahead, mut slopes) = ([L::zero(); D], [L::zero(); D], [L::zero(); D]);
            let mut curvature: SMatrix<L, D, D> = small::zeros();
            for i in 0..D {
                if involved >> i & 1 == 0 || !(around.spread[At(i, 0)] > L::Real::zero()) {
                    continue;
                }
                let at = inlined!(|distance: L, other: usize, across: L| {
                    let mut state = around.mean;
                    state[At(i, 0)] += distance;
                    state[At(other.min(D - 1), 0)] += across;
                    log_density(&state) - level
                });
                let (mut reach, mut behind) =
                    (L::splat(L::Real::of(STENCIL) * around.spread[At(i, 0)]), L::zero());
                for attempt in 0..=MOST_SHORTENINGS {
                    (ahead[i], behind) = (at(reach, i, L::zero()), at(-reach, i, L::zero()));
                    let shorter = L::select(is_finite(ahead[i] + behind), reach, L::of(0.25) * reach);
                    if attempt == MOST_SHORTENINGS || !L::any(shorter.below(reach)) {
                        break;
                    }
                    reach = shorter;
                }
                (reaches[i], slopes[i]) = (reach, or_zero(L::of(0.5) * (ahead[i] - behind)));
                // Binary data and counts of 0 level off on one side, where their parabola would fall and rule paths out.
                let (near, further) =
                    (-or_zero(ahead[i] + behind), L::select(slopes[i].below(L::zero()), -reach, reach));
                // The curvature by a point twice as far uphill is then half as great. From three quarters on, it is not used.
                let far = slopes[i].abs() - L::of(0.5) * at(further + further, i, L::zero());
                let flatter = far.max(L::zero()) + (far - L::of(0.5) * near).max(L::zero());
                curvature[At(i, i)] = L::select(flatter.below(near), flatter, near);
                for earlier in 0..i {
                    if present >> earlier & 1 == 1 {
                        let both = at(reach, earlier, reaches[earlier]);
                        curvature[At(earlier, i)] = or_zero((ahead[i] + ahead[earlier]) - both);
                    }
                }
                present |= 1 << i;
            }
            let rows = factorise(curvature, slopes, present, &reaches, &around.mean);
            Self { message: Message::of_rows(rows, present), level }
        }))
    }

    /// Makes it stand for the data of an `other` too.
    #[cfg_attr(vectorised, inline(always))]
    pub fn join(&mut self, other: &Self) {
        self.message.take_in(&other.message, &mut Evidence::new());
        self.level += other.level;
    }
}

/// The rows of a quadratic about `mean`, by elimination of the upper triangle with pivots that are kept positive.
#[cfg_attr(vectorised, inline(always))]
fn factorise<L: Lanes, const D: usize, const C: usize>(
    mut curvature: SMatrix<L, D, D>,
    mut slopes: [L; D],
    present: u32,
    reaches: &[L; D],
    mean: &SMatrix<L, D, C>,
) -> [Row<L, D, C>; D] {
    let (mut rows, has) = ([Row::empty(); D], |i: usize| present >> i & 1 == 1);
    for i in 0..D {
        if !has(i) {
            continue;
        }
        // A gentle slope needs no such limit, and would be distorted by it.
        let least = slopes[i].abs() * slopes[i].abs().min(L::one()) * L::of(1.0 / FURTHEST);
        let mut pivot = curvature[At(i, i)].max(least).max(L::of(FAINTEST));
        for j in i + 1..D {
            if has(j) {
                let cross = curvature[At(i, j)];
                pivot = pivot.max(cross * cross / (curvature[At(j, j)].abs() + L::of(FAINTEST)));
            }
        }
        let (row, inverse) = (&mut rows[i], L::one() / pivot);
        row.coefficients[i] = L::one();
        for j in i + 1..D {
            if has(j) {
                let share = curvature[At(i, j)] * inverse;
                row.coefficients[j] = share * reaches[i] / reaches[j];
                slopes[j] -= share * slopes[i];
                for k in j..D {
                    let explained = share * curvature[At(i, k)];
                    curvature[At(j, k)] -= explained;
                }
            }
        }
        row.values = [row.dot(i, inlined!(|j| mean[At(j, 0)])) + reaches[i] * (slopes[i] * inverse); C];
        row.variance = reaches[i] * (reaches[i] * inverse);
    }
    rows
}
