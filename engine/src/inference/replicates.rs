//! Means over replicates, and their differences.
//!
//! Each replicate's estimate is its own true value plus an error. The scatter of the estimates holds both, so
//! Student's interval for their plain mean needs to know neither.

use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

use super::fitting::{Estimate, student_deviate};
use super::rubin::mean;

/// The mean of one quantity over the cells of a condition.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CellMean {
    /// Every cell weighs the same.
    pub estimate: f64,
    /// The lower end of its 95% interval.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
    /// Its standard error.
    pub se: f64,
    /// The degrees of freedom of that.
    pub df: usize,
    /// The standard deviation of the cells' true values. NaN unless every cell has a finite interval.
    pub spread: f64,
    /// The lower end of its 95% interval.
    pub spread_lower: f64,
    /// The upper end.
    pub spread_upper: f64,
}

/// One mean less another, by Welch's method.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    /// The difference.
    pub estimate: f64,
    /// The lower end of its 95% interval.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
    /// The chance of one so far from 0, on either side, if the conditions are alike.
    pub p: f64,
}

impl CellMean {
    /// Of at least two `cells`.
    pub(super) fn of(cells: &[&Estimate]) -> Self {
        let (estimate, df) = (mean(cells.iter().map(|own| own.estimate)), cells.len() - 1);
        let squares: f64 =
            cells.iter().map(|own| (own.estimate - estimate) * (own.estimate - estimate)).sum();
        let se = (squares / (df * cells.len()) as f64).sqrt();
        let error = |own: &&Estimate| {
            let width =
                own.interval.as_ref().map(|ends| ends.upper - ends.lower).filter(|own| own.is_finite());
            width.map_or(f64::NAN, |width| width / (2.0 * student_deviate(usize::MAX)))
        };
        let within = mean(cells.iter().map(error).map(|own| own * own));
        let quantile = |level| ChiSquared::new(df as f64).map_or(f64::NAN, |law| law.inverse_cdf(level));
        let [spread, spread_lower, spread_upper] = [df as f64, quantile(0.975), quantile(0.025)]
            .map(|expected| (squares / expected - within).clamp(0.0, f64::INFINITY).sqrt());
        let reach = student_deviate(df) * se;
        Self {
            estimate,
            lower: estimate - reach,
            upper: estimate + reach,
            se,
            df,
            spread,
            spread_lower,
            spread_upper,
        }
    }

    pub(super) fn less(&self, other: &Self) -> Difference {
        let (estimate, [own, others]) =
            (self.estimate - other.estimate, [self, other].map(|own| own.se * own.se));
        let (variance, unsure) =
            (own + others, own * own / self.df as f64 + others * others / other.df as f64);
        // Cells that all agree give no law.
        let law = StudentsT::new(0.0, 1.0, variance * variance / unsure).ok();
        let reach = law.map_or(0.0, |law| law.inverse_cdf(0.975) * variance.sqrt());
        let p = law.map_or(f64::NAN, |law| 2.0 * law.sf(estimate.abs() / variance.sqrt()));
        Difference { estimate, lower: estimate - reach, upper: estimate + reach, p }
    }
}

#[cfg(test)]
mod tests {
    use rootward_core::random::{Purpose, Stream};

    use super::*;
    use crate::inference::fitting::Interval;

    #[test]
    fn intervals_hold_the_truth_though_cells_and_their_errors_differ() {
        let mut dice = Stream::new(1, 0, Purpose::Simulation);
        let mut condition = |cells: usize, spread: f64| {
            let cell = |cell: usize| {
                let error = 0.3 + 0.2 * (cell % 3) as f64;
                let estimate = spread * dice.normal::<f64>() + error * dice.normal::<f64>();
                let interval = Some(Interval::about(estimate, 1.96 * error));
                Estimate { estimate, interval, wald: None, between_trees: None }
            };
            CellMean::of(&Vec::from_iter(&Vec::from_iter((0..cells).map(cell))))
        };
        let mut held = [0; 3];
        for _ in 0..2000 {
            let (one, other) = (condition(5, 1.0), condition(11, 0.4));
            let Difference { lower, upper, p, .. } = one.less(&other);
            assert_eq!(p < 0.05, lower * upper > 0.0);
            let holds =
                [one.lower * one.upper < 0.0, (one.spread_lower..one.spread_upper).contains(&1.0), p >= 0.05];
            held.iter_mut().zip(holds).for_each(|(count, holds)| *count += usize::from(holds));
        }
        assert!(held.iter().all(|count| (1860..=1940).contains(count)), "{held:?}");
    }
}
