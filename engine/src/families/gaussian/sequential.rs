//! Traits in a series, reading by reading.

use rootward_core::model::MOST_CORRELATED;

use super::TraitProblem;
use crate::error::{Error, Result};
use crate::families::{Coordinate, Forward, RowReader, Sequential, Setup};
use crate::spec::Precision;

impl Sequential for TraitProblem {
    fn forward(&self) -> Result<Forward<'_>> {
        if self.model.is_correlated() && usize::from(self.model.columns) > MOST_CORRELATED {
            return Err(Error::input(
                format_args!("`filter` takes at most {MOST_CORRELATED} correlated traits"),
                "Choose fewer with <<columns>>, or make them independent with <<cov diagonal>>.",
            ));
        }
        Ok(Forward::Traits(self.model, !self.observed.errors.is_empty()))
    }

    fn coordinates(&self) -> Vec<Coordinate> {
        let of_column = |(column, name): (usize, &String)| {
            let centred = self.slopes().zip(&self.units.centres).filter(|(_, centre)| **centre != 0.0);
            let terms = centred.map(|(slopes, centre)| (slopes.start + column, -centre)).collect();
            Coordinate { name: name.clone(), origin: self.units.origins[column], terms }
        };
        self.observed.columns.iter().enumerate().map(of_column).collect()
    }

    fn has_beginning(&self) -> bool {
        self.has_beginning
    }

    fn check_range(&self, precision: Precision) -> Result<()> {
        self.units.check_for_filter(&self.observed, precision)
    }

    fn reader<'a>(&'a self, setup: Setup<'a>) -> Result<RowReader<'a>> {
        let observed = setup.observed(false)?;
        observed.check_levels_known(&self.observed)?;
        Ok(Box::new(move |[_, place], time, reading| {
            reading.push(time);
            reading.extend(
                observed.values.iter().zip(&self.units.origins).map(|(own, origin)| own[place] - origin),
            );
            // A row that lacks a predictor has no value.
            reading
                .extend(self.units.design(&observed, place).map(|own| if own.is_nan() { 0.0 } else { own }));
            reading.extend(observed.errors.iter().map(|own| own[place]));
            Ok(())
        }))
    }
}
