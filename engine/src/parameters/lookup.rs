//! From a name such as `sigma2[1,2]` to the numbers that it means.

use rootward_core::model::{Declaration, Quantity, Shape};

use super::syntax::{Assignment, Reference, Request, Value};
use crate::error::Result;
use crate::read::nearest;
use crate::text::quote;

/// The names that a model's parameters go by.
#[derive(Clone, Debug)]
pub(super) struct Names {
    pub(super) declarations: Vec<Declaration>,
    /// The [`Declared::labels`] of each.
    pub(super) labels: Vec<Vec<String>>,
    pub(super) columns: Vec<String>,
}

/// A parameter of the core, as the data at hand name and scale it.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    pub(super) declaration: Declaration,
    /// Its indices before those of columns: a predictor; or a condition, a population and a knot.
    pub(super) labels: Vec<String>,
    /// For each column: what the core measures it from, and a typical size.
    pub(super) scales: Vec<(f64, f64)>,
}

impl Declared {
    pub(crate) fn new(
        declaration: Declaration,
        labels: Vec<String>,
        scale: impl Fn(usize) -> (f64, f64),
    ) -> Self {
        let columns = if declaration.span.shape == Shape::Shared { 1 } else { declaration.span.columns };
        Self { declaration, labels, scales: (0..columns).map(scale).collect() }
    }

    /// The same at this `offset` among the values, with more `labels`.
    pub(crate) fn moved(mut self, offset: usize, labels: impl IntoIterator<Item = String>) -> Self {
        self.declaration.span.start += offset;
        self.labels.extend(labels);
        self
    }

    /// The same without a name, for numbers that the model sets and no option can.
    pub(crate) fn nameless(mut self) -> Self {
        self.declaration.name = "";
        self
    }

    pub(super) fn name(&self, cell: Cell) -> String {
        let Declaration { name, span, .. } = self.declaration;
        let numbers = match span.shape {
            _ if span.end() - span.start == 1 => vec![],
            Shape::Symmetric | Shape::General => vec![cell.row + 1, cell.column + 1],
            _ => vec![cell.row + 1],
        };
        let indices: Vec<_> =
            self.labels.iter().cloned().chain(numbers.iter().map(usize::to_string)).collect();
        if indices.is_empty() { name.into() } else { format!("{name}[{}]", indices.join(",")) }
    }
}

/// One number of a parameter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// Its place among all values.
    pub(super) index: usize,
    pub(super) row: usize,
    pub(super) column: usize,
}

/// What a [`Reference`] means.
#[derive(Clone)]
pub(super) struct Found {
    pub(super) declaration: Declaration,
    pub(super) cells: Vec<Cell>,
    pub(super) whole: bool,
}

/// The distinct numbers of a parameter, row by row through the upper triangle.
pub(super) fn cells(declaration: &Declaration) -> Vec<Cell> {
    let span = declaration.span;
    let rows = if span.shape == Shape::Shared { 1 } else { span.columns };
    let columns = |row| match span.shape {
        Shape::General => 0..span.columns,
        Shape::Symmetric => row..span.columns,
        _ => row..row + 1,
    };
    let places = (0..rows).flat_map(|row| columns(row).map(move |column| (row, column)));
    places.filter_map(|(row, column)| Some(Cell { index: span.index(row, column)?, row, column })).collect()
}

/// What is left of `indices` after those that spell `labels`, or as many of them as there are.
fn after_labels<'i>(labels: &[String], indices: &'i [String]) -> Option<&'i [String]> {
    let plain = |text: &str| text.replace(", ", ",");
    // A label may have commas of its own.
    labels.iter().try_fold(indices, |rest, label| match rest {
        [] => Some(rest),
        _ => (1..=rest.len())
            .find(|&count| plain(&rest[..count].join(",")) == plain(label))
            .map(|count| &rest[count..]),
    })
}

impl Names {
    /// Each parameter with its labels.
    pub(super) fn labelled(&self) -> impl Iterator<Item = (&Declaration, &Vec<String>)> {
        self.declarations.iter().zip(&self.labels)
    }

    /// Every parameter that `reference` means. Leaving out labels means all that could follow.
    pub(super) fn find(&self, request: &Request, reference: &Reference) -> Result<Vec<Found>> {
        let name = reference.name.as_str();
        let named = || self.labelled().filter(|(declaration, _)| declaration.name == name);
        let meant = named().filter_map(|(&declaration, labels)| {
            Some(self.within(request, declaration, after_labels(labels, &reference.indices)?))
        });
        let found = meant.collect::<Result<Vec<_>>>()?;
        if !found.is_empty() {
            return Ok(found);
        }
        let choices: Vec<String> =
            named().take(20).map(|(_, labels)| format!("{name}[{}]", labels.join(","))).collect();
        if !choices.is_empty() {
            return Err(request.error(
                format_args!("{name} has no such index"),
                format_args!("There are {}.", choices.join(", ")),
            ));
        }
        let mut names: Vec<&str> = self.declarations.iter().map(|own| own.name).collect();
        let mut seen = std::collections::BTreeSet::new();
        names.retain(|&name| !name.is_empty() && seen.insert(name));
        let guess = match (name, nearest(name, names.iter().copied()).first()) {
            ("noise", _) => "Leave out <<noise none>>. ".into(),
            ("beta", _) if names.contains(&"sigma2") => "Add <<predictors>>. ".into(),
            ("velocity" | "offset", _) if names.iter().any(|name| ["gamma", "j", "msd"].contains(name)) => {
                format!("Add --{name}. ")
            }
            (_, nearest) => nearest.map_or(String::new(), |name| format!("Did you mean {name}? ")),
        };
        Err(request.error(
            format_args!("the model has no parameter {}", quote(name)),
            format_args!("{guess}Its parameters are {}.", names.join(", ")),
        ))
    }

    /// The parameters that `request` is about, each with its own part of it: a list with one number
    /// for each is shared out.
    pub(super) fn distribute(&self, request: &Request) -> Result<Vec<(Found, Request)>> {
        let all = self.find(request, &request.target)?;
        let single = all.len() > 1 && all.iter().all(|found| found.cells.len() == 1);
        let own = |place: usize| match &request.assignment {
            Assignment::Value(Value::Vector(numbers)) if single && numbers.len() == all.len() => {
                Request { assignment: Assignment::Value(Value::Number(numbers[place])), ..request.clone() }
            }
            _ => request.clone(),
        };
        let requests: Vec<_> = (0..all.len()).map(own).collect();
        Ok(all.into_iter().zip(requests).collect())
    }

    fn within(&self, request: &Request, declaration: Declaration, indices: &[String]) -> Result<Found> {
        let name = declaration.name;
        let (row, column) = match indices {
            [] => return Ok(Found { declaration, cells: cells(&declaration), whole: true }),
            [index] => (self.column(request, index)?, self.column(request, index)?),
            [row, column] if is_matrix(&declaration) => {
                (self.column(request, row)?, self.column(request, column)?)
            }
            _ => return Err(request.error(format!("{name} has fewer indices"), format!("Write {name}[1]."))),
        };
        match declaration.span.index(row, column) {
            Some(index) if declaration.span.shape != Shape::Shared || self.columns.len() == 1 => {
                Ok(Found { declaration, cells: vec![Cell { index, row, column }], whole: false })
            }
            _ => Err(narrower_than_asked(request, &declaration)),
        }
    }

    /// A column by its number from 1, or by its name.
    fn column(&self, request: &Request, index: &str) -> Result<usize> {
        let by_number = index.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let by_name = || self.columns.iter().position(|name| name == index);
        let count = self.columns.len();
        by_number.filter(|&column| column < count).or_else(by_name).ok_or_else(|| {
            let help = format_args!("Write the name of a trait or an axis, or its number from 1 to {count}.");
            request.error(format_args!("there is no column {}", quote(index)), help)
        })
    }
}

impl Found {
    /// The number that `value` gives to each cell. One number fills a vector, or a diagonal.
    pub(super) fn spread(&self, request: &Request, value: &Value) -> Result<Vec<f64>> {
        let (name, span) = (self.declaration.name, self.declaration.span);
        match value {
            &Value::Number(number) => {
                Ok(self.cells.iter().map(|cell| if self.fills(cell) { number } else { 0.0 }).collect())
            }
            _ if !self.whole => {
                Err(request.error("one element takes one number", "Leave out the index, or the brackets."))
            }
            Value::Matrix(_) if !is_matrix(&self.declaration) => {
                Err(request.error(format_args!("{name} is a vector, not a matrix"), "Write it like [0,1]."))
            }
            _ => {
                let (size, matrix) =
                    (span.columns, square(request, value, span.columns, span.shape != Shape::General)?);
                let kept = |i: usize, j: usize| match span.index(i, j) {
                    None => 0.0,
                    Some(_) if span.shape == Shape::Shared => matrix[0],
                    Some(_) => matrix[i * size + j],
                };
                if (0..size * size).any(|at| matrix[at] != kept(at / size, at % size)) {
                    return Err(narrower_than_asked(request, &self.declaration));
                }
                Ok(self.cells.iter().map(|cell| matrix[cell.row * size + cell.column]).collect())
            }
        }
    }

    /// Whether one number given for all of this goes to `cell`, which otherwise gets 0.
    pub(super) fn fills(&self, cell: &Cell) -> bool {
        !self.whole || cell.row == cell.column
    }
}

/// `value` as a matrix, row by row. A number or a vector is its diagonal.
pub(super) fn square(request: &Request, value: &Value, size: usize, symmetric: bool) -> Result<Vec<f64>> {
    if !value.has_size(size) {
        return Err(request.error(
            format_args!("this does not have the size of the {size} columns"),
            format_args!("Give one number, a list of {size}, or {size} lists of {size}."),
        ));
    }
    let element = |i: usize, j: usize| match value {
        Value::Matrix(rows) => rows[i][j],
        _ if i != j => 0.0,
        Value::Vector(numbers) => numbers[i],
        Value::Number(number) => *number,
    };
    let places = || (0..size).flat_map(|i| (0..size).map(move |j| (i, j)));
    if !symmetric {
        return Ok(places().map(|(i, j)| element(i, j)).collect());
    }
    // A matrix that another program printed may be symmetric only to within its rounding.
    match places().find(|&(i, j)| (element(i, j) - element(j, i)).abs() > 1e-12 * element(i, j).abs()) {
        Some((i, j)) => Err(request.error(
            format_args!("the matrix is not symmetric at [{},{}]", i + 1, j + 1),
            "It must be the same on both sides of the diagonal.",
        )),
        None => Ok(places().map(|(i, j)| element(i.min(j), i.max(j))).collect()),
    }
}

fn is_matrix(declaration: &Declaration) -> bool {
    matches!(declaration.quantity, Quantity::Rate | Quantity::Variance | Quantity::Pull)
}

fn narrower_than_asked(request: &Request, declaration: &Declaration) -> crate::error::Error {
    let option = match declaration.quantity {
        Quantity::Rate => "<<cov>>",
        Quantity::Pull => "<<pull>>",
        Quantity::Variance => "<<noise>>",
        _ => {
            return request.error(
                format_args!("{} is one number for all columns", declaration.name),
                "Give it one; or, for the curve of tracks, add <<per_axis>>.",
            );
        }
    };
    let (shape, wider) = match declaration.span.shape {
        Shape::Shared => ("one number for all columns", format!("{option} diagonal or {option} full")),
        _ => ("diagonal", format!("{option} full")),
    };
    request.error(format_args!("{} is {shape} in this model", declaration.name), format_args!("Use {wider}."))
}
