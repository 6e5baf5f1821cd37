//! Backward filtering, forward guiding, on trees.
//!
//! A [`Message`] is the likelihood of the data below a node, as a function of the node's state.
//! Going up, a message is pulled back along each edge's [`Transition`], and messages that meet are
//! fused; what no longer depends on the state goes into the [`Evidence`]. Going down, the message
//! below an edge guides its transition toward the data. [`LinearTree`] does both for a whole tree.
//!
//! Edges that are not linear are filtered as if they were, and [`guided`] corrects for that.
//! [`Jumps`] are the edges of a character with finitely many states, and [`Bridges`] its paths along them.

mod adjoint;
pub(crate) mod covariance;
mod evidence;
mod guide;
pub mod guided;
mod jumps;
mod kalman;
mod linear_tree;
mod message;
mod scalar;
mod trace;
mod transition;

pub(crate) use adjoint::{ScalarAdjoint, Score};
pub use evidence::Evidence;
pub(crate) use evidence::LN_TWO_PI;
pub(crate) use jumps::JumpGradient;
pub use jumps::{Bridges, Jumps};
pub(crate) use kalman::log_normal;
pub use linear_tree::LinearTree;
pub(crate) use message::swap_unless;
pub use message::{Canonical, Message};
pub(crate) use scalar::Fusion;
pub use scalar::{Blend, ScalarMessage};
pub(crate) use trace::Trace;
pub use transition::{Gaussian, Transition};
