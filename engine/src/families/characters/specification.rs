//! From the options to the model of a character.

use rootward_core::model::character::{CharacterModel, Root};

use super::Character;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::parameters::{ParameterTable, RatePattern};
use crate::spec::{Rates, RootStates};
use crate::text::quote_all;

impl From<RootStates> for Root {
    fn from(root: RootStates) -> Self {
        match root {
            RootStates::Uniform => Self::Uniform,
            RootStates::Stationary => Self::Stationary,
            RootStates::Fitzjohn => Self::FitzJohn,
        }
    }
}

/// The number of hidden classes of rates.
pub(super) fn classes(context: &Context<'_>) -> usize {
    context.hidden_rates.first().map_or(1, |&classes| classes.into())
}

pub(super) fn pattern(Character { states, .. }: &Character, context: &Context<'_>) -> Result<RatePattern> {
    let (rates, classes, most) = (context.rates[0], classes(context), CharacterModel::MOST_STATES);
    if states.len() * classes > most {
        return Err(Error::input(
            format_args!(
                "{} states in {classes} hidden classes are more than the limit of {most} in all",
                states.len()
            ),
            "Take fewer <<hidden_rates>>, or merge some states.",
        ));
    }
    let mut order = Vec::from_iter(0..states.len());
    if rates == Rates::Ordered {
        sort(&mut order, states, context);
    }
    Ok(RatePattern { rates, order, classes })
}

/// Puts the places of `states` in the order in which those were given, or else in that of numbers.
fn sort(order: &mut [usize], states: &[String], context: &Context<'_>) {
    let numbers: Option<Vec<f64>> = states.iter().map(|state| state.parse().ok()).collect();
    if !context.states.is_empty() {
        order.sort_by_key(|&state| context.states.iter().position(|given| given.trim() == states[state]));
    } else if let Some(numbers) = numbers {
        order.sort_by(|&one, &other| numbers[one].total_cmp(&numbers[other]));
    } else if states.len() > 2 {
        let states = quote_all(states.iter().map(String::as_str));
        context
            .note(format_args!("The states are taken in the order {states}. Give another with <<states>>."));
    }
}

/// Refuses a stationary root where the rates that are 0 leave more than one such distribution.
pub(super) fn check_root(model: CharacterModel, parameters: &ParameterTable) -> Result<()> {
    let is_positive = |index: usize| f64::from(parameters.constant(index) != Some(0.0));
    let values = Vec::from_iter((0..parameters.count()).map(is_positive));
    let mut chances = vec![1.0; model.states.into()];
    model.root_chances(&values, &mut chances, &mut vec![0.0; model.root_room()]);
    if chances.iter().any(|chance| chance.is_nan()) {
        return Err(Error::input(
            "these rates have no single stationary distribution, since no state can be reached from all others",
            "Allow more jumps, or use <<root_states uniform>> or <<root_states fitzjohn>>.",
        ));
    }
    Ok(())
}
