//! The edges of a character with finitely many states.

mod adjoint;
mod bridges;
mod products;

pub(crate) use adjoint::JumpGradient;
pub use bridges::Bridges;
use products::{at_size, multiply, multiply_matrices};

use crate::math::slices::{at, copy, dot, part, part_mut, put, total};
use crate::math::{Lanes, Real, exp_and_growth};

/// Lengths are written in octal, as fractions of the longest. A larger base would save little on each
/// edge, and its tables would cost a small tree more than that.
const DIGIT_BITS: usize = 3;
/// The largest digit, and the number of matrices at each level.
const TOP_DIGIT: usize = (1 << DIGIT_BITS) - 1;
/// The most digits. Rates that would need more, 10¹¹ jumps on the longest edge, give NaN.
const LEVELS: usize = 14;
/// So many digits fit in a whole number that an `f32` holds exactly.
const SPLIT_OFF: usize = 8;
/// A time is short if the fastest state is expected to jump at most this often in it.
const SHORT: f64 = 1.0 / 64.0;
/// Over a short time, the terms of the series after so many are below rounding.
const LEAST_TERMS: usize = 8;

/// P = exp(tQ) for a matrix Q of rates, as a map of vectors.
///
/// A message is a vector g, and its pull back is Pg. That is a product of the matrices for the
/// digits of t, which are made once, and of Taylor's series for the short time that is left. So
/// even the least chance keeps its digits, and Q need have no eigenvectors.
///
/// ```
/// use rootward_core::bffg::Jumps;
///
/// // From state 0 to state 1 at the rate 2, and never back.
/// let mut storage = [0.0; Jumps::<f64>::room(2)];
/// let rate = |from, _to| if from == 0 { 2.0 } else { 0.0 };
/// let mut jumps = Jumps::new(2, rate, 1.0, &mut storage).unwrap();
/// let mut ends_in_0 = [1.0_f64, 0.0];
/// jumps.pull_back(&mut ends_in_0, 0.5);
/// assert!((ends_in_0[0] - 0.367_879_441_171_442_3).abs() < 1e-14 && ends_in_0[1] == 0.0);
/// ```
#[derive(Debug)]
pub struct Jumps<'a, L: Lanes> {
    states: usize,
    /// The only rate, if there is no `series`.
    rate: L,
    /// The inverse of the longest edge.
    scale: L::Real,
    /// The digits that each lane needs, and the most of those.
    depth: L,
    levels: usize,
    /// The time of a unit in each lane's last digit.
    unit: L,
    /// For each entry of P, transposed, its coefficients as a polynomial in a fraction of that unit.
    series: &'a mut [L],
    /// For each level and each digit but 0, P transposed. A lane that does not need the level has the
    /// identity there, so that it gets the bits that it would have alone.
    tables: &'a mut [L],
    /// Three matrices.
    work: &'a mut [L],
}

/// A length, as digits and a remainder.
#[derive(Clone, Copy)]
struct Digits<L> {
    /// A byte for each digit that is not 0: its place among the tables.
    places: [u8; LEVELS],
    count: usize,
    /// In units of the last digit.
    rest: L,
}

impl<L> Digits<L> {
    #[cfg_attr(optimised, inline(always))]
    fn places(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        part(&self.places, 0, self.count).iter().map(|&place| place.into())
    }
}

/// However short the time, a series has terms enough to pass through every state, and one more.
#[cfg_attr(optimised, inline(always))]
const fn terms(states: usize) -> usize {
    if states < LEAST_TERMS { LEAST_TERMS } else { states + 1 }
}

impl<'a, L: Lanes> Jumps<'a, L> {
    /// The elements that [`new`](Self::new) uses.
    pub const fn room(states: usize) -> usize {
        (3 + terms(states) + LEVELS * TOP_DIGIT) * states * states
    }

    /// Every state jumps to every other at the same `rate`.
    #[cfg_attr(optimised, inline(always))]
    pub fn equal(states: usize, rate: L) -> Self {
        let (scale, depth, unit) = (L::Real::zero(), L::zero(), L::zero());
        Self { states, rate, scale, depth, levels: 0, unit, series: &mut [], tables: &mut [], work: &mut [] }
    }

    /// Jumps at `rate(from, to)`, along edges up to the `longest`. `None` if `storage` is too small.
    #[cfg_attr(optimised, inline(always))]
    pub fn new(
        states: usize,
        rate: impl Fn(usize, usize) -> L,
        longest: L::Real,
        storage: &'a mut [L],
    ) -> Option<Self> {
        let square = states * states;
        let (work, rest) = storage.get_mut(..Self::room(states))?.split_at_mut_checked(3 * square)?;
        let (series, tables) = rest.split_at_mut_checked(terms(states) * square)?;
        let mut fastest = L::zero();
        for from in 0..states {
            let mut leaving = L::zero();
            for to in (0..states).filter(|&to| to != from) {
                put(work, to * states + from, rate(from, to));
                leaving += at(work, to * states + from);
            }
            put(work, from * states + from, -leaving);
            fastest = fastest.max(leaving);
        }
        let (unit, scale) = (L::splat(longest), longest.pseudo_inverse());
        let mut jumps = Self { scale, unit, series, tables, work, ..Self::equal(states, L::zero()) };
        loop {
            let long = L::of(SHORT).below(fastest * jumps.unit);
            if !L::any(long) || jumps.levels == LEVELS {
                jumps.unit = L::select(long, L::splat(L::Real::NAN), jumps.unit);
                break;
            }
            jumps.unit = L::select(long, jumps.unit * L::of(1.0 / (TOP_DIGIT + 1) as f64), jumps.unit);
            jumps.depth = L::select(long, jumps.depth + L::one(), jumps.depth);
            jumps.levels += 1;
        }
        jumps.fill_series()?;
        for level in (0..jumps.levels).rev() {
            jumps.fill_level(level)?;
        }
        Some(jumps)
    }

    /// Turns the message of a child into its message to the parent, at this distance.
    #[cfg_attr(optimised, inline(always))]
    pub fn pull_back(&mut self, message: &mut [L], length: L::Real) {
        self.pull_back_from(message, u64::MAX, length);
    }

    /// The same for a message that is 0 but for the states with a bit in `support`, as that of a tip is.
    #[inline(never)]
    pub(crate) fn pull_back_from(&mut self, message: &mut [L], support: u64, length: L::Real) {
        if self.series.is_empty() {
            return L::vectorize(inlined!(|| self.mix(message, self.kept_and_lost(length))));
        }
        at_size::<L, _>(
            self.states,
            inlined!(|states: usize| {
                let digits = self.digits(length);
                let (mut spare, mut pulled) = (message.get_mut(..states)?, self.work.get_mut(..states)?);
                series(pulled, spare, support, self.series, digits.rest, |_, _| {});
                for place in digits.places() {
                    multiply(spare, pulled, matrix(self.tables, states, place));
                    core::mem::swap(&mut spare, &mut pulled);
                }
                if digits.count.is_multiple_of(2) {
                    copy(spare, pulled);
                }
                Some(())
            }),
        );
    }

    /// Turns the chances of a parent's states into those of its child, at this distance.
    pub fn push_forward(&mut self, chances: &mut [L], length: L::Real) {
        if self.series.is_empty() {
            return self.mix(chances, self.kept_and_lost(length));
        }
        let (states, terms, digits) = (self.states, terms(self.states), self.digits(length));
        let Some((before, row)) = part_mut(self.work, 0, 2 * states).split_at_mut_checked(states) else {
            return;
        };
        for place in digits.places() {
            copy(before, chances);
            for (to, chance) in chances.iter_mut().enumerate() {
                *chance = dot(before, part(matrix(self.tables, states, place), to * states, states));
            }
        }
        copy(before, chances);
        for (to, chance) in chances.iter_mut().enumerate() {
            for (from, entry) in row.iter_mut().enumerate() {
                *entry = polynomial(part(self.series, (to * states + from) * terms, terms), digits.rest);
            }
            *chance = dot(before, row);
        }
    }

    /// With equal rates, the share of a vector that an edge keeps, and that which it spreads evenly.
    #[cfg_attr(optimised, inline(always))]
    fn kept_and_lost(&self, length: L::Real) -> (L, L) {
        let (kept, growth) =
            exp_and_growth(-L::splat(L::Real::from_count(self.states)) * self.rate * L::splat(length));
        (kept, -growth)
    }

    #[cfg_attr(optimised, inline(always))]
    fn mix(&self, vector: &mut [L], (kept, lost): (L, L)) {
        let spread = lost * total(vector) / L::splat(L::Real::from_count(self.states));
        for entry in vector {
            *entry = kept * *entry + spread;
        }
    }

    /// Which lanes have this level.
    #[cfg_attr(optimised, inline(always))]
    fn has(&self, level: usize) -> L::Mask {
        L::splat(L::Real::from_count(level)).below(self.depth)
    }

    #[cfg_attr(optimised, inline(always))]
    fn digits(&self, length: L::Real) -> Digits<L> {
        let mut fraction = length * self.scale;
        let mut digits = Digits { places: [0; LEVELS], count: 0, rest: L::splat(fraction) };
        let mut whole = 0;
        for level in 0..self.levels {
            // Many digits are split off at once, since a conversion takes long to wait for.
            let (later, all) =
                (DIGIT_BITS * (SPLIT_OFF - 1 - level % SPLIT_OFF), 1 << (DIGIT_BITS * SPLIT_OFF));
            if level.is_multiple_of(SPLIT_OFF) {
                fraction *= L::Real::from_count(all);
                whole = fraction.to_count().min(all - 1);
                fraction -= L::Real::from_count(whole);
            }
            let (digit, unit) = (whole >> later & TOP_DIGIT, 1 << later);
            let rest = (L::Real::from_count(whole & (unit - 1)) + fraction) / L::Real::from_count(unit);
            digits.rest = L::select(self.has(level), L::splat(rest), digits.rest);
            put(&mut digits.places, digits.count, (level * TOP_DIGIT + digit).wrapping_sub(1) as u8);
            digits.count += usize::from(digit > 0);
        }
        digits
    }

    /// Makes the series from Q, transposed, which begins the `work`.
    #[cfg_attr(optimised, inline(always))]
    fn fill_series(&mut self) -> Option<()> {
        let (states, square, terms) = (self.states, self.states * self.states, terms(self.states));
        let (generator, rest) = self.work.split_at_mut_checked(square)?;
        let (mut power, mut next) = rest.split_at_mut_checked(square)?;
        for (entry, (own, power)) in generator.iter_mut().zip(&mut *power).enumerate() {
            *own *= self.unit;
            *power = *own;
            put(self.series, entry * terms, L::zero());
        }
        (0..states).for_each(|state| put(self.series, state * (states + 1) * terms, L::one()));
        for term in 1..terms {
            if term > 1 {
                multiply_matrices(states, next, power, generator);
                core::mem::swap(&mut power, &mut next);
            }
            let share = L::splat(L::Real::one() / L::Real::from_count(term));
            for (entry, own) in power.iter_mut().enumerate() {
                *own *= share;
                put(self.series, entry * terms + term, *own);
            }
        }
        Some(())
    }

    /// Makes the matrices of a level. The first comes from those of the next level, or else from the series.
    #[cfg_attr(optimised, inline(always))]
    fn fill_level(&mut self, level: usize) -> Option<()> {
        let (states, square, terms) = (self.states, self.states * self.states, terms(self.states));
        let (has, has_finer) = (self.has(level), self.has(level + 1));
        let (own, finer) =
            self.tables.get_mut(level * TOP_DIGIT * square..)?.split_at_mut_checked(TOP_DIGIT * square)?;
        let first = part_mut(own, 0, square);
        if level + 1 < self.levels {
            multiply_matrices(states, first, matrix(finer, states, TOP_DIGIT - 1), matrix(finer, states, 0));
        }
        for from in 0..states {
            let mut sum = L::zero();
            for to in 0..states {
                let entry = to * states + from;
                let coefficients = part(self.series, entry * terms, terms);
                let last = L::select(has, polynomial(coefficients, L::one()), at(coefficients, 0));
                put(first, entry, L::select(has_finer, at(first, entry), last));
                sum += at(first, entry);
            }
            // Rounding must not compound, as it would if a sum of chances were raised to power after power.
            let inverse = L::one() / sum;
            for to in 0..states {
                put(first, to * states + from, at(first, to * states + from) * inverse);
            }
        }
        for place in 1..TOP_DIGIT {
            let (earlier, next) = own.split_at_mut_checked(place * square)?;
            multiply_matrices(states, next, matrix(earlier, states, place - 1), matrix(earlier, states, 0));
        }
        Some(())
    }
}

/// One of many `matrices`.
#[cfg_attr(optimised, inline(always))]
fn matrix<L>(matrices: &[L], states: usize, place: usize) -> &[L] {
    part(matrices, place * states * states, states * states)
}

/// The states that have a bit in `support`.
#[cfg_attr(optimised, inline(always))]
fn members(support: u64, states: usize) -> impl Iterator<Item = usize> {
    let mut left = support;
    core::iter::from_fn(inlined!(move || {
        let state = left.trailing_zeros() as usize;
        left &= left.wrapping_sub(1);
        (state < states).then_some(state)
    }))
}

/// `pulled` = P `message`, over the `rest` of a length. `keep` sees each entry of P that is used.
#[cfg_attr(optimised, inline(always))]
fn series<L: Lanes>(
    pulled: &mut [L],
    message: &[L],
    support: u64,
    coefficients: &[L],
    rest: L,
    mut keep: impl FnMut(usize, L),
) {
    let (states, terms) = (pulled.len(), terms(pulled.len()));
    pulled.fill(L::zero());
    for to in members(support, states) {
        let Some(row) = coefficients.get(to * states * terms..).and_then(|rest| rest.get(..states * terms))
        else {
            return;
        };
        let below = at(message, to);
        for (from, sum) in pulled.iter_mut().enumerate() {
            let chance = polynomial(part(row, from * terms, terms), rest);
            keep(to * states + from, chance);
            *sum += chance * below;
        }
    }
}

#[cfg_attr(optimised, inline(always))]
fn polynomial<L: Lanes>(coefficients: &[L], x: L) -> L {
    let Some((first, later)) = coefficients.split_first_chunk::<LEAST_TERMS>() else {
        return L::splat(L::Real::NAN);
    };
    // In pairs of terms that do not wait for each other.
    let (square, fourth) = (x * x, (x * x) * (x * x));
    let low = (first[0] + x * first[1]) + square * (first[2] + x * first[3]);
    let mut high = (first[4] + x * first[5]) + square * (first[6] + x * first[7]);
    let mut power = fourth;
    for &coefficient in later {
        high += power * coefficient;
        power *= x;
    }
    low + fourth * high
}
