//! Phylogenetic signal: the model that has none, and Blomberg's K.

use rootward_core::bffg::{Evidence, Message, Transition};
use rootward_core::model::gaussian::ProcessKind;
use rootward_core::nalgebra::{Matrix1, Vector1};

use super::TraitProblem;
use crate::families::{NullModel, Problem};

/// The hypothesis of a `problem` that is [without signal](TraitProblem::without_signal).
pub(crate) fn null_model(problem: impl Problem) -> NullModel {
    NullModel { name: "lambda = 0".into(), problem: Box::new(problem), on_bound: true }
}

impl TraitProblem {
    /// The same with `lambda` = 0, if that is estimated.
    pub(crate) fn without_signal(&self) -> Option<Self> {
        let is_free = || self.parameters.is_free(self.model.process_parameter().start);
        (self.model.process == ProcessKind::Lambda && is_free()).then(|| {
            let mut parameters = self.parameters.without_priors();
            parameters.default_to("lambda", 0.0);
            Self { parameters, ..self.clone() }
        })
    }

    /// K of Blomberg, Garland and Ives (2003), under `lambda` for one trait. It is of each species' mean, less the
    /// effect of the predictors at the core's `values`. Species at no distance from each other have none.
    pub(crate) fn blomberg_k(&self, values: &[f64]) -> Option<f64> {
        (self.model.process == ProcessKind::Lambda && self.model.columns == 1).then_some(())?;
        let (means, observed) = (self.species_means(values), &self.observed);
        let mut below = vec![(Message::unknown(), false); observed.depths.len()];
        means.iter().for_each(|&(node, mean)| below[node] = (Message::exact(&Vector1::new(mean)), true));
        // The squares of the contrasts sum to the residual sum of generalised least squares.
        let mut contrasts = 0.0;
        for node in (1..below.len()).rev() {
            let (mut own, true) = below[node] else { continue };
            own.pull_back(&Transition::noise(Matrix1::new(observed.tree.lengths[node])));
            let (above, has_data) = &mut below[observed.tree.parents[node] as usize];
            if std::mem::replace(has_data, true) {
                let (one, other) = (own.normalised(), above.normalised());
                let difference = one.mean[0] - other.mean[0];
                contrasts += difference * difference / (one.covariance[0] + other.covariance[0]);
            }
            above.fuse(&own, &mut Evidence::new());
        }
        let (root, count) = (below[0].0.normalised(), means.len() as f64);
        let squares: f64 = means.iter().map(|(_, mean)| (mean - root.mean[0]) * (mean - root.mean[0])).sum();
        let trace: f64 = means.iter().map(|&(node, _)| observed.depths[node]).sum();
        let expected = (trace - count * root.covariance[0]) / (count - 1.0);
        Some(squares / contrasts / expected).filter(|k| k.is_finite() && contrasts.is_finite())
    }

    /// Each node that has values of the first trait, and their mean without the effect of the predictors.
    fn species_means(&self, values: &[f64]) -> Vec<(usize, f64)> {
        let Self { observed, units, .. } = self;
        let rest = |row: usize| {
            let effects = self.slopes().zip(units.design(observed, row));
            let effect: f64 = effects.map(|(slope, predictor)| values[slope.start] * predictor).sum();
            observed.values[0][row] - units.origins[0] - effect
        };
        let rows = Vec::from_iter(observed.measured().map(|(row, _)| row));
        let mean = |rows: &[usize]| {
            (
                observed.nodes[rows[0]] as usize,
                rows.iter().map(|&row| rest(row)).sum::<f64>() / rows.len() as f64,
            )
        };
        rows.chunk_by(|&one, &other| observed.nodes[one] == observed.nodes[other]).map(mean).collect()
    }
}
