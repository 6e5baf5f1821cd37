//! Stochastic maps: whole histories of a character, given the data (Huelsenbeck, Nielsen and Bollback, 2003).

use std::sync::Arc;

use rayon::prelude::*;
use rootward_core::bffg::Bridges;
use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};

use super::CharacterProblem;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::impossible;
use crate::read::Phylogeny;

/// The most that all maps may have of the numbers that they keep, and of the jumps that they may have to draw.
const MOST_EVENTS: f64 = 2e8;
/// At most so many maps at one point share a pass of the filter.
const BATCH: usize = 64;

/// One history of the states that can be seen.
#[derive(Debug)]
pub(crate) struct Map {
    pub(crate) tree: Arc<Phylogeny>,
    pub(crate) root: usize,
    /// In the order of their edges, and then of time.
    pub(crate) jumps: Vec<Jump>,
    /// Row by row, the number of jumps from each state to each other, and on the diagonal the time in it.
    pub(crate) totals: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Jump {
    /// The end of its edge.
    pub(crate) node: u32,
    pub(crate) to: u8,
    /// Since the start of its edge.
    pub(crate) time: f64,
}

impl Map {
    /// For each node, the pieces of the edge above it in the order of time: a state and its length.
    pub(crate) fn edges(&self) -> Vec<Vec<(usize, f64)>> {
        let (mut edges, mut jumps) = (vec![vec![(self.root, 0.0)]], self.jumps.iter().peekable());
        for (node, (&parent, &length)) in self.tree.parents.iter().zip(&self.tree.lengths).enumerate().skip(1)
        {
            let (mut state, _) = *edges[parent as usize].last().expect("an edge has a piece");
            let (mut pieces, mut start) = (Vec::new(), 0.0);
            while let Some(jump) = jumps.next_if(|jump| jump.node as usize == node) {
                pieces.push((state, jump.time - start));
                (state, start) = (jump.to.into(), jump.time);
            }
            pieces.push((state, length - start));
            edges.push(pieces);
        }
        edges
    }
}

impl CharacterProblem {
    /// The maps that `context` asks for, shared evenly among the points that lie end to end in `values`.
    /// They take their share of the memory that so many `trees` may have.
    pub(crate) fn maps<T: Real>(
        &self,
        values: &[T],
        trees: usize,
        context: &Context<'_>,
    ) -> Result<Vec<Map>> {
        let (count, points) = (context.maps as usize, Vec::from_iter(values.chunks(self.model.values())));
        let states = usize::from(self.model.states);
        let check = |rate: f64| {
            let each =
                rate * self.character.tree.total_length() + (states * states + size_of::<Map>()) as f64;
            if each * (count * trees) as f64 > MOST_EVENTS {
                return Err(Error::input(
                    format_args!("the maps could hold more than the limit of {MOST_EVENTS} jumps and counts"),
                    "Ask for fewer with <<maps>>, or keep the rates lower with <<prior>> or <<fix>>.",
                ));
            }
            Ok(())
        };
        check(0.0)?;
        let first = |point: usize| (point * count).div_ceil(points.len());
        let batches = points.iter().enumerate().flat_map(|(point, &values)| {
            let end = first(point + 1);
            (first(point)..end).step_by(BATCH).map(move |start| (values, start..end.min(start + BATCH)))
        });
        let draw = |(values, numbers): (&[T], std::ops::Range<usize>)| -> Result<Vec<Map>> {
            context.check_cancelled()?;
            let mut edges = Vec::new();
            let (mut filtered, mut storage) =
                (self.filter(values, &mut edges)?, vec![T::zero(); Bridges::<T>::room(states)]);
            let rate = |from, to| self.model.rate(values, from, to);
            let mut bridges =
                Bridges::new(states, rate, self.longest_edge(), &mut storage).expect("it has its room");
            check(bridges.event_rate().to_f64())?;
            let map = |number: usize| {
                let stream = &mut Stream::new(context.seed, number as u32, Purpose::Simulation);
                self.map(&filtered.draw(stream)?, &mut bridges, stream)
            };
            numbers.map(map).collect()
        };
        let all: Result<Vec<_>> = Vec::from_iter(batches).into_par_iter().map(draw).collect();
        Ok(all?.into_iter().flatten().collect())
    }

    /// Joins the core's states of the `nodes`. A change of the hidden class alone is no jump.
    fn map<T: Real>(
        &self,
        nodes: &[usize],
        bridges: &mut Bridges<'_, T>,
        stream: &mut Stream,
    ) -> Result<Map> {
        let (tree, states) = (&self.character.tree, self.character.states.len());
        let seen = Vec::from_iter((0..usize::from(self.model.states)).map(|state| state % states));
        let (mut jumps, mut totals) = (Vec::new(), vec![0.0; states * states]);
        for node in (1..nodes.len()).filter(|&node| tree.lengths[node] > 0.0) {
            let (ends, length) = ([nodes[tree.parents[node] as usize], nodes[node]], tree.lengths[node]);
            let (mut from, mut time) = (seen[ends[0]], 0.0_f64);
            let piece = |state: usize, lasts: T| {
                let to = seen[state];
                if to != from {
                    jumps.push(Jump { node: node as u32, to: to as u8, time: time.min(length) });
                    totals[from * states + to] += 1.0;
                }
                totals[to * states + to] += lasts.to_f64();
                (from, time) = (to, time + lasts.to_f64());
            };
            bridges.draw(ends, T::from_f64(length), stream, piece).ok_or_else(impossible)?;
        }
        jumps.shrink_to_fit();
        Ok(Map { tree: tree.clone(), root: seen[nodes[0]], jumps, totals })
    }
}
