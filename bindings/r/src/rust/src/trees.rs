//! The trees of ape and phytools, as Newick or SIMMAP text with all the bits of their lengths.

use rootward_engine::{Error, Phylogeny};
use savvy::{IntegerSexp, ListSexp, Sexp};

use crate::Result;
use crate::from_r::{numbers, part, texts};

/// One line for each of the `trees`.
pub(crate) fn text(trees: &ListSexp) -> Result<String> {
    trees.values_iter().map(|tree| line(&tree.try_into()?)).collect()
}

/// The `tree` has the `labels` of its nodes; the nodes that each edge leads `from` and `to`, counted from 1,
/// and their `lengths`; and perhaps their `maps`.
fn line(tree: &ListSexp) -> Result<String> {
    let ends = |name| -> savvy::Result<Vec<usize>> {
        let nodes = IntegerSexp::try_from(part(tree, name)?)?;
        Ok(nodes.iter().map(|&node| (node as usize).wrapping_sub(1)).collect())
    };
    let (labels, lengths) = (texts(part(tree, "labels")?)?, numbers(part(tree, "lengths")?)?);
    let unsound = || {
        Error::input("the edges of <<tree>> do not make a tree", "Look at it with `ape::checkValidPhylo`.")
    };
    let is_whole = lengths.len() + 1 == labels.len();
    let order =
        preorder(&ends("from")?, &ends("to")?, labels.len()).filter(|_| is_whole).ok_or_else(unsound)?;
    let phylogeny = Phylogeny {
        parents: order.iter().map(|own| own.parent).collect(),
        lengths: order.iter().map(|own| own.edge.map_or(0.0, |edge| lengths[edge])).collect(),
        names: order.iter().map(|own| labels[own.node].clone()).collect(),
    };
    let Some(maps) = tree.get("maps") else { return Ok(phylogeny.to_newick() + "\n") };
    let (maps, mut states) = (ListSexp::try_from(maps)?, Vec::new());
    let mut of_node = |own: &Visit| match own.edge {
        Some(edge) => pieces(maps.get_by_index(edge).ok_or_else(unsound)?, &mut states),
        None => Ok(Vec::new()),
    };
    let edges = order.iter().map(&mut of_node).collect::<Result<Vec<_>>>()?;
    Ok(phylogeny.to_simmap(&edges, &states))
}

/// Those of one edge, whose `map` has their lengths under the names of their states. Adds new ones to `states`.
fn pieces(map: Sexp, states: &mut Vec<String>) -> Result<Vec<(usize, f64)>> {
    let names = map
        .get_names()
        .filter(|names| !names.is_empty())
        .ok_or_else(|| Error::input("an edge of <<tree>> has no state in its map", "Paint every edge."))?;
    let index = |name: &str| {
        states.iter().position(|own| own == name).unwrap_or_else(|| {
            states.push(name.into());
            states.len() - 1
        })
    };
    Ok(names.into_iter().map(index).zip(numbers(map)?).collect())
}

struct Visit {
    node: usize,
    /// The one above it.
    edge: Option<usize>,
    /// Its place in the order.
    parent: u32,
}

/// Children come in the order of their edges. `None` unless the edges join all `nodes` into one tree.
fn preorder(from: &[usize], to: &[usize], nodes: usize) -> Option<Vec<Visit>> {
    let (mut below, mut has_parent) = (vec![Vec::new(); nodes], vec![false; nodes]);
    for (edge, (&parent, &child)) in from.iter().zip(to).enumerate() {
        below.get_mut(parent)?.push(edge);
        (!std::mem::replace(has_parent.get_mut(child)?, true)).then_some(())?;
    }
    let root = has_parent.iter().position(|&own| !own)?;
    let (mut order, mut waiting) = (Vec::new(), vec![Visit { node: root, edge: None, parent: 0 }]);
    while let Some(visit) = waiting.pop() {
        let parent = order.len() as u32;
        waiting.extend(below[visit.node].iter().rev().map(|&edge| Visit {
            node: to[edge],
            edge: Some(edge),
            parent,
        }));
        order.push(visit);
    }
    (order.len() == nodes).then_some(order)
}
