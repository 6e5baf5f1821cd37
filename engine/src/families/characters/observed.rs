//! A tree and the states of one character on it, or the joint states of two.

use std::collections::BTreeSet;
use std::sync::Arc;

use rootward_core::model::character::CharacterModel;

use super::pair::{given_states, is_pair};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::observed::{Placed, Roles, topology};
use crate::families::{MOST_BEGINNING, Setup};
use crate::read::{Phylogeny, Table, is_same_name, nearest};
use crate::text::{quote, quote_all};

/// What stands between the states that a cell may be.
const SEPARATORS: [char; 3] = ['/', '|', '&'];

#[derive(Clone, Debug)]
pub(crate) struct Character {
    pub(crate) tree: Arc<Phylogeny>,
    pub(crate) is_series: bool,
    /// The time at the root.
    pub(crate) start: f64,
    /// The name of its column, or those of two.
    pub(crate) names: Vec<String>,
    /// The states of each column, in byte order.
    pub(super) alphabets: Vec<Vec<String>>,
    /// Those of the one column, or all pairs.
    pub(crate) states: Vec<String>,
    /// For each node, a bit for every state that it may be.
    pub(crate) sets: Vec<u64>,
}

impl Character {
    /// A tree with no data.
    pub(crate) fn nothing(
        tree: Arc<Phylogeny>,
        is_series: bool,
        name: String,
        states: &[impl AsRef<str>],
    ) -> Result<Self> {
        let states = BTreeSet::from_iter(states.iter().map(|state| state.as_ref().trim().to_owned()));
        let most = CharacterModel::MOST_STATES;
        if !(2..=most).contains(&states.len()) {
            let help = if states.len() < 2 {
                "Name all of them with <<states>>, as in <<states>> a,b."
            } else {
                "Merge some, or use a model of continuous traits such as bm."
            };
            let message =
                format!("a character takes 2 to {most} states, and {} has {}", quote(&name), states.len());
            return Err(Error::input(message, help));
        }
        let sets = vec![u64::MAX >> (64 - states.len()); tree.parents.len()];
        let states = Vec::from_iter(states);
        Ok(Self {
            tree,
            is_series,
            start: 0.0,
            names: vec![name],
            alphabets: vec![states.clone()],
            states,
            sets,
        })
    }

    /// The columns that `context` name: one or a pair, unless `each` is modelled alone.
    pub(crate) fn roles(placed: &Placed, context: &Context<'_>) -> Result<Roles> {
        let (Placed { table, keys, .. }, each) = (placed, context.each);
        if context.se.len() + context.predictors.len() + context.log.len() > 0 {
            return Err(Error::input(
                "mk takes no standard errors, predictors or logarithms",
                "Leave out <<se>>, <<predictors>> and <<log>>.",
            ));
        }
        let is_other = |column: &usize| !keys.contains(column) && !table.headers()[*column].is_empty();
        let others: Vec<usize> = (0..table.headers().len()).filter(is_other).collect();
        let is_pair = is_pair(context)?;
        Ok(Roles::of_traits(match &context.columns[..] {
            [all] if each && all == "all" => others,
            names if each => table.columns(names)?,
            names => choose_columns(placed, names, &others, is_pair)?,
        }))
    }

    pub(crate) fn read(setup @ Setup { roles, context, .. }: Setup<'_>) -> Result<Self> {
        let columns = roles.traits.iter().zip(given_states(&context.states, roles.traits.len())?);
        Self::joint(
            columns.map(|(&column, given)| Self::read_column(setup, column, given)).collect::<Result<_>>()?,
        )
    }

    /// The states are those `given`, which may include one such as NA, or else those that the cells show.
    fn read_column(
        Setup { dataset, context, .. }: Setup<'_>,
        column: usize,
        given: &[String],
    ) -> Result<Self> {
        let is_series = context.is_series();
        let placed @ Placed { tree, table, start, .. } = dataset.placed();
        let (nodes, rows) = placed.in_order(context);
        let cells = || nodes.iter().zip(&rows).filter(|(_, row)| has_state(table, **row, column, given));
        let states = match given {
            [] => shown_states(&cells().map(|(_, &row)| table.text(row, column)).collect()),
            _ => given.iter().map(String::as_str).collect(),
        };
        let mut character = Self::nothing(tree.clone(), is_series, table.headers()[column].clone(), &states)?;
        character.start = *start;
        for (&node, &row) in cells() {
            character.sets[node as usize] &= set(&character.states, table, row, column)?;
            if character.sets[node as usize] == 0 {
                let message =
                    format!("an earlier row gives {} another state", quote(&tree.names[node as usize]));
                let help = "Keep one row. If it may be either state, write them like a/b.";
                return Err(table.error_at(row, column, message, help));
            }
        }
        character.check_twins()?;
        Ok(character)
    }

    /// The nodes of which something is known.
    pub(crate) fn observed(&self) -> impl Iterator<Item = usize> {
        (0..self.sets.len()).filter(|&node| (self.sets[node].count_ones() as usize) < self.states.len())
    }

    /// The first times of a series, until so many have `values`. Also returns whether there are as many.
    pub(super) fn beginning(&self, values: usize) -> (Self, bool) {
        let last = self.observed().nth(values - 1);
        let count = last.map_or(self.sets.len(), |last| last + 1).min(MOST_BEGINNING);
        let Phylogeny { parents, lengths, names } = &*self.tree;
        let tree = Phylogeny {
            parents: parents[..count].into(),
            lengths: lengths[..count].into(),
            names: names[..count].into(),
        };
        let (names, alphabets, states) = (self.names.clone(), self.alphabets.clone(), self.states.clone());
        (
            Self { tree: tree.into(), sets: self.sets[..count].into(), names, alphabets, states, ..*self },
            last.is_some() || count == MOST_BEGINNING,
        )
    }

    /// About the fewest jumps that explain the data, by Fitch's rule.
    pub(crate) fn changes(&self) -> usize {
        let mut changes = 0;
        let join = |parent: &mut u64, child: &u64, _| {
            changes += usize::from(*parent & child == 0);
            *parent = if *parent & child == 0 { *parent | child } else { *parent & child };
        };
        topology(&self.tree).up(&mut self.sets.clone(), join).expect("one a node");
        changes
    }

    /// Refuses different states with no distance between them.
    fn check_twins(&self) -> Result<()> {
        let (mut places, mut clash): (Vec<_>, _) = (self.sets.iter().copied().zip(0_usize..).collect(), None);
        let join = |parent: &mut (u64, usize), child: &(u64, usize), edge: rootward_core::tree::Edge<f64>| {
            match parent.0 & child.0 {
                _ if edge.length > 0.0 => {}
                0 => clash = Some([parent.1, child.1]),
                shared if shared != parent.0 => *parent = (shared, child.1),
                _ => {}
            }
        };
        topology(&self.tree).up(&mut places, join).expect("one a node");
        let Some(nodes) = clash else { return Ok(()) };
        let [one, other] = nodes.map(|node| quote(&self.tree.names[node]));
        Err(Error::input(
            format!("{one} and {other} are at distance 0 in the tree, so they cannot be in different states"),
            "Lengthen an edge between them, as <<min_length>> does, or leave one of them out.",
        ))
    }
}

/// Those of the `states` that a cell may be.
pub(super) fn set(states: &[String], table: &Table, row: usize, column: usize) -> Result<u64> {
    let bit = |name: &str| {
        states.binary_search_by(|state| state.as_str().cmp(name)).ok().map(|state| 1_u64 << state)
    };
    let unknown = |part: &str| {
        let near = nearest(part, states.iter().map(String::as_str));
        let guess = near.first().map_or(String::new(), |near| format!("Did you mean {}? ", quote(near)));
        let states = quote_all(states.iter().map(String::as_str));
        let message = format!("{} is not among the states {states}", quote(part));
        table.error_at(row, column, message, guess + "If it is one, name all of them with <<states>>.")
    };
    let text = table.text(row, column);
    if let Some(set) = bit(text) {
        return Ok(set);
    }
    let parts = parts(text, |name| bit(name).is_some());
    parts.into_iter().try_fold(0, |set, part| Ok(set | bit(part).ok_or_else(|| unknown(part))?))
}

/// Whether a cell says something. The states that are `given` may include one such as NA.
pub(super) fn has_state(table: &Table, row: usize, column: usize, given: &[String]) -> bool {
    let text = table.text(row, column);
    !table.is_missing(row, column) || !text.is_empty() && given.iter().any(|state| state.trim() == text)
}

/// Those that some cell has alone, and the digits in sets such as `{12}`.
fn shown_states<'a>(texts: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let is_digit = |part: &str| matches!(part.as_bytes(), [b'0'..=b'9']);
    let mut states = Vec::new();
    for &text in texts {
        let parts = parts(text, |name| texts.contains(name));
        if bracketed(text).is_some() && parts.iter().all(|part| is_digit(part)) {
            states.extend(parts);
        // A name such as trunk/ground, of which no part stands alone, is one state.
        } else if !text.starts_with('{') && !parts.iter().any(|&part| part != text && texts.contains(part)) {
            states.push(text);
        }
    }
    states
}

fn bracketed(text: &str) -> Option<&str> {
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    between('{', '}').or_else(|| between('(', ')'))
}

/// The states in a cell: `a/b`, `a|b` or `a&b`; or as NEXUS has them, `{a b}`, `(a,b)` or `{01}`.
fn parts(text: &str, is_state: impl Fn(&str) -> bool) -> Vec<&str> {
    let Some(inner) = bracketed(text) else { return text.split(SEPARATORS).map(str::trim).collect() };
    let separates = |c| SEPARATORS.contains(&c) || [' ', ','].contains(&c);
    match Vec::from_iter(inner.split(separates).filter(|part| !part.is_empty()))[..] {
        [] => vec![""],
        [word] if !is_state(word) => {
            let letters: Vec<&str> = word.split_inclusive(|_| true).collect();
            let is_symbol = |letter: &&str| is_state(letter) || letter.as_bytes()[0].is_ascii_digit();
            if letters.iter().all(is_symbol) { letters } else { vec![word] }
        }
        ref several => several.to_vec(),
    }
}

/// The one or the pair that is named; or else the only such of the `others`, or of those with words.
fn choose_columns(placed: &Placed, names: &[String], others: &[usize], is_pair: bool) -> Result<Vec<usize>> {
    let count = 1 + usize::from(is_pair);
    let Placed { tree, table, nodes, .. } = placed;
    // A second column of names has words too.
    let holds_categories = |&column: &usize| {
        let repeats_name = |(row, node): (usize, &Option<u32>)| {
            node.is_some_and(|node| is_same_name(table.text(row, column), &tree.names[node as usize]))
        };
        !table.is_numeric(column) && !nodes.iter().enumerate().any(repeats_name)
    };
    let chosen = match names {
        [] if others.len() == count => others.to_vec(),
        [] => others.iter().copied().filter(holds_categories).collect(),
        _ => table.columns(names)?,
    };
    if chosen.len() == count && !chosen[1..].contains(&chosen[0]) {
        return Ok(chosen);
    }
    let shown = quote_all(others.iter().take(20).map(|&column| table.headers()[column].as_str()));
    let (takes, help) = match is_pair {
        true => ("these rates take two columns", "Choose two different ones with <<columns>>."),
        false => ("mk takes one column", "Choose one with <<columns>>; or two, with <<rates dependent>>."),
    };
    Err(table.header_error(format_args!("{takes}, and there are {shown}"), help))
}
