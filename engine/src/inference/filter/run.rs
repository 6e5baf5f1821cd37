//! Taking the rows of a table into the core's filter.

use rootward_core::Arena;
use rootward_core::infer::{MOST_ONLINE, OnlineSettings};
use rootward_core::job::{FilterJob, FilterRun};
use rootward_core::model::series::SeriesModel;

use super::opening::sequential;
use super::{Filtered, Listener, Moments, Rows};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::guiding::Arranged;
use crate::families::observed::Placed;
use crate::families::{Coordinate, Forward, Precision, Problem, Setup};
use crate::inference::Ending;
use crate::parameters::Space;
use crate::read::Times;

/// The rows that a listener hears of at a time, at most.
const BATCH: usize = 1024;
/// The most numbers in a filter, or in the readings that are kept for a board.
const MOST_NUMBERS: usize = 1 << 27;

/// The core's fewest suit a microcontroller. More keep the posterior of a variance that may be 0.
const DESKTOP_PARTICLES: u32 = 512;

/// All that a [`FilterJob`] borrows, but its readings.
pub(super) struct Start<'p, T: Precision> {
    problem: &'p dyn Problem,
    forward: Forward<'p>,
    /// That of a guided model.
    arranged: Option<Arranged<T>>,
    space: Space<T>,
    settings: OnlineSettings,
    seed: u64,
}

impl<'p, T: Precision> Start<'p, T> {
    pub(super) fn new(problem: &'p dyn Problem, context: &Context<'_>) -> Result<Self> {
        let (forward, mut space) = (sequential(problem)?.forward()?, problem.parameters().space::<T>()?);
        let arranged =
            if let Forward::Guided(stepwise) = &forward { Some(stepwise.arrange()?) } else { None };
        let free = space.free.len();
        if free > MOST_ONLINE {
            return Err(Error::input(
                format_args!("{free} free parameters are more than the {MOST_ONLINE} that `filter` takes"),
                "Model fewer traits, use <<cov diagonal>>, fix some with <<fix>>, or use `sample`.",
            ));
        }
        let (fewest, particles) =
            (OnlineSettings::fewest_particles(free), context.particles.filter(|_| free > 0));
        if particles.is_some_and(|own| (own as usize) < fewest) {
            return Err(Error::input(
                format_args!("<<particles>> is too few for {free} free parameters"),
                format_args!("Give at least {fewest}, or leave it out."),
            ));
        }
        let least = if T::NAME == "f64" && free > 0 && arranged.is_none() { DESKTOP_PARTICLES } else { 0 };
        let settings = OnlineSettings::with_particles(
            free,
            particles.unwrap_or(OnlineSettings::new(free).particles.max(least)),
        );
        let free = space.parameters()?.elements().iter().filter(|element| element.is_free());
        for (place, start) in Vec::from_iter(free.map(|element| element.start())).into_iter().enumerate() {
            (space.centre[place], space.spread[place]) =
                start.unwrap_or((space.centre[place], space.spread[place]));
        }
        Ok(Self {
            problem,
            forward,
            arranged,
            space,
            settings: settings.forgetting(context.memory.unwrap_or(0)),
            seed: context.seed,
        })
    }

    pub(super) fn job<'a>(&'a self, readings: &'a [T]) -> Result<FilterJob<'a, T>> {
        let Self { ref space, settings, seed, .. } = *self;
        let model = match self.forward {
            Forward::Traits(model, has_errors) => SeriesModel::Traits(model, has_errors),
            Forward::Character(model) => SeriesModel::Character(model),
            Forward::Guided(_) => SeriesModel::Guided(self.arranged.as_ref().expect("it is guided").model()),
        };
        Ok(FilterJob {
            settings,
            seed,
            parameters: space.parameters()?,
            centre: &space.centre,
            spread: &space.spread,
            model,
            readings,
        })
    }
}

pub(super) struct Run<'a, T: Precision> {
    start: &'a Start<'a, T>,
    model: &'a SeriesModel<'a, T>,
    context: &'a Context<'a>,
    filter: FilterRun<'a, T>,
    coordinates: Vec<Coordinate>,
    /// Of the parameters, and then of those.
    names: Vec<String>,
    /// The first reading's time, and whether times are dates that look like numbers.
    first: Option<(f64, bool)>,
    /// The last one's time, and how it is written.
    last: (f64, String),
    count: u64,
    /// The core's results for the last one.
    results: Vec<T>,
    /// All of them, if a board is to have them too.
    kept: Option<Vec<T>>,
}

impl<'a, T: Precision> Run<'a, T> {
    pub(super) fn new(
        start: &'a Start<'a, T>,
        job: &'a FilterJob<'a, T>,
        storage: &'a mut Vec<T>,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let coordinates = sequential(start.problem)?.coordinates();
        if job.room() > MOST_NUMBERS {
            let message = format_args!("the filter would hold more than the limit of {MOST_NUMBERS} numbers");
            return Err(Error::input(message, "Use fewer <<particles>>, or model fewer traits."));
        }
        context.observer.board().map(|board| board.take_filter(T::any_filter_job(*job), None)).transpose()?;
        if !start.space.priors.is_empty() {
            context.note(format_args!("Priors: {}", start.space.priors.join(", ")));
        }
        storage.resize(job.room(), T::zero());
        let names =
            start.space.free.iter().map(|free| &free.name).chain(coordinates.iter().map(|own| &own.name));
        Ok(Self {
            filter: FilterRun::new(job, &mut Arena::new(storage))?,
            names: names.cloned().collect(),
            start,
            model: &job.model,
            context,
            coordinates,
            first: None,
            last: Default::default(),
            count: 0,
            results: Vec::new(),
            kept: context.observer.board().map(|_| Vec::new()),
        })
    }

    /// Takes in the rows of a table from the `first` on. Those of a stream must be `in_order`. Returns whether to go on.
    pub(super) fn take(
        &mut self,
        setup: Setup<'_>,
        first: usize,
        in_order: bool,
        listener: &mut Option<Listener<'_>>,
    ) -> Result<bool> {
        let placed @ Placed { table, keys, .. } = setup.dataset.placed();
        let (times, read) = (table.times(keys[0])?, sequential(self.start.problem)?.reader(setup)?);
        let mut rows =
            Vec::from_iter(placed.in_order(self.context).1.into_iter().zip(0..).map(<[usize; 2]>::from));
        if in_order {
            rows.sort_unstable();
            self.check_order(placed, &times, &rows)?;
        }
        rows.retain(|&[row, _]| row >= first);
        let progress = (!in_order && listener.is_none()).then(|| self.context.meter(rows.len()));
        for batch in rows.chunks(BATCH) {
            let mut heard = Rows::new(&table.headers()[keys[0]], self.count == 0);
            let outcome = batch.iter().try_for_each(|&[row, place]| {
                let time = times.values[row];
                let origin = self.first.get_or_insert((time, times.are_compact_dates)).0;
                let mut reading = vec![if self.count == 0 { 0.0 } else { time - self.last.0 }];
                read([row, place], time - origin, &mut reading)?;
                self.update(&reading).map_err(|error| error.unwrap_or_else(|| impossible(placed, row)))?;
                self.last = (time, table.text(row, keys[0]).into());
                if listener.is_some() {
                    heard.push(
                        table.text(row, keys[0]),
                        self.estimates(),
                        self.results[0].to_f64(),
                        self.is_degraded(),
                    );
                }
                self.context.check_cancelled()
            });
            // The results before a bad row are not lost with it.
            heard.names = &self.names;
            let goes_on = listener
                .as_mut()
                .filter(|_| !heard.times.is_empty())
                .map_or(Ok(true), |listener| listener(&heard))?;
            outcome?;
            progress.iter().try_for_each(|own| own.advance(batch.len() as u64, None))?;
            if !goes_on {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn check_order(
        &self,
        Placed { table, keys, .. }: &Placed,
        times: &Times,
        rows: &[[usize; 2]],
    ) -> Result<()> {
        if let Some(pair) = rows.windows(2).find(|pair| times.values[pair[1][0]] < times.values[pair[0][0]]) {
            let help = "A stream, or a file of over 4 MiB, is filtered as it is read. Sort its rows by time.";
            return Err(table.error_at(
                pair[1][0],
                keys[0],
                "this time is earlier than the one before it",
                help,
            ));
        }
        if self.first.is_some_and(|(_, were_dates)| were_dates != times.are_compact_dates) {
            let help = "Write dates as in 2024-03-01, and count other times from 0.";
            return Err(table.error_at(
                table.rows() - 1,
                keys[0],
                "the first times looked like dates, and these do not",
                help,
            ));
        }
        Ok(())
    }

    /// The error is `None` if the model cannot have made the `reading`.
    fn update(&mut self, reading: &[f64]) -> std::result::Result<(), Option<Error>> {
        // Processors differ in the bits of a NaN, which a stored job would show.
        let reading =
            Vec::from_iter(reading.iter().map(|&own| if own.is_nan() { T::NAN } else { T::from_f64(own) }));
        let is_impossible = |error| error == rootward_core::Error::Reading;
        let results =
            self.filter.update(&reading).map_err(|error| (!is_impossible(error)).then(|| error.into()))?;
        results.clone_into(&mut self.results);
        self.count += 1;
        if let Some(kept) = &mut self.kept {
            kept.extend(reading);
            if kept.len() > MOST_NUMBERS {
                return Err(Some(Error::input(
                    "the series is longer than any board holds",
                    "Give a shorter one.",
                )));
            }
        }
        Ok(())
    }

    /// The readings so far.
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    fn is_degraded(&self) -> bool {
        self.results[1] > T::zero()
    }

    /// In the order of the names, and in the user's units.
    fn estimates(&self) -> impl Iterator<Item = Moments> {
        let (Start { problem, space, .. }, model, online) = (self.start, self.model, self.filter.online());
        let own = |place: usize| [self.results[2 + 2 * place], self.results[3 + 2 * place]];
        // With a predictor far from 0, a result is a sum of the core's.
        let sum = move |coordinate: Option<usize>, terms: &[(usize, f64)]| {
            let estimate = online.estimate(|values, state| {
                let (mean, variance) =
                    coordinate.map_or((T::zero(), T::zero()), |own| model.moments(state, own));
                (
                    terms
                        .iter()
                        .fold(mean, |sum, &(index, weight)| sum + T::from_f64(weight) * values[index]),
                    variance,
                )
            });
            [estimate.mean, estimate.sd]
        };
        let parameters = space.free.iter().map(move |free| {
            let terms = Vec::from_iter(problem.parameters().terms(free.index));
            (free.origin, if terms.len() == 1 { own(free.place) } else { sum(None, &terms) })
        });
        let state =
            self.coordinates.iter().enumerate().map(move |(place, Coordinate { origin, terms, .. })| {
                (
                    *origin,
                    if terms.is_empty() { own(space.free.len() + place) } else { sum(Some(place), terms) },
                )
            });
        parameters
            .chain(state)
            .map(|(origin, [mean, sd])| Moments { mean: origin + mean.to_f64(), sd: sd.to_f64() })
    }

    pub(super) fn finish(&self) -> Result<Filtered> {
        let (Self { start, context, .. }, online, digest) =
            (self, self.filter.online(), self.filter.digest());
        let device = match context.observer.board().zip(self.kept.as_ref()) {
            Some((board, readings)) => {
                board.take_filter(T::any_filter_job(start.job(readings)?), Some(digest))?
            }
            None => None,
        };
        let shortfall = self.is_degraded().then(|| {
            "The approximation has degraded, so a mean may be off by more than a quarter of its standard deviation. \
             Look for outliers in the column log_predictive. If the parameters drift, add <<memory>>. \
             Otherwise raise <<particles>>, or use `sample`."
                .into()
        });
        let mut estimates = self.names.iter().zip(self.estimates());
        Ok(Filtered {
            ending: Ending::new(digest, shortfall, context),
            model: start.problem.name(),
            columns: start.problem.columns().into(),
            precision: context.precision,
            readings: self.count,
            time: self.last.1.clone(),
            parameters: estimates.by_ref().take(start.space.free.len()).collect(),
            state: estimates.collect(),
            log_predictive: self.results[0].to_f64(),
            fixed: start.problem.parameters().constants().collect(),
            priors: start.space.priors.clone(),
            seed: start.seed,
            particles: start.settings.particles,
            memory: context.memory,
            ess: online.ess().to_f64(),
            error: online.error().to_f64(),
            device,
        })
    }
}

fn impossible(Placed { table, keys, .. }: &Placed, row: usize) -> Error {
    table.error_at(
        row,
        keys[0],
        "this reading has no density under the model",
        "Exact values or different states at one time have none: allow for <<noise>>, or keep one row. \
         Otherwise check the values of <<fix>>, and that the precision holds the data.",
    )
}
