//! The states of continuous traits.

use std::{fmt, io};

use serde::Serialize;
use serde::ser::SerializeMap;

use super::imputed::{Imputed, summary_cells};
use super::{EDGES, FILES, Nodes, Place};
use crate::error::Result;
use crate::families::gaussian::EdgeStates;
use crate::inference::analysis::HiddenStates;
use crate::text::{self, Streamed};
use crate::write::{Annotation, Folder, as_text, write_results};

/// Of the keys in NEXUS: for a state, and then for an imputed trait.
const ENDINGS: [[&str; 3]; 2] = [["", "_sd", "_95%_CI"], ["_imputed", "_imputed_sd", "_imputed_95%_CI"]];

#[derive(Debug)]
pub(super) struct Values<'a> {
    columns: &'a [String],
    /// Theirs in NEXUS.
    keys: Vec<String>,
    /// The names of what is known of each edge, and theirs in NEXUS.
    edge_names: [Vec<String>; 2],
    hidden: &'a HiddenStates,
}

#[derive(Debug, Serialize)]
struct Node<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    mean: &'a [f64],
    variance: &'a [f64],
    /// The 2.5% and 97.5% quantiles.
    lower: &'a [f64],
    upper: &'a [f64],
    /// Whether the table has a value here. Without predictors, the mean imputes one that it lacks.
    observed: &'a [bool],
    #[serde(flatten)]
    edge: Option<Edge<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    draws: Vec<&'a [f64]>,
    /// The end of each step on the edge above it, and for each joint draw the states there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    times: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    paths: Vec<Vec<&'a [f64]>>,
}

/// What is known of the edge above a node.
#[derive(Debug)]
struct Edge<'a>(&'a EdgeStates, usize);

impl Serialize for Edge<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        for (name, labels, numbers) in self.0.at(self.1) {
            if labels.is_empty() {
                object.serialize_entry(name, &numbers[0])
            } else {
                object.serialize_entry(name, numbers)
            }?;
        }
        object.end()
    }
}

impl<'a> Values<'a> {
    pub(super) fn new(columns: &'a [String], hidden: &'a HiddenStates) -> Self {
        let names = hidden.edges.as_ref().map_or(Vec::new(), EdgeStates::names);
        let mut keys = crate::write::nexus_keys(&[columns, &names].concat(), ENDINGS.as_flattened());
        Self { columns, edge_names: [names, keys.split_off(columns.len())], keys, hidden }
    }

    /// What is known of the edge above `node`.
    fn edge(&self, node: usize) -> &'a [f64] {
        self.hidden.edges.as_ref().map_or(&[], |edges| &edges.cells[node * edges.width()..][..edges.width()])
    }

    fn imputed(&self) -> Imputed<'a> {
        Imputed { columns: self.columns, hidden: self.hidden }
    }

    fn node(&self, node: usize) -> Node<'a> {
        let (hidden, width) = (self.hidden, self.columns.len());
        let own = node * width..(node + 1) * width;
        let [mean, variance, lower, upper] = hidden.summaries.each_ref().map(|cells| &cells[own.clone()]);
        let steps = if hidden.draws.is_empty() { &[][..] } else { &hidden.steps };
        let [first, end] = [node, node + 1].map(|node| steps.partition_point(|&(other, _)| other < node));
        let paths = hidden.paths.iter().filter(|_| first < end);
        Node {
            place: Place::new(hidden, node),
            mean,
            variance,
            lower,
            upper,
            draws: hidden.draws.iter().map(|draw| &draw[own.clone()]).collect(),
            observed: &hidden.graph.observed[own],
            edge: hidden.edges.as_ref().map(|edges| Edge(edges, node)),
            times: steps[first..end].iter().map(|&(_, time)| time).collect(),
            paths: paths.map(|(_, path)| path[first * width..end * width].chunks(width).collect()).collect(),
        }
    }

    fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        (0..self.hidden.graph.nodes()).map(|node| self.node(node))
    }
}

impl Serialize for Values<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        if let Some((_, names)) =
            self.hidden.edges.iter().flat_map(|own| &own.groups).find(|(name, _)| *name == "regime")
        {
            object.serialize_entry("regimes", names)?;
        }
        object.serialize_entry("nodes", &Streamed(|| self.nodes()))?;
        if self.hidden.is_regression {
            object.serialize_entry("imputed", &self.imputed())?;
        }
        object.end()
    }
}

impl<'a> Nodes for Values<'a> {
    fn store_summaries(&self, folder: &Folder) -> Result<()> {
        let rows = self.nodes().enumerate().flat_map(|(index, node)| {
            let row = move |(column, name): (usize, &'a String)| {
                let (Place { name: own, parent, support }, observed) = (node.place, node.observed[column]);
                let numbers =
                    [node.mean, node.variance, node.lower, node.upper].map(|numbers| numbers[column]);
                (index, parent, own.map(as_text), as_text(name), numbers, observed, support.unwrap_or(1.0))
            };
            self.columns.iter().enumerate().map(row)
        });
        let header =
            ["node", "parent", "name", "trait", "mean", "variance", "lower", "upper", "observed", "support"];
        folder.write(FILES[0], |out| write_results(out, &header, &[], rows))?;
        if self.hidden.edges.is_some() {
            let graph = &self.hidden.graph;
            let rows = (0..graph.nodes())
                .map(|node| (node, graph.parent(node), graph.name(node).map(as_text), self.edge(node)));
            folder.write(EDGES, |out| {
                write_results(out, &["node", "parent", "name"], &self.edge_names[0], rows)
            })?;
        }
        self.imputed().store(folder)
    }

    fn store_draws(&self, folder: &Folder) -> Result<()> {
        let rows = (1_u32..).zip(&self.hidden.draws).flat_map(|(number, draw)| {
            let states = draw.chunks(self.columns.len()).take(self.hidden.graph.nodes()).enumerate();
            states.map(move |(node, state)| (number, node, self.hidden.graph.name(node).map(as_text), state))
        });
        folder.write(FILES[1], |out| write_results(out, &["draw", "node", "name"], self.columns, rows))
    }

    fn annotate(&self, node: usize, annotation: &mut Annotation<'_, impl io::Write>) -> io::Result<()> {
        for (cell, key) in (node * self.keys.len()..).zip(&self.keys) {
            let both = [Some(self.hidden.summaries_at(cell)), self.imputed().summaries(cell)];
            for ([mean, variance, lower, upper], endings) in both.into_iter().flatten().zip(ENDINGS) {
                annotation.numbers([key, endings[0]], &[mean])?;
                annotation.numbers([key, endings[1]], &[variance.sqrt()])?;
                annotation.numbers([key, endings[2]], &[lower, upper])?;
            }
        }
        self.edge_names[1]
            .iter()
            .zip(self.edge(node))
            .try_for_each(|(key, &number)| annotation.numbers([key, ""], &[number]))
    }
}

impl fmt::Display for Values<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (hidden, width) = (self.hidden, self.columns.len());
        let columns = self.columns.iter().flat_map(|column| [column, "sd", "2.5%", "97.5%"]);
        let rows = (0..hidden.graph.nodes()).map(|node| {
            let cells = |cell: usize| summary_cells(hidden.summaries_at(cell), hidden.graph.observed[cell]);
            let mut row = Place::new(hidden, node).cells(node);
            row.extend((node * width..(node + 1) * width).flat_map(cells));
            row.extend(self.edge(node).iter().map(|&number| text::significant(number, 3)));
            row
        });
        text::table(
            &Place::header(hidden)
                .chain(columns)
                .chain(self.edge_names[0].iter().map(String::as_str))
                .collect::<Vec<_>>(),
            rows,
        )
        .fmt(f)?;
        if hidden.edges.is_some() {
            write!(
                f,
                "\n\nThe last columns are of the edge above each node: the probability of a shift on it, or of each regime at its end, and the mean along it of what varies."
            )?;
        }
        if hidden.is_regression {
            write!(f, "\n\nEvery state, also at a tip, is without the effect of the predictors.")?;
        }
        if hidden.imputed.is_empty() { Ok(()) } else { write!(f, "\n\n{}", self.imputed()) }
    }
}
