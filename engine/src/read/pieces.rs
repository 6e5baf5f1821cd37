//! A table that is read as it arrives, in constant memory.
//!
//! Each piece is read as a table of its own, after the first lines and the latest ones. So it has their header,
//! their separator, their decimal mark and their style of dates, and meets every check that a whole file does.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::source::{GZIP_MAGIC, decode, unreadable};
use super::{Input, workbook};
use crate::error::{Error, Result};

/// A file of up to so many bytes is read whole, so that its rows may come in any order.
const MOST_WHOLE: u64 = 4 << 20;
/// The most bytes in a line, and about the most in a piece.
const PIECE: usize = 1 << 16;
/// So many of the latest lines show whether a number such as -99 is a natural one.
const LATEST: usize = 20;

pub(crate) struct Pieces {
    name: String,
    reader: Box<dyn BufRead>,
    /// What has been read, and is not yet a line.
    unended: VecDeque<u8>,
    /// Whether the last line ended in a carriage return, to which a line feed may belong.
    after_return: bool,
    first: String,
    latest: Vec<String>,
    /// The lines between those two, which are forgotten.
    skipped: usize,
    /// The new lines of the last piece, and those that were taken back, with the next one last.
    current: Vec<String>,
    returned: Vec<String>,
}

/// Some new lines, after those that give them their meaning.
pub(crate) struct Piece {
    pub(crate) input: Input,
    /// The offset of the new lines in its text.
    pub(crate) start: usize,
}

impl Pieces {
    /// `None` if the input is to be read whole.
    pub(crate) fn open(input: &Input) -> Result<Option<Self>> {
        let name = input.to_string();
        let reader = open(input).map_err(|error| unreadable(&name, &error))?;
        let (unended, first, latest, current, returned) = Default::default();
        Ok(reader.map(|reader| Self {
            name,
            reader,
            unended,
            after_return: false,
            first,
            latest,
            skipped: 0,
            current,
            returned,
        }))
    }

    /// Waits for one more of the first lines. Returns false at the end.
    pub(crate) fn extend_first(&mut self) -> Result<bool> {
        let line = self.line(true)?;
        Ok(line.inspect(|line| self.first += line).is_some())
    }

    /// The first lines.
    pub(crate) fn first(&self) -> Input {
        Input::bytes(&self.name, self.first.as_str())
    }

    /// Waits for a line, and takes with it all that have arrived. `None` at the end.
    pub(crate) fn next(&mut self) -> Result<Option<Piece>> {
        self.latest.append(&mut self.current);
        let forgotten = self.latest.len().saturating_sub(LATEST);
        self.latest.drain(..forgotten);
        self.skipped += forgotten;
        self.current.extend(self.returned.pop());
        if self.current.is_empty() {
            while let Some(line) = self.line(self.current.is_empty())? {
                self.current.push(line);
            }
        }
        let before = self.latest.iter().fold(self.first.clone(), |text, line| text + line);
        let (start, text) = (before.len(), before + &self.current.concat());
        let input = Input { skipped_lines: self.skipped, ..Input::bytes(&self.name, text) };
        Ok((!self.current.is_empty()).then_some(Piece { input, start }))
    }

    /// Makes `line` the next piece, although the input has ended.
    pub(crate) fn offer(&mut self, line: &str) {
        self.returned.push(line.into());
    }

    /// Drops the new lines of the last piece, as if they had never come.
    pub(crate) fn forget(&mut self) {
        self.current.clear();
    }

    /// If the last piece had several lines, has them come again one by one, and returns true.
    pub(crate) fn take_back(&mut self) -> bool {
        let has_several = self.current.len() > 1;
        if has_several {
            self.returned.extend(self.current.drain(..).rev());
        }
        has_several
    }

    /// The next line, with a line feed. Unless it `may_wait`, only one that has been read already.
    fn line(&mut self, may_wait: bool) -> Result<Option<String>> {
        loop {
            if self.after_return && !self.unended.is_empty() {
                self.after_return = false;
                self.unended.drain(..usize::from(self.unended[0] == b'\n'));
            }
            if let Some(end) = self.unended.iter().position(|byte| b"\n\r".contains(byte)) {
                self.after_return = self.unended[end] == b'\r';
                return Ok(Some(decode(self.unended.drain(..=end).take(end).collect()) + "\n"));
            }
            if !may_wait {
                return Ok(None);
            }
            if self.unended.len() > PIECE {
                let message =
                    format_args!("{}: a line is longer than the limit of {} KiB", self.name, PIECE >> 10);
                return Err(Error::input(message, "Give a table with one row on each line."));
            }
            let bytes = self.reader.fill_buf().map_err(|error| unreadable(&self.name, &error))?;
            let count = bytes.len();
            self.unended.extend(bytes);
            self.reader.consume(count);
            if count == 0 {
                let last = std::mem::take(&mut self.unended);
                return Ok((!last.is_empty()).then(|| decode(last.into()) + "\n"));
            }
        }
    }
}

/// The text of `input`, unless that is to be read whole.
fn open(input: &Input) -> io::Result<Option<Box<dyn BufRead>>> {
    let (raw, is_file): (Box<dyn Read>, _) = match (&input.stream, &input.content) {
        (Some(stream), _) => (Box::new(stream.clone()), false),
        (_, Some(_)) => return Ok(None),
        _ => match std::fs::metadata(&input.location)? {
            own if own.is_file() && own.len() <= MOST_WHOLE => return Ok(None),
            own => (Box::new(File::open(&input.location)?), own.is_file()),
        },
    };
    let mut raw = BufReader::new(raw);
    let unpacked: Box<dyn Read> = match raw.fill_buf()? {
        start if is_file && workbook::is_workbook(start) => return Ok(None),
        start if start.starts_with(&GZIP_MAGIC) => Box::new(MultiGzDecoder::new(raw)),
        _ => Box::new(raw),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(unpacked);
    Ok(Some(Box::new(BufReader::with_capacity(PIECE, text))))
}
