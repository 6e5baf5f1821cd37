//! Tables of delimited text, as spreadsheets, R, Python and people write them.

mod cell;
mod codes;
mod dates;
mod header;
mod layout;
mod numbers;
mod quotes;
mod records;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::ops::Range;
use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;

use super::source::Source;
use super::{Input, TreeFile, nearest, rejoin, tps, tree};
use crate::error::{Error, Result};
use crate::text::{quote, quote_all};
pub(super) use codes::{MissingCodes, is_sentinel};
pub use dates::Times;
use layout::{Header, Layout};
use numbers::DecimalMarks;
pub(super) use records::is_comment;
use records::{Prepared, Separator};
use rustc_hash::FxHashSet;

const MOST_COLUMNS_LISTED: usize = 30;

/// A table with a header and at least one row. Rows and columns count from 0.
///
/// The separator and the header line are found from the content. Methods that take a row or a column
/// panic if it is out of range, as slices do.
///
/// ```
/// use rootward_engine::read::Table;
///
/// let table = Table::from_text("points.csv", "root,sigma2[1,2]\n0.5,-1e-3\n2,0\n")?;
/// assert_eq!(table.headers(), ["root", "sigma2[1,2]"]);
/// assert_eq!(table.numbers(table.column("Root")?)?, [0.5, 2.0]);
/// # Ok::<(), rootward_engine::Error>(())
/// ```
#[derive(Debug)]
pub struct Table {
    source: Source,
    layout: Layout,
    missing_codes: MissingCodes,
    /// The columns that the file declares to hold states, in order.
    discrete: Vec<usize>,
    /// The text of every cell, row by row, with nothing between.
    cells: String,
    /// Where each cell begins in `cells`, and where the last one ends.
    cell_bounds: Vec<u32>,
    /// Where each row begins in the source.
    row_starts: Vec<u32>,
    decimal_marks: OnceLock<DecimalMarks>,
}

impl Table {
    /// Reads a file or a pipe, which may be compressed with gzip.
    pub fn open(path: impl Into<Input>) -> Result<Self> {
        Self::read(Source::open(path)?, &[])
    }

    /// Reads a table from text. Errors call it `name`.
    pub fn from_text(name: &str, text: &str) -> Result<Self> {
        Self::read(Source::from_text(name, text)?, &[])
    }

    /// Like [`open`](Self::open), for traits or a series. The `missing` texts also stand for a missing
    /// value, and the columns of a table that has no header are called V1, V2 and so on.
    pub fn open_data(path: impl Into<Input>, missing: &[String]) -> Result<Self> {
        Self::convert(Source::open(path)?, Header::Optional, MissingCodes::new(missing))
    }

    /// Likewise the characters that a NEXUS file holds beside its trees, if there are any.
    pub fn beside_trees(file: &TreeFile, missing: &[String]) -> Result<Option<Self>> {
        file.characters()?.map(|own| Self::of_characters(own, MissingCodes::new(missing))).transpose()
    }

    /// The table read again, with the line that was taken for its header as the first row.
    pub fn without_header(self) -> Result<Self> {
        Self::parse(self.source, Header::Absent, self.missing_codes)
    }

    /// The `missing` texts also stand for a missing value.
    pub(super) fn read(source: Source, missing: &[String]) -> Result<Self> {
        Self::convert(source, Header::Required, MissingCodes::new(missing))
    }

    fn convert(source: Source, header: Header, missing_codes: MissingCodes) -> Result<Self> {
        if tps::is_tps(&source) {
            return Self::parse(tps::as_table(&source, &missing_codes)?, header, missing_codes);
        }
        if !tree::is_nexus(&source) {
            return Self::parse(source, header, missing_codes);
        }
        match tree::read_characters(&source)? {
            Some(characters) => Self::of_characters(characters, missing_codes),
            None => Err(source.error(
                "this NEXUS file has no matrix of standard or continuous characters",
                "Give a table, or a file with such a DATA or CHARACTERS block. Sequences are not read.",
            )),
        }
    }

    fn of_characters(characters: tree::Characters, missing_codes: MissingCodes) -> Result<Self> {
        let table = Self::parse(characters.source, Header::Required, missing_codes)?;
        Ok(Self { discrete: characters.discrete, ..table })
    }

    fn parse(source: Source, header: Header, missing_codes: MissingCodes) -> Result<Self> {
        let layout = Layout::detect(&source, header)?;
        let prepared = Prepared::new(&source.text, layout.header_start..source.text.len(), layout.separator);
        prepared.check_quotes(&source)?;

        let width = layout.headers.len();
        let mut cells = String::with_capacity(source.text.len());
        let (mut cell_bounds, mut row_starts) = (vec![0], Vec::new());
        let mut records = prepared.records();
        if layout.has_header {
            records.advance();
        }
        while let Some(start) = records.advance() {
            // Dashes just below the header underline it, or stand for no units.
            if row_starts.is_empty() && records.cells().all(|cell| cell.bytes().all(|byte| byte == b'-')) {
                continue;
            }
            let mut count = 0;
            let mut overflows = false;
            for cell in records.cells() {
                if count < width {
                    push_composed(&mut cells, cell);
                    cell_bounds.push(cells.len() as u32);
                }
                overflows |= count >= layout.header_cells && !cell.is_empty();
                count += 1;
            }
            if count < width || overflows {
                return Err(layout.ragged_row(&source, start, count));
            }
            row_starts.push(start as u32);
        }
        if row_starts.is_empty() {
            let (header, help) = (layout.header_start..usize::MAX, "Add the data, or export it again.");
            return Err(source.error_at(header, "the table has no rows below its header", help));
        }
        let (discrete, decimal_marks) = (Vec::new(), OnceLock::new());
        Ok(Self { source, layout, missing_codes, discrete, cells, cell_bounds, row_starts, decimal_marks })
    }

    /// Whether the file names the columns.
    pub fn has_header(&self) -> bool {
        self.layout.has_header
    }

    /// What messages call its file.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// The column names. A column of row names that the header leaves out has an empty name.
    pub fn headers(&self) -> &[String] {
        &self.layout.headers
    }

    /// The number of rows below the header, not counting empty rows and comments.
    pub fn rows(&self) -> usize {
        self.row_starts.len()
    }

    /// How many rows begin before this `offset` in its text.
    pub(crate) fn rows_before(&self, offset: usize) -> usize {
        self.row_starts.partition_point(|&start| (start as usize) < offset)
    }

    /// The column with exactly this name, or else the only one that differs in case or surrounding blanks.
    pub fn column(&self, name: &str) -> Result<usize> {
        let find = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.layout.headers.len()).filter(|&column| is_match(&self.layout.headers[column])).collect()
        };
        let mut found = find(&|header| header == name);
        if found.is_empty() {
            let folded = name.trim().to_lowercase();
            found = find(&|header| header.to_lowercase() == folded);
        }
        match found[..] {
            [] => {
                Err(self.header_error(format_args!("there is no column {}", quote(name)), self.choices(name)))
            }
            [column] => Ok(column),
            [first, second, ..] => Err(self.header_error(
                format_args!("{} could be column {} or column {}", quote(name), first + 1, second + 1),
                "Give the columns different names.",
            )),
        }
    }

    /// The columns in a list of names that was split at every comma, also those within a name.
    pub fn columns(&self, pieces: &[String]) -> Result<Vec<usize>> {
        let found: Result<_> = pieces.iter().map(|name| self.column(name)).collect();
        found.or_else(|_| self.whole_names(pieces).iter().map(|name| self.column(name)).collect())
    }

    /// The names in such a list.
    pub(crate) fn whole_names(&self, pieces: &[String]) -> Vec<String> {
        rejoin(pieces, self.layout.headers.iter().map(String::as_str))
    }

    /// A cell's text, without its quotes and surrounding blanks, and with composed accents (NFC).
    pub fn text(&self, row: usize, column: usize) -> &str {
        assert!(column < self.layout.headers.len(), "column {column} is out of range");
        let cell = row * self.layout.headers.len() + column;
        &self.cells[self.cell_bounds[cell] as usize..self.cell_bounds[cell + 1] as usize]
    }

    /// Whether a cell is empty or holds a spelling of a missing value, such as `NA`.
    pub fn is_missing(&self, row: usize, column: usize) -> bool {
        let text = self.text(row, column);
        cell::is_missing(text) || self.missing_codes.contains(text)
    }

    /// An error that names the file and the line, and points at a cell.
    pub fn error_at(&self, row: usize, column: usize, message: impl Display, help: impl Display) -> Error {
        self.source.error_at(self.locate(row, column), message, help)
    }

    /// An error that names the file and points at the header.
    pub fn header_error(&self, message: impl Display, help: impl Display) -> Error {
        self.source.error_at(self.layout.header_start..usize::MAX, message, help)
    }

    /// Refuses a comment whose first cell is one of these `names`, since it was meant as a row.
    pub(super) fn check_comments(&self, names: &FxHashSet<&str>) -> Result<()> {
        let (separator, mut start) = (char::from(self.layout.separator.byte()), 0);
        for line in self.source.text.split_inclusive(['\n', '\r']).take_while(|_| !names.is_empty()) {
            if let Some((name, _)) =
                line.split_once(separator).filter(|(name, _)| names.contains(name.trim()))
            {
                return Err(self.source.error_at(
                    start..start + name.len(),
                    "this line names a tip, but is a comment since it begins with #",
                    "Put the name in double quotes; or if it is a comment, put another # before it.",
                ));
            }
            start += line.len();
        }
        Ok(())
    }

    /// Finds a cell in the source again, which spares keeping a place for every cell.
    fn locate(&self, row: usize, column: usize) -> Range<usize> {
        let row_end = self.row_starts.get(row + 1).map_or(self.source.text.len(), |&next| next as usize);
        let find = |from: usize, text: &str| {
            self.source.text.get(from..row_end)?.find(text).map(|i| from + i..from + i + text.len())
        };
        let separator = char::from(self.layout.separator.byte()).to_string();
        let start = self.row_starts[row] as usize;
        let mut span = start..start;
        for passed in 0..=column {
            let mut from = span.end;
            if passed > 0 && self.layout.separator != Separator::Blanks {
                from = find(from, &separator).map_or(from, |found| found.end);
            }
            let text = self.text(row, passed);
            span = find(from, text).or_else(|| find(from, &text.replace('"', "\"\""))).unwrap_or(from..from);
        }
        span
    }

    /// Advice for someone who asked for a column `name` that does not exist.
    pub(super) fn choices(&self, name: &str) -> String {
        let named = || self.layout.headers.iter().map(String::as_str).filter(|header| !header.is_empty());
        let near = nearest(name, named());
        let suggestion = near.first().map_or(String::new(), |own| format!("Did you mean {}? ", quote(own)));
        let listed = quote_all(named().take(MOST_COLUMNS_LISTED));
        let more = if named().count() > MOST_COLUMNS_LISTED { " and more" } else { "" };
        let cause = if self.layout.has_header {
            ""
        } else {
            "The table has no header: its first line looks like data. "
        };
        format!("{cause}{suggestion}Choose from {listed}{more}.")
    }
}

/// Gives each accent one spelling, so that a category does not split in two that look alike.
#[inline]
fn push_composed(cells: &mut String, cell: &str) {
    if cell.is_ascii() { cells.push_str(cell) } else { cells.extend(cell.nfc()) }
}
