//! From the derivatives by a fused message to those by its two sides.
//!
//! Fusing is a linear map of the values, and the derivatives go back through its transpose, as in a
//! disturbance smoother. Nothing is divided, and a flat root simply starts them at 0.

use super::{AtCommon, Coordinates, MOST, Packed, Workspace, place};
use crate::bffg::Trace;
use crate::math::{Lanes, Real};

/// The rows of the workspace.
const GAINS: usize = 0;
const BY_LINKS: usize = 1;

/// The reverse of the last [`Fuse`](super::Fuse) on a trace.
///
/// In place of each message it has the derivatives of the log-likelihood by the values, and twice those
/// by the covariance.
pub(crate) struct Split<'a, 't, L> {
    pub(crate) fused: Packed<'a, L>,
    pub(crate) sides: [Packed<'a, L>; 2],
    pub(crate) has_slopes: bool,
    pub(crate) workspace: &'a mut Workspace<L>,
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
        let Self { fused, sides, has_slopes, .. } = *self;
        let (zero, one) = (L::zero(), L::one());
        let (common, single) = (Coordinates(left.0 & right.0).first::<C>(), Coordinates(left.0 ^ right.0));
        let (all, workspace) = (Coordinates(left.0 | right.0), &mut *self.workspace);
        let (mut shares, mut weights, mut factor) = ([[one; C]; 2], [[-one; C], [one; C]], [[zero; C]; C]);
        if cfg!(feature = "ou") && has_slopes {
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
        for group in [single, Coordinates(left.0 & right.0)] {
            for own in group.rev() {
                let mut row = self.trace.pop()?;
                solve_upper(&factor, &mut row);
                *workspace.row(own, GAINS)? = row;
            }
        }

        // The derivatives by the covariance of the kept values with the contrasts, and by that of the contrasts.
        let (mut by_total, mut by_contrasts) = (inverse(&factor), scores);
        for own in all {
            let (value, mut row, gains) =
                (fused.value(own).get(), [zero; C], *workspace.row::<C>(own, GAINS)?);
            for j in 0..C {
                row[j] = value * scores[j];
                by_contrasts[j] -= value * gains[j];
            }
            for other in all {
                let (element, gains) = (fused.pair(own, other).get(), workspace.row::<C>(other, GAINS)?);
                for j in 0..C {
                    row[j] -= element * gains[j];
                }
            }
            for i in 0..C {
                for j in 0..i + 1 {
                    by_total[i][j] += gains[i] * row[j];
                }
            }
            *workspace.row(own, BY_LINKS)? = row;
        }

        for i in 0..C {
            let (own, value) = (common[i], fused.value(common[i]).get());
            for which in 0..2 {
                sides[which].value(own).set(shares[which][i] * value + weights[which][i] * by_contrasts[i]);
            }
            for j in 0..i + 1 {
                let (other, index) = (common[j], place(own, common[j]));
                let (element, total) =
                    (fused.element(index).get(), scores[i] * by_contrasts[j] - by_total[i][j]);
                for which in 0..2 {
                    let (share, weight) = (&shares[which], &weights[which]);
                    let of_kept = share[j] * element + weight[j] * workspace.row::<C>(own, BY_LINKS)?[j];
                    let of_contrast = share[j] * workspace.row::<C>(other, BY_LINKS)?[i] + weight[j] * total;
                    sides[which].element(index).set(share[i] * of_kept + weight[i] * of_contrast);
                }
            }
        }
        for own in single {
            let which = usize::from(right.has(own));
            let side = sides[which];
            side.value(own).set(fused.value(own).get());
            for j in 0..C {
                let index = place(own, common[j]);
                let element = fused.element(index).get();
                side.element(index).set(
                    shares[which][j] * element + weights[which][j] * workspace.row::<C>(own, BY_LINKS)?[j],
                );
            }
            for other in single.through(own) {
                side.pair(own, other).set(fused.pair(own, other).get());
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
            let explained = factor[i][j] * vector[i];
            vector[j] -= explained;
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
