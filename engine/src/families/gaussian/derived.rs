//! Half-lives, correlations and heritabilities.

use rootward_core::infer::symmetric_index;
use rootward_core::math::SymmetricEigen;
use rootward_core::model::gaussian::{ProcessKind, RootKind, TraitModel};
use rootward_core::model::{MOST_CORRELATED, Quantity, Shape, Span};
use rootward_core::tree::Branch;

use super::TraitProblem;
use crate::families::Derived;

/// Beyond this many traits, a correlation for each pair would bury the results.
const MOST_PAIRED_COLUMNS: usize = 20;

impl TraitProblem {
    pub(super) fn half_lives(&self) -> Vec<Derived> {
        let (model, alpha) = (self.model, self.model.process_parameter());
        if !model.process.pulls() || alpha.shape == Shape::General || !self.varies(alpha) {
            return Vec::new();
        }
        let count = if alpha.shape == Shape::Shared { 1 } else { alpha.columns };
        let of_pull = |i: usize| {
            let (name, size) = (indexed("half_life", i, count), self.units.size(Quantity::Pull, None));
            let pull = match alpha.shape {
                Shape::Symmetric => {
                    Derived::new(name, (0.0, f64::INFINITY), size, move |values| strength(alpha, values, i))
                }
                _ => Derived::of_parameter(name, &self.parameters, alpha.start + i),
            };
            pull.shown_as(|pull| std::f64::consts::LN_2 / pull)
        };
        (0..count).map(of_pull).collect()
    }

    pub(super) fn correlations(&self) -> Vec<Derived> {
        let rate = self.model.rate();
        let pairs = (0..rate.columns).flat_map(|i| (i + 1..rate.columns).map(move |j| (i, j)));
        let of_pair = |(i, j): (usize, usize)| {
            Derived::new(format!("correlation[{},{}]", i + 1, j + 1), (-1.0, 1.0), 1.0, move |values| {
                rate.element(values, i, j)
                    / (rate.element(values, i, i).sqrt() * rate.element(values, j, j).sqrt())
            })
            .with_gradient(move |values, receive| {
                let [both, one, other] =
                    [(i, j), (i, i), (j, j)].map(|(i, j)| rate.start + symmetric_index(rate.columns, i, j));
                let scale = 1.0 / (values[one].sqrt() * values[other].sqrt());
                receive(both, scale);
                [one, other]
                    .into_iter()
                    .for_each(|own| receive(own, -0.5 * scale * values[both] / values[own]));
            })
        };
        let wanted =
            rate.shape == Shape::Symmetric && rate.columns <= MOST_PAIRED_COLUMNS && self.varies(rate);
        pairs.take_while(|_| wanted).filter(|&(i, j)| self.may_be_nonzero(rate, i, j)).map(of_pair).collect()
    }

    /// The share of a trait's variance at the mean depth that the tree structures.
    pub(super) fn heritabilities(&self) -> Vec<Derived> {
        let (model, depth) = (self.model, self.units.depth);
        let has_depth = !self.observed.is_series || model.root_kind == RootKind::Stationary;
        let spans = [model.rate(), model.process_parameter(), model.noise()];
        let count =
            if spans.iter().all(|span| span.shape <= Shape::Shared) { 1 } else { model.columns.into() };
        let of_column = |column: usize| {
            Derived::new(indexed("heritability", column, count), (0.0, 1.0), 1.0, move |values| {
                let own = model.process_parameter();
                let variance = match own.shape {
                    Shape::Symmetric | Shape::General => {
                        variance::<MOST_CORRELATED>(&model, values, 0, column, depth)
                    }
                    _ => variance::<1>(&model, values, column, 0, depth),
                };
                let signal = if model.process == ProcessKind::Lambda { values[own.start] } else { 1.0 };
                signal * variance / (variance + model.noise().of_column(values, column))
            })
        };
        let wanted = has_depth && spans.into_iter().any(|span| self.varies(span));
        (0..count).filter(|&i| wanted && self.may_be_nonzero(model.noise(), i, i)).map(of_column).collect()
    }

    fn varies(&self, span: Span) -> bool {
        (span.start..span.end()).any(|index| self.parameters.constant(index).is_none())
    }

    fn may_be_nonzero(&self, span: Span, row: usize, column: usize) -> bool {
        span.index(row, column).is_some_and(|index| self.parameters.constant(index) != Some(0.0))
    }
}

fn indexed(name: &str, index: usize, count: usize) -> String {
    if count == 1 { name.into() } else { format!("{name}[{}]", index + 1) }
}

/// The eigenvalue of `alpha` of this `rank`, the weakest first.
fn strength(alpha: Span, values: &[f64], rank: usize) -> f64 {
    let mut strengths = SymmetricEigen::new(alpha.matrix::<f64, MOST_CORRELATED>(values, 0)).values;
    let strengths = &mut strengths.as_mut_slice()[..alpha.columns];
    strengths.sort_by(f64::total_cmp);
    strengths[rank].max(0.0)
}

/// The variance of one coordinate of the state at `depth`.
fn variance<const D: usize>(model: &TraitModel, values: &[f64], first: usize, i: usize, depth: f64) -> f64 {
    let process = model.at::<f64, D>(values, first);
    let transition = process.transition(Branch { index: 0, start: 0.0, length: depth, terminal: true });
    process.root.map_or(transition.covariance, |root| transition.push_forward(&root).covariance)[(i, i)]
}
