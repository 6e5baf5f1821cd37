//! The linear Gaussian processes as a family.

use rootward_core::model::gaussian::ProcessKind;
use rootward_core::random::{Purpose, Stream};

use super::edges::{self, varying};
use super::{Edges, Nodes, TraitProblem, noise_shape, trait_model};
use crate::context::Context;
use crate::data::Column;
use crate::error::Result;
use crate::families::observed::{Placed, Roles, column_names, depth_range, stage};
use crate::families::responses::{self, ResponseProblem};
use crate::families::simulated::{Simulated, given_values};
use crate::families::{Family, Kind, Model, Problem, Setup, in_precision};
use crate::lanes::Float;
use crate::parameters::Requests;
use crate::spec::{Cov, Noise, Spec};

const FIELDS: &str = "cov noise method family trials states painted regimes vary shifts rates";

static MODELS: [(Model, ProcessKind); 8] = [
    (Model::new("bm", FIELDS, "Brownian motion: a trait wanders without direction, and gains the variance sigma2 in each unit of time."), ProcessKind::Brownian),
    (Model::new("ou", "cov noise method family trials states painted regimes vary shifts rates pull stationary_root", "An Ornstein-Uhlenbeck process: a trait wanders at the rate sigma2, and is pulled toward the optimum theta with the strength alpha.").nesting("bm"), ProcessKind::OrnsteinUhlenbeck),
    (Model::new("eb", FIELDS, "An early burst: Brownian motion whose rate is sigma2 at the root, and changes exponentially with depth by rate_change.").nesting("bm"), ProcessKind::EarlyBurst),
    (Model::new("lambda", FIELDS, "Pagel's lambda: Brownian motion at the rate sigma2, in which the covariance that relatives share is multiplied by lambda.").nesting("bm"), ProcessKind::Lambda),
    (Model::new("trend", FIELDS, "A trend: Brownian motion at the rate sigma2, whose mean moves by velocity in each unit of time.").nesting("bm"), ProcessKind::Trend),
    (Model::new("white", FIELDS, "White noise: the tree plays no part, and the tips vary independently with the variance sigma2."), ProcessKind::White),
    (Model::new("kappa", FIELDS, "Pagel's kappa: Brownian motion at the rate sigma2, on edges whose lengths are raised to kappa. At 0, traits change only at forks.").nesting("bm"), ProcessKind::Kappa),
    (Model::new("delta", FIELDS, "Pagel's delta: Brownian motion at the rate sigma2, on a tree whose depths are raised to delta. Below 1 change is early, and above 1 late.").nesting("bm"), ProcessKind::Delta),
];

pub(crate) struct Gaussian;

fn process(context: &Context<'_>) -> ProcessKind {
    MODELS.iter().find(|(model, _)| model.name == context.model_name()).expect("it is of this family").1
}

impl Family for Gaussian {
    fn kind(&self) -> Kind {
        Kind::Continuous
    }

    fn models(&self) -> Box<dyn Iterator<Item = &'static Model>> {
        Box::new(MODELS.iter().map(|(model, _)| model))
    }

    fn resolve(&self, context: &mut Context<'_>) -> Result<()> {
        responses::check_options(context)?;
        edges::check_options(context)?;
        let shape = noise_shape(context, &Requests::parse(&context.fix, &context.prior)?);
        // The header of a table of points may still ask for noise.
        if context.data.at.is_none() && context.family.len() < 2 {
            context.spec.noise =
                Some([Noise::None, Noise::Isotropic, Noise::Diagonal, Noise::Full][shape as usize]);
        }
        context.spec.cov.get_or_insert(Cov::Full);
        Ok(())
    }

    fn roles(&self, placed: &Placed, context: &Context<'_>) -> Result<Roles> {
        responses::roles(placed, context)
    }

    fn pose(&self, setup @ Setup { context, requests, .. }: Setup<'_>) -> Result<Box<dyn Problem>> {
        if let Some(family) = responses::family(context) {
            return Ok(Box::new(ResponseProblem::read(setup, family, process(context))?));
        }
        let observed = setup.observed(false)?;
        responses::check_not_binary(&observed, context)?;
        let edges = Edges::read(&observed, process(context), context, Some(setup))?;
        Ok(Box::new(TraitProblem::new(observed, (process(context), edges), context, requests)?))
    }

    fn variants(&self, Setup { context, .. }: Setup<'_>) -> Result<Vec<Spec>> {
        if context.painted || context.regimes.is_some() {
            // What only other models have is for those.
            let process = process(context);
            let some =
                Vec::from_iter(context.vary.iter().copied().filter(|&own| varying(process, &[own]).is_ok()));
            let uniform = Spec { painted: false, regimes: None, vary: Vec::new(), ..context.spec.clone() };
            return Ok(vec![uniform, Spec { vary: varying(process, &some)?, ..context.spec.clone() }]);
        }
        let alone = |&own| Spec { family: vec![own], ..context.spec.clone() };
        Ok(if context.family.is_empty() {
            vec![context.spec.clone()]
        } else {
            context.family.iter().map(alone).collect()
        })
    }

    fn parameter_names(&self, setup: Setup<'_>) -> Result<Vec<&'static str>> {
        let model =
            trait_model(process(setup.context), setup.context, setup.requests, &setup.observed(false)?)?;
        let more = responses::family(setup.context).map_or(&[][..], responses::parameter_names);
        Ok(model.declarations().map(|own| own.name).chain(more.iter().copied()).collect())
    }

    fn candidates(&self, setup: Setup<'_>) -> Result<Vec<&'static str>> {
        Ok(match depth_range(setup.observed(false)?.measured().map(|(_, depth)| depth)) {
            _ if setup.context.is_series() => vec!["bm", "ou", "trend"],
            _ if setup.context.painted
                || setup.context.regimes.is_some()
                || setup.context.shifts.is_some() =>
            {
                vec!["bm", "ou"]
            }
            // With all tips at one depth, a trend cannot be told from a shift of the root.
            (_, true) => vec!["bm", "ou", "eb", "lambda"],
            (_, false) => vec!["bm", "ou", "eb", "lambda", "trend"],
        })
    }

    fn simulate(&self, context: &Context<'_>) -> Result<Simulated> {
        match responses::family(context) {
            Some(family) => in_precision!(context, responses::simulate(context, family, process(context))),
            None => in_precision!(context, simulate(context)),
        }
    }
}

fn simulate<T: Float>(context: &Context<'_>) -> Result<Simulated> {
    let mut requests = Requests::parse(&context.fix, &[])?;
    // A list or an index of these may be about regimes.
    let varying = if context.painted || context.regimes.is_some() {
        varying(process(context), &context.vary)?
    } else {
        Vec::new()
    };
    let of_columns =
        requests.without(|name| name == "q" || varying.iter().any(|own| own.to_string() == name));
    let (observed, mut rows) = stage(context, column_names(context, of_columns.implied_columns(), "x")?)?;
    super::default_for_series(context, &mut requests, !process(context).pulls());
    let edges = Edges::read(&observed, process(context), context, None)?;
    let mut problem = TraitProblem::new(observed, (process(context), edges), context, &requests)?;
    for (name, value) in [("sigma2", 1.0), ("root", 0.0), ("theta", 0.0)] {
        problem.parameters.default_to(name, value);
    }
    let stream = &mut Stream::new(context.seed, 0, Purpose::Simulation);
    let values = given_values::<T>(&problem)?;
    if !problem.edges.is_unknown() {
        return Simulated::of_numbers::<T>(&problem, rows, Nodes::new(&problem).simulate(&values, stream)?);
    }
    let (values, painting, names) = problem.draw_places(&values, context)?;
    let regimes = || Column::Text(rows.nodes.iter().map(|&node| names[painting.at(node)].clone()).collect());
    rows.predictors.extend(context.regimes.clone().map(|name| (name, regimes())));
    let cells = Nodes::new(&problem).with_painting(&painting).simulate(&values, stream)?;
    Simulated::of_numbers::<T>(&problem, rows, cells)
}
