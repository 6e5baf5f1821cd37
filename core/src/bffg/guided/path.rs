//! One guided path through a whole tree, and local changes to it.

use core::ops::Range;

use super::{EdgeDraw, Extent, Layout, Passes, TimeGrid, Visit};
use crate::infer::Tries;
use crate::math::slices::{at, copy, part, part_mut, put, scale};
use crate::math::{Lanes, Real, Sum};
use crate::persist::persist_fields;
use crate::{Arena, Result};

/// Innovations, and the states and weights that they give.
#[derive(Debug)]
pub(super) struct Path<'a, L: Lanes> {
    pub(super) grid: TimeGrid<'a, L::Real>,
    pub(super) size: usize,
    pub(super) messages: &'a mut [L],
    pub(super) innovations: &'a mut [L],
    pub(super) states: &'a mut [L],
    pub(super) weights: &'a mut [L],
    old_innovations: &'a mut [L],
    /// For [`Tries::offer`].
    scratch: &'a mut [L],
    old_states: &'a mut [L],
    old_weights: &'a mut [L],
    /// The nodes that the last change has reached, each after its parent.
    journal: &'a mut [L],
    reached: usize,
}

persist_fields!(Path<'_, T>: messages, innovations, states, weights, old_innovations, old_states, old_weights,
    journal, reached; grid, size, scratch);

impl<'a, L: Lanes> Path<'a, L> {
    pub(super) const fn room(extent @ Extent { nodes, steps, .. }: Extent, layout: Layout) -> usize {
        layout.messages(extent) + (3 * (steps + 1) + 2 * nodes) * layout.state + 3 * nodes
    }

    /// The one that the storage holds.
    pub(super) fn lent(
        grid: TimeGrid<'a, L::Real>,
        layout: Layout,
        arena: &mut Arena<'a, L>,
    ) -> Result<Self> {
        let (Extent { nodes, steps, .. }, size) = (grid.extent(), layout.state);
        Ok(Self {
            grid,
            size,
            messages: arena.take(layout.messages(grid.extent()))?,
            innovations: arena.take((steps + 1) * size)?,
            states: arena.take(nodes * size)?,
            weights: arena.take(nodes)?,
            old_innovations: arena.take((steps + 1) * size)?,
            scratch: arena.take((steps + 1) * size)?,
            old_states: arena.take(nodes * size)?,
            old_weights: arena.take(nodes)?,
            journal: arena.take(nodes)?,
            reached: 0,
        })
    }

    /// Lends the innovations of `nodes` to be changed, and remembers them.
    pub(super) fn lend(&mut self, nodes: Range<usize>) -> &mut [L] {
        let (start, length) = self.span(nodes);
        let innovations = part_mut(self.innovations, start, length);
        copy(part_mut(self.old_innovations, start, length), innovations);
        self.reached = 0;
        innovations
    }

    /// Puts those innovations back.
    pub(super) fn restore(&mut self, nodes: Range<usize>) {
        let (start, length) = self.span(nodes);
        copy(part_mut(self.innovations, start, length), part(self.old_innovations, start, length));
    }

    /// Where the innovations of `nodes` begin, and how many they are.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn span(&self, nodes: Range<usize>) -> (usize, usize) {
        let draws = self.grid.draws(nodes);
        (draws.start * self.size, draws.len() * self.size)
    }

    /// Sets the state and the weight of `node`. Returns the weight.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn descend(&mut self, passes: &dyn Passes<L>, node: usize, visit: Option<Visit<'_, L>>) -> L {
        let ((start, length), size) = (self.span(node..node + 1), self.size);
        let (earlier, later) = self.states.split_at_mut_checked(node * size).unwrap_or_default();
        let state = part_mut(later, 0, size);
        if let Some(edge) = self.grid.tree().edge(node) {
            copy(state, part(earlier, edge.parent.index() * size, size));
        }
        let (innovations, visit) = (part(self.innovations, start, length), visit.map(|visit| visit as _));
        let weight =
            passes.descend(&self.grid, EdgeDraw { node, messages: self.messages, innovations, state, visit });
        put(self.weights, node, weight);
        weight
    }

    /// The sum of the weights of so many first `nodes`, and of what the filter has left out.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn total(&self, nodes: usize, filtered: L) -> L {
        let mut total = Sum::new();
        for &weight in part(self.weights, 0, nodes) {
            total.add(weight);
        }
        total.plus(filtered)
    }

    /// Descends the edges of `block`, and those below as far as states change. Data pull paths
    /// together, so on a long series a change dies out to the last bit, and costs no more after that.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn follow(&mut self, passes: &dyn Passes<L>, block: Range<usize>) -> L {
        let (size, mut change, mut waiting) = (self.size, L::zero(), block.len());
        for (entry, node) in self.journal.iter_mut().zip(block.clone()) {
            *entry = L::splat(L::Real::from_count(node));
        }
        self.reached = 0;
        while self.reached < waiting && L::any((L::zero() * change).equals(L::zero())) {
            let node = at(self.journal, self.reached).lane(0).to_count();
            self.reached += 1;
            copy(part_mut(self.old_states, node * size, size), part(self.states, node * size, size));
            put(self.old_weights, node, at(self.weights, node));
            change += self.descend(passes, node, None) - at(self.old_weights, node);
            // NaN in a lane that has no weight left.
            let mut distance = L::zero() * change;
            for (&new, &old) in
                part(self.states, node * size, size).iter().zip(part(self.old_states, node * size, size))
            {
                distance += (new - old).abs();
            }
            if L::any(L::zero().below(distance)) {
                for child in self.grid.children(node).filter(|child| !block.contains(child)) {
                    put(self.journal, waiting, L::splat(L::Real::from_count(child)));
                    waiting += 1;
                }
            }
        }
        change
    }

    /// The nodes whose states and weights [`follow`](Self::follow) has set.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn reached(&self) -> Range<usize> {
        0..self.reached
    }

    /// One of those.
    #[cfg_attr(vectorised, inline(always))]
    pub(super) fn reached_node(&self, place: usize) -> usize {
        at(self.journal, place).lane(0).to_count()
    }
}

impl<T: Real> Path<'_, T> {
    /// Gives `nodes` the innovations of one of the `tries`, and returns those.
    pub(super) fn take_offer(
        &mut self,
        nodes: Range<usize>,
        tries: &mut dyn Tries<T>,
        number: usize,
    ) -> &[T] {
        let (start, length) = self.span(nodes);
        let own = part_mut(self.innovations, start, length);
        tries.offer(number, own, part_mut(self.scratch, 0, length));
        own
    }

    /// Returns whether the whole path has a weight. Up to `mends` times, where it has none, the
    /// innovations of that edge and of the one above it are halved, and all is tried again.
    pub(super) fn descend_all(&mut self, passes: &dyn Passes<T>, mends: usize) -> bool {
        let nodes = self.weights.len();
        if mends == 0 {
            return (0..nodes).all(|node| self.descend(passes, node, None).is_finite());
        }
        (0..=mends).any(|_| {
            let mut whole = true;
            for node in 0..nodes {
                let parent = self.grid.tree().edge(node).map_or(0, |edge| edge.parent.index());
                if !self.descend(passes, node, None).is_finite() {
                    whole = false;
                    // Below an edge that has failed, others fail through no fault of their own.
                    for own in [node, parent].into_iter().filter(|_| at(self.weights, parent).is_finite()) {
                        let (start, length) = self.span(own..own + 1);
                        scale(part_mut(self.innovations, start, length), T::of(0.5));
                    }
                }
            }
            whole
        })
    }

    /// Puts back the states and weights that [`follow`](Self::follow) changed.
    pub(super) fn undo(&mut self) {
        for place in self.reached() {
            let node = self.reached_node(place);
            copy(
                part_mut(self.states, node * self.size, self.size),
                part(self.old_states, node * self.size, self.size),
            );
            put(self.weights, node, at(self.old_weights, node));
        }
    }
}
