//! A character with finitely many states, which jumps among them along a tree: the Mk model.

mod format;
mod gradient;
mod root;

pub(super) use format::CharacterRecord;
pub use root::Root;

use crate::bffg::Jumps;
use crate::infer::LaneDensity;
use crate::math::slices::{at, copy, dot, part_mut, scale, total};
use crate::math::{Lanes, Product, Real, Sum, exp_and_growth};
use crate::tree::{Branch, Merge, Plan, Prune};
use crate::{Error, Result};

/// Which jumps have rates of their own.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Rates {
    /// None: there is one rate.
    Equal = 0,
    /// Each pair of states, for both directions.
    Symmetric = 1,
    /// Each jump.
    All = 2,
}

/// A character. Its values are its rates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct CharacterModel {
    /// Which rates there are.
    pub rates: Rates,
    /// The number of states, from 2 to [`MOST_STATES`](Self::MOST_STATES).
    pub states: u8,
    /// Their chances at the root.
    pub root: Root,
}

/// Observations of a character, arranged for pruning. With none, the likelihood is 1.
#[derive(Clone, Copy, Debug)]
pub struct CharacterData<'a, T> {
    /// How they are joined.
    pub plan: Plan<'a, T>,
    /// For each in the order of the plan, a bit for every state that it may be.
    pub sets: &'a [u64],
}

/// The log-likelihood of a [`CharacterModel`]'s rates.
#[derive(Clone, Copy, Debug)]
pub struct CharacterLikelihood<'a, T> {
    model: CharacterModel,
    data: CharacterData<'a, T>,
    slots: usize,
    longest: T,
}

impl CharacterModel {
    /// The most states: as many as there are codons.
    pub const MOST_STATES: usize = 64;

    pub(super) fn is_supported(self) -> bool {
        (2..=Self::MOST_STATES).contains(&self.states.into())
    }

    /// How many rates there are.
    #[cfg_attr(optimised, inline(always))]
    pub fn values(self) -> usize {
        let states = usize::from(self.states);
        match self.rates {
            Rates::Equal => 1,
            Rates::Symmetric => states * states.saturating_sub(1) / 2,
            Rates::All => states * states.saturating_sub(1),
        }
    }

    /// Which of them belongs to the jump between two different states. They lie row by row.
    #[cfg_attr(optimised, inline(always))]
    pub fn index(self, from: usize, to: usize) -> usize {
        let (states, early, late) = (usize::from(self.states), from.min(to), from.max(to));
        match self.rates {
            Rates::Equal => 0,
            Rates::Symmetric => (early * states + late).wrapping_sub((early + 1) * (early + 2) / 2),
            Rates::All => from * states + to - from - usize::from(to > from),
        }
    }

    /// The rate of the jump between two different states, at these `values`.
    #[cfg_attr(optimised, inline(always))]
    pub fn rate<L: Lanes>(self, values: &[L], from: usize, to: usize) -> L {
        at(values, self.index(from, to))
    }

    /// The elements that [`jumps`](Self::jumps) uses.
    pub fn room(self) -> usize {
        if self.rates == Rates::Equal { 0 } else { Jumps::<f32>::room(self.states.into()) }
    }

    /// Its edges at these `values`, up to the `longest`. `None` if `storage` is too small.
    #[cfg_attr(optimised, inline(always))]
    pub fn jumps<'s, L: Lanes>(
        self,
        values: &[L],
        longest: L::Real,
        storage: &'s mut [L],
    ) -> Option<Jumps<'s, L>> {
        if self.rates == Rates::Equal {
            return Some(Jumps::equal(self.states.into(), at(values, 0)));
        }
        Jumps::new(self.states.into(), inlined!(|from, to| self.rate(values, from, to)), longest, storage)
    }
}

impl<'a, T: Real> CharacterLikelihood<'a, T> {
    /// The likelihood of `data`, if they suit the model.
    pub fn new(model: CharacterModel, data: CharacterData<'a, T>) -> Result<Self> {
        let Plan { merges, times, stem } = data.plan;
        Error::unless_length(data.sets.len().saturating_sub(1), merges.len())?;
        Error::unless_length(merges.len(), times.len())?;
        if !model.is_supported() {
            return Err(Error::Unsupported);
        }
        let longest = times.iter().fold(stem, |longest, &[left, right, _]| longest.max(left).max(right));
        Ok(Self { model, data, slots: Merge::slots(merges), longest })
    }

    /// The log-likelihood, the edges, and the message at the root. While `kept` has room, it gets the
    /// message of each merge, from its end on, so that the way down reads them in the order that caches foresee.
    #[inline(never)]
    fn prune<'s, L: Lanes<Real = T>>(
        &self,
        values: &[L],
        scratch: &'s mut [L],
        kept: &mut [L],
    ) -> Option<(L, Jumps<'s, L>, &'s mut [L])> {
        let states = usize::from(self.model.states);
        let (sides, rest) = scratch.split_at_mut_checked(2 * states)?;
        let (slots, rest) = rest.split_at_mut_checked(self.slots * states)?;
        let (for_root, storage) = rest.split_at_mut_checked(self.model.root_room())?;
        L::vectorize(inlined!(move || {
            let jumps = self.model.jumps(values, self.longest, storage)?;
            let (sets, scales, log_scales) = (self.data.sets, Product::new(), Sum::new());
            let mut pruner =
                Pruner { jumps, states, sets, sides, slots, in_logs: 0, turn: 0, scales, log_scales, kept };
            let top = self.data.plan.prune(&mut pruner)?;
            pruner.leave_logs(top);
            let (first, second) = pruner.sides.split_at_mut_checked(states)?;
            let (top, chances) = if top.place == 0 { (first, second) } else { (second, first) };
            let mean = if self.model.root_in_effect() == Root::Uniform {
                total(top) / L::splat(T::from_count(states))
            } else {
                copy(chances, top);
                self.model.root_chances(values, chances, for_root);
                dot(chances, top)
            };
            Some((pruner.log_scales.plus(mean.map(Real::ln) + pruner.scales.ln()), pruner.jumps, top))
        }))
    }
}

impl<T: Real> LaneDensity<T> for CharacterLikelihood<'_, T> {
    fn dimension(&self) -> usize {
        self.model.values()
    }

    fn scratch(&self) -> usize {
        (2 + self.slots) * usize::from(self.model.states) + self.model.root_room() + self.model.room()
    }

    #[cfg_attr(optimised, inline(always))]
    fn log_density<L: Lanes<Real = T>>(&self, values: &[L], scratch: &mut [L]) -> L {
        let density = if self.data.sets.is_empty() {
            L::zero()
        } else {
            self.prune(values, scratch, &mut []).map_or(L::splat(T::NAN), |(density, ..)| density)
        };
        unless_negative(values, density)
    }

    fn gradient_scratch(&self) -> Option<usize> {
        Some(self.descent_room())
    }

    #[cfg_attr(optimised, inline(always))]
    fn gradient<L: Lanes<Real = T>>(&self, values: &[L], gradient: &mut [L], scratch: &mut [L]) -> Option<L> {
        gradient.fill(L::zero());
        let density =
            if self.data.sets.is_empty() { L::zero() } else { self.descend(values, gradient, scratch)? };
        Some(unless_negative(values, density))
    }
}

#[cfg_attr(optimised, inline(always))]
fn unless_negative<L: Lanes>(rates: &[L], mut density: L) -> L {
    for &rate in rates {
        density = L::select(rate.below(L::zero()), L::splat(L::Real::NAN), density);
    }
    density
}

/// Writes the message of an observation that may be any state of `set`.
#[cfg_attr(optimised, inline(always))]
fn indicate<L: Lanes>(message: &mut [L], set: u64) {
    for (state, entry) in message.iter_mut().enumerate() {
        *entry = L::splat(L::Real::from_count((set.wrapping_shr(state as u32) & 1) as usize));
    }
}

struct Pruner<'a, 'd, L: Lanes> {
    kept: &'d mut [L],
    jumps: Jumps<'a, L>,
    states: usize,
    sets: &'d [u64],
    /// Two messages, which are filled in turn.
    sides: &'a mut [L],
    turn: usize,
    slots: &'a mut [L],
    /// A bit for each slot that holds logarithms.
    in_logs: u64,
    /// What has been divided out of the messages.
    scales: Product<L>,
    log_scales: Sum<L>,
}

/// A message in [`Pruner::sides`].
///
/// Within a polytomy it is held in logarithms. Rescaling is not enough there: a run of like tips
/// would take the other states to 0, though later tips may favour them just as much.
#[derive(Clone, Copy)]
struct Side {
    place: usize,
    in_logs: bool,
}

impl<L: Lanes> Pruner<'_, '_, L> {
    #[cfg_attr(optimised, inline(always))]
    fn next_side(&mut self, in_logs: bool) -> Side {
        self.turn = self.states - self.turn;
        Side { place: self.turn, in_logs }
    }

    #[cfg_attr(optimised, inline(always))]
    fn leave_logs(&mut self, side: Side) {
        if side.in_logs {
            let (message, mut top) =
                (part_mut(self.sides, side.place, self.states), L::splat(-L::Real::INFINITY));
            for &entry in &*message {
                top = top.max(entry);
            }
            for entry in message {
                *entry = exp_and_growth(*entry - top).0;
            }
            self.log_scales.add(top);
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn enter_logs(&mut self, side: Side) -> Side {
        for entry in part_mut(self.sides, side.place, if side.in_logs { 0 } else { self.states }) {
            *entry = entry.map(Real::ln);
        }
        Side { in_logs: true, ..side }
    }
}

impl<L: Lanes> Prune<L::Real> for Pruner<'_, '_, L> {
    type Message = Side;

    #[cfg_attr(optimised, inline(always))]
    fn observation(&mut self, branch: Branch<L::Real>) -> Option<Side> {
        let (set, side) = (*self.sets.split_off_first()?, self.next_side(false));
        let message = part_mut(self.sides, side.place, self.states);
        indicate(message, set);
        if branch.length > L::Real::zero() {
            self.jumps.pull_back_from(message, set, branch.length);
        }
        Some(side)
    }

    #[cfg_attr(optimised, inline(always))]
    fn subtree(&mut self, slot: usize, branch: Branch<L::Real>) -> Option<Side> {
        let side = self.next_side(self.in_logs.checked_shr(slot as u32)? & 1 == 1);
        copy(part_mut(self.sides, side.place, self.states), self.slots.get(slot * self.states..)?);
        let kept = self.kept.split_off_mut(self.kept.len().saturating_sub(self.states)..).unwrap_or_default();
        if !(branch.length > L::Real::zero()) {
            return Some(self.enter_logs(side));
        }
        self.leave_logs(side);
        let message = part_mut(self.sides, side.place, self.states);
        copy(kept, message);
        self.jumps.pull_back(message, branch.length);
        Some(Side { in_logs: false, ..side })
    }

    #[cfg_attr(optimised, inline(always))]
    fn merge(&mut self, left: Side, right: Side, slot: usize) -> Option<()> {
        let (bit, in_logs) = (1_u64.checked_shl(slot as u32)?, left.in_logs || right.in_logs);
        self.in_logs = if in_logs { self.in_logs | bit } else { self.in_logs & !bit };
        if in_logs {
            self.enter_logs(left);
            self.enter_logs(right);
        }
        let fused = part_mut(self.slots, slot * self.states, self.states);
        for (state, entry) in fused.iter_mut().enumerate() {
            let (one, other) = (at(self.sides, left.place + state), at(self.sides, right.place + state));
            *entry = if in_logs { one + other } else { one * other };
        }
        if !in_logs {
            // Data that are impossible leave NaN here, and so at the root.
            let size = total(fused);
            scale(fused, L::one() / size);
            self.scales.times(size);
        }
        Some(())
    }
}
