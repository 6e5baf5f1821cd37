//! Symmetric matrices, kept as their lower triangles, row after row.
//!
//! The cubic work goes through *panels* of four columns, so that each pass over a triangle does four
//! rows' worth of it.

use crate::math::slices::{add_scaled, at, dot, part, put};
use crate::math::{Lanes, Product, Real};

/// Enough sums at a time that they do not wait for each other, and few enough for any registers.
pub(super) const BLOCK: usize = 4;
/// So many rows of a panel stay in the first cache, in the widest lanes.
const STRIP: usize = 64;

/// One row of a panel.
pub(super) type Four<L> = [L; BLOCK];

/// The elements of a triangle with so many `rows`, which is also where the next row starts.
#[cfg_attr(optimised, inline(always))]
pub(super) const fn elements(rows: usize) -> usize {
    rows.saturating_mul(rows + 1) / 2
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn times<L: Lanes>(left: &Four<L>, right: &Four<L>) -> Four<L> {
    [left[0] * right[0], left[1] * right[1], left[2] * right[2], left[3] * right[3]]
}

#[cfg_attr(optimised, inline(always))]
pub(super) fn inner<L: Lanes>(left: &Four<L>, right: &Four<L>) -> L {
    let [a, b, c, d] = times(left, right);
    (a + b) + (c + d)
}

/// `to += left * right`.
#[cfg_attr(optimised, inline(always))]
pub(super) fn add_times<L: Lanes>(to: &mut Four<L>, left: &Four<L>, right: &Four<L>) {
    let [a, b, c, d] = times(left, right);
    *to = [to[0] + a, to[1] + b, to[2] + c, to[3] + d];
}

/// Adds to each of `sums` the inner product of `weighted` with one row of `panel`.
#[cfg_attr(optimised, inline(always))]
pub(super) fn add_products<L: Lanes>(sums: &mut [L], weighted: &Four<L>, panel: &[Four<L>]) {
    for (sum, row) in sums.iter_mut().zip(panel) {
        *sum += inner(weighted, row);
    }
}

/// Adds to the first rows the outer product of each column of `panel`, times its weight.
#[cfg_attr(optimised, inline(always))]
pub(super) fn add_outer_products<L: Lanes>(
    triangle: &mut [L],
    panel: &[Four<L>],
    weights: &Four<L>,
) -> Option<()> {
    for (index, strip) in panel.chunks(STRIP).enumerate() {
        let first = index * STRIP;
        let mut rows = triangle.get_mut(elements(first)..)?;
        for (row, own) in (first..).zip(panel.get(first..)?) {
            add_products(rows.split_off_mut(..row + 1)?.get_mut(first..)?, &times(own, weights), strip);
        }
    }
    Some(())
}

/// Writes the `product` of the first rows and columns with a `panel`.
#[cfg_attr(optimised, inline(always))]
pub(super) fn multiply<L: Lanes>(triangle: &[L], panel: &[Four<L>], product: &mut [Four<L>]) -> Option<()> {
    for (index, strip) in panel.chunks(STRIP).enumerate() {
        let first = index * STRIP;
        let mut rows = triangle.get(elements(first)..)?;
        for (row, own) in (first..).zip(panel.get(first..)?) {
            let (&diagonal, entries) = rows.split_off(..row + 1)?.get(first..)?.split_last()?;
            let (own, mut sum) = (*own, *product.get(row)?);
            if first == 0 {
                sum = times(&own, &[diagonal; BLOCK]);
            }
            for ((&entry, other), mirrored) in entries.iter().zip(strip).zip(product.get_mut(first..)?) {
                add_times(&mut sum, other, &[entry; BLOCK]);
                add_times(mirrored, &own, &[entry; BLOCK]);
            }
            *product.get_mut(row)? = sum;
        }
    }
    Some(())
}

/// A positive definite matrix, with some vectors that it is to be solved for.
pub(super) struct System<'a, L> {
    size: usize,
    /// End to end.
    pub(super) vectors: &'a mut [L],
    pub(super) triangle: &'a mut [L],
}

impl<'a, L: Lanes> System<'a, L> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) const fn room(size: usize, vectors: usize) -> usize {
        elements(size).saturating_add(size * vectors)
    }

    /// Takes what `storage` holds first.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn split_off(storage: &mut &'a mut [L], size: usize, vectors: usize) -> Option<Self> {
        Some(Self {
            size,
            vectors: storage.split_off_mut(..size * vectors)?,
            triangle: storage.split_off_mut(..elements(size))?,
        })
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn vector(&mut self, index: usize) -> Option<&mut [L]> {
        self.vectors.get_mut(index * self.size..(index + 1) * self.size)
    }

    /// Gaussian elimination from the last row up, which keeps the inverse of each pivot. Returns the
    /// logarithm of `factor` times the determinant, or NaN if a pivot is not positive; and the sum of
    /// the vectors' squares in the inverse matrix.
    #[inline(never)]
    pub(super) fn eliminate(&mut self, mut factor: Product<L>, panel: &mut [Four<L>]) -> Option<[L; 2]> {
        L::vectorize(inlined!(|| {
            let (mut squares, mut least, mut weights) = (L::zero(), L::one(), [L::zero(); BLOCK]);
            for last in (0..self.size).rev() {
                let (column, start) = (
                    (self.size - 1 - last) % BLOCK,
                    self.size.saturating_sub((self.size - last).next_multiple_of(BLOCK)),
                );
                let (earlier, row) = self.triangle.split_at_mut_checked(elements(last))?;
                let (pivot, row) = row.get_mut(..=last)?.split_last_mut()?;
                factor.times(*pivot);
                (least, *pivot) = (pivot.min(least), L::one() / *pivot);
                for vector in self.vectors.chunks_exact_mut(self.size.max(1)) {
                    let (&mut own, rest) = vector.get_mut(..=last)?.split_last_mut()?;
                    squares += own * own * *pivot;
                    add_scaled(rest, -own * *pivot, row);
                }
                for other in start..last {
                    add_scaled(
                        earlier.get_mut(elements(other)..elements(other + 1))?,
                        -at(row, other) * *pivot,
                        row,
                    );
                }
                let panel = panel.get_mut(..start)?;
                weights[column] = -*pivot;
                for (all, &entry) in panel.iter_mut().zip(&*row) {
                    all[column] = entry;
                }
                if last == start {
                    add_outer_products(earlier, panel, &weights)?;
                }
            }
            Some([L::select(L::zero().below(least), factor.ln(), L::splat(L::Real::NAN)), squares])
        }))
    }

    /// After [`eliminate`](Self::eliminate), replaces the vectors by the solutions, and the matrix by
    /// its inverse times `factor`. That is Takahashi's recursion, from the first row down.
    #[inline(never)]
    pub(super) fn invert(&mut self, factor: L, panel: &mut [Four<L>], product: &mut [Four<L>]) -> Option<()> {
        L::vectorize(inlined!(|| {
            for start in (0..self.size).step_by(BLOCK) {
                let end = self.size.min(start + BLOCK);
                let (panel, product) = (panel.get_mut(..end)?, product.get_mut(..end)?);
                panel.fill([L::zero(); BLOCK]);
                for (column, last) in (0..BLOCK).zip(start..end) {
                    let (&inverse, row) = part(self.triangle, elements(last), last + 1).split_last()?;
                    for vector in self.vectors.chunks_exact_mut(self.size.max(1)) {
                        put(vector, last, (at(vector, last) - dot(row, vector)) * inverse);
                    }
                    for (all, &entry) in panel.iter_mut().zip(row) {
                        all[column] = -entry * inverse;
                    }
                }
                multiply(self.triangle, panel.get(..start)?, product)?;
                for (column, last) in (0..BLOCK).zip(start..end) {
                    // Each new row joins the product, for the columns after it.
                    let (diagonal, row) =
                        self.triangle.get_mut(elements(last)..elements(last + 1))?.split_last_mut()?;
                    let (own, mut sum) = (*panel.get(last)?, [L::zero(); BLOCK]);
                    for ((entry, other), mirrored) in row.iter_mut().zip(&*panel).zip(&mut *product) {
                        *entry = mirrored[column];
                        add_times(&mut sum, other, &[*entry; BLOCK]);
                        add_times(mirrored, &own, &[*entry; BLOCK]);
                    }
                    *diagonal = factor * *diagonal + sum[column];
                    add_times(&mut sum, &own, &[*diagonal; BLOCK]);
                    *product.get_mut(last)? = sum;
                }
            }
            Some(())
        }))
    }
}
