//! The likelihood of the data below a node, in a square-root form.

use nalgebra::{SMatrix, SVector};

use super::{Evidence, Gaussian, Transition};
use crate::math::small::At;
use crate::math::{Lanes, Real, small};

/// What is known of the coefficients. It depends on the data alone, so all lanes share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// Each row picks one coordinate.
    Selection = 0,
    /// Each row has the pivot 1, and is 0 at the coordinates that have no row.
    Unit = 1,
    /// Coordinates have been mixed, and a pivot may be anything, even 0.
    Mixed = 2,
}

/// A function g(x) of a node's state, held as up to `D` independent readings of it.
///
/// Row i says that `values[i]` is a·x plus normal noise of `variances[i]`, where a is 0 before its
/// pivot i. A coordinate that nothing is known of has no row, and one that is known exactly has
/// variance 0. No large terms cancel, so data far from zero lose nothing. `D` is at most 32.
///
/// A state may have `C` columns that evolve independently but alike, as the axes of landmarks do.
/// They share all but their values.
///
/// ```
/// use rootward_core::bffg::{Evidence, Message, Transition};
/// use rootward_core::nalgebra::{Matrix2, Vector2};
///
/// // One trait is observed exactly, the other is missing.
/// let mut message = Message::exact(&Vector2::new(1.5, f64::NAN));
/// message.pull_back(&Transition::noise(Matrix2::new(2.0, 0.5, 0.5, 1.0)));
/// let view = message.canonical().unwrap();
/// assert_eq!((view.f, view.h), (Vector2::new(0.75, 0.0), Matrix2::new(0.5, 0.0, 0.0, 0.0)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message<L: Lanes, const D: usize, const C: usize = 1> {
    rows: [Row<L, D, C>; D],
    /// One bit for each row that is in use.
    present: u32,
    form: Form,
    /// Whether a [`LinearTree`](super::LinearTree) has filtered it.
    pub(super) is_filtered: bool,
}

/// One reading: each of `values` is `coefficients`·x plus noise of this `variance`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Row<L: Lanes, const D: usize, const C: usize> {
    pub(super) coefficients: SVector<L, D>,
    pub(super) values: [L; C],
    pub(super) variance: L,
}

/// A message as exp(c + F'x - x'Hx/2).
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Canonical<T: Real, const D: usize> {
    /// The constant, without what has gone into the [`Evidence`].
    pub c: T,
    /// The linear term.
    pub f: SVector<T, D>,
    /// The precision.
    pub h: SMatrix<T, D, D>,
}

impl<L: Lanes, const D: usize, const C: usize> Row<L, D, C> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn empty() -> Self {
        Self { coefficients: small::zeros(), values: [L::zero(); C], variance: L::zero() }
    }

    /// The coefficients from `start` on, times those of `vector`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn dot(&self, start: usize, vector: impl Fn(usize) -> L) -> L {
        let mut sum = self.coefficients[start] * vector(start);
        for j in start + 1..D {
            sum += self.coefficients[j] * vector(j);
        }
        sum
    }

    /// By how much one value exceeds what that column of `state` makes it, for the pivot `start`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn residual(&self, start: usize, state: &SMatrix<L, D, C>, column: usize) -> L {
        self.values[column] - self.dot(start, inlined!(|j| state[At(j, column)]))
    }

    /// Adds `factor` times `other`, in the values and in the coefficients from `start` on.
    #[cfg_attr(optimised, inline(always))]
    fn add(&mut self, factor: L, other: &Self, start: usize) {
        for j in start..D {
            self.coefficients[j] += factor * other.coefficients[j];
        }
        for column in 0..C {
            self.values[column] += factor * other.values[column];
        }
    }

    /// Swaps the rows in the lanes where `other` says more of coordinate `j`, which keeps all that
    /// follows well scaled. Returns the multiple of this row that cancels `other` at `j`.
    #[cfg_attr(optimised, inline(always))]
    fn pivot(&mut self, other: &mut Self, j: usize) -> L {
        let (mine, theirs) = (self.coefficients[j], other.coefficients[j]);
        let (ratio, reverse) = (theirs / mine, mine / theirs);
        let stay = (ratio * ratio * self.variance).at_most(other.variance);
        for k in j..D {
            swap_unless(stay, &mut self.coefficients[k], &mut other.coefficients[k]);
        }
        for column in 0..C {
            swap_unless(stay, &mut self.values[column], &mut other.values[column]);
        }
        swap_unless(stay, &mut self.variance, &mut other.variance);
        L::select(theirs.equals(L::zero()), L::zero(), L::select(stay, ratio, reverse))
    }

    /// A Kalman update of this row by `other`, which becomes their residual, free of coordinate `j`.
    #[cfg_attr(optimised, inline(always))]
    fn eliminate(&mut self, other: &mut Self, j: usize, form: Form) {
        let ratio = if form == Form::Mixed { self.pivot(other, j) } else { other.coefficients[j] };
        let shared = ratio * self.variance;
        let total = other.variance + ratio * shared;
        let inverse = total.pseudo_inverse();
        other.add(-ratio, self, j + 1);
        other.coefficients[j] = L::zero();
        self.add(shared * inverse, other, j + 1);
        self.variance *= L::select(total.equals(L::zero()), L::one(), other.variance * inverse);
        other.variance = total;
    }
}

#[cfg_attr(optimised, inline(always))]
pub(crate) fn swap_unless<L: Lanes>(stay: L::Mask, first: &mut L, second: &mut L) {
    (*first, *second) = (L::select(stay, *first, *second), L::select(stay, *second, *first));
}

impl<L: Lanes, const D: usize, const C: usize> Message<L, D, C> {
    /// How many elements [`store`](Self::store) writes at most.
    pub const WIDTH: usize = Self::HEAD + D * Self::STRIDE;
    /// The elements that say which rows there are: an `f32` holds 16 such bits, and the form.
    const HEAD: usize = D.div_ceil(16);
    const STRIDE: usize = D + C + 1;

    /// The message of no data: g(x) = 1.
    #[cfg_attr(optimised, inline(always))]
    pub fn unknown() -> Self {
        const { assert!(D <= 32, "a message has at most 32 coordinates") };
        Self { rows: [Row::empty(); D], present: 0, form: Form::Selection, is_filtered: false }
    }

    /// Becomes the message of independent readings: `reading(i)` is the values and the variance of
    /// coordinate i, or `None` if it is missing.
    #[cfg_attr(optimised, inline(always))]
    pub fn set_readings(&mut self, mut reading: impl FnMut(usize) -> Option<([L; C], L)>) {
        (self.present, self.form, self.is_filtered) = (0, Form::Selection, false);
        for i in 0..D {
            if let Some((values, variance)) = reading(i) {
                self.rows[i] = Row { values, variance, ..Row::empty() };
                self.rows[i].coefficients[i] = L::one();
                self.present |= 1 << i;
            }
        }
    }

    /// The message of the rows that are `present`, each with the pivot 1 and with 0 where none is.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn of_rows(rows: [Row<L, D, C>; D], present: u32) -> Self {
        Self { rows, present, form: Form::Unit, is_filtered: false }
    }

    /// Turns the message of a child into its message to the parent, p ↦ E[g(child) | p].
    #[cfg_attr(optimised, inline(always))]
    pub fn pull_back(&mut self, transition: &Transition<L, D>) {
        self.pull_back_spending(&mut { *transition }, |_| {});
    }

    /// The same, but the transition's covariance serves as scratch, which spares a large copy.
    /// `keep` sees the message with the noise, before the shift and the map.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn pull_back_spending(&mut self, transition: &mut Transition<L, D>, keep: impl FnOnce(&Self)) {
        self.spread(&mut transition.covariance);
        keep(self);
        if let Some(shift) = &transition.shift {
            for i in 0..D {
                if self.has(i) {
                    let moved = self.rows[i].dot(i, inlined!(|j| shift[j]));
                    for column in 0..C {
                        self.rows[i].values[column] -= moved;
                    }
                }
            }
        }
        if let Some(map) = &transition.map {
            self.mix(map);
        }
    }

    /// Multiplies by `other`. Where both speak of the same thing, their disagreement is `evidence`.
    #[cfg_attr(optimised, inline(always))]
    pub fn fuse(&mut self, other: &Self, evidence: &mut Evidence<L>) {
        if other.present == 0 {
            return;
        }
        self.form = self.form.max(other.form);
        // Last row first: then, unless mixed, a row's later coordinates all have their pivots.
        for i in (0..D).rev() {
            if other.has(i)
                && let Some((values, variance)) = self.absorb(other.rows[i], i)
            {
                for value in values {
                    evidence.add(variance, value * (value / variance));
                }
            }
        }
    }

    /// Adds ln g(`state`) to `evidence`.
    #[cfg_attr(optimised, inline(always))]
    pub fn evaluate(&self, state: &SMatrix<L, D, C>, evidence: &mut Evidence<L>) {
        for i in 0..D {
            if self.has(i) {
                let row = &self.rows[i];
                for column in 0..C {
                    let residual = row.residual(i, state, column);
                    evidence.add(row.variance, residual * (residual / row.variance));
                }
            }
        }
    }

    /// The logarithm of the integral of g over the coordinates that have a row.
    #[cfg_attr(optimised, inline(always))]
    pub fn log_integral(&self) -> L {
        let mut volume = L::zero();
        for i in 0..D {
            if self.has(i) && self.form == Form::Mixed {
                volume -= self.rows[i].coefficients[i].abs().map(Real::ln) * L::of(C as f64);
            }
        }
        volume
    }

    /// Writes the message into [`WIDTH`](Self::WIDTH) elements of plain storage.
    #[cfg_attr(optimised, inline(always))]
    pub fn store(&self, slot: &mut [L]) -> Option<()> {
        let (head, slot) = slot.get_mut(..Self::WIDTH)?.split_at_mut_checked(Self::HEAD)?;
        for (half, head) in head.iter_mut().enumerate() {
            let shape = (self.present >> (16 * half) & 0xffff) << 2 | self.form as u32;
            *head = L::splat(L::Real::from_count(shape as usize));
        }
        for i in 0..D {
            if self.has(i) {
                let (row, slot) = (&self.rows[i], slot.get_mut(i * Self::STRIDE..(i + 1) * Self::STRIDE)?);
                for j in i..D {
                    slot[j] = row.coefficients[j];
                }
                slot[D..D + C].copy_from_slice(&row.values);
                slot[D + C] = row.variance;
            }
        }
        Some(())
    }

    /// Reads what [`store`](Self::store) wrote.
    #[cfg_attr(optimised, inline(always))]
    pub fn load(&mut self, slot: &[L]) -> Option<()> {
        let (head, slot) = slot.get(..Self::WIDTH)?.split_at_checked(Self::HEAD)?;
        self.present = 0;
        for (half, head) in head.iter().enumerate() {
            let shape = head.lane(0).to_count() as u32;
            self.present |= shape >> 2 << (16 * half);
            self.form = *[Form::Selection, Form::Unit, Form::Mixed].get(shape as usize & 3)?;
        }
        for i in 0..D {
            if self.has(i) {
                let (row, slot) = (&mut self.rows[i], slot.get(i * Self::STRIDE..(i + 1) * Self::STRIDE)?);
                for j in i..D {
                    row.coefficients[j] = slot[j];
                }
                row.values.copy_from_slice(&slot[D..D + C]);
                row.variance = slot[D + C];
            }
        }
        Some(())
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &Row<L, D, C>> {
        (0..D).filter_map(|i| self.row(i))
    }

    /// The row whose pivot is coordinate `i`, if there is one.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn row(&self, i: usize) -> Option<&Row<L, D, C>> {
        self.rows.get(i).filter(|_| self.has(i))
    }

    /// The same, to change its values or its variance.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn row_mut(&mut self, i: usize) -> Option<&mut Row<L, D, C>> {
        let has = self.has(i);
        self.rows.get_mut(i).filter(|_| has)
    }

    #[cfg_attr(optimised, inline(always))]
    fn has(&self, row: usize) -> bool {
        self.present >> row & 1 == 1
    }

    /// Adds noise of this covariance to the state. That correlates the rows, so they are made
    /// independent again, by elimination from the last, which keeps the triangle and its pivots.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn spread(&mut self, joint: &mut SMatrix<L, D, D>) {
        // Column by column, the state's covariance gives way to that of the rows.
        for i in 0..D {
            if self.has(i) {
                if self.form != Form::Selection {
                    let mut half: SVector<L, D> = small::zeros();
                    for k in i..D {
                        half[k] = self.rows[i].dot(i, inlined!(|j| joint[At(j, k)]));
                    }
                    for l in i..D {
                        joint[At(l, i)] = self.rows[l].dot(l, inlined!(|k| half[k]));
                    }
                }
                joint[At(i, i)] += self.rows[i].variance;
            }
        }
        for l in (0..D).rev() {
            if self.has(l) {
                self.rows[l].variance = joint[At(l, l)].max(L::zero());
                if self.present & ((1 << l) - 1) == 0 {
                    break;
                }
                let (last, inverse) = (self.rows[l], joint[At(l, l)].pseudo_inverse());
                for i in 0..l {
                    if self.has(i) {
                        let factor = joint[At(l, i)] * inverse;
                        self.rows[i].add(-factor, &last, l);
                        for m in i..l {
                            let explained = factor * joint[At(l, m)];
                            joint[At(m, i)] -= explained;
                        }
                    }
                }
            }
        }
        self.form = self.form.max(Form::Unit);
    }

    /// Substitutes `map` p for the state, and restores the triangle.
    #[cfg_attr(optimised, inline(always))]
    fn mix(&mut self, map: &SMatrix<L, D, D>) {
        let before = *self;
        (self.present, self.form) = (0, Form::Mixed);
        for i in 0..D {
            if before.has(i) {
                let mut row = before.rows[i];
                for k in 0..D {
                    row.coefficients[k] = before.rows[i].dot(i, inlined!(|j| map[At(j, k)]));
                }
                self.absorb(row, 0);
            }
        }
    }

    /// Takes in a row that is 0 before `start`. If no pivot is free for it, returns the values and
    /// variance of what is left of it, which does not depend on the state.
    #[cfg_attr(optimised, inline(always))]
    fn absorb(&mut self, mut row: Row<L, D, C>, start: usize) -> Option<([L; C], L)> {
        for j in start..D {
            if self.has(j) {
                self.rows[j].eliminate(&mut row, j, self.form);
            } else if j == start || self.form == Form::Mixed {
                self.rows[j] = row;
                self.present |= 1 << j;
                return None;
            }
        }
        Some((row.values, row.variance))
    }
}

impl<L: Lanes, const D: usize> Message<L, D> {
    /// The state's distribution under a flat prior. A coordinate without a row is left at 0.
    #[cfg_attr(optimised, inline(always))]
    pub fn normalised(&self) -> Gaussian<L, D> {
        let (mut map, mut readings) = (small::zeros::<L, D, D>(), Gaussian::point(small::zeros()));
        for i in (0..D).rev().filter(|&i| self.has(i)) {
            (readings.mean[i], readings.covariance[At(i, i)]) =
                (self.rows[i].values[0], self.rows[i].variance);
            for k in i..D {
                let unit = if k == i { L::one() } else { L::zero() };
                map[At(i, k)] =
                    (unit - self.rows[i].dot(i, inlined!(|j| map[At(j, k)]))) / self.rows[i].coefficients[i];
            }
        }
        Transition { map: Some(map), shift: None, covariance: small::zeros() }.push_forward(&readings)
    }
}

impl<T: Real, const D: usize> Message<T, D> {
    /// The message of an exact observation. NaN marks a missing coordinate.
    pub fn exact(values: &SVector<T, D>) -> Self {
        let mut message = Self::unknown();
        message.set_readings(|i| (!values[i].is_nan()).then_some(([values[i]], T::zero())));
        message
    }

    /// The message of an observation with normal noise. NaN marks a missing coordinate.
    pub fn noisy(values: &SVector<T, D>, noise: &SMatrix<T, D, D>) -> Self {
        let mut message = Self::exact(values);
        message.spread(&mut { *noise });
        message
    }

    /// The message of `values` that are `matrix` times the state, plus normal noise. NaN marks a missing one.
    /// Where several speak of the same thing, their disagreement is `evidence`.
    pub fn linear<const M: usize>(
        values: &SVector<T, M>,
        matrix: &SMatrix<T, M, D>,
        noise: &SMatrix<T, M, M>,
        evidence: &mut Evidence<T>,
    ) -> Self {
        let (independent, mut message) =
            (Message::noisy(values, noise), Self { form: Form::Mixed, ..Self::unknown() });
        for pivot in 0..M {
            let Some(row) = independent.row(pivot) else { continue };
            let coefficients = small::from_fn(|k, _| row.dot(pivot, |j| matrix[At(j, k)]));
            if let Some(([value], variance)) =
                message.absorb(Row { coefficients, values: row.values, variance: row.variance }, 0)
            {
                evidence.add(variance, value * (value / variance));
            }
        }
        message
    }

    /// Whether it says something of every direction of the state.
    pub(crate) fn is_complete(&self) -> bool {
        (0..D).all(|i| self.row(i).is_some_and(|row| row.coefficients[i] != T::zero()))
    }

    /// The canonical form, unless something is known exactly, which it cannot hold.
    pub fn canonical(&self) -> Option<Canonical<T, D>> {
        let mut at_zero = Evidence::new();
        self.evaluate(&small::zeros(), &mut at_zero);
        let mut view = Canonical { c: at_zero.log_density(), f: small::zeros(), h: small::zeros() };
        for row in self.rows() {
            let weights = small::scaled(&row.coefficients, T::one() / row.variance);
            small::add(&mut view.f, &small::scaled(&weights, row.values[0]));
            small::add(&mut view.h, &small::from_fn(|i, j| weights[i] * row.coefficients[j]));
        }
        view.c.is_finite().then_some(view)
    }
}
