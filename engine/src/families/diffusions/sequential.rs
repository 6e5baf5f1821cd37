//! Formulas on a series, reading by reading.

use super::DiffusionProblem;
use super::family::with_formulas;
use crate::error::Result;
use crate::families::guiding::{Steps, Stepwise};
use crate::families::{Coordinate, Forward, RowReader, Sequential, Setup};
use crate::spec::Precision;

/// The Euler steps between two readings, unless they are given. No trial can choose them before the data have come.
const STEPS: u32 = 8;

impl DiffusionProblem {
    fn stepwise(&self) -> Stepwise<'_> {
        let steps = self.steps.unwrap_or(Steps::EachEdge(STEPS));
        Stepwise { design: self.design(), observed: &self.observed, units: &self.units, steps }
    }
}

impl Sequential for DiffusionProblem {
    fn forward(&self) -> Result<Forward<'_>> {
        Ok(Forward::Guided(self.stepwise()))
    }

    fn coordinates(&self) -> Vec<Coordinate> {
        let of_column =
            |(name, &origin): (&String, &f64)| Coordinate { name: name.clone(), origin, terms: Vec::new() };
        self.observed.columns.iter().zip(&self.units.origins).map(of_column).collect()
    }

    fn has_beginning(&self) -> bool {
        self.has_beginning
    }

    fn check_range(&self, precision: Precision) -> Result<()> {
        self.units.check_for_filter(&self.observed, precision)
    }

    fn reader<'a>(&'a self, setup: Setup<'a>) -> Result<RowReader<'a>> {
        let mut rows = with_formulas(setup)?;
        self.settle_values(&mut rows)?;
        self.stepwise().reader(rows)
    }
}
