//! The nested lists of a result, as flat tables.

use ciborium::Value;
use rootward_engine::Outcome;

use crate::frame::{Cells, Frame};

/// One step from an object down to the rows within it.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    /// Each element of the list with this key; or if that is an object, itself.
    List(&'static str),
    /// Each entry of the objects with these keys. Its own key goes into the column that is named first.
    Named(&'static str, &'static [&'static str]),
    /// Each trait or state of a node.
    Traits,
}

use Level::{List, Named, Traits};

const PARAMETERS: Level = Named("parameter", &["parameters", "derived"]);
/// The lists of a node that have an element for each trait or state.
const OF_TRAITS: [&str; 5] = ["mean", "variance", "lower", "upper", "observed"];
/// The lists that are no part of a row.
const APART: [&str; 3] = ["draws", "times", "paths"];

/// The name of each table that an `outcome` may have, and the way to its rows. The first is its summary.
pub(crate) fn layouts(outcome: &Outcome) -> &'static [(&'static str, &'static [Level])] {
    match outcome {
        Outcome::Inspection(_) => &[("columns", &[List("traits"), List("columns")])],
        Outcome::TrackInspection(_) => &[("conditions", &[List("conditions")])],
        Outcome::Loglik(_) => &[],
        Outcome::Fit(_) => {
            &[("parameters", &[PARAMETERS]), ("terms", &[List("terms")]), ("tests", &[List("tests")])]
        }
        Outcome::EachTrack(_) => &[("tracks", &[List("tracks"), PARAMETERS])],
        Outcome::Cells(_) => &[
            ("conditions", &[List("conditions"), Named("parameter", &["means"])]),
            ("contrasts", &[List("contrasts"), Named("parameter", &["differences"])]),
            ("cells", &[List("cells"), PARAMETERS]),
        ],
        Outcome::Spectrum(_) => &[("spectra", &[List("spectra"), List("points")])],
        Outcome::Each(_) => &[("results", &[List("results"), PARAMETERS])],
        Outcome::Sample(_) => &[("parameters", &[PARAMETERS])],
        Outcome::States(_) => &[
            ("nodes", &[List("nodes"), Traits]),
            ("parameters", &[PARAMETERS]),
            ("imputed", &[List("imputed")]),
        ],
        Outcome::Comparison(_) => &[("models", &[List("models")])],
        Outcome::Filtered(_) => &[("parameters", &[PARAMETERS]), ("state", &[Named("column", &["state"])])],
    }
}

/// The rows at the end of these `levels` within `result`. Each has the plain fields of the objects on its
/// way too. An object with no rows within it, such as a track whose fit has failed, is a row itself.
pub(crate) fn flatten(result: &Value, levels: &[Level]) -> Frame {
    let mut table = Flat { result, columns: Vec::new(), rows: 0, row: Vec::new() };
    table.descend(result, levels);
    let Flat { columns, rows, .. } = table;
    let typed = |(key, mut values): (Key<'_>, Vec<&Value>)| {
        values.resize(rows, &Value::Null);
        let name = key.1.map_or(key.0.into(), |place| format!("{}[{}]", key.0, place + 1));
        (name, Cells::of_values(&values))
    };
    columns.into_iter().map(typed).collect()
}

pub(crate) fn field<'v>(object: &'v Value, key: &str) -> Option<&'v Value> {
    entries(object).iter().find(|(own, _)| own.as_text() == Some(key)).map(|(_, value)| value)
}

fn entries(object: &Value) -> &[(Value, Value)] {
    object.as_map().map_or(&[], Vec::as_slice)
}

fn elements(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// A field's name, and for a list of numbers the place in it.
type Key<'v> = (&'v str, Option<usize>);

struct Flat<'v> {
    result: &'v Value,
    columns: Vec<(Key<'v>, Vec<&'v Value>)>,
    rows: usize,
    /// The cells of the objects on the way to the next row. Of two with one key, the inner holds.
    row: Vec<(Key<'v>, &'v Value)>,
}

impl<'v> Flat<'v> {
    fn descend(&mut self, object: &'v Value, levels: &[Level]) {
        let (before, depth) = (self.rows, self.row.len());
        match levels.first() {
            None => {}
            Some(&List(key)) => {
                let (found, rest) = (field(object, key), &levels[1..]);
                found.filter(|own| own.is_map()).into_iter().for_each(|own| self.descend(own, rest));
                elements(found).iter().for_each(|own| self.enter(own, rest));
            }
            Some(&Named(column, keys)) => {
                for (name, own) in keys.iter().filter_map(|key| field(object, key)).flat_map(entries) {
                    let unit = field(self.result, "units").and_then(|units| field(units, name.as_text()?));
                    self.row.push(((column, None), name));
                    self.add_fields(own);
                    self.row.extend(unit.filter(|own| own.is_text()).map(|unit| (("unit", None), unit)));
                    self.descend(own, &levels[1..]);
                    self.row.truncate(depth);
                }
            }
            Some(Traits) => {
                let (column, labels) = match field(self.result, "states") {
                    None => ("column", field(self.result, "columns")),
                    states => ("of_state", states),
                };
                for (place, label) in elements(labels).iter().enumerate() {
                    let cell = |key| Some(((key, None), elements(field(object, key)).get(place)?));
                    self.row.extend(
                        [((column, None), label)].into_iter().chain(OF_TRAITS.into_iter().filter_map(cell)),
                    );
                    self.end_row();
                    self.row.truncate(depth);
                }
            }
        }
        if self.rows == before && depth > 0 {
            self.end_row();
        }
    }

    fn enter(&mut self, object: &'v Value, levels: &[Level]) {
        let depth = self.row.len();
        self.add_fields(object);
        self.descend(object, levels);
        self.row.truncate(depth);
    }

    fn add_fields(&mut self, object: &'v Value) {
        for (key, value) in entries(object).iter().filter_map(|(key, value)| Some((key.as_text()?, value))) {
            match value {
                Value::Map(_) => {}
                Value::Array(_) if OF_TRAITS.contains(&key) || APART.contains(&key) => {}
                Value::Array(items) => {
                    let numbers = items.iter().enumerate().filter(|(_, own)| own.is_float());
                    self.row
                        .extend(numbers.map(|(place, own)| ((key, (items.len() > 1).then_some(place)), own)));
                }
                _ => self.row.push(((key, None), value)),
            }
        }
    }

    fn end_row(&mut self) {
        for &(key, value) in &self.row {
            let place = self.columns.iter().position(|(own, _)| *own == key).unwrap_or_else(|| {
                self.columns.push((key, Vec::new()));
                self.columns.len() - 1
            });
            let cells = &mut self.columns[place].1;
            cells.resize(self.rows, &Value::Null);
            cells.push(value);
        }
        self.rows += 1;
    }
}
