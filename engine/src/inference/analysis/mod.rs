//! The posterior of a study's parameters and hidden states, on one tree or pooled over many.

mod augmented;
mod hidden;
mod inference;
mod maps;
mod mixture;
mod one_tree;
mod parts;
mod pooled;
mod predicted;
mod thinning;

use std::sync::Arc;

pub(crate) use hidden::{HiddenStates, Wanted};
pub(crate) use inference::{Inference, Trace};
use one_tree::on_one_tree;
pub(crate) use thinning::spaced;

use crate::context::Device;
use crate::error::Result;
use crate::families::observed::Roles;
use crate::families::{Precision, Problem};
use crate::inference::study::Study;

#[derive(Debug)]
pub(crate) struct Analysis {
    /// On the reference tree, if trees are pooled.
    pub(crate) problem: Arc<dyn Problem>,
    /// Unless there was nothing to sample.
    pub(crate) inference: Option<Inference>,
    pub(crate) hidden: Option<HiddenStates>,
    pub(crate) device: Option<Device>,
}

impl Analysis {
    pub(crate) fn run<T: Precision>(study: &Study<'_>, roles: &Roles, wanted: Wanted) -> Result<Self> {
        let (context, mut device) = (study.context, None);
        let problem = study.problem(roles).map_err(|failure| study.locate(failure))?;
        let (inference, hidden) = match &study.forest {
            Some(forest) => pooled::run::<T>(study, forest, roles, &*problem, wanted)?,
            None => {
                let (inference, hidden) = on_one_tree::<T>(&*problem, context, wanted, 1, &mut device)?;
                (inference, hidden.map(|(hidden, parts)| hidden.summarised(&parts)).transpose()?)
            }
        };
        Ok(Self { problem: problem.into(), inference, hidden, device })
    }
}
