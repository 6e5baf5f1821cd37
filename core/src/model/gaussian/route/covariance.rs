//! The matrix filter in covariance form, where no edge mixes coordinates.
//!
//! That is so without a pull, and under a symmetric one along its eigenvectors.

use core::cell::Cell;

use nalgebra::{SMatrix, SVector};

use super::Evaluation;
use crate::bffg::covariance::{Coordinates, Fuse, Operand, Packed, WINDOW, Workspace, packed_width};
use crate::bffg::{Evidence, Trace};
use crate::math::small::At;
use crate::math::{Lanes, Product, Real, small};
use crate::model::Shape;
use crate::model::gaussian::data::Rows;
use crate::model::gaussian::process::{ProcessParameter, SymmetricPull};
use crate::model::gaussian::{GaussianObservation, RootKind, TraitModel};
use crate::tree::{Branch, EdgeParameters, Side};

/// The places in the scratch of `sigma2`, the noise, the observations of a merge's two sides, and the slots.
const RATE: usize = 0;
const NOISE: usize = 1;
const OBSERVATIONS: usize = 2;
const SLOTS: usize = 4;

/// The scratch for so many `slots`, and for what comes before them, in `D` coordinates.
pub(super) const fn scratch<const D: usize>(slots: usize) -> usize {
    (SLOTS + slots) * packed_width(D) + WINDOW
}

/// The place of one side of a merge.
#[cfg_attr(optimised, inline(always))]
pub(super) fn place(slot: Option<usize>, which: usize) -> usize {
    slot.map_or(OBSERVATIONS + which, |slot| SLOTS + slot)
}

/// The coordinates that the filter works in, and its pull.
pub(super) struct Frame<L: Lanes, const D: usize> {
    pub(super) pull: Option<SymmetricPull<L, D>>,
    /// To the eigenvectors, unless those are the traits themselves.
    pub(super) rotation: Option<SMatrix<L, D, D>>,
}

impl<L: Lanes, const D: usize> Frame<L, D> {
    #[inline(never)]
    pub(super) fn new(&Evaluation { model, values, block, .. }: &Evaluation<'_, L>) -> Self {
        let (alpha, first) = (model.process_parameter(), block.first_column);
        if !(cfg!(feature = "ou") && model.process.pulls()) {
            return Self { pull: None, rotation: None };
        }
        L::vectorize(inlined!(|| {
            let pull = SymmetricPull::new(alpha.matrix(values, first), &model.rate().matrix(values, first));
            Self {
                rotation: (alpha.shape == Shape::Symmetric).then_some(small::transposed(&pull.basis)),
                pull: Some(pull),
            }
        }))
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn vector(&self, vector: SVector<L, D>) -> SVector<L, D> {
        match &self.rotation {
            Some(rotation) if cfg!(feature = "ou") => small::product(rotation, &vector),
            _ => vector,
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn matrix(&self, matrix: SMatrix<L, D, D>) -> SMatrix<L, D, D> {
        match &self.rotation {
            Some(rotation) if cfg!(feature = "ou") => small::sandwich(rotation, &matrix),
            _ => matrix,
        }
    }
}

/// The log-likelihood, if the parameters are in their ranges.
#[inline(never)]
pub(super) fn evaluate<L: Lanes, E: EdgeParameters<L::Real>, const D: usize>(
    evaluation: Evaluation<'_, L>,
    edges: E,
    frame: &Frame<L, D>,
    trace: &mut Trace<'_, L>,
) -> Option<L> {
    L::vectorize(inlined!(|| {
        let observation = evaluation.observation();
        let Evaluation { model, block, values, scratch, .. } = evaluation;
        let (first, cells) = (block.first_column, Cell::from_mut(scratch).as_slice_of_cells());
        let mut filter = Filter {
            model,
            values,
            first,
            edges,
            frame,
            observation,
            origin: model.theta().vector(values, first),
            parameter: model.parameter_at(values, first),
            rows: block.rows,
            columns: block.columns,
            cells,
            present: [Coordinates(0); 256],
        };
        let (rate, has_slopes, mut evidence) = (filter.packed(RATE)?, frame.pull.is_some(), Evidence::new());
        let workspace = &mut Workspace::new();
        pack::<L, D>(&model.rate().matrix(values, first), rate);
        pack(&frame.matrix(observation.covariance()), filter.packed(NOISE)?);

        for (slot, [left, right]) in block.plan.steps() {
            let sides = &[filter.pull_back(left, 0, trace)?, filter.pull_back(right, 1, trace)?];
            let into = filter.packed(SLOTS + slot)?;
            *filter.present.get_mut(slot)? =
                Fuse { sides, rate, has_slopes, into, evidence: &mut evidence, workspace, trace }.write()?;
        }
        let top = filter.pull_back(block.plan.top(), 1, trace)?;
        if model.root_kind == RootKind::Flat {
            trace.push(&[L::splat(L::Real::from_count(top.present.0.into()))]);
            return Some(evidence.log_density());
        }
        let into = filter.root()?;
        let sides = &[Operand { present: top.present, values: into, covariance: into, time: L::zero() }, top];
        Fuse { sides, rate, has_slopes, into, evidence: &mut evidence, workspace, trace }.write()?;
        // The product is integrated to one over its slopes.
        let mut slopes = Product::new();
        for i in Coordinates(if has_slopes { top.present.0 } else { 0 }) {
            slopes.times(into.slope(i).get());
        }
        Some(evidence.log_density() - slopes.ln())
    }))
}

#[cfg_attr(optimised, inline(always))]
fn pack<L: Lanes, const D: usize>(matrix: &SMatrix<L, D, D>, into: Packed<'_, L>) {
    for i in 0..D {
        for j in 0..i + 1 {
            into.pair(i, j).set(matrix[At(i, j)]);
        }
    }
}

/// It computes on missing coordinates too where that saves a branch. Nothing reads the results.
struct Filter<'a, L: Lanes, E, const D: usize> {
    model: &'a TraitModel,
    values: &'a [L],
    first: usize,
    edges: E,
    frame: &'a Frame<L, D>,
    observation: GaussianObservation<'a, L>,
    /// States are measured from `theta`.
    origin: SVector<L, D>,
    parameter: ProcessParameter<L>,
    rows: Rows<'a, L::Real>,
    columns: usize,
    cells: &'a [Cell<L>],
    /// For each slot.
    present: [Coordinates; 256],
}

impl<'a, L: Lanes, E: EdgeParameters<L::Real>, const D: usize> Filter<'a, L, E, D> {
    #[cfg_attr(optimised, inline(always))]
    fn packed(&self, place: usize) -> Option<Packed<'a, L>> {
        Packed::new(self.cells, place * packed_width(D))
    }

    #[cfg_attr(optimised, inline(always))]
    fn pull_back(
        &mut self,
        Side { slot, branch }: Side<L::Real>,
        which: usize,
        trace: &mut Trace<'_, L>,
    ) -> Option<Operand<'a, L>> {
        let own = self.packed(place(slot, which))?;
        let mut side = Operand { present: Coordinates(0), values: own, covariance: own, time: L::zero() };
        match slot {
            Some(slot) => side.present = *self.present.get(slot)?,
            None => self.read(&mut side)?,
        }
        if let Some(pull) = self.frame.pull.as_ref().filter(|_| cfg!(feature = "ou")) {
            pull_back_decay(pull, &mut side, branch.length, trace);
        } else if E::VARY {
            let Self { model, values, first, .. } = *self;
            let step = inlined!(|_: &mut Trace<'_, L>, regime, piece: Branch<L::Real>| {
                let values = model.regime_values(values, regime);
                let parameter = model.parameter_at(values, first);
                let time = model.process.time(parameter, piece);
                add_noise::<L, D>(
                    &mut side,
                    inlined!(|i, j| time * model.rate().element(values, first + i, first + j)),
                );
            });
            trace.ascend(self.edges, branch, step);
        } else {
            side.time = self.model.process.time(self.parameter, branch);
        }
        Some(side)
    }

    /// Makes `side` the message of the next observation.
    #[cfg_attr(optimised, inline(always))]
    fn read(&mut self, side: &mut Operand<'a, L>) -> Option<()> {
        let (row, mut present) = (self.rows.values()?, 0);
        let cells = row.get(..self.columns)?;
        for (i, &cell) in cells.iter().enumerate().take(D) {
            present |= u8::from(!cell.is_nan()) << i;
            side.values.value(i).set(L::splat(cell));
        }
        side.present = Coordinates(present);
        if self.frame.pull.is_some() || self.model.design() > 0 {
            self.write_residuals(row, side.values)?;
        }
        side.covariance = self.packed(NOISE)?;
        if let Some(errors) = self.rows.errors() {
            self.add_errors(errors, side);
        }
        Some(())
    }

    #[inline(never)]
    fn write_residuals(&self, row: &[L::Real], into: Packed<'_, L>) -> Option<()> {
        L::vectorize(inlined!(|| {
            let mut residuals = small::zeros::<L, D, 1>();
            for i in 0..D {
                if i < self.columns {
                    [residuals[i]] = self.observation.residuals(row, i, self.origin[i])?;
                }
            }
            self.write_values(into, residuals);
            Some(())
        }))
    }

    #[inline(never)]
    fn add_errors(&self, errors: &[L::Real], side: &mut Operand<'_, L>) {
        L::vectorize(inlined!(|| {
            let error = inlined!(|i: usize, j| errors.get(i).filter(|_| i == j).copied().unwrap_or_default());
            let matrix = self.frame.matrix(small::symmetric(inlined!(|i, j| L::splat(error(i, j)))));
            add_noise::<L, D>(side, inlined!(|i, j| matrix[At(i, j)]));
        }));
    }

    /// What is known of the root, as a message in the place of a left observation.
    #[cfg_attr(optimised, inline(always))]
    fn root(&self) -> Option<Packed<'a, L>> {
        let (into, mut mean) = (self.packed(OBSERVATIONS)?, small::zeros());
        match &self.frame.pull {
            Some(pull) if self.model.root_kind == RootKind::Stationary => pack(&pull.settled(), into),
            _ => {
                mean = small::scaled(&self.origin, -L::one());
                small::add(&mut mean, &self.model.root().vector(self.values, self.first));
                pack::<L, D>(&small::zeros(), into);
            }
        }
        self.write_values(into, mean);
        Some(into)
    }

    #[cfg_attr(optimised, inline(always))]
    fn write_values(&self, into: Packed<'_, L>, values: SVector<L, D>) {
        let values = self.frame.vector(values);
        for i in 0..D {
            into.value(i).set(values[i]);
            if self.frame.pull.is_some() {
                into.slope(i).set(L::one());
            }
        }
    }
}

/// Adds to the covariance of `side`, which from then on lies with its values.
#[cfg_attr(optimised, inline(always))]
fn add_noise<L: Lanes, const D: usize>(side: &mut Operand<'_, L>, element: impl Fn(usize, usize) -> L) {
    for i in 0..D {
        for j in 0..i + 1 {
            side.values.pair(i, j).set(side.covariance.pair(i, j).get() + element(i, j));
        }
    }
    side.covariance = side.values;
}

/// Leaves the message on the trace, with the slopes that it had before, and then the branch's decays and losses.
#[inline(never)]
fn pull_back_decay<L: Lanes, const D: usize>(
    pull: &SymmetricPull<L, D>,
    side: &mut Operand<'_, L>,
    length: L::Real,
    trace: &mut Trace<'_, L>,
) {
    L::vectorize(inlined!(|| {
        let (decay, values) = (pull.decay(L::splat(length)), side.values);
        let slopes: SVector<L, D> = small::from_fn(inlined!(|i, _| values.slope(i).get()));
        add_noise::<L, D>(side, inlined!(|i, j| slopes[i] * slopes[j] * pull.gained(&decay, i, j)));
        if let Some(kept) = trace.extend(packed_width(D)) {
            for (kept, cell) in kept.iter_mut().zip(values.cells()) {
                *kept = cell.get();
            }
        }
        for i in 0..D {
            values.slope(i).set(slopes[i] * decay.decays[i]);
        }
        trace.push(&decay.decays.data.0[0]);
        trace.push(&decay.losses.data.0[0]);
    }));
}
