//! The filter of a guided model, by particles that are guided to each reading.
//!
//! Between readings the particles are replaced by the normal law with their mean and their covariance. That and their
//! innovations, which all parameter points share, make the filter a smooth function of the parameters.

use crate::Arena;
use crate::bffg::guided::{EdgeDraw, Guided, ParametricProcess};
use crate::infer::{Filters, Latent, symmetric_index};
use crate::math::Real;
use crate::math::slices::{add_scaled, at, copy, dot, part, part_mut, put, scale, total};
use crate::model::guided::{GuidedData, GuidedModel};
use crate::random::{Purpose, Stream};

/// The particles come in so many antithetic pairs.
const PAIRS: usize = 32;
/// Each innovation is uncorrelated with so many before it. More would leave the last too little freedom to be normal.
const DECORRELATED: usize = PAIRS / 2;
/// The auxiliary is fitted in so many rounds, each to so many of the particles.
const ROUNDS: (usize, usize) = (3, 6);
/// The node at the reading. Its parent is at the one before, and has the state of the root.
const NOW: usize = 2;

/// The known inputs on an edge.
fn inputs<T>(data: &GuidedData<'_, T>) -> usize {
    data.edge_inputs.len().checked_div(data.parents.len()).unwrap_or(0)
}

/// The means, their covariance, and the inputs that hold.
pub(super) fn state_width<T: Real>(model: &GuidedModel<'_, T>) -> usize {
    model.columns() * (model.columns() + 3) / 2 + inputs(&model.data)
}

pub(super) fn reading_width<T>(GuidedModel { data, .. }: &GuidedModel<'_, T>) -> usize {
    3 + data.values.len() + data.errors.len() + data.row_inputs.len() + inputs(data)
}

/// Of the innovations of all particles, and of their weights and their states.
fn lengths<T: Real>(model: &GuidedModel<'_, T>) -> [usize; 2] {
    let (size, draws) =
        (model.layout().state, model.data.steps.iter().fold(1, |sum: u32, &own| sum.saturating_add(own)));
    [(draws as usize).saturating_mul(size * PAIRS), 2 * PAIRS * (1 + size)]
}

pub(super) fn room<T: Real>(model: &GuidedModel<'_, T>) -> usize {
    let ([normals, particles], state) = (lengths(model), model.layout().state);
    model
        .room()
        .saturating_add(normals.saturating_mul(2))
        .saturating_add(particles + model.data.edge_inputs.len() + state)
}

pub(super) fn update<T: Real>(
    model: &GuidedModel<'_, T>,
    filters: &mut Filters<'_, T>,
    reading: &[T],
    scratch: &mut [T],
) -> Option<()> {
    let (&[elapsed, time, steps], mut cells) = reading.split_first_chunk()?;
    let (mut data, steps) = (model.data, u32::try_from(steps.to_count()).ok()?);
    (data.steps.get(NOW)? >= &steps).then_some(())?;
    let (lengths_above, steps_above) =
        ([T::zero(), (time - elapsed).max(T::zero()), elapsed, T::zero()], [0, 0, steps, 1]);
    (data.lengths, data.steps) =
        (lengths_above.get(..data.parents.len())?, steps_above.get(..data.parents.len())?);
    for own in [&mut data.values, &mut data.errors, &mut data.row_inputs] {
        *own = cells.split_off(..own.len())?;
    }
    let (model, mut arena) = (GuidedModel { data, ..*model }, Arena::new(scratch));
    let (normals, held) = (arena.take(lengths(&model)[0]).ok()?, arena.take(data.edge_inputs.len()).ok()?);
    draw_normals(normals, &mut Stream::new(time.to_f64().to_bits(), 0, Purpose::Simulation));
    let scratch = arena.rest();
    filters.each(|values, state, sum| {
        let (moments, inputs) =
            state.split_at_mut_checked(state.len().saturating_sub(cells.len())).unwrap_or_default();
        copy(part_mut(held, NOW * cells.len(), cells.len()), inputs);
        copy(inputs, cells);
        *sum += advance(
            GuidedModel { data: GuidedData { edge_inputs: held, ..data }, ..model },
            values,
            normals,
            moments,
            scratch,
        )
        .unwrap_or(T::NAN);
    });
    Some(())
}

/// For each innovation in turn, its value in one particle of each pair. Their first two moments are right.
fn draw_normals<T: Real>(normals: &mut [T], stream: &mut Stream) {
    for index in 0..normals.len() / PAIRS {
        let (earlier, later) = normals.split_at_mut_checked(index * PAIRS).unwrap_or_default();
        let own = part_mut(later, 0, PAIRS);
        stream.fill_normal(own);
        for other in earlier.as_chunks::<PAIRS>().0.iter().rev().take(DECORRELATED) {
            add_scaled(own, -dot(own, other) / T::from_count(PAIRS), other);
        }
        scale(own, (T::from_count(PAIRS) / dot(own, own)).sqrt());
    }
}

fn innovations_of<T: Real>(particle: usize, normals: &[T], innovations: &mut [T]) {
    for (own, all) in innovations.iter_mut().zip(normals.as_chunks::<PAIRS>().0) {
        *own = if particle.is_multiple_of(2) { at(all, particle / 2) } else { -at(all, particle / 2) };
    }
}

/// Takes the `moments` of the state to the reading, and returns the log density of that.
fn advance<T: Real>(
    model: GuidedModel<'_, T>,
    values: &[T],
    normals: &[T],
    moments: &mut [T],
    scratch: &mut [T],
) -> Option<T> {
    let (mut arena, size) = (Arena::new(scratch), model.layout().state);
    let (weights, states) = (arena.take(2 * PAIRS).ok()?, arena.take(2 * PAIRS * size).ok()?);
    let start = if at(moments, 0).is_nan() { &[] } else { &*moments };
    let model = GuidedModel { data: GuidedData { start, ..model.data }, ..model };
    let (columns, filtered) =
        (model.columns(), guide(model, values, normals, [weights, states], arena.rest())?);
    Some(filtered + summarise(weights, states, moments, columns))
}

/// Writes the log weight of each particle, and its state. Returns the log of the factor that the weights leave out.
fn guide<T: Real>(
    model: GuidedModel<'_, T>,
    values: &[T],
    normals: &[T],
    [weights, states]: [&mut [T]; 2],
    scratch: &mut [T],
) -> Option<T> {
    let (arena, size) = (&mut Arena::new(scratch), model.layout().state);
    let innovations = arena.take(normals.len() / PAIRS).ok()?;
    let mut guided = Guided::new(model.grid(arena).ok()?, model, arena).ok()?;
    guided.filter(values);
    for _ in 0..ROUNDS.0 {
        for particle in 0..ROUNDS.1 {
            innovations_of(particle, normals, guided.innovations(0..model.data.parents.len()));
            guided.watch();
        }
        guided.adapt();
    }
    let (filtered, grid, messages) = (guided.filter(values), *guided.grid(), guided.messages());
    model.at(values, &mut |passes| {
        for (particle, weight) in weights.iter_mut().enumerate() {
            innovations_of(particle, normals, innovations);
            let (state, mut noisy) = (part_mut(states, particle * size, size), [T::zero(); 8]);
            *weight = T::zero();
            for node in 0..grid.tree().nodes() {
                // The noise of a response is no part of the state.
                let own = if node > NOW { part_mut(&mut noisy, 0, size) } else { &mut *state };
                let innovations =
                    innovations.get(grid.draws(node..node + 1).start * size..).unwrap_or_default();
                *weight +=
                    passes.descend(&grid, EdgeDraw { node, messages, innovations, state: own, visit: None });
                if node == NOW {
                    copy(part_mut(&mut noisy, 0, size), state);
                }
            }
        }
    });
    Some(filtered)
}

/// Writes the `moments` of so many `columns` of particles with these log `weights`. Returns the log of the mean weight.
fn summarise<T: Real>(weights: &mut [T], states: &[T], moments: &mut [T], columns: usize) -> T {
    let top = weights.iter().fold(-T::INFINITY, |top, own| top.max(own.or_impossible()));
    weights.iter_mut().for_each(|own| *own = (own.or_impossible() - top).exp());
    let (total, size) = (total(weights), states.len() / (2 * PAIRS));
    let mean = |of: &dyn Fn(&[T]) -> T| {
        let possible = weights.iter().enumerate().filter(|(_, weight)| **weight > T::zero());
        possible.fold(T::zero(), |sum, (particle, &weight)| {
            sum + weight * of(part(states, particle * size, size))
        }) / total
    };
    if !(total > T::zero()) {
        return -T::INFINITY;
    }
    for i in 0..columns {
        put(moments, i, mean(&|state| at(state, i)));
        for j in 0..=i {
            let covariance = mean(&|state| (at(state, i) - at(moments, i)) * (at(state, j) - at(moments, j)));
            put(moments, columns + symmetric_index(columns, i, j), covariance);
        }
    }
    top + (total / T::from_count(2 * PAIRS)).ln()
}
