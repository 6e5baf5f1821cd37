//! A tree as a file gives it.

use std::fmt::Write;

/// A rooted tree with branch lengths. Its nodes are in the file's preorder, so node 0 is the root.
///
/// The three vectors have one entry for each node.
///
/// ```
/// use rootward::input::Phylogeny;
///
/// let tree = Phylogeny {
///     parents: vec![0, 0, 0],
///     lengths: vec![0.0, 0.5, 2.0],
///     names: vec!["".into(), "Pan".into(), "Homo sapiens".into()],
/// };
/// assert_eq!((tree.tips(), tree.total_length()), (2, 2.5));
/// assert_eq!(tree.to_newick(), "(Pan:0.5,'Homo sapiens':2);");
/// ```
#[derive(Debug, Clone, PartialEq)]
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
        let mut is_tip = vec![true; self.parents.len()];
        for &parent in self.parents.iter().skip(1) {
            is_tip[parent as usize] = false;
        }
        is_tip
    }

    /// The number of tips.
    pub fn tips(&self) -> usize {
        self.is_tip().into_iter().filter(|&is_tip| is_tip).count()
    }

    /// The sum of the branch lengths.
    pub fn total_length(&self) -> f64 {
        self.lengths.iter().sum()
    }

    /// Newick text, without a line end, that reads back to the same names and the same bits.
    ///
    /// The nodes need not be in preorder, as long as each parent comes before its children.
    pub fn to_newick(&self) -> String {
        // The root is no one's child or sibling, so 0 stands for none.
        let nodes = self.parents.len();
        let (mut first_child, mut next_sibling) = (vec![0; nodes], vec![0; nodes]);
        for node in (1..nodes).rev() {
            next_sibling[node] = std::mem::replace(&mut first_child[self.parents[node] as usize], node);
        }

        let mut text = String::new();
        let mut node = 0;
        while node < nodes {
            let child = std::mem::take(&mut first_child[node]);
            if child != 0 {
                text.push('(');
                node = child;
                continue;
            }
            push_label(&mut text, &self.names[node]);
            if node == 0 {
                break;
            }
            push_length(&mut text, self.lengths[node]);
            let (mark, next) = match next_sibling[node] {
                0 => (')', self.parents[node] as usize),
                sibling => (',', sibling),
            };
            text.push(mark);
            node = next;
        }
        text + ";"
    }
}

fn push_label(text: &mut String, label: &str) {
    let is_special =
        |c: char| c.is_whitespace() || matches!(c, '(' | ')' | '[' | ']' | ',' | ':' | ';' | '\'' | '"');
    if label.contains(is_special) {
        text.extend(["'", &label.replace('\'', "''"), "'"]);
    } else {
        text.push_str(label);
    }
}

fn push_length(text: &mut String, length: f64) {
    let is_plain = length == 0.0 || (1e-5..1e16).contains(&length);
    // Writing to a string cannot fail.
    let _ = if is_plain { write!(text, ":{length}") } else { write!(text, ":{length:e}") };
}
