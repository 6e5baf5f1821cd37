//! Any named model with its data. Families are registered here, and nowhere else.

use super::augmented::AugmentedModel;
use super::character::{CharacterData, CharacterLikelihood, CharacterModel};
use super::family::Family;
use super::gaussian::{RegimeLikelihood, Route, SpectrumLikelihood, TraitData, TraitLikelihood, TraitModel};
use super::guided::GuidedModel;
use super::tracks::{self, TrackData, TrackLikelihood, TrackModel};
use crate::infer::LaneDensity;
use crate::math::{Lanes, Real};
use crate::tree::Painting;
use crate::wire::{Reader, Writer};
use crate::{Arena, Error, Result};

/// Each line has a case of `Model`, its `Family`, its tag in jobs, and the Cargo feature that builds it.
macro_rules! families {
    ($($(#[$doc:meta])* $name:ident($($part:ident: $type:ty),*) => $family:ident, $tag:literal, $feature:literal;)*) => {
        /// A model and its data.
        #[derive(Clone, Copy, Debug)]
        pub enum Model<'a, T: Real> {
            $($(#[$doc])* $name($($type),*),)*
            /// A process that is sampled by forward guiding. Each chain has a likelihood of its own.
            Guided(GuidedModel<'a, T>),
            /// Traits whose regimes or shifts are sampled too, likewise.
            Augmented(AugmentedModel<'a, T>),
        }

        /// The log-likelihood of a [`Model`]'s values, which any number of threads can share.
        #[derive(Clone, Copy, Debug)]
        pub enum Likelihood<'a, T: Real> {
            $($(#[$doc])* $name($family<'a, T>),)*
        }

        impl<'a, T: Real> Model<'a, T> {
            /// The elements that [`likelihood`](Self::likelihood) takes, and the
            /// [`scratch`](LaneDensity::scratch) that each evaluator then takes.
            pub fn room(&self) -> (usize, usize) {
                match *self {
                    $(Self::$name($($part),*) if cfg!(feature = $feature) => <$family<T> as Family<T>>::room(($($part),*)),)*
                    _ => (0, 0),
                }
            }

            /// The [`gradient_scratch`](LaneDensity::gradient_scratch) of its likelihood.
            pub fn gradient_room(&self) -> Option<usize> {
                match *self {
                    $(Self::$name($($part),*) if cfg!(all(feature = $feature, feature = "nuts")) => <$family<T> as Family<T>>::gradient_room(($($part),*)),)*
                    _ => None,
                }
            }

            /// Its exact likelihood, if the data suit it and this build has it.
            #[cfg_attr(optimised, inline(always))]
            pub fn likelihood(&self, arena: &mut Arena<'a, T>) -> Result<Likelihood<'a, T>> {
                match *self {
                    $(Self::$name($($part),*) if cfg!(feature = $feature) => <$family<T> as Family<T>>::build(($($part),*), arena).map(Likelihood::$name),)*
                    _ => Err(Error::Unsupported),
                }
            }

            pub(crate) fn tag(&self) -> u8 {
                match self {
                    Self::Tracks(model, data) if model.needs_motion(data) => tracks::MOTION_TAG,
                    $(Self::$name(..) => $tag,)*
                    Self::Guided(model) => model.tag(),
                    Self::Augmented(model) => model.tag(),
                }
            }

            pub(crate) fn write(self, writer: &mut Writer<'_>) {
                match self {
                    $(Self::$name($($part),*) => <$family<T> as Family<T>>::write(($($part),*), writer),)*
                    Self::Guided(model) => model.write(writer),
                    Self::Augmented(model) => model.write(writer),
                }
            }

            #[cfg_attr(optimised, inline(always))]
            pub(crate) fn read(tag: u8, reader: &mut Reader<'a>) -> Result<Self> {
                match tag {
                    $($tag if cfg!(feature = $feature) => <$family<T> as Family<T>>::read(reader).map(|($($part),*)| Self::$name($($part),*)),)*
                    9 | 10 if cfg!(feature = "augmented") => AugmentedModel::read(tag, reader).map(Self::Augmented),
                    tracks::MOTION_TAG if cfg!(feature = "motion") => tracks::read_motion(reader).map(|(model, data)| Self::Tracks(model, data)),
                    _ if cfg!(feature = "guided") => GuidedModel::read(tag, reader).map(Self::Guided),
                    _ => Err(Error::Unsupported),
                }
            }
        }

        impl<T: Real> LaneDensity<T> for Likelihood<'_, T> {
            fn dimension(&self) -> usize {
                match self { $(Self::$name(own) if cfg!(feature = $feature) => own.dimension(),)* _ => 0 }
            }

            fn scratch(&self) -> usize {
                match self { $(Self::$name(own) if cfg!(feature = $feature) => own.scratch(),)* _ => 0 }
            }

            #[cfg_attr(optimised, inline(always))]
            fn log_density<L: Lanes<Real = T>>(&self, values: &[L], scratch: &mut [L]) -> L {
                match self {
                    $(Self::$name(own) if cfg!(feature = $feature) => own.log_density(values, scratch),)*
                    _ => L::splat(T::NAN),
                }
            }

            fn gradient_scratch(&self) -> Option<usize> {
                match self {
                    $(Self::$name(own) if cfg!(all(feature = $feature, feature = "nuts")) => own.gradient_scratch(),)*
                    _ => None,
                }
            }

            #[cfg_attr(optimised, inline(always))]
            fn gradient<L: Lanes<Real = T>>(&self, values: &[L], gradient: &mut [L], scratch: &mut [L]) -> Option<L> {
                match self {
                    $(Self::$name(own) if cfg!(all(feature = $feature, feature = "nuts")) => own.gradient(values, gradient, scratch),)*
                    _ => None,
                }
            }
        }
    };
}

// The tags 3, 4, 6 and 7 are those of guided models, 9 and 10 those of augmented ones, and tracks have 11 too.
families! {
    /// Traits on a tree or a series. Routes differ in rounding, so the choice is part of it.
    Traits(model: TraitModel, route: Route, data: TraitData<'a, T>) => TraitLikelihood, 0, "traits";
    /// The same on a tree whose edges are cut into pieces, each in some regime.
    Regimes(model: TraitModel, route: Route, data: TraitData<'a, T>, painting: Painting<'a, T>) => RegimeLikelihood, 8, "regimes";
    /// Traits in the eigenvectors of their tree.
    Spectrum(model: TraitModel, rows: &'a [T]) => SpectrumLikelihood, 5, "spectrum";
    /// Particle tracks.
    Tracks(model: TrackModel, data: TrackData<'a, T>) => TrackLikelihood, 1, "tracks";
    /// A character with finitely many states.
    Character(model: CharacterModel, data: CharacterData<'a, T>) => CharacterLikelihood, 2, "mk";
}

impl<'a, T: Real> Model<'a, T> {
    /// The model, if it is guided and this build has such models.
    #[cfg_attr(optimised, inline(always))]
    pub fn guided(&self) -> Option<&GuidedModel<'a, T>> {
        match self {
            Self::Guided(model) if cfg!(feature = "guided") => Some(model),
            _ => None,
        }
    }

    /// The model, if it is augmented and this build has such models.
    #[cfg_attr(optimised, inline(always))]
    pub fn augmented(&self) -> Option<&AugmentedModel<'a, T>> {
        match self {
            Self::Augmented(model) if cfg!(feature = "augmented") => Some(model),
            _ => None,
        }
    }

    /// Whether it has a [`likelihood`](Self::likelihood) that depends on its values alone.
    #[cfg_attr(optimised, inline(always))]
    pub fn is_exact(&self) -> bool {
        self.guided().is_none() && self.augmented().is_none()
    }
}
