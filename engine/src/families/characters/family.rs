//! The Markov chain of a character as a family.

use rootward_core::model::character::CharacterModel;
use rootward_core::random::{Purpose, Stream};

use super::pair::{given_states, is_pair};
use super::specification::classes;
use super::{Character, CharacterProblem};
use crate::context::Context;
use crate::data::Column;
use crate::error::{Error, Result, beyond_range};
use crate::families::observed::{Observed, Placed, Roles, column_names, stage};
use crate::families::simulated::{Simulated, given_values};
use crate::families::{Family, Kind, Model, Problem, Setup, in_precision};
use crate::lanes::Float;
use crate::parameters::{RATE, Requests, SWITCH};
use crate::spec::{Rates, RootStates, Spec, Verb};

static MK: Model = Model::new(
    "mk",
    "rates hidden_rates root_states states maps",
    "A Markov chain: the character jumps from one state to another at the rate q. Hidden classes of rates change at the rate switch.",
);

pub(crate) struct Characters;

impl Family for Characters {
    fn kind(&self) -> Kind {
        Kind::Discrete
    }

    fn models(&self) -> Box<dyn Iterator<Item = &'static Model>> {
        Box::new([&MK].into_iter())
    }

    fn resolve(&self, context: &mut Context<'_>) -> Result<()> {
        if context.rates.is_empty() {
            context.spec.rates = match (context.verb, context.columns.len()) {
                (Verb::Compare, 2) => vec![Rates::Independent, Rates::Dependent],
                (Verb::Compare, _) => vec![Rates::Equal, Rates::Symmetric, Rates::All],
                _ => vec![Rates::Equal],
            };
        }
        Ok(())
    }

    fn roles(&self, placed: &Placed, context: &Context<'_>) -> Result<Roles> {
        Character::roles(placed, context)
    }

    fn pose(&self, setup: Setup<'_>) -> Result<Box<dyn Problem>> {
        Ok(Box::new(CharacterProblem::new(Character::read(setup)?, setup.context, setup.requests)?))
    }

    fn parameter_names(&self, setup: Setup<'_>) -> Result<Vec<&'static str>> {
        Ok(if classes(setup.context) > 1 { vec![RATE, SWITCH] } else { vec![RATE] })
    }

    fn variants(&self, setup @ Setup { context, .. }: Setup<'_>) -> Result<Vec<Spec>> {
        let (mut rates, is_binary) = (context.rates.clone(), Character::read(setup)?.states.len() == 2);
        for [kept, same] in [[Rates::Equal, Rates::Symmetric], [Rates::All, Rates::Ordered]] {
            if is_binary && rates.contains(&kept) && rates.contains(&same) {
                context.note(format_args!("With two states, {same} rates are {kept} rates."));
                rates.retain(|&own| own != same);
            }
        }
        let mut classes = Vec::from_iter(context.hidden_rates.chunks(1));
        classes.resize(classes.len().max(1), &[]);
        let variant = |own: Rates, classes: &[u8]| Spec {
            rates: vec![own],
            hidden_rates: classes.into(),
            ..context.spec.clone()
        };
        Ok(classes
            .into_iter()
            .flat_map(|classes| rates.iter().map(move |&own| variant(own, classes)))
            .collect())
    }

    fn simulate(&self, context: &Context<'_>) -> Result<Simulated> {
        in_precision!(context, simulate(context))
    }
}

fn simulate<T: Float>(context: &Context<'_>) -> Result<Simulated> {
    let requests = Requests::parse(&context.fix, &[])?;
    let count = 1 + usize::from(is_pair(context)?);
    let (Observed { tree, is_series, columns, predictors, .. }, rows) =
        stage(context, column_names(context, count, "state")?)?;
    if columns.len() != count || !predictors.is_empty() {
        return Err(Error::input(
            "mk takes one column, or two with <<rates independent>> or <<rates dependent>>, and no predictors",
            "Leave out <<columns>> and <<predictors>>.",
        ));
    }
    if context.root_states == Some(RootStates::Fitzjohn) {
        context.note("Without data, <<root_states fitzjohn>> gives all states the same chance.");
    }
    let implied = if count == 1 { requests.implied_states(classes(context)) } else { 2 };
    let count = implied.clamp(2, CharacterModel::MOST_STATES + 1);
    // Of one length, so that byte order is that of the numbers.
    let numbered: Vec<String> =
        (1..=count).map(|number| format!("s{number:0width$}", width = count.to_string().len())).collect();
    let states = if context.states.is_empty() { &numbered } else { &context.states };
    let given = given_states(states, columns.len())?;
    let empty = |(name, states)| Character::nothing(tree.clone(), is_series, name, states);
    let character = Character::joint(columns.into_iter().zip(given).map(empty).collect::<Result<_>>()?)?;
    let problem = &CharacterProblem::new(character, context, &requests)?;
    // Without data, nothing else can fail.
    let too_fast = |_| beyond_range(T::NAME, "the expected number of jumps on an edge overflows");
    let stream = &mut Stream::new(context.seed, 0, Purpose::Simulation);
    let drawn = problem.draw_states(&given_values::<T>(problem)?, stream).map_err(too_fast)?;
    Simulated::of_nodes(problem, rows, |_, column, nodes| {
        Column::Text(
            nodes.iter().map(|&node| problem.character.state_in(column, drawn[node]).into()).collect(),
        )
    })
}
