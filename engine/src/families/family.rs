//! What a family of models tells the engine.

use super::conditions::Conditions;
use super::observed::{Observed, Placed, Roles, WITHIN};
use super::problem::Problem;
use super::simulated::Simulated;
use crate::context::Context;
use crate::error::Result;
use crate::parameters::Requests;
use crate::spec::{Spec, Verb};

/// A model that a [`Spec`] can name.
#[derive(Debug)]
pub struct Model {
    /// As in [`Spec::model`].
    pub name: &'static str,
    /// What it is, in a sentence or two that name its parameters.
    pub description: &'static str,
    /// The fields that it takes and some other models do not, with blanks between them.
    pub(crate) fields: &'static str,
    /// A model that is a special case of it.
    pub(crate) nests: Option<&'static str>,
}

impl Model {
    pub(super) const fn new(name: &'static str, fields: &'static str, description: &'static str) -> Self {
        Self { name, description, fields, nests: None }
    }

    pub(super) const fn nesting(self, other: &'static str) -> Self {
        Self { nests: Some(other), ..self }
    }

    pub(crate) fn takes(&self, field: &str) -> bool {
        self.fields.split(' ').any(|own| own == field)
    }
}

/// What a likelihood is of. Only models of one kind can be compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Continuous,
    Discrete,
    Tracks,
}

/// The data, as they are read before they have a model.
pub(crate) enum Dataset {
    /// On the one tree, or on the reference of several.
    Table(Placed),
    Tracks(Conditions),
}

impl Dataset {
    pub(crate) fn placed(&self) -> &Placed {
        if let Self::Table(placed) = self { placed } else { unreachable!("its kind was checked") }
    }

    pub(super) fn tracks(&self) -> &Conditions {
        if let Self::Tracks(conditions) = self { conditions } else { unreachable!("its kind was checked") }
    }
}

/// All that a problem is posed from.
#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    pub(crate) dataset: &'a Dataset,
    /// Of the columns of a table.
    pub(crate) roles: &'a Roles,
    pub(crate) context: &'a Context<'a>,
    pub(crate) requests: &'a Requests,
}

impl Setup<'_> {
    /// Its continuous traits. A column may be `hidden`, with no value at all.
    pub(crate) fn observed(self, hidden: bool) -> Result<Observed> {
        // A point that gives no slope within species means the one slope for both.
        let is_one = self.context.verb == Verb::Loglik
            && self.requests.mentions("beta")
            && !self.requests.mentions_index(|index| index.ends_with(WITHIN));
        let joined = is_one.then(|| self.context.with(|spec| spec.one_slope = true));
        Observed::read(self.dataset.placed(), self.roles, joined.as_ref().unwrap_or(self.context), hidden)
    }
}

/// Unless a method says otherwise, its context names one model, which is of this family.
pub(crate) trait Family: Sync {
    fn kind(&self) -> Kind;

    fn models(&self) -> Box<dyn Iterator<Item = &'static Model>>;

    /// Fills in the defaults of its fields. Several models may be named.
    fn resolve(&self, _context: &mut Context<'_>) -> Result<()> {
        Ok(())
    }

    /// Which columns of a table are modelled.
    fn roles(&self, placed: &Placed, context: &Context<'_>) -> Result<Roles> {
        Roles::choose(&placed.table, &placed.keys, context)
    }

    fn pose(&self, setup: Setup<'_>) -> Result<Box<dyn Problem>>;

    /// The names of the parameters that `pose` would give the model.
    fn parameter_names(&self, setup: Setup<'_>) -> Result<Vec<&'static str>>;

    /// The models that `compare` takes if none is named.
    fn candidates(&self, _setup: Setup<'_>) -> Result<Vec<&'static str>> {
        Ok(Vec::new())
    }

    /// Adds to a `spec` of those candidates what else `compare` is then to weigh.
    fn widen(&self, _setup: Setup<'_>, _spec: &mut Spec) {}

    /// For `compare`, one specification for each value of the fields that may have several.
    fn variants(&self, setup: Setup<'_>) -> Result<Vec<Spec>> {
        Ok(vec![setup.context.spec.clone()])
    }

    fn simulate(&self, context: &Context<'_>) -> Result<Simulated>;
}

/// Calls a function that is generic over the precision in that of a context.
macro_rules! in_precision {
    ($context:expr, $($function:ident)::+($($argument:expr),*)) => {
        match $context.precision {
            $crate::spec::Precision::F64 => $($function)::+::<f64>($($argument),*),
            $crate::spec::Precision::F32 => $($function)::+::<f32>($($argument),*),
        }
    };
}
pub(crate) use in_precision;
