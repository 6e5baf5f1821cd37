//! Results to standard output and to files; notes to standard error.

mod drawing;
mod folder;
mod numbers;

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use comfy_table::{CellAlignment, presets};
pub(crate) use drawing::draw_tree;
pub(crate) use folder::{Folder, write_table};
pub(crate) use numbers::{significant, to_precision_of};
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::input::printable;

/// Says something beside the result. If standard error is closed, there is nobody to tell.
pub(crate) fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Prints a result, for programs or for people.
pub(crate) fn print(result: &(impl Serialize + Display), json: bool) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let written = if json { write_json(&mut out, result) } else { write!(out, "{result}") };
    written.and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ReaderLeft,
        _ => Failure::other(format_args!("cannot write the result: {error}"), "Check where the output goes."),
    })
}

pub(crate) fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Named values, which JSON shows as an object with its keys in this order.
#[derive(Clone, Debug)]
pub(crate) struct Named<V>(pub(crate) Vec<(String, V)>);

impl<V: Serialize> Serialize for Named<V> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<N: Into<String>, V> FromIterator<(N, V)> for Named<V> {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl Named<f64> {
    /// Each as `--fix` would be told it.
    pub(crate) fn assignments(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, value)| format!("{name}={value}"))
    }
}

impl Named<String> {
    /// `name`, with its unit if these have one for it.
    pub(crate) fn beside(&self, name: &str) -> String {
        self.0.iter().find(|(own, _)| own == name).map_or(name.into(), |(_, unit)| format!("{name} ({unit})"))
    }
}

/// One item a line, with the heading beside the first.
pub(crate) fn write_list(
    f: &mut std::fmt::Formatter<'_>,
    heading: &str,
    items: impl IntoIterator<Item = impl AsRef<str>>,
) -> std::fmt::Result {
    let headings = std::iter::once(heading).chain(std::iter::repeat(""));
    headings.zip(items).try_for_each(|(heading, item)| writeln!(f, "{heading:8}{}", printable(item.as_ref())))
}

/// Aligned columns: names on the left, and all else on the right.
pub(crate) fn table<H: AsRef<str>>(header: &[H], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(|cell| printable(cell.as_ref())));
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if index == 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}
