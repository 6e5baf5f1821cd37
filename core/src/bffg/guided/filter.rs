//! The backward filter of the auxiliary process.

use nalgebra::SMatrix;

use super::grid::EdgeGrid;
use super::kernel::or_zero;
use super::tree::slot;
use super::{Bounds, GuidedTree, Kernel, Layout, Observations, Reference, Root, StandIn, Step, TimeGrid};
use crate::bffg::{Evidence, Message};
use crate::math::slices::{copy, part_mut};
use crate::math::small::At;
use crate::math::{Lanes, Real, small};

/// A wider message allows starts with more noise, so this is done so often on each side.
const WIDENINGS: usize = 3;

/// A message that leaves an edge is wider by this share, but by at most the second share of what the edge has added.
const SLACK: (f64, f64) = (0.15, 0.5);

/// Where noise varies, true messages have heavier tails than normal ones, and chains stick in them. On trees of 500 tips,
/// this gave up to four times the effective draws.
#[cfg_attr(vectorised, inline(always))]
fn add_slack<L: Lanes, const D: usize, const C: usize>(
    top: &mut Message<L, D, C>,
    gains: &[L; D],
    steps: usize,
) {
    for i in 0..D {
        if let Some(row) = top.row_mut(i) {
            let most = L::splat(L::Real::of(SLACK.1) * L::Real::from_count(steps)) * gains[i];
            row.variance += (L::of(SLACK.0) * row.variance).min(most);
        }
    }
}

/// What every edge of one filter needs.
struct Pass<'p, L: Lanes> {
    grid: &'p TimeGrid<'p, L::Real>,
    references: &'p [L::Real],
    /// Whether messages may be bent and widened at all.
    is_true: bool,
    refines: bool,
    rescales: bool,
    messages: &'p mut [L],
}

impl<L: Lanes> Pass<'_, L> {
    #[cfg_attr(vectorised, inline(always))]
    fn store<const D: usize, const C: usize>(
        &mut self,
        index: usize,
        message: &Message<L, D, C>,
        numbers: &[L; D],
    ) {
        let (width, own) = (Layout::of::<D, C>().message, Message::<L, D, C>::WIDTH);
        let slot = part_mut(self.messages, index * width, width);
        message.store(slot);
        copy(part_mut(slot, own, D), numbers);
    }
}

impl<L: Lanes, K: Kernel<L, D, C>, O: Observations<L, D, C>, const D: usize, const C: usize>
    GuidedTree<L, K, O, D, C>
{
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn filter_all(
        &self,
        grid: &TimeGrid<'_, L::Real>,
        references: &[L::Real],
        refined: bool,
        messages: &mut [L],
    ) -> L {
        let (refines, rescales) =
            (refined && C == 1 && self.kernel.refines(), self.kernel.has_varying_noise());
        let pass = &mut Pass { grid, references, is_true: refined && C == 1, refines, rescales, messages };
        let (mut evidence, mut below, mut levels) =
            (Evidence::new(), Message::<L, D, C>::unknown(), L::zero());
        for node in (0..grid.tree().nodes()).rev() {
            let mut message = self.data.message(node, &mut evidence);
            let around = self.at_node(pass, node);
            match self.data.stand_in(node, around.as_ref()) {
                Some(StandIn { message: own, level }) => {
                    if let (false, Some(around)) = (refined, &around) {
                        let mut at_mean = Evidence::new();
                        own.weigh(&around.mean, &mut at_mean);
                        levels += or_zero(level - at_mean.log_density());
                    }
                    message.take_in(&own, &mut evidence);
                    pass.store(grid.stand_in_slot(node), &own, &[L::one(); D]);
                }
                None => pass.store(grid.stand_in_slot(node), &Message::<L, D, C>::unknown(), &[L::zero(); D]),
            }
            for child in grid.children(node) {
                below.load(slot::<L, D, C>(pass.messages, grid.slot(child)).0);
                message.take_in(&below, &mut evidence);
            }
            self.filter_edge(pass, node, &mut message);
        }
        evidence.log_density() + levels
    }

    #[cfg_attr(vectorised, inline(always))]
    fn at_node(&self, pass: &Pass<'_, L>, node: usize) -> Option<Reference<L, D, C>> {
        let mut around = self.reference(pass.references, pass.grid.reference_of(node))?;
        if let Some(offset) = self.data.offset(node) {
            small::add(&mut around.mean, &small::scaled(&offset, -L::one()));
        }
        Some(around)
    }

    /// Stores the `message` at `node`, and those above each step of its edge.
    #[cfg_attr(vectorised, inline(always))]
    fn filter_edge(&self, pass: &mut Pass<'_, L>, node: usize, message: &mut Message<L, D, C>) {
        let (edge_grid, mut gains) = (pass.grid.edge_grid(node), [L::zero(); D]);
        pass.store(edge_grid.slot + edge_grid.steps, message, &gains);
        for anchor in edge_grid.anchors.clone().rev() {
            let steps = edge_grid.steps_of(anchor);
            let (last, count) = (steps.end - 1, L::Real::from_count(steps.len()));
            let around = match self.reference(pass.references, anchor) {
                Some(around) => around,
                None => self.guess(message),
            };
            let auxiliary = self.kernel.auxiliary(&around, edge_grid.step(last));
            for index in steps.rev() {
                message.pull_back(&auxiliary);
                if index == last && pass.refines && self.is_clear_of_bounds(&around) {
                    let stencil = Stencil::new(pass, &edge_grid, index, auxiliary.covariance);
                    message.refine(&around, count, &|above, state| self.log_weight(&stencil, above, state));
                }
                if index == 0 && pass.is_true && pass.rescales {
                    let parent = pass.grid.tree().edge(node).map_or(0, |edge| edge.parent.index());
                    let start = self.at_node(pass, parent).unwrap_or(around);
                    if !self.is_clear_of_bounds(&start) {
                        self.widen_top(&start, &edge_grid, message, &auxiliary.covariance);
                    } else if last > 0 && pass.refines {
                        self.refine_top(&start, &edge_grid, message, &auxiliary.covariance);
                    }
                }
                if pass.rescales {
                    gains = message.gains(&auxiliary.covariance);
                }
                if index == 0 && pass.is_true && pass.rescales && !pass.refines {
                    add_slack(message, &gains, edge_grid.steps);
                }
                pass.store(edge_grid.slot + index, message, &gains);
            }
        }
    }

    /// Until paths have been seen, the reference is the state that the data `below` point to.
    #[cfg_attr(vectorised, inline(always))]
    fn guess(&self, below: &Message<L, D, C>) -> Reference<L, D, C> {
        let told = below.solve(&small::zeros());
        let mut mean = small::from_fn(inlined!(|i, column| match (below.row(i), &self.root) {
            (None, Root::Known(root) | Root::Normal(root, _) | Root::PartlyFlat(root, _)) =>
                root[At(i, column)],
            _ => told[At(i, column)],
        }));
        if let Some(bounds) = self.kernel.bounds() {
            for i in 0..D {
                mean[At(i, 0)] = bounds[i].clamp(mean[At(i, 0)]);
            }
        }
        Reference { mean, spread: small::zeros(), is_seen: false }
    }

    /// Messages within an edge follow the noise, and that at its top cannot. So it is bent toward one that does.
    #[cfg_attr(vectorised, inline(always))]
    fn refine_top(
        &self,
        around: &Reference<L, D, C>,
        edge_grid: &EdgeGrid<L::Real>,
        top: &mut Message<L, D, C>,
        covariance: &SMatrix<L, D, D>,
    ) {
        let (step, remaining) = (edge_grid.step(0), L::Real::from_count(edge_grid.steps));
        top.refine(around, L::Real::one(), &|plain, state| {
            L::vectorize(inlined!(|| {
                let (mut rescaled, mut truth, mut auxiliary) = (*plain, Evidence::new(), Evidence::new());
                rescaled.rescale(
                    &plain.gains(covariance),
                    L::splat(remaining),
                    &self.kernel.factor(state, step),
                );
                rescaled.weigh(state, &mut truth);
                plain.weigh(state, &mut auxiliary);
                truth.log_ratio(&auxiliary)
            }))
        });
    }

    /// Whether paths are known to lie well within any bounds. Elsewhere they are far from normal, and no parabola helps.
    #[cfg_attr(vectorised, inline(always))]
    fn is_clear_of_bounds(&self, around: &Reference<L, D, C>) -> bool {
        let is_clear = |(i, own): (usize, &Bounds<L::Real>)| {
            around.is_seen
                && around.spread[At(i, 0)]
                    < own.limit_spread(around.mean[At(i, 0)].lane(0), L::Real::INFINITY)
        };
        self.kernel.bounds().is_none_or(|bounds| bounds.iter().enumerate().all(is_clear))
    }

    /// Noise often vanishes at a bound. A message that took it from there would rule out all other starts, and no path would
    /// ever show that they are possible. So it gets at least the noise of the starts which it allows.
    #[inline(never)]
    fn widen_top(
        &self,
        around: &Reference<L, D, C>,
        edge_grid: &EdgeGrid<L::Real>,
        top: &mut Message<L, D, C>,
        covariance: &SMatrix<L, D, D>,
    ) {
        let Some(bounds) = self.kernel.bounds() else { return };
        L::vectorize(inlined!(|| {
            let (plain, gains, remaining) =
                (*top, top.gains(covariance), L::splat(L::Real::from_count(edge_grid.steps)));
            for i in 0..D {
                let way = plain.solve_for(inlined!(|other, _| if other == i { L::one() } else { L::zero() }));
                for turn in 0..2 * WIDENINGS {
                    let Some(row) = top.row_mut(i) else { break };
                    let reach = if turn % 2 == 0 { row.variance.sqrt() } else { -row.variance.sqrt() };
                    let start = small::from_fn(inlined!(
                        |j, _| bounds[j].clamp(around.mean[At(j, 0)] + reach * way[At(j, 0)])
                    ));
                    let mut rescaled = plain;
                    rescaled.rescale(&gains, remaining, &self.kernel.factor(&start, edge_grid.step(0)));
                    if let Some(own) = rescaled.row(i) {
                        row.variance =
                            L::select(row.variance.below(own.variance), own.variance, row.variance);
                    }
                }
            }
        }));
    }

    /// Of one step from `state`, below this message.
    #[inline(never)]
    fn log_weight(
        &self,
        stencil: &Stencil<L, D, C>,
        above: &Message<L, D, C>,
        state: &SMatrix<L, D, C>,
    ) -> L {
        L::vectorize(inlined!(|| {
            let (mut above, mut below, [before, after]) = (*above, stencil.below, stencil.remaining);
            let (mean, factor) = self.kernel.mean_and_factor(state, stencil.step);
            if before > 0 {
                let gains = above.gains(&stencil.covariance);
                above.rescale(&gains, L::splat(L::Real::from_count(before)), &factor);
            }
            if after > 0 {
                below.rescale(&stencil.gains, L::splat(L::Real::from_count(after)), &factor);
            }
            let (mut truth, mut auxiliary) = (Evidence::new(), Evidence::new());
            above.weigh(state, &mut auxiliary);
            below.steer(&mean, &factor, &small::zeros(), &mut truth);
            truth.log_ratio(&auxiliary)
        }))
    }
}

/// What the weight of one step needs, besides its start and the message above it.
struct Stencil<L: Lanes, const D: usize, const C: usize> {
    step: Step<L::Real>,
    below: Message<L, D, C>,
    gains: [L; D],
    /// The auxiliary's.
    covariance: SMatrix<L, D, D>,
    /// The steps by which the messages above and below are rescaled.
    remaining: [usize; 2],
}

impl<L: Lanes, const D: usize, const C: usize> Stencil<L, D, C> {
    #[cfg_attr(vectorised, inline(always))]
    fn new(
        pass: &Pass<'_, L>,
        edge_grid: &EdgeGrid<L::Real>,
        index: usize,
        covariance: SMatrix<L, D, D>,
    ) -> Self {
        let ((stored, gains), mut below) =
            (slot::<L, D, C>(pass.messages, edge_grid.slot + index + 1), Message::unknown());
        below.load(stored);
        let left = if pass.rescales { edge_grid.steps - index } else { 0 };
        let remaining = [if index > 0 { left } else { 0 }, left.saturating_sub(1)];
        Self { step: edge_grid.step(index), below, gains, covariance, remaining }
    }
}
