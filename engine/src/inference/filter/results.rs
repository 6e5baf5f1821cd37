//! What `filter` says after each reading, and after the last.

use std::borrow::Cow;
use std::{fmt, io};

use serde::Serialize;

use crate::context::Device;
use crate::inference::Ending;
use crate::spec::Precision;
use crate::text::{self, Named, distinct, printable, significant, to_precision_of, write_list};
use crate::write::{as_text, write_table};

/// A posterior's mean and standard deviation. Both are NaN for a state that has not been seen.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
}

/// The results after each of some readings.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    /// The free parameters, and then the coordinates of the state.
    pub names: &'a [String],
    /// Each reading's time, as it is written.
    pub times: Vec<&'a str>,
    /// For each reading in turn, the posterior of each of the `names`.
    pub estimates: Vec<Moments>,
    /// Each reading's log density, given those before it.
    pub log_predictive: Vec<f64>,
    /// For each, whether the approximation was then degraded.
    pub degraded: Vec<bool>,
    /// The name of the column of times.
    key: &'a str,
    are_first: bool,
}

impl<'a> Rows<'a> {
    pub(super) fn new(key: &'a str, are_first: bool) -> Self {
        let (times, estimates, log_predictive, degraded) = Default::default();
        Self { names: &[], times, estimates, log_predictive, degraded, key, are_first }
    }

    pub(super) fn push(
        &mut self,
        time: &'a str,
        estimates: impl Iterator<Item = Moments>,
        log_predictive: f64,
        degraded: bool,
    ) {
        self.times.push(time);
        self.estimates.extend(estimates);
        self.log_predictive.push(log_predictive);
        self.degraded.push(degraded);
    }

    /// The names of their columns: the time, each mean and standard deviation, `log_predictive` and `degraded`.
    pub fn header(&self) -> Vec<String> {
        self.header_with(Cow::Borrowed)
    }

    fn header_with<'s>(&'s self, shown: fn(&'s str) -> Cow<'s, str>) -> Vec<String> {
        let last = ["log_predictive", "degraded"];
        let key = distinct(&last, [shown(self.key)], &[]);
        let names = distinct(&[&key[0]], self.names.iter().map(|name| shown(name)), &["_mean", "_sd"]);
        let names = names.iter().flat_map(|name| [format!("{name}_mean"), format!("{name}_sd")]);
        key.into_iter().chain(names).chain(last.map(String::from)).collect()
    }

    /// Writes them as CSV, after a header if they are the first.
    pub fn write_csv(&self, out: impl io::Write) -> io::Result<()> {
        let header = if self.are_first { self.header_with(as_text) } else { Vec::new() };
        let rows = self.estimates.chunks(self.names.len()).enumerate().map(|(row, estimates)| {
            let numbers =
                estimates.iter().flat_map(|own| [own.mean, own.sd]).map(|own| (!own.is_nan()).then_some(own));
            (
                as_text(self.times[row]),
                Vec::from_iter(numbers),
                self.log_predictive[row],
                u8::from(self.degraded[row]),
            )
        });
        write_table(out, header.iter().map(String::as_str), rows, csv::QuoteStyle::Necessary)
    }
}

/// The result of [`filter`](crate::filter), after the last reading.
#[derive(Debug, Serialize)]
pub struct Filtered {
    /// Whether its approximation has held, and the digest of the results of all readings.
    #[serde(skip)]
    pub ending: Ending,
    /// The model's name.
    pub model: String,
    /// The names of the traits.
    pub columns: Vec<String>,
    /// Of all arithmetic.
    pub precision: Precision,
    /// How many there were.
    pub readings: u64,
    /// That of the last, as it is written.
    pub time: String,
    /// The free parameters.
    pub parameters: Named<Moments>,
    /// Each trait without its noise and its predictors; or for a character, the chance of each state.
    pub state: Named<Moments>,
    /// The last reading's log density, given those before it.
    pub log_predictive: f64,
    /// The other parameters.
    pub fixed: Named<f64>,
    /// Each as [`Spec::prior`](crate::Spec) would be told it.
    pub priors: Vec<String>,
    /// It chooses among equally good sets of particles.
    pub seed: u64,
    /// How many there are.
    pub particles: u32,
    /// As in the specification.
    pub memory: Option<u32>,
    /// How many independent draws the particles are worth.
    pub ess: f64,
    /// The expected error of the log posterior.
    pub error: f64,
    /// What the run took on a board. Its steps are readings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Device>,
}

impl fmt::Display for Filtered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |prefix: &str, (name, Moments { mean, sd }): &(String, Moments)| {
            vec![format!("{prefix}{name}"), to_precision_of(*mean, *sd), significant(*sd, 3)]
        };
        let rows = self
            .parameters
            .0
            .iter()
            .map(|own| row("", own))
            .chain(self.state.0.iter().map(|own| row("state of ", own)));
        let (count, time) = (text::counted(self.readings as usize, "reading"), printable(&self.time));
        writeln!(f, "Posterior of {} after {count}, at {time}\n", self.model)?;
        writeln!(f, "{}\n", text::table(&["parameter", "mean", "sd"], rows.collect::<Vec<_>>()))?;
        write_list(f, "Fixed", self.fixed.assignments())?;
        writeln!(f, "Digest  {} (seed {}, {})", self.ending.digest, self.seed, self.precision)?;
        self.device.as_ref().map_or(Ok(()), |device| writeln!(f, "Board   {device}"))
    }
}
