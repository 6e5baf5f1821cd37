//! Tracks with few gaps, from the precision of all their positions, in the square of their length.
//!
//! One Levinson recursion serves all tracks, and those of one length share the precision.

use rootward_core::math::slices::add_scaled;
use rootward_core::track::Levinson;

use super::kriging::each_product;
use super::{Frames, Law, Moments};

/// Tracks go together while the rows of all their gaps have at most this many elements.
const MOST_KEPT: usize = 1 << 20;
/// More would only push their sums out of the cache.
const MOST_TRACKS: usize = 32;

pub(super) fn smooth(law: &Law<'_>, tracks: &[Frames], moments: &mut Moments) {
    let values = |track: &Frames| track.count() - usize::from(!law.is_stationary);
    let longest = tracks.last().map_or(0, values).max(1);
    let (autocovariances, mut storage) =
        (Vec::from_iter(law.recorded.autocovariances().take(longest)), vec![0.0; longest]);
    let mut levinson = Levinson::new(&autocovariances, &mut storage);
    for alike in tracks.chunk_by(|one, other| one.count() == other.count()) {
        (levinson.filter().len()..values(&alike[0])).for_each(|_| levinson.advance());
        // A single point has no increment, and so no precision.
        let filter = &levinson.filter()[..values(&alike[0])];
        let precision = Precision::new(filter, levinson.variance(), law.is_stationary);
        let kept = alike.iter().map(|track| track.count() * track.gaps.len()).fold(1, usize::max);
        for batch in alike.chunks((MOST_KEPT / kept).clamp(1, MOST_TRACKS)) {
            smooth_alike(law, &precision, batch, moments);
        }
    }
}

fn smooth_alike(law: &Law<'_>, precision: &Precision, tracks: &[Frames], moments: &mut Moments) {
    let (frames, axes) = (tracks[0].count(), law.axes.len());
    let (mut pulls, mut diagonal) = (vec![0.0; tracks.len() * axes * frames], Vec::with_capacity(frames));
    let mut of_gaps =
        Vec::from_iter(tracks.iter().map(|track| Vec::with_capacity(track.gaps.len() * frames)));
    let mut reached = vec![0; tracks.len()];
    precision.each_row(|frame, row| {
        diagonal.push(row[frame]);
        for (index, track) in tracks.iter().enumerate() {
            for (place, axis) in law.axes.clone().enumerate() {
                add_scaled(
                    &mut pulls[(index * axes + place) * frames..],
                    law.residual(track, frame, axis),
                    row,
                );
            }
            if track.gaps.get(reached[index]) == Some(&frame) {
                of_gaps[index].extend_from_slice(row);
                reached[index] += 1;
            }
        }
    });
    for ((track, pulls), mut rows) in tracks.iter().zip(pulls.chunks(axes * frames)).zip(of_gaps) {
        // All that the gaps take away goes through the inverse of the precision among them.
        let at_gaps = |rows: &[f64]| {
            rows.chunks(frames).flat_map(|row| track.gaps.iter().map(|&gap| row[gap])).collect()
        };
        let (matrix, vectors, mut gaps) = (at_gaps(&rows), at_gaps(pulls), track.gaps.iter().peekable());
        for (row, own) in rows.chunks_mut(frames).zip(&track.gaps) {
            track.gaps.iter().for_each(|gap| row[*gap] = f64::from(gap == own));
        }
        each_product(
            matrix,
            vectors,
            frames,
            |frame, gap| rows[gap * frames + frame],
            |frame, square, products| {
                let is_gap = gaps.next_if_eq(&&frame).is_some();
                for ((place, axis), product) in law.axes.clone().enumerate().zip(products) {
                    let position = track.positions[axis][frame];
                    moments[track.cell(frame, axis)] = match is_gap {
                        true => (position - product, square - law.noise),
                        false => law.denoised(
                            position,
                            pulls[place * frames + frame] - product,
                            diagonal[frame] - square,
                        ),
                    };
                }
            },
        );
    }
}

/// That of all positions of a track, by the two generators that Trench's recursion takes.
struct Precision([Vec<f64>; 2]);

impl Precision {
    /// From the last `filter` of Levinson's recursion, and the `variance` of its error.
    fn new(filter: &[f64], variance: f64, is_stationary: bool) -> Self {
        let (scale, mut late) =
            (1.0 / variance.sqrt(), Vec::from_iter(filter.iter().rev().copied().chain([0.0])));
        late.iter_mut().take(filter.len()).for_each(|weight| *weight *= scale);
        let early = late.iter().rev().copied().collect();
        Self([late, early].map(|mut own: Vec<f64>| {
            match is_stationary {
                true => own.truncate(filter.len()),
                false => (1..own.len()).rev().for_each(|frame| own[frame] -= own[frame - 1]),
            }
            own
        }))
    }

    /// Each row is the one before, moved on by a place, plus multiples of the generators.
    fn each_row(&self, mut receive: impl FnMut(usize, &[f64])) {
        let ([late, early], frames) = (&self.0, self.0[0].len());
        let mut diagonals = vec![0.0; 2 * frames];
        for frame in 0..frames {
            let (row, own) = (&mut diagonals[frames - frame..][..frames], [late[frame], early[frame]]);
            for ((entry, late), early) in row.iter_mut().zip(late).zip(early) {
                *entry += own[0] * late - own[1] * early;
            }
            receive(frame, row);
        }
    }
}
