//! Writes the memory map of the board `ROOTWARD_BOARD`, or with `ROOTWARD_EMULATED` of its emulator,
//! and the size `ROOTWARD_ARENA_BYTES`. Chooses the chip's boot block and its startup.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const BOARDS: &str = "../host-cli/boards.toml";
const DEFAULT_ARENA_BYTES: usize = 2048;

fn main() -> Result<(), Box<dyn Error>> {
    let (out, name) = (PathBuf::from(env::var("OUT_DIR")?), env::var("ROOTWARD_BOARD")?);
    let boards: toml::Table = fs::read_to_string(BOARDS)?.parse()?;
    let board = boards.get(&name).ok_or(format!("{BOARDS} has no board {name}"))?;
    let number = |path: &[&str]| {
        let value = path.iter().try_fold(board, |value, key| value.get(key));
        value.and_then(toml::Value::as_integer).ok_or(format!("{name} lacks {}", path.join(".")))
    };
    let emulated = env::var("ROOTWARD_EMULATED").is_ok_and(|value| !value.is_empty());
    let origin = |memory: &str| {
        let moved = number(&["emulator", &format!("{memory}_origin")]).ok().filter(|_| emulated);
        moved.map_or_else(|| number(&[memory, "origin"]), Ok)
    };
    // The proof holds every model in both precisions, and needs no room for a job.
    let is_proof = env::var("CARGO_FEATURE_PROOF").is_ok();
    let image = number(if is_proof { &["flash", "length"] } else { &["image_length"] })?;
    // An emulator has no boot ROM.
    let boot = board.get("boot").and_then(toml::Value::as_str).filter(|_| !emulated);
    let (flash, before) = (origin("flash")?, if boot == Some("rp2040") { 256 } else { 0 });
    let regions = [
        ("BOOT", flash, before),
        ("FLASH", flash + before, image - before),
        ("JOB", flash + image, number(&["flash", "length"])? - image),
        ("RAM", origin("ram")?, number(&["ram", "length"])?),
    ];
    let regions = regions
        .map(|(name, origin, length)| format!("  {name} : ORIGIN = {origin:#x}, LENGTH = {length:#x}\n"));
    let mut script = format!("MEMORY\n{{\n{}}}\n", regions.concat());
    for part in boot.into_iter().chain(["job"]) {
        script += &fs::read_to_string(format!("link/{part}.x"))?;
    }
    fs::write(out.join("memory.x"), script)?;
    println!("cargo::rustc-check-cfg=cfg(boot, values(\"rp2040\", \"rp2350\"))");
    boot.iter().for_each(|boot| println!("cargo::rustc-cfg=boot=\"{boot}\""));

    let has_chip =
        !emulated || board["emulator"].get("has_chip").and_then(toml::Value::as_bool) == Some(true);
    println!("cargo::rustc-check-cfg=cfg(startup, values(\"nrf51\", \"nrf52840\", \"stm32h743\"))");
    if let Some(startup) = board.get("startup").and_then(toml::Value::as_str).filter(|_| has_chip) {
        println!("cargo::rustc-cfg=startup=\"{startup}\"");
    }
    // So `startup.rs` comes before `main`.
    println!("cargo::rustc-link-arg=--wrap=main");

    let arena_bytes =
        env::var("ROOTWARD_ARENA_BYTES").map_or(Ok(DEFAULT_ARENA_BYTES), |bytes| bytes.parse())?;
    fs::write(out.join("arena_bytes.rs"), arena_bytes.to_string())?;

    println!("cargo::rustc-link-search={}", out.display());
    for argument in ["-Tlink.x", "-Tdefmt.x", "--nmagic"] {
        println!("cargo::rustc-link-arg={argument}");
    }
    println!("cargo::rerun-if-changed={BOARDS}");
    println!("cargo::rerun-if-changed=link");
    for name in ["BOARD", "EMULATED", "ARENA_BYTES"] {
        println!("cargo::rerun-if-env-changed=ROOTWARD_{name}");
    }
    Ok(())
}
