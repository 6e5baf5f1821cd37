//! The terms of a regression, as `predictors` and `reference` write them.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::read::Table;
use crate::spec::Spec;
use crate::text::quote;

/// With more, an interaction and its margins pass the limit on coefficients.
const MOST_FACTORS: usize = 7;
/// The set of no predictors.
const NONE: &str = "none";

/// One column of a table, or several that interact.
pub(crate) type Term = Vec<usize>;

/// The terms of `predictors`, and then those of each `versus`.
pub(crate) fn read_sets(table: &Table, spec: &Spec) -> Result<Vec<Vec<Term>>> {
    let other = |text: &String| match text.trim() {
        NONE => Ok(Vec::new()),
        _ => read_terms(table, &Vec::from_iter(text.split(',').map(String::from))),
    };
    [read_terms(table, &spec.predictors)].into_iter().chain(spec.versus.iter().map(other)).collect()
}

/// The columns that some of these `sets` have, each once.
pub(crate) fn columns_of(sets: &[Vec<Term>]) -> Vec<usize> {
    let mut seen = BTreeSet::new();
    sets.iter().flatten().flatten().copied().filter(|&column| seen.insert(column)).collect()
}

/// Single columns first, then pairs, and so on. A column whose name has a `*` is no interaction.
fn read_terms(table: &Table, pieces: &[String]) -> Result<Vec<Term>> {
    let factors = |name: &String| match table.column(name) {
        Err(_) if name.contains('*') => name.split('*').map(|own| table.column(own.trim())).collect(),
        column => Ok(vec![column?]),
    };
    let written: Vec<Term> = match table.columns(pieces) {
        Ok(columns) => columns.into_iter().map(|column| vec![column]).collect(),
        Err(_) => table.whole_names(pieces).iter().map(factors).collect::<Result<_>>()?,
    };
    let (order, mut terms) = (columns_of(std::slice::from_ref(&written)), Vec::new());
    for (place, whole) in written.iter().enumerate() {
        let sorted = Vec::from_iter(order.iter().copied().filter(|column| whole.contains(column)));
        let refuse = |why: &str, remedy: &str| {
            let name = Vec::from_iter(whole.iter().map(|&column| table.headers()[column].as_str())).join("*");
            Err(table.header_error(format_args!("the predictor {} {why}", quote(&name)), remedy))
        };
        if written[..place].contains(whole) {
            return refuse("is named twice", "Name it once.");
        }
        if sorted.len() < whole.len() {
            return refuse("has one column twice", "For a square, add a column that holds it.");
        }
        if whole.len() > MOST_FACTORS {
            return refuse(&format!("joins more than the limit of {MOST_FACTORS} columns"), "Join fewer.");
        }
        for subset in 1..1_u32 << sorted.len() {
            let term = Term::from_iter(
                (0..sorted.len()).filter(|bit| subset >> bit & 1 == 1).map(|bit| sorted[bit]),
            );
            if !terms.contains(&term) {
                terms.push(term);
            }
        }
    }
    terms.sort_by_key(Vec::len);
    Ok(terms)
}

/// Each column that is given a reference level, which must be one of the `predictors`, with that level.
pub(super) fn read_references(
    table: &Table,
    spec: &Spec,
    predictors: &[usize],
) -> Result<Vec<(usize, String)>> {
    let mut references: Vec<(usize, String)> = Vec::new();
    for text in &spec.reference {
        let refuse =
            |why: &str, remedy| Error::input(format_args!("<<reference>> {} {why}", quote(text)), remedy);
        let (name, level) =
            text.split_once('=').ok_or_else(|| refuse("cannot be read", "Write it like diet=herbivore."))?;
        let column = table.column(name.trim())?;
        if !predictors.contains(&column) {
            return Err(refuse("names no predictor", "Add its column to <<predictors>>, or leave it out."));
        }
        if references.iter().any(|(other, _)| *other == column) {
            return Err(refuse("is the second for its column", "Give each column one."));
        }
        references.push((column, level.trim().into()));
    }
    Ok(references)
}
