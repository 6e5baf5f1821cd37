//! The likelihood of a track model.

use super::TrackModel;
use super::condition::Condition;
use crate::infer::LaneDensity;
use crate::math::{Lanes, Real};
use crate::model::Shape;
use crate::track::{MOST_KNOTS, Term, Tracks};
use crate::{Error, Result};

/// The tracks of all conditions, one condition after another.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrackData<'a, T> {
    /// The exposed fraction of a frame.
    pub exposure: T,
    /// The number of tracks in each condition. With none, the likelihood is 1.
    pub counts: &'a [u32],
    /// The tracks.
    pub tracks: Tracks<'a, T>,
}

/// The log-likelihood of a [`TrackModel`]'s values, with all constants.
#[derive(Clone, Copy, Debug)]
pub struct TrackLikelihood<'a, T> {
    model: TrackModel,
    data: TrackData<'a, T>,
    dimension: usize,
    scratch: usize,
}

impl<'a, T: Real> TrackLikelihood<'a, T> {
    /// The likelihood, if `data` suit `model`.
    pub fn new(model: TrackModel, data: TrackData<'a, T>) -> Result<Self> {
        data.tracks.check()?;
        Error::unless_length(model.axes.into(), data.tracks.axes)?;
        Error::unless_length(
            data.tracks.heads.len(),
            data.counts.iter().fold(0, |sum: usize, &count| sum.saturating_add(count as usize)),
        )?;
        let knots = if model.curve.is_spline() { 1..MOST_KNOTS } else { 0..1 };
        let shapes_fit = model.curve_shape != Shape::Absent
            && model.curve_shape.max(model.noise_shape) <= Shape::PerColumn;
        if !shapes_fit
            || !knots.contains(&model.knots.into())
            || model.populations == 0
            || data.counts.len() > model.conditions.into()
        {
            return Err(Error::Unsupported);
        }
        let likelihood = Self { model, data, dimension: model.values(), scratch: 0 };
        Ok(Self { scratch: likelihood.room(false), ..likelihood })
    }

    /// Hands `receive` the index and the term of each track of one condition, as if it belonged to
    /// one population. Axes that differ in their covariance come one after another.
    pub fn each_term(
        &self,
        values: &[T],
        [condition, population]: [usize; 2],
        scratch: &mut [T],
        receive: &mut dyn FnMut(usize, &Term<T>),
    ) -> Option<()> {
        self.conditions().nth(condition)?.each_term(values, population, scratch, receive)
    }

    #[cfg_attr(optimised, inline(always))]
    fn conditions(&self) -> impl Iterator<Item = Condition<'_, T>> {
        let mut rest = self.data.tracks;
        self.data.counts.iter().enumerate().map_while(move |(index, &count)| {
            let tracks =
                if index + 1 == self.data.counts.len() { rest } else { rest.split_off(count as usize)? };
            Some(Condition::new(&self.model, index, tracks, self.data.exposure))
        })
    }

    fn room(&self, for_gradient: bool) -> usize {
        self.conditions().map(|condition| condition.room(for_gradient)).max().unwrap_or(0)
    }

    #[inline(never)]
    fn evaluate<L: Lanes<Real = T>, const GRADIENT: bool>(
        &self,
        values: &[L],
        gradient: &mut [L],
        scratch: &mut [L],
    ) -> Option<L> {
        L::vectorize(inlined!(|| {
            let mut total = L::zero();
            gradient.fill(L::zero());
            for condition in self.conditions() {
                total += condition.evaluate::<L, GRADIENT>(values, gradient, scratch)?;
            }
            Some(total)
        }))
    }
}

impl<T: Real> LaneDensity<T> for TrackLikelihood<'_, T> {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn scratch(&self) -> usize {
        self.scratch
    }

    #[cfg_attr(optimised, inline(always))]
    fn log_density<L: Lanes<Real = T>>(&self, values: &[L], scratch: &mut [L]) -> L {
        self.evaluate::<L, false>(values, &mut [], scratch).unwrap_or(L::splat(T::NAN))
    }

    fn gradient_scratch(&self) -> Option<usize> {
        cfg!(feature = "nuts").then(|| self.room(true))
    }

    #[cfg_attr(optimised, inline(always))]
    fn gradient<L: Lanes<Real = T>>(&self, values: &[L], gradient: &mut [L], scratch: &mut [L]) -> Option<L> {
        if cfg!(feature = "nuts") { self.evaluate::<L, true>(values, gradient, scratch) } else { None }
    }
}
