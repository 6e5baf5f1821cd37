//! The gradient of the matrix filter in square-root form.
//!
//! The pass down gives each node its distribution given all data but those below it. With the
//! message from below, that gives the derivatives by the transition that ends at the node.

use nalgebra::SMatrix;

use super::{Differentiation, Extent, GradientRoom};
use crate::bffg::{Gaussian, Message, Score, Trace, Transition};
use crate::math::Lanes;
use crate::math::small::{self, times};
use crate::model::Shape;
use crate::model::gaussian::data::Rows;
use crate::model::gaussian::process::PullGradient;
use crate::model::gaussian::route::Evaluation;
use crate::model::gaussian::route::square_root::{self, Regimes};
use crate::model::gaussian::{RootKind, TraitModel};
use crate::tree::{Branch, EdgeParameters, Side};

fn pull_room<const D: usize>(model: &TraitModel) -> usize {
    if model.pull_shape == Shape::General { PullGradient::<f32, D>::ROOM } else { 0 }
}

/// The states of the way down fit in the slots of the way up.
pub(super) fn room<const D: usize>(model: &TraitModel, extent: Extent) -> Option<GradientRoom> {
    let width = Message::<f32, D>::WIDTH;
    Some(GradientRoom { trace: extent.trace(2 * width, width)?, work: pull_room::<D>(model) })
}

#[inline(never)]
pub(super) fn differentiate<L: Lanes, E: EdgeParameters<L::Real>, const D: usize>(
    Differentiation { mut evaluation, edges, trace, gradient }: Differentiation<'_, L, E>,
) -> Option<L> {
    L::vectorize(inlined!(|| {
        let Evaluation { model, block, values, depth, .. } = evaluation;
        let trace = &mut Trace::new(trace);
        let storage = Evaluation::split_off(&mut evaluation.scratch, pull_room::<D>(model))?;
        let log_likelihood = square_root::evaluate::<L, E, D>(evaluation.reborrow(), edges, trace)?;
        let mut descent = Descent::<L, D> {
            regimes: Regimes::new(model, values, block.first_column, 0),
            pull: PullGradient::new(storage),
            message: Message::unknown(),
            transition: Transition::noise(small::zeros()),
            by_noise: small::zeros(),
            rows: block.rows,
            evaluation,
            gradient,
        };
        descent.pull.start(&descent.regimes.transitions, model, 0, depth);
        descent.root::<E>(trace)?;
        for (slot, [left, right]) in block.plan.steps().rev() {
            let mut parents =
                [Gaussian::load(descent.evaluation.scratch.get(slot * Message::<L, D>::WIDTH..)?); 2];
            for parent in &mut parents {
                descent.message.load(trace.take(Message::<L, D>::WIDTH)?)?;
                descent.message.update(parent);
            }
            descent.descend::<E>(right, &mut parents[1], trace)?;
            descent.descend::<E>(left, &mut parents[0], trace)?;
        }
        model.noise().add_matrix(descent.gradient, block.first_column, &descent.by_noise);
        descent.leave_regime().map(|()| log_likelihood)
    }))
}

struct Descent<'a, L: Lanes, const D: usize> {
    /// For each slot, its scratch has the node's distribution given all data but those below it.
    evaluation: Evaluation<'a, L>,
    regimes: Regimes<'a, L, D>,
    pull: PullGradient<'a, L, D>,
    message: Message<L, D>,
    transition: Transition<L, D>,
    by_noise: SMatrix<L, D, D>,
    rows: Rows<'a, L::Real>,
    gradient: &'a mut [L],
}

impl<L: Lanes, const D: usize> Descent<'_, L, D> {
    /// Goes down the stem.
    #[cfg_attr(optimised, inline(always))]
    fn root<E: EdgeParameters<L::Real>>(&mut self, trace: &mut Trace<'_, L>) -> Option<()> {
        let Evaluation { model, block, .. } = self.evaluation;
        let (first, top, root) = (block.first_column, block.plan.top(), self.regimes.root());
        self.message.load(trace.take(Message::<L, D>::WIDTH)?)?;
        let score = self.message.score(&root);
        if model.root_kind == RootKind::Stationary {
            self.pull.prepare(&self.regimes.transitions, None, &mut self.transition);
            self.pull.add(&self.regimes.transitions, None, &small::zeros(), &score.covariance)?;
        } else {
            model.root().add_vector(self.gradient, first, &score.mean);
            model.theta().add_vector(self.gradient, first, &small::scaled(&score.mean, -L::one()));
        }
        self.descend::<E>(top, &mut { root }, trace)
    }

    /// Adds the derivatives along one side, whose top is `state` given all other data, and keeps the state at its foot.
    #[inline(never)]
    fn descend<E: EdgeParameters<L::Real>>(
        &mut self,
        side: Side<L::Real>,
        state: &mut Gaussian<L, D>,
        trace: &mut Trace<'_, L>,
    ) -> Option<()> {
        L::vectorize(inlined!(|| {
            let mut score = Score { mean: small::zeros(), covariance: small::zeros() };
            let step = inlined!(|trace: &mut Trace<'_, L>, regime, piece| {
                if E::VARY && regime != self.regimes.current {
                    self.leave_regime()?;
                    self.regimes.enter(regime);
                    self.pull.start(
                        &self.regimes.transitions,
                        self.evaluation.model,
                        regime,
                        self.evaluation.depth,
                    );
                }
                self.message.load(trace.take(Message::<L, D>::WIDTH)?)?;
                score = self.piece(regime, piece, state)?;
                Some(())
            });
            trace.descend::<E>(side.branch, step)?;
            if let Some(slot) = side.slot {
                state.store(self.evaluation.scratch.get_mut(slot * Message::<L, D>::WIDTH..)?);
                return Some(());
            }
            small::add(&mut self.by_noise, &score.covariance);
            self.evaluation.model.theta().add_vector(
                self.gradient,
                self.evaluation.block.first_column,
                &score.mean,
            );
            self.evaluation.add_regression(&mut self.rows, &score.mean, self.gradient)
        }))
    }

    /// Takes `state` to the foot of a piece, and returns the derivatives by it.
    #[cfg_attr(optimised, inline(always))]
    fn piece(
        &mut self,
        regime: usize,
        piece: Branch<L::Real>,
        state: &mut Gaussian<L, D>,
    ) -> Option<Score<L, D>> {
        self.pull.prepare(&self.regimes.transitions, Some(piece), &mut self.transition);
        let Some(map) = &self.transition.map else { return Some(self.message.score(state)) };
        let optimum = if regime == 0 { small::zeros() } else { self.regimes.optimum() };
        let (distance, half) = (small::difference(&state.mean, &optimum), times(map, &state.covariance));
        let back = small::transposed(map);
        *state = Gaussian { mean: small::product(map, &distance), covariance: times(&half, &back) };
        small::add(&mut state.mean, &optimum);
        let score = self.message.score(state);
        small::add(&mut state.covariance, &self.transition.covariance);

        let mut by_map = small::scaled(&times(&score.covariance, &half), L::of(2.0));
        small::add_outer(&mut by_map, L::one(), &score.mean, &distance);
        self.pull.add(&self.regimes.transitions, Some(piece.length), &by_map, &score.covariance)?;
        if regime != 0 {
            let (model, first) = (self.evaluation.model, self.evaluation.block.first_column);
            let by_optimum = small::difference(&score.mean, &small::product(&back, &score.mean));
            model.theta().add_vector(
                self.gradient.get_mut(model.regime_start(regime)..)?,
                first,
                &by_optimum,
            );
            model.theta().add_vector(self.gradient, first, &small::scaled(&by_optimum, -L::one()));
        }
        Some(score)
    }

    /// Adds what has been summed in the current regime.
    #[inline(never)]
    fn leave_regime(&mut self) -> Option<()> {
        let (model, first) = (self.evaluation.model, self.evaluation.block.first_column);
        let [by_rate, by_alpha] = &self.pull.finish(&self.regimes.transitions)?;
        let gradient = self.gradient.get_mut(model.regime_start(self.regimes.current)..)?;
        model.rate().add_matrix(gradient, first, by_rate);
        model.process_parameter().add_matrix(gradient, first, by_alpha);
        Some(())
    }
}
