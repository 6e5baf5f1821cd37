//! Continuous traits that evolve on a tree by a linear Gaussian process.
//!
//! A model is three independent choices: the [`EdgeParameters`](crate::tree::EdgeParameters) that
//! hold on each piece of an edge, the process along it, and how a node is observed.
//!
//! A [`TraitModel`] names the process and the shapes of its parameters. With [`TraitData`] it gives
//! a [`TraitLikelihood`], which takes the fastest [`Route`] that the data allow. For states and
//! simulation, [`TraitModel::at`] gives the transitions of a [`LinearTree`](crate::bffg::LinearTree).

mod data;
mod format;
mod likelihood;
mod observation;
mod process;
mod route;
mod trait_model;

pub use data::{Block, TraitData};
pub(super) use format::TraitRecord;
pub use likelihood::{RegimeLikelihood, TraitLikelihood};
pub(super) use observation::GaussianObservation;
pub use process::ProcessKind;
pub(crate) use process::pulled;
pub use route::{Route, SpectrumLikelihood};
pub use trait_model::{RootKind, TraitModel, TraitProcess};
