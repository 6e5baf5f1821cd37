//! The sizes that the data come in.

use rootward_core::model::Quantity;

use super::Observed;
use crate::input::{InputError, Result, quote};
use crate::lanes::Precision;

/// The most values that `f32` can sum finely enough for a sampler: the log-likelihood is about as
/// large as their number, and its rounding must stay near 0.01.
const MOST_F32_CELLS: usize = 100_000;

/// Typical sizes, from which priors and starting points take their scale. They move with the data
/// under a change of units, and so results do too.
#[derive(Clone, Debug)]
pub(crate) struct Units {
    /// Each column's mean. The core measures values from it, which keeps their digits.
    pub(crate) origins: Vec<f64>,
    /// Each column's standard deviation, or a stand-in where the values do not vary.
    spreads: Vec<f64>,
    /// The mean depth of the observations.
    time: f64,
}

impl Units {
    pub(crate) fn of(observed: &Observed) -> Self {
        let positive =
            |candidates: &[f64]| candidates.iter().copied().find(|&size| size > 0.0).unwrap_or(1.0);
        let (mut origins, mut spreads) = (Vec::new(), Vec::new());
        for column in &observed.values {
            let values = || column.iter().copied().filter(|value| !value.is_nan());
            // Summed from the first value, so that a constant column has exactly no spread.
            let first = values().next().unwrap_or(0.0);
            let origin = first + mean(values().map(|value| value - first));
            let largest = values().fold(0.0_f64, |largest, value| largest.max((value - origin).abs()));
            let spread =
                largest * mean(values().map(|value| (value - origin) / largest).map(|z| z * z)).sqrt();
            origins.push(origin);
            spreads.push(positive(&[spread, origin.abs()]));
        }
        let time = mean(observed.nodes.iter().map(|&node| observed.depths[node as usize]));
        Self { origins, spreads, time: positive(&[time]) }
    }

    /// A typical size of a `quantity` of one column, or of one that all columns share.
    pub(crate) fn size(&self, quantity: Quantity, column: Option<usize>) -> f64 {
        let variance = match column {
            Some(column) => self.spreads[column] * self.spreads[column],
            None => mean(self.spreads.iter().map(|spread| spread * spread)),
        };
        match quantity {
            Quantity::Location => variance.sqrt(),
            Quantity::Variance => variance,
            Quantity::Rate => variance / self.time,
        }
    }

    /// Refuses data that `T` cannot hold.
    pub(crate) fn check<T: Precision>(&self, observed: &Observed) -> Result<()> {
        let remedy = |remedy: &str| {
            if T::NAME == "f32" { format!("Use --precision f64. {remedy}") } else { remedy.into() }
        };
        let fits = |size: f64| (1.0 / T::WIDEST_VARIANCE..=T::WIDEST_VARIANCE).contains(&size);
        for (column, name) in observed.columns.iter().enumerate() {
            let [variance, rate] =
                [Quantity::Variance, Quantity::Rate].map(|quantity| self.size(quantity, Some(column)));
            if !(fits(variance) && fits(rate) && fits(self.time) && self.origins[column].is_finite()) {
                return Err(InputError::new(
                    format_args!(
                        "{} spreads by {:.1e} over a depth of {:.1e}, which is beyond the range of {}",
                        quote(name),
                        self.spreads[column],
                        self.time,
                        T::NAME
                    ),
                    remedy("Units nearer to 1, for the trait or the branch lengths, also help."),
                ));
            }
        }
        if T::NAME == "f32" && observed.cells() > MOST_F32_CELLS {
            return Err(InputError::new(
                format_args!(
                    "{} values are more than the {MOST_F32_CELLS} that f32 can sum accurately",
                    observed.cells()
                ),
                "Use --precision f64.",
            ));
        }
        Ok(())
    }
}

/// The mean, or 0 of nothing.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    if count > 0.0 { sum / count } else { 0.0 }
}
