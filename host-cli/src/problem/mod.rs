//! Data, model and parameters, checked against each other.

mod arranged;
mod columns;
mod derived;
mod nodes;
mod observed;
mod predictors;
mod series;
mod specification;
mod twins;
mod units;

pub(crate) use arranged::Arranged;
pub(crate) use columns::MOST_COLUMNS;
pub(crate) use derived::Derived;
pub(crate) use nodes::{Cells, Nodes};
pub(crate) use observed::{Observed, Placed, choose_tree, depth_range, depths, read_tree};
use rootward_core::Arena;
use rootward_core::model::gaussian::{Route, TraitLikelihood, TraitModel};
use rootward_core::model::{MOST_CORRELATED, Shape, Span};
pub(crate) use series::place as place_series;
use specification::trait_model;
pub(crate) use units::Units;

use crate::cli::{DataArgs, ModelArgs, ModelName};
use crate::failure::{Failure, Result};
use crate::lanes::Precision;
use crate::output::note;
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
    pub(crate) fn read(data: &DataArgs, args: &ModelArgs) -> Result<Self> {
        let requests = Requests::parse(&args.fix, &args.prior)?;
        Self::new(Observed::read(data)?, args, &requests)
    }

    /// The problem of the one model that `args` name.
    pub(crate) fn new(observed: Observed, args: &ModelArgs, requests: &Requests) -> Result<Self> {
        match args.model[..] {
            [] | [_] => {
                let name = args.model.first().copied().unwrap_or(ModelName::Bm);
                check_pull_options(&[name], args)?;
                Self::of_model(observed, name, args, requests)
            }
            _ => Err(Failure::input("this verb takes one model", "Use `compare` for several.")),
        }
    }

    /// A problem for each of `names`. An option about a parameter applies to the models that have it.
    pub(crate) fn several(
        observed: &Observed,
        names: &[ModelName],
        args: &ModelArgs,
        requests: &Requests,
    ) -> Result<Vec<Self>> {
        check_pull_options(names, args)?;
        let declared = |&name: &ModelName| {
            Ok(trait_model(name, args, requests, observed)?.declarations().map(|own| own.name).collect())
        };
        let declared: Vec<Vec<&str>> = names.iter().map(declared).collect::<Result<_>>()?;
        let of_model = |(&name, own): (&ModelName, &Vec<&str>)| {
            let only_others_have = |parameter: &str| {
                !own.contains(&parameter) && declared.iter().flatten().any(|&other| other == parameter)
            };
            Self::of_model(observed.clone(), name, args, &requests.without(only_others_have))
        };
        names.iter().zip(&declared).map(of_model).collect()
    }

    fn of_model(
        mut observed: Observed,
        name: ModelName,
        args: &ModelArgs,
        requests: &Requests,
    ) -> Result<Self> {
        let model = trait_model(name, args, requests, &observed)?;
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
                "Choose fewer with --columns, or make them independent with --cov diagonal, --pull diagonal, and noise that is not full.",
            ));
        }
        let units = Units::of(&observed);
        let parameters = ParameterTable::new(model.declarations(), &observed, &units, requests)?;
        for column in 0..observed.columns.len() {
            if model.noise().index(column, column).is_none_or(|index| parameters.constant(index) == Some(0.0))
            {
                let own_variance =
                    name == ModelName::Lambda && parameters.constant(model.pace().start) != Some(1.0);
                twins::check(&observed, column, model.root_kind, own_variance)?;
            }
        }
        if name == ModelName::Trend {
            level_tips(&mut observed, &model, &parameters);
        }
        Ok(Self { name, model, observed, units, parameters })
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

    /// Refuses a trait that never varies, if only default priors keep its variances from 0. They do not.
    pub(crate) fn check_posterior_exists(&self) -> Result<()> {
        let Self { model, observed, parameters, .. } = self;
        for (column, name) in observed.columns.iter().enumerate().filter(|_| observed.errors.is_empty()) {
            let values: Vec<f64> =
                observed.values[column].iter().copied().filter(|value| !value.is_nan()).collect();
            let own = |span: Span| span.shape != Shape::Shared || observed.columns.len() == 1;
            let unguarded = |span: Span| {
                span.index(column, column)
                    .is_none_or(|index| own(span) && parameters.has_default_prior(index))
            };
            if values.len() > 1
                && values.iter().all(|&value| value == values[0])
                && unguarded(model.rate())
                && unguarded(model.noise())
            {
                return Err(Failure::input(
                    format_args!(
                        "{} has the same value everywhere, so its rate has no proper posterior",
                        crate::input::quote(name)
                    ),
                    "Leave it out, give its measurement error with --se or --fix noise, or give sigma2 a prior such as inv_gamma(3,2).",
                ));
            }
        }
        Ok(())
    }

    /// The model and the data, in a line.
    pub(crate) fn title(&self) -> String {
        let Observed { tree, columns, is_series, .. } = &self.observed;
        let traits = match columns.len() {
            0..=MOST_CORRELATED => crate::input::printable(&columns.join(", ")),
            many => format!("{many} traits"),
        };
        let places = if *is_series {
            format!("at {} times", tree.parents.len())
        } else {
            format!("on {} tips", tree.tips())
        };
        format!("{} for {traits} {places}, {} values", self.name, self.observed.cells())
    }
}

/// With all observations at one depth, a free `velocity` cannot be told from a free root. Rounding
/// in the tree's file must not seem to tell them apart.
fn level_tips(observed: &mut Observed, model: &TraitModel, parameters: &ParameterTable) {
    let (depth, level) = depth_range(observed.measured().map(|(_, depth)| depth));
    let spans = [model.root(), model.coefficient(model.predictors.into())];
    if level
        && depth > 0.0
        && spans.iter().all(|span| (span.start..span.end()).all(|index| parameters.is_free(index)))
    {
        note("All tips are at one depth, so the data cannot tell velocity from root. Fix one of them.");
        let nodes: Vec<_> = observed.measured().map(|(row, _)| observed.nodes[row]).collect();
        nodes.into_iter().for_each(|node| observed.depths[node as usize] = depth);
    }
}

fn check_pull_options(names: &[ModelName], args: &ModelArgs) -> Result<()> {
    if (args.stationary_root || args.pull.is_some()) && !names.contains(&ModelName::Ou) {
        return Err(Failure::input(
            "--stationary-root and --pull are options of the model ou",
            "Add --model ou, or leave them out.",
        ));
    }
    Ok(())
}

/// The error for parameter values under which the data cannot arise.
pub(crate) fn impossible(values: impl std::fmt::Display) -> Failure {
    Failure::input(
        format_args!("the data have no density at {values}"),
        "A variance of 0, or a singular covariance, rules out differences that the data show. Use larger values, or add noise.",
    )
}
