//! Track likelihoods against a dense Cholesky factor, and curves against their definitions.

use std::f64::consts::PI;

use nalgebra::{DMatrix, DVector};
use rootward_core::Result;
use rootward_core::infer::LaneDensity;
use rootward_core::math::Real;
use rootward_core::model::Shape;
use rootward_core::model::tracks::{CurveKind, TrackData, TrackLikelihood, TrackModel};
use rootward_core::random::{Purpose, Stream};
use rootward_core::track::{
    Camera, Curve, DiscreteRouse, Head, PowerLaw, Recorded, Spline, Storage, Tracks, TwoLocusHeuristic,
    TwoLocusRouse,
};

use crate::assert_close;

mod gradients;
mod motion;

/// The frames that were seen, from 0, and each axis's positions in them.
struct Track {
    frames: Vec<usize>,
    axes: Vec<Vec<f64>>,
}

fn midpoint_rule(integrand: impl Fn(f64) -> f64) -> f64 {
    (0..20_000).map(|i| integrand((f64::from(i) + 0.5) / 20_000.0)).sum::<f64>() / 20_000.0
}

/// By the tanh-sinh rule, which does not mind how the integrand behaves at the ends.
fn integral([from, to]: [f64; 2], integrand: impl Fn(f64) -> f64) -> f64 {
    let term = |step: i32| {
        let growth = Real::exp(f64::from(step) / 32.0);
        let share = 1.0 / (1.0 + Real::exp(PI / 2.0 * (1.0 / growth - growth)));
        let weight = PI / 64.0 * (growth + 1.0 / growth) * share * (1.0 - share);
        weight * integrand(from + (to - from) * share)
    };
    (to - from) * (-110..=110).map(term).sum::<f64>()
}

/// The definition of blur, integrated between the `joints` of the curve.
fn recorded_msd(curve: &dyn Curve<f64>, joints: &[f64], camera: Camera<f64>, lag: f64) -> f64 {
    let Camera { exposure, noise } = camera;
    let blurred = |lag: f64| {
        if lag.is_infinite() {
            return curve.plateau().unwrap();
        }
        if exposure == 0.0 {
            return if lag == 0.0 { 0.0 } else { curve.msd(lag) };
        }
        let inner = joints.iter().map(|joint| (joint - lag) / exposure).filter(|w| w.abs() < 1.0);
        let mut ends: Vec<f64> = inner.chain([-1.0, 0.0, 1.0]).collect();
        ends.sort_by(f64::total_cmp);
        let weighted = |w: f64| (1.0 - w.abs()) * curve.msd((lag + exposure * w).abs().max(1e-100));
        ends.array_windows().map(|&piece| integral(piece, weighted)).sum()
    };
    if lag == 0.0 { 0.0 } else { blurred(lag) - blurred(0.0) + 2.0 * noise }
}

fn dense(track: &Track, curve: &dyn Curve<f64>, camera: Camera<f64>, means: [f64; 3]) -> f64 {
    let (t, stationary) = (&track.frames, curve.plateau().is_some());
    let at = |lag: f64| recorded_msd(curve, &[5.0, 25.0], camera, lag);
    let msds: Vec<f64> = (0..=t[t.len() - 1]).map(|lag| at(lag as f64)).collect();
    let (msd, plateau) =
        (|i: usize, j: usize| msds[t[i].abs_diff(t[j])], stationary.then(|| at(f64::INFINITY)));
    let size = t.len() - usize::from(!stationary);
    let entry = |i, j| match plateau {
        Some(plateau) => (plateau - msd(i, j)) / 2.0,
        None => (msd(i + 1, j) + msd(i, j + 1) - msd(i + 1, j + 1) - msd(i, j)) / 2.0,
    };
    let factor = DMatrix::from_fn(size, size, entry).cholesky().unwrap();
    let log_determinant = 2.0 * factor.l().diagonal().iter().map(|&pivot| Real::ln(pivot)).sum::<f64>();
    let of_axis = |(x, mean): (&Vec<f64>, f64)| {
        let residual = DVector::from_fn(size, |i, _| match stationary {
            true => x[i] - mean,
            false => x[i + 1] - x[i] - mean * (t[i + 1] - t[i]) as f64,
        });
        -0.5 * (log_determinant + residual.dot(&factor.solve(&residual)) + size as f64 * Real::ln(2.0 * PI))
    };
    track.axes.iter().zip(means).map(of_axis).sum()
}

fn fast(
    all: &[Track],
    storage: Storage,
    curve: &dyn Curve<f64>,
    camera: Camera<f64>,
    means: [f64; 3],
) -> Result<f64> {
    packed(all, storage, curve.plateau().is_some(), |tracks| {
        tracks.log_likelihood(curve, camera, means, &mut vec![f64::NAN; tracks.scratch()])
    })
}

fn packed<R>(
    all: &[Track],
    storage: Storage,
    stationary: bool,
    work: impl FnOnce(Tracks<'_, f64>) -> R,
) -> R {
    let (mut heads, mut values, mut marks, mut lags) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for Track { frames, axes } in all {
        let (kept, marked): (Vec<usize>, Vec<usize>) = match storage {
            Storage::Sparse => (frames.clone(), frames.clone()),
            Storage::Filled => {
                let span = 0..=frames[frames.len() - 1];
                (span.clone().collect(), span.filter(|frame| !frames.contains(frame)).collect())
            }
        };
        for axis in axes {
            let x: Vec<f64> =
                kept.iter().map(|frame| frames.binary_search(frame).map_or(0.7, |i| axis[i])).collect();
            values.extend(if stationary { x } else { x.windows(2).map(|pair| pair[1] - pair[0]).collect() });
        }
        heads.push(Head {
            storage,
            length: kept.len() as u32 - u32::from(!stationary),
            marks: marked.len() as u32,
        });
        marks.extend(marked.iter().map(|&frame| frame as u32));
        if storage == Storage::Sparse {
            lags = (1..=(lags.len() as u32).max(frames[frames.len() - 1] as u32)).collect();
        }
    }
    work(Tracks {
        axes: all[0].axes.len(),
        heads: &heads,
        values: &values,
        marks: &marks,
        lags: &lags,
        errors: &[],
    })
}

fn random_track(dice: &mut Stream, longest: u32, axes: usize, missing: f64) -> Track {
    track_to(1 + dice.index(longest) as usize, dice, axes, missing)
}

fn track_to(last: usize, dice: &mut Stream, axes: usize, missing: f64) -> Track {
    let frames: Vec<usize> =
        (0..=last).filter(|&frame| frame % last == 0 || dice.uniform::<f64>() > missing).collect();
    Track { axes: (0..axes).map(|_| frames.iter().map(|_| dice.normal()).collect()).collect(), frames }
}

#[test]
fn brownian_tracks_of_any_length_have_the_dense_density() -> Result<()> {
    for seed in 0..12 {
        let (mut dice, axes) = (Stream::new(seed, 0, Purpose::Simulation), 1 + seed as usize % 3);
        let tracks = Vec::from_iter(
            (0..9).map(|own| random_track(&mut dice, 50, axes, [0.0, 0.0, 0.1, 0.7][own % 4])),
        );
        let (camera, means) =
            (Camera { exposure: [0.0, 0.6][seed as usize % 2], noise: 0.3 }, [0.2, -0.5, 1.0]);
        let curve = PowerLaw::new(1.3, 1.0, camera.exposure);
        let expected: f64 = tracks.iter().map(|track| dense(track, &curve, camera, means)).sum();
        let model = TrackModel {
            noise_shape: Shape::Shared,
            has_mean: true,
            ..TrackModel::new(CurveKind::Brownian, axes as u8)
        };
        for storage in [Storage::Filled, Storage::Sparse] {
            let found = packed(&tracks, storage, false, |tracks| -> Result<f64> {
                let likelihood = TrackLikelihood::new(
                    model,
                    TrackData { exposure: camera.exposure, counts: &[9], tracks, ..TrackData::default() },
                )?;
                let values = [&[1.3, camera.noise], &means[..axes]].concat();
                Ok(likelihood.log_density(&values, &mut vec![f64::NAN; likelihood.scratch()]))
            })?;
            assert_close(found, expected, 1e-7 * expected.abs(), (seed, storage));
        }
    }
    Ok(())
}

#[test]
fn every_curve_and_storage_gives_the_dense_density() -> Result<()> {
    for seed in 0..24 {
        let mut dice = Stream::new(seed, 0, Purpose::Simulation);
        let (axes, missing) = (1 + seed as usize % 3, [0.0, 0.1, 0.4, 0.8][seed as usize % 4]);
        let camera = Camera {
            exposure: [0.0, 0.6, 1.0][dice.index(3) as usize],
            noise: 0.05 * f64::from(dice.index(3)),
        };
        let (alpha, means) = (0.1 + 1.7 * dice.uniform::<f64>(), [(); 3].map(|()| dice.normal::<f64>()));
        let mut tracks: Vec<Track> = (0..9).map(|_| random_track(&mut dice, 25, axes, missing)).collect();
        // Those in order share blocks, and the others go alone.
        tracks[..7].sort_by_key(|track| std::cmp::Reverse(track.frames.last().copied()));
        let curves: [&dyn Curve<f64>; 6] = [
            &PowerLaw::new(1.3, alpha, camera.exposure),
            &TwoLocusRouse { gamma: 0.8, j: 2.0 },
            &TwoLocusHeuristic { j: 2.0, tau: 9.0, alpha: alpha / 2.0 },
            &DiscreteRouse { d: 1.5, gamma: 2.0 },
            &Spline::new([1.0, 25.0], [1.0, 2.4, 5.0].into_iter(), Some(0.6), false),
            &Spline::new([1.0, 25.0], [1.0, 2.0, 3.0].into_iter(), None, true),
        ];
        for (index, curve) in curves.into_iter().enumerate() {
            let expected: f64 = tracks.iter().map(|track| dense(track, curve, camera, means)).sum();
            for storage in [Storage::Filled, Storage::Sparse] {
                let found = fast(&tracks, storage, curve, camera, means)?;
                assert_close(found, expected, 1e-7 * expected.abs(), (seed, index, storage));
            }
        }
    }
    Ok(())
}

#[test]
fn long_tracks_with_many_gaps_have_the_dense_density() -> Result<()> {
    let (camera, means) = (Camera { exposure: 0.0, noise: 0.2 }, [0.3, -0.1, 0.0]);
    for seed in 0..4 {
        let mut dice = Stream::new(seed, 0, Purpose::Simulation);
        let tracks = [151, 150, 149, 145, 144, 97, 30, 130].map(|last| track_to(last, &mut dice, 2, 0.5));
        let curves: [&dyn Curve<f64>; 2] =
            [&PowerLaw::new(1.3, 0.3 + 0.4 * seed as f64, 0.0), &TwoLocusRouse { gamma: 0.8, j: 2.0 }];
        for curve in curves {
            let expected: f64 = tracks.iter().map(|track| dense(track, curve, camera, means)).sum();
            assert_close(
                fast(&tracks, Storage::Filled, curve, camera, means)?,
                expected,
                1e-9 * expected.abs(),
                seed,
            );
        }
    }
    Ok(())
}

/// Calls `check` with curves that bend on every time scale, and the lags of their joints.
fn for_each_curve<T: Real>(mut check: impl FnMut(&dyn Curve<T>, &[f64])) {
    let of = T::from_f64;
    for time in [1e-4, 0.02, 0.3, 1.0, 7.0, 1e4] {
        check(&TwoLocusRouse { gamma: of(1.0), j: of(Real::power(time, 0.5)) }, &[]);
        check(&DiscreteRouse { d: of(Real::power(time, -0.5)), gamma: of(1.0) }, &[]);
        for alpha in [0.01, 0.5, 1.0, 1.99] {
            check(&TwoLocusHeuristic { j: of(1.0), tau: of(time), alpha: of(alpha) }, &[]);
        }
    }
    for alpha in [0.01, 0.5, 1.0, 1.99] {
        check(&PowerLaw::new(of(1.3), of(alpha), of(1.0)), &[]);
    }
    for (first, last, exponent) in [(1.0, 6.0, None), (1.0, 300.0, None), (1.7, 20.0, Some(of(0.6)))] {
        let joints = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| first * Real::power(last / first, share));
        for levels_off in [false, true] {
            let msds = [1.0, 1.5, 2.4, 2.7, 3.5].into_iter().map(of);
            check(&Spline::new([of(first), of(last)], msds, exponent, levels_off), &joints);
        }
    }
}

#[test]
fn blur_is_its_integral_for_every_curve() {
    for exposure in [1e-20, 0.01, 0.3, 0.55, 0.999, 1.0] {
        let (lags, mut answers) = ((1..=21).chain([72, 300, 1024, 50_000]), Vec::new());
        for_each_curve(|curve, joints| {
            let camera = Camera { exposure, noise: 0.0 };
            for lag in lags.clone() {
                let (expected, sharp) =
                    (recorded_msd(curve, joints, camera, lag as f64), curve.msd(lag as f64));
                let found = Recorded::new(curve, camera).msd(lag);
                assert_close(found, expected, 1e-8 * sharp, (exposure, lag, answers.len()));
                answers.push((expected, sharp));
            }
        });
        let mut answers = answers.into_iter();
        for_each_curve::<f32>(|curve, _| {
            for (lag, (expected, sharp)) in lags.clone().zip(&mut answers) {
                let found = Recorded::new(curve, Camera { exposure: exposure as f32, noise: 0.0 }).msd(lag);
                assert_close(found.into(), expected, 1e-5 * sharp, (exposure, lag));
            }
        });
    }
}

#[test]
fn covariances_keep_their_digits_at_long_lags() {
    for (alpha, exposure) in [(1.99, 1.0), (1.99, 0.0), (0.3, 0.5)] {
        let curve = PowerLaw::new(1.0, alpha, exposure);
        let found =
            Recorded::new(&curve, Camera { exposure, noise: 0.1 }).autocovariances().nth(10_000).unwrap();
        // Half the second derivative, averaged over a frame and an exposure at both ends.
        let bend = (alpha - 2.0) * (alpha - 3.0) * (1.0 + exposure * exposure) / 12.0 * 1e-8;
        let expected = 0.5 * alpha * (alpha - 1.0) * 1e4.power(alpha - 2.0) * (1.0 + bend);
        assert_close(found / expected, 1.0, 1e-12, (alpha, exposure));
    }
}

#[test]
fn curves_are_their_integrals() {
    for lag in [0.3, 1.0, 12.0, 400.0] {
        // The Bessel functions as integrals over half a circle.
        let z = 8.0 * 1.5 * 1.5 * lag / (PI * 4.0);
        let bessels = midpoint_rule(|u| {
            let cosine = nalgebra::ComplexField::cos(PI * u);
            (1.0 + cosine) * Real::exp(z * (cosine - 1.0))
        });
        assert_close(DiscreteRouse { d: 1.5, gamma: 2.0 }.msd(lag) / (3.0 * lag * bessels), 1.0, 1e-10, lag);

        let u = 2.5 * 2.5 / (PI * lag);
        let erf = 2.0 * (u / PI).sqrt() * midpoint_rule(|s| Real::exp(-u * s * s));
        let expected = 1.6 * lag.sqrt() * (1.0 - Real::exp(-u)) + 4.0 * (1.0 - erf);
        assert_close(TwoLocusRouse { gamma: 0.8, j: 2.0 }.msd(lag), expected, 1e-8, lag);

        let straight = Spline::new([1.0, 64.0], [1.0, 2.0, 4.0, 8.0].into_iter(), None, false);
        assert_close(straight.msd(lag), lag.sqrt(), 1e-12, lag);
    }
    let bent = Spline::new([1.0, 16.0], [1.0, 5.0, 7.0].into_iter(), Some(1.2), true);
    [(1.0, 1.0), (4.0, 5.0), (16.0, 7.0)]
        .into_iter()
        .for_each(|(lag, msd)| assert_close(bent.msd(lag), msd, 1e-12, lag));
}

#[test]
fn a_curve_that_sets_out_falling_cannot_be_blurred() -> Result<()> {
    let curve = Spline::new([1.0, 25.0], [0.5, 0.005].into_iter(), None, false);
    let track = Track { frames: vec![0, 1], axes: vec![vec![0.0, 1.0]] };
    let found = fast(&[track], Storage::Filled, &curve, Camera { exposure: 0.8, noise: 0.0 }, [0.0; 3])?;
    assert_eq!(found, f64::NEG_INFINITY);
    Ok(())
}
