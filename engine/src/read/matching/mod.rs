//! Pairs the rows of a table with the nodes of a tree.

mod columns;
mod index;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use super::table::is_comment;
use super::{Phylogeny, Table, nearest, rejoin};
use crate::error::{Error, Result};
use crate::text::{quote, quote_all};
use index::{Bearers, NameIndex, loose_key};

/// What the user has said of a table's columns and rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatchOptions<'a> {
    /// The column that names the rows, or those to join. If there are none, the content decides.
    pub names: &'a [usize],
    /// Columns that are known to hold values, and so no names.
    pub values: &'a [usize],
    /// Whether a row may name no node.
    pub drop_unmatched: bool,
}

/// Where the rows of a table are in a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matches {
    /// The column that has the names, or those that were joined.
    pub columns: Vec<usize>,
    /// For each row its node, unless it is left out.
    pub nodes: Vec<Option<u32>>,
    /// Whether the header names a tip that no row does, so that it is in truth the first row.
    pub header_is_a_row: bool,
}

/// For each row of `table`, the node of `tree` that it names. The names are in the first column, unless
/// another one, or genus and species together, clearly name more tips.
///
/// A name is looked up exactly; then across space and underscore, surrounding blanks and letter case;
/// and then without an Open Tree id or an image's ending. Each time tips come before inner nodes. A name
/// that fits several nodes is an error. So is one that fits none, unless `drop_unmatched` makes it
/// `None` and some other row matches. A row with no name is `None`. Several rows may name the same node.
///
/// ```
/// use rootward_engine::read::{MatchOptions, Table, TreeFile, match_rows};
///
/// let tree = TreeFile::from_text("apes.nwk", "(Homo_sapiens:6,Pan:6)Hominini;")?.tree(0)?;
/// let table = Table::from_text("apes.csv", "name,mass\nhomo sapiens,62\nHominini,40\nPongo,57\n")?;
/// let lenient = MatchOptions { drop_unmatched: true, ..MatchOptions::default() };
/// assert_eq!(match_rows(&tree, &table, lenient)?.nodes, [Some(1), Some(0), None]);
/// assert!(match_rows(&tree, &table, MatchOptions::default()).is_err());
/// # Ok::<(), rootward_engine::Error>(())
/// ```
pub fn match_rows(tree: &Phylogeny, table: &Table, options: MatchOptions) -> Result<Matches> {
    let index = NameIndex::new(tree);
    table.check_comments(&index.tip_names().filter(|name| is_comment(name.as_bytes())).collect())?;
    let naming = match options.names {
        [] => columns::choose(&index, table, options.values)?,
        given => Naming::new(&index, table, given.to_vec()),
    };
    naming.check(options.drop_unmatched)?;
    let nodes: Vec<_> = naming.found.iter().map(|found| found.map(|bearers| bearers.first)).collect();
    let header = join(naming.columns.iter().map(|&column| table.headers()[column].as_str()));
    let header_is_a_row = table.has_header()
        && !header.is_empty()
        && index.may_name_a_tip(&header)
        && index.tip(index.find(&header)).is_some_and(|tip| !nodes.contains(&Some(tip)));
    Ok(Matches { columns: naming.columns, nodes, header_is_a_row })
}

/// Whether two names differ only in blanks, underscores and letter case.
pub(crate) fn is_same_name(one: &str, other: &str) -> bool {
    loose_key(one) == loose_key(other)
}

/// The tips in a list that `option` gives, which was split at every comma.
pub(crate) fn find_tips(tree: &Phylogeny, pieces: &[String], option: &str) -> Result<Vec<usize>> {
    let index = NameIndex::new(tree);
    let find = |name: &String| {
        let tip = index.tip(index.find(name).filter(|bearers| bearers.second.is_none()));
        let message = || format!("{option}: {} names no tip, or several", quote(name));
        tip.map(|tip| tip as usize).ok_or_else(|| Error::input(message(), suggest(&index, name)))
    };
    rejoin(pieces, index.tip_names()).iter().map(find).collect()
}

/// The rows of a table, as one column or several name them.
struct Naming<'a> {
    index: &'a NameIndex<'a>,
    table: &'a Table,
    columns: Vec<usize>,
    /// For each row.
    found: Vec<Option<Bearers>>,
}

impl<'a> Naming<'a> {
    fn new(index: &'a NameIndex<'a>, table: &'a Table, columns: Vec<usize>) -> Self {
        let mut naming = Self { index, table, columns, found: Vec::new() };
        naming.found = (0..table.rows()).map(|row| index.find(&naming.name(row))).collect();
        naming
    }

    fn name(&self, row: usize) -> Cow<'a, str> {
        let table = self.table;
        match self.columns[..] {
            [column] => table.text(row, column).into(),
            _ => {
                let present = self.columns.iter().filter(|&&column| !table.is_missing(row, column));
                join(present.map(|&column| table.text(row, column))).into()
            }
        }
    }

    /// The rows that have a name, but no node.
    fn unmatched_rows(&self) -> impl Iterator<Item = usize> {
        let has_name = |row| self.columns.iter().any(|&column| !self.table.is_missing(row, column));
        (0..self.found.len()).filter(move |&row| self.found[row].is_none() && has_name(row))
    }

    fn check(&self, drop_unmatched: bool) -> Result<()> {
        for (row, found) in self.found.iter().enumerate() {
            if let &Some(Bearers { first, second: Some(second) }) = found {
                return Err(self.ambiguous(row, first, second));
            }
        }
        match self.unmatched_rows().next() {
            _ if self.found.iter().all(Option::is_none) => Err(self.nothing_matches()),
            Some(row) if !drop_unmatched => Err(self.unmatched(row)),
            _ => Ok(()),
        }
    }

    fn ambiguous(&self, row: usize, first: u32, second: u32) -> Error {
        let name = quote(&self.name(row));
        let error = |message: String, help| self.table.error_at(row, self.columns[0], message, help);
        if !self.index.is_tip[first as usize] {
            let help = "Give the node its own label in the tree, or remove the row.";
            return error(format!("{name} is the label of several inner nodes"), help);
        }
        let [first, second] = [first, second].map(|node| quote(&self.index.names[node as usize]));
        error(
            format!("{name} could be tip {first} or tip {second}"),
            "Spell the name exactly as the tree does.",
        )
    }

    fn unmatched(&self, row: usize) -> Error {
        let (table, name, unmatched) = (self.table, self.name(row), self.unmatched_rows().count());
        let mut message = format!("{} names no tip of the tree", quote(&name));
        if unmatched > 1 {
            message += &format!(" ({unmatched} of the {} rows match no tip)", table.rows());
        }
        let mut help = suggest(self.index, &name)
            + " Correct the name, or pass <<drop_unmatched>> to leave such rows out.";
        if row == 0 && !table.has_header() {
            help += " If this line is the header, begin its names with letters.";
        }
        table.error_at(row, self.columns[0], message, help)
    }

    fn nothing_matches(&self) -> Error {
        let name = self.name(0);
        let message = format!("no row names a tip of the tree; the first row's name is {}", quote(&name));
        let help =
            suggest(self.index, &name) + " Say with <<names>> which column holds them, or which to join.";
        self.table.error_at(0, self.columns[0], message, help)
    }
}

fn join<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(parts).join(" ")
}

fn suggest(index: &NameIndex, name: &str) -> String {
    let near = nearest(name, index.tip_names());
    let tips = if near.is_empty() {
        format!("The tips have names such as {}.", quote_all(index.tip_names().take(3)))
    } else {
        format!("Nearest tip names: {}.", quote_all(near.iter().copied()))
    };
    let is_plain = near.iter().chain([&name]).all(|text| text.is_ascii());
    if is_plain { tips } else { tips + " If letters look garbled, save both files as UTF-8." }
}
