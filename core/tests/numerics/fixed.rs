//! The types that own their storage, against dense algebra and against the kernels that they wrap.

use nalgebra::{DMatrix, DVector, Matrix1, Matrix2, Vector1, Vector2};
use rand_chacha::ChaCha20Rng;
use rootward_core::bffg::guided::{Diffusion, Euler, FnProcess, Guided, GuidedTree, Root, TimeGrid};
use rootward_core::bffg::{Gaussian, LinearTree, Message, Transition};
use rootward_core::fixed::{
    Filter, Prior, Process, Sampler, Series, Tree, brownian, integrated_brownian, ornstein_uhlenbeck,
};
use rootward_core::infer::{
    self, Adaptive, Chain, FnTarget, Parameter, Parameters, Posterior, RandomWalk, Schedule, Start,
};
use rootward_core::math::{Real, Running};
use rootward_core::rand_core::{Rng, SeedableRng};
use rootward_core::random::{Purpose, Stream, normal};
use rootward_core::tree::Edge;
use rootward_core::{Arena, Error, tree};

use crate::assert_close;
use crate::dense::{Joint, Reading, Step};

/// Three sensors of a position and a velocity, and the covariance of their noise.
const MATRIX: [[f64; 2]; 3] = [[0.0, 1.0], [1.0, 0.0], [2.0, -0.5]];
const NOISE: [[f64; 3]; 3] = [[0.3, 0.1, 0.0], [0.1, 0.2, -0.05], [0.0, -0.05, 0.4]];
const RATE: f64 = 0.7;

fn start() -> Gaussian<f64, 2> {
    Gaussian { mean: Vector2::new(1.0, -1.0), covariance: Matrix2::new(2.0, 0.3, 0.3, 1.0) }
}

fn sensors() -> Process<f64, impl Fn(f64) -> Transition<f64, 2> + Copy, 2, 3> {
    integrated_brownian(RATE).observed_through(MATRIX, NOISE)
}

fn random_readings(count: usize, stream: &mut Stream) -> Vec<(f64, [f64; 3])> {
    let cell =
        |stream: &mut Stream| if stream.index(4) == 0 { f64::NAN } else { 3.0 * stream.normal::<f64>() };
    let time = |stream: &mut Stream| f64::from(stream.index(4)) / 2.0;
    (0..count).map(|_| (time(stream), [(); 3].map(|()| cell(stream)))).collect()
}

/// The log density of the `readings` of [`sensors`], and all given them. A node is a state and then what the sensors
/// would show without noise, and node 0 is the start.
fn dense(readings: &[(f64, [f64; 3])], is_flat: bool) -> (f64, Joint) {
    let wide = DMatrix::from_fn(5, 2, |i, j| if i < 2 { f64::from(i == j) } else { MATRIX[i - 2][j] });
    let step = |map: DMatrix<f64>, shift: &[f64], covariance: &[f64]| Step {
        map: &wide * map,
        shift: &wide * DVector::from_row_slice(shift),
        covariance: &wide * DMatrix::from_row_slice(2, 2, covariance) * wide.transpose(),
    };
    let mut steps = vec![step(DMatrix::zeros(2, 5), start().mean.as_slice(), start().covariance.as_slice())];
    let (mut seen, mut flat, mut time) = (Vec::new(), DMatrix::zeros(5 * readings.len() + 5, 2), 0.0);
    for (index, &(t, values)) in readings.iter().enumerate() {
        let map = DMatrix::from_row_slice(2, 5, &[1.0, t, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
        steps.push(step(
            map,
            &[0.0; 2],
            &[t * t * t / 3.0, t * t / 2.0, t * t / 2.0, t].map(|own| RATE * own),
        ));
        let noise = DMatrix::from_fn(5, 5, |i, j| if i.min(j) < 2 { 0.0 } else { NOISE[i - 2][j - 2] });
        let values = DVector::from_iterator(5, [f64::NAN; 2].into_iter().chain(values));
        seen.push(Reading { node: index + 1, values, noise });
        time += t;
        flat.rows_mut(5 * index + 5, 5)
            .copy_from(&(&wide * DMatrix::from_row_slice(2, 2, &[1.0, time, 0.0, 1.0])));
    }
    let joint =
        Joint::new(&Vec::from_iter((0..steps.len() as u32).map(|node| node.saturating_sub(1))), &steps);
    if is_flat { joint.given_with_flat(&seen, &flat) } else { joint.given(&seen) }
}

#[test]
fn a_series_with_an_observation_matrix_has_its_dense_density_and_states() {
    for (seed, is_flat) in (0..40).flat_map(|seed| [(seed, false), (seed, true)]) {
        let mut readings = random_readings(9, &mut Stream::new(seed, 0, Purpose::Simulation));
        let (mut ring, mut full) = (Series::<f64, 3, 6>::ring(), Series::<f64, 3, 6>::new());
        for (index, &(elapsed, reading)) in readings.iter().enumerate() {
            ring.push(elapsed, reading).unwrap();
            assert_eq!(full.push(elapsed, reading).is_ok(), index < 6);
        }
        let process = if is_flat { sensors() } else { sensors().starting_from(start()) };
        assert_close(full.log_likelihood(&process), dense(&readings[..6], is_flat).0, 1e-9, seed);

        // The ring has forgotten three readings, but not their time.
        readings[..3].iter_mut().for_each(|own| own.1 = [f64::NAN; 3]);
        let (expected, joint) = dense(&readings, is_flat);
        assert_close(ring.log_likelihood(&process), expected, 1e-9, seed);
        for (index, state) in ring.smooth(&process).unwrap().iter().enumerate() {
            let place = 5 * (index + 4);
            assert!((state.mean - joint.mean.fixed_rows(place)).amax() < 1e-8, "{seed}");
            assert!(
                (state.covariance - joint.covariance.fixed_view::<2, 2>(place, place)).amax() < 1e-8,
                "{seed}"
            );
        }
    }
}

#[test]
fn a_filter_of_known_parameters_is_kalmans() {
    for seed in 0..20 {
        let readings = random_readings(8, &mut Stream::new(seed, 0, Purpose::Simulation));
        let mut filter =
            Filter::<f64, 0, 2, 3, 16>::new([], |[], time| sensors().starting_from(start()).step(time));
        let mut sum = 0.0;
        for &(elapsed, reading) in &readings {
            let foreseen = filter.log_predictive(elapsed, reading).unwrap();
            assert_close(filter.update(elapsed, reading).unwrap(), foreseen, 1e-12, seed);
            sum += foreseen;
        }
        let (expected, joint) = dense(&readings, false);
        assert_close(sum, expected, 1e-9, seed);
        for (own, place) in filter.state().unwrap().iter().zip(5 * readings.len()..) {
            assert_close(own.mean, joint.mean[place], 1e-9, seed);
            assert_close(own.sd * own.sd, joint.covariance[(place, place)], 1e-9, seed);
        }
    }
}

#[test]
fn a_static_tree_is_filtered_smoothed_and_guided_as_dense_algebra_says() {
    static TREE: Tree<f64, 20> = Tree::balanced(2, 3, 0.5);
    let (alpha, sigma2, theta, noise) = (0.8, 1.5, 2.0, 0.1);
    let (process, generator) =
        (ornstein_uhlenbeck(sigma2, alpha, [theta]).with_noise(noise), &mut ChaCha20Rng::seed_from_u64(1));
    let readings = process.simulate(&TREE, generator).unwrap().readings;
    assert!(readings.iter().map(|own| own[0].is_nan()).eq((0..13).map(|node| node < 4)));

    let (one, settled) = (|value| DMatrix::from_element(1, 1, value), sigma2 / (2.0 * alpha));
    let step = |decay: f64| Step {
        map: one(decay),
        shift: DVector::from_element(1, theta * (1.0 - decay)),
        covariance: one(settled * (1.0 - decay * decay)),
    };
    let steps =
        Vec::from_iter((0..13).map(|node| step(if node == 0 { 0.0 } else { Real::exp(-alpha * 0.5) })));
    let seen = readings.iter().enumerate().map(|(node, own)| Reading {
        node,
        values: DVector::from_row_slice(own),
        noise: one(noise),
    });
    let (expected, joint) =
        Joint::new(&[0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3], &steps).given(&Vec::from_iter(seen));

    let filtered = process.filter(&TREE, &readings).unwrap();
    assert_close(filtered.log_likelihood(), expected, 1e-10, "filtered");
    assert_eq!(process.log_likelihood(&TREE, &readings), Ok(filtered.log_likelihood()));
    let mut summaries = [Running::default(); 13];
    for _ in 0..4000 {
        summaries
            .iter_mut()
            .zip(filtered.guide(generator).unwrap())
            .for_each(|(own, state)| own.add(state[0]));
    }
    for (node, (state, drawn)) in filtered.smooth().unwrap().iter().zip(summaries).enumerate() {
        let sd = joint.covariance[(node, node)].sqrt();
        assert_close(state.mean[0], joint.mean[node], 1e-10, node);
        assert_close(state.covariance[0], sd * sd, 1e-10, node);
        assert_close(drawn.mean(), joint.mean[node], 0.07 * sd, node);
        assert_close(drawn.sd(), sd, 0.05 * sd, node);
    }
}

#[test]
fn a_sampler_makes_the_very_draws_of_a_chain() {
    let density = |[mean, variance, share]: [f32; 3]| {
        -5.0 * (Real::ln(variance) + ((mean - 2.0) * (mean - 2.0) + 1.0) / variance) + 3.0 * Real::ln(share)
    };
    let mut sampler =
        Sampler::new([Prior::normal(0.0, 5.0), Prior::inv_gamma(3.0, 2.0), Prior::beta(2.0, 2.0)], 7);
    let priors =
        [infer::Prior::normal(0.0, 5.0), infer::Prior::inv_gamma(3.0, 2.0), infer::Prior::beta(2.0, 2.0)];
    let list = priors.map(|prior| Parameter::free(prior.unwrap()));
    let (centre, spread) = (list.map(|own| own.start().unwrap().0), list.map(|own| own.start().unwrap().1));
    let (mut storage, start) = ([0.0; 100], Start { seed: 7, chain: 0, centre: &centre, spread: &spread });
    let (arena, likelihood) =
        (&mut Arena::new(&mut storage), FnTarget::new(3, |own: &[f32]| density(own.try_into().unwrap())));
    let target = &mut Posterior::new(Parameters::new(&list).unwrap(), likelihood, arena).unwrap();
    let mut chain =
        Chain::new(target, &start, Schedule { burn_in: Adaptive::<f32>::burn_in(3), thin: 1 }, arena)
            .unwrap();
    let mut proposal = Adaptive::new(&start, 1, arena).unwrap();
    while chain.draws() < 8000 {
        let expected =
            chain.step(target, &mut proposal).map(|point| target.values(point).try_into().unwrap());
        assert_eq!(sampler.step(density), Ok(expected));
    }
    // The share is beta(5, 2).
    let (summary, sd) = (sampler.summary(), (10.0_f64 / 392.0).sqrt());
    assert_eq!(summary.draws, 8000);
    assert_close(summary.parameters[2].mean.into(), 5.0 / 7.0, 0.1 * sd, "mean");
    assert_close(summary.parameters[2].sd.into(), sd, 0.1 * sd, "sd");
}

#[test]
fn a_sampler_of_the_most_parameters_has_room() {
    let mut sampler = Sampler::<f64, 16>::new([Prior::normal(1.0, 2.0); 16], 1);
    sampler.run(12_000, |_| 0.0).unwrap();
    assert!(
        sampler
            .summary()
            .parameters
            .iter()
            .all(|own| (own.mean - 1.0).abs() < 0.25 && (own.sd - 2.0).abs() < 0.25)
    );
}

#[test]
fn a_sampler_refuses_data_that_have_changed_until_it_is_restarted() {
    let (mut series, mut sampler) = (Series::<f32, 1, 4>::ring(), Sampler::new([Prior::exponential(1.0)], 1));
    for (reading, steps) in [0.0, 1.0, 0.5, 3.0, 2.5].into_iter().zip([1, 3, 40, 700, 700]) {
        series.push(1.0, [reading]).unwrap();
        let likelihood = |[sigma2]: [f32; 1]| series.log_likelihood(&brownian(sigma2));
        if reading != 0.0 {
            let draws = sampler.summary().draws;
            assert_eq!([(); 2].map(|()| sampler.step(likelihood)), [Err(Error::Changed); 2]);
            assert_eq!(sampler.summary().draws, draws);
        }
        sampler.restart();
        assert_eq!(sampler.run(steps, likelihood).unwrap().is_some(), steps == 700);
    }
}

#[test]
fn a_sampler_never_takes_its_own_climb_for_a_change_of_the_data() {
    for seed in 0..200 {
        let centre = 30.0 * Stream::new(seed, 0, Purpose::Simulation).normal::<f32>();
        let density = |[mean, variance]: [f32; 2]| {
            -50.0 * (Real::ln(variance) + ((mean - centre) * (mean - centre) + 0.01) / variance)
        };
        let mut sampler = Sampler::new([Prior::normal(0.0, 30.0), Prior::half_cauchy(3.0)], seed);
        assert!((0..150).all(|_| sampler.step(density).is_ok()), "{seed}");
    }
}

#[test]
fn what_a_constructor_cannot_refuse_is_an_error_at_its_first_use() {
    let (cherry, data, process) =
        (Tree::<f32, 3>::balanced(1, 2, 1.0), [[f32::NAN], [1.0], [2.0]], brownian::<f32, 1>(1.0));
    let on = |tree: Tree<f32, 3>| process.log_likelihood(&tree, &data).unwrap_err();
    assert_eq!(on(Tree::balanced(2, 2, 1.0)), Error::Room { needed: 7, available: 3 });
    assert_eq!(on(Tree::balanced(1, 2, -1.0)), Error::Tree { node: 1 });
    assert_eq!(on(Tree::from_parents([0, 2, 0], [1.0; 3])), Error::Tree { node: 1 });
    assert_eq!(on(Tree::new()), Error::Length { expected: 1, found: 3 });
    assert_eq!(cherry.clone().add(0, 1.0), Err(Error::Room { needed: 4, available: 3 }));
    assert_eq!(process.log_likelihood(&cherry, &[[0.0], [f32::INFINITY], [1.0]]), Err(Error::Reading));
    assert_eq!(process.simulate(&cherry, &mut Stream::seed_from_u64(1)).unwrap_err(), Error::Prior);
    assert_eq!(process.filter(&cherry, &[[f32::NAN]; 3]).unwrap().smooth(), Err(Error::Prior));
    assert_eq!(
        brownian::<f32, 1>(-0.1).with_noise(5.0).log_likelihood(&cherry, &data),
        Ok(f32::NEG_INFINITY)
    );
    assert_eq!(process.with_noise(-0.1).log_likelihood(&cherry, &data), Ok(f32::NEG_INFINITY));
    assert_eq!(Series::<f32, 1, 2>::new().push(-1.0, [0.0]), Err(Error::Reading));

    assert_eq!(Sampler::<f32, 1>::new([Prior::gamma(-1.0, 1.0)], 1).step(|_| 0.0), Err(Error::Prior));
    let mut sampler = Sampler::new([Prior::exponential(1.0)], 1);
    assert_eq!(
        sampler.step(|_| process.log_likelihood(&cherry, &data[1..])),
        Err(Error::Length { expected: 3, found: 2 })
    );
    let mut unstarted = Filter::<f32, 1, 2>::new([Prior::exponential(1.0)], |[rate], time| {
        integrated_brownian(rate).step(time)
    });
    assert_eq!(unstarted.update(1.0, [0.0; 2]), Err(Error::Prior));
}

#[test]
fn messages_are_filtered_once_and_before_they_are_smoothed() {
    let process = LinearTree {
        tree: tree::Tree::new(&[0, 0, 0], &[0.0, 1.0, 1.0]).unwrap(),
        root: None,
        transition: |edge: Edge<f64>| Transition::noise(Matrix1::new(edge.length)),
    };
    let observed = [f64::NAN, 1.0, 2.0].map(|value| Message::exact(&Vector1::new(value)));
    let (mut messages, mut states) = (observed, [Gaussian::point(Vector1::zeros()); 3]);
    assert_eq!(process.smooth(&messages, &mut states), Err(Error::Order));
    assert_eq!(
        process.draw(&messages, &mut [Vector1::zeros(); 3], &mut Stream::seed_from_u64(1)),
        Err(Error::Order)
    );
    process.filter(&mut messages).unwrap();
    assert_eq!(process.filter(&mut messages), Err(Error::Order));
    assert_eq!(process.smooth(&messages, &mut states), Ok(()));
    // New data in only some of them.
    messages[1] = observed[2];
    assert_eq!(
        [process.smooth(&messages, &mut states), process.filter(&mut messages).map(drop)],
        [Err(Error::Order); 2]
    );
}

#[test]
fn a_guided_target_that_is_stepped_without_pcn_gives_no_number() {
    struct Pulled(f64);
    impl Diffusion<f64, 1> for Pulled {
        fn drift(&self, _: f64, state: &Vector1<f64>) -> Vector1<f64> {
            -self.0 * state * state[0] * state[0]
        }
        fn diffusion(&self, _: f64, _: &Vector1<f64>) -> Matrix1<f64> {
            Matrix1::new(1.0)
        }
    }
    let (mut storage, data) = ([0.0; 300], [Message::unknown(), Message::exact(&Vector1::new(0.5))]);
    let arena = &mut Arena::new(&mut storage);
    let grid = TimeGrid::new(tree::Tree::new(&[0, 0], &[0.0, 1.0]).unwrap(), &[0, 5], arena).unwrap();
    let root = Root::Known(Vector1::zeros());
    let process = FnProcess::new(1, |values: &[f64]| GuidedTree {
        kernel: Euler(Pulled(values[0])),
        root,
        data: &data[..],
    });
    let (target, start) = (
        &mut Guided::new(grid, process, arena).unwrap(),
        Start { seed: 1, chain: 0, centre: &[1.0], spread: &[0.1] },
    );
    let mut chain = Chain::new(target, &start, Schedule { burn_in: 0, thin: 1 }, arena).unwrap();
    assert_eq!(chain.check(target), Err(Error::Order));
    assert!((0..10).all(|_| chain.step(target, &mut RandomWalk::joint(&[0.1])).unwrap()[0].is_nan()));
}

#[test]
fn a_stream_is_a_generator_with_the_same_numbers() {
    let (mut stream, mut own) = (Stream::new(5, 0, Purpose::Simulation), Stream::seed_from_u64(5));
    let generator: &mut dyn Rng = &mut own;
    assert!((0..100).all(|_| stream.normal::<f64>() == normal(generator) && stream.next_u32() == generator.next_u32()));
}
