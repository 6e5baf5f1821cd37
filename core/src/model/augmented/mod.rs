//! Traits whose parameters change at places that are not known.
//!
//! Each chain holds one guess of those places, and moves it between its moves of the parameters. Given
//! the places, the model is linear, and the states of the traits are integrated out by the backward filter.

mod filter;
mod format;
mod history;
mod ridges;
mod shifts;

use filter::{Cache, Filter};
use history::History;
use shifts::Shifts;
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::character::{CharacterModel, Root};
use super::gaussian::TraitModel;
use super::{AtDimension, Shape, Span, at_dimension};
use crate::infer::{Augmentation, Position, Target};
use crate::math::Real;
use crate::math::slices::{copy, part};
use crate::random::{Purpose, Stream};
use crate::{Arena, Error, Persist, Result, Tape};

/// What a shift adds to.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Shifted {
    /// Each trait's `theta`.
    Optimum = 0,
    /// The logarithm of `sigma2`.
    Rate = 1,
}

impl Shifted {
    /// Where `shift_chance` and `shift_sd` are: after the values of the `traits`.
    pub fn spans(self, traits: &TraitModel) -> [Span; 2] {
        let chance = Span { start: traits.values(), shape: Shape::Shared, columns: traits.columns.into() };
        [chance, chance.then(if self == Self::Optimum { Shape::PerColumn } else { Shape::Shared })]
    }

    /// How many numbers the size of one shift has.
    pub fn width(self, traits: &TraitModel) -> usize {
        if self == Self::Optimum { traits.columns.into() } else { 1 }
    }
}

/// What is not known.
#[derive(Clone, Copy, Debug)]
pub enum Hidden<'a> {
    /// Each edge has a shift at its start with one chance. Its size is normal, and it holds on all edges below.
    /// They are [described](Augmentation::describe) in turn, each by its node and its size.
    Shifts(Shifted),
    /// The regimes are the states of a character. Its rates follow the values of all regimes.
    /// It is described by the root's state, and then each jump's node, distance from the node's parent, and new state.
    History {
        /// Its root must be uniform.
        character: CharacterModel,
        /// For each node, a bit for every state that it may be.
        sets: &'a [u64],
        /// Histories with more jumps are left out.
        most_jumps: u32,
        /// Whether the traits start at the `theta` of the root's regime, in place of `root`.
        starts_at_optimum: bool,
    },
}

/// A whole tree in preorder, and the observations at its nodes.
#[derive(Clone, Copy, Debug)]
pub struct NodeData<'a, T> {
    /// Of each node. The root is its own.
    pub parents: &'a [u32],
    /// For each node, the one after the last below it.
    pub ends: &'a [u32],
    /// The depth of each node's parent, and the length of the edge from there.
    pub edges: &'a [[T; 2]],
    /// Where the rows of each node begin, and last where they all end.
    pub rows: &'a [u32],
    /// As in [`TraitData`](super::gaussian::TraitData), but with no depth among the predictors.
    pub values: &'a [T],
    /// Likewise.
    pub errors: &'a [T],
}

impl<T: Real> NodeData<'_, T> {
    fn nodes(&self) -> usize {
        self.parents.len()
    }

    fn parent(&self, node: usize) -> usize {
        self.parents.get(node).map_or(0, |&parent| parent as usize)
    }

    fn end(&self, node: usize) -> usize {
        self.ends.get(node).map_or(usize::MAX, |&end| end as usize)
    }

    fn edge(&self, node: usize) -> [T; 2] {
        self.edges.get(node).copied().unwrap_or([T::NAN; 2])
    }

    fn children(self, node: usize) -> impl Iterator<Item = usize> + Clone {
        core::iter::successors(Some(node + 1), move |&child| Some(self.end(child)))
            .take_while(move |&child| child < self.end(node))
    }

    fn check(&self) -> Result<()> {
        let nodes = self.nodes();
        Error::unless_length(nodes, self.ends.len())?;
        Error::unless_length(nodes, self.edges.len())?;
        Error::unless_length(nodes + 1, self.rows.len())?;
        Error::unless_length(nodes, self.end(0))?;
        // Nodes are kept among the numbers.
        if nodes < 2 || T::from_count(nodes + 1) == T::from_count(nodes) {
            return Err(Error::Unsupported);
        }
        let is_sound = |node: usize| {
            let parent = self.parent(node);
            parent < node && (node + 1..=self.end(parent)).contains(&self.end(node))
        };
        (1..nodes).find(|&node| !is_sound(node)).map_or(Ok(()), |node| Err(Error::Tree { node }))
    }
}

/// A model of traits, what is not known of where its parameters change, and its data.
#[derive(Clone, Copy, Debug)]
pub struct AugmentedModel<'a, T> {
    /// Its process must not [transform the tree](super::gaussian::ProcessKind::transforms_tree).
    pub traits: TraitModel,
    /// What is not known.
    pub hidden: Hidden<'a>,
    /// The tree and the traits.
    pub data: NodeData<'a, T>,
}

/// The density of the traits and of the hidden state of one chain.
#[derive(Debug)]
pub struct AugmentedLikelihood<'a, T> {
    model: AugmentedModel<'a, T>,
    cache: Cache<'a, T>,
    state: State<'a, T>,
    stream: Stream,
    /// The values of the traits' parameters at the last sweep; and the log-likelihood after it, while that holds.
    swept: (&'a mut [T], Option<T>),
}

#[derive(Debug)]
enum State<'a, T> {
    Shifts(Shifts<'a, T>),
    History(History<'a, T>),
}

/// The most states of a character whose history is sampled.
pub const MOST_HIDDEN_REGIMES: usize = 16;

impl<'a, T: Real> AugmentedModel<'a, T> {
    /// How many values the parameters have in all.
    pub fn values(&self) -> usize {
        match self.hidden {
            Hidden::Shifts(of) => of.spans(&self.traits)[1].end(),
            Hidden::History { character, .. } => {
                self.traits.regime_start(character.states.into()) + character.values()
            }
        }
    }

    /// The elements that [`likelihood`](Self::likelihood) takes.
    pub fn room(&self) -> usize {
        let nodes = self.data.nodes();
        let of_state = match self.hidden {
            Hidden::Shifts(of) => Shifts::<T>::room(nodes, of.width(&self.traits)),
            Hidden::History { character, most_jumps, .. } => {
                History::<T>::room(nodes, character, most_jumps as usize)
            }
        };
        Cache::<T>::room(nodes, self.slot().unwrap_or(0)) + of_state + self.trait_values()
    }

    /// That of one chain, if the data suit the model.
    pub fn likelihood(&self, arena: &mut Arena<'a, T>) -> Result<AugmentedLikelihood<'a, T>> {
        let Self { traits, hidden, data } = *self;
        data.check()?;
        let suits = match hidden {
            Hidden::Shifts(of) => of == Shifted::Rate || traits.process.pulls(),
            Hidden::History { character, .. } => {
                (2..=MOST_HIDDEN_REGIMES).contains(&character.states.into())
                    && character.root == Root::Uniform
            }
        };
        let suits = suits && traits.is_supported() && !traits.process.transforms_tree();
        let cache =
            Cache::new(data.nodes(), self.slot().filter(|_| suits).ok_or(Error::Unsupported)?, arena)?;
        let state = match hidden {
            Hidden::Shifts(of) => State::Shifts(Shifts::new(self, of, arena)?),
            Hidden::History { character, sets, most_jumps, starts_at_optimum } => State::History(
                History::new(self, character, sets, most_jumps as usize, starts_at_optimum, arena)?,
            ),
        };
        let (stream, swept) =
            (Stream::new(0, 0, Purpose::Innovation), (arena.take(self.trait_values())?, None));
        Ok(AugmentedLikelihood { model: *self, cache, state, stream, swept })
    }

    /// How many of the values are those of the traits.
    fn trait_values(&self) -> usize {
        self.traits.regime_start(if let Hidden::History { character, .. } = self.hidden {
            character.states.into()
        } else {
            1
        })
    }

    fn slot(&self) -> Option<usize> {
        self.at_dimension(filter::Slot)
    }

    /// One trait is common enough for a filter of its own size.
    fn at_dimension<W: AtDimension>(&self, work: W) -> Option<W::Output> {
        match self.traits.columns.into() {
            1 => Some(work.run::<1>()),
            columns => at_dimension(columns, work),
        }
    }
}

/// What follows a pass of the filter over the whole tree.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    Nothing,
    Sweep { warm_up: bool },
}

/// Its result is the log-likelihood of the traits at its end.
struct Pass<'p, 'a, T>(&'p mut AugmentedLikelihood<'a, T>, &'p [T], Then);

impl<T: Real> AtDimension for Pass<'_, '_, T> {
    type Output = Option<T>;

    #[inline(never)]
    fn run<const D: usize>(self) -> Option<T> {
        let Self(AugmentedLikelihood { model, cache, state, stream, .. }, values, then) = self;
        let filter = &mut Filter::<T, D>::new(model, values, cache);
        match state {
            State::Shifts(shifts) => shifts.pass(filter, values, stream, then),
            State::History(history) => history.pass(filter, values, stream, then),
        }?;
        Some(filter.log_likelihood())
    }
}

impl<T: Real> AugmentedLikelihood<'_, T> {
    fn pass(&mut self, values: &[T], then: Then) -> T {
        let model = self.model;
        model.at_dimension(Pass(self, values, then)).flatten().unwrap_or(T::NAN)
    }
}

impl<T: Real> Target<T> for AugmentedLikelihood<'_, T> {
    fn dimension(&self) -> usize {
        self.model.values()
    }

    fn log_density(&mut self, values: &[T]) -> T {
        let of_traits = match self.swept {
            (ref swept, Some(known)) if **swept == *part(values, 0, swept.len()) => known,
            _ => self.pass(values, Then::Nothing),
        };
        let own = match &self.state {
            State::Shifts(shifts) => shifts.log_density(values),
            State::History(history) => history.log_density(values),
        };
        (of_traits + own).or_impossible()
    }

    #[cfg(feature = "augmented")]
    fn augmentation(&mut self) -> Option<&mut dyn Augmentation<T>> {
        Some(self)
    }
}

impl<T: Real> Augmentation<T> for AugmentedLikelihood<'_, T> {
    fn start(&mut self, stream: Stream) {
        self.stream = stream;
    }

    fn sweep(&mut self, values: &[T], warm_up: bool) {
        copy(self.swept.0, values);
        self.swept.1 = Some(self.pass(values, Then::Sweep { warm_up }));
    }

    fn first_own_value(&self) -> usize {
        self.swept.0.len()
    }

    /// Neither has a factor in common with the cycle of the default proposal, so every kind of its moves gets tuned.
    fn moves_for_each_sweep(&self) -> usize {
        if matches!(self.state, State::Shifts(_)) { 5 } else { 7 }
    }

    fn offer(&mut self, position: Position<'_, T>) -> Option<T> {
        self.swept.1 = None;
        match &mut self.state {
            State::Shifts(shifts) => shifts.offer(position, &mut self.stream),
            State::History(history) => history.offer(position, &mut self.stream),
        }
    }

    fn revert(&mut self) {
        if let State::Shifts(shifts) = &mut self.state {
            shifts.revert();
        }
    }

    fn describe(&self, number: &mut dyn FnMut(T)) {
        match &self.state {
            State::Shifts(shifts) => shifts.describe(number),
            State::History(history) => history.describe(number),
        }
    }
}

impl<T: Real> Persist for AugmentedLikelihood<'_, T> {
    fn persist(&mut self, tape: &mut dyn Tape) {
        self.stream.persist(tape);
        match &mut self.state {
            State::Shifts(shifts) => shifts.persist(tape),
            State::History(history) => history.persist(tape),
        }
    }
}
