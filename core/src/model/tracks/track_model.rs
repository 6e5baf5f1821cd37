//! A curve, and the shapes of its parameters.

use super::CurveKind;
use super::curve_kind::Parameters;
use crate::math::slices::at;
use crate::math::{Lanes, Real};
use crate::model::{Declaration, Quantity, Shape, Span};
use crate::track::{Camera, MOST_KNOTS, Recorded};

/// A model of particle tracks.
///
/// Each condition has values of its own: a curve for each population, their shares, the noise and
/// the mean. Ties make conditions alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TrackModel {
    /// The form of the MSD.
    pub curve: CurveKind,
    /// Whether the axes share the curve's parameters, or each has its own.
    pub curve_shape: Shape,
    /// The shape of `noise`.
    pub noise_shape: Shape,
    /// Whether there is a `velocity`; or, if positions are stationary, an `offset`.
    pub has_mean: bool,
    /// Whether a spline levels off, which makes positions stationary.
    pub levels_off: bool,
    /// A spline's free points. Other curves have 0.
    pub knots: u8,
    /// From 1 to 3.
    pub axes: u8,
    /// The kinds of track, at least 1.
    pub populations: u8,
    /// The data sets, at least 1.
    pub conditions: u8,
    /// The lag of a spline's last point.
    pub longest_lag: u32,
    /// Whether spots have [`errors`](crate::track::Tracks::errors) of their own, on top of `noise`.
    pub has_errors: bool,
    /// 0 if a track keeps its population. Otherwise a Brownian particle switches between them, and the
    /// likelihood tells sequences of so many past states apart: at most
    /// [`MOST_SEQUENCES`](crate::track::MOST_SEQUENCES). All tracks must then be sparse.
    pub history: u8,
}

/// Which of the parameters of one name a [`Declaration`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Scope {
    /// Its condition.
    pub condition: usize,
    /// Its population, unless all have it in common.
    pub population: Option<usize>,
    /// Its point of a spline.
    pub knot: Option<usize>,
    /// The population that a `switch` leads to.
    pub target: Option<usize>,
}

impl TrackModel {
    /// One population with this curve on all `axes`, and no noise or mean.
    pub const fn new(curve: CurveKind, axes: u8) -> Self {
        let (curve_shape, noise_shape) = (Shape::Shared, Shape::Absent);
        Self {
            curve,
            curve_shape,
            noise_shape,
            has_mean: false,
            levels_off: false,
            knots: 0,
            axes,
            populations: 1,
            conditions: 1,
            longest_lag: 0,
            has_errors: false,
            history: 0,
        }
    }

    /// The parameters, in the order of their values.
    pub fn declarations(&self) -> impl Iterator<Item = (Declaration, Scope)> + use<> {
        let model = *self;
        (0..self.conditions.into()).flat_map(move |condition| {
            let (populations, named) = (usize::from(model.populations), model.curve.parameters());
            let declare = move |name, quantity, span, population, knot| {
                (Declaration { name, quantity, span }, Scope { condition, population, knot, target: None })
            };
            let curves = (0..populations * model.curve_parameters()).map(move |place| {
                let (population, index) =
                    (place / model.curve_parameters(), place % model.curve_parameters());
                let (name, quantity) = named.get(index).copied().unwrap_or(("msd", Quantity::Magnitude));
                declare(
                    name,
                    quantity,
                    model.curve(condition, population, index),
                    Some(population),
                    index.checked_sub(named.len()),
                )
            });
            let single = move |start| Span { start, shape: Shape::Shared, columns: model.axes.into() };
            let shares = (1..populations).filter(move |_| !model.switches()).map(move |next| {
                let quantity = Quantity::Share { later: (populations - next) as u8 };
                declare("share", quantity, single(model.share(condition, next - 1)), Some(next - 1), None)
            });
            let pairs = (0..populations).flat_map(move |from| (0..populations).map(move |to| (from, to)));
            let switches =
                pairs.filter(move |(from, to)| model.switches() && from != to).map(move |(from, to)| {
                    let span = single(model.switch(condition, from, to));
                    let (declaration, scope) = declare("switch", Quantity::Chance, span, Some(from), None);
                    (declaration, Scope { target: Some(to), ..scope })
                });
            let (mean, quantity) = if model.has_stationary_positions() {
                ("offset", Quantity::Location)
            } else {
                ("velocity", Quantity::Velocity)
            };
            let rest = [
                declare("noise", Quantity::Variance, model.noise(condition), None, None),
                declare(mean, quantity, model.mean(condition), None, None),
            ];
            curves
                .chain(shares)
                .chain(switches)
                .chain(rest)
                .filter(|(declaration, _)| declaration.span.shape != Shape::Absent)
        })
    }

    /// How many values the parameters have in all.
    pub fn values(&self) -> usize {
        self.curve(self.conditions.into(), 0, 0).start
    }

    /// Where one parameter of a population's curve is.
    #[cfg_attr(optimised, inline(always))]
    pub fn curve(&self, condition: usize, population: usize, index: usize) -> Span {
        let span = |shape| Span { start: 0, shape, columns: self.axes.into() };
        let (each, populations) = (span(self.curve_shape).end(), usize::from(self.populations));
        let common = self.mixing() + span(self.noise_shape).end() + span(self.mean_shape()).end();
        let of_condition = populations * self.curve_parameters() * each + common;
        Span {
            start: condition * of_condition + (population * self.curve_parameters() + index) * each,
            ..span(self.curve_shape)
        }
    }

    /// Where the `share` of a population is. The last has none.
    #[cfg_attr(optimised, inline(always))]
    pub fn share(&self, condition: usize, population: usize) -> usize {
        self.curve(condition, self.populations.into(), 0).start + population
    }

    /// Where `noise` is.
    #[cfg_attr(optimised, inline(always))]
    pub fn noise(&self, condition: usize) -> Span {
        Span {
            start: self.share(condition, self.mixing()),
            shape: self.noise_shape,
            columns: self.axes.into(),
        }
    }

    /// Where `velocity` or `offset` is.
    #[cfg_attr(optimised, inline(always))]
    pub fn mean(&self, condition: usize) -> Span {
        self.noise(condition).then(self.mean_shape())
    }

    /// The fraction of tracks in a `population`, if they keep theirs. Each but the last takes its `share` of those that
    /// the earlier ones have left, so that every share is free from 0 to 1.
    #[cfg_attr(optimised, inline(always))]
    pub fn fraction<L: Lanes>(&self, values: &[L], condition: usize, population: usize) -> L {
        let left = self.left_for(values, condition, population);
        if population + 1 < self.populations.into() {
            left * at(values, self.share(condition, population))
        } else {
            left
        }
    }

    /// The fraction of tracks that the populations before this one leave.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn left_for<L: Lanes>(&self, values: &[L], condition: usize, population: usize) -> L {
        let mut left = L::one();
        for earlier in 0..population {
            left *= L::one() - at(values, self.share(condition, earlier));
        }
        left
    }

    /// Hands `work` what is recorded on one axis of one population, where the parameter at each
    /// index has `value(index)`.
    pub fn with_recorded<T: Real, R>(
        &self,
        value: &dyn Fn(usize) -> T,
        exposure: T,
        [condition, population, axis]: [usize; 3],
        mut work: impl FnMut(&Recorded<'_, T>) -> R,
    ) -> R {
        let of = |span: Span| span.index(axis, axis).map_or(T::zero(), value);
        let camera = Camera { exposure, noise: of(self.noise(condition)) };
        let parameters = self.curve_values(of, [condition, population]);
        self.with_curve(exposure, &parameters, &mut |curve| work(&Recorded::new(curve.plain(), camera)))
    }

    /// Those of a population's curve, where each is the value `of` its span.
    #[cfg_attr(optimised, inline(always))]
    pub(super) fn curve_values<L: Lanes>(
        &self,
        of: impl Fn(Span) -> L,
        [condition, population]: [usize; 2],
    ) -> Parameters<L> {
        let mut parameters = [L::zero(); MOST_KNOTS + 1];
        for (index, parameter) in parameters.iter_mut().enumerate().take(self.curve_parameters()) {
            *parameter = of(self.curve(condition, population, index));
        }
        parameters
    }

    /// Whether all axes have one covariance.
    #[cfg_attr(optimised, inline(always))]
    pub fn axes_are_alike(&self) -> bool {
        self.curve_shape.max(self.noise_shape) == Shape::Shared && !self.has_errors
    }

    /// The number of a condition's shares, or of its chances to switch.
    #[cfg_attr(optimised, inline(always))]
    fn mixing(&self) -> usize {
        let populations = usize::from(self.populations);
        populations.saturating_sub(1) * if self.switches() { populations } else { 1 }
    }

    #[cfg_attr(optimised, inline(always))]
    pub(super) fn curve_parameters(&self) -> usize {
        (self.curve.parameters().len() + usize::from(self.knots)).max(1)
    }

    #[cfg_attr(optimised, inline(always))]
    fn mean_shape(&self) -> Shape {
        if self.has_mean { Shape::PerColumn } else { Shape::Absent }
    }
}
