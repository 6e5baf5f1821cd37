//! Forward guiding for processes with no exact likelihood.
//!
//! An edge is one or more Gaussian steps, whose mean and covariance may depend on the state in any
//! way: a [`Kernel`], or the [`Euler`] steps of a [`Diffusion`]. The backward filter runs on a linear
//! auxiliary process. Going forward, the true steps are conditioned on its messages, and a weight
//! makes up for the difference, exactly.
//!
//! A [`TimeGrid`] cuts a tree into steps. A [`GuidedTree`] is a process with its data at one parameter
//! point. [`Guided`] is the likelihood of a [`ParametricProcess`] of those, for
//! [`Pcn`](crate::infer::Pcn) to sample.

mod bounds;
mod descent;
mod filter;
mod grid;
mod kernel;
mod lanes;
mod likelihood;
mod observations;
mod path;
mod references;
mod refinement;
mod stand_in;
mod step;
mod tabulated;
mod tree;

pub use bounds::{Boundary, Bounds};
pub use grid::{Extent, TimeGrid};
pub use kernel::{Diffusion, Euler, Kernel, Reference, Step};
pub use lanes::LaneRoom;
pub use likelihood::Guided;
pub use observations::Observations;
pub use stand_in::StandIn;
pub use tabulated::Tabulated;
pub use tree::{EdgeDraw, FnProcess, GuidedTree, Layout, ParametricProcess, Passes, Root, Visit};
