//! Traits in a job.

use super::{
    ProcessKind, RegimeLikelihood, RootKind, Route, SpectrumLikelihood, TraitData, TraitLikelihood,
    TraitModel,
};
use crate::math::Real;
use crate::model::Shape;
use crate::model::family::Family;
use crate::tree::{Painting, Uniform};
use crate::wire::{Pair, Reader, Writer, record};
use crate::{Arena, Result};

record! { TraitRecord for TraitModel {
    process: ProcessKind, root_kind: RootKind, rate_shape: Shape, pull_shape: Shape, noise_shape: Shape,
    columns: u16, predictors: u16,
} }

impl<'a, T: Real> Family<'a, T> for TraitLikelihood<'a, T> {
    type Parts = (TraitModel, Route, TraitData<'a, T>);

    #[cfg_attr(optimised, inline(always))]
    fn read(reader: &mut Reader<'a>) -> Result<Self::Parts> {
        let (Pair::<TraitRecord, _>(model, route), blocks) = (reader.one()?, reader.next()?);
        let (merges, times, values, errors) =
            (reader.next()?, reader.next()?, reader.next()?, reader.next()?);
        Ok((model.into(), route, TraitData { blocks, merges, times, values, errors }))
    }

    fn write((model, route, data): Self::Parts, writer: &mut Writer<'_>) {
        writer.section(&[Pair(TraitRecord::from(model), route)]).section(data.blocks);
        writer.section(data.merges).section(data.times).section(data.values).section(data.errors);
    }

    #[cfg_attr(optimised, inline(always))]
    fn build((model, route, data): Self::Parts, arena: &mut Arena<'a, T>) -> Result<Self> {
        Self::new(model, route, data, arena)
    }

    fn room((model, route, data): Self::Parts) -> (usize, usize) {
        Self::room(&model, route, &data)
    }

    fn gradient_room((model, route, data): Self::Parts) -> Option<usize> {
        route.gradient_room(&model, data, Uniform)?.total()
    }
}

impl<'a, T: Real> Family<'a, T> for RegimeLikelihood<'a, T> {
    type Parts = (TraitModel, Route, TraitData<'a, T>, Painting<'a, T>);

    #[cfg_attr(optimised, inline(always))]
    fn read(reader: &mut Reader<'a>) -> Result<Self::Parts> {
        let (model, route, data) = <TraitLikelihood<T>>::read(reader)?;
        let painting = Painting { regimes: reader.one()?, starts: reader.next()?, pieces: reader.next()? };
        Ok((model, route, data, painting))
    }

    fn write((model, route, data, painting): Self::Parts, writer: &mut Writer<'_>) {
        <TraitLikelihood<T>>::write((model, route, data), writer);
        writer.section(&[painting.regimes]).section(painting.starts).section(painting.pieces);
    }

    #[cfg_attr(optimised, inline(always))]
    fn build((model, route, data, painting): Self::Parts, arena: &mut Arena<'a, T>) -> Result<Self> {
        painting.check(data.branch_lengths(model.design()))?;
        TraitLikelihood::new(model, route, data, arena)?.with_edges(painting)
    }
}

impl<'a, T: Real> Family<'a, T> for SpectrumLikelihood<'a, T> {
    type Parts = (TraitModel, &'a [T]);

    #[cfg_attr(optimised, inline(always))]
    fn read(reader: &mut Reader<'a>) -> Result<Self::Parts> {
        Ok((reader.one::<TraitRecord>()?.into(), reader.next()?))
    }

    fn write((model, rows): Self::Parts, writer: &mut Writer<'_>) {
        writer.section(&[TraitRecord::from(model)]).section(rows);
    }

    #[cfg_attr(optimised, inline(always))]
    fn build((model, rows): Self::Parts, _: &mut Arena<'a, T>) -> Result<Self> {
        Self::new(model, rows)
    }
}
