//! Coordinates in which a target looks like a standard normal.

use crate::math::Real;
use crate::math::slices::{Square, add_scaled, at, copy, dot, fast_dot, part, part_mut, put};
use crate::persist::persist_fields;
use crate::{Arena, Result};

/// A centre and one axis for each coordinate: the point at z is centre + Σ z_k axis_k.
#[derive(Debug)]
pub(super) struct Frame<'a, T> {
    pub(super) centre: &'a mut [T],
    /// One axis a row. Upper triangular, so that the way back to z is a substitution.
    pub(super) axes: Square<'a, T>,
}

persist_fields!(Frame<'_, T>: centre, axes;);

impl<'a, T: Real> Frame<'a, T> {
    pub(super) const fn room(dimension: usize) -> usize {
        dimension * (dimension + 1)
    }

    pub(super) fn new(centre: &[T], lengths: &[T], arena: &mut Arena<'a, T>) -> Result<Self> {
        let mut frame = Self::lent(centre.len(), arena)?;
        copy(frame.centre, centre);
        frame.align(lengths);
        Ok(frame)
    }

    /// The frame that the storage holds.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn lent(dimension: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        let centre = arena.take(dimension)?;
        Ok(Self { centre, axes: Square::new(arena.take(dimension * dimension)?, dimension) })
    }

    /// Lays the axes along the coordinates.
    pub(super) fn align(&mut self, lengths: &[T]) {
        self.axes.clear();
        for (k, &length) in lengths.iter().enumerate() {
            self.axes.set(k, k, length);
        }
    }

    pub(super) fn copy_from(&mut self, other: &Frame<'_, T>) {
        copy(self.centre, other.centre);
        (0..self.dimension()).for_each(|axis| copy(self.axes.row_mut(axis), other.axes.row(axis)));
    }

    pub(super) fn dimension(&self) -> usize {
        self.centre.len()
    }

    /// Moves `point` by `distance` along one axis.
    pub(super) fn slide(&self, point: &mut [T], axis: usize, distance: T) {
        let length = self.axes.size().saturating_sub(axis);
        add_scaled(part_mut(point, axis, length), distance, part(self.axes.row(axis), axis, length));
    }

    /// Moves `point` by `factor * z_k` along each axis k.
    pub(super) fn shift(&self, point: &mut [T], factor: T, z: &[T]) {
        for (axis, &z) in z.iter().enumerate() {
            self.slide(point, axis, factor * z);
        }
    }

    /// Moves the centre likewise.
    pub(super) fn advance(&mut self, factor: T, z: &[T]) {
        let centre = core::mem::take(&mut self.centre);
        self.shift(centre, factor, z);
        self.centre = centre;
    }

    /// Writes the `slopes` along the axes of a function with this `gradient`.
    pub(super) fn project(&self, gradient: &[T], slopes: &mut [T]) {
        for (axis, slope) in slopes.iter_mut().enumerate() {
            let length = self.axes.size().saturating_sub(axis);
            *slope = fast_dot(part(self.axes.row(axis), axis, length), part(gradient, axis, length));
        }
    }

    /// How far a unit along each axis moves one coordinate.
    fn column(&self, coordinate: usize) -> impl Iterator<Item = T> {
        (0..=coordinate).map(move |axis| self.axes.get(axis, coordinate))
    }

    /// The standard deviation of one coordinate.
    pub(super) fn standard_error(&self, coordinate: usize) -> T {
        self.column(coordinate).fold(T::zero(), |sum, own| sum + own * own).sqrt()
    }

    /// Adds to `z` a multiple of the shortest step that moves one coordinate.
    pub(super) fn add_column(&self, z: &mut [T], factor: T, coordinate: usize) {
        z.iter_mut().zip(self.column(coordinate)).for_each(|(z, own)| *z += factor * own);
    }

    /// Takes from the step `z` the part that moves one coordinate.
    pub(super) fn hold(&self, coordinate: usize, z: &mut [T]) {
        let moved = self.column(coordinate).zip(&*z).fold(T::zero(), |sum, (own, &z)| sum + own * z);
        let error = self.standard_error(coordinate);
        self.add_column(z, -moved / (error * error), coordinate);
    }

    /// Multiplies the axes by I + u v', and rotates them until they are triangular again. The `slopes`
    /// along them follow. `u` is used up, as `scratch` is.
    pub(super) fn stretch(&mut self, u: &mut [T], v: &[T], scratch: &mut [T], slopes: &mut [&mut [T]]) {
        scratch.fill(T::zero());
        self.shift(scratch, T::one(), v);
        slopes.iter_mut().for_each(|own| add_scaled(own, dot(v, own), u));
        // Once u lies along the first axis, only that one changes.
        for axis in (1..self.dimension()).rev() {
            let length = self.rotate(axis, [at(u, axis - 1), at(u, axis)], slopes);
            put(u, axis - 1, length);
        }
        if let Some(&length) = u.first() {
            add_scaled(self.axes.row_mut(0), length, scratch);
        }
        for axis in 1..self.dimension() {
            self.rotate(axis, [self.axes.get(axis - 1, axis - 1), self.axes.get(axis, axis - 1)], slopes);
            self.axes.set(axis, axis - 1, T::zero());
        }
    }

    /// The Givens rotation of `axis` and the one before it that turns (`x`, `y`) into (r, 0). Returns r.
    fn rotate(&mut self, axis: usize, [x, y]: [T; 2], slopes: &mut [&mut [T]]) -> T {
        let length = (x * x + y * y).sqrt();
        if y == T::zero() || length == T::zero() {
            return x;
        }
        let (cosine, sine, first) = (x / length, y / length, axis.saturating_sub(1));
        let turn = |one: &mut T, other: &mut T| {
            (*one, *other) = (cosine * *one + sine * *other, cosine * *other - sine * *one)
        };
        let [before, own] =
            self.axes.adjacent_rows(first).map(|row| row.get_mut(first..).unwrap_or_default());
        before.iter_mut().zip(own).for_each(|(one, other)| turn(one, other));
        for [one, other] in slopes.iter_mut().filter_map(|own| own.get_mut(first..)?.first_chunk_mut()) {
            turn(one, other);
        }
        length
    }

    /// Writes the z of `point`.
    pub(super) fn standardise(&self, point: &[T], z: &mut [T]) {
        copy(z, point);
        add_scaled(z, -T::one(), self.centre);
        for axis in 0..self.dimension() {
            let along = at(z, axis) / self.axes.get(axis, axis);
            self.slide(z, axis, -along);
            put(z, axis, along);
        }
    }
}
