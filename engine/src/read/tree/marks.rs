//! What a tree's text says of each node besides its name and length: SIMMAP pieces, and annotations.

use std::ops::Range;

use super::cursor::Cursor;
use super::newick::{TOKEN_END, simmap_pieces};
use crate::error::Result;
use crate::read::source::Source;

/// Those of one node.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Marks {
    /// The state and the length of each piece of the edge above it, from its lower end.
    pub(crate) pieces: Vec<(String, f64)>,
    /// The keys and values of comments such as `[&regime=wet]` and `[&&NHX:regime=wet]`.
    pub(crate) annotations: Vec<(String, String)>,
}

impl Marks {
    /// From the `span` of the node's label and length, which has been found sound.
    pub(super) fn read(source: &Source, span: Range<usize>) -> Result<Self> {
        let (mut cursor, mut marks) = (Cursor::new(source, span.start), Self::default());
        while cursor.at < span.end {
            let start = cursor.at;
            match cursor.peek() {
                Some(b'[') => {
                    cursor.skip_comment()?;
                    marks.annotate(&source.text[start + 1..cursor.at - 1]);
                }
                Some(b'{') => {
                    let pieces = simmap_pieces(cursor.take_braced()?).flatten();
                    marks.pieces = pieces.map(|(state, length)| (unquoted(state), length)).collect();
                }
                Some(byte) if byte == b':' || byte.is_ascii_whitespace() => cursor.at += 1,
                _ => {
                    cursor.label(&TOKEN_END)?;
                    cursor.at = cursor.at.max(start + 1);
                }
            }
        }
        Ok(marks)
    }

    fn annotate(&mut self, comment: &str) {
        let (fields, separator) = match (comment.strip_prefix("&&NHX:"), comment.strip_prefix('&')) {
            (Some(fields), _) => (fields, ':'),
            (_, Some(fields)) => (fields, ','),
            _ => return,
        };
        let (mut depth, mut is_quoted) = (0, false);
        let ends_field = |character: char| {
            is_quoted ^= character == '"';
            depth += i32::from(character == '{') - i32::from(character == '}');
            character == separator && depth == 0 && !is_quoted
        };
        let pairs = fields.split(ends_field).filter_map(|field| field.split_once('='));
        self.annotations.extend(pairs.map(|(key, value)| (unquoted(key), unquoted(value))));
    }
}

fn unquoted(text: &str) -> String {
    text.trim().trim_matches(['"', '\'']).into()
}
