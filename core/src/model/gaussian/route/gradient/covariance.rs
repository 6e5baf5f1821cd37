//! The gradient of the matrix filter in covariance form.

use core::cell::Cell;

use nalgebra::{SMatrix, SVector};

use super::{Differentiation, Extent, GradientRoom};
use crate::bffg::Trace;
use crate::bffg::covariance::{Adjoint, Coordinates, Packed, Split, fuse_trace, packed_width};
use crate::math::small::{self, At};
use crate::math::{Lanes, Real};
use crate::model::gaussian::data::Rows;
use crate::model::gaussian::process::{Decay, ProcessParameter, SymmetricGradient, SymmetricPull};
use crate::model::gaussian::route::Evaluation;
use crate::model::gaussian::route::covariance::{self, Frame, place};
use crate::model::gaussian::{RootKind, TraitModel};
use crate::tree::{Branch, EdgeParameters, Side};

/// The elements of an [`Adjoint`].
#[cfg_attr(optimised, inline(always))]
fn width<const D: usize>(pulls: bool) -> usize {
    packed_width(D) + if pulls { D * D } else { 0 }
}

pub(super) fn room<const D: usize>(model: &TraitModel, extent: Extent) -> Option<GradientRoom> {
    let pulls = model.process.pulls();
    let trace = extent.trace(fuse_trace(model.columns.into(), pulls), if pulls { 3 * D } else { 0 })?;
    Some(GradientRoom {
        trace: trace.checked_add(2 * D)?,
        work: covariance::scratch(extent.slots, width::<D>(pulls)),
    })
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
    rows: Rows<'a, L::Real>,
    /// The lower triangles of twice the derivatives, in the frame.
    by_rate: SMatrix<L, D, D>,
    by_noise: SMatrix<L, D, D>,
    /// The sum of those by all values that are measured from `theta`.
    by_values: SVector<L, D>,
}

impl<'a, L: Lanes, const D: usize> Descent<'a, L, D> {
    #[cfg_attr(optimised, inline(always))]
    fn adjoint(&self, place: usize) -> Option<Adjoint<'a, L>> {
        let start = place * width::<D>(self.pull.is_some());
        Some(Adjoint {
            packed: Packed::new(self.cells, start)?,
            map: Packed::new(self.cells, start + packed_width(D))?,
        })
    }

    #[cfg_attr(optimised, inline(always))]
    fn split(
        &self,
        fused: usize,
        [left, right]: [usize; 2],
        trace: &mut Trace<'_, L>,
    ) -> Option<[Coordinates; 2]> {
        let (sides, stride) =
            (&[self.adjoint(left)?, self.adjoint(right)?], if self.pull.is_some() { D } else { 0 });
        Split { fused: self.adjoint(fused)?, sides, stride, trace }.write()
    }

    /// Writes the adjoint of the message that reaches the root, and returns its coordinates.
    #[cfg_attr(optimised, inline(always))]
    fn root(&mut self, trace: &mut Trace<'_, L>) -> Option<Coordinates> {
        let Evaluation { model, block, .. } = self.evaluation;
        let (root, top) = (place(None, 0), place(block.plan.top().slot, 1));
        let fused = self.adjoint(top)?;
        for index in 0..width::<D>(self.pull.is_some()) {
            self.cells.get(top * width::<D>(self.pull.is_some()) + index)?.set(L::zero());
        }
        if model.root_kind == RootKind::Flat {
            return Some(Coordinates(trace.pop::<1>()?[0].lane(0).to_count() as u8));
        }
        if self.pull.is_some() {
            for i in (0..D).rev() {
                let [value, slope] = trace.pop()?;
                fused.packed.slope(i).set(value / slope);
                fused.map.element(i * D + i).set(-L::one() / slope);
            }
        }
        let ([present, _], of_root) = (self.split(top, [root, top], trace)?, self.adjoint(root)?.packed);
        match &mut self.pull {
            Some((pull, sums)) if model.root_kind == RootKind::Stationary => {
                sums.add_plainly(
                    pull,
                    None,
                    &small::zeros(),
                    &small::scaled(&matrix(of_root, present), L::of(0.5)),
                );
            }
            _ => {
                self.by_values = vector(of_root, present);
                let by_root = self.to_traits(self.by_values);
                model.root().add_vector(self.gradient, block.first_column, &by_root);
            }
        }
        Some(present)
    }

    /// Takes the adjoint of one side from the top of its branch to its foot.
    #[cfg_attr(optimised, inline(always))]
    fn descend<E: EdgeParameters<L::Real>>(
        &mut self,
        Side { slot, branch }: Side<L::Real>,
        which: usize,
        present: Coordinates,
        trace: &mut Trace<'_, L>,
    ) -> Option<()> {
        let (own, model) = (self.adjoint(place(slot, which))?, self.evaluation.model);
        if let Some((pull, sums)) = &mut self.pull {
            descend_decay(pull, sums, (own, present), branch.length, trace)?;
        } else if E::VARY || model.process.parameter().is_some() {
            trace.descend::<E>(
                branch,
                inlined!(|_: &mut Trace<'_, L>, regime, piece| self.piece(
                    (own.packed, present),
                    regime,
                    piece
                )),
            )?;
        } else if branch.length > L::Real::zero() {
            add_lower(&mut self.by_rate, L::splat(branch.length), own.packed, present);
        }
        if slot.is_none() {
            add_lower(&mut self.by_noise, L::one(), own.packed, present);
            if self.pull.is_some() || model.design() > 0 {
                let by_values = vector(own.packed, present);
                small::add(&mut self.by_values, &by_values);
                if model.design() > 0 {
                    let by_mean = small::scaled(&self.to_traits(by_values), -L::one());
                    self.evaluation.add_regression(&mut self.rows, &by_mean, self.gradient)?;
                }
            }
        }
        Some(())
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
            let parameter = ProcessParameter::new(model.process_parameter().of_column(values, first));
            let ([time, change], mut by_time) = (model.process.time_and_change(parameter, piece), L::zero());
            for i in present {
                for j in present.through(i) {
                    if let Some(index) = rate.index(first + i, first + j) {
                        let by_element = own.lower(i, j).get() * L::of(if i == j { 0.5 } else { 1.0 });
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
    fn to_traits(&self, vector: SVector<L, D>) -> SVector<L, D> {
        match &self.pull {
            Some((pull, _)) if self.frame.rotation.is_some() => small::product(&pull.basis, &vector),
            _ => vector,
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn finish(self) {
        let (model, first) = (self.evaluation.model, self.evaluation.block.first_column);
        let whole = inlined!(|lower: &SMatrix<L, D, D>| small::symmetric(inlined!(
            |i, j| L::of(0.5) * lower[At(j, i)]
        )));
        let (mut by_rate, mut by_noise) = (whole(&self.by_rate), whole(&self.by_noise));
        if let Some((pull, sums)) = &self.pull {
            let (by_theta, by_alpha) =
                (small::scaled(&self.to_traits(self.by_values), -L::one()), &mut small::zeros());
            ([by_rate, *by_alpha], by_noise) = (sums.finish(pull), small::sandwich(&pull.basis, &by_noise));
            model.theta().add_vector(self.gradient, first, &by_theta);
            model.process_parameter().add_matrix(self.gradient, first, by_alpha);
        }
        model.rate().add_matrix(self.gradient, first, &by_rate);
        model.noise().add_matrix(self.gradient, first, &by_noise);
    }
}

/// Adds a multiple of the matrix of `packed`, whose rows become columns.
#[cfg_attr(optimised, inline(always))]
fn add_lower<L: Lanes, const D: usize>(
    sum: &mut SMatrix<L, D, D>,
    factor: L,
    packed: Packed<'_, L>,
    present: Coordinates,
) {
    for i in present {
        for j in present.through(i) {
            sum[At(j % D, i % D)] += factor * packed.lower(i, j).get();
        }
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
        packed.lower(i, j).get()
    } else {
        L::zero()
    }))
}

/// Adds the derivatives along a branch under a pull, and takes the map's adjoint and the mean to its foot.
#[inline(never)]
fn descend_decay<L: Lanes, const D: usize>(
    pull: &SymmetricPull<L, D>,
    sums: &mut SymmetricGradient<L, D>,
    (own, present): (Adjoint<'_, L>, Coordinates),
    length: L::Real,
    trace: &mut Trace<'_, L>,
) -> Option<()> {
    L::vectorize(inlined!(|| {
        let (losses, decays, slopes): ([L; D], [L; D], [L; D]) = (trace.pop()?, trace.pop()?, trace.pop()?);
        let decay = Decay {
            length: L::splat(length),
            decays: small::from_slice(&decays),
            losses: small::from_slice(&losses),
        };
        let times = small::symmetric(inlined!(|i, j| pull.time(&decay, i, j)));
        let slopes: SVector<L, D> =
            small::from_fn(inlined!(|i, _| if present.has(i) { slopes[i] } else { L::zero() }));
        // The covariance of the branch's noise in the values with that in the state.
        let shared: SMatrix<L, D, D> =
            small::from_fn(inlined!(|j, k| slopes[j] * (pull.rate[At(j, k)] * times[At(j, k)])));
        let (by_values, twice) = (vector::<L, D>(own.packed, present), matrix::<L, D>(own.packed, present));
        let passed = small::product(&twice, &shared);
        let (mut by_map, mut inherited) = (small::zeros(), small::zeros());
        for k in 0..D {
            let mut mean = decays[k] * own.packed.slope(k).get();
            for i in 0..D {
                let cell = own.map.element(k * D + i);
                let at_top = if present.has(i) && present.has(k) { cell.get() } else { L::zero() };
                cell.set(at_top * decays[k] + passed[At(i, k)]);
                (by_map[At(i, k)], inherited[At(i, k)]) = (slopes[i] * at_top, slopes[i] * passed[At(i, k)]);
                mean -= shared[At(i, k)] * by_values[i];
            }
            own.packed.slope(k).set(mean);
        }
        let by_covariance =
            small::symmetric(inlined!(|i, j| L::of(0.5) * slopes[i] * slopes[j] * twice[At(i, j)]));
        sums.add(pull, (Some(&decay), &times), [&by_map, &by_covariance, &inherited]);
        Some(())
    }))
}
