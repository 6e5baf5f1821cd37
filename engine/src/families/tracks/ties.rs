//! Parameters that several conditions share. Where their frame times differ, the physical values are tied.

use std::borrow::Cow;

use rootward_core::model::tracks::{Conversion, CurveKind, Scope, TrackModel};
use rootward_core::model::{Declaration, Quantity};

use super::{Conditions, TrackProblem};
use crate::error::{Error, Result};
use crate::parameters::ParameterTable;

/// The parameters that mean the same at every frame time.
const TIMELESS: [&str; 5] = ["alpha", "j", "noise", "offset", "share"];
/// Frame times that differ by less than this share are one, rounded in two ways.
const SAME_TIME: f64 = 0.002;

/// For each of the core's values, its parameter and its axis.
pub(super) fn elements(model: &TrackModel) -> impl Iterator<Item = (Declaration, Scope, usize)> + use<> {
    model.declarations().flat_map(|(declaration, scope)| {
        (0..declaration.span.end() - declaration.span.start).map(move |axis| (declaration, scope, axis))
    })
}

/// Where the `alpha` of a population and an axis is, if its `gamma` is that of a power law.
pub(super) fn exponent(model: &TrackModel, scope: Scope, axis: usize) -> Option<usize> {
    matches!(model.curve, CurveKind::PowerLaw | CurveKind::PowerLawSpline).then_some(())?;
    model.curve(scope.condition, scope.population?, 1).index(axis, axis)
}

/// What takes each tied value from the frames of its source to its own.
pub(super) fn conversions(
    model: &TrackModel,
    conditions: &Conditions,
    table: &mut ParameterTable,
) -> Result<Vec<Conversion<f64>>> {
    let (owners, mut all) = (Vec::from_iter(elements(model)), Vec::new());
    for (index, &(Declaration { name, .. }, scope, axis)) in owners.iter().enumerate() {
        let source = table.source(index);
        let (source_name, source_scope, source_axis) =
            (owners[source].0.name, owners[source].1, owners[source].2);
        let [own, other] = [scope, source_scope].map(|scope| &conditions.all[scope.condition]);
        let ratio = own.frame_seconds.zip(other.frame_seconds).map(|(own, other)| own / other);
        let is_same =
            ratio.map_or(own.frame_seconds == other.frame_seconds, |ratio| (ratio - 1.0).abs() <= SAME_TIME);
        if is_same || TIMELESS.contains(&name) && TIMELESS.contains(&source_name) {
            continue;
        }
        let refusal = |remedy: &str| {
            let [one, other] = [other, own].map(|condition| match condition.frame_seconds {
                Some(seconds) => format!("{} has {seconds} s a frame", condition.file),
                None => format!("{} states no frame time", condition.file),
            });
            Error::input(
                format_args!("{name} is measured in frames, so it cannot be tied: {one}, and {other}"),
                remedy,
            )
        };
        let ratio = ratio.ok_or_else(|| refusal("Give the time of each file with <<frame_time>>."))?;
        let exponents = exponent(model, scope, axis).zip(exponent(model, source_scope, source_axis));
        let is_one = |(own, other): (usize, usize)| {
            table.source(own) == table.source(other)
                || table.constant(own).is_some_and(|value| Some(value) == table.constant(other))
        };
        let (factor, exponent) = match (name, exponents) {
            _ if name != source_name || name == "msd" => {
                return Err(refusal("Leave it out of <<tie>>, and compare the physical values."));
            }
            ("gamma", Some(pair)) if is_one(pair) => (ratio, Some(pair.0 as u32)),
            ("gamma", Some(_)) => {
                return Err(refusal("Its physical unit depends on alpha, so tie that too."));
            }
            ("gamma", None) if model.curve != CurveKind::Brownian => (ratio.sqrt(), None),
            ("tau", _) => (1.0 / ratio, None),
            _ => (ratio, None),
        };
        all.push(Conversion::new(index as u32, factor, exponent));
        // Results would show it in the wrong frames.
        table.imply(index, source);
        if name == "switch" && table.is_free(source) {
            let most = table.estimated_bounds(source).1.min(1.0 / ratio / f64::from(model.populations - 1));
            table.restrict(source, (0.0, most))?;
        }
    }
    Ok(all)
}

impl TrackProblem {
    /// The core's `values`, each in the frames of its own condition.
    pub(super) fn in_own_frames<'v>(&self, values: &'v [f64]) -> Cow<'v, [f64]> {
        let mut own = Cow::Borrowed(values);
        self.packed.conversions.iter().for_each(|conversion| conversion.apply(own.to_mut()));
        own
    }

    /// The number of values that each condition has.
    fn stride(&self) -> usize {
        self.model.values() / self.conditions.all.len()
    }

    /// The seconds of the frames that the value at `index` is measured in.
    pub(super) fn frame_seconds(&self, index: usize) -> Option<f64> {
        let is_converted = self.packed.conversions.iter().any(|own| own.index() == index);
        let owner = if is_converted { self.parameters.source(index) } else { index };
        self.conditions.all[owner / self.stride()].frame_seconds
    }

    /// Whether the value at `index` is tied across all of several conditions.
    pub(super) fn is_common(&self, index: usize) -> bool {
        let is_tied = |own| self.parameters.source(own) == self.parameters.source(index);
        self.model.conditions > 1 && self.counterparts(index).all(is_tied)
    }

    /// Whether it is an `alpha` that is fixed at one value in all of them.
    pub(super) fn is_common_exponent(&self, index: usize) -> bool {
        let value =
            self.parameters.constant(index).filter(|_| self.parameters.quantity(index) == Quantity::Exponent);
        value.is_some() && self.counterparts(index).all(|own| self.parameters.constant(own) == value)
    }

    /// The places that the value at `index` has in all conditions.
    fn counterparts(&self, index: usize) -> impl Iterator<Item = usize> {
        (index % self.stride()..self.model.values()).step_by(self.stride())
    }

    /// Lists what is tied across all conditions once, with no index for the condition.
    pub(super) fn name_common_values(&mut self) {
        for (index, (declaration, scope, axis)) in elements(&self.model).enumerate() {
            let source = self.parameters.source(index);
            if !self.is_common(index) || source % self.stride() != index % self.stride() {
                continue;
            }
            self.parameters
                .rename(index, self.element_name(declaration.name, (declaration, scope, axis), true));
            if source != index {
                self.parameters.imply(index, source);
            }
        }
    }

    /// `name` with the indices of one of the [`elements`], less that of its condition if it `is_common`.
    pub(super) fn element_name(
        &self,
        name: &str,
        (Declaration { span, .. }, scope, axis): (Declaration, Scope, usize),
        is_common: bool,
    ) -> String {
        let mut indices = super::specification::labels(&self.model, &self.conditions, scope);
        indices.drain(..usize::from(is_common));
        indices.extend((span.end() - span.start > 1).then(|| (axis + 1).to_string()));
        if indices.is_empty() { name.into() } else { format!("{name}[{}]", indices.join(",")) }
    }
}
