//! A tree as a file gives it.

use std::io::{self, Write};

/// A rooted tree with branch lengths. Its nodes are in the file's preorder, so node 0 is the root.
///
/// The three vectors have one entry for each node.
///
/// ```
/// use rootward_engine::read::Phylogeny;
///
/// let tree = Phylogeny {
///     parents: vec![0, 0, 0],
///     lengths: vec![0.0, 0.5, 2.0],
///     names: vec!["".into(), "Pan".into(), "Homo sapiens".into()],
/// };
/// assert_eq!((tree.tips(), tree.total_length()), (2, 2.5));
/// assert_eq!(tree.to_newick(), "(Pan:0.5,'Homo sapiens':2);");
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Phylogeny {
    /// Each node's parent, which comes before it. The root is its own parent.
    pub parents: Vec<u32>,
    /// The length of the edge above each node; 0 for the root.
    pub lengths: Vec<f64>,
    /// Labels without their quotes; empty where a node has none.
    pub names: Vec<String>,
}

impl Phylogeny {
    /// For each node, whether it has no children.
    pub fn is_tip(&self) -> Vec<bool> {
        self.child_counts().into_iter().map(|children| children == 0).collect()
    }

    /// The number of tips.
    pub fn tips(&self) -> usize {
        self.is_tip().into_iter().filter(|&is_tip| is_tip).count()
    }

    /// The sum of the branch lengths.
    pub fn total_length(&self) -> f64 {
        self.lengths.iter().sum()
    }

    /// The number of children of each node.
    pub fn child_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.parents.len()];
        self.parents.iter().skip(1).for_each(|&parent| counts[parent as usize] += 1);
        counts
    }

    /// The distance from each node to the farthest tip below it.
    pub(super) fn heights(&self) -> Vec<f64> {
        let mut heights = vec![0.0_f64; self.parents.len()];
        for node in (1..heights.len()).rev() {
            let parent = self.parents[node] as usize;
            heights[parent] = heights[parent].max(heights[node] + self.lengths[node]);
        }
        heights
    }

    /// Newick text, without a line end, that reads back to the same names and the same bits.
    ///
    /// The nodes need not be in preorder, as long as each parent comes before its children.
    pub fn to_newick(&self) -> String {
        let mut text = Vec::new();
        self.write_newick(&mut text, |out, node| write_label(out, &self.names[node]))
            .expect("a vector grows");
        String::from_utf8(text).expect("names are text")
    }

    /// The same, with whatever `label` writes for each node.
    pub(crate) fn write_newick<W: Write>(
        &self,
        out: &mut W,
        label: impl FnMut(&mut W, usize) -> io::Result<()>,
    ) -> io::Result<()> {
        self.write_edges(out, label, |out, node| write_length(out, self.lengths[node]))
    }

    /// The same, with whatever `edge` writes after the colon of each node but the root.
    pub(crate) fn write_edges<W: Write>(
        &self,
        out: &mut W,
        mut label: impl FnMut(&mut W, usize) -> io::Result<()>,
        mut edge: impl FnMut(&mut W, usize) -> io::Result<()>,
    ) -> io::Result<()> {
        // The root is no one's child or sibling, so 0 stands for none.
        let nodes = self.parents.len();
        let (mut first_child, mut next_sibling) = (vec![0; nodes], vec![0; nodes]);
        for node in (1..nodes).rev() {
            next_sibling[node] = std::mem::replace(&mut first_child[self.parents[node] as usize], node);
        }

        let mut node = 0;
        while node < nodes {
            let child = std::mem::take(&mut first_child[node]);
            if child != 0 {
                out.write_all(b"(")?;
                node = child;
                continue;
            }
            label(out, node)?;
            if node == 0 {
                break;
            }
            out.write_all(b":")?;
            edge(out, node)?;
            let (mark, next) = match next_sibling[node] {
                0 => (b")", self.parents[node] as usize),
                sibling => (b",", sibling),
            };
            out.write_all(mark)?;
            node = next;
        }
        out.write_all(b";")
    }
}

pub(crate) fn write_label(out: &mut impl Write, label: &str) -> io::Result<()> {
    let is_special =
        |c: char| c.is_whitespace() || matches!(c, '(' | ')' | '[' | ']' | ',' | ':' | ';' | '\'' | '"');
    match label.contains(is_special) {
        true => write!(out, "'{}'", label.replace('\'', "''")),
        false => out.write_all(label.as_bytes()),
    }
}

pub(crate) fn write_length(out: &mut impl Write, length: f64) -> io::Result<()> {
    let is_plain = length == 0.0 || (1e-5..1e16).contains(&length);
    if is_plain { write!(out, "{length}") } else { write!(out, "{length:e}") }
}
