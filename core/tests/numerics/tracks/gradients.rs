//! The gradient of every curve on every route, against differences.

use rootward_core::infer::{LaneDensity, Vectorized};
use rootward_core::model::Shape;
use rootward_core::model::tracks::{CurveKind, TrackData, TrackLikelihood, TrackModel};
use rootward_core::random::{Purpose, Stream};
use rootward_core::track::Storage;
use rootward_core::{Arena, Result};

use super::{Track, packed, random_track, track_to};
use crate::{assert_close, assert_gradient};

const CURVES: [CurveKind; 8] = [
    CurveKind::PowerLaw,
    CurveKind::Brownian,
    CurveKind::TwoLocusRouse,
    CurveKind::TwoLocusHeuristic,
    CurveKind::DiscreteRouse,
    CurveKind::Spline,
    CurveKind::PowerLawSpline,
    CurveKind::Confined,
];

fn random_model(curve: CurveKind, longest_lag: u32, dice: &mut Stream) -> TrackModel {
    let mut pick = |count: u32| dice.index(count) as u8;
    let shapes = [Shape::Shared, Shape::PerColumn, Shape::Absent];
    TrackModel {
        curve_shape: shapes[usize::from(pick(3) == 0)],
        noise_shape: shapes[usize::from(pick(3))],
        has_mean: pick(2) == 0,
        levels_off: pick(2) == 0,
        knots: if curve.is_spline() { 1 + u8::from(curve == CurveKind::Spline) + pick(3) } else { 0 },
        populations: 1 + pick(3),
        conditions: 2,
        longest_lag,
        ..TrackModel::new(curve, 1 + pick(3))
    }
}

/// A spline stays near a curve that has a covariance.
pub(super) fn random_values(model: &TrackModel, dice: &mut Stream) -> Vec<f64> {
    let mut values = vec![f64::NAN; model.values()];
    for (declaration, scope) in model.declarations() {
        for value in &mut values[declaration.span.start..declaration.span.end()] {
            let unit: f64 = dice.uniform();
            *value = match (declaration.name, scope.knot) {
                (_, Some(knot)) => model.knot_lag::<f64>(knot).sqrt().sqrt() * (1.0 + 0.03 * unit),
                ("gamma", _) if model.curve.is_spline() => 1.0 + 0.03 * unit,
                ("alpha", _) if model.curve.is_spline() => 0.25 + 0.02 * unit,
                ("alpha", _) if model.curve == CurveKind::PowerLaw => 0.1 + 1.8 * unit,
                ("alpha" | "share" | "noise", _) => 0.1 + 0.8 * unit,
                ("switch", _) => 0.02 + 0.3 * unit,
                ("velocity" | "offset", _) => unit - 0.5,
                _ => 0.5 + 3.0 * unit,
            };
        }
    }
    values
}

/// The last track is a condition of its own.
fn with_likelihood(
    model: TrackModel,
    tracks: &[Track],
    storage: Storage,
    exposure: f64,
    work: impl FnOnce(&TrackLikelihood<'_, f64>) -> Result<()>,
) -> Result<()> {
    let counts = &[tracks.len() as u32 - 1, 1];
    packed(tracks, storage, model.has_stationary_positions(), |tracks| {
        work(&TrackLikelihood::new(model, TrackData { exposure, counts, tracks, ..TrackData::default() })?)
    })
}

pub(super) fn check(
    likelihood: &TrackLikelihood<'_, f64>,
    values: &[f64],
    case: impl std::fmt::Debug,
) -> Result<()> {
    let mut storage = vec![f64::NAN; likelihood.scratch() + likelihood.gradient_scratch().unwrap()];
    let arena = &mut Arena::new(&mut storage);
    assert_gradient(&mut Vectorized::scalar(likelihood, arena)?.with_gradient(arena)?, values, case);
    Ok(())
}

#[test]
fn every_curve_storage_and_shape_has_its_gradient() -> Result<()> {
    for seed in 0..96 {
        let mut dice = Stream::new(seed, 0, Purpose::Simulation);
        let model = random_model(CURVES[seed as usize % 8], 30, &mut dice);
        let mut tracks = [0.0, 0.0, 0.1, 0.3, 0.0, 0.2, 0.0, 0.1, 0.2]
            .map(|missing| random_track(&mut dice, 40, model.axes.into(), missing));
        tracks[..7].sort_by_key(|track| std::cmp::Reverse(track.frames.last().copied()));
        let (storage, exposure) =
            ([Storage::Filled, Storage::Sparse][seed as usize / 8 % 2], [0.0, 0.3, 1.0][seed as usize % 3]);
        let values = random_values(&model, &mut dice);
        with_likelihood(model, &tracks, storage, exposure, |own| check(own, &values, (seed, model)))?;
    }
    Ok(())
}

#[test]
fn many_gaps_and_many_tracks_have_their_gradient() -> Result<()> {
    for seed in 0..8 {
        let mut dice = Stream::new(seed, 0, Purpose::Simulation);
        let curve = [CurveKind::PowerLaw, CurveKind::TwoLocusHeuristic][seed as usize % 2];
        let model =
            TrackModel { axes: 2, populations: 1 + seed as u8 / 4, ..random_model(curve, 0, &mut dice) };
        let lasts = [141 + seed as usize, 141, 140, 139, 61, 90].into_iter().chain([6; 70]);
        let tracks = Vec::from_iter(lasts.map(|last| track_to(last, &mut dice, 2, 0.5)));
        let (storage, values) =
            (if seed % 4 == 3 { Storage::Sparse } else { Storage::Filled }, random_values(&model, &mut dice));
        with_likelihood(model, &tracks, storage, 0.0, |own| check(own, &values, (seed, model)))?;
    }
    Ok(())
}

#[test]
fn a_share_and_a_noise_have_their_derivatives_on_their_bounds() -> Result<()> {
    let mut dice = Stream::new(0, 0, Purpose::Simulation);
    let model = TrackModel {
        noise_shape: Shape::Shared,
        populations: 2,
        conditions: 2,
        ..TrackModel::new(CurveKind::PowerLaw, 1)
    };
    let tracks = [5, 4, 3].map(|last| track_to(last, &mut dice, 1, 0.0));
    let values = [1.5, 0.3, 3.0, 1.0, 0.0, 0.0, 1.5, 1.0, 3.0, 0.3, 1.0, 0.0];
    with_likelihood(model, &tracks, Storage::Filled, 0.5, |likelihood| {
        let (mut gradient, scratch) =
            ([f64::NAN; 12], &mut vec![0.0; likelihood.gradient_scratch().unwrap()]);
        let density = likelihood.gradient(&values, &mut gradient, scratch).unwrap();
        for (index, step) in [(4, 1e-9), (5, 1e-9), (10, -1e-9), (11, 1e-9)] {
            let mut moved = values;
            moved[index] += step;
            let expected = (likelihood.log_density(&moved, scratch) - density) / step;
            assert_close(gradient[index], expected, 1e-4 * (1.0 + expected.abs()), index);
        }
        Ok(())
    })
}
