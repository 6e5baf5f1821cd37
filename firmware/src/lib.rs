//! What every program here needs of its board: a boot block, a start, a log, a clock, memory, and an end.

#![no_std]

mod boot;
pub mod clock;
pub mod memory;
#[cfg(feature = "proof")]
mod proof;
mod registers;
#[cfg(any(feature = "f32", feature = "f64"))]
pub mod report;
pub mod runtime;
mod startup;
