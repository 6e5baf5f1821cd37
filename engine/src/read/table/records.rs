//! Splits text into rows of cells with the `csv` crate.

use std::borrow::Cow;
use std::ops::Range;

use super::quotes::{Quote, judge_quote};
use crate::error::Result;
use crate::read::source::Source;

/// What spreadsheets write for a failed formula. A line that begins with one is a row, not a comment.
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"];

/// Hides a quotation mark that is plain text from the parser.
const PLAIN_QUOTE: char = '\x1f';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Separator {
    Tab,
    Semicolon,
    Comma,
    /// Any run of spaces and tabs.
    Blanks,
    /// One that the file declares, such as `sep=|`.
    Other(u8),
}

impl Separator {
    pub(super) fn byte(self) -> u8 {
        match self {
            Self::Tab => b'\t',
            Self::Semicolon => b';',
            Self::Comma => b',',
            Self::Blanks => b' ',
            Self::Other(byte) => byte,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tab => "tabs",
            Self::Semicolon => "semicolons",
            Self::Comma => "commas",
            Self::Blanks => "blanks",
            Self::Other(_) => "the declared separator",
        }
    }
}

pub(crate) fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error.as_bytes()))
}

/// Text made fit for a strict CSV parser, with every row still at its offset.
///
/// The parser would miss a quotation mark after padding, would not end a comment at a lone carriage
/// return, and would let a stray quotation mark swallow rows in silence.
pub(super) struct Prepared<'a> {
    text: &'a str,
    bytes: Cow<'a, [u8]>,
    offset: usize,
    separator: Separator,
    unclosed_quote: Option<usize>,
    has_plain_quotes: bool,
}

impl<'a> Prepared<'a> {
    pub(super) fn new(text: &'a str, range: Range<usize>, separator: Separator) -> Self {
        let (offset, text) = (range.start, &text[range]);
        let mut bytes = Cow::Borrowed(text.as_bytes());
        if separator == Separator::Blanks && bytes.contains(&b'\t') {
            bytes = bytes.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
        }
        let mut prepared =
            Self { text, bytes, offset, separator, unclosed_quote: None, has_plain_quotes: false };
        let mut at = 0;
        while let Some(skipped) = memchr::memchr2(b'"', b'#', &prepared.bytes[at..]) {
            at = prepared.tidy(at + skipped);
        }
        prepared
    }

    /// Deals with the quotation mark or `#` at `at`, and returns where to look next.
    fn tidy(&mut self, at: usize) -> usize {
        let is_blanks = self.separator == Separator::Blanks;
        let padding = self.bytes[..at].iter().rev().take_while(|&&byte| self.is_padding(byte)).count();
        let before = self.bytes[..at - padding].last().copied();
        let starts_line = matches!(before, None | Some(b'\n' | b'\r'));
        let starts_cell = starts_line || before == Some(self.separator.byte()) || (is_blanks && padding > 0);

        if starts_line && is_comment(&self.bytes[at..]) {
            let end = memchr::memchr2(b'\n', b'\r', &self.bytes[at..]).map_or(self.bytes.len(), |i| at + i);
            self.bytes.to_mut()[at..end].fill(b'\n');
            return end;
        }
        if !starts_cell || self.bytes[at] != b'"' {
            return at + 1;
        }
        let end = match judge_quote(self.text, at, self.separator) {
            Quote::ClosedAt(end) => end,
            Quote::Plain => {
                self.bytes.to_mut()[at] = PLAIN_QUOTE as u8;
                self.has_plain_quotes = true;
                return at + 1;
            }
            Quote::Unclosed => {
                self.unclosed_quote = Some(self.offset + at);
                return self.bytes.len();
            }
        };
        if is_blanks && self.text[at..end].contains('\t') {
            self.bytes.to_mut()[at..end].copy_from_slice(&self.text.as_bytes()[at..end]);
        }
        if is_blanks && end == at + 2 {
            // Between blanks an empty field is no cell, so "" needs content that trims to nothing.
            self.bytes.to_mut()[at..end].fill(b'\x0c');
        } else if !is_blanks && padding > 0 {
            self.bytes.to_mut().swap(at - padding, at);
        }
        end
    }

    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.separator != Separator::Tab)
    }

    pub(super) fn check_quotes(&self, source: &Source) -> Result<()> {
        let Some(at) = self.unclosed_quote else { return Ok(()) };
        Err(source.error_at(
            at..at + 1,
            "this quotation mark is never closed",
            "Close it or remove it. If the file is cut short, copy or export it again.",
        ))
    }

    pub(super) fn records(&self) -> Records<'_> {
        let reader = csv::ReaderBuilder::new()
            .delimiter(self.separator.byte())
            .has_headers(false)
            .flexible(true)
            .from_reader(&*self.bytes);
        Records { prepared: self, reader, record: csv::StringRecord::new() }
    }
}

/// The rows of a text, one at a time in a shared buffer.
pub(super) struct Records<'a> {
    prepared: &'a Prepared<'a>,
    reader: csv::Reader<&'a [u8]>,
    record: csv::StringRecord,
}

impl Records<'_> {
    /// Moves to the next row that is not empty, and returns its offset in the source.
    pub(super) fn advance(&mut self) -> Option<usize> {
        loop {
            let from = self.reader.position().byte() as usize;
            // A flexible reader of valid UTF-8 in memory has no way to fail.
            if !self.reader.read_record(&mut self.record).ok()? {
                return None;
            }
            if self.prepared.has_plain_quotes {
                self.record = self.record.iter().map(|field| field.replace(PLAIN_QUOTE, "\"")).collect();
            }
            if self.cells().any(|cell| !cell.is_empty()) {
                let line_ends = self.prepared.bytes[from..].iter().take_while(|b| matches!(b, b'\n' | b'\r'));
                return Some(self.prepared.offset + from + line_ends.count());
            }
        }
    }

    /// The current row's cells, without padding.
    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        let keeps_empty = self.prepared.separator != Separator::Blanks;
        self.record.iter().filter(move |field| keeps_empty || !field.is_empty()).map(trim)
    }
}

/// Fixed-width exports pad with NUL.
#[inline]
fn trim(field: &str) -> &str {
    match field.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => field,
        _ => field.trim_matches(|c: char| c.is_whitespace() || c == '\0'),
    }
}
