//! What a front end hears of the work, and what it may say back.

use std::fmt;

use rootward_core::job::{Digest, FilterJob, Job};
use serde::Serialize;

use crate::error::{Result, plain_wording};

/// Hears notes and progress, on any thread, and can cancel. Every method may be left out.
///
/// ```
/// use rootward_engine::{Data, ErrorKind, Input, Observer, Spec};
///
/// struct Impatient;
///
/// impl Observer for Impatient {
///     fn is_cancelled(&self) -> bool {
///         true
///     }
/// }
///
/// let (tree, traits) = (Input::bytes("tree", "(a:1,b:1,c:1);"), Input::bytes("traits", "name,x\na,1\nb,2\nc,4\n"));
/// let data = Data { tree: Some(tree), traits: Some(traits), ..Data::default() };
/// assert_eq!(rootward_engine::sample(&Spec::default(), &data, &Impatient).unwrap_err().kind(), ErrorKind::Cancelled);
/// assert_eq!(rootward_engine::fit(&Spec::default(), &data, &Impatient).unwrap_err().kind(), ErrorKind::Cancelled);
/// ```
pub trait Observer: Sync {
    /// Something to know beside the result. It comes once, however many trees or columns it holds for.
    fn note(&self, _text: &str) {}

    /// How far the longest part of the work is; `None` when that has ended.
    fn progress(&self, _progress: Option<Progress<'_>>) {}

    /// Is asked often. Once it is true, the work ends with [`ErrorKind::Cancelled`](crate::ErrorKind).
    fn is_cancelled(&self) -> bool {
        false
    }

    /// How notes and results name a `field`, with or without a `value`.
    fn word(&self, field: &str, value: Option<&str>) -> String {
        plain_wording(field, value)
    }

    /// Where the job of [`sample`](crate::sample) or [`filter`](crate::filter) is to run too.
    fn board(&self) -> Option<&dyn Board> {
        None
    }
}

impl Observer for () {}

/// So much of so much work is done. The total may grow.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Steps, climbs, trees, columns or tracks.
    pub done: u64,
    /// Likewise.
    pub total: u64,
    /// How near the chains are to their goal, if that has changed.
    pub status: Option<&'a str>,
}

/// A job in its precision.
#[derive(Clone, Copy, Debug)]
pub enum AnyJob<'a> {
    /// In `f32`.
    Single(Job<'a, f32>),
    /// In `f64`.
    Double(Job<'a, f64>),
}

/// Likewise a job of [`filter`](crate::filter).
#[derive(Clone, Copy, Debug)]
pub enum AnyFilterJob<'a> {
    /// In `f32`.
    Single(FilterJob<'a, f32>),
    /// In `f64`.
    Double(FilterJob<'a, f64>),
}

/// Something else that runs a job, or keeps it.
pub trait Board {
    /// Is shown the `job` before any work, and afterwards with the `digest` that it gave here.
    fn take(&self, job: AnyJob<'_>, digest: Option<Digest>) -> Result<Option<Device>>;

    /// The same for a filter, whose job has no readings at first. By default it does nothing.
    fn take_filter(&self, _job: AnyFilterJob<'_>, _digest: Option<Digest>) -> Result<Option<Device>> {
        Ok(None)
    }
}

/// What a run took on a board.
#[derive(Clone, Debug, Serialize)]
pub struct Device {
    /// Its name.
    pub board: String,
    /// Whether it ran in QEMU.
    pub emulated: bool,
    /// Of the draws that it made.
    pub digest: String,
    /// The image and the job.
    pub flash_bytes: u64,
    /// The job alone.
    pub job_bytes: u64,
    /// Static RAM, which holds the arena. The stack comes on top.
    pub ram_bytes: u64,
    /// The deepest that the stack went.
    pub stack_bytes: u64,
    /// The mean over the steps after warm-up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions_per_step: Option<u64>,
    /// The most that one of them took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_instructions: Option<u64>,
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { board, flash_bytes, ram_bytes, stack_bytes, .. } = self;
        let place = if self.emulated { " in QEMU" } else { "" };
        write!(
            f,
            "the same digest on {board}{place}: {flash_bytes} bytes of flash, {ram_bytes} of static RAM, {stack_bytes} of stack"
        )?;
        self.instructions_per_step.map_or(Ok(()), |count| write!(f, ", {count} instructions a step"))
    }
}
