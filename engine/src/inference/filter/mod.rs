//! `filter`: the posterior of the parameters and the state after each reading of a series.

mod interactive;
mod opening;
mod results;
mod run;

pub use interactive::Filter;
pub use results::{Filtered, Moments, Rows};

use super::study::Study;
use crate::context::Context;
use crate::data::Data;
use crate::error::{Error, ErrorKind, Result};
use crate::families::observed::Placed;
use crate::families::{Dataset, Density, Precision, Setup};
use crate::read::{Piece, Pieces};
use run::{Run, Start};

/// Hears the results of some readings, and says whether to go on.
pub(super) type Listener<'a> = &'a mut dyn FnMut(&Rows<'_>) -> Result<bool>;

pub(super) fn run<T: Precision>(context: &Context<'_>, listener: Option<Listener<'_>>) -> Result<Filtered> {
    follow::<T, _>(context, listener, |series, _| series.run.finish())
}

/// A filter, with what it takes to read further rows.
struct Series<'a, T: Precision> {
    run: Run<'a, T>,
    study: &'a Study<'a>,
    /// That of the first rows.
    first: Setup<'a>,
}

/// Filters the whole series. `then` gets the pieces too, if further rows would leave the model as it is.
fn follow<T: Precision, R>(
    context: &Context<'_>,
    mut listener: Option<Listener<'_>>,
    then: impl FnOnce(Series<'_, T>, Option<Pieces>) -> Result<R>,
) -> Result<R> {
    let mut pieces = Pieces::open(context.data.series.as_ref().expect("it was checked"))?;
    let (data, is_settled) = opening::first_rows(context, pieces.as_mut())?;
    let context = &context.on(&data);
    let study = &Study::open(context)?;
    let (problem, requests) = (opening::pose(study)?, study.requests()?);
    if pieces.is_none() {
        problem.check_bounded(Density::Posterior)?;
    }
    let (start, mut storage) = (Start::<T>::new(&*problem, context)?, Vec::new());
    let job = start.job(&[])?;
    let (run, first) = (Run::new(&start, &job, &mut storage, context)?, study.setup(&study.roles, &requests));
    let mut series = Series { run, study, first };
    let mut goes_on = series.run.take(first, 0, pieces.is_some(), &mut listener)?;
    while goes_on
        && let Some(pieces) = &mut pieces
        && let Some(piece) = pieces.next()?
    {
        let (before, outcome) = (series.run.count(), series.take(piece, &mut listener));
        // So that no row before a bad one is lost, however the lines have arrived.
        let is_unread = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input)
            && series.run.count() == before;
        goes_on = is_unread && pieces.take_back() || outcome?;
    }
    then(series, pieces.filter(|_| is_settled))
}

impl<T: Precision> Series<'_, T> {
    /// Returns whether to go on.
    fn take(&mut self, piece: Piece, listener: &mut Option<Listener<'_>>) -> Result<bool> {
        let data = Data { series: Some(piece.input), ..Data::default() };
        let placed = Placed::read(&self.study.context.on(&data), |_| unreachable!("a series has no tree"))?;
        if placed.table.headers() != self.first.dataset.placed().table.headers() {
            return Err(Error::input(
                format_args!("{}: later lines make the first ones read differently", placed.table.name()),
                "Begin with one line of names, and put # before any title.",
            ));
        }
        self.study.check(&placed)?;
        let new = placed.table.rows_before(piece.start);
        self.run.take(Setup { dataset: &Dataset::Table(placed), ..self.first }, new, true, listener)
    }
}
