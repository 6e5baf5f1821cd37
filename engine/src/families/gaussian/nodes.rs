//! Results at every node: simulated states, and states given the data.

use std::ops::Range;

use rootward_core::bffg::{Evidence, LinearTree, Message, Transition};
use rootward_core::math::{Lanes, Real, small};
use rootward_core::model::gaussian::TraitProcess;
use rootward_core::model::{AtDimension, MOST_CORRELATED, Shape, at_dimension};
use rootward_core::nalgebra::{SMatrix, SVector};
use rootward_core::random::Stream;
use rootward_core::tree::{Branch, Edge, Tree};

use super::smoothing::Smoothing;
use super::{Painting, TraitProblem};
use crate::error::{Error, Result, beyond_range};
use crate::families::observed::Units;
use crate::families::{Cells, Smoother, impossible};
use crate::lanes::Float;

/// A problem's tree in the precision `T`, ready for any number of parameter points.
#[derive(Clone, Debug)]
pub(crate) struct Nodes<'p, T> {
    pub(super) problem: &'p TraitProblem,
    painting: Option<&'p Painting>,
    lengths: Vec<T>,
    is_tip: Vec<bool>,
    /// For each node but a tip, its place among the `inner` ones. The root counts as one.
    pub(super) places: Vec<Option<u32>>,
    pub(super) inner: usize,
    /// The rows of data at each node.
    rows: Vec<Range<u32>>,
    imputed: Vec<(usize, usize)>,
}

impl TraitProblem {
    /// Under a regression, each node that has a row with every predictor, and the first such row.
    fn predicted(&self) -> Vec<(usize, usize)> {
        let observed = &self.observed;
        let is_full = |row: usize| observed.predictors.iter().all(|own| !own.values[row].is_nan());
        let rows = (0..observed.nodes.len()).filter(|&row| !observed.predictors.is_empty() && is_full(row));
        let mut predicted: Vec<_> = rows.map(|row| (observed.nodes[row] as usize, row)).collect();
        predicted.dedup_by_key(|&mut (node, _)| node);
        predicted
    }

    /// The cells of those nodes that have no value, in order, each with that row.
    pub(crate) fn imputed(&self) -> Vec<(usize, usize)> {
        let (predicted, width) = (self.predicted(), self.observed.columns.len());
        let observed = if predicted.is_empty() { Vec::new() } else { self.observed.graph().observed };
        let cells =
            |(node, row): (usize, usize)| (node * width..(node + 1) * width).map(move |cell| (cell, row));
        predicted.into_iter().flat_map(cells).filter(|&(cell, _)| !observed[cell]).collect()
    }
}

enum Task<'s> {
    /// One joint draw of the states, given the data.
    Draw(&'s mut Stream),
    /// States, and readings of them with noise.
    Simulate(&'s mut Stream),
}

impl<T: Float> Smoother<T> for Nodes<'_, T> {
    /// The exact mean and variance of every node's state, and then of every imputed trait, at the
    /// core's parameter `values`. No state has the effect of the predictors, and every trait has.
    fn smooth(&self, values: &[T]) -> Result<[Cells; 2]> {
        Ok(self.smooth_each(&[values])?.remove(0))
    }

    /// The most lanes that there are.
    fn batch(&self) -> usize {
        8
    }

    fn smooth_each(&self, points: &[&[T]]) -> Result<Vec<[Cells; 2]>> {
        let finish = |([mut means, mut variances], values): ([Cells; 2], &&[T])| {
            self.locate(values, &mut means);
            self.imputed.iter().for_each(|&(cell, _)| variances.push(variances[cell]));
            [self.with_imputed(values, means), variances]
        };
        Ok(T::in_lanes(Smoothing { nodes: self, points })?.into_iter().zip(points).map(finish).collect())
    }

    /// One joint draw of the same, given the data.
    fn draw(&self, values: &[T], stream: &mut Stream) -> Result<Cells> {
        self.run(values, Task::Draw(stream)).map(|[states, _]| self.with_imputed(values, states))
    }
}

impl<'p, T: Float> Nodes<'p, T> {
    pub(crate) fn new(problem: &'p TraitProblem) -> Self {
        let tree = &problem.observed.tree;
        let lengths = tree.lengths.iter().map(|&length| T::from_f64(length)).collect();
        let (is_tip, mut next) = (tree.is_tip(), 0..);
        let places =
            (0..is_tip.len()).map(|node| if node > 0 && is_tip[node] { None } else { next.next() }).collect();
        let mut rows = vec![0..0; is_tip.len()];
        for (row, &node) in (0..).zip(&problem.observed.nodes) {
            let own = &mut rows[node as usize];
            *own = if own.end == 0 { row } else { own.start }..row + 1;
        }
        Self {
            problem,
            painting: problem.edges.painting(),
            lengths,
            is_tip,
            places,
            inner: next.start as usize,
            rows,
            imputed: problem.imputed(),
        }
    }

    /// The same with one draw of regimes that are not known.
    pub(crate) fn with_painting(self, painting: &'p Painting) -> Self {
        Self { painting: Some(painting), ..self }
    }

    /// Every node's state, and a reading of it, which has the effect of the predictors and noise.
    pub(crate) fn simulate(&self, values: &[T], stream: &mut Stream) -> Result<[Cells; 2]> {
        let ([states, mut readings], width) =
            (self.run(values, Task::Simulate(stream))?, self.problem.observed.columns.len());
        self.locate(values, &mut readings);
        for (node, row) in self.problem.predicted() {
            (0..width).for_each(|column| readings[node * width + column] += self.effect(values, row, column));
        }
        Ok([states, readings])
    }

    fn with_imputed(&self, values: &[T], mut states: Cells) -> Cells {
        let width = self.problem.observed.columns.len();
        for &(cell, row) in &self.imputed {
            states.push(states[cell] + self.effect(values, row, cell % width));
        }
        states
    }

    /// Does `task` for all columns at once if they are correlated, else for each alone.
    fn run(&self, values: &[T], mut task: Task<'_>) -> Result<[Cells; 2]> {
        let (model, columns) = (&self.problem.model, self.problem.observed.columns.len());
        if model.is_correlated() && columns > MOST_CORRELATED {
            return Err(Error::input(
                format_args!("at most {MOST_CORRELATED} correlated traits can be drawn together"),
                "Name fewer with <<columns>>, or make them independent with <<cov diagonal>>.",
            ));
        }
        let mut results = [(); 2].map(|()| vec![0.0; self.lengths.len() * columns]);
        let all = Group { nodes: self, values, columns: 0..columns, task: &mut task, results: &mut results };
        match model.is_correlated().then(|| at_dimension(columns, all)).flatten() {
            Some(outcome) => outcome?,
            None => (0..columns).try_for_each(|column| {
                let columns = column..column + 1;
                Group { nodes: self, values, columns, task: &mut task, results: &mut results }.run::<1>()
            })?,
        }
        self.locate(values, &mut results[0]);
        Ok(results)
    }

    /// What the predictors add to one cell; NaN if one is missing.
    pub(crate) fn effect(&self, values: &[T], row: usize, column: usize) -> f64 {
        self.regression(values, column, self.problem.observed.predictors.iter().map(|own| own.values[row]))
    }

    fn regression(&self, values: &[T], column: usize, predictors: impl Iterator<Item = f64>) -> f64 {
        let slopes = self.problem.slopes().map(|span| span.of_column(values, column).to_f64());
        slopes.zip(predictors).map(|(slope, predictor)| slope * predictor).sum()
    }

    /// Measures `states` from zero again, where every predictor is 0.
    fn locate(&self, values: &[T], states: &mut [f64]) {
        let Units { origins, centres, .. } = &self.problem.units;
        let origin =
            |column: usize| origins[column] - self.regression(values, column, centres.iter().copied());
        let origins: Vec<f64> = (0..origins.len()).map(origin).collect();
        for (column, origin) in origins.iter().enumerate() {
            states[column..].iter_mut().step_by(origins.len()).for_each(|state| *state += origin);
        }
    }
}

/// Some columns' process and observations, at one parameter point in each lane.
pub(super) struct Process<'a, L: Lanes, const D: usize> {
    nodes: &'a Nodes<'a, L::Real>,
    values: &'a [L],
    columns: Range<usize>,
    /// In the root's regime, and in the others.
    pub(super) traits: TraitProcess<L, D>,
    others: Vec<TraitProcess<L, D>>,
    noise: Transition<L, D>,
}

impl<'a, L: Lanes, const D: usize> Process<'a, L, D> {
    #[inline(always)]
    pub(super) fn new(nodes: &'a Nodes<'a, L::Real>, values: &'a [L], columns: Range<usize>) -> Self {
        let model = &nodes.problem.model;
        let noise = Transition::noise(model.noise().matrix(values, columns.start));
        let mut others = Vec::new();
        // A closure would be compiled without the instructions of the lanes.
        for regime in 1..nodes.painting.map_or(1, |own| own.regimes) {
            others.push(model.in_regime(values, columns.start, regime));
        }
        Self { nodes, values, traits: model.at(values, columns.start), others, columns, noise }
    }

    /// The transition along the edge above `node`.
    #[inline(always)]
    pub(super) fn edge(&self, node: usize) -> Transition<L, D> {
        let Nodes { problem, painting, lengths, is_tip, .. } = self.nodes;
        let start = problem.observed.depths[problem.observed.tree.parents[node] as usize];
        match painting {
            Some(painting) => self.pieces(start, painting.edge(node)),
            None => self.branch(0, start, lengths[node], is_tip[node]),
        }
    }

    /// Along these `pieces` in turn, from the depth `start`.
    #[inline(never)]
    fn pieces(&self, mut start: f64, pieces: &[(usize, f64)]) -> Transition<L, D> {
        L::vectorize(
            #[inline(always)]
            || {
                let mut whole = Transition::noise(small::zeros());
                for (place, &(regime, length)) in pieces.iter().enumerate() {
                    let own = self.branch(regime, start, L::Real::from_f64(length), false);
                    (whole, start) = (if place == 0 { own } else { whole.then(&own) }, start + length);
                }
                whole
            },
        )
    }

    #[inline(never)]
    fn branch(&self, regime: usize, start: f64, length: L::Real, terminal: bool) -> Transition<L, D> {
        let (start, traits) =
            (L::Real::from_f64(start), regime.checked_sub(1).map_or(&self.traits, |own| &self.others[own]));
        L::vectorize(
            #[inline(always)]
            || traits.transition(Branch { index: 0, start, length, terminal }),
        )
    }

    /// Makes `message` that of the observations at `node`.
    #[inline(never)]
    pub(super) fn observe(&self, node: usize, message: &mut Message<L, D>) {
        let mut rows = self.nodes.rows[node].clone();
        L::vectorize(
            #[inline(always)]
            || {
                let Some(first) = rows.next() else { return message.set_readings(|_| None) };
                self.read(first as usize, message);
                for row in rows {
                    let mut other = Message::unknown();
                    self.read(row as usize, &mut other);
                    message.fuse(&other, &mut Evidence::new());
                }
                if let Some(hanger) = self.hanger(node) {
                    message.pull_back(&hanger);
                }
            },
        );
    }

    /// The observations of an inner node hang from it like a tip, on a branch of length 0.
    #[inline(always)]
    pub(super) fn hanger(&self, node: usize) -> Option<Transition<L, D>> {
        match self.nodes.is_tip[node] {
            true => None,
            false => Some(Transition::noise(
                self.branch(0, self.nodes.problem.observed.depths[node], L::Real::zero(), true).covariance,
            )),
        }
    }

    /// Each row at `node`, and its message by itself.
    pub(super) fn readings(&self, node: usize) -> impl Iterator<Item = (usize, Message<L, D>)> {
        self.nodes.rows[node].clone().map(|row| {
            let mut message = Message::unknown();
            self.read(row as usize, &mut message);
            (row as usize, message)
        })
    }

    #[inline(always)]
    fn read(&self, row: usize, message: &mut Message<L, D>) {
        let problem @ TraitProblem { observed, units, model, .. } = self.nodes.problem;
        message.set_readings(
            #[inline(always)]
            |i| {
                let column = self.columns.clone().nth(i)?;
                let centred = observed.values[column][row] - units.origins[column];
                let (mut value, mut is_missing) = (L::of(centred), centred.is_nan());
                for (slope, predictor) in problem.slopes().zip(units.design(observed, row)) {
                    value -= slope.of_column(self.values, column) * L::of(predictor);
                    is_missing |= predictor.is_nan();
                }
                (!is_missing).then_some(([value], L::of(observed.error(row, column))))
            },
        );
        if model.noise_shape != Shape::Absent {
            message.pull_back(&self.noise);
        }
    }
}

/// Columns that go through one filter.
struct Group<'a, 's, T> {
    nodes: &'a Nodes<'a, T>,
    values: &'a [T],
    columns: Range<usize>,
    task: &'a mut Task<'s>,
    results: &'a mut [Cells; 2],
}

impl<T: Float> AtDimension for Group<'_, '_, T> {
    type Output = Result<()>;

    fn run<const D: usize>(self) -> Result<()> {
        let (nodes, process) =
            (self.nodes, Process::<T, D>::new(self.nodes, self.values, self.columns.clone()));
        let whole = LinearTree {
            tree: Tree::new(&nodes.problem.observed.tree.parents, &nodes.lengths)?,
            root: process.traits.root,
            transition: |edge: Edge<T>| process.edge(edge.child.index()),
        };
        let width = nodes.problem.observed.columns.len();
        let mut write = |node: usize, pair: [SVector<T, D>; 2]| {
            for (results, numbers) in self.results.iter_mut().zip(pair) {
                for (column, number) in self.columns.clone().zip(&numbers) {
                    results[node * width + column] = number.to_f64();
                }
            }
        };
        let (mut states, noise) = (vec![small::zeros(); nodes.lengths.len()], &process.noise);
        match self.task {
            Task::Draw(stream) => {
                let mut messages = vec![Message::unknown(); states.len()];
                messages.iter_mut().enumerate().for_each(|(node, message)| process.observe(node, message));
                if !whole.filter(&mut messages)?.is_finite() {
                    return Err(impossible());
                }
                whole.draw(&messages, &mut states, stream)?;
                states.iter().enumerate().for_each(|(node, &state)| write(node, [state; 2]));
            }
            Task::Simulate(stream) => {
                whole.simulate(&mut states, stream)?;
                let root = whole.root.map(|root| root.covariance);
                let steps = whole.tree.edges().map(|edge| (whole.transition)(edge).covariance);
                check_range(steps.chain(root).chain([noise.covariance]), &states)?;
                for (node, state) in states.iter().enumerate() {
                    write(node, [*state, noise.given(state).draw(stream)]);
                }
            }
        }
        Ok(())
    }
}

/// Refuses simulated `states` that lack the spread of their `covariances`. One that has overflowed
/// draws as 0, and so does one that is lost in the rounding of the states.
fn check_range<T: Float, const D: usize>(
    covariances: impl Iterator<Item = SMatrix<T, D, D>>,
    states: &[SVector<T, D>],
) -> Result<()> {
    /// The fewest distinct numbers within a standard deviation.
    const LEVELS: f64 = 16.0;
    let mut largest = [0.0_f64; D];
    for covariance in covariances {
        if !covariance.iter().all(|element| element.is_finite()) {
            let what = "the variance of the root, of an edge or of the noise overflows";
            return Err(beyond_range(T::NAME, what));
        }
        (0..D).for_each(|i| largest[i] = largest[i].max(covariance[(i, i)].to_f64()));
    }
    let is_lost = |i: usize| {
        let size = states.iter().map(|state| state[i].to_f64().abs()).fold(0.0, f64::max);
        largest[i] > 0.0 && size.is_finite() && largest[i].sqrt() < LEVELS * T::EPSILON.to_f64() * size
    };
    match (0..D).any(is_lost) {
        true => Err(beyond_range(T::NAME, "the values are so large that their variance is lost to rounding")),
        false => Ok(()),
    }
}
