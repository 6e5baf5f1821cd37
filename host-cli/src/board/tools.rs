//! The programs that boards need.

use std::process::Command;

use crate::failure::{Failure, Result};

#[derive(Clone, Copy, Debug)]
pub(super) struct Tool {
    program: &'static str,
    remedy: &'static str,
}

pub(super) const QEMU: Tool = Tool {
    program: "qemu-system-arm",
    remedy: "Install it with `apt install qemu-system-arm` or `brew install qemu`.",
};
pub(super) const PROBE_RS: Tool = Tool {
    program: "probe-rs",
    remedy: "Install it with `cargo install --locked probe-rs-tools`, and connect a probe; or add --emulate.",
};
pub(super) const CARGO: Tool = Tool { program: "cargo", remedy: "Install Rust from https://rustup.rs." };
pub(super) const RUSTC: Tool = Tool { program: "rustc", ..CARGO };

impl Tool {
    pub(super) fn command(self) -> Command {
        Command::new(self.program)
    }

    pub(super) fn require(self) -> Result<()> {
        self.output(self.command().arg("--version")).map(drop)
    }

    /// Runs `command` to its end, and returns what it printed.
    pub(super) fn output(self, command: &mut Command) -> Result<String> {
        let output = command.output().map_err(|error| self.failure(error))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Failure::other(format_args!("{} failed:\n{}", self.program, said.trim_end()), ""));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub(super) fn failure(self, error: std::io::Error) -> Failure {
        Failure::other(format_args!("cannot run {}: {error}", self.program), self.remedy)
    }
}
