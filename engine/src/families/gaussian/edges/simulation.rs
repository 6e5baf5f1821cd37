//! Drawing shifts, or the history of a character, with no data.

use rootward_core::random::{Purpose, Stream};

use super::{Edges, Painting};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::characters::Character;
use crate::families::gaussian::TraitProblem;
use crate::families::observed::Observed;
use crate::lanes::Float;

/// The character that the regimes are to follow.
pub(super) fn character(observed: &Observed, context: &Context<'_>) -> Result<Character> {
    if context.states.is_empty() {
        return Err(Error::input(
            "the regimes that are to be simulated have no names",
            "Name them with <<states>>, as in <<states>> dry,wet.",
        ));
    }
    Character::nothing(
        observed.tree.clone(),
        false,
        context.regimes.clone().unwrap_or_default(),
        &context.states,
    )
}

impl TraitProblem {
    /// Places of change that are not known, drawn at the core's `values`, as [`painted`](Self::painted) gives them.
    /// With them comes the name of each of those regimes, if they have names.
    pub(in crate::families::gaussian) fn draw_places<T: Float>(
        &self,
        values: &[T],
        context: &Context<'_>,
    ) -> Result<(Vec<T>, Painting, Vec<String>)> {
        // The traits have the first stream of the seed.
        let context = &context.with(|spec| (spec.maps, spec.seed) = (1, !spec.seed));
        let (mut places, mut names) = (Vec::new(), Vec::new());
        if let Edges::History(regimes, character) = &self.edges {
            let map = character
                .maps(&values[self.model.regime_start(regimes.names.len())..], 1, context)?
                .remove(0);
            let jumps = map.jumps.iter().flat_map(|jump| [jump.node.into(), jump.time, jump.to.into()]);
            places.extend([map.root as f64].into_iter().chain(jumps).map(T::from_f64));
            names.clone_from(&regimes.names);
            names.swap(0, map.root);
        }
        if let Edges::Shifts(of) = self.edges {
            let ([chance, spread], stream) =
                (of.spans(&self.model), &mut Stream::new(context.seed, 0, Purpose::Simulation));
            for node in 1..self.observed.depths.len() {
                if stream.uniform::<T>() < values[chance.start] {
                    places.push(T::from_count(node));
                    places.extend(
                        values[spread.start..spread.end()].iter().map(|&spread| spread * stream.normal()),
                    );
                }
            }
        }
        let (values, painting) = self.painted(values, &places);
        Ok((values, painting, names))
    }
}
