//! The model that the options and the data call for.

use rootward_core::model::Shape;
use rootward_core::model::gaussian::{ProcessKind, RootKind, TraitModel};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::observed::Observed;
use crate::parameters::Requests;
use crate::spec::{Cov, Family, Noise};

pub(crate) fn trait_model(
    process: ProcessKind,
    context: &Context<'_>,
    requests: &Requests,
    observed: &Observed,
) -> Result<TraitModel> {
    if process.transforms_tree() && observed.is_series {
        return Err(Error::input(
            format_args!("{} measures the signal of a tree, and a series has none", context.model_name()),
            "Use bm, whose noise plays that part.",
        ));
    }
    if process.transforms_tree() && (context.painted || context.regimes.is_some() || context.shifts.is_some())
    {
        return Err(Error::input(
            format_args!("{} changes the whole tree, so it has no regimes or shifts", context.model_name()),
            "Use bm or ou. <<noise isotropic>> gives each tip a variance of its own, as lambda does.",
        ));
    }
    let pull_shape = match context.pull {
        Some(pull) => shape(pull),
        None if requests.gives_any_matrix("alpha") => Shape::General,
        // A value for the whole shows its shape, and a narrow one is much faster.
        None if requests.gives_whole("alpha") => requests.implied_shape("alpha"),
        None => Shape::Symmetric,
    };
    let widest = if observed.columns.len() == 1 { Shape::Shared } else { Shape::General };
    Ok(TraitModel {
        process,
        root_kind: root_kind(process, context, requests, observed)?,
        rate_shape: shape(context.cov.unwrap_or(Cov::Full)).min(widest),
        pull_shape: pull_shape.min(widest),
        noise_shape: noise_shape(context, requests).min(widest),
        columns: observed.columns.len() as u16,
        predictors: observed.predictors.len() as u16,
    })
}

pub(crate) fn noise_shape(context: &Context<'_>, requests: &Requests) -> Shape {
    match context.noise {
        None if context.is_series() && context.family.iter().all(|&own| own == Family::Gaussian) => {
            requests.implied_shape("noise").max(Shape::Shared)
        }
        None => requests.implied_shape("noise"),
        Some(Noise::None) => Shape::Absent,
        Some(Noise::Isotropic) => Shape::Shared,
        Some(Noise::Diagonal) => Shape::PerColumn,
        Some(Noise::Full) => Shape::Symmetric,
    }
}

/// A simulated series would otherwise have noise of no known size, and perhaps a `flat` root, which cannot be drawn.
pub(crate) fn default_for_series(context: &Context<'_>, requests: &mut Requests, flat: bool) {
    if context.is_series() && noise_shape(context, requests) == Shape::Shared {
        requests.default_to("noise", &[0.0]);
    }
    if context.is_series() && flat {
        requests.default_to("root", &[0.0]);
    }
}

fn shape(cov: Cov) -> Shape {
    match cov {
        Cov::Full => Shape::Symmetric,
        Cov::Diagonal => Shape::PerColumn,
        Cov::Isotropic => Shape::Shared,
    }
}

/// A root that is observed would, as a parameter, make the likelihood unbounded.
fn root_kind(
    process: ProcessKind,
    context: &Context<'_>,
    requests: &Requests,
    observed: &Observed,
) -> Result<RootKind> {
    let seen = observed.is_series || observed.measured().any(|(_, depth)| depth == 0.0);
    match (requests.mentions("root"), process.pulls()) {
        (true, true) if context.stationary_root => Err(Error::input(
            "a stationary root has no value or prior of its own",
            "Leave out <<stationary_root>>, or the option about root.",
        )),
        (false, true) if context.stationary_root || seen => Ok(RootKind::Stationary),
        (false, false) if seen => Ok(RootKind::Flat),
        _ => Ok(RootKind::Parameter),
    }
}
