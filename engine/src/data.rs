//! The data that a [`Spec`](crate::Spec) is about.

use std::io::{self, Write};

use csv::QuoteStyle;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::read::{Input, Phylogeny};
use crate::text::quote;
use crate::write::write_table;

/// A tree with traits, a series, or tracks.
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// One or more trees with branch lengths.
    pub tree: Option<Input>,
    /// A table whose rows name tips, or labelled inner nodes. By default it is the matrix in the tree's file.
    pub traits: Option<Input>,
    /// A table with one row for each time.
    pub series: Option<Input>,
    /// Particle tracks. Each input is a condition.
    pub tracks: Vec<Input>,
    /// For [`loglik`](crate::loglik): a table with parameter names in its header, and one point a row.
    pub at: Option<Input>,
}

/// One column of a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// NaN is a missing value.
    Numbers(Vec<f64>),
    /// Counts or indices.
    Whole(Vec<Option<usize>>),
    /// Names, categories or dates.
    Text(Vec<String>),
}

impl Column {
    /// Of simulated `values`, which may be counts.
    pub(crate) fn of_draws(values: Vec<f64>, are_counts: bool) -> Self {
        match are_counts {
            true => {
                Self::Whole(values.into_iter().map(|own| (!own.is_nan()).then_some(own as usize)).collect())
            }
            false => Self::Numbers(values),
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Number(Option<f64>),
    Whole(Option<usize>),
    Text(&'a str),
}

impl Data {
    /// Every input, with the name of its field.
    pub fn inputs(&self) -> impl Iterator<Item = (&'static str, &Input)> {
        let single =
            [("tree", &self.tree), ("traits", &self.traits), ("series", &self.series), ("at", &self.at)];
        let single = single.into_iter().filter_map(|(field, input)| Some((field, input.as_ref()?)));
        single.chain(self.tracks.iter().map(|input| ("tracks", input)))
    }

    /// The same, with every file and stream read once and for all.
    pub fn in_memory(&self) -> Self {
        let mut data = Self::default();
        self.inputs().for_each(|(field, input)| data.add(field, input.in_memory()));
        data
    }

    /// Adds `input` to the field of this name, if there is one.
    pub fn add(&mut self, field: &str, input: Input) {
        match field {
            "tree" => self.tree = Some(input),
            "traits" => self.traits = Some(input),
            "series" => self.series = Some(input),
            "at" => self.at = Some(input),
            _ => self.tracks.extend((field == "tracks").then_some(input)),
        }
    }
}

impl Column {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Whole(cells) => cells.len(),
            Self::Text(cells) => cells.len(),
        }
    }

    fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Numbers(cells) => Cell::Number(Some(cells[row]).filter(|number| !number.is_nan())),
            Self::Whole(cells) => Cell::Whole(cells[row]),
            Self::Text(cells) => Cell::Text(&cells[row]),
        }
    }
}

/// Writes `columns` of one length as CSV, with all the bits of their numbers.
pub(crate) fn write_columns(out: impl Write, columns: &[(String, Column)]) -> io::Result<()> {
    let rows = 0..columns.first().map_or(0, |(_, first)| first.len());
    let cells = |row: usize| Vec::from_iter(columns.iter().map(|(_, column)| column.cell(row)));
    // A line that began with # would be read as a comment.
    let is_marked = |text: &String| text.trim_start().starts_with('#');
    let has_marks = columns.first().is_some_and(|(name, first)| {
        is_marked(name) || matches!(first, Column::Text(cells) if cells.iter().any(is_marked))
    });
    let quoting = if has_marks { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary };
    write_table(out, columns.iter().map(|(name, _)| name.as_str()), rows.map(cells), quoting)
}

/// The same in memory, if they have one length. Errors call them `name`.
pub(crate) fn table_bytes(name: &str, columns: &[(String, Column)]) -> Result<Vec<u8>> {
    if let Some((odd, _)) = columns.iter().find(|(_, own)| own.len() != columns[0].1.len()) {
        let message = format_args!("{name}: the column {} is not as long as the first", quote(odd));
        return Err(Error::input(message, "Give every column one cell for each row."));
    }
    let mut bytes = Vec::new();
    write_columns(&mut bytes, columns).expect("memory takes any bytes");
    Ok(bytes)
}

/// Values in memory take the form of the file that would hold them. So they meet the same checks,
/// give the same bits, and can be stored with a run.
impl Input {
    /// A table of these named `columns`. Errors call it `name`.
    pub fn table(name: &str, columns: &[(String, Column)]) -> Result<Self> {
        table_bytes(name, columns).map(|bytes| Self::bytes(name, bytes))
    }

    /// A tree. Results number its nodes in preorder.
    pub fn tree(tree: &Phylogeny) -> Result<Self> {
        let is_sound = rootward_core::tree::Tree::new(&tree.parents, &tree.lengths).is_ok();
        if !is_sound || tree.names.len() != tree.parents.len() {
            return Err(Error::input(
                "the nodes of <<tree>> do not make a tree",
                "Put the root first, and each other node after its parent. Give each a name and a length that is not negative.",
            ));
        }
        Ok(Self::bytes("tree", tree.to_newick()))
    }
}
