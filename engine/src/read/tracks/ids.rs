//! Tells which rows belong to the same track.

use std::borrow::Cow;
use std::collections::HashMap;

use super::spots::whole;
use crate::read::Table;

/// TrackMate's marks. Its ø is also listed as programs leave it that mistook the file's encoding.
const NO_TRACK: [&str; 7] = ["none", "ø", "Ø", "Ã¸", "√∏", "¿", "\u{fffd}"];

/// Numbers the tracks of a table as they first appear.
#[derive(Default)]
pub(super) struct Ids<'a> {
    pub(super) names: Vec<String>,
    numbers: HashMap<Cow<'a, str>, usize>,
    /// The rows of a track are often adjacent, which spares a look-up.
    last: Option<(&'a str, Option<usize>)>,
}

impl<'a> Ids<'a> {
    /// The track that a cell names; `None` for an unlinked spot.
    pub(super) fn track(&mut self, table: &'a Table, row: usize, column: usize) -> Option<usize> {
        let text = table.text(row, column);
        if let Some((_, track)) = self.last.filter(|&(last, _)| last == text) {
            return track;
        }
        let name = if table.is_missing(row, column) { None } else { canonical(text) };
        let track = name.map(|name| {
            *self.numbers.entry(name).or_insert_with_key(|name| {
                self.names.push(name.to_string());
                self.names.len() - 1
            })
        });
        self.last = Some((text, track));
        track
    }
}

/// Tracks that are named by two columns, numbered likewise.
#[derive(Default)]
pub(super) struct Grouped<'a> {
    /// The name of each, and that of its group.
    pub(super) names: Vec<(String, &'a str)>,
    numbers: HashMap<(&'a str, usize), usize>,
}

impl<'a> Grouped<'a> {
    /// The one that has the number `track` among the `ids` of its `group`.
    pub(super) fn track(&mut self, group: &'a str, track: usize, ids: &Ids<'_>) -> usize {
        *self.numbers.entry((group, track)).or_insert_with(|| {
            self.names.push((format!("{group}/{}", ids.names[track]), group));
            self.names.len() - 1
        })
    }
}

/// One spelling for each whole number. `None` for the marks of no track, and saspt's negative ids.
fn canonical(text: &str) -> Option<Cow<'_, str>> {
    // Long ids stay text, since neighbours could round to the same float.
    let digits = match text.split_once(['.', ',']) {
        Some((digits, zeros)) if zeros.bytes().all(|byte| byte == b'0') => digits,
        _ => text,
    };
    if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        let digits = digits.trim_start_matches('0');
        return Some(if digits.is_empty() { "0" } else { digits }.into());
    }
    match digits.parse::<f64>() {
        Ok(value) if value < 0.0 => None,
        Ok(value) => Some(whole(value).map_or(text.into(), |value| value.to_string().into())),
        Err(_) => (!NO_TRACK.iter().any(|mark| text.eq_ignore_ascii_case(mark))).then_some(text.into()),
    }
}
