//! The linear processes, guided. Each is its own auxiliary, so only data that are not normal give weights.

use nalgebra::{SMatrix, SVector};

use super::formulas::Machine;
use super::rows::{Densities, Rows};
use super::{GuidedModel, Request, Response};
use crate::bffg::Transition;
use crate::bffg::guided::{GuidedTree, Kernel, Layout, Reference, Root, Step};
use crate::math::{Lanes, small};
use crate::model::gaussian::{RootKind, TraitModel, TraitProcess};
use crate::model::{AtDimension, Shape};
use crate::tree::Branch;

pub(super) struct Work<'w, 'e, L: Lanes> {
    pub(super) whole: &'w GuidedModel<'w, L::Real>,
    pub(super) model: &'w TraitModel,
    pub(super) response: Response,
    pub(super) request: Request<'e, L>,
}

impl<L: Lanes> AtDimension for Work<'_, '_, L> {
    type Output = Layout;

    fn run<const D: usize>(self) -> Layout {
        let Self { whole: GuidedModel { formulas, data, .. }, model, response, request } = self;
        let Request::Passes(values, work) = request else { return Layout::of::<D, 1>() };
        L::vectorize(inlined!(|| {
            let process = model.at::<L, D>(values, 0);
            let root = match process.root {
                Some(root) if model.root_kind == RootKind::Parameter => Root::Known(root.mean),
                Some(root) => Root::Normal(root.mean, root.covariance),
                None => Root::Flat,
            };
            let root = data.root(model.columns.into()).unwrap_or(root);
            let first_noise_node = data.parents.len().saturating_sub(data.noise_nodes as usize);
            let kernel: &dyn Kernel<L, D> =
                &Linear { process, noise: model.noise().matrix(values, 0), first_noise_node };
            let own = values.get(model.values()..).unwrap_or_default();
            let noise =
                if response == Response::Normal { model.noise() } else { model.noise().then(Shape::Absent) };
            let mut with = inlined!(|densities: Densities<'_, L>| {
                let data = Rows::new(data, values, noise, model.predictors.into()).with(densities);
                work(&GuidedTree { kernel, root, data });
            });
            match response {
                Response::Threshold(_) if cfg!(feature = "responses") => with(Densities::Threshold(own)),
                Response::Densities(_) if cfg!(feature = "responses") => {
                    Machine::with(
                        formulas,
                        own,
                        inlined!(|machine: &Machine<'_, L>| with(Densities::OfColumns(machine))),
                    );
                }
                _ => with(Densities::None),
            }
        }));
        Layout::of::<D, 1>()
    }
}

struct Linear<L: Lanes, const D: usize> {
    process: TraitProcess<L, D>,
    noise: SMatrix<L, D, D>,
    first_noise_node: usize,
}

impl<L: Lanes, const D: usize> Linear<L, D> {
    #[inline(never)]
    fn over(&self, Step { node: index, time: start, length, terminal }: Step<L::Real>) -> Transition<L, D> {
        L::vectorize(inlined!(|| match index < self.first_noise_node {
            true => self.process.transition(Branch { index, start, length, terminal }),
            false => Transition::noise(self.noise),
        }))
    }
}

impl<L: Lanes, const D: usize> Kernel<L, D> for Linear<L, D> {
    fn mean(&self, from: &SVector<L, D>, step: Step<L::Real>) -> SVector<L, D> {
        self.mean_and_factor(from, step).0
    }

    fn covariance(&self, _: &SVector<L, D>, step: Step<L::Real>) -> SMatrix<L, D, D> {
        self.over(step).covariance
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
            let child = self.over(step).given(from);
            (child.mean, small::cholesky(&child.covariance))
        }))
    }

    fn auxiliary(&self, _: &Reference<L, D>, step: Step<L::Real>) -> Transition<L, D> {
        self.over(step)
    }

    fn refines(&self) -> bool {
        false
    }
}
