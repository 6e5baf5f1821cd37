//! Finds the column that plays each role in a table of spots.

use super::{AXES, TrackColumns, units};
use crate::error::{Error, Result};
use crate::read::Table;
use crate::text::quote;

const PARTICLE: [&str; 4] = ["particle", "trajectory", "trackid", "trackn°"];
const FRAME: [&str; 3] = ["frame", "slicen°", "timeindex"];
const TIME: [&str; 4] = ["positiont", "t", "time", "birth"];
const SPOT_ON: [&str; 5] = ["frame", "t", "trajectory", "x", "y"];

/// The columns of one axis.
pub(super) struct Coordinate {
    pub(super) name: String,
    pub(super) first: usize,
    pub(super) second: Option<usize>,
}

pub(super) struct Roles {
    pub(super) particle: usize,
    /// It is the column of `time` if there are only times.
    pub(super) frame: usize,
    /// Whether frames are to be counted from times.
    pub(super) has_only_times: bool,
    pub(super) coordinates: Vec<Coordinate>,
    pub(super) group: Option<usize>,
    pub(super) errors: Vec<usize>,
    pub(super) time: Option<usize>,
    /// Imaris's column with the unit of length.
    pub(super) unit: Option<usize>,
    /// TrackMate's column that is 0 in the tracks that its filters hide.
    pub(super) visible: Option<usize>,
    pub(super) is_trackmate: bool,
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
        let names = table.headers().iter().map(|header| key(units::split_header(header).0)).collect();
        let finder = Finder { table, keys, names, header_rows };

        let first =
            |names: &[&str]| names.iter().find_map(|name| finder.names.iter().position(|own| own == name));
        let has_positions = first(&["positionx"]).is_some();
        // Imaris counts frames in `Time`, and its older versions name the track in `Parent`.
        let of_imaris = |name: &str| finder.keys.iter().position(|key| has_positions && key == name);
        let is_time = |&column: &usize| finder.unit(column).and_then(units::seconds).is_some();
        let timed =
            (0..finder.names.len()).filter(is_time).find(|&column| TIME.contains(&&*finder.names[column]));

        let particle =
            finder.role(given.particle.as_deref(), &PARTICLE, "<<particle>>")?.or(of_imaris("parent"));
        let particle = particle.ok_or_else(|| finder.absent(PARTICLE[0], "<<particle>>", "track ids"))?;
        let frame = finder.role(given.frame.as_deref(), &FRAME, "<<frame>>")?.or(of_imaris("time")).or(timed);
        let frame = frame.ok_or_else(|| finder.absent(FRAME[0], "<<frame>>", "frame numbers"))?;
        let has_only_times = is_time(&frame);
        let roles = Self {
            particle,
            frame,
            has_only_times,
            coordinates: finder.coordinates(&given.coordinates)?,
            group: given
                .group
                .as_ref()
                .map(|name| finder.named(name, "<<cells>> or <<particle>>"))
                .transpose()?,
            errors: given.errors.iter().map(|name| finder.named(name, "<<se>>")).collect::<Result<_>>()?,
            time: if has_only_times { Some(frame) } else { timed.or(first(&TIME)) },
            unit: first(&["unit", "units"]),
            visible: first(&["trackvisible", "trackvisibility"]),
            is_trackmate: first(&["positiont", "spotid"]).is_some(),
            is_spot_on: finder.keys.iter().filter(|key| !key.is_empty()).eq(SPOT_ON),
            header_rows,
        };
        roles.check_distinct(table)?;
        Ok(roles)
    }

    fn check_distinct(&self, table: &Table) -> Result<()> {
        let mut used = vec![self.particle, self.frame];
        used.extend(self.group);
        used.extend(self.coordinates.iter().map(|axis| axis.first));
        // Axes may share their errors.
        let distinct = used.len();
        used.extend(&self.errors);
        match (0..used.len()).find(|&i| used[..i.min(distinct)].contains(&used[i])) {
            None => Ok(()),
            Some(i) => Err(table.header_error(
                format_args!("column {} has two roles", quote(&table.headers()[used[i]])),
                "Name different columns with <<particle>>, <<frame>> and <<columns>>.",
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
    /// Of each header, with any unit and without it.
    keys: Vec<String>,
    names: Vec<String>,
    header_rows: usize,
}

impl Finder<'_> {
    fn role(&self, given: Option<&str>, usual: &[&str], option: &str) -> Result<Option<usize>> {
        given.map_or_else(|| self.usual(usual, option), |name| self.named(name, option).map(Some))
    }

    fn coordinates(&self, given: &[String]) -> Result<Vec<Coordinate>> {
        const OPTION: &str = "<<columns>>";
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
            let axis = self.names[first].trim_start_matches("position");
            let second =
                if AXES.contains(&axis) { self.usual(&[&format!("{axis}2")], OPTION)? } else { None };
            // A column that is named as an axis of its own is not a second locus.
            let second = second.filter(|&second| found.iter().all(|&(_, other)| other != second));
            if let Some(second) = second.filter(|&second| self.unit(second) != self.unit(first)) {
                let [first, second] = [first, second].map(|column| quote(&self.table.headers()[column]));
                return Err(self.table.header_error(
                    format_args!("the two loci {first} and {second} do not state the same unit"),
                    "Give both in one unit. If there is no second locus, rename the column that looks like one.",
                ));
            }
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

    /// A name alone goes before the same name with a unit.
    fn usual(&self, keys: &[&str], option: &str) -> Result<Option<usize>> {
        let among = |own: &[String]| self.only(|column| keys.contains(&own[column].as_str()), option);
        among(&self.keys)?.map_or_else(|| among(&self.names), |column| Ok(Some(column)))
    }

    fn unit(&self, column: usize) -> Option<&str> {
        units::split_header(&self.table.headers()[column]).1
    }

    /// Several columns may match if they agree, as when trackpy writes `frame` as its index too.
    fn only(&self, is_match: impl Fn(usize) -> bool, option: &str) -> Result<Option<usize>> {
        let table = self.table;
        let mut matches = (0..self.keys.len()).filter(|&column| is_match(column));
        let Some(first) = matches.next() else { return Ok(None) };
        for other in matches {
            let differs = |&row: &usize| !agree(table.text(row, first), table.text(row, other));
            if let Some(row) = (self.header_rows..table.rows()).find(differs) {
                let [one, two] =
                    [first, other].map(|own| format!("{} ({})", own + 1, quote(&table.headers()[own])));
                let message = format!("columns {one} and {two} differ, and either could be meant");
                let help = format!("Remove one, or give them different names and choose with {option}.");
                return Err(table.error_at(row, other, message, help));
            }
        }
        Ok(Some(first))
    }

    fn absent(&self, usual: &str, option: &str, content: &str) -> Error {
        let choices = self.table.choices(usual);
        self.table.header_error(
            format_args!("there is no column of {content}, such as {}", quote(usual)),
            format!("Give a table with a row for each spot, and name its {content} with {option}. {choices}"),
        )
    }
}

fn agree(one: &str, other: &str) -> bool {
    one == other || one.parse::<f64>().is_ok_and(|value| other.parse() == Ok(value))
}
