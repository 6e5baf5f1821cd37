//! What TrackMate's two kinds of XML have in common.

use std::borrow::Cow;
use std::fmt::Display;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::spots::{Axis, Spot, drop_constant, gather, whole};
use super::{AXES, TrackColumns, TrackFile, units};
use crate::error::{Error, Result};
use crate::read::source::Source;
use crate::text::quote;

pub(super) const SAVE: &str = "Give a session that TrackMate saved after linking, the file of its action \
                               \"Export tracks to XML file\", or its table of spots as CSV.";
const RECOPY: &str = "Copy or export the file again.";

/// One kind of document, which is shown each element in turn.
pub(super) trait Format {
    /// The root has the `depth` 0.
    fn read(&mut self, element: &Element<'_>, depth: usize, parent: &str) -> Result<()>;
    fn finish(self: Box<Self>, source: &Source) -> Result<Contents>;
}

/// What a document says of its tracks.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) names: Vec<String>,
    pub(super) spots: Vec<Spot>,
    /// Where each spot's element begins, and its coordinates.
    starts: Vec<usize>,
    values: [Vec<f64>; 3],
    length_unit: Option<&'static str>,
    /// The time between frames, and the seconds in its unit.
    pub(super) interval: Option<f64>,
    seconds: Option<f64>,
    pub(super) unlinked: usize,
    pub(super) hidden: usize,
}

pub(super) struct Element<'a> {
    source: &'a Source,
    /// Where it begins.
    pub(super) at: usize,
    tag: &'a BytesStart<'a>,
}

/// Tells the kind of a document from its root.
type FormatOf = fn(&Element<'_>) -> Result<Box<dyn Format>>;

pub(super) fn read(source: &Source, columns: &TrackColumns, format_of: FormatOf) -> Result<TrackFile> {
    let Contents { names, spots, starts, values, length_unit, interval, seconds, unlinked, hidden } =
        read_document(source, format_of)?;
    if columns.particle.is_some()
        || columns.group.is_some()
        || columns.frame.is_some()
        || !columns.errors.is_empty()
    {
        let message = "XML has no columns for <<particle>>, <<frame>>, <<cells>> or <<se>> to name";
        return Err(source.error(message, "Leave them out."));
    }
    let mut axes =
        Vec::from_iter(AXES.into_iter().zip(values).map(|(name, values)| Axis { name: name.into(), values }));
    match &columns.coordinates[..] {
        [] => drop_constant(&mut axes, &spots),
        names => axes = names.iter().map(|name| take_axis(source, &mut axes, name)).collect::<Result<_>>()?,
    }
    let tracks = gather(names, &spots, [&axes, &[]], |row, message, help| {
        source.error_at(starts[row]..usize::MAX, message, help)
    })?;
    let (frame_seconds, uncalibrated) = units::calibration(interval, seconds);
    let axes = axes.into_iter().map(|axis| axis.name).collect();
    let (length_unit, two_loci) = (units::physical(length_unit), false);
    Ok(TrackFile { axes, tracks, length_unit, frame_seconds, two_loci, unlinked, hidden, uncalibrated })
}

fn read_document(source: &Source, format_of: FormatOf) -> Result<Contents> {
    let mut reader = Reader::from_str(&source.text);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut format) = (Vec::<BytesStart<'_>>::new(), None::<Box<dyn Format>>);
    loop {
        let at = reader.buffer_position() as usize;
        match reader.read_event().map_err(|error| malformed(source, at, error))? {
            Event::Start(tag) => {
                let element = Element { source, at, tag: &tag };
                if format.is_some() && open.is_empty() {
                    return Err(element.error("a second document begins here", "Keep one export in a file."));
                }
                let format = match &mut format {
                    Some(format) => format,
                    none => none.insert(format_of(&element)?),
                };
                format.read(&element, open.len(), open.last().map_or("", |parent| parent.name().0))?;
                open.push(tag);
            }
            Event::End(_) => _ = open.pop(),
            Event::Eof if open.is_empty() => {
                return format.ok_or_else(|| source.error("this XML holds no element", SAVE))?.finish(source);
            }
            Event::Eof => {
                let message = format!("the file is cut short: it ends before </{}>", open[0].name().0);
                return Err(source.error_at(at..usize::MAX, message, RECOPY));
            }
            _ => {}
        }
    }
}

fn take_axis(source: &Source, axes: &mut Vec<Axis>, name: &str) -> Result<Axis> {
    let Some(index) = axes.iter().position(|axis| axis.name.eq_ignore_ascii_case(name.trim())) else {
        let message = format!("there is no axis {} left for <<columns>> to name", quote(name));
        return Err(source.error(message, "Choose from x, y and z, each at most once."));
    };
    Ok(Axis { name: name.into(), ..axes.remove(index) })
}

fn malformed(source: &Source, at: usize, cause: impl Display) -> Error {
    let message = format!("the XML is damaged or cut short: {}", quote(&cause.to_string()));
    source.error_at(at..usize::MAX, message, RECOPY)
}

impl Contents {
    /// Takes the units of length and time from the attributes with these `keys`.
    pub(super) fn set_units(&mut self, element: &Element<'_>, keys: [&str; 2]) -> Result<()> {
        let [length, time] = element.attributes(keys)?;
        (self.length_unit, self.seconds) = (units::length(&length), units::seconds(&time));
        Ok(())
    }

    /// Keeps the position that the attributes with these `keys` have as their `texts`, and returns its row.
    pub(super) fn add(&mut self, element: &Element<'_>, keys: [&str; 3], texts: [&str; 3]) -> Result<usize> {
        for ((values, key), text) in self.values.iter_mut().zip(keys).zip(texts) {
            let value = if text.is_empty() { Some(f64::NAN) } else { text.parse().ok() };
            values.push(value.filter(|value| !value.is_infinite()).ok_or_else(|| {
                element.error(
                    format_args!("{key}={} is not a finite number", quote(text)),
                    "Write a number with a decimal point, or NaN if it is unknown.",
                )
            })?);
        }
        self.starts.push(element.at);
        Ok(self.starts.len() - 1)
    }
}

impl Element<'_> {
    pub(super) fn name(&self) -> &str {
        self.tag.name().0
    }

    /// The values of the attributes with these `keys`; empty where there is none.
    pub(super) fn attributes<const N: usize>(&self, keys: [&str; N]) -> Result<[Cow<'_, str>; N]> {
        let mut values = keys.map(|_| Cow::Borrowed(""));
        for attribute in self.tag.attributes() {
            let attribute = attribute.map_err(|error| self.malformed(error))?;
            if let Some(place) = keys.iter().position(|&key| key == attribute.key.0) {
                values[place] = match attribute.value {
                    Cow::Borrowed(text) => unescape(text.trim()).unwrap_or(text.into()),
                    owned => owned,
                };
            }
        }
        Ok(values)
    }

    /// The whole number that the attribute `key` has as its `text`.
    pub(super) fn whole(&self, key: &str, text: &str) -> Result<i64> {
        text.parse().ok().and_then(whole).ok_or_else(|| {
            self.error(
                format_args!("this <{}> has no whole number as its {key}", self.name()),
                format_args!("Give it one, as in {key}=\"3\"."),
            )
        })
    }

    pub(super) fn error(&self, message: impl Display, help: impl Display) -> Error {
        self.source.error_at(self.at..usize::MAX, message, help)
    }

    pub(super) fn malformed(&self, cause: impl Display) -> Error {
        malformed(self.source, self.at, cause)
    }
}
