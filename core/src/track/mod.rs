//! Gaussian particle tracks, described by their mean squared displacement.
//!
//! A [`Curve`] gives the MSD of one axis. A [`Camera`] adds motion blur and localisation noise, and
//! so fixes the covariance of what is [`Recorded`]. [`Tracks`] gives the likelihood: all tracks
//! share one [`Levinson`] recursion, so a complete track costs the square of its length in time,
//! and only its length in scratch. A Brownian track costs only its length in time too.
//!
//! The likelihood reads the curve from a table of its autocovariances. Its gradient is found by
//! that table and by the mean, whatever the curve, and is then pulled back to the curve's parameters.

mod batch;
mod blur;
mod brownian;
mod confined;
mod curve;
mod curves;
mod data;
mod derivative;
mod filled;
mod levinson;
mod likelihood;
mod power_law;
mod sparse;
mod spline;
pub(crate) mod switching;
mod table;
mod triangle;

pub(crate) use batch::{Adjoint, Batch, Law, MOST_TRACKS};
pub(crate) use brownian::Brownian;
pub use confined::Confined;
pub use curve::{Camera, Curve, Recorded};
pub(crate) use curves::PreparedHeuristic;
pub use curves::{DiscreteRouse, TwoLocusHeuristic, TwoLocusRouse};
pub use data::{Head, Storage, Tracks};
pub(crate) use derivative::{Derivatives, Differentiable};
pub use levinson::Levinson;
pub use likelihood::Term;
pub use power_law::PowerLaw;
pub use spline::{MOST_KNOTS, Spline};
pub use switching::{MOST_SEQUENCES, MOST_STATES};
pub(crate) use table::Layout;
