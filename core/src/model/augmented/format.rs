//! An augmented model in a job.

use super::{AugmentedModel, Hidden, NodeData};
use crate::Result;
use crate::math::Real;
use crate::model::character::CharacterRecord;
use crate::model::gaussian::TraitRecord;
use crate::wire::{Pair, Reader, Writer};

const SHIFTS: u8 = 9;
const HISTORY: u8 = 10;

impl<'a, T: Real> AugmentedModel<'a, T> {
    pub(in crate::model) fn tag(&self) -> u8 {
        if matches!(self.hidden, Hidden::Shifts(_)) { SHIFTS } else { HISTORY }
    }

    pub(in crate::model) fn write(self, writer: &mut Writer<'_>) {
        let NodeData { parents, ends, edges, rows, values, errors } = self.data;
        writer.section(&[TraitRecord::from(self.traits)]).section(parents).section(ends).section(edges);
        writer.section(rows).section(values).section(errors);
        match self.hidden {
            Hidden::Shifts(of) => writer.section(&[of]),
            Hidden::History { character, sets, most_jumps, starts_at_optimum } => writer
                .section(&[Pair(CharacterRecord::from(character), Pair(most_jumps, starts_at_optimum))])
                .section(sets),
        };
    }

    #[cfg_attr(optimised, inline(always))]
    pub(in crate::model) fn read(tag: u8, reader: &mut Reader<'a>) -> Result<Self> {
        let (traits, parents, ends) = (reader.one::<TraitRecord>()?.into(), reader.next()?, reader.next()?);
        let (edges, rows, values, errors) = (reader.next()?, reader.next()?, reader.next()?, reader.next()?);
        let hidden = if tag == SHIFTS {
            Hidden::Shifts(reader.one()?)
        } else {
            let Pair::<CharacterRecord, _>(character, Pair(most_jumps, starts_at_optimum)) = reader.one()?;
            Hidden::History {
                character: character.model()?,
                sets: reader.next()?,
                most_jumps,
                starts_at_optimum,
            }
        };
        Ok(Self { traits, hidden, data: NodeData { parents, ends, edges, rows, values, errors } })
    }
}
