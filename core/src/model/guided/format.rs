//! Guided models in a job.
//!
//! The tags 3 and 4 have only normal data, no inputs and no bounds. The tags 6 and 7 have the same sections, and then those
//! of all the rest.

use zerocopy::{Immutable, IntoBytes, TryFromBytes};

use super::{Dynamics, Formulas, GuidedData, GuidedModel, NonlinearModel, Process, Response};
use crate::math::Real;
use crate::model::Shape;
use crate::model::gaussian::{RootKind, TraitRecord};
use crate::wire::{Pair, Reader, Writer, record};
use crate::{Error, Result};

/// Without the further sections, and with them.
const LINEAR: [u8; 2] = [3, 6];
const NONLINEAR: [u8; 2] = [4, 7];

record! { NonlinearRecord for NonlinearModel {
    dynamics: Dynamics, root_kind: RootKind, noise_shape: Shape, axes: u8, own: u16, columns: u16,
} }

#[derive(Clone, Copy, Default, PartialEq, TryFromBytes, IntoBytes, Immutable)]
#[repr(C, packed)]
struct Further {
    noise_nodes: u32,
    response_values: u16,
    /// The cases of [`Response`], counted from 0.
    response: u8,
    reflecting: u8,
    flat_roots: u8,
}

impl<'a, T: Real> GuidedModel<'a, T> {
    pub(in crate::model) fn tag(&self) -> u8 {
        let tags = if matches!(self.process, Process::Linear(..)) { LINEAR } else { NONLINEAR };
        tags[usize::from(self.further().is_some())]
    }

    fn further(&self) -> Option<Further> {
        let Self { process, formulas, data, correlation } = *self;
        let GuidedData { noise_nodes, reflecting, flat_roots, .. } = data;
        let (response, response_values) = match process {
            Process::Linear(_, Response::Densities(count)) => (1, count),
            Process::Linear(_, Response::Threshold(count)) => (2, count),
            _ => (0, 0),
        };
        let own = Further { noise_nodes, response_values, response, reflecting, flat_roots };
        let more = formulas.matrix.len()
            + formulas.densities.len()
            + data.edge_inputs.len()
            + data.bounds.len()
            + data.grid_states.len();
        (own != Further::default() || more > 0 || correlation.is_some()).then_some(own)
    }

    pub(in crate::model) fn read(tag: u8, reader: &mut Reader<'a>) -> Result<Self> {
        let (mut formulas, mut correlation) = (Formulas::default(), None);
        let mut process = if LINEAR.contains(&tag) {
            Process::Linear(reader.one::<TraitRecord>()?.into(), Response::Normal)
        } else if NONLINEAR.contains(&tag) {
            let Pair::<NonlinearRecord, _>(model, outline) = reader.one()?;
            (formulas.outline, formulas.code, formulas.constants) = (outline, reader.next()?, reader.next()?);
            Process::Nonlinear(model.into())
        } else {
            return Err(Error::Unsupported);
        };
        let mut data = GuidedData::default();
        (data.parents, data.steps, data.nodes) = (reader.next()?, reader.next()?, reader.next()?);
        (data.lengths, data.values, data.errors, data.origins) =
            (reader.next()?, reader.next()?, reader.next()?, reader.next()?);
        if [LINEAR[1], NONLINEAR[1]].contains(&tag) {
            let Further { noise_nodes, response_values, response, reflecting, flat_roots } = reader.one()?;
            (data.noise_nodes, data.reflecting, data.flat_roots) = (noise_nodes, reflecting, flat_roots);
            if let Process::Linear(_, own) = &mut process {
                let all = [
                    Response::Normal,
                    Response::Densities(response_values),
                    Response::Threshold(response_values),
                ];
                *own = *all.get(usize::from(response)).ok_or(Error::Unsupported)?;
                (formulas.outline, formulas.code, formulas.constants) =
                    (reader.one()?, reader.next()?, reader.next()?);
            }
            (formulas.matrix, formulas.densities) = (reader.next()?, reader.next()?);
            (data.row_inputs, data.edge_inputs, data.bounds) =
                (reader.next()?, reader.next()?, reader.next()?);
            data.grid_states = reader.next()?;
            correlation = reader.next::<T>()?.first().copied();
        }
        Ok(Self { process, formulas, data, correlation })
    }

    pub(in crate::model) fn write(self, writer: &mut Writer<'_>) {
        let (Formulas { outline, code, constants, matrix, densities }, data) = (self.formulas, self.data);
        match self.process {
            Process::Linear(model, _) => writer.section(&[TraitRecord::from(model)]),
            Process::Nonlinear(model) => writer
                .section(&[Pair(NonlinearRecord::from(model), outline)])
                .section(code)
                .section(constants),
        };
        writer.section(data.parents).section(data.steps).section(data.nodes);
        writer.section(data.lengths).section(data.values).section(data.errors).section(data.origins);
        let Some(further) = self.further() else { return };
        writer.section(&[further]);
        if let Process::Linear(..) = self.process {
            writer.section(&[outline]).section(code).section(constants);
        }
        writer.section(matrix).section(densities).section(data.row_inputs).section(data.edge_inputs);
        writer.section(data.bounds).section(data.grid_states).section(self.correlation.as_slice());
    }
}
