//! Writes the memory map of the board `ROOTWARD_BOARD`, and the size `ROOTWARD_ARENA_BYTES`.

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
    let (flash, image) = (number(&["flash", "origin"])?, number(&["image_length"])?);
    let regions = [
        ("FLASH", flash, image),
        ("JOB", flash + image, number(&["flash", "length"])? - image),
        ("RAM", number(&["ram", "origin"])?, number(&["ram", "length"])?),
    ];
    let regions = regions
        .map(|(name, origin, length)| format!("  {name} : ORIGIN = {origin:#x}, LENGTH = {length:#x}\n"));
    fs::write(
        out.join("memory.x"),
        format!("MEMORY {{\n{}}}\n{}", regions.concat(), include_str!("link/job.x")),
    )?;

    let arena_bytes =
        env::var("ROOTWARD_ARENA_BYTES").map_or(Ok(DEFAULT_ARENA_BYTES), |bytes| bytes.parse())?;
    fs::write(out.join("arena_bytes.rs"), arena_bytes.to_string())?;

    println!("cargo::rustc-link-search={}", out.display());
    for argument in ["-Tlink.x", "-Tdefmt.x", "--nmagic"] {
        println!("cargo::rustc-link-arg={argument}");
    }
    println!("cargo::rerun-if-changed={BOARDS}");
    println!("cargo::rerun-if-env-changed=ROOTWARD_BOARD");
    println!("cargo::rerun-if-env-changed=ROOTWARD_ARENA_BYTES");
    Ok(())
}
