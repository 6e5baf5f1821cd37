//! The filter, the smoother and both kinds of draw, against the dense joint normal.

use std::collections::HashSet;

use nalgebra::{DMatrix, DVector, Matrix1, Matrix2, SMatrix, SVector, Vector1, Vector2};
use rootward_core::Error;
use rootward_core::bffg::{Evidence, Gaussian, LinearTree, Message, Transition};
use rootward_core::tree::{Edge, Tree};

use crate::assert_close;
use crate::cases::{Dice, OwnedTree};
use crate::dense::{Joint, Reading, Step};

struct Case<const D: usize> {
    tree: OwnedTree,
    steps: Vec<Step>,
    readings: Vec<Reading>,
}

impl<const D: usize> Case<D> {
    fn new(seed: u64, most_nodes: u32) -> Self {
        let mut dice = Dice::new(seed);
        let (tree, maps, uncertain_root) = (dice.tree(most_nodes), dice.0.index(4), dice.chance(0.5));
        let identity = DMatrix::identity(D, D);
        let mut step = |node: usize| {
            let length = if node == 0 { f64::from(uncertain_root) } else { tree.lengths[node] };
            let map = match maps {
                _ if length == 0.0 => identity.clone(),
                1 => DMatrix::from_diagonal(&dice.matrix(D, 1).column(0)),
                2 => dice.matrix(D, D) / (D as f64).sqrt(),
                // Some edges forget everything, as a strong pull makes them do.
                3 => dice.matrix(D, D) * [0.0, 1e-170, 1e-8, 0.5][dice.0.index(4) as usize],
                _ => identity.clone(),
            };
            Step { map, shift: dice.matrix(D, 1).column(0).into(), covariance: dice.covariance(D) * length }
        };
        let steps = (0..tree.parents.len()).map(&mut step).collect();

        let (mut readings, mut exact) = (Vec::new(), HashSet::new());
        for (node, place) in tree.places().into_iter().enumerate() {
            let noisy = dice.chance(0.5) || place == 0 && !uncertain_root;
            let mut values: DVector<f64> = dice.matrix(D, 1).column(0).into();
            for i in 0..D {
                if dice.chance(0.3) || !noisy && !exact.insert((place, i)) {
                    values[i] = f64::NAN;
                }
            }
            if dice.chance(0.7) {
                readings.push(Reading { node, values, noise: dice.covariance(D) * f64::from(noisy) });
            }
        }
        Self { tree, steps, readings }
    }

    fn process(&self) -> LinearTree<'_, f64, impl Fn(Edge<f64>) -> Transition<f64, D>, D> {
        let transition = |edge: Edge<f64>| {
            let Step { map, shift, covariance } = &self.steps[edge.child.index()];
            let map = (!map.is_identity(0.0)).then(|| fixed(map.as_slice()));
            Transition { map, shift: Some(fixed(shift.as_slice())), covariance: fixed(covariance.as_slice()) }
        };
        let root = Gaussian {
            mean: fixed(self.steps[0].shift.as_slice()),
            covariance: fixed(self.steps[0].covariance.as_slice()),
        };
        LinearTree { tree: self.tree.tree(), root: Some(root), transition }
    }

    fn filtered(&self) -> (f64, Vec<Message<f64, D>>) {
        let mut messages = vec![Message::unknown(); self.steps.len()];
        for Reading { node, values, noise } in &self.readings {
            messages[*node] = Message::noisy(&fixed(values.as_slice()), &fixed(noise.as_slice()));
        }
        (self.process().filter(&mut messages).unwrap(), messages)
    }

    fn joint(&self) -> Joint {
        Joint::new(&self.tree.parents, &self.steps)
    }
}

fn fixed<const R: usize, const C: usize>(numbers: &[f64]) -> SMatrix<f64, R, C> {
    SMatrix::from_column_slice(numbers)
}

fn agrees_with_dense<const D: usize>(seeds: u64, most_nodes: u32) {
    for seed in 0..seeds {
        let case = Case::<D>::new(seed, most_nodes);
        let ((log_likelihood, messages), (expected, posterior)) =
            (case.filtered(), case.joint().given(&case.readings));
        assert_close(log_likelihood, expected, 1e-8 * (1.0 + expected.abs()), (D, seed));

        let mut states = vec![Gaussian::point(SVector::zeros()); messages.len()];
        case.process().smooth(&messages, &mut states).unwrap();
        let tolerance = 1e-8 * (1.0 + case.joint().covariance.amax());
        for (node, state) in states.iter().enumerate() {
            for i in 0..D {
                assert_close(state.mean[i], posterior.mean[node * D + i], tolerance, (D, seed, node, i));
                for j in 0..D {
                    let expected = posterior.covariance[(node * D + i, node * D + j)];
                    assert_close(state.covariance[(i, j)], expected, tolerance, (D, seed, node, i, j));
                }
            }
        }
    }
}

#[test]
fn likelihood_and_states_agree_with_dense_conditioning() {
    agrees_with_dense::<1>(400, 30);
    agrees_with_dense::<2>(400, 20);
    agrees_with_dense::<3>(200, 15);
    agrees_with_dense::<8>(40, 10);
}

/// Every mean, and every covariance within and between nodes, to five standard errors.
fn assert_moments(expected: &Joint, seed: u64, mut draw: impl FnMut(&mut [SVector<f64, 2>])) {
    const DRAWS: f64 = 6000.0;
    let size = expected.mean.len();
    let (mut states, mut sums, mut products) =
        (vec![SVector::zeros(); size / 2], DVector::zeros(size), DMatrix::zeros(size, size));
    for _ in 0..DRAWS as usize {
        draw(&mut states);
        let error = DVector::from_iterator(size, states.iter().flatten().copied()) - &expected.mean;
        products.ger(1.0, &error, &error, 1.0);
        sums += error;
    }
    let sd = |i: usize| expected.covariance[(i, i)].max(0.0).sqrt();
    for i in 0..size {
        assert_close(sums[i] / DRAWS, 0.0, 5.0 * sd(i) / DRAWS.sqrt() + 1e-7, (seed, i));
        for j in 0..i + 1 {
            let tolerance = 5.0 * sd(i) * sd(j) * (2.0 / DRAWS).sqrt() + 1e-7;
            assert_close(products[(i, j)] / DRAWS, expected.covariance[(i, j)], tolerance, (seed, i, j));
        }
    }
}

#[test]
fn simulated_and_conditionally_drawn_trees_have_the_dense_moments() {
    for seed in 0..24 {
        let (case, mut dice) = (Case::<2>::new(seed, 9), Dice::new(seed + 1000));
        assert_moments(&case.joint(), seed, |states| case.process().simulate(states, &mut dice.0).unwrap());
        let (messages, posterior) = (case.filtered().1, case.joint().given(&case.readings).1);
        assert_moments(&posterior, seed, |states| {
            case.process().draw(&messages, states, &mut dice.0).unwrap()
        });
    }
}

#[test]
fn the_canonical_view_is_the_same_function() {
    let noise = Matrix2::new(0.5, 0.2, 0.2, 0.3);
    let (message, state) = (Message::noisy(&Vector2::new(1.0, -2.0), &noise), Vector2::new(0.3, 0.7));
    let (view, mut evidence) = (message.canonical().unwrap(), Evidence::new());
    message.evaluate(&state, &mut evidence);
    assert!((view.h - noise.try_inverse().unwrap()).amax() < 1e-14);
    assert_close(
        view.c + view.f.dot(&state) - state.dot(&(view.h * state)) / 2.0,
        evidence.log_density(),
        1e-13,
        "g",
    );
    assert_eq!(Message::exact(&state).canonical(), None);
}

#[test]
fn exact_twins_have_no_density() {
    let tree = Tree::new(&[0, 0, 1, 1], &[0.0, 1.0, 0.0, 0.0]).unwrap();
    let transition = |edge: Edge<f64>| Transition::noise(Matrix1::new(edge.length));
    let process = LinearTree { tree, root: Some(Gaussian::point(Vector1::new(0.0))), transition };
    for second in [1.0, 2.0] {
        let mut messages =
            [f64::NAN, f64::NAN, 1.0, second].map(|value| Message::exact(&Vector1::new(value)));
        assert_eq!(process.filter(&mut messages), Ok(f64::NEG_INFINITY));
    }
    assert_eq!(process.filter(&mut [Message::unknown()]), Err(Error::Length { expected: 4, found: 1 }));
}

#[test]
fn unsound_trees_are_refused() {
    assert_eq!(Tree::<f64>::new(&[], &[]).err(), Some(Error::Tree { node: 0 }));
    assert_eq!(Tree::new(&[0, 1], &[0.0, 1.0]).err(), Some(Error::Tree { node: 1 }));
    for length in [-1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(Tree::new(&[0, 0, 0], &[0.0, 1.0, length]).err(), Some(Error::Tree { node: 2 }));
    }
}
