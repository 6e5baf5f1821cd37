//! The parameters of regimes. The core gives each regime all of `sigma2`, `alpha` and `theta`, so those that do
//! not vary are tied to the first regime's.

use rootward_core::model::Span;
use rootward_core::model::gaussian::{ProcessKind, TraitModel};

use crate::error::{Error, Result};
use crate::parameters::{Declared, ParameterTable};
use crate::spec::Varying;

#[derive(Clone, Debug)]
pub(crate) struct Regimes {
    /// In the core's order.
    pub(crate) names: Vec<String>,
    pub(crate) varying: Vec<Varying>,
}

/// What differs between the regimes of a `process`, if the user has asked for `some`.
pub(in crate::families::gaussian) fn varying(process: ProcessKind, some: &[Varying]) -> Result<Vec<Varying>> {
    if let Some(own) = some.iter().find(|&&own| own != Varying::Sigma2 && !process.pulls()) {
        let message = format_args!("<<vary>> names {own}, which this model lacks");
        return Err(Error::input(message, "Leave it out, or use <<model ou>>."));
    }
    let default = if process.pulls() { Varying::Theta } else { Varying::Sigma2 };
    let all = [Varying::Sigma2, Varying::Alpha, Varying::Theta].into_iter();
    Ok(all.filter(|own| some.contains(own) || some.is_empty() && *own == default).collect())
}

/// What each regime has of its own.
fn spans(model: &TraitModel) -> [(Varying, Span); 3] {
    [
        (Varying::Sigma2, model.rate()),
        (Varying::Alpha, model.process_parameter()),
        (Varying::Theta, model.theta()),
    ]
}

impl Regimes {
    /// The regimes in the order in which results list them.
    pub(crate) fn listed(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.names.len());
        order.sort_by_key(|&regime| &self.names[regime]);
        order
    }

    /// The parameter that is `declared` at this `span` of the `model`, for each regime if regimes have it.
    pub(super) fn declare(&self, model: &TraitModel, span: Span, declared: Declared) -> Vec<Declared> {
        let Some((which, _)) = spans(model).into_iter().find(|&(_, own)| own == span) else {
            return vec![declared];
        };
        let of_regime = |regime: usize| {
            let moved = |label| declared.clone().moved(model.regime_start(regime), label);
            match regime {
                _ if self.varying.contains(&which) => moved(Some(self.names[regime].clone())),
                0 => moved(None),
                _ => moved(None).nameless(),
            }
        };
        self.listed().into_iter().map(of_regime).collect()
    }

    /// Ties what does not vary.
    pub(super) fn imply(&self, model: &TraitModel, table: &mut ParameterTable) {
        let shared = spans(model).into_iter().filter(|(which, _)| !self.varying.contains(which));
        for index in shared.flat_map(|(_, span)| span.start..span.end()) {
            (1..self.names.len()).for_each(|regime| table.imply(model.regime_start(regime) + index, index));
        }
    }

    /// The same `table` in which `which` is the same in all regimes, if it is free in each.
    pub(super) fn levelled(
        &self,
        model: &TraitModel,
        table: &ParameterTable,
        which: Varying,
    ) -> Option<ParameterTable> {
        let (_, span) = spans(model).into_iter().find(|&(own, _)| own == which)?;
        let starts = || (0..self.names.len()).map(|regime| model.regime_start(regime));
        let indices = |start: usize| start + span.start..start + span.end();
        starts().flat_map(indices).all(|index| table.is_free(index)).then_some(())?;
        let mut table = table.without_priors();
        for start in starts().skip(1) {
            indices(start).for_each(|index| {
                table.sharing(index).into_iter().for_each(|own| table.imply(own, index - start))
            });
        }
        Some(table)
    }
}
