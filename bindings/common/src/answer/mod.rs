//! Any verb, and what can be asked of its result.

mod parts;

use std::path::Path;
use std::sync::OnceLock;

use ciborium::Value;
pub use parts::Array;
use rootward_engine::inference::{Ending, Filtered, Rows};
use rootward_engine::store::{self, HeldRun, Resumed, Stored, Verdict};
use rootward_engine::text::Named;
use rootward_engine::{Data, Error, Observer, Outcome, Result, Simulated, Spec, Verb};

use crate::frame::{Cells, Frame};
use crate::request::Request;

/// The result of any verb.
#[derive(Debug)]
pub struct Answer {
    content: Content,
    fields: OnceLock<Value>,
}

#[derive(Debug)]
enum Content {
    Run(Box<HeldRun>),
    /// Of a verb that stores nothing. A filter may have the results of each reading.
    Plain(Box<Outcome>, Option<Frame>),
    /// With what it takes to draw it again.
    Simulation(Box<(Simulated, Spec, Data)>),
    Verdict(Verdict),
}

impl Answer {
    /// Carries out the `verb` of this name. For `resume` and `replay`, the folder is that of `out`.
    pub fn new(verb: &str, request: &Request, data: &Data, observer: &dyn Observer) -> Result<Self> {
        let content = match (verb, request.out.as_deref()) {
            ("replay", Some(folder)) => Content::Verdict(store::replay(folder, observer)?),
            ("resume", Some(folder)) => match store::resume(folder, observer)? {
                Resumed::Already(verdict) => Content::Verdict(verdict),
                Resumed::Now(stored) => of_stored(stored, folder)?,
            },
            ("replay" | "resume", None) => return Err(no_folder()),
            _ => {
                let verb = Value::from(verb).deserialized().map_err(|error| Error::other(error, ""))?;
                carry_out(verb, request, data, observer)?
            }
        };
        Ok(Self { content, fields: OnceLock::new() })
    }

    /// What kind of result it is, in a word.
    pub fn kind(&self) -> &'static str {
        match (&self.content, self.outcome()) {
            (Content::Simulation(_), _) => "simulation",
            (_, None) => "verdict",
            (_, Some(Outcome::Inspection(_) | Outcome::TrackInspection(_))) => "inspection",
            (_, Some(Outcome::Loglik(_))) => "loglik",
            (_, Some(Outcome::Fit(_))) => "fit",
            (_, Some(Outcome::Sample(_))) => "sample",
            (_, Some(Outcome::States(_))) => "states",
            (_, Some(Outcome::Comparison(_))) => "comparison",
            (_, Some(Outcome::Filtered(_))) => "filtered",
            (
                _,
                Some(Outcome::Each(_) | Outcome::EachTrack(_) | Outcome::Cells(_) | Outcome::Spectrum(_)),
            ) => "many",
        }
    }

    /// As the command line prints it.
    pub fn digest(&self) -> Option<&str> {
        self.ending().map(|ending| ending.digest.as_str())
    }

    /// Why it has not converged, if it has not.
    pub fn shortfall(&self) -> Option<&str> {
        self.outcome().map_or_else(|| self.ending()?.shortfall.as_deref(), Outcome::shortfall)
    }

    /// Stores it where the `request` says.
    pub fn save(&self, request: &Request, observer: &dyn Observer) -> Result<()> {
        let destination = request.destination().ok_or_else(no_folder)?;
        match &self.content {
            Content::Simulation(own) => store::simulate(&own.1, &own.2, destination, observer).map(drop),
            _ => self.run()?.save(destination, observer),
        }
    }

    /// The plots and the page of its report if that is wanted, and else the other files of its results.
    pub fn files(&self, of_report: bool, observer: &dyn Observer) -> Result<Named<Vec<u8>>> {
        self.run().and_then(|run| if of_report { run.report(observer) } else { run.files(observer) })
    }

    fn run(&self) -> Result<&HeldRun> {
        match &self.content {
            Content::Run(run) => Ok(run),
            _ => Err(Error::input(
                "this result has no files",
                "Only those of `fit`, `sample`, `states` and `compare` are stored as runs.",
            )),
        }
    }

    fn outcome(&self) -> Option<&Outcome> {
        match &self.content {
            Content::Run(run) => Some(&run.outcome),
            Content::Plain(outcome, _) => Some(outcome),
            _ => None,
        }
    }

    fn ending(&self) -> Option<&Ending> {
        if let Content::Verdict(verdict) = &self.content {
            Some(&verdict.ending)
        } else {
            self.outcome()?.ending()
        }
    }
}

impl From<Filtered> for Answer {
    fn from(filtered: Filtered) -> Self {
        Self { content: Content::Plain(Outcome::Filtered(filtered).into(), None), fields: OnceLock::new() }
    }
}

fn carry_out(verb: Verb, request: &Request, data: &Data, observer: &dyn Observer) -> Result<Content> {
    let spec = &request.spec;
    match (verb, request.destination()) {
        (Verb::Simulate, destination) => {
            let data = data.in_memory();
            let simulated = rootward_engine::simulate(spec, &data, observer)?;
            destination.map(|own| store::simulate(spec, &data, own, observer)).transpose()?;
            Ok(Content::Simulation((simulated, spec.clone(), data).into()))
        }
        (_, None) if store::is_stored(verb) => {
            Ok(Content::Run(HeldRun::new(verb, spec, data, observer)?.into()))
        }
        (_, Some(own)) if store::is_stored(verb) => {
            of_stored(store::run(verb, spec, data, own, observer)?, own.path)
        }
        (_, Some(_)) => Err(Error::input(format_args!("`{verb}` does not take <<out>>"), "Leave it out.")),
        (Verb::Filter, None) => {
            let mut readings = Readings::default();
            let filtered = rootward_engine::filter(spec, data, observer, &mut |rows| Ok(readings.add(rows)))?;
            Ok(Content::Plain(Outcome::Filtered(filtered).into(), Some(readings.into_frame())))
        }
        (_, None) => Ok(Content::Plain(rootward_engine::run(verb, spec, data, observer)?.into(), None)),
    }
}

fn no_folder() -> Error {
    Error::input("there is no `folder`", "Give its path.")
}

fn of_stored(Stored { outcome, written }: Stored, folder: &Path) -> Result<Content> {
    written.and_then(|()| HeldRun::of_folder(outcome, folder)).map(|run| Content::Run(run.into()))
}

/// The results after each reading, under the names that the command line gives them.
#[derive(Default)]
struct Readings {
    header: Vec<String>,
    times: Vec<String>,
    /// Each mean and standard deviation, and then the log predictive density.
    numbers: Vec<Vec<f64>>,
    degraded: Vec<Option<bool>>,
}

impl Readings {
    /// Returns that the filter is to go on.
    fn add(&mut self, rows: &Rows<'_>) -> bool {
        if self.header.is_empty() {
            (self.header, self.numbers) = (rows.header(), vec![Vec::new(); 2 * rows.names.len() + 1]);
        }
        for (estimates, &density) in rows.estimates.chunks(rows.names.len()).zip(&rows.log_predictive) {
            let numbers = estimates.iter().flat_map(|own| [own.mean, own.sd]).chain([density]);
            self.numbers.iter_mut().zip(numbers).for_each(|(column, number)| column.push(number));
        }
        self.times.extend(rows.times.iter().map(|&time| time.into()));
        self.degraded.extend(rows.degraded.iter().copied().map(Some));
        true
    }

    fn into_frame(self) -> Frame {
        let numbers = self.numbers.into_iter().map(Cells::Numbers);
        let cells =
            [Cells::of_times(self.times)].into_iter().chain(numbers).chain([Cells::Flags(self.degraded)]);
        self.header.into_iter().zip(cells).collect()
    }
}
