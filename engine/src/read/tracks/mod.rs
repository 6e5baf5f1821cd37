//! Particle tracks, as TrackMate, trackpy, saspt, Spot-On, Imaris and Mosaic save them.

mod columns;
mod export;
mod ids;
mod rows;
mod session;
mod spots;
#[cfg(test)]
mod tests;
mod units;
mod xml;

use super::source::Source;
use super::{Input, Table};
use crate::error::Result;
use crate::text::quote;

/// The usual names of the axes, in order.
const AXES: [&str; 3] = ["x", "y", "z"];

/// The positions of one particle. There is at least one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Track {
    /// The file's name for the track, with 3.0 written as 3. Those of TrackMate's tracks XML count from 0.
    pub id: String,
    /// What its column of [`TrackColumns::group`] says, which then begins its `id` too; or else nothing.
    pub group: String,
    /// The frames that have a position, strictly ascending.
    pub frames: Vec<i64>,
    /// For each frame in turn, one finite number for each axis.
    pub positions: Vec<f64>,
    /// Likewise the variance of each one's own error; or none, unless [`TrackColumns::errors`] names them.
    pub errors: Vec<f64>,
}

impl Track {
    pub(crate) fn axes(&self) -> usize {
        self.positions.len() / self.frames.len()
    }

    /// The variance of one `spot`'s own error on one `axis`.
    pub(crate) fn error(&self, spot: usize, axis: usize) -> f64 {
        self.errors.get(spot * self.axes() + axis).copied().unwrap_or(0.0)
    }

    /// Whether it has several points, and on this axis they are all the same.
    pub(crate) fn is_still_on(&self, axis: usize) -> bool {
        self.frames.len() > 1
            && self.positions.chunks(self.axes()).all(|point| point[axis] == self.positions[axis])
    }

    /// Whether it is still on every axis.
    pub(crate) fn is_motionless(&self) -> bool {
        (0..self.axes()).all(|axis| self.is_still_on(axis))
    }
}

/// The columns that the user names. The others are found by their usual names.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TrackColumns {
    /// The column of track ids, from `particle`.
    pub particle: Option<String>,
    /// The column of the cell or movie within which those are unique: from `cells`, or the first of two in `particle`.
    pub group: Option<String>,
    /// The column of frame numbers, from `frame`.
    pub frame: Option<String>,
    /// Up to three columns of coordinates, from `columns`.
    pub coordinates: Vec<String>,
    /// The columns of each spot's localisation error as a standard deviation, from `se`: one for each axis,
    /// or one for all.
    pub errors: Vec<String>,
    /// Further spellings of a missing value in a table, from `na`.
    pub missing: Vec<String>,
}

/// The tracks in a table of spots, or in TrackMate's session or tracks XML.
///
/// ```
/// use rootward_engine::read::{TrackColumns, TrackFile};
///
/// let text = "y,x,z,frame,particle\n4.5,1.5,0,6,7\n5,1,0,3,7\n9,9,0,3,\n";
/// let file = TrackFile::from_text("spots.csv", text, &TrackColumns::default())?;
///
/// assert_eq!(file.axes, ["x", "y"]);
/// assert_eq!(file.tracks[0].frames, [3, 6]);
/// assert_eq!(file.tracks[0].positions, [1.0, 5.0, 1.5, 4.5]);
/// assert_eq!(file.unlinked, 1);
/// # Ok::<(), rootward_engine::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct TrackFile {
    /// One to three names: those given, or else those of `x`, `y` and `z` that vary.
    pub axes: Vec<String>,
    /// At least one, sorted by id: numerically if all ids are numbers.
    pub tracks: Vec<Track>,
    /// The physical unit of the coordinates, such as `µm`, if the file states one.
    pub length_unit: Option<String>,
    /// The time between frames, if the file states it in a unit of time.
    pub frame_seconds: Option<f64>,
    /// Whether `x2`, `y2` and `z2` give a second locus. Positions are then the second minus the first.
    pub two_loci: bool,
    /// The number of spots that belong to no track, and were left out.
    pub unlinked: usize,
    /// The number of tracks that TrackMate's filters hide, which were left out too.
    pub hidden: usize,
    /// Whether it states the 1 s a frame that TrackMate writes for a movie that was never calibrated.
    /// There are then no `frame_seconds`.
    pub uncalibrated: bool,
}

impl TrackFile {
    /// Reads a file or a pipe, which may be compressed with gzip. The format is found from the content.
    pub fn open(path: impl Into<Input>, columns: &TrackColumns) -> Result<Self> {
        Self::read(Source::open(path)?, columns)
    }

    /// Reads tracks from text. Errors call it `name`.
    pub fn from_text(name: &str, text: &str, columns: &TrackColumns) -> Result<Self> {
        Self::read(Source::from_text(name, text)?, columns)
    }

    fn read(source: Source, columns: &TrackColumns) -> Result<Self> {
        let names = &columns.coordinates;
        let repeats = |i: usize| names[..i].iter().any(|name| name.trim() == names[i].trim());
        if names.len() > AXES.len() || (0..names.len()).any(repeats) {
            return Err(source.error(
                "<<columns>> names more than three coordinates, or one of them twice",
                "Name each axis once, as in <<columns>> x,y.",
            ));
        }
        if source.text.trim_start().starts_with('<') {
            xml::read(&source, columns, xml_format)
        } else {
            rows::read(&Table::read(source, &columns.missing)?, columns)
        }
    }
}

fn xml_format(root: &xml::Element<'_>) -> Result<Box<dyn xml::Format>> {
    match root.name() {
        "Tracks" => Ok(Box::<export::Export>::default()),
        "TrackMate" => Ok(Box::<session::Session>::default()),
        other => Err(root.error(
            format_args!("this XML holds {}, not \"TrackMate\" or \"Tracks\"", quote(other)),
            xml::SAVE,
        )),
    }
}
