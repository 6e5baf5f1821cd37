//! The named models of a series, as recursions for the [`Online`](crate::infer::Online) filter.
//!
//! A reading begins with the time since the last one, which is 0 for the first.

mod character;
mod format;
mod guided;
mod traits;

use super::character::{CharacterModel, Root};
use super::gaussian::TraitModel;
use super::guided::GuidedModel;
use crate::bffg::guided::ParametricProcess;
use crate::infer::{Filters, Recursion, Widths};
use crate::math::Real;
use crate::math::slices::at;
use crate::{Arena, Error, Result};

/// A model that has a forward filter.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "there is no heap to box it on")]
pub enum SeriesModel<'a, T> {
    /// A reading goes on with the time since the first, the traits (NaN where missing), the predictors,
    /// and, if the flag is set, the squared standard error of each trait.
    Traits(TraitModel, bool),
    /// A reading goes on with a 1 for each state that it may be, and a 0 for the others.
    /// [`Root::FitzJohn`] depends on later readings, and so has no filter.
    Character(CharacterModel),
    /// Its data are a pattern for one reading: a chain of the root, the last reading, this one with the most steps that
    /// it may take, and any noise node. A reading goes on with the time since the first and its number of steps; with the
    /// values, the errors and the inputs of its row; and with the inputs that hold from it on.
    Guided(GuidedModel<'a, T>),
}

/// The filter of a [`SeriesModel`].
#[derive(Debug)]
pub struct SeriesRecursion<'a, T> {
    widths: Widths,
    filter: Filter<'a, T>,
}

#[derive(Debug)]
enum Filter<'a, T> {
    Traits(TraitModel),
    Character(CharacterModel, &'a mut [T]),
    Guided(&'a GuidedModel<'a, T>, &'a mut [T]),
}

impl<T: Real> SeriesModel<'_, T> {
    /// The elements that its [`recursion`](Self::recursion) takes.
    pub fn room(&self) -> usize {
        match self {
            Self::Character(model) => model.room(),
            Self::Guided(model) if cfg!(feature = "guided") => guided::room(model),
            _ => 0,
        }
    }

    /// Its filter, if this build has it.
    pub fn recursion<'a>(&'a self, arena: &mut Arena<'a, T>) -> Result<SeriesRecursion<'a, T>> {
        let filter = match *self {
            Self::Traits(model, _) if cfg!(feature = "traits") && traits::is_supported(&model) => {
                Some(Filter::Traits(model))
            }
            Self::Character(model)
                if cfg!(feature = "mk") && model.is_supported() && model.root != Root::FitzJohn =>
            {
                Some(Filter::Character(model, arena.take(model.room())?))
            }
            Self::Guided(ref model) if cfg!(feature = "guided") && model.has_lanes::<T>() => {
                Some(Filter::Guided(model, arena.take(self.room())?))
            }
            _ => None,
        };
        Ok(SeriesRecursion { widths: self.widths(), filter: filter.ok_or(Error::Unsupported)? })
    }

    /// How many values its parameters have in all.
    pub fn values(&self) -> usize {
        match self {
            Self::Traits(model, _) => model.values(),
            Self::Character(model) => model.values(),
            Self::Guided(model) => model.values(),
        }
    }

    /// How many traits it has, or how many states the character can be in.
    pub fn coordinates(&self) -> usize {
        match self {
            Self::Traits(model, _) => model.columns.into(),
            Self::Character(model) => model.states.into(),
            Self::Guided(model) => model.columns(),
        }
    }

    /// How many numbers its state and its readings have.
    pub fn widths(&self) -> Widths {
        let count = self.coordinates();
        match *self {
            Self::Traits(model, has_errors) => Widths {
                state: count + traits::covariances(&model),
                reading: 2 + count * (1 + usize::from(has_errors)) + usize::from(model.predictors),
            },
            Self::Character(_) => Widths { state: count, reading: 1 + count },
            Self::Guided(ref model) => {
                Widths { state: guided::state_width(model), reading: guided::reading_width(model) }
            }
        }
    }

    /// The mean and the variance of one of the [`coordinates`](Self::coordinates), in a `state` of its
    /// filter. That of a character is 1 while it is in that state, and else 0.
    #[cfg_attr(optimised, inline(always))]
    pub fn moments(&self, state: &[T], coordinate: usize) -> (T, T) {
        let mean = at(state, coordinate);
        match self {
            Self::Traits(..) | Self::Guided(_) => (mean, at(state, self.coordinates() + coordinate)),
            Self::Character(_) => (mean, mean * (T::one() - mean)),
        }
    }
}

impl<T: Real> Recursion<T> for SeriesRecursion<'_, T> {
    fn widths(&self) -> Widths {
        self.widths
    }

    fn start(&mut self, values: &[T], state: &mut [T]) {
        match &mut self.filter {
            Filter::Traits(model) if cfg!(feature = "traits") => traits::start(model, values, state),
            Filter::Character(model, scratch) if cfg!(feature = "mk") => {
                model.root_chances(values, state, scratch)
            }
            // The model's own root stands for a state that is not yet known.
            _ => state.fill(T::NAN),
        }
    }

    fn update(&mut self, values: &[T], state: &mut [T], reading: &[T]) -> T {
        let mut sum = T::zero();
        self.update_all(Filters::one(values, state, &mut sum), reading);
        sum
    }

    fn update_all(&mut self, mut filters: Filters<'_, T>, reading: &[T]) {
        let done = match &mut self.filter {
            _ if !reading.first().is_some_and(|&elapsed| elapsed >= T::zero()) => None,
            Filter::Traits(model) if cfg!(feature = "traits") => traits::update(model, &mut filters, reading),
            Filter::Character(model, scratch) if cfg!(feature = "mk") => {
                filters.each(|rates, chances, sum| {
                    *sum += character::update(*model, rates, chances, reading, scratch).unwrap_or(T::NAN)
                });
                Some(())
            }
            Filter::Guided(model, scratch) if cfg!(feature = "guided") => {
                guided::update(model, &mut filters, reading, scratch)
            }
            _ => None,
        };
        if done.is_none() {
            filters.each(|_, _, sum| *sum = T::NAN);
        }
    }
}
