//! Coordinates for a parameter that each population of a mixture has.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::warp::{logistic, softplus};
use crate::math::Real;
use crate::math::slices::{at, put};

/// Lets the first population's coordinate stand for the mean over all, weighed by their shares, and
/// each later one for its difference from the one before. It keeps volume.
///
/// Data tell that mean even where a population is empty or two are alike, and either of those is
/// a long arm in the populations' own coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct MixtureMean {
    /// The first population's coordinate.
    pub first: u16,
    /// From each population's coordinate to that of the next.
    pub stride: u16,
    /// The first of the shares' coordinates, which follow each other. Each is the logit of what a
    /// population takes of those that the earlier ones have left.
    pub shares: u16,
    /// The populations after the first.
    pub later: u8,
    /// Not 0 if each later parameter is [above](super::Parameter::above) the one before it.
    pub is_ordered: u8,
}

impl MixtureMean {
    /// One past the last coordinate that it uses.
    pub(super) fn end(self) -> usize {
        (self.place(self.later.into()) + 1).max(usize::from(self.shares) + usize::from(self.later))
    }

    pub(super) fn apply<T: Real>(self, point: &mut [T]) {
        let mut level = at(point, self.place(0)) - self.excess(point);
        put(point, self.place(0), level);
        for place in self.later_places() {
            let own = at(point, place);
            put(point, place, level + own);
            level += self.difference(own);
        }
    }

    /// Moves `point` back.
    pub fn undo<T: Real>(self, point: &mut [T]) {
        let mut level = at(point, self.place(0));
        for place in self.later_places() {
            put(point, place, at(point, place) - level);
            level += self.difference(at(point, place));
        }
        put(point, self.place(0), at(point, self.place(0)) + self.excess(point));
    }

    /// Turns a `gradient` by the moved point into one by the `point` before.
    pub(super) fn pull_back<T: Real>(self, point: &[T], gradient: &mut [T]) {
        let by_mean =
            self.later_places().fold(at(gradient, self.place(0)), |sum, own| sum + at(gradient, own));
        let (mut by_level, mut excess, mut left) =
            (by_mean - at(gradient, self.place(0)), self.excess(point), T::one());
        put(gradient, self.place(0), by_mean);
        for (share, place) in (usize::from(self.shares)..).zip(self.later_places()) {
            let (own, passed) = (at(point, place), logistic(-at(point, share)));
            put(gradient, share, at(gradient, share) + by_mean * (T::one() - passed) * excess);
            (left, by_level) = (left * passed, by_level - at(gradient, place));
            excess -= left * self.difference(own);
            let slope = if self.is_ordered == 0 { T::one() } else { logistic(own) };
            put(gradient, place, at(gradient, place) + slope * (by_level - by_mean * left));
        }
    }

    /// The mean, less the first population's value.
    fn excess<T: Real>(self, point: &[T]) -> T {
        let (mut left, mut sum) = (T::one(), T::zero());
        for (share, place) in (usize::from(self.shares)..).zip(self.later_places()) {
            left *= logistic(-at(point, share));
            sum += left * self.difference(at(point, place));
        }
        sum
    }

    /// In order, a `coordinate` is the logarithm of a relative gap.
    fn difference<T: Real>(self, coordinate: T) -> T {
        if self.is_ordered == 0 { coordinate } else { softplus(coordinate) }
    }

    fn place(self, population: usize) -> usize {
        usize::from(self.first) + population * usize::from(self.stride)
    }

    fn later_places(self) -> impl Iterator<Item = usize> {
        (0..self.later.into()).map(move |earlier: usize| self.place(earlier + 1))
    }
}
