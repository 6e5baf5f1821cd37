//! Any model with its data, in the precision and the order that the core takes.

use rayon::prelude::*;
use rootward_core::Arena;
use rootward_core::infer::{Parameters, Posterior, Target};
use rootward_core::model::augmented::AugmentedModel;
use rootward_core::model::{Likelihood, Model};

use super::guiding;
use crate::error::{Error, Result};
use crate::lanes::{Evaluator, Float, map_in_lanes};

/// An owned [`Model`].
pub(crate) trait Arrangement<T: Float>: Send + Sync {
    fn model(&self) -> Model<'_, T>;

    /// Leaves a likelihood of 1.
    fn forget_data(&mut self);

    fn guided(&self) -> Option<&guiding::Arranged<T>> {
        None
    }
}

pub(crate) type Arranged<T> = Box<dyn Arrangement<T>>;

/// What gives each chain a likelihood to evaluate.
pub(crate) enum Evaluators<'a, T: Float> {
    Exact(Likelihood<'a, T>),
    Guided(&'a guiding::Arranged<T>),
    Augmented(AugmentedModel<'a, T>),
}

impl<T: Float> Arrangement<T> for guiding::Arranged<T> {
    fn model(&self) -> Model<'_, T> {
        Model::Guided(self.model())
    }

    fn forget_data(&mut self) {
        self.forget_data();
    }

    fn guided(&self) -> Option<&Self> {
        Some(self)
    }
}

impl<T: Float> dyn Arrangement<T> {
    /// The exact likelihood, with what it keeps in `storage`.
    pub(crate) fn likelihood<'a>(&'a self, storage: &'a mut Vec<T>) -> Result<Likelihood<'a, T>> {
        if self.guided().is_some() {
            return Err(no_exact_likelihood());
        }
        if self.model().augmented().is_some() {
            return Err(Error::input(
                "this needs a likelihood, and that would be a sum over all places of the shifts, or all histories of the regimes",
                "Use `sample` or `states`, without <<from_fit>>. For a likelihood, paint the regimes and use <<painted>>: \
                 `states` <<model mk>> <<maps>> makes such trees.",
            ));
        }
        storage.resize(self.model().room().0, T::zero());
        Ok(self.model().likelihood(&mut Arena::new(storage))?)
    }

    /// With what they share in `storage`.
    pub(crate) fn evaluators<'a>(&'a self, storage: &'a mut Vec<T>) -> Result<Evaluators<'a, T>> {
        Ok(match (self.guided(), self.model()) {
            (Some(own), _) => Evaluators::Guided(own),
            (_, Model::Augmented(own)) => Evaluators::Augmented(own),
            _ => Evaluators::Exact(self.likelihood(storage)?),
        })
    }
}

impl<T: Float> Evaluators<'_, T> {
    /// One for one chain, which may keep its path in `storage`.
    pub(crate) fn one<'s>(&'s self, storage: &'s mut Vec<T>) -> Result<Evaluator<'s, T>> {
        match self {
            Self::Exact(likelihood) => Ok(T::evaluator(likelihood)),
            Self::Guided(arranged) => arranged.evaluator(storage),
            Self::Augmented(model) => {
                storage.resize(model.room(), T::zero());
                Ok(Box::new(model.likelihood(&mut Arena::new(storage))?))
            }
        }
    }

    /// Those that so many `chains` must keep between calls of [`map`](Self::map), with their `paths`. Each
    /// holds its chain's hidden state; exact chains keep none.
    pub(crate) fn kept<'s>(
        &'s self,
        chains: usize,
        paths: &'s mut Vec<Vec<T>>,
    ) -> Result<Vec<Evaluator<'s, T>>> {
        paths.resize(if matches!(self, Self::Exact(_)) { 0 } else { chains }, Vec::new());
        paths.iter_mut().map(|path| self.one(path)).collect()
    }

    /// The results of `work` on each of `chains`, in their order. Exact ones share lanes. Any other has
    /// the evaluator in its place among the `kept`, or if none are kept a new one.
    pub(crate) fn map<C: Send, R: Send>(
        &self,
        chains: Vec<C>,
        kept: &mut [Evaluator<'_, T>],
        work: impl Fn(C, &mut dyn Target<T>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let results: Vec<_> = match self {
            Self::Exact(likelihood) => map_in_lanes(&|| T::evaluator(likelihood), chains, work),
            _ => {
                let mut kept = kept.iter_mut();
                let chains = Vec::from_iter(chains.into_iter().map(|chain| (chain, kept.next())));
                let alone = |(chain, own): (C, Option<&mut Evaluator<'_, T>>)| match own {
                    Some(own) => work(chain, &mut **own),
                    None => work(chain, &mut *self.one(&mut Vec::new())?),
                };
                chains.into_par_iter().map(alone).collect()
            }
        };
        results.into_iter().collect()
    }

    /// The log posterior density at each of `points` of the `parameters`, which lie end to end.
    pub(crate) fn log_posteriors(&self, parameters: Parameters<'_, T>, points: &[T]) -> Result<Vec<T>> {
        let mut path = Vec::new();
        let mut evaluator = self.one(&mut path)?;
        let mut storage = vec![T::zero(); parameters.posterior_room(evaluator.batch())];
        let mut densities = vec![T::zero(); points.len().checked_div(parameters.free()).unwrap_or(1)];
        Posterior::new(parameters, &mut *evaluator, &mut Arena::new(&mut storage))?
            .log_densities(points, &mut densities);
        Ok(densities)
    }
}

pub(crate) fn no_exact_likelihood() -> Error {
    Error::input(
        "this needs an exact likelihood, and a guided model has only estimates of it",
        "Leave out <<from_fit>> and <<reml>>. For a linear model, leave out <<method guided>>.",
    )
}
