//! The states of a character.

use std::{fmt, io};

use serde::Serialize;
use serde::ser::SerializeMap;

use super::{FILES, Nodes, Place};
use crate::error::Result;
use crate::families::characters::likeliest;
use crate::inference::analysis::HiddenStates;
use crate::text::{self, Streamed};
use crate::write::{Annotation, Folder, as_text, write_results};

#[derive(Debug)]
pub(super) struct Probabilities<'a> {
    /// The character's, in NEXUS.
    key: String,
    /// Those of the states, in NEXUS.
    texts: Vec<String>,
    states: &'a [String],
    hidden: &'a HiddenStates,
}

#[derive(Debug, Serialize)]
struct Node<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    /// The likeliest.
    state: &'a str,
    /// The probability of each state, which is the mean of being in it.
    mean: &'a [f64],
    variance: &'a [f64],
    /// Whether the table gives it one state.
    observed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    draws: Vec<&'a str>,
}

impl<'a> Probabilities<'a> {
    pub(super) fn new(columns: &[String], states: &'a [String], hidden: &'a HiddenStates) -> Self {
        Self {
            key: crate::write::nexus_keys(columns, &[]).join("_"),
            texts: crate::write::nexus_texts(states),
            states,
            hidden,
        }
    }

    fn node(&self, node: usize) -> Node<'a> {
        let Self { states, hidden, .. } = *self;
        let own = |cells: &'a [f64]| &cells[node * states.len()..][..states.len()];
        let mean = own(&hidden.summaries[0]);
        Node {
            place: Place::new(hidden, node),
            state: likeliest(states, mean),
            mean,
            variance: own(&hidden.summaries[1]),
            observed: hidden.graph.observed[node * states.len()],
            draws: hidden.draws.iter().map(|draw| likeliest(states, own(draw))).collect(),
        }
    }

    fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        (0..self.hidden.graph.nodes()).map(|node| self.node(node))
    }
}

impl Serialize for Probabilities<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("states", self.states)?;
        object.serialize_entry("nodes", &Streamed(|| self.nodes()))?;
        object.end()
    }
}

impl<'a> Nodes for Probabilities<'a> {
    fn store_summaries(&self, folder: &Folder) -> Result<()> {
        let rows = self.nodes().enumerate().flat_map(|(index, node)| {
            let (Place { name, parent, support }, observed) = (node.place, node.observed);
            let row = move |(state, probability): (&'a String, _)| {
                (
                    index,
                    parent,
                    name.map(as_text),
                    as_text(state),
                    probability,
                    observed,
                    support.unwrap_or(1.0),
                )
            };
            self.states.iter().zip(node.mean).map(row)
        });
        let header = ["node", "parent", "name", "state", "probability", "observed", "support"];
        folder.write(FILES[0], |out| write_results(out, &header, &[], rows))
    }

    fn store_draws(&self, folder: &Folder) -> Result<()> {
        let rows = (1_u32..).zip(&self.hidden.draws).flat_map(|(number, draw)| {
            let states =
                draw.chunks(self.states.len()).map(|probabilities| likeliest(self.states, probabilities));
            states.enumerate().map(move |(node, state)| {
                (number, node, self.hidden.graph.name(node).map(as_text), as_text(state))
            })
        });
        folder.write(FILES[1], |out| write_results(out, &["draw", "node", "name", "state"], &[], rows))
    }

    fn annotate(&self, node: usize, annotation: &mut Annotation<'_, impl io::Write>) -> io::Result<()> {
        let mean = self.node(node).mean;
        annotation.texts([&self.key, ""], &[likeliest(&self.texts, mean)])?;
        annotation.numbers([&self.key, ".prob"], &[mean.iter().copied().fold(0.0, f64::max)])?;
        annotation.texts([&self.key, ".set"], &self.texts)?;
        annotation.numbers([&self.key, ".set.prob"], mean)
    }
}

impl fmt::Display for Probabilities<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header =
            Place::header(self.hidden).chain(["likeliest"]).chain(self.states.iter().map(String::as_str));
        let rows = self.nodes().enumerate().map(|(index, node)| {
            let mut row = node.place.cells(index);
            row.push(format!("{}{}", if node.observed { "" } else { "~" }, node.state));
            row.extend(node.mean.iter().map(|probability| format!("{probability:.3}")));
            row
        });
        text::table(&header.collect::<Vec<_>>(), rows).fmt(f)
    }
}
