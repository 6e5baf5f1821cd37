//! Named models that are sampled by forward guiding: formulas, shapes, and the linear ones too.

mod data;
mod equation;
mod format;
mod formulas;
mod kunita;
mod linear;
mod nonlinear;
mod rows;

pub use data::GuidedData;
pub use equation::GRID_STATES;
pub use formulas::{Density, Formulas, Instruction, MOST_STATES, MOST_WIENERS, Operation, Outline};
pub use kunita::MOST_LANDMARKS;
pub use nonlinear::{Dynamics, NonlinearModel};

use super::gaussian::TraitModel;
use super::{AtDimension, at_dimension};
use crate::bffg::guided::{Extent, Guided, Layout, ParametricProcess, Passes, TimeGrid};
use crate::math::{Lanes, Real};
use crate::tree::Tree;
use crate::{Arena, Error, Result};

/// What a [`GuidedModel`] guides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Process {
    /// A linear process. An edge takes one step.
    Linear(TraitModel, Response),
    /// A diffusion.
    Nonlinear(NonlinearModel),
}

/// How data depend on a linear process. What each case counts are further values, after those of the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Response {
    /// They are its state, plus a regression and normal noise. There is then an exact likelihood too.
    Normal,
    /// They have the densities of the formulas, given that sum and so many parameters.
    Densities(u16),
    /// Their level says between which of minus infinity, 0, so many cuts and infinity that sum lies.
    Threshold(u16),
}

/// A named process and its data: a [`ParametricProcess`] whose dimension is known only at run time.
#[derive(Clone, Copy, Debug)]
pub struct GuidedModel<'a, T> {
    /// The process.
    pub process: Process,
    /// Its formulas, and those of its data, if there are any.
    pub formulas: Formulas<'a, T>,
    /// The tree and what is observed on it.
    pub data: GuidedData<'a, T>,
    /// That of the [`Pcn`](crate::infer::Pcn) moves, unless warm-up is to tune it.
    pub correlation: Option<T>,
}

/// What to do with a model at its dimension.
enum Request<'w, L: Lanes> {
    Layout,
    Passes(&'w [L], &'w mut dyn FnMut(&dyn Passes<L>)),
}

impl Response {
    /// How many values it adds.
    pub fn values(self) -> usize {
        match self {
            Self::Normal => 0,
            Self::Densities(count) | Self::Threshold(count) => count.into(),
        }
    }
}

impl<'a, T: Real> GuidedModel<'a, T> {
    /// The elements that [`likelihood`](Self::likelihood) takes.
    pub fn room(&self) -> usize {
        let extent = Extent::of(self.data.steps);
        TimeGrid::<T>::room(extent.nodes) + extent.room(self.layout(), self.values())
    }

    /// The number of coordinates.
    pub fn columns(&self) -> usize {
        match self.process {
            Process::Linear(model, _) => model.columns.into(),
            Process::Nonlinear(model) => model.columns.into(),
        }
    }

    /// The tree, cut into steps. Takes [`TimeGrid::room`] elements.
    pub fn grid(&self, arena: &mut Arena<'a, T>) -> Result<TimeGrid<'a, T>> {
        let (predictors, row_inputs) = match self.process {
            Process::Linear(model, Response::Threshold(_)) => (model.predictors, 1),
            Process::Linear(model, _) => (model.predictors, self.formulas.row_inputs()),
            Process::Nonlinear(_) => (0, self.formulas.row_inputs()),
        };
        self.data.check(self.columns(), predictors.into(), row_inputs)?;
        self.run::<T>(Request::Layout).ok_or(Error::Unsupported)?;
        let grid = TimeGrid::new(Tree::new(self.data.parents, self.data.lengths)?, self.data.steps, arena)?;
        Ok(grid.with_noise_nodes(self.data.noise_nodes as usize))
    }

    /// The likelihood for one chain, if the data suit the model and this build has it.
    pub fn likelihood(&self, arena: &mut Arena<'a, T>) -> Result<Guided<'a, T, Self>> {
        Guided::new(self.grid(arena)?, *self, arena)
    }

    /// Whether it can be had [in lanes](ParametricProcess::in_lanes) `L`.
    pub fn has_lanes<L: Lanes<Real = T>>(&self) -> bool {
        self.run::<L>(Request::Layout).is_some()
    }

    /// Answers `request` at the model's dimension, and returns that, if this build has it.
    fn run<L: Lanes<Real = T>>(&self, request: Request<'_, L>) -> Option<Layout> {
        match &self.process {
            _ if !self.formulas.is_sound() => None,
            Process::Linear(model, response) if cfg!(feature = "traits") && model.is_supported() => {
                let (columns, densities) = (usize::from(model.columns), self.formulas.densities.len());
                let work = linear::Work { whole: self, model, response: *response, request };
                match (response, columns) {
                    (Response::Densities(_) | Response::Threshold(_), _) if !cfg!(feature = "responses") => {
                        None
                    }
                    (Response::Densities(_), _) if densities != columns => None,
                    (_, 1) => Some(work.run::<1>()),
                    (Response::Threshold(_), _) => None,
                    (_, 2) if cfg!(feature = "dim-2") => Some(work.run::<2>()),
                    (_, 3 | 4) if cfg!(feature = "dim-4") => Some(work.run::<4>()),
                    _ if const { L::WIDTH > 1 } => None,
                    _ => at_dimension(columns, work),
                }
            }
            Process::Nonlinear(model) if model.is_sound() => match model.dynamics {
                Dynamics::Formulas if cfg!(feature = "sde") => equation::run(self, model, request),
                Dynamics::Formulas => None,
                _ if cfg!(feature = "kunita") => kunita::run(model, &self.data, request),
                _ => None,
            },
            _ => None,
        }
    }
}

impl<T: Real> ParametricProcess<T> for GuidedModel<'_, T> {
    fn values(&self) -> usize {
        match self.process {
            Process::Linear(model, response) => model.values() + response.values(),
            Process::Nonlinear(model) => model.noise().end(),
        }
    }

    fn layout(&self) -> Layout {
        self.run::<T>(Request::Layout).unwrap_or(Layout::of::<0, 0>())
    }

    fn at(&self, values: &[T], work: &mut dyn FnMut(&dyn Passes<T>)) {
        self.run(Request::Passes(values, work));
    }

    fn in_lanes<L: Lanes<Real = T>>(&self, values: &[L], work: &mut dyn FnMut(&dyn Passes<L>)) -> Option<()> {
        self.run(Request::Passes(values, work)).map(drop)
    }
}
