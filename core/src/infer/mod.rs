//! Inference for any log density. This layer knows no tree and no track.
//!
//! A [`Target`] is a log density. [`Parameters`] describes priors, bounds, fixed and tied values,
//! and [`Posterior`] joins them to a likelihood, on unconstrained coordinates. A [`Chain`] makes
//! one Metropolis-Hastings step a call with any [`Proposal`]; [`Adaptive`] needs no tuning, nor
//! does [`Nuts`], which follows gradients and suits targets that are large or far from normal.
//! Where the density also depends on [`Latent`] innovations, [`Pcn`] moves them between the steps.
//! An [`Optimiser`] finds the maximum of a likelihood, and a [`Profiler`] intervals around it.
//! [`Online`] keeps a posterior up to date as readings arrive.

mod adaptive;
mod augmentation;
mod batch;
mod chain;
mod coordinates;
mod covariance;
mod fit;
mod frame;
mod gradient;
mod latent;
mod linearisation;
mod mixture;
mod newton;
mod nuts;
pub(crate) mod online;
mod parameter;
mod parameters;
mod pcn;
mod posterior;
mod prior;
mod probe;
mod proposal;
mod shear;
mod step_size;
mod target;
mod tries;
mod vectorized;
mod walk;
mod warp;

pub use adaptive::Adaptive;
pub use augmentation::{Augmentation, Position};
pub use chain::{Chain, Schedule, Start};
pub use coordinates::Coordinates;
pub use covariance::{Covariance, symmetric_index};
pub use fit::{Candidate, Chart, End, Function, Maximum, Optimiser, ProfileQuery, Profiler, Search};
pub use latent::{Latent, TRIES, Tries};
pub use mixture::MixtureMean;
pub use nuts::Nuts;
pub use online::{Estimate, Filters, MOST_ONLINE, Online, OnlineSettings, Recursion, Widths};
pub use parameter::Parameter;
pub use parameters::Parameters;
pub use pcn::Pcn;
pub use posterior::Posterior;
pub use prior::{Prior, Scale};
pub use proposal::{Context, Move, Outcome, Proposal, Tally, WarmUp};
pub use shear::{Bend, Shear};
pub use target::{FnTarget, Target};
pub use vectorized::{LaneDensity, Vectorized};
pub(crate) use vectorized::{fill_lanes, read_densities};
pub use walk::RandomWalk;
pub use warp::Warp;
