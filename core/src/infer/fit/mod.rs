//! Maximum likelihood and profile intervals, for any [`Target`](super::Target).

mod chart;
mod local;
mod objective;
mod optimiser;
mod profiler;
mod quasi_newton;

pub use chart::Chart;
pub use objective::Function;
pub use optimiser::{Candidate, Maximum, Optimiser, Search};
pub use profiler::{End, ProfileQuery, Profiler};
