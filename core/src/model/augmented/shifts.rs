//! Shifts at unknown places, sampled by reversible jumps.

use nalgebra::SVector;

use super::filter::Filter;
use super::ridges::{along_pull, translate};
use super::{AugmentedModel, NodeData, Shifted, Then};
use crate::bffg::{Gaussian, LN_TWO_PI, Transition};
use crate::infer::Position;
use crate::math::slices::{add_scaled, at, copy, part, part_mut, put, scale};
use crate::math::{Real, small};
use crate::model::MOST_CORRELATED;
use crate::model::gaussian::TraitModel;
use crate::persist::persist_fields;
use crate::random::Stream;
use crate::tree::Branch;
use crate::{Arena, Result};

/// A sweep offers a shift, or its removal, to one edge in this many.
const EDGES_FOR_EACH_TOGGLE: usize = 32;
/// It makes so many such offers to promising edges, so many to change the number of shifts, and so many to change those that there are.
const OFFERS: (usize, usize, usize) = (16, 8, 16);
/// The most promising edges, and the least gain in log-likelihood that makes one.
const PROMISING: usize = 256;
const PROMISING_GAIN: f64 = 3.0;
/// The most steps by which a shift moves at once.
const MOST_STEPS: u32 = 3;
/// A change of size is smaller than `shift_sd` by a factor whose logarithm is uniform up to this.
const LOG_RANGE: f64 = 4.0;

#[derive(Debug)]
pub(super) struct Shifts<'a, T> {
    traits: TraitModel,
    data: NodeData<'a, T>,
    of: Shifted,
    width: usize,
    /// For each node, the size of the shift above it, or zeros.
    sizes: &'a mut [T],
    /// The same with the change that is being tried; or while a translation is, without it.
    others: &'a mut [T],
    /// For each node, what a change adds to its optimum, or multiplies its rate by.
    effects: &'a mut [T],
    /// The last edges on which a new shift fitted well in warm-up, and how many have been `noted` in all.
    promising: &'a mut [T],
    noted: usize,
}

persist_fields!(Shifts<'_, T>: sizes, promising, noted; traits, data, of, width, others, effects);

/// What the moves of one sweep share.
struct Sweep<'s, 'f, T: Real, const D: usize> {
    filter: &'s mut Filter<'f, T, D>,
    root: Option<Gaussian<T, D>>,
    values: &'s [T],
    stream: &'s mut Stream,
    /// The logarithm of the odds of a shift.
    log_odds: T,
    warm_up: bool,
}

impl<'a, T: Real> Shifts<'a, T> {
    pub(super) fn room(nodes: usize, width: usize) -> usize {
        3 * nodes * width + PROMISING
    }

    /// With no shift yet.
    pub(super) fn new(model: &AugmentedModel<'a, T>, of: Shifted, arena: &mut Arena<'a, T>) -> Result<Self> {
        let (&AugmentedModel { traits, data, .. }, width) = (model, of.width(&model.traits));
        let mut take = || arena.take(data.nodes() * width);
        let (sizes, others, effects) = (take()?, take()?, take()?);
        let promising = arena.take(PROMISING)?;
        sizes.fill(T::zero());
        promising.fill(T::zero());
        Ok(Self { traits, data, of, width, sizes, others, effects, promising, noted: 0 })
    }

    pub(super) fn pass<const D: usize>(
        &mut self,
        filter: &mut Filter<'_, T, D>,
        values: &[T],
        stream: &mut Stream,
        then: Then,
    ) -> Option<()> {
        let process = self.traits.at::<T, D>(values, 0);
        self.inherit(0, 0);
        for node in 1..self.data.nodes() {
            self.inherit(0, node);
            if self.is_shifted(node) {
                self.add_effect(node, &self.size::<D>(self.sizes, node));
            }
            let [start, length] = self.data.edge(node);
            let edge = process.transition(Branch { index: node, start, length, terminal: false });
            filter.set_edge(node, &self.affected(node, edge));
        }
        filter.run(process.root.as_ref(), then)?;
        if let Then::Sweep { warm_up } = then {
            let chance = at(values, self.traits.values());
            let log_odds = (chance / (T::one() - chance)).ln();
            self.sweep(&mut Sweep { filter, root: process.root, values, stream, log_odds, warm_up });
        }
        Some(())
    }

    /// That of the shifts alone.
    pub(super) fn log_density(&self, values: &[T]) -> T {
        let (chance, mut sum, mut count) = (at(values, self.traits.values()), T::zero(), 0);
        for node in self.shifted() {
            (sum, count) =
                (sum + self.log_normal(&self.size::<MOST_CORRELATED>(self.sizes, node), values), count + 1);
        }
        let both = [(count, chance), (self.data.nodes() - 1 - count, T::one() - chance)].into_iter();
        both.filter(|&(count, _)| count > 0)
            .fold(sum, |sum, (count, chance)| sum + T::from_count(count) * chance.ln())
    }

    fn sweep<const D: usize>(&mut self, sweep: &mut Sweep<'_, '_, T, D>) {
        copy(self.others, self.sizes);
        let edges = self.data.nodes() - 1;
        let any_edge = |stream: &mut Stream| 1 + stream.index(edges as u32) as usize;
        for _ in 0..edges.div_ceil(EDGES_FOR_EACH_TOGGLE) {
            self.toggle(any_edge(sweep.stream), T::zero(), sweep);
        }
        for _ in 0..if self.noted > 0 { OFFERS.0 } else { 0 } {
            let place = sweep.stream.index(self.noted.min(PROMISING) as u32) as usize;
            self.toggle(at(self.promising, place).to_count(), T::zero(), sweep);
        }
        // A shift that the data hardly see would wait long for its edge's turn.
        let mut count = self.shifted().count();
        for _ in 0..OFFERS.1 {
            let log_choices = |count: usize| (T::from_count(edges) / T::from_count(count)).ln();
            if sweep.stream.index(2) == 0 {
                let node = any_edge(sweep.stream);
                count +=
                    usize::from(!self.is_shifted(node) && self.toggle(node, log_choices(count + 1), sweep));
            } else if let Some(node) = self.any_shift(count, sweep.stream) {
                count -= usize::from(self.toggle(node, -log_choices(count), sweep));
            }
        }
        for turn in 0..OFFERS.2 {
            let Some(node) = self.any_shift(count, sweep.stream) else { break };
            match turn % 4 {
                0 => self.resize(node, sweep),
                1 => self.turn_fork(node, sweep),
                _ => self.relocate(node, sweep),
            };
        }
    }

    /// One of the `count` that there are.
    fn any_shift(&self, count: usize, stream: &mut Stream) -> Option<usize> {
        (count > 0).then(|| self.shifted().nth(stream.index(count as u32) as usize))?
    }

    /// Offers a shift whose size is from the prior, or its removal. `log_choices` compares the chances to pick `node`
    /// for the way back, and for this. Returns whether it is accepted.
    fn toggle<const D: usize>(
        &mut self,
        node: usize,
        log_choices: T,
        sweep: &mut Sweep<'_, '_, T, D>,
    ) -> bool {
        let is_new = !self.is_shifted(node);
        let size = if is_new {
            self.draw::<D>(sweep.values, T::one(), sweep.stream)
        } else {
            self.size(self.sizes, node)
        };
        let log_density = self.log_normal(&size, sweep.values);
        self.propose(node, &if is_new { size } else { small::zeros() });
        let (is_accepted, gain) =
            self.decide(node, log_choices + if is_new { -log_density } else { log_density }, sweep);
        if is_new
            && sweep.warm_up
            && gain > T::of(PROMISING_GAIN)
            && !self.promising.contains(&T::from_count(node))
        {
            put(self.promising, self.noted % PROMISING, T::from_count(node));
            self.noted += 1;
        }
        is_accepted
    }

    /// Changes the level between a shift and the next ones below it.
    fn resize<const D: usize>(&mut self, node: usize, sweep: &mut Sweep<'_, '_, T, D>) -> Option<()> {
        let step = self.step::<D>(sweep.values, sweep.stream);
        add_scaled(part_mut(self.others, node * self.width, self.width), T::one(), step.as_slice());
        self.make_up_below(node, &step);
        self.decide(node, T::zero(), sweep);
        Some(())
    }

    /// Moves a shift by a few steps, each to the edge above, beside or below. Those on the way need not suit it.
    fn relocate<const D: usize>(&mut self, node: usize, sweep: &mut Sweep<'_, '_, T, D>) -> Option<()> {
        let data = self.data;
        let degree = |node: usize| T::from_count(data.children(node).count()).ln();
        let child = |node: usize, stream: &mut Stream| {
            let count = data.children(node).count() as u32;
            (count > 0).then(|| data.children(node).nth(stream.index(count) as usize))?
        };
        let (mut target, mut top, mut log_correction) = (node, node, T::zero());
        for _ in 0..=sweep.stream.index(MOST_STEPS) {
            let parent = data.parent(target);
            (target, log_correction) = match sweep.stream.index(3) {
                0 => (Some(parent).filter(|&own| own > 0)?, log_correction - degree(parent)),
                1 => (child(parent, sweep.stream)?, log_correction),
                _ => (child(target, sweep.stream)?, log_correction + degree(target)),
            };
        }
        (!self.is_shifted(target)).then_some(())?;
        while !(top..data.end(top)).contains(&target) {
            top = data.parent(top);
        }
        self.propose(target, &self.size::<D>(self.sizes, node));
        self.propose::<D>(node, &small::zeros());
        self.decide(top, log_correction, sweep);
        Some(())
    }

    /// Two shifts on any two of the three edges at a fork can give its children the same levels. This passes
    /// between such pairs, at one end of a shift's edge.
    fn turn_fork<const D: usize>(&mut self, node: usize, sweep: &mut Sweep<'_, '_, T, D>) -> Option<()> {
        let fork = if sweep.stream.index(2) == 0 { node } else { self.data.parent(node) };
        let [one, other] = self.pair_below(fork).filter(|_| fork > 0)?;
        let edges = [fork, one, other];
        (edges.into_iter().filter(|&edge| self.is_shifted(edge)).count() == 2).then_some(())?;
        let chosen =
            edges.into_iter().filter(|&edge| self.is_shifted(edge)).nth(sweep.stream.index(2) as usize)?;
        // Moving the level at the fork by the chosen shift makes that one needless.
        let step = small::scaled(
            &self.size::<D>(self.sizes, chosen),
            if chosen == fork { -T::one() } else { T::one() },
        );
        for (edge, sign) in edges.into_iter().zip([T::one(), -T::one(), -T::one()]) {
            add_scaled(part_mut(self.others, edge * self.width, self.width), sign, step.as_slice());
        }
        self.decide(fork, T::zero(), sweep);
        Some(())
    }

    /// A move along with the parameters, unless one of those is not free.
    pub(super) fn offer(
        &mut self,
        Position { values, point, place }: Position<'_, T>,
        stream: &mut Stream,
    ) -> Option<T> {
        copy(self.others, self.sizes);
        let (step, mut log_jacobian) = (self.step::<MOST_CORRELATED>(values, stream), T::zero());
        let mut span = if self.of == Shifted::Rate { self.traits.rate() } else { self.traits.theta() };
        let step = match stream.index(2 + u32::from(self.of == Shifted::Optimum)) {
            // These two are `resize` and `turn_fork` at the root, where the parameter stands in for the shift above.
            0 => {
                self.make_up_below(0, &step);
                step
            }
            1 => {
                let pair = self
                    .pair_below(0)
                    .filter(|&[one, other]| self.is_shifted(one) != self.is_shifted(other))?;
                let step = self.size::<MOST_CORRELATED>(
                    self.sizes,
                    pair.into_iter().find(|&edge| self.is_shifted(edge))?,
                );
                for edge in pair {
                    add_scaled(
                        part_mut(self.others, edge * self.width, self.width),
                        -T::one(),
                        step.as_slice(),
                    );
                }
                step
            }
            _ => {
                let (stronger, log_scale) = along_pull::<T>(stream);
                scale(self.others, log_scale.exp());
                (span, log_jacobian) = (
                    self.traits.process_parameter(),
                    log_scale * T::from_count(self.shifted().count() * self.width),
                );
                SVector::repeat(stronger)
            }
        };
        translate(point, place, span, part(step.as_slice(), 0, self.width))?;
        self.revert();
        Some(log_jacobian)
    }

    pub(super) fn revert(&mut self) {
        self.sizes.iter_mut().zip(&mut *self.others).for_each(|(own, other)| core::mem::swap(own, other));
    }

    pub(super) fn describe(&self, number: &mut dyn FnMut(T)) {
        for node in self.shifted() {
            number(T::from_count(node));
            part(self.sizes, node * self.width, self.width).iter().for_each(|&size| number(size));
        }
    }

    /// Accepts or rejects the change that `others` has at and below `top`.
    fn decide<const D: usize>(
        &mut self,
        top: usize,
        log_correction: T,
        sweep: &mut Sweep<'_, '_, T, D>,
    ) -> (bool, T) {
        let (end, mut log_ratio) = (self.data.end(top), log_correction);
        for node in top..end {
            self.inherit(top, node);
            let [old, new] = [&*self.sizes, &*self.others].map(|sizes| self.size::<D>(sizes, node));
            if old != new {
                self.add_effect(node, &small::difference(&new, &old));
                let log_prior = |size: &SVector<T, D>| {
                    if size[0] == T::zero() {
                        T::zero()
                    } else {
                        sweep.log_odds + self.log_normal(size, sweep.values)
                    }
                };
                log_ratio += log_prior(&new) - log_prior(&old);
            }
            sweep.filter.try_edge(node, &self.affected(node, sweep.filter.edge(node)));
        }
        let (start, length) = (top * self.width, (end - top) * self.width);
        let [sizes, others] = [&mut *self.sizes, &mut *self.others].map(|all| part_mut(all, start, length));
        let outcome @ (is_accepted, _) = sweep.filter.decide(sweep.root.as_ref(), log_ratio, sweep.stream);
        if is_accepted {
            copy(sizes, others)
        } else {
            copy(others, sizes)
        }
        outcome
    }

    /// Gives `node` the effect that its parent has, or none if it is the `top`.
    #[cfg_attr(optimised, inline(always))]
    fn inherit(&mut self, top: usize, node: usize) {
        let (none, parent) =
            (if self.of == Shifted::Rate { T::one() } else { T::zero() }, self.data.parent(node));
        for i in 0..self.width {
            let effect = if node == top { none } else { at(self.effects, parent * self.width + i) };
            put(self.effects, node * self.width + i, effect);
        }
    }

    fn add_effect<const D: usize>(&mut self, node: usize, size: &SVector<T, D>) {
        let effect = part_mut(self.effects, node * self.width, self.width);
        match self.of {
            Shifted::Optimum => add_scaled(effect, T::one(), size.as_slice()),
            Shifted::Rate => scale(effect, size[0].exp()),
        }
    }

    /// The `edge` above `node`, with the effect there.
    #[cfg_attr(optimised, inline(always))]
    fn affected<const D: usize>(&self, node: usize, mut edge: Transition<T, D>) -> Transition<T, D> {
        match self.of {
            Shifted::Rate => edge.covariance = small::scaled(&edge.covariance, at(self.effects, node)),
            Shifted::Optimum => {
                let before = edge.shift;
                edge.pull_toward(&self.size(self.effects, node));
                edge.shift.iter_mut().zip(&before).for_each(|(shift, before)| small::add(shift, before));
                edge.shift = edge.shift.or(before);
            }
        }
        edge
    }

    /// Takes `step` from each shift below `top` that has no other between them.
    fn make_up_below<const D: usize>(&mut self, top: usize, step: &SVector<T, D>) {
        let mut node = top + 1;
        while node < self.data.end(top) {
            if self.is_shifted(node) {
                add_scaled(part_mut(self.others, node * self.width, self.width), -T::one(), step.as_slice());
                node = self.data.end(node);
            } else {
                node += 1;
            }
        }
    }

    fn propose<const D: usize>(&mut self, node: usize, size: &SVector<T, D>) {
        copy(part_mut(self.others, node * self.width, self.width), size.as_slice());
    }

    /// A change of size, on any of several scales.
    fn step<const D: usize>(&self, values: &[T], stream: &mut Stream) -> SVector<T, D> {
        let share = (T::of(-LOG_RANGE) * stream.uniform()).exp();
        self.draw(values, share, stream)
    }

    /// A size whose spread is this `share` of the prior's.
    fn draw<const D: usize>(&self, values: &[T], share: T, stream: &mut Stream) -> SVector<T, D> {
        small::from_fn(|i, _| {
            if i < self.width { share * self.spread(values, i) * stream.normal() } else { T::zero() }
        })
    }

    fn log_normal<const D: usize>(&self, size: &SVector<T, D>, values: &[T]) -> T {
        size.iter().take(self.width).enumerate().fold(T::zero(), |sum, (i, &size)| {
            let spread = self.spread(values, i);
            sum - spread.ln() - T::of(0.5) * (T::of(LN_TWO_PI) + (size / spread) * (size / spread))
        })
    }

    fn spread(&self, values: &[T], column: usize) -> T {
        self.of.spans(&self.traits)[1].of_column(values, column)
    }

    /// That of one `node` among `sizes`.
    #[cfg_attr(optimised, inline(always))]
    fn size<const D: usize>(&self, sizes: &[T], node: usize) -> SVector<T, D> {
        small::from_fn(|i, _| if i < self.width { at(sizes, node * self.width + i) } else { T::zero() })
    }

    fn is_shifted(&self, node: usize) -> bool {
        at(self.sizes, node * self.width) != T::zero()
    }

    fn shifted(&self) -> impl Iterator<Item = usize> {
        (1..self.data.nodes()).filter(|&node| self.is_shifted(node))
    }

    /// The children of `node`, if it has two.
    fn pair_below(&self, node: usize) -> Option<[usize; 2]> {
        let mut children = self.data.children(node);
        Some([children.next()?, children.next()?]).filter(|_| children.next().is_none())
    }
}
