//! The likelihood of a track model.

use super::condition::Condition;
use super::{Conversion, CurveKind, TrackModel};
use crate::infer::LaneDensity;
use crate::math::slices::copy;
use crate::math::{Lanes, Real};
use crate::model::Shape;
use crate::random::Stream;
use crate::track::{MOST_KNOTS, Term, Tracks};
use crate::{Error, Result};

/// The tracks of all conditions, one condition after another.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrackData<'a, T: Copy> {
    /// The exposed fraction of a frame.
    pub exposure: T,
    /// The number of tracks in each condition. With none, the likelihood is 1.
    pub counts: &'a [u32],
    /// The tracks.
    pub tracks: Tracks<'a, T>,
    /// Each condition's own `exposure`, where they differ.
    pub exposures: &'a [T],
    /// For the values that are given in the frames of another condition.
    pub conversions: &'a [Conversion<T>],
}

/// The log-likelihood of a [`TrackModel`]'s values, with all constants.
#[derive(Clone, Copy, Debug)]
pub struct TrackLikelihood<'a, T: Copy> {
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
        let is_sound = match cfg!(feature = "motion") {
            true => Self::suits_motion(&model, &data),
            false => !model.needs_motion(&data),
        };
        is_sound.then_some(()).ok_or(Error::Unsupported)?;
        let likelihood = Self { model, data, dimension: model.values(), scratch: 0 };
        Ok(Self { scratch: likelihood.room(false), ..likelihood })
    }

    fn suits_motion(model: &TrackModel, data: &TrackData<'a, T>) -> bool {
        let can_switch = || {
            model.switches()
                && model.curve == CurveKind::Brownian
                && model.filter(data.exposure).is_some()
                && data.tracks.all_are_sparse()
        };
        (model.history == 0 || can_switch())
            && (model.has_errors || data.tracks.errors.is_empty())
            && data.conversions.iter().all(|own| own.index() < model.values())
    }

    /// The scratch that [`states`](Self::states) takes.
    pub fn states_scratch(&self) -> usize {
        let frames = self.data.tracks.marks.iter().max().map_or(0, |&last| last as usize + 1);
        self.room(true) + self.dimension + frames * usize::from(self.model.populations)
    }

    /// Where particles switch, hands `receive` the index of each track of one `condition`, and for each of
    /// its frames in turn the chance of each population. They are as approximate as the likelihood, so one
    /// may be slightly negative. With a `stream` they are 1 for the states of a joint draw, and else 0.
    /// The `values` are in each condition's own frames. It needs the feature `nuts`.
    pub fn states(
        &self,
        values: &[T],
        condition: usize,
        stream: Option<&mut Stream>,
        scratch: &mut [T],
        receive: &mut dyn FnMut(usize, &[T]),
    ) -> Option<()> {
        self.conditions()
            .nth(condition)
            .filter(|_| cfg!(feature = "nuts"))?
            .each_state(values, stream, scratch, receive)
    }

    /// Hands `receive` the index and the term of each track of one condition, as if it belonged to
    /// one population. Axes that differ in their covariance come one after another. The `values` are
    /// in each condition's own frames, and particles must not switch.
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
            let own = self.data.exposures.get(index).filter(|_| cfg!(feature = "motion"));
            Some(Condition::new(&self.model, index, tracks, *own.unwrap_or(&self.data.exposure)))
        })
    }

    fn room(&self, for_gradient: bool) -> usize {
        let most = self.conditions().map(|condition| condition.room(for_gradient)).max().unwrap_or(0);
        most.saturating_add(if self.converts() { self.dimension } else { 0 })
    }

    #[cfg_attr(optimised, inline(always))]
    fn converts(&self) -> bool {
        cfg!(feature = "motion") && !self.data.conversions.is_empty()
    }

    #[inline(never)]
    fn evaluate<L: Lanes<Real = T>, const GRADIENT: bool>(
        &self,
        values: &[L],
        gradient: &mut [L],
        scratch: &mut [L],
    ) -> Option<L> {
        L::vectorize(inlined!(|| {
            let (mut total, mut values, mut scratch) = (L::zero(), values, scratch);
            gradient.fill(L::zero());
            if self.converts() {
                let converted = scratch.split_off_mut(..self.dimension)?;
                copy(converted, values);
                for conversion in self.data.conversions {
                    conversion.apply(converted);
                }
                values = converted;
            }
            for condition in self.conditions() {
                total += condition.evaluate::<L, GRADIENT>(values, gradient, scratch)?;
            }
            if GRADIENT && self.converts() {
                for conversion in self.data.conversions {
                    conversion.pull_back(values, gradient);
                }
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
