//! The data of one call, read once, from which its problems are posed.

use super::forest::{Forest, on_tree};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::conditions::Conditions;
use crate::families::observed::{MOST_COLUMNS, MarkedTree, Placed, Roles};
use crate::families::{self, Dataset, Kind, Problem, Setup, pose};
use crate::parameters::Requests;
use crate::spec::Verb;

pub(crate) struct Study<'a> {
    pub(crate) context: &'a Context<'a>,
    dataset: Dataset,
    pub(crate) roles: Roles,
    /// If there are several trees to pool over.
    pub(crate) forest: Option<Forest>,
}

impl<'a> Study<'a> {
    pub(crate) fn open(context: &'a Context<'a>) -> Result<Self> {
        let mut forest = None;
        if !context.data.tracks.is_empty() {
            let dataset = Dataset::Tracks(Conditions::read(context)?);
            return Ok(Self { context, dataset, roles: Roles::default(), forest });
        }
        let placed = Placed::read(context, |trees| {
            let is_one = trees.file.len() == 1 && context.skip_trees.is_none();
            if is_one
                || !matches!(context.verb, Verb::Fit | Verb::Sample | Verb::States | Verb::Compare)
                || context.tree_index.is_some()
            {
                return trees.choose(context.tree_index);
            }
            let forest = forest.insert(Forest::survey(trees, context)?);
            forest.tree(forest.reference)
        })?;
        // Of several families, the last to be registered asks the most of the columns.
        let family = families::named(context).last().unwrap_or(families::FAMILIES[0]);
        let roles = family.roles(&placed, context)?;
        check(&placed, &roles, context)?;
        if roles.traits.len() > MOST_COLUMNS && !context.each {
            return Err(placed.table.header_error(
                format_args!("{} traits are more than the limit of {MOST_COLUMNS}", roles.traits.len()),
                "Choose fewer with <<columns>>, or model them one by one with <<each>>.",
            ));
        }
        Ok(Self { context, dataset: Dataset::Table(placed), roles, forest })
    }

    /// Makes the checks of its own table on another like it.
    pub(crate) fn check(&self, placed: &Placed) -> Result<()> {
        check(placed, &self.roles, self.context)
    }

    pub(crate) fn setup<'s>(&'s self, roles: &'s Roles, requests: &'s Requests) -> Setup<'s> {
        Setup { dataset: &self.dataset, roles, context: self.context, requests }
    }

    /// The problem of the columns in `roles`.
    pub(crate) fn problem(&self, roles: &Roles) -> Result<Box<dyn Problem>> {
        pose(self.setup(roles, &self.requests()?))
    }

    pub(crate) fn requests(&self) -> Result<Requests> {
        Requests::parse(&self.context.fix, &self.context.prior)
    }

    /// The problem of those columns on another `tree`, under the priors of the `reference` problem.
    pub(crate) fn problem_on(
        &self,
        tree: MarkedTree,
        roles: &Roles,
        reference: &dyn Problem,
    ) -> Result<Box<dyn Problem>> {
        pose_like(Setup { dataset: &self.moved_to(tree)?, ..self.setup(roles, &self.requests()?) }, reference)
    }

    /// Its table on another `tree`.
    pub(super) fn moved_to(&self, tree: MarkedTree) -> Result<Dataset> {
        self.dataset.placed().moved_to(tree).map(Dataset::Table)
    }

    /// Says on which tree its own problem has met a `failure`, if there are several.
    pub(super) fn locate(&self, failure: Error) -> Error {
        match &self.forest {
            Some(forest) => on_tree(failure, forest.reference),
            None => failure,
        }
    }

    /// The name of the trait at this `place` among the roles.
    pub(crate) fn trait_name(&self, place: usize) -> &str {
        &self.dataset.placed().table.headers()[self.roles.traits[place]]
    }

    /// Refuses a cell that the trait at this `place` cannot have.
    pub(crate) fn check_cells(&self, place: usize) -> Result<()> {
        if families::named(self.context).all(|family| family.kind() == Kind::Continuous) {
            self.roles.numbers(&self.dataset.placed().table, self.roles.traits[place])?;
        }
        Ok(())
    }
}

/// The problem of `setup`, under the priors of the `reference` problem on another tree.
pub(super) fn pose_like(setup: Setup<'_>, reference: &dyn Problem) -> Result<Box<dyn Problem>> {
    let mut problem = pose(setup)?;
    if !problem.parameters().free_names().eq(reference.parameters().free_names()) {
        return Err(Error::input(
            "the model has other parameters here than on the other trees",
            "Give root a value or a prior, or choose one tree with <<tree_index>>.",
        ));
    }
    problem.parameters_mut().take_sizes(reference.parameters());
    Ok(problem)
}

fn check(placed: &Placed, roles: &Roles, context: &Context<'_>) -> Result<()> {
    placed.check_leftover_rows(&roles.modelled(), context.is_series())?;
    // A character whose states are declared has no others.
    if context.states.is_empty() || context.regimes.is_some() {
        roles.check_codes(&placed.table)
    } else {
        Ok(())
    }
}
