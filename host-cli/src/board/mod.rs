//! Running a job on a microcontroller, real or emulated.

mod build;
mod catalogue;
mod image;
mod probe;
mod running;
mod session;
mod tools;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use build::{Build, Source};
use catalogue::Board;
use clap::{Arg, ArgMatches, value_parser};
use image::Firmware;
use rootward_core::job::{Digest, FilterJob, Job, Moves};
use rootward_engine::{AnyFilterJob, AnyJob, Device};

use crate::options::option;
use crate::terminal::say;
use rootward_engine::lanes::Float;
use rootward_engine::{Error, Result};

pub(crate) fn options() -> [Arg; 7] {
    let patience = option("patience", "SECONDS", "Give up on a board that has been silent for this long");
    [
        option("board", "NAME", "Run the same job on this board too, and check that it gives the same digest").conflicts_with("each"),
        option("emulate", "", "Run the board in QEMU, not through a debug probe").requires("board"),
        option("firmware", "PATH", "A firmware image, or a checkout of Rootward in which to build one. By default the checkout this program came from").requires("board"),
        option("all_models", "", "Build an image for every model, with up to 4 correlated traits and 8 landmarks, not the smallest for this job").requires("board"),
        option("allow_erase_all", "", "If the chip is locked, erase all of it to unlock it").requires("board").conflicts_with("emulate"),
        patience.default_value("120").value_parser(value_parser!(u64).range(1..1 << 32)).requires("board"),
        option("save_job", "FILE", "Write the job into this new file, for firmware to run").conflicts_with("each"),
    ]
}

/// What is to become of the job besides its run on this machine.
pub(crate) struct Request {
    deployment: Option<Deployment>,
    /// Of a new file for it.
    path: Option<PathBuf>,
}

impl Request {
    /// Unless the options ask for nothing.
    pub(crate) fn read(matches: &ArgMatches) -> Result<Option<Self>> {
        let deployment =
            matches.get_one::<String>("board").map(|name| Deployment::choose(name, matches)).transpose()?;
        match matches.get_one::<PathBuf>("save_job").cloned() {
            Some(path) if path.exists() => Err(Error::input(
                format_args!("{} already exists", path.display()),
                "Give --save-job another name, or remove it.",
            )),
            path => Ok((deployment.is_some() || path.is_some()).then_some(Self { deployment, path })),
        }
    }

    /// `payload` is given whether the board is emulated.
    fn take_in(
        &self,
        payload: impl FnOnce(bool) -> Result<Payload>,
        digest: Option<Digest>,
    ) -> Result<Option<Device>> {
        let mut payload = payload(self.deployment.as_ref().is_some_and(|own| own.emulate))?;
        if let Some(own) = self.deployment.as_ref().filter(|own| own.all_models) {
            payload.build = payload.build.with_all_models(&own.board);
        }
        let Some(digest) = digest else {
            return self.deployment.iter().try_for_each(|own| own.check_fit(&payload)).map(|()| None);
        };
        if let Some(path) = &self.path {
            std::fs::File::create_new(path)
                .and_then(|mut file| file.write_all(&payload.bytes))
                .map_err(|error| Error::writing(path, &error))?;
        }
        self.deployment.as_ref().map(|own| own.run(&payload, digest)).transpose()
    }
}

impl rootward_engine::Board for Request {
    fn take(&self, job: AnyJob<'_>, digest: Option<Digest>) -> Result<Option<Device>> {
        match job {
            AnyJob::Single(job) => self.take_in(|emulate| Payload::of_sampler(&job, emulate), digest),
            AnyJob::Double(job) => self.take_in(|emulate| Payload::of_sampler(&job, emulate), digest),
        }
    }

    fn take_filter(&self, job: AnyFilterJob<'_>, digest: Option<Digest>) -> Result<Option<Device>> {
        match job {
            AnyFilterJob::Single(job) => self.take_in(|emulate| Payload::of_filter(&job, emulate), digest),
            AnyFilterJob::Double(job) => self.take_in(|emulate| Payload::of_filter(&job, emulate), digest),
        }
    }
}

/// A job of any kind, as a board gets it.
#[derive(Debug)]
struct Payload {
    /// What goes into flash after the image.
    bytes: Vec<u8>,
    /// The size of each number that the board sends back.
    value_bytes: usize,
    chains: u32,
    /// The image that runs it.
    build: Build,
    /// What to do if it does not fit.
    how_to_shrink: &'static str,
}

impl Payload {
    fn of_sampler<T: Float>(job: &Job<'_, T>, emulate: bool) -> Result<Self> {
        let (mut bytes, build) = (Vec::new(), Build::for_job(job, emulate));
        job.encode(&mut |piece| bytes.extend_from_slice(piece))?;
        let how_to_shrink = match job.settings.moves {
            Moves::Nuts => "Use --sampler independent, --precision f32, less data, or a larger board.",
            _ => "Use --precision f32, less data, fewer Euler steps, or a larger board.",
        };
        Ok(Self { bytes, value_bytes: size_of::<T>(), chains: job.settings.chains, build, how_to_shrink })
    }

    fn of_filter<T: Float>(job: &FilterJob<'_, T>, emulate: bool) -> Result<Self> {
        let (mut bytes, build) = (Vec::new(), Build::for_filter(job, emulate));
        job.encode(&mut |piece| bytes.extend_from_slice(piece))?;
        let how_to_shrink = "Use --precision f32, fewer --particles, a shorter series, or a larger board.";
        Ok(Self { bytes, value_bytes: size_of::<T>(), chains: 1, build, how_to_shrink })
    }
}

/// Where the user wants the job to run.
#[derive(Debug)]
struct Deployment {
    board: Board,
    emulate: bool,
    source: Source,
    all_models: bool,
    /// Whether the user consents to the erasure of a locked chip.
    allow_erase_all: bool,
    /// How long the board may be silent.
    patience: Duration,
}

impl Deployment {
    /// Checks the board's `name`, and that its tools are there, before any work is done.
    fn choose(name: &str, matches: &ArgMatches) -> Result<Self> {
        let (emulate, all_models) = (matches.get_flag("emulate"), matches.get_flag("all_models"));
        let board = if emulate { Board::named(name)?.emulated() } else { Board::named(name)? };
        if emulate { tools::QEMU.require().map(drop) } else { probe::require() }?;
        let source = Source::find(matches.get_one("firmware").map(PathBuf::as_path), &board, emulate)?;
        let patience = Duration::from_secs(*matches.get_one("patience").expect("it has a default"));
        let allow_erase_all = matches.get_flag("allow_erase_all");
        Ok(Self { board, emulate, source, all_models, allow_erase_all, patience })
    }

    /// Refuses a job that is too large for the board.
    fn check_fit(&self, payload: &Payload) -> Result<()> {
        self.check_fit_beside(payload.build.static_bytes(), payload)
    }

    /// The same, for an image that has `static_bytes` of data in RAM.
    fn check_fit_beside(&self, static_bytes: u64, payload: &Payload) -> Result<()> {
        let flash = ("flash", payload.bytes.len() as u64, self.board.job_region().length);
        let ram = ("RAM", static_bytes + payload.build.stack_bytes(), self.board.ram.length);
        let name = &self.board.name;
        match [flash, ram].into_iter().find(|(_, needed, available)| needed > available) {
            Some((memory, needed, available)) => Err(Error::input(
                format_args!("the job needs {needed} bytes of {memory}, and {name} has {available} for it"),
                payload.how_to_shrink,
            )),
            None => Ok(()),
        }
    }

    /// Runs the job on the board. Its draws must arrive, and have the `expected` digest.
    fn run(&self, payload: &Payload, expected: Digest) -> Result<Device> {
        self.check_fit(payload)?;
        let (Self { board, emulate, .. }, bytes) = (self, &payload.bytes);
        let firmware = match &self.source {
            Source::Image(image) => image.clone(),
            Source::Checkout(folder) => payload.build.run(board, folder)?,
        };
        // An image that the user named can have a larger arena than the job needs.
        self.check_fit_beside(firmware.ram_bytes, payload)?;
        say(format_args!(
            "Running the job on {}, where it takes at most {} bytes of stack.",
            board.name,
            payload.build.stack_bytes()
        ));
        let result = self.session(&firmware, payload)?;
        if [result.digest, result.received] != [expected; 2] {
            return Err(Error::other(
                format_args!(
                    "{} gave the digest {} and draws that have {}, but this machine {expected}",
                    board.name, result.digest, result.received
                ),
                "Check that the firmware is the version of this program. If it is, please report this.",
            ));
        }
        // Emulated, an instruction takes a nanosecond.
        let instructions = |ticks: u64| ticks * 1000 / u64::from(board.emulator.clock_mhz);
        Ok(Device {
            board: board.name.clone(),
            emulated: *emulate,
            digest: result.digest.to_string(),
            flash_bytes: firmware.flash_bytes + bytes.len() as u64,
            job_bytes: bytes.len() as u64,
            ram_bytes: firmware.ram_bytes,
            stack_bytes: result.stack_bytes,
            instructions_per_step: instructions(result.ticks).checked_div(result.steps).filter(|_| *emulate),
            most_instructions: result.most_ticks.map(instructions).filter(|_| *emulate),
        })
    }
}
