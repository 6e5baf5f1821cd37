//! Data, model and parameters, checked against each other.

mod arranged;
mod nodes;
mod observed;
mod twins;
mod units;

pub(crate) use arranged::Arranged;
pub(crate) use nodes::NodeMoments;
pub(crate) use observed::{MOST_COLUMNS, Observed, choose_tree, depths, read_tree};
use rootward_core::Arena;
use rootward_core::model::gaussian::{ProcessKind, Route, TraitLikelihood, TraitModel};
use rootward_core::model::{MOST_CORRELATED, Shape};
pub(crate) use units::Units;

use crate::cli::{Cov, ModelArgs, ModelName, Noise};
use crate::failure::{Failure, Result};
use crate::lanes::Precision;
use crate::parameters::{ParameterTable, Requests};

/// The most traits whose full covariance is handled, where sufficient statistics allow more than 8.
const MOST_FULL_COLUMNS: usize = 1000;

#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) name: ModelName,
    pub(crate) model: TraitModel,
    pub(crate) observed: Observed,
    pub(crate) units: Units,
    pub(crate) parameters: ParameterTable,
}

impl Problem {
    pub(crate) fn new(observed: Observed, args: &ModelArgs, requests: &Requests) -> Result<Self> {
        let model = trait_model(args, requests, observed.columns.len());
        let most = if arranged::route(&model, &observed) == Route::Contrasts {
            MOST_FULL_COLUMNS
        } else {
            MOST_CORRELATED
        };
        if model.is_correlated() && observed.columns.len() > most {
            return Err(Failure::input(
                format_args!(
                    "{} correlated traits are more than the limit of {most}",
                    observed.columns.len()
                ),
                "Choose fewer with --columns, or make them independent with --cov diagonal, and noise that is not full.",
            ));
        }
        let units = Units::of(&observed);
        let parameters = ParameterTable::new(model.declarations(), &observed.columns, &units, requests)?;
        for column in 0..observed.columns.len() {
            if model.noise().index(column, column).is_none_or(|index| parameters.constant(index) == Some(0.0))
            {
                twins::check(&observed, column)?;
            }
        }
        Ok(Self { name: args.model, model, observed, units, parameters })
    }

    pub(crate) fn arrange<T: Precision>(&self) -> Result<Arranged<T>> {
        self.units.check::<T>(&self.observed)?;
        Ok(Arranged::new(&self.model, &self.observed, &self.units.origins)?)
    }

    /// The likelihood of `arranged`, with what it keeps in `storage`.
    pub(crate) fn likelihood<'a, T: Precision>(
        &self,
        arranged: &'a Arranged<T>,
        storage: &'a mut Vec<T>,
    ) -> Result<TraitLikelihood<'a, T>> {
        storage.resize(TraitLikelihood::room(&self.model, arranged.route, &arranged.data()).0, T::zero());
        Ok(TraitLikelihood::new(self.model, arranged.route, arranged.data(), &mut Arena::new(storage))?)
    }

    /// The model and the data, in a line.
    pub(crate) fn title(&self) -> String {
        let Observed { tree, columns, .. } = &self.observed;
        let traits = match columns.len() {
            0..=MOST_CORRELATED => crate::input::printable(&columns.join(", ")),
            many => format!("{many} traits"),
        };
        format!("{} for {traits} on {} tips, {} values", self.name, tree.tips(), self.observed.cells())
    }
}

fn trait_model(args: &ModelArgs, requests: &Requests, columns: usize) -> TraitModel {
    let rate_shape = match args.cov {
        Cov::Full => Shape::Symmetric,
        Cov::Diagonal => Shape::PerColumn,
        Cov::Isotropic => Shape::Shared,
    };
    let noise_shape = match args.noise {
        None => requests.implied_shape("noise"),
        Some(Noise::None) => Shape::Absent,
        Some(Noise::Isotropic) => Shape::Shared,
        Some(Noise::Diagonal) => Shape::PerColumn,
        Some(Noise::Full) => Shape::Symmetric,
    };
    let widest = if columns == 1 { Shape::Shared } else { Shape::Symmetric };
    let process = match args.model {
        ModelName::Bm => ProcessKind::Brownian,
    };
    TraitModel {
        process,
        rate_shape: rate_shape.min(widest),
        noise_shape: noise_shape.min(widest),
        columns: columns as u16,
    }
}

/// The error for parameter values under which the data cannot arise.
pub(crate) fn impossible(values: impl std::fmt::Display) -> Failure {
    Failure::input(
        format_args!("the data have no density at {values}"),
        "A variance of 0, or a singular covariance, rules out differences that the data show. Use larger values, or add noise.",
    )
}
