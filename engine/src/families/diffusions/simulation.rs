//! Paths of a diffusion, with no data to guide them.

use rootward_core::Arena;
use rootward_core::bffg::guided::{EdgeDraw, ParametricProcess, Passes, TimeGrid};
use rootward_core::math::slices::{Square, dot};
use rootward_core::random::Stream;

use super::DiffusionProblem;
use crate::data::Column;
use crate::error::{Error, Result};
use crate::families::formulas::Leaves;
use crate::families::guiding::Steps;
use crate::families::{Cells, impossible};
use crate::lanes::Float;
use crate::text::quote;

/// So many steps in a row that each undo the last, and more, come about by chance once in 10¹².
const MOST_SWINGS: u32 = 12;

/// Why a path is no draw from the model.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Domain,
    Overflow,
    /// Euler's method has overshot, further each time.
    Unstable,
}

/// The last value and step of one coordinate, and how many steps in a row have overshot.
#[derive(Clone, Copy)]
struct Trail {
    value: f64,
    step: f64,
    swings: u32,
}

impl Trail {
    fn follow(&mut self, value: f64) -> Option<Fault> {
        let step = value - self.value;
        let swings = if step / self.step < -1.0 { self.swings + 1 } else { 0 };
        *self = Self { value, step, swings };
        if swings >= MOST_SWINGS {
            Some(Fault::Unstable)
        } else {
            value.is_infinite().then_some(Fault::Overflow)
        }
    }
}

impl Fault {
    fn failure<T: Float>(self, problem: &DiffusionProblem) -> Error {
        match self {
            Self::Domain if problem.has_domain() => problem.outside_domain("a simulated path leaves"),
            Self::Domain => impossible(),
            Self::Overflow => Error::input(
                format_args!("a simulated path explodes, and overflows in {}", T::NAME),
                "Give a weaker drift or diffusion, or less time. If the process itself stays finite, take finer steps with <<max_step>>.",
            ),
            Self::Unstable => Error::input(
                "the Euler steps are too long for this drift: they overshoot ever further, toward overflow",
                "Take finer steps with <<max_step>>.",
            ),
        }
    }
}

impl DiffusionProblem {
    /// Every node's state, and a reading of it.
    pub(crate) fn simulate<T: Float>(
        &self,
        values: &[T],
        steps: Steps,
        stream: &mut Stream,
    ) -> Result<[Cells; 2]> {
        let arranged = self.arrange::<T>(steps)?;
        let (model, nodes) = (arranged.model(), self.observed.depths.len());
        let mut storage = vec![T::zero(); TimeGrid::<T>::room(nodes)];
        let (grid, mut states) = (model.grid(&mut Arena::new(&mut storage))?, Ok(Vec::new()));
        model.at(values, &mut |passes| states = draw_states(passes, &grid, model.layout().state, stream));
        let states = arranged.cells(&states.map_err(|fault| fault.failure::<T>(self))?);

        let (size, noise) = (self.observed.columns.len(), self.model.noise());
        let element = |at: usize| noise.element(values, at / size, at % size).to_f64();
        // The least positive number keeps a variance of 0 from dividing by itself.
        let floor = |at: usize| if at.is_multiple_of(size + 1) { f64::MIN_POSITIVE } else { 0.0 };
        let mut factor: Vec<f64> = (0..size * size).map(|at| element(at) + floor(at)).collect();
        Square::new(&mut factor, size).cholesky();
        let (mut readings, mut normals) = (states.clone(), vec![0.0; size]);
        for reading in readings.chunks_mut(size) {
            stream.fill_normal(&mut normals);
            for column in (0..size).filter(|column| element(column * (size + 1)) > 0.0) {
                reading[column] += dot(&factor[column * size..][..=column], &normals);
            }
        }
        Ok([states, readings])
    }

    /// The columns that have a law, at some `nodes`, given the `states` of all.
    pub(super) fn simulate_responses(
        &self,
        values: &[f64],
        states: &[f64],
        nodes: &[usize],
        stream: &mut Stream,
    ) -> Result<Vec<(String, Column)>> {
        let (observed, mut all) = (&self.observed, Vec::new());
        let (width, held) = (
            observed.columns.len(),
            Vec::from_iter(observed.inputs.iter().map(|own| observed.held(&own.values))),
        );
        for (column, (own, is_discrete)) in
            observed.responses.iter().zip(self.compiled.are_discrete()).enumerate()
        {
            let draw = |&node: &usize| {
                let columns = &Vec::from_iter(
                    observed.responses.iter().map(|_| f64::NAN).chain(held.iter().map(|own| own[node])),
                );
                let (state, time) =
                    (&states[node * width..][..width], observed.start + observed.depths[node]);
                let value =
                    self.compiled.draw(column, Leaves { state, time, columns, parameters: values }, stream);
                let message = || {
                    format!(
                        "the law of {} has an argument beyond its range at {}",
                        quote(&own.label),
                        observed.name(node as u32)
                    )
                };
                if value.is_finite() {
                    Ok(value)
                } else {
                    Err(Error::input(
                        message(),
                        "Keep the state in range with <<bounds>>, or change <<observe>>.",
                    ))
                }
            };
            all.push((
                own.label.clone(),
                Column::of_draws(nodes.iter().map(draw).collect::<Result<_>>()?, is_discrete),
            ));
        }
        Ok(all)
    }
}

/// The states of all nodes, end to end.
fn draw_states<T: Float>(
    passes: &dyn Passes<T>,
    grid: &TimeGrid<'_, T>,
    size: usize,
    stream: &mut Stream,
) -> std::result::Result<Vec<T>, Fault> {
    let mut states = Vec::new();
    for node in 0..grid.tree().nodes() {
        let parent = grid.tree().edge(node).map(|edge| edge.parent.index());
        let mut state =
            parent.map_or(vec![T::zero(); size], |parent| states[parent * size..][..size].to_vec());
        let mut innovations = vec![T::zero(); grid.draws(node..node + 1).len() * size];
        stream.fill_normal(&mut innovations);
        let trail = |value: &T| Trail { value: value.to_f64(), step: f64::NAN, swings: 0 };
        let (mut trails, mut fault) = (Vec::from_iter(state.iter().map(trail)), None);
        let visit = &mut |state: &[T]| {
            for (trail, value) in trails.iter_mut().zip(state) {
                fault = fault.or(trail.follow(value.to_f64()));
            }
        };
        let edge = EdgeDraw {
            node,
            messages: &[],
            innovations: &innovations,
            state: &mut state,
            visit: Some(visit),
        };
        let weight = passes.descend(grid, edge);
        fault.or((!weight.is_finite()).then_some(Fault::Domain)).map_or(Ok(()), Err)?;
        states.extend(state);
    }
    Ok(states)
}
