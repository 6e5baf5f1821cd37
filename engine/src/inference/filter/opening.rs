//! The first rows of a series, from which its model is posed.
//!
//! No result may depend on a later reading, so default priors take their sizes from the first few. A file
//! and a stream then give the same bits.

use crate::context::Context;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::families::{self, MOST_BEGINNING, Problem, Sequential, Setup};
use crate::inference::study::Study;
use crate::read::Pieces;

/// So many values of each trait tell its size well enough for a weak prior.
const VALUES_FOR_SIZES: usize = 20;
/// The lines that may come before a table makes sense: titles, a header, and a value or a level of each kind.
const PATIENCE: usize = 30;

/// All of the data; or of a stream, the fewest lines that settle the model. Also whether more lines would
/// leave the model as it is.
pub(super) fn first_rows(context: &Context<'_>, pieces: Option<&mut Pieces>) -> Result<(Data, bool)> {
    let Some(pieces) = pieces else { return Ok((context.data.clone(), false)) };
    let mut lines = 0;
    while pieces.extend_first()? {
        lines += 1;
        let data = Data { series: Some(pieces.first()), ..Data::default() };
        let quiet = Context::new(context.verb, context.spec.clone(), &data, &());
        let is_settled =
            Study::open(&quiet).and_then(|study| Ok(sequential(&*pose(&study)?)?.has_beginning()));
        if is_settled.unwrap_or(lines >= PATIENCE) || lines >= PATIENCE + MOST_BEGINNING {
            return Ok((data, true));
        }
    }
    Ok((Data { series: Some(pieces.first()), ..Data::default() }, false))
}

/// Where the user has given all priors of an exact filter, one reading is enough.
pub(super) fn pose(study: &Study<'_>) -> Result<Box<dyn Problem>> {
    let on = |values| {
        let (mut context, requests) = (study.context.clone(), study.requests()?);
        context.beginning = Some(values);
        families::pose(Setup { context: &context, ..study.setup(&study.roles, &requests) })
    };
    let problem = on(1)?;
    sequential(&*problem)?;
    if problem.parameters().needs_sizes() || problem.is_latent() || !study.roles.predictors.is_empty() {
        let problem = on(VALUES_FOR_SIZES)?;
        return sequential(&*problem)?.check_range(study.context.precision).map(|()| problem);
    }
    Ok(problem)
}

pub(super) fn sequential(problem: &dyn Problem) -> Result<&dyn Sequential> {
    problem.sequential().ok_or_else(|| {
        Error::input(format_args!("{} has no forward filter", problem.name()), "Use `sample` or `states`.")
    })
}
