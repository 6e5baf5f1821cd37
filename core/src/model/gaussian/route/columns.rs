//! Independent columns, through scalar filters.

use super::Evaluation;
use crate::bffg::{Evidence, ScalarMessage};
use crate::math::{Lanes, Real};
use crate::model::Shape;
use crate::tree::{Branch, Plan, Prune};

/// The elements of a slot: a variance and the means of up to two columns.
pub(super) const SLOT: usize = 3;

#[inline(never)]
pub(super) fn evaluate<L: Lanes>(evaluation: Evaluation<'_, L>) -> Option<L> {
    let Evaluation { model, block, .. } = evaluation;
    let alike = model.rate_shape.max(model.noise_shape) == Shape::Shared && !block.rows.has_errors();
    let mut evaluation = evaluation;
    L::vectorize(
        #[inline(always)]
        || {
            let (mut total, mut column) = (L::zero(), 0);
            while column < block.columns {
                // Columns with one variance share its division, two at a time.
                let paired = alike && column + 1 < block.columns;
                total += if paired {
                    pass::<L, 2>(&mut evaluation, column)
                } else {
                    pass::<L, 1>(&mut evaluation, column)
                }?;
                column += 1 + usize::from(paired);
            }
            Some(total)
        },
    )
}

/// The likelihood of `C` columns of the block, from `offset` on.
#[inline(always)]
fn pass<L: Lanes, const C: usize>(evaluation: &mut Evaluation<'_, L>, offset: usize) -> Option<L> {
    let (model, values, mut rows) = (evaluation.model, evaluation.values, evaluation.block.rows);
    let column = evaluation.block.first_column + offset;
    let (rate, noise) = (model.rate().of_column(values, column), model.noise().of_column(values, column));
    let root = model.root().vector::<L, C>(values, column).into();
    let log_density = filter(
        &evaluation.block.plan,
        rate,
        root,
        evaluation.scratch,
        #[inline(always)]
        || {
            let row: &[L::Real; C] = rows.values()?.get(offset..)?.first_chunk()?;
            let mut message = ScalarMessage { means: [L::zero(); C], variance: noise };
            for c in 0..C {
                message.means[c] = L::splat(row[c]);
            }
            if C == 1 && rows.has_errors() {
                message.variance += L::splat(*rows.errors()?.get(offset)?);
            }
            Some(message)
        },
    )?;
    Some(L::select(rate.lowered_to(noise).below(L::zero()), L::splat(L::Real::NAN), log_density))
}

/// The log-likelihood of the observations that `read` gives in turn.
#[inline(always)]
pub(super) fn filter<L: Lanes, const C: usize>(
    plan: &Plan<'_, L::Real>,
    rate: L,
    root: [L; C],
    scratch: &mut [L],
    read: impl FnMut() -> Option<ScalarMessage<L, C>>,
) -> Option<L> {
    let mut filter = Filter { rate, read, slots: scratch.as_chunks_mut().0, evidence: Evidence::new() };
    let top = plan.prune(&mut filter)?;
    ScalarMessage { means: root, variance: L::zero() }.fuse(&top, &mut filter.evidence);
    Some(filter.evidence.log_density_of_columns(C))
}

struct Filter<'a, L: Lanes, R> {
    rate: L,
    read: R,
    slots: &'a mut [[L; SLOT]],
    evidence: Evidence<L>,
}

impl<L: Lanes, R> Filter<'_, L, R> {
    #[inline(always)]
    fn pull_back<const C: usize>(
        &self,
        mut message: ScalarMessage<L, C>,
        branch: Branch<L::Real>,
    ) -> ScalarMessage<L, C> {
        message.variance += self.rate * L::splat(branch.length);
        message
    }
}

impl<L: Lanes, R: FnMut() -> Option<ScalarMessage<L, C>>, const C: usize> Prune<L::Real>
    for Filter<'_, L, R>
{
    type Message = ScalarMessage<L, C>;

    #[inline(always)]
    fn observation(&mut self, branch: Branch<L::Real>) -> Option<Self::Message> {
        let message = (self.read)()?;
        Some(self.pull_back(message, branch))
    }

    #[inline(always)]
    fn subtree(&mut self, slot: usize, branch: Branch<L::Real>) -> Option<Self::Message> {
        let [variance, means @ ..] = self.slots.get(slot)?;
        Some(self.pull_back(ScalarMessage { means: *means.first_chunk()?, variance: *variance }, branch))
    }

    #[inline(always)]
    fn merge(&mut self, mut left: Self::Message, right: Self::Message, slot: usize) -> Option<()> {
        left.fuse(&right, &mut self.evidence);
        let [variance, means @ ..] = self.slots.get_mut(slot)?;
        (*variance, *means.first_chunk_mut()?) = (left.variance, left.means);
        Some(())
    }
}
