//! Joint draws of the positions, by the simulation smoother of Durbin and Koopman.
//!
//! A simulated path, less its smoothed self, has the distribution of the smoother's error. The smoother is
//! affine, so it takes one pass, over the data less the simulated records.

use rootward_core::random::Stream;

use super::TrackSmoother;
use crate::error::{Error, Result};
use crate::families::tracks::LONGEST_FILLED;
use crate::families::tracks::simulation::{draw_positions, pick};
use crate::families::{Cells, impossible};

impl TrackSmoother<'_> {
    pub(super) fn draw_all(&self, values: &[f64], stream: &mut Stream) -> Result<Cells> {
        if self.problem.conditions.longest_lag() >= LONGEST_FILLED {
            let message = format_args!("a joint draw takes tracks of at most {LONGEST_FILLED} frames");
            return Err(Error::input(
                message,
                "Cut the longer ones into pieces, or leave out <<joint_draws>>.",
            ));
        }
        let (problem, mut moved) = (self.problem, self.clone());
        let (model, own_values) = (&problem.model, problem.in_own_frames(values));
        let (populations, axes) = (usize::from(model.populations), usize::from(model.axes));
        let probabilities = problem.classify(values)?.probabilities;
        let chosen = Vec::from_iter(
            probabilities.chunks(populations).map(|own| pick(stream, populations, |at| own[at])),
        );
        let mut cells = vec![0.0; self.owners.len() * axes];
        for (condition, tracks) in moved.conditions.iter_mut().enumerate() {
            let (noise, exposure) = (model.noise(condition), problem.packed.exposures[condition]);
            let noiseless =
                |index| if (noise.start..noise.end()).contains(&index) { 0.0 } else { own_values[index] };
            for track in tracks {
                for axis in 0..axes {
                    let (place, frames) =
                        ([condition, chosen[self.owners[track.start]], axis], track.count());
                    let paths = model.with_recorded(&noiseless, exposure, place, |own| {
                        draw_positions(own, 0.0, 1, frames, stream)
                    })?;
                    for (frame, &hidden) in paths[0].iter().enumerate() {
                        let variance = noise.of_column(values, axis)
                            + track.errors.get(axis).map_or(0.0, |own| own[frame]);
                        track.positions[axis][frame] -= hidden + variance.sqrt() * stream.normal::<f64>();
                        cells[track.cell(frame, axis)] = hidden;
                    }
                }
            }
        }
        let parts =
            Vec::from_iter((0..populations).map(|population| moved.of_population(values, population)));
        cells
            .iter_mut()
            .enumerate()
            .for_each(|(cell, own)| *own += parts[chosen[self.owners[cell / axes]]][cell].0);
        if cells.iter().all(|own| own.is_finite()) { Ok(cells) } else { Err(impossible()) }
    }
}
