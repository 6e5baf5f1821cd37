//! One normal step, conditioned on a message.

use nalgebra::SMatrix;

use crate::bffg::{Evidence, Message};
use crate::math::slices::add_scaled;
use crate::math::small::At;
use crate::math::{Lanes, small};

/// Where the noise vanishes, a message keeps this share of its variance, since a drift may lead away from there.
const NARROWEST: f64 = 1.0 / 16.0;

impl<L: Lanes, const D: usize, const C: usize> Message<L, D, C> {
    /// The state that `innovations` give to the step `mean` + `factor` ξ, where ξ is standard normal
    /// but conditioned on this message. The message's mean under the plain step goes into `evidence`.
    ///
    /// The rows are taken one by one, by Potter's square-root update of ξ. So nothing is inverted or
    /// factorised, and the state is a smooth function of all that goes in.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn steer(
        &self,
        mean: &SMatrix<L, D, C>,
        factor: &SMatrix<L, D, D>,
        innovations: &SMatrix<L, D, C>,
        evidence: &mut Evidence<L>,
    ) -> SMatrix<L, D, C> {
        // Row i reads `reaches[i]`·ξ. Its `pulls` are at first its residuals.
        let (mut reaches, mut pulls, mut dampings) =
            ([[L::zero(); D]; D], [[L::zero(); C]; D], [L::zero(); D]);
        let sources = small::transposed(factor).data.0;
        for i in 0..D {
            if let Some(row) = self.row(i) {
                for j in i..D {
                    add_scaled(&mut reaches[i], row.coefficients[j], &sources[j]);
                }
                for column in 0..C {
                    pulls[i][column] = row.residual(i, mean, column);
                }
            }
        }
        for i in 0..D {
            let Some(row) = self.row(i) else { continue };
            let reach = reaches[i];
            let total = row.variance + dot(&reach, &reach);
            let precision = L::one() / total;
            dampings[i] = L::one() / (total + row.variance.sqrt() * total.sqrt());
            for pull in &mut pulls[i] {
                evidence.add(total, *pull * (*pull * precision));
                *pull *= precision;
            }
            let pull = pulls[i];
            for later in i + 1..D {
                let shared = dot(&reach, &reaches[later]);
                add_scaled(&mut pulls[later], -shared, &pull);
                add_scaled(&mut reaches[later], -dampings[i] * shared, &reach);
            }
        }
        let mut steered = *innovations;
        for i in (0..D).rev() {
            for (column, normals) in steered.data.0.iter_mut().enumerate() {
                let along = pulls[i][column] - dampings[i] * dot(&reaches[i], normals);
                add_scaled(normals, along, &reaches[i]);
            }
        }
        let mut state = *mean;
        for (own, normals) in state.data.0.iter_mut().zip(&steered.data.0) {
            for (&normal, source) in normals.iter().zip(&factor.data.0) {
                add_scaled(own, normal, source);
            }
        }
        self.meet_exact_rows(&mut state);
        state
    }

    /// [`fuse`](Self::fuse), of which a microcontroller then has one copy.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn take_in(&mut self, other: &Self, evidence: &mut Evidence<L>) {
        self.fuse(other, evidence);
    }

    /// [`evaluate`](Self::evaluate), likewise.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn weigh(&self, state: &SMatrix<L, D, C>, evidence: &mut Evidence<L>) {
        self.evaluate(state, evidence);
    }

    /// Its value at `state`, without the rows that are exact, which every guided step meets.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn evidence_unless_exact(&self, state: &SMatrix<L, D, C>) -> Evidence<L> {
        let mut evidence = Evidence::new();
        for i in 0..D {
            let Some(row) = self.row(i) else { continue };
            let (is_exact, residual) = (row.variance.equals(L::zero()), row.residual(i, state, 0));
            evidence.add(
                L::select(is_exact, L::one(), row.variance),
                L::select(is_exact, L::zero(), residual * (residual / row.variance)),
            );
        }
        evidence
    }

    /// The variance that a step with this `covariance` adds to each row.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn gains(&self, covariance: &SMatrix<L, D, D>) -> [L; D] {
        let mut gains = [L::zero(); D];
        for i in 0..D {
            if let Some(row) = self.row(i) {
                gains[i] = row.dot(i, inlined!(|j| row.dot(i, inlined!(|k| covariance[At(k, j)]))));
            }
        }
        gains
    }

    /// Exchanges the auxiliary's [`gains`](Self::gains) in the `remaining` steps of an edge for those of
    /// a true step with this `factor`. A path is so pulled toward the data at the pace that they ask for,
    /// however great its own noise is, as in the modified diffusion bridge of Durham and Gallant.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn rescale(&mut self, gains: &[L; D], remaining: L, factor: &SMatrix<L, D, D>) {
        for i in 0..D {
            let Some(row) = self.row_mut(i) else { continue };
            let mut own = L::zero();
            for source in 0..D {
                let reach = row.dot(i, inlined!(|j| factor[At(j, source)]));
                own += reach * reach;
            }
            let steps = remaining.min(row.variance / gains[i]);
            row.variance = (row.variance + steps * (own - gains[i])).max(L::of(NARROWEST) * row.variance);
        }
    }

    /// The state at which each row reads its value plus `innovations` times its standard deviation:
    /// a draw under a flat prior. Coordinates without a row are left at 0.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn solve(&self, innovations: &SMatrix<L, D, C>) -> SMatrix<L, D, C> {
        self.solve_for(inlined!(|i, column| match self.row(i) {
            Some(row) => row.values[column] + row.variance.sqrt() * innovations[At(i, column)],
            None => L::zero(),
        }))
    }

    /// The state of which row i makes `reading(i, column)`. Coordinates without a row are left at 0.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn solve_for(&self, reading: impl Fn(usize, usize) -> L) -> SMatrix<L, D, C> {
        let mut state: SMatrix<L, D, C> = small::zeros();
        for i in (0..D).rev() {
            let Some(row) = self.row(i) else { continue };
            for column in 0..C {
                state[At(i, column)] = (reading(i, column) - row.dot(i, inlined!(|j| state[At(j, column)])))
                    / row.coefficients[i];
            }
        }
        state
    }

    /// A coordinate that is known exactly gets that very value, whatever was rounded on the way.
    #[cfg_attr(vectorised, inline(always))]
    fn meet_exact_rows(&self, state: &mut SMatrix<L, D, C>) {
        for i in 0..D {
            let Some(row) = self.row(i) else { continue };
            if L::any(row.variance.equals(L::zero())) {
                let mut doubt = row.variance;
                for j in i + 1..D {
                    doubt += row.coefficients[j].abs();
                }
                for column in 0..C {
                    let value = row.values[column] / row.coefficients[i];
                    state[At(i, column)] = L::select(doubt.equals(L::zero()), value, state[At(i, column)]);
                }
            }
        }
    }
}

/// The inner product. A long one has four partial sums, which fit vector registers.
#[cfg_attr(vectorised, inline(always))]
fn dot<L: Lanes, const D: usize>(left: &[L; D], right: &[L; D]) -> L {
    let (mut sums, width) = ([L::zero(); 4], D.min(4));
    for (index, (&left, &right)) in left.iter().zip(right).enumerate() {
        sums[index % 4] = if index < 4 { left * right } else { sums[index % 4] + left * right };
    }
    for index in 1..width {
        sums[0] += sums[index % 4];
    }
    sums[0]
}
