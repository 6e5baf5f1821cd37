//! The derivatives of a character's log-likelihood by its rates.

use super::products::{at_size, multiply, undo_multiply, undo_multiply_matrices};
use super::{Jumps, LEAST_TERMS, LEVELS, TOP_DIGIT, matrix, members, series, terms};
use crate::Arena;
use crate::math::slices::{add_scaled, at, copy, dot, part_mut, put, total};
use crate::math::{Lanes, Real};

/// Gathers the derivatives along the edges of a tree, from the root down.
pub(crate) struct JumpGradient<'a, L: Lanes> {
    jumps: Jumps<'a, L>,
    /// By the one rate, or else by each element of the series and of the tables.
    by_rate: L,
    by_series: &'a mut [L],
    by_tables: &'a mut [L],
    /// The vectors that a pull back has made, in turn.
    trail: &'a mut [L],
}

impl<'a, L: Lanes> JumpGradient<'a, L> {
    pub(crate) fn room(states: usize, equal: bool) -> usize {
        if equal { states } else { ((terms(states) + LEVELS * TOP_DIGIT) * states + LEVELS + 1) * states }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn new(jumps: Jumps<'a, L>, storage: &'a mut [L]) -> Option<Self> {
        let mut arena = Arena::new(storage);
        let by_series = arena.take(jumps.series.len()).ok()?;
        let by_tables = arena.take(jumps.levels * TOP_DIGIT * jumps.states * jumps.states).ok()?;
        by_series.fill(L::zero());
        by_tables.fill(L::zero());
        Some(Self { jumps, by_rate: L::zero(), by_series, by_tables, trail: arena.rest() })
    }

    /// Adds an edge of this `length` whose child has `message`, which is 0 outside `support`, and
    /// turns the `posterior` of the parent's state into the child's.
    #[inline(never)]
    pub(crate) fn descend(&mut self, posterior: &mut [L], message: &[L], support: u64, length: L::Real) {
        if self.jumps.series.is_empty() {
            return L::vectorize(inlined!(|| self.descend_equal(posterior, message, length)));
        }
        at_size::<L, _>(
            self.jumps.states,
            inlined!(|states: usize| {
                self.descend_unequal(posterior.get_mut(..states)?, message.get(..states)?, support, length)
            }),
        );
    }

    #[cfg_attr(optimised, inline(always))]
    fn descend_equal(&mut self, posterior: &mut [L], message: &[L], length: L::Real) {
        let (shares, pulled) = (self.jumps.kept_and_lost(length), part_mut(self.trail, 0, message.len()));
        copy(pulled, message);
        self.jumps.mix(pulled, shares);
        let (predicted, states) = (predict(posterior, pulled), L::splat(L::Real::from_count(message.len())));
        let change = total(predicted) * total(message) - states * dot(predicted, message);
        self.by_rate += L::splat(length) * shares.0 * change;
        self.jumps.mix(predicted, shares);
        for (own, &below) in predicted.iter_mut().zip(message) {
            *own *= below;
        }
    }

    #[cfg_attr(optimised, inline(always))]
    fn descend_unequal(
        &mut self,
        posterior: &mut [L],
        message: &[L],
        support: u64,
        length: L::Real,
    ) -> Option<()> {
        let (states, terms, digits) = (message.len(), terms(message.len()), self.jumps.digits(length));
        let (chances, rest) = self.jumps.work.split_at_mut_checked(states * states)?;
        let (mut adjoint, mut spare) = rest.get_mut(..2 * states)?.split_at_mut_checked(states)?;
        let keep = inlined!(|entry, chance| put(chances, entry, chance));
        series(self.trail.get_mut(..states)?, message, support, self.jumps.series, digits.rest, keep);
        for (step, place) in digits.places().enumerate() {
            let (before, after) = self.trail.get_mut(step * states..)?.split_at_mut_checked(states)?;
            multiply(after.get_mut(..states)?, before, matrix(self.jumps.tables, states, place));
        }
        copy(adjoint, posterior);
        predict(adjoint, self.trail.get(digits.count * states..)?.get(..states)?);
        for (step, place) in digits.places().enumerate().rev() {
            let (table, before) =
                (matrix(self.jumps.tables, states, place), self.trail.get(step * states..)?.get(..states)?);
            let by_table = self.by_tables.get_mut(place * states * states..)?;
            undo_multiply(adjoint, before, table, by_table, inlined!(|state, sum| put(spare, state, sum)));
            core::mem::swap(&mut adjoint, &mut spare);
        }

        let (mut powers, mut power) = ([L::zero(); LEAST_TERMS - 1], L::one());
        for own in &mut powers {
            power *= digits.rest;
            *own = power;
        }
        for to in members(support, states) {
            let (below, mut predicted) = (at(message, to), L::zero());
            let by_row = self.by_series.get_mut(to * states * terms..)?.get_mut(..states * terms)?;
            for (from, (&own, &chance)) in
                adjoint.iter().zip(chances.get(to * states..)?.get(..states)?).enumerate()
            {
                predicted += own * chance;
                // The first term is a constant.
                let by_terms = part_mut(by_row, from * terms + 1, terms - 1);
                let (first, later) = by_terms.split_first_chunk_mut::<{ LEAST_TERMS - 1 }>()?;
                add_scaled(first, own * below, &powers);
                let mut by_later = own * below * power;
                for sum in later {
                    by_later *= digits.rest;
                    *sum += by_later;
                }
            }
            put(posterior, to, predicted * below);
        }
        Some(())
    }

    /// Hands `receive` the derivative by the rate of each jump; or once, by the one rate.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn finish(mut self, mut receive: impl FnMut(usize, usize, L)) -> Option<()> {
        if self.jumps.series.is_empty() {
            receive(0, 1, self.by_rate);
            return Some(());
        }
        for level in 0..self.jumps.levels {
            self.undo_level(level)?;
        }
        let (states, unit) = (self.jumps.states, self.jumps.unit);
        let by_generator = self.undo_series()?;
        for from in 0..states {
            for to in (0..states).filter(|&to| to != from) {
                receive(
                    from,
                    to,
                    unit * (at(by_generator, to * states + from) - at(by_generator, from * states + from)),
                );
            }
        }
        Some(())
    }

    /// Passes the derivatives by the matrices of a level on to the next level, or else to the series.
    #[cfg_attr(optimised, inline(always))]
    fn undo_level(&mut self, level: usize) -> Option<()> {
        let (states, terms, has_finer) =
            (self.jumps.states, terms(self.jumps.states), self.jumps.has(level + 1));
        let (square, has, row) = (states * states, self.jumps.has(level), part_mut(self.trail, 0, states));
        let tables = self.jumps.tables.get(level * TOP_DIGIT * square..)?;
        let (by_first, rest) =
            self.by_tables.get_mut(level * TOP_DIGIT * square..)?.split_at_mut_checked(square)?;
        // What the next larger power has passed on, which the level before has left in the `work`.
        let carried = part_mut(self.jumps.work, 0, square);
        if level == 0 {
            carried.fill(L::zero());
        }
        for place in (0..TOP_DIGIT - 1).rev() {
            add_scaled(carried, L::one(), matrix(rest, states, place));
            undo_multiply_matrices(
                carried,
                [matrix(tables, states, place), matrix(tables, states, 0)],
                by_first,
                row,
            );
        }
        for (entry, (carried, &own)) in carried.iter_mut().zip(&*by_first).enumerate() {
            let whole = L::select(has, *carried + own, L::zero());
            *carried = L::select(has_finer, whole, L::zero());
            for sum in part_mut(self.by_series, entry * terms, terms) {
                *sum += L::select(has_finer, L::zero(), whole);
            }
        }
        if level + 1 < self.jumps.levels {
            let factors = [matrix(tables, states, 2 * TOP_DIGIT - 1), matrix(tables, states, TOP_DIGIT)];
            undo_multiply_matrices(carried, factors, part_mut(rest, (TOP_DIGIT - 1) * square, square), row);
        }
        Some(())
    }

    /// The derivatives by Q, transposed and times the unit, which is the second term of the series.
    #[cfg_attr(optimised, inline(always))]
    fn undo_series(&mut self) -> Option<&[L]> {
        let (states, terms) = (self.jumps.states, terms(self.jumps.states));
        let (square, row) = (states * states, part_mut(self.trail, 0, states));
        let (by_power, rest) = self.jumps.work.split_at_mut_checked(square)?;
        let (by_generator, _) = rest.split_at_mut_checked(square)?;
        // The tables have done their work.
        let (generator, power) = self.jumps.tables.get_mut(..2 * square)?.split_at_mut_checked(square)?;
        for (entry, own) in generator.iter_mut().enumerate() {
            *own = at(self.jumps.series, entry * terms + 1);
        }
        by_power.fill(L::zero());
        by_generator.fill(L::zero());
        for term in (1..terms).rev() {
            let share = L::splat(L::Real::one() / L::Real::from_count(term));
            for (entry, (by_power, power)) in by_power.iter_mut().zip(&mut *power).enumerate() {
                *by_power = share * (*by_power + at(self.by_series, entry * terms + term));
                *power = at(self.jumps.series, entry * terms + term - 1);
            }
            undo_multiply_matrices(by_power, [power, generator], by_generator, row);
        }
        Some(by_generator)
    }
}

/// The prediction of a state from all data but those of one child, since the `posterior` is that times
/// the child's `pulled` message.
#[cfg_attr(optimised, inline(always))]
fn predict<'v, L: Lanes>(posterior: &'v mut [L], pulled: &[L]) -> &'v mut [L] {
    for (own, pulled) in posterior.iter_mut().zip(pulled) {
        *own *= pulled.pseudo_inverse();
    }
    posterior
}
