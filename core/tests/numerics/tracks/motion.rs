//! Switching and the spots' own errors, against the sum of dense densities over all sequences of states.

use nalgebra::{DMatrix, DVector};
use rootward_core::Result;
use rootward_core::infer::LaneDensity;
use rootward_core::math::Real;
use rootward_core::model::Shape;
use rootward_core::model::tracks::{Conversion, CurveKind, TrackData, TrackLikelihood, TrackModel};
use rootward_core::random::{Purpose, Stream};
use rootward_core::track::{Camera, Confined, Storage, Tracks};

use super::gradients::{check, random_values};
use super::{Track, dense, packed, track_to};
use crate::assert_close;

fn switching(populations: u8, history: u8, axes: u8) -> TrackModel {
    let (curve_shape, noise_shape) = (Shape::PerColumn, Shape::PerColumn);
    let plain = TrackModel::new(CurveKind::Brownian, axes);
    TrackModel { populations, history, curve_shape, noise_shape, has_mean: true, has_errors: true, ..plain }
}

fn random_errors(tracks: &[Track], dice: &mut Stream) -> Vec<f64> {
    tracks.iter().flat_map(|track| track.axes.concat()).map(|_| 0.3 * dice.uniform::<f64>()).collect()
}

/// The density of a `track` whose frames have these `states`.
fn given_states(model: &TrackModel, values: &[f64], data: (&Track, &[f64], f64), states: &[usize]) -> f64 {
    let ((track, errors, exposure), mut density) = (data, 1.0);
    let (frames, size) = (&track.frames, track.frames.len() - 1);
    for (axis, positions) in track.axes.iter().enumerate() {
        let gamma = |frame: usize| model.curve(0, states[frame], 0).of_column(values, axis);
        // That of two records of a path that starts at 0.
        let records = |one: usize, other: usize| {
            let (first, noise) = (frames[one.min(other)], model.noise(0).of_column(values, axis));
            let own = match one == other {
                true => gamma(first) * exposure / 3.0 + noise + errors[axis * frames.len() + one],
                false => gamma(first) * exposure / 2.0,
            };
            (0..first).map(gamma).sum::<f64>() + own
        };
        let covariance = DMatrix::from_fn(size, size, |i, j| {
            records(i + 1, j + 1) - records(i + 1, j) - records(i, j + 1) + records(i, j)
        });
        let drift = |i: usize| model.mean(0).of_column(values, axis) * (frames[i + 1] - frames[i]) as f64;
        let residual = DVector::from_fn(size, |i, _| positions[i + 1] - positions[i] - drift(i));
        let factor = (covariance * std::f64::consts::TAU).cholesky().unwrap();
        let squares = std::f64::consts::TAU * residual.dot(&factor.solve(&residual));
        density *= Real::exp(-0.5 * squares) / factor.determinant().sqrt();
    }
    density
}

/// The log density, and each frame's chance of each state.
fn enumerated(model: &TrackModel, values: &[f64], data: (&Track, &[f64], f64)) -> (f64, Vec<f64>) {
    let (count, frames) = (usize::from(model.populations), data.0.frames.last().unwrap() + 1);
    let mut chances =
        DMatrix::from_fn(count, count, |i, j| if i == j { 0.0 } else { values[model.switch(0, i, j)] });
    (0..count).for_each(|i| chances[(i, i)] = 1.0 - chances.row(i).sum());
    let (limit, mut total, mut posterior) = (chances.pow(1 << 12), 0.0, vec![0.0; frames * count]);
    for code in 0..count.pow(frames as u32) {
        let states = Vec::from_iter((0..frames).map(|frame| code / count.pow(frame as u32) % count));
        let prior: f64 = states.array_windows().map(|&[from, to]| chances[(from, to)]).product();
        let weight = limit[(0, states[0])] * prior * given_states(model, values, data, &states);
        total += weight;
        states.iter().enumerate().for_each(|(frame, state)| posterior[frame * count + state] += weight);
    }
    (Real::ln(total), posterior.into_iter().map(|own| own / total).collect())
}

/// The log-likelihood of one track, and its states.
fn filtered(
    model: TrackModel,
    values: &[f64],
    (track, errors, exposure): (&Track, &[f64], f64),
) -> Result<(f64, Vec<f64>)> {
    packed(std::slice::from_ref(track), Storage::Sparse, false, |tracks| {
        let data =
            TrackData { exposure, counts: &[1], tracks: Tracks { errors, ..tracks }, ..TrackData::default() };
        let (likelihood, mut states) = (TrackLikelihood::new(model, data)?, Vec::new());
        let scratch = &mut vec![f64::NAN; likelihood.states_scratch()];
        likelihood.states(values, 0, None, scratch, &mut |_, own| states.extend(own));
        Ok((likelihood.log_density(values, &mut scratch[..likelihood.scratch()]), states))
    })
}

#[test]
fn a_track_within_the_history_has_the_sum_over_all_sequences() -> Result<()> {
    for seed in 0..18 {
        let (mut dice, (states, history)) =
            (Stream::new(seed, 0, Purpose::Simulation), [(2, 7), (3, 5), (4, 4)][seed as usize % 3]);
        let model = switching(states, history, 1 + dice.index(3) as u8);
        let tracks = [track_to(history.into(), &mut dice, model.axes.into(), 0.3)];
        let (values, errors) = (random_values(&model, &mut dice), random_errors(&tracks, &mut dice));
        let data = (&tracks[0], &errors[..], [0.0, 0.4, 1.0][seed as usize / 3 % 3]);
        let (found, expected) = (filtered(model, &values, data)?, enumerated(&model, &values, data));
        assert_close(found.0, expected.0, 1e-9, seed);
        assert_eq!(found.1.len(), expected.1.len());
        found
            .1
            .iter()
            .zip(expected.1)
            .for_each(|(&found, expected)| assert_close(found, expected, 1e-9, seed));
    }
    Ok(())
}

#[test]
fn the_error_of_merging_falls_as_the_history_grows() -> Result<()> {
    let (mut dice, mut errors) = (Stream::new(1, 0, Purpose::Simulation), [[0.0; 2]; 3]);
    for exposure in [0.0, 0.5, 1.0, 0.0, 0.5, 1.0] {
        let (track, values) = (track_to(9, &mut dice, 1, 0.1), [0.1, 3.0, 0.2, 0.1, 0.3, 0.0]);
        let data = (&track, &[0.0; 10][..track.frames.len()], exposure);
        let expected = enumerated(&switching(2, 1, 1), &values, data);
        for (history, [of_density, of_states]) in [1, 3, 6].into_iter().zip(&mut errors) {
            let found = filtered(switching(2, history, 1), &values, data)?;
            *of_density += (found.0 - expected.0).abs();
            *of_states +=
                found.1.iter().zip(&expected.1).map(|(one, other)| (one - other).abs()).sum::<f64>();
        }
    }
    for which in 0..2 {
        let [short, middle, long] = errors.map(|own| own[which]);
        assert!(long < middle / 4.0 && middle < short / 2.0 && long < 0.02, "{errors:?}");
    }
    Ok(())
}

#[test]
fn the_errors_of_brownian_spots_have_the_dense_density() -> Result<()> {
    let mut dice = Stream::new(1, 0, Purpose::Simulation);
    let (model, tracks) = (switching(1, 0, 2), [track_to(20, &mut dice, 2, 0.3)]);
    let (values, errors) = (random_values(&model, &mut dice), random_errors(&tracks, &mut dice));
    let data = (&tracks[0], &errors[..], 0.7);
    assert_close(
        filtered(model, &values, data)?.0,
        Real::ln(given_states(&model, &values, data, &[0; 21])),
        1e-9,
        (),
    );
    Ok(())
}

#[test]
fn equal_errors_are_noise_and_a_trap_has_the_dense_density() -> Result<()> {
    let tracks = [track_to(20, &mut Stream::new(1, 0, Purpose::Simulation), 1, 0.3)];
    let (errors, camera) = (vec![0.2; tracks[0].frames.len()], Camera { exposure: 0.8, noise: 0.2 });
    let trap = Confined { j: 0.5, tau: 2.5 };
    let loci = rootward_core::track::TwoLocusRouse { gamma: 0.5, j: 2.5 };
    let expected = [dense(&tracks[0], &trap, camera, [0.0; 3]), dense(&tracks[0], &loci, camera, [0.0; 3])];
    for (curve, expected) in [CurveKind::Confined, CurveKind::TwoLocusRouse].into_iter().zip(expected) {
        let model = TrackModel { has_errors: true, ..TrackModel::new(curve, 1) };
        let found = packed(&tracks, Storage::Sparse, model.has_stationary_positions(), |tracks| {
            let tracks = Tracks { errors: &errors, ..tracks };
            let data = TrackData { exposure: 0.8, counts: &[1], tracks, ..TrackData::default() };
            TrackLikelihood::new(model, data)
                .map(|own| own.log_density(&[0.5, 2.5], &mut vec![0.0; own.scratch()]))
        })?;
        assert_close(found, expected, 1e-7, curve);
    }
    Ok(())
}

#[test]
fn switching_errors_and_conversions_have_their_gradient() -> Result<()> {
    for seed in 0..24 {
        let mut dice = Stream::new(seed, 0, Purpose::Simulation);
        let model = TrackModel { conditions: 2, ..switching(2 + seed as u8 % 3, 1 + dice.index(3) as u8, 2) };
        let is_power_law = seed % 4 == 3;
        let model =
            if is_power_law { TrackModel { curve: CurveKind::PowerLaw, history: 0, ..model } } else { model };
        let tracks = [12, 1, 7, 9].map(|last| track_to(last, &mut dice, 2, 0.3));
        let (values, errors) = (random_values(&model, &mut dice), &random_errors(&tracks, &mut dice));
        let exponent = is_power_law.then(|| model.curve(1, 0, 1).start as u32);
        let conversions = &[Conversion::new(model.curve(1, 0, 0).start as u32, 2.5, exponent)];
        packed(&tracks, Storage::Sparse, false, |tracks| {
            let (tracks, exposures) = (Tracks { errors, ..tracks }, &[0.0, 0.8]);
            let data = TrackData { exposure: 0.0, counts: &[2, 2], tracks, exposures, conversions };
            check(&TrackLikelihood::new(model, data)?, &values, (seed, model))
        })?;
    }
    Ok(())
}
