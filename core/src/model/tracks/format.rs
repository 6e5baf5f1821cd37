//! Tracks in a job.

use zerocopy::{Immutable, IntoBytes, TryFromBytes};

use super::{CurveKind, TrackData, TrackLikelihood, TrackModel};
use crate::math::Real;
use crate::model::Shape;
use crate::model::family::Family;
use crate::track::Tracks;
use crate::wire::{Pair, Reader, Writer};
use crate::{Arena, Result};

/// The tag of a job that [`needs_motion`](TrackModel::needs_motion). It has four more sections.
pub(in crate::model) const MOTION_TAG: u8 = 11;

#[derive(Clone, Copy, TryFromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
struct TrackRecord {
    curve: CurveKind,
    curve_shape: Shape,
    noise_shape: Shape,
    has_mean: bool,
    levels_off: bool,
    knots: u8,
    axes: u8,
    populations: u8,
    conditions: u8,
    longest_lag: u32,
}

/// A `$to` with the fields that a model and its record have in common, and then the `$rest`.
macro_rules! recorded {
    ($to:ident, $from:ident; $($rest:tt)*) => {
        recorded!($to, $from, curve curve_shape noise_shape has_mean levels_off knots axes populations conditions longest_lag; $($rest)*)
    };
    ($to:ident, $from:ident, $($field:ident)*; $($rest:tt)*) => { $to { $($field: $from.$field,)* $($rest)* } };
}

impl TrackModel {
    /// Whether its likelihood on these `data` takes the Cargo feature `motion`.
    pub fn needs_motion<T: Copy>(&self, data: &TrackData<'_, T>) -> bool {
        self.curve == CurveKind::Confined
            || self.has_errors
            || self.history > 0
            || data.exposures.len() + data.conversions.len() > 0
    }
}

/// Reads the sections of a job with the [`MOTION_TAG`].
pub(in crate::model) fn read_motion<'a, T: Real>(
    reader: &mut Reader<'a>,
) -> Result<(TrackModel, TrackData<'a, T>)> {
    let (mut model, mut data) = TrackLikelihood::read(reader)?;
    Pair(model.has_errors, model.history) = reader.one()?;
    (data.exposures, data.conversions, data.tracks.errors) = (reader.next()?, reader.next()?, reader.next()?);
    Ok((model, data))
}

impl<'a, T: Real> Family<'a, T> for TrackLikelihood<'a, T> {
    type Parts = (TrackModel, TrackData<'a, T>);

    #[cfg_attr(optimised, inline(always))]
    fn read(reader: &mut Reader<'a>) -> Result<Self::Parts> {
        let (Pair::<TrackRecord, T>(model, exposure), counts) = (reader.one()?, reader.next()?);
        let (heads, values, marks, lags) = (reader.next()?, reader.next()?, reader.next()?, reader.next()?);
        let tracks = Tracks { axes: model.axes.into(), heads, values, marks, lags, errors: &[] };
        let model = recorded!(TrackModel, model; has_errors: false, history: 0);
        Ok((model, TrackData { exposure, counts, tracks, ..TrackData::default() }))
    }

    fn write((model, data): Self::Parts, writer: &mut Writer<'_>) {
        let TrackData { exposure, counts, tracks, exposures, conversions } = data;
        writer.section(&[Pair(recorded!(TrackRecord, model;), exposure)]).section(counts);
        writer.section(tracks.heads).section(tracks.values).section(tracks.marks).section(tracks.lags);
        if model.needs_motion(&data) {
            writer.section(&[Pair(model.has_errors, model.history)]);
            writer.section(exposures).section(conversions).section(tracks.errors);
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn build((model, data): Self::Parts, _: &mut Arena<'a, T>) -> Result<Self> {
        Self::new(model, data)
    }
}
