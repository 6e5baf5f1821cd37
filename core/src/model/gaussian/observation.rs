//! How a node is observed: as its state, plus a regression, plus normal noise.
//!
//! Exact filters need this one. Any other density is an [`Observations`](crate::bffg::guided::Observations),
//! which is filtered with this as its stand-in, and then weighted.

use core::ops::Range;

use nalgebra::{SMatrix, SVector};

use crate::bffg::Message;
use crate::math::{Lanes, Real};
use crate::model::Span;

/// The observation of neighbouring columns at one parameter point. A row of data has these columns,
/// and then the predictors.
#[derive(Clone, Copy)]
pub(in crate::model) struct GaussianObservation<'a, L> {
    values: &'a [L],
    noise: Span,
    first_column: usize,
    columns: usize,
    predictors: usize,
    /// Where the first coefficient of the first column is.
    coefficients: usize,
}

impl<'a, L: Lanes> GaussianObservation<'a, L> {
    /// Of these `columns`. Among the `values`, the coefficients of the predictors follow the `noise`.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model) fn new(
        values: &'a [L],
        noise: Span,
        columns: Range<usize>,
        predictors: usize,
    ) -> Self {
        let (first_column, coefficients) = (columns.start, noise.end() + columns.start);
        Self { values, noise, first_column, columns: columns.end - columns.start, predictors, coefficients }
    }

    /// The variance of the noise in the column at `offset`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn variance(&self, offset: usize) -> L {
        self.noise.of_column(self.values, self.first_column + offset)
    }

    /// The covariance of the noise.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model) fn covariance<const D: usize>(&self) -> SMatrix<L, D, D> {
        self.noise.matrix(self.values, self.first_column)
    }

    /// `C` cells of a `row` from `offset` on, less the `origin` of their states, and less the regression.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model) fn residuals<const C: usize>(
        &self,
        row: &[L::Real],
        offset: usize,
        origin: L,
    ) -> Option<[L; C]> {
        let cells: &[L::Real; C] = row.get(offset..)?.first_chunk()?;
        // Written out, because a build for size would keep a loop.
        const { assert!(C <= 3, "a state has at most three columns") };
        let mut residuals = [L::splat(cells[0]) - origin; C];
        (residuals[C / 2], residuals[C - 1]) =
            (L::splat(cells[C / 2]) - origin, L::splat(cells[C - 1]) - origin);
        for index in 0..self.predictors {
            let predictor = L::splat(*row.get(self.columns + index)?);
            for c in 0..C {
                residuals[c] -=
                    *self.values.get(self.coefficients + offset + index * self.noise.columns + c)?
                        * predictor;
            }
        }
        Some(residuals)
    }

    /// Makes `message` that of a `row`, whose squared standard `errors` may be empty. Unless it is
    /// `noisy`, the noise is left for the caller to add. Coordinate i of state column c is cell i `C` + c.
    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model) fn read<const D: usize, const C: usize>(
        &self,
        message: &mut Message<L, D, C>,
        [row, errors]: [&[L::Real]; 2],
        origin: &SVector<L, D>,
        noisy: bool,
    ) {
        message.set_readings(inlined!(|i| {
            row.get(i * C).filter(|cell| i * C < self.columns && !cell.is_nan())?;
            let error = L::splat(errors.get(i * C).copied().unwrap_or_default());
            let variance = if noisy { error + self.variance(i * C) } else { error };
            Some((self.residuals(row, i * C, origin[i])?, variance))
        }));
    }
}
