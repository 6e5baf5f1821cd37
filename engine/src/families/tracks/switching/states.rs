//! Each frame's chances of the populations.

use rootward_core::math::slices::{scale, total};
use rootward_core::model::tracks::TrackLikelihood;
use rootward_core::random::Stream;

use crate::error::Result;
use crate::families::tracks::TrackProblem;
use crate::families::tracks::simulation::pick;
use crate::families::{Cells, Smoother, impossible, widen};
use crate::lanes::Float;

impl TrackProblem {
    /// For each track of a `condition`, the chance of each population in each of its frames in turn. With
    /// a `stream`, that is 1 for the states of a joint draw.
    pub(crate) fn state_chances(
        &self,
        values: &[f64],
        condition: usize,
        mut stream: Option<&mut Stream>,
    ) -> Result<Vec<Vec<f64>>> {
        // This filter has no use of flashes, for which one more state of history makes up.
        let (likelihood, values) =
            (TrackLikelihood::new(self.deepened(1), self.packed.data())?, self.in_own_frames(values));
        let states = usize::from(self.model.populations);
        // A single point tells nothing.
        let blind = self.model.occupancies(&values, condition)[..states].to_vec();
        let of_point = |_| match stream.as_mut().map(|stream| pick(stream, states, |own| blind[own])) {
            Some(drawn) => (0..states).map(|own| f64::from(own == drawn)).collect(),
            None => blind.clone(),
        };
        let mut all = Vec::from_iter(self.conditions.all[condition].tracks.iter().map(of_point));
        let receive = &mut |track: usize, chances: &[f64]| {
            let mut chances = Vec::from_iter(chances.iter().map(|own| own.clamp(0.0, 1.0)));
            chances.chunks_mut(states).for_each(|own| scale(own, 1.0 / total(own)));
            all[self.packed.sources[condition][track]] = chances;
        };
        let done = likelihood.states(
            &values,
            condition,
            stream,
            &mut vec![0.0; likelihood.states_scratch()],
            receive,
        );
        done.filter(|()| all.iter().flatten().all(|own| own.is_finite())).map(|()| all).ok_or_else(impossible)
    }

    fn all_states(&self, values: &[f64], mut stream: Option<&mut Stream>) -> Result<Cells> {
        let of_condition =
            |condition| Ok(self.state_chances(values, condition, stream.as_deref_mut())?.concat());
        (0..self.conditions.all.len()).map(of_condition).collect::<Result<Vec<_>>>().map(|all| all.concat())
    }
}

impl<T: Float> Smoother<T> for &TrackProblem {
    fn smooth(&self, values: &[T]) -> Result<[Cells; 2]> {
        let chances = self.all_states(&widen(values), None)?;
        let variances = chances.iter().map(|own| own * (1.0 - own)).collect();
        Ok([chances, variances])
    }

    fn draw(&self, values: &[T], stream: &mut Stream) -> Result<Cells> {
        self.all_states(&widen(values), Some(stream))
    }
}
