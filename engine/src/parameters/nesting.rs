//! The simpler models that lie within a model.

use rootward_core::model::Quantity;

use super::ParameterTable;
use super::table::Setting;

impl ParameterTable {
    /// The same table with one more restriction, in each way that gives a model of its own name:
    /// Brownian motion, no noise, and the next simpler rates of a character.
    pub(crate) fn nested(&self) -> Vec<Self> {
        let brownian = self.restricted(|index| match self.quantity(index) {
            Quantity::Pull | Quantity::Decline => Some(Setting::Fixed(0.0)),
            Quantity::Fraction | Quantity::Power => Some(Setting::Fixed(1.0)),
            _ => None,
        });
        let exact = self
            .restricted(|index| (self.quantity(index) == Quantity::Variance).then_some(Setting::Fixed(0.0)));
        let rates = self.simpler.iter().find_map(|ties| {
            let ties = || ties.iter().filter(|&&(own, _)| self.is_free(own));
            self.restricted(|index| {
                let (_, like) = ties().find(|&&(own, _)| own == index)?;
                let &(first, _) = ties().find(|(_, other)| other == like)?;
                (first < index).then_some(Setting::Tied(first))
            })
        });
        [brownian, exact, rates].into_iter().flatten().collect()
    }

    /// The same, with the free elements at these `indices` held where they have no effect: an
    /// intercept at `theta`, and anything else at its origin.
    pub(crate) fn without(&self, indices: &[usize]) -> Self {
        let theta = self.span("root").zip(self.span("theta"));
        let hold = |index: usize| match theta {
            Some((root, theta)) => Setting::Tied(theta.start + index - root.start),
            None => Setting::Fixed(self.origin(index)),
        };
        self.restricted(|index| indices.contains(&index).then(|| hold(index))).unwrap_or_else(|| self.clone())
    }

    /// With the `new` settings of free elements, which those tied to them share, if there are any.
    fn restricted(&self, new: impl Fn(usize) -> Option<Setting>) -> Option<Self> {
        let changed = (0..self.count())
            .filter(|&index| self.is_free(index))
            .filter_map(|index| Some((index, new(index)?)));
        let mut table = None;
        for (index, setting) in changed {
            let table = table.get_or_insert_with(|| self.clone());
            self.sharing(index).into_iter().for_each(|own| table.elements[own].setting = setting.clone());
        }
        table
    }
}
