//! Phylogenetic signal: the model that has none.

use rootward_core::model::gaussian::ProcessKind;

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
}
