//! Which columns of a table are the traits, their standard errors and their predictors.

use std::collections::BTreeSet;

use rootward_core::math::Real;

use super::terms::{Term, columns_of, read_references, read_sets};
use crate::error::{Error, Result};
use crate::read::Table;
use crate::spec::Spec;
use crate::text::{quote, quote_all};

/// The most traits in one model.
pub(crate) const MOST_COLUMNS: usize = 10_000;
const FOR_MISSING: &str = "If it stands for a missing value, name it with <<na>>.";
const FOR_CATEGORIES: &str = "For a trait whose values are categories, add <<model mk>>; or for ordered ones, <<family>> and <<states>>.";

#[derive(Clone, Debug, Default)]
pub(crate) struct Roles {
    pub(crate) traits: Vec<usize>,
    /// One for each trait, or none.
    pub(crate) errors: Vec<usize>,
    /// A row needs a value in each of these. They are the columns of the terms, and of the rivals.
    pub(crate) predictors: Vec<usize>,
    pub(crate) terms: Vec<Term>,
    /// The other sets of terms that are to be compared.
    pub(crate) rivals: Vec<Vec<Term>>,
    references: Vec<(usize, String)>,
    /// The columns that a formula gives a density, and those that are its known inputs.
    pub(crate) responses: Vec<usize>,
    pub(crate) inputs: Vec<usize>,
    /// The words that traits have in place of 0, 1 and so on.
    pub(crate) levels: Vec<String>,
    logged: BTreeSet<usize>,
}

impl Roles {
    /// For continuous traits, beside the columns `keys` of names or times.
    pub(crate) fn choose(table: &Table, keys: &[usize], spec: &Spec) -> Result<Self> {
        Self::default().with_traits(table, keys, spec, true)
    }

    /// Adds those to its responses and inputs. Unless it `needs_traits`, there are only those that are named.
    pub(crate) fn with_traits(
        self,
        table: &Table,
        keys: &[usize],
        spec: &Spec,
        needs_traits: bool,
    ) -> Result<Self> {
        let errors = table.columns(&spec.se)?;
        let Self { predictors, terms, rivals, references, .. } = Self::regression(table, spec)?;
        // The name may be that of an annotation.
        let regimes = Vec::from_iter(spec.regimes.iter().flat_map(|name| table.column(name)));
        let others = [keys, &errors, &predictors, &regimes, &self.responses, &self.inputs].concat();
        let traits = if needs_traits {
            choose_traits(table, &spec.columns, &others, &self.levels)?
        } else {
            Vec::new()
        };
        if !errors.is_empty() && errors.len() != traits.len() {
            return Err(Error::input(
                format_args!("<<se>> names {} columns, for {} traits", errors.len(), traits.len()),
                "Name one column of standard errors for each trait, in the order of <<columns>>.",
            ));
        }
        let mut logged = BTreeSet::new();
        for name in &table.whole_names(&spec.log) {
            if name == "all" {
                logged.extend(&traits);
                continue;
            }
            let column = table.column(name)?;
            if !traits.contains(&column) && !predictors.contains(&column) {
                return Err(table.header_error(
                    format!("<<log>> names {}, which is neither a trait nor a predictor here", quote(name)),
                    "Leave it out. The standard errors of a trait follow it by themselves.",
                ));
            }
            logged.insert(column);
        }
        Ok(Self { traits, errors, predictors, terms, rivals, references, logged, ..self })
    }

    /// Refuses ditto marks, undeclared codes such as -999, and categories with two spellings.
    pub(crate) fn check_codes(&self, table: &Table) -> Result<()> {
        let mut columns = [&self.traits, &self.errors, &self.predictors, &self.responses, &self.inputs]
            .into_iter()
            .flatten();
        columns.try_for_each(|&column| table.check_codes(column).and_then(|()| table.check_spellings(column)))
    }

    pub(crate) fn of_traits(traits: Vec<usize>) -> Self {
        Self { traits, ..Self::default() }
    }

    pub(super) fn of_predictors(table: &Table, spec: &Spec) -> Result<Self> {
        let roles = Self::regression(table, spec)?;
        roles.check_codes(table).map(|()| roles)
    }

    fn regression(table: &Table, spec: &Spec) -> Result<Self> {
        let mut rivals = read_sets(table, spec)?;
        let predictors = columns_of(&rivals);
        let references = read_references(table, spec, &predictors)?;
        Ok(Self { predictors, terms: rivals.remove(0), rivals, references, ..Self::default() })
    }

    /// The same with each set of terms in turn, and so on the same rows.
    pub(crate) fn for_each_set(&self) -> Vec<Self> {
        let with = |terms: &Vec<Term>| Self { terms: terms.clone(), ..self.clone() };
        [&self.terms].into_iter().chain(&self.rivals).map(with).collect()
    }

    /// The level that the user has made the reference of a `column`.
    pub(super) fn reference(&self, column: usize) -> Option<&str> {
        self.references.iter().find(|(own, _)| *own == column).map(|(_, level)| level.as_str())
    }

    /// The same with only the trait at this `place`.
    pub(crate) fn only(&self, place: usize) -> Self {
        let (traits, predictors) = (vec![self.traits[place]], self.predictors.clone());
        let logged = traits.iter().chain(&predictors).copied().filter(|&own| self.is_logged(own)).collect();
        let (errors, inputs, levels) =
            (Vec::from_iter(self.errors.get(place).copied()), self.inputs.clone(), self.levels.clone());
        let (terms, references) = (self.terms.clone(), self.references.clone());
        Self { traits, errors, predictors, terms, references, inputs, levels, logged, ..Self::default() }
    }

    /// All columns that are modelled.
    pub(crate) fn modelled(&self) -> Vec<usize> {
        [&self.traits[..], &self.responses].concat()
    }

    pub(crate) fn is_logged(&self, column: usize) -> bool {
        self.logged.contains(&column)
    }

    pub(super) fn logarithms(&self) -> impl Iterator<Item = usize> {
        self.logged.iter().copied()
    }

    /// A column's values as the model sees them.
    pub(crate) fn numbers(&self, table: &Table, column: usize) -> Result<Vec<f64>> {
        if !self.levels.is_empty() && self.traits.contains(&column) {
            return (0..table.rows()).map(|row| self.level(table, row, column)).collect();
        }
        let numbers = if self.is_logged(column) { table.logarithms(column) } else { table.numbers(column) };
        numbers.map_err(|error| {
            let is_text = self.traits.contains(&column) && !table.is_numeric(column);
            error.with_remedy(if is_text { FOR_CATEGORIES } else { FOR_MISSING })
        })
    }

    fn level(&self, table: &Table, row: usize, column: usize) -> Result<f64> {
        match self.levels.iter().position(|own| own == table.text(row, column)) {
            Some(level) => Ok(level as f64),
            None if table.is_missing(row, column) => Ok(f64::NAN),
            None => {
                let message = format!("{} is not among the levels", quote(table.text(row, column)));
                Err(table.error_at(
                    row,
                    column,
                    message,
                    "Add it to <<states>>, in its place in their order.",
                ))
            }
        }
    }

    /// Those of the trait at `place`, which has these `values` at `rows`. To first order, the error of
    /// a logarithm is the error relative to the value.
    pub(super) fn squared_errors(
        &self,
        table: &Table,
        place: usize,
        rows: &[usize],
        values: &[f64],
    ) -> Result<Vec<f64>> {
        let (column, is_logged) = (self.errors[place], self.is_logged(self.traits[place]));
        let errors = table.numbers(column)?;
        let square = |(&row, &value): (&usize, &f64)| {
            if value.is_nan() {
                return Ok(0.0);
            }
            let error = if is_logged { errors[row] / Real::exp(value) } else { errors[row] };
            if error >= 0.0 && (error * error).is_finite() {
                return Ok(error * error);
            }
            let text = quote(table.text(row, column));
            let message = format_args!("{text} is not a standard error, though the trait has a value");
            let help = "Write a number that is not negative; 0 means that the value is exact.";
            Err(table.error_at(row, column, message, help))
        };
        rows.iter().zip(values).map(square).collect()
    }
}

fn choose_traits(
    table: &Table,
    names: &[String],
    other_roles: &[usize],
    levels: &[String],
) -> Result<Vec<usize>> {
    let header = |column: usize| table.headers()[column].as_str();
    let is_candidate = |&column: &usize| {
        let has_level =
            || (0..table.rows()).any(|row| levels.iter().any(|own| own == table.text(row, column)));
        let holds_values = if levels.is_empty() { table.is_numeric(column) } else { has_level() };
        !other_roles.contains(&column) && holds_values && !header(column).is_empty()
    };
    let columns = match names.is_empty() || names == ["all"] {
        true => (0..table.headers().len()).filter(is_candidate).collect(),
        false => table.columns(names)?,
    };
    if names.is_empty() && columns.len() > 1 {
        let shown = quote_all(columns.iter().take(20).map(|&column| header(column)));
        let first = quote(header(columns[0]));
        return Err(table.header_error(
            format_args!("there are {} numeric columns: {shown}", columns.len()),
            format_args!("Choose with <<columns>>, as in <<columns>> {first}, or <<columns all>>."),
        ));
    }
    if columns.is_empty() {
        return Err(table.header_error(
            "no column that is left for a trait holds numbers",
            format_args!("{FOR_CATEGORIES} Otherwise add a column of trait values."),
        ));
    }
    let mut used = BTreeSet::from_iter(other_roles);
    match columns.iter().find(|column| !used.insert(column)) {
        Some(&column) => Err(table.header_error(
            format_args!("the column {} is used twice", quote(header(column))),
            "Give each column one role: names or times, a trait, standard errors, or a predictor.",
        )),
        None => Ok(columns),
    }
}
