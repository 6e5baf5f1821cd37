//! A character in a series, reading by reading.

use rootward_core::model::character::Root;

use super::CharacterProblem;
use super::observed::{has_state, set};
use super::pair::{given_states, joint_set};
use crate::error::{Error, Result};
use crate::families::{Coordinate, Forward, RowReader, Sequential, Setup};
use crate::lanes::Float;
use crate::spec::Precision;

impl Sequential for CharacterProblem {
    fn forward(&self) -> Result<Forward<'_>> {
        if self.model.root == Root::FitzJohn {
            return Err(Error::input(
                "<<root_states fitzjohn>> weighs the first state by all later readings, which a filter has not seen",
                "Use <<root_states stationary>> or <<root_states uniform>>.",
            ));
        }
        Ok(Forward::Character(self.model))
    }

    fn coordinates(&self) -> Vec<Coordinate> {
        let name = |state| format!("{}[{state}]", self.character.names.join("|"));
        self.character
            .states
            .iter()
            .map(|state| Coordinate { name: name(state), origin: 0.0, terms: Vec::new() })
            .collect()
    }

    fn has_beginning(&self) -> bool {
        self.has_beginning
    }

    fn check_range(&self, precision: Precision) -> Result<()> {
        let sizes = [self.parameters.size(0)];
        match precision {
            Precision::F32 => f32::check_sizes("the series", &sizes, 1),
            Precision::F64 => f64::check_sizes("the series", &sizes, 1),
        }
    }

    fn reader<'a>(&'a self, Setup { dataset, roles, context, .. }: Setup<'a>) -> Result<RowReader<'a>> {
        let (table, character) = (&dataset.placed().table, &self.character);
        let given = given_states(&context.states, roles.traits.len())?;
        Ok(Box::new(move |[row, _], _, reading| {
            let mut sets = [u64::MAX; 2];
            for (place, &column) in roles.traits.iter().enumerate() {
                if has_state(table, row, column, given[place]) {
                    sets[place] = set(&character.alphabets[place], table, row, column)?;
                }
            }
            let set = joint_set(&sets[..given.len()]);
            reading.extend((0..character.states.len()).map(|state| (set >> state & 1) as f64));
            Ok(())
        }))
    }
}
