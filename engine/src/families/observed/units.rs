//! The sizes that the data come in.

use rootward_core::math::Real;
use rootward_core::model::{Declaration, Quantity, Shape};

use super::Observed;
use super::predictors::Predictor;
use crate::error::{Error, Result};
use crate::lanes::Float;
use crate::parameters::Declared;
use crate::spec::Precision;
use crate::text::quote;

/// A flat root has no scale, so its model could not be set beside one whose root has. For that it
/// is uniform over this many standard deviations of the data.
const FLAT_ROOT_WIDTH: f64 = 20.0;

/// A predictor whose mean is more standard deviations from 0 than this is measured from that mean.
/// Nearer, an intercept at 0 costs `f32` at most three of its seven digits.
const FAR_FROM_ZERO: f64 = 30.0;

/// The times that a stream is taken to have. The default prior of a pull is then that of such a series in a file.
const EXPECTED_TIMES: f64 = 1000.0;

/// Typical sizes, from which priors and starting points take their scale. They move with the data
/// under a change of units, and so results do too.
#[derive(Clone, Debug)]
pub(crate) struct Units {
    /// Each column's mean. The core measures values from it, which keeps their digits.
    pub(crate) origins: Vec<f64>,
    /// Each column's standard deviation, or a stand-in where the values do not vary.
    spreads: Vec<f64>,
    /// What the core measures each predictor from.
    pub(crate) centres: Vec<f64>,
    /// The mean of each predictor, measured so, and its standard deviation.
    predictors: Vec<(f64, f64)>,
    /// The mean depth of the observations.
    pub(crate) depth: f64,
    /// A typical time: that depth, or for a series midway in ratio between its span and its step.
    pub(crate) time: f64,
}

impl Units {
    pub(crate) fn of(observed: &Observed) -> Self {
        let (origins, spreads) =
            observed.values.iter().map(|column| centre_and_spread(column.iter().copied())).unzip();
        let of_predictor = |predictor: &Predictor| {
            let values: Vec<f64> = observed.measured().map(|(row, _)| predictor.values[row]).collect();
            centre_and_spread(values.iter().copied())
        };
        let depth = positive(&[mean(observed.measured().map(|(_, depth)| depth))]);
        let time =
            if observed.is_series { 2.0 * depth / (observed.depths.len() as f64).sqrt() } else { depth };
        let predictors: Vec<_> = observed.predictors.iter().map(of_predictor).collect();
        Self { origins, spreads, centres: vec![0.0; predictors.len()], predictors, depth, time }
    }

    /// The same; or of a series of which only so many first `values` may be known, and whether it has those.
    pub(crate) fn of_known(observed: &Observed, values: Option<usize>) -> (Self, bool) {
        let Some((beginning, is_whole)) = values.map(|values| observed.beginning(values)) else {
            return (Self::of(observed), false);
        };
        let (own, times) = (Self::of(&beginning), beginning.depths.len() as f64);
        (Self { time: own.time * (EXPECTED_TIMES / times).sqrt(), ..own }, is_whole)
    }

    /// Those of one `column` alone.
    pub(crate) fn of_column(&self, column: usize) -> Self {
        Self { origins: vec![self.origins[column]], spreads: vec![self.spreads[column]], ..self.clone() }
    }

    /// Measures each predictor that is far from 0 from its mean, if `allows` that, given its index
    /// and its mean. Returns whether any has moved.
    pub(crate) fn centre(&mut self, mut allows: impl FnMut(usize, f64) -> bool) -> bool {
        for (index, (mean, sd)) in self.predictors.iter_mut().enumerate() {
            if mean.abs() > FAR_FROM_ZERO * *sd && allows(index, *mean) {
                self.centres[index] = std::mem::take(mean);
            }
        }
        self.centres.iter().any(|&centre| centre != 0.0)
    }

    /// The predictors of one observation, as the core takes them.
    pub(crate) fn design(&self, observed: &Observed, row: usize) -> impl Iterator<Item = f64> {
        observed.predictors.iter().zip(&self.centres).map(move |(own, centre)| own.values[row] - centre)
    }

    /// A typical size of a `quantity` of one column, or of one that all columns share.
    pub(crate) fn size(&self, quantity: Quantity, column: Option<usize>) -> f64 {
        let variance = match column {
            Some(column) => self.spreads[column] * self.spreads[column],
            None => mean(self.spreads.iter().map(|spread| spread * spread)),
        };
        match quantity {
            // An intercept lies as far from the data as the predictors lie from 0.
            Quantity::Location => (variance
                * (1.0 + self.predictors.iter().map(|(mean, sd)| (mean / sd) * (mean / sd)).sum::<f64>()))
            .sqrt(),
            Quantity::Slope { predictor } => variance.sqrt() / self.predictors[usize::from(predictor)].1,
            Quantity::Velocity => variance.sqrt() / self.depth,
            Quantity::Pull | Quantity::Jump => 1.0 / self.time,
            Quantity::Decline => 1.0 / self.depth,
            Quantity::Fraction
            | Quantity::Power
            | Quantity::Magnitude
            | Quantity::Exponent
            | Quantity::Chance
            | Quantity::Share { .. }
            | Quantity::Unknown => 1.0,
            Quantity::Variance => variance,
            Quantity::Rate => variance / self.time,
        }
    }

    /// A parameter, as the `observed` data name and scale it.
    pub(crate) fn declare(&self, declaration: Declaration, observed: &Observed) -> Declared {
        let Declaration { quantity, span, .. } = declaration;
        let labels = match quantity {
            Quantity::Slope { predictor } => vec![observed.predictors[usize::from(predictor)].label.clone()],
            _ => Vec::new(),
        };
        Declared::new(declaration, labels, |column| {
            let origin = if quantity == Quantity::Location { self.origins[column] } else { 0.0 };
            (origin, self.size(quantity, (span.shape != Shape::Shared).then_some(column)))
        })
    }

    /// The [`comparison_offset`](crate::families::Problem::comparison_offset) of a model in which the root of some columns `is_flat`.
    pub(crate) fn flat_root_offset(&self, is_flat: impl Fn(usize) -> bool) -> (f64, String) {
        let widths = (0..self.origins.len())
            .filter(|&column| is_flat(column))
            .map(|column| FLAT_ROOT_WIDTH * self.size(Quantity::Location, Some(column)));
        let why = format!("its flat root counts as uniform over {FLAT_ROOT_WIDTH} standard deviations");
        (widths.map(|width| -Real::ln(width)).sum(), why)
    }

    /// The same as [`check`](Self::check) for a filter, which sums no long run of densities.
    pub(crate) fn check_for_filter(&self, observed: &Observed, precision: Precision) -> Result<()> {
        match precision {
            Precision::F32 => self.check::<f32>(&observed.beginning(1).0),
            Precision::F64 => self.check::<f64>(&observed.beginning(1).0),
        }
    }

    /// Refuses data that `T` cannot hold.
    pub(crate) fn check<T: Float>(&self, observed: &Observed) -> Result<()> {
        let cells = observed.cells();
        // Beyond this, rounding cannot tell the predictor from the intercept.
        let is_lost = |&(mean, sd): &(f64, f64)| mean.abs() * T::EPSILON.sqrt().to_f64() > 0.1 * sd;
        if let Some(index) = self.predictors.iter().position(is_lost) {
            return Err(Error::input(
                format_args!(
                    "{}: the predictor {} is too far from 0, where root or theta has a value or a prior, for {}",
                    observed.file,
                    quote(&observed.predictors[index].label),
                    T::NAME
                ),
                "Subtract a typical value from it, or say nothing of root and theta.",
            ));
        }
        observed.columns.iter().enumerate().try_for_each(|(column, name)| {
            let [variance, rate] =
                [Quantity::Variance, Quantity::Rate].map(|quantity| self.size(quantity, Some(column)));
            // An overflow in the mean must not pass for a column that does not vary.
            let variance = if self.origins[column].is_finite() { variance } else { f64::INFINITY };
            T::check_sizes(&quote(name), &[variance, rate, self.time], cells)
        })
    }
}

/// The mean of those that are not NaN, and their standard deviation, or else some positive size.
fn centre_and_spread(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let values = || values.clone().filter(|value| !value.is_nan());
    // Summed from the first value, so that a constant column has exactly no spread.
    let first = values().next().unwrap_or(0.0);
    let centre = first + mean(values().map(|value| value - first));
    let largest = values().fold(0.0_f64, |largest, value| largest.max((value - centre).abs()));
    let spread = largest * mean(values().map(|value| (value - centre) / largest).map(|z| z * z)).sqrt();
    (centre, positive(&[spread, centre.abs()]))
}

fn positive(candidates: &[f64]) -> f64 {
    candidates.iter().copied().find(|&size| size > 0.0).unwrap_or(1.0)
}

/// The mean, or 0 of nothing.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    if count > 0.0 { sum / count } else { 0.0 }
}
