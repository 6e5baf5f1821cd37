//! Why tracks differ more than their model allows, judged by their steps alone.
//!
//! Each test is a sum over tracks, whose scatter gives its own standard error.

use rootward_core::math::Real;
use serde::Serialize;

use super::msd_check::{MsdCheck, SIGNIFICANT_SCORE, score};
use super::{Conditions, TrackProblem};
use crate::read::Track;

/// Two windows of three steps share no spot if they begin this far apart.
const APART: usize = 4;
/// So many standard errors are no finding, but worth a look.
const HINT: f64 = 2.5;

/// What would explain it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cause {
    Switching,
    Precision,
    Confinement,
    Populations,
    Unknown,
}

impl Cause {
    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::Switching => "long and short steps come in runs, so try switching",
            Self::Precision => "the localisation error varies, so give each spot's own as se",
            Self::Confinement => "their MSD levels off, so try the model confined",
            Self::Populations => "some move faster throughout, so try more populations",
            Self::Unknown => "their steps show no cause, so look for false links",
        }
    }
}

/// One spot's estimates on each axis, of `gamma` and of the variance of the localisation error. For Brownian
/// motion neither is biased by the other, however that varies.
type Window = Vec<[f64; 2]>;

impl Conditions {
    /// The scores of runs of like steps, of a `gamma` that varies, and of a localisation error that does.
    fn scores(&self) -> [f64; 3] {
        let windows = Vec::from_iter(self.all.iter().map(|condition| {
            Vec::from_iter(condition.tracks.iter().map(|own| windows(own, condition.exposure.unwrap_or(0.0))))
        }));
        let [motion, precision] =
            [0, 1].map(|which| score(windows.iter().flat_map(|own| covariances(own, which))));
        [score(self.tracks().map(runs)), motion, precision]
    }

    /// Whether the steps give any reason to weigh several populations.
    pub(super) fn hint_at_populations(&self) -> bool {
        self.scores()[..2].iter().any(|&score| score > HINT)
    }
}

impl TrackProblem {
    pub(super) fn cause(&self, msd: Option<MsdCheck>) -> Cause {
        let [runs, motion, precision] = self.conditions.scores();
        if runs > SIGNIFICANT_SCORE {
            return Cause::Switching;
        }
        // A mixture has explained some of the differences in motion already.
        let is_mixed = self.model.populations > 1;
        if precision > SIGNIFICANT_SCORE && (is_mixed || precision > motion) && !self.model.has_errors {
            Cause::Precision
        } else if motion > SIGNIFICANT_SCORE {
            Cause::Populations
        } else if msd.is_some_and(|own| own.levels_off) {
            Cause::Confinement
        } else {
            Cause::Unknown
        }
    }
}

/// The step from each spot on one `axis`, if the next frame was seen.
fn step(track: &Track, spot: usize, axis: usize) -> Option<f64> {
    let at = |spot: usize| track.positions[spot * track.axes() + axis];
    (*track.frames.get(spot + 1)? == track.frames[spot] + 1).then(|| at(spot + 1) - at(spot))
}

/// How much more alike in size steps are to the next but one than to any in their track. Neighbours would
/// share a spot, and so its error.
fn runs(track: &Track) -> f64 {
    let log_size = |spot| {
        let squares = (0..track.axes()).map(|axis| step(track, spot, axis).map(|own| own * own));
        squares.sum::<Option<f64>>().filter(|&own| own > 0.0).map(Real::ln)
    };
    let sizes = Vec::from_iter((0..track.frames.len()).map(log_size));
    let count = sizes.iter().flatten().count() as f64;
    let mean = sizes.iter().flatten().sum::<f64>() / count;
    let squares: f64 = sizes.iter().flatten().map(|own| (own - mean) * (own - mean)).sum();
    let by_chance = -squares / (count * (count - 1.0));
    sizes
        .array_windows()
        .filter_map(|&[one, _, other]| Some((one? - mean) * (other? - mean) - by_chance))
        .sum()
}

fn windows(track: &Track, exposure: f64) -> Vec<Window> {
    let of_axis = |spot: usize, axis: usize| {
        let (before, own, after) =
            (step(track, spot, axis)?, step(track, spot + 1, axis)?, step(track, spot + 2, axis)?);
        let gamma = own * (before + own + after);
        Some([gamma, gamma * exposure / 6.0 - own * (before + after) / 2.0])
    };
    (0..track.frames.len())
        .filter_map(|spot| (0..track.axes()).map(|axis| of_axis(spot, axis)).collect())
        .collect()
}

/// For each track, the products of the deviations of estimates that have independent errors: those of two axes
/// at one time, and those of two times. On average they are the variance of what is estimated.
fn covariances(tracks: &[Vec<Window>], which: usize) -> Vec<f64> {
    let count = tracks.iter().map(Vec::len).sum::<usize>() as f64;
    let axes = tracks.iter().flatten().next().map_or(0, Vec::len);
    let mean = |axis: usize| tracks.iter().flatten().map(|own| own[axis][which]).sum::<f64>() / count;
    let means = Vec::from_iter((0..axes).map(mean));
    let of_track = |windows: &Vec<Window>| {
        let (mut products, mut sums, mut earlier) = (0.0, Vec::new(), 0.0);
        for (place, window) in windows.iter().enumerate() {
            earlier += place.checked_sub(APART).map_or(0.0, |own| sums[own]);
            // The mean of the earlier ones counts as one more axis.
            let (start, mut sum) = (earlier / ((place + 1).saturating_sub(APART).max(1)) as f64, 0.0);
            for deviation in window.iter().zip(&means).map(|(own, mean)| own[which] - mean) {
                (products, sum) = (products + deviation * (start + sum), sum + deviation);
            }
            sums.push(sum);
        }
        products
    };
    tracks.iter().map(of_track).collect()
}
