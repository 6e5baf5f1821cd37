//! Refuses models that the files cannot bear.

use super::{Condition, TrackProblem};
use crate::error::{Error, Result};
use crate::read::Track;
use crate::text::significant;

/// Tracks do not share a mean if their MSD would have to rise this many times further than it is
/// seen to before it explained their spread.
const OUT_OF_REACH: f64 = 300.0;
/// This many series about a mean of 0 all lie above it less than once in a million.
const ONE_SIDED: usize = 20;

impl TrackProblem {
    /// Stationary positions share one mean. On a camera's coordinates the plateau would be the size of
    /// the field of view.
    pub(crate) fn check_centres(&self) -> Result<()> {
        if !self.model.has_stationary_positions() || self.conditions.two_loci {
            return Ok(());
        }
        for (place, condition) in self.conditions.all.iter().enumerate() {
            let mean = |axis: usize| match self.model.mean(place).index(axis, axis) {
                Some(index) => self.parameters.constant(index).unwrap_or_else(|| centre(condition, axis)),
                None => 0.0,
            };
            let means: Vec<f64> = (0..self.conditions.axes.len()).map(mean).collect();
            let one_sided = !self.model.has_mean
                && condition.tracks.len() * means.len() >= ONE_SIDED
                && condition.tracks.iter().all(|track| track.positions.iter().all(|&own| own >= 0.0));
            let cause = match Reach::of(&condition.tracks, &means) {
                Some(Reach { plateau, seen, rise }) if plateau - seen > OUT_OF_REACH * rise => format!(
                    "they lie {} from it, and move only {}",
                    significant((plateau / 2.0).sqrt(), 3),
                    significant(seen.sqrt(), 3)
                ),
                _ if one_sided => "that is 0, and no coordinate is negative".into(),
                _ => continue,
            };
            return Err(Error::input(
                format_args!(
                    "{}: the tracks have centres of their own, but under {} they share one mean: {cause}",
                    condition.file, self.name
                ),
                "For positions on a camera, use a model whose MSD does not level off, such as powerlaw or spline. \
                 For two loci, give both, with the second in x2, y2 and z2; <<offset>> adds a mean vector between them.",
            ));
        }
        Ok(())
    }
}

fn centre(condition: &Condition, axis: usize) -> f64 {
    let all = condition.tracks.iter().flat_map(|track| track.positions[axis..].iter().step_by(track.axes()));
    all.clone().sum::<f64>() / all.count() as f64
}

/// The MSD of one axis, averaged over tracks.
struct Reach {
    /// What their spread about the mean calls for.
    plateau: f64,
    /// Across half a track.
    seen: f64,
    /// The most that it can have risen from an eighth of a track to there.
    rise: f64,
}

impl Reach {
    /// `None` if no track has two points.
    fn of(tracks: &[Track], means: &[f64]) -> Option<Self> {
        let of_track = |track: &Track| {
            let (positions, points) = (&track.positions, track.frames.len());
            let msd = |apart: usize| {
                let pairs = positions.iter().zip(&positions[apart * means.len()..]);
                average(pairs.map(|(from, to)| square(to - from)))
            };
            let spread =
                average(positions.iter().enumerate().map(|(at, own)| square(own - means[at % means.len()])));
            let seen = msd(points / 2);
            Self { plateau: 2.0 * spread, seen, rise: seen - msd(points / 8) }
        };
        let all: Vec<Self> = tracks.iter().filter(|track| track.frames.len() > 1).map(of_track).collect();
        let mean = |of: fn(&Self) -> f64| average(all.iter().map(of));
        let (seen, rise) = (mean(|own| own.seen), mean(|own| own.rise));
        // A few tracks say little of their own scatter, so one more is counted that strays by all of `seen`.
        let squares = all.iter().map(|own| square(own.rise - rise)).fold(square(seen), |sum, own| sum + own);
        let rise = rise.max(0.0) + 2.0 * (squares.sqrt() / all.len() as f64);
        (!all.is_empty()).then(|| Self { plateau: mean(|own| own.plateau), seen, rise })
    }
}

fn square(value: f64) -> f64 {
    value * value
}

fn average(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}
