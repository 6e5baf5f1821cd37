//! A tree with the history of a character, as SIMMAP 1.0 and phytools lay it out.

use std::io::{self, Write};

use crate::read::{Phylogeny, write_label, write_length};
use crate::text::distinct;

/// `states` as names that can still be told apart. Readers know no quotes within an edge, so what would
/// end a name there becomes `_`.
pub(crate) fn simmap_states(states: &[String]) -> Vec<String> {
    let is_special = |c: char| "()[]{},:;'\"".contains(c) || c.is_whitespace() || c.is_control();
    distinct(&[], states.iter().map(|state| state.replace(is_special, "_")), &[])
}

impl Phylogeny {
    /// One line of SIMMAP text. For each node, `edges` has the pieces above it in the order of time: the
    /// index of one of the `states`, and its length.
    pub fn to_simmap(&self, edges: &[Vec<(usize, f64)>], states: &[String]) -> String {
        let mut text = Vec::new();
        write_simmap(&mut text, self, edges, &simmap_states(states)).expect("a vector grows");
        String::from_utf8(text).expect("names are text")
    }
}

/// Writes one line. For each node, `edges` has the pieces above it in the order of time: one of the `states`, and its length.
pub(crate) fn write_simmap<W: Write>(
    out: &mut W,
    tree: &Phylogeny,
    edges: &[Vec<(usize, f64)>],
    states: &[String],
) -> io::Result<()> {
    // On the label of an inner node, phytools would never return.
    let is_tip = tree.is_tip();
    let label =
        |out: &mut W, node: usize| write_label(out, if is_tip[node] { &tree.names[node] } else { "" });
    tree.write_edges(out, label, |out, node| {
        // They are listed from the tip's end.
        for (place, &(state, length)) in edges[node].iter().rev().enumerate() {
            write!(out, "{}{},", if place == 0 { "{" } else { ":" }, states[state])?;
            write_length(out, length)?;
        }
        out.write_all(b"}")
    })?;
    writeln!(out)
}
