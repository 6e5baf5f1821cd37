//! Eigenvectors of a small symmetric matrix, without the panics of nalgebra's solver, and with the
//! same bits on every machine.

use nalgebra::{SMatrix, SVector};

use super::slices::{at, put};
use super::{Lanes, Real, small};

/// Jacobi's method converges quadratically: 8 by 8 takes about 7 sweeps.
const MOST_SWEEPS: usize = 30;

/// A symmetric matrix as `rotation' * diag(values) * rotation`.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct SymmetricEigen<L: Lanes, const D: usize> {
    /// The eigenvalues, in no particular order.
    pub values: SVector<L, D>,
    /// An orthogonal matrix with one eigenvector in each row.
    pub rotation: SMatrix<L, D, D>,
}

impl<L: Lanes, const D: usize> SymmetricEigen<L, D> {
    /// Decomposes `matrix`.
    #[inline(never)]
    pub fn new(matrix: SMatrix<L, D, D>) -> Self {
        L::vectorize(inlined!(|| {
            // nalgebra stores columns.
            let (mut matrix, mut rotation) = (small::transposed(&matrix), small::identity::<L, D>());
            diagonalise(&mut matrix.data.0, &mut rotation.data.0, L::zero());
            Self { values: small::diagonal(&matrix), rotation: small::transposed(&rotation) }
        }))
    }
}

/// Jacobi's method, on the rows of a symmetric `matrix`. The rows of `others` turn along with them.
/// Elements up to `negligible` are left off the diagonal.
///
/// A lane that has converged is rotated by exactly nothing while the rest go on, so it gets the
/// bits that it would get alone.
#[cfg_attr(optimised, inline(always))]
pub fn diagonalise<L: Lanes, R: AsMut<[L]>>(matrix: &mut [R], others: &mut [R], negligible: L) {
    let tolerance = L::splat(L::Real::EPSILON * L::Real::EPSILON);
    for _ in 0..MOST_SWEEPS {
        let mut rotated = false;
        for p in 0..matrix.len() {
            for q in p + 1..matrix.len() {
                let [upper, lower] = two_rows(matrix, p, q);
                let (first, second, off) = (at(upper, p), at(lower, q), at(upper, q));
                let matters =
                    (tolerance * (first * second).abs()).max(negligible * negligible).below(off * off);
                if !L::any(matters) {
                    continue;
                }
                rotated = true;
                let gap = (second - first) * L::of(0.5);
                let radius = (gap * gap + off * off).sqrt();
                let tangent = off / L::select(gap.below(L::zero()), gap - radius, gap + radius);
                let tangent = L::select(matters, tangent, L::zero());
                let cosine = L::one() / (L::one() + tangent * tangent).sqrt();
                rotate(two_rows(others, p, q), cosine, tangent * cosine);
                rotate([&mut *upper, &mut *lower], cosine, tangent * cosine);
                put(upper, p, first - tangent * off);
                put(lower, q, second + tangent * off);
                put(upper, q, L::select(matters, L::zero(), off));
                put(lower, p, at(upper, q));
                for k in 0..matrix.len() {
                    mirror(matrix, p, k);
                    mirror(matrix, q, k);
                }
            }
        }
        if !rotated {
            break;
        }
    }
}

#[cfg_attr(optimised, inline(always))]
fn two_rows<L, R: AsMut<[L]>>(rows: &mut [R], p: usize, q: usize) -> [&mut [L]; 2] {
    rows.get_disjoint_mut([p, q])
        .map_or([&mut [], &mut []], |[upper, lower]| [upper.as_mut(), lower.as_mut()])
}

#[cfg_attr(optimised, inline(always))]
fn rotate<L: Lanes>([upper, lower]: [&mut [L]; 2], cosine: L, sine: L) {
    for (a, b) in upper.iter_mut().zip(lower) {
        (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
    }
}

/// Copies one element across the diagonal.
#[cfg_attr(optimised, inline(always))]
fn mirror<L: Lanes, R: AsMut<[L]>>(matrix: &mut [R], row: usize, column: usize) {
    if let Ok([from, to]) = matrix.get_disjoint_mut([row, column]) {
        put(to.as_mut(), row, at(from.as_mut(), column));
    }
}
