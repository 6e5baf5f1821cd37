//! Results as files: the folder that holds them, and their formats.

mod drawing;
mod folder;
mod hashes;
mod nexus;
mod simmap;
mod spreadsheet;

use std::io::{self, Write};

pub(crate) use drawing::draw_tree;
pub(crate) use folder::{DRAFT, Folder};
pub(crate) use hashes::{read_stored, sha256, sha256_of};
pub(crate) use nexus::{Annotation, nexus_keys, nexus_texts, write_nexus};
use serde::Serialize;
pub(crate) use simmap::{simmap_states, write_simmap};
pub(crate) use spreadsheet::{as_text, write_results, write_table};

/// The version of the layout of results in JSON.
pub(crate) const RESULT_FORMAT: u32 = 1;

pub(crate) fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
