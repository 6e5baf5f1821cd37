//! Rough normal stand-ins for responses, on the scale of the process.

use rootward_core::math::{Real, normal_quantile};
use rootward_core::model::Quantity;

use crate::families::observed::{Observed, Units};
use crate::spec::Family;

/// What they take from the data as a whole.
#[derive(Clone, Debug)]
pub(super) struct StandIns {
    family: Family,
    /// If that is one number.
    trials: Option<f64>,
    /// That of the responses.
    variance: f64,
    /// Under a threshold: about that of the process, and the share of the data below each level and below none.
    spread: f64,
    shares: Vec<f64>,
}

impl StandIns {
    /// For the `observed` responses, which have so many `levels` and this typical `time`.
    pub(super) fn new(
        observed: &Observed,
        family: Family,
        levels: usize,
        trials: Option<f64>,
        time: f64,
    ) -> Self {
        // Half an observation at each level keeps every quantile finite.
        let all = || observed.responses.iter().flat_map(|own| &own.values).filter(|own| !own.is_nan());
        let share = |level: f64| {
            (all().filter(|&&own| own < level).count() as f64 + 0.5 * level)
                / (all().count() as f64 + 0.5 * levels as f64)
        };
        let shares =
            (0..=levels).filter(|_| family == Family::Threshold).map(|level| share(level as f64)).collect();
        Self {
            family,
            trials,
            variance: Units::of(observed).size(Quantity::Variance, None),
            spread: time.sqrt(),
            shares,
        }
    }

    fn quantile(&self, share: f64) -> f64 {
        self.spread * (normal_quantile(share) - normal_quantile(self.shares[1]))
    }

    /// Rough ones, for a threshold.
    pub(super) fn cuts(&self) -> Vec<f64> {
        self.shares.iter().rev().skip(1).rev().skip(2).map(|&share| self.quantile(share)).collect()
    }

    /// Makes them the values of `observed`, and their variances its errors.
    pub(super) fn replace(&self, observed: &mut Observed) {
        let Self { family, shares, spread, .. } = self;
        let trials =
            |row: usize| self.trials.or(observed.inputs.first().map(|own| own.values[row])).unwrap_or(1.0);
        let rough = |(row, &value): (usize, &f64)| match family {
            _ if value.is_nan() => (value, 0.0),
            Family::Bernoulli | Family::Binomial => {
                let [hits, misses] = [value + 0.5, trials(row) - value + 0.5];
                (Real::ln(hits / misses), 1.0 / hits + 1.0 / misses)
            }
            Family::Poisson => (Real::ln(value + 0.5), 1.0 / (value + 0.5)),
            Family::NegativeBinomial => {
                (Real::ln(value + 0.5), 1.0 / (value + 0.5) + 1.0 / super::TYPICAL_SHAPE)
            }
            Family::Threshold => {
                let middle = 0.5 * (shares[value as usize] + shares[value as usize + 1]);
                (self.quantile(middle), spread * spread / (shares.len() - 1) as f64)
            }
            Family::Student | Family::Gaussian => (value, self.variance / 4.0),
        };
        (observed.values, observed.errors) =
            observed.responses.iter().map(|own| own.values.iter().enumerate().map(rough).unzip()).unzip();
    }
}
