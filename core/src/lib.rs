//! Bayesian inference for stochastic processes on trees and along tracks, without `std`, allocation or panics.
//!
//! The same code runs on a desktop and on a Cortex-M, in `f32` or `f64`, and a seeded run gives the
//! same bits on both. Algorithms work on storage that the caller lends through an [`Arena`], and [`fixed`]
//! wraps them in types that have their own.
//!
//! Each layer uses only those above it in this list:
//!
//! | Layer | Its job |
//! |---|---|
//! | [`math`] | Scalars and vector lanes, elementary functions, small linear algebra |
//! | [`random`] | Streams keyed by seed, chain and purpose |
//! | [`infer`] | Targets, parameters and priors, Metropolis-Hastings, the online filter |
//! | [`tree`] | Topology, sweeps, and the order in which a likelihood merges subtrees |
//! | [`bffg`] | Backward filtering and forward guiding: linear, non-linear and finite-state edges |
//! | [`track`] | MSD curves, and the likelihood of Gaussian particle tracks |
//! | [`model`] | Named models, with their parameters and their fast likelihoods |
//! | [`job`] | Data, model, priors and settings as one value; its run and its digest |
//! | [`fixed`] | Trees, series, samplers and filters that own their storage |
//!
//! For firmware, start at [`fixed`]. To sample a density of your own, start at [`infer::Adaptive`]. To compute on a tree, start at
//! [`tree::Tree`] and [`bffg::LinearTree`]. For a process of your own, start at [`bffg::guided`].
//! For tracks, start at [`track::Tracks`].

#![no_std]
#![forbid(unsafe_code)]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

/// A closure that optimised builds always inline, so that it gains the instructions of its lanes.
macro_rules! inlined {
    ($($closure:tt)*) => {{
        #[cfg_attr(optimised, inline(always))]
        $($closure)*
    }};
}

mod arena;
pub mod bffg;
mod error;
pub mod fixed;
pub mod infer;
pub mod job;
#[cfg(feature = "defmt")]
mod logging;
pub mod math;
pub mod model;
mod persist;
pub mod random;
pub mod track;
pub mod tree;
mod wire;

pub use arena::Arena;
pub use error::{Error, Result};
pub use persist::{Persist, Tape};
pub use {heapless, nalgebra, rand_core};
