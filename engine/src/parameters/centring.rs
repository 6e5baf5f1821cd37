//! Intercepts that the core keeps at the mean of a predictor, and that users see at its 0.
//!
//! With a predictor far from 0, such as a year, the intercept at 0 all but cancels its effect, and
//! the digits that matter are lost in both.

use rootward_core::model::Span;

use super::ParameterTable;
use super::table::Setting;

impl ParameterTable {
    /// Moves the `intercepts` to where the predictor that has these `slopes` is `mean`. Returns
    /// false, and changes nothing, if a value, a prior or a tie holds one of them at 0.
    pub(crate) fn centre(&mut self, intercepts: &[Span], slopes: Span, mean: f64) -> bool {
        let of_column = |column: usize| intercepts.iter().filter_map(move |span| span.index(column, column));
        let slope_of = |column: usize| self.source(slopes.start + column);
        let can_move = |column: usize| {
            let is_own = |index: usize| of_column(column).any(|own| own == index);
            let is_open = |index: usize| self.is_open(index) && self.sharing(index).into_iter().all(is_own);
            of_column(column).map(|index| self.source(index)).all(|source| {
                match self.is_free(slope_of(column)) {
                    true => is_open(source),
                    false => self.constant(slope_of(column)).is_some() || !self.is_free(source),
                }
            })
        };
        if !(0..slopes.columns).all(can_move) {
            return false;
        }
        let slopes: Vec<usize> = (0..slopes.columns).map(slope_of).collect();
        for (column, slope) in slopes.into_iter().enumerate() {
            for index in of_column(column) {
                match self.elements[slope].setting {
                    Setting::Fixed(value) => self.elements[index].origin -= value * mean,
                    _ => self.elements[index].centred.push((slope, mean)),
                }
            }
        }
        true
    }

    /// The element at `index` is the sum of these elements of the core, each times its weight, and
    /// its [`origin`](Self::origin).
    pub(crate) fn terms(&self, index: usize) -> impl Iterator<Item = (usize, f64)> {
        let effects = self.elements[index].centred.iter().map(|&(slope, mean)| (slope, -mean));
        [(index, 1.0)].into_iter().chain(effects)
    }
}
