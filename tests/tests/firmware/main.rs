//! The firmware, in emulators and against probe-rs. `.ci/run` installs the tools that this needs,
//! and `.ci/release` those of the ignored tests.

mod chips;
mod digests;
mod failures;
mod filter;
mod footprint;
mod probe;
mod programs;
mod registers;

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use rootward_tests::{Desk, checkout, finish, number};
use serde_json::Value;

/// The board's report, once its digest has been held against that of the desktop's own run, its stack against
/// what the fit check allows for, and the registers that it touched against the manual's list.
fn on_board(desk: &Desk, board: &str, line: &str, status: i32) -> Value {
    let trace = desk.path("trace.log");
    let traced =
        format!("exec qemu-system-arm \"$@\" -d 'trace:memory_region_ops_*' -D '{}'", trace.display());
    let line = format!("{line} --board {board} --emulate");
    let device = device_of(&mut with_tool(desk, "qemu-system-arm", &traced, &line), status);
    registers::assert_listed(board, registers::in_trace(&desk.read("trace.log")));
    std::fs::remove_file(trace).unwrap();
    device
}

/// The report on the board of `command`, once its digest and its stack have been checked.
fn device_of(command: &mut Command, status: i32) -> Value {
    let Output { stdout, stderr, .. } = finish(command.arg("--json"), status);
    let mut result: Value = serde_json::from_slice(&stdout).unwrap();
    assert!(result["digest"].is_string());
    assert_eq!(result["device"]["digest"], result["digest"], "{command:?}");
    let said = String::from_utf8(stderr).unwrap();
    let allowed = said.split_once(" bytes of stack").unwrap().0.rsplit_once(' ').unwrap().1;
    let stack = number(&result["device"]["stack_bytes"]);
    assert!(stack <= allowed.parse().unwrap(), "{command:?} took {stack} bytes of stack, not {allowed}");
    result["device"].take()
}

fn boards() -> toml::Table {
    std::fs::read_to_string(checkout().join("host-cli/boards.toml")).unwrap().parse().unwrap()
}

fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output
}

/// `cargo build` for `target`. If that is not installed, its `library` is built from source.
fn cargo_build(target: &str, library: &str) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--locked", "--target", target]);
    let sysroot =
        String::from_utf8(succeed(Command::new("rustc").args(["--print", "sysroot"])).stdout).unwrap();
    if !std::path::Path::new(sysroot.trim()).join("lib/rustlib").join(target).exists() {
        cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_UNSTABLE_BUILD_STD", library);
    }
    cargo
}

/// Builds one program of the firmware crate for a real `board`, and returns its image.
fn build(board: &str, program: &str, features: &str) -> Vec<u8> {
    let (folder, target) =
        (checkout().join("firmware"), boards()[board]["target"].as_str().unwrap().to_owned());
    // The command line takes the same lock, since all builds write the same files.
    std::fs::create_dir_all(folder.join("target")).unwrap();
    let lock = std::fs::File::create(folder.join("target/build.lock")).unwrap();
    lock.lock().unwrap();
    let mut cargo = cargo_build(&target, "core");
    cargo.current_dir(&folder).env("ROOTWARD_BOARD", board).args(["--release", "--no-default-features"]);
    cargo.args(["--bin", program, "--features", features]);
    succeed(&mut cargo);
    std::fs::read(folder.join("target").join(target).join("release").join(program)).unwrap()
}

/// `line`, with a shell `script` in place of the program `tool`.
fn with_tool(desk: &Desk, tool: &str, script: &str, line: &str) -> Command {
    let path = desk
        .write(tool, format!("#!/bin/sh\n[ \"$1\" = --version ] && exit\nPATH=\"${{PATH#*:}}\"\n{script}\n"))
        .path(tool);
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    with_own_tools(desk, line)
}

/// `line`, which finds the programs in the desk's folder before any other.
fn with_own_tools(desk: &Desk, line: &str) -> Command {
    let mut command = desk.command(line);
    command.env("PATH", format!("{}:{}", desk.path("").display(), std::env::var("PATH").unwrap()));
    command
}
