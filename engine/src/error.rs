//! Why a call has no result, and how that shows a place in a file.
//!
//! A message names a field as `<<cov>>`, or with a value as `<<cov diagonal>>`. Each front end words that
//! as its own option.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;

use crate::text::{printable, shorten};
use miette::{
    Diagnostic, LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents,
};

/// Characters shown before a place, in it and after it: together they fit a terminal line.
const WINDOW: usize = 24;

/// The outcome of anything that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What is wrong, where, and what to do about it.
///
/// ```
/// use rootward_engine::{Data, ErrorKind, Spec};
///
/// let spec = Spec { tips: Some(1), ..Spec::default() };
/// let error = rootward_engine::simulate(&spec, &Data::default(), &()).unwrap_err();
/// assert_eq!((error.kind(), error.field()), (ErrorKind::Input, Some("tips".into())));
/// assert_eq!(error.to_string(), "`tips` cannot be 1");
/// assert_eq!(error.worded(|field, _| format!("--{field}")).to_string(), "--tips cannot be 1");
/// ```
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    help: String,
    snippet: Option<Box<Snippet>>,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// That of the data or the specification.
    Input,
    /// The observer asked for it.
    Cancelled,
    /// That of the machine, of a tool or of Rootward itself.
    Other,
}

impl Error {
    /// Bad input, with no place in a file. Control characters other than line feeds are escaped.
    pub fn input(message: impl Display, help: impl Display) -> Self {
        let clean = |text: String| text.split('\n').map(printable).collect::<Vec<_>>().join("\n");
        let [message, help] = [message.to_string(), help.to_string()].map(clean);
        Self { kind: ErrorKind::Input, message, help, snippet: None }
    }

    /// Likewise any other failure.
    pub fn other(message: impl Display, help: impl Display) -> Self {
        Self { kind: ErrorKind::Other, ..Self::input(message, help) }
    }

    /// A failure to write the file at `path`.
    pub fn writing(path: &Path, error: &std::io::Error) -> Self {
        Self::other(
            format_args!("cannot write {}: {error}", path.display()),
            "Check the free space and the permissions there. `rootward resume` goes on with a run that had begun.",
        )
    }

    pub(crate) fn cancelled() -> Self {
        Self { kind: ErrorKind::Cancelled, ..Self::input("the work was cancelled", "") }
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do about it.
    pub fn remedy(&self) -> String {
        word_fields(&self.help, &mut plain_wording)
    }

    /// The field at fault, or else the first that the remedy names.
    pub fn field(&self) -> Option<String> {
        let mut first = None;
        word_fields(&format!("{} {}", self.message, self.help), &mut |field, _| {
            first.get_or_insert(field.to_owned()).clone()
        });
        first
    }

    /// The same, with each field and any value of it as `word` gives them.
    pub fn worded(self, mut word: impl FnMut(&str, Option<&str>) -> String) -> Self {
        let [message, help] = [&self.message, &self.help].map(|text| word_fields(text, &mut word));
        Self { message, help, ..self }
    }

    /// The same, with the `part` of the data in which it arose before its message.
    pub(crate) fn within(self, part: impl Display) -> Self {
        Self { message: format!("{part}: {}", self.message), ..self }
    }

    /// The same, with one more remedy.
    pub(crate) fn with_remedy(self, remedy: &str) -> Self {
        Self { help: format!("{} {remedy}", self.help), ..self }
    }

    /// An error at the bytes `span` of `text`, which was read from `file` after some `skipped_lines`.
    pub(crate) fn at(
        file: &str,
        skipped_lines: usize,
        text: &str,
        span: Range<usize>,
        message: impl Display,
        help: impl Display,
    ) -> Self {
        let boundary = |at: usize| (0..=at.min(text.len())).rfind(|&i| text.is_char_boundary(i)).unwrap_or(0);
        let start = boundary(span.start);
        let line_start = text[..start].rfind(['\n', '\r']).map_or(0, |i| i + 1);
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |i| start + i);
        let end = boundary(span.end).clamp(start, line_end);

        let above = &text[..line_start];
        let line_index = skipped_lines + above.matches(['\n', '\r']).count() - above.matches("\r\n").count();
        let before = &text[line_start..start];
        let place = format!("{file}, line {}, column {}", line_index + 1, before.chars().count() + 1);
        let snippet = Snippet::new(line_index, before, &text[start..end], &text[end..line_end]);
        Self { snippet: Some(Box::new(snippet)), ..Self::input(format_args!("{place}: {message}"), help) }
    }
}

/// `text`, with each field that it names as `word` gives it.
pub(crate) fn word_fields(text: &str, word: &mut dyn FnMut(&str, Option<&str>) -> String) -> String {
    let mut pieces = text.split("<<");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let worded = piece.split_once(">>").and_then(|(named, rest)| {
            let (field, value) =
                named.split_once(' ').map_or((named, None), |(field, value)| (field, Some(value)));
            (!field.is_empty() && field.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'))
                .then(|| word(field, value) + rest)
        });
        done + &worded.unwrap_or_else(|| format!("<<{piece}"))
    })
}

pub(crate) fn plain_wording(field: &str, value: Option<&str>) -> String {
    value.map_or(format!("`{field}`"), |value| format!("`{field}` = {value}"))
}

impl From<rootward_core::Error> for Error {
    fn from(error: rootward_core::Error) -> Self {
        match error {
            rootward_core::Error::NoStart => Self::input(
                "no parameter values were found at which both the priors and the data are possible",
                "Check that the values of <<fix>> and the bounds of <<prior>> agree with each other, and that any formula is defined at the root and at the data.",
            ),
            _ => Self::other(error, "This is a fault in Rootward. Please report it, with the command."),
        }
    }
}

/// The error for a simulation in which `what` happens to numbers of this `precision`.
pub(crate) fn beyond_range(precision: &str, what: impl std::fmt::Display) -> Error {
    let wider = if precision == "f32" { ", or use <<precision f64>>" } else { "" };
    Error::input(
        format_args!("{what} in {precision}"),
        format_args!("Give values nearer to 1 with <<fix>>{wider}."),
    )
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&word_fields(&self.message, &mut plain_wording))
    }
}

impl std::error::Error for Error {}

impl Diagnostic for Error {
    fn help(&self) -> Option<Box<dyn Display + '_>> {
        (!self.help.is_empty()).then(|| Box::new(self.remedy()) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.snippet.as_deref().map(|snippet| snippet as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let label = LabeledSpan::at(self.snippet.as_ref()?.mark.clone(), "here");
        Some(Box::new(std::iter::once(label)))
    }
}

/// A window on one line, since a whole Newick line can be megabytes long.
#[derive(Debug, Clone)]
struct Snippet {
    line_index: usize,
    text: String,
    mark: Range<usize>,
}

impl Snippet {
    fn new(line_index: usize, before: &str, marked: &str, after: &str) -> Self {
        let show = |text: &str| printable(&text.replace('\t', " "));
        let mut text = match before.char_indices().nth_back(WINDOW) {
            Some((cut, _)) => format!("…{}", show(&before[cut..])),
            None => show(before),
        };
        let start = text.len();
        text += &show(&shorten(marked, WINDOW));
        let mark = start..text.len();
        text += &show(&shorten(after, WINDOW));
        // A place at the end of the line needs a character to point at.
        text.push(' ');
        Self { line_index, text, mark }
    }
}

impl SourceCode for Snippet {
    fn read_span(
        &self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> std::result::Result<Box<dyn SpanContents<'_> + '_>, MietteError> {
        let whole = (0..self.text.len()).into();
        Ok(Box::new(MietteSpanContents::new(self.text.as_bytes(), whole, self.line_index, 0, 1)))
    }
}
