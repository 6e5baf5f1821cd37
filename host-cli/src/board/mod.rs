//! Running a job on a microcontroller, real or emulated.

mod catalogue;
mod firmware;
mod session;
mod tools;

use std::fmt;
use std::path::PathBuf;

use catalogue::Board;
use firmware::{Build, Firmware};
use rootward_core::job::{Digest, Job};
use serde::Serialize;

use crate::cli::BoardArgs;
use crate::failure::{Failure, Result};
use crate::lanes::Precision;

/// Where the user wants the job to run.
#[derive(Debug)]
pub(crate) struct Deployment {
    board: Board,
    emulate: bool,
    sources: PathBuf,
}

/// What a run took on the board.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Device {
    board: String,
    emulated: bool,
    digest: String,
    /// The image and the job.
    flash_bytes: u64,
    job_bytes: u64,
    /// Static RAM, which holds the arena. The stack comes on top.
    ram_bytes: u64,
    /// The deepest that the stack went.
    stack_bytes: u64,
    /// The mean over the steps after warm-up.
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions_per_step: Option<u64>,
}

impl Deployment {
    /// Checks the board's name, and that its tools are there, before any work is done.
    pub(crate) fn choose(args: &BoardArgs) -> Result<Option<Self>> {
        let Some(name) = &args.board else { return Ok(None) };
        let (board, sources) = (Board::named(name)?, firmware::sources(args.firmware.as_deref())?);
        if args.emulate { tools::QEMU } else { tools::PROBE_RS }.require()?;
        Ok(Some(Self { board, emulate: args.emulate, sources }))
    }

    /// Refuses a job that is too large for the board.
    pub(crate) fn check_fit<T: Precision>(&self, job: &Job<'_, T>) -> Result<()> {
        let flash = ("flash", encode(job)?.len() as u64, self.board.job_region().length);
        let ram = ("RAM", Build::for_job(job, self.emulate).least_ram(), self.board.ram.length);
        match [flash, ram].into_iter().find(|(_, needed, available)| needed > available) {
            Some((memory, needed, available)) => Err(Failure::input(
                format_args!(
                    "the job needs {needed} bytes of {memory}, and {} has {available} for it",
                    self.board.name
                ),
                "Use --precision f32, less data, or a larger board.",
            )),
            None => Ok(()),
        }
    }

    /// Builds the smallest firmware for `job`, and runs it. It must arrive at the `expected` digest.
    pub(crate) fn run<T: Precision>(&self, job: &Job<'_, T>, expected: Digest) -> Result<Device> {
        self.check_fit(job)?;
        let (Self { board, emulate, sources }, bytes) = (self, encode(job)?);
        let firmware = Build::for_job(job, *emulate).run(board, sources)?;
        let result = session::run(board, *emulate, &firmware, &bytes, job.settings.chains)?;
        if result.digest != expected {
            return Err(Failure::other(
                format_args!("{} gave the digest {}, and this machine {expected}", board.name, result.digest),
                "Check that the firmware's checkout is the version of this program. If it is, please report this.",
            ));
        }
        // Emulated, an instruction takes a nanosecond.
        let instructions = result.ticks * 1000 / u64::from(board.emulator.clock_mhz);
        Ok(Device {
            board: board.name.clone(),
            emulated: *emulate,
            digest: result.digest.to_string(),
            flash_bytes: firmware.flash_bytes + bytes.len() as u64,
            job_bytes: bytes.len() as u64,
            ram_bytes: firmware.ram_bytes,
            stack_bytes: result.stack_bytes,
            instructions_per_step: instructions.checked_div(result.steps).filter(|_| *emulate),
        })
    }
}

fn encode<T: Precision>(job: &Job<'_, T>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    job.encode(&mut |piece| bytes.extend_from_slice(piece))?;
    Ok(bytes)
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
