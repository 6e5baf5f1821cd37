//! Particle tracks, as a mixture of populations in one or more conditions.
//!
//! A [`TrackModel`] names the curve and the shapes of its parameters. With [`TrackData`] it gives a
//! [`TrackLikelihood`].

mod condition;
mod conversion;
mod curve_kind;
mod format;
mod likelihood;
mod mixture;
mod switching;
mod track_model;

pub use conversion::Conversion;
pub use curve_kind::CurveKind;
pub(super) use format::{MOTION_TAG, read_motion};
pub use likelihood::{TrackData, TrackLikelihood};
pub use track_model::{Scope, TrackModel};
