//! Starting the firmware, and following its log.

use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use indicatif::ProgressBar;
use rootward_core::job::Digest;

use super::running::Running;
use super::tools::{PROBE_RS, QEMU};
use super::{Board, Deployment, Firmware, Payload, probe};
use rootward_engine::{Error, Result};

pub(super) const IMAGE: &str = "image.elf";
pub(super) const JOB: &str = "job.bin";

/// The firmware's last line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Finished {
    pub(super) digest: Digest,
    /// That of the draws which came before it.
    pub(super) received: Digest,
    pub(super) stack_bytes: u64,
    /// The steps after warm-up, and the clock ticks that they took.
    pub(super) steps: u64,
    pub(super) ticks: u64,
    /// Those of the longest.
    pub(super) most_ticks: Option<u64>,
}

/// Why a log ended without that line.
enum Failure {
    Silence,
    /// The tool ended.
    Closed,
    /// This line came instead.
    Line(String),
}

impl Deployment {
    pub(super) fn session(&self, firmware: &Firmware, payload: &Payload) -> Result<Finished> {
        // The tools run in this folder, so no path of the user's passes through their option syntax.
        let folder = tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), &error))?;
        for (name, bytes) in [(IMAGE, &firmware.elf), (JOB, &payload.bytes)] {
            std::fs::write(folder.path().join(name), bytes)
                .map_err(|error| Error::writing(folder.path(), &error))?;
        }
        let mut command = if self.emulate { qemu(&self.board) } else { self.flash(folder.path())? };
        let running = Running::start(command.current_dir(folder.path()), firmware, self.emulate)?;
        let outcome = self.follow(&running.lines, payload);
        let rest = running.end();
        outcome.map_err(|failure| probe::explain_lock(&self.board, self.explain(failure, &rest, payload)))
    }

    fn follow(&self, lines: &Receiver<String>, payload: &Payload) -> std::result::Result<Finished, Failure> {
        let progress =
            ProgressBar::new(payload.chains.into()).with_finish(indicatif::ProgressFinish::AndClear);
        let (mut chain, mut received) = (Digest::new(), Digest::new());
        loop {
            let line = lines.recv_timeout(self.patience).map_err(|error| match error {
                RecvTimeoutError::Timeout => Failure::Silence,
                RecvTimeoutError::Disconnected => Failure::Closed,
            })?;
            match line.split_once(' ') {
                Some(("busy", _)) => {}
                Some(("value", bits)) if let Ok(bits) = u64::from_str_radix(bits, 16) => {
                    chain.add_bytes(&bits.to_le_bytes()[..payload.value_bytes])
                }
                Some(("chain", _)) => {
                    received.add_chain(std::mem::take(&mut chain));
                    progress.inc(1);
                }
                Some(("done", fields)) if let Some(finished) = Finished::parse(fields, received) => {
                    return Ok(finished);
                }
                _ => return Err(Failure::Line(line)),
            }
        }
    }

    /// `rest` is all that the tool said after the `failure`, such as a backtrace.
    fn explain(&self, failure: Failure, rest: &[String], payload: &Payload) -> Error {
        let name = &self.board.name;
        let said = rest.iter().filter(|line| !line.starts_with("value ")).flat_map(|line| ["\n", line]);
        let said: String = said.collect();
        match failure {
            Failure::Silence => Error::other(
                format_args!("{name} has been silent for {} seconds{said}", self.patience.as_secs()),
                "It may hang. If one step of this job can take so long, raise --patience.",
            ),
            Failure::Closed => Error::other(
                format_args!("{name} stopped without a result{said}"),
                match self.emulate {
                    _ if said.contains("Lockup") || said.contains("locked up") => {
                        "A lockup is usually a stack that overflowed: use a larger board."
                    }
                    true => QEMU.advice,
                    false => PROBE_RS.advice,
                },
            ),
            Failure::Line(line) if line.starts_with("refused ") => Error::input(
                format_args!("{name} {line}"),
                format_args!("Its image needs {}.", payload.build.needs()),
            ),
            Failure::Line(line) => Error::other(
                format_args!("{name} reports: {line}{said}"),
                "If its stack overflowed, use a larger board. Otherwise please report this, with the command.",
            ),
        }
    }
}

fn qemu(board: &Board) -> Command {
    let mut qemu = QEMU.command();
    qemu.args(["-M", &board.emulator.machine, "-nographic", "-monitor", "none", "-serial", "none"]);
    qemu.args(&board.emulator.options);
    qemu.args(["-icount", "shift=0", "-semihosting-config", "enable=on,target=native", "-kernel", IMAGE]);
    qemu.args(["-device", &format!("loader,file={JOB},addr={:#x},force-raw=on", board.job_region().origin)]);
    qemu
}

impl Finished {
    fn parse(fields: &str, received: Digest) -> Option<Self> {
        let field =
            |name: &str| fields.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
        let count = |name| field(name)?.parse().ok();
        let digest = Digest(u64::from_str_radix(field("digest")?, 16).ok()?);
        let (stack_bytes, steps, ticks) = (count("stack")?, count("steps")?, count("ticks")?);
        Some(Self { digest, received, stack_bytes, steps, ticks, most_ticks: count("most") })
    }
}
