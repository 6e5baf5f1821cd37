//! The state of a character at every node: its probabilities given the data, and draws.

use rootward_core::bffg::Jumps;
use rootward_core::math::Real;
use rootward_core::math::slices::{add_scaled, scale, to_weights, total};
use rootward_core::model::character::Root;
use rootward_core::random::Stream;

use super::CharacterProblem;
use crate::error::Result;
use crate::families::{Cells, Smoother, impossible};
use crate::read::Phylogeny;

/// The first of `states` that has the greatest of `probabilities`.
pub(crate) fn likeliest<'s>(states: &'s [String], probabilities: &[f64]) -> &'s str {
    let greatest = states.iter().zip(probabilities).rev().max_by(|one, other| one.1.total_cmp(other.1));
    greatest.map_or("", |(state, _)| state)
}

impl<T: Real> Smoother<T> for &CharacterProblem {
    /// For each node the probability of each state, and the variance of its being in that state.
    fn smooth(&self, values: &[T]) -> Result<[Cells; 2]> {
        let (all, states) = (self.filter(values, &mut Vec::new())?.smooth(), self.character.states.len());
        let over_classes = |node: &[T], state: usize| {
            node[state..].iter().step_by(states).map(|own| own.to_f64()).sum::<f64>().min(1.0)
        };
        let nodes = all.chunks(self.model.states.into());
        let probabilities: Cells =
            nodes.flat_map(|node| (0..states).map(move |state| over_classes(node, state))).collect();
        let variances = probabilities.iter().map(|probability| probability * (1.0 - probability)).collect();
        Ok([probabilities, variances])
    }

    /// One joint draw of all nodes given the data: 1 for the state of each, and 0 for the others.
    fn draw(&self, values: &[T], stream: &mut Stream) -> Result<Cells> {
        let indicate =
            |drawn: usize| (0..self.character.states.len()).map(move |state| f64::from(state == drawn));
        Ok(self.draw_states(values, stream)?.into_iter().flat_map(indicate).collect())
    }
}

/// What the backward filter leaves at one point. Its states are the core's, with their hidden classes.
pub(super) struct Filtered<'a, T: Real> {
    problem: &'a CharacterProblem,
    jumps: Jumps<'a, T>,
    /// For each node its message, which sums to 1; but for the root, its probabilities.
    messages: Vec<T>,
    /// Each message, pulled back along its edge.
    to_parents: Vec<T>,
}

impl CharacterProblem {
    /// One joint draw of the state of each node, given the data.
    pub(super) fn draw_states<T: Real>(&self, values: &[T], stream: &mut Stream) -> Result<Vec<usize>> {
        let drawn = self.filter(values, &mut Vec::new())?.draw(stream)?;
        Ok(drawn.into_iter().map(|state| state % self.character.states.len()).collect())
    }

    pub(super) fn longest_edge<T: Real>(&self) -> T {
        T::from_f64(self.character.tree.lengths[1..].iter().copied().fold(0.0, f64::max))
    }

    pub(super) fn filter<'a, T: Real>(
        &'a self,
        values: &[T],
        storage: &'a mut Vec<T>,
    ) -> Result<Filtered<'a, T>> {
        let (Phylogeny { parents, lengths, .. }, states) =
            (&*self.character.tree, usize::from(self.model.states));
        storage.resize(self.model.room(), T::zero());
        let mut jumps = self.model.jumps(values, self.longest_edge(), storage).expect("it has its room");
        // In logarithms until it is whole, so that no polytomy, however large, loses a state to underflow.
        let logs = |set: u64| {
            (0..states).map(move |state| if set >> state & 1 == 1 { T::zero() } else { -T::INFINITY })
        };
        let mut messages: Vec<T> = (0..parents.len()).map(|node| self.set(node)).flat_map(logs).collect();
        let mut to_parents = vec![T::zero(); messages.len()];
        for node in (1..parents.len()).rev() {
            let [parent, child] = with_parent(&mut messages, states, parents, node);
            if lengths[node] == 0.0 {
                add_scaled(parent, T::one(), child);
                continue;
            }
            let pulled = &mut to_parents[node * states..][..states];
            to_weights(child);
            pulled.copy_from_slice(child);
            jumps.pull_back(pulled, T::from_f64(lengths[node]));
            parent.iter_mut().zip(pulled).for_each(|(sum, own)| *sum += own.ln());
        }
        let root = &mut messages[..states];
        to_weights(root);
        if self.model.root != Root::Uniform {
            let mut chances = root.to_vec();
            self.model.root_chances(values, &mut chances, &mut vec![T::zero(); self.model.root_room()]);
            root.iter_mut().zip(chances).for_each(|(own, chance)| *own *= chance);
        }
        scale(root, T::one() / total(root));
        if root[0].is_nan() {
            return Err(impossible());
        }
        Ok(Filtered { problem: self, jumps, messages, to_parents })
    }
}

impl<T: Real> Filtered<'_, T> {
    /// The probabilities of each node, to which its message gives way on the way down.
    fn smooth(mut self) -> Vec<T> {
        let Phylogeny { parents, lengths, .. } = &*self.problem.character.tree;
        let states = usize::from(self.problem.model.states);
        for node in 1..parents.len() {
            let [parent, child] = with_parent(&mut self.messages, states, parents, node);
            if lengths[node] == 0.0 {
                child.copy_from_slice(parent);
                continue;
            }
            // The parent's probabilities without this child's data, carried down, and then with them.
            let others = &mut self.to_parents[node * states..][..states];
            others
                .iter_mut()
                .zip(&*parent)
                .for_each(|(own, &probability)| *own = probability * own.pseudo_inverse());
            self.jumps.push_forward(others, T::from_f64(lengths[node]));
            child.iter_mut().zip(others).for_each(|(own, other)| *own *= *other);
            scale(child, T::one() / total(child));
        }
        self.messages
    }

    /// One joint draw of all nodes.
    pub(super) fn draw(&mut self, stream: &mut Stream) -> Result<Vec<usize>> {
        let Phylogeny { parents, lengths, .. } = &*self.problem.character.tree;
        let mut chances = vec![T::one(); self.problem.model.states.into()];
        let mut drawn = Vec::with_capacity(parents.len());
        for (node, message) in self.messages.chunks(chances.len()).enumerate() {
            if node > 0 {
                let parent: usize = drawn[parents[node] as usize];
                if lengths[node] == 0.0 {
                    drawn.push(parent);
                    continue;
                }
                // A state that is known needs no guiding.
                let is_known = self.problem.set(node).is_power_of_two();
                chances.fill(if is_known { T::one() } else { T::zero() });
                if !is_known {
                    chances[parent] = T::one();
                    self.jumps.push_forward(&mut chances, T::from_f64(lengths[node]));
                }
            }
            let weights = chances.iter().zip(message).map(|(&chance, &below)| chance * below);
            drawn.push(stream.weighted_index(weights).ok_or_else(impossible)?);
        }
        Ok(drawn)
    }
}

/// The vectors of a `node`'s parent and of itself, among `all` of this `width`.
fn with_parent<'v, T>(all: &'v mut [T], width: usize, parents: &[u32], node: usize) -> [&'v mut [T]; 2] {
    let (earlier, rest) = all.split_at_mut(node * width);
    [&mut earlier[parents[node] as usize * width..][..width], &mut rest[..width]]
}
