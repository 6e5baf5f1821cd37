//! Paths of a character between known ends, by uniformisation (Hobolth and Stone, 2009).

use super::products::multiply_matrices;
use super::{Jumps, matrix};
use crate::math::slices::{at, part_mut, put};
use crate::math::{Real, exp_and_growth};
use crate::random::Stream;

/// A path is drawn in stretches in which at most so many events are expected.
const MOST_EXPECTED: f64 = 4.0;
/// The chance of so many more events than it takes to pass through every state is below rounding.
const SPARE_EVENTS: usize = 32;

/// Draws the path along an edge, given the states at its ends.
///
/// Events come at the rate of the fastest state. At each, the state moves by the matrix of chances
/// R = I + Q / rate, which may leave it as it is. So a path takes time in proportion to its events.
///
/// ```
/// use rootward_core::bffg::Bridges;
/// use rootward_core::random::{Purpose, Stream};
///
/// // Each of three states leads only to the next.
/// let mut storage = [0.0; Bridges::<f64>::room(3)];
/// let rate = |from, to| if to == from + 1 { 2.0 } else { 0.0 };
/// let mut bridges = Bridges::new(3, rate, 1.0, &mut storage).unwrap();
/// let (stream, mut states) = (&mut Stream::new(1, 0, Purpose::Simulation), Vec::new());
/// bridges.draw([0, 2], 0.5, stream, |state, _length| states.push(state)).unwrap();
/// assert_eq!(states, [0, 1, 2]);
/// assert!(bridges.draw([2, 0], 0.5, stream, |_, _| {}).is_none());
/// ```
#[derive(Debug)]
pub struct Bridges<'a, T: Real> {
    jumps: Jumps<'a, T>,
    /// That of events.
    rate: T,
    /// I, R, R² and so on, of which so many have been `filled`.
    powers: &'a mut [T],
    filled: usize,
    /// Two vectors.
    work: &'a mut [T],
}

impl<'a, T: Real> Bridges<'a, T> {
    /// The elements that [`new`](Self::new) uses.
    pub const fn room(states: usize) -> usize {
        Jumps::<T>::room(states) + ((states + SPARE_EVENTS) * states + 2) * states
    }

    /// For jumps at `rate(from, to)`, along edges up to the `longest`. `None` if `storage` is too small.
    pub fn new(
        states: usize,
        rate: impl Fn(usize, usize) -> T,
        longest: T,
        storage: &'a mut [T],
    ) -> Option<Self> {
        let (edges, rest) =
            storage.get_mut(..Self::room(states))?.split_at_mut_checked(Jumps::<T>::room(states))?;
        let (work, powers) = rest.split_at_mut_checked(2 * states)?;
        let others = |from: usize| (0..states).filter(move |&to| to != from);
        let leaving = |from: usize| others(from).fold(T::zero(), |sum, to| sum + rate(from, to));
        let fastest = (0..states).fold(T::zero(), |fastest, from| fastest.max(leaving(from)));
        let share = |rate: T| if rate > T::zero() { rate / fastest } else { T::zero() };
        let (identity, chances) = powers.split_at_mut_checked(states * states)?;
        identity.fill(T::zero());
        for from in 0..states {
            put(identity, from * states + from, T::one());
            put(chances, from * states + from, T::one() - share(leaving(from)));
            others(from).for_each(|to| put(chances, from * states + to, share(rate(from, to))));
        }
        Some(Self {
            jumps: Jumps::new(states, rate, longest, edges)?,
            rate: fastest,
            powers,
            filled: 2,
            work,
        })
    }

    /// The same edges, for filtering and for drawing their ends.
    pub fn jumps(&mut self) -> &mut Jumps<'a, T> {
        &mut self.jumps
    }

    /// The rate of events, which is that at which the fastest state is left.
    pub fn event_rate(&self) -> T {
        self.rate
    }

    /// Draws a path of this `length` that begins in `from` and ends in `to`. In the order of time,
    /// `piece` gets each state and how long it lasts. `None` if there is no such path.
    pub fn draw(
        &mut self,
        [mut from, to]: [usize; 2],
        length: T,
        stream: &mut Stream,
        mut piece: impl FnMut(usize, T),
    ) -> Option<()> {
        let expected = self.rate * length;
        if !expected.is_finite() || from.max(to) >= self.jumps.states {
            return None;
        }
        let stretches = (expected / T::of(MOST_EXPECTED)).to_count().checked_add(1)?;
        let (stretch, mut held) = (length / T::from_count(stretches), T::zero());
        for later in (0..stretches).rev() {
            let end = match later {
                0 => to,
                _ => self.draw_between([from, to], [stretch, stretch * T::from_count(later)], stream)?,
            };
            let mut left = stretch;
            for events in (0..self.draw_events([from, end], self.rate * stretch, stream)?).rev() {
                // The first of uniform times.
                let wait = -left * exp_and_growth(stream.uniform::<T>().ln() / T::from_count(events + 1)).1;
                let states = self.jumps.states;
                let [first, rest] = [1, events].map(|power| matrix(self.powers, states, power));
                let weight = |next: usize| at(first, from * states + next) * at(rest, next * states + end);
                let next = stream.weighted_index((0..states).map(weight))?;
                (held, left) = (held + wait, left - wait);
                if next != from {
                    piece(from, held);
                    (from, held) = (next, T::zero());
                }
            }
            held += left;
        }
        piece(to, held);
        Some(())
    }

    /// The state at these distances from the two ends.
    fn draw_between(
        &mut self,
        [from, to]: [usize; 2],
        lengths: [T; 2],
        stream: &mut Stream,
    ) -> Option<usize> {
        self.work.fill(T::zero());
        let (chances, message) = self.work.split_at_mut_checked(self.jumps.states)?;
        put(chances, from, T::one());
        put(message, to, T::one());
        self.jumps.push_forward(chances, lengths[0]);
        self.jumps.pull_back(message, lengths[1]);
        stream.weighted_index(chances.iter().zip(&*message).map(|(&chance, &below)| chance * below))
    }

    /// The number of events between two ends, where without those so many are `expected`.
    fn draw_events(&mut self, [from, to]: [usize; 2], expected: T, stream: &mut Stream) -> Option<usize> {
        let (states, uniform) = (self.jumps.states, stream.uniform::<T>());
        // The chance of none is above exp(-expected), which settles most short edges.
        if from == to && uniform <= T::one() - expected {
            return Some(0);
        }
        let mut sums = [T::zero(); u64::BITS as usize + SPARE_EVENTS];
        let (mut term, mut sum) = (T::one(), T::zero());
        for (events, own) in sums.iter_mut().enumerate().take(states + SPARE_EVENTS) {
            sum += term * at(self.power(events)?, from * states + to);
            *own = sum;
            term *= expected / T::from_count(events + 1);
            if sum + term == sum {
                break;
            }
        }
        sums.iter().position(|&own| own > T::zero() && own >= uniform * sum)
    }

    /// Of R. All lower ones must have been asked for.
    fn power(&mut self, exponent: usize) -> Option<&[T]> {
        let states = self.jumps.states;
        if exponent == self.filled {
            let (lower, own) = self.powers.split_at_mut_checked(exponent * states * states)?;
            let [last, first] = [exponent - 1, 1].map(|power| matrix(lower, states, power));
            multiply_matrices(states, part_mut(own, 0, states * states), last, first);
            self.filled += 1;
        }
        Some(matrix(self.powers, states, exponent))
    }
}
