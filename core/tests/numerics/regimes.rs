//! Parameters that vary between the pieces of edges, against the dense joint normal.

use nalgebra::{DMatrix, DVector};
use rootward_core::infer::{LaneDensity, Target, Vectorized};
use rootward_core::math::Real;
use rootward_core::model::gaussian::{
    Block, ProcessKind, RootKind, Route, TraitData, TraitLikelihood, TraitModel,
};
use rootward_core::model::{Shape, Span};
use rootward_core::tree::{Painting, Piece, Tree};
use rootward_core::{Arena, Error};

use crate::cases::{Dice, OwnedTree};
use crate::dense::{Joint, Reading, Step};
use crate::trait_cases::{Case, with_target};
use crate::two_lanes::assert_lanes_match;
use crate::{assert_close, assert_gradient};

const COLUMNS: usize = 2;

fn matrix(span: Span, values: &[f64]) -> DMatrix<f64> {
    DMatrix::from_fn(COLUMNS, COLUMNS, |i, j| span.element(values, i, j))
}

/// Cuts each edge into one to three pieces, in either of two regimes.
fn paint(tree: &OwnedTree, dice: &mut Dice) -> Vec<Piece<f64>> {
    let mut pieces = Vec::new();
    for edge in 1..tree.parents.len() as u32 {
        let shares = [&[1.0][..], &[0.25, 0.75], &[0.5, 0.125, 0.375]][dice.0.index(3) as usize];
        for (position, share) in (0..).zip(shares) {
            let regime = if pieces.is_empty() { 1 } else { dice.0.index(2) };
            pieces.push(Piece { edge, position, regime, length: share * tree.lengths[edge as usize] });
        }
    }
    pieces
}

/// The textbook's step from the depth `start`, at the `values` of one regime.
fn step(model: &TraitModel, values: &[f64], start: f64, length: f64) -> Step {
    let own = model.process_parameter().of_column(values, 0);
    let (decay, time) = match model.process {
        ProcessKind::OrnsteinUhlenbeck => {
            (Real::exp(-own * length), (1.0 - Real::exp(-2.0 * own * length)) / (2.0 * own))
        }
        ProcessKind::EarlyBurst => (1.0, (Real::exp(own * (start + length)) - Real::exp(own * start)) / own),
        _ => (1.0, length),
    };
    Step {
        map: DMatrix::identity(COLUMNS, COLUMNS) * decay,
        shift: matrix(model.theta(), values).diagonal() * (1.0 - decay),
        covariance: matrix(model.rate(), values) * time,
    }
}

/// The joint normal on a tree with a node at the end of every piece, and where the tree's own nodes are.
fn dense(model: &TraitModel, values: &[f64], tree: &OwnedTree, pieces: &[Piece<f64>]) -> (Joint, Vec<usize>) {
    let root = match model.root_kind {
        RootKind::Stationary => step(model, values, 0.0, f64::INFINITY),
        _ => Step { shift: matrix(model.root(), values).diagonal(), ..step(model, values, 0.0, 0.0) },
    };
    let (mut parents, mut steps, mut places, depths) = (vec![0], vec![root], vec![0], tree.depths());
    for (node, &parent) in (0..).zip(&tree.parents).skip(1) {
        let (mut above, mut start) = (places[parent as usize], depths[parent as usize]);
        for piece in pieces.iter().rev().filter(|piece| piece.edge == node) {
            parents.push(above as u32);
            steps.push(step(
                model,
                &values[model.regime_start(piece.regime as usize)..],
                start,
                piece.length,
            ));
            (above, start) = (steps.len() - 1, start + piece.length);
        }
        places.push(above);
    }
    (Joint::new(&parents, &steps), places)
}

#[test]
fn two_painted_regimes_have_their_dense_density_and_its_gradient() {
    use ProcessKind::{Brownian, EarlyBurst, OrnsteinUhlenbeck};
    let mut uses = [0; 4];
    for seed in 0..360 {
        let (mut dice, case) = (Dice::new(seed), seed as usize);
        let process = [OrnsteinUhlenbeck, OrnsteinUhlenbeck, Brownian, EarlyBurst][case % 4];
        let model = TraitModel {
            root_kind: if case % 4 == 0 { RootKind::Stationary } else { RootKind::Parameter },
            rate_shape: [Shape::Shared, Shape::PerColumn, Shape::Symmetric][case % 3],
            noise_shape: Shape::Shared,
            ..TraitModel::new(process, COLUMNS as u16)
        };
        let mut values: Vec<f64> =
            (0..model.regime_start(2)).map(|_| 0.3 + 2.0 * dice.0.uniform::<f64>()).collect();
        for start in [0, 1].map(|regime| model.regime_start(regime)) {
            model.rate().index(0, 1).into_iter().for_each(|index| values[start + index] *= 0.1);
            values[start] *= if process == EarlyBurst { -0.3 } else { 1.0 };
        }
        // Few nodes are observed, so that branches take in chains of edges, and others drop out.
        let tree = dice.tree(10);
        let observed: Vec<u32> =
            (0..=dice.0.index(6)).map(|_| dice.0.index(tree.parents.len() as u32)).collect();
        let (rows, mut pieces) = (dice.matrix(COLUMNS, observed.len()), paint(&tree, &mut dice));

        let (joint, places) = dense(&model, &values, &tree, &pieces);
        let reading = |(row, &node): (usize, &u32)| Reading {
            node: places[node as usize],
            values: DVector::from(rows.column(row)),
            noise: matrix(model.noise(), &values),
        };
        let expected = joint.given(&observed.iter().enumerate().map(reading).collect::<Vec<_>>()).0;

        for route in Route::ALL.into_iter().filter(|route| route.suits(&model, true, false)) {
            let plan = tree.plan(&observed, route.window());
            let cells = |&row: &u32| [rows[(0, row as usize)], rows[(1, row as usize)]];
            let (columns, observations) = (model.columns, observed.len() as u32);
            let data = TraitData {
                blocks: &[Block { first_column: 0, columns, observations, stem: plan.stem }],
                merges: &plan.merges,
                times: &plan.times,
                values: &plan.order.iter().flat_map(cells).collect::<Vec<_>>(),
                errors: &[],
            };
            let painting = Painting::new(&tree.tree(), &plan.branches, &mut pieces).unwrap();
            let mut storage = [f64::NAN; 400];
            let arena = &mut Arena::new(&mut storage);
            let likelihood = TraitLikelihood::new(model, route, data, arena).unwrap().with_edges(painting);
            assert_eq!(likelihood.is_ok(), route != Route::Rotated);
            let Ok(likelihood) = likelihood else { continue };
            assert_eq!(likelihood.dimension(), values.len());
            let mut target = Vectorized::scalar(&likelihood, arena).unwrap();
            assert_close(
                target.log_density(&values),
                expected,
                1e-10 * (1.0 + expected.abs()),
                (seed, route),
            );
            uses[route as usize] += 1;
            with_target(&likelihood, |target| assert_gradient(target, &values, (seed, route)));
            assert_lanes_match(
                &likelihood,
                [&values, &Vec::from_iter(values.iter().map(|own| 7.0 * own))],
                (seed, route),
            );

            let mut negative = values.clone();
            negative[model.regime_start(1) + model.rate().start] = -1e-3;
            assert_eq!(target.log_density(&negative), f64::NEG_INFINITY);
        }
    }
    assert_eq!(uses, [0, 240, 0, 360]);
}

#[test]
fn regimes_have_their_gradient_with_gaps_coupled_pulls_and_any_root() {
    for seed in 0..300 {
        let (mut case, mut dice) = (Case::new(seed), Dice::new(seed));
        if case.model.process == ProcessKind::Lambda && case.values[0] > 0.99 {
            continue;
        }
        let (mut pieces, own) =
            (paint(&case.tree, &mut dice), case.values[..case.model.theta().end()].to_vec());
        case.values.extend(own.iter().map(|value| 0.6 * value));
        let nodes = Vec::from_iter(case.rows.iter().map(|row| row.node));
        for route in case.routes().filter(|route| route.allows_regimes()) {
            let plan = case.tree.plan(&nodes, route.window());
            let painting = Painting::new(&case.tree.tree(), &plan.branches, &mut pieces).unwrap();
            case.with_likelihood(route, |likelihood| {
                let likelihood = likelihood.with_edges(painting).unwrap();
                with_target(&likelihood, |target| assert_gradient(target, &case.values, (seed, route)));
            });
        }
    }
}

#[test]
fn pieces_must_make_up_every_edge() {
    let tree = Tree::new(&[0, 0, 0], &[0.0, 1.0, 2.0]).unwrap();
    let paint = |pieces: &[(u32, f64)]| {
        let piece = |(position, &(edge, length))| Piece { edge, position, regime: 0, length };
        Painting::new(&tree, &[u32::MAX, 0, 1], &mut (0..).zip(pieces).map(piece).collect::<Vec<_>>()).err()
    };
    assert_eq!(paint(&[(2, 0.5), (1, 1.0), (2, 1.5)]), None);
    assert_eq!(paint(&[(2, 2.0)]), Some(Error::Length { expected: 2, found: 1 }));
    assert_eq!(paint(&[(1, 1.0), (2, 1.5)]), Some(Error::Tree { node: 2 }));
    assert_eq!(paint(&[(1, 1.0), (2, 3.0), (2, -1.0)]), Some(Error::Tree { node: 2 }));
    assert_eq!(paint(&[(1, 1.0), (7, 2.0)]), Some(Error::Tree { node: 7 }));
}
