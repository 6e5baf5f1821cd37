//! Gathers spots into tracks, whichever format they came from.

use super::Track;
use crate::error::{Error, Result};
use crate::text::quote;

/// Models walk through every frame of a track, missing ones too.
const MOST_FRAMES: i64 = 1_000_000;
/// From here on a float no longer tells whole numbers apart.
const EXACT_LIMIT: f64 = (1_u64 << 53) as f64;

/// The message and the remedy for a file in which no track is visible.
pub(super) const ALL_HIDDEN: (&str, &str) =
    ("TrackMate's filters hide every track", "Loosen the filters on tracks, and save the file again.");

/// The value as an integer, if it is exactly one.
pub(super) fn whole(value: f64) -> Option<i64> {
    (value.abs() < EXACT_LIMIT && value as i64 as f64 == value).then_some(value as i64)
}

/// A detection that belongs to a track.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub(super) track: usize,
    pub(super) frame: i64,
    /// Its index in the values of each axis, which follow the file's order.
    pub(super) row: usize,
}

pub(super) struct Axis {
    pub(super) name: String,
    /// NaN where missing.
    pub(super) values: Vec<f64>,
}

impl Axis {
    fn present(&self, spots: &[Spot]) -> impl Iterator<Item = f64> {
        spots.iter().map(|spot| self.values[spot.row]).filter(|value| !value.is_nan())
    }

    pub(super) fn varies(&self, spots: &[Spot]) -> bool {
        let mut values = self.present(spots);
        values.next().is_some_and(|first| values.any(|value| value != first))
    }
}

/// Drops constant and empty axes, such as the z of a flat image, but leaves one.
pub(super) fn drop_constant(axes: &mut Vec<Axis>, spots: &[Spot]) {
    if axes.iter().any(|axis| axis.varies(spots)) {
        axes.retain(|axis| axis.varies(spots));
    } else {
        axes.sort_by_key(|axis| axis.present(spots).next().is_none());
        axes.truncate(1);
    }
}

/// The sorted tracks that have a position. `errors` has a standard deviation for each of the `axes`, or
/// for none. `error_at` takes a spot's row, a message and a remedy.
pub(super) fn gather(
    names: Vec<String>,
    spots: &[Spot],
    [axes, errors]: [&[Axis]; 2],
    error_at: impl Fn(usize, &str, &str) -> Error,
) -> Result<Vec<Track>> {
    let mut members = vec![Vec::new(); names.len()];
    for spot in spots {
        members[spot.track].push((spot.frame, spot.row));
    }
    let mut tracks = Vec::with_capacity(names.len());
    for (id, mut members) in names.into_iter().zip(members) {
        members.sort_unstable();
        if let Some(&[_, (frame, row)]) = members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(error_at(
                row,
                &format!("frame {frame} occurs twice in track {}", quote(&id)),
                "Keep one position for each frame. Track without splitting and merging, \
                 and give tracks from different movies different ids.",
            ));
        }
        members.retain(|&(_, row)| axes.iter().all(|axis| !axis.values[row].is_nan()));
        let (Some(&(first, _)), Some(&(last, row))) = (members.first(), members.last()) else { continue };
        if last - first >= MOST_FRAMES {
            return Err(error_at(
                row,
                &format!(
                    "track {} runs from frame {first} to {last}, more than the limit of {MOST_FRAMES} frames",
                    quote(&id)
                ),
                "Check that the frames are counts and not times, or split the track.",
            ));
        }
        let mut positions = Vec::with_capacity(members.len() * axes.len());
        for &(_, row) in &members {
            positions.extend(axes.iter().map(|axis| axis.values[row]));
        }
        let deviations = members.iter().flat_map(|&(_, row)| errors.iter().map(move |own| own.values[row]));
        let (frames, errors) = (members.iter().map(|&(frame, _)| frame), deviations.map(|own| own * own));
        tracks.push(Track {
            id,
            frames: frames.collect(),
            positions,
            errors: errors.collect(),
            group: String::new(),
        });
    }
    if tracks.is_empty() {
        return Err(error_at(
            spots.first().map_or(0, |spot| spot.row),
            "neither this spot nor any other in a track has all of its coordinates",
            "Choose the axes that have values with <<columns>>, or export the tracks again.",
        ));
    }
    Ok(sort(tracks))
}

/// Sorts by id: numerically if all ids are numbers, and else in byte order.
fn sort(tracks: Vec<Track>) -> Vec<Track> {
    let values: Option<Vec<f64>> = tracks.iter().map(|track| track.id.parse().ok()).collect();
    let mut keyed: Vec<_> =
        values.unwrap_or_else(|| vec![0.0; tracks.len()]).into_iter().zip(tracks).collect();
    keyed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.id.cmp(&b.1.id)));
    keyed.into_iter().map(|(_, track)| track).collect()
}
