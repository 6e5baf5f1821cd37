//! Random trait models with data, and their likelihood by each route and by the dense joint normal.

use std::collections::HashSet;

use nalgebra::{DMatrix, DVector, SMatrix, SVector};
use rootward_core::Arena;
use rootward_core::bffg::{Evidence, Gaussian, LinearTree, Message};
use rootward_core::infer::{LaneDensity, Target, Vectorized};
use rootward_core::math::Real;
use rootward_core::model::gaussian::{
    Block, ProcessKind, RootKind, Route, TraitData, TraitLikelihood, TraitModel,
};
use rootward_core::model::{Shape, Span};
use rootward_core::tree::{Branch, Edge};

use crate::cases::{Dice, OwnedTree};
use crate::definitions;
use crate::dense::{Joint, Reading};

#[derive(Clone)]
pub(crate) struct Row {
    pub(crate) node: u32,
    pub(crate) values: Vec<f64>,
    pub(crate) errors: Vec<f64>,
    pub(crate) predictors: Vec<f64>,
}

#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) model: TraitModel,
    pub(crate) tree: OwnedTree,
    pub(crate) rows: Vec<Row>,
    pub(crate) values: Vec<f64>,
}

impl Case {
    pub(crate) fn new(seed: u64) -> Self {
        use ProcessKind::{Brownian, EarlyBurst, Lambda, OrnsteinUhlenbeck, Trend};
        let mut dice = Dice::new(seed);
        let mut pick = |choices: u32| dice.0.index(choices) as usize;
        let shapes = [Shape::Absent, Shape::Shared, Shape::PerColumn, Shape::Symmetric, Shape::General];
        let process =
            [Brownian, Brownian, Brownian, OrnsteinUhlenbeck, OrnsteinUhlenbeck, EarlyBurst, Lambda, Trend]
                [pick(8)];
        let (columns, integrated) =
            (1 + pick(8), if process.pulls() { RootKind::Stationary } else { RootKind::Flat });
        let model = TraitModel {
            process,
            root_kind: [RootKind::Parameter, RootKind::Parameter, integrated][pick(3)],
            rate_shape: shapes[1 + pick(3)],
            pull_shape: shapes[1 + pick(4)],
            noise_shape: shapes[pick(6).saturating_sub(2)],
            columns: columns as u16,
            predictors: pick(6).saturating_sub(3) as u16,
        };
        let mut values: Vec<f64> = dice.matrix(model.values(), 1).as_slice().into();
        for span in [model.rate(), model.noise(), model.process_parameter()] {
            let (turn, floor) = (
                dice.matrix(columns, columns) * f64::from(span.shape == Shape::General),
                DMatrix::identity(columns, columns) * 0.05,
            );
            let matrix = dice.covariance(columns) + floor + &turn - turn.transpose();
            for (i, j) in (0..columns).flat_map(|i| (0..columns).map(move |j| (i, j))) {
                span.index(i, j).into_iter().for_each(|index| values[index] = matrix[(i, j)]);
            }
        }
        match process {
            EarlyBurst => values[model.process_parameter().start] = 0.5 * dice.0.normal::<f64>(),
            Lambda => values[model.process_parameter().start] = dice.0.uniform(),
            _ => {}
        }

        let (mut tree, missing, errors) =
            (dice.tree(12), if dice.chance(0.3) { 0.3 } else { 0.0 }, dice.chance(0.3));
        tree.lengths[1] = 0.5;
        let (places, mut taken, mut rows) = (tree.places(), HashSet::new(), Vec::new());
        taken.extend((model.root_kind == RootKind::Parameter).then_some(0));
        for draw in 0..places.len() {
            let node = if draw == 0 { 1 } else { dice.0.index(places.len() as u32) };
            if model.noise_shape != Shape::Absent || taken.insert(places[node as usize]) {
                let values = (0..columns)
                    .map(|_| if draw > 0 && dice.chance(missing) { f64::NAN } else { dice.0.normal() })
                    .collect();
                let errors = (0..columns)
                    .filter(|_| errors)
                    .map(|_| (dice.0.uniform::<f64>() - 0.2).max(0.0))
                    .collect();
                rows.push(Row {
                    node,
                    values,
                    errors,
                    predictors: dice.matrix(model.predictors.into(), 1).as_slice().into(),
                });
            }
        }
        Self { model, tree, rows, values }
    }

    pub(crate) fn routes(&self) -> impl Iterator<Item = Route> {
        let complete = !self.rows.iter().flat_map(|row| &row.values).any(|value| value.is_nan());
        Route::ALL
            .into_iter()
            .filter(move |route| route.suits(&self.model, complete, !self.rows[0].errors.is_empty()))
    }

    /// Each row less its regression, as a reading of its node's place among the observed ones.
    fn readings(&self) -> Vec<Reading> {
        let d = usize::from(self.model.columns);
        let matrix = |span: Span| DMatrix::from_fn(d, d, |i, j| span.element(&self.values, i, j));
        let reading = |row: &Row| {
            let terms = row
                .predictors
                .iter()
                .enumerate()
                .map(|(index, x)| matrix(self.model.coefficient(index)).diagonal() * *x);
            let errors = DMatrix::from_fn(d, d, |i, j| {
                row.errors.get(i).filter(|_| i == j).map_or(0.0, |&error| error)
            });
            let values = terms.fold(DVector::from_column_slice(&row.values), |rest, term| rest - term);
            Reading {
                node: self.tree.parents.len() + row.node as usize,
                values,
                noise: matrix(self.model.noise()) + errors,
            }
        };
        self.rows.iter().map(reading).collect()
    }

    pub(crate) fn dense(&self) -> (f64, Joint) {
        let (mut joint, d) =
            (definitions::joint(&self.model, &self.values, &self.tree), usize::from(self.model.columns));
        let columns = if self.model.root_kind == RootKind::Flat { d } else { 0 };
        let flat = DMatrix::from_fn(joint.mean.len(), columns, |row, column| f64::from(row % d == column));
        // Under a flat prior this changes nothing, but that an exact value at the root has a density.
        joint.covariance += &flat * flat.transpose();
        joint.given_with_flat(&self.readings(), &flat)
    }

    /// The log-likelihood and the states by the sweeps over the whole tree, with padding.
    pub(crate) fn swept(&self) -> (f64, Vec<Gaussian<f64, 8>>) {
        let (process, depths, nodes) =
            (self.model.at::<f64, 8>(&self.values, 0), self.tree.depths(), self.tree.parents.len());
        let branch = |start: usize, length, terminal| {
            process.transition(Branch { index: 0, start: depths[start], length, terminal })
        };
        let (mut messages, mut replicates) = (vec![Message::unknown(); nodes], Evidence::new());
        for Reading { node, values, noise } in self.readings() {
            let padded = SMatrix::from_fn(|i, j| noise.get((i, j)).copied().unwrap_or(0.0));
            messages[node - nodes].fuse(
                &Message::noisy(
                    &SVector::from_fn(|i, _| values.get(i).copied().unwrap_or(f64::NAN)),
                    &padded,
                ),
                &mut replicates,
            );
        }
        (0..nodes)
            .filter(|&node| !self.tree.is_tip(node))
            .for_each(|node| messages[node].pull_back(&branch(node, 0.0, true)));
        let transition =
            |edge: Edge<f64>| branch(edge.parent.index(), edge.length, self.tree.is_tip(edge.child.index()));
        let (whole, mut states) = (
            LinearTree { tree: self.tree.tree(), root: process.root, transition },
            vec![Gaussian::point(SVector::zeros()); nodes],
        );
        let log_likelihood = whole.filter(&mut messages).unwrap() + replicates.log_density();
        whole.smooth(&messages, &mut states).unwrap();
        (log_likelihood, states)
    }

    pub(crate) fn by<T: Real>(&self, route: Route) -> f64 {
        self.with::<T, _>(route, |target, values| target.log_density(values).to_f64())
    }

    /// The log-likelihood and its gradient.
    pub(crate) fn gradient<T: Real>(&self, route: Route) -> (f64, Vec<f64>) {
        self.with::<T, _>(route, |target, values| {
            let mut gradient = vec![T::NAN; values.len()];
            let log_likelihood = target.gradient(values, &mut gradient).unwrap();
            (log_likelihood.to_f64(), gradient.into_iter().map(T::to_f64).collect())
        })
    }

    fn with<T: Real, R>(&self, route: Route, work: impl FnOnce(&mut dyn Target<T>, &[T]) -> R) -> R {
        let values: Vec<T> = self.values.iter().map(|&value| T::from_f64(value)).collect();
        self.with_likelihood(route, |likelihood| with_target(likelihood, |target| work(target, &values)))
    }

    pub(crate) fn with_likelihood<T: Real, R>(
        &self,
        route: Route,
        work: impl FnOnce(&TraitLikelihood<'_, T>) -> R,
    ) -> R {
        let plan = self.tree.plan(&self.rows.iter().map(|row| row.node).collect::<Vec<_>>(), route.window());
        let depths = self.tree.depths();
        let gather = |of: &dyn Fn(&Row) -> Vec<f64>| -> Vec<T> {
            plan.order.iter().flat_map(|&index| of(&self.rows[index as usize])).map(T::from_f64).collect()
        };
        let width = usize::from(self.model.columns) + self.model.design();
        let with_design = |row: &Row| {
            [&row.values[..], &row.predictors, &[depths[row.node as usize]]].concat()[..width].to_vec()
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
            values: &gather(&with_design),
            errors: &gather(&|row| row.errors.clone()),
        };
        let (kept, scratch) = TraitLikelihood::room(&self.model, route, &data);
        let mut storage = vec![T::NAN; kept];
        let likelihood =
            TraitLikelihood::new(self.model, route, data, &mut Arena::new(&mut storage)).unwrap();
        assert_eq!(likelihood.scratch(), scratch);
        work(&likelihood)
    }

    /// Measures traits in `unit` from `origin`, and time in `tick`. Returns the change of the log density.
    pub(crate) fn convert(&mut self, origin: f64, unit: f64, tick: f64) -> f64 {
        let change = |values: &mut [f64], change: &dyn Fn(f64) -> f64| {
            values.iter_mut().for_each(|value| *value = change(*value))
        };
        let range = |span: Span| span.start..span.end();
        change(&mut self.tree.lengths, &|length| length / tick);
        change(&mut self.values[range(self.model.rate())], &|rate| rate / unit / unit * tick);
        change(&mut self.values[range(self.model.root())], &|root| (root - origin) / unit);
        change(&mut self.values[range(self.model.noise())], &|noise| noise / unit / unit);
        change(&mut self.values[range(self.model.theta())], &|theta| (theta - origin) / unit);
        change(&mut self.values[range(self.model.process_parameter())], &|parameter| {
            if self.model.process == ProcessKind::Lambda { parameter } else { parameter * tick }
        });
        for index in 0..self.model.design() {
            let per = if index < self.model.predictors.into() { 1.0 } else { tick };
            change(&mut self.values[range(self.model.coefficient(index))], &|slope| slope / unit * per);
        }
        for row in &mut self.rows {
            change(&mut row.values, &|value| (value - origin) / unit);
            change(&mut row.errors, &|error| error / unit / unit);
        }
        let cells = self.rows.iter().flat_map(|row| &row.values).filter(|value| !value.is_nan()).count();
        let flat = if self.model.root_kind == RootKind::Flat { self.model.columns.into() } else { 0 };
        (cells - flat) as f64 * Real::ln(unit)
    }
}

/// With no more room than it asks for. NaN shows any use of storage that was not written first.
pub(crate) fn with_target<T: Real, R>(
    likelihood: &impl LaneDensity<T>,
    work: impl FnOnce(&mut dyn Target<T>) -> R,
) -> R {
    let mut storage = vec![T::NAN; likelihood.scratch() + likelihood.gradient_scratch().unwrap()];
    let arena = &mut Arena::new(&mut storage);
    work(&mut Vectorized::scalar(likelihood, arena).unwrap().with_gradient(arena).unwrap())
}
