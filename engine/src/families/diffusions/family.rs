//! Formulas and landmark shapes as a family.

use rootward_core::random::{Purpose, Stream};

use super::{DiffusionProblem, Specification, Written, alignment, landmarks};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::gaussian::default_for_series;
use crate::families::guiding::Grid;
use crate::families::observed::{Observed, Placed, Predictor, Roles, column_names, stage_with_inputs};
use crate::families::simulated::{Simulated, given_values};
use crate::families::{Family, Kind, Model, Problem, Setup, in_precision, widen};
use crate::lanes::Float;
use crate::parameters::Requests;
use crate::spec::{Align, Kernel, Method, Spec, Verb};
use crate::text::quote;

pub(super) const SHAPES: &str = "kunita";

static MODELS: [Model; 2] = [
    Model::new(
        "sde",
        "drift diffusion hidden observe bounds steps max_step noise method",
        "A diffusion with a drift and a noise of your own. Its hidden path is sampled with the parameters, by forward guiding.",
    ),
    Model::new(
        SHAPES,
        "kernel axes align landmarks steps max_step noise method",
        "A Kunita flow: landmarks move at random with the size amplitude, and together where they are closer than about width.",
    ),
];

pub(crate) struct Diffusions;

fn observed(setup: Setup<'_>) -> Result<Observed> {
    if setup.context.model_name() == SHAPES {
        let mut observed = landmarks::arrange(setup.observed(false)?, setup.context)?;
        return alignment::apply(&mut observed, setup.context).map(|()| observed);
    }
    with_formulas(setup)
}

pub(super) fn with_formulas(setup: Setup<'_>) -> Result<Observed> {
    let mut observed = setup.observed(true)?;
    add_hidden(&mut observed, &setup.context.hidden)?;
    // A piece of a stream lacks the rows before it.
    if setup.context.verb != Verb::Filter {
        observed.fill_inputs();
    }
    let compiled = Written::parse(setup.context)?.compile(&observed, setup.requests)?;
    observed.check_responses(&compiled, setup.dataset.placed(), &setup.roles.responses).map(|()| observed)
}

fn add_hidden(observed: &mut Observed, hidden: &[String]) -> Result<()> {
    for name in hidden {
        if name.is_empty() || observed.columns.contains(name) {
            let message = format_args!("<<hidden>>: the name {} is empty or repeated", quote(name));
            return Err(Error::input(message, "Give each coordinate its own name."));
        }
        observed.columns.push(name.clone());
        observed.values.push(vec![f64::NAN; observed.nodes.len()]);
        observed.errors.extend((!observed.errors.is_empty()).then(|| vec![0.0; observed.nodes.len()]));
    }
    Ok(())
}

impl Family for Diffusions {
    fn kind(&self) -> Kind {
        Kind::Continuous
    }

    fn models(&self) -> Box<dyn Iterator<Item = &'static Model>> {
        Box::new(MODELS.iter())
    }

    fn resolve(&self, context: &mut Context<'_>) -> Result<()> {
        if context.method == Some(Method::Exact) {
            return Err(Error::input(
                "<<method exact>> is for the models that have an exact likelihood",
                "Leave it out.",
            ));
        }
        if context.model.iter().any(|name| name == SHAPES) && context.kernel.is_empty() {
            context.spec.kernel.push(Kernel::Gaussian);
        }
        Ok(())
    }

    /// All models that are compared with a shape have just its columns.
    fn roles(&self, placed: &Placed, context: &Context<'_>) -> Result<Roles> {
        match context.model.iter().any(|name| name == SHAPES) {
            true if context.align == Some(Align::Procrustes) && context.model.len() > 1 => Err(Error::input(
                "<<align>> changes the data of kunita alone, so other models cannot be set beside it",
                "Compare its kernels, or align the table beforehand.",
            )),
            true if context.each => {
                Err(Error::input("the columns of a shape cannot be modelled alone", "Leave out <<each>>."))
            }
            true => landmarks::roles(placed, context),
            false => Written::parse(context)?.roles(placed, context),
        }
    }

    fn pose(&self, setup: Setup<'_>) -> Result<Box<dyn Problem>> {
        Ok(Box::new(DiffusionProblem::new(observed(setup)?, setup.context, setup.requests)?))
    }

    fn parameter_names(&self, setup: Setup<'_>) -> Result<Vec<&'static str>> {
        let Specification { model, names, .. } =
            Specification::new(setup.context, setup.requests, &observed(setup)?)?;
        Ok(model.declarations(&names).map(|declaration| declaration.name).collect())
    }

    fn variants(&self, Setup { context, roles, .. }: Setup<'_>) -> Result<Vec<Spec>> {
        if context.model_name() != SHAPES {
            return Ok(Written::parse(context)?.variants(context, roles.traits.len() + context.hidden.len()));
        }
        Ok(context.kernel.iter().map(|&own| Spec { kernel: vec![own], ..context.spec.clone() }).collect())
    }

    fn simulate(&self, context: &Context<'_>) -> Result<Simulated> {
        in_precision!(context, simulate(context))
    }
}

fn simulate<T: Float>(context: &Context<'_>) -> Result<Simulated> {
    let (mut requests, is_shape) = (Requests::parse(&context.fix, &[])?, context.model_name() == SHAPES);
    let axes = context.axes.map_or(2, usize::from);
    let count = context.landmarks.map_or(requests.implied_columns(), |count| usize::from(count) * axes);
    let columns = match is_shape && context.columns.is_empty() {
        true if count > 1 => landmarks::names(count / axes, axes),
        true => {
            return Err(Error::input(
                "nothing says how many landmarks there are",
                "Add <<landmarks>> N, or give the first shape with <<fix>> root.",
            ));
        }
        false
            if context.columns.is_empty()
                && !context.hidden.is_empty()
                && context.drift.len() <= context.hidden.len() =>
        {
            Vec::new()
        }
        false => column_names(context, context.drift.len().saturating_sub(context.hidden.len()).max(1), "x")?,
    };
    let (written, shown) = (Written::parse(context)?, columns.len());
    let inputs = Vec::from_iter(
        written.open_names(context)?.into_iter().filter(|name| columns.iter().all(|own| own != name)),
    );
    let (mut observed, rows) = stage_with_inputs(context, columns, &inputs)?;
    add_hidden(&mut observed, &context.hidden)?;
    observed.fill_inputs();
    observed.responses = written
        .observed()
        .into_iter()
        .map(|label| Predictor { label, values: vec![f64::NAN; observed.nodes.len()] })
        .collect();
    if is_shape {
        observed = landmarks::arrange(observed, context)?;
    }
    let (count, axes) = (observed.columns.len(), observed.axes);
    requests
        .default_to("root", &if is_shape { landmarks::round_shape(count / axes, axes) } else { vec![0.0] });
    default_for_series(context, &mut requests, true);
    let problem = DiffusionProblem::new(observed, context, &requests)?;
    let (values, tree) = (given_values::<T>(&problem)?, &problem.observed.tree);
    let grid = problem.steps.map_or_else(|| Grid::for_simulation(tree), |steps| Grid::new(steps, tree));
    let stream = &mut Stream::new(context.seed, 0, Purpose::Simulation);
    let cells = problem.simulate(&values, grid.rule, stream)?;
    let responses = problem.simulate_responses(&widen(&values), &cells[0], &rows.nodes, stream)?;
    Simulated { steps: Some(grid), ..Simulated::of_numbers::<T>(&problem, rows, cells)? }
        .with_responses(shown, responses)
}
