//! Algebra on `SMatrix` for any [`Lanes`].
//!
//! nalgebra's own operators are not always inlined, which vector lanes need, and its factorisations
//! refuse the singular matrices that exact observations and zero-length edges make ordinary here.

use nalgebra::{ArrayStorage, SMatrix, SVector};

use super::{Lanes, Real};

/// The zero matrix.
#[inline(always)]
pub fn zeros<L: Lanes, const R: usize, const C: usize>() -> SMatrix<L, R, C> {
    SMatrix::from_array_storage(ArrayStorage([[L::zero(); R]; C]))
}

/// The matrix with `element(row, column)` in each place.
#[inline(always)]
pub fn from_fn<L: Lanes, const R: usize, const C: usize>(
    mut element: impl FnMut(usize, usize) -> L,
) -> SMatrix<L, R, C> {
    let mut matrix = zeros();
    for column in 0..C {
        for row in 0..R {
            matrix[(row, column)] = element(row, column);
        }
    }
    matrix
}

/// The identity matrix.
#[inline(always)]
pub fn identity<L: Lanes, const D: usize>() -> SMatrix<L, D, D> {
    let mut matrix = zeros();
    for i in 0..D {
        matrix[(i, i)] = L::one();
    }
    matrix
}

/// `factor * matrix`.
#[inline(always)]
pub fn scaled<L: Lanes, const R: usize, const C: usize>(
    matrix: &SMatrix<L, R, C>,
    factor: L,
) -> SMatrix<L, R, C> {
    from_fn(
        #[inline(always)]
        |i, j| matrix[(i, j)] * factor,
    )
}

/// The transpose.
#[inline(always)]
pub fn transposed<L: Lanes, const D: usize>(matrix: &SMatrix<L, D, D>) -> SMatrix<L, D, D> {
    from_fn(
        #[inline(always)]
        |i, j| matrix[(j, i)],
    )
}

/// `to += from`.
#[inline(always)]
pub fn add<L: Lanes, const R: usize, const C: usize>(to: &mut SMatrix<L, R, C>, from: &SMatrix<L, R, C>) {
    for column in 0..C {
        for row in 0..R {
            to[(row, column)] += from[(row, column)];
        }
    }
}

/// `left * right`.
#[inline(always)]
pub fn product<L: Lanes, const R: usize, const K: usize, const C: usize>(
    left: &SMatrix<L, R, K>,
    right: &SMatrix<L, K, C>,
) -> SMatrix<L, R, C> {
    let mut result = zeros();
    for j in 0..C {
        for k in 0..K {
            for i in 0..R {
                result[(i, j)] += left[(i, k)] * right[(k, j)];
            }
        }
    }
    result
}

/// `map * symmetric * map'`, exactly symmetric.
#[inline(always)]
pub fn congruence<L: Lanes, const D: usize>(
    map: &SMatrix<L, D, D>,
    symmetric: &SMatrix<L, D, D>,
) -> SMatrix<L, D, D> {
    let half = product(map, symmetric);
    let mut result = zeros();
    for i in 0..D {
        for j in 0..=i {
            let mut sum = L::zero();
            for k in 0..D {
                sum += half[(i, k)] * map[(j, k)];
            }
            result[(i, j)] = sum;
            result[(j, i)] = sum;
        }
    }
    result
}

/// A lower triangular G with G G' = `covariance`, which may be singular.
#[inline(always)]
pub fn cholesky<L: Lanes, const D: usize>(covariance: &SMatrix<L, D, D>) -> SMatrix<L, D, D> {
    let mut factor: SMatrix<L, D, D> = zeros();
    for j in 0..D {
        let mut inverse = L::zero();
        for i in j..D {
            let mut rest = covariance[(i, j)];
            for k in 0..j {
                rest -= factor[(i, k)] * factor[(j, k)];
            }
            if i == j {
                // A pivot that is only rounding error would magnify the rest of its column.
                let noise = covariance[(j, j)] * L::splat(L::Real::EPSILON) * L::of(4.0);
                factor[(j, j)] = L::select(rest.at_most(noise), L::zero(), rest.sqrt());
                inverse = factor[(j, j)].pseudo_inverse();
            } else {
                factor[(i, j)] = rest * inverse;
            }
        }
    }
    factor
}

/// 0 if `matrix` is positive semidefinite, to within rounding, and otherwise NaN. Adding it to a
/// log density rules out the lanes whose parameters are no covariance.
#[inline(always)]
pub fn nan_unless_semidefinite<L: Lanes, const D: usize>(matrix: &SMatrix<L, D, D>) -> L {
    let (factor, tolerance) = (cholesky(matrix), L::splat(L::Real::EPSILON));
    let mut verdict = L::zero();
    for i in 0..D {
        for j in 0..=i {
            let mut error = matrix[(i, j)];
            for k in 0..=j {
                error -= factor[(i, k)] * factor[(j, k)];
            }
            let sound = (error * error).at_most(tolerance * matrix[(i, i)] * matrix[(j, j)]);
            verdict = L::select(sound, verdict, L::splat(L::Real::NAN));
        }
    }
    verdict
}

/// The inverse of a lower triangular matrix. A zero on the diagonal gives a zero row.
#[inline(always)]
pub fn invert_lower<L: Lanes, const D: usize>(lower: &SMatrix<L, D, D>) -> SMatrix<L, D, D> {
    let mut inverse: SMatrix<L, D, D> = zeros();
    for i in 0..D {
        inverse[(i, i)] = lower[(i, i)].pseudo_inverse();
        for j in 0..i {
            let mut sum = L::zero();
            for k in j..i {
                sum -= lower[(i, k)] * inverse[(k, j)];
            }
            inverse[(i, j)] = sum * inverse[(i, i)];
        }
    }
    inverse
}

/// The diagonal of a matrix.
#[inline(always)]
pub fn diagonal<L: Lanes, const D: usize>(matrix: &SMatrix<L, D, D>) -> SVector<L, D> {
    from_fn(
        #[inline(always)]
        |i, _| matrix[(i, i)],
    )
}
