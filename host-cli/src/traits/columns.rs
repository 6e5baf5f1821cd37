//! Which columns of a table are the traits, and their standard errors.

use crate::input::{Result, Table, quote, quote_all};

/// The most traits in one model.
pub(crate) const MOST_COLUMNS: usize = 10_000;

pub(super) fn choose_columns(table: &Table, names: &[String], other_roles: &[usize]) -> Result<Vec<usize>> {
    let header = |column: usize| table.headers()[column].as_str();
    let candidates = || -> Vec<usize> {
        (0..table.headers().len())
            .filter(|column| {
                !other_roles.contains(column) && table.is_numeric(*column) && !header(*column).is_empty()
            })
            .collect()
    };
    let columns = match names {
        [] => match candidates() {
            several if several.len() > 1 => {
                let shown = quote_all(several.iter().take(20).map(|&column| header(column)));
                return Err(table.header_error(
                    format_args!("there are {} numeric columns: {shown}", several.len()),
                    format_args!(
                        "Choose with --columns, as in --columns {}, or --columns all.",
                        quote(header(several[0]))
                    ),
                ));
            }
            one => one,
        },
        [all] if all == "all" => candidates(),
        _ => names.iter().map(|name| table.column(name)).collect::<Result<_>>()?,
    };
    if columns.is_empty() {
        return Err(table.header_error(
            "no column that is left for a trait holds numbers",
            "Add a column of trait values.",
        ));
    }
    if columns.len() > MOST_COLUMNS {
        return Err(table.header_error(
            format_args!("{} traits are more than the limit of {MOST_COLUMNS}", columns.len()),
            "Choose fewer with --columns.",
        ));
    }
    let repeated =
        |(place, column): (usize, &usize)| other_roles.contains(column) || columns[..place].contains(column);
    match columns.iter().enumerate().find(|&entry| repeated(entry)) {
        Some((_, &column)) => Err(table.header_error(
            format_args!("the column {} is used twice", quote(header(column))),
            "Give each column one role: names or times, a trait, standard errors, or a predictor.",
        )),
        None => Ok(columns),
    }
}

pub(super) fn squared_errors(
    table: &Table,
    column: usize,
    rows: &[usize],
    values: &[f64],
) -> Result<Vec<f64>> {
    let errors = table.numbers(column)?;
    let square = |(&row, value): (&usize, &f64)| match errors[row] {
        _ if value.is_nan() => Ok(0.0),
        error if error >= 0.0 && (error * error).is_finite() => Ok(error * error),
        _ => Err(table.error_at(
            row,
            column,
            format_args!(
                "{} is not a standard error, though the trait has a value",
                quote(table.text(row, column))
            ),
            "Write a number that is not negative; 0 means that the value is exact.",
        )),
    };
    rows.iter().zip(values).map(square).collect()
}
