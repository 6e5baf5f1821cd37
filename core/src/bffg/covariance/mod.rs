//! Messages in covariance form, for edges that do not mix coordinates.
//!
//! Each coordinate that has data below the node has a value, which is its slope times that coordinate
//! of the state, plus noise. The noise has a full covariance, to which an edge only adds. So all work
//! is in fusing, and it shrinks with the number of coordinates that both sides have.

mod adjoint;

use core::cell::Cell;

pub(crate) use adjoint::Split;

use super::{Evidence, Trace};
use crate::math::{Lanes, Real};

/// The most coordinates: one for each bit of a byte.
const MOST: usize = 8;

/// The places of the bits that are set, in ascending order.
#[derive(Clone, Copy)]
pub(crate) struct Coordinates(pub(crate) u8);

impl Iterator for Coordinates {
    type Item = usize;

    #[cfg_attr(optimised, inline(always))]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then_some(self.0.trailing_zeros() as usize % MOST)?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}

impl DoubleEndedIterator for Coordinates {
    #[cfg_attr(optimised, inline(always))]
    fn next_back(&mut self) -> Option<usize> {
        let highest = self.0.checked_ilog2()? as usize % MOST;
        self.0 ^= 1 << highest;
        Some(highest)
    }
}

impl Coordinates {
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn has(self, coordinate: usize) -> bool {
        self.0 >> (coordinate % MOST) & 1 == 1
    }

    /// Those up to `coordinate`, and itself.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn through(self, coordinate: usize) -> Self {
        Self(self.0 & ((2_u32 << (coordinate % MOST)) - 1) as u8)
    }

    #[cfg_attr(optimised, inline(always))]
    fn first<const C: usize>(mut self) -> [usize; C] {
        let mut first = [0; C];
        for own in &mut first {
            *own = self.next().unwrap_or(0);
        }
        first
    }
}

/// For each coordinate in turn a value, a slope and its row of a symmetric matrix's lower triangle.
///
/// These are cells, since a result may take the place of an operand. Fewer coordinates use less of the window.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a, L>(&'a [Cell<L>; WINDOW]);

/// The elements that must follow the start of a [`Packed`]. A power of two, so that no index needs a check.
pub(crate) const WINDOW: usize = MOST * MOST;

/// The elements that so many coordinates take.
#[cfg_attr(optimised, inline(always))]
pub(crate) const fn packed_width(coordinates: usize) -> usize {
    coordinates * (coordinates + 5) / 2
}

impl<'a, L: Lanes> Packed<'a, L> {
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn new(cells: &'a [Cell<L>], start: usize) -> Option<Self> {
        cells.get(start..)?.first_chunk().map(Self)
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn cells(self) -> &'a [Cell<L>] {
        self.0
    }

    #[cfg_attr(optimised, inline(always))]
    fn element(self, index: usize) -> &'a Cell<L> {
        &self.0[index % WINDOW]
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn value(self, i: usize) -> &'a Cell<L> {
        self.element(place(i, 0).wrapping_sub(2))
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn slope(self, i: usize) -> &'a Cell<L> {
        self.element(place(i, 0).wrapping_sub(1))
    }

    /// The matrix's element in row `i` and column `j`.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn pair(self, i: usize, j: usize) -> &'a Cell<L> {
        self.element(place(i, j))
    }
}

/// Where an element of the matrix is. Looking it up takes fewer instructions than the arithmetic would.
#[cfg_attr(optimised, inline(always))]
fn place(i: usize, j: usize) -> usize {
    const PLACES: &[[u8; MOST]; MOST] = &{
        let (mut places, mut next) = ([[0; MOST]; MOST], 0);
        while next < MOST * MOST {
            let (i, j) = (next / MOST, next % MOST);
            places[i][j] = if j <= i { packed_width(i) + 2 + j } else { packed_width(j) + 2 + i } as u8;
            next += 1;
        }
        places
    };
    PLACES[i % MOST][j % MOST].into()
}

/// Two rows of numbers for each coordinate. The caller keeps them, or each merge would have to clear its own.
pub(crate) struct Workspace<L>([[[L; BUILT]; 2]; BUILT]);

/// The most coordinates in this build.
const BUILT: usize = if cfg!(feature = "dim-8") {
    MOST
} else if cfg!(feature = "dim-4") {
    4
} else {
    2
};

impl<L: Lanes> Workspace<L> {
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn new() -> Self {
        Self([[[L::zero(); BUILT]; 2]; BUILT])
    }

    #[cfg_attr(optimised, inline(always))]
    fn row<const C: usize>(&mut self, coordinate: usize, which: usize) -> Option<&mut [L; C]> {
        self.0[coordinate % BUILT].get_mut(which)?.first_chunk_mut()
    }
}

/// A message, and a time for which noise is still to be added to it.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a, L> {
    pub(crate) present: Coordinates,
    /// Its values and slopes.
    pub(crate) values: Packed<'a, L>,
    pub(crate) covariance: Packed<'a, L>,
    pub(crate) time: L,
}

/// Work that is generic over the number of coordinates that two messages have in common.
trait AtCommon {
    fn run<const C: usize>(&mut self) -> Option<()>;

    #[cfg_attr(optimised, inline(always))]
    fn dispatch(&mut self, [left, right]: [Coordinates; 2]) -> Option<()> {
        match (left.0 & right.0).count_ones() {
            0 => self.run::<0>(),
            1 => self.run::<1>(),
            2 => self.run::<2>(),
            3 if cfg!(feature = "dim-4") => self.run::<3>(),
            4 if cfg!(feature = "dim-4") => self.run::<4>(),
            5 if cfg!(feature = "dim-8") => self.run::<5>(),
            6 if cfg!(feature = "dim-8") => self.run::<6>(),
            7 if cfg!(feature = "dim-8") => self.run::<7>(),
            8 if cfg!(feature = "dim-8") => self.run::<8>(),
            _ => None,
        }
    }
}

/// The product of two messages.
///
/// Each common coordinate gives a contrast, which is free of the state, and keeps the more precise of its
/// two values, so that no small variance is a difference of large ones. What is kept is then conditioned
/// on the contrasts.
pub(crate) struct Fuse<'a, 't, L: Lanes> {
    pub(crate) sides: &'a [Operand<'a, L>; 2],
    /// The covariance of the noise in a unit of time.
    pub(crate) rate: Packed<'a, L>,
    /// Otherwise they are all 1, and are not stored.
    pub(crate) has_slopes: bool,
    pub(crate) into: Packed<'a, L>,
    pub(crate) evidence: &'a mut Evidence<L>,
    pub(crate) workspace: &'a mut Workspace<L>,
    pub(crate) trace: &'a mut Trace<'t, L>,
}

/// The most elements that a [`Fuse`] of so many coordinates leaves on its trace.
pub(crate) const fn fuse_trace(coordinates: usize, has_slopes: bool) -> usize {
    coordinates * coordinates + packed_width(coordinates) + 1 + if has_slopes { 2 * coordinates } else { 0 }
}

impl<L: Lanes> Fuse<'_, '_, L> {
    /// Writes the product, and returns the coordinates that it has.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn write(mut self) -> Option<Coordinates> {
        let [left, right] = [self.sides[0].present, self.sides[1].present];
        self.dispatch([left, right])?;
        self.trace.push(&[L::splat(L::Real::from_count(usize::from(left.0) << MOST | usize::from(right.0)))]);
        Some(Coordinates(left.0 | right.0))
    }
}

impl<L: Lanes> AtCommon for Fuse<'_, '_, L> {
    #[inline(never)]
    fn run<const C: usize>(&mut self) -> Option<()> {
        L::vectorize(inlined!(|| self.condition::<C>()))
    }
}

impl<L: Lanes> Fuse<'_, '_, L> {
    #[cfg_attr(optimised, inline(always))]
    fn condition<const C: usize>(&mut self) -> Option<()> {
        let Self { sides, rate, has_slopes, into, .. } = *self;
        let ([left, right], zero, one) = (sides, L::zero(), L::one());
        let common = Coordinates(left.present.0 & right.present.0).first::<C>();
        let covariance = inlined!(|side: &Operand<'_, L>, index: usize| {
            side.covariance.element(index).get() + side.time * rate.element(index).get()
        });

        // For each side: 1 where its value is kept, and its weight in the contrast.
        let (mut shares, mut weights) = ([[zero; C]; 2], [[-one; C], [one; C]]);
        let (mut contrasts, mut kept) = ([zero; C], [zero; C]);
        // The covariance of the contrasts, and that of each kept value with them.
        let (mut factor, mut links) = ([[zero; C]; C], [[zero; C]; C]);
        let mut is_left = [zero.equals(zero); C];
        for i in 0..C {
            let (own, diagonal) = (common[i], place(common[i], common[i]));
            let variances = [covariance(left, diagonal), covariance(right, diagonal)];
            is_left[i] = variances[0].at_most(variances[1]);
            if cfg!(feature = "ou") && has_slopes {
                let slopes = [left.values.slope(own).get(), right.values.slope(own).get()];
                let ratio = L::select(slopes[1].equals(zero), zero, slopes[1] / slopes[0]);
                is_left[i] = (ratio * ratio * variances[0]).at_most(variances[1]);
                weights[0][i] = -L::select(is_left[i], ratio, one);
                weights[1][i] = L::select(is_left[i], one, slopes[0] / slopes[1]);
                into.slope(own).set(L::select(is_left[i], slopes[0], slopes[1]));
            }
            shares[0][i] = L::select(is_left[i], one, zero);
            shares[1][i] = one - shares[0][i];
            let values = [left.values.value(own).get(), right.values.value(own).get()];
            contrasts[i] = weights[0][i] * values[0] + weights[1][i] * values[1];
            kept[i] = L::select(is_left[i], values[0], values[1]);
            for j in 0..i + 1 {
                let index = place(own, common[j]);
                let both = [covariance(left, index), covariance(right, index)];
                let halves = [both[0] * weights[0][j], both[1] * weights[1][j]];
                factor[i][j] = halves[0] * weights[0][i] + halves[1] * weights[1][i];
                links[j][i] = L::select(is_left[j], both[0] * weights[0][i], both[1] * weights[1][i]);
                links[i][j] = L::select(is_left[i], halves[0], halves[1]);
                into.element(index).set(L::select(
                    is_left[i],
                    both[0] * shares[0][j],
                    both[1] * shares[1][j],
                ));
            }
        }

        // L D L', with the inverse of D on the diagonal. The contrasts become independent.
        let mut precisions = [zero; C];
        for i in 0..C {
            let (mut row, mut pivot) = (factor[i], factor[i][i]);
            for j in 0..i {
                for k in 0..j {
                    let explained = factor[j][k] * row[k];
                    row[j] -= explained;
                }
                factor[i][j] = row[j] * precisions[j];
                pivot -= factor[i][j] * row[j];
                let explained = factor[i][j] * contrasts[j];
                contrasts[i] -= explained;
            }
            precisions[i] = one / pivot.max(zero);
            factor[i][i] = precisions[i];
            self.evidence.add(pivot, contrasts[i] * (contrasts[i] * precisions[i]));
        }

        let trace = &mut *self.trace;
        // Makes a value's links those with the independent contrasts. Returns its gains.
        let mut condition = inlined!(|own: usize, value: L, links: &mut [L; C]| {
            let mut gains = [zero; C];
            for j in 0..C {
                for k in 0..j {
                    let explained = factor[j][k] * links[k];
                    links[j] -= explained;
                }
                gains[j] = links[j] * precisions[j];
            }
            into.value(own).set(less_dot(value, &gains, &contrasts));
            trace.push(&gains);
            gains
        });
        for i in 0..C {
            let gains = condition(common[i], kept[i], &mut links[i]);
            for j in 0..i + 1 {
                let cell = into.pair(common[i], common[j]);
                cell.set(less_dot(cell.get(), &gains, &links[j]));
            }
        }
        let single = Coordinates(left.present.0 ^ right.present.0);
        for own in single {
            let which = usize::from(right.present.has(own));
            let (side, mut own_links, mut row) = (&sides[which], [zero; C], [zero; C]);
            for j in 0..C {
                row[j] = covariance(side, place(own, common[j]));
                own_links[j] = row[j] * weights[which][j];
            }
            if cfg!(feature = "ou") && has_slopes {
                into.slope(own).set(side.values.slope(own).get());
            }
            let gains = condition(own, side.values.value(own).get(), &mut own_links);
            for j in 0..C {
                into.element(place(own, common[j])).set(less_dot(
                    row[j] * shares[which][j],
                    &gains,
                    &links[j],
                ));
            }
            // The two sides are independent.
            let which = L::splat(L::Real::from_count(which));
            (*self.workspace.row(own, 0)?, *self.workspace.row(own, 1)?) = (own_links, [which]);
            for other in single.through(own) {
                let (index, [its_side]) = (place(own, other), *self.workspace.row(other, 1)?);
                let before = L::select(which.equals(its_side), covariance(side, index), zero);
                into.element(index).set(less_dot(before, &gains, self.workspace.row(other, 0)?));
            }
        }

        if trace.is_on() {
            for i in 0..C {
                trace.push(&factor[i][..i + 1]);
            }
            trace.push(&contrasts);
            trace.push(&shares[0]);
            if has_slopes {
                trace.push(weights.as_flattened());
            }
        }
        Some(())
    }
}

/// `start` less the inner product.
#[cfg_attr(optimised, inline(always))]
fn less_dot<L: Lanes, const C: usize>(mut start: L, left: &[L; C], right: &[L; C]) -> L {
    for j in 0..C {
        start -= left[j] * right[j];
    }
    start
}
