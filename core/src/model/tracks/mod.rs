//! Particle tracks, as a mixture of populations in one or more conditions.
//!
//! A [`TrackModel`] names the curve and the shapes of its parameters. With [`TrackData`] it gives a
//! [`TrackLikelihood`].

mod condition;
mod curve_kind;
mod format;
mod likelihood;
mod mixture;
mod track_model;

pub use curve_kind::CurveKind;
pub use likelihood::{TrackData, TrackLikelihood};
pub use track_model::{Scope, TrackModel};
