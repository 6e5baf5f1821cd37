//! A character in a series, reading by reading.

use crate::families::Forward;

use super::CharacterProblem;
use crate::error::Result;
use crate::families::{Coordinate, RowReader, Sequential, Setup};
use crate::lanes::Float;
use crate::spec::Precision;

impl Sequential for CharacterProblem {
    fn forward(&self) -> Result<Forward<'_>> {
        Ok(Forward::Character(self.model))
    }

    fn coordinates(&self) -> Vec<Coordinate> {
        let name = |state| format!("{}[{state}]", self.character.name);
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
        let (table, column, character) = (&dataset.placed().table, roles.traits[0], &self.character);
        Ok(Box::new(move |[row, _], _, reading| {
            let is_known = super::observed::has_state(table, row, column, &context.states);
            let set = if is_known { character.set(table, row, column)? } else { u64::MAX };
            reading.extend((0..character.states.len()).map(|state| (set >> state & 1) as f64));
            Ok(())
        }))
    }
}
