//! Tracks, arranged for the likelihood.

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::math::Real;
use crate::math::slices::part;
use crate::{Error, Result};

/// How a track is kept.
// These numbers are part of the job format.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, TryFromBytes, IntoBytes, Immutable, KnownLayout,
)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Storage {
    /// Every frame, with any position near the track for a missing one. Its marks are the missing
    /// frames, which are integrated out.
    Filled = 0,
    /// Only the frames that were seen. Its marks are those frames.
    Sparse = 1,
}

impl Storage {
    /// The cheaper way for a track that was `seen` in so many of the frames of its `span`.
    pub fn cheaper(seen: usize, span: usize) -> Self {
        let (seen, span) = (seen as u128, span as u128);
        let missing = span.saturating_sub(seen);
        if missing > 0 && seen * seen * (seen + 12) < span * (missing * missing + 6 * span) {
            Self::Sparse
        } else {
            Self::Filled
        }
    }
}

/// What is known of one track, but for its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Head {
    /// How it is kept.
    pub storage: Storage,
    /// The values on each axis: positions if they are stationary, else the increments between them.
    pub length: u32,
    /// The number of its marks.
    pub marks: u32,
}

/// Independent tracks with independent axes. Putting long tracks first saves time.
///
/// ```
/// use rootward_core::track::{Camera, Head, PowerLaw, Storage, Tracks};
///
/// // Two steps of Brownian motion, on one axis.
/// let heads = [Head { storage: Storage::Filled, length: 2, marks: 0 }];
/// let tracks = Tracks { axes: 1, heads: &heads, values: &[1.0, -1.0], ..Tracks::default() };
///
/// let (curve, camera) = (PowerLaw::new(1.0, 1.0, 0.0), Camera { exposure: 0.0, noise: 0.0 });
/// let log_likelihood: f64 = tracks.log_likelihood(&curve, camera, [0.0; 3], &mut [0.0; 13])?;
/// assert!((log_likelihood + 2.837877).abs() < 1e-6);
/// # Ok::<(), rootward_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Tracks<'a, T> {
    /// From 1 to 3.
    pub axes: usize,
    /// One for each track.
    pub heads: &'a [Head],
    /// For each track in turn, one axis after another.
    pub values: &'a [T],
    /// For each track in turn, frames counted from its first, in order.
    pub marks: &'a [u32],
    /// Every positive distance between two marks of one sparse track, in order, each once.
    pub lags: &'a [u32],
    /// Empty; or, if all tracks are sparse, the variance of each spot's own error: for each track in turn,
    /// one axis after another. Each axis then needs a likelihood of its own.
    pub errors: &'a [T],
}

/// One track with its numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track<'a, T> {
    pub(super) length: usize,
    pub(super) marks: &'a [u32],
    values: &'a [T],
    errors: &'a [T],
}

impl<'a, T> Track<'a, T> {
    /// The variance of each spot's own error on one `axis`, if it has such.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn errors(&self, axis: usize) -> &'a [T] {
        let spots = if cfg!(feature = "motion") { self.marks.len() } else { 0 };
        self.errors.get(axis * spots..(axis + 1) * spots).unwrap_or_default()
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn axis(&self, axis: usize) -> &'a [T] {
        part(self.values, axis * self.length, self.length)
    }
}

impl<'a, T: Real> Tracks<'a, T> {
    /// The most frames that a track may span.
    pub const LONGEST: u32 = 1 << 20;
    /// The most marks of one track, whose scratch grows with their square.
    pub const MOST_MARKS: u32 = 1 << 12;

    /// Takes the first track off.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn next_track(&mut self) -> Option<Track<'a, T>> {
        let head = *self.heads.split_off_first()?;
        let length = head.length as usize;
        let values = self.values.split_off(..length.checked_mul(self.axes)?)?;
        let errors = match cfg!(feature = "motion") && !self.errors.is_empty() {
            true => self.errors.split_off(..(head.marks as usize).checked_mul(self.axes)?)?,
            false => &[],
        };
        Some(Track { length, marks: self.marks.split_off(..head.marks as usize)?, values, errors })
    }

    /// Takes the first `count` tracks off.
    #[cfg_attr(optimised, inline(always))]
    pub fn split_off(&mut self, count: usize) -> Option<Self> {
        let first = Self { heads: self.heads.get(..count)?, ..*self };
        (0..count).try_for_each(|_| self.next_track().map(drop)).map(|()| first)
    }

    /// Checks that the parts add up, and are within the limits.
    pub fn check(mut self) -> Result<()> {
        let oversized = |head: &Head| head.length > Self::LONGEST || head.marks > Self::MOST_MARKS;
        if !(1..=3).contains(&self.axes) || self.heads.iter().any(oversized) {
            return Err(Error::Unsupported);
        }
        if cfg!(feature = "motion") && !self.errors.is_empty() {
            Error::unless_length(self.marks.len().saturating_mul(self.axes), self.errors.len())?;
            self.all_are_sparse().then_some(()).ok_or(Error::Unsupported)?;
        }
        let count = self.heads.len();
        self.split_off(count).ok_or(Error::Length { expected: count, found: count - self.heads.len() })?;
        Error::unless_length(0, self.values.len() + self.marks.len() + self.errors.len())
    }

    pub(crate) fn all_are_sparse(&self) -> bool {
        self.heads.iter().all(|head| head.storage == Storage::Sparse)
    }
}
