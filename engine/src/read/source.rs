//! A file's text, with the name that errors call it by.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use flate2::read::MultiGzDecoder;

use super::{Input, workbook};
use crate::error::{Error, Result};
use crate::text::printable;

/// The most bytes that an input file may hold, before and after decompression: 1 GiB.
///
/// Decoding at most triples the size, so every offset and count within a file fits a `u32`.
const MAX_FILE_BYTES: u64 = 1 << 30;

pub(super) const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Debug)]
pub(super) struct Source {
    pub(super) name: String,
    pub(super) text: String,
    /// Whether the text is CSV that stands for a table in another format.
    pub(super) is_converted: bool,
    /// As in its [`Input`].
    skipped_lines: usize,
}

impl Source {
    pub(super) fn open(path: impl Into<Input>) -> Result<Self> {
        Self::open_within(path, MAX_FILE_BYTES)
    }

    pub(super) fn open_within(path: impl Into<Input>, limit: u64) -> Result<Self> {
        let path = path.into();
        let name = path.to_string();
        let bytes = read_file(&path, limit)
            .and_then(|bytes| unpack(bytes, limit))
            .map_err(|error| unreadable(&name, &error))?;
        if workbook::is_workbook(&bytes) {
            return workbook::as_table(&name, &bytes);
        }
        Self { name, text: decode(bytes), is_converted: false, skipped_lines: path.skipped_lines }.checked()
    }

    pub(super) fn from_text(name: &str, text: &str) -> Result<Self> {
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(unreadable(name, &io::ErrorKind::FileTooLarge.into()));
        }
        let text = text.trim_start_matches('\u{feff}').to_owned();
        Self { name: printable(name), text, is_converted: false, skipped_lines: 0 }.checked()
    }

    /// The table of these `rows`. Each is put on its line, counted from 0, so that errors point there.
    pub(super) fn from_rows(
        name: &str,
        rows: impl IntoIterator<Item = (usize, Vec<String>)>,
    ) -> Result<Self> {
        let (mut text, mut next_line) = (String::new(), 0);
        for (line, cells) in rows {
            text.extend(std::iter::repeat_n('\n', line.saturating_sub(next_line)));
            for (column, cell) in cells.iter().enumerate() {
                text += if column > 0 { "," } else { "" };
                match cell.contains([',', '"', '#', '\n', '\r']) {
                    true => text += &format!("\"{}\"", cell.replace('"', "\"\"").replace(['\n', '\r'], " ")),
                    false => text += cell,
                }
            }
            text.push('\n');
            next_line = next_line.max(line) + 1;
            if text.len() as u64 > MAX_FILE_BYTES {
                return Err(unreadable(name, &io::ErrorKind::FileTooLarge.into()));
            }
        }
        Self { name: name.into(), text, is_converted: true, skipped_lines: 0 }.checked()
    }

    fn checked(self) -> Result<Self> {
        if self.text.trim_start().is_empty() {
            return Err(self.error("the file is empty", "Check the path, or export the file again."));
        }
        // Text may hold a stray control character or two; binary formats are full of them.
        let controls = self.text.bytes().take(1024).filter(|&byte| byte < b'\t').count();
        if controls > 8 {
            return Err(self.error(
                "this is not a text file",
                "Save it as UTF-8 text: a table as CSV, a tree as Newick or NEXUS. \
                 Unpack any archive other than gzip.",
            ));
        }
        Ok(self)
    }

    /// An error about the file as a whole.
    pub(super) fn error(&self, message: impl Display, help: impl Display) -> Error {
        Error::input(format_args!("{}: {message}", self.name), help)
    }

    /// An error at the bytes `span` of the text.
    pub(super) fn error_at(&self, span: Range<usize>, message: impl Display, help: impl Display) -> Error {
        Error::at(&self.name, self.skipped_lines, &self.text, span, message, help)
    }
}

/// A byte order mark overrides the encoding. UTF-8 keeps its buffer, which saves a copy of the file.
pub(super) fn decode(bytes: Vec<u8>) -> String {
    let mut text = String::from_utf8(bytes)
        .unwrap_or_else(|error| encoding_rs::WINDOWS_1252.decode(error.as_bytes()).0.into_owned());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    text
}

/// The bytes of a file as they are.
pub(crate) fn read_whole(path: &Input) -> Result<Vec<u8>> {
    read_file(path, MAX_FILE_BYTES).map_err(|error| unreadable(&path.to_string(), &error))
}

impl Input {
    /// The same, read once and for all. One that cannot be read stays as it is, for its reader to say why.
    pub(crate) fn in_memory(&self) -> Self {
        let content = self.content.clone().or_else(|| read_file(self, MAX_FILE_BYTES).ok().map(Into::into));
        Self { content, ..self.clone() }
    }
}

/// Reads once from start to end, so that pipes work.
fn read_file(input: &Input, limit: u64) -> io::Result<Vec<u8>> {
    if let Some(bytes) = &input.content {
        return read_at_most(&bytes[..], bytes.len() as u64, limit);
    }
    if let Some(stream) = &input.stream {
        return read_at_most(stream.clone(), 0, limit);
    }
    let file = File::open(&input.location)?;
    let size = file.metadata()?.len();
    read_at_most(file, size, limit)
}

fn unpack(bytes: Vec<u8>, limit: u64) -> io::Result<Vec<u8>> {
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    read_at_most(MultiGzDecoder::new(&bytes[..]), 0, limit).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge | io::ErrorKind::OutOfMemory => error,
        _ => io::Error::new(io::ErrorKind::InvalidData, error),
    })
}

fn read_at_most(reader: impl Read, known_size: u64, limit: u64) -> io::Result<Vec<u8>> {
    if known_size <= limit {
        let mut bytes = Vec::with_capacity(known_size as usize);
        if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit {
            return Ok(bytes);
        }
    }
    Err(io::ErrorKind::FileTooLarge.into())
}

pub(super) fn unreadable(name: &str, error: &io::Error) -> Error {
    let (cause, help) = match error.kind() {
        io::ErrorKind::NotFound => ("there is no such file".into(), "Check the path and its spelling."),
        io::ErrorKind::IsADirectory => ("this is a folder".into(), "Name a file inside it."),
        io::ErrorKind::FileTooLarge => (
            format!("the file holds more than the limit of {} GiB", MAX_FILE_BYTES >> 30),
            "Thin it, or keep only the trees, rows and columns that you need.",
        ),
        io::ErrorKind::InvalidData => {
            (format!("the gzip data is cut short or damaged ({error})"), "Copy or compress the file again.")
        }
        _ => (format!("the file cannot be read ({error})"), "Check the path and the file's permissions."),
    };
    Error::input(format_args!("{name}: {cause}"), help)
}
