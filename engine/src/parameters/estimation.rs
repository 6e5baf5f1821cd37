//! What a fit asks of the parameters.

use rootward_core::math::Real;
use rootward_core::model::{Quantity, Span};

use super::ParameterTable;
use super::priors::MatrixPrior;
use super::table::Setting;

impl ParameterTable {
    pub(crate) fn name(&self, index: usize) -> &str {
        &self.elements[index].name
    }

    pub(crate) fn quantity(&self, index: usize) -> Quantity {
        self.elements[index].quantity
    }

    /// What the core measures it from.
    pub(crate) fn origin(&self, index: usize) -> f64 {
        self.elements[index].origin
    }

    /// A typical size, in the data's units.
    pub(crate) fn size(&self, index: usize) -> f64 {
        self.elements[index].size
    }

    /// Takes the typical sizes of the same parameters in `other`.
    pub(crate) fn take_sizes(&mut self, other: &Self) {
        self.elements.iter_mut().zip(&other.elements).for_each(|(own, other)| own.size = other.size);
    }

    pub(crate) fn is_free(&self, index: usize) -> bool {
        self.elements[index].is_free()
    }

    /// Whether nothing has been said of it.
    pub(crate) fn is_open(&self, index: usize) -> bool {
        matches!(self.elements[index].setting, Setting::Open)
    }

    /// Whether some prior, or some start, takes its size from the data.
    pub(crate) fn needs_sizes(&self) -> bool {
        self.elements.iter().any(|element| match &element.setting {
            Setting::Prior(named) => named.is_improper(element.estimated_bounds()),
            setting => matches!(setting, Setting::Open) && !element.off_diagonal,
        })
    }

    /// The element that the one at `index` is tied to, or else itself.
    pub(crate) fn source(&self, index: usize) -> usize {
        if let Setting::Tied(source) = self.elements[index].setting { source } else { index }
    }

    /// The power of ε that the prior's mass is, within ε of this `bound` of a variance or a fraction.
    pub(crate) fn prior_order(&self, index: usize, bound: f64) -> f64 {
        let index = self.source(index);
        let mut wishart = self.matrices().map(|matrix| matrix.span).filter(|&span| self.has_wishart(span));
        let in_wishart = wishart.any(|span| (span.start..span.end()).contains(&index));
        match &self.elements[index].setting {
            _ if in_wishart => f64::INFINITY,
            Setting::Prior(named) => named.order_at(bound),
            _ if self.quantity(index) == Quantity::Fraction => 1.0,
            _ => 0.5,
        }
    }

    /// The same for the matrix in `span`, near those that are singular.
    pub(crate) fn matrix_prior_order(&self, span: Span) -> f64 {
        match self.matrix_prior(span) {
            Some(MatrixPrior::InverseWishart { .. }) => f64::INFINITY,
            Some(MatrixPrior::Lkj { eta }) => *eta,
            None => 1.0,
        }
    }

    /// The names of the free elements, in the order in which results list them.
    pub(crate) fn free_names(&self) -> impl Iterator<Item = &str> {
        self.listed().filter(|&index| self.is_free(index)).map(|index| self.name(index))
    }

    /// Whether the model has a parameter of this name.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.span(name).is_some()
    }

    pub(crate) fn has_free(&self) -> bool {
        self.elements.iter().any(|element| element.is_free())
    }

    pub(crate) fn estimated_bounds(&self, index: usize) -> (f64, f64) {
        self.elements[index].estimated_bounds()
    }

    /// `index`, and the elements that are tied to it.
    pub(crate) fn sharing(&self, index: usize) -> Vec<usize> {
        (0..self.count()).filter(|&other| other == index || self.source(other) == index).collect()
    }

    /// Whether it is free, and no other parameter that results list is tied to it.
    pub(crate) fn is_free_and_untied(&self, index: usize) -> bool {
        self.is_free(index)
            && self.sharing(index).iter().all(|own| *own == index || self.unused.contains(own))
    }

    /// The sizes that a [`Chart`](rootward_core::infer::Chart) takes.
    pub(crate) fn sizes<T: Real>(&self) -> Vec<T> {
        let mut sizes: Vec<T> = self.elements.iter().map(|element| T::from_f64(element.typical())).collect();
        for declaration in self.matrices() {
            for cell in super::lookup::cells(declaration) {
                sizes[cell.index] = sizes[declaration.span.start + cell.column];
            }
        }
        sizes
    }

    /// The same table, in which each parameter of a formula has the range of its prior, and a size that suits these `values`
    /// and the `spreads` about them.
    pub(crate) fn near(&self, values: &[f64], spreads: &[f64]) -> Self {
        let mut table = self.clone();
        for (element, (value, spread)) in table.elements.iter_mut().zip(values.iter().zip(spreads)) {
            if let (Quantity::Unknown, Setting::Prior(named)) = (element.quantity, &element.setting) {
                (element.bounds, element.size) = (named.prior.support(), value.abs() + spread);
            }
        }
        table
    }

    /// The same table, in which no prior narrows a bound.
    pub(crate) fn without_priors(&self) -> Self {
        let mut table = Self { matrix_priors: Default::default(), ..self.clone() };
        for element in table.elements.iter_mut().filter(|element| element.is_free()) {
            element.setting = Setting::Open;
        }
        table
    }

    /// Fixes the free intercepts and slopes at their origins, and returns their indices. The
    /// intercept is `root`; or each `theta`, where the root follows one.
    pub(crate) fn set_aside_intercepts_and_slopes(&mut self) -> Vec<usize> {
        let indices = |name| self.spans(name).flat_map(|span| span.start..span.end());
        let mut intercepts = Vec::from_iter(indices("root"));
        if intercepts
            .iter()
            .all(|&root| indices("theta").any(|theta| self.source(root) == self.source(theta)))
        {
            intercepts.extend(indices("theta"));
        }
        let is_linear = |index: &usize| {
            intercepts.contains(index) || matches!(self.quantity(*index), Quantity::Slope { .. })
        };
        let is_location = |index: usize| {
            matches!(self.quantity(index), Quantity::Location | Quantity::Slope { .. } | Quantity::Velocity)
        };
        let wanted = |&index: &usize| {
            self.is_free(index)
                && self.sharing(index).iter().any(is_linear)
                && self.sharing(index).into_iter().all(is_location)
        };
        self.set_aside((0..self.elements.len()).filter(wanted).collect())
    }

    /// The same for a free `root` and a free `theta` that are not one. Each acts through a product
    /// with a function of `alpha`, so they lie on ridges that are too long and bent for the optimiser.
    pub(crate) fn set_aside_separate_intercepts(&mut self) -> Vec<usize> {
        let Some((root, _)) = self.span("root").zip(self.span("theta")) else { return Vec::new() };
        let both = [root].into_iter().chain(self.spans("theta")).flat_map(|span| span.start..span.end());
        self.set_aside(both.filter(|&index| self.is_free_and_untied(index)).collect())
    }

    fn set_aside(&mut self, indices: Vec<usize>) -> Vec<usize> {
        for &index in &indices {
            self.elements[index].setting = Setting::Fixed(self.elements[index].origin);
        }
        indices
    }

    /// Sets the element at `index`, and all that must follow it, to its `bound`. A variance of 0
    /// takes its covariances with it.
    pub(crate) fn put_on_bound<T: Real>(&self, index: usize, bound: T, values: &mut [T]) {
        let matrices = self.matrices().map(|matrix| matrix.span);
        let row = matrices.filter(|span| (span.start..span.start + span.columns).contains(&index));
        let row = row.flat_map(|span| {
            (0..span.columns).filter_map(move |column| span.index(index - span.start, column))
        });
        for own in row.chain([index]).filter(|&own| self.is_free(own)) {
            self.sharing(own).into_iter().for_each(|shared| values[shared] = bound);
        }
    }
}
