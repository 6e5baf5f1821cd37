//! The boards of `boards.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use rootward_engine::text::quote;
use rootward_engine::{Error, Result};

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Board {
    #[serde(skip)]
    pub(super) name: String,
    /// The Rust target.
    pub(super) target: String,
    /// Cargo's `opt-level`.
    pub(super) opt_level: String,
    /// The `target-cpu`, if it can do more than the target says.
    pub(super) cpu: Option<String>,
    /// Its name in probe-rs.
    pub(super) chip: String,
    pub(super) flash: Region,
    /// The flash set aside for the image. The job has the rest.
    pub(super) image_length: u64,
    pub(super) ram: Region,
    pub(super) emulator: Emulator,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Region {
    pub(super) origin: u64,
    pub(super) length: u64,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Emulator {
    /// Its name in QEMU.
    pub(super) machine: String,
    /// The rate of the firmware's clock there.
    pub(super) clock_mhz: u32,
    #[serde(default)]
    pub(super) options: Vec<String>,
    flash_origin: Option<u64>,
    ram_origin: Option<u64>,
}

impl Board {
    pub(super) fn named(name: &str) -> Result<Self> {
        let boards: BTreeMap<String, Self> =
            toml::from_str(include_str!("../../boards.toml")).expect("the list is sound");
        match boards.get(&name.to_lowercase()) {
            Some(board) => Ok(Self { name: name.to_lowercase(), ..board.clone() }),
            None => Err(Error::input(
                format_args!("--board: there is no board {}", quote(name)),
                format_args!("The boards are {}.", boards.into_keys().collect::<Vec<_>>().join(", ")),
            )),
        }
    }

    /// The same, with its memory where the emulator has it.
    pub(super) fn emulated(mut self) -> Self {
        self.flash.origin = self.emulator.flash_origin.unwrap_or(self.flash.origin);
        self.ram.origin = self.emulator.ram_origin.unwrap_or(self.ram.origin);
        self
    }

    pub(super) fn job_region(&self) -> Region {
        let Self { flash, image_length, .. } = self;
        Region { origin: flash.origin + image_length, length: flash.length - image_length }
    }
}
