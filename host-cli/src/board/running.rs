//! The emulator or probe-rs while it runs the firmware: its lines, and its end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use defmt_decoder::{DecodeError, Table};

use super::Firmware;
use super::tools::{PROBE_RS, QEMU};
use rootward_engine::{Error, Result};

/// How long probe-rs gets to read a backtrace and to let go of the chip. It usually takes under a second.
const GRACE: Duration = Duration::from_secs(10);

/// A tool that does not outlive its session.
pub(super) struct Running {
    child: Child,
    emulate: bool,
    /// The firmware's lines, and those that probe-rs prints among them. A thread reads them, so that
    /// silence can end a wait.
    pub(super) lines: Receiver<String>,
    /// The tool's standard error.
    complaints: File,
}

impl Running {
    pub(super) fn start(command: &mut Command, firmware: &Firmware, emulate: bool) -> Result<Self> {
        let Ok(Some(table)) = Table::parse(&firmware.elf) else {
            return Err(Error::input(
                "the firmware has no defmt table",
                "Use an image that has not been stripped.",
            ));
        };
        let unwritable = |error| Error::writing(&std::env::temp_dir(), &error);
        let complaints = tempfile::tempfile().map_err(unwritable)?;
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(complaints.try_clone().map_err(unwritable)?);
        let mut child =
            command.spawn().map_err(|error| if emulate { QEMU } else { PROBE_RS }.failure(error))?;
        let (log, (sender, lines)) = (child.stdout.take().expect("it is piped"), channel());
        std::thread::spawn(move || match emulate {
            true => decode(&table, log).try_for_each(|line| sender.send(line)),
            false => {
                BufReader::new(log).lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line))
            }
        });
        Ok(Self { child, emulate, lines, complaints })
    }

    /// Ends the tool, and returns the lines that nobody has read, with its standard error after them.
    ///
    /// probe-rs is first asked, as by Ctrl-C. Killed, it would leave the chip set to halt at its next reset.
    pub(super) fn end(mut self) -> Vec<String> {
        let mut rest = Vec::new();
        if !self.emulate {
            self.interrupt();
            let deadline = Instant::now() + GRACE;
            let next = || self.lines.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok();
            rest.extend(std::iter::from_fn(next));
        }
        // It has usually ended by now, and then neither call has anything to do.
        _ = self.child.kill();
        _ = self.child.wait();
        if self.complaints.rewind().is_ok() {
            rest.extend(BufReader::new(&self.complaints).lines().map_while(io::Result::ok));
        }
        rest
    }

    /// Elsewhere probe-rs can only be given the time to end by itself, as it does when the firmware ends.
    fn interrupt(&self) {
        // SAFETY: the call touches no memory, and the child has not been waited for, so the id is still its own.
        #[cfg(unix)]
        unsafe {
            libc::kill(self.child.id().cast_signed(), libc::SIGINT)
        };
    }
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
