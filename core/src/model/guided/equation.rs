//! The Euler steps of a stochastic differential equation that is written in formulas.

use core::ops::RangeInclusive;

use nalgebra::{SMatrix, SVector};

use super::formulas::{Dependence, MOST_STATES, MOST_WIENERS, Machine};
use super::rows::{Densities, Rows};
use super::{GuidedModel, NonlinearModel, Request};
use crate::bffg::guided::{Bounds, GuidedTree, Kernel, Layout, Step, Tabulated};
use crate::math::slices::{at, part};
use crate::math::small::At;
use crate::math::{Lanes, small};

/// How many [`GuidedData::grid_states`](super::GuidedData) there may be.
pub const GRID_STATES: RangeInclusive<usize> = 4..=256;

struct Equation<'a, L: Lanes, const D: usize> {
    machine: &'a Machine<'a, L>,
    origins: &'a [L::Real],
    /// Those of all edges, and how many each has.
    inputs: (&'a [L::Real], usize),
    wieners: usize,
    bounds: Option<[Bounds<L::Real>; D]>,
    dependence: Dependence,
}

impl<L: Lanes, const D: usize> Equation<'_, L, D> {
    /// Runs the code of the drift, and perhaps that of the diffusion.
    #[cfg_attr(vectorised, inline(always))]
    fn run(&self, from: &SVector<L, D>, step: Step<L::Real>, with_diffusion: bool) {
        for i in 0..D {
            self.machine.set(i, from[i] + L::splat(at(self.origins, i)));
        }
        self.machine.set(MOST_STATES, L::splat(step.time + at(self.origins, D)));
        self.machine.set_inputs(part(self.inputs.0, step.node * self.inputs.1, self.inputs.1));
        let [setup, drift, diffusion] = self.machine.formulas.outline.lengths.map(usize::from);
        self.machine.run(setup, drift + if with_diffusion { diffusion } else { 0 });
    }

    #[cfg_attr(vectorised, inline(always))]
    fn read_mean(&self, from: &SVector<L, D>, step: Step<L::Real>) -> SVector<L, D> {
        let drifts = self.machine.formulas.outline.drifts;
        small::from_fn(inlined!(|i, _| from[i] + L::splat(step.length) * self.machine.get(drifts[i])))
    }

    #[cfg_attr(vectorised, inline(always))]
    fn read_factor(&self, step: Step<L::Real>) -> SMatrix<L, D, D> {
        let (formulas, root) = (self.machine.formulas, L::splat(step.length.sqrt()));
        let element = inlined!(|i: usize, j: usize| match formulas.matrix.get(i * self.wieners + j) {
            Some(&register) if j < self.wieners => root * self.machine.get(register),
            None if self.wieners == 0 && i == j => root * self.machine.get(formulas.outline.diffusions[i]),
            _ => L::zero(),
        });
        if self.wieners <= D {
            return small::from_fn(element);
        }
        small::cholesky(&small::symmetric(inlined!(|i, j| {
            let mut sum = L::zero();
            for wiener in 0..self.wieners {
                sum += element(i, wiener) * element(j, wiener);
            }
            sum
        })))
    }
}

impl<L: Lanes, const D: usize> Kernel<L, D> for Equation<'_, L, D> {
    fn mean(&self, from: &SVector<L, D>, step: Step<L::Real>) -> SVector<L, D> {
        L::vectorize(inlined!(|| {
            self.run(from, step, false);
            self.read_mean(from, step)
        }))
    }

    fn covariance(&self, from: &SVector<L, D>, step: Step<L::Real>) -> SMatrix<L, D, D> {
        L::vectorize(inlined!(|| {
            let factor = self.factor(from, step);
            let mut covariance = small::symmetric_product(&factor, &factor);
            // Only the auxiliary asks for it, perhaps outside the domain, and any will do there.
            for place in 0..D * D {
                let own = covariance[At(place % D, place / D)];
                covariance[At(place % D, place / D)] = L::select(own.equals(own), own, L::zero());
            }
            covariance
        }))
    }

    fn factor(&self, from: &SVector<L, D>, step: Step<L::Real>) -> SMatrix<L, D, D> {
        self.mean_and_factor(from, step).1
    }

    #[inline(never)]
    fn mean_and_factor(
        &self,
        from: &SVector<L, D>,
        step: Step<L::Real>,
    ) -> (SVector<L, D>, SMatrix<L, D, D>) {
        L::vectorize(inlined!(|| {
            self.run(from, step, true);
            (self.read_mean(from, step), self.read_factor(step))
        }))
    }

    /// Where a linear auxiliary tells of every coordinate, that made chains up to eight times slower.
    fn refines(&self) -> bool {
        self.dependence.acts_by_noise
    }

    fn has_varying_noise(&self) -> bool {
        self.dependence.has_varying_noise
    }

    fn bounds(&self) -> Option<&[Bounds<L::Real>; D]> {
        self.bounds.as_ref()
    }
}

pub(super) fn run<L: Lanes>(
    whole: &GuidedModel<'_, L::Real>,
    model: &NonlinearModel,
    request: Request<'_, L>,
) -> Option<Layout> {
    let run = match (model.axes, model.columns) {
        _ if whole.formulas.matrix.len() > MOST_WIENERS * usize::from(model.columns) => return None,
        (1, 1) if whole.data.grid_states.is_empty() => run_at::<L, 1>,
        (1, 1) if GRID_STATES.contains(&whole.data.grid_states.len()) => run_tabulated::<L>,
        (1, 2) if cfg!(feature = "dim-2") => run_at::<L, 2>,
        (1, 3) if cfg!(feature = "dim-4") => run_at::<L, 3>,
        (1, 4) if cfg!(feature = "dim-4") => run_at::<L, 4>,
        _ => return None,
    };
    Some(run(whole, model, request))
}

/// Lends `work` the process at these `values`, and says whether its steps are the same at all times.
#[cfg_attr(vectorised, inline(always))]
fn with_process<L: Lanes, const D: usize>(
    GuidedModel { formulas, data, .. }: &GuidedModel<'_, L::Real>,
    model: &NonlinearModel,
    values: &[L],
    work: impl FnOnce(GuidedTree<L, &dyn Kernel<L, D>, Rows<'_, L>, D>, bool),
) {
    let (bounds, dependence) = (data.bounds::<D>(), formulas.dependence(D));
    L::vectorize(inlined!(|| Machine::with(
        formulas,
        part(values, 0, model.own.into()),
        inlined!(|machine: &Machine<'_, L>| {
            let inputs =
                (data.edge_inputs, data.edge_inputs.len().checked_div(data.parents.len()).unwrap_or(0));
            let kernel = &Equation {
                machine,
                origins: data.origins,
                inputs,
                wieners: formulas.matrix.len() / D,
                bounds,
                dependence,
            };
            let rows = Rows::new(data, values, model.noise(), 0).with(Densities::OfState(machine));
            let root = data.root(D).unwrap_or(model.root_at(values, data.flat_roots));
            work(GuidedTree { kernel, root, data: rows }, !dependence.has_time && inputs.1 == 0);
        })
    )));
}

fn run_at<L: Lanes, const D: usize>(
    whole: &GuidedModel<'_, L::Real>,
    model: &NonlinearModel,
    request: Request<'_, L>,
) -> Layout {
    if let Request::Passes(values, work) = request {
        with_process::<L, D>(whole, model, values, |tree, _| work(&tree));
    }
    Layout::of::<D, 1>()
}

fn run_tabulated<L: Lanes>(
    whole: &GuidedModel<'_, L::Real>,
    model: &NonlinearModel,
    request: Request<'_, L>,
) -> Layout {
    let states = whole.data.grid_states;
    if let Request::Passes(values, work) = request {
        with_process(whole, model, values, |tree, is_homogeneous| {
            work(&Tabulated { tree, states, is_homogeneous })
        });
    }
    Layout::tabulated(states.len())
}
