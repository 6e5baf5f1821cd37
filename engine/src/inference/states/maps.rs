//! What stochastic maps say of a character's jumps and dwell times, and their files.

use std::fmt;

use serde::Serialize;
use serde::ser::SerializeMap;

use super::FILES;
use crate::error::Result;
use crate::families::Layout;
use crate::families::characters::Map;
use crate::inference::analysis::HiddenStates;
use crate::inference::diagnostics::Summary;
use crate::text::{self, Named, counted, significant};
use crate::write::{Folder, as_text, simmap_states, write_results, write_simmap};

/// The summaries of the [`Map::totals`].
pub(super) struct Totals<'a> {
    states: &'a [String],
    maps: usize,
    summaries: Vec<Summary>,
    /// Of the number of all jumps.
    all: Summary,
}

/// Something of each number of jumps, and of each dwell time.
#[derive(Serialize)]
struct Arranged<V> {
    jumps: Named<Named<V>>,
    dwell: Named<V>,
}

/// The places among the totals of so many `states`, and their ends: first the jumps, and then the dwell times.
fn entries(states: usize) -> impl Iterator<Item = (usize, [usize; 2])> + Clone {
    let all = (0..states * states).map(move |at| (at, [at / states, at % states]));
    all.clone().filter(|(_, [from, to])| from != to).chain(all.filter(|(_, [from, to])| from == to))
}

impl<'a> Totals<'a> {
    /// Unless there are no maps.
    pub(super) fn of(states: &'a [String], HiddenStates { maps, .. }: &HiddenStates) -> Option<Self> {
        let summarise = |of: &dyn Fn(&Map) -> f64| Summary::of(&[maps.iter().map(of).collect()]);
        let summaries = (0..maps.first()?.totals.len()).map(|at| summarise(&|map| map.totals[at])).collect();
        Some(Self { states, maps: maps.len(), summaries, all: summarise(&|map| map.jumps.len() as f64) })
    }

    fn arranged<V>(&self, of: impl Fn(&Summary) -> V) -> Arranged<V> {
        let states = || self.states.iter().enumerate();
        let at = |from: usize, to: usize| of(&self.summaries[from * self.states.len() + to]);
        let row = |from: usize| {
            states().filter(|&(to, _)| to != from).map(|(to, name)| (name, at(from, to))).collect()
        };
        Arranged {
            jumps: states().map(|(from, name)| (name, row(from))).collect(),
            dwell: states().map(|(state, name)| (name, at(state, state))).collect(),
        }
    }
}

impl Serialize for Totals<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let (mut object, means) = (serializer.serialize_map(None)?, self.arranged(|own| own.mean));
        object.serialize_entry("maps", &self.maps)?;
        object.serialize_entry("jumps", &means.jumps)?;
        object.serialize_entry("dwell", &means.dwell)?;
        object.serialize_entry("map_intervals", &self.arranged(|own| [own.lower, own.upper]))?;
        object.end()
    }
}

impl fmt::Display for Totals<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |name: String, own: &Summary| {
            [name]
                .into_iter()
                .chain([own.mean, own.lower, own.upper].map(|number| significant(number, 4)))
                .collect()
        };
        let of_entry = |(at, [from, to]): (usize, [usize; 2])| {
            let (own, [start, end]) = (&self.summaries[at], [from, to].map(|state| &self.states[state]));
            match from == to {
                true => Some(row(format!("time in {start}"), own)),
                false => (own.mean > 0.0).then(|| row(format!("jumps from {start} to {end}"), own)),
            }
        };
        let rows = [row("all jumps".into(), &self.all)]
            .into_iter()
            .chain(entries(self.states.len()).filter_map(of_entry));
        let title = format!("Over {}", counted(self.maps, "map"));
        writeln!(f, "\n{}\n", text::table(&[&*title, "mean", "2.5%", "97.5%"], rows))
    }
}

/// Writes the totals of each map, and the maps: as SIMMAP for a tree, and as a table for a series.
pub(super) fn store(folder: &Folder, states: &[String], hidden: &HiddenStates) -> Result<()> {
    let (maps, entries) = (|| (1_u32..).zip(&hidden.maps), entries(states.len()));
    if hidden.maps.is_empty() {
        return Ok(());
    }
    let name = |(_, [from, to]): (usize, [usize; 2])| match from == to {
        true => format!("dwell[{}]", states[from]),
        false => format!("jumps[{},{}]", states[from], states[to]),
    };
    let names = Vec::from_iter(entries.clone().map(name));
    let rows =
        maps().map(|(number, map)| (number, Vec::from_iter(entries.clone().map(|(at, _)| map.totals[at]))));
    folder.write(FILES[6], |out| write_results(out, &["map"], &names, rows))?;
    if let Layout::Series(start) = hidden.graph.layout {
        let rows = maps().flat_map(|(number, map)| {
            path(map, start).into_iter().map(move |(time, state)| (number, time, as_text(&states[state])))
        });
        return folder.write(FILES[8], |out| write_results(out, &["map", "time", "state"], &[], rows));
    }
    let states = simmap_states(states);
    folder.write(FILES[7], |out| {
        maps().try_for_each(|(_, map)| write_simmap(out, &map.tree, &map.edges(), &states))
    })
}

/// The times from which on a series that begins at `start` is in each of its states.
fn path(Map { tree, root, jumps, .. }: &Map, start: f64) -> Vec<(f64, usize)> {
    let mut times = vec![start];
    for (&parent, length) in tree.parents.iter().zip(&tree.lengths).skip(1) {
        times.push(times[parent as usize] + length);
    }
    let later = jumps
        .iter()
        .map(|jump| (times[tree.parents[jump.node as usize] as usize] + jump.time, jump.to.into()));
    [(start, *root)].into_iter().chain(later).collect()
}
