//! What people quote: functions of the parameters.

use crate::parameters::ParameterTable;

type Function<A> = Box<dyn Fn(&A) -> f64 + Send + Sync>;
type Gradient = Box<dyn Fn(&[f64], &mut dyn FnMut(usize, f64)) + Send + Sync>;

/// A monotone function of a *source*, which is a parameter or a function of them. The source is
/// what is profiled, so a quantity that only rescales a parameter costs no profile of its own.
pub(crate) struct Derived {
    pub(crate) name: String,
    pub(crate) unit: Option<String>,
    /// The range and a typical size of the source.
    pub(crate) bounds: (f64, f64),
    pub(crate) size: f64,
    /// The index of the parameter that is the source, if one is.
    pub(crate) parameter: Option<usize>,
    source: Function<[f64]>,
    gradient: Option<Gradient>,
    shown: Function<f64>,
    uncertainty: Option<Box<dyn Uncertainty>>,
}

/// What stays unknown of a derived quantity even where the parameters are known.
pub(crate) trait Uncertainty: Send + Sync {
    /// An interval about `estimate` that holds it too.
    fn widened(&self, estimate: f64, ends: (f64, f64)) -> (f64, f64);
    /// A draw of the quantity, given the core's `values`.
    fn drawn(&self, values: &[f64]) -> f64;
}

impl Derived {
    pub(crate) fn new(
        name: String,
        bounds: (f64, f64),
        size: f64,
        source: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let (source, shown) = (Box::new(source), Box::new(|&source: &f64| source));
        Self {
            name,
            unit: None,
            bounds,
            size,
            parameter: None,
            source,
            gradient: None,
            shown,
            uncertainty: None,
        }
    }

    pub(crate) fn of_parameter(name: String, table: &ParameterTable, index: usize) -> Self {
        let (bounds, size) = (table.estimated_bounds(index), table.size(index));
        Self { parameter: Some(index), ..Self::new(name, bounds, size, move |values| values[index]) }
    }

    /// `gradient` hands on the derivative of the source by each value that it depends on. That spares a
    /// profile its differences in all parameters.
    pub(crate) fn with_gradient(
        self,
        gradient: impl Fn(&[f64], &mut dyn FnMut(usize, f64)) + Send + Sync + 'static,
    ) -> Self {
        Self { gradient: Some(Box::new(gradient)), ..self }
    }

    pub(crate) fn has_gradient(&self) -> bool {
        self.gradient.is_some()
    }

    pub(crate) fn differentiate(&self, values: &[f64], receive: &mut dyn FnMut(usize, f64)) {
        self.gradient.iter().for_each(|gradient| gradient(values, receive));
    }

    pub(crate) fn shown_as(self, shown: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        Self { shown: Box::new(move |&source| shown(source)), ..self }
    }

    pub(crate) fn in_unit(self, unit: String) -> Self {
        Self { unit: Some(unit), ..self }
    }

    pub(crate) fn with_uncertainty(self, uncertainty: impl Uncertainty + 'static) -> Self {
        Self { uncertainty: Some(Box::new(uncertainty)), ..self }
    }

    /// Its interval, from the `ends` that the parameters give it.
    pub(crate) fn interval(&self, estimate: f64, ends: (f64, f64)) -> (f64, f64) {
        self.uncertainty.as_ref().map_or(ends, |uncertainty| uncertainty.widened(estimate, ends))
    }

    /// Its draw, at a draw of the core's `values`.
    pub(crate) fn drawn(&self, values: &[f64]) -> f64 {
        self.uncertainty
            .as_ref()
            .map_or_else(|| self.shown(self.source(values)), |uncertainty| uncertainty.drawn(values))
    }

    /// The source, at the core's `values`.
    pub(crate) fn source(&self, values: &[f64]) -> f64 {
        (self.source)(values)
    }

    /// The quantity itself.
    pub(crate) fn shown(&self, source: f64) -> f64 {
        (self.shown)(&source)
    }
}

/// The unit of each of `all` that has one.
pub(crate) fn units(all: Vec<Derived>) -> crate::text::Named<String> {
    all.into_iter().filter_map(|derived| Some((derived.name, derived.unit?))).collect()
}
