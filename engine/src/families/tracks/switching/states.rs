//! Each frame's chances of the populations.

use rootward_core::math::slices::{scale, total};
use rootward_core::model::tracks::TrackLikelihood;

use crate::error::Result;
use crate::families::tracks::TrackProblem;
use crate::families::{Cells, Smoother, impossible, widen};
use crate::lanes::Float;

impl TrackProblem {
    /// For each track of a `condition`, the chance of each population in each of its frames in turn.
    pub(crate) fn state_chances(&self, values: &[f64], condition: usize) -> Result<Vec<Vec<f64>>> {
        // This filter has no use of flashes, for which one more state of history makes up.
        let (likelihood, values) =
            (TrackLikelihood::new(self.deepened(1), self.packed.data())?, self.in_own_frames(values));
        let states = usize::from(self.model.populations);
        // A single point tells nothing.
        let blind = self.model.occupancies(&values, condition)[..states].to_vec();
        let mut all = vec![blind; self.conditions.all[condition].tracks.len()];
        let receive = &mut |track: usize, chances: &[f64]| {
            let mut chances = Vec::from_iter(chances.iter().map(|own| own.clamp(0.0, 1.0)));
            chances.chunks_mut(states).for_each(|own| scale(own, 1.0 / total(own)));
            all[self.packed.sources[condition][track]] = chances;
        };
        let done =
            likelihood.states(&values, condition, &mut vec![0.0; likelihood.states_scratch()], receive);
        done.filter(|()| all.iter().flatten().all(|own| own.is_finite())).map(|()| all).ok_or_else(impossible)
    }
}

impl<T: Float> Smoother<T> for &TrackProblem {
    fn smooth(&self, values: &[T]) -> Result<[Cells; 2]> {
        let (values, mut chances) = (widen(values), Vec::new());
        for condition in 0..self.conditions.all.len() {
            chances.extend(self.state_chances(&values, condition)?.into_iter().flatten());
        }
        let variances = chances.iter().map(|own| own * (1.0 - own)).collect();
        Ok([chances, variances])
    }
}
