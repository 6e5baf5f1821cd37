//! Parameters in physical units.

use rootward_core::math::Real;
use rootward_core::model::Declaration;
use rootward_core::model::tracks::{CurveKind, Scope};

use super::TrackProblem;
use super::ties::{elements, exponent};
use crate::families::Derived;

/// A parameter, and one of its axes.
type Element = (Declaration, Scope, usize);

/// The sizes of the file's unit of length and of a frame, and their own units.
pub(super) struct Units {
    pixel: f64,
    length: String,
    pub(super) frame: f64,
    pub(super) time: &'static str,
}

impl Units {
    /// The diffusion coefficient at a `gamma` of 1.
    pub(super) fn diffusion(&self) -> f64 {
        self.pixel * self.pixel / (2.0 * self.frame)
    }

    /// The unit of that.
    pub(super) fn of_diffusion(&self) -> String {
        format!("{}²/{}", self.length, self.time)
    }
}

impl TrackProblem {
    pub(super) fn physical(&self) -> Vec<Derived> {
        let of_element = |element| {
            [
                self.in_units(element),
                self.locus_error(element),
                self.radius(element),
                self.free_diffusion(element),
            ]
            .into_iter()
            .flatten()
        };
        elements(&self.model).flat_map(of_element).collect()
    }

    /// Those of the value at `index`.
    pub(super) fn units(&self, condition: usize, index: usize) -> Units {
        let (pixel, length) = self.conditions.all[condition].length.clone().unwrap_or((1.0, "unit".into()));
        let (frame, time) = self.frame_seconds(index).map_or((1.0, "frame"), |seconds| (seconds, "s"));
        Units { pixel, length, frame, time }
    }

    /// The name of what is derived from the values at `indices`, with the indices of an `element`. There is
    /// none if all are constant, or if the first condition has the same quantity.
    pub(super) fn derived_name(&self, name: &str, element: Element, indices: &[usize]) -> Option<String> {
        indices.iter().find(|&&index| self.parameters.constant(index).is_none())?;
        let is_common = indices.iter().all(|&index| self.is_common(index) || self.is_common_exponent(index));
        (!is_common || element.1.condition == 0).then(|| self.element_name(name, element, is_common))
    }

    /// D and the localisation error are what people quote in any units. The rest is added only where
    /// a unit is known.
    fn in_units(&self, element: Element) -> Option<Derived> {
        let (Declaration { name, span, .. }, scope, axis) = element;
        let (condition, table, index) =
            (&self.conditions.all[scope.condition], &self.parameters, span.start + axis);
        let units = self.units(scope.condition, index);
        let (diffusion, of_diffusion) = (units.diffusion(), units.of_diffusion());
        let Units { pixel, length, frame, time } = units;
        let (area, origin) = (pixel * pixel, table.origin(index));
        let scaled = |new: &str, factor: f64| {
            let derived = Derived::of_parameter(self.derived_name(new, element, &[index])?, table, index);
            Some(derived.shown_as(move |value| (value + origin) * factor))
        };
        let (derived, unit) = match (name, exponent(&self.model, scope, axis)) {
            _ if table.constant(index).is_some() => return None,
            ("noise", _) => {
                (scaled("localisation_error", 1.0)?.shown_as(move |noise| noise.sqrt() * pixel), length)
            }
            ("gamma", _) if self.model.curve == CurveKind::Brownian => {
                (scaled("D", diffusion)?, of_diffusion)
            }
            ("switch", _) => (scaled("rate", 1.0 / frame)?, format!("1/{time}")),
            _ if condition.length.is_none() && condition.frame_seconds.is_none() => return None,
            ("gamma", Some(alpha)) => {
                let name = self.derived_name("physical_gamma", element, &[index, alpha])?;
                let source = move |values: &[f64]| values[index] * area / Real::power(frame, values[alpha]);
                let derived =
                    Derived::new(name, (0.0, f64::INFINITY), table.size(index) * area / frame, source);
                (derived, format!("{length}²/{time}^alpha"))
            }
            ("gamma", _) => (scaled("physical_gamma", area / frame.sqrt())?, format!("{length}²/{time}^0.5")),
            ("d", _) => (scaled("physical_d", area / frame)?, of_diffusion),
            ("j" | "msd", _) => (scaled(&format!("physical_{name}"), area)?, format!("{length}²")),
            ("tau", _) => (scaled("physical_tau", frame)?, time.into()),
            ("velocity", _) => (scaled("physical_velocity", pixel / frame)?, format!("{length}/{time}")),
            ("offset", _) => (scaled("physical_offset", pixel)?, length),
            _ => return None,
        };
        Some(derived.in_unit(unit))
    }

    /// Whether a track is the vector between two loci, whose errors `noise` is then the sum of.
    fn is_of_pair(&self) -> bool {
        self.conditions.two_loci || self.model.has_stationary_positions()
    }

    /// The localisation error of each of two loci, if theirs are equal.
    fn locus_error(&self, element: Element) -> Option<Derived> {
        let (Declaration { name, span, .. }, scope, axis) = element;
        let index = (name == "noise" && self.is_of_pair()).then_some(span.start + axis)?;
        let (name, Units { pixel, length, .. }) =
            (self.derived_name("locus_error", element, &[index])?, self.units(scope.condition, index));
        let derived = Derived::of_parameter(name, &self.parameters, index);
        Some(derived.shown_as(move |noise| (noise / 2.0).sqrt() * pixel).in_unit(length))
    }

    /// Where an `element` is, if it is the `j` of a trap.
    fn trap(&self, (declaration, _, axis): Element) -> Option<usize> {
        (self.model.curve == CurveKind::Confined && declaration.name == "j")
            .then_some(declaration.span.start + axis)
    }

    /// That of the ball which has the trap's variance if it is filled evenly.
    fn radius(&self, element: Element) -> Option<Derived> {
        let j = self.trap(element)?;
        let (Units { pixel, length, .. }, axes) =
            (self.units(element.1.condition, j), f64::from(self.model.axes));
        let derived = Derived::of_parameter(self.derived_name("radius", element, &[j])?, &self.parameters, j);
        Some(derived.shown_as(move |j| ((axes + 2.0) * j).sqrt() * pixel).in_unit(length))
    }

    /// The diffusion coefficient at lags too short to feel the trap.
    fn free_diffusion(&self, element: Element) -> Option<Derived> {
        let ((_, scope, axis), j) = (element, self.trap(element)?);
        let tau = self.model.curve(scope.condition, scope.population?, 1).index(axis, axis)?;
        let units = self.units(scope.condition, tau);
        let (name, factor) = (self.derived_name("D", element, &[j, tau])?, 2.0 * units.diffusion());
        let size = factor * self.parameters.size(j) / self.parameters.size(tau);
        let derived =
            Derived::new(name, (0.0, f64::INFINITY), size, move |values| factor * values[j] / values[tau]);
        Some(derived.in_unit(units.of_diffusion()))
    }
}
