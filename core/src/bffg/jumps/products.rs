//! Products of vectors with square matrices, which lie row by row, and their adjoints.

use crate::math::Lanes;
use crate::math::slices::{copy, part, part_mut, put};

/// Runs `work` in the instructions of `L`, with a small `size` as a constant, since loops so short
/// cost more than their arithmetic. A microcontroller saves the flash instead.
#[cfg_attr(optimised, inline(always))]
pub(super) fn at_size<L: Lanes, R>(size: usize, mut work: impl FnMut(usize) -> R) -> R {
    L::vectorize(inlined!(|| match size {
        _ if cfg!(target_os = "none") => work(size),
        2 => work(2),
        3 => work(3),
        4 => work(4),
        5 => work(5),
        6 => work(6),
        _ => work(size),
    }))
}

/// `product` = `vector` `matrix`.
#[cfg_attr(optimised, inline(always))]
pub(super) fn multiply<L: Lanes>(product: &mut [L], vector: &[L], matrix: &[L]) {
    let Some(matrix) = matrix.get(..vector.len() * vector.len()) else { return };
    // The width of a block changes no sum. It only keeps them in registers.
    let done = multiply_blocks::<L, 4>(product, 0, vector, matrix);
    let done = multiply_blocks::<L, 2>(product, done, vector, matrix);
    multiply_blocks::<L, 1>(product, done, vector, matrix);
}

/// Writes whole blocks of the `product` from `start` on. Returns where they end.
#[cfg_attr(optimised, inline(always))]
fn multiply_blocks<L: Lanes, const WIDTH: usize>(
    product: &mut [L],
    mut start: usize,
    vector: &[L],
    matrix: &[L],
) -> usize {
    while let Some(block) = product.get_mut(start..).and_then(<[L]>::first_chunk_mut::<WIDTH>) {
        let mut sums = [L::zero(); WIDTH];
        for (index, &factor) in vector.iter().enumerate() {
            let Some(row) = matrix.get(index * vector.len() + start..).and_then(<[L]>::first_chunk::<WIDTH>)
            else {
                break;
            };
            for (sum, &entry) in sums.iter_mut().zip(row) {
                *sum += factor * entry;
            }
        }
        (*block, start) = (sums, start + WIDTH);
    }
    start
}

/// Goes back through [`multiply`]. From the derivatives `by_product`, adds to those `by_matrix`, and
/// hands those by the vector to `receive`.
#[cfg_attr(optimised, inline(always))]
pub(super) fn undo_multiply<L: Lanes>(
    by_product: &[L],
    vector: &[L],
    matrix: &[L],
    by_matrix: &mut [L],
    mut receive: impl FnMut(usize, L),
) {
    let size = by_product.len();
    let (Some(matrix), Some(by_matrix)) = (matrix.get(..size * size), by_matrix.get_mut(..size * size))
    else {
        return;
    };
    for (index, &factor) in vector.iter().enumerate() {
        let (row, by_row) = (part(matrix, index * size, size), part_mut(by_matrix, index * size, size));
        let mut sum = L::zero();
        for ((&own, &entry), by_entry) in by_product.iter().zip(row).zip(by_row) {
            sum += own * entry;
            *by_entry += factor * own;
        }
        receive(index, sum);
    }
}

/// `product` = `left` `right`, for matrices of this `size`.
#[inline(never)]
pub(super) fn multiply_matrices<L: Lanes>(size: usize, product: &mut [L], left: &[L], right: &[L]) {
    at_size::<L, _>(
        size,
        inlined!(|size: usize| {
            let (product, left) = (product.get_mut(..size * size)?, left.get(..size * size)?);
            for row in 0..size {
                multiply(
                    product.get_mut(row * size..)?.get_mut(..size)?,
                    left.get(row * size..)?.get(..size)?,
                    right,
                );
            }
            Some(())
        }),
    );
}

/// Goes back through [`multiply_matrices`]. Adds to the derivatives `by_right`, and replaces those by
/// the product with those by `left`. `row` is scratch.
#[inline(never)]
pub(super) fn undo_multiply_matrices<L: Lanes>(
    by_product: &mut [L],
    [left, right]: [&[L]; 2],
    by_right: &mut [L],
    row: &mut [L],
) {
    at_size::<L, _>(
        row.len(),
        inlined!(|size: usize| {
            let row = row.get_mut(..size)?;
            for index in 0..size {
                let own = by_product.get_mut(index * size..)?.get_mut(..size)?;
                let receive = inlined!(|column, sum| put(row, column, sum));
                undo_multiply(own, left.get(index * size..)?.get(..size)?, right, by_right, receive);
                copy(own, row);
            }
            Some(())
        }),
    );
}
