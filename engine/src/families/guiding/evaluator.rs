//! The likelihood of one chain, which works in lanes.

use rootward_core::Arena;
use rootward_core::bffg::guided::{Guided, LaneRoom, TimeGrid};
use rootward_core::infer::Target;
use rootward_core::math::{Lanes, Real};
use rootward_core::model::guided::GuidedModel;

use super::Arranged;
use crate::error::Result;
use crate::lanes::{Evaluator, Float, WithLanes};

/// A [`Guided`] in any lanes.
pub(super) trait Likelihood<'a, T: Real>: Target<T> + Send + Sync {
    fn grid(&self) -> &TimeGrid<'a, T>;
    fn references(&self) -> &[T];
    fn all_innovations(&self) -> &[T];
}

struct Room<L>(Vec<L>);

impl<L: Lanes> LaneRoom<L::Real> for Room<L> {
    type Lanes = L;

    fn lend(&mut self, length: usize) -> &mut [L] {
        self.0.resize(length, L::zero());
        &mut self.0
    }
}

impl<'a, T: Real, L: Lanes<Real = T>> Likelihood<'a, T> for Guided<'a, T, GuidedModel<'a, T>, Room<L>> {
    fn grid(&self) -> &TimeGrid<'a, T> {
        self.grid()
    }

    fn references(&self) -> &[T] {
        self.references()
    }

    fn all_innovations(&self) -> &[T] {
        self.all_innovations()
    }
}

struct Widen<'a, T: Real>(Guided<'a, T, GuidedModel<'a, T>>);

impl<'a, T: Real> WithLanes<T> for Widen<'a, T> {
    type Output = Box<dyn Likelihood<'a, T> + 'a>;

    fn run<L: Lanes<Real = T>>(self) -> Self::Output {
        Box::new(self.0.with_lanes(Room::<L>(Vec::new())))
    }
}

impl<T: Float> Arranged<T> {
    /// It keeps its path in `storage`.
    pub(crate) fn evaluator<'a>(&'a self, storage: &'a mut Vec<T>) -> Result<Evaluator<'a, T>> {
        self.make_room(storage)?;
        Ok(self.likelihood(&mut Arena::new(storage))?)
    }

    pub(super) fn likelihood<'a>(
        &'a self,
        arena: &mut Arena<'a, T>,
    ) -> Result<Box<dyn Likelihood<'a, T> + 'a>> {
        Ok(self.in_lanes(Widen(self.model().likelihood(arena)?)))
    }
}
