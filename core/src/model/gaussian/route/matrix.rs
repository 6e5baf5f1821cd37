//! The general filter: any correlation, any missing cells, any standard errors.

use nalgebra::SMatrix;

use super::Evaluation;
use crate::bffg::{Evidence, Message};
use crate::math::{Lanes, Real, small};
use crate::model::AtDimension;
use crate::model::gaussian::data::Rows;
use crate::model::gaussian::process::Edges;
use crate::tree::{Branch, Prune};

pub(super) struct Matrix<'a, L: Lanes>(pub(super) Evaluation<'a, L>);

impl<L: Lanes> AtDimension for Matrix<'_, L> {
    type Output = Option<L>;

    #[inline(never)]
    fn run<const D: usize>(self) -> Option<L> {
        let Evaluation { model, block, values, scratch, .. } = self.0;
        L::vectorize(
            #[inline(always)]
            || {
                let mut filter = Filter::<L, D> {
                    edges: Edges::new(model, values, block.first_column),
                    noise: model.noise().matrix(values, block.first_column),
                    rows: block.rows,
                    slots: scratch,
                    sides: [Message::unknown(); 2],
                    turn: false,
                    evidence: Evidence::new(),
                };
                let top = block.plan.prune(&mut filter)?;
                let root = model.root().vector(values, block.first_column);
                filter.sides[usize::from(top)].evaluate(&root, &mut filter.evidence);
                let soundness = small::nan_unless_semidefinite(&filter.edges.rate)
                    + small::nan_unless_semidefinite(&filter.noise);
                Some(filter.evidence.log_density() + soundness)
            },
        )
    }
}

struct Filter<'a, L: Lanes, const D: usize> {
    edges: Edges<L, D>,
    noise: SMatrix<L, D, D>,
    rows: Rows<'a, L::Real>,
    slots: &'a mut [L],
    /// The two messages of a merge. They are too large to pass around, so a flag stands for each.
    sides: [Message<L, D>; 2],
    turn: bool,
    evidence: Evidence<L>,
}

impl<L: Lanes, const D: usize> Filter<'_, L, D> {
    const WIDTH: usize = Message::<L, D>::WIDTH;

    /// Pulls back the message that is next in turn: the one in `slot`, or else an observation.
    #[inline(never)]
    fn pull_back(&mut self, slot: Option<usize>, branch: Branch<L::Real>) -> Option<bool> {
        self.turn = !self.turn;
        L::vectorize(
            #[inline(always)]
            || {
                let message = &mut self.sides[usize::from(self.turn)];
                let mut transition = self.edges.transition(branch);
                if let Some(slot) = slot {
                    message.load(self.slots.get(slot * Self::WIDTH..)?)?;
                } else {
                    let (values, errors) = (self.rows.values()?, self.rows.errors().unwrap_or_default());
                    message.set_readings(
                        #[inline(always)]
                        |i| {
                            let value = values.get(i).filter(|value| !value.is_nan())?;
                            Some((L::splat(*value), L::splat(errors.get(i).copied().unwrap_or_default())))
                        },
                    );
                    // Noise joins the branch, which saves a factorisation.
                    small::add(&mut transition.covariance, &self.noise);
                }
                message.pull_back(&transition);
                Some(self.turn)
            },
        )
    }
}

impl<L: Lanes, const D: usize> Prune<L::Real> for Filter<'_, L, D> {
    type Message = bool;

    #[inline(always)]
    fn observation(&mut self, branch: Branch<L::Real>) -> Option<bool> {
        self.pull_back(None, branch)
    }

    #[inline(always)]
    fn subtree(&mut self, slot: usize, branch: Branch<L::Real>) -> Option<bool> {
        self.pull_back(Some(slot), branch)
    }

    #[inline(always)]
    fn merge(&mut self, _: bool, _: bool, slot: usize) -> Option<()> {
        let [right, left] = &mut self.sides;
        left.fuse(right, &mut self.evidence);
        left.store(self.slots.get_mut(slot * Self::WIDTH..)?)
    }
}
