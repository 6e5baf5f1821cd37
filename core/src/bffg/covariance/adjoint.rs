//! From the derivatives by a fused message to those by its two sides.
//!
//! Fusing is a linear map of the values, and the derivatives go back through its transpose, as in a
//! disturbance smoother. Nothing is divided, and a flat root simply starts them at 0.

use super::{AtCommon, Coordinates, MOST, Packed, either, lower};
use crate::bffg::Trace;
use crate::math::{Lanes, Real};

/// The derivatives of the log-likelihood by the parts of a message.
#[derive(Clone, Copy)]
pub(crate) struct Adjoint<'a, L> {
    /// By its values, and twice those by its covariance. In place of the slopes is the state's posterior mean.
    pub(crate) packed: Packed<'a, L>,
    /// If it has slopes: by the matrix whose diagonal they are, column by column.
    pub(crate) map: Packed<'a, L>,
}

/// The reverse of the last [`Fuse`](super::Fuse) on a trace.
pub(crate) struct Split<'a, 't, L> {
    pub(crate) fused: Adjoint<'a, L>,
    pub(crate) sides: &'a [Adjoint<'a, L>; 2],
    /// The length of a column of their maps, or 0 if they have no slopes.
    pub(crate) stride: usize,
    pub(crate) trace: &'a mut Trace<'t, L>,
}

impl<L: Lanes> Split<'_, '_, L> {
    /// Writes the adjoints of the sides, and returns the coordinates that they have.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn write(self) -> Option<[Coordinates; 2]> {
        let both = self.trace.pop::<1>()?[0].lane(0).to_count();
        let present = [Coordinates((both >> MOST) as u8), Coordinates(both as u8)];
        (self, present).dispatch(present).map(|()| present)
    }
}

impl<L: Lanes> AtCommon for (Split<'_, '_, L>, [Coordinates; 2]) {
    #[inline(never)]
    fn run<const C: usize>(&mut self) -> Option<()> {
        L::vectorize(inlined!(|| self.0.reverse::<C>(self.1)))
    }
}

impl<L: Lanes> Split<'_, '_, L> {
    #[cfg_attr(optimised, inline(always))]
    fn reverse<const C: usize>(&mut self, [left, right]: [Coordinates; 2]) -> Option<()> {
        let Self { fused, sides, stride, .. } = *self;
        let (zero, one) = (L::zero(), L::one());
        let (common, single) = (Coordinates(left.0 & right.0).first::<C>(), Coordinates(left.0 ^ right.0));
        let (all, has_slopes) = (Coordinates(left.0 | right.0), cfg!(feature = "ou") && stride > 0);
        let (mut shares, mut weights, mut factor) = ([[one; C]; 2], [[-one; C], [one; C]], [[zero; C]; C]);
        if has_slopes {
            weights[1] = self.trace.pop()?;
            weights[0] = self.trace.pop()?;
        }
        shares[0] = self.trace.pop()?;
        let mut scores: [L; C] = self.trace.pop()?;
        for i in (0..C).rev() {
            let row = self.trace.take(i + 1)?;
            for j in 0..i + 1 {
                factor[i][j] = *row.get(j)?;
            }
            shares[1][i] -= shares[0][i];
            scores[i] = -scores[i] * factor[i][i];
        }

        // Back from the independent contrasts: the derivatives of their own density, and the gains on them.
        solve_upper(&factor, &mut scores);
        let (mut gains, mut kept) = ([[zero; C]; MOST], self.trace.take(C * all.0.count_ones() as usize)?);
        for own in common.into_iter().chain(single) {
            let mut row = *kept.split_off(..C)?.first_chunk()?;
            solve_upper(&factor, &mut row);
            gains[own % MOST] = row;
        }

        // The derivatives by the covariance of the kept values with the contrasts, and by that of the contrasts.
        let (mut by_links, mut by_total, mut by_contrasts) = ([[zero; C]; MOST], inverse(&factor), scores);
        for own in all {
            let (value, mut row) = (fused.packed.value(own).get(), [zero; C]);
            for j in 0..C {
                row[j] = value * scores[j];
                by_contrasts[j] -= value * gains[own][j];
            }
            for other in all {
                let element = fused.packed.element(either(own, other)).get();
                for j in 0..C {
                    row[j] -= element * gains[other][j];
                }
            }
            for i in 0..C {
                for j in 0..i + 1 {
                    by_total[i][j] += gains[own][i] * row[j];
                }
            }
            by_links[own] = row;
        }

        for i in 0..C {
            let (own, value) = (common[i] % MOST, fused.packed.value(common[i]).get());
            for which in 0..2 {
                sides[which]
                    .packed
                    .value(own)
                    .set(shares[which][i] * value + weights[which][i] * by_contrasts[i]);
            }
            for j in 0..i + 1 {
                let (other, index) = (common[j] % MOST, lower(own, common[j]));
                let (element, total) =
                    (fused.packed.element(index).get(), scores[i] * by_contrasts[j] - by_total[i][j]);
                for which in 0..2 {
                    let (share, weight) = (&shares[which], &weights[which]);
                    let of_kept = share[j] * element + weight[j] * by_links[own][j];
                    let of_contrast = share[j] * by_links[other][i] + weight[j] * total;
                    sides[which].packed.element(index).set(share[i] * of_kept + weight[i] * of_contrast);
                }
            }
        }
        for own in single {
            let which = usize::from(right.has(own));
            let side = sides[which].packed;
            side.value(own).set(fused.packed.value(own).get());
            for j in 0..C {
                let index = either(own, common[j]);
                let element = fused.packed.element(index).get();
                side.element(index).set(shares[which][j] * element + weights[which][j] * by_links[own][j]);
            }
            for other in single.through(own) {
                side.lower(own, other).set(fused.packed.lower(own, other).get());
            }
        }

        // Each column of the map goes back as the values do.
        for column in Coordinates(if has_slopes { all.0 } else { 0 }) {
            let (mean, start, mut by_contrasts) =
                (fused.packed.slope(column).get(), column * stride, [zero; C]);
            for j in 0..C {
                by_contrasts[j] = -mean * scores[j];
            }
            for own in all {
                let element = fused.map.element(start + own).get();
                for j in 0..C {
                    by_contrasts[j] -= element * gains[own][j];
                }
            }
            for own in single {
                let side = &sides[usize::from(right.has(own))];
                side.map.element(start + own).set(fused.map.element(start + own).get());
            }
            for j in 0..C {
                let (index, element) = (start + common[j], fused.map.element(start + common[j]).get());
                for which in 0..2 {
                    sides[which]
                        .map
                        .element(index)
                        .set(shares[which][j] * element + weights[which][j] * by_contrasts[j]);
                }
            }
            for side in sides {
                side.packed.slope(column).set(mean);
            }
        }
        Some(())
    }
}

/// Solves with the transpose of the unit lower triangle of `factor`.
#[cfg_attr(optimised, inline(always))]
fn solve_upper<L: Lanes, const C: usize>(factor: &[[L; C]; C], vector: &mut [L; C]) {
    for i in (0..C).rev() {
        for j in 0..i {
            vector[j] = vector[j] - factor[i][j] * vector[i];
        }
    }
}

/// The inverse of L D L', by Takahashi's recurrence. The diagonal of `factor` has the inverse of D.
#[cfg_attr(optimised, inline(always))]
fn inverse<L: Lanes, const C: usize>(factor: &[[L; C]; C]) -> [[L; C]; C] {
    let mut inverse = [[L::zero(); C]; C];
    for j in (0..C).rev() {
        for i in (j..C).rev() {
            let mut sum = if i == j { factor[j][j] } else { L::zero() };
            for k in j + 1..C {
                sum -= inverse[i][k] * factor[k][j];
            }
            (inverse[i][j], inverse[j][i]) = (sum, sum);
        }
    }
    inverse
}
