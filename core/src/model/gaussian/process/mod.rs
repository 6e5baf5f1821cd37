//! How traits change along a branch.

use nalgebra::SMatrix;
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::TraitModel;
use crate::bffg::Transition;
use crate::math::{Lanes, small};
use crate::tree::Branch;

/// The processes that a [`TraitModel`] may name.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
pub enum ProcessKind {
    /// Brownian motion.
    Brownian = 0,
}

/// The transitions of `D` columns at one parameter point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edges<L: Lanes, const D: usize> {
    pub(super) rate: SMatrix<L, D, D>,
}

impl<L: Lanes, const D: usize> Edges<L, D> {
    #[inline(always)]
    pub(super) fn new(model: &TraitModel, values: &[L], first: usize) -> Self {
        Self { rate: model.rate().matrix(values, first) }
    }

    #[inline(always)]
    pub(super) fn transition(&self, branch: Branch<L::Real>) -> Transition<L, D> {
        Transition::noise(small::scaled(&self.rate, L::splat(branch.length)))
    }
}
