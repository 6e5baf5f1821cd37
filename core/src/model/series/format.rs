//! The model of a series in a job.

use super::SeriesModel;
use crate::math::Real;
use crate::model::character::CharacterRecord;
use crate::model::gaussian::TraitRecord;
use crate::model::guided::GuidedModel;
use crate::wire::{Pair, Reader, Writer};
use crate::{Error, Result};

// These numbers are part of the job format. A guided model has its own.
const TRAITS: u8 = 0;
const CHARACTER: u8 = 1;

impl<'a, T: Real> SeriesModel<'a, T> {
    pub(crate) fn write(self, writer: &mut Writer<'_>) {
        match self {
            Self::Traits(model, has_errors) => {
                writer.section(&[TRAITS]).section(&[Pair(TraitRecord::from(model), has_errors)]);
            }
            Self::Character(model) => {
                _ = writer.section(&[CHARACTER]).section(&[CharacterRecord::from(model)])
            }
            Self::Guided(model) => model.write(writer.section(&[model.tag()])),
        }
    }

    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        match reader.one()? {
            TRAITS => reader
                .one()
                .map(|Pair::<TraitRecord, _>(model, has_errors)| Self::Traits(model.into(), has_errors)),
            CHARACTER => reader.one::<CharacterRecord>()?.model().map(Self::Character),
            tag if cfg!(feature = "guided") => GuidedModel::read(tag, reader).map(Self::Guided),
            _ => Err(Error::Unsupported),
        }
    }
}
