//! The model of a series in a job.

use super::SeriesModel;
use crate::model::character::CharacterRecord;
use crate::model::gaussian::TraitRecord;
use crate::wire::{Pair, Reader, Writer};
use crate::{Error, Result};

// These numbers are part of the job format.
const TRAITS: u8 = 0;
const CHARACTER: u8 = 1;

impl SeriesModel {
    pub(crate) fn write(self, writer: &mut Writer<'_>) {
        match self {
            Self::Traits(model, has_errors) => {
                writer.section(&[TRAITS]).section(&[Pair(TraitRecord::from(model), has_errors)])
            }
            Self::Character(model) => writer.section(&[CHARACTER]).section(&[CharacterRecord::from(model)]),
        };
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        match reader.one()? {
            TRAITS => reader
                .one()
                .map(|Pair::<TraitRecord, _>(model, has_errors)| Self::Traits(model.into(), has_errors)),
            CHARACTER => reader.one::<CharacterRecord>().map(|model| Self::Character(model.into())),
            _ => Err(Error::Unsupported),
        }
    }
}
