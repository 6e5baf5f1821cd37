//! What is asked of probe-rs, and what is made of its answers.

use std::path::Path;
use std::process::Command;

use super::session::{IMAGE, JOB};
use super::tools::PROBE_RS;
use super::{Board, Deployment};
use rootward_engine::{Error, Result};

/// Earlier releases drop each log message that they read in two pieces.
const OLDEST: [u32; 2] = [0, 28];
/// How probe-rs ends its report of a chip that it could open only by erasing it.
const LOCKED: &str = "lacked the permission to do so: erase_all";

/// Checks that probe-rs is there, and new enough.
pub(super) fn require() -> Result<()> {
    let said = PROBE_RS.require()?;
    let version = said.split_whitespace().nth(1).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    match numbers.first_chunk() {
        Some(&found) if found < OLDEST => Err(Error::other(
            format_args!("probe-rs {version} loses messages of the log, and so draws"),
            format_args!(
                "Install {}.{} or later with `cargo install --locked probe-rs-tools`.",
                OLDEST[0], OLDEST[1]
            ),
        )),
        _ => Ok(()),
    }
}

impl Deployment {
    /// Writes the job in `folder` into flash, and returns the command that writes and runs the image.
    pub(super) fn flash(&self, folder: &Path) -> Result<Command> {
        let mut download = command("download", &self.board);
        // Only here: a second erasure would take the job with it.
        download.current_dir(folder).args(self.allow_erase_all.then_some("--allow-erase-all"));
        let address = format!("{:#x}", self.board.job_region().origin);
        download.args(["--binary-format", "bin", "--base-address", &address, JOB]);
        PROBE_RS.output(&mut download).map_err(|error| explain_lock(&self.board, error))?;
        let mut run = command("run", &self.board);
        // The backtrace also shows where a silent board hangs.
        run.args(["--log-format", "{s}", "--always-print-stacktrace", IMAGE]);
        Ok(run)
    }
}

fn command(verb: &str, board: &Board) -> Command {
    let mut command = PROBE_RS.command();
    // A variable that was set for some other work is no consent to erase this chip.
    command.env_remove("PROBE_RS_ALLOW_ERASE_ALL").env("PROBE_RS_COLOR", "0");
    command.args([verb, "--chip", &board.chip]);
    command
}

/// `error`, unless it quotes probe-rs on a locked chip.
pub(super) fn explain_lock(board: &Board, error: Error) -> Error {
    if !error.to_string().contains(LOCKED) {
        return error;
    }
    Error::other(
        format_args!("the chip of {} is locked, and only erasing all of it unlocks it", board.name),
        "To allow that, add --allow-erase-all. Its program, bootloader, keys and settings are then lost for good.",
    )
}
