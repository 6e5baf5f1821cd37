//! Kalman's filter for traits. Its state is their means, and then their variances or their covariance.

use crate::bffg::{Blend, Gaussian, Message, log_normal};
use crate::infer::{Filters, symmetric_index};
use crate::math::slices::{at, put};
use crate::math::small::At;
use crate::math::{Real, small};
use crate::model::gaussian::{GaussianObservation, ProcessKind, TraitModel};
use crate::model::{AtDimension, Span, at_dimension};
use crate::tree::Branch;

/// The parts of a reading.
#[derive(Clone, Copy)]
struct Reading<'a, T> {
    /// The time since the last one.
    branch: Branch<T>,
    /// The traits, and then the predictors.
    row: &'a [T],
    errors: &'a [T],
}

/// Whether this build has the `model`, and that has a meaning on a series.
pub(super) fn is_supported(model: &TraitModel) -> bool {
    let is_built = !model.is_correlated() || at_dimension(model.columns.into(), Exists).is_some();
    is_built && model.is_supported() && !model.process.transforms_tree()
}

/// How many numbers follow the means in a state.
pub(super) fn covariances(model: &TraitModel) -> usize {
    let columns = usize::from(model.columns);
    if model.is_correlated() { columns * (columns + 1) / 2 } else { columns }
}

pub(super) fn start<T: Real>(model: &TraitModel, values: &[T], state: &mut [T]) {
    let columns = usize::from(model.columns);
    if model.is_correlated() {
        at_dimension(
            columns,
            Joint { model, filters: &mut Filters::one(values, state, &mut T::zero()), reading: None },
        );
        return;
    }
    for column in 0..columns {
        let root = model.at::<T, 1>(values, column).root.unwrap_or(Gaussian::flat());
        put(state, column, root.mean[0]);
        put(state, columns + column, root.covariance[0]);
    }
}

pub(super) fn update<T: Real>(model: &TraitModel, filters: &mut Filters<'_, T>, reading: &[T]) -> Option<()> {
    let (&[length, time], cells) = reading.split_first_chunk()?;
    let (row, errors) = cells.split_at_checked(usize::from(model.columns) + predictors(model))?;
    let reading =
        Reading { branch: Branch { index: 0, start: time - length, length, terminal: false }, row, errors };
    if model.is_correlated() {
        return at_dimension(model.columns.into(), Joint { model, filters, reading: Some(reading) });
    }
    (0..model.columns.into()).for_each(|column| update_column(model, column, filters, reading));
    Some(())
}

#[cfg_attr(optimised, inline(always))]
fn predictors(model: &TraitModel) -> usize {
    if cfg!(feature = "regression") { model.predictors.into() } else { 0 }
}

/// For a `column` that depends on no other. It takes a third of the instructions that [`Joint`] would.
#[inline(never)]
fn update_column<T: Real>(
    model: &TraitModel,
    column: usize,
    filters: &mut Filters<'_, T>,
    reading: Reading<'_, T>,
) {
    let (columns, process, noise) = (usize::from(model.columns), model.process, model.noise());
    let place = |span: Span| span.index(column, column).unwrap_or(usize::MAX);
    let [parameter, rate, theta, own_noise] =
        [model.process_parameter(), model.rate(), model.theta(), noise].map(place);
    let is_trend = cfg!(feature = "regression") && process == ProcessKind::Trend;
    let velocity = is_trend.then(|| place(model.coefficient(predictors(model))));
    let (cell, error) = (at(reading.row, column), reading.errors.get(column).copied().unwrap_or_default());
    filters.each(inlined!(|values: &[T], state: &mut [T], sum: &mut T| {
        let value = inlined!(|place: usize| values.get(place).copied().unwrap_or_default());
        let (mut mean, mut variance) = (at(state, column), at(state, columns + column));
        let (decay, time) =
            process.decay_and_time(value(parameter), reading.branch).unwrap_or((T::NAN, T::NAN));
        if process.pulls() {
            (mean, variance) = (value(theta) + decay * (mean - value(theta)), decay * decay * variance);
        } else if let Some(velocity) = velocity {
            mean += value(velocity) * reading.branch.length;
        }
        variance += value(rate) * time;
        if !cell.is_nan() {
            let [seen] = match predictors(model) {
                0 => [cell],
                count => GaussianObservation::new(values, noise, 0..columns, count)
                    .residuals(reading.row, column, T::zero())
                    .unwrap_or([T::NAN]),
            };
            let (blend, contrast) = (Blend::new(variance, value(own_noise) + error), seen - mean);
            if mean.is_nan() {
                (mean, variance) = (seen, value(own_noise) + error);
            } else {
                (mean, variance) = (mean + blend.gain * contrast, blend.variance);
                *sum += log_normal(blend.total, contrast * contrast * blend.precision);
            }
        }
        put(state, column, mean);
        put(state, columns + column, variance);
    }));
}

struct Exists;

impl AtDimension for Exists {
    type Output = ();

    fn run<const D: usize>(self) {}
}

/// The start, or with a reading an update, of columns that depend on each other.
struct Joint<'a, 'f, T> {
    model: &'a TraitModel,
    filters: &'a mut Filters<'f, T>,
    reading: Option<Reading<'a, T>>,
}

impl<T: Real> AtDimension for Joint<'_, '_, T> {
    type Output = ();

    #[inline(never)]
    fn run<const D: usize>(self) {
        let Self { model, filters, reading } = self;
        let noise = model.noise();
        filters.each(|values, state, sum| {
            // In here, so that the bound is known even where this closure is not inlined.
            let columns = usize::from(model.columns).min(D);
            let place = |i, j| columns + symmetric_index(columns, i, j);
            let process = model.at::<T, D>(values, 0);
            let mut now = process.root.unwrap_or(Gaussian::flat());
            if let Some(Reading { branch, row, errors }) = reading {
                // The coordinates that pad it stay 0.
                let read = |last: usize, place| if last < columns { at(state, place) } else { T::zero() };
                now.mean = small::from_fn(|i, _| read(i, i));
                now.covariance = small::symmetric(|i, j| read(i.max(j), place(i, j)));
                now = process.transition(branch).push_forward(&now);
                let mut message = Message::unknown();
                let observation = GaussianObservation::new(values, noise, 0..columns, predictors(model));
                observation.read(&mut message, [row, errors], &small::zeros(), false);
                message.spread(&mut observation.covariance());
                *sum += now.condition(&message);
            }
            for i in 0..columns {
                put(state, i, now.mean[i]);
                (0..i + 1).for_each(|j| put(state, place(i, j), now.covariance[At(i, j)]));
            }
        });
    }
}
