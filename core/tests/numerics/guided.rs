//! Guided paths and their sampler, against quadrature on a grid of states.

use rootward_core::Arena;
use rootward_core::bffg::guided::{
    Diffusion, Euler, Extent, FnProcess, Guided, GuidedTree, Kernel, Layout, Observations, ParametricProcess,
    Passes, Reference, Root, Step, Tabulated, TimeGrid,
};
use rootward_core::bffg::{Evidence, Message, Transition};
use rootward_core::infer::{
    Adaptive, Chain, Latent, Parameter, Parameters, Pcn, Posterior, Prior, Schedule, Start, Target,
};
use rootward_core::math::{Real, cos, sin};
use rootward_core::nalgebra::{Matrix1, Matrix2, SMatrix, SVector, Vector1, Vector2};
use rootward_core::random::{Purpose, Stream};
use rootward_core::tree::Tree;

use crate::assert_close;

/// ((2, 3)1, 4)0.
const PARENTS: [u32; 5] = [0, 0, 1, 1, 0];
const LENGTHS: [f64; 5] = [0.0, 0.8, 0.6, 1.0, 0.9];
const NOISE: f64 = 0.09;

fn normal<const D: usize>(
    residual: SVector<f64, D>,
    precision: &SMatrix<f64, D, D>,
    determinant: f64,
) -> f64 {
    let scale = (0..D).fold(determinant, |scale, _| scale * std::f64::consts::TAU);
    Real::exp(-0.5 * residual.dot(&(precision * residual))) / scale.sqrt()
}

fn scalar_normal(residual: f64, variance: f64) -> f64 {
    normal(Vector1::new(residual), &Matrix1::new(1.0 / variance), variance)
}

/// The likelihood as a function of the root, by pruning on `grid`, whose cells have this `volume`.
fn quadrature<const D: usize>(
    kernel: &impl Kernel<f64, D>,
    steps: usize,
    (grid, volume): (&[SVector<f64, D>], f64),
    observed: impl Fn(usize, &SVector<f64, D>) -> f64,
    roots: &[SVector<f64, D>],
) -> Vec<f64> {
    let mut messages: Vec<Vec<f64>> = (0..5)
        .map(|node| if node == 0 { roots } else { grid }.iter().map(|state| observed(node, state)).collect())
        .collect();
    for node in (1..5).rev() {
        let (parent, length, mut message) =
            (PARENTS[node] as usize, LENGTHS[node] / steps as f64, messages[node].clone());
        for index in (0..steps).rev() {
            let step =
                Step { node, time: LENGTHS[parent] + index as f64 * length, length, terminal: node > 1 };
            let pull_back = |from: &SVector<f64, D>| {
                let (mean, factor) =
                    (kernel.mean(from, step), kernel.covariance(from, step).cholesky().unwrap());
                let (precision, determinant) = (factor.inverse(), factor.determinant());
                grid.iter()
                    .zip(&message)
                    .map(|(to, below)| below * normal(to - mean, &precision, determinant) * volume)
                    .sum::<f64>()
            };
            message = if index == 0 && parent == 0 { roots } else { grid }.iter().map(pull_back).collect();
        }
        messages[parent].iter_mut().zip(message).for_each(|(own, other)| *own *= other);
    }
    messages.swap_remove(0)
}

fn line() -> (Vec<Vector1<f64>>, f64) {
    ((-60..=60).map(|place| Vector1::new(0.1 * f64::from(place))).collect(), 0.1)
}

fn with_guided<F: ParametricProcess<f64>, R>(
    family: F,
    tree: Tree<'_, f64>,
    steps: u32,
    work: impl FnOnce(Guided<'_, f64, F>) -> R,
) -> R {
    let steps = vec![steps; tree.nodes()];
    let mut storage = vec![
        f64::NAN;
        TimeGrid::<f64>::room(steps.len())
            + Extent::of(&steps).room(family.layout(), family.values())
    ];
    let mut arena = Arena::new(&mut storage);
    let guided = Guided::new(TimeGrid::new(tree, &steps, &mut arena).unwrap(), family, &mut arena).unwrap();
    assert!(arena.rest().is_empty());
    work(guided)
}

/// The mean of e^Ψ must be `expected`, before and after the auxiliary is learnt.
#[track_caller]
fn assert_unbiased(family: impl ParametricProcess<f64>, steps: u32, expected: f64) {
    with_guided(family, Tree::new(&PARENTS, &LENGTHS).unwrap(), steps, |mut guided| {
        let mut stream = Stream::new(1, 0, Purpose::Simulation);
        for round in 0..2 {
            let mut draw = |count| {
                stream.fill_normal(guided.innovations(0..5));
                let ratio = Real::exp(guided.log_density(&[])) / expected;
                if count < 200 {
                    guided.watch();
                }
                ratio
            };
            let ratios: Vec<f64> = (0..40_000).map(&mut draw).collect();
            let mean = ratios.iter().sum::<f64>() / 40_000.0;
            let error =
                ratios.iter().map(|ratio| (ratio - mean) * (ratio - mean)).sum::<f64>().sqrt() / 40_000.0;
            assert!((1e-6..0.02).contains(&error), "round {round}: the error is {error}");
            assert_close(mean, 1.0, 4.0 * error, round);
            guided.adapt();
        }
    });
}

/// Coupled, with a drift that changes in time and correlated noise that depends on the state.
struct Swirl;

impl Diffusion<f64, 2> for Swirl {
    fn drift(&self, time: f64, state: &Vector2<f64>) -> Vector2<f64> {
        Vector2::new(-sin(state.x) + 0.4 * state.y, 0.3 * time - 0.5 * state.y - 0.3 * sin(state.x))
    }

    fn diffusion(&self, _: f64, state: &Vector2<f64>) -> Matrix2<f64> {
        Matrix2::new(0.8 + 0.15 * cos(state.y), 0.0, 0.25, 0.7 + 0.1 * sin(state.x))
    }
}

#[test]
fn the_mean_weight_gives_the_likelihood_with_state_dependent_noise_and_a_missing_coordinate() {
    let nan = f64::NAN;
    let values = [[nan, nan], [nan, nan], [0.9, nan], [-0.4, 0.8], [nan, -0.6]].map(Vector2::from);
    let grid: Vec<_> = (0..33 * 33)
        .map(|at| Vector2::new(f64::from(at / 33 - 16), f64::from(at % 33 - 16)) * 0.25)
        .collect();
    let observed = |node: usize, state: &Vector2<f64>| {
        (values[node] - state)
            .iter()
            .filter(|gap| !gap.is_nan())
            .map(|&gap| scalar_normal(gap, NOISE))
            .product()
    };
    let root = Vector2::new(0.3, -0.2);
    let expected = quadrature(&Euler(Swirl), 2, (&grid, 0.0625), observed, &[root])[0];
    let data = values.map(|value| Message::noisy(&value, &(Matrix2::identity() * NOISE)));
    assert_unbiased(
        FnProcess::new(0, |_: &[f64]| GuidedTree {
            kernel: Euler(Swirl),
            root: Root::Known(root),
            data: &data[..],
        }),
        2,
        expected,
    );
}

/// Its pull.
#[derive(Clone, Copy)]
struct Sine(f64);

impl Diffusion<f64, 1> for Sine {
    fn drift(&self, _: f64, state: &Vector1<f64>) -> Vector1<f64> {
        state.map(|x| -self.0 * sin(x))
    }

    fn diffusion(&self, _: f64, state: &Vector1<f64>) -> Matrix1<f64> {
        state.map(|x| 0.8 + 0.2 * cos(x))
    }
}

const VALUES: [f64; 5] = [f64::NAN, f64::NAN, 1.1, 0.2, -0.5];

fn noisy_values() -> [Message<f64, 1>; 5] {
    VALUES.map(|value| Message::noisy(&Vector1::new(value), &Matrix1::new(NOISE)))
}

fn noisy_density(node: usize, state: &Vector1<f64>) -> f64 {
    if node < 2 { 1.0 } else { scalar_normal(VALUES[node] - state.x, NOISE) }
}

/// Poisson counts of mean e^x, at the tips.
#[derive(Clone, Copy)]
struct Counts;

impl Observations<f64, 1> for Counts {
    fn message(&self, node: usize, _: &mut Evidence<f64>) -> Message<f64, 1> {
        let rough = [f64::NAN, f64::NAN, 1.0, -0.5, 0.0][node];
        Message::noisy(&Vector1::new(rough), &Matrix1::new(1.5))
    }

    fn log_density(&self, node: usize, state: &Vector1<f64>) -> Option<f64> {
        let (count, factorial) = [None, None, Some((3.0, 6.0)), Some((0.0, 1.0)), Some((1.0, 1.0))][node]?;
        Some(count * state.x - Real::exp(state.x) - Real::ln(factorial))
    }
}

#[test]
fn so_it_does_with_counts_for_data() {
    let ((grid, volume), root) = (line(), Vector1::new(0.5));
    let observed = |node, state: &Vector1<f64>| Counts.log_density(node, state).map_or(1.0, Real::exp);
    let expected = quadrature(&Euler(Sine(1.0)), 6, (&grid, volume), observed, &[root])[0];
    assert_unbiased(
        FnProcess::new(0, |_: &[f64]| GuidedTree {
            kernel: Euler(Sine(1.0)),
            root: Root::Known(root),
            data: Counts,
        }),
        6,
        expected,
    );
}

/// A non-linear edge in one step, by its mean and its covariance.
struct Bent;

impl Kernel<f64, 1> for Bent {
    fn mean(&self, from: &Vector1<f64>, _: Step<f64>) -> Vector1<f64> {
        from.map(|x| x + 0.2 * sin(x))
    }

    fn covariance(&self, from: &Vector1<f64>, step: Step<f64>) -> Matrix1<f64> {
        from.map(|x| step.length * (0.6 + 0.1 * cos(x)))
    }
}

#[test]
fn so_it_does_for_a_root_that_is_normal_or_flat() {
    let ((grid, volume), data) = (line(), noisy_values());
    let given_root = quadrature(&Bent, 1, (&grid, volume), noisy_density, &grid);
    let integral = |prior: &dyn Fn(f64) -> f64| {
        grid.iter().zip(&given_root).map(|(root, own)| prior(root.x) * own * volume).sum()
    };
    let normal = (
        Root::Normal(Vector1::new(1.0), Matrix1::new(0.5)),
        integral(&|root| scalar_normal(root - 1.0, 0.5)),
    );
    for (root, expected) in [normal, (Root::Flat, integral(&|_| 1.0))] {
        assert_unbiased(
            FnProcess::new(0, |_: &[f64]| GuidedTree { kernel: Bent, root, data: &data[..] }),
            1,
            expected,
        );
    }
}

/// Guided by a process that drifts the wrong way, with twice the noise.
struct Misled(Euler<Sine>);

impl Kernel<f64, 1> for Misled {
    fn mean(&self, from: &Vector1<f64>, step: Step<f64>) -> Vector1<f64> {
        self.0.mean(from, step)
    }

    fn covariance(&self, from: &Vector1<f64>, step: Step<f64>) -> Matrix1<f64> {
        self.0.covariance(from, step)
    }

    fn auxiliary(&self, _: &Reference<f64, 1>, step: Step<f64>) -> Transition<f64, 1> {
        Transition {
            shift: Some(Vector1::new(step.length)),
            ..Transition::noise(Matrix1::new(2.0 * step.length))
        }
    }

    fn refines(&self) -> bool {
        false
    }
}

/// The posterior means of the pull and of node 1, and the variance of Ψ.
fn sample<K: Kernel<f64, 1>>(kernel: fn(f64) -> K) -> [f64; 3] {
    let (data, root) = (noisy_values(), Root::Known(Vector1::new(1.5)));
    let family =
        FnProcess::new(1, |values: &[f64]| GuidedTree { kernel: kernel(values[0]), root, data: &data[..] });
    with_guided(family, Tree::new(&PARENTS, &LENGTHS).unwrap(), 4, |guided| {
        let (pull, mut storage) = ([Parameter::free(Prior::gamma(2.0, 2.0).unwrap())], [f64::NAN; 100]);
        let (arena, start) =
            (&mut Arena::new(&mut storage), Start { seed: 1, chain: 0, centre: &[0.0], spread: &[1.0] });
        let target = &mut Posterior::new(Parameters::new(&pull).unwrap(), guided, arena).unwrap();
        let mut chain = Chain::new(target, &start, Schedule { burn_in: 1000, thin: 1 }, arena).unwrap();
        let (mut proposal, mut pcn) =
            (Adaptive::new(&start, 1, arena).unwrap().for_latent(), Pcn::new(target, &start, arena).unwrap());
        let mut means = [0.0; 4];
        while chain.draws() < 60_000 {
            if let Some(point) = pcn.step(&mut chain, target, &mut proposal) {
                let (pull, density) = (target.values(point)[0], target.log_density(point));
                let terms = [pull, target.latent().unwrap().states()[1], density, density * density];
                assert_eq!(density, chain.state().1, "a block's changes must add up to the whole path");
                means.iter_mut().zip(terms).for_each(|(mean, term)| *mean += term / 60_000.0);
            }
        }
        [means[0], means[1], means[3] - means[2] * means[2]]
    })
}

#[test]
fn a_poor_auxiliary_leaves_the_posterior_unchanged() {
    let ((grid, volume), mut sums) = (line(), [0.0; 3]);
    for pull in (0..40).map(|place| 0.075 + 0.15 * f64::from(place)) {
        let mass = |of_node: fn(f64) -> f64| {
            let observed = |node, state: &Vector1<f64>| {
                if node == 1 { of_node(state.x) } else { noisy_density(node, state) }
            };
            pull * Real::exp(-2.0 * pull)
                * quadrature(&Euler(Sine(pull)), 4, (&grid, volume), observed, &[Vector1::new(1.5)])[0]
        };
        let own = mass(|_| 1.0);
        sums = [sums[0] + own, sums[1] + pull * own, sums[2] + mass(|x| x)];
    }
    let [learnt, misled] = [sample(|pull| Euler(Sine(pull))), sample(|pull| Misled(Euler(Sine(pull))))];
    for [pull, node, _] in [learnt, misled] {
        assert_close(pull, sums[1] / sums[0], 0.025, "the pull");
        assert_close(node, sums[2] / sums[0], 0.02, "the node");
    }
    assert!(misled[2] > 1.5 * learnt[2], "the weights must really differ: {misled:?} {learnt:?}");
}

#[test]
fn a_change_to_a_long_series_dies_out_and_can_be_taken_back() {
    let (parents, calls): (Vec<u32>, _) =
        ((0..2000_u32).map(|node| node.saturating_sub(1)).collect(), std::cell::Cell::new(0));
    struct Counted<'c>(&'c std::cell::Cell<usize>);
    impl Diffusion<f64, 1> for Counted<'_> {
        fn drift(&self, time: f64, state: &Vector1<f64>) -> Vector1<f64> {
            self.0.set(self.0.get() + 1);
            Sine(1.0).drift(time, state)
        }
        fn diffusion(&self, time: f64, state: &Vector1<f64>) -> Matrix1<f64> {
            Sine(1.0).diffusion(time, state)
        }
    }
    let data: Vec<_> = parents
        .iter()
        .map(|&time| Message::noisy(&Vector1::new(sin(f64::from(time))), &Matrix1::new(NOISE)))
        .collect();
    let family = FnProcess::new(0, |_: &[f64]| GuidedTree {
        kernel: Euler(Counted(&calls)),
        root: Root::Flat,
        data: &data[..],
    });
    with_guided(family, Tree::new(&parents, &[1.0; 2000]).unwrap(), 4, |mut guided| {
        let (before, states) = (guided.log_density(&[]), guided.states().to_vec());
        guided.innovations(10..12).fill(1.0);
        calls.set(0);
        let change = guided.follow(10..12);
        assert!(calls.get() < 4 * 50 && change.abs() > 1e-3, "{} steps, {change}", calls.get());
        assert_close(guided.log_density(&[]) - before, change, 1e-9, "the change");
        guided.revert(10..12);
        assert_eq!((guided.log_density(&[]), guided.states()), (before, &states[..]));
    });
}

/// [`Sine`] with these data, guided on these states.
struct OnGrid<O>(O, Vec<f64>);

impl<O: Observations<f64, 1> + Copy> ParametricProcess<f64> for OnGrid<O> {
    fn values(&self) -> usize {
        0
    }

    fn layout(&self) -> Layout {
        Layout::tabulated(self.1.len())
    }

    fn at(&self, _: &[f64], work: &mut dyn FnMut(&dyn Passes<f64>)) {
        let tree =
            GuidedTree { kernel: Euler(Sine(1.0)), root: Root::Known(Vector1::new(0.5)), data: self.0 };
        work(&Tabulated { tree, states: &self.1, is_homogeneous: true });
    }
}

#[test]
fn a_grid_of_states_gives_the_likelihood_however_coarse_or_short_it_is() {
    let ((grid, volume), root, noisy) = (line(), [Vector1::new(0.5)], noisy_values());
    let counted = |node, state: &Vector1<f64>| Counts.log_density(node, state).map_or(1.0, Real::exp);
    let of_values = quadrature(&Euler(Sine(1.0)), 6, (&grid, volume), noisy_density, &root)[0];
    let of_counts = quadrature(&Euler(Sine(1.0)), 6, (&grid, volume), counted, &root)[0];
    for (spacing, count) in [(0.3, 14), (0.8, 3)] {
        let states = Vec::from_iter((-count..=count).map(|own| spacing * f64::from(own)));
        assert_unbiased(OnGrid(&noisy[..], states.clone()), 6, of_values);
        assert_unbiased(OnGrid(Counts, states), 6, of_counts);
    }
}

#[test]
fn rounding_gives_no_weight_to_a_path_that_explodes() {
    struct Unstable(f64);
    impl Diffusion<f64, 1> for Unstable {
        fn drift(&self, _: f64, state: &Vector1<f64>) -> Vector1<f64> {
            state.map(|x| -self.0 * x * x * x)
        }
        fn diffusion(&self, _: f64, _: &Vector1<f64>) -> Matrix1<f64> {
            Matrix1::new(0.1)
        }
    }
    let (data, root) = (noisy_values(), Root::Known(Vector1::new(1.5)));
    let family = FnProcess::new(1, |values: &[f64]| GuidedTree {
        kernel: Euler(Unstable(values[0])),
        root,
        data: &data[..],
    });
    with_guided(family, Tree::new(&PARENTS, &LENGTHS).unwrap(), 2, |mut guided| {
        for pull in 5..500 {
            assert!(guided.log_density(&[f64::from(pull)]) < 0.0, "{pull}");
        }
    });
}
