//! Everything that a run needs, as one value that a desktop and a microcontroller both run.

mod digest;
mod filter;
mod format;
mod run;

pub use digest::Digest;
pub use filter::{FilterJob, FilterRun};
pub use format::VERSION;
pub use run::Run;
use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use crate::infer::{Parameters, Target, Vectorized};
use crate::math::Real;
use crate::model::Model;
pub use crate::wire::ALIGNMENT;
use crate::{Arena, Result};

/// How a job's chains move.
// These numbers are part of the job format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(u8)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Moves {
    /// By [`Adaptive`](crate::infer::Adaptive).
    Adaptive = 0,
    /// By [`RandomWalk::joint`](crate::infer::RandomWalk::joint), with the job's steps.
    Joint = 1,
    /// By [`RandomWalk::one_at_a_time`](crate::infer::RandomWalk::one_at_a_time), with the job's steps.
    OneAtATime = 2,
    /// By [`Nuts`](crate::infer::Nuts).
    Nuts = 3,
}

impl Moves {
    /// The Cargo feature that lets a job have this kernel. A build that names no kernel has all but NUTS.
    pub const fn feature(self) -> &'static str {
        match self {
            Self::Adaptive => "adaptive",
            Self::Joint | Self::OneAtATime => "walk",
            Self::Nuts => "nuts",
        }
    }

    #[cfg_attr(optimised, inline(always))]
    const fn is_linked(self) -> bool {
        let names_none = !cfg!(any(feature = "adaptive", feature = "walk", feature = "nuts"));
        match self {
            Self::Adaptive => cfg!(feature = "adaptive") || names_none,
            Self::Joint | Self::OneAtATime => cfg!(feature = "walk") || names_none,
            Self::Nuts => cfg!(feature = "nuts"),
        }
    }
}

/// The numbers that steer a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, TryFromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, packed)]
pub struct Settings {
    /// The seed of every stream.
    pub seed: u64,
    /// The number of chains.
    pub chains: u32,
    /// The draws that each keeps. Fewer draws are the beginning of more.
    pub draws: u32,
    /// The steps of warm-up.
    pub burn_in: u32,
    /// One state in this many is kept.
    pub thin: u32,
    /// How chains move.
    pub moves: Moves,
}

/// Data, model, priors, settings and seed. It borrows all of them, so firmware reads it in place.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a, T: Real> {
    /// The numbers that steer the run.
    pub settings: Settings,
    /// The model's parameters, with their priors.
    pub parameters: Parameters<'a, T>,
    /// The [`Start::centre`](crate::infer::Start::centre) of every chain.
    pub centre: &'a [T],
    /// The [`Start::spread`](crate::infer::Start::spread) of every chain.
    pub spread: &'a [T],
    /// One step for each free parameter if the chains are random walks; otherwise none.
    pub steps: &'a [T],
    /// The model and its data.
    pub model: Model<'a, T>,
}

impl<T: Real> Job<'_, T> {
    /// The elements that [`run`](Self::run) takes.
    pub fn room(&self) -> usize {
        let (kept, scratch) =
            self.model.guided().map_or_else(|| self.model.room(), |model| (0, model.room()));
        kept + scratch
            + self.model.augmented().map_or(0, |model| model.room())
            + self.gradient_room().unwrap_or(0)
            + self.chain_room(1)
    }

    /// The scratch of the likelihood's gradient, if it has one and the chains follow it.
    fn gradient_room(&self) -> Option<usize> {
        (Moves::Nuts.is_linked() && self.settings.moves == Moves::Nuts).then(|| self.model.gradient_room())?
    }

    /// Runs the chains one after another, as firmware does. `stepped` hears of each step: the
    /// chain's number, and the draw if one was kept.
    pub fn run(&self, storage: &mut [T], stepped: &mut dyn FnMut(u32, Option<&[T]>)) -> Result<Digest> {
        let mut arena = Arena::new(storage);
        arena.require(self.room())?;
        let mut digest = Digest::new();
        if let Some(model) = self.model.guided() {
            for chain in 0..self.settings.chains {
                let mut arena = Arena::new(storage);
                let mut likelihood = model.likelihood(&mut arena)?;
                digest.add_chain(self.run_chain(chain, &mut likelihood, arena.rest(), stepped)?);
            }
            return Ok(digest);
        }
        #[cfg(feature = "augmented")]
        if let Some(model) = self.model.augmented() {
            for chain in 0..self.settings.chains {
                let mut arena = Arena::new(storage);
                let mut likelihood = model.likelihood(&mut arena)?;
                digest.add_chain(self.run_chain(chain, &mut likelihood, arena.rest(), stepped)?);
            }
            return Ok(digest);
        }
        let likelihood = self.model.likelihood(&mut arena)?;
        let mut evaluator = Vectorized::scalar(&likelihood, &mut arena)?;
        if self.gradient_room().is_some() {
            evaluator = evaluator.with_gradient(&mut arena)?;
        }
        let storage = arena.rest();
        for chain in 0..self.settings.chains {
            digest.add_chain(self.run_chain(chain, &mut evaluator, storage, stepped)?);
        }
        Ok(digest)
    }

    #[cfg_attr(optimised, inline(always))]
    fn run_chain(
        &self,
        chain: u32,
        likelihood: &mut dyn Target<T>,
        storage: &mut [T],
        stepped: &mut dyn FnMut(u32, Option<&[T]>),
    ) -> Result<Digest> {
        let mut run = Run::new(self, chain, likelihood, &mut Arena::new(storage))?;
        while run.chain().draws() < self.settings.draws {
            stepped(chain, run.step(likelihood));
        }
        Ok(run.digest())
    }
}
