//! Pruning with scalar messages.

use core::marker::PhantomData;

use super::heights;
use crate::bffg::{Evidence, ScalarMessage, Trace};
use crate::math::Lanes;
use crate::model::Span;
use crate::model::gaussian::process::{Process, ProcessParameter};
use crate::model::gaussian::{RootKind, TraitModel};
use crate::tree::{Branch, EdgeParameters, Plan, Prune};

/// The elements of a slot: a variance, a value, and a second value or a slope.
pub(super) const SLOT: usize = 3;

/// The parameters of one column in one regime.
#[derive(Clone, Copy)]
pub(super) struct Regime<L> {
    pub(super) parameter: ProcessParameter<L>,
    pub(super) rate: L,
    pub(super) theta: L,
}

impl<L: Lanes> Regime<L> {
    /// That of the root.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(model: &TraitModel, values: &[L], column: usize) -> Self {
        let parameter = model.parameter_at(values, column);
        let (rate, theta) = (model.rate().of_column(values, column), model.theta().of_column(values, column));
        Self { parameter, rate, theta }
    }
}

/// The process of one column, or of two that are alike and do not pull.
#[derive(Clone, Copy)]
pub(super) struct Column<'a, L, const C: usize> {
    pub(super) model: &'a TraitModel,
    pub(super) values: &'a [L],
    pub(super) index: usize,
    /// The root's regime. States are measured from its `theta`, so that its edges have no shift.
    pub(super) base: Regime<L>,
    pub(super) root: [L; C],
}

/// Finds a column's parameters in any regime, without a branch that the processor could not foresee.
#[derive(Clone, Copy)]
pub(super) struct Regimes<'a, L> {
    values: &'a [L],
    base: Regime<L>,
    /// Where the second regime begins, and the distance to each next.
    second: usize,
    stride: usize,
    /// Within a regime: the process's own number, `sigma2` and `theta`.
    places: [usize; 3],
}

impl<'a, L: Lanes> Regimes<'a, L> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new<const C: usize>(&Column { model, values, index, base, .. }: &Column<'a, L, C>) -> Self {
        let place = inlined!(|span: Span| span.index(index, index).unwrap_or(0));
        let places = [place(model.process_parameter()), place(model.rate()), place(model.theta())];
        Self { values, base, second: model.regime_start(1), stride: model.theta().end(), places }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn get<E: EdgeParameters<L::Real>>(&self, regime: usize) -> Regime<L> {
        if !E::VARY {
            return self.base;
        }
        let later = (regime * self.stride + self.second).wrapping_sub(self.stride);
        let start = core::hint::select_unpredictable(regime == 0, 0, later);
        let value =
            inlined!(|which: usize| *self.values.get(start + self.places[which]).unwrap_or(&self.base.rate));
        let parameter = ProcessParameter {
            log_height: self.base.parameter.log_height,
            ..ProcessParameter::new(value(0))
        };
        Regime { parameter, rate: value(1), theta: value(2) }
    }
}

impl<'a, L: Lanes, const C: usize> Column<'a, L, C> {
    /// That of the columns from `index` on.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new<P: Process>(model: &'a TraitModel, values: &'a [L], index: usize) -> Self {
        let base = Regime::new(model, values, index);
        let mut root: [L; C] = model.root().vector::<L, C>(values, index).into();
        if P::PULLS {
            root[0] -= base.theta;
        }
        Self { model, values, index, base, root }
    }

    /// What is known of the root, unless it is flat.
    #[cfg_attr(optimised, inline(always))]
    fn root_message<P: Process>(&self) -> Option<ScalarMessage<L, C>> {
        let Self { model, base, root, .. } = *self;
        let mut root =
            ScalarMessage { values: root, variance: L::zero(), slope: P::PULLS.then_some(L::one()) };
        if P::PULLS && model.root_kind == RootKind::Stationary {
            (root.values, root.variance) = ([L::zero(); C], L::of(0.5) * base.rate * base.parameter.inverse);
        }
        (model.root_kind != RootKind::Flat).then_some(root)
    }

    /// The log-likelihood of the observations whose residuals and variance `read` gives in turn.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn filter<P: Process, E: EdgeParameters<L::Real>>(
        self,
        plan: &Plan<'_, L::Real>,
        edges: E,
        scratch: &mut [L],
        read: impl FnMut() -> Option<([L; C], L)>,
    ) -> Option<L> {
        let trace = &mut Trace::new(&mut []);
        if const { P::FORKS && C == 1 && !E::VARY } {
            let mut evidence = Evidence::new();
            let top = heights::prune::<L, P, C>(&self, plan, scratch, read, &mut evidence)?;
            Some(self.meet_root::<P>(top, evidence, trace))
        } else {
            self.filter_branches::<P, E>(plan, edges, scratch, read, trace)
        }
    }

    /// The same, with the transition of each piece of each branch.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn filter_branches<P: Process, E: EdgeParameters<L::Real>>(
        self,
        plan: &Plan<'_, L::Real>,
        edges: E,
        scratch: &mut [L],
        read: impl FnMut() -> Option<([L; C], L)>,
        trace: &mut Trace<'_, L>,
    ) -> Option<L> {
        let (process, slots, evidence) = (PhantomData::<P>, scratch.as_chunks_mut().0, Evidence::new());
        let mut filter =
            Filter { process, regimes: Regimes::new(&self), edges, read, slots, evidence, trace };
        let top = plan.prune(&mut filter)?;
        Some(self.meet_root::<P>(top, filter.evidence, trace))
    }

    /// The log-likelihood. Unless the root is flat, the trace ends with its posterior mean.
    #[cfg_attr(optimised, inline(always))]
    fn meet_root<P: Process>(
        &self,
        top: ScalarMessage<L, C>,
        mut evidence: Evidence<L>,
        trace: &mut Trace<'_, L>,
    ) -> L {
        if let Some(mut root) = self.root_message::<P>() {
            root.fusion(top, &mut evidence).keep(trace);
            trace.push(&[root.values[0]]);
        }
        evidence.log_density_of_columns(C)
    }
}

struct Filter<'a, 't, L: Lanes, P, E, R, const C: usize> {
    process: PhantomData<P>,
    regimes: Regimes<'a, L>,
    edges: E,
    read: R,
    slots: &'a mut [[L; SLOT]],
    evidence: Evidence<L>,
    trace: &'a mut Trace<'t, L>,
}

impl<L: Lanes, P: Process, E: EdgeParameters<L::Real>, R, const C: usize> Filter<'_, '_, L, P, E, R, C> {
    #[cfg_attr(optimised, inline(always))]
    fn pull_back(
        &mut self,
        mut message: ScalarMessage<L, C>,
        branch: Branch<L::Real>,
    ) -> ScalarMessage<L, C> {
        let regimes = &self.regimes;
        let step = inlined!(|trace: &mut Trace<'_, L>, regime, piece| {
            let own = regimes.get::<E>(regime);
            let (transition, slope) =
                (P::transition(own.parameter, piece), message.slope.unwrap_or(L::one()));
            if P::PULLS && E::VARY {
                let loss = L::one() - transition.decay;
                message.pull_back_shift(loss * (own.theta - regimes.base.theta));
                if trace.is_on() && regime != 0 {
                    trace.push(&[slope * loss, slope * transition.decay]);
                }
            }
            // What the message's variance gains at a rate of 1, and its derivative at this slope.
            if P::PARAMETER.is_some() && trace.is_on() {
                let [change, _] = P::derivatives(own.parameter, piece, transition.time);
                trace.push(&[slope * slope * transition.time, slope * slope * change]);
            }
            message.pull_back(transition.decay, own.rate * transition.time);
        });
        self.trace.ascend(self.edges, branch, step);
        message
    }
}

impl<L: Lanes, P: Process, E: EdgeParameters<L::Real>, R: FnMut() -> Option<([L; C], L)>, const C: usize>
    Prune<L::Real> for Filter<'_, '_, L, P, E, R, C>
{
    type Message = ScalarMessage<L, C>;

    #[cfg_attr(optimised, inline(always))]
    fn observation(&mut self, branch: Branch<L::Real>) -> Option<Self::Message> {
        let (values, variance) = (self.read)()?;
        Some(self.pull_back(ScalarMessage { values, variance, slope: P::PULLS.then_some(L::one()) }, branch))
    }

    #[cfg_attr(optimised, inline(always))]
    fn subtree(&mut self, slot: usize, branch: Branch<L::Real>) -> Option<Self::Message> {
        let [variance, rest @ ..] = self.slots.get(slot)?;
        let message = ScalarMessage {
            values: *rest.first_chunk()?,
            variance: *variance,
            slope: P::PULLS.then_some(rest[1]),
        };
        Some(self.pull_back(message, branch))
    }

    #[cfg_attr(optimised, inline(always))]
    fn merge(&mut self, mut left: Self::Message, right: Self::Message, slot: usize) -> Option<()> {
        left.fusion(right, &mut self.evidence).keep(self.trace);
        let [variance, rest @ ..] = self.slots.get_mut(slot)?;
        (*variance, *rest.first_chunk_mut()?) = (left.variance, left.values);
        if let Some(slope) = left.slope {
            rest[1] = slope;
        }
        Some(())
    }
}
