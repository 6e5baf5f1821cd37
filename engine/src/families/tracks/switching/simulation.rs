//! Simulated tracks of particles that switch.

use rootward_core::model::tracks::TrackModel;
use rootward_core::random::Stream;

use crate::error::{Error, Result};
use crate::families::tracks::simulation::pick;

/// For each frame of `count` tracks in turn: its population, and its position on each axis.
pub(in crate::families::tracks) fn draw(
    model: &TrackModel,
    values: &[f64],
    exposure: f64,
    [count, frames]: [usize; 2],
    stream: &mut Stream,
) -> Result<(Vec<usize>, Vec<f64>)> {
    let (states, first, chances) =
        (model.populations.into(), model.occupancies(values, 0), model.chances(values, 0));
    if first.iter().chain(chances.as_flattened()).any(|chance| chance.is_nan()) {
        return Err(Error::input(
            "these values of switch give no chain with one stationary distribution",
            "Let the chances from each population add up to at most 1, and let one population be within reach of all.",
        ));
    }
    let (mut populations, mut positions) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let (mut next, mut places) = (&first, vec![0.0; model.axes.into()]);
        for _ in 0..frames {
            let state = pick(stream, states, |own| next[own]);
            for (axis, place) in places.iter_mut().enumerate() {
                let [gamma, noise, drift] = [model.curve(0, state, 0), model.noise(0), model.mean(0)]
                    .map(|span| span.of_column(values, axis));
                // The mean over the exposure, given the frame's whole step, is that of a Brownian bridge.
                let (step, blur) =
                    (gamma.sqrt() * stream.normal::<f64>(), gamma * exposure * (1.0 / 3.0 - exposure / 4.0));
                positions
                    .push(*place + step * exposure / 2.0 + (blur + noise).sqrt() * stream.normal::<f64>());
                *place += step + drift;
            }
            populations.push(state);
            next = &chances[state];
        }
    }
    Ok((populations, positions))
}
