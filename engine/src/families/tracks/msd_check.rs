//! The fitted mean squared displacement against the empirical one.

use std::fmt;

use rootward_core::math::slices::dot;
use rootward_core::model::tracks::CurveKind;
use serde::Serialize;

use super::TrackProblem;
use super::empirical::{pair_errors, pairs};
use crate::families::conditions::span;
use crate::text::significant;

/// So many standard errors count as a finding. It is high since several are tested, and squares are skewed.
pub(super) const SIGNIFICANT_SCORE: f64 = 4.0;
/// Fewer tracks tell too little of their own scatter.
const FEWEST_TRACKS: usize = 30;

/// The lag at which the two differ most, among the powers of two.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MsdCheck {
    /// Its file, counted from 1.
    file: usize,
    lag: usize,
    /// The empirical MSD over the fitted one.
    ratio: f64,
    /// Their difference in standard errors, which the scatter of the tracks gives.
    score: f64,
    pub(crate) misfits: bool,
    /// Whether it misfits by falling short at a later lag, under a curve that cannot level off.
    pub(super) levels_off: bool,
}

/// The sum of independent `terms` in its standard errors. It is 0 if they are too few.
pub(super) fn score(terms: impl Iterator<Item = f64>) -> f64 {
    let terms = Vec::from_iter(terms.filter(|&own| own != 0.0 && own.is_finite()));
    if terms.len() < FEWEST_TRACKS { 0.0 } else { terms.iter().sum::<f64>() / dot(&terms, &terms).sqrt() }
}

impl TrackProblem {
    /// At the core's `values`, where each track in turn has these `probabilities` of the populations. `None` if
    /// the tracks are too few.
    pub(super) fn check_msd(&self, values: &[f64], mut probabilities: &[f64]) -> Option<MsdCheck> {
        let (populations, mut all) = (usize::from(self.model.populations), Vec::new());
        let can_level_off = !self.has_plain_curve() && self.model.curve != CurveKind::DiscreteRouse;
        for (place, condition) in self.conditions.all.iter().enumerate() {
            let members =
                probabilities.split_off(..condition.tracks.len() * populations)?.chunks(populations);
            for lag in (0..usize::BITS).map(|power| 1_usize << power) {
                let long =
                    || condition.tracks.iter().zip(members.clone()).filter(|(track, _)| span(track) > lag);
                if long().nth(FEWEST_TRACKS - 1).is_none() {
                    break;
                }
                let msds =
                    Vec::from_iter((0..populations).map(|own| self.recorded_msd(values, [place, own], lag)));
                let sums = Vec::from_iter(long().map(|(track, chances)| {
                    let (fitted, start) = (dot(chances, &msds), [0.0, pair_errors(track, lag)]);
                    pairs(track, lag).fold(start, |[seen, expected], (from, to)| {
                        let square: f64 =
                            from.iter().zip(to).map(|(from, to)| (to - from) * (to - from)).sum();
                        [seen + square, expected + fitted]
                    })
                }));
                let [seen, expected] = [0, 1].map(|which| sums.iter().map(|own| own[which]).sum::<f64>());
                let score = score(sums.iter().map(|[seen, expected]| seen - expected));
                let misfits = score.abs() > SIGNIFICANT_SCORE;
                let levels_off = misfits && score < 0.0 && lag > 1 && !can_level_off;
                all.push(MsdCheck {
                    file: place + 1,
                    lag,
                    ratio: seen / expected,
                    score,
                    misfits,
                    levels_off,
                });
            }
        }
        all.into_iter().max_by(|one, other| one.score.abs().total_cmp(&other.score.abs()))
    }
}

impl fmt::Display for MsdCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ratio, score) = (significant(self.ratio, 3), significant(self.score.abs(), 2));
        write!(
            f,
            "have an MSD at the lag {} that is {ratio} times the fitted one ({score} standard errors)",
            self.lag
        )?;
        f.write_str(if self.levels_off {
            "; they may be confined, or the fast ones may leave the focus"
        } else {
            ""
        })
    }
}
