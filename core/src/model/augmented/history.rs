//! The history of a character whose states are regimes.
//!
//! A move draws the history in a part of the tree anew, given the character alone and the states around
//! that part. The likelihood of the traits decides whether it stays.

use super::filter::Filter;
use super::ridges::{along_pull, translate};
use super::{AugmentedModel, MOST_HIDDEN_REGIMES, NodeData, Then};
use crate::bffg::{Bridges, Gaussian, Jumps, Transition};
use crate::infer::Position;
use crate::math::slices::{at, copy, part, part_mut, put, scale, total};
use crate::math::{Real, small};
use crate::model::character::{CharacterModel, Rates};
use crate::model::gaussian::{TraitModel, TraitProcess};
use crate::persist::persist_fields;
use crate::random::Stream;
use crate::tree::Branch;
use crate::{Arena, Error, Result};

/// The node below its edge, its distance from the upper end, and the new state.
type Jump<T> = [T; 3];

/// The states at the nodes, and the jumps in the order of those and of time.
#[derive(Debug)]
struct Path<'a, T> {
    states: &'a mut [T],
    /// The number of jumps on the edge above each, which spares most edges a search.
    counts: &'a mut [T],
    jumps: &'a mut [T],
    count: usize,
}

persist_fields!(Path<'_, T>: states, counts, jumps, count;);

impl<T: Real> Path<'_, T> {
    fn state(&self, node: usize) -> usize {
        at(self.states, node).to_count()
    }

    fn jumps(&self) -> &[Jump<T>] {
        part(self.jumps.as_chunks().0, 0, self.count)
    }

    /// Where the jumps on the edge above `node` begin.
    fn first(&self, node: usize) -> usize {
        self.jumps().partition_point(|jump| jump[0] < T::from_count(node))
    }

    #[cfg_attr(optimised, inline(always))]
    fn on_edge(&self, node: usize) -> &[Jump<T>] {
        let count = at(self.counts, node);
        if count == T::zero() { &[] } else { part(self.jumps(), self.first(node), count.to_count()) }
    }

    /// Gives that edge other `jumps`, for which there must be room.
    fn replace(&mut self, node: usize, jumps: &[Jump<T>]) {
        let (first, old, new) = (self.first(node), self.on_edge(node).len(), jumps.len());
        put(self.counts, node, T::from_count(new));
        let rest = part_mut(self.jumps.as_chunks_mut().0, first, (self.count - first - old) + old.max(new));
        if new > old {
            rest.rotate_right((new - old).min(rest.len()))
        } else {
            rest.rotate_left((old - new).min(rest.len()))
        }
        copy(rest, jumps);
        self.count = self.count + new - old;
    }
}

/// The process in each regime.
struct Regimes<T: Real, const D: usize>(heapless::Vec<TraitProcess<T, D>, MOST_HIDDEN_REGIMES>);

impl<T: Real, const D: usize> Regimes<T, D> {
    fn root(&self, path: &Path<'_, T>) -> Option<&Gaussian<T, D>> {
        self.0.get(path.state(0))?.root.as_ref()
    }

    #[cfg_attr(optimised, inline(always))]
    fn edge(&self, data: &NodeData<'_, T>, path: &Path<'_, T>, node: usize) -> Option<Transition<T, D>> {
        let ([depth, length], mut whole) = (data.edge(node), None::<Transition<T, D>>);
        let (mut state, mut start) = (path.state(data.parent(node)), T::zero());
        for &[_, end, next] in path.on_edge(node).iter().chain(&[[T::zero(), length, T::zero()]]) {
            let piece = Branch {
                index: node,
                start: depth + start,
                length: (end - start).max(T::zero()),
                terminal: false,
            };
            let own = self.0.get(state)?.transition(piece);
            (whole, state, start) =
                (Some(whole.map_or(own, |before| before.then(&own))), next.to_count(), end);
        }
        whole
    }
}

#[derive(Debug)]
pub(super) struct History<'a, T> {
    traits: TraitModel,
    data: NodeData<'a, T>,
    character: CharacterModel,
    sets: &'a [u64],
    starts_at_optimum: bool,
    kept: Path<'a, T>,
    /// The same states but in the block, and only the jumps in the block.
    tried: Path<'a, T>,
    /// The nodes whose edges a move draws anew. Each has a level below the first, and a message.
    block: &'a mut [T],
    levels: &'a mut [T],
    messages: &'a mut [T],
    /// For the [`Bridges`], which borrow it for a sweep.
    storage: &'a mut [T],
    is_drawn: bool,
}

persist_fields!(History<'_, T>: kept, is_drawn; traits, data, character, sets, starts_at_optimum, tried, block,
    levels, messages, storage);

impl<'a, T: Real> History<'a, T> {
    pub(super) fn room(nodes: usize, character: CharacterModel, most_jumps: usize) -> usize {
        let states = usize::from(character.states);
        (6 + states) * nodes + 9 * most_jumps + Bridges::<T>::room(states)
    }

    pub(super) fn new(
        &AugmentedModel { traits, data, .. }: &AugmentedModel<'a, T>,
        character: CharacterModel,
        sets: &'a [u64],
        most_jumps: usize,
        starts_at_optimum: bool,
        arena: &mut Arena<'a, T>,
    ) -> Result<Self> {
        let (nodes, states) = (data.nodes(), usize::from(character.states));
        Error::unless_length(nodes, sets.len())?;
        // Edges take their new jumps in turn, so for a moment the old and the new may add up.
        let mut path = |room: usize| {
            Ok::<_, Error>(Path {
                states: arena.take(nodes)?,
                counts: arena.take(nodes)?,
                jumps: arena.take(3 * room)?,
                count: 0,
            })
        };
        let (kept, tried) = (path(2 * most_jumps)?, path(most_jumps)?);
        kept.states.fill(T::zero());
        kept.counts.fill(T::zero());
        kept.jumps.fill(T::zero());
        Ok(Self {
            traits,
            data,
            character,
            sets,
            starts_at_optimum,
            kept,
            tried,
            block: arena.take(nodes)?,
            levels: arena.take(nodes)?,
            messages: arena.take(nodes * states)?,
            storage: arena.take(Bridges::<T>::room(states))?,
            is_drawn: false,
        })
    }

    /// The first pass draws a history.
    pub(super) fn pass<const D: usize>(
        &mut self,
        filter: &mut Filter<'_, T, D>,
        values: &[T],
        stream: &mut Stream,
        then: Then,
    ) -> Option<()> {
        let rates = self.rates(values);
        if !self.is_drawn {
            self.with_bridges(rates, |own, bridges| {
                own.propose(0, usize::MAX, bridges, stream).map(|size| own.keep(size))
            })??;
            self.is_drawn = true;
        }
        let mut regimes = Regimes(heapless::Vec::new());
        for regime in 0..self.character.states.into() {
            let mut process = self.traits.in_regime::<T, D>(values, 0, regime);
            if self.starts_at_optimum {
                process.root = Some(Gaussian::point(
                    self.traits.theta().vector(self.traits.regime_values(values, regime), 0),
                ));
            }
            regimes.0.push(process).ok()?;
        }
        for node in 1..self.data.nodes() {
            filter.set_edge(node, &regimes.edge(&self.data, &self.kept, node)?);
        }
        filter.run(regimes.root(&self.kept), then)?;
        if then != Then::Nothing {
            self.with_bridges(rates, |own, bridges| own.sweep(filter, &regimes, bridges, stream));
        }
        Some(())
    }

    /// Moves `alpha`, and the optima away from the root's or toward it.
    pub(super) fn offer(
        &self,
        Position { values, point, place }: Position<'_, T>,
        stream: &mut Stream,
    ) -> Option<T> {
        let (traits, root, (stronger, log_scale)) =
            (&self.traits, self.kept.state(0), along_pull::<T>(stream));
        translate(point, place, traits.process_parameter(), &[stronger])?;
        let (theta, mut moved) = (traits.theta(), 0);
        for index in theta.start..theta.end() {
            let of_root = traits.regime_start(root) + index;
            let centre = place(of_root).map_or(at(values, of_root), |own| at(point, own));
            let others = (0..self.character.states.into()).filter(|&regime| regime != root);
            for own in others.filter_map(|regime| place(traits.regime_start(regime) + index)) {
                put(point, own, centre + (at(point, own) - centre) * log_scale.exp());
                moved += 1;
            }
        }
        (moved > 0).then_some(log_scale * T::from_count(moved))
    }

    fn rates<'v>(&self, values: &'v [T]) -> &'v [T] {
        part(values, self.traits.regime_start(self.character.states.into()), self.character.values())
    }

    pub(super) fn describe(&self, number: &mut dyn FnMut(T)) {
        number(at(self.kept.states, 0));
        self.kept.jumps().as_flattened().iter().for_each(|&own| number(own));
    }

    fn with_bridges<R>(
        &mut self,
        rates: &[T],
        work: impl FnOnce(&mut Self, &mut Bridges<'_, T>) -> R,
    ) -> Option<R> {
        let (character, storage) = (self.character, core::mem::take(&mut self.storage));
        let longest = self.data.edges.iter().fold(T::zero(), |longest, &[_, length]| longest.max(length));
        let bridges = Bridges::new(
            character.states.into(),
            |from, to| character.rate(rates, from, to),
            longest,
            &mut *storage,
        );
        let outcome = bridges.map(|mut bridges| work(self, &mut bridges));
        self.storage = storage;
        outcome
    }

    /// That of the history alone.
    pub(super) fn log_density(&self, values: &[T]) -> T {
        let rates = self.rates(values);
        let (states, mut dwell) = (usize::from(self.character.states), [T::zero(); MOST_HIDDEN_REGIMES]);
        let (mut jumps, mut sum) = (self.kept.jumps().iter().peekable(), -T::from_count(states).ln());
        let mut stay = |state: usize, time: T| dwell.get_mut(state).into_iter().for_each(|own| *own += time);
        for node in 1..self.data.nodes() {
            let (mut state, mut start) = (self.kept.state(self.data.parent(node)), T::zero());
            while let Some(&[_, end, next]) = jumps.next_if(|jump| jump[0] == T::from_count(node)) {
                stay(state, end - start);
                sum += self.character.rate(rates, state, next.to_count()).ln();
                (state, start) = (next.to_count(), end);
            }
            stay(state, self.data.edge(node)[1] - start);
        }
        let pairs =
            (0..states).flat_map(|from| (0..states).filter(move |&to| to != from).map(move |to| (from, to)));
        pairs.fold(sum, |sum, (from, to)| sum - at(&dwell, from) * self.character.rate(rates, from, to))
    }

    /// Makes a move for every second node.
    fn sweep<const D: usize>(
        &mut self,
        filter: &mut Filter<'_, T, D>,
        regimes: &Regimes<T, D>,
        bridges: &mut Bridges<'_, T>,
        stream: &mut Stream,
    ) {
        copy(self.tried.states, self.kept.states);
        for _ in 0..self.data.nodes().div_ceil(2) {
            let top = stream.index(self.data.nodes() as u32) as usize;
            // Small blocks are accepted where the traits say much, and large ones change whole clades at once.
            let deepest = 2 * (self.data.end(top) - top).checked_ilog2().unwrap_or(0) + 1;
            let levels = if stream.index(2) == 0 { stream.index(2) } else { 1 + stream.index(deepest) };
            let size = self.propose(top, levels as usize, bridges, stream);
            if let Some(size) = size.filter(|&size| self.differs(size)) {
                for node in self.nodes_of_block(size) {
                    let edge = regimes.edge(&self.data, &self.tried, node).filter(|_| node > 0);
                    filter.try_edge(node, &edge.unwrap_or(Transition::noise(small::zeros())));
                }
                if filter.decide(regimes.root(&self.tried), T::zero(), stream).0 {
                    self.keep(size);
                }
            }
            let below = self.data.end(top) - top;
            copy(part_mut(self.tried.states, top, below), part(self.kept.states, top, below));
        }
    }

    /// Draws the states of so many `levels` of nodes from `top` down, and the paths on all edges that meet them
    /// or `top`. Returns the size of that block, unless the history would have too many jumps.
    fn propose(
        &mut self,
        top: usize,
        levels: usize,
        bridges: &mut Bridges<'_, T>,
        stream: &mut Stream,
    ) -> Option<usize> {
        let (data, states) = (self.data, usize::from(self.character.states));
        let (mut size, mut node) = (0, top);
        while node < data.end(top) {
            let level = if node == top { 0 } else { at(self.levels, data.parent(node)).to_count() + 1 };
            let set = if level < levels { *self.sets.get(node)? } else { 1 << (self.kept.state(node) % 64) };
            for (state, own) in part_mut(self.messages, node * states, states).iter_mut().enumerate() {
                *own = T::from_count((set >> (state % 64) & 1) as usize);
            }
            put(self.levels, node, T::from_count(level));
            put(self.block, size, T::from_count(node));
            (size, node) = (size + 1, if level < levels { node + 1 } else { data.end(node) });
        }
        // Equal rates have a closed form.
        let rate = bridges.event_rate() / T::from_count(states - 1);
        let mut equal = (self.character.rates == Rates::Equal).then(|| Jumps::equal(states, rate));
        let work = &mut [T::zero(); MOST_HIDDEN_REGIMES];
        let work = part_mut(work, 0, states);
        for node in (1..size).rev().map(|place| at(self.block, place).to_count()) {
            copy(work, part(self.messages, node * states, states));
            equal.as_mut().unwrap_or(bridges.jumps()).pull_back(work, data.edge(node)[1]);
            let above = part_mut(self.messages, data.parent(node) * states, states);
            above.iter_mut().zip(&*work).for_each(|(own, &factor)| *own *= factor);
            scale(above, T::one() / total(above));
        }
        let mut spare = (self.tried.jumps.len() / 3).checked_sub(self.kept.count)?;
        self.tried.count = 0;
        for node in (0..size).map(|place| at(self.block, place).to_count()) {
            let (message, length) = (part(self.messages, node * states, states), data.edge(node)[1]);
            let from = self.tried.state(data.parent(node));
            let mut possible = (0..states).filter(|&state| at(message, state) > T::zero());
            let to = match (possible.next()?, possible.next()) {
                (only, None) => only,
                _ => {
                    work.fill(if node == 0 { T::one() } else { T::zero() });
                    if node > 0 {
                        put(work, from, T::one());
                        equal.as_mut().unwrap_or(bridges.jumps()).push_forward(work, length);
                    }
                    stream.weighted_index(work.iter().zip(message).map(|(&chance, &below)| chance * below))?
                }
            };
            put(self.tried.states, node, T::from_count(to));
            spare += self.kept.on_edge(node).len();
            let (before, tried, mut time) = (self.tried.count, &mut self.tried, None);
            let mut piece = |state: usize, lasts: T| {
                if let Some(time) = time {
                    let place = tried.jumps.as_chunks_mut().0.get_mut(tried.count);
                    place
                        .into_iter()
                        .for_each(|jump| *jump = [T::from_count(node), time, T::from_count(state)]);
                    tried.count += 1;
                }
                time = Some(time.unwrap_or(T::zero()) + lasts);
            };
            if node > 0 {
                bridges.draw([from, to], length, stream, &mut piece)?;
            }
            put(self.tried.counts, node, T::from_count(self.tried.count - before));
        }
        (self.tried.count <= spare).then_some(size)
    }

    fn nodes_of_block(&self, size: usize) -> impl Iterator<Item = usize> {
        part(self.block, 0, size).iter().map(|node| node.to_count())
    }

    /// Most moves draw what there was: one state throughout.
    fn differs(&self, size: usize) -> bool {
        let differs =
            |node| self.kept.state(node) != self.tried.state(node) || !self.kept.on_edge(node).is_empty();
        self.tried.count > 0 || self.nodes_of_block(size).any(differs)
    }

    fn keep(&mut self, size: usize) {
        for node in (0..size).map(|place| at(self.block, place).to_count()) {
            put(self.kept.states, node, at(self.tried.states, node));
            let jumps = self.tried.on_edge(node);
            if !(jumps.is_empty() && self.kept.on_edge(node).is_empty()) {
                self.kept.replace(node, jumps);
            }
        }
    }
}
