//! Named models. Each declares its parameters, and gives a likelihood of their values.

mod declaration;
mod dimension;
pub mod gaussian;

pub use declaration::{Declaration, Quantity, Shape, Span};
pub use dimension::{AtDimension, MOST_CORRELATED, at_dimension};
