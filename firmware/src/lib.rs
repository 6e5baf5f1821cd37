//! What every program here needs of its board: a boot block, a start, a log, a clock, memory, and an end.

#![no_std]

mod boot;
pub mod clock;
pub mod memory;
mod registers;
pub mod runtime;
#[cfg(not(feature = "proof"))]
mod startup;
