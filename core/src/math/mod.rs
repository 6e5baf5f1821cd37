//! Arithmetic that gives the same bits on every machine.
//!
//! Everything above this layer computes with [`Lanes`] and [`Real`]: the five correctly rounded
//! operations, and elementary functions from `libm`, which is called from here alone.

mod eigen;
mod exponential;
mod lanes;
mod logarithm;
mod product;
mod quantile;
mod real;
mod running;
mod sine;
pub mod slices;
pub mod small;
mod sum;

pub use eigen::{SymmetricEigen, diagonalise};
pub use exponential::exp_and_growth;
pub(crate) use exponential::moderate_exp_and_growth;
pub use lanes::Lanes;
pub(crate) use logarithm::{ln, ln_1p, ln_rising_ratio, quick_ln};
pub use product::Product;
pub use quantile::{normal_probability, normal_quantile};
pub use real::Real;
pub use running::Running;
pub use sine::{cos, sin};
pub use sum::Sum;
