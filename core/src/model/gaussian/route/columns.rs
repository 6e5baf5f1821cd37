//! Independent columns, through scalar filters.

use super::Evaluation;
use super::scalar::Column;
use crate::math::{Lanes, Real};
use crate::model::Shape;
use crate::model::gaussian::GaussianObservation;
use crate::model::gaussian::data::Rows;
use crate::model::gaussian::process::{Process, WithProcess};
use crate::tree::EdgeParameters;

pub(super) struct Columns<'a, L: Lanes, E>(pub(super) Evaluation<'a, L>, pub(super) E);

impl<L: Lanes, E: EdgeParameters<L::Real>> WithProcess for Columns<'_, L, E> {
    type Output = Option<L>;

    #[inline(never)]
    fn run<P: Process>(mut self) -> Option<L> {
        if const { E::VARY && !P::TAKES_PIECES } {
            return None;
        }
        let Evaluation { model, block, .. } = self.0;
        let alike =
            !P::PULLS && model.rate_shape.max(model.noise_shape) == Shape::Shared && !block.rows.has_errors();
        L::vectorize(inlined!(|| {
            let (mut total, mut column) = (L::zero(), 0);
            while column < block.columns {
                // Columns with one variance share its division, two at a time.
                let paired = !E::VARY && alike && column + 1 < block.columns;
                total += if const { !E::VARY && !P::PULLS } && paired {
                    self.pass::<P, 2>(column)
                } else {
                    self.pass::<P, 1>(column)
                }?;
                column += 1 + usize::from(paired);
            }
            Some(total)
        }))
    }
}

impl<L: Lanes, E: EdgeParameters<L::Real>> Columns<'_, L, E> {
    /// The likelihood of `C` columns of the block, from `offset` on.
    #[cfg_attr(optimised, inline(always))]
    fn pass<P: Process, const C: usize>(&mut self, offset: usize) -> Option<L> {
        let Evaluation { model, block, values, .. } = self.0;
        let observation = self.0.observation();
        let (mut rows, noise) = (block.rows, observation.variance(offset));
        let column = Column::<L, C>::new::<P>(model, values, block.first_column + offset);
        let read = inlined!(|| observe::<L, P, C>(&column, &observation, &mut rows, offset, noise));
        Some(if_sound(
            &column,
            self.1,
            noise,
            column.filter::<P, E>(&block.plan, self.1, self.0.scratch, read)?,
        ))
    }
}

/// The residuals and the variance of the next of `rows`, in the block's columns from `offset` on.
#[cfg_attr(optimised, inline(always))]
pub(super) fn observe<L: Lanes, P: Process, const C: usize>(
    column: &Column<'_, L, C>,
    observation: &GaussianObservation<'_, L>,
    rows: &mut Rows<'_, L::Real>,
    offset: usize,
    mut variance: L,
) -> Option<([L; C], L)> {
    let origin = if P::PULLS { column.base.theta } else { L::zero() };
    let residuals = observation.residuals(rows.values()?, offset, origin)?;
    if C == 1 && rows.has_errors() {
        variance += L::splat(*rows.errors()?.get(offset)?);
    }
    Some((residuals, variance))
}

/// The `log_density` of a `column`, or NaN if a parameter is out of its range.
#[cfg_attr(optimised, inline(always))]
pub(super) fn if_sound<L: Lanes, const C: usize>(
    &Column { model, values, index, base, .. }: &Column<'_, L, C>,
    edges: impl EdgeParameters<L::Real>,
    noise: L,
    mut log_density: L,
) -> L {
    let mut least = base.rate.min(noise);
    log_density += model.nan_unless_parameter_is_sound(values, index);
    for regime in 1..edges.regimes() {
        let values = model.regime_values(values, regime);
        least = least.min(model.rate().of_column(values, index));
        log_density += model.nan_unless_parameter_is_sound(values, index);
    }
    L::select(least.below(L::zero()), L::splat(L::Real::NAN), log_density)
}
