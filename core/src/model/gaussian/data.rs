//! Observed traits, arranged for pruning.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::Real;
use crate::tree::{Merge, MergeTimes, Plan};
use crate::{Error, Result};

/// Neighbouring columns that share one [`Plan`].
///
/// Correlated columns form one block. Independent ones form one for each pattern of missing cells,
/// so that their filters never meet a gap. A column with no data is in no block.
#[derive(Clone, Copy, Debug, PartialEq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Block<T: Copy> {
    /// The first of its columns.
    pub first_column: u16,
    /// How many columns it has.
    pub columns: u16,
    /// How many rows of data it has, at least 1.
    pub observations: u32,
    /// The [`Plan::stem`].
    pub stem: T,
}

/// The blocks of a data set. The other slices hold each block's part in turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct TraitData<'a, T: Real> {
    /// With none, the likelihood is 1.
    pub blocks: &'a [Block<T>],
    /// The merges of the plans.
    pub merges: &'a [Merge],
    /// The times of the plans.
    pub times: &'a [MergeTimes<T>],
    /// One row for each observation, in the order of the plan: the traits, of which NaN marks a
    /// missing one, and then the [`design`](super::TraitModel::design).
    pub values: &'a [T],
    /// The squared standard error of each trait in each row, or nothing if none are known.
    pub errors: &'a [T],
}

/// One block with its parts.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlockData<'a, T> {
    pub(super) first_column: usize,
    pub(super) columns: usize,
    pub(super) plan: Plan<'a, T>,
    pub(super) rows: Rows<'a, T>,
}

/// The observations of a block that are still to be read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rows<'a, T> {
    values: &'a [T],
    errors: &'a [T],
    width: usize,
    columns: usize,
}

impl<'a, T> Rows<'a, T> {
    /// The next row's values.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn values(&mut self) -> Option<&'a [T]> {
        self.values.split_off(..self.width)
    }

    /// Takes the last row's values off.
    pub(super) fn last_values(&mut self) -> Option<&'a [T]> {
        self.values.split_off(self.values.len().checked_sub(self.width)?..)
    }

    /// The next row's squared standard errors, if there are any.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn errors(&mut self) -> Option<&'a [T]> {
        self.errors.split_off(..self.columns)
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }
}

impl<'a, T: Real> TraitData<'a, T> {
    /// Takes the first block off. Its rows have `design` numbers after their traits.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn next_block(&mut self, design: usize) -> Option<BlockData<'a, T>> {
        let block = *self.blocks.split_off_first()?;
        let (columns, observations) = (usize::from(block.columns), block.observations as usize);
        let (merges, width) = (observations.checked_sub(1)?, columns + design);
        let values = self.values.split_off(..observations.checked_mul(width)?)?;
        let errors =
            if self.errors.is_empty() { &[] } else { self.errors.split_off(..observations * columns)? };
        Some(BlockData {
            first_column: block.first_column.into(),
            columns,
            plan: Plan {
                merges: self.merges.split_off(..merges)?,
                times: self.times.split_off(..merges)?,
                stem: block.stem,
            },
            rows: Rows { values, errors, width, columns },
        })
    }

    /// Whether no cell is missing.
    pub(super) fn is_complete(&self) -> bool {
        !self.values.iter().any(|value| value.is_nan())
    }

    /// The depth of the deepest observation.
    pub(super) fn depth(&self) -> T {
        let ends = self.times.iter().map(|&[left, right, start]| start + left.max(right));
        ends.chain(self.blocks.iter().map(|block| block.stem)).fold(T::zero(), T::max)
    }

    /// The length of every branch of each block's plan in turn.
    pub(super) fn branch_lengths(mut self, design: usize) -> impl Iterator<Item = T> {
        let plans = core::iter::from_fn(move || Some(self.next_block(design)?.plan));
        plans
            .flat_map(|plan| plan.times.iter().flat_map(|&[left, right, _]| [left, right]).chain([plan.stem]))
    }

    /// Checks that the parts add up, and that the blocks lie in order within `columns` columns.
    pub(super) fn check(mut self, columns: usize, design: usize) -> Result<()> {
        let has_errors = !self.errors.is_empty();
        let mut end = 0;
        for index in 0..self.blocks.len() {
            let block = self
                .next_block(design)
                .filter(|block| block.rows.has_errors() == has_errors)
                .ok_or(Error::Length { expected: index + 1, found: index })?;
            if block.first_column < end || block.columns == 0 || block.first_column + block.columns > columns
            {
                return Err(Error::Length { expected: columns, found: block.first_column + block.columns });
            }
            end = block.first_column + block.columns;
        }
        Error::unless_length(0, self.merges.len() + self.times.len() + self.values.len() + self.errors.len())
    }
}
