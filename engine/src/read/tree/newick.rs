//! Builds one tree from its Newick text, in one pass and without recursion.

use std::collections::HashSet;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::Phylogeny;
use super::cursor::{Cursor, Stops, unwrap_lines};
use super::network::hybrid_label;
use super::nexus::Translation;
use crate::error::{Error, Result};
use crate::text::quote;

/// Blanks are not among them, since people type names with spaces and no quotes.
pub(super) const TOKEN_END: Stops = Stops::new(b"(),:;[]");

/// The share of a tree's height by which rounding may leave an edge below 0: half of a number's digits.
const ROUNDING: f64 = 1.5e-8;

/// Reads the tree whose opening parenthesis is at the cursor. Negative edges get the length 0.
/// Any `spans` receive each node, and where its label and length stand.
pub(super) fn parse<'a>(
    cursor: Cursor<'a>,
    translation: &'a Translation,
    allows_negative: bool,
    spans: Option<&'a mut Vec<(usize, Range<usize>)>>,
) -> Result<Phylogeny> {
    let (tree, tips, negative) = Default::default();
    let mut parser = Parser { cursor, translation, tree, tips, negative, spans };
    let (start, outcome) = (parser.cursor.at, parser.read_nodes());
    // A network's further colons and repeated names would be blamed on something else.
    parser.check_is_no_network(start, outcome.is_ok())?;
    outcome?;
    parser.check_tips_differ()?;
    if !allows_negative {
        parser.check_negative_edges()?;
    }
    Ok(parser.tree)
}

/// The state and the length of each piece of an edge, if it has both, from SIMMAP's `state,length:state,length`.
pub(super) fn simmap_pieces(text: &str) -> impl Iterator<Item = Option<(&str, f64)>> {
    text.split(':')
        .map(|piece| piece.rsplit_once(',').and_then(|(state, length)| Some((state, number(length.trim())?))))
}

#[inline]
fn number(text: &str) -> Option<f64> {
    text.parse().or_else(|_| unwrap_lines(text).parse()).ok()
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    translation: &'a Translation,
    tree: Phylogeny,
    tips: Vec<Tip>,
    negative: Vec<NegativeEdge>,
    spans: Option<&'a mut Vec<(usize, Range<usize>)>>,
}

struct NegativeEdge {
    node: usize,
    /// The number of tips that had been read, of which the last is the node's last.
    tips: usize,
    length: f64,
    span: Range<usize>,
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
            let mut start = self.cursor.at;
            let mut node = self.read_tip(parent)?;
            loop {
                self.read_length(node)?;
                self.note_span(node, start);
                if self.cursor.eat(b',') {
                    break;
                }
                if !self.cursor.eat(b')') {
                    return Err(self.unexpected_after(node));
                }
                (node, start) = (parent, self.cursor.at);
                parent = self.tree.parents[node] as usize;
                self.cursor.skip_trivia()?;
                self.tree.names[node] = self.cursor.label(&TOKEN_END)?.into_owned();
                if node == 0 {
                    return self.skip_root_edge().map(|()| self.note_span(0, start));
                }
            }
        }
    }

    fn note_span(&mut self, node: usize, start: usize) {
        self.spans.iter_mut().for_each(|spans| spans.push((node, start..self.cursor.at)));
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
        let (length, end) = self.take_length()?;
        match length {
            // Rounding leaves "-0.0" in some files.
            Some(length) if length >= 0.0 && length.is_finite() => self.tree.lengths[node] = length.abs(),
            Some(length) if length.is_finite() => {
                self.negative.push(NegativeEdge { node, tips: self.tips.len(), length, span: start..end });
            }
            _ => return Err(self.bad_length(node, start..end)),
        }
        self.cursor.skip_trivia()?;
        Ok(())
    }

    /// The length at the cursor if it is a number, and where its text ends.
    #[inline]
    fn take_length(&mut self) -> Result<(Option<f64>, usize)> {
        if self.cursor.peek() == Some(b'{') {
            let length = simmap_pieces(self.cursor.take_braced()?).map(|piece| Some(piece?.1)).sum();
            return Ok((length, self.cursor.at));
        }
        let (start, written) = (self.cursor.at, self.cursor.take_until(&TOKEN_END).trim_ascii_end());
        Ok((number(written), start + written.len()))
    }

    fn skip_root_edge(&mut self) -> Result<()> {
        self.cursor.skip_trivia()?;
        if self.cursor.eat(b':') {
            self.cursor.skip_trivia()?;
            self.take_length()?;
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

    /// Of the text from `start` on, which `is_whole` unless a fault has stopped the reading.
    fn check_is_no_network(&self, start: usize, is_whole: bool) -> Result<()> {
        let text = &self.cursor.source.text[start..self.cursor.at];
        let Some(label) = text.contains('#').then(|| hybrid_label(&self.tree, is_whole)).flatten() else {
            return Ok(());
        };
        let at = start + text.find(label).unwrap_or(0);
        Err(self.cursor.source.error_at(
            at..at + label.len(),
            format_args!("this is a network, not a tree: {} marks a node with two parents", quote(label)),
            "Give a tree that the network displays, such as its major tree.",
        ))
    }

    fn check_negative_edges(&self) -> Result<()> {
        if self.negative.is_empty() {
            return Ok(());
        }
        let least = -ROUNDING * self.tree.heights()[0];
        let Some(edge) = self.negative.iter().find(|edge| edge.length < least) else { return Ok(()) };
        let (source, node) = (self.cursor.source, self.describe(edge.node, &self.tips[..edge.tips]));
        Err(source.error_at(
            edge.span.clone(),
            format_args!("{node} has the negative branch length {}", quote(&source.text[edge.span.clone()])),
            "Pass <<min_length 0>> to set such lengths to 0, or estimate the tree with a method that keeps \
             them from going negative.",
        ))
    }

    #[cold]
    fn bad_length(&self, node: usize, span: Range<usize>) -> Error {
        let (problem, help) = match &self.cursor.source.text[span.clone()] {
            "" => (
                "no branch length".to_owned(),
                "Every branch needs a length, as in (a:1.5,b:2); export the tree with its branch lengths.",
            ),
            written => (
                format!("the branch length {}, which is not a finite number", quote(written)),
                "Write a number such as 0.25 or 2.5e-3, and put a name that holds \":\" in single quotes.",
            ),
        };
        let node = self.describe(node, &self.tips);
        self.cursor.source.error_at(span, format_args!("{node} has {problem}"), help)
    }

    #[cold]
    fn unexpected_after(&self, node: usize) -> Error {
        let found: String = self.cursor.source.text[self.cursor.at..].chars().take(1).collect();
        self.cursor.error(
            format_args!("unexpected {} after {}", quote(&found), self.describe(node, &self.tips)),
            "Check for a missing comma. Put a name that holds any of ( ) [ ] , : ; in single quotes, \
             and double each apostrophe within them.",
        )
    }

    /// Names a node whose last tip is the last of `tips`, by its outermost tips if it is an inner one.
    fn describe(&self, node: usize, tips: &[Tip]) -> String {
        let name = |tip: &Tip| quote(&self.tree.names[tip.node]);
        match &tips[tips.partition_point(|tip| tip.node < node)..] {
            [first, .., last] => format!("the ancestor of tips {} and {}", name(first), name(last)),
            [only] if only.node != node => format!("an ancestor of tip {}", name(only)),
            _ => format!("tip {}", quote(&self.tree.names[node])),
        }
    }
}
