//! Parameter points at which every number is given.

use rootward_core::math::Real;
use rootward_core::math::slices::Square;
use rootward_core::model::Declaration;

use super::ParameterTable;
use super::syntax::{Assignment, Requests, Value};
use super::table::Setting;
use crate::error::{Error, Result};
use crate::read::Table;

/// Why some values are no point of the model.
pub(super) struct Fault {
    /// The element to blame.
    pub(super) index: usize,
    pub(super) message: String,
    pub(super) help: &'static str,
}

impl ParameterTable {
    /// The core's values at each row of `at`, end to end, or at the one point that `fix` gives.
    /// `instead` tells a user who has left a parameter free what else there is to do.
    pub(crate) fn points<T: Real>(&self, at: Option<&Table>, instead: &str) -> Result<Vec<T>> {
        let free: Vec<&str> = self.free_names().collect();
        if let Some(first) = free.first() {
            let more = if free.len() > 6 { ", ..." } else { "" };
            return Err(Error::input(
                format_args!("there is no value for {}{more}", free[..free.len().min(6)].join(", ")),
                format_args!("Give each with <<fix>>, as in <<fix>> '{first}=1'. {instead}"),
            ));
        }
        let columns =
            at.map_or(Ok(vec![]), |at| (0..at.headers().len()).map(|column| at.numbers(column)).collect())?;
        let rows = at.map_or(1, Table::rows);
        let (mut points, mut values) = (Vec::with_capacity(rows * self.count()), vec![0.0; self.count()]);
        for row in 0..rows {
            for (index, value) in values.iter_mut().enumerate() {
                *value = match &self.elements[self.source(index)].setting {
                    Setting::Column(column) => columns[*column][row],
                    _ => self.constant(index).expect("no element is free"),
                };
            }
            if let Some(at) = at {
                self.check_row(at, row, &values)?;
            }
            points.extend(self.for_core::<T>(&values));
        }
        Ok(points)
    }

    /// The core's values, where those of the user are `values`.
    fn for_core<T: Real>(&self, values: &[f64]) -> impl Iterator<Item = T> {
        values.iter().zip(&self.elements).map(|(value, element)| {
            let effects = element.centred.iter().map(|&(slope, mean)| values[slope] * mean);
            T::from_f64(effects.fold(*value, |sum, effect| sum + effect) - element.origin)
        })
    }

    /// The same, where the elements at the `free` indices are at `point`, if the model allows that.
    pub(crate) fn complete<T: Real>(&self, free: &[usize], point: &[f64]) -> Option<Vec<T>> {
        let mut given = Vec::from_iter((0..self.count()).map(|index| self.constant(index).unwrap_or(0.0)));
        free.iter().zip(point).for_each(|(&index, &value)| given[index] = value);
        let values = Vec::from_iter((0..self.count()).map(|index| given[self.source(index)]));
        let is_sound = point.iter().all(|value| value.is_finite()) && self.fault(&values).is_none();
        is_sound.then(|| self.for_core(&values).collect())
    }

    /// The chain rule through [`complete`](Self::complete), from a `gradient` by the core's values.
    pub(crate) fn pull_back<T: Real>(&self, free: &[usize], gradient: &[T]) -> impl Iterator<Item = f64> {
        let mut sums = vec![0.0; self.count()];
        for ((index, element), own) in self.elements.iter().enumerate().zip(gradient) {
            sums[self.source(index)] += own.to_f64();
            element.centred.iter().for_each(|&(slope, mean)| sums[self.source(slope)] += own.to_f64() * mean);
        }
        free.iter().map(move |&index| sums[index])
    }

    /// The name and value of everything that is fixed.
    pub(crate) fn constants(&self) -> impl Iterator<Item = (&str, f64)> {
        self.listed().filter_map(|index| Some((self.elements[index].name.as_str(), self.constant(index)?)))
    }

    /// What is wrong with `values`, among which NaN stands for one that is not known yet.
    pub(super) fn fault(&self, values: &[f64]) -> Option<Fault> {
        for (index, (element, &value)) in self.elements.iter().zip(values).enumerate() {
            let (lower, upper) = element.bounds;
            if value < lower || value > upper {
                let message =
                    format!("{} is {value}, outside its range from {lower} to {upper}", element.name);
                return Some(Fault { index, message, help: "Give a value in that range." });
            }
        }
        let Declaration { name, span, .. } = self
            .matrices()
            .find(|own| is_indefinite(own.span.columns, |i, j| own.span.element(values, i, j)))?;
        let help = "Give it a larger diagonal, or smaller elements off the diagonal.";
        Some(Fault { index: span.end() - 1, message: format!("{name} is not positive semidefinite"), help })
    }

    fn check_row(&self, at: &Table, row: usize, values: &[f64]) -> Result<()> {
        let missing = values.iter().position(|value| value.is_nan()).map(|index| Fault {
            index,
            message: format!("there is no value for {}", self.elements[index].name),
            help: "Fill the cell in, or remove the row.",
        });
        let Some(fault) = missing.or_else(|| self.fault(values)) else { return Ok(()) };
        let column = match self.elements[self.source(fault.index)].setting {
            Setting::Column(column) => column,
            _ => 0,
        };
        Err(at.error_at(row, column, fault.message, fault.help))
    }
}

impl Requests {
    /// Whether `name` is given a matrix that is not symmetric and positive semidefinite.
    pub(crate) fn gives_any_matrix(&self, name: &str) -> bool {
        self.assignments_to_whole(name).any(|assignment| {
            let Assignment::Value(Value::Matrix(rows)) = assignment else { return false };
            let element = |i: usize, j: usize| rows[i].get(j).copied().unwrap_or(f64::NAN);
            (0..rows.len()).any(|i| (0..i).any(|j| element(i, j) != element(j, i)))
                || is_indefinite(rows.len(), element)
        })
    }
}

/// Whether a symmetric matrix that is wholly known has a negative direction, beyond rounding.
fn is_indefinite(size: usize, element: impl Fn(usize, usize) -> f64) -> bool {
    let mut matrix: Vec<f64> = (0..size * size).map(|at| element(at / size, at % size)).collect();
    if matrix.iter().any(|value| value.is_nan()) {
        return false;
    }
    for variance in matrix.iter_mut().step_by(size + 1) {
        *variance = *variance * (1.0 + 1e-10) + f64::MIN_POSITIVE;
    }
    let mut matrix = Square::new(&mut matrix, size);
    matrix.cholesky();
    !(0..size).all(|i| matrix.get(i, i) > 0.0)
}
