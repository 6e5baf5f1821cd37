//! Data augmentation: a hidden state that is sampled in turn with the parameters.

use crate::Persist;
use crate::random::Stream;

/// A chain's state, as a move of an [`Augmentation`] sees it.
pub struct Position<'a, T> {
    /// Of all parameters.
    pub values: &'a [T],
    /// The coordinates of the free ones, which the move changes.
    pub point: &'a mut [T],
    /// Gives the place among those of the parameter at an index, if that is free.
    pub place: &'a dyn Fn(usize) -> Option<usize>,
}

/// A hidden state on which a [`Target`](super::Target) depends besides its point, and which has moves of
/// its own. Its density is a part of the target's.
pub trait Augmentation<T>: Persist {
    /// Gives it the random numbers of one chain.
    fn start(&mut self, stream: Stream);

    /// Makes some moves that keep its distribution, given the `values` of the parameters. It may adapt
    /// them only in `warm_up`.
    fn sweep(&mut self, values: &[T], warm_up: bool);

    /// The index from which on parameters are its own. A change to those alone costs little.
    fn first_own_value(&self) -> usize;

    /// How many moves of all parameters cost about as much as a sweep.
    fn moves_for_each_sweep(&self) -> usize;

    /// Offers a move of the `position` that it knows to be good, and may change itself to make up for that.
    /// The move is as likely as its reverse. Returns the logarithm of its Jacobian, unless there is none to offer.
    fn offer(&mut self, position: Position<'_, T>) -> Option<T>;

    /// Takes that change back.
    fn revert(&mut self);

    /// Hands on the numbers that describe it.
    fn describe(&self, number: &mut dyn FnMut(T));
}
