//! The gradient of a filter whose messages are scalar.

use super::{Differentiation, Extent, GradientRoom};
use crate::bffg::{Fusion, ScalarAdjoint, Trace};
use crate::math::Lanes;
use crate::math::slices::at;
use crate::model::gaussian::data::BlockData;
use crate::model::gaussian::process::{Process, WithProcess};
use crate::model::gaussian::route::scalar::{Column, Regimes};
use crate::model::gaussian::route::{Evaluation, columns};
use crate::model::gaussian::{RootKind, TraitModel};
use crate::tree::{Branch, EdgeParameters, Side};

/// The elements of a slot on the way down: the parts of a [`ScalarAdjoint`].
const SLOT: usize = 4;

pub(super) fn room(model: &TraitModel, extent: Extent, regimes: bool) -> Option<GradientRoom> {
    let pulls = model.process.pulls();
    let piece = 2 * usize::from(model.process.parameter().is_some()) + 2 * usize::from(pulls && regimes);
    let trace = extent.trace(Fusion::<f32>::width(pulls), piece)?.checked_add(1)?;
    Some(GradientRoom { trace, work: extent.slots * SLOT + model.design() })
}

/// The derivatives of one column's log-likelihood by the parameters of the root's regime.
pub(super) struct Derivatives<L> {
    pub(super) rate: L,
    pub(super) noise: L,
    parameter: L,
    root: L,
    theta: L,
}

/// The pass down one column.
pub(super) struct Descent<'a, L: Lanes> {
    pub(super) column: &'a Column<'a, L, 1>,
    pub(super) block: &'a BlockData<'a, L::Real>,
    /// The columns from the first on, of which this one is the sum with these weights.
    pub(super) weights: (usize, &'a [L]),
    pub(super) scratch: &'a mut [L],
    pub(super) gradient: &'a mut [L],
    /// For each branch and then the root, if there is room: the derivative by the value at its top,
    /// and the variance that it adds at a rate of 1.
    pub(super) branches: [&'a mut [L]; 2],
}

impl<L: Lanes> Descent<'_, L> {
    /// Adds all derivatives to the gradient, but those by the rate and the noise.
    #[inline(never)]
    pub(super) fn run<P: Process, E: EdgeParameters<L::Real>>(
        mut self,
        mut trace: Trace<'_, L>,
    ) -> Option<Derivatives<L>> {
        L::vectorize(inlined!(|| {
            let (model, zero, half) = (self.column.model, L::zero(), L::of(0.5));
            let by_design = Evaluation::split_off(&mut self.scratch, model.design())?;
            by_design.fill(zero);
            let slots = core::mem::take(&mut self.scratch).as_chunks_mut::<SLOT>().0;
            let (plan, mut rows) = (self.block.plan, self.block.rows);
            let mut sums = Derivatives { rate: zero, noise: zero, parameter: zero, root: zero, theta: zero };
            let (top, regimes) = (self.root::<P>(&mut trace, &mut sums)?, &Regimes::new(self.column));

            let mut descend = inlined!(|side: Side<L::Real>,
                                        mut of: ScalarAdjoint<L>,
                                        trace: &mut Trace<'_, L>,
                                        slots: &mut [[L; SLOT]]| {
                let step = inlined!(|trace: &mut Trace<'_, L>, regime, piece| self.piece::<P, E>(
                    trace,
                    (regimes, regime, piece),
                    &mut of,
                    &mut sums
                ));
                trace.descend::<E>(side.branch, step)?;
                if let Some(slot) = side.slot {
                    let slot = slots.get_mut(slot)?;
                    (slot[0], slot[1]) = (of.value, of.information);
                    if P::PULLS {
                        (slot[2], slot[3]) = (of.log_slope, of.signal);
                    }
                    return Some(());
                }
                sums.noise += of.twice_variance();
                if P::PULLS {
                    sums.theta -= of.value;
                }
                if !by_design.is_empty() {
                    for (sum, &number) in
                        by_design.iter_mut().zip(rows.last_values()?.get(self.block.columns..)?)
                    {
                        *sum -= of.value * L::splat(number);
                    }
                }
                Some(())
            });
            descend(plan.top(), top, &mut trace, slots)?;
            for (into, [left, right]) in plan.steps().rev() {
                let [value, information, log_slope, signal] = *slots.get(into)?;
                let [of_left, of_right] =
                    ScalarAdjoint { value, information, log_slope, signal }.split(&mut trace, P::PULLS)?;
                descend(right, of_right, &mut trace, slots)?;
                descend(left, of_left, &mut trace, slots)?;
            }

            let (index, (first, weights)) = (self.column.index, self.weights);
            model.process_parameter().add(self.gradient, index, index, sums.parameter);
            for (own, &weight) in (first..).zip(weights) {
                model.root().add(self.gradient, own, own, weight * sums.root);
                model.theta().add(self.gradient, own, own, weight * (sums.theta - sums.root));
                for index in 0..by_design.len() {
                    model.coefficient(index).add(self.gradient, own, own, weight * at(by_design, index));
                }
            }
            Some(Derivatives { rate: half * sums.rate, noise: half * sums.noise, ..sums })
        }))
    }

    /// Returns the adjoint of the message that reaches the root. Until the end, `sums` has twice the
    /// derivatives by the rate and the noise.
    #[cfg_attr(optimised, inline(always))]
    fn root<P: Process>(
        &mut self,
        trace: &mut Trace<'_, L>,
        sums: &mut Derivatives<L>,
    ) -> Option<ScalarAdjoint<L>> {
        let (Column { model, base, .. }, mut time) = (self.column, L::zero());
        let [mut of_root, mut of_top] = [ScalarAdjoint::last(L::zero()); 2];
        if model.root_kind != RootKind::Flat {
            [of_root, of_top] = ScalarAdjoint::last(trace.pop::<1>()?[0]).split(trace, P::PULLS)?;
        }
        if P::PULLS && model.root_kind == RootKind::Stationary {
            time = L::of(0.5) * base.parameter.inverse;
            sums.rate = of_root.twice_variance() * time;
            sums.parameter = -sums.rate * base.rate * time;
        } else {
            sums.root = of_root.value;
        }
        self.note(self.block.plan.branches(), of_root.value, time);
        Some(of_top)
    }

    /// Takes an adjoint from the top of a piece to its foot.
    #[cfg_attr(optimised, inline(always))]
    fn piece<P: Process, E: EdgeParameters<L::Real>>(
        &mut self,
        trace: &mut Trace<'_, L>,
        (regimes, regime, piece): (&Regimes<'_, L>, usize, Branch<L::Real>),
        of: &mut ScalarAdjoint<L>,
        sums: &mut Derivatives<L>,
    ) -> Option<()> {
        let (Column { model, index, base, .. }, own) = (*self.column, regimes.get::<E>(regime));
        let [time, change] = match P::PARAMETER {
            Some(_) => trace.pop()?,
            None => [P::transition(own.parameter, piece).time, L::zero()],
        };
        let (twice, gained) = (of.twice_variance(), own.rate * time);
        let (by_rate, mut by_parameter) = (twice * time, twice * change * (L::of(0.5) * own.rate));
        self.note(piece.index, of.value, time);
        let mut by_theta = L::zero();
        if P::PULLS {
            let (mut by_log_decay, mut shift) = (of.log_slope, L::zero());
            if E::VARY && regime != 0 {
                let ([reach, slope], optimum) = (trace.pop()?, own.theta - base.theta);
                by_log_decay += of.value * slope * optimum;
                (by_theta, shift) = (-of.value * reach, reach * optimum);
                sums.theta -= by_theta;
                of.log_slope -= of.value * shift;
            }
            by_parameter += by_log_decay * P::derivatives(own.parameter, piece, time)[1];
            of.log_slope += twice * gained;
            of.signal -= if E::VARY { of.value * gained - shift } else { of.value * gained };
        }
        if regime == 0 {
            sums.rate += by_rate;
            if P::PARAMETER.is_some() {
                sums.parameter += by_parameter;
            }
        } else {
            let gradient = self.gradient.get_mut(model.regime_start(regime)..)?;
            model.rate().add(gradient, index, index, L::of(0.5) * by_rate);
            model.process_parameter().add(gradient, index, index, by_parameter);
            model.theta().add(gradient, index, index, by_theta);
        }
        Some(())
    }

    #[cfg_attr(optimised, inline(always))]
    fn note(&mut self, branch: usize, by_value: L, time: L) {
        let [by_values, times] = &mut self.branches;
        if let Some(place) = by_values.get_mut(branch) {
            *place = by_value;
            if let Some(place) = times.get_mut(branch) {
                *place = time;
            }
        }
    }
}

pub(super) struct Columns<'a, L: Lanes, E>(pub(super) Differentiation<'a, L, E>);

impl<L: Lanes, E: EdgeParameters<L::Real>> WithProcess for Columns<'_, L, E> {
    type Output = Option<L>;

    #[inline(never)]
    fn run<P: Process>(self) -> Option<L> {
        if const { E::VARY && !P::TAKES_PIECES } {
            return None;
        }
        let Differentiation { evaluation, edges, trace, gradient } = self.0;
        L::vectorize(inlined!(|| {
            let (observation, mut total) = (evaluation.observation(), L::zero());
            let Evaluation { model, block, values, scratch, .. } = evaluation;
            for (offset, index) in (block.first_column..).take(block.columns).enumerate() {
                let (column, noise) = (Column::new::<P>(model, values, index), observation.variance(offset));
                let (mut rows, mut trace) = (block.rows, Trace::new(trace));
                let read =
                    inlined!(|| columns::observe::<L, P, 1>(&column, &observation, &mut rows, offset, noise));
                let own = column.filter_branches::<P, E>(&block.plan, edges, scratch, read, &mut trace)?;
                total += columns::if_sound(&column, edges, noise, own);
                let (weights, branches) = ((index, &[L::one()][..]), Default::default());
                let sums = Descent { column: &column, block, weights, scratch, gradient, branches }
                    .run::<P, E>(trace)?;
                model.noise().add(gradient, index, index, sums.noise);
                model.rate().add(gradient, index, index, sums.rate);
            }
            Some(total)
        }))
    }
}
