//! Named models. Each declares its parameters, and gives a likelihood of their values.
//!
//! A family is a folder, whose `format.rs` makes it a part of jobs, and a line in `any.rs`.

mod any;
pub mod augmented;
pub mod character;
mod declaration;
mod dimension;
mod family;
pub mod gaussian;
pub mod guided;
pub mod series;
pub mod tracks;

pub use any::{Likelihood, Model};
pub use declaration::{Declaration, Quantity, Shape, Span};
pub use dimension::{AtDimension, MOST_CORRELATED, at_dimension};
