//! The programs that boards need.

use std::process::Command;

use rootward_engine::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(super) struct Tool {
    program: &'static str,
    /// What to do if it is missing, and if it fails.
    remedy: &'static str,
    pub(super) advice: &'static str,
}

pub(super) const QEMU: Tool = Tool {
    program: "qemu-system-arm",
    remedy: "Install it with `apt install qemu-system-arm` or `brew install qemu`.",
    advice: "Check that `qemu-system-arm -M help` lists the board's machine.",
};
pub(super) const PROBE_RS: Tool = Tool {
    program: "probe-rs",
    remedy: "Install it with `cargo install --locked probe-rs-tools`; or add --emulate.",
    advice: "Connect the board through a debug probe, until `probe-rs list` shows it; or add --emulate. \
             PROBE_RS_PROBE chooses one of several.",
};
pub(super) const FLIP_LINK: Tool =
    Tool { program: "flip-link", remedy: "Install it with `cargo install --locked flip-link`.", advice: "" };
pub(super) const CARGO: Tool =
    Tool { program: "cargo", remedy: "Install Rust from https://rustup.rs.", advice: "" };
pub(super) const RUSTC: Tool = Tool { program: "rustc", ..CARGO };

impl Tool {
    pub(super) fn command(self) -> Command {
        Command::new(self.program)
    }

    /// What it says of its version. Not every tool knows --version, so it is enough that it starts.
    pub(super) fn require(self) -> Result<String> {
        let output = self.command().arg("--version").output().map_err(|error| self.failure(error))?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs `command` to its end, and returns what it printed.
    pub(super) fn output(self, command: &mut Command) -> Result<String> {
        let output = command.output().map_err(|error| self.failure(error))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::other(format!("{} failed:\n{}", self.program, said.trim_end()), self.advice));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub(super) fn failure(self, error: std::io::Error) -> Error {
        Error::other(format_args!("cannot run {}: {error}", self.program), self.remedy)
    }
}
