//! Which traits each number of a model belongs to.

use rootward_core::model::{Quantity, Shape};

use super::ParameterTable;
use super::lookup::cells;

impl ParameterTable {
    /// The free coefficients of the mean, in which a normal log-likelihood is quadratic, each with its trait.
    pub(crate) fn coefficients(&self) -> Vec<(usize, usize)> {
        let is_linear = |index: usize| {
            matches!(self.quantity(index), Quantity::Location | Quantity::Slope { .. } | Quantity::Velocity)
        };
        let mut is_wanted = Vec::from_iter((0..self.count()).map(|index| self.is_free(index)));
        (0..self.count()).for_each(|index| is_wanted[self.source(index)] &= is_linear(index));
        let all = self.names.declarations.iter().flat_map(cells);
        all.filter(|cell| is_wanted[cell.index]).map(|cell| (cell.index, cell.row)).collect()
    }

    /// The elements of this `column`, on the diagonal of a matrix.
    pub(crate) fn of_column(&self, column: usize) -> impl Iterator<Item = usize> {
        let spans = self.names.declarations.iter().map(|own| own.span);
        spans.filter(move |span| column < span.columns).filter_map(move |span| span.index(column, column))
    }

    /// Each name that numbers some traits, and the same with the names of those.
    pub(crate) fn spelled_out(&self) -> impl Iterator<Item = (&str, String)> {
        let columns = &self.names.columns;
        let numbered = self.names.labelled().filter(|(own, _)| {
            columns.len() > 1 && own.span.shape > Shape::Shared && own.span.columns == columns.len()
        });
        numbered.flat_map(move |(declaration, labels)| {
            let count = if declaration.span.shape == Shape::PerColumn { 1 } else { 2 };
            cells(declaration).into_iter().map(move |cell| {
                let traits = [cell.row, cell.column].into_iter().take(count).map(|own| &columns[own]);
                let indices = Vec::from_iter(labels.iter().chain(traits).map(String::as_str));
                (self.name(cell.index), format!("{}[{}]", declaration.name, indices.join(",")))
            })
        })
    }
}
