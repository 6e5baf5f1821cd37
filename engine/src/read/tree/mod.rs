//! Tree files: Newick, NHX, SIMMAP and NEXUS, which may also hold a matrix of characters.

mod cursor;
mod extent;
mod marks;
mod matrix;
mod network;
mod newick;
mod nexus;
mod phylogeny;
mod rooting;
#[cfg(test)]
mod tests;

use super::Input;
use super::source::Source;
use crate::error::Result;
use cursor::Cursor;
use extent::Start;
pub(crate) use marks::Marks;
pub(super) use matrix::{Characters, is_nexus, read_characters};
use nexus::Translation;
pub use phylogeny::Phylogeny;
pub(crate) use phylogeny::{write_label, write_length};
pub use rooting::RootAt;

/// A file of one or more trees.
///
/// Opening it checks that every tree is complete. Names and lengths are read and checked only for the
/// trees that are asked for, so a large posterior sample opens quickly.
///
/// ```
/// use rootward_engine::read::TreeFile;
///
/// let file = TreeFile::from_text("two.nwk", "(a:1,b:1); ((a:1,b:1)95:0.5,'c d':2);")?;
/// assert_eq!(file.len(), 2);
/// let tree = file.tree(1)?;
/// assert_eq!(tree.parents, [0, 0, 1, 1, 0]);
/// assert_eq!(tree.names, ["", "95", "a", "b", "c d"]);
/// # Ok::<(), rootward_engine::Error>(())
/// ```
#[derive(Debug)]
pub struct TreeFile {
    source: Source,
    blocks: Vec<Block>,
}

/// Trees that share one table of tip names.
#[derive(Debug, Default)]
struct Block {
    translation: Translation,
    starts: Vec<Start>,
}

impl TreeFile {
    /// Reads a file or a pipe, which may be compressed with gzip. The content decides the format.
    pub fn open(path: impl Into<Input>) -> Result<Self> {
        Self::index(Source::open(path)?)
    }

    /// Reads trees from text. Errors call it `name`.
    pub fn from_text(name: &str, text: &str) -> Result<Self> {
        Self::index(Source::from_text(name, text)?)
    }

    fn index(source: Source) -> Result<Self> {
        let mut cursor = Cursor::new(&source, 0);
        let blocks = if nexus::skip_signature(&mut cursor)? {
            nexus::tree_blocks(&mut cursor)?
        } else {
            vec![Block { starts: extent::newick_starts(&mut cursor)?, ..Block::default() }]
        };
        if blocks.iter().all(|block| block.starts.is_empty()) {
            return Err(source
                .error("the file holds no tree", "Give a Newick file, or a NEXUS file with a TREES block."));
        }
        Ok(Self { source, blocks })
    }

    /// The number of trees, which is at least 1.
    #[expect(clippy::len_without_is_empty, reason = "a file without trees does not open")]
    pub fn len(&self) -> usize {
        self.blocks.iter().map(|block| block.starts.len()).sum()
    }

    /// The tree at `index`, counted from 0. Messages count from 1.
    pub fn tree(&self, index: usize) -> Result<Phylogeny> {
        self.parse(index, false)
    }

    /// The same, but an edge may be negative by more than rounding. It gets the length 0.
    pub fn tree_allowing_negative_edges(&self, index: usize) -> Result<Phylogeny> {
        self.parse(index, true)
    }

    /// Whether the file says that the tree at `index` has no root, with `[&U]` or `UTREE`.
    pub fn is_marked_unrooted(&self, index: usize) -> bool {
        self.find(index).is_ok_and(|(start, _)| start.is_marked_unrooted)
    }

    /// The characters that a NEXUS file holds beside its trees, if any.
    pub(super) fn characters(&self) -> Result<Option<Characters>> {
        read_characters(&self.source)
    }

    fn parse(&self, index: usize, allows_negative: bool) -> Result<Phylogeny> {
        let (start, translation) = self.find(index)?;
        newick::parse(Cursor::new(&self.source, start.at), translation, allows_negative, None)
    }

    /// Those of each node of the tree at `index`.
    pub(crate) fn marks(&self, index: usize) -> Result<Vec<Marks>> {
        let ((start, translation), mut spans) = (self.find(index)?, Vec::new());
        newick::parse(Cursor::new(&self.source, start.at), translation, true, Some(&mut spans))?;
        spans.sort_by_key(|&(node, _)| node);
        spans.into_iter().map(|(_, span)| Marks::read(&self.source, span)).collect()
    }

    fn find(&self, index: usize) -> Result<(Start, &Translation)> {
        let mut remaining = index;
        for block in &self.blocks {
            if let Some(&start) = block.starts.get(remaining) {
                return Ok((start, &block.translation));
            }
            remaining -= block.starts.len();
        }
        Err(self.source.error(
            format_args!("there is no tree number {}", index.saturating_add(1)),
            format_args!("Choose a tree from 1 to {}.", self.len()),
        ))
    }
}
