//! `filter`: the posterior of the parameters and the state after each reading of a series.

mod opening;
mod results;
mod run;

pub use results::{Filtered, Moments, Rows};

use super::study::Study;
use crate::context::Context;
use crate::data::Data;
use crate::error::{Error, ErrorKind, Result};
use crate::families::observed::Placed;
use crate::families::{Dataset, Density, Precision, Setup};
use crate::read::Pieces;
use run::{Run, Start};

/// Hears the results of some readings, and says whether to go on.
pub(super) type Listener<'a> = &'a mut dyn FnMut(&Rows<'_>) -> Result<bool>;

pub(super) fn run<T: Precision>(
    context: &Context<'_>,
    mut listener: Option<Listener<'_>>,
) -> Result<Filtered> {
    let mut pieces = Pieces::open(context.data.series.as_ref().expect("it was checked"))?;
    let data = opening::first_rows(context, pieces.as_mut())?;
    let context = &context.on(&data);
    let study = Study::open(context)?;
    let (problem, requests) = (opening::pose(&study)?, study.requests()?);
    if pieces.is_none() {
        problem.check_bounded(Density::Posterior)?;
    }
    let (start, mut storage) = (Start::<T>::new(&*problem, context)?, Vec::new());
    let job = start.job(&[])?;
    let (mut run, first) =
        (Run::new(&start, &job, &mut storage, context)?, study.setup(&study.roles, &requests));
    let mut goes_on = run.take(first, 0, pieces.is_some(), &mut listener)?;
    while goes_on
        && let Some(pieces) = &mut pieces
        && let Some(piece) = pieces.next()?
    {
        let (before, data) = (run.count(), Data { series: Some(piece.input), ..Data::default() });
        let outcome =
            Placed::read(&context.on(&data), |_| unreachable!("a series has no tree")).and_then(|placed| {
                if placed.table.headers() != first.dataset.placed().table.headers() {
                    return Err(Error::input(
                        format_args!(
                            "{}: later lines make the first ones read differently",
                            placed.table.name()
                        ),
                        "Begin with one line of names, and put # before any title.",
                    ));
                }
                study.check(&placed)?;
                let new = placed.table.rows_before(piece.start);
                run.take(Setup { dataset: &Dataset::Table(placed), ..first }, new, true, &mut listener)
            });
        // So that no row before a bad one is lost, however the lines have arrived.
        let is_unread =
            outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input) && run.count() == before;
        goes_on = is_unread && pieces.take_back() || outcome?;
    }
    run.finish()
}
