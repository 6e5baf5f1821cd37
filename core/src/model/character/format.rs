//! A character in a job.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{CharacterData, CharacterLikelihood, CharacterModel, Rates, Root};
use crate::math::Real;
use crate::model::family::Family;
use crate::tree::Plan;
use crate::wire::{Pair, Reader, Writer};
use crate::{Arena, Error, Result};

/// A [`CharacterModel`] in a job.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
pub(crate) struct CharacterRecord {
    /// The rates in the low four bits, and the root in the others.
    choices: u8,
    states: u8,
}

impl From<CharacterModel> for CharacterRecord {
    fn from(CharacterModel { rates, states, root }: CharacterModel) -> Self {
        Self { choices: rates as u8 | (root as u8) << 4, states }
    }
}

impl CharacterRecord {
    pub(crate) fn model(self) -> Result<CharacterModel> {
        let rates = [Rates::Equal, Rates::Symmetric, Rates::All].get(usize::from(self.choices & 15));
        let root = [Root::Uniform, Root::Stationary, Root::FitzJohn].get(usize::from(self.choices >> 4));
        let (&rates, &root) = rates.zip(root).ok_or(Error::CorruptJob)?;
        Ok(CharacterModel { rates, states: self.states, root })
    }
}

impl<'a, T: Real> Family<'a, T> for CharacterLikelihood<'a, T> {
    type Parts = (CharacterModel, CharacterData<'a, T>);

    #[cfg_attr(optimised, inline(always))]
    fn read(reader: &mut Reader<'a>) -> Result<Self::Parts> {
        let Pair::<CharacterRecord, T>(model, stem) = reader.one()?;
        let plan = Plan { merges: reader.next()?, times: reader.next()?, stem };
        Ok((model.model()?, CharacterData { plan, sets: reader.next()? }))
    }

    fn write((model, data): Self::Parts, writer: &mut Writer<'_>) {
        writer.section(&[Pair(CharacterRecord::from(model), data.plan.stem)]);
        writer.section(data.plan.merges).section(data.plan.times).section(data.sets);
    }

    #[cfg_attr(optimised, inline(always))]
    fn build((model, data): Self::Parts, _: &mut Arena<'a, T>) -> Result<Self> {
        Self::new(model, data)
    }
}
