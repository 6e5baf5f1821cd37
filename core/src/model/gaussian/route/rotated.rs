//! Complete correlated columns, made independent by one change of basis.

use nalgebra::SMatrix;

use super::{Evaluation, columns};
use crate::bffg::ScalarMessage;
use crate::math::{Lanes, Product, Real, SymmetricEigen, small};
use crate::model::AtDimension;

pub(super) struct Rotated<'a, L: Lanes>(pub(super) Evaluation<'a, L>);

impl<L: Lanes> AtDimension for Rotated<'_, L> {
    type Output = Option<L>;

    #[inline(never)]
    fn run<const D: usize>(self) -> Option<L> {
        L::vectorize(
            #[inline(always)]
            || evaluate::<L, D>(self.0),
        )
    }
}

#[inline(always)]
fn evaluate<L: Lanes, const D: usize>(
    Evaluation { model, block, values, scratch, depth }: Evaluation<'_, L>,
) -> Option<L> {
    let rate: SMatrix<L, D, D> = model.rate().matrix(values, block.first_column);
    let noise: SMatrix<L, D, D> = model.noise().matrix(values, block.first_column);
    let mut total = small::nan_unless_semidefinite(&rate) + small::nan_unless_semidefinite(&noise);

    // Whitening by the covariance of one observation works where either part alone is singular.
    let mut whole = small::scaled(&rate, L::splat(depth));
    small::add(&mut whole, &noise);
    let factor = small::cholesky(&whole);
    let whiten = small::invert_lower(&factor);
    let basis = small::product(&SymmetricEigen::new(small::congruence(&whiten, &noise)).rotation, &whiten);
    let (rates, noises) = (small::congruence(&basis, &rate), small::congruence(&basis, &noise));
    let roots = small::product(&basis, &model.root().vector::<L, D>(values, block.first_column));

    let mut volume = Product::new();
    for axis in 0..block.columns.min(D) {
        volume.times(factor[(axis, axis)]);
        let (mut rows, variance) = (block.rows, noises[(axis, axis)].raised_to(L::zero()));
        let weights: SMatrix<L, D, 1> = small::from_fn(
            #[inline(always)]
            |j, _| basis[(axis, j)],
        );
        total += columns::filter(
            &block.plan,
            rates[(axis, axis)].raised_to(L::zero()),
            [roots[axis]],
            scratch,
            #[inline(always)]
            || {
                let (first, rest) = rows.values()?.split_first()?;
                let mut mean = weights[0] * L::splat(*first);
                for j in 1..D {
                    if let Some(&value) = rest.get(j - 1) {
                        mean += weights[j] * L::splat(value);
                    }
                }
                Some(ScalarMessage { means: [mean], variance })
            },
        )?;
    }
    Some(total - L::splat(L::Real::from_count(block.plan.merges.len() + 1)) * volume.ln())
}
