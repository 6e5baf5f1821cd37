//! Particles that switch between populations within a track.

mod accuracy;
pub(super) mod simulation;
mod states;

pub use accuracy::Approximation;
use rootward_core::model::tracks::{Scope, TrackModel};
use rootward_core::track::{MOST_SEQUENCES, MOST_STATES};

use super::TrackProblem;
use super::physical::Units;
use super::ties::elements;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::Derived;
use crate::parameters::ParameterTable;

/// The most frames of one track. The gradient keeps some kilobytes for each.
pub(super) const LONGEST: usize = 4096;

/// The longest history that the core takes for so many `states`.
pub(super) fn longest_history(states: u8) -> u8 {
    MOST_SEQUENCES.ilog(states.into()) as u8
}

/// The [`TrackModel::history`] that the options call for, if anything is estimated.
pub(super) fn history(states: u8, context: &Context<'_>) -> Result<u8> {
    if !context.switching {
        return Ok(0);
    }
    if !(2..=MOST_STATES).contains(&states.into()) {
        return Err(Error::input(
            format_args!("<<switching>> takes 2 to {MOST_STATES} populations, not {states}"),
            "Give their number with <<populations>>.",
        ));
    }
    let longest = longest_history(states);
    match context.history {
        Some(history) if history > longest => Err(Error::input(
            format_args!(
                "a <<history>> of {history} makes more than {MOST_SEQUENCES} sequences of {states} states"
            ),
            format_args!("Give at most {longest}."),
        )),
        Some(history) => Ok(history),
        None => Ok(if states == 2 { 3 } else { 2 }),
    }
}

/// Keeps each free chance so low that those of one state cannot add up to more than 1.
pub(super) fn bound_chances(model: &TrackModel, table: &mut ParameterTable) -> Result<()> {
    for (index, (_, scope, _)) in elements(model).enumerate() {
        if scope.target.is_some() && table.is_free(index) {
            table.restrict(index, (0.0, 1.0 / f64::from(model.populations - 1)))?;
        }
    }
    Ok(())
}

impl TrackProblem {
    /// Each population's share of the time, and then how long a stay in it lasts on average.
    pub(super) fn kinetics(&self) -> Vec<Derived> {
        let (model, states) = (self.model, usize::from(self.model.populations));
        let exits = |condition: usize, from: usize| {
            (0..states).filter(move |&to| to != from).map(move |to| model.switch(condition, from, to))
        };
        // The first chance of each population lends it its indices.
        let firsts = || {
            let is_first = |scope: Scope| scope.target == Some(usize::from(scope.population == Some(0)));
            let firsts = elements(&model).filter(move |&(_, scope, _)| is_first(scope));
            firsts.map(|(own, scope, axis)| (own, Scope { target: None, ..scope }, axis))
        };
        let fractions = firsts().filter_map(|element| {
            let (condition, state) = (element.1.condition, element.1.population?);
            let all = Vec::from_iter((0..states).flat_map(|from| exits(condition, from)));
            let conversions = self.packed.conversions.clone();
            Some(Derived::new(
                self.derived_name("fraction", element, &all)?,
                (0.0, 1.0),
                1.0,
                move |values| {
                    let mut values = values.to_vec();
                    conversions.iter().for_each(|conversion| conversion.apply(&mut values));
                    model.occupancies(&values, condition)[state]
                },
            ))
        });
        let dwell_times = firsts().filter_map(|element| {
            let (scope, table) = (element.1, &self.parameters);
            let own = Vec::from_iter(exits(scope.condition, scope.population?));
            let (name, Units { frame, time, .. }) =
                (self.derived_name("dwell_time", element, &own)?, self.units(scope.condition, own[0]));
            let derived = match own[..] {
                [only] => Derived::of_parameter(name, table, only),
                _ => {
                    let terms = Vec::from_iter(
                        own.iter().map(|&own| (own, frame / self.units(scope.condition, own).frame)),
                    );
                    let leaving =
                        move |values: &[f64]| terms.iter().map(|&(own, weight)| weight * values[own]).sum();
                    Derived::new(name, (0.0, 1.0), 1.0, leaving)
                }
            };
            Some(derived.shown_as(move |leaving| frame / leaving).in_unit(time.into()))
        });
        fractions.chain(dwell_times).collect()
    }

    /// The same model with so many `more` states of history, as far as the core takes them.
    fn deepened(&self, more: u8) -> TrackModel {
        TrackModel {
            history: longest_history(self.model.populations).min(self.model.history + more),
            ..self.model
        }
    }
}
