//! Observations in the order in which the core prunes them.

use std::borrow::Cow;
use std::ops::Range;

use rootward_core::math::Real;
use rootward_core::model::Model;
use rootward_core::model::gaussian::{Block, ProcessKind, Route, TraitData, TraitModel};
use rootward_core::tree::{Merge, MergeTimes, Piece, Planner, Subtree};

use super::{Painting, TraitProblem};
use crate::error::Result;
use crate::families::Arrangement;
use crate::families::observed::{Observed, Units, topology};
use crate::lanes::Float;
use crate::read::Phylogeny;

/// An owned [`Plan`](rootward_core::tree::Plan), and the order in which it reads the observations.
#[derive(Default)]
pub(crate) struct Planned<T> {
    pub(crate) order: Vec<u32>,
    pub(crate) merges: Vec<Merge>,
    pub(crate) times: Vec<MergeTimes<T>>,
    pub(crate) stem: T,
}

impl<T: Real> Planned<T> {
    /// For observations at these `nodes`, unless there are none.
    pub(crate) fn new(tree: &Phylogeny, nodes: &[u32], window: usize) -> Result<Option<Self>> {
        Self::with_edges(tree, nodes, window, &mut [])
    }

    /// The same. For each node, `branches` receives the branch that its edge is part of.
    fn with_edges(
        tree: &Phylogeny,
        nodes: &[u32],
        window: usize,
        branches: &mut [u32],
    ) -> Result<Option<Self>> {
        let Some(count) = nodes.len().checked_sub(1) else { return Ok(None) };
        let (mut order, mut merges, mut times) =
            (vec![0; nodes.len()], vec![Merge::default(); count], vec![[0.0; 3]; count]);
        let planner = Planner {
            order: &mut order,
            merges: &mut merges,
            times: &mut times,
            indices: &mut vec![0; tree.parents.len().max(nodes.len())],
            subtrees: &mut vec![Subtree::default(); nodes.len() + count],
        };
        let stem = T::from_f64(planner.plan_with_edges(&topology(tree), nodes, window, branches)?.stem);
        let times = times.into_iter().map(|times| times.map(T::from_f64)).collect();
        Ok(Some(Self { order, merges, times, stem }))
    }
}

/// An owned [`TraitData`], and the route that it is planned for.
#[derive(Clone, Debug)]
pub(crate) struct Pruned<T: Real> {
    model: TraitModel,
    route: Route,
    blocks: Vec<Block<T>>,
    merges: Vec<Merge>,
    times: Vec<MergeTimes<T>>,
    values: Vec<T>,
    errors: Vec<T>,
    /// The parts of a [`Painting`](rootward_core::tree::Painting), if it has one.
    regimes: Option<u32>,
    starts: Vec<u32>,
    pieces: Vec<Piece<T>>,
}

/// The fastest route for these data, which may be `painted`.
pub(super) fn route(model: &TraitModel, observed: &Observed, painted: bool) -> Route {
    let complete =
        !model.is_correlated() || (1..observed.columns.len()).all(|column| same_gaps(observed, 0, column));
    let suits = |route: &Route| {
        route.suits(model, complete, !observed.errors.is_empty()) && (route.allows_regimes() || !painted)
    };
    Route::ALL.into_iter().find(suits).unwrap_or(Route::Matrix)
}

fn same_gaps(observed: &Observed, one: usize, other: usize) -> bool {
    let mut pairs = observed.values[one].iter().zip(&observed.values[other]);
    pairs.all(|(one, other)| one.is_nan() == other.is_nan())
}

impl<T: Real> Pruned<T> {
    /// No data.
    fn empty(model: TraitModel, route: Route, regimes: Option<u32>) -> Self {
        let (blocks, merges, times, values, errors, pieces) = Default::default();
        Self { model, route, blocks, merges, times, values, errors, regimes, starts: vec![0], pieces }
    }

    pub(super) fn new(TraitProblem { model, edges, observed, units, .. }: &TraitProblem) -> Result<Self> {
        // Under `kappa` a branch is not as long as the sum of its edges.
        let by_edge = || Cow::Owned(Painting::of_nodes(&observed.tree, 1, |_| 0));
        let painting =
            edges.painting().map(Cow::Borrowed).or((model.process == ProcessKind::Kappa).then(by_edge));
        let regimes = painting.as_ref().map(|own| own.regimes as u32);
        let mut arranged = Self::empty(*model, route(model, observed, painting.is_some()), regimes);
        let (mut first, columns) = (0, observed.columns.len());
        while first < columns {
            let differs = |&column: &usize| !model.is_correlated() && !same_gaps(observed, first, column);
            let end = (first + 1..columns).find(differs).unwrap_or(columns);
            arranged.add_block(observed, units, painting.as_deref(), first..end)?;
            first = end;
        }
        Ok(arranged)
    }

    fn add_block(
        &mut self,
        observed: &Observed,
        units: &Units,
        painting: Option<&Painting>,
        columns: Range<usize>,
    ) -> Result<()> {
        let has_value =
            |&row: &usize| observed.values[columns.clone()].iter().any(|values| !values[row].is_nan());
        let rows: Vec<usize> = (0..observed.nodes.len()).filter(has_value).collect();
        let nodes: Vec<u32> = rows.iter().map(|&row| observed.nodes[row]).collect();
        let mut branches = vec![0; painting.map_or(0, |_| observed.depths.len())];
        let planned = Planned::with_edges(&observed.tree, &nodes, self.route.window(), &mut branches)?;
        let Some(Planned { order, merges, times, stem }) = planned else { return Ok(()) };
        if let Some(painting) = painting {
            let apart = self.model.process == ProcessKind::Kappa;
            painting.on_branches(
                &branches,
                2 * merges.len() + 1,
                apart,
                (&mut self.starts, &mut self.pieces),
            );
        }
        self.merges.extend(merges);
        self.times.extend(times);
        for row in order.iter().map(|&index| rows[index as usize]) {
            let centred = columns.clone().map(|column| observed.values[column][row] - units.origins[column]);
            let depth = std::iter::once(observed.depths[observed.nodes[row] as usize]);
            let design = units.design(observed, row).chain(depth);
            self.values.extend(centred.chain(design.take(self.model.design())).map(T::from_f64));
            let errors = observed.errors.get(columns.clone()).unwrap_or_default();
            self.errors.extend(errors.iter().map(|errors| T::from_f64(errors[row])));
        }
        self.blocks.push(Block {
            first_column: columns.start as u16,
            columns: columns.len() as u16,
            observations: rows.len() as u32,
            stem,
        });
        Ok(())
    }
}

impl<T: Float> Arrangement<T> for Pruned<T> {
    fn model(&self) -> Model<'_, T> {
        let Self { model, route, blocks, merges, times, values, errors, starts, pieces, .. } = self;
        let data = TraitData { blocks, merges, times, values, errors };
        match self.regimes {
            Some(regimes) => Model::Regimes(
                *model,
                *route,
                data,
                rootward_core::tree::Painting { starts, pieces, regimes },
            ),
            None => Model::Traits(*model, *route, data),
        }
    }

    fn forget_data(&mut self) {
        *self = Self::empty(self.model, self.route, self.regimes);
    }
}

/// The rows of data in the eigenvectors of the tree.
pub(super) struct Spectrum<T>(pub(super) TraitModel, pub(super) Vec<T>);

impl<T: Float> Arrangement<T> for Spectrum<T> {
    fn model(&self) -> Model<'_, T> {
        Model::Spectrum(self.0, &self.1)
    }

    fn forget_data(&mut self) {
        self.1.clear();
    }
}
