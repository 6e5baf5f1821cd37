//! `each`: one fit or one posterior for every column, in one table.

use std::fmt;
use std::ops::Range;

use rayon::prelude::*;
use rootward_core::job::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ending::Ending;
use super::fit::Fit;
use super::sample;
use crate::context::{Checkpoints, Context};
use crate::error::{Error, ErrorKind, Result};
use crate::families::observed::Roles;
use crate::inference::study::Study;
use crate::spec::Verb;
use crate::text::{self, significant};
use crate::write::{Folder, as_text, write_results};

/// The columns that share a checkpoint.
const BLOCK: usize = 256;
/// What is kept of a verb's own result.
const KEPT: [&str; 13] = [
    "states",
    "trees",
    "loglik",
    "aic",
    "aicc",
    "parameters",
    "derived",
    "r2",
    "r2_adjusted",
    "terms",
    "signal",
    "priors",
    "uninformed",
];

/// The numbers that the table has: for each parameter, and for the column as a whole.
#[derive(Debug)]
struct Fields {
    of_parameter: &'static [&'static str],
    of_column: &'static [&'static str],
}

const FITTED: Fields = Fields {
    of_parameter: &["estimate", "lower", "upper", "lower_open", "upper_open"],
    of_column: &["loglik", "aic", "aicc"],
};
const REGRESSED: Fields = Fields {
    of_parameter: &["estimate", "lower", "upper", "lower_open", "upper_open", "se", "p"],
    of_column: &["r2", "loglik", "aic", "aicc"],
};
const SAMPLED: Fields = Fields {
    of_parameter: &["mean", "sd", "lower", "median", "upper", "mcse", "ess_bulk", "ess_tail", "rhat"],
    of_column: &[],
};

/// What one column has given.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ColumnResult {
    /// Its name.
    pub column: String,
    /// Whether its run has.
    pub converged: bool,
    /// Of its run.
    pub digest: Option<String>,
    /// Why it has no result.
    pub error: Option<String>,
    /// The numbers, as the JSON of its verb has them.
    #[serde(flatten)]
    pub result: Map<String, Value>,
}

/// One fit or one posterior for every column.
#[derive(Debug, Serialize)]
pub struct Each {
    /// Whether it has converged, and its digest.
    #[serde(skip)]
    pub ending: Ending,
    #[serde(skip)]
    fields: &'static Fields,
    /// In the order of the columns.
    pub results: Vec<ColumnResult>,
}

impl ColumnResult {
    fn new(result: &impl Serialize, ending: &Ending) -> Self {
        let Ok(Value::Object(mut result)) = serde_json::to_value(result) else {
            unreachable!("a result is an object")
        };
        result.retain(|key, _| KEPT.contains(&key.as_str()));
        let (converged, digest) = (ending.shortfall.is_none(), Some(ending.digest.clone()));
        Self { converged, digest, result, ..Self::default() }
    }

    /// Each parameter's name and numbers. A column without a result has one line too.
    fn lines(&self) -> Vec<(&str, &Value)> {
        let groups =
            ["parameters", "derived"].into_iter().filter_map(|group| self.result.get(group)?.as_object());
        let lines: Vec<_> = groups.flatten().map(|(name, numbers)| (name.as_str(), numbers)).collect();
        if lines.is_empty() { vec![("", &Value::Null)] } else { lines }
    }
}

/// The part of so many `columns` that the shard of this `text` has. The parts in order make up the whole.
fn shard(text: &str, columns: usize) -> Result<Range<usize>> {
    let numbers =
        text.split_once('/').and_then(|(number, of)| number.parse::<u32>().ok().zip(of.parse::<u32>().ok()));
    let (number, of) = numbers.filter(|&(number, of)| (1..=of).contains(&number)).ok_or_else(|| {
        Error::input(
            format_args!("<<shard>> cannot be {}", text::quote(text)),
            "Write it like 3/10, with I from 1 to N.",
        )
    })?;
    let end = |number: u32| (columns as u64 * u64::from(number) / u64::from(of)) as usize;
    Ok(end(number - 1)..end(number))
}

pub(super) fn run(context: &Context<'_>) -> Result<Each> {
    let study = &Study::open(context)?;
    let analyse = |roles: &Roles| match context.verb {
        Verb::Fit => Fit::of_columns(study, roles).map(|fit| ColumnResult::new(&fit, &fit.ending)),
        _ => sample::of_columns(study, roles).map(|sample| ColumnResult::new(&sample, &sample.ending)),
    };
    let all = study.roles.traits.len();
    let places = Vec::from_iter(shard(context.shard.as_deref().unwrap_or("1/1"), all)?);
    let checks: Vec<_> = places.par_iter().map(|&place| study.check_cells(place)).collect();
    checks.into_iter().collect::<Result<()>>()?;

    context.time_limit.divide(places.len(), rayon::current_num_threads());
    let (progress, checkpoints, mut results) =
        (context.meter(places.len()), &context.checkpoints, Vec::new());
    let row = |&place: &usize| {
        let row = match analyse(&study.roles.only(place)) {
            Err(error) if error.kind() == ErrorKind::Input => ColumnResult {
                error: Some(error.worded(|field, value| context.observer.word(field, value)).to_string()),
                ..ColumnResult::default()
            },
            row => row?,
        };
        progress.advance(1, None)?;
        Ok(ColumnResult { column: study.trait_name(place).into(), ..row })
    };
    for block in places.chunks(BLOCK) {
        let checkpoint =
            checkpoints.as_ref().map(|all| all.of(format!("columns from {}", block[0]).as_bytes()));
        results.extend(remembered(checkpoint.as_ref(), || block.par_iter().map(row).collect())?);
        progress.reset(results.len() as u64, places.len() as u64);
        // If no column at all works, the mistake is in the options. A column's own fault stays in its row.
        if results.len() <= BLOCK && results.iter().all(|row| row.error.is_some()) {
            (0..all)
                .find_map(|place| analyse(&study.roles.only(place)).ok())
                .map_or_else(|| analyse(&study.roles.only(0)), Ok)?;
        }
    }
    let mut digest = Digest::new();
    results.iter().for_each(|row| digest.add_bytes(row.digest.as_deref().unwrap_or("none").as_bytes()));
    let failed = results.iter().filter(|row| row.error.is_some()).count();
    let unsettled = results.iter().filter(|row| !row.converged).count() - failed;
    let shortfall = format!(
        "Of {} columns, {unsettled} have not converged and {failed} have no result. The table says which.",
        results.len()
    );
    let ending = Ending::new(digest, (unsettled + failed > 0).then_some(shortfall), context);
    let fields = match context.verb {
        Verb::Fit if context.predictors.is_empty() => &FITTED,
        Verb::Fit => &REGRESSED,
        _ => &SAMPLED,
    };
    Ok(Each { ending, fields, results })
}

fn remembered(
    checkpoint: Option<&Checkpoints>,
    work: impl FnOnce() -> Result<Vec<ColumnResult>>,
) -> Result<Vec<ColumnResult>> {
    let Some(checkpoint) = checkpoint else { return work() };
    if let Some(rows) = checkpoint.load().and_then(|state| serde_json::from_slice(&state).ok()) {
        return Ok(rows);
    }
    let rows = work()?;
    checkpoint.save(&serde_json::to_vec(&rows).expect("rows are JSON"))?;
    Ok(rows)
}

/// A cell of the table, which may lend its value.
type Cell<'a> = std::borrow::Cow<'a, Value>;

fn stored(cell: Cell<'_>) -> Cell<'_> {
    cell.as_str().map(|text| Cell::Owned(as_text(text).into())).unwrap_or(cell)
}

impl Each {
    pub(crate) const FILE: &str = "each.csv";

    pub(crate) fn store(&self, folder: &Folder) -> Result<()> {
        let rows = self.lines().map(|cells| Vec::from_iter(cells.into_iter().map(stored)));
        folder.write(Self::FILE, |out| write_results(out, &self.header(), &[], rows))
    }

    fn header(&self) -> Vec<&'static str> {
        let Fields { of_parameter, of_column } = *self.fields;
        [&["column", "parameter"], of_parameter, of_column, &["converged", "digest", "error"]].concat()
    }

    fn lines(&self) -> impl Iterator<Item = Vec<Cell<'_>>> {
        self.results.iter().flat_map(move |row| {
            row.lines().into_iter().map(move |(name, numbers)| {
                let of_parameter = self.fields.of_parameter.iter().map(|&field| &numbers[field]);
                let of_column =
                    self.fields.of_column.iter().map(|&field| row.result.get(field).unwrap_or(&Value::Null));
                let first = [row.column.as_str(), name].map(Value::from).map(Cell::Owned);
                let last = [row.converged.into(), row.digest.clone().into(), row.error.clone().into()];
                let numbers = of_parameter.chain(of_column).map(Cell::Borrowed);
                first.into_iter().chain(numbers).chain(last.map(Cell::Owned)).collect()
            })
        })
    }
}

impl fmt::Display for Each {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = self.header();
        let is_shown =
            |field: &str| !["lower_open", "upper_open", "aicc", "digest", "error"].contains(&field);
        let text = |cell: &Value, field: &str| match cell {
            Value::Number(number) => significant(
                number.as_f64().unwrap_or(f64::NAN),
                if self.fields.of_column.contains(&field) { 6 } else { 4 },
            ),
            Value::Bool(converged) => if *converged { "yes" } else { "NO" }.into(),
            _ => cell.as_str().unwrap_or("-").into(),
        };
        let line = |cells: Vec<Cell<'_>>| {
            let shown = cells.iter().zip(&header).filter(|(_, field)| is_shown(field));
            shown.map(|(cell, field)| text(cell, field)).collect()
        };
        let shown: Vec<_> = header.iter().filter(|field| is_shown(field)).collect();
        writeln!(f, "{}", text::table(&shown, self.lines().map(line)))?;
        let errors =
            self.results.iter().filter_map(|row| Some(format!("{}: {}", row.column, row.error.as_ref()?)));
        text::write_list(f, "Failed", errors)
    }
}
