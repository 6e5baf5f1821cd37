//! Formulas that users write: their text, their meaning, and the code that the core runs.

mod asked;
mod graph;
mod laws;
mod program;
mod syntax;
mod variates;

pub(super) use asked::derived;
pub(crate) use asked::read_asked;
use graph::{COLUMNS, Graph, Node, PARAMETERS, Place, STATE};
pub(crate) use graph::{Leaves, Scope};
pub(crate) use laws::Law;
pub(crate) use program::Program;
use rootward_core::random::Stream;
pub(crate) use syntax::{Expression, Formula, Name};

use super::observed::Observed;
use crate::error::{Error, Result};
use crate::text::quote;

/// The [`Density::width`](rootward_core::model::guided::Density) of Student's law. At 2, estimates of its likelihood were still too low.
const HEAVY_TAILS_WIDTH: u8 = 3;

/// How one column depends on the state.
#[derive(Clone, Debug)]
pub(crate) struct Observation {
    pub(crate) law: Law,
    /// A call of that law.
    pub(crate) formula: Formula,
}

/// The drift of each coordinate, and its row of the diffusion.
#[derive(Clone, Debug, Default)]
pub(crate) struct Equation {
    pub(crate) drifts: Vec<Formula>,
    pub(crate) diffusions: Vec<Vec<Formula>>,
    /// Whether the rows are those of a matrix. Otherwise each has one formula, for a Wiener process of its own.
    pub(crate) is_matrix: bool,
}

/// All formulas of a model. Column i of its [`Scope`] is that of observation i.
#[derive(Clone, Debug, Default)]
pub(crate) struct Compiled {
    graph: Graph,
    pub(crate) program: Program,
    /// The coefficients of the Wiener processes, row by row.
    diffusions: Vec<Place>,
    /// The law of each observation, and its arguments.
    laws: Vec<(Law, Vec<Place>)>,
    /// The formulas of the equation that may be undefined at some states.
    pub(crate) partial: Vec<Formula>,
}

impl Observation {
    /// The one that `formula` names.
    pub(crate) fn new(column: &Name, formula: Formula) -> Result<Self> {
        Ok(Self { law: Law::of(column, &formula)?, formula })
    }
}

impl Compiled {
    pub(crate) fn new(scope: Scope, equation: &Equation, observations: &[Observation]) -> Result<Self> {
        let (mut graph, mut partial) = (Graph::new(scope), Vec::<Formula>::new());
        let mut compile = |formula: &Formula| {
            let place = graph.compile(formula, &formula.expression)?;
            if graph.is_partial(place) && partial.iter().all(|own| own.to_string() != formula.to_string()) {
                partial.push(formula.clone());
            }
            Ok(place)
        };
        let drifts: Vec<_> = equation.drifts.iter().map(&mut compile).collect::<Result<_>>()?;
        let diffusions: Vec<_> = equation.diffusions.iter().flatten().map(compile).collect::<Result<_>>()?;
        let (mut laws, mut densities) = (Vec::new(), Vec::new());
        for (column, Observation { law, formula }) in observations.iter().enumerate() {
            let Expression::Call(_, arguments) = &formula.expression else { unreachable!("it names a law") };
            let arguments: Vec<_> =
                arguments.iter().map(|own| graph.compile(formula, own)).collect::<Result<_>>()?;
            let value = graph.add(Node::Column(column));
            densities.push([value, law.log_density(&mut graph, value, &arguments)]);
            laws.push((*law, arguments));
        }
        let mut program = Program::new(&graph, [&drifts, &diffusions], equation.is_matrix, &densities)?;
        let heavy = program.densities.iter_mut().zip(&laws).filter(|(_, (law, _))| *law == Law::Student);
        heavy.for_each(|(density, _)| density.width = HEAVY_TAILS_WIDTH);
        Ok(Self { graph, program, diffusions, laws, partial })
    }

    /// In the order of their values, each with the formula of its first use.
    pub(crate) fn parameters(&self) -> &[(Name, Formula)] {
        &self.graph.parameters
    }

    /// Whether each observation has chances, and not a density.
    pub(crate) fn are_discrete(&self) -> Vec<bool> {
        self.laws.iter().map(|(law, _)| law.is_discrete()).collect()
    }

    pub(crate) fn has_varying_noise(&self) -> bool {
        self.diffusions.iter().any(|&own| self.graph.nodes[own].1 & STATE != 0)
    }

    /// The standard deviation that an equation of one coordinate gains in unit time.
    pub(crate) fn noise(&self, leaves: Leaves<'_>) -> f64 {
        let values = self.graph.evaluate(leaves);
        self.diffusions.iter().map(|&own| values[own] * values[own]).sum::<f64>().sqrt()
    }

    /// A new value of one `column`, or NaN if an argument of its law is out of range.
    pub(crate) fn draw(&self, column: usize, leaves: Leaves<'_>, stream: &mut Stream) -> f64 {
        let ((law, arguments), values) = (&self.laws[column], self.graph.evaluate(leaves));
        law.draw(&Vec::from_iter(arguments.iter().map(|&place| values[place])), stream)
    }

    /// Why the value of one `column` among `columns` is none that its law can have, and the remedy.
    pub(crate) fn fault(&self, column: usize, columns: &[f64], time: f64) -> Option<(String, &'static str)> {
        let (law, arguments) = &self.laws[column];
        let is_known = self.graph.nodes[arguments[0]].1 & (STATE | PARAMETERS) == 0;
        let first = || self.graph.evaluate(Leaves { columns, time, ..Leaves::default() })[arguments[0]];
        law.fault(columns[column], (is_known && *law == Law::Binomial).then(first))
    }

    /// What the core's densities take of a row with these `columns`.
    pub(crate) fn row_inputs(&self, columns: &[f64], time: f64) -> impl Iterator<Item = f64> {
        let values = self.graph.evaluate(Leaves { columns, time, ..Leaves::default() });
        let of_place = move |&place: &Place| if values[place].is_nan() { f64::NAN } else { values[place] };
        self.program.row_inputs.iter().map(of_place)
    }

    /// For each node in turn, the known inputs of the equation on the edge above it.
    pub(crate) fn edge_inputs(&self, observed: &Observed) -> Result<Vec<f64>> {
        let (inputs, mut all) = (&self.program.edge_inputs, Vec::new());
        let held = Vec::from_iter(inputs.iter().map(|&own| observed.held(self.input(observed, own))));
        for &parent in observed.tree.parents.iter().filter(|_| !inputs.is_empty()) {
            all.extend(held.iter().map(|own| own[parent as usize]));
        }
        match all.iter().position(|value| value.is_nan()) {
            None => Ok(all),
            Some(place) => Err(Error::input(
                format!(
                    "{}: the input {} has no value at the start, from which it could hold",
                    observed.file,
                    quote(&self.graph.scope.columns[inputs[place % inputs.len()]])
                ),
                "Give it one in the first row of a series, or in a row for the root of a tree. If it is meant as a parameter, give it a prior or a value.",
            )),
        }
    }

    fn input<'o>(&self, observed: &'o Observed, column: usize) -> &'o [f64] {
        &observed
            .responses
            .iter()
            .chain(&observed.inputs)
            .nth(column)
            .expect("the scope is that of the data")
            .values
    }

    /// The inputs that the law of one `column` needs.
    pub(crate) fn needed_inputs(&self, column: usize) -> Vec<usize> {
        let (mut needed, mut waiting) = (Vec::new(), self.laws[column].1.clone());
        while let Some(place) = waiting.pop() {
            match self.graph.nodes[place] {
                (Node::Column(own), _) => needed.push(own),
                (Node::Apply(_, [left, right]), bits) if bits & COLUMNS != 0 => {
                    waiting.extend([left].into_iter().chain((right != left).then_some(right)));
                }
                _ => {}
            }
        }
        needed
    }
}
