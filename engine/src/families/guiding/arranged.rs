//! A whole tree with its observations, as the core guides it.

use rootward_core::bffg::guided::{Boundary, Bounds, Extent, ParametricProcess, TimeGrid};
use rootward_core::math::{Lanes, Real};
use rootward_core::model::Shape;
use rootward_core::model::guided::{GuidedData, GuidedModel, Process, Response};

use crate::error::{Error, Result};
use crate::families::Cells;
use crate::families::formulas::{Compiled, Program};
use crate::families::observed::{Observed, Units};
use crate::lanes::{Float, WithLanes};

/// The most numbers that one chain may work on, which is 2 GiB of `f64`.
const MOST_ROOM: usize = 1 << 28;

/// What a guided model has besides its data.
#[derive(Clone, Copy)]
pub(crate) struct Design<'a> {
    pub(super) process: Process,
    pub(super) compiled: &'a Compiled,
    correlation: Option<f64>,
    /// Those of each coordinate, or none.
    pub(crate) bounds: &'a [Bounds<f64>],
    /// As in [`GuidedData`].
    pub(crate) flat_roots: u8,
    pub(crate) noise_nodes: usize,
}

impl<'a> Design<'a> {
    pub(crate) fn new(process: Process, compiled: &'a Compiled, correlation: Option<f64>) -> Self {
        Self { process, compiled, correlation, bounds: &[], flat_roots: 0, noise_nodes: 0 }
    }

    /// Whether rows need [`GuidedData::noise_nodes`].
    pub(crate) fn has_noise_nodes(&self) -> bool {
        matches!(self.process, Process::Linear(model, response) if response != Response::Normal && model.noise_shape != Shape::Absent)
    }

    /// The [`GuidedData::values`] of one `row`.
    pub(super) fn values(observed: &Observed, units: &Units, row: usize) -> impl Iterator<Item = f64> {
        let traits =
            observed.values.iter().zip(&units.origins).map(move |(values, origin)| values[row] - origin);
        traits.chain(units.design(observed, row))
    }

    /// Its [`GuidedData::row_inputs`].
    pub(super) fn row_inputs(&self, observed: &Observed, row: usize) -> Vec<f64> {
        match self.process {
            _ if observed.responses.is_empty() => Vec::new(),
            Process::Linear(_, Response::Threshold(_)) => observed.row(row).0,
            _ => {
                let (columns, time) = observed.row(row);
                self.compiled.row_inputs(&columns, time).collect()
            }
        }
    }
}

/// An owned [`GuidedModel`].
#[derive(Clone, Debug)]
pub(crate) struct Arranged<T> {
    process: Process,
    program: Program,
    constants: Vec<T>,
    correlation: Option<T>,
    data: Data<T>,
    /// Those of the columns, in full precision.
    exact_origins: Vec<f64>,
    axes: usize,
}

/// Owned [`GuidedData`].
#[derive(Clone, Debug, Default)]
struct Data<T> {
    parents: Vec<u32>,
    lengths: Vec<T>,
    steps: Vec<u32>,
    nodes: Vec<u32>,
    values: Vec<T>,
    errors: Vec<T>,
    origins: Vec<T>,
    row_inputs: Vec<T>,
    edge_inputs: Vec<T>,
    bounds: Vec<[T; 2]>,
    grid_states: Vec<T>,
    reflecting: u8,
    flat_roots: u8,
    noise_nodes: u32,
}

/// Processors differ in the bits of a NaN, which a stored job would show.
fn narrow<T: Real>(numbers: impl IntoIterator<Item = f64>) -> Vec<T> {
    numbers.into_iter().map(|own| if own.is_nan() { T::NAN } else { T::from_f64(own) }).collect()
}

impl<T: Float> Arranged<T> {
    /// With these `steps` on the edge above each node.
    pub(crate) fn new(
        design: Design<'_>,
        observed: &Observed,
        units: &Units,
        steps: Vec<u32>,
    ) -> Result<Self> {
        let (all, most) = (Extent::of(&steps).steps.saturating_add(steps.len()), TimeGrid::<T>::LONGEST);
        if all > most {
            return Err(too_fine(format_args!("{all} nodes and steps are more than the limit of {most}")));
        }
        let (Design { process, compiled, bounds, .. }, origins) = (design, &units.origins);
        let mut rows: Vec<usize> = observed.measured().map(|(row, _)| row).collect();
        rows.sort_by_key(|&row| observed.nodes[row]);
        let errors = |&row: &usize| observed.errors.iter().map(move |errors| errors[row]);
        let ends =
            |(own, origin): (&Bounds<f64>, &f64)| [own.lower, own.upper].map(|end| T::from_f64(end - origin));
        let data = Data {
            parents: observed.tree.parents.clone(),
            lengths: narrow(observed.tree.lengths.iter().copied()),
            steps,
            nodes: rows.iter().map(|&row| observed.nodes[row]).collect(),
            values: narrow(rows.iter().flat_map(|&row| Design::values(observed, units, row))),
            errors: narrow(rows.iter().flat_map(errors)),
            origins: narrow(origins.iter().copied().chain([observed.start])),
            row_inputs: narrow(rows.iter().flat_map(|&row| design.row_inputs(observed, row))),
            edge_inputs: narrow(compiled.edge_inputs(observed)?),
            bounds: bounds.iter().zip(origins).map(ends).collect(),
            reflecting: bounds
                .iter()
                .rev()
                .fold(0, |bits, own| bits << 1 | u8::from(own.boundary == Boundary::Reflecting)),
            flat_roots: design.flat_roots,
            grid_states: Vec::new(),
            noise_nodes: design.noise_nodes as u32,
        };
        Ok(Self {
            process,
            program: compiled.program.clone(),
            constants: narrow(compiled.program.constants.iter().copied()),
            correlation: design.correlation.map(T::from_f64),
            data,
            exact_origins: origins.to_vec(),
            axes: observed.axes,
        })
    }

    pub(crate) fn model(&self) -> GuidedModel<'_, T> {
        let Data {
            parents,
            lengths,
            steps,
            nodes,
            values,
            errors,
            origins,
            row_inputs,
            edge_inputs,
            bounds,
            ..
        } = &self.data;
        let Data { reflecting, flat_roots, noise_nodes, .. } = self.data;
        let data = GuidedData {
            parents,
            lengths,
            steps,
            nodes,
            values,
            errors,
            origins,
            row_inputs,
            edge_inputs,
            bounds,
            reflecting,
            flat_roots,
            noise_nodes,
            grid_states: &self.data.grid_states,
            start: &[],
        };
        GuidedModel {
            process: self.process,
            formulas: self.program.formulas(&self.constants),
            data,
            correlation: self.correlation,
        }
    }

    /// Sizes `storage` for the likelihood of one chain.
    pub(crate) fn make_room(&self, storage: &mut Vec<T>) -> Result<()> {
        let room = self.model().room();
        if room > MOST_ROOM {
            return Err(too_fine(format!("a chain would need {room} numbers, and the limit is {MOST_ROOM}")));
        }
        storage.resize(room, T::zero());
        Ok(())
    }

    /// Does `work` in the widest lanes that the model has, and that there is room for.
    pub(super) fn in_lanes<W: WithLanes<T>>(&self, work: W) -> W::Output {
        struct Choice<'a, T, W>(GuidedModel<'a, T>, W);

        impl<T: Real, W: WithLanes<T>> WithLanes<T> for Choice<'_, T, W> {
            type Output = W::Output;

            fn run<L: Lanes<Real = T>>(self) -> W::Output {
                let fits = self.0.has_lanes::<L>() && self.0.room() * L::WIDTH <= MOST_ROOM / 4;
                if fits { self.1.run::<L>() } else { self.1.run::<T>() }
            }
        }
        T::in_lanes(Choice(self.model(), work))
    }

    /// The same, guided by a chain on these rising `states`, in the data's units.
    pub(crate) fn on_grid(mut self, states: &[f64]) -> Self {
        self.data.grid_states = narrow(states.iter().map(|own| own - self.exact_origins[0]));
        self.data.grid_states.dedup();
        self
    }

    /// Leaves a likelihood of 1: a root with no data.
    pub(crate) fn forget_data(&mut self) {
        let origins = std::mem::take(&mut self.data.origins);
        self.data =
            Data { parents: vec![0], lengths: vec![T::zero()], steps: vec![0], origins, ..Data::default() };
    }

    /// Makes its data the pattern of a [`SeriesModel::Guided`](rootward_core::model::series::SeriesModel), with so many steps at `most`.
    pub(super) fn for_one_reading(mut self, design: Design<'_>, observed: &Observed, most: u32) -> Self {
        let (data, nodes) = (&mut self.data, 3 + usize::from(design.has_noise_nodes()));
        data.edge_inputs = vec![T::zero(); data.edge_inputs.len() / data.parents.len() * nodes];
        (data.parents, data.steps) = ([0, 0, 1, 2][..nodes].into(), [0, 0, most, 1][..nodes].into());
        (data.lengths, data.nodes, data.noise_nodes) =
            (vec![T::zero(); nodes], vec![nodes as u32 - 1], nodes as u32 - 3);
        data.values = vec![T::zero(); observed.columns.len() + observed.predictors.len()];
        (data.errors, data.row_inputs) =
            (vec![T::zero(); observed.columns.len()], vec![T::zero(); design.row_inputs(observed, 0).len()]);
        self
    }

    /// The number of steps on the edge above each node.
    pub(crate) fn steps(&self) -> &[u32] {
        &self.data.steps
    }

    /// The cost of one guided path, in steps of one coordinate.
    pub(crate) fn work(&self) -> usize {
        let (extent, size) = (Extent::of(self.steps()), self.model().layout().state);
        // Those near a bound, and those that a table guides, are taken lane by lane.
        let slowness = if self.data.bounds.is_empty() && self.data.grid_states.is_empty() { 1 } else { 8 };
        (extent.steps + extent.nodes) * size * (size / self.axes).div_ceil(6) * slowness
    }

    /// The core's `states`, which lie end to end, as one number for each column in the data's units.
    pub(crate) fn cells(&self, states: &[T]) -> Cells {
        let (size, axes) = (self.model().layout().state, self.axes);
        let cell = |state: &[T], column: usize| state[column % axes * (size / axes) + column / axes].to_f64();
        let columns = || self.exact_origins.iter().enumerate();
        let of_state = |state| columns().map(move |(column, origin)| cell(state, column) + origin);
        states.chunks(size).flat_map(of_state).collect()
    }
}

fn too_fine(message: impl std::fmt::Display) -> Error {
    Error::input(message, "Take fewer Euler steps with <<steps>> or <<max_step>>, or use a smaller tree.")
}
