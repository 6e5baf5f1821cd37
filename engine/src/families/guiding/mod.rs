//! What the desktop adds to forward guiding: the job's data, the Euler steps, and particle estimates.

mod arranged;
mod estimate;
mod evaluator;
mod grid;
mod guide;
mod particles;
mod paths;
mod reweighted;
mod stepwise;

pub(crate) use arranged::{Arranged, Design};
pub(crate) use estimate::Estimate;
pub use grid::Grid;
pub(crate) use grid::{NOISE, Steps, Tolerance, TrialResult};
pub(crate) use paths::Paths;
pub(crate) use reweighted::{Reweighted, SmoothLikelihood};
pub(crate) use stepwise::Stepwise;
