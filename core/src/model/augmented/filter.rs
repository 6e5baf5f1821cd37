//! A backward filter that keeps every node's message, so that a change to some edges costs only those
//! and the way from them to the root.

use super::{AugmentedModel, NodeData, Then};
use crate::bffg::{Evidence, Gaussian, Message, Transition};
use crate::math::slices::{at, copy, part, part_mut, put};
use crate::math::{Real, Sum, small};
use crate::model::gaussian::GaussianObservation;
use crate::model::{AtDimension, Shape};
use crate::random::Stream;
use crate::{Arena, Result};

/// A slot has what its node adds to the log-likelihood, whether the edge above has a map, the edge's
/// shift, map and covariance, and then the message at its upper end.
pub(super) struct Slot;

impl AtDimension for Slot {
    type Output = usize;

    fn run<const D: usize>(self) -> usize {
        Filter::<f32, D>::SLOT
    }
}

#[derive(Debug)]
pub(super) struct Cache<'a, T> {
    /// For each node its slot, and then another for a change that is being tried.
    slots: &'a mut [T],
    /// 1 for each node that is being tried, and otherwise 0.
    sides: &'a mut [T],
    /// Those nodes.
    tried: &'a mut [T],
}

impl<'a, T: Real> Cache<'a, T> {
    pub(super) fn room(nodes: usize, slot: usize) -> usize {
        2 * nodes * (slot + 1)
    }

    pub(super) fn new(nodes: usize, slot: usize, arena: &mut Arena<'a, T>) -> Result<Self> {
        Ok(Self {
            slots: arena.take(2 * nodes * slot)?,
            sides: arena.take(nodes)?,
            tried: arena.take(nodes)?,
        })
    }
}

/// The filter at one parameter point.
pub(super) struct Filter<'f, T: Real, const D: usize> {
    data: NodeData<'f, T>,
    observation: GaussianObservation<'f, T>,
    noise: Option<Transition<T, D>>,
    /// The numbers in a row of values, and of errors.
    widths: [usize; 2],
    cache: Cache<'f, T>,
    /// How many nodes are being tried.
    count: usize,
    log_likelihood: T,
}

impl<'f, T: Real, const D: usize> Filter<'f, T, D> {
    const MESSAGE: usize = 2 + D + 2 * D * D;
    const SLOT: usize = Self::MESSAGE + Message::<T, D>::WIDTH;

    pub(super) fn new(model: &AugmentedModel<'f, T>, values: &'f [T], cache: &'f mut Cache<'_, T>) -> Self {
        let (traits, Cache { slots, sides, tried }) = (&model.traits, cache);
        let (columns, predictors) = (traits.columns.into(), traits.predictors.into());
        let observation = GaussianObservation::new(values, traits.noise(), 0..columns, predictors);
        let noise =
            (traits.noise_shape != Shape::Absent).then(|| Transition::noise(observation.covariance()));
        sides.fill(T::zero());
        let (widths, cache) = ([columns + predictors, columns], Cache { slots, sides, tried });
        Self { data: model.data, observation, noise, widths, cache, count: 0, log_likelihood: T::NAN }
    }

    /// Gives a node the transition of the edge above it. The root takes any.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn set_edge(&mut self, node: usize, edge: &Transition<T, D>) {
        let slot = self.slot_mut(node);
        put(slot, 1, if edge.map.is_some() { T::one() } else { T::zero() });
        copy(part_mut(slot, 2, D), edge.shift.unwrap_or(small::zeros()).as_slice());
        copy(part_mut(slot, 2 + D, D * D), edge.map.unwrap_or(small::zeros()).as_slice());
        copy(part_mut(slot, 2 + D + D * D, D * D), edge.covariance.as_slice());
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn edge(&self, node: usize) -> Transition<T, D> {
        let slot = self.slot(node);
        Transition {
            map: (at(slot, 1) > T::zero()).then(|| small::from_slice(part(slot, 2 + D, D * D))),
            shift: Some(small::from_slice(part(slot, 2, D))),
            covariance: small::from_slice(part(slot, 2 + D + D * D, D * D)),
        }
    }

    /// Makes all messages, once every edge is set. Without a `root`, that is flat.
    pub(super) fn run(&mut self, root: Option<&Gaussian<T, D>>, then: Then) -> Option<()> {
        // Only changes need each node's share, which takes a logarithm.
        let (mut shares, mut evidence) = (Sum::new(), Evidence::new());
        for node in (0..self.data.nodes()).rev() {
            match then {
                Then::Nothing if node > 0 => _ = self.fuse(node, &mut evidence)?,
                _ => shares.add(self.update(node, root)?),
            }
        }
        self.log_likelihood = shares.plus(evidence.log_density());
        Some(())
    }

    /// With all changes that have been accepted.
    pub(super) fn log_likelihood(&self) -> T {
        self.log_likelihood
    }

    /// Tries another `edge` above `node`. The nodes of one change come in order, and each but the first after its parent.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn try_edge(&mut self, node: usize, edge: &Transition<T, D>) {
        put(self.cache.sides, node, T::one());
        put(self.cache.tried, self.count, T::from_count(node));
        self.count += 1;
        self.set_edge(node, edge);
    }

    /// Accepts or rejects the change, by Metropolis and Hastings's rule. `log_ratio` has all but the likelihood of the traits.
    /// Also returns what the change adds to the logarithm of that.
    pub(super) fn decide(
        &mut self,
        root: Option<&Gaussian<T, D>>,
        log_ratio: T,
        stream: &mut Stream,
    ) -> (bool, T) {
        let change = self.change(root).unwrap_or(T::NAN);
        let is_accepted = change.is_finite() && stream.uniform::<T>().ln() < log_ratio + change;
        self.log_likelihood += if is_accepted { change } else { T::zero() };
        for place in 0..core::mem::take(&mut self.count) {
            let node = at(self.cache.tried, place).to_count();
            put(self.cache.sides, node, T::zero());
            let both = part_mut(self.cache.slots, 2 * node * Self::SLOT, 2 * Self::SLOT);
            if is_accepted && let Some((kept, tried)) = both.split_at_mut_checked(Self::SLOT) {
                copy(kept, tried);
            }
        }
        (is_accepted, change)
    }

    /// What the change adds to the log-likelihood.
    fn change(&mut self, root: Option<&Gaussian<T, D>>) -> Option<T> {
        let (mut change, mut left, mut node) = (T::zero(), self.count, 0);
        while left > 0 || node > 0 {
            if left > 0 {
                left -= 1;
                node = at(self.cache.tried, left).to_count();
            } else {
                node = self.data.parent(node);
                self.try_edge(node, &self.edge(node));
            }
            change += self.update(node, root)? - at(self.cache.slots, 2 * node * Self::SLOT);
        }
        Some(change)
    }

    /// Makes the message of `node` from those of its children. Returns what it adds to the log-likelihood.
    #[inline(never)]
    fn update(&mut self, node: usize, root: Option<&Gaussian<T, D>>) -> Option<T> {
        let mut evidence = Evidence::new();
        let share = match self.fuse(node, &mut evidence)? {
            (message, _) if node == 0 => message.log_marginal(root, evidence),
            (_, 2..) => evidence.log_ratio(&Evidence::new()),
            _ => T::zero(),
        };
        put(self.slot_mut(node), 0, share);
        Some(share)
    }

    /// The same but for the share. Returns the message, and the number of its sources.
    #[cfg_attr(optimised, inline(always))]
    fn fuse(&mut self, node: usize, evidence: &mut Evidence<T>) -> Option<(Message<T, D>, usize)> {
        let ([mut message, mut other], mut sources) = ([Message::<T, D>::unknown(); 2], 0);
        let &[first, end] = self.data.rows.get(node..)?.first_chunk()?;
        for row in first as usize..end as usize {
            let [values, errors] = self.widths.map(|width| row * width..(row + 1) * width);
            let cells = [self.data.values.get(values)?, self.data.errors.get(errors).unwrap_or_default()];
            self.observation.read(&mut other, cells, &small::zeros(), false);
            self.noise.iter().for_each(|noise| other.pull_back(noise));
            join(&mut message, &other, &mut sources, evidence);
        }
        for child in self.data.children(node) {
            other.load(self.slot(child).get(Self::MESSAGE..)?)?;
            join(&mut message, &other, &mut sources, evidence);
        }
        if node > 0 {
            message.pull_back(&self.edge(node));
            message.store(self.slot_mut(node).get_mut(Self::MESSAGE..)?)?;
        }
        Some((message, sources))
    }

    #[cfg_attr(optimised, inline(always))]
    fn start(&self, node: usize) -> usize {
        (2 * node + usize::from(at(self.cache.sides, node) > T::zero())) * Self::SLOT
    }

    #[cfg_attr(optimised, inline(always))]
    fn slot(&self, node: usize) -> &[T] {
        part(self.cache.slots, self.start(node), Self::SLOT)
    }

    #[cfg_attr(optimised, inline(always))]
    fn slot_mut(&mut self, node: usize) -> &mut [T] {
        let start = self.start(node);
        part_mut(self.cache.slots, start, Self::SLOT)
    }
}

/// Fuses one more of the `sources` of a message into it.
#[cfg_attr(optimised, inline(always))]
fn join<T: Real, const D: usize>(
    message: &mut Message<T, D>,
    other: &Message<T, D>,
    sources: &mut usize,
    evidence: &mut Evidence<T>,
) {
    if *sources == 0 {
        *message = *other
    } else {
        message.fuse(other, evidence)
    }
    *sources += 1;
}
