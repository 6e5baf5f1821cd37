//! What the Python and the R package share: keywords become a specification, the work runs where it can be
//! watched and stopped, and results become plain values and tables. Their tests are the tests of this crate.

mod answer;
mod frame;
mod inputs;
mod request;
mod tables;
mod watch;

pub use answer::{Answer, Array};
/// What JSON holds, but with infinities and NaN.
pub use ciborium::Value;
pub use frame::{Cells, Frame};
pub use inputs::{column_of, tip_names};
pub use request::{Request, describe, keywords};
pub use watch::{Mute, News, Step, watch};
