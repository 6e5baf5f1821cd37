//! The matrix filter in square-root form, for a pull that mixes coordinates.

use nalgebra::{SMatrix, SVector};

use super::Evaluation;
use crate::bffg::{Evidence, Gaussian, Message, Trace, Transition};
use crate::math::{Lanes, small};
use crate::model::gaussian::data::Rows;
use crate::model::gaussian::process::Transitions;
use crate::model::gaussian::{RootKind, TraitModel};
use crate::tree::{Branch, EdgeParameters, Side};

/// The process in one regime at a time.
pub(super) struct Regimes<'a, L: Lanes, const D: usize> {
    model: &'a TraitModel,
    values: &'a [L],
    first: usize,
    pub(super) current: usize,
    pub(super) transitions: Transitions<L, D>,
    /// States are measured from the `theta` of the root's regime, so that its edges have no shift.
    origin: SVector<L, D>,
}

impl<'a, L: Lanes, const D: usize> Regimes<'a, L, D> {
    #[inline(never)]
    pub(super) fn new(model: &'a TraitModel, values: &'a [L], first: usize, current: usize) -> Self {
        L::vectorize(inlined!(|| {
            let transitions = Transitions::new(model, model.regime_values(values, current), first);
            Self { model, values, first, current, transitions, origin: model.theta().vector(values, first) }
        }))
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn enter(&mut self, regime: usize) {
        if regime != self.current {
            *self = Self::new(self.model, self.values, self.first, regime);
        }
    }

    /// The current regime's `theta`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn optimum(&self) -> SVector<L, D> {
        let values = self.model.regime_values(self.values, self.current);
        small::difference(&self.model.theta().vector(values, self.first), &self.origin)
    }

    /// The root's distribution, in the root's regime.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn root(&self) -> Gaussian<L, D> {
        match self.model.root_kind {
            RootKind::Stationary => {
                Gaussian { mean: small::zeros(), covariance: self.transitions.stationary() }
            }
            _ => Gaussian::point(small::difference(
                &self.model.root().vector(self.values, self.first),
                &self.origin,
            )),
        }
    }
}

/// The log-likelihood, if the parameters are in their ranges. The trace has each piece's message with its
/// noise but before its map, and each branch's at its top.
#[inline(never)]
pub(super) fn evaluate<L: Lanes, E: EdgeParameters<L::Real>, const D: usize>(
    evaluation: Evaluation<'_, L>,
    edges: E,
    trace: &mut Trace<'_, L>,
) -> Option<L> {
    L::vectorize(inlined!(|| {
        let Evaluation { model, block, values, .. } = evaluation;
        let mut filter = Filter::<L, E, D> {
            edges,
            regimes: Regimes::new(model, values, block.first_column, 0),
            noise: evaluation.observation().covariance(),
            rows: block.rows,
            evaluation,
            transition: Transition::noise(small::zeros()),
        };
        let ([left, right], mut evidence) = (&mut [Message::unknown(); 2], Evidence::new());
        for (slot, sides) in block.plan.steps() {
            filter.pull_back(sides[0], left, trace)?;
            filter.pull_back(sides[1], right, trace)?;
            keep(left, trace);
            keep(right, trace);
            left.fuse(right, &mut evidence);
            left.store(filter.evaluation.scratch.get_mut(slot * Message::<L, D>::WIDTH..)?)?;
        }
        filter.pull_back(block.plan.top(), left, trace)?;
        keep(left, trace);
        filter.regimes.enter(0);
        Some(left.log_marginal(Some(&filter.regimes.root()), evidence))
    }))
}

#[cfg_attr(optimised, inline(always))]
fn keep<L: Lanes, const D: usize>(message: &Message<L, D>, trace: &mut Trace<'_, L>) {
    if let Some(place) = trace.extend(Message::<L, D>::WIDTH) {
        message.store(place);
    }
}

struct Filter<'a, L: Lanes, E, const D: usize> {
    evaluation: Evaluation<'a, L>,
    edges: E,
    regimes: Regimes<'a, L, D>,
    transition: Transition<L, D>,
    noise: SMatrix<L, D, D>,
    rows: Rows<'a, L::Real>,
}

impl<L: Lanes, E: EdgeParameters<L::Real>, const D: usize> Filter<'_, L, E, D> {
    /// Makes `message` that of one side, at the top of its branch.
    #[inline(never)]
    fn pull_back(
        &mut self,
        Side { slot, branch }: Side<L::Real>,
        message: &mut Message<L, D>,
        trace: &mut Trace<'_, L>,
    ) -> Option<()> {
        L::vectorize(inlined!(|| {
            if let Some(slot) = slot {
                message.load(self.evaluation.scratch.get(slot * Message::<L, D>::WIDTH..)?)?;
            } else {
                let row = [self.rows.values()?, self.rows.errors().unwrap_or_default()];
                self.evaluation.observation().read(message, row, &self.regimes.origin, false);
            }
            let (edges, mut noisy) = (self.edges, slot.is_none());
            let step = inlined!(|trace: &mut Trace<'_, L>, regime, piece: Branch<L::Real>| {
                if E::VARY {
                    self.regimes.enter(regime);
                }
                self.regimes.transitions.write(piece, &mut self.transition);
                if regime != 0 {
                    self.transition.pull_toward(&self.regimes.optimum());
                }
                // The noise of an observation joins the piece above it, which saves a factorisation.
                if core::mem::take(&mut noisy) {
                    small::add(&mut self.transition.covariance, &self.noise);
                }
                message.pull_back_spending(
                    &mut self.transition,
                    inlined!(|message: &Message<L, D>| keep(message, trace)),
                );
            });
            trace.ascend(edges, branch, step);
            Some(())
        }))
    }
}
