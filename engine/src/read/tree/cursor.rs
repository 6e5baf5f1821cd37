//! The tokens that Newick and NEXUS share: blanks, comments and labels.

use std::borrow::Cow;
use std::fmt::Display;

use crate::error::{Error, Result};
use crate::read::source::Source;

pub(super) const RECOPY: &str = "The file may be cut short: copy or export it again.";

/// ASCII characters that end an unquoted token.
pub(super) struct Stops([bool; 256]);

impl Stops {
    pub(super) const fn new(characters: &[u8]) -> Self {
        let mut table = [false; 256];
        let mut i = 0;
        while i < characters.len() {
            table[characters[i] as usize] = true;
            i += 1;
        }
        Self(table)
    }
}

/// A place in a tree file. It only moves past whole characters.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    pub(super) source: &'a Source,
    pub(super) at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(source: &'a Source, at: usize) -> Self {
        Self { source, at }
    }

    fn rest(&self) -> &'a [u8] {
        &self.source.text.as_bytes()[self.at..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.source.text.as_bytes().get(self.at).copied()
    }

    /// Moves past `expected` if it comes next.
    pub(super) fn eat(&mut self, expected: u8) -> bool {
        let found = self.peek() == Some(expected);
        self.at += usize::from(found);
        found
    }

    /// Moves past blanks and comments, and returns the byte that follows them.
    #[inline]
    pub(super) fn skip_trivia(&mut self) -> Result<Option<u8>> {
        loop {
            match self.peek() {
                Some(b'[') => self.skip_comment()?,
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                next => return Ok(next),
            }
        }
    }

    /// The same, and whether more of a NEXUS command follows.
    pub(super) fn is_in_command(&mut self) -> Result<bool> {
        Ok(!matches!(self.skip_trivia()?, Some(b';') | None))
    }

    pub(super) fn skip_comment(&mut self) -> Result<()> {
        let rest = self.rest();
        let mut depth = 0_usize;
        for i in memchr::memchr2_iter(b'[', b']', rest) {
            depth = if rest[i] == b'[' { depth + 1 } else { depth - 1 };
            if depth == 0 {
                self.at += i + 1;
                return Ok(());
            }
        }
        Err(self.error("this comment is never closed", format_args!("Close it with \"]\". {RECOPY}")))
    }

    /// Moves to the next of `stops`, or to the end, and returns the text passed.
    #[inline]
    pub(super) fn take_until(&mut self, stops: &Stops) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest.iter().position(|&byte| stops.0[byte as usize]).unwrap_or(rest.len());
        &self.source.text[start..self.at]
    }

    /// Moves past the `{` or `(` that comes next and its partner, and returns the text between them.
    pub(super) fn take_braced(&mut self) -> Result<&'a str> {
        let (rest, start) = (self.rest(), self.at);
        let closing = if self.peek() == Some(b'{') { b'}' } else { b')' };
        match memchr::memchr3(closing, rest[0], b';', &rest[1..]).map(|inside| inside + 1) {
            Some(end) if rest[end] == closing => {
                self.at += end + 1;
                Ok(&self.source.text[start + 1..start + end])
            }
            _ => Err(self.error(
                "this bracket is never closed",
                format_args!("Close it with \"{}\". {RECOPY}", char::from(closing)),
            )),
        }
    }

    /// Reads a label that is quoted, or else ends at one of `stops`.
    #[inline]
    pub(super) fn label(&mut self, stops: &Stops) -> Result<Cow<'a, str>> {
        match self.peek() {
            Some(mark @ (b'\'' | b'"')) => self.quoted(mark),
            _ => Ok(unwrap_lines(self.take_until(stops).trim_ascii_end())),
        }
    }

    /// Within quotes, a doubled quotation mark stands for one.
    fn quoted(&mut self, mark: u8) -> Result<Cow<'a, str>> {
        let opening = self.clone();
        self.at += 1;
        let mut has_doubled = false;
        while let Some(length) = memchr::memchr(mark, self.rest()) {
            self.at += length + 1;
            if !self.eat(mark) {
                let label = unwrap_lines(&self.source.text[opening.at + 1..self.at - 1]);
                let (doubled, single) = if mark == b'"' { ("\"\"", "\"") } else { ("''", "'") };
                return Ok(if has_doubled { label.replace(doubled, single).into() } else { label });
            }
            has_doubled = true;
        }
        Err(opening.error("this quotation mark is never closed", format_args!("Close the name. {RECOPY}")))
    }

    /// An error at the next character.
    pub(super) fn error(&self, message: impl Display, help: impl Display) -> Error {
        self.source.error_at(self.at..self.at + 1, message, help)
    }

    /// An error just after the file's last visible character.
    pub(super) fn error_at_end(&self, message: impl Display, help: impl Display) -> Error {
        Self::new(self.source, self.source.text.trim_end().len()).error(message, help)
    }
}

/// Joins a token that was wrapped onto the next line.
#[inline]
pub(super) fn unwrap_lines(token: &str) -> Cow<'_, str> {
    let is_wrapped = token.bytes().any(|byte| matches!(byte, b'\n' | b'\r'));
    if is_wrapped { token.replace(['\n', '\r'], "").into() } else { token.into() }
}
