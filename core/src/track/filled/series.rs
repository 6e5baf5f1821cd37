//! The product of a block's filters with the data, which is most of the work.

use core::ops::Range;

use crate::math::{Lanes, Real};
use crate::track::triangle::{BLOCK, Four, add_times, times};
use crate::track::{Head, Tracks};

/// So many rows of weights stay in the first cache, in the widest lanes, while all series pass by.
const STRIP: usize = 112;

/// The values of some axes of each track in turn. Two at a time share each load of the weights.
#[derive(Clone)]
pub(super) struct Series<'a, T> {
    heads: &'a [Head],
    values: &'a [T],
    all_axes: usize,
    axes: Range<usize>,
    axis: usize,
}

impl<'a, T: Real> Series<'a, T> {
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn new(batch: Tracks<'a, T>, axes: Range<usize>) -> Self {
        Self { heads: batch.heads, values: batch.values, all_axes: batch.axes, axis: axes.start, axes }
    }

    /// Applies the filters that have these `weights` to as many as there are `errors`.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn predict<L: Lanes<Real = T>>(
        &self,
        weights: &[Four<L>],
        errors: &mut [Four<L>],
    ) -> Option<()> {
        for (strip, weights) in weights.chunks(STRIP).enumerate() {
            let mut rest = self.clone();
            for errors in errors.chunks_mut(2) {
                let (one, other) = rest.pair(errors.len(), strip, weights.len())?;
                let mut sums =
                    if strip == 0 { [[L::zero(); BLOCK]; 2] } else { [*errors.first()?, *errors.last()?] };
                for ((weights, &one), &other) in weights.iter().zip(one).zip(other) {
                    add_times(&mut sums[0], weights, &[L::splat(one); BLOCK]);
                    add_times(&mut sums[1], weights, &[L::splat(other); BLOCK]);
                }
                for (weights, &one) in weights.get(other.len()..)?.iter().zip(one.get(other.len()..)?) {
                    add_times(&mut sums[0], weights, &[L::splat(one); BLOCK]);
                }
                *errors.last_mut()? = sums[1];
                *errors.first_mut()? = sums[0];
            }
        }
        Some(())
    }

    /// The adjoint of [`predict`](Self::predict).
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn pull_back<L: Lanes<Real = T>>(
        &self,
        by_errors: &[Four<L>],
        by_weights: &mut [Four<L>],
    ) -> Option<()> {
        for (strip, by_weights) in by_weights.chunks_mut(STRIP).enumerate() {
            let mut rest = self.clone();
            for by_errors in by_errors.chunks(2) {
                let (one, other) = rest.pair(by_errors.len(), strip, by_weights.len())?;
                let (first, second) = (*by_errors.first()?, *by_errors.last()?);
                for ((sums, &one), &other) in by_weights.iter_mut().zip(one).zip(other) {
                    let mut both = times(&first, &[L::splat(one); BLOCK]);
                    add_times(&mut both, &second, &[L::splat(other); BLOCK]);
                    *sums = [sums[0] + both[0], sums[1] + both[1], sums[2] + both[2], sums[3] + both[3]];
                }
                for (sums, &one) in by_weights.get_mut(other.len()..)?.iter_mut().zip(one.get(other.len()..)?)
                {
                    add_times(sums, &first, &[L::splat(one); BLOCK]);
                }
            }
        }
        Some(())
    }

    /// What the next two have in a `strip` of so many `rows`. The second is no longer than the first, and
    /// empty if the `count` is 1.
    #[cfg_attr(optimised, inline(always))]
    fn pair(&mut self, count: usize, strip: usize, rows: usize) -> Option<(&'a [T], &'a [T])> {
        Some((self.next(strip * STRIP, rows)?, if count > 1 { self.next(strip * STRIP, rows)? } else { &[] }))
    }

    #[cfg_attr(optimised, inline(always))]
    fn next(&mut self, first: usize, rows: usize) -> Option<&'a [T]> {
        let length = self.heads.first()?.length as usize;
        let own =
            self.values.get(self.axis * length + first..)?.get(..length.checked_sub(first)?.min(rows))?;
        self.axis += 1;
        if self.axis == self.axes.end {
            (self.heads, self.values) = (self.heads.get(1..)?, self.values.get(self.all_axes * length..)?);
            self.axis = self.axes.start;
        }
        Some(own)
    }
}
