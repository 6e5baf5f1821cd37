//! Independent traits, as problems of one trait each.

use rootward_core::model::Shape;
use rootward_core::model::gaussian::TraitModel;

use super::{Edges, TraitProblem};
use crate::families::Part;
use crate::families::observed::Observed;

impl TraitProblem {
    pub(super) fn of_column(&self, column: usize) -> Option<Part> {
        let Self { model: whole, observed: all, .. } = self;
        let [rate_shape, pull_shape, noise_shape] =
            [whole.rate_shape, whole.pull_shape, whole.noise_shape].map(|shape| shape.min(Shape::Shared));
        let model = TraitModel { columns: 1, rate_shape, pull_shape, noise_shape, ..*whole };
        let mut indices = vec![0; model.values()];
        for (own, of_whole) in model.declarations().zip(whole.declarations()) {
            indices[own.span.start] = of_whole.span.index(column, column)?;
        }
        let observed = Observed {
            tree: all.tree.clone(),
            marks: all.marks.clone(),
            file: all.file.clone(),
            depths: all.depths.clone(),
            columns: vec![all.columns[column].clone()],
            logarithms: all.logarithms.clone(),
            nodes: all.nodes.clone(),
            values: vec![all.values[column].clone()],
            errors: all.errors.get(column).cloned().into_iter().collect(),
            predictors: all.predictors.clone(),
            makeups: all.makeups.clone(),
            responses: Vec::new(),
            inputs: Vec::new(),
            ..*all
        };
        let units = self.units.of_column(column);
        let declared =
            model.declarations().map(|declaration| units.declare(declaration, &observed)).collect();
        let parameters = self.parameters.part(&indices, declared, &observed.columns)?;
        let problem = Self {
            name: self.name.clone(),
            model,
            observed,
            units,
            parameters,
            edges: Edges::Uniform,
            ..*self
        };
        Some(Part { problem: Box::new(problem), indices })
    }
}
