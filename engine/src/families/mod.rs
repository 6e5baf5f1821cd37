//! The families of models. Each is a folder, and a line in [`FAMILIES`].
//!
//! A [`Family`] says which models it has, and poses a [`Problem`] of one of them on some data. The
//! verbs see nothing else, so a new family has every verb.

mod arranged;
pub(crate) mod characters;
pub(crate) mod conditions;
mod derived;
pub(crate) mod diffusions;
mod family;
pub(crate) mod formulas;
pub(crate) mod gaussian;
mod graph;
pub(crate) mod guiding;
pub(crate) mod observed;
mod problem;
mod responses;
mod sequential;
mod simulated;
pub(crate) mod tracks;

use std::any::Any;

pub(crate) use arranged::{Arranged, Arrangement, Evaluators, no_exact_likelihood};
pub(crate) use derived::{Derived, Uncertainty, units};
pub use family::Model;
pub(crate) use family::{Dataset, Family, Kind, Setup, in_precision};
pub(crate) use graph::{Cells, Layout, StateGraph};
pub(crate) use observed::Density;
pub(crate) use problem::{
    Computed, Confounded, NullModel, Part, Precision, Problem, Regression, Smoother, Surface, impossible,
    widen,
};
pub(crate) use sequential::{Coordinate, Forward, MOST_BEGINNING, RowReader, Sequential};
pub use simulated::Simulated;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::read::nearest;
use crate::spec::{self, Align, Method, Noise, Spec, Verb};
use crate::text::quote;

pub(crate) static FAMILIES: [&dyn Family; 4] =
    [&gaussian::Gaussian, &characters::Characters, &diffusions::Diffusions, &tracks::Tracks];

/// Every model that a [`Spec`] can name.
pub fn models() -> impl Iterator<Item = &'static Model> {
    FAMILIES.iter().flat_map(|family| family.models())
}

/// The model of this `name`, and its family.
pub(crate) fn find(name: &str) -> Result<(&'static dyn Family, &'static Model)> {
    let own =
        |&family: &&'static dyn Family| Some((family, family.models().find(|model| model.name == name)?));
    FAMILIES.iter().find_map(own).ok_or_else(|| {
        let names = Vec::from_iter(models().map(|model| model.name));
        let near = nearest(name, names.iter().copied());
        let guess = near.first().map_or(String::new(), |near| format!("Did you mean {near}? "));
        let help = format!("{guess}The models are {}.", names.join(", "));
        Error::input(format_args!("there is no <<model>> {}", quote(name)), help)
    })
}

/// The problem of the one model that the context names.
pub(crate) fn pose(setup: Setup<'_>) -> Result<Box<dyn Problem>> {
    let mut problem = find(setup.context.model_name())?.0.pose(setup)?;
    if setup.context.pcn.is_some() && !problem.is_guided() && setup.context.verb != Verb::Compare {
        return Err(Error::input("<<pcn>> is for guided models", "Leave it out, or add <<method guided>>."));
    }
    problem.parameters_mut().asked = formulas::read_asked(&setup.context.derive, &*problem)?;
    Ok(problem)
}

/// The families of the models that `spec` names, in the order of their registration.
pub(crate) fn named(spec: &Spec) -> impl Iterator<Item = &'static dyn Family> {
    let is_named = |model: &Model| spec.model.iter().any(|name| name == model.name);
    FAMILIES.into_iter().filter(move |family| family.models().any(is_named))
}

/// Checks the models of `context` against its data and its fields, and fills in their defaults.
pub(crate) fn resolve(context: &mut Context<'_>) -> Result<()> {
    let has_tracks = !context.data.tracks.is_empty() || context.frames.is_some();
    if context.model.is_empty() {
        let of_tracks = if context.switching || context.spectrum { "brownian" } else { "powerlaw" };
        context.spec.model.push(if has_tracks { of_tracks } else { "bm" }.into());
    }
    for name in &context.model {
        let (kind, first) = (find(name)?.0.kind(), context.model_name());
        let (message, remedy) = match kind {
            Kind::Tracks if !has_tracks => {
                (format!("{name} is a model for tracks"), "Use <<tracks>>, or a model for trees such as bm.")
            }
            _ if has_tracks && kind != Kind::Tracks => {
                (format!("{name} is a model for trees, not tracks"), "Use <<model powerlaw>> or brownian.")
            }
            _ if kind != find(first)?.0.kind() => (
                format!(
                    "of {first} and {name}, one gives chances of states, which cannot be set beside densities"
                ),
                "Compare the kinds of mk, with <<model mk>> <<rates equal,all>>.",
            ),
            _ => continue,
        };
        return Err(Error::input(message, remedy));
    }
    check_fields(context)?;
    Vec::from_iter(named(context)).into_iter().try_for_each(|family| family.resolve(context))
}

/// Refuses a field that only other models than those of `spec` would use.
fn check_fields(spec: &Spec) -> Result<()> {
    let chosen = spec.model.iter().map(|name| Ok(find(name)?.1)).collect::<Result<Vec<_>>>()?;
    // These ask for nothing that a model could lack.
    let (method, noise) =
        (spec.method.filter(|&own| own != Method::Exact), spec.noise.filter(|&own| own != Noise::None));
    let family = Vec::from_iter(spec.family.iter().copied().filter(|&own| own != spec::Family::Gaussian));
    let align = spec.align.filter(|&own| own != Align::None);
    for (field, _) in (Spec { method, noise, family, align, ..spec.clone() }).given() {
        let users = Vec::from_iter(models().filter(|model| model.takes(field)).map(|model| model.name));
        if !users.is_empty() && !chosen.iter().any(|model| model.takes(field)) {
            return Err(Error::input(
                format_args!("<<{field}>> is for <<model>> {}", users.join(", ")),
                "Leave it out, or choose a model that has it.",
            ));
        }
    }
    Ok(())
}

impl dyn Problem {
    /// For the results that only one family has.
    pub(crate) fn downcast<P: Problem>(&self) -> Option<&P> {
        (self as &dyn Any).downcast_ref()
    }

    /// What the model derives from its parameters, and then what the user has asked for. That may take what the
    /// data say at the estimate, or at some draws of the posterior. These `points` lie end to end.
    pub(crate) fn all_derived(&self, points: &[f64]) -> Result<Vec<Derived>> {
        let mut all = if points.is_empty() { self.derived() } else { self.derived_near(points)? };
        all.extend(self.parameters().asked.iter().map(|own| formulas::derived(own, points)));
        Ok(all)
    }

    pub(crate) fn diffusion(&self) -> Option<&diffusions::DiffusionProblem> {
        self.downcast()
    }

    /// What the parameter points that lie end to end in `values` say of the single tracks.
    pub(crate) fn findings<T: Precision>(&self, values: &[T]) -> Result<Option<tracks::Findings>> {
        self.downcast().map(|own: &tracks::TrackProblem| own.findings(&widen(values))).transpose()
    }

    pub(crate) fn arranged<T: Precision>(&self) -> Result<Arranged<T>> {
        T::of_problem(self).arrangement()
    }
}
