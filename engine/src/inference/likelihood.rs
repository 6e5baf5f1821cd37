//! The exact likelihood as a function of its free parameters, for other samplers and optimisers.

use std::fmt;

use self_cell::{MutBorrow, self_cell};

use super::fitting::{Objective, SHARE};
use super::study::Study;
use crate::context::{Context, Observer};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::families::{Arranged, Problem};
use crate::parameters::ParameterTable;
use crate::spec::{Precision, Spec, Verb};

type Exact<'a> = rootward_core::model::Likelihood<'a, f64>;

self_cell!(
    struct Prepared {
        owner: (Arranged<f64>, MutBorrow<Vec<f64>>),
        #[not_covariant]
        dependent: Exact,
    }
);

/// A model with its data, read and arranged once. A point has a value for each of the [`names`](Self::names).
///
/// ```
/// use rootward_engine::{Data, Input, Likelihood, Spec};
///
/// let (tree, traits) = (Input::bytes("tree", "(a:1,b:1);"), Input::bytes("traits", "name,x\na,1\nb,3\n"));
/// let data = Data { tree: Some(tree), traits: Some(traits), ..Data::default() };
/// let likelihood = Likelihood::new(&Spec::default(), &data, &())?;
/// assert_eq!(likelihood.names(), ["sigma2", "root"]);
///
/// // Two standard normals, at 1 and 3.
/// let (values, gradients) = likelihood.gradients(&[1.0, 0.0], &())?;
/// assert!((values[0] + 5.0 + std::f64::consts::TAU.ln()).abs() < 1e-12);
/// assert!((gradients[0] - 4.0).abs() < 1e-12 && (gradients[1] - 4.0).abs() < 1e-12);
/// assert_eq!(likelihood.values(&[-1.0, 0.0], &())?, [f64::NEG_INFINITY]);
/// # Ok::<(), rootward_engine::Error>(())
/// ```
pub struct Likelihood {
    problem: Box<dyn Problem>,
    prepared: Prepared,
    spec: Spec,
    /// Those that `reml` leaves.
    table: ParameterTable,
    /// The indices of those that a point gives.
    free: Vec<usize>,
}

impl Likelihood {
    /// Up to so many points are evaluated on the caller's thread.
    pub const MOST_UNSHARED: usize = SHARE;

    /// It takes the fields that [`loglik`](crate::loglik) does. Guided models have none.
    pub fn new(spec: &Spec, data: &Data, observer: &dyn Observer) -> Result<Self> {
        let context = &super::resolve(Verb::Loglik, spec, data, observer)?;
        if spec.precision != Precision::F64 {
            return Err(Error::input(
                "a likelihood for other samplers is in f64",
                "Leave out <<precision>>.",
            ));
        }
        let study = Study::open(context)?;
        let problem = study.problem(&study.roles)?;
        if problem.is_guided() {
            return Err(Error::input(
                format_args!("{} is guided, so it has only estimates of its likelihood", problem.name()),
                "Use `loglik` with <<at>> for those, or `sample`.",
            ));
        }
        let prepared = Prepared::try_new((problem.arranged()?, MutBorrow::new(Vec::new())), |own| {
            own.0.likelihood(own.1.borrow_mut())
        })?;
        let table = prepared
            .with_dependent(|_, exact| Objective::new(problem.parameters().clone(), exact, context).table);
        let free = Vec::from_iter(table.listed().filter(|&index| table.is_free(index)));
        if free.is_empty() {
            return Err(Error::input(
                "the model has no free parameter",
                "Fix fewer with <<fix>>, or use `loglik`.",
            ));
        }
        Ok(Self { problem, prepared, spec: context.spec.clone(), table, free })
    }

    /// The free parameters.
    pub fn names(&self) -> Vec<&str> {
        self.table.free_names().collect()
    }

    /// The range in which `fit` seeks each. A matrix must also be positive semidefinite.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.free.iter().map(|&index| self.table.estimated_bounds(index)).collect()
    }

    /// The log-likelihood at each of the `points`, which lie end to end. It has the bits that
    /// [`loglik`](crate::loglik) gives, and is minus infinity where the model does not allow a point.
    pub fn values(&self, points: &[f64], observer: &dyn Observer) -> Result<Vec<f64>> {
        let (allowed, values) = self.complete(points)?;
        let mut found = self.with_objective(observer, |own| own.log_densities(&values))?.into_iter();
        let next = |is_allowed: bool| is_allowed.then(|| found.next()).flatten().filter(|own| !own.is_nan());
        Ok(allowed.into_iter().map(next).map(|own| own.unwrap_or(f64::NEG_INFINITY)).collect())
    }

    /// The same to within rounding, and the exact gradients, end to end. Those are NaN where there is no density.
    pub fn gradients(&self, points: &[f64], observer: &dyn Observer) -> Result<(Vec<f64>, Vec<f64>)> {
        let ((allowed, values), width) = (self.complete(points)?, self.table.count());
        let shares = self.with_objective(observer, |objective| {
            objective.in_shares(&values, |evaluator, values| {
                let (mut densities, mut gradients) =
                    (vec![0.0; values.len() / width], vec![0.0; values.len()]);
                evaluator.gradients(values, &mut gradients, &mut densities).map(|()| (densities, gradients))
            })
        })?;
        let shares: Vec<_> = shares.into_iter().collect::<Option<_>>().ok_or_else(|| {
            Error::input(
                format_args!("{} has no exact gradient", self.problem.title()),
                "Take differences of its values.",
            )
        })?;
        let mut found =
            shares.iter().flat_map(|(densities, gradients)| densities.iter().zip(gradients.chunks(width)));
        let (mut densities, mut gradients) = (Vec::new(), Vec::new());
        for is_allowed in allowed {
            match is_allowed.then(|| found.next()).flatten().filter(|(density, _)| density.is_finite()) {
                Some((&density, gradient)) => {
                    densities.push(density);
                    gradients.extend(self.table.pull_back(&self.free, gradient));
                }
                None => {
                    densities.push(f64::NEG_INFINITY);
                    gradients.extend(self.free.iter().map(|_| f64::NAN));
                }
            }
        }
        Ok((densities, gradients))
    }

    /// Whether the model allows each of the `points`, and the core's values at those that it does.
    fn complete(&self, points: &[f64]) -> Result<(Vec<bool>, Vec<f64>)> {
        if !points.len().is_multiple_of(self.free.len()) {
            return Err(Error::input(
                format_args!("{} numbers are no whole number of points", points.len()),
                format_args!("Give each point a value for {}.", self.names().join(", ")),
            ));
        }
        let mut values = Vec::new();
        let complete =
            |point| self.table.complete::<f64>(&self.free, point).map(|own| values.extend(own)).is_some();
        Ok((points.chunks(self.free.len()).map(complete).collect(), values))
    }

    fn with_objective<R>(
        &self,
        observer: &dyn Observer,
        work: impl FnOnce(&Objective<'_, f64>) -> R,
    ) -> Result<R> {
        let data = &Data::default();
        let context = &Context::new(Verb::Loglik, self.spec.clone(), data, observer);
        let table = self.problem.parameters().clone();
        let result = self.prepared.with_dependent(|_, exact| work(&Objective::new(table, exact, context)));
        context.check_cancelled().map(|()| result)
    }
}

impl fmt::Debug for Likelihood {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Likelihood of {}", self.problem.title())
    }
}
