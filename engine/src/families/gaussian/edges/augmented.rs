//! The whole tree and its observations, as the core takes them where it samples the places of change.

use rootward_core::model::Model;
use rootward_core::model::augmented::{AugmentedModel, Hidden, NodeData, Shifted};
use rootward_core::model::character::CharacterModel;
use rootward_core::model::gaussian::TraitModel;

use super::Edges;
use crate::error::Result;
use crate::families::Arrangement;
use crate::families::characters::CharacterProblem;
use crate::families::gaussian::TraitProblem;
use crate::families::observed::Observed;
use crate::lanes::Float;
use crate::parameters::ParameterTable;

/// A history is expected to have at most so many jumps for each that the data need. The default prior of the rates
/// has a millionth of its mass beyond that.
const MOST_JUMPS_FOR_EACH: usize = 140;

/// The most jumps that free rates may be expected to make.
fn most_expected(problem: &CharacterProblem) -> f64 {
    (MOST_JUMPS_FOR_EACH * problem.character.changes().max(1)) as f64
}

/// The rates of a history, which must fit in the room that a chain has for it.
pub(super) fn bounded_rates(problem: &CharacterProblem) -> Result<ParameterTable> {
    let mut table = problem.parameters.clone();
    let most = most_expected(problem) / problem.character.tree.total_length();
    for index in (0..table.count()).filter(|&index| problem.parameters.is_free(index)) {
        table.restrict(index, (0.0, most))?;
    }
    Ok(table)
}

/// Room for the jumps that the fastest state could be expected to make, and for chance.
fn most_jumps(problem: &CharacterProblem) -> u32 {
    let (table, length) = (&problem.parameters, problem.character.tree.total_length());
    let fixed = (0..table.count()).filter_map(|index| table.constant(index)).fold(0.0, f64::max);
    let free = if table.has_free() { most_expected(problem) } else { 0.0 };
    let exits = (problem.character.states.len() - 1) as f64;
    let expected = exits * (free.max(fixed * length) + problem.character.changes() as f64);
    (expected + 8.0 * expected.sqrt() + 32.0) as u32
}

/// An owned [`Hidden`].
enum Unknown {
    Shifts(Shifted),
    History { character: CharacterModel, sets: Vec<u64>, most_jumps: u32, starts_at_optimum: bool },
}

/// An owned [`AugmentedModel`].
pub(in crate::families::gaussian) struct Augmented<T> {
    traits: TraitModel,
    unknown: Unknown,
    parents: Vec<u32>,
    ends: Vec<u32>,
    edges: Vec<[T; 2]>,
    rows: Vec<u32>,
    values: Vec<T>,
    errors: Vec<T>,
}

impl TraitProblem {
    /// Whether `root` is tied to a `theta`, and so follows the regime at the root.
    pub(super) fn starts_at_optimum(&self) -> bool {
        let (root, theta) = (self.model.root().index(0, 0), self.model.theta().index(0, 0));
        root.zip(theta)
            .is_some_and(|(root, theta)| self.parameters.source(root) == self.parameters.source(theta))
    }
}

impl<T: Float> Augmented<T> {
    pub(in crate::families::gaussian) fn new(problem: &TraitProblem) -> Self {
        let TraitProblem { model, observed: observed @ Observed { tree, depths, .. }, units, .. } = problem;
        let unknown = match &problem.edges {
            Edges::History(_, own) => Unknown::History {
                character: own.model,
                sets: own.character.sets.clone(),
                most_jumps: most_jumps(own),
                starts_at_optimum: problem.starts_at_optimum(),
            },
            &Edges::Shifts(of) => Unknown::Shifts(of),
            _ => unreachable!("its places of change are not known"),
        };
        let nodes = tree.parents.len();
        let mut ends = Vec::from_iter(1..=nodes as u32);
        (1..nodes).rev().for_each(|node| {
            ends[tree.parents[node] as usize] = ends[node].max(ends[tree.parents[node] as usize])
        });
        let measured = Vec::from_iter(observed.measured().map(|(row, _)| row));
        let cells = |&row: &usize| {
            let centred =
                observed.values.iter().zip(&units.origins).map(move |(own, origin)| own[row] - origin);
            centred.chain(units.design(observed, row)).map(T::from_f64)
        };
        let errors = |&row: &usize| observed.errors.iter().map(move |own| T::from_f64(own[row]));
        let first_row = |node: u32| measured.partition_point(|&row| observed.nodes[row] < node) as u32;
        let edge = |(&parent, &length): (&u32, &f64)| [depths[parent as usize], length].map(T::from_f64);
        Self {
            traits: *model,
            unknown,
            parents: tree.parents.clone(),
            ends,
            edges: tree.parents.iter().zip(&tree.lengths).map(edge).collect(),
            rows: (0..=nodes as u32).map(first_row).collect(),
            values: measured.iter().flat_map(cells).collect(),
            errors: measured.iter().flat_map(errors).collect(),
        }
    }
}

impl<T: Float> Arrangement<T> for Augmented<T> {
    fn model(&self) -> Model<'_, T> {
        let Self { parents, ends, edges, rows, values, errors, .. } = self;
        let hidden = match self.unknown {
            Unknown::Shifts(of) => Hidden::Shifts(of),
            Unknown::History { character, ref sets, most_jumps, starts_at_optimum } => {
                Hidden::History { character, sets, most_jumps, starts_at_optimum }
            }
        };
        Model::Augmented(AugmentedModel {
            traits: self.traits,
            hidden,
            data: NodeData { parents, ends, edges, rows, values, errors },
        })
    }

    fn forget_data(&mut self) {
        self.rows.fill(0);
        if let Unknown::History { character, sets, .. } = &mut self.unknown {
            sets.fill(u64::MAX >> (64 - character.states));
        }
    }
}
