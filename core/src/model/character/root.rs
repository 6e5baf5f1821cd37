//! The chances of a character's states at the root.

use super::{CharacterModel, Rates};
use crate::math::slices::{add_scaled, at, copy, dot, part, part_mut, put, scale, total};
use crate::math::{Lanes, Real};

/// The chances of the states at the root.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Root {
    /// All the same.
    #[default]
    Uniform = 0,
    /// Those that the rates lead to in the long run. They are NaN if that depends on the start.
    Stationary = 1,
    /// In proportion to the likelihood of the data given each (FitzJohn, Maddison and Otto, 2009).
    FitzJohn = 2,
}

impl CharacterModel {
    /// Rates that are the same both ways have the uniform distribution as a stationary one.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn root_in_effect(self) -> Root {
        if self.root == Root::Stationary && self.rates != Rates::All { Root::Uniform } else { self.root }
    }

    /// The scratch of [`root_chances`](Self::root_chances).
    pub fn root_room(self) -> usize {
        let states = usize::from(self.states);
        if self.root_in_effect() == Root::Stationary { states * states } else { 0 }
    }

    /// Turns the message at the root, which is the likelihood given each state, into the `chances`
    /// of those states at these `values`.
    #[inline(never)]
    pub fn root_chances<L: Lanes>(self, values: &[L], chances: &mut [L], scratch: &mut [L]) {
        L::vectorize(inlined!(|| match self.root_in_effect() {
            Root::Uniform => chances.fill(L::one() / L::splat(L::Real::from_count(chances.len()))),
            Root::FitzJohn => scale(chances, L::one() / total(chances)),
            Root::Stationary => {
                let states = chances.len();
                self.fill_rates(values, scratch, 0);
                censor(scratch, states);
                chances.fill(L::one());
                // Each state in turn is put in balance with those before it.
                for state in 1..states {
                    let mut arriving = L::zero();
                    for from in 0..state {
                        arriving += at(chances, from) * at(scratch, from * states + state);
                    }
                    let leaving = at(scratch, state * states + state);
                    scale(part_mut(chances, 0, state), leaving / (arriving + leaving));
                    put(chances, state, arriving / (arriving + leaving));
                }
            }
        }));
    }

    /// Turns the `message` at the root into the derivatives of the log-likelihood by its logarithms, and
    /// adds to `gradient` those through the `chances`. A stationary root needs (states + 2)² of `scratch`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn descend_root<L: Lanes>(
        self,
        values: &[L],
        [message, chances]: [&mut [L]; 2],
        gradient: &mut [L],
        scratch: &mut [L],
    ) -> Option<()> {
        let root = self.root_in_effect();
        if root == Root::Uniform {
            scale(message, L::one() / total(message));
            return Some(());
        }
        copy(chances, message);
        self.root_chances(values, chances, scratch);
        scale(message, L::one() / dot(chances, message));
        if root == Root::Stationary {
            self.add_stationary_gradient(values, chances, message, gradient, scratch)?;
        }
        for (own, &chance) in message.iter_mut().zip(&*chances) {
            *own = chance * if root == Root::FitzJohn { *own + *own - L::one() } else { *own };
        }
        Some(())
    }

    /// The derivative of π·g by the rate from i to j is π(i) (h(j) - h(i)), where Qh = π·g - g. Here π·g is 1.
    #[cfg_attr(optimised, inline(always))]
    fn add_stationary_gradient<L: Lanes>(
        self,
        values: &[L],
        chances: &[L],
        message: &[L],
        gradient: &mut [L],
        scratch: &mut [L],
    ) -> Option<()> {
        // Every state leads to the likeliest. That gets h = 0, by leading only to a new first state.
        let (states, size) = (chances.len(), chances.len() + 1);
        let (potential, matrix) = scratch.get_mut(..size + size * size)?.split_at_mut_checked(size)?;
        self.fill_rates(values, matrix, 1);
        let mut greatest = L::zero();
        for &chance in chances {
            greatest = greatest.max(chance);
        }
        put(potential, 0, L::zero());
        for state in 0..states {
            let (is_likeliest, row) =
                (at(chances, state).equals(greatest), part_mut(matrix, (state + 1) * size, size));
            greatest = L::select(is_likeliest, -L::one(), greatest);
            scale(row, L::select(is_likeliest, L::zero(), L::one()));
            put(row, 0, L::select(is_likeliest, L::one(), L::zero()));
            put(potential, state + 1, L::select(is_likeliest, L::zero(), at(message, state) - L::one()));
        }
        censor(matrix, size);
        for state in (1..size).rev() {
            let own = at(potential, state) / at(matrix, state * size + state);
            put(potential, state, own);
            for from in 1..state {
                put(potential, from, at(potential, from) + at(matrix, from * size + state) * own);
            }
        }
        for state in 1..size {
            put(potential, state, at(potential, state) + dot(part(matrix, state * size, state), potential));
        }
        for from in 0..states {
            for to in (0..states).filter(|&to| to != from) {
                let (index, rise) = (self.index(from, to), at(potential, to + 1) - at(potential, from + 1));
                put(gradient, index, at(gradient, index) + at(chances, from) * rise);
            }
        }
        Some(())
    }

    /// Writes the `matrix` of rates, with 0 on its diagonal, after so many `extra` states that have none.
    #[cfg_attr(optimised, inline(always))]
    fn fill_rates<L: Lanes>(self, values: &[L], matrix: &mut [L], extra: usize) {
        let size = usize::from(self.states) + extra;
        let mut rates = values.iter();
        for from in 0..size {
            for to in 0..size {
                let rate = if from == to || from.min(to) < extra { None } else { rates.next() };
                put(matrix, from * size + to, rate.copied().unwrap_or(L::zero()));
            }
        }
    }
}

/// Takes the states out of a `matrix` of rates from the last on, as Grassmann, Taksar and Heyman (1985) do,
/// with no subtraction. Among itself and the earlier states, each is left with the rates into it above the
/// diagonal, the rate of leaving on the diagonal, and the chances of where it goes before that.
#[inline(never)]
fn censor<L: Lanes>(matrix: &mut [L], size: usize) {
    L::vectorize(inlined!(|| {
        for state in (1..size).rev() {
            let (earlier, row) = matrix.split_at_mut_checked(state * size)?;
            let (exits, rest) = row.split_at_mut_checked(state)?;
            let leaving = total(exits);
            put(rest, 0, leaving);
            scale(exits, leaving.pseudo_inverse());
            // A state that is never left is the limit of one that is seldom left, for the first.
            put(exits, 0, L::select(leaving.equals(L::zero()), L::one(), at(exits, 0)));
            for from in 0..state {
                let arriving = at(earlier, from * size + state);
                add_scaled(part_mut(earlier, from * size, state), arriving, exits);
            }
        }
        Some(())
    }));
}
