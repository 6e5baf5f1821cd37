//! Tracks that go through one route together, forward for their terms and back for the gradient.

use core::ops::Range;

use super::filled::lone;
use super::{Head, Layout, Storage, Term, Tracks, brownian, filled, sparse};
use crate::math::{Lanes, Real};

/// Each batch repeats the shared recursion, which costs as much as two axes of one track. In return
/// its data and its sums stay in cache, and in a microcontroller's RAM.
pub(crate) const MOST_TRACKS: usize = 64;

/// The distribution of some axes that are alike.
pub(crate) struct Law<'a, L> {
    pub(crate) layout: Layout<'a>,
    pub(crate) table: &'a [L],
    pub(crate) axes: Range<usize>,
    /// Each axis's drift in a frame, or its mean if positions are stationary.
    pub(crate) means: &'a [L; 3],
}

/// Where the derivatives by a [`Law`] are added up.
pub(crate) struct Adjoint<'a, L> {
    /// That of each track's log density in the sum that is differentiated.
    pub(crate) weights: &'a [L],
    pub(crate) table: &'a mut [L],
    pub(crate) means: &'a mut [L; 3],
}

/// A track's log determinant on one axis, and its sum of squares.
pub(super) type Sums<L> = [L; 2];

#[derive(Clone, Copy)]
enum Route {
    Brownian,
    Filled(filled::Sizes),
    Lone(Head),
    Sparse(usize),
}

/// It takes two pieces of scratch. Its *state* goes from [`evaluate`](Self::evaluate) to
/// [`pull_back`](Self::pull_back), and others may use its *work* in between.
pub(crate) struct Batch<'a, T> {
    tracks: Tracks<'a, T>,
    route: Route,
    axes: usize,
    for_gradient: bool,
}

impl<'a, T: Real> Batch<'a, T> {
    /// Takes the first batch off the `rest`, for so many `axes` at a time.
    #[inline(never)]
    pub(crate) fn split_off(
        rest: &mut Tracks<'a, T>,
        layout: &Layout<'_>,
        axes: usize,
        for_gradient: bool,
    ) -> Option<Self> {
        let (first, heads) = (rest.heads.first()?, rest.heads.iter().take(MOST_TRACKS));
        let (count, route) = if layout.is_brownian && brownian::suits(first) {
            (heads.take_while(|head| brownian::suits(head)).count(), Route::Brownian)
        } else if first.storage == Storage::Sparse {
            (1, Route::Sparse(first.length as usize))
        } else {
            let heads = heads.take_while(|head| !(layout.is_brownian && brownian::suits(head)));
            let sizes = filled::Sizes::of_first(heads, axes, for_gradient);
            match lone::suits(rest.heads.get(..sizes.tracks)?) {
                true => (1, Route::Lone(*first)),
                false => (sizes.tracks, Route::Filled(sizes)),
            }
        };
        Some(Self { tracks: rest.split_off(count)?, route, axes, for_gradient })
    }

    /// The scratch of any batch of `tracks`. A gradient keeps so many `states` at once.
    pub(crate) fn most_room(
        mut tracks: Tracks<'a, T>,
        layout: &Layout<'_>,
        axes: usize,
        states: Option<usize>,
    ) -> usize {
        let mut most = 0;
        while let Some(batch) = Self::split_off(&mut tracks, layout, axes, states.is_some()) {
            most = most.max(batch.state().saturating_mul(states.unwrap_or(1)).saturating_add(batch.work()));
        }
        most
    }

    /// The number of its tracks.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn count(&self) -> usize {
        self.tracks.heads.len()
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn state(&self) -> usize {
        let own = match self.route {
            Route::Brownian => 0,
            Route::Filled(sizes) => sizes.state(),
            Route::Lone(head) => lone::state(head, self.axes, self.for_gradient),
            Route::Sparse(length) => sparse::state(length, self.axes),
        };
        own.saturating_add(2 * self.count())
    }

    fn work(&self) -> usize {
        match self.route {
            Route::Brownian => 0,
            Route::Filled(sizes) => sizes.work(),
            Route::Lone(head) => lone::work(head, self.for_gradient),
            Route::Sparse(length) => sparse::work(length, self.for_gradient),
        }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn evaluate<L: Lanes<Real = T>>(
        &self,
        law: &Law<'_, L>,
        mut state: &mut [L],
        work: &mut [L],
    ) -> Option<()> {
        let sums = state.split_off_mut(..2 * self.count())?.as_chunks_mut().0;
        match &self.route {
            Route::Brownian => brownian::evaluate(self.tracks, law, sums),
            Route::Filled(sizes) => filled::evaluate(self.tracks, sizes, law, sums, state, work),
            Route::Lone(_) => lone::evaluate(self.tracks, law, sums.first_mut()?, state, work),
            Route::Sparse(_) => sparse::evaluate(self.tracks, law, sums.first_mut()?, state, work),
        }
    }

    /// That of the track at one `place`.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn term<L: Lanes<Real = T>>(&self, state: &[L], place: usize) -> Option<Term<L>> {
        let (head, &[log_determinant, squares]) =
            (self.tracks.heads.get(place)?, state.as_chunks().0.get(place)?);
        let count = head.length.checked_sub(if head.storage == Storage::Filled { head.marks } else { 0 })?;
        Some(Term::new(log_determinant, squares, count as usize, self.axes))
    }

    /// Adds the derivatives of its tracks. That uses the `state` up.
    #[cfg_attr(optimised, inline(always))]
    pub(crate) fn pull_back<L: Lanes<Real = T>>(
        &self,
        law: &Law<'_, L>,
        adjoint: Adjoint<'_, L>,
        state: &mut [L],
        work: &mut [L],
    ) -> Option<()> {
        let state = state.get_mut(2 * self.count()..)?;
        match &self.route {
            Route::Brownian => brownian::pull_back(self.tracks, law, adjoint),
            Route::Filled(sizes) => filled::pull_back(self.tracks, sizes, law, adjoint, state, work),
            Route::Lone(_) => lone::pull_back(self.tracks, law, adjoint, state, work),
            Route::Sparse(_) => sparse::pull_back(self.tracks, law, adjoint, state, work),
        }
    }
}
