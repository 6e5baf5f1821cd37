//! The online filter, against a Kalman filter at each point of a fine grid.

use rootward_core::Error;
use rootward_core::fixed::{Estimate, Filter, Prior, Step, brownian};
use rootward_core::infer::{self, OnlineSettings, Parameter, Parameters};
use rootward_core::job::FilterJob;
use rootward_core::math::Real;
use rootward_core::model::Shape;
use rootward_core::model::gaussian::{ProcessKind, RootKind, TraitModel};
use rootward_core::model::series::SeriesModel;
use rootward_core::random::{Purpose, Stream};

use crate::assert_close;

/// The mean of the logarithm of both variances, and its standard deviation.
const PRIOR: [f64; 2] = [-2.5, 1.5];

fn priors<T: Real>() -> [Prior<T>; 2] {
    [Prior::lognormal(T::of(PRIOR[0]), T::of(PRIOR[1])); 2]
}

fn level<T: Real>([sigma2, noise]: [T; 2], elapsed: T) -> Step<T, 1> {
    brownian(sigma2).with_noise(noise).step(elapsed)
}

/// Each reading with the time before it. One in ten is missing, and the noise has the standard deviation `noise(index)`.
fn simulated(seed: u64, count: usize, noise: impl Fn(usize) -> f64) -> Vec<(f64, f64)> {
    let (stream, mut level) = (&mut Stream::new(seed, 0, Purpose::Simulation), 5.0);
    let reading = |index| {
        let elapsed: f64 = stream.erlang(1);
        level += (0.02 * elapsed).sqrt() * stream.normal::<f64>();
        (
            elapsed,
            if stream.index(10) == 0 { f64::NAN } else { level + noise(index) * stream.normal::<f64>() },
        )
    };
    (0..count).map(reading).collect()
}

/// The posteriors of both variances and of the last level, and the log density of the last reading given the others.
/// Each reading leaves the share `retained` of the log-likelihood.
fn on_grid(
    readings: &[(f64, f64)],
    retained: f64,
    middle: [f64; 2],
    reach: [f64; 2],
) -> ([Estimate<f64>; 3], f64) {
    let axis = |which: usize| {
        (-16..=16).map(move |step| Real::ln(middle[which]) + reach[which] * f64::from(step) / 16.0)
    };
    let at = |logs: [f64; 2]| {
        let ([sigma2, noise], mut state) = (logs.map(Real::exp), None);
        let (mut sum, mut before, mut last) = (0.0, 0.0, 0.0);
        for &(elapsed, value) in readings {
            let (mean, variance): (f64, f64) =
                state.map_or((value, f64::INFINITY), |(mean, own)| (mean, own + sigma2 * elapsed));
            let (total, residual) = (variance + noise, value - mean);
            (state, last) = match value {
                _ if value.is_nan() => (state.map(|_| (mean, variance)), 0.0),
                _ if state.is_none() => (Some((value, noise)), 0.0),
                _ => (
                    Some((mean + variance / total * residual, variance * noise / total)),
                    -0.5 * (Real::ln(std::f64::consts::TAU * total) + residual * residual / total),
                ),
            };
            (before, sum) = (sum, retained * (sum + last));
        }
        let prior: f64 =
            logs.iter().map(|log| -0.5 * (log - PRIOR[0]) * (log - PRIOR[0]) / (PRIOR[1] * PRIOR[1])).sum();
        ([sum, before, before + last].map(|own| own + prior), [(sigma2, 0.0), (noise, 0.0), state.unwrap()])
    };
    let points = Vec::from_iter(axis(0).flat_map(|one| axis(1).map(move |other| [one, other])).map(at));
    let log_total = |which: usize| {
        let top = points.iter().map(|own| own.0[which]).fold(f64::MIN, f64::max);
        top + Real::ln(points.iter().map(|own| Real::exp(own.0[which] - top)).sum::<f64>())
    };
    let total = log_total(0);
    let estimate = |which: usize| {
        let expect = |of: fn((f64, f64)) -> f64| {
            points.iter().map(|own| Real::exp(own.0[0] - total) * of(own.1[which])).sum::<f64>()
        };
        let mean = expect(|own| own.0);
        Estimate { mean, sd: (expect(|own| own.0 * own.0 + own.1) - mean * mean).sqrt() }
    };
    ([0, 1, 2].map(estimate), log_total(2) - log_total(1))
}

/// Holds the `filter`, once it has had the `readings`, against a grid that reaches six standard deviations from its means.
fn assert_agrees<T: Real>(
    mut filter: Filter<T, 2, 1>,
    readings: &[(f64, f64)],
    retained: f64,
    context: impl std::fmt::Debug,
) {
    let log_predictive = readings
        .iter()
        .map(|&(elapsed, value)| filter.update(elapsed.cast(), [value.cast()]).unwrap())
        .last();
    let ([sigma2, noise], [state]) = (filter.parameters().unwrap(), filter.state().unwrap());
    let found = [sigma2, noise, state].map(|own| Estimate { mean: own.mean.to_f64(), sd: own.sd.to_f64() });
    let reach = [0, 1].map(|which| 6.0 * found[which].sd / found[which].mean);
    let (expected, of_last) = on_grid(readings, retained, [found[0].mean, found[1].mean], reach);
    for (found, expected) in found.iter().zip(expected) {
        assert_close(found.mean, expected.mean, 0.2 * expected.sd, &context);
        assert_close(found.sd, expected.sd, 0.2 * expected.sd, &context);
    }
    assert_close(log_predictive.unwrap().to_f64(), of_last, 0.03, &context);
    assert!(!filter.is_degraded(), "{context:?}");
}

#[test]
fn the_posterior_is_that_of_a_grid_within_the_window_and_long_after_it() {
    for (seed, count) in [(1, 20), (2, 125), (3, 128), (4, 135), (5, 700), (6, 4000)] {
        let readings = simulated(seed, count, |_| 0.3);
        assert_agrees(Filter::new(priors::<f64>(), level), &readings, 1.0, (seed, "f64"));
        assert_agrees(Filter::new(priors::<f32>(), level), &readings, 1.0, (seed, "f32"));
    }
}

#[test]
fn a_prior_with_nearly_all_of_its_mass_at_zero_does_not_trap_the_particles() {
    for seed in 1..6 {
        let mut filter =
            Filter::<f32, 2, 1>::new([Prior::uniform(0.0, 100.0), Prior::gamma(0.001, 0.001)], level);
        simulated(seed, 1000, |_| 0.3)
            .iter()
            .for_each(|&(elapsed, value)| _ = filter.update(elapsed as f32, [value as f32]).unwrap());
        let [_, noise] = filter.parameters().unwrap();
        assert!((noise.mean - 0.09).abs() < 0.02 && (0.004..0.007).contains(&noise.sd), "{seed}: {noise:?}");
    }
}

#[test]
fn with_a_memory_it_follows_a_parameter_that_drifts() {
    for seed in 1..4 {
        let readings = simulated(seed, 3000, |index| 0.2 + index as f64 / 5000.0);
        assert_agrees(Filter::forgetting(priors::<f32>(), level, 300), &readings, 1.0 - 1.0 / 300.0, seed);
    }
}

#[test]
fn it_is_degraded_once_the_posterior_has_left_its_surrogate_and_recovers_as_it_forgets() {
    let readings = simulated(1, 4000, |index| if index < 1000 { 0.3 } else { 3.0 });
    let flags = |mut filter: Filter<f32, 2, 1>| {
        let update = |&(elapsed, value): &(f64, f64)| {
            filter.update(elapsed as f32, [value as f32]).map(|_| filter.is_degraded())
        };
        let flags: Result<Vec<bool>, _> = readings.iter().map(update).collect();
        flags.map(|flags| [999, 1100, 3999].map(|index| flags[index])).unwrap()
    };
    assert_eq!(flags(Filter::new(priors(), level)), [false, true, true]);
    assert_eq!(flags(Filter::forgetting(priors(), level, 200)), [false, true, false]);
}

#[test]
fn a_reading_that_is_refused_changes_nothing() {
    let mut filter =
        Filter::<f32, 1, 1>::new([Prior::exponential(1.0)], |[rate], time| brownian(rate).step(time));
    assert!(filter.state().unwrap()[0].mean.is_nan());
    (0..200).for_each(|index| _ = filter.update(1.0, [(index % 3) as f32]).unwrap());
    let mut untouched = filter.clone();
    // The last is a second exact value at one time.
    for (elapsed, value) in [(-1.0, 0.0), (f32::NAN, 0.0), (1.0, f32::INFINITY), (1.0, 1e30), (0.0, 7.0)] {
        assert_eq!(filter.update(elapsed, [value]), Err(Error::Reading));
    }
    assert_eq!(filter.update(1.0, [1.0]), untouched.update(1.0, [1.0]));
    assert_eq!(filter.parameters(), untouched.parameters());
}

#[test]
fn a_job_is_read_as_it_was_written_and_no_damage_makes_it_panic() {
    let model = TraitModel {
        root_kind: RootKind::Flat,
        noise_shape: Shape::Shared,
        ..TraitModel::new(ProcessKind::Brownian, 1)
    };
    let list = [Parameter::free(infer::Prior::exponential(1.0_f32).unwrap()); 2];
    let readings = Vec::from_iter(
        simulated(1, 20, |_| 0.3).iter().flat_map(|&(elapsed, value)| [elapsed as f32, 0.0, value as f32]),
    );
    let job = FilterJob {
        settings: OnlineSettings { window: 12, ..OnlineSettings::with_particles(2, 40) },
        seed: 3,
        parameters: Parameters::new(&list).unwrap(),
        centre: &[0.0; 2],
        spread: &[2.0; 2],
        model: SeriesModel::Traits(model, false),
        readings: &readings,
    };
    let run = |job: FilterJob<'_, f32>| job.run(&mut [0.0; 800], &mut |_| {});
    let mut bytes = Vec::new();
    job.encode(&mut |piece| bytes.extend_from_slice(piece)).unwrap();
    assert_eq!(bytes, include_bytes!("jobs/filter.job"), "a stored job must stay readable");
    assert_eq!(FilterJob::decode(&bytes).and_then(run), Ok(run(job).unwrap()));
    assert_eq!(FilterJob::<f64>::decode(&bytes).unwrap_err(), Error::Unsupported);

    // The header has 24 bytes, of which the checksum is the second eight.
    for (place, change) in (24..bytes.len()).flat_map(|place| [(place, 1), (place, 0x80)]) {
        let (mut damaged, mut checksum) = (bytes.clone(), rootward_core::job::Digest::new());
        damaged[place] ^= change;
        assert_eq!(FilterJob::<f32>::decode(&damaged).unwrap_err(), Error::CorruptJob);
        checksum.add_bytes(&damaged[24..]);
        damaged[8..16].copy_from_slice(&checksum.0.to_le_bytes());
        _ = FilterJob::decode(&damaged).and_then(run);
    }
}
