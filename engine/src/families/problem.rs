//! What every kind of data with its model gives the verbs.

use std::any::Any;
use std::fmt::Debug;

use rootward_core::job::{FilterJob, Job};
use rootward_core::random::Stream;

use super::arranged::Arranged;
use super::derived::Derived;
use super::graph::{Cells, StateGraph};
use super::observed::{Density, Observed};
use super::sequential::Sequential;
use crate::context::{AnyFilterJob, AnyJob, Context};
use crate::error::{Error, Result};
use crate::lanes::Float;
use crate::parameters::ParameterTable;

/// What the verbs ask of any kind of data with its model.
pub(crate) trait Problem: Computed<f32> + Computed<f64> + Any + Debug + Send + Sync {
    /// The model's name.
    fn name(&self) -> String;
    /// The model and the data, in a line.
    fn title(&self) -> String;
    fn parameters(&self) -> &ParameterTable;
    fn parameters_mut(&mut self) -> &mut ParameterTable;
    /// Its continuous traits, if it has any.
    fn observed(&self) -> Option<&Observed> {
        None
    }
    /// Whether its likelihood is had by forward guiding.
    fn is_guided(&self) -> bool {
        false
    }
    /// Whether its states too can only be drawn so.
    fn is_latent(&self) -> bool {
        false
    }
    /// Whether the places where its parameters change are sampled with them, so that it has no likelihood of its own.
    fn is_augmented(&self) -> bool {
        false
    }
    /// For each of the [`Observed::responses`], a new value in every row, given the core's `values` and the `states` of all nodes.
    fn predict(&self, _values: &[f64], _states: &[f64], _stream: &mut Stream) -> Vec<Vec<f64>> {
        Vec::new()
    }
    /// What to add to each column of states that were drawn at the core's `values`, or nothing.
    fn state_offsets(&self, _values: &[f64]) -> Vec<f64> {
        Vec::new()
    }
    /// Whether each of those responses has chances, and not a density.
    fn are_discrete(&self) -> Vec<bool> {
        Vec::new()
    }
    /// The names of the traits or axes.
    fn columns(&self) -> &[String];
    /// The states that a character can be in; none for other data.
    fn states(&self) -> &[String] {
        &[]
    }
    /// The number of values that the likelihood is a density of.
    fn cells(&self) -> usize;
    /// What people quote, where it depends on some free parameter.
    fn derived(&self) -> Vec<Derived> {
        Vec::new()
    }
    /// The same, where that also takes what the data say at the estimate, or at some draws of the
    /// posterior. These `points` lie end to end.
    fn derived_near(&self, _points: &[f64]) -> Result<Vec<Derived>> {
        Ok(self.derived())
    }
    fn surface(&self) -> Surface;
    /// The places that have hidden states.
    fn graph(&self) -> StateGraph;

    /// Its exact forward filter, if it has one.
    fn sequential(&self) -> Option<&dyn Sequential> {
        None
    }

    /// The smaller problems whose log-likelihoods add up to its own, if it has such, and no tie joins them.
    fn parts(&self) -> Option<Vec<Part>> {
        None
    }

    /// The special cases that `fit` tests it against, on the same data.
    fn null_models(&self, _context: &Context<'_>) -> Result<Vec<NullModel>> {
        Ok(Vec::new())
    }

    /// The free parameters that only act together with others, so that any value of one fits as well.
    fn confounded(&self) -> Confounded {
        Confounded::default()
    }

    /// If the parameter at `index` is a coefficient of the mean, the sample that it is estimated from.
    fn regression(&self, _index: usize) -> Option<Regression> {
        None
    }

    /// Whether a chain from a blind start often stays on a local maximum that has next to no mass.
    fn traps_chains(&self) -> bool {
        false
    }

    /// Whether two modes could have like masses. With many data that takes a symmetry.
    fn may_hide_modes(&self) -> bool {
        self.surface().has_few_data()
    }

    /// Refuses data under which the free parameters leave this `density` without a maximum.
    fn check_bounded(&self, _density: Density) -> Result<()> {
        Ok(())
    }

    /// What to add to the log-likelihood to set it beside that of other models, and why.
    fn comparison_offset(&self) -> Option<(f64, String)> {
        None
    }
}

/// Some of a problem's data, as a problem of their own. Its parameters keep their names, and its
/// derived quantities their order.
pub(crate) struct Part {
    pub(crate) problem: Box<dyn Problem>,
    /// Where each of its values is among those of the whole.
    pub(crate) indices: Vec<usize>,
}

/// A special case of a problem, with fewer free parameters.
pub(crate) struct NullModel {
    /// The hypothesis, such as `lambda = 0`.
    pub(crate) name: String,
    pub(crate) problem: Box<dyn Problem>,
    /// Whether it has one parameter on a bound of its range.
    pub(crate) on_bound: bool,
}

/// The indices of parameters that the data cannot tell apart.
#[derive(Clone, Debug, Default)]
pub(crate) struct Confounded {
    pub(crate) all: Vec<usize>,
    /// Those that a fit can do without.
    pub(crate) redundant: Vec<usize>,
}

/// The counts that give a coefficient its Student's t distribution.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Regression {
    pub(crate) values: usize,
    pub(crate) coefficients: usize,
}

/// What a search for the maximum must expect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Surface {
    /// The cost of a likelihood, in values of a trait.
    pub(crate) work: usize,
    /// Whether a rate or a magnitude can hand its part to something else, and so have local maxima.
    pub(crate) scales_compete: bool,
    /// Whether maxima differ in many parameters at once, which no sweep of one would find.
    pub(crate) multimodal: bool,
}

impl Surface {
    pub(crate) fn has_few_data(self) -> bool {
        self.work <= 20_000
    }
}

/// The error for parameter values under which the data cannot arise.
pub(crate) fn impossible() -> Error {
    Error::input(
        "the data have no density at these parameter values",
        "They give a singular covariance, rule out a jump that the data need, or leave the domain of a formula. Use larger variances or rates, or add noise.",
    )
}

/// The part of a problem that has a precision.
pub(crate) trait Computed<T: Float> {
    fn arrangement(&self) -> Result<Arranged<T>>;
    fn smoother(&self) -> Result<Box<dyn Smoother<T> + '_>>;
}

/// What finds hidden states, for any number of parameter points.
pub(crate) trait Smoother<T>: Send + Sync {
    /// The mean and the variance of every state, at the core's parameter `values`.
    fn smooth(&self, values: &[T]) -> Result<[Cells; 2]>;

    /// How many points [`smooth_each`](Self::smooth_each) takes at about the cost of one.
    fn batch(&self) -> usize {
        1
    }

    /// The very same at each of some `points`.
    fn smooth_each(&self, points: &[&[T]]) -> Result<Vec<[Cells; 2]>> {
        points.iter().map(|values| self.smooth(values)).collect()
    }

    /// One joint draw of all states.
    fn draw(&self, values: &[T], stream: &mut Stream) -> Result<Cells>;
}

/// A precision that every problem can be computed in.
pub(crate) trait Precision: Float {
    fn of_problem(problem: &dyn Problem) -> &dyn Computed<Self>;
    fn any_job(job: Job<'_, Self>) -> AnyJob<'_>;
    fn any_filter_job(job: FilterJob<'_, Self>) -> AnyFilterJob<'_>;
}

macro_rules! precisions {
    ($($float:ty: $job:ident),*) => {$(impl Precision for $float {
        fn of_problem(problem: &dyn Problem) -> &dyn Computed<Self> { problem }
        fn any_job(job: Job<'_, Self>) -> AnyJob<'_> { AnyJob::$job(job) }
        fn any_filter_job(job: FilterJob<'_, Self>) -> AnyFilterJob<'_> { AnyFilterJob::$job(job) }
    })*};
}
precisions!(f32: Single, f64: Double);

pub(crate) fn widen<T: Float>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.to_f64()).collect()
}
