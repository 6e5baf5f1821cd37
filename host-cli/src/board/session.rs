//! Starting the firmware, and following its log.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use defmt_decoder::{DecodeError, Table};
use indicatif::ProgressBar;
use rootward_core::job::Digest;

use super::tools::{PROBE_RS, QEMU};
use super::{Board, Firmware};
use crate::failure::{Failure, Result};

const IMAGE: &str = "image.elf";
const JOB: &str = "job.bin";

/// The firmware's last line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Finished {
    pub(super) digest: Digest,
    pub(super) stack_bytes: u64,
    /// The steps after warm-up, and the SysTick ticks that they took.
    pub(super) steps: u64,
    pub(super) ticks: u64,
}

/// A child that does not outlive its session.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // It has usually ended already, and then neither call has anything to do.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(super) fn run(
    board: &Board,
    emulate: bool,
    firmware: &Firmware,
    job: &[u8],
    chains: u32,
) -> Result<Finished> {
    // The tools run in this folder, so no path of the user's passes through their option syntax.
    let folder = tempfile::tempdir().map_err(|error| Failure::writing(&std::env::temp_dir(), &error))?;
    for (name, bytes) in [(IMAGE, firmware.elf.as_slice()), (JOB, job)] {
        std::fs::write(folder.path().join(name), bytes)
            .map_err(|error| Failure::writing(folder.path(), &error))?;
    }
    let (tool, mut command) =
        if emulate { (QEMU, qemu(board)) } else { (PROBE_RS, flash(board, folder.path())?) };
    command.current_dir(folder.path()).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut running = Running(command.spawn().map_err(|error| tool.failure(error))?);
    let log = running.0.stdout.take().expect("it is piped");

    let table = Table::parse(&firmware.elf).ok().flatten();
    let table =
        table.ok_or_else(|| Failure::other("the firmware has no defmt table", "Remove firmware/target."))?;
    let lines: Box<dyn Iterator<Item = String>> = if emulate {
        Box::new(decode(&table, log))
    } else {
        Box::new(BufReader::new(log).lines().map_while(|line| line.ok()))
    };
    let progress = ProgressBar::new(chains.into()).with_finish(indicatif::ProgressFinish::AndClear);
    for line in lines {
        match line.split_once(' ') {
            Some(("chain", _)) => progress.inc(1),
            Some(("done", fields)) if let Some(finished) = Finished::parse(fields) => return Ok(finished),
            _ => return Err(Failure::other(format_args!("{} reports: {line}", board.name), "")),
        }
    }
    Err(Failure::other(format_args!("{} stopped without a result", board.name), "See the messages above."))
}

fn qemu(board: &Board) -> Command {
    let mut qemu = QEMU.command();
    qemu.args(["-M", &board.emulator.machine, "-nographic", "-monitor", "none", "-serial", "none"]);
    qemu.args(["-icount", "shift=0", "-semihosting-config", "enable=on,target=native", "-kernel", IMAGE]);
    qemu.args(["-device", &format!("loader,file={JOB},addr={:#x},force-raw=on", board.job_region().origin)]);
    qemu
}

/// Writes the job into flash, and returns the command that writes and runs the image.
fn flash(board: &Board, folder: &Path) -> Result<Command> {
    let address = format!("{:#x}", board.job_region().origin);
    let mut download = PROBE_RS.command();
    download.current_dir(folder).args([
        "download",
        "--chip",
        &board.chip,
        "--binary-format",
        "bin",
        "--base-address",
        &address,
        JOB,
    ]);
    PROBE_RS.output(&mut download)?;
    let mut run = PROBE_RS.command();
    run.args(["run", "--chip", &board.chip, "--log-format", "{s}", IMAGE]);
    Ok(run)
}

/// The messages in a stream of defmt frames.
fn decode(table: &Table, mut frames: impl Read) -> impl Iterator<Item = String> {
    let mut decoder = table.new_stream_decoder();
    std::iter::from_fn(move || {
        loop {
            match decoder.decode() {
                Ok(frame) => return Some(frame.display_message().to_string()),
                Err(DecodeError::Malformed) => return Some("a log message that cannot be read".into()),
                Err(DecodeError::UnexpectedEof) => {}
            }
            let mut bytes = [0; 1024];
            let count = frames.read(&mut bytes).ok().filter(|&count| count > 0)?;
            decoder.received(&bytes[..count]);
        }
    })
}

impl Finished {
    fn parse(fields: &str) -> Option<Self> {
        let field =
            |name: &str| fields.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
        let count = |name| field(name)?.parse().ok();
        let digest = Digest(u64::from_str_radix(field("digest")?, 16).ok()?);
        Some(Self { digest, stack_bytes: count("stack")?, steps: count("steps")?, ticks: count("ticks")? })
    }
}
