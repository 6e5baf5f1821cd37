//! Every route of the trait likelihood, against the dense density.

use std::collections::HashSet;

use nalgebra::{DMatrix, DVector};
use rootward_core::Arena;
use rootward_core::infer::{LaneDensity, Target, Vectorized};
use rootward_core::math::Real;
use rootward_core::model::gaussian::{Block, ProcessKind, Route, TraitData, TraitLikelihood, TraitModel};
use rootward_core::model::{Shape, Span};

use crate::assert_close;
use crate::cases::{Dice, OwnedTree};
use crate::dense::{Joint, Reading, Step};

#[derive(Clone)]
struct Row {
    node: u32,
    values: Vec<f64>,
    errors: Vec<f64>,
}

struct Case {
    model: TraitModel,
    tree: OwnedTree,
    rows: Vec<Row>,
    values: Vec<f64>,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let shapes = [Shape::Absent, Shape::Shared, Shape::PerColumn, Shape::Symmetric];
        let (columns, noise_shape) =
            (1 + dice.0.index(8) as usize, shapes[dice.0.index(6).saturating_sub(2) as usize]);
        let rate_shape = shapes[1 + dice.0.index(3) as usize];
        let model =
            TraitModel { process: ProcessKind::Brownian, rate_shape, noise_shape, columns: columns as u16 };
        let mut values: Vec<f64> = dice.matrix(model.values(), 1).as_slice().into();
        for span in [model.rate(), model.noise()] {
            let matrix = dice.covariance(columns);
            for (i, j) in (0..columns).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                span.index(i, j).into_iter().for_each(|index| values[index] = matrix[(i, j)]);
            }
        }

        let (mut tree, missing, errors) =
            (dice.tree(14), if dice.chance(0.3) { 0.3 } else { 0.0 }, dice.chance(0.3));
        tree.lengths[1] = 0.5;
        let (places, mut taken, mut rows) = (tree.places(), HashSet::from([0]), Vec::new());
        for draw in 0..places.len() {
            let node = if draw == 0 { 1 } else { dice.0.index(places.len() as u32) };
            if noise_shape != Shape::Absent || taken.insert(places[node as usize]) {
                let values = (0..columns)
                    .map(|_| if dice.chance(missing) { f64::NAN } else { dice.0.normal() })
                    .collect();
                let errors = (0..columns)
                    .filter(|_| errors)
                    .map(|_| (dice.0.uniform::<f64>() - 0.2).max(0.0))
                    .collect();
                rows.push(Row { node, values, errors });
            }
        }
        Self { model, tree, rows, values }
    }

    fn routes(&self) -> impl Iterator<Item = Route> {
        let complete = !self.rows.iter().flat_map(|row| &row.values).any(|value| value.is_nan());
        Route::ALL
            .into_iter()
            .filter(move |route| route.suits(&self.model, complete, !self.rows[0].errors.is_empty()))
    }

    fn dense(&self) -> f64 {
        let d = usize::from(self.model.columns);
        let matrix = |span: Span| DMatrix::from_fn(d, d, |i, j| span.element(&self.values, i, j));
        let step = |(node, &length): (usize, &f64)| Step {
            map: DMatrix::identity(d, d),
            shift: matrix(self.model.root()).diagonal() * f64::from(node == 0),
            covariance: matrix(self.model.rate()) * length * f64::from(node > 0),
        };
        let reading = |row: &Row| Reading {
            node: row.node as usize,
            values: DVector::from_column_slice(&row.values),
            noise: matrix(self.model.noise())
                + DMatrix::from_fn(d, d, |i, j| row.errors.get(i).filter(|_| i == j).map_or(0.0, |&e| e)),
        };
        let steps: Vec<Step> = self.tree.lengths.iter().enumerate().map(step).collect();
        Joint::new(&self.tree.parents, &steps).given(&self.rows.iter().map(reading).collect::<Vec<_>>()).0
    }

    fn by<T: Real>(&self, route: Route) -> f64 {
        let plan = self.tree.plan(&self.rows.iter().map(|row| row.node).collect::<Vec<_>>(), route.window());
        let gather = |of: fn(&Row) -> &Vec<f64>| -> Vec<T> {
            plan.order
                .iter()
                .flat_map(|&index| of(&self.rows[index as usize]))
                .map(|&value| T::from_f64(value))
                .collect()
        };
        let data = TraitData {
            blocks: &[Block {
                first_column: 0,
                columns: self.model.columns,
                observations: self.rows.len() as u32,
                stem: T::from_f64(plan.stem),
            }],
            merges: &plan.merges,
            times: &plan.times.iter().map(|times| times.map(T::from_f64)).collect::<Vec<_>>(),
            values: &gather(|row| &row.values),
            errors: &gather(|row| &row.errors),
        };
        // NaN shows any use of storage that was not written first.
        let (kept, scratch) = TraitLikelihood::room(&self.model, route, &data);
        let mut storage = vec![T::NAN; kept + scratch];
        let mut arena = Arena::new(&mut storage);
        let likelihood = TraitLikelihood::new(self.model, route, data, &mut arena).unwrap();
        assert_eq!(likelihood.scratch(), scratch);
        let values: Vec<T> = self.values.iter().map(|&value| T::from_f64(value)).collect();
        Vectorized::scalar(&likelihood, &mut arena).unwrap().log_density(&values).to_f64()
    }

    /// Measures traits in `unit` from `origin`, and time in `tick`. Returns the change of the log density.
    fn convert(&mut self, origin: f64, unit: f64, tick: f64) -> f64 {
        let change = |values: &mut [f64], change: &dyn Fn(f64) -> f64| {
            values.iter_mut().for_each(|value| *value = change(*value))
        };
        let range = |span: Span| span.start..span.end();
        change(&mut self.tree.lengths, &|length| length / tick);
        change(&mut self.values[range(self.model.rate())], &|rate| rate / unit / unit * tick);
        change(&mut self.values[range(self.model.root())], &|root| (root - origin) / unit);
        change(&mut self.values[range(self.model.noise())], &|noise| noise / unit / unit);
        for row in &mut self.rows {
            change(&mut row.values, &|value| (value - origin) / unit);
            change(&mut row.errors, &|error| error / unit / unit);
        }
        self.rows.iter().flat_map(|row| &row.values).filter(|value| !value.is_nan()).count() as f64
            * Real::ln(unit)
    }
}

#[test]
fn every_route_agrees_with_the_dense_density_in_both_precisions() {
    let mut uses = [0; 4];
    for seed in 0..600 {
        let case = Case::new(seed);
        let expected = case.dense();
        for route in case.routes() {
            uses[route as usize] += 1;
            assert_close(case.by::<f64>(route), expected, 1e-10 * (1.0 + expected.abs()), (seed, route));
            assert_close(case.by::<f32>(route), expected, 1e-4 * (1.0 + expected.abs()), (seed, route));
        }
    }
    assert!(uses.iter().all(|&uses| uses > 100), "{uses:?}");
}

#[test]
fn origins_and_units_cost_no_accuracy() {
    for seed in 0..100 {
        let expected = Case::new(seed).dense();
        for (origin, unit, tick, in_f64, in_f32) in [
            (-1e3, 1.0, 1.0, 1e-10, 1e-2),
            (1e7, 1.0, 1.0, 1e-6, f64::INFINITY),
            (0.0, 1e9, 1e-6, 1e-10, 2e-4),
            (0.0, 1e-9, 1e6, 1e-10, 2e-4),
            (0.0, 1e50, 1e-30, 1e-10, f64::INFINITY),
        ] {
            let mut case = Case::new(seed);
            let (change, size) = (case.convert(origin, unit, tick), 1.0 + expected.abs());
            for route in case.routes() {
                assert_close(
                    case.by::<f64>(route) - change,
                    expected,
                    in_f64 * size,
                    (seed, route, origin, unit),
                );
                assert_close(
                    case.by::<f32>(route) - change,
                    expected,
                    in_f32 * size,
                    (seed, route, origin, unit),
                );
            }
        }
    }
}

#[test]
fn what_is_no_covariance_has_no_density() {
    for seed in 0..100 {
        let mut case = Case::new(seed);
        let rate = case.model.rate();
        case.values[rate.end() - 1] =
            if rate.shape == Shape::Symmetric && rate.columns > 1 { 100.0 } else { -1e-3 };
        for route in case.routes() {
            assert_eq!(case.by::<f64>(route), f64::NEG_INFINITY, "{seed} {route:?}");
        }
    }
}

#[test]
fn f32_stays_fine_enough_for_a_sampler_on_a_large_tree() {
    let (mut dice, nodes) = (Dice::new(1), 100_000);
    let model = TraitModel {
        process: ProcessKind::Brownian,
        rate_shape: Shape::Shared,
        noise_shape: Shape::Shared,
        columns: 1,
    };
    let tree = OwnedTree {
        parents: (0..nodes).map(|node| dice.0.index(node.max(1))).collect(),
        lengths: vec![0.1; nodes as usize],
    };
    let rows = (0..nodes).map(|node| Row { node, values: vec![dice.0.normal()], errors: vec![] }).collect();
    let case = Case { model, tree, rows, values: vec![0.5, 0.0, 1.0] };
    assert_close(case.by::<f32>(Route::Columns), case.by::<f64>(Route::Columns), 0.05, "large");
}
