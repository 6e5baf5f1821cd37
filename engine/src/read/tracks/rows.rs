//! Reads a table that has a row for each spot.

use std::collections::{BTreeSet, HashMap};
use std::mem::replace;

use super::columns::{Coordinate, Roles};
use super::ids::{Grouped, Ids};
use super::spots::{ALL_HIDDEN, Axis, Spot, drop_constant, gather, whole};
use super::{TrackColumns, TrackFile, units};
use crate::error::Result;
use crate::read::Table;
use crate::text::quote;

pub(super) fn read(table: &Table, columns: &TrackColumns) -> Result<TrackFile> {
    let rows = Rows { table, roles: Roles::find(table, columns)? };
    let roles = &rows.roles;
    let (frames, step) = rows.frames()?;
    let Linked { names, groups, spots, unlinked, hidden } = rows.spots(frames)?;

    let two_loci = roles.coordinates.iter().any(|coordinate| coordinate.second.is_some());
    let mut axes = Vec::new();
    for coordinate in &roles.coordinates {
        let axis = rows.axis(coordinate)?;
        if two_loci && coordinate.second.is_none() && (axis.varies(&spots) || !columns.coordinates.is_empty())
        {
            return Err(table.header_error(
                format_args!("the table has a second locus, but not for the axis {}", quote(&axis.name)),
                "Give x2, y2 and z2 for each of x, y and z, or choose axes that both loci have with <<columns>>. \
                 If there is no second locus, rename the column that looks like one.",
            ));
        }
        axes.push(axis);
    }
    if columns.coordinates.is_empty() {
        drop_constant(&mut axes, &spots);
        rows.check_all_or_no_units(&axes)?;
    }
    let errors = rows.errors(&axes, &spots)?;
    let mut tracks = gather(names, &spots, [&axes, &errors], |row, message, help| {
        table.error_at(roles.header_rows + row, roles.frame, message, help)
    })?;
    for track in &mut tracks {
        track.group = groups.get(&track.id).cloned().unwrap_or_default();
    }

    let axes: Vec<String> = axes.into_iter().map(|axis| axis.name).collect();
    let stated_seconds = roles.time.and_then(|time| rows.stated(time, units::seconds));
    let has_times = stated_seconds.is_some() || roles.is_spot_on;
    let interval = step.or_else(|| has_times.then(|| rows.interval(&spots))?);
    // Spot-On defines its units as µm and seconds. A `t` that only counts frames is someone else's.
    let is_spot_on = roles.is_spot_on && interval.and_then(units::tidy).is_some_and(|step| step != 1.0);
    let length_unit = rows.length_unit(&axes, &spots)?.or(is_spot_on.then_some(units::MICROMETRE));
    let seconds = stated_seconds.or(is_spot_on.then_some(1.0));
    let (frame_seconds, uncalibrated) = match roles.is_trackmate {
        true => units::calibration(interval, seconds),
        false => (units::frame_seconds(interval, seconds), false),
    };
    let length_unit = units::physical(length_unit);
    Ok(TrackFile { axes, tracks, length_unit, frame_seconds, two_loci, unlinked, hidden, uncalibrated })
}

/// The spots of the tracks that are not hidden, with the names of all.
struct Linked {
    names: Vec<String>,
    /// By those names, if there is a column of groups.
    groups: HashMap<String, String>,
    spots: Vec<Spot>,
    unlinked: usize,
    hidden: usize,
}

struct Rows<'a> {
    table: &'a Table,
    roles: Roles,
}

impl Rows<'_> {
    fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        self.table.numbers_from(self.roles.header_rows, column)
    }

    /// The frame of each row; and the time between frames, if they were counted from times.
    fn frames(&self) -> Result<(Vec<f64>, Option<f64>)> {
        let numbers = self.numbers(self.roles.frame)?;
        if !self.roles.has_only_times {
            return Ok((numbers, None));
        }
        let (frames, step) = units::frames(&numbers).ok_or_else(|| {
            let header = quote(&self.table.headers()[self.roles.frame]);
            self.table.header_error(
                format_args!("the times in column {header} are not evenly spaced, so they give no frames"),
                "Add a column of frame numbers, and name it with <<frame>>.",
            )
        })?;
        Ok((frames, Some(step)))
    }

    fn is_hidden(&self, row: usize) -> bool {
        let is_off =
            |text: &str| text.eq_ignore_ascii_case("false") || text.replace(',', ".").parse() == Ok(0.0);
        let visible = self.roles.visible.map(|column| self.table.text(row, column));
        visible.is_some_and(|text| text != "1" && is_off(text))
    }

    fn spots(&self, frames: Vec<f64>) -> Result<Linked> {
        let (table, roles) = (self.table, &self.roles);
        let (mut ids, mut unlinked, mut hidden) = (Ids::default(), 0, BTreeSet::new());
        let (mut spots, mut grouped) = (Vec::with_capacity(table.rows()), Grouped::default());
        for (row, frame) in frames.into_iter().enumerate() {
            let table_row = roles.header_rows + row;
            let Some(track) = ids.track(table, table_row, roles.particle) else {
                unlinked += 1;
                continue;
            };
            let track = match roles.group {
                Some(column) if table.is_missing(table_row, column) => {
                    let remedy = "Name the cell or the movie of every spot that is in a track.";
                    return Err(table.error_at(
                        table_row,
                        column,
                        "this part of the track's name is missing",
                        remedy,
                    ));
                }
                Some(column) => grouped.track(table.text(table_row, column), track, &ids),
                None => track,
            };
            if self.is_hidden(table_row) {
                hidden.insert(track);
                continue;
            }
            let Some(frame) = whole(frame) else {
                let written = quote(table.text(table_row, roles.frame));
                return Err(table.error_at(
                    table_row,
                    roles.frame,
                    format_args!("the frame {written} is not a whole number of at most 15 digits"),
                    "Give each spot its frame number, not a time. Name another column with <<frame>>.",
                ));
            };
            spots.push(Spot { track, frame, row });
        }
        if spots.is_empty() && !hidden.is_empty() {
            return Err(table.header_error(ALL_HIDDEN.0, ALL_HIDDEN.1));
        }
        if spots.is_empty() {
            let header = quote(&table.headers()[roles.particle]);
            return Err(table.header_error(
                format!("no spot belongs to a track: every id in column {header} is missing or negative"),
                "Link the spots before exporting them, or name another column with <<particle>>.",
            ));
        }
        let groups = grouped.names.iter().map(|(name, group)| (name.clone(), group.to_string())).collect();
        let names = if roles.group.is_some() {
            grouped.names.into_iter().map(|own| own.0).collect()
        } else {
            ids.names
        };
        Ok(Linked { names, groups, spots, unlinked, hidden: hidden.len() })
    }

    fn axis(&self, coordinate: &Coordinate) -> Result<Axis> {
        coordinate.second.map_or(Ok(()), |second| self.table.check_codes(second))?;
        self.table.check_codes(coordinate.first)?;
        let mut values = self.numbers(coordinate.first)?;
        if let Some(column) = coordinate.second {
            for (row, (value, second)) in values.iter_mut().zip(self.numbers(column)?).enumerate() {
                *value = second - *value;
                if value.is_infinite() {
                    return Err(self.table.error_at(
                        self.roles.header_rows + row,
                        column,
                        "the distance between the loci is too large for a number",
                        "Write NA for a missing position.",
                    ));
                }
            }
        }
        Ok(Axis { name: coordinate.name.clone(), values })
    }

    /// The localisation errors on each of the `axes`, if their columns are named. Each spot with a position needs them.
    fn errors(&self, axes: &[Axis], spots: &[Spot]) -> Result<Vec<Axis>> {
        let (table, columns) = (self.table, &self.roles.errors);
        if columns.len() > 1 && columns.len() != axes.len() {
            let names = Vec::from_iter(axes.iter().map(|axis| axis.name.as_str())).join(", ");
            return Err(table.header_error(
                format_args!("<<se>> names {} columns, and the axes are {names}", columns.len()),
                "Name one column for each axis, or one for all.",
            ));
        }
        let of_axis = |(axis, &column): (&Axis, &usize)| {
            let own = self.roles.coordinates.iter().find(|own| own.name == axis.name);
            let unit = own.and_then(|own| self.stated(own.first, units::length));
            if let Some((unit, other)) =
                unit.zip(self.stated(column, units::length)).filter(|(one, other)| one != other)
            {
                let message = format_args!("the coordinates are in {unit}, and their errors in {other}");
                return Err(table.header_error(message, "Convert them to one unit."));
            }
            let values = self.numbers(column)?;
            let is_placed = |&row: &usize| axes.iter().all(|axis| !axis.values[row].is_nan());
            let is_bad = |&row: &usize| !(values[row] >= 0.0 && (values[row] * values[row]).is_finite());
            match spots.iter().map(|spot| spot.row).filter(is_placed).find(is_bad) {
                None => Ok(Axis { name: axis.name.clone(), values }),
                Some(row) => Err(table.error_at(
                    self.roles.header_rows + row,
                    column,
                    format_args!(
                        "{} is no localisation error",
                        quote(table.text(self.roles.header_rows + row, column))
                    ),
                    "Give each spot a standard deviation of 0 or more, or remove the spot.",
                )),
            }
        };
        axes.iter().zip(columns.iter().cycle()).map(of_axis).collect()
    }

    /// The unit that its header, or a further header row, gives a column.
    fn stated<T>(&self, column: usize, unit: fn(&str) -> Option<T>) -> Option<T> {
        let below = (0..self.roles.header_rows).rev().map(|row| self.table.text(row, column));
        units::split_header(&self.table.headers()[column]).1.into_iter().chain(below).find_map(unit)
    }

    /// A table with `x`, `y` and `z_um` may well have the first two in pixels.
    fn check_all_or_no_units(&self, axes: &[Axis]) -> Result<()> {
        let used = self.roles.coordinates.iter().filter(|own| axes.iter().any(|axis| axis.name == own.name));
        let headers = used.map(|own| self.table.headers()[own.first].as_str());
        let (with, without): (Vec<_>, Vec<_>) = headers.partition(|own| units::split_header(own).1.is_some());
        match with.first().zip(without.first()) {
            None => Ok(()),
            Some((with, without)) => Err(self.table.header_error(
                format_args!("the coordinate {} states a unit, and {} does not", quote(with), quote(without)),
                "Choose axes that share one unit with <<columns>>.",
            )),
        }
    }

    fn length_unit(&self, axes: &[String], spots: &[Spot]) -> Result<Option<&'static str>> {
        let used = self.roles.coordinates.iter().filter(|coordinate| axes.contains(&coordinate.name));
        let columns = used.flat_map(|coordinate| [Some(coordinate.first), coordinate.second]).flatten();
        let of_spots =
            |column| spots.iter().map(move |spot| self.table.text(self.roles.header_rows + spot.row, column));
        let mut last = "";
        let in_rows =
            self.roles.unit.into_iter().flat_map(of_spots).filter(|&text| replace(&mut last, text) != text);
        let in_headers = columns.filter_map(|column| self.stated(column, units::length));
        let mut stated = in_headers.chain(in_rows.filter_map(units::length));
        let Some(first) = stated.next() else { return Ok(None) };
        match stated.find(|&unit| unit != first) {
            None => Ok(Some(first)),
            Some(other) => Err(self.table.header_error(
                format_args!("the coordinates have different units, {first} and {other}"),
                "Convert them to one unit, or choose axes that share one with <<columns>>.",
            )),
        }
    }

    /// In the unit of the time column. The tracks do not need that column, so a bad one is no error.
    fn interval(&self, spots: &[Spot]) -> Option<f64> {
        let times = self.numbers(self.roles.time?).ok()?;
        units::interval(spots.iter().map(|spot| (spot.frame, times[spot.row])))
    }
}
