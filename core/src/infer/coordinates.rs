//! The coordinates that chains move on, where they are not the parameters' own.

use super::{MixtureMean, Shear, Warp};
use crate::math::Real;

/// Changes that act on a point before anything else: each list in turn, in the order of the fields.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coordinates<'a, T: Real> {
    /// At most one for each coordinate.
    pub warps: &'a [Warp<T>],
    /// For the ridges of a model.
    pub shears: &'a [Shear<T>],
    /// They need the feature `tracks`.
    pub mixtures: &'a [MixtureMean],
}

impl<T: Real> Coordinates<'_, T> {
    /// Whether they change nothing.
    pub fn is_empty(&self) -> bool {
        self.warps.is_empty() && self.shears.is_empty() && self.mixtures.is_empty()
    }

    /// One that is out of place in a point of this `dimension`.
    pub(super) fn stray(&self, dimension: usize) -> Option<usize> {
        let of_shear = |shear: &Shear<T>| {
            let (target, source) = (usize::from(shear.target), usize::from(shear.source));
            (target == source || target.max(source) >= dimension).then_some(target)
        };
        let of_warp =
            self.warps.iter().map(|warp| usize::from(warp.coordinate)).find(|&own| own >= dimension);
        let mixture = self.mixtures.iter().find(|own| own.end() > dimension || !cfg!(feature = "tracks"));
        self.shears.iter().find_map(of_shear).or(of_warp).or(mixture.map(|own| own.first.into()))
    }

    /// Moves `point`, and returns the logarithm of the Jacobian.
    pub(super) fn apply(&self, point: &mut [T]) -> T {
        let log_jacobian = self.warps.iter().fold(T::zero(), |sum, warp| sum + warp.apply(point));
        self.shears.iter().for_each(|shear| shear.apply(point));
        self.mixtures().for_each(|mixture| mixture.apply(point));
        log_jacobian
    }

    /// Moves `point` back.
    pub fn undo(&self, point: &mut [T]) {
        self.mixtures().rev().for_each(|mixture| mixture.undo(point));
        self.shears.iter().rev().for_each(|shear| shear.undo(point));
        self.warps.iter().for_each(|warp| warp.undo(point));
    }

    /// Turns a `gradient` by the `moved` point into one by the `point`, with that of the log Jacobian.
    /// `moved` is used up.
    pub(super) fn pull_back(&self, point: &[T], moved: &mut [T], gradient: &mut [T]) {
        for mixture in self.mixtures().rev() {
            mixture.undo(moved);
            mixture.pull_back(moved, gradient);
        }
        for shear in self.shears.iter().rev() {
            shear.pull_back(moved, gradient);
            shear.undo(moved);
        }
        self.warps.iter().for_each(|warp| warp.pull_back(point, gradient));
    }

    fn mixtures(&self) -> impl DoubleEndedIterator<Item = &MixtureMean> {
        self.mixtures.iter().filter(|_| cfg!(feature = "tracks"))
    }
}
