//! Traits that follow a diffusion with no exact likelihood: a user's formulas, or landmark shapes.

mod alignment;
mod bounded;
mod domain;
mod family;
mod landmarks;
mod resolution;
mod sequential;
mod simulation;
mod tabulation;
mod written;

pub(crate) use family::Diffusions;
use rootward_core::bffg::guided::Bounds;
use rootward_core::model::gaussian::{ProcessKind, RootKind};
use rootward_core::model::guided::{Dynamics, MOST_LANDMARKS, NonlinearModel, Process};
use rootward_core::model::{Quantity, Shape, Span};
use rootward_core::random::Stream;
pub(crate) use tabulation::Terrain;
use written::Written;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::formulas::{Compiled, Leaves, Name};
use crate::families::gaussian::trait_model;
use crate::families::guiding::{self, Design, Steps};
use crate::families::observed::{Normal, Observed, Units, check_twins, noiseless_columns};
use crate::families::{
    Arranged, Computed, Density, Problem, Sequential, Smoother, StateGraph, Surface, no_exact_likelihood,
};
use crate::lanes::Float;
use crate::parameters::{Declared, ParameterTable, Requests};
use crate::read::nearest;
use crate::spec::Kernel;
use crate::text::quote;

/// The most landmarks in `f32`, in which the kernel of more is too close to singular.
const MOST_SINGLE_LANDMARKS: usize = 8;

#[derive(Debug)]
pub(crate) struct DiffusionProblem {
    name: String,
    model: NonlinearModel,
    compiled: Compiled,
    pub(crate) observed: Observed,
    units: Units,
    pub(crate) parameters: ParameterTable,
    /// Those of each coordinate, or none.
    bounds: Vec<Bounds<f64>>,
    /// The bits of the coordinates whose root is flat, though others' is not.
    flat_roots: u8,
    /// That of the moves of the innovations, unless it is tuned.
    correlation: Option<f64>,
    /// Unless they are left to be chosen.
    pub(crate) steps: Option<Steps>,
    /// As in [`Sequential`].
    has_beginning: bool,
}

/// The model that the options and the data call for.
pub(crate) struct Specification {
    name: String,
    model: NonlinearModel,
    compiled: Compiled,
    flat_roots: u8,
    /// Those of its own parameters.
    names: Vec<&'static str>,
}

impl Specification {
    pub(crate) fn new(context: &Context<'_>, requests: &Requests, observed: &Observed) -> Result<Self> {
        let name = context.model_name();
        if !observed.predictors.is_empty() {
            return Err(Error::input(
                format_args!("{name} takes no predictors"),
                "Leave out <<predictors>>, or use a linear model such as ou.",
            ));
        }
        // A diffusion has the root and the noise that Brownian motion would have.
        let brownian = trait_model(ProcessKind::Brownian, context, requests, observed)?;
        let mut model = NonlinearModel {
            dynamics: Dynamics::Formulas,
            root_kind: brownian.root_kind,
            noise_shape: brownian.noise_shape,
            axes: 1,
            own: 2,
            columns: brownian.columns,
        };
        if name != family::SHAPES {
            let written = Written::parse(context)?;
            let compiled = written.compile(observed, requests)?;
            let flat_roots = settle_root(&mut model, &written, requests, observed)?;
            // Declarations name their parameters for good, and a process makes only these few.
            let names: Vec<_> =
                compiled.parameters().iter().map(|(name, _)| &*name.text.clone().leak()).collect();
            model.own = names.len() as u16;
            return Ok(Self { name: name.to_string(), model, compiled, flat_roots, names });
        }
        let count = observed.columns.len() / observed.axes;
        if count > MOST_LANDMARKS {
            let message = format_args!("{count} landmarks are more than the limit of {MOST_LANDMARKS}");
            return Err(Error::input(message, "Choose fewer with <<columns>>."));
        }
        if model.noise_shape > Shape::Shared {
            return Err(Error::input(
                "the noise of landmarks is one number",
                "Use <<noise isotropic>>, or give each landmark's own with <<se>>.",
            ));
        }
        let kernel = context.kernel[0];
        model.dynamics = match kernel {
            Kernel::Gaussian => Dynamics::Gaussian,
            Kernel::Matern32 => Dynamics::Matern32,
            Kernel::Matern52 => Dynamics::Matern52,
        };
        model.axes = observed.axes as u8;
        // A flat root is drawn with the paths, which mixes far better than dozens of parameters do.
        model.root_kind = if requests.mentions("root") { RootKind::Parameter } else { RootKind::Flat };
        let names = vec!["amplitude", "width"];
        Ok(Self {
            name: format!("kunita ({kernel})"),
            model,
            compiled: Compiled::default(),
            flat_roots: 0,
            names,
        })
    }
}

/// The root and the noise of formulas. Returns the bits of the coordinates whose root is flat, though others' is not.
fn settle_root(
    model: &mut NonlinearModel,
    written: &Written,
    requests: &Requests,
    observed: &Observed,
) -> Result<u8> {
    let is_hidden = |column: usize| {
        !observed.nodes.is_empty() && observed.values[column].iter().all(|value| value.is_nan())
    };
    let (count, starts_observed) =
        (observed.columns.len(), observed.is_series || observed.measured().any(|(_, depth)| depth == 0.0));
    if (0..count).all(is_hidden) && !requests.mentions("noise") {
        model.noise_shape = Shape::Absent;
    }
    let mut flat = 0;
    for (column, name) in observed.columns.iter().enumerate().filter(|_| !observed.nodes.is_empty()) {
        let is_flat = starts_observed && !requests.mentions_element("root", column, name);
        if is_flat && is_hidden(column) {
            let root = if count > 1 { format!("root[{}]", column + 1) } else { "root".into() };
            return Err(Error::input(
                format_args!("{} is never observed, so nothing tells where it starts", quote(name)),
                format_args!("Give its root a prior or a value, as in <<prior>> '{root}=normal(0,1)'."),
            ));
        }
        if !is_hidden(column)
            && model.noise_shape == Shape::Absent
            && observed.errors.is_empty()
            && written.is_smooth(column)
        {
            return Err(Error::input(
                format_args!("{} has no diffusion and no noise, so its values have no density", quote(name)),
                "Add <<noise isotropic>>.",
            ));
        }
        flat |= u8::from(is_flat && model.root_kind == RootKind::Parameter) << column;
    }
    Ok(flat)
}

impl DiffusionProblem {
    pub(crate) fn new(observed: Observed, context: &Context<'_>, requests: &Requests) -> Result<Self> {
        let Specification { name, model, compiled, flat_roots, names } =
            Specification::new(context, requests, &observed)?;
        let formulas_bounds = if model.dynamics == Dynamics::Formulas { &context.bounds[..] } else { &[] };
        let ((mut units, has_beginning), bounds) = (
            Units::of_known(&observed, context.beginning),
            written::bounds(formulas_bounds, &observed.columns)?,
        );
        // A state must be on its bound to the last bit.
        units
            .origins
            .iter_mut()
            .zip(&bounds)
            .filter(|(_, own)| **own != Bounds::none())
            .for_each(|(origin, _)| *origin = 0.0);
        let declared = model.declarations(&names).map(|declaration| {
            let size = match (declaration.quantity, declaration.name) {
                (Quantity::Magnitude, "width") => landmarks::spacing(&units.origins, observed.axes) / 2.0,
                (Quantity::Magnitude, _) => units.size(Quantity::Rate, None).sqrt(),
                _ => return units.declare(declaration, &observed),
            };
            Declared::new(declaration, Vec::new(), |_| (0.0, size))
        });
        let mut parameters = ParameterTable::new(declared.collect(), &observed.columns, requests)?;
        for (column, index) in (model.root().start..model.root().end()).enumerate() {
            match bounds.get(column) {
                _ if u32::from(flat_roots).checked_shr(column as u32).is_some_and(|bits| bits & 1 == 1) => {
                    parameters.leave_unused(index)
                }
                Some(own) => parameters.restrict(index, (own.lower, own.upper))?,
                None => {}
            }
        }
        if let Some(index) = (0..compiled.parameters().len()).find(|&index| parameters.is_open(index)) {
            let (name @ Name { text, .. }, formula) = &compiled.parameters()[index];
            let near = nearest(text, observed.columns.iter().map(String::as_str));
            let guess = near.into_iter().find(|near| text.len() > 2 || near.eq_ignore_ascii_case(text));
            let guess =
                guess.map_or(String::new(), |near| format!("Did you mean the column {}? ", quote(near)));
            let help =
                format!("{guess}Give it one, as in <<prior>> '{text}=lognormal(0,1)' or <<fix>> {text}=1.");
            return Err(formula.error(name, format!("the parameter {text} has no prior and no value"), help));
        }
        for column in observed.logarithms.iter().filter(|_| model.dynamics == Dynamics::Formulas) {
            context.note(format_args!("In the formulas, {} is the logarithm of that column.", quote(column)));
        }
        let steps = context.steps.map(Steps::EachEdge).or(context.max_step.map(Steps::MaxStep));
        let correlation = context.pcn;
        let mut problem = Self {
            name,
            model,
            compiled,
            observed,
            units,
            parameters,
            bounds,
            flat_roots,
            correlation,
            steps,
            has_beginning,
        };
        let mut observed = problem.observed.clone();
        for column in problem.settle_values(&mut observed)? {
            let name = quote(&observed.columns[column]);
            context.note(format_args!(
                "The root of {name} is fixed at its first value, so that counts once, as the root."
            ));
        }
        problem.observed = observed;
        Ok(problem)
    }

    /// Checks and marks the exact values of `observed`. One that only repeats a fixed root would let the
    /// likelihood grow without bound as the noise vanishes, and is left out. Returns the columns that had one.
    fn settle_values(&self, observed: &mut Observed) -> Result<Vec<usize>> {
        let (Self { model, parameters, units, .. }, mut repeating) = (self, Vec::new());
        let constant =
            |span: Span, column: usize| span.index(column, column).map(|index| parameters.constant(index));
        for column in (0..observed.columns.len())
            .filter(|_| self.has_formulas() && self.model.root_kind == RootKind::Parameter)
        {
            let has_noise = constant(model.noise(), column).flatten().is_some_and(|own| own > 0.0);
            let root = constant(model.root(), column)
                .flatten()
                .filter(|_| !has_noise && self.flat_roots >> column & 1 == 0);
            let is_repeat = |row: &usize| {
                let is_first = observed.depths[observed.nodes[*row] as usize] == 0.0
                    && observed.error(*row, column) == 0.0;
                is_first && root == Some(observed.values[column][*row])
            };
            if let Some(row) = (0..observed.nodes.len()).find(is_repeat) {
                observed.values[column][row] = f64::NAN;
                repeating.push(column);
            }
        }
        for column in noiseless_columns(model.noise(), observed.columns.len(), parameters) {
            let is_flat = self.has_formulas() && self.flat_roots >> column & 1 == 1;
            check_twins(observed, column, if is_flat { RootKind::Flat } else { model.root_kind }, false)?;
            self.bounds
                .get(column)
                .map_or(Ok(()), |&own| bounded::mark_exact_values(observed, units, column, own))?;
        }
        Ok(repeating)
    }

    pub(crate) fn has_formulas(&self) -> bool {
        self.model.dynamics == Dynamics::Formulas
    }

    pub(crate) fn arrange<T: Float>(&self, steps: Steps) -> Result<guiding::Arranged<T>> {
        let Self { model, observed, units, .. } = self;
        units.check::<T>(observed)?;
        if T::NAME == "f32" && observed.columns.len() / observed.axes > MOST_SINGLE_LANDMARKS {
            return Err(Error::input(
                format_args!("f32 takes at most {MOST_SINGLE_LANDMARKS} landmarks"),
                "Use <<precision f64>>.",
            ));
        }
        // Beside a kunita model in `compare`, formulas still take each column alone.
        let observed = &Observed { axes: model.axes.into(), ..observed.clone() };
        guiding::Arranged::new(self.design(), observed, units, steps.on(&observed.tree))
    }

    fn design(&self) -> Design<'_> {
        let mut design = Design::new(Process::Nonlinear(self.model), &self.compiled, self.correlation);
        (design.bounds, design.flat_roots) = (&self.bounds, self.flat_roots);
        design
    }
}

/// It needs its Euler steps for either.
impl<T: Float> Computed<T> for DiffusionProblem {
    fn arrangement(&self) -> Result<Arranged<T>> {
        Err(no_exact_likelihood())
    }

    fn smoother(&self) -> Result<Box<dyn Smoother<T> + '_>> {
        Err(no_exact_likelihood())
    }
}

impl Problem for DiffusionProblem {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn title(&self) -> String {
        format!("{} for {}", self.name, self.observed.describe())
    }

    fn parameters(&self) -> &ParameterTable {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut ParameterTable {
        &mut self.parameters
    }

    fn observed(&self) -> Option<&Observed> {
        Some(&self.observed)
    }

    fn is_guided(&self) -> bool {
        true
    }

    fn is_latent(&self) -> bool {
        true
    }

    fn predict(&self, values: &[f64], states: &[f64], stream: &mut Stream) -> Vec<Vec<f64>> {
        let (observed, width) = (&self.observed, self.observed.columns.len());
        let of_cell = |row: usize, column: usize, stream: &mut Stream| {
            let ((columns, time), state) =
                (observed.row(row), &states[observed.nodes[row] as usize * width..][..width]);
            self.compiled.draw(column, Leaves { state, time, columns: &columns, parameters: values }, stream)
        };
        let rows = || 0..observed.nodes.len();
        (0..observed.responses.len())
            .map(|column| rows().map(|row| of_cell(row, column, stream)).collect())
            .collect()
    }

    fn are_discrete(&self) -> Vec<bool> {
        self.compiled.are_discrete()
    }

    fn columns(&self) -> &[String] {
        &self.observed.columns
    }

    fn cells(&self) -> usize {
        self.observed.cells()
    }

    fn surface(&self) -> Surface {
        Surface { work: self.cells(), scales_compete: true, multimodal: true }
    }

    /// Formulas can have any symmetry.
    fn may_hide_modes(&self) -> bool {
        self.has_formulas()
    }

    fn graph(&self) -> StateGraph {
        self.observed.graph()
    }

    fn sequential(&self) -> Option<&dyn Sequential> {
        self.has_formulas().then_some(self)
    }

    fn check_bounded(&self, density: Density) -> Result<()> {
        let Self { model, observed, parameters, .. } = self;
        // The chance of an exact value on a bound is at most 1.
        if observed.errors.iter().flatten().any(|&error| error < 0.0) {
            return Ok(());
        }
        let normal = Normal {
            observed,
            parameters,
            density,
            rate: None,
            noise: model.noise(),
            lambda: None,
            is_white: false,
            root_kind: if self.flat_roots > 0 { RootKind::Flat } else { model.root_kind },
            intercepts: [model.root(); 2],
            slopes: Vec::new(),
        };
        normal.check()
    }

    fn comparison_offset(&self) -> Option<(f64, String)> {
        let is_flat =
            |column: usize| self.model.root_kind == RootKind::Flat || self.flat_roots >> column & 1 == 1;
        (self.model.root_kind == RootKind::Flat || self.flat_roots > 0)
            .then(|| self.units.flat_root_offset(is_flat))
    }
}
