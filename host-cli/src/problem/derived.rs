//! What people quote: functions of the parameters.

use rootward_core::math::{Real, SymmetricEigen};
use rootward_core::model::gaussian::{RootKind, TraitModel};
use rootward_core::model::{MOST_CORRELATED, Quantity, Shape, Span};
use rootward_core::tree::Branch;

use super::Problem;

/// Beyond this many traits, a correlation for each pair would bury the results.
const MOST_PAIRED_COLUMNS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// From the element of `alpha` at this index.
    HalfLife(usize),
    /// From the eigenvalue of `alpha` of this rank, the weakest first.
    EigenHalfLife(usize),
    Correlation(usize, usize),
    /// The share of a trait's variance at this depth that is not noise.
    Heritability(usize, f64),
}

#[derive(Clone, Debug)]
pub(crate) struct Derived {
    pub(crate) name: String,
    /// The range and a typical size of its [`source`](Self::source).
    pub(crate) bounds: (f64, f64),
    pub(crate) size: f64,
    kind: Kind,
    model: TraitModel,
}

impl Problem {
    /// Those that depend on some free parameter.
    pub(crate) fn derived(&self) -> Vec<Derived> {
        let (model, columns) = (self.model, self.observed.columns.len());
        let varies =
            |span: Span| (span.start..span.end()).any(|index| self.parameters.constant(index).is_none());
        let indexed = |name: &str, index: usize, count: usize| {
            if count == 1 { name.into() } else { format!("{name}[{}]", index + 1) }
        };
        let (mut all, pace) = (Vec::new(), model.pace());
        let mut add = |name, kind, bounds, size| all.push(Derived { name, kind, bounds, size, model });
        if model.process.pulls() && pace.shape != Shape::General && varies(pace) {
            let count = if pace.shape == Shape::Shared { 1 } else { columns };
            for i in 0..count {
                let kind = if pace.shape == Shape::Symmetric {
                    Kind::EigenHalfLife(i)
                } else {
                    Kind::HalfLife(pace.start + i)
                };
                add(
                    indexed("half_life", i, count),
                    kind,
                    (0.0, f64::INFINITY),
                    self.units.size(Quantity::Pull, None),
                );
            }
        }
        if model.rate_shape == Shape::Symmetric && columns <= MOST_PAIRED_COLUMNS && varies(model.rate()) {
            for (i, j) in (0..columns).flat_map(|i| (i + 1..columns).map(move |j| (i, j))) {
                if model.rate().index(i, j).is_some_and(|index| self.parameters.constant(index) != Some(0.0))
                {
                    add(
                        format!("correlation[{},{}]", i + 1, j + 1),
                        Kind::Correlation(i, j),
                        (-1.0, 1.0),
                        1.0,
                    );
                }
            }
        }
        let has_depth = !self.observed.is_series || model.root_kind == RootKind::Stationary;
        if model.noise_shape != Shape::Absent
            && has_depth
            && [model.rate(), pace, model.noise()].into_iter().any(varies)
        {
            let alike = model.rate_shape.max(model.noise_shape).max(pace.shape) == Shape::Shared;
            let count = if alike { 1 } else { columns };
            for i in (0..count).filter(|&i| {
                model.noise().index(i, i).is_some_and(|index| self.parameters.constant(index) != Some(0.0))
            }) {
                add(
                    indexed("heritability", i, count),
                    Kind::Heritability(i, self.units.depth),
                    (0.0, 1.0),
                    1.0,
                );
            }
        }
        all
    }
}

impl Derived {
    /// The function of the core's `values` that it is [`shown`](Self::shown) from.
    pub(crate) fn source<T: Real>(&self, values: &[T]) -> T {
        let model = &self.model;
        match self.kind {
            Kind::HalfLife(index) => values[index],
            Kind::EigenHalfLife(rank) => {
                let mut strengths =
                    SymmetricEigen::new(model.pace().matrix::<T, MOST_CORRELATED>(values, 0)).values;
                let strengths = &mut strengths.as_mut_slice()[..model.columns.into()];
                strengths.sort_by(|one, other| one.to_f64().total_cmp(&other.to_f64()));
                strengths[rank].raised_to(T::zero())
            }
            Kind::Correlation(i, j) => {
                let element = |i, j| model.rate().element(values, i, j);
                element(i, j) / (element(i, i).sqrt() * element(j, j).sqrt())
            }
            Kind::Heritability(column, depth) => {
                let variance = match model.pace().shape {
                    Shape::Symmetric | Shape::General => {
                        variance::<T, MOST_CORRELATED>(model, values, 0, column, depth)
                    }
                    _ => variance::<T, 1>(model, values, column, 0, depth),
                };
                variance / (variance + model.noise().of_column(values, column))
            }
        }
    }

    /// The quantity itself. It falls as its source rises if it is a half-life.
    pub(crate) fn shown(&self, source: f64) -> f64 {
        if self.is_half_life() { std::f64::consts::LN_2 / source } else { source }
    }

    pub(crate) fn is_half_life(&self) -> bool {
        matches!(self.kind, Kind::HalfLife(_) | Kind::EigenHalfLife(_))
    }

    /// The index of the parameter that is its source, if one is.
    pub(crate) fn parameter(&self) -> Option<usize> {
        if let Kind::HalfLife(index) = self.kind { Some(index) } else { None }
    }
}

/// The variance of one coordinate of the state at `depth`.
fn variance<T: Real, const D: usize>(
    model: &TraitModel,
    values: &[T],
    first: usize,
    i: usize,
    depth: f64,
) -> T {
    let process = model.at::<T, D>(values, first);
    let transition =
        process.transition(Branch { start: T::zero(), length: T::from_f64(depth), terminal: true });
    process.root.map_or(transition.covariance, |root| transition.push_forward(&root).covariance)[(i, i)]
}
