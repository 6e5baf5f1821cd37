//! From a graph to the code that the core runs.

use rootward_core::model::guided::{Density, Formulas, Instruction, MOST_STATES, Outline};

use super::graph::{Graph, Node, PARAMETERS, Place, STATE, intern};
use crate::error::{Error, Result};

/// Owned [`Formulas`], and the inputs that they need.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    outline: Outline,
    code: Vec<Instruction>,
    pub(crate) constants: Vec<f64>,
    matrix: Vec<u8>,
    pub(crate) densities: Vec<Density>,
    /// The columns that the equation takes.
    pub(crate) edge_inputs: Vec<usize>,
    /// What each density in turn takes from a row. All that depends on the row alone is worked out beforehand.
    pub(super) row_inputs: Vec<Place>,
}

/// Instructions that are run together, and the inputs that are set before.
#[derive(Default)]
struct Section {
    inputs: Vec<Place>,
    steps: Vec<Place>,
}

/// What all sections share.
struct Shared<'g> {
    graph: &'g Graph,
    constants: Vec<Place>,
    /// What depends on parameters alone, and is computed once for all steps.
    setup: Vec<Place>,
}

impl Shared<'_> {
    /// Adds what the value at `place` needs to `section`, which may be that `of_row`.
    fn gather(&mut self, place: Place, section: &mut Section, of_row: bool) {
        let (node, bits) = self.graph.nodes[place];
        let list = match node {
            Node::Constant(_) => &mut self.constants,
            _ if of_row && bits & (STATE | PARAMETERS) == 0 => &mut section.inputs,
            Node::Column(_) => &mut section.inputs,
            Node::Apply(_, operands) if !self.setup.contains(&place) && !section.steps.contains(&place) => {
                operands.into_iter().for_each(|own| self.gather(own, section, of_row));
                if bits == PARAMETERS { &mut self.setup } else { &mut section.steps }
            }
            _ => return,
        };
        intern(list, |&own| own == place, || place);
    }

    /// The register of the value at `place`, within `section`.
    fn register(&self, place: Place, section: &Section) -> usize {
        let first_constant = MOST_STATES + 1 + self.graph.parameters.len();
        let lists = [&self.constants, &section.inputs];
        match (lists.into_iter().flatten().position(|&own| own == place), self.graph.nodes[place].0) {
            (Some(index), _) => first_constant + index,
            (_, Node::Coordinate(index)) => index,
            (_, Node::Time) => MOST_STATES,
            (_, Node::Parameter(index)) => MOST_STATES + 1 + index,
            // Results count down from the last register, so that the inputs of any section have room.
            _ => {
                255 - self
                    .setup
                    .iter()
                    .chain(&section.steps)
                    .position(|&own| own == place)
                    .expect("it was gathered")
                    .min(255)
            }
        }
    }

    fn code<'s>(
        &'s self,
        steps: &'s [Place],
        section: &'s Section,
    ) -> impl Iterator<Item = Instruction> + 's {
        steps.iter().map(move |&place| {
            let Node::Apply(operation, operands) = self.graph.nodes[place].0 else {
                unreachable!("it is a step")
            };
            let register = |place| self.register(place, section) as u8;
            Instruction { operation, operands: operands.map(register), result: register(place) }
        })
    }
}

impl Program {
    /// `densities` have the place of each observed value, and that of its log density.
    pub(super) fn new(
        graph: &Graph,
        [drifts, diffusions]: [&[Place]; 2],
        is_matrix: bool,
        densities: &[[Place; 2]],
    ) -> Result<Self> {
        let (mut shared, mut equation) =
            (Shared { graph, constants: Vec::new(), setup: Vec::new() }, Section::default());
        drifts.iter().for_each(|&place| shared.gather(place, &mut equation, false));
        let of_drift = equation.steps.len();
        diffusions.iter().for_each(|&place| shared.gather(place, &mut equation, false));
        let gather = |own: &[Place; 2]| {
            let mut section = Section::default();
            own.iter().for_each(|&place| shared.gather(place, &mut section, true));
            section
        };
        let sections = Vec::from_iter(densities.iter().map(gather));

        let all = || sections.iter().chain([&equation]);
        let widest = all().map(|own| own.inputs.len() + own.steps.len()).max().unwrap_or(0);
        let registers =
            MOST_STATES + 1 + graph.parameters.len() + shared.constants.len() + shared.setup.len() + widest;
        if registers > 256 || shared.setup.len() + all().map(|own| own.steps.len()).sum::<usize>() > 255 {
            let message = "the formulas have more than 250 different names, numbers and operations";
            return Err(Error::input(message, "Simplify them, or write the model with the library."));
        }
        let register = |&place: &Place| shared.register(place, &equation) as u8;
        let outputs = |places: &[Place]| std::array::from_fn(|column| places.get(column).map_or(0, register));
        let lengths = [shared.setup.len(), of_drift, equation.steps.len() - of_drift].map(|own| own as u8);
        let column =
            |&place: &Place| if let Node::Column(own) = graph.nodes[place].0 { Some(own) } else { None };
        let values = graph.evaluate(Default::default());
        let mut program = Self {
            outline: Outline { lengths, drifts: outputs(drifts), diffusions: outputs(diffusions) },
            code: shared
                .code(&shared.setup, &equation)
                .chain(shared.code(&equation.steps, &equation))
                .collect(),
            constants: shared.constants.iter().map(|&place| values[place]).collect(),
            matrix: diffusions.iter().filter(|_| is_matrix).map(register).collect(),
            edge_inputs: equation.inputs.iter().filter_map(column).collect(),
            ..Self::default()
        };
        for (section, &[_, result]) in sections.iter().zip(densities) {
            program.densities.push(Density {
                start: program.code.len() as u8,
                length: section.steps.len() as u8,
                result: shared.register(result, section) as u8,
                involved: graph.nodes[result].1 & STATE,
                inputs: section.inputs.len() as u8,
                width: 1,
            });
            program.code.extend(shared.code(&section.steps, section));
            program.row_inputs.extend(&section.inputs);
        }
        Ok(program)
    }

    /// With its `constants` in some precision.
    pub(crate) fn formulas<'a, T>(&'a self, constants: &'a [T]) -> Formulas<'a, T> {
        Formulas {
            outline: self.outline,
            code: &self.code,
            constants,
            matrix: &self.matrix,
            densities: &self.densities,
        }
    }
}
