//! Reads a table that has a row for each spot.

use super::columns::{Coordinate, Roles};
use super::ids::Ids;
use super::spots::{Axis, Spot, drop_constant, gather, whole};
use super::{TrackColumns, TrackFile, units};
use crate::input::{Result, Table, quote};

pub(super) fn read(table: &Table, columns: &TrackColumns) -> Result<TrackFile> {
    let rows = Rows { table, roles: Roles::find(table, columns)? };
    let roles = &rows.roles;
    let (names, spots) = rows.spots()?;

    let two_loci = roles.coordinates.iter().any(|coordinate| coordinate.second.is_some());
    let mut axes = Vec::new();
    for coordinate in &roles.coordinates {
        let axis = rows.axis(coordinate)?;
        if two_loci && coordinate.second.is_none() && (axis.varies(&spots) || !columns.coordinates.is_empty())
        {
            return Err(table.header_error(
                format_args!("the table has a second locus, but not for the axis {}", quote(&axis.name)),
                "Give x2, y2 and z2 for each of x, y and z, or choose axes that both loci have with --columns. \
                 If there is no second locus, rename the column that looks like one.",
            ));
        }
        axes.push(axis);
    }
    if columns.coordinates.is_empty() {
        drop_constant(&mut axes, &spots);
    }
    let tracks = gather(names, &spots, &axes, |row, message, help| {
        table.error_at(roles.header_rows + row, roles.frame, message, help)
    })?;

    let axes: Vec<String> = axes.into_iter().map(|axis| axis.name).collect();
    let stated_seconds = roles.time.and_then(|time| rows.stated(time, units::seconds));
    let interval = if stated_seconds.is_some() || roles.is_spot_on { rows.interval(&spots) } else { None };
    // Spot-On defines its units as µm and seconds. A `t` that only counts frames is someone else's.
    let is_spot_on = roles.is_spot_on && interval.and_then(units::tidy).is_some_and(|step| step != 1.0);
    let length_unit = rows.length_unit(&axes)?.or(is_spot_on.then_some(units::MICROMETRE));
    let seconds = stated_seconds.or(is_spot_on.then_some(1.0));
    Ok(TrackFile {
        axes,
        tracks,
        length_unit: length_unit.filter(|&unit| unit != units::PIXEL).map(String::from),
        frame_seconds: interval.zip(seconds).and_then(|(interval, seconds)| units::tidy(interval * seconds)),
        two_loci,
        unlinked: table.rows() - roles.header_rows - spots.len(),
    })
}

struct Rows<'a> {
    table: &'a Table,
    roles: Roles,
}

impl Rows<'_> {
    fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        self.table.numbers_from(self.roles.header_rows, column)
    }

    /// The names of the tracks, and the spots that belong to one.
    fn spots(&self) -> Result<(Vec<String>, Vec<Spot>)> {
        let (table, roles) = (self.table, &self.roles);
        let mut ids = Ids::default();
        let mut spots = Vec::with_capacity(table.rows());
        for (row, frame) in self.numbers(roles.frame)?.into_iter().enumerate() {
            let table_row = roles.header_rows + row;
            let Some(track) = ids.track(table, table_row, roles.particle) else { continue };
            let Some(frame) = whole(frame) else {
                let written = quote(table.text(table_row, roles.frame));
                return Err(table.error_at(
                    table_row,
                    roles.frame,
                    format_args!("the frame {written} is not a whole number of at most 15 digits"),
                    "Give each spot its frame number, not a time. Name another column with --frame.",
                ));
            };
            spots.push(Spot { track, frame, row });
        }
        if spots.is_empty() {
            let header = quote(&table.headers()[roles.particle]);
            return Err(table.header_error(
                format_args!(
                    "no spot belongs to a track: every id in column {header} is missing or negative"
                ),
                "Link the spots before exporting them, or name another column with --particle.",
            ));
        }
        Ok((ids.names, spots))
    }

    fn axis(&self, coordinate: &Coordinate) -> Result<Axis> {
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

    /// The unit that the further header rows give a column.
    fn stated<T>(&self, column: usize, unit: fn(&str) -> Option<T>) -> Option<T> {
        (0..self.roles.header_rows).rev().find_map(|row| unit(self.table.text(row, column)))
    }

    fn length_unit(&self, axes: &[String]) -> Result<Option<&'static str>> {
        let used = self.roles.coordinates.iter().filter(|coordinate| axes.contains(&coordinate.name));
        let columns = used.flat_map(|coordinate| [Some(coordinate.first), coordinate.second]).flatten();
        let mut stated = columns.filter_map(|column| self.stated(column, units::length));
        let Some(first) = stated.next() else { return Ok(None) };
        match stated.find(|&unit| unit != first) {
            None => Ok(Some(first)),
            Some(other) => Err(self.table.header_error(
                format_args!("the coordinates have different units, {first} and {other}"),
                "Convert them to one unit, or choose axes that share one with --columns.",
            )),
        }
    }

    /// In the unit of the time column. The tracks do not need that column, so a bad one is no error.
    fn interval(&self, spots: &[Spot]) -> Option<f64> {
        let times = self.numbers(self.roles.time?).ok()?;
        units::interval(spots.iter().map(|spot| (spot.frame, times[spot.row])))
    }
}
