//! The gradient of the matrix filter in covariance form.

use core::cell::Cell;

use nalgebra::{SMatrix, SVector};

use super::{Differentiation, Extent, GradientRoom};
use crate::bffg::Trace;
use crate::bffg::covariance::{Coordinates, Packed, Split, Workspace, fuse_trace, packed_width};
use crate::math::slices::at;
use crate::math::small::{self, At};
use crate::math::{Lanes, Real};
use crate::model::gaussian::data::Rows;
use crate::model::gaussian::process::{Decay, SymmetricGradient, SymmetricPull};
use crate::model::gaussian::route::Evaluation;
use crate::model::gaussian::route::covariance::{self, Frame, place};
use crate::model::gaussian::{ProcessKind, RootKind, TraitModel};
use crate::tree::{Branch, EdgeParameters, Side};

/// The derivatives of the way down take the places of the messages of the way up.
pub(super) fn room<const D: usize>(model: &TraitModel, extent: Extent) -> Option<GradientRoom> {
    let pulls = model.process.pulls();
    let piece = if pulls { packed_width(D) + 2 * D } else { 0 };
    Some(GradientRoom { trace: extent.trace(fuse_trace(model.columns.into(), pulls), piece)?, work: 0 })
}

#[inline(never)]
pub(super) fn differentiate<L: Lanes, E: EdgeParameters<L::Real>, const D: usize>(
    Differentiation { mut evaluation, edges, trace, gradient }: Differentiation<'_, L, E>,
) -> Option<L> {
    L::vectorize(inlined!(|| {
        let (frame, trace) = (&Frame::<L, D>::new(&evaluation), &mut Trace::new(trace));
        let log_likelihood = covariance::evaluate(evaluation.reborrow(), edges, frame, trace)?;
        let cells = Cell::from_mut(core::mem::take(&mut evaluation.scratch)).as_slice_of_cells();
        let Evaluation { model, block, depth, .. } = evaluation;
        let pull = frame.pull.as_ref().filter(|_| cfg!(feature = "ou"));
        let mut descent = Descent {
            pull: pull.map(inlined!(|pull| (pull, SymmetricGradient::new(pull, model, 0, depth)))),
            evaluation,
            frame,
            gradient,
            cells,
            workspace: Workspace::new(),
            rows: block.rows,
            by_rate: small::zeros(),
            by_noise: small::zeros(),
            by_values: small::zeros(),
        };
        let present = descent.root(trace)?;
        descent.descend::<E>(block.plan.top(), 1, present, trace)?;
        for (slot, [left, right]) in block.plan.steps().rev() {
            let present =
                descent.split(place(Some(slot), 0), [place(left.slot, 0), place(right.slot, 1)], trace)?;
            descent.descend::<E>(right, 1, present[1], trace)?;
            descent.descend::<E>(left, 0, present[0], trace)?;
        }
        descent.finish();
        Some(log_likelihood)
    }))
}

struct Descent<'a, L: Lanes, const D: usize> {
    evaluation: Evaluation<'a, L>,
    frame: &'a Frame<L, D>,
    pull: Option<(&'a SymmetricPull<L, D>, SymmetricGradient<L, D>)>,
    gradient: &'a mut [L],
    cells: &'a [Cell<L>],
    workspace: Workspace<L>,
    rows: Rows<'a, L::Real>,
    /// The upper triangles of twice the derivatives, in the frame.
    by_rate: SMatrix<L, D, D>,
    by_noise: SMatrix<L, D, D>,
    /// The sum of those by all values that are measured from `theta`.
    by_values: SVector<L, D>,
}

impl<'a, L: Lanes, const D: usize> Descent<'a, L, D> {
    #[cfg_attr(optimised, inline(always))]
    fn packed(&self, place: usize) -> Option<Packed<'a, L>> {
        Packed::new(self.cells, place * packed_width(D))
    }

    #[cfg_attr(optimised, inline(always))]
    fn split(
        &mut self,
        fused: usize,
        [left, right]: [usize; 2],
        trace: &mut Trace<'_, L>,
    ) -> Option<[Coordinates; 2]> {
        let (fused, sides) = (self.packed(fused)?, [self.packed(left)?, self.packed(right)?]);
        Split { fused, sides, has_slopes: self.pull.is_some(), workspace: &mut self.workspace, trace }.write()
    }

    /// Writes the derivatives by the message that reaches the root, and returns its coordinates.
    #[cfg_attr(optimised, inline(always))]
    fn root(&mut self, trace: &mut Trace<'_, L>) -> Option<Coordinates> {
        let Evaluation { model, block, values, .. } = self.evaluation;
        let (root, top, first) = (place(None, 0), place(block.plan.top().slot, 1), block.first_column);
        for cell in self.packed(top)?.cells().iter().take(packed_width(D)) {
            cell.set(L::zero());
        }
        if model.root_kind == RootKind::Flat {
            return Some(Coordinates(trace.pop::<1>()?[0].lane(0).to_count() as u8));
        }
        let ([present, _], of_root) = (self.split(top, [root, top], trace)?, self.packed(root)?);
        match &mut self.pull {
            Some((pull, sums)) if model.root_kind == RootKind::Stationary => {
                sums.add_long_run(pull, &matrix(of_root, present))
            }
            pull => {
                self.by_values = vector(of_root, present);
                if let Some((_, sums)) = pull {
                    let distance = small::difference(
                        &model.root().vector(values, first),
                        &model.theta().vector(values, first),
                    );
                    small::add_outer(
                        &mut sums.differences,
                        L::one(),
                        &self.by_values,
                        &self.frame.vector(distance),
                    );
                }
                let by_root = self.in_traits(self.by_values);
                model.root().add_vector(self.gradient, first, &by_root);
            }
        }
        Some(present)
    }

    /// Adds the derivatives along the branch of one side, and by its observation if it is one.
    #[cfg_attr(optimised, inline(always))]
    fn descend<E: EdgeParameters<L::Real>>(
        &mut self,
        Side { slot, branch }: Side<L::Real>,
        which: usize,
        present: Coordinates,
        trace: &mut Trace<'_, L>,
    ) -> Option<()> {
        let (own, model) = (self.packed(place(slot, which))?, self.evaluation.model);
        let is_plain = !E::VARY && matches!(model.process, ProcessKind::Brownian | ProcessKind::Trend);
        if self.pull.is_some() {
            self.decay((own, present), branch.length, slot.is_none(), trace)?;
        } else if !is_plain {
            trace.descend::<E>(
                branch,
                inlined!(|_: &mut Trace<'_, L>, regime, piece| self.piece((own, present), regime, piece)),
            )?;
        }
        let length = if is_plain { branch.length } else { L::Real::zero() };
        if self.pull.is_none() && (slot.is_none() || length > L::Real::zero()) {
            for i in present {
                for j in present.through(i) {
                    let (at, element) = (At(j % D, i % D), own.pair(i, j).get());
                    self.by_rate[at] += L::splat(length) * element;
                    if slot.is_none() {
                        self.by_noise[at] += element;
                    }
                }
            }
        }
        if slot.is_none() && model.design() > 0 {
            self.regress(own, present)?;
        }
        Some(())
    }

    #[inline(never)]
    fn regress(&mut self, own: Packed<'_, L>, present: Coordinates) -> Option<()> {
        L::vectorize(inlined!(|| {
            let by_mean = small::scaled(&self.in_traits(vector(own, present)), -L::one());
            self.evaluation.add_regression(&mut self.rows, &by_mean, self.gradient)
        }))
    }

    /// Adds the derivatives along a branch under a pull.
    ///
    /// A change of basis of a message's values changes the likelihood only by its determinant. That gives
    /// the derivatives by its slopes from those by its values and its covariance. Their differences
    /// between the ends of all branches cancel, but at the observations and the root.
    #[inline(never)]
    fn decay(
        &mut self,
        (own, present): (Packed<'_, L>, Coordinates),
        length: L::Real,
        is_observation: bool,
        trace: &mut Trace<'_, L>,
    ) -> Option<()> {
        let (pull, sums) = self.pull.as_mut()?;
        L::vectorize(inlined!(|| {
            let (losses, decays): ([L; D], [L; D]) = (trace.pop()?, trace.pop()?);
            let decay = Decay {
                length: L::splat(length),
                decays: small::from_slice(&decays),
                losses: small::from_slice(&losses),
            };
            let (kept, zero) = (trace.take(packed_width(D))?, L::zero());
            let kept = inlined!(|i: usize, offset: usize| if present.has(i) {
                at(kept, packed_width(i) + offset)
            } else {
                zero
            });
            let covariance: SMatrix<L, D, D> =
                small::symmetric(inlined!(|i, j| if present.has(j) { kept(i, 2 + j) } else { zero }));
            let values: SVector<L, D> = small::from_fn(inlined!(|i, _| kept(i, 0)));
            let slopes: SVector<L, D> = small::from_fn(inlined!(|i, _| kept(i, 1)));
            let (by_values, twice) = (vector::<L, D>(own, present), matrix::<L, D>(own, present));
            let by_log_decay = inlined!(|i: usize, k: usize| {
                let mut sum = by_values[i] * values[k];
                for j in 0..D {
                    sum += twice[At(j, i)] * covariance[At(j, k)];
                }
                if i == k {
                    return if present.has(i) { -(L::one() + sum) } else { zero };
                }
                let (mean, slope) = (L::of(0.5) * (decays[i] + decays[k]), slopes[k] * decays[k]);
                -sum * L::select(zero.below(slope), slopes[i] * mean / slope, zero)
            });
            let twice_in_state = inlined!(|i: usize, j: usize| slopes[i] * slopes[j] * twice[At(i, j)]);
            sums.add(pull, &decay, by_log_decay, twice_in_state);
            if is_observation {
                small::add(&mut self.by_noise, &twice);
                small::add(&mut self.by_values, &by_values);
                small::add_outer(&mut sums.differences, L::one(), &by_values, &values);
                // Without standard errors all have the same noise, which is then taken last.
                if self.frame.rotation.is_some() && self.evaluation.block.rows.has_errors() {
                    let noise =
                        small::symmetric(inlined!(|i, j| covariance[At(i, j)] - pull.gained(&decay, i, j)));
                    small::add(&mut sums.differences, &small::times(&twice, &noise));
                }
            }
            Some(())
        }))
    }

    /// Adds the derivatives along a piece without a pull.
    #[inline(never)]
    fn piece(
        &mut self,
        (own, present): (Packed<'_, L>, Coordinates),
        regime: usize,
        piece: Branch<L::Real>,
    ) -> Option<()> {
        let Evaluation { model, block, values, .. } = self.evaluation;
        let (values, first, rate) = (model.regime_values(values, regime), block.first_column, model.rate());
        let gradient = self.gradient.get_mut(model.regime_start(regime)..)?;
        L::vectorize(inlined!(|| {
            let parameter = model.parameter_at(values, first);
            let ([time, change], mut by_time) = (model.process.time_and_change(parameter, piece), L::zero());
            for i in present {
                for j in present.through(i) {
                    if let Some(index) = rate.index(first + i, first + j) {
                        let by_element = own.pair(i, j).get() * L::of(if i == j { 0.5 } else { 1.0 });
                        by_time += by_element * *values.get(index)?;
                        *gradient.get_mut(index)? += by_element * time;
                    }
                }
            }
            model.process_parameter().add(gradient, first, first, by_time * change);
            Some(())
        }))
    }

    #[cfg_attr(optimised, inline(always))]
    fn in_traits(&self, vector: SVector<L, D>) -> SVector<L, D> {
        match &self.pull {
            Some((pull, _)) if self.frame.rotation.is_some() => small::product(&pull.basis, &vector),
            _ => vector,
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn finish(&mut self) {
        let (model, first) = (self.evaluation.model, self.evaluation.block.first_column);
        let whole = inlined!(|upper: &SMatrix<L, D, D>| small::symmetric(inlined!(
            |i, j| L::of(0.5) * upper[At(j, i)]
        )));
        let (mut by_rate, mut by_noise) = (whole(&self.by_rate), whole(&self.by_noise));
        let by_theta = small::scaled(&self.in_traits(self.by_values), -L::one());
        if let Some((pull, sums)) = &mut self.pull {
            if !self.evaluation.block.rows.has_errors() {
                let noise = self.frame.matrix(self.evaluation.observation().covariance());
                small::add(&mut sums.differences, &small::times(&self.by_noise, &noise));
            }
            let [own, by_alpha] = sums.finish(pull);
            (by_rate, by_noise) = (own, small::sandwich(&pull.basis, &by_noise));
            model.theta().add_vector(self.gradient, first, &by_theta);
            model.process_parameter().add_matrix(self.gradient, first, &by_alpha);
        }
        model.rate().add_matrix(self.gradient, first, &by_rate);
        model.noise().add_matrix(self.gradient, first, &by_noise);
    }
}

/// The values of `packed`, with 0 for those that are not present.
#[cfg_attr(optimised, inline(always))]
fn vector<L: Lanes, const D: usize>(packed: Packed<'_, L>, present: Coordinates) -> SVector<L, D> {
    small::from_fn(inlined!(|i, _| if present.has(i) { packed.value(i).get() } else { L::zero() }))
}

/// Likewise its matrix.
#[cfg_attr(optimised, inline(always))]
fn matrix<L: Lanes, const D: usize>(packed: Packed<'_, L>, present: Coordinates) -> SMatrix<L, D, D> {
    small::symmetric(inlined!(|i, j| if present.has(i) && present.has(j) {
        packed.pair(i, j).get()
    } else {
        L::zero()
    }))
}
