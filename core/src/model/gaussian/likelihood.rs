//! The likelihood of a trait model.

use super::route::{Differentiation, Evaluation, GradientRoom, contrasts};
use super::{Route, TraitData, TraitModel};
use crate::infer::LaneDensity;
use crate::math::{Lanes, Real};
use crate::tree::{EdgeParameters, Merge, Painting, Uniform};
use crate::{Arena, Error, Result};

/// The log-likelihood of a [`TraitModel`]'s values, with all constants.
///
/// ```
/// use rootward_core::Arena;
/// use rootward_core::infer::{Target, Vectorized};
/// use rootward_core::model::gaussian::{Block, ProcessKind, Route, TraitData, TraitLikelihood, TraitModel};
///
/// // One tip with the value 1, at a distance of 2 from the root. Larger trees take a `Planner`.
/// let model = TraitModel::new(ProcessKind::Brownian, 1);
/// let blocks = [Block { first_column: 0, columns: 1, observations: 1, stem: 2.0 }];
/// let data = TraitData { blocks: &blocks, values: &[1.0], ..TraitData::default() };
///
/// let mut storage = [0.0_f64; 16];
/// let mut arena = Arena::new(&mut storage);
/// let likelihood = TraitLikelihood::new(model, Route::Columns, data, &mut arena)?;
/// let (sigma2, root) = (0.5, 1.0);
/// let log_likelihood = Vectorized::scalar(&likelihood, &mut arena)?.log_density(&[sigma2, root]);
/// assert!((log_likelihood + 0.9189385).abs() < 1e-7);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TraitLikelihood<'a, T: Real, E = Uniform> {
    edges: E,
    model: TraitModel,
    route: Route,
    data: TraitData<'a, T>,
    /// What [`Route::Contrasts`] has reduced the data to.
    statistics: &'a [T],
    scratch: usize,
    gradient_room: Option<GradientRoom>,
    depth: T,
    complete: bool,
}

/// The same where regimes are painted on the tree.
pub type RegimeLikelihood<'a, T> = TraitLikelihood<'a, T, Painting<'a, T>>;

impl<'a, T: Real> TraitLikelihood<'a, T> {
    /// The elements that [`new`](Self::new) takes, and the [`scratch`](LaneDensity::scratch) that
    /// each evaluator then takes.
    pub fn room(model: &TraitModel, route: Route, data: &TraitData<'_, T>) -> (usize, usize) {
        let slots = Merge::slots(data.merges);
        let kept = if route.reduces() { contrasts::room(model, data, slots) } else { 0 };
        (kept, route.scratch(model, slots).unwrap_or(0))
    }

    /// The likelihood by `route`, which must suit the data: see [`Route::fastest`].
    pub fn new(
        model: TraitModel,
        route: Route,
        data: TraitData<'a, T>,
        arena: &mut Arena<'a, T>,
    ) -> Result<Self> {
        data.check(model.columns.into(), model.design())?;
        let complete = data.is_complete();
        let one_block = data.blocks.iter().all(|block| block.columns == model.columns);
        if !model.is_supported()
            || !route.suits(&model, complete, !data.errors.is_empty())
            || (model.is_correlated() || route == Route::Rotated) && !one_block
        {
            return Err(Error::Unsupported);
        }
        let scratch = route.scratch(&model, Merge::slots(data.merges)).ok_or(Error::Unsupported)?;
        let statistics = if route.reduces() { contrasts::reduce(&model, data, arena)? } else { &[] };
        let (gradient_room, depth) = (route.gradient_room(&model, data, Uniform), data.depth());
        Ok(Self { edges: Uniform, model, route, data, statistics, scratch, gradient_room, depth, complete })
    }

    /// The same with parameters that vary between `edges`, laid out by [`TraitModel::regime_start`].
    /// The route must [allow that](Route::allows_regimes), and the edges be those of each block's plan in turn.
    pub fn with_edges<E: EdgeParameters<T>>(self, edges: E) -> Result<TraitLikelihood<'a, T, E>> {
        let Self { model, route, data, statistics, scratch, depth, complete, .. } = self;
        let gradient_room = route.gradient_room(&model, data, edges);
        let suits = !E::VARY || route.allows_regimes() && model.process.takes_pieces();
        suits
            .then_some(TraitLikelihood {
                edges,
                model,
                route,
                data,
                statistics,
                scratch,
                gradient_room,
                depth,
                complete,
            })
            .ok_or(Error::Unsupported)
    }
}

impl<T: Real, E: EdgeParameters<T>> LaneDensity<T> for TraitLikelihood<'_, T, E> {
    fn dimension(&self) -> usize {
        self.model.regime_start(self.edges.regimes())
    }

    fn scratch(&self) -> usize {
        self.scratch
    }

    #[cfg_attr(optimised, inline(always))]
    fn log_density<L: Lanes<Real = T>>(&self, values: &[L], scratch: &mut [L]) -> L {
        let (mut data, mut statistics, mut total) = (self.data, self.statistics, L::zero());
        let mut edges = self.edges;
        while let Some(block) = data.next_block(self.model.design()) {
            let (model, depth, complete) = (&self.model, self.depth, self.complete);
            let evaluation = Evaluation { model, block: &block, values, scratch, depth, complete };
            total += evaluation.by(self.route, edges, &mut statistics).unwrap_or(L::splat(T::NAN));
            edges = edges.after(block.plan.branches());
        }
        total
    }

    fn gradient_scratch(&self) -> Option<usize> {
        self.gradient_room?.total()
    }

    #[cfg_attr(optimised, inline(always))]
    fn gradient<L: Lanes<Real = T>>(&self, values: &[L], gradient: &mut [L], scratch: &mut [L]) -> Option<L> {
        let (mut data, mut statistics, mut total) = (self.data, self.statistics, L::zero());
        let (scratch, trace) =
            scratch.get_mut(..self.gradient_scratch()?)?.split_at_mut_checked(self.gradient_room?.work)?;
        gradient.fill(L::zero());
        let mut edges = self.edges;
        while let Some(block) = data.next_block(self.model.design()) {
            let (model, depth, complete) = (&self.model, self.depth, self.complete);
            let evaluation = Evaluation { model, block: &block, values, scratch, depth, complete };
            total +=
                Differentiation { evaluation, edges, trace, gradient }.by(self.route, &mut statistics)?;
            edges = edges.after(block.plan.branches());
        }
        Some(total)
    }
}
