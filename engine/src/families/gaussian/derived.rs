//! Half-lives, correlations and heritabilities.

use rootward_core::infer::symmetric_index;
use rootward_core::math::SymmetricEigen;
use rootward_core::model::gaussian::{ProcessKind, RootKind, TraitModel};
use rootward_core::model::{MOST_CORRELATED, Quantity, Shape, Span};
use rootward_core::tree::Branch;

use super::TraitProblem;
use crate::families::Derived;
use crate::spec::Varying;

/// Beyond this many traits, a correlation for each pair would bury the results.
const MOST_PAIRED_COLUMNS: usize = 20;

impl TraitProblem {
    pub(super) fn half_lives(&self) -> Vec<Derived> {
        let all = self.by_regime(Varying::Alpha, self.model.process_parameter());
        all.into_iter().flat_map(|(regime, alpha)| self.half_lives_of(regime, alpha)).collect()
    }

    pub(super) fn correlations(&self) -> Vec<Derived> {
        let all = self.by_regime(Varying::Sigma2, self.model.rate());
        all.into_iter().flat_map(|(regime, rate)| self.correlations_of(regime, rate)).collect()
    }

    /// Where a parameter is; and if it varies, in which regime.
    fn by_regime(&self, which: Varying, span: Span) -> Vec<(Option<&str>, Span)> {
        let Some(regimes) = self.edges.regimes().filter(|_| self.edges.vary(which)) else {
            return vec![(None, span)];
        };
        let spans = self.edges.spans(&self.model, span);
        regimes.listed().into_iter().map(|own| (Some(regimes.names[own].as_str()), spans[own])).collect()
    }

    fn half_lives_of(&self, regime: Option<&str>, alpha: Span) -> Vec<Derived> {
        let model = self.model;
        if !model.process.pulls() || alpha.shape == Shape::General || !self.varies(alpha) {
            return Vec::new();
        }
        let count = if alpha.shape == Shape::Shared { 1 } else { alpha.columns };
        let of_pull = |i: usize| {
            let (name, size) = (
                indexed("half_life", regime, (count > 1).then_some(i)),
                self.units.size(Quantity::Pull, None),
            );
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

    fn correlations_of(&self, regime: Option<&str>, rate: Span) -> Vec<Derived> {
        let pairs = (0..rate.columns).flat_map(|i| (i + 1..rate.columns).map(move |j| (i, j)));
        let of_pair = |(i, j): (usize, usize)| {
            Derived::new(indexed("correlation", regime, [i, j]), (-1.0, 1.0), 1.0, move |values| {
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
            Derived::new(
                indexed("heritability", None, (count > 1).then_some(column)),
                (0.0, 1.0),
                1.0,
                move |values| {
                    let own = model.process_parameter();
                    let variance = match own.shape {
                        Shape::Symmetric | Shape::General => {
                            variance::<MOST_CORRELATED>(&model, values, 0, column, depth)
                        }
                        _ => variance::<1>(&model, values, column, 0, depth),
                    };
                    let signal = if model.process == ProcessKind::Lambda { values[own.start] } else { 1.0 };
                    signal * variance / (variance + model.noise().of_column(values, column))
                },
            )
        };
        // Where the variance differs between lineages, no one share holds for all.
        let is_uniform = !(self.edges.vary(Varying::Sigma2) || self.edges.vary(Varying::Alpha));
        let has_shares = is_uniform && !matches!(model.process, ProcessKind::White | ProcessKind::Kappa);
        let wanted = has_depth && has_shares && spans.into_iter().any(|span| self.varies(span));
        (0..count).filter(|&i| wanted && self.may_be_nonzero(model.noise(), i, i)).map(of_column).collect()
    }

    fn varies(&self, span: Span) -> bool {
        (span.start..span.end()).any(|index| self.parameters.constant(index).is_none())
    }

    fn may_be_nonzero(&self, span: Span, row: usize, column: usize) -> bool {
        span.index(row, column).is_some_and(|index| self.parameters.constant(index) != Some(0.0))
    }
}

fn indexed(name: &str, regime: Option<&str>, columns: impl IntoIterator<Item = usize>) -> String {
    let indices = Vec::from_iter(
        regime.map(String::from).into_iter().chain(columns.into_iter().map(|own| (own + 1).to_string())),
    );
    if indices.is_empty() { name.into() } else { format!("{name}[{}]", indices.join(",")) }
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
