//! Data that are not normal, on a linear process: counts, levels, and values with heavy tails.
//!
//! Each value has a rough normal stand-in on the scale of the process. Those make an ordinary [`TraitProblem`],
//! from which the parameters take their sizes, and by which the first paths are guided.

mod reading;
mod sequential;
mod simulation;
mod stand_ins;

pub(super) use reading::{check_not_binary, check_options, roles};
use rootward_core::model::gaussian::ProcessKind;
use rootward_core::model::guided::Response;
use rootward_core::model::{Declaration, MOST_CORRELATED, Quantity, Shape, Span};
use rootward_core::random::Stream;
pub(super) use simulation::simulate;
use stand_ins::StandIns;

use super::formulas::{Compiled, Equation, Formula, Leaves, Observation, Scope};
use super::gaussian::{TraitProblem, noise_shape, null_model};
use super::observed::{Observed, Units};
use super::{
    Arranged, Computed, Confounded, Density, Derived, NullModel, Problem, Sequential, Setup, Smoother,
    StateGraph, Surface, no_exact_likelihood,
};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::lanes::Float;
use crate::parameters::{Declared, ParameterTable, Requests};
use crate::spec::{Family, Method};
use crate::text::quote;

/// Binary data fit almost as well at any large variance, so its default prior needs a light tail. At this
/// standard deviation of the logit, two thirds of all chances are within 0.05 of 0 or 1.
const WIDE_LOGIT: f64 = 6.0;
/// Typical values of `shape` and of `df`: a clear departure from Poisson's or the normal law.
const TYPICAL_SHAPE: f64 = 5.0;

#[derive(Clone, Debug)]
pub(crate) struct ResponseProblem {
    family: Family,
    /// Of the stand-ins, with all parameters.
    process: TraitProblem,
    compiled: Compiled,
    stand_ins: StandIns,
    /// The levels of threshold data, or those of binary data that are not 0 and 1.
    levels: Vec<String>,
}

/// The family of the one model that `context` names, unless that is normal.
pub(super) fn family(context: &Context<'_>) -> Option<Family> {
    context.family.first().copied().filter(|&own| own != Family::Gaussian)
}

/// Those that a family adds, in the order of their values.
pub(super) fn parameter_names(family: Family) -> &'static [&'static str] {
    match family {
        Family::NegativeBinomial => &["shape"],
        Family::Student => &["df", "scale"],
        Family::Threshold => &["cut"],
        _ => &[],
    }
}

/// The formulas of so many `columns`. In each, the one coordinate is that column's own, with the regression and the noise.
fn compile(family: Family, columns: usize, trials: Option<f64>) -> Result<Compiled> {
    let trials = trials.map_or("n".into(), |count| count.to_string());
    let text = match family {
        Family::Bernoulli => "y=bernoulli(logistic(x))".into(),
        Family::Binomial => format!("y=binomial({trials},logistic(x))"),
        Family::Poisson => "y=poisson(exp(x))".into(),
        Family::NegativeBinomial => "y=negative_binomial(exp(x),shape)".into(),
        Family::Student => "y=student(df,x,scale)".into(),
        Family::Gaussian | Family::Threshold => return Ok(Compiled::default()),
    };
    let (name, formula) = Formula::parse_named("<<family>>", &text, "")?;
    let names = std::iter::repeat_n("y", columns).chain(["n"]).map(String::from).collect();
    let scope = Scope { coordinates: vec!["x".into()], columns: names, ..Scope::default() };
    let mut compiled =
        Compiled::new(scope, &Equation::default(), &vec![Observation::new(&name, formula)?; columns])?;
    compiled.program.densities.iter_mut().enumerate().for_each(|(column, own)| own.involved = 1 << column);
    Ok(compiled)
}

impl ResponseProblem {
    pub(super) fn read(setup: Setup<'_>, family: Family, process: ProcessKind) -> Result<Self> {
        let (observed, levels) = reading::read(setup, family)?;
        Self::new(observed, levels, family, process, setup.context, setup.requests)
    }

    /// The `observed` responses must be sound.
    fn new(
        mut observed: Observed,
        levels: Vec<String>,
        family: Family,
        process: ProcessKind,
        context: &Context<'_>,
        requests: &Requests,
    ) -> Result<Self> {
        let (columns, trials) = (observed.columns.len(), reading::constant_trials(context, &observed));
        let most = if family == Family::Threshold { 1 } else { MOST_CORRELATED };
        if columns > most {
            let message = format_args!(
                "{columns} columns are more than the {most} that <<family>> {family} takes together"
            );
            return Err(Error::input(
                message,
                "Choose fewer with <<columns>>, or model them one by one with <<each>>.",
            ));
        }
        let (time, known) = (
            Units::of_known(&observed, context.beginning).0.time,
            context.beginning.map(|values| observed.beginning(values).0),
        );
        let stand_ins =
            StandIns::new(known.as_ref().unwrap_or(&observed), family, levels.len(), trials, time);
        stand_ins.replace(&mut observed);
        let cuts = stand_ins.cuts();
        let (mut requests, has_noise) = (requests.clone(), noise_shape(context, requests) != Shape::Absent);
        match family {
            Family::Threshold => requests.default_to("sigma2", &[1.0]),
            Family::Bernoulli | Family::Binomial => {
                requests.default_half_normal("sigma2", WIDE_LOGIT / 2.0 / time.sqrt())
            }
            _ => {}
        }
        if has_noise && matches!(family, Family::Bernoulli | Family::Threshold) {
            requests.default_half_normal(
                "noise",
                if family == Family::Threshold { time.sqrt() } else { WIDE_LOGIT / 2.0 },
            );
        }
        let spread = Units::of_known(&observed, context.beginning).0.size(Quantity::Variance, None).sqrt();
        let more = |start: usize| {
            let declare = |(offset, &name): (usize, &&'static str)| {
                let (shape, columns) =
                    if name == "cut" { (Shape::PerColumn, cuts.len()) } else { (Shape::Shared, 1) };
                let declaration = Declaration {
                    name,
                    quantity: Quantity::Magnitude,
                    span: Span { start: start + offset, shape, columns },
                };
                let size = |index: usize| match name {
                    "cut" => cuts[index] - index.checked_sub(1).map_or(0.0, |before| cuts[before]),
                    "scale" => spread / 4.0,
                    _ => TYPICAL_SHAPE,
                };
                (columns > 0).then(|| Declared::new(declaration, Vec::new(), |index| (0.0, size(index))))
            };
            parameter_names(family).iter().enumerate().filter_map(declare).collect()
        };
        let context = &context.with(|spec| spec.method = Some(Method::Guided));
        let mut process =
            TraitProblem::with_more(observed, (process, Default::default()), context, &requests, &more)?;
        let first = process.model.values();
        for cut in first + 1..first + cuts.len() {
            if let [Some(lower), Some(upper)] = [cut - 1, cut].map(|index| process.parameters.constant(index))
                && lower >= upper
            {
                return Err(Error::input(
                    format_args!("the cuts {lower} and {upper} do not rise"),
                    "Give them in the order of the levels.",
                ));
            }
            process.parameters.keep_above(cut, cut - 1);
        }
        Ok(Self { family, process, compiled: compile(family, columns, trials)?, stand_ins, levels })
    }

    fn response(&self) -> Response {
        let count = (self.process.parameters.count() - self.process.model.values()) as u16;
        if self.family == Family::Threshold { Response::Threshold(count) } else { Response::Densities(count) }
    }

    /// A new value of one `column` in a `row`, whose state with the regression and the noise is `sum`.
    fn draw(&self, values: &[f64], [row, column]: [usize; 2], sum: f64, stream: &mut Stream) -> f64 {
        let (parameters, observed) = (&values[self.process.model.values()..], &self.process.observed);
        if self.family == Family::Threshold {
            return [0.0].iter().chain(parameters).filter(|&&cut| cut < sum).count() as f64 + 0.0 * sum;
        }
        let trials = observed.inputs.iter().map(|own| own.values[row]);
        let columns = &Vec::from_iter(std::iter::repeat_n(f64::NAN, observed.columns.len()).chain(trials));
        self.compiled.draw(column, Leaves { state: &[sum], columns, parameters, time: 0.0 }, stream)
    }
}

impl<T: Float> Computed<T> for ResponseProblem {
    fn arrangement(&self) -> Result<Arranged<T>> {
        self.process.units.check::<T>(&self.process.observed)?;
        Ok(Box::new(self.process.arrange_guided(self.response(), &self.compiled)?))
    }

    fn smoother(&self) -> Result<Box<dyn Smoother<T> + '_>> {
        Err(no_exact_likelihood())
    }
}

impl Problem for ResponseProblem {
    fn name(&self) -> String {
        format!("{} ({})", self.process.name(), self.family)
    }

    fn title(&self) -> String {
        let order = if self.levels.is_empty() {
            String::new()
        } else {
            format!("; levels {}", self.levels.join(" < "))
        };
        format!("{} for {}{}", self.name(), self.process.observed.describe(), crate::text::printable(&order))
    }

    fn parameters(&self) -> &ParameterTable {
        &self.process.parameters
    }

    fn parameters_mut(&mut self) -> &mut ParameterTable {
        &mut self.process.parameters
    }

    fn observed(&self) -> Option<&Observed> {
        Some(&self.process.observed)
    }

    fn is_guided(&self) -> bool {
        true
    }

    fn is_latent(&self) -> bool {
        true
    }

    fn predict(&self, values: &[f64], states: &[f64], stream: &mut Stream) -> Vec<Vec<f64>> {
        let TraitProblem { model, observed, .. } = &self.process;
        let of_cell = |row: usize, column: usize, stream: &mut Stream| {
            let slopes = (0..observed.predictors.len())
                .map(|index| model.coefficient(index).of_column(values, column));
            let effect: f64 =
                slopes.zip(&observed.predictors).map(|(slope, own)| slope * own.values[row]).sum();
            let noise = model.noise().of_column(values, column).sqrt() * stream.normal::<f64>();
            let state = states[observed.nodes[row] as usize * observed.columns.len() + column];
            self.draw(values, [row, column], state + effect + noise, stream)
        };
        let rows = || 0..observed.nodes.len();
        (0..observed.columns.len())
            .map(|column| rows().map(|row| of_cell(row, column, stream)).collect())
            .collect()
    }

    fn state_offsets(&self, values: &[f64]) -> Vec<f64> {
        let TraitProblem { model, units, .. } = &self.process;
        let of_column = |column: usize| -> f64 {
            units
                .centres
                .iter()
                .enumerate()
                .map(|(index, centre)| -centre * model.coefficient(index).of_column(values, column))
                .sum()
        };
        (0..units.origins.len()).map(of_column).collect()
    }

    fn are_discrete(&self) -> Vec<bool> {
        vec![self.family != Family::Student; self.columns().len()]
    }

    fn columns(&self) -> &[String] {
        self.process.columns()
    }

    fn cells(&self) -> usize {
        self.process.cells()
    }

    fn derived(&self) -> Vec<Derived> {
        self.process.derived()
    }

    fn surface(&self) -> Surface {
        self.process.surface()
    }

    /// All families but Student's are log-concave.
    fn may_hide_modes(&self) -> bool {
        self.family == Family::Student && self.process.may_hide_modes()
    }

    fn graph(&self) -> StateGraph {
        self.process.graph()
    }

    fn sequential(&self) -> Option<&dyn Sequential> {
        Some(self)
    }

    fn null_models(&self, _context: &Context<'_>) -> Result<Vec<NullModel>> {
        let without_signal = self.process.without_signal().map(|process| Self { process, ..self.clone() });
        Ok(without_signal.map(null_model).into_iter().collect())
    }

    fn confounded(&self) -> Confounded {
        self.process.confounded()
    }

    fn check_bounded(&self, density: Density) -> Result<()> {
        // The stand-ins have errors, so this can only find predictors that depend on each other.
        self.process.check_bounded(density)?;
        let observed = &self.process.observed;
        for own in &observed.responses {
            let mut values = own.values.iter().filter(|value| !value.is_nan());
            if let Some(first) = values.next().filter(|&first| values.all(|other| other == first))
                && (*first == 0.0
                    || matches!(self.family, Family::Bernoulli | Family::Threshold | Family::Student))
            {
                let message = format_args!(
                    "{}: all values of {} are alike, so nothing bounds its mean",
                    observed.file,
                    quote(&own.label)
                );
                return Err(Error::input(message, "Leave the column out."));
            }
        }
        Ok(())
    }

    fn comparison_offset(&self) -> Option<(f64, String)> {
        self.process.comparison_offset()
    }
}
