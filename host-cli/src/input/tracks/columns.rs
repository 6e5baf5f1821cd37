//! Finds the column that plays each role in a table of spots.

use super::{AXES, TrackColumns};
use crate::input::{InputError, Result, Table, quote};

const PARTICLE: [&str; 3] = ["particle", "trajectory", "trackid"];
const SPOT_ON: [&str; 5] = ["frame", "t", "trajectory", "x", "y"];

/// The columns of one axis.
pub(super) struct Coordinate {
    pub(super) name: String,
    pub(super) first: usize,
    pub(super) second: Option<usize>,
}

pub(super) struct Roles {
    pub(super) particle: usize,
    pub(super) frame: usize,
    pub(super) coordinates: Vec<Coordinate>,
    pub(super) time: Option<usize>,
    /// Whether the table has just the columns of Spot-On's format, in its order.
    pub(super) is_spot_on: bool,
    /// The number of further header rows, such as TrackMate's labels and units.
    pub(super) header_rows: usize,
}

impl Roles {
    pub(super) fn find(table: &Table, given: &TrackColumns) -> Result<Self> {
        let is_data = |&row: &usize| (0..table.headers().len()).any(|column| table.is_number(row, column));
        let header_rows = (0..table.rows()).find(is_data).unwrap_or(0);
        let keys = table.headers().iter().map(|header| key(header)).collect();
        let finder = Finder { table, keys, header_rows };

        let particle = finder.required(given.particle.as_deref(), &PARTICLE, "--particle", "track ids")?;
        let frame = finder.required(given.frame.as_deref(), &["frame"], "--frame", "frame numbers")?;
        let roles = Self {
            particle,
            frame,
            coordinates: finder.coordinates(&given.coordinates)?,
            time: ["positiont", "t"].iter().find_map(|name| finder.keys.iter().position(|key| key == name)),
            is_spot_on: finder.keys.iter().filter(|key| !key.is_empty()).eq(SPOT_ON),
            header_rows,
        };
        roles.check_distinct(table)?;
        Ok(roles)
    }

    fn check_distinct(&self, table: &Table) -> Result<()> {
        let mut used = vec![self.particle, self.frame];
        used.extend(self.coordinates.iter().map(|axis| axis.first));
        match (0..used.len()).find(|&i| used[..i].contains(&used[i])) {
            None => Ok(()),
            Some(i) => Err(table.header_error(
                format_args!("column {} has two roles", quote(&table.headers()[used[i]])),
                "Name different columns with --particle, --frame and --columns.",
            )),
        }
    }
}

/// One spelling for `TRACK_ID`, `Track ID` and R's `Track.ID`.
fn key(name: &str) -> String {
    name.replace([' ', '_', '.'], "").to_lowercase()
}

struct Finder<'a> {
    table: &'a Table,
    keys: Vec<String>,
    header_rows: usize,
}

impl Finder<'_> {
    fn required(&self, given: Option<&str>, usual: &[&str], option: &str, content: &str) -> Result<usize> {
        match given {
            Some(name) => self.named(name, option),
            None => self.usual(usual, option)?.ok_or_else(|| self.absent(usual[0], option, content)),
        }
    }

    fn coordinates(&self, given: &[String]) -> Result<Vec<Coordinate>> {
        const OPTION: &str = "--columns";
        let mut found = Vec::new();
        for name in given {
            found.push((name.as_str(), self.named(name, OPTION)?));
        }
        if given.is_empty() {
            for axis in AXES {
                found.extend(self.usual(&[axis, &format!("position{axis}")], OPTION)?.map(|c| (axis, c)));
            }
        }
        if found.is_empty() {
            return Err(self.absent("x", OPTION, "coordinates"));
        }
        let mut coordinates = Vec::new();
        for &(name, first) in &found {
            let axis = self.keys[first].trim_start_matches("position");
            let second =
                if AXES.contains(&axis) { self.usual(&[&format!("{axis}2")], OPTION)? } else { None };
            // A column that is named as an axis of its own is not a second locus.
            let second = second.filter(|&second| found.iter().all(|&(_, other)| other != second));
            coordinates.push(Coordinate { name: name.to_owned(), first, second });
        }
        Ok(coordinates)
    }

    fn named(&self, name: &str, option: &str) -> Result<usize> {
        let column = match self.only(|column| self.table.headers()[column] == name, option)? {
            None => self.usual(&[&key(name)], option)?,
            exact => exact,
        };
        column.ok_or_else(|| {
            let message = format!("there is no column {}, which {option} names", quote(name));
            self.table.header_error(message, self.table.choices(name))
        })
    }

    fn usual(&self, keys: &[&str], option: &str) -> Result<Option<usize>> {
        self.only(|column| keys.contains(&self.keys[column].as_str()), option)
    }

    /// Several columns may match if they agree, as when trackpy writes `frame` as its index too.
    fn only(&self, is_match: impl Fn(usize) -> bool, option: &str) -> Result<Option<usize>> {
        let table = self.table;
        let mut matches = (0..self.keys.len()).filter(|&column| is_match(column));
        let Some(first) = matches.next() else { return Ok(None) };
        for other in matches {
            let differs = |&row: &usize| !agree(table.text(row, first), table.text(row, other));
            if let Some(row) = (self.header_rows..table.rows()).find(differs) {
                let show = |column: usize| format!("{} ({})", column + 1, quote(&table.headers()[column]));
                return Err(table.error_at(
                    row,
                    other,
                    format_args!(
                        "columns {} and {} differ, and either could be meant",
                        show(first),
                        show(other)
                    ),
                    format_args!("Remove one, or give them different names and choose with {option}."),
                ));
            }
        }
        Ok(Some(first))
    }

    fn absent(&self, usual: &str, option: &str, content: &str) -> InputError {
        self.table.header_error(
            format_args!("there is no column of {content}, such as {}", quote(usual)),
            format_args!(
                "Give a table with a row for each spot, and name its {content} with {option}. {}",
                self.table.choices(usual)
            ),
        )
    }
}

fn agree(one: &str, other: &str) -> bool {
    one == other || one.parse::<f64>().is_ok_and(|value| other.parse() == Ok(value))
}
