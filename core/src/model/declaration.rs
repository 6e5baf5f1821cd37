//! What a model says of its parameters.

use nalgebra::{SMatrix, SVector};
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::infer::symmetric_index;
use crate::math::slices::{at, put};
use crate::math::{Lanes, small};

/// How many numbers a parameter has, for data with several columns.
// These numbers are part of the job format.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, TryFromBytes, IntoBytes, Immutable, KnownLayout,
)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Shape {
    /// None: it is 0.
    Absent = 0,
    /// One for all columns. As a matrix it is isotropic.
    Shared = 1,
    /// One for each column. As a matrix it is diagonal.
    PerColumn = 2,
    /// A symmetric matrix, laid out as a [`Covariance`](crate::infer::Covariance) is.
    Symmetric = 3,
    /// Any square matrix, row by row.
    General = 4,
}

/// What a parameter measures. That settles its bounds, and how it scales with the data's units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Quantity {
    /// A value of the data.
    Location,
    /// A variance of the data.
    Variance,
    /// A variance gained in a unit of time.
    Rate,
    /// How much of a distance is lost in a unit of time: at least 0, or positive semidefinite.
    Pull,
    /// How the logarithm of a rate changes in a unit of time: at most 0, if it is estimated.
    Decline,
    /// A number from 0 to 1.
    Fraction,
    /// A power to which times are raised: at least 0, and at most 3 if it is estimated.
    Power,
    /// A positive number that may lie anywhere over several orders of magnitude.
    Magnitude,
    /// The log-log slope of an MSD, from 0.01 to 1.99.
    Exponent,
    /// A population's share of what the earlier ones have left.
    Share {
        /// The number of populations after it.
        later: u8,
    },
    /// The chance of a switch between two frames, which is mostly small.
    Chance,
    /// The jumps from one state to another in a unit of time.
    Jump,
    /// A parameter of a user's formula, which may be anything.
    Unknown,
    /// A change of the data in a unit of time.
    Velocity,
    /// A change of the data for a unit of a predictor.
    Slope {
        /// Which predictor.
        predictor: u16,
    },
}

/// A named parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Declaration {
    /// Its name on the command line and in results.
    pub name: &'static str,
    /// What it measures.
    pub quantity: Quantity,
    /// Where its numbers are.
    pub span: Span,
}

/// The place of one parameter's numbers among all the values of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Span {
    /// The index of its first number.
    pub start: usize,
    /// How many numbers it has, and what they mean.
    pub shape: Shape,
    /// The number of data columns.
    pub columns: usize,
}

impl Span {
    /// The index after its last number.
    #[cfg_attr(optimised, inline(always))]
    pub fn end(self) -> usize {
        self.start
            + match self.shape {
                Shape::Absent => 0,
                Shape::Shared => 1,
                Shape::PerColumn => self.columns,
                Shape::Symmetric => self.columns * (self.columns + 1) / 2,
                Shape::General => self.columns * self.columns,
            }
    }

    /// The span of a parameter that follows this one.
    #[cfg_attr(optimised, inline(always))]
    pub fn then(self, shape: Shape) -> Self {
        Self { start: self.end(), shape, columns: self.columns }
    }

    /// The index of the number at (`row`, `column`), unless that element is always 0.
    #[cfg_attr(optimised, inline(always))]
    pub fn index(self, row: usize, column: usize) -> Option<usize> {
        match self.shape {
            _ if row.max(column) >= self.columns => None,
            Shape::Shared if row == column => Some(self.start),
            Shape::PerColumn if row == column => Some(self.start + row),
            Shape::Symmetric => Some(self.start + symmetric_index(self.columns, row, column)),
            Shape::General => Some(self.start + row * self.columns + column),
            _ => None,
        }
    }

    /// The element at (`row`, `column`). It is 0 beyond the last column, which pads small matrices.
    #[cfg_attr(optimised, inline(always))]
    pub fn element<L: Lanes>(self, values: &[L], row: usize, column: usize) -> L {
        match self.index(row, column) {
            Some(index) => at(values, index),
            None => L::zero(),
        }
    }

    /// Adds the `derivative` by the element at (`row`, `column`) to the `gradient` of all values.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn add<L: Lanes>(self, gradient: &mut [L], row: usize, column: usize, derivative: L) {
        if let Some(index) = self.index(row, column) {
            put(gradient, index, at(gradient, index) + derivative);
        }
    }

    /// The same for the elements of [`vector`](Self::vector).
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn add_vector<L: Lanes, const D: usize>(
        self,
        gradient: &mut [L],
        first: usize,
        derivatives: &SVector<L, D>,
    ) {
        for i in 0..D {
            self.add(gradient, first + i, first + i, derivatives[i]);
        }
    }

    /// The same for the elements of [`matrix`](Self::matrix).
    #[inline(never)]
    pub(super) fn add_matrix<L: Lanes, const D: usize>(
        self,
        gradient: &mut [L],
        first: usize,
        derivatives: &SMatrix<L, D, D>,
    ) {
        L::vectorize(inlined!(|| {
            for (place, &derivative) in derivatives.as_slice().iter().enumerate() {
                self.add(gradient, first + place % D, first + place / D, derivative);
            }
        }));
    }

    /// The number that belongs to one column.
    #[cfg_attr(optimised, inline(always))]
    pub fn of_column<L: Lanes>(self, values: &[L], column: usize) -> L {
        self.element(values, column, column)
    }

    /// The numbers that belong to `D` columns from `first` on.
    #[cfg_attr(optimised, inline(always))]
    pub fn vector<L: Lanes, const D: usize>(self, values: &[L], first: usize) -> SVector<L, D> {
        small::from_fn(inlined!(|i, _| self.of_column(values, first + i)))
    }

    /// The matrix of `D` columns from `first` on.
    #[cfg_attr(optimised, inline(always))]
    pub fn matrix<L: Lanes, const D: usize>(self, values: &[L], first: usize) -> SMatrix<L, D, D> {
        small::from_fn(inlined!(|i, j| self.element(values, first + i, first + j)))
    }
}
