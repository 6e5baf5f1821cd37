//! A filter that is handed its readings, and does not read them from an input.
//!
//! A running filter borrows from a tall stack of values, so it lives on a thread of its own.

use std::io::Cursor;
use std::sync::mpsc::{Receiver, Sender, channel};

use super::{Filtered, follow};
use crate::context::{Context, Observer};
use crate::data::{Column, Data, table_bytes};
use crate::error::{Error, Result};
use crate::families::{Precision, in_precision};
use crate::inference::resolve;
use crate::read::Input;
use crate::spec::{Spec, Verb};
use crate::text::quote;

/// What errors call the readings.
const NAME: &str = "readings";

/// After each update it has what [`filter`](crate::filter) gives for a stream of the readings so far.
///
/// ```
/// use rootward_engine::{Column, Filter, Spec};
///
/// let spec = Spec { time: Some("time".into()), fix: vec!["sigma2=1".into(), "noise=1".into()], ..Spec::default() };
/// let reading = |time, level| [("time".into(), Column::Numbers(vec![time])), ("level".into(), Column::Numbers(vec![level]))];
/// let mut filter = Filter::new(&spec, Box::new(()))?;
/// filter.update(&reading(0.0, 1.0))?;
/// assert!(filter.update(&reading(-1.0, 9.0)).is_err());
/// assert_eq!(filter.update(&reading(1.0, 4.0))?.state["level"].mean, 3.0);
/// # Ok::<(), rootward_engine::Error>(())
/// ```
#[derive(Debug)]
pub struct Filter {
    /// Those of the first readings that it took.
    names: Vec<String>,
    tables: Sender<String>,
    results: Receiver<Result<Filtered>>,
}

impl Filter {
    /// With no readings yet.
    pub fn new(spec: &Spec, observer: Box<dyn Observer + Send>) -> Result<Self> {
        let data = as_data(String::new());
        let spec = resolve(Verb::Filter, spec, &data, &*observer)?.spec;
        let ((tables, arrivals), (replies, results)) = (channel(), channel());
        // A pool of its own, so that it waits for no other work.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(8 << 20).panic_handler(drop);
        let pool = pool.build().map_err(|error| Error::other(error, "Keep fewer filters at a time."))?;
        pool.spawn(move || {
            let context = &Context::new(Verb::Filter, spec, &data, &*observer);
            in_precision!(context, serve(context, &arrivals, &replies));
        });
        Ok(Self { names: Vec::new(), tables, results })
    }

    /// Takes the readings in the rows of these `columns`, which are in the order of time. A column of the
    /// first readings that later ones leave out is missing there.
    ///
    /// A reading that is refused changes nothing, and none after it is taken.
    pub fn update(&mut self, columns: &[(String, Column)]) -> Result<Filtered> {
        let rows = columns.first().map_or(0, |(_, first)| first.len());
        if rows == 0 {
            return Err(Error::input("there is no reading", "Give a time and a value."));
        }
        let names = match self.names.is_empty() {
            true => columns.iter().map(|(name, _)| name.clone()).collect(),
            false => self.names.clone(),
        };
        if let Some((name, _)) = columns.iter().find(|(name, _)| !names.contains(name)) {
            return Err(Error::input(
                format_args!("the first readings had no column {}", quote(name)),
                "Check its spelling. Give the first reading all columns, with missing values where it has none.",
            ));
        }
        let column = |name: &String| {
            let given = columns.iter().find(|(own, _)| own == name).cloned();
            given.unwrap_or_else(|| (name.clone(), Column::Whole(vec![None; rows])))
        };
        let table = table_bytes(NAME, &Vec::from_iter(names.iter().map(column)))?;
        _ = self.tables.send(String::from_utf8(table).expect("its cells are text"));
        let result = self.results.recv().unwrap_or_else(|_| {
            Err(Error::other("the filter has stopped", "This is a fault in Rootward. Please report it."))
        });
        result.inspect(|_| self.names = names)
    }
}

fn as_data(table: String) -> Data {
    Data { series: Some(Input::stream(NAME, Cursor::new(table))), ..Data::default() }
}

fn rows_of(table: &str) -> &str {
    table.split_once('\n').map_or("", |(_, rows)| rows)
}

/// Replies to each of the `tables`, until nobody sends any.
fn serve<T: Precision>(context: &Context<'_>, tables: &Receiver<String>, replies: &Sender<Result<Filtered>>) {
    // Default priors take their sizes from the first few readings, so until then each one begins anew.
    let mut taken = String::new();
    for table in tables {
        let all = if taken.is_empty() { table } else { taken.clone() + rows_of(&table) };
        let outcome = follow::<T, _>(&context.on(&as_data(all.clone())), None, |mut series, pieces| {
            _ = replies.send(series.run.finish());
            let Some(mut pieces) = pieces else { return Ok(()) };
            for table in tables {
                let outcome = rows_of(&table).split_inclusive('\n').try_for_each(|row| {
                    pieces.offer(row);
                    let piece = pieces.next()?.expect("it was offered");
                    series.take(piece, &mut None).map(drop).inspect_err(|_| pieces.forget())
                });
                _ = replies.send(outcome.and_then(|()| series.run.finish()));
            }
            Ok(())
        });
        match outcome {
            Ok(()) => taken = all,
            Err(error) if taken.is_empty() => {
                _ =
                    replies
                        .send(Err(error
                            .with_remedy("If the model needs more readings, give the first few together.")));
            }
            Err(error) => _ = replies.send(Err(error)),
        }
    }
}
