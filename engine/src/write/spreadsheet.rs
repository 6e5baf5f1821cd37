//! Tables as files: results for spreadsheets, and data that Rootward reads back.

use std::borrow::Cow;
use std::io::{self, Write};

use csv::QuoteStyle;
use serde::Serialize;

use crate::text::distinct;

/// What makes a spreadsheet take a cell for a formula. Some take the full-width forms too.
const FORMULA_MARKS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// A user's `text` as a cell of a result table: with `'` before it, if a spreadsheet would evaluate it.
pub(crate) fn as_text(text: &str) -> Cow<'_, str> {
    let is_live = text.trim_start().starts_with(FORMULA_MARKS) && !text.parse().is_ok_and(f64::is_finite);
    if is_live { format!("'{text}").into() } else { text.into() }
}

/// Writes a result table. Its header is `own`, and then the user's `names`, none of which repeats
/// another. Users' text in the rows must have gone through [`as_text`].
pub(crate) fn write_results(
    out: impl Write,
    own: &[&str],
    names: &[String],
    rows: impl IntoIterator<Item = impl Serialize>,
) -> io::Result<()> {
    let names = distinct(own, names.iter().map(|name| as_text(name)), &[]);
    write_table(out, own.iter().copied().chain(names.iter().map(String::as_str)), rows, QuoteStyle::Necessary)
}

/// Writes a CSV file exactly, or with an empty `header` more of one. Each row is any mix of text and numbers, and numbers keep all their bits.
pub(crate) fn write_table<'a>(
    out: impl Write,
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = impl Serialize>,
    quoting: QuoteStyle,
) -> io::Result<()> {
    // The mark of comments only gets a cell quoted, which keeps readers from splitting it at a tab.
    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .comment(Some(b'\t'))
        .quote_style(quoting)
        .from_writer(out);
    let mut header = header.into_iter().peekable();
    if header.peek().is_some() {
        writer.write_record(header)?;
    }
    rows.into_iter().try_for_each(|row| writer.serialize(row))?;
    writer.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_numbers_stay() {
        for live in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-inf", "-", "＝1"] {
            assert_eq!(as_text(live), format!("'{live}"));
        }
        for plain in ["-1.5", "+3", "-1e-7", "a=b", "", "'=1"] {
            assert_eq!(as_text(plain), plain);
        }
    }
}
