//! Predictors: numeric columns as they are, categories as indicators, and interactions as products.

use std::collections::BTreeSet;

use super::Roles;
use crate::error::Result;
use crate::read::Table;
use crate::text::{quote, quote_all};

/// The most coefficients for each trait.
const MOST_PREDICTORS: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Predictor {
    /// The column's name, and for an indicator a colon and its level. An interaction joins such names by `*`.
    pub(crate) label: String,
    /// One for each observation, or NaN.
    pub(crate) values: Vec<f64>,
}

/// What a predictor is made of.
#[derive(Clone, Debug)]
pub(crate) struct Makeup {
    /// It is their product.
    pub(crate) factors: Vec<Factor>,
    pub(crate) stratum: Stratum,
}

/// A numeric column, or the indicator of one level of a category.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Factor {
    pub(crate) column: String,
    /// The level, and the category's reference level.
    pub(crate) level: Option<[String; 2]>,
}

/// Which part of its variation a predictor holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stratum {
    Whole,
    /// The mean of each species.
    Between,
    /// Each row's distance from that.
    Within,
}

impl Makeup {
    /// The columns of its term.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        self.factors.iter().map(|factor| factor.column.as_str())
    }
}

/// The predictors of the terms of `roles`, at `rows`. Only rows that are `used` define levels, since the
/// data say nothing of any other level.
pub(super) fn read_predictors(
    table: &Table,
    roles: &Roles,
    rows: &[usize],
    used: &[bool],
) -> Result<Vec<(Predictor, Makeup)>> {
    let mut all: Vec<(Predictor, Makeup)> = Vec::new();
    // The single columns come first, and these are the places of their predictors.
    let mut places = std::collections::BTreeMap::new();
    for term in &roles.terms {
        if let [column] = term[..] {
            let start = all.len();
            all.extend(of_column(table, roles, column, (rows, used), start)?);
            places.insert(column, start..all.len());
            continue;
        }
        let mut products = all[places[&term[0]].clone()].to_vec();
        for column in &term[1..] {
            let others = &all[places[column].clone()];
            check_count(table, all.len() + products.len() * others.len())?;
            products =
                others.iter().flat_map(|other| products.iter().map(|own| product(own, other))).collect();
        }
        all.extend(products);
    }
    check_count(table, all.len()).map(|()| all)
}

pub(super) fn check_count(table: &Table, count: usize) -> Result<()> {
    match count > MOST_PREDICTORS {
        true => Err(table.header_error(
            format_args!("there are more than the limit of {MOST_PREDICTORS} predictors"),
            "Name fewer.",
        )),
        false => Ok(()),
    }
}

fn product((one, first): &(Predictor, Makeup), (other, second): &(Predictor, Makeup)) -> (Predictor, Makeup) {
    let values = one.values.iter().zip(&other.values).map(|(one, other)| one * other).collect();
    let factors = [&first.factors[..], &second.factors].concat();
    (Predictor { label: format!("{}*{}", one.label, other.label), values }, Makeup { factors, ..*first })
}

/// Those of one `column`, after so many `earlier` ones.
fn of_column(
    table: &Table,
    roles: &Roles,
    column: usize,
    (rows, used): (&[usize], &[bool]),
    earlier: usize,
) -> Result<Vec<(Predictor, Makeup)>> {
    let (name, reference) = (&table.headers()[column], roles.reference(column));
    let refuse = |why: &str, remedy: &str| {
        Err(table.header_error(format_args!("the predictor {} {why}", quote(name)), remedy))
    };
    let makeup =
        |level| Makeup { factors: vec![Factor { column: name.clone(), level }], stratum: Stratum::Whole };
    if roles.is_logged(column) && reference.is_some() {
        return refuse("has a logarithm, and so no levels", "Leave it out of <<log>> or <<reference>>.");
    }
    if reference.is_none() && (table.is_numeric(column) || roles.is_logged(column)) {
        let numbers = roles.numbers(table, column)?;
        let values = rows.iter().map(|&row| numbers[row]).collect();
        return Ok(vec![(Predictor { label: name.clone(), values }, makeup(None))]);
    }
    let present = rows.iter().zip(used).filter(|&(&row, &used)| used && !table.is_missing(row, column));
    let levels: BTreeSet<&str> = present.map(|(&row, _)| table.text(row, column)).collect();
    let count = levels.len();
    let Some(reference) = reference.or(levels.first().copied()).filter(|_| count > 1) else {
        return refuse(
            "has fewer than two levels among the rows with data",
            "Leave it out of <<predictors>>.",
        );
    };
    if earlier + count - 1 > MOST_PREDICTORS {
        let why = format!("has {count} levels, which pass the limit of {MOST_PREDICTORS} coefficients");
        return refuse(&why, "Merge some of its levels.");
    }
    if !levels.contains(reference) {
        return refuse(
            &format!("has no level {} among the rows with data", quote(reference)),
            &format!("Give <<reference>> one of {}.", quote_all(levels.iter().copied().take(20))),
        );
    }
    let of_level = |&level: &&str| {
        let indicator = |&row: &usize| {
            levels.get(table.text(row, column)).map_or(f64::NAN, |&own| f64::from(own == level))
        };
        let predictor =
            Predictor { label: format!("{name}:{level}"), values: rows.iter().map(indicator).collect() };
        (predictor, makeup(Some([level, reference].map(String::from))))
    };
    Ok(levels.iter().filter(|&&level| level != reference).map(of_level).collect())
}
