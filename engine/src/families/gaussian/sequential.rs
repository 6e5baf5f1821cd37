//! Traits in a series, reading by reading.

use rootward_core::model::MOST_CORRELATED;
use rootward_core::model::series::SeriesModel;

use super::TraitProblem;
use crate::error::{Error, Result};
use crate::families::{Coordinate, RowReader, Sequential, Setup};
use crate::spec::Precision;
use crate::text::quote;

impl Sequential for TraitProblem {
    fn series_model(&self) -> Result<SeriesModel> {
        if self.model.is_correlated() && usize::from(self.model.columns) > MOST_CORRELATED {
            return Err(Error::input(
                format_args!("`filter` takes at most {MOST_CORRELATED} correlated traits"),
                "Choose fewer with <<columns>>, or make them independent with <<cov diagonal>>.",
            ));
        }
        Ok(SeriesModel::Traits(self.model, !self.observed.errors.is_empty()))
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
        // A filter sums no long run of densities, so their number does not matter.
        let observed = &self.observed.beginning(1).0;
        match precision {
            Precision::F32 => self.units.check::<f32>(observed),
            Precision::F64 => self.units.check::<f64>(observed),
        }
    }

    fn reader<'a>(&'a self, setup: Setup<'a>) -> Result<RowReader<'a>> {
        let (observed, known) = (setup.observed(false)?, &self.observed.predictors);
        if observed.predictors.len() != known.len() {
            let is_new = |label: &&String| !known.iter().any(|own| own.label == **label);
            let label =
                observed.predictors.iter().map(|own| &own.label).find(is_new).cloned().unwrap_or_default();
            return Err(Error::input(
                format_args!(
                    "{}: a level appears that the first rows lack, which adds {}",
                    observed.file,
                    quote(&label)
                ),
                "Give each level but one a column of 0 and 1, and name those in <<predictors>>.",
            ));
        }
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
