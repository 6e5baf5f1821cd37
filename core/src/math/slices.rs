//! Algebra on lent slices whose length is known only at run time.
//!
//! These are plain loops in index order, because nalgebra's products of run-time size change their
//! bits with its features. A loop ends with its shorter slice.
//!
//! An index out of range is a bug, and fails a debug assertion. Release builds must not panic, so
//! there reading past the end gives NaN, and writing past the end does nothing.

use super::{Lanes, Real};

/// `values[index]`.
#[cfg_attr(optimised, inline(always))]
pub fn at<L: Lanes>(values: &[L], index: usize) -> L {
    debug_assert!(index < values.len());
    match values.get(index) {
        Some(&value) => value,
        None => L::splat(L::Real::NAN),
    }
}

/// Sets `values[index]`.
#[cfg_attr(optimised, inline(always))]
pub fn put<L>(values: &mut [L], index: usize, value: L) {
    debug_assert!(index < values.len());
    if let Some(place) = values.get_mut(index) {
        *place = value;
    }
}

/// `values[start..start + length]`.
#[cfg_attr(optimised, inline(always))]
pub fn part<L>(values: &[L], start: usize, length: usize) -> &[L] {
    debug_assert!(start + length <= values.len());
    values.get(start..start.wrapping_add(length)).unwrap_or_default()
}

/// `values[start..start + length]`.
#[cfg_attr(optimised, inline(always))]
pub fn part_mut<L>(values: &mut [L], start: usize, length: usize) -> &mut [L] {
    debug_assert!(start + length <= values.len());
    values.get_mut(start..start.wrapping_add(length)).unwrap_or_default()
}

/// `to = from`.
#[cfg_attr(optimised, inline(always))]
pub fn copy<L: Copy>(to: &mut [L], from: &[L]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = from;
    }
}

/// `to += factor * from`.
#[cfg_attr(optimised, inline(always))]
pub fn add_scaled<L: Lanes>(to: &mut [L], factor: L, from: &[L]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to += factor * from;
    }
}

/// Turns `logs` into weights that sum to 1, in proportion to their exponentials.
pub fn to_weights<T: Real>(logs: &mut [T]) {
    let top = logs.iter().fold(-T::INFINITY, |top, &log| top.max(log));
    logs.iter_mut().for_each(|log| *log = (*log - top).exp());
    let sum = total(logs);
    logs.iter_mut().for_each(|weight| *weight = *weight / sum);
}

/// `values *= factor`.
#[cfg_attr(optimised, inline(always))]
pub fn scale<L: Lanes>(values: &mut [L], factor: L) {
    for value in values {
        *value *= factor;
    }
}

/// The sum.
#[cfg_attr(optimised, inline(always))]
pub fn total<L: Lanes>(values: &[L]) -> L {
    let mut sum = L::zero();
    for &value in values {
        sum += value;
    }
    sum
}

/// The inner product.
#[cfg_attr(optimised, inline(always))]
pub fn dot<L: Lanes>(left: &[L], right: &[L]) -> L {
    let mut sum = L::zero();
    for (&left, &right) in left.iter().zip(right) {
        sum += left * right;
    }
    sum
}

/// The inner product with at least as many `values` as `weights`, in four parts that do not wait for each other.
#[cfg_attr(optimised, inline(always))]
pub fn fast_dot<L: Lanes>(weights: &[L], values: &[L]) -> L {
    let (chunks, rest) = weights.as_chunks::<4>();
    let [mut a, mut b, mut c, mut d] = [L::zero(); 4];
    for (weight, value) in chunks.iter().zip(values.as_chunks::<4>().0) {
        a += weight[0] * value[0];
        b += weight[1] * value[1];
        c += weight[2] * value[2];
        d += weight[3] * value[3];
    }
    for (&weight, &value) in rest.iter().zip(values.get(4 * chunks.len()..).unwrap_or_default()) {
        d += weight * value;
    }
    (a + b) + (c + d)
}

/// A square matrix on lent storage, row by row.
#[derive(Debug)]
pub struct Square<'a, L> {
    values: &'a mut [L],
    size: usize,
}

crate::persist::persist_fields!(Square<'_, T>: values; size);

impl<'a, L: Lanes> Square<'a, L> {
    /// A `size` by `size` matrix that holds whatever `values` held.
    #[cfg_attr(optimised, inline(always))]
    pub fn new(values: &'a mut [L], size: usize) -> Self {
        Self { values, size }
    }

    /// The number of rows.
    #[cfg_attr(optimised, inline(always))]
    pub fn size(&self) -> usize {
        self.size
    }

    /// One element.
    #[cfg_attr(optimised, inline(always))]
    pub fn get(&self, row: usize, column: usize) -> L {
        debug_assert!(column < self.size);
        at(self.values, row * self.size + column)
    }

    /// Sets one element.
    #[cfg_attr(optimised, inline(always))]
    pub fn set(&mut self, row: usize, column: usize, value: L) {
        debug_assert!(column < self.size);
        put(self.values, row * self.size + column, value);
    }

    /// Sets every element to 0.
    #[cfg_attr(optimised, inline(always))]
    pub fn clear(&mut self) {
        self.values.fill(L::zero());
    }

    /// One row.
    #[cfg_attr(optimised, inline(always))]
    pub fn row(&self, row: usize) -> &[L] {
        part(self.values, row * self.size, self.size)
    }

    /// One row, to change.
    #[cfg_attr(optimised, inline(always))]
    pub fn row_mut(&mut self, row: usize) -> &mut [L] {
        part_mut(self.values, row * self.size, self.size)
    }

    /// One row and the next, to change.
    pub(crate) fn adjacent_rows(&mut self, row: usize) -> [&mut [L]; 2] {
        part_mut(self.values, row * self.size, 2 * self.size)
            .split_at_mut_checked(self.size)
            .unwrap_or_default()
            .into()
    }

    /// Adds `factor` times row `from` to the earlier row `to`.
    #[cfg_attr(optimised, inline(always))]
    pub fn add_later_row(&mut self, to: usize, factor: L, from: usize) {
        if let Some((earlier, later)) = self.values.split_at_mut_checked(from * self.size) {
            add_scaled(part_mut(earlier, to * self.size, self.size), factor, later);
        }
    }

    /// Replaces the lower triangle of a symmetric matrix by its Cholesky factor. If the matrix is
    /// not positive definite, some diagonal element ends as 0 or NaN.
    #[cfg_attr(optimised, inline(always))]
    pub fn cholesky(&mut self) {
        for i in 0..self.size {
            for j in 0..=i {
                let rest = self.get(i, j) - dot(part(self.row(i), 0, j), self.row(j));
                self.set(i, j, if i == j { rest.sqrt() } else { rest / self.get(j, j) });
            }
        }
    }

    /// Replaces `vector` by the solution x of (lower triangle) x = `vector`, or by as much of it as fits.
    #[cfg_attr(optimised, inline(always))]
    pub fn solve_lower(&self, vector: &mut [L]) {
        for i in 0..self.size.min(vector.len()) {
            let rest = at(vector, i) - dot(part(self.row(i), 0, i), vector);
            put(vector, i, rest / self.get(i, i));
        }
    }

    /// The same for the transpose of the lower triangle.
    #[cfg_attr(optimised, inline(always))]
    pub fn solve_upper(&self, vector: &mut [L]) {
        for i in (0..vector.len()).rev() {
            let solved = at(vector, i) / self.get(i, i);
            put(vector, i, solved);
            add_scaled(part_mut(vector, 0, i), -solved, self.row(i));
        }
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    extern crate std;

    use super::*;

    #[test]
    fn an_index_out_of_range_fails() {
        let faults: [fn(&mut [f64]); 6] = [
            |four| _ = at(four, 4),
            |four| put(four, 4, 0.0),
            |four| _ = part(four, 2, 3),
            |four| _ = part_mut(four, 5, 0),
            |four| _ = Square::new(four, 2).get(0, 2),
            |four| Square::new(four, 2).set(0, 2, 0.0),
        ];
        for (index, fault) in faults.into_iter().enumerate() {
            assert!(std::panic::catch_unwind(|| fault(&mut [0.0; 4])).is_err(), "{index}");
        }
    }
}
