//! Data, model and parameters, checked against each other: what every verb works on.

mod derived;

pub(crate) use derived::{Derived, units};
use rootward_core::Arena;
use rootward_core::model::gaussian::TraitModel;
use rootward_core::model::tracks::TrackModel;
use rootward_core::model::{Likelihood, Model};
use rootward_core::random::Stream;

use crate::cli::{DataArgs, ModelArgs, ModelName};
use crate::failure::{Failure, Result};
use crate::lanes::Precision;
use crate::parameters::{ParameterTable, Requests};
use crate::tracks::{self, Conditions, TrackProblem};
use crate::traits::{self, Nodes, Observed, TraitProblem};

/// For each node or frame in turn, a number for each column.
pub(crate) type Cells = Vec<f64>;

/// What the verbs ask of any kind of data with its model.
pub(crate) trait Family: Sync {
    /// The model's name.
    fn name(&self) -> String;
    /// The model and the data, in a line.
    fn title(&self) -> String;
    fn parameters(&self) -> &ParameterTable;
    /// The names of the traits or axes.
    fn columns(&self) -> &[String];
    /// The number of values that the likelihood is a density of.
    fn cells(&self) -> usize;
    /// What people quote, where it depends on some free parameter.
    fn derived(&self) -> Vec<Derived>;
    fn landscape(&self) -> Landscape;
    /// The places that have hidden states.
    fn skeleton(&self) -> Skeleton;

    /// Whether `values` leave the data no variance, so that only rounding has stopped a climb.
    fn matches_exactly(&self, _values: &[f64], _epsilon: f64) -> bool {
        false
    }

    /// Whether a chain from a blind start often stays on a local maximum that has next to no mass.
    fn traps_chains(&self) -> bool {
        false
    }

    /// Refuses data under which the default priors give no proper posterior.
    fn check_posterior_exists(&self) -> Result<()> {
        Ok(())
    }

    /// What to add to the log-likelihood to set it beside that of other models, and why.
    fn comparison_offset(&self) -> Option<(f64, String)> {
        None
    }
}

/// What a search for the maximum must expect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Landscape {
    /// The cost of a likelihood, in values of a trait.
    pub(crate) work: usize,
    /// Whether a rate or a magnitude can hand its part to something else, and so have local maxima.
    pub(crate) scales_compete: bool,
    /// Whether maxima differ in many parameters at once, which no sweep of one would find.
    pub(crate) rugged: bool,
}

/// The nodes of a tree, or the frames of tracks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Skeleton {
    pub(crate) names: Vec<String>,
    pub(crate) parents: Vec<Option<u32>>,
    /// For each in turn, whether each column has a value there.
    pub(crate) observed: Vec<bool>,
    /// The cost of finding all states once, in states of a trait.
    pub(crate) work: usize,
}

/// The data that the options name.
#[derive(Clone, Debug)]
pub(crate) enum Data {
    Traits(Observed),
    Tracks(Conditions),
}

#[derive(Debug)]
pub(crate) enum Problem {
    Traits(TraitProblem),
    Tracks(TrackProblem),
}

/// An owned [`Model`].
#[derive(Clone, Debug)]
pub(crate) enum Arranged<T: Precision> {
    Traits(TraitModel, traits::Arranged<T>),
    Tracks(TrackModel, tracks::Packed<T>),
}

/// What finds hidden states, for any number of parameter points.
pub(crate) enum Smoother<'p, T> {
    Traits(Nodes<'p, T>),
    Tracks(&'p TrackProblem),
}

impl Data {
    pub(crate) fn read(args: &DataArgs) -> Result<Self> {
        Ok(if args.tracks.is_empty() {
            Self::Traits(Observed::read(args)?)
        } else {
            Self::Tracks(Conditions::read(args)?)
        })
    }

    /// The problem of one model, with this many `populations` if the data are tracks.
    pub(crate) fn pose(
        self,
        name: ModelName,
        populations: u8,
        args: &ModelArgs,
        requests: &Requests,
    ) -> Result<Problem> {
        Ok(match self {
            Self::Traits(observed) => Problem::Traits(TraitProblem::new(observed, name, args, requests)?),
            Self::Tracks(conditions) => {
                Problem::Tracks(TrackProblem::new(conditions, name, populations, args, requests)?)
            }
        })
    }
}

impl Problem {
    pub(crate) fn read(data: &DataArgs, args: &ModelArgs) -> Result<Self> {
        let requests = Requests::parse(&args.fix, &args.prior)?;
        Self::new(Data::read(data)?, args, &requests)
    }

    /// The problem of the one model that `args` name.
    pub(crate) fn new(data: Data, args: &ModelArgs, requests: &Requests) -> Result<Self> {
        let (name, populations) = args.single(matches!(data, Data::Tracks(_)))?;
        data.pose(name, populations, args, requests)
    }

    pub(crate) fn arrange<T: Precision>(&self) -> Result<Arranged<T>> {
        Ok(match self {
            Self::Traits(problem) => Arranged::Traits(problem.model, problem.arrange()?),
            Self::Tracks(problem) => Arranged::Tracks(problem.model, problem.pack()?),
        })
    }

    pub(crate) fn smoother<T: Precision>(&self) -> Result<Smoother<'_, T>> {
        Ok(match self {
            Self::Traits(problem) => {
                problem.units.check::<T>(&problem.observed)?;
                Smoother::Traits(Nodes::new(problem))
            }
            Self::Tracks(problem) => Smoother::Tracks(problem),
        })
    }

    /// What the parameter points that lie end to end in `values` say of the single tracks.
    pub(crate) fn findings<T: Precision>(&self, values: &[T]) -> Result<Option<tracks::Findings>> {
        let Self::Tracks(problem) = self else { return Ok(None) };
        problem.findings(&widen(values)).map(Some)
    }
}

impl std::ops::Deref for Problem {
    type Target = dyn Family;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Traits(problem) => problem,
            Self::Tracks(problem) => problem,
        }
    }
}

impl<T: Precision> Arranged<T> {
    pub(crate) fn model(&self) -> Model<'_, T> {
        match self {
            Self::Traits(model, arranged) => Model::Traits(*model, arranged.route, arranged.data()),
            Self::Tracks(model, packed) => Model::Tracks(*model, packed.data()),
        }
    }

    /// The likelihood, with what it keeps in `storage`.
    pub(crate) fn likelihood<'a>(&'a self, storage: &'a mut Vec<T>) -> Result<Likelihood<'a, T>> {
        storage.resize(self.model().room().0, T::zero());
        Ok(self.model().likelihood(&mut Arena::new(storage))?)
    }

    /// Leaves a likelihood of 1.
    pub(crate) fn forget_data(&mut self) {
        match self {
            Self::Traits(_, arranged) => *arranged = traits::Arranged::empty(arranged.route),
            Self::Tracks(model, packed) => *packed = tracks::Packed::empty(model.axes.into()),
        }
    }
}

impl<T: Precision> Smoother<'_, T> {
    /// The mean and the variance of every state, at the core's parameter `values`.
    pub(crate) fn smooth(&self, values: &[T]) -> Result<[Cells; 2]> {
        match self {
            Self::Traits(nodes) => nodes.smooth(values),
            Self::Tracks(problem) => problem.smooth(&widen(values)),
        }
    }

    /// One joint draw of all states.
    pub(crate) fn draw(&self, values: &[T], stream: &mut Stream) -> Result<Cells> {
        match self {
            Self::Traits(nodes) => nodes.draw(values, stream),
            Self::Tracks(_) => Err(Failure::input(
                "joint draws are made for trees and series only",
                "Leave out --joint-draws.",
            )),
        }
    }
}

pub(crate) fn widen<T: Precision>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.to_f64()).collect()
}

/// The error for parameter values under which the data cannot arise.
pub(crate) fn impossible() -> Failure {
    Failure::input(
        "the data have no density at these parameter values",
        "They give a singular covariance, or none that is valid. Use larger variances, or add noise.",
    )
}
