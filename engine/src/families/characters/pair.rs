//! Two binary characters as one with four states (Pagel, 1994).

use super::Character;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::text::{distinct, quote, quote_all};

/// Whether the models that `context` names are of two characters.
pub(super) fn is_pair(context: &Context<'_>) -> Result<bool> {
    let pairs = context.rates.iter().filter(|rates| rates.is_of_pair()).count();
    match pairs {
        0 => Ok(false),
        _ if pairs < context.rates.len() => Err(Error::input(
            "independent and dependent rates are of two characters, and the others of one",
            "Compare models of the same columns.",
        )),
        _ if context.each => Err(Error::input(
            "<<each>> models every column alone, and these rates are of two",
            "Name the two with <<columns>>, and leave out <<each>>.",
        )),
        _ => Ok(true),
    }
}

/// The `states` that are given for each of so many `columns`.
pub(super) fn given_states(states: &[String], columns: usize) -> Result<Vec<&[String]>> {
    match (columns, states.len()) {
        (1, _) | (_, 0 | 2) => Ok(vec![states; columns]),
        (_, 4) => Ok(states.chunks(2).collect()),
        (_, count) => Err(Error::input(
            format_args!("two binary characters cannot have the {count} <<states>>"),
            "Give two states for both, or two for the first and then two for the second.",
        )),
    }
}

/// The joint states that one set of each column allows. The last column changes fastest.
pub(super) fn joint_set(sets: &[u64]) -> u64 {
    match *sets {
        [first, second] => ((first & 1) * (second & 3)) | ((first >> 1 & 1) * (second & 3)) << 2,
        _ => sets[0],
    }
}

impl Character {
    /// The one of the `columns`, or the two as one.
    pub(super) fn joint(mut columns: Vec<Self>) -> Result<Self> {
        let [first, second] = &columns[..] else { return Ok(columns.remove(0)) };
        if let Some(Self { names, states, .. }) = columns.iter().find(|own| own.states.len() != 2) {
            let states = quote_all(states.iter().map(String::as_str));
            return Err(Error::input(
                format_args!(
                    "these rates are of two binary characters, and {} has the states {states}",
                    quote(&names[0])
                ),
                "Merge its states into two, or model it alone.",
            ));
        }
        let pairs = first
            .states
            .iter()
            .flat_map(|one| second.states.iter().map(move |other| format!("{one}|{other}")));
        Ok(Self {
            tree: first.tree.clone(),
            names: [&first.names[..], &second.names].concat(),
            alphabets: vec![first.states.clone(), second.states.clone()],
            states: distinct(&[], pairs, &[]),
            sets: first
                .sets
                .iter()
                .zip(&second.sets)
                .map(|(&one, &other)| joint_set(&[one, other]))
                .collect(),
            ..*first
        })
    }

    /// What one `column` shows in a joint `state`.
    pub(super) fn state_in(&self, column: usize, state: usize) -> &str {
        let (alphabet, later) = (&self.alphabets[column], self.alphabets.len() - 1 - column);
        &alphabet[(state >> later) % alphabet.len()]
    }
}
