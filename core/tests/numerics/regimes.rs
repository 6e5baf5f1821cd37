//! Parameters that vary between the pieces of edges, against the dense joint normal.

use nalgebra::{DMatrix, DVector};
use rootward_core::infer::{LaneDensity, Target, Vectorized};
use rootward_core::math::Real;
use rootward_core::model::Model;
use rootward_core::model::gaussian::{
    Block, ProcessKind, RootKind, Route, TraitData, TraitLikelihood, TraitModel,
};
use rootward_core::model::{Shape, Span};
use rootward_core::tree::{self, Painting};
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

/// Those of an edge are listed from its lower end.
struct Piece {
    edge: u32,
    regime: u32,
    length: f64,
}

/// The parts of a [`Painting`], for a plan that has these `branches` and so many `merges`.
fn on_branches(pieces: &[Piece], branches: &[u32], merges: usize) -> (Vec<u32>, Vec<tree::Piece<f64>>) {
    let (mut starts, mut all) = (vec![0], Vec::new());
    for branch in 0..=2 * merges as u32 {
        for edge in (1..branches.len()).rev().filter(|&edge| branches[edge] == branch) {
            let own = pieces.iter().filter(|piece| piece.edge as usize == edge);
            all.extend(own.map(|&Piece { regime, length, .. }| tree::Piece { regime, length }));
        }
        all.resize(
            all.len().max(starts[branch as usize] as usize + 1),
            tree::Piece { regime: 0, length: 0.0 },
        );
        starts.push(all.len() as u32);
    }
    (starts, all)
}

/// Cuts each edge into one to three pieces, in either of two regimes.
fn paint(tree: &OwnedTree, dice: &mut Dice) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for edge in 1..tree.parents.len() as u32 {
        let shares = [&[1.0][..], &[0.25, 0.75], &[0.5, 0.125, 0.375]][dice.0.index(3) as usize];
        for share in shares {
            let regime = if pieces.is_empty() { 1 } else { dice.0.index(2) };
            pieces.push(Piece { edge, regime, length: share * tree.lengths[edge as usize] });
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
fn dense(model: &TraitModel, values: &[f64], tree: &OwnedTree, pieces: &[Piece]) -> (Joint, Vec<usize>) {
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
        let (rows, pieces) = (dice.matrix(COLUMNS, observed.len()), paint(&tree, &mut dice));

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
            let (starts, pieces) = &on_branches(&pieces, &plan.branches, plan.merges.len());
            let painting = Painting { starts, pieces, regimes: 2 };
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
        if case.model.process == ProcessKind::Lambda {
            continue;
        }
        let (pieces, own) = (paint(&case.tree, &mut dice), case.values[..case.model.theta().end()].to_vec());
        case.values.extend(own.iter().map(|value| 0.6 * value));
        let nodes = Vec::from_iter(case.rows.iter().map(|row| row.node));
        for route in case.routes().filter(|route| route.allows_regimes()) {
            let plan = case.tree.plan(&nodes, route.window());
            let (starts, pieces) = &on_branches(&pieces, &plan.branches, plan.merges.len());
            let painting = Painting { starts, pieces, regimes: 2 };
            case.with_likelihood(route, |likelihood| {
                let likelihood = likelihood.with_edges(painting).unwrap();
                with_target(&likelihood, |target| assert_gradient(target, &case.values, (seed, route)));
            });
        }
    }
}

#[test]
fn white_kappa_and_delta_have_their_dense_density_and_its_slope() {
    let mut compared = 0;
    for (seed, case) in (0..900)
        .map(|seed| (seed, Case::new(seed)))
        .filter(|(_, case)| case.model.process == ProcessKind::Lambda)
    {
        let (mut case, process) =
            (case, [ProcessKind::White, ProcessKind::Kappa, ProcessKind::Delta][seed as usize % 3]);
        case.values[0] = 0.2 + 2.0 * case.values[0];
        match process {
            ProcessKind::White => _ = case.values.remove(0),
            ProcessKind::Delta => case.values.insert(1, 0.7),
            _ => {}
        }
        case.model.process = process;
        let edges =
            (1..).zip(&case.tree.lengths[1..]).map(|(edge, &length)| Piece { edge, regime: 0, length });
        let (edges, nodes) = (Vec::from_iter(edges), Vec::from_iter(case.rows.iter().map(|row| row.node)));
        let dense = |step: f64| {
            let mut moved = case.clone();
            moved.values[0] += step;
            moved.dense().0
        };
        let (expected, slope) = (dense(0.0), (dense(1e-6) - dense(-1e-6)) / 2e-6);
        for route in case.routes().filter(|route| route.allows_regimes() || process != ProcessKind::Kappa) {
            let check = |target: &mut dyn Target<f64>| {
                let mut gradient = vec![0.0; case.values.len()];
                target.gradient(&case.values, &mut gradient).unwrap();
                assert_close(
                    target.log_density(&case.values),
                    expected,
                    1e-8 * (1.0 + expected.abs()),
                    (seed, route),
                );
                assert_close(gradient[0], slope, 1e-4 * (1.0 + slope.abs() + expected.abs()), (seed, route));
            };
            let plan = case.tree.plan(&nodes, route.window());
            let (starts, pieces) = &on_branches(&edges, &plan.branches, plan.merges.len());
            case.with_likelihood(route, |likelihood| match process {
                ProcessKind::Kappa => with_target(
                    &likelihood.with_edges(Painting { starts, pieces, regimes: 1 }).unwrap(),
                    check,
                ),
                _ => with_target(likelihood, check),
            });
            compared += 1;
        }
    }
    assert!(compared > 100, "{compared}");
}

#[test]
fn pieces_must_make_up_every_branch() {
    let blocks = [Block { first_column: 0, columns: 1, observations: 1, stem: 2.0 }];
    let (model, data) = (
        TraitModel::new(ProcessKind::Brownian, 1),
        TraitData { blocks: &blocks, values: &[1.0], ..TraitData::default() },
    );
    let paint = |pieces: &[(u32, f64)]| {
        let pieces = &Vec::from_iter(pieces.iter().map(|&(regime, length)| tree::Piece { regime, length }));
        let painting = Painting { starts: &[0, pieces.len() as u32], pieces, regimes: 2 };
        Model::Regimes(model, Route::Columns, data, painting).likelihood(&mut Arena::new(&mut [])).err()
    };
    assert_eq!(paint(&[(1, 0.5), (0, 1.5)]), None);
    for faulty in [&[(1, 1.5)][..], &[(1, 3.0), (0, -1.0)], &[(2, 2.0)], &[]] {
        assert_eq!(paint(faulty), Some(Error::Tree { node: 0 }));
    }
}
