//! Algebra on `SMatrix` for any [`Lanes`].
//!
//! nalgebra's own operators are not always inlined, which vector lanes need, and its factorisations
//! refuse the singular matrices that exact observations and zero-length edges make ordinary here.

use core::ops::{Index, IndexMut};

use nalgebra::{ArrayStorage, SMatrix, SVector};

use super::{Lanes, Real};

/// A row and a column, as an index. nalgebra checks both bounds in one test, which a compiler cannot
/// prove for a square whose side is a power of two; so its index would leave a panic in the firmware.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct At(pub usize, pub usize);

impl<L, const R: usize, const C: usize> Index<At> for SMatrix<L, R, C> {
    type Output = L;

    #[cfg_attr(optimised, inline(always))]
    fn index(&self, At(row, column): At) -> &L {
        &self.data.0[column][row]
    }
}

impl<L, const R: usize, const C: usize> IndexMut<At> for SMatrix<L, R, C> {
    #[cfg_attr(optimised, inline(always))]
    fn index_mut(&mut self, At(row, column): At) -> &mut L {
        &mut self.data.0[column][row]
    }
}

/// The zero matrix.
#[cfg_attr(optimised, inline(always))]
pub fn zeros<L: Lanes, const R: usize, const C: usize>() -> SMatrix<L, R, C> {
    SMatrix::from_array_storage(ArrayStorage([[L::zero(); R]; C]))
}

/// The matrix with `element(row, column)` in each place.
#[cfg_attr(optimised, inline(always))]
pub fn from_fn<L: Lanes, const R: usize, const C: usize>(
    mut element: impl FnMut(usize, usize) -> L,
) -> SMatrix<L, R, C> {
    let mut matrix = zeros();
    for column in 0..C {
        for row in 0..R {
            matrix[At(row, column)] = element(row, column);
        }
    }
    matrix
}

/// The symmetric matrix with `element(row, column)` in each place of its lower triangle.
#[cfg_attr(optimised, inline(always))]
pub fn symmetric<L: Lanes, const D: usize>(mut element: impl FnMut(usize, usize) -> L) -> SMatrix<L, D, D> {
    let mut matrix = zeros();
    for row in 0..D {
        for column in 0..row + 1 {
            let own = element(row, column);
            (matrix[At(row, column)], matrix[At(column, row)]) = (own, own);
        }
    }
    matrix
}

/// The matrix with these `elements`, column by column.
#[cfg_attr(optimised, inline(always))]
pub fn from_slice<L: Lanes, const R: usize, const C: usize>(elements: &[L]) -> SMatrix<L, R, C> {
    let mut matrix = zeros::<L, R, C>();
    super::slices::copy(matrix.as_mut_slice(), elements);
    matrix
}

/// The identity matrix.
#[cfg_attr(optimised, inline(always))]
pub fn identity<L: Lanes, const D: usize>() -> SMatrix<L, D, D> {
    let mut matrix = zeros();
    for i in 0..D {
        matrix[At(i, i)] = L::one();
    }
    matrix
}

/// `factor * matrix`.
#[cfg_attr(optimised, inline(always))]
pub fn scaled<L: Lanes, const R: usize, const C: usize>(
    matrix: &SMatrix<L, R, C>,
    factor: L,
) -> SMatrix<L, R, C> {
    from_fn(inlined!(|i, j| matrix[At(i, j)] * factor))
}

/// The transpose.
#[cfg_attr(optimised, inline(always))]
pub fn transposed<L: Lanes, const D: usize>(matrix: &SMatrix<L, D, D>) -> SMatrix<L, D, D> {
    from_fn(inlined!(|i, j| matrix[At(j, i)]))
}

/// `to += from`.
#[cfg_attr(optimised, inline(always))]
pub fn add<L: Lanes, const R: usize, const C: usize>(to: &mut SMatrix<L, R, C>, from: &SMatrix<L, R, C>) {
    for column in 0..C {
        for row in 0..R {
            to[At(row, column)] += from[At(row, column)];
        }
    }
}

/// `left - right`.
#[cfg_attr(optimised, inline(always))]
pub fn difference<L: Lanes, const D: usize>(left: &SVector<L, D>, right: &SVector<L, D>) -> SVector<L, D> {
    from_fn(inlined!(|i, _| left[i] - right[i]))
}

/// `left * right`.
#[cfg_attr(optimised, inline(always))]
pub fn product<L: Lanes, const R: usize, const K: usize, const C: usize>(
    left: &SMatrix<L, R, K>,
    right: &SMatrix<L, K, C>,
) -> SMatrix<L, R, C> {
    let mut result = zeros();
    for j in 0..C {
        for k in 0..K {
            for i in 0..R {
                result[At(i, j)] += left[At(i, k)] * right[At(k, j)];
            }
        }
    }
    result
}

/// The [`product`] of squares, as one function for all of its callers.
#[inline(never)]
pub fn times<L: Lanes, const D: usize>(
    left: &SMatrix<L, D, D>,
    right: &SMatrix<L, D, D>,
) -> SMatrix<L, D, D> {
    L::vectorize(inlined!(|| product(left, right)))
}

/// Likewise the [`congruence`].
#[inline(never)]
pub fn sandwich<L: Lanes, const D: usize>(
    map: &SMatrix<L, D, D>,
    symmetric: &SMatrix<L, D, D>,
) -> SMatrix<L, D, D> {
    L::vectorize(inlined!(|| congruence(map, symmetric)))
}

/// The sum of the products of like elements.
#[cfg_attr(optimised, inline(always))]
pub fn inner<L: Lanes, const R: usize, const C: usize>(
    left: &SMatrix<L, R, C>,
    right: &SMatrix<L, R, C>,
) -> L {
    super::slices::fast_dot(left.as_slice(), right.as_slice())
}

/// `to += factor * left * right'`.
#[cfg_attr(optimised, inline(always))]
pub fn add_outer<L: Lanes, const D: usize>(
    to: &mut SMatrix<L, D, D>,
    factor: L,
    left: &SVector<L, D>,
    right: &SVector<L, D>,
) {
    for column in 0..D {
        let weight = factor * right[column];
        for row in 0..D {
            to[At(row, column)] += left[row] * weight;
        }
    }
}

/// `map * symmetric * map'`, exactly symmetric.
#[cfg_attr(optimised, inline(always))]
pub fn congruence<L: Lanes, const D: usize>(
    map: &SMatrix<L, D, D>,
    symmetric: &SMatrix<L, D, D>,
) -> SMatrix<L, D, D> {
    symmetric_product(&product(map, symmetric), map)
}

/// `half * map'`, which is known to be symmetric.
#[cfg_attr(optimised, inline(always))]
pub fn symmetric_product<L: Lanes, const D: usize>(
    half: &SMatrix<L, D, D>,
    map: &SMatrix<L, D, D>,
) -> SMatrix<L, D, D> {
    symmetric(inlined!(|i, j| {
        let mut sum = L::zero();
        for k in 0..D {
            sum += half[At(i, k)] * map[At(j, k)];
        }
        sum
    }))
}

/// A lower triangular G with G G' = `covariance`, which may be singular.
#[cfg_attr(optimised, inline(always))]
pub fn cholesky<L: Lanes, const D: usize>(covariance: &SMatrix<L, D, D>) -> SMatrix<L, D, D> {
    let mut factor: SMatrix<L, D, D> = zeros();
    for j in 0..D {
        let mut inverse = L::zero();
        for i in j..D {
            let mut rest = covariance[At(i, j)];
            for k in 0..j {
                rest -= factor[At(i, k)] * factor[At(j, k)];
            }
            if i == j {
                // A pivot that is only rounding error would magnify the rest of its column.
                let noise = covariance[At(j, j)] * L::splat(L::Real::EPSILON) * L::of(4.0);
                factor[At(j, j)] = L::select(rest.at_most(noise), L::zero(), rest.sqrt());
                inverse = factor[At(j, j)].pseudo_inverse();
            } else {
                factor[At(i, j)] = rest * inverse;
            }
        }
    }
    factor
}

/// 0 if `matrix` is positive semidefinite, to within rounding, and otherwise NaN. Adding it to a
/// log density rules out the lanes whose parameters are no covariance.
#[inline(never)]
pub fn nan_unless_semidefinite<L: Lanes, const D: usize>(matrix: &SMatrix<L, D, D>) -> L {
    L::vectorize(inlined!(|| {
        let (factor, tolerance) = (cholesky(matrix), L::splat(L::Real::EPSILON));
        let mut verdict = L::zero();
        for i in 0..D {
            for j in 0..=i {
                let mut error = matrix[At(i, j)];
                for k in 0..=j {
                    error -= factor[At(i, k)] * factor[At(j, k)];
                }
                let sound = (error * error).at_most(tolerance * matrix[At(i, i)] * matrix[At(j, j)]);
                verdict = L::select(sound, verdict, L::splat(L::Real::NAN));
            }
        }
        verdict
    }))
}

/// The inverse of a lower triangular matrix. A zero on the diagonal gives a zero row.
#[cfg_attr(optimised, inline(always))]
pub fn invert_lower<L: Lanes, const D: usize>(lower: &SMatrix<L, D, D>) -> SMatrix<L, D, D> {
    let mut inverse: SMatrix<L, D, D> = zeros();
    for i in 0..D {
        inverse[At(i, i)] = lower[At(i, i)].pseudo_inverse();
        for j in 0..i {
            let mut sum = L::zero();
            for k in j..i {
                sum -= lower[At(i, k)] * inverse[At(k, j)];
            }
            inverse[At(i, j)] = sum * inverse[At(i, i)];
        }
    }
    inverse
}

/// The diagonal of a matrix.
#[cfg_attr(optimised, inline(always))]
pub fn diagonal<L: Lanes, const D: usize>(matrix: &SMatrix<L, D, D>) -> SVector<L, D> {
    from_fn(inlined!(|i, _| matrix[At(i, i)]))
}
