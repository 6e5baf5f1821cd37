//! A linear Gaussian process on a whole tree.

use nalgebra::SVector;
use rand_core::Rng;

use super::{Evidence, Gaussian, Message, Transition};
use crate::math::Real;
use crate::tree::{Edge, Tree};
use crate::{Error, Result};

/// A tree, the distribution of its root, and a [`Transition`] for each edge.
///
/// Every slice has one element a node.
///
/// ```
/// use rootward_core::bffg::{Gaussian, LinearTree, Message, Transition};
/// use rootward_core::nalgebra::{Matrix1, Vector1};
/// use rootward_core::tree::{Edge, Tree};
///
/// // Brownian motion from 0, along a stem and then to two tips.
/// let process = LinearTree {
///     tree: Tree::new(&[0, 0, 1, 1], &[0.0, 1.0, 1.0, 1.0])?,
///     root: Some(Gaussian::point(Vector1::new(0.0))),
///     transition: |edge: Edge<f64>| Transition::noise(Matrix1::new(edge.length)),
/// };
/// let mut messages = [f64::NAN, f64::NAN, 1.0, 2.0].map(|value| Message::exact(&Vector1::new(value)));
/// let log_likelihood = process.filter(&mut messages)?;
/// assert!((log_likelihood + 3.3871832).abs() < 1e-7);
///
/// let mut states = [Gaussian::point(Vector1::zeros()); 4];
/// process.smooth(&messages, &mut states)?;
/// assert!((states[1].mean[0] - 1.0).abs() < 1e-15 && (states[1].covariance[0] - 1.0 / 3.0).abs() < 1e-15);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LinearTree<'a, T: Real, F, const D: usize> {
    /// The tree.
    pub tree: Tree<'a, T>,
    /// The root's prior; a [`Gaussian::point`] if it is fixed, and `None` if it is flat.
    pub root: Option<Gaussian<T, D>>,
    /// Gives each edge's transition.
    pub transition: F,
}

impl<T: Real, F: Fn(Edge<T>) -> Transition<T, D>, const D: usize> LinearTree<'_, T, F, D> {
    /// Draws the state of every node, with no data. A flat root cannot be drawn.
    pub fn simulate(&self, states: &mut [SVector<T, D>], generator: &mut (impl Rng + ?Sized)) -> Result<()> {
        self.descend(self.root.ok_or(Error::Prior)?, states, generator, &self.transition)
    }

    /// The backward filter. `messages` come in as each node's own observation, and go out as the
    /// likelihood of all at or below it. Returns the log-likelihood, constants included: minus
    /// infinity if the data have no density. To filter them again is an error.
    pub fn filter(&self, messages: &mut [Message<T, D>]) -> Result<T> {
        self.top(messages, false)?;
        let mut evidence = Evidence::new();
        self.tree.up(messages, |parent, child, edge| {
            let mut message = *child;
            message.pull_back(&(self.transition)(edge));
            parent.fuse(&message, &mut evidence);
        })?;
        messages.iter_mut().for_each(|message| message.is_filtered = true);
        Ok(self.top(messages, true)?.log_marginal(self.root.as_ref(), evidence).or_impossible())
    }

    /// Draws the states of all nodes jointly, given the data in the filtered `messages`.
    pub fn draw(
        &self,
        messages: &[Message<T, D>],
        states: &mut [SVector<T, D>],
        generator: &mut (impl Rng + ?Sized),
    ) -> Result<()> {
        self.descend(self.guided_root(messages)?, states, generator, |edge| self.guided(edge, messages))
    }

    /// The exact mean and covariance of every node, given the data in the filtered `messages`.
    pub fn smooth(&self, messages: &[Message<T, D>], states: &mut [Gaussian<T, D>]) -> Result<()> {
        if let Some(root) = states.first_mut() {
            *root = self.guided_root(messages)?;
        }
        self.tree
            .down(states, |parent, child, edge| *child = self.guided(edge, messages).push_forward(parent))
    }

    fn descend(
        &self,
        root: Gaussian<T, D>,
        states: &mut [SVector<T, D>],
        generator: &mut (impl Rng + ?Sized),
        transition: impl Fn(Edge<T>) -> Transition<T, D>,
    ) -> Result<()> {
        if let Some(state) = states.first_mut() {
            *state = root.draw(generator);
        }
        self.tree.down(states, |parent, child, edge| *child = transition(edge).given(parent).draw(generator))
    }

    /// The root's message, if all have been `filtered`, or else if none has.
    fn top(&self, messages: &[Message<T, D>], filtered: bool) -> Result<Message<T, D>> {
        Error::unless_length(self.tree.nodes(), messages.len())?;
        if messages.iter().any(|message| message.is_filtered != filtered) {
            return Err(Error::Order);
        }
        messages.first().copied().ok_or(Error::Tree { node: 0 })
    }

    fn guided_root(&self, messages: &[Message<T, D>]) -> Result<Gaussian<T, D>> {
        Ok(self.top(messages, true)?.posterior(self.root.as_ref()))
    }

    fn guided(&self, edge: Edge<T>, messages: &[Message<T, D>]) -> Transition<T, D> {
        let transition = (self.transition)(edge);
        messages.get(edge.child.index()).map_or(transition, |message| transition.guide(message))
    }
}
