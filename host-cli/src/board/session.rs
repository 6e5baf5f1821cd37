//! Starting the firmware, and following its log.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use defmt_decoder::{DecodeError, Table};
use indicatif::ProgressBar;
use rootward_core::job::Digest;

use super::tools::{PROBE_RS, QEMU};
use super::{Board, Deployment, Firmware, Payload};
use rootward_engine::{Error, Result};

const IMAGE: &str = "image.elf";
const JOB: &str = "job.bin";

/// The firmware's last line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Finished {
    pub(super) digest: Digest,
    /// That of the draws which came before it.
    pub(super) received: Digest,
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

impl Deployment {
    pub(super) fn session(&self, firmware: &Firmware, payload: &Payload) -> Result<Finished> {
        let (board, chains) = (&self.board, payload.chains);
        // The tools run in this folder, so no path of the user's passes through their option syntax.
        let folder = tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), &error))?;
        for (name, bytes) in [(IMAGE, &firmware.elf), (JOB, &payload.bytes)] {
            std::fs::write(folder.path().join(name), bytes)
                .map_err(|error| Error::writing(folder.path(), &error))?;
        }
        let (tool, mut command) =
            if self.emulate { (QEMU, qemu(board)) } else { (PROBE_RS, flash(board, folder.path())?) };
        command.current_dir(folder.path()).stdin(Stdio::null()).stdout(Stdio::piped());
        let mut running = Running(command.spawn().map_err(|error| tool.failure(error))?);
        let lines = follow(running.0.stdout.take().expect("it is piped"), firmware, self.emulate)?;

        let progress = ProgressBar::new(chains.into()).with_finish(indicatif::ProgressFinish::AndClear);
        let (mut chain, mut received) = (Digest::new(), Digest::new());
        loop {
            let line = lines.recv_timeout(self.patience).map_err(|error| match error {
                RecvTimeoutError::Timeout => Error::other(
                    format_args!("{} has been silent for {} seconds", board.name, self.patience.as_secs()),
                    "It may hang. If one step of this job can take so long, raise --patience.",
                ),
                RecvTimeoutError::Disconnected => {
                    Error::other(format_args!("{} stopped without a result", board.name), tool.advice)
                }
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
                Some(("refused", _)) => {
                    let help = format!("Its image needs {}.", payload.build.needs());
                    return Err(Error::input(format_args!("{} {line}", board.name), help));
                }
                _ => {
                    let help = "Please report this, with the command.";
                    return Err(Error::other(format_args!("{} reports: {line}", board.name), help));
                }
            }
        }
    }
}

/// The firmware's lines. They are read in a thread, so that silence can end a wait for them.
fn follow(log: ChildStdout, firmware: &Firmware, is_raw: bool) -> Result<Receiver<String>> {
    let Ok(Some(table)) = Table::parse(&firmware.elf) else {
        return Err(Error::input(
            "the firmware has no defmt table",
            "Use an image that has not been stripped.",
        ));
    };
    let (sender, lines) = channel();
    std::thread::spawn(move || match is_raw {
        true => decode(&table, log).try_for_each(|line| sender.send(line)),
        false => BufReader::new(log).lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line)),
    });
    Ok(lines)
}

fn qemu(board: &Board) -> Command {
    let mut qemu = QEMU.command();
    qemu.args(["-M", &board.emulator.machine, "-nographic", "-monitor", "none", "-serial", "none"]);
    qemu.args(&board.emulator.options);
    qemu.args(["-icount", "shift=0", "-semihosting-config", "enable=on,target=native", "-kernel", IMAGE]);
    qemu.args(["-device", &format!("loader,file={JOB},addr={:#x},force-raw=on", board.job_region().origin)]);
    qemu
}

/// Writes the job into flash, and returns the command that writes and runs the image.
fn flash(board: &Board, folder: &Path) -> Result<Command> {
    let address = format!("{:#x}", board.job_region().origin);
    let mut download = PROBE_RS.command();
    download.current_dir(folder).args(["download", "--chip", &board.chip]);
    download.args(["--binary-format", "bin", "--base-address", &address, JOB]);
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
    fn parse(fields: &str, received: Digest) -> Option<Self> {
        let field =
            |name: &str| fields.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('='));
        let count = |name| field(name)?.parse().ok();
        let digest = Digest(u64::from_str_radix(field("digest")?, 16).ok()?);
        let (stack_bytes, steps, ticks) = (count("stack")?, count("steps")?, count("ticks")?);
        Some(Self { digest, received, stack_bytes, steps, ticks })
    }
}
