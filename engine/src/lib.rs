//! Rootward as a library: a [`Spec`] and [`Data`] go in, and a typed result comes out.
//!
//! There is a function for each verb of the command line, and a field of the `Spec` for each of its
//! options. The same data and seed give the same bits here as there. One [`Observer`] hears notes
//! and progress, and can cancel; `&()` is one that does neither.
//!
//! ```
//! use rootward_engine::{Column, Data, Input, Phylogeny, Spec};
//!
//! let names = ["", "a", "b", "c", "d"].map(String::from).to_vec();
//! let star = Phylogeny { parents: vec![0; 5], lengths: vec![0.0, 1.0, 1.0, 1.0, 1.0], names };
//! let table = [
//!     ("species".into(), Column::Text(star.names[1..].to_vec())),
//!     ("size".into(), Column::Numbers(vec![1.0, 2.0, 4.0, 5.0])),
//! ];
//! let data = Data { tree: Some(Input::tree(&star)?), traits: Some(Input::table("sizes", &table)?), ..Data::default() };
//!
//! // On a star, the estimates are the mean and the mean square about it.
//! let fit = rootward_engine::fit(&Spec::default(), &data, &())?;
//! assert!((fit.parameters["root"].estimate - 3.0).abs() < 1e-4);
//! assert!((fit.parameters["sigma2"].estimate - 2.5).abs() < 1e-4);
//!
//! // This posterior is inverse gamma with shape 5 and scale 7.
//! let spec = Spec { fix: vec!["root=3".into()], prior: vec!["sigma2=inv_gamma(3,2)".into()], ..Spec::default() };
//! let sample = rootward_engine::sample(&spec, &data, &())?;
//! let sigma2 = &sample.parameters["sigma2"];
//! assert!(sample.ending.shortfall.is_none() && (sigma2.mean - 1.75).abs() < 4.0 * sigma2.mcse);
//! # Ok::<(), rootward_engine::Error>(())
//! ```
//!
//! [`run`] takes any [`Verb`], and [`store`] keeps a run in a folder. A [`Likelihood`] serves other samplers, and a
//! [`Filter`] takes readings one at a time. The numerics are in [`rootward_core`].

mod context;
mod data;
mod error;
mod families;
pub mod inference;
pub mod lanes;
mod parameters;
pub mod read;
mod record;
mod report;
pub mod spec;
pub mod store;
pub mod synthetic;
pub mod text;
mod write;

pub use context::{AnyFilterJob, AnyJob, Board, Device, Observer, Progress};
pub use data::{Column, Data};
pub use error::{Error, ErrorKind, Result};
pub use families::{Model, Simulated, models};
pub use inference::{
    Filter, Likelihood, Outcome, compare, filter, fit, loglik, run, sample, simulate, states,
};
pub use read::{Input, Phylogeny};
pub use spec::{Spec, Verb};
