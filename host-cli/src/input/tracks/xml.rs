//! Reads the XML that TrackMate writes with "Export tracks to XML file".

use std::fmt::Display;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::spots::{Axis, Spot, drop_constant, gather, whole};
use super::{AXES, TrackColumns, TrackFile, units};
use crate::input::source::Source;
use crate::input::{InputError, Result, quote};

const EXPORT: &str =
    "In TrackMate, run the action \"Export tracks to XML file\", or export the table of spots as CSV.";
const RECOPY: &str = "Copy or export the file again.";

pub(super) fn read(source: &Source, columns: &TrackColumns) -> Result<TrackFile> {
    let mut document = Document {
        source,
        at: 0,
        particles: 0,
        spots: Vec::new(),
        starts: Vec::new(),
        values: Default::default(),
        length_unit: None,
        frame_seconds: None,
    };
    document.read_elements()?;
    let Document { particles, spots, starts, values, length_unit, frame_seconds, .. } = document;
    if spots.is_empty() {
        return Err(source.error("the file holds no <particle> with a <detection>", EXPORT));
    }
    let axes = choose_axes(source, columns, values, &spots)?;
    let names = (0..particles).map(|particle| particle.to_string()).collect();
    let tracks = gather(names, &spots, &axes, |row, message, help| {
        source.error_at(starts[row]..usize::MAX, message, help)
    })?;
    Ok(TrackFile {
        axes: axes.into_iter().map(|axis| axis.name).collect(),
        tracks,
        length_unit: length_unit.filter(|&unit| unit != units::PIXEL).map(String::from),
        frame_seconds,
        two_loci: false,
        unlinked: 0,
    })
}

fn choose_axes(
    source: &Source,
    columns: &TrackColumns,
    values: [Vec<f64>; 3],
    spots: &[Spot],
) -> Result<Vec<Axis>> {
    if columns.particle.is_some() || columns.frame.is_some() {
        return Err(source.error("XML has no columns for --particle or --frame to name", "Leave them out."));
    }
    let mut axes: Vec<Axis> =
        AXES.into_iter().zip(values).map(|(name, values)| Axis { name: name.into(), values }).collect();
    if columns.coordinates.is_empty() {
        drop_constant(&mut axes, spots);
        return Ok(axes);
    }
    let take = |name: &String| match axes.iter().position(|axis| axis.name.eq_ignore_ascii_case(name.trim()))
    {
        Some(index) => Ok(Axis { name: name.clone(), ..axes.remove(index) }),
        None => Err(source.error(
            format_args!("there is no axis {} left for --columns to name", quote(name)),
            "Choose from x, y and z, each at most once.",
        )),
    };
    columns.coordinates.iter().map(take).collect()
}

struct Document<'a> {
    source: &'a Source,
    /// Where the current element begins.
    at: usize,
    particles: usize,
    spots: Vec<Spot>,
    /// Where each spot's element begins.
    starts: Vec<usize>,
    values: [Vec<f64>; 3],
    length_unit: Option<&'static str>,
    frame_seconds: Option<f64>,
}

impl Document<'_> {
    fn read_elements(&mut self) -> Result<()> {
        let mut reader = Reader::from_str(&self.source.text);
        reader.config_mut().expand_empty_elements = true;
        let (mut depth, mut has_root, mut in_particle) = (0_usize, false, false);
        loop {
            self.at = reader.buffer_position() as usize;
            match reader.read_event().map_err(|error| self.malformed(error))? {
                Event::Start(element) => {
                    let name = element.name().0;
                    match (depth, name) {
                        (0, _) if has_root => {
                            return Err(
                                self.error("a second document begins here", "Keep one export in a file.")
                            );
                        }
                        (0, _) => self.read_root(&element)?,
                        (1, "particle") => self.particles += 1,
                        (2, "detection") if in_particle => self.read_detection(&element)?,
                        (_, "particle" | "detection") => {
                            return Err(self.malformed("this element is out of place"));
                        }
                        _ => {}
                    }
                    if depth == 1 {
                        in_particle = name == "particle";
                    }
                    has_root = true;
                    depth += 1;
                }
                Event::End(_) => depth = depth.saturating_sub(1),
                Event::Eof if depth == 0 => return Ok(()),
                Event::Eof => {
                    return Err(self.error("the file is cut short: it ends before </Tracks>", RECOPY));
                }
                _ => {}
            }
        }
    }

    fn read_root(&mut self, element: &BytesStart) -> Result<()> {
        match element.name().0 {
            "Tracks" => {}
            "TrackMate" => {
                return Err(self.error("this is a whole TrackMate session, not its tracks", EXPORT));
            }
            other => {
                return Err(
                    self.error(format_args!("this XML holds {}, not \"Tracks\"", quote(other)), EXPORT)
                );
            }
        }
        let (mut interval, mut seconds) = (None, None);
        for attribute in element.attributes() {
            let attribute = attribute.map_err(|error| self.malformed(error))?;
            let value = unescape(&attribute.value).unwrap_or_default();
            match attribute.key.0 {
                "spaceUnits" => self.length_unit = units::length(&value),
                "timeUnits" => seconds = units::seconds(&value),
                "frameInterval" => interval = value.trim().parse::<f64>().ok(),
                _ => {}
            }
        }
        self.frame_seconds =
            interval.zip(seconds).and_then(|(interval, seconds)| units::tidy(interval * seconds));
        Ok(())
    }

    fn read_detection(&mut self, element: &BytesStart) -> Result<()> {
        let (mut frame, mut position) = (None, [f64::NAN; 3]);
        for attribute in element.attributes() {
            let attribute = attribute.map_err(|error| self.malformed(error))?;
            let (key, value) = (attribute.key.0, attribute.value.trim());
            if key == "t" {
                frame = value.parse().ok().and_then(whole);
            } else if let Some(axis) = AXES.iter().position(|&axis| axis == key).filter(|_| !value.is_empty())
            {
                position[axis] =
                    value.parse().ok().filter(|value: &f64| !value.is_infinite()).ok_or_else(|| {
                        self.error(
                            format_args!("{key}={} is not a finite number", quote(value)),
                            "Write a number with a decimal point, or NaN if it is unknown.",
                        )
                    })?;
            }
        }
        let Some(frame) = frame else {
            return Err(self.error("this detection has no whole frame number", "Give it one, as in t=\"3\"."));
        };
        self.spots.push(Spot { track: self.particles - 1, frame, row: self.spots.len() });
        self.starts.push(self.at);
        for (values, value) in self.values.iter_mut().zip(position) {
            values.push(value);
        }
        Ok(())
    }

    fn error(&self, message: impl Display, help: &str) -> InputError {
        self.source.error_at(self.at..usize::MAX, message, help)
    }

    fn malformed(&self, cause: impl Display) -> InputError {
        self.error(format_args!("the XML is damaged or cut short: {}", quote(&cause.to_string())), RECOPY)
    }
}
