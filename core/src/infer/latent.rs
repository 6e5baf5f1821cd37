//! What a target with hidden randomness offers to a sampler.

use core::ops::Range;

use super::WarmUp;
use crate::Persist;

/// The steps between two adaptations of a rough target.
const ROUND: u32 = 4;

impl WarmUp {
    /// How many of its first steps climb on a [rough](Latent::set_rough) target.
    pub(super) fn rough_steps(self) -> u32 {
        (self.steps / 10).min(40)
    }

    /// Whether that target adapts before this step.
    pub(super) fn begins_round(self) -> bool {
        self.step == self.rough_steps() || self.step > 0 && self.step.is_multiple_of(ROUND)
    }
}

/// How many changes a [`Latent`] is offered at once: as many as the widest lanes hold.
pub const TRIES: usize = 8;

/// Several changes to some innovations, of which at most one is made.
pub trait Tries<T> {
    /// Writes the `innovations` of the try with this `number`, which is below [`TRIES`]. For the first they come in as they
    /// were, and for the others they may be anything. All are asked for in order, and then perhaps the chosen one again.
    /// `scratch` is as long, and is kept between those calls.
    fn offer(&mut self, number: usize, innovations: &mut [T], scratch: &mut [T]);

    /// The one to make, given what each adds to the log density. That is not finite if it has none.
    fn choose(&mut self, changes: [T; TRIES]) -> Option<usize>;
}

/// Standard normal innovations, on which a [`Target`](super::Target) depends besides its point. Their
/// own density is no part of the target's.
///
/// They come in numbered parts, such as the edges of a tree. Methods speak of the point at which
/// the target was last evaluated.
pub trait Latent<T>: Persist {
    /// The number of parts.
    fn parts(&self) -> usize;

    /// Lends the innovations of `parts` to be changed, and remembers what they were.
    fn innovations(&mut self, parts: Range<usize>) -> &mut [T];

    /// Works out what the change to `parts` does. Returns what it adds to the log density, or NaN.
    fn follow(&mut self, parts: Range<usize>) -> T;

    /// Takes the last change to `parts` back.
    fn revert(&mut self, parts: Range<usize>);

    /// Works out what each of some `tries` does to `parts`, and makes the one that is chosen.
    fn try_several(&mut self, parts: Range<usize>, tries: &mut dyn Tries<T>);

    /// In warm-up: while `rough`, the log density is a smooth stand-in that ignores the innovations.
    /// A climb on the true one would find the point at which one path happens to weigh most.
    fn set_rough(&mut self, rough: bool);

    /// In warm-up: takes note of the hidden states, and returns their true log density. It may first
    /// shrink innovations that give none.
    fn watch(&mut self) -> T;

    /// In warm-up: forgets all that it has adapted to.
    fn forget(&mut self);

    /// In warm-up: changes how innovations become states, to suit those that it has watched.
    fn adapt(&mut self);

    /// The hidden states that the innovations give.
    fn states(&self) -> &[T];

    /// Shows `visit` every step on the way to each of those states: the part, and the state after it.
    fn trace(&mut self, visit: &mut dyn FnMut(usize, &[T]));
}
