//! A tree, thinned to what can be seen, and its picture.

use super::axis::Axis;
use super::plot::{LETTER, Plot, Point, label};
use super::sentence_if;
use crate::families::observed::{depths, tip_depth_range};
use crate::inference::analysis::spaced;
use crate::read::Phylogeny;

const MOST_TIPS: usize = 800;
const MOST_LABELLED: usize = 150;
/// The most nodes with a mark of their own, where tips have no labels.
const MOST_MARKED: usize = 60;

/// The tree that evenly spaced tips span, in preorder.
pub(super) struct Outline<'a> {
    tree: &'a Phylogeny,
    pub(super) nodes: Vec<Drawn>,
    /// The tips that are drawn, and all.
    tips: [usize; 2],
}

#[derive(Clone, Copy)]
pub(super) struct Drawn {
    /// In the whole tree.
    pub(super) node: usize,
    /// Among those that are drawn.
    pub(super) parent: usize,
    pub(super) is_tip: bool,
    pub(super) depth: f64,
    /// The tips that are drawn below it.
    below: usize,
    /// From 0 at the bottom to 1.
    height: f64,
}

impl Drawn {
    /// Its place in the picture.
    pub(super) fn point(&self) -> Point {
        [self.depth, self.height]
    }
}

impl<'a> Outline<'a> {
    pub(super) fn new(tree: &'a Phylogeny) -> Self {
        let (is_tip, depths, count) = (tree.is_tip(), depths(tree), tree.parents.len());
        let tips: Vec<usize> = (0..count).filter(|&node| is_tip[node]).collect();
        let shown = tips.len().min(MOST_TIPS);
        // The children of each node that lead to a tip that is shown. Such a tip counts as a fork.
        let mut branches = vec![0_u32; count];
        spaced(tips.len(), shown).for_each(|tip| branches[tips[tip]] = 2);
        (1..count).rev().for_each(|node| branches[tree.parents[node] as usize] += branches[node].min(1));

        let (mut nodes, mut nearest, mut rank) = (Vec::<Drawn>::new(), vec![0; count], 0.5);
        for node in 0..count {
            nearest[node] = nearest[tree.parents[node] as usize];
            if node == 0 || branches[node] > 1 || count <= 2 * MOST_TIPS && branches[node] > 0 {
                let (parent, is_tip, depth) = (nearest[node], is_tip[node], depths[node]);
                let height = 1.0 - rank / (shown + 1) as f64;
                nodes.push(Drawn { node, parent, is_tip, depth, below: is_tip.into(), height });
                (nearest[node], rank) = (nodes.len() - 1, rank + f64::from(is_tip));
            }
        }
        let mut spans = vec![[1.0_f64, 0.0]; nodes.len()];
        for (place, own) in nodes.iter_mut().enumerate().rev() {
            own.height = if own.is_tip { own.height } else { (spans[place][0] + spans[place][1]) / 2.0 };
            spans[own.parent] = [spans[own.parent][0].min(own.height), spans[own.parent][1].max(own.height)];
        }
        for place in (1..nodes.len()).rev() {
            let Drawn { parent, below, .. } = nodes[place];
            nodes[parent].below += below;
        }
        Self { tree, nodes, tips: [shown, tips.len()] }
    }

    /// Says so if tips are left out.
    pub(super) fn remark(&self) -> String {
        let [shown, all] = self.tips;
        sentence_if(shown < all, format!("It shows {shown} of the {all} tips, evenly spaced along the tree."))
    }

    fn is_labelled(&self) -> bool {
        self.tips[0] <= MOST_LABELLED
    }

    /// The nodes for which `mark` has something; on a large tree, only those of the largest clades.
    pub(super) fn marked<M>(&self, mark: impl Fn(&Drawn) -> Option<M>) -> Vec<(Drawn, M)> {
        let mut marked: Vec<_> = self.nodes.iter().filter_map(|own| Some((*own, mark(own)?))).collect();
        marked.sort_by_key(|(own, _)| std::cmp::Reverse(own.below));
        marked.truncate(if self.is_labelled() { 2 * MOST_LABELLED } else { MOST_MARKED });
        marked
    }

    /// Says so if tips are left out, and if nodes go without their mark.
    pub(super) fn remark_on_marks(&self) -> String {
        let remark = format!("At most {MOST_MARKED} nodes are marked, those of the largest clades.");
        self.remark() + &sentence_if(!self.is_labelled(), remark)
    }

    /// Straight edges, with each node at its `point`.
    pub(super) fn edges(&self, point: impl Fn(&Drawn) -> Point) -> impl Iterator<Item = [Point; 2]> {
        self.nodes.iter().map(move |own| [point(&self.nodes[own.parent]), point(own)])
    }

    /// Of a mark on a node.
    pub(super) fn radius(&self) -> f64 {
        if self.is_labelled() { 5.0 } else { 6.0 }
    }

    /// Only where the tips are level is there surely a present.
    pub(super) fn time_axis(&self) -> Axis {
        match tip_depth_range(self.tree) {
            (height, true) => Axis::before(height),
            _ => Axis::linear("distance from the root", self.nodes.iter().map(|own| own.depth)),
        }
    }

    /// `shade` gives each node of the whole tree one of the `colours`.
    pub(super) fn picture(&self, title: &str, colours: &[String], shade: impl Fn(usize) -> usize) -> Plot {
        self.picture_in_pieces(title, colours, shade, |_| &[])
    }

    /// The same, where the edge above a node may have `pieces` in the order of time, each with a shade and a length.
    pub(super) fn picture_in_pieces<'p>(
        &self,
        title: &str,
        colours: &[String],
        shade: impl Fn(usize) -> usize,
        pieces: impl Fn(usize) -> &'p [(usize, f64)],
    ) -> Plot {
        let (tips, is_labelled) = (self.tips[0] as f64, self.is_labelled());
        let x = self.time_axis();
        let mut plot =
            Plot::new(title, x, None, [600.0, if is_labelled { (11.0 * tips).max(120.0) } else { 960.0 }]);
        let mut edges = vec![Vec::new(); colours.len()];
        for own in &self.nodes[1..] {
            let parent = &self.nodes[own.parent];
            let corner = [parent.depth, own.height];
            edges[shade(parent.node)].push([parent.point(), corner]);
            let (mut node, mut end) = (own.node, own.depth);
            while node != parent.node && !pieces(node).is_empty() {
                for &(shade, length) in pieces(node).iter().rev() {
                    edges[shade].push([[end - length, own.height], [end, own.height]]);
                    end -= length;
                }
                node = self.tree.parents[node] as usize;
            }
            if node == own.node {
                edges[shade(node)].push([corner, own.point()]);
            }
        }
        let width = if is_labelled { 2.5 } else { (800.0 / tips).min(2.5) };
        for (edges, colour) in edges.into_iter().zip(colours).filter(|(edges, _)| !edges.is_empty()) {
            plot.lines(edges, colour, (10.0 * width).round() / 10.0, 1.0);
        }
        for tip in self.nodes.iter().filter(|own| own.is_tip && is_labelled) {
            let name = label(&self.tree.names[tip.node], 36);
            plot.margin = plot.margin.max((LETTER * name.chars().count() as f64).ceil());
            plot.text(tip.point(), &name);
        }
        plot
    }
}
