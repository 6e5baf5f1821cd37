//! Regimes as a tree file or a table has them.

use std::collections::BTreeSet;

use super::Painting;
use crate::error::{Error, Result};
use crate::families::characters::Character;
use crate::read::{Marks, Phylogeny};
use crate::text::{quote, quote_all};

/// Labels beyond this many are names of clades, or their support.
const MOST_REGIMES: usize = 32;
/// That of the edges above all labels.
const BACKGROUND: &str = "background";
const HOW: &str = "Give a SIMMAP tree, annotate nodes like [&regime=wet], or label them. \
                   For regimes that a column gives for the tips alone, use <<regimes>> without <<painted>>.";

/// For each node, the regime and the length of the pieces of its edge, in the order of time. The root has one.
type Named<'a> = Vec<Vec<(&'a str, f64)>>;

/// The names of the regimes, with the root's first, and where they are. Any `key` names their annotation; or else
/// a `character` gives those of the nodes that have a row.
pub(super) fn painted(
    tree: &Phylogeny,
    marks: &[Marks],
    key: Option<&str>,
    character: Option<&Character>,
) -> Result<(Vec<String>, Painting)> {
    if marks.iter().any(|own| !own.pieces.is_empty()) {
        return numbered(simmap(tree, marks)?);
    }
    let (key, is_tip) = (if character.is_some() { None } else { annotation(marks, key)? }, tree.is_tip());
    let own = |node: usize| match key {
        Some(key) => {
            marks[node].annotations.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
        }
        None => (character.and_then(|character| state(character, node)))
            .or(Some(tree.names[node].as_str()).filter(|label| !label.is_empty() && !is_tip[node])),
    };
    numbered(inherited(tree, own))
}

/// The same from a `character` alone, if that is known at every node.
pub(super) fn known_everywhere(character: &Character) -> Option<Result<(Vec<String>, Painting)>> {
    let is_known = (0..character.sets.len()).all(|node| state(character, node).is_some());
    is_known.then(|| numbered(inherited(&character.tree, |node| state(character, node))))
}

fn state(character: &Character, node: usize) -> Option<&str> {
    let set = character.sets[node];
    set.is_power_of_two().then(|| character.states[set.trailing_zeros() as usize].as_str())
}

/// A node's `own` regime holds on the edge above it, and below it until another does.
fn inherited<'a>(tree: &Phylogeny, own: impl Fn(usize) -> Option<&'a str>) -> Named<'a> {
    // A root without a regime has that of its children, if they agree.
    let below =
        BTreeSet::from_iter((1..tree.parents.len()).filter(|&node| tree.parents[node] == 0).map(&own));
    let shared = below.first().copied().flatten().filter(|_| below.len() == 1);
    let mut named = vec![vec![(own(0).or(shared).unwrap_or(BACKGROUND), 0.0)]];
    for node in 1..tree.parents.len() {
        named.push(vec![(own(node).unwrap_or(named[tree.parents[node] as usize][0].0), tree.lengths[node])]);
    }
    named
}

fn simmap<'a>(tree: &Phylogeny, marks: &'a [Marks]) -> Result<Named<'a>> {
    let of_edge = |node: usize| {
        let (pieces, length) = (&marks[node].pieces, tree.lengths[node]);
        if pieces.is_empty() || pieces.iter().any(|&(ref name, own)| name.is_empty() || own < -1e-8 * length)
        {
            let tip = (node..).find(|&own| tree.parents.get(own + 1) != Some(&(own as u32))).unwrap_or(node);
            let message =
                format_args!("an edge above the tip {} has no sound SIMMAP pieces", quote(&tree.names[tip]));
            return Err(Error::input(
                message,
                "Give every edge a regime and a length for each piece, as in {wet,1.5:dry,2}.",
            ));
        }
        // The edge may have been lengthened.
        let total: f64 = pieces.iter().map(|(_, own)| own.max(0.0)).sum();
        let scaled = |own: f64| {
            if total > 0.0 { own.max(0.0) * (length / total) } else { length / pieces.len() as f64 }
        };
        Ok(pieces.iter().rev().map(|(name, own)| (name.as_str(), scaled(*own))).collect())
    };
    let mut named: Named<'_> = (1..marks.len()).map(of_edge).collect::<Result<_>>()?;
    // As in phytools, the root is in the regime in which the first edge begins.
    named.insert(0, vec![(named[0][0].0, 0.0)]);
    Ok(named)
}

/// The one that is `named`, or that is called regime or state, or else the only one of words.
fn annotation<'a>(marks: &'a [Marks], named: Option<&str>) -> Result<Option<&'a str>> {
    let all = || marks.iter().flat_map(|own| &own.annotations);
    let find = |name: &str| all().map(|(key, _)| key.as_str()).find(|key| key.eq_ignore_ascii_case(name));
    if let Some(name) = named {
        let message = format_args!(
            "<<regimes>>: the table has no column {}, and the tree no such annotation",
            quote(name)
        );
        return find(name).map(Some).ok_or_else(|| Error::input(message, "Check its spelling."));
    }
    let is_word = |value: &str| value.parse::<f64>().is_err() && !value.starts_with(['{', '#']);
    let of_words =
        BTreeSet::from_iter(all().filter(|(_, value)| is_word(value)).map(|(key, _)| key.as_str()));
    match find("regime").or(find("state")) {
        None if of_words.len() > 1 => Err(Error::input(
            format_args!(
                "the tree has several annotations that could be regimes: {}",
                quote_all(of_words.into_iter().take(20))
            ),
            "Name one with <<regimes>>.",
        )),
        key => Ok(key.or(of_words.first().copied())),
    }
}

fn numbered(named: Named<'_>) -> Result<(Vec<String>, Painting)> {
    let mut names = Vec::from_iter(BTreeSet::from_iter(named.iter().flatten().map(|&(name, _)| name)));
    match names.len() {
        1 => return Err(Error::input("the tree is not painted with two or more regimes", HOW)),
        2..=MOST_REGIMES => {}
        count => {
            let message = format_args!(
                "the tree has {count} different labels, and the limit of regimes is {MOST_REGIMES}"
            );
            return Err(Error::input(
                message,
                format_args!("Remove labels that are names or support values. {HOW}"),
            ));
        }
    }
    names.sort_by_key(|&name| name != named[0][0].0);
    let number = |&(name, length): &(&str, f64)| {
        (names.iter().position(|&own| own == name).expect("it is one"), length)
    };
    let painting = Painting::new(names.len(), named[1..].iter().map(|edge| edge.iter().map(number)));
    Ok((names.into_iter().map(String::from).collect(), painting))
}
