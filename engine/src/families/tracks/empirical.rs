//! What tracks show without a model.

use crate::families::conditions::{offsets, span};
use crate::read::Track;

/// The mean squared displacement of each axis at one lag.
#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Msd {
    pub(crate) lag: usize,
    pub(crate) pairs: usize,
    pub(crate) msd: Vec<f64>,
}

/// At the lags up to 10 and then at their doubles, as far as `tracks` have pairs.
pub(crate) fn msd_curve(tracks: &[Track], axes: usize) -> Vec<Msd> {
    let longest = tracks.iter().map(span).max().unwrap_or(0);
    let lags = std::iter::successors(Some(1), |&lag| Some(if lag < 10 { lag + 1 } else { 2 * lag }));
    lags.take_while(|&lag| lag < longest).filter_map(|lag| msd(tracks.iter(), axes, lag)).collect()
}

/// Over all pairs of positions that are `lag` frames apart in one track. `None` if there are none.
pub(crate) fn msd<'a>(tracks: impl Iterator<Item = &'a Track>, axes: usize, lag: usize) -> Option<Msd> {
    let (mut pairs, mut sums) = (0, vec![0.0; axes]);
    for (from, to) in tracks.flat_map(|track| self::pairs(track, lag)) {
        for (sum, (from, to)) in sums.iter_mut().zip(from.iter().zip(to)) {
            *sum += (to - from) * (to - from);
        }
        pairs += 1;
    }
    (pairs > 0).then(|| Msd { lag, pairs, msd: sums.iter().map(|sum| sum / pairs as f64).collect() })
}

/// The positions of one track that are `lag` frames apart.
pub(crate) fn pairs(track: &Track, lag: usize) -> impl Iterator<Item = (&[f64], &[f64])> {
    let position = |spot: usize| &track.positions[spot * track.axes()..][..track.axes()];
    paired_spots(track, lag).map(move |(from, to)| (position(from), position(to)))
}

/// What the spots' own errors add to the squared distances of all those pairs.
pub(crate) fn pair_errors(track: &Track, lag: usize) -> f64 {
    let of_spot = |spot: usize| (0..track.axes()).map(|axis| track.error(spot, axis)).sum::<f64>();
    match track.errors.is_empty() {
        true => 0.0,
        false => paired_spots(track, lag).map(|(from, to)| of_spot(from) + of_spot(to)).sum(),
    }
}

/// The places of those pairs among the spots.
pub(crate) fn paired_spots(track: &Track, lag: usize) -> impl Iterator<Item = (usize, usize)> {
    let points = offsets(track).zip(0..);
    let mut later = points.clone().peekable();
    points.filter_map(move |(frame, from)| {
        while later.next_if(|&(other, _)| other < frame + lag).is_some() {}
        later.peek().filter(|&&(other, _)| other == frame + lag).map(|&(_, to)| (from, to))
    })
}

/// Typical sizes, from which priors and starting points take their scale.
#[derive(Clone, Debug)]
pub(super) struct Sizes {
    /// The mean square of a step, for each frame that it spans.
    pub(super) step: f64,
    /// The mean of each axis, and the mean square about that.
    pub(super) centres: Vec<f64>,
    pub(super) variance: f64,
    /// The mean square about each track's own mean.
    pub(super) within: f64,
}

impl Sizes {
    /// Pooled over the axes. Where nothing moves, or there is nothing, a size is 1.
    pub(super) fn of<'a>(tracks: impl Iterator<Item = &'a Track> + Clone, axes: usize) -> Self {
        let steps = tracks.clone().flat_map(|track| {
            let changes = track.positions.iter().zip(&track.positions[axes..]).map(|(from, to)| to - from);
            let frames = |at: usize| (track.frames[at / axes + 1] - track.frames[at / axes]) as f64;
            changes.enumerate().map(move |(at, change)| change * change / frames(at))
        });
        let points = || tracks.clone().flat_map(|track| track.positions.chunks(axes));
        let count = points().count().max(1) as f64;
        let centres: Vec<f64> =
            (0..axes).map(|axis| points().map(|point| point[axis]).sum::<f64>() / count).collect();
        let squares = points().flat_map(|point| {
            point.iter().zip(&centres).map(|(value, centre)| (value - centre) * (value - centre))
        });
        let own_squares = tracks.clone().flat_map(|track| {
            (0..axes).flat_map(move |axis| {
                let positions = track.positions[axis..].iter().step_by(axes);
                let centre = positions.clone().sum::<f64>() / track.frames.len() as f64;
                positions.map(move |position| (position - centre) * (position - centre))
            })
        });
        let (variance, within) = (positive_mean(squares), positive_mean(own_squares));
        Self { step: positive_mean(steps), variance, within, centres }
    }
}

/// The mean, or 1 if that is not positive.
fn positive_mean(terms: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = terms.fold((0.0, 0.0), |(sum, count), term| (sum + term, count + 1.0));
    if sum > 0.0 { sum / count } else { 1.0 }
}
