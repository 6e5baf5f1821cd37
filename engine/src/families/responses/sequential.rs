//! Data that are not normal in a series, reading by reading.

use super::{ResponseProblem, reading};
use crate::error::Result;
use crate::families::guiding::{Steps, Stepwise};
use crate::families::{Coordinate, Forward, RowReader, Sequential, Setup};
use crate::spec::Precision;

impl ResponseProblem {
    fn stepwise(&self) -> Stepwise<'_> {
        let (design, own) = (self.process.design(self.response(), &self.compiled), &self.process);
        Stepwise { design, observed: &own.observed, units: &own.units, steps: Steps::EachEdge(1) }
    }
}

impl Sequential for ResponseProblem {
    fn forward(&self) -> Result<Forward<'_>> {
        Ok(Forward::Guided(self.stepwise()))
    }

    fn coordinates(&self) -> Vec<Coordinate> {
        self.process.coordinates()
    }

    fn has_beginning(&self) -> bool {
        self.process.has_beginning()
    }

    fn check_range(&self, precision: Precision) -> Result<()> {
        self.process.check_range(precision)
    }

    fn reader<'a>(&'a self, setup: Setup<'a>) -> Result<RowReader<'a>> {
        let (mut rows, _) = reading::read(setup, self.family)?;
        self.stand_ins.replace(&mut rows);
        self.stepwise().reader(rows)
    }
}
