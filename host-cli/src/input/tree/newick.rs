//! Builds one tree from its Newick text, in one pass and without recursion.

use std::collections::HashSet;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::Phylogeny;
use super::cursor::{Cursor, Stops, unwrap_lines};
use super::nexus::Translation;
use crate::input::error::quote;
use crate::input::{InputError, Result};

/// Blanks are not among them, since people type names with spaces and no quotes.
const TOKEN_END: Stops = Stops::new(b"(),:;[]");

/// Reads the tree whose opening parenthesis is at the cursor.
pub(super) fn parse(cursor: Cursor, translation: &Translation) -> Result<Phylogeny> {
    let tree = Phylogeny { parents: Vec::new(), lengths: Vec::new(), names: Vec::new() };
    let mut parser = Parser { cursor, translation, tree, tips: Vec::new() };
    parser.read_nodes()?;
    parser.check_tips_differ()?;
    Ok(parser.tree)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    translation: &'a Translation,
    tree: Phylogeny,
    tips: Vec<Tip>,
}

struct Tip {
    node: usize,
    label: Range<usize>,
}

impl Parser<'_> {
    fn read_nodes(&mut self) -> Result<()> {
        let mut parent = 0;
        loop {
            while self.cursor.skip_trivia()? == Some(b'(') {
                self.cursor.at += 1;
                parent = self.add_node(parent);
            }
            let mut node = self.read_tip(parent)?;
            loop {
                self.read_length(node)?;
                if self.cursor.eat(b',') {
                    break;
                }
                if !self.cursor.eat(b')') {
                    return Err(self.unexpected_after(node));
                }
                node = parent;
                parent = self.tree.parents[node] as usize;
                self.cursor.skip_trivia()?;
                self.tree.names[node] = self.cursor.label(&TOKEN_END)?.into_owned();
                if node == 0 {
                    return self.skip_root_edge();
                }
            }
        }
    }

    fn add_node(&mut self, parent: usize) -> usize {
        self.tree.parents.push(parent as u32);
        self.tree.lengths.push(0.0);
        self.tree.names.push(String::new());
        self.tree.parents.len() - 1
    }

    fn read_tip(&mut self, parent: usize) -> Result<usize> {
        let start = self.cursor.at;
        let written = self.cursor.label(&TOKEN_END)?;
        let label = start..self.cursor.at;
        let Some(name) = self.translation.name(&written) else {
            return Err(self.cursor.source.error_at(
                label,
                format_args!("tip {} is not in the file's list of taxa", quote(&written)),
                "Add it to the TRANSLATE command, or export the file again.",
            ));
        };
        if name.trim_start().is_empty() {
            let which = match self.tips.last() {
                Some(tip) => format!("the tip after {}", quote(&self.tree.names[tip.node])),
                None => "the first tip".to_owned(),
            };
            let help = "Name every tip, and remove any stray comma.";
            return Err(self.cursor.source.error_at(label, format_args!("{which} has no name"), help));
        }
        let node = self.add_node(parent);
        self.tree.names[node] = name.to_owned();
        self.tips.push(Tip { node, label });
        Ok(node)
    }

    fn read_length(&mut self, node: usize) -> Result<()> {
        if !matches!(self.cursor.skip_trivia()?, Some(b':' | b',' | b')')) {
            return Err(self.unexpected_after(node));
        }
        self.cursor.eat(b':');
        self.cursor.skip_trivia()?;
        let start = self.cursor.at;
        let written = self.cursor.take_until(&TOKEN_END).trim_ascii_end();
        match written.parse::<f64>().or_else(|_| unwrap_lines(written).parse()) {
            // Rounding leaves "-0.0" in some files.
            Ok(length) if length >= 0.0 && length.is_finite() => self.tree.lengths[node] = length.abs(),
            parsed => return Err(self.bad_length(node, start..start + written.len(), parsed.ok())),
        }
        self.cursor.skip_trivia()?;
        Ok(())
    }

    fn skip_root_edge(&mut self) -> Result<()> {
        self.cursor.skip_trivia()?;
        if self.cursor.eat(b':') {
            self.cursor.skip_trivia()?;
            self.cursor.take_until(&TOKEN_END);
        }
        match self.cursor.skip_trivia()? {
            Some(b';') | None => Ok(()),
            Some(_) => Err(self.unexpected_after(0)),
        }
    }

    fn check_tips_differ(&self) -> Result<()> {
        let mut seen = HashSet::with_capacity_and_hasher(self.tips.len(), FxBuildHasher);
        match self.tips.iter().find(|tip| !seen.insert(self.tree.names[tip.node].as_str())) {
            None => Ok(()),
            Some(tip) => Err(self.cursor.source.error_at(
                tip.label.clone(),
                format_args!("the tip name {} is used twice", quote(&self.tree.names[tip.node])),
                "Give each tip its own name. Replicates belong in the table, as rows with the same name.",
            )),
        }
    }

    #[cold]
    fn bad_length(&self, node: usize, span: Range<usize>, value: Option<f64>) -> InputError {
        let written = quote(&self.cursor.source.text[span.clone()]);
        let (problem, help) = match value {
            _ if span.is_empty() => (
                "no branch length".to_owned(),
                "Every branch needs a length, as in (a:1.5,b:2); export the tree with its branch lengths.",
            ),
            Some(length) if length < 0.0 => (
                format!("the negative branch length {written}"),
                "Set it to 0, or estimate the tree with a method that keeps lengths from going negative.",
            ),
            _ => (
                format!("the branch length {written}, which is not a finite number"),
                "Write a number such as 0.25 or 2.5e-3, and put a name that holds \":\" in single quotes.",
            ),
        };
        self.cursor.source.error_at(span, format_args!("{} has {problem}", self.describe(node)), help)
    }

    #[cold]
    fn unexpected_after(&self, node: usize) -> InputError {
        let found: String = self.cursor.source.text[self.cursor.at..].chars().take(1).collect();
        self.cursor.error(
            format_args!("unexpected {} after {}", quote(&found), self.describe(node)),
            "Check for a missing comma. Put a name that holds any of ( ) [ ] , : ; in single quotes, \
             and double each apostrophe within them.",
        )
    }

    /// Names a node that has just been read, by its outermost tips if it is an inner one.
    fn describe(&self, node: usize) -> String {
        let name = |tip: &Tip| quote(&self.tree.names[tip.node]);
        match &self.tips[self.tips.partition_point(|tip| tip.node < node)..] {
            [first, .., last] => format!("the ancestor of tips {} and {}", name(first), name(last)),
            [only] if only.node != node => format!("an ancestor of tip {}", name(only)),
            _ => format!("tip {}", quote(&self.tree.names[node])),
        }
    }
}
