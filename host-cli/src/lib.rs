//! The desktop side of Rootward: files in, job, results out.

pub mod input;
