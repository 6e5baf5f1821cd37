//! The gradient from sufficient statistics.

use crate::math::Lanes;
use crate::math::slices::{Square, add_scaled, at, part, part_mut};
use crate::model::gaussian::route::Evaluation;
use crate::model::gaussian::route::contrasts::{Statistics, is_correlated};

#[inline(never)]
pub(super) fn differentiate<L: Lanes>(
    mut evaluation: Evaluation<'_, L>,
    statistics: &mut &[L::Real],
    gradient: &mut [L],
) -> Option<L> {
    let Evaluation { model, block, values, .. } = evaluation;
    let (columns, rate, root) = (block.columns, model.rate(), model.root());
    let statistics = Statistics::take(model, block, statistics)?;
    L::vectorize(inlined!(|| {
        let (rows, root_precision, half) =
            (L::splat(statistics.rows), L::splat(statistics.root_precision), L::of(0.5));
        let add_outer = inlined!(|gradient: &mut [L], vector: &[L], weight: L| {
            for (i, &own) in vector.iter().enumerate() {
                rate.add(gradient, i, i, half * weight * own * own);
                if let Some(first) = rate.index(i, 0).filter(|_| i > 0) {
                    add_scaled(part_mut(gradient, first, i), weight * own, vector);
                }
            }
        });
        let visit = inlined!(|factor: &Square<'_, L>, vector: &mut [L], weight: Option<L>| {
            factor.solve_upper(vector);
            add_outer(gradient, vector, weight.unwrap_or(root_precision));
            for j in 0..if weight.is_none() { columns } else { 0 } {
                root.add(gradient, j, j, root_precision * at(vector, j));
            }
        });
        let log_likelihood = statistics.log_likelihood(evaluation.reborrow(), visit)?;
        if is_correlated(model) {
            // The inverse of `sigma2`, row by row of the inverse of its factor.
            let (vector, factor) = evaluation.scratch.split_at_mut_checked(columns)?;
            for i in 0..columns {
                let (last, earlier) = vector.get_mut(..=i)?.split_last_mut()?;
                earlier.fill(L::zero());
                *last = L::one();
                Square::new(factor, columns).solve_upper(part_mut(vector, 0, i + 1));
                add_outer(gradient, part(vector, 0, i + 1), -rows);
            }
        } else {
            for (column, (&mean, &scatter)) in
                (block.first_column..).zip(statistics.means.iter().zip(statistics.scatter))
            {
                let (precision, error) = (
                    L::one() / rate.of_column(values, column),
                    L::splat(mean) - root.of_column(values, column),
                );
                let squares = (L::splat(scatter) + error * error * root_precision) * precision;
                rate.add(gradient, column, column, half * precision * (squares - rows));
                root.add(gradient, column, column, error * root_precision * precision);
            }
        }
        Some(log_likelihood)
    }))
}
