//! What a user says of the data at a node.

use nalgebra::SMatrix;

use super::{Reference, StandIn};
use crate::bffg::{Evidence, Message};
use crate::math::Lanes;

/// The data at each node. A slice with one [`Message`] a node is such data.
///
/// Data that are not normal have a normal stand-in, which guides the paths, and a true density, by which
/// they are then weighted. Any stand-in gives the same posterior, and a close one gives it sooner.
pub trait Observations<L: Lanes, const D: usize, const C: usize = 1> {
    /// The likelihood of the data at the node with this index, or a normal stand-in for it. Whatever
    /// factor of it does not depend on the state goes into `evidence`.
    fn message(&self, node: usize, evidence: &mut Evidence<L>) -> Message<L, D, C>;

    /// The true log density given the node's `state`, of the data that have a [`stand_in`](Self::stand_in).
    /// If there is none, it is that of the data which the message stands for.
    fn log_density(&self, node: usize, state: &SMatrix<L, D, C>) -> Option<L> {
        let _ = (node, state);
        None
    }

    /// One for further data than those of the message. It may suit the paths that lie `around` the node, once
    /// some have been seen: see [`StandIn::fit`].
    fn stand_in(&self, node: usize, around: Option<&Reference<L, D, C>>) -> Option<StandIn<L, D, C>> {
        let _ = (node, around);
        None
    }

    /// What is added to the state before it is observed, such as a regression. Data hold that sum in its
    /// place whatever the parameters are, so it is what a reference remembers.
    fn offset(&self, node: usize) -> Option<SMatrix<L, D, C>> {
        let _ = node;
        None
    }

    /// For one coordinate: the ends of an interval, if all that the data say is that the state lies in it.
    /// The last step is then drawn within it, so that no path is lost.
    fn interval(&self, node: usize) -> Option<[L; 2]> {
        let _ = node;
        None
    }
}

impl<L: Lanes, const D: usize, const C: usize> Observations<L, D, C> for &[Message<L, D, C>] {
    #[cfg_attr(vectorised, inline(always))]
    fn message(&self, node: usize, _: &mut Evidence<L>) -> Message<L, D, C> {
        self.get(node).copied().unwrap_or_else(Message::unknown)
    }
}
