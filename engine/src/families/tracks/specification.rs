//! The track model that the options call for, and the names and sizes of its parameters.

use rootward_core::math::{Real, exp_and_growth};
use rootward_core::model::tracks::{CurveKind, Scope, TrackModel};
use rootward_core::model::{Declaration, Quantity, Shape};

use super::Conditions;
use super::empirical::Sizes;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::parameters::Declared;
use crate::spec::Noise;

pub(crate) fn track_model(
    populations: u8,
    context: &Context<'_>,
    conditions: &Conditions,
) -> Result<TrackModel> {
    let name = context.model_name();
    let curve = super::family::curve(name);
    let axes = conditions.axes.len() as u8;
    let widest = if axes == 1 { Shape::Shared } else { Shape::PerColumn };
    let noise_shape = match context.noise.unwrap_or_default() {
        Noise::None => Shape::Absent,
        Noise::Isotropic => Shape::Shared,
        Noise::Diagonal => widest,
        Noise::Full => {
            return Err(Error::input(
                "the axes of a track are independent, so noise cannot be full",
                "Use <<noise diagonal>>.",
            ));
        }
    };
    let model = TrackModel {
        curve_shape: if context.per_axis { widest } else { Shape::Shared },
        noise_shape,
        has_mean: context.velocity || context.offset,
        levels_off: context.levels_off && curve.is_spline(),
        knots: context.knots.filter(|_| curve.is_spline()).unwrap_or(0),
        populations,
        conditions: conditions.all.len() as u8,
        longest_lag: conditions.longest_lag() as u32,
        has_errors: !context.se.is_empty(),
        history: super::switching::history(populations, context)?,
        ..TrackModel::new(curve, axes)
    };
    let refuse = |message: String, help| Err(Error::input(message, help));
    match model.has_stationary_positions() {
        true if context.velocity => refuse(
            format!("under {name} positions are stationary, so they cannot drift"),
            "Use <<offset>> for a mean position.",
        ),
        false if context.offset => refuse(
            format!("under {name} only increments count, so there is no mean position"),
            "Use <<velocity>> for a drift.",
        ),
        _ if curve == CurveKind::Spline && model.knots < 2 => {
            refuse("a spline needs two points".into(), "Raise <<knots>>.")
        }
        _ if curve.is_spline() && model.longest_lag <= model.knots.into() => refuse(
            format!(
                "{} knots are too many for tracks whose longest lag is {}",
                model.knots, model.longest_lag
            ),
            "Lower <<knots>>, or use <<model powerlaw>>.",
        ),
        _ => Ok(model),
    }
}

/// A parameter's indices before that of its axis: condition, population, and knot or target, where there is a choice.
pub(super) fn labels(model: &TrackModel, conditions: &Conditions, scope: Scope) -> Vec<String> {
    let condition = (model.conditions > 1).then(|| conditions.all[scope.condition].label.clone());
    let numbers =
        scope.population.filter(|_| model.populations > 1).into_iter().chain(scope.knot).chain(scope.target);
    condition.into_iter().chain(numbers.map(|number| (number + 1).to_string())).collect()
}

/// All conditions and populations get the same sizes, so that their priors are alike.
pub(super) fn declare(model: &TrackModel, conditions: &Conditions, sizes: &Sizes) -> Vec<Declared> {
    let squares: f64 = sizes.centres.iter().map(|centre| centre * centre).sum();
    let off_centre = if model.has_mean { 0.0 } else { squares / f64::from(model.axes) };
    let j = if model.curve == CurveKind::Confined { sizes.within } else { sizes.variance + off_centre };
    let step = sizes.step;
    let of_declaration = |(declaration, scope): (Declaration, Scope)| {
        let size = match (declaration.name, scope.knot.map(|knot| model.knot_lag::<f64>(knot))) {
            // The start must be a valid curve: diffusion, free or in a trap.
            (_, Some(lag)) if model.levels_off => -2.0 * j * exp_and_growth(-lag * step / (2.0 * j)).1,
            (_, Some(lag)) => step * lag,
            ("gamma" | "d", _) => step,
            ("noise", _) => step / 2.0,
            ("velocity", _) => step.sqrt(),
            ("j", _) => j,
            ("offset", _) => j.sqrt(),
            ("tau", _) if model.curve == CurveKind::Confined => (2.0 * j / step).max(1.0),
            ("tau", _) => Real::power(2.0 * j / step, 1.5).max(1.0),
            _ => 1.0,
        };
        let origin =
            |axis: usize| if declaration.quantity == Quantity::Location { sizes.centres[axis] } else { 0.0 };
        Declared::new(declaration, labels(model, conditions, scope), |axis| (origin(axis), size))
    };
    model.declarations().map(of_declaration).collect()
}
