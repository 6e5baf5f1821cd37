//! Several trees of the same tips, and the clades that they share.

use std::ops::Range;

use rayon::prelude::*;
use rootward_core::math::Real;
use rootward_core::random::{Purpose, Stream};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::observed::{MarkedTree, Trees};
use crate::read::Phylogeny;
use crate::spec::Spec;
use crate::text::quote;

/// The sum of a random number for each tip below a node.
type Clade = u128;

#[derive(Debug)]
pub(crate) struct Forest {
    source: Trees,
    /// The indices of the trees that are pooled.
    pub(crate) trees: Range<usize>,
    /// The index of the tree whose clades have the greatest product of frequencies.
    pub(crate) reference: usize,
    /// For each of its nodes, the share of the trees that have that clade.
    pub(crate) support: Vec<f64>,
    reference_nodes: FxHashMap<Clade, usize>,
    tips: FxHashMap<String, Clade>,
}

impl Forest {
    pub(super) fn survey(source: Trees, spec: &Spec) -> Result<Self> {
        let Trees { file, path, .. } = &source;
        let trees = skipped(spec, file.len())?..file.len();
        if trees.is_empty() {
            let message = format_args!("<<skip_trees>> leaves none of the {} trees of {path}", file.len());
            return Err(Error::input(message, "Skip fewer."));
        }
        let (first, mut stream) = (source.tree(trees.start)?, Stream::new(0, 0, Purpose::Topology));
        let mut random = || (0..4).fold(0, |sum: Clade, _| sum << 32 | Clade::from(stream.index(u32::MAX)));
        let tips = first.names.iter().zip(first.is_tip()).filter(|&(_, is_tip)| is_tip);
        let mut forest = Self {
            tips: tips.map(|(name, _)| (name.clone(), random())).collect(),
            source,
            trees,
            reference: 0,
            support: Vec::new(),
            reference_nodes: FxHashMap::default(),
        };
        forest.choose_reference()?;
        Ok(forest)
    }

    pub(super) fn tree(&self, index: usize) -> Result<MarkedTree> {
        self.source.marked(index)
    }

    /// The results of `work` on each tree with its index, in their order.
    pub(super) fn map<R: Send>(
        &self,
        context: &Context<'_>,
        work: impl Fn(usize, MarkedTree) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let progress = context.meter(self.trees.len());
        let of_tree = |index: usize| {
            let result = work(index, self.tree(index)?).map_err(|failure| on_tree(failure, index))?;
            progress.advance(1, None).map(|()| result)
        };
        // All are gathered first, so that the error does not depend on the threads.
        self.trees.clone().into_par_iter().map(of_tree).collect::<Vec<_>>().into_iter().collect()
    }

    /// Why a result over all trees has not converged, from the `shortfalls` of each.
    pub(super) fn shortfall<'s>(&self, shortfalls: impl Iterator<Item = Option<&'s str>>) -> Option<String> {
        let mut unsettled =
            self.trees.clone().zip(shortfalls).filter_map(|(index, why)| Some((index + 1, why?)));
        let ((first, why), all) = (unsettled.next()?, self.trees.len());
        Some(format!(
            "{why} That holds for {} of the {all} trees, from tree {first} on.",
            1 + unsettled.count()
        ))
    }

    /// For each node of the reference, the node of `tree` that has the same tips below it.
    pub(crate) fn counterparts(&self, tree: &Phylogeny, index: usize) -> Result<Vec<Option<usize>>> {
        let mut counterparts = vec![None; self.support.len()];
        for (node, clade) in self.clades(tree, index)?.iter().enumerate() {
            self.reference_nodes.get(clade).into_iter().for_each(|&own| counterparts[own] = Some(node));
        }
        Ok(counterparts)
    }

    fn choose_reference(&mut self) -> Result<()> {
        let of_tree = |index: usize| self.clades(&self.source.tree(index)?, index);
        let all: Vec<_> = self.trees.clone().into_par_iter().map(of_tree).collect();
        let (all, mut counts) =
            (all.into_iter().collect::<Result<Vec<_>>>()?, FxHashMap::<Clade, u32>::default());
        all.iter().flatten().for_each(|&clade| *counts.entry(clade).or_default() += 1);
        let share = |clade: &Clade| f64::from(counts[clade]) / all.len() as f64;
        let scores: Vec<f64> =
            all.par_iter().map(|clades| clades.iter().map(share).map(Real::ln).sum()).collect();
        let best =
            (0..all.len()).rev().max_by(|&one, &other| scores[one].total_cmp(&scores[other])).unwrap_or(0);
        (self.reference, self.support) = (self.trees.start + best, all[best].iter().map(share).collect());
        self.reference_nodes = all[best].iter().copied().zip(0..).collect();
        Ok(())
    }

    /// Of each node. The nodes of a chain without forks are told apart by their place in it.
    fn clades(&self, tree: &Phylogeny, index: usize) -> Result<Vec<Clade>> {
        let (is_tip, nodes) = (tree.is_tip(), tree.parents.len());
        let (mut clades, mut above_fork) = (vec![0; nodes], vec![0; nodes]);
        for node in (0..nodes).rev() {
            if is_tip[node] {
                let name = &tree.names[node];
                clades[node] =
                    *self.tips.get(name).ok_or_else(|| self.other_tips(index, "has a new", name))?;
            }
            let parent = tree.parents[node] as usize;
            if node > 0 {
                above_fork[parent] = if clades[parent] == 0 { above_fork[node] + 1 } else { 0 };
                clades[parent] = Clade::wrapping_add(clades[parent], clades[node]);
            }
        }
        if tree.tips() < self.tips.len() {
            let own: rustc_hash::FxHashSet<_> =
                (0..nodes).filter(|&node| is_tip[node]).map(|node| &tree.names[node]).collect();
            let lacking = self.tips.keys().filter(|name| !own.contains(name)).min();
            return Err(self.other_tips(index, "lacks the", lacking.map_or("", String::as_str)));
        }
        Ok(clades.into_iter().zip(above_fork).map(|(clade, place)| clade.wrapping_add(place)).collect())
    }

    fn other_tips(&self, index: usize, difference: &str, name: &str) -> Error {
        let (path, number, first) = (&self.source.path, index + 1, self.trees.start + 1);
        Error::input(
            format_args!("{path}: tree {number} {difference} tip {}, unlike tree {first}", quote(name)),
            "Trees are pooled only if they have the same tips. Prune them to those, or choose one with <<tree_index>>.",
        )
    }
}

pub(super) fn on_tree(failure: Error, index: usize) -> Error {
    failure.within(format_args!("on tree {}", index + 1))
}

/// How many of so many `trees` are left out at the start of their file.
pub(super) fn skipped(spec: &Spec, trees: usize) -> Result<usize> {
    let text = spec.skip_trees.as_deref().unwrap_or("0");
    let of_share = |share: &str| {
        let share: f64 = share.parse().ok()?;
        (0.0..100.0).contains(&share).then_some((share * trees as f64 / 100.0) as usize)
    };
    text.strip_suffix('%').map_or_else(|| text.parse().ok(), of_share).ok_or_else(|| {
        Error::input(
            format_args!("<<skip_trees>> cannot be {}", quote(text)),
            "Give a whole number, or a share below 100%.",
        )
    })
}
