//! Brownian tracks, in time linear in their length, by de Jong's disturbance smoother.
//!
//! A record is a random walk plus white noise. Blur takes from the variance of that noise, and may
//! leave it negative, which the algebra does not mind.

use super::{Frames, Law, Moments};

/// What the filter knows at one frame.
struct Prediction {
    mean: f64,
    variance: f64,
    /// That of its error, if the frame was seen.
    precision: Option<f64>,
}

pub(super) fn smooth(law: &Law<'_>, tracks: &[Frames], moments: &mut Moments) {
    let step = law.recorded.msd(2) - law.recorded.msd(1);
    let (white, mut predictions) = (0.5 * (law.recorded.msd(1) - step), Vec::new());
    for (track, axis) in tracks.iter().flat_map(|track| law.axes.clone().map(move |axis| (track, axis))) {
        let (positions, mut gaps) = (&track.positions[axis], track.gaps.iter().peekable());
        let (mut mean, mut variance) = (positions[0], white);
        for (frame, position) in positions.iter().enumerate().skip(1) {
            (mean, variance) = (mean + law.means[axis], variance + step);
            let precision = gaps.next_if_eq(&&frame).is_none().then(|| 1.0 / (variance + white));
            predictions.push(Prediction { mean, variance, precision });
            if let Some(precision) = precision {
                (mean, variance) =
                    (mean + variance * precision * (position - mean), variance * precision * white);
            }
        }
        // The slope and the curvature of the later frames' log density, by the walk's position.
        let (mut slope, mut curvature) = (0.0, 0.0);
        for (frame, Prediction { mean, variance, precision }) in
            (1..positions.len()).zip(predictions.drain(..)).rev()
        {
            moments[track.cell(frame, axis)] = match precision {
                None => {
                    (mean + variance * slope, variance * (1.0 - variance * curvature) + white - law.noise)
                }
                Some(precision) => {
                    let (gain, rest) = (variance * precision, white * precision);
                    let pull = precision * (positions[frame] - mean) - gain * slope;
                    let own = law.denoised(positions[frame], pull, precision + gain * gain * curvature);
                    (slope, curvature) = (slope + pull, precision + rest * rest * curvature);
                    own
                }
            };
        }
        moments[track.cell(0, axis)] = law.denoised(positions[0], -slope, curvature);
    }
}
