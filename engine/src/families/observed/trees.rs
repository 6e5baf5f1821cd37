//! The trees of a file as models get them: rooted, and with no edge too short.

use std::sync::Arc;

use super::{depth_range, depths};
use crate::error::{Error, Result};
use crate::read::{Input, Marks, Phylogeny, RootAt, TreeFile, find_tips};
use crate::spec::Spec;

#[derive(Debug)]
pub(crate) struct Trees {
    pub(crate) file: TreeFile,
    pub(crate) path: Input,
    /// Without it, an unrooted tree is refused.
    root_at: Option<RootAt>,
    min_length: Option<f64>,
    is_painted: bool,
}

/// One of them. It has the `marks` of its nodes only if it is to be painted.
pub(crate) struct MarkedTree {
    pub(crate) tree: Phylogeny,
    pub(crate) marks: Arc<[Marks]>,
}

impl From<Phylogeny> for MarkedTree {
    fn from(tree: Phylogeny) -> Self {
        Self { tree, marks: Arc::default() }
    }
}

impl Trees {
    pub(crate) fn open(input: &Input, spec: &Spec) -> Result<Self> {
        let root_at = spec.root_at.as_deref().map(|text| match text {
            "midpoint" => RootAt::Midpoint,
            "as-written" => RootAt::AsWritten,
            tips => RootAt::Above(tips.split(',').map(String::from).collect()),
        });
        let file = TreeFile::open(input.clone())?;
        Ok(Self {
            file,
            path: input.clone(),
            root_at,
            min_length: spec.min_length.map(f64::abs),
            is_painted: spec.painted,
        })
    }

    /// The tree that the user chose by its `number`, from 1.
    pub(crate) fn choose(&self, number: Option<u32>) -> Result<MarkedTree> {
        let (path, count) = (&self.path, self.file.len());
        let choose = format!("Choose one with <<tree_index>>, from 1 to {count}.");
        match number.map(|number| number as usize) {
            None if count == 1 => self.marked(0),
            None => Err(Error::input(
                format_args!(
                    "{path} holds {count} trees, and only `fit`, `sample`, `states` and `compare` pool over them"
                ),
                choose,
            )),
            Some(number) if number <= count => self.marked(number - 1),
            Some(number) => Err(Error::input(format_args!("{path} has no tree number {number}"), choose)),
        }
    }

    /// The tree at `index`, from 0.
    pub(crate) fn marked(&self, index: usize) -> Result<MarkedTree> {
        let tree = self.tree(index)?;
        Ok(MarkedTree {
            tree,
            marks: if self.is_painted { self.file.marks(index)?.into() } else { Arc::default() },
        })
    }

    /// The same without marks.
    pub(crate) fn tree(&self, index: usize) -> Result<Phylogeny> {
        let mut tree = match self.min_length {
            Some(_) => self.file.tree_allowing_negative_edges(index),
            None => self.file.tree(index),
        }?;
        if self.root_at.is_none()
            && let Some(sign) = self.sign_of_no_root(index, &tree)
        {
            return Err(Error::input(
                format_args!("{} is unrooted: {sign}", self.describe(index)),
                "Say where its root is: <<root_at midpoint>>; <<root_at TIP,TIP>> for the edge above an outgroup; \
                 or <<root_at as-written>>.",
            ));
        }
        if let Some(least) = self.min_length {
            tree.lengths[1..].iter_mut().for_each(|length| *length = length.max(least));
        }
        match &self.root_at {
            None | Some(RootAt::AsWritten) => Ok(tree),
            Some(RootAt::Midpoint) => Ok(tree.rooted_at_midpoint()),
            Some(RootAt::Above(names)) => {
                let name = self.describe(index);
                let tips = find_tips(&tree, names, "<<root_at>>").map_err(|error| error.within(&name))?;
                let message =
                    format_args!("{name} has no edge that parts the tips of <<root_at>> from others");
                tree.rooted_above(&tips)
                    .ok_or_else(|| Error::input(message, "Name all the tips on one side of the root."))
            }
        }
    }

    /// What shows that `tree`, which is the one at `index`, is unrooted.
    pub(crate) fn sign_of_no_root(&self, index: usize, tree: &Phylogeny) -> Option<&'static str> {
        if self.file.is_marked_unrooted(index) {
            return Some("the file marks it so");
        }
        let children = tree.child_counts();
        let has_the_shape = children[0] == 3 && children[1..].iter().all(|&count| count == 0 || count == 2);
        (has_the_shape && !tip_depth_range(tree).1)
            .then_some("it is binary but for three children at the root, and its tips are not level")
    }

    fn describe(&self, index: usize) -> String {
        match self.file.len() {
            1 => format!("the tree in {}", self.path),
            _ => format!("tree {} in {}", index + 1, self.path),
        }
    }
}

/// The height of a tree, and whether its tips are level.
pub(crate) fn tip_depth_range(tree: &Phylogeny) -> (f64, bool) {
    let nodes = depths(tree).into_iter().zip(tree.is_tip());
    depth_range(nodes.filter_map(|(depth, is_tip)| is_tip.then_some(depth)))
}
