//! `simulate`: data from a model.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use rootward_core::random::{Purpose, Stream};
use serde::Serialize;

use super::Finish;
use crate::cli::{SimulateArgs, TreeSource};
use crate::failure::{Failure, Result};
use crate::input::{Phylogeny, quote};
use crate::lanes::Precision;
use crate::output::{self, Folder, Named, write_json, write_table};
use crate::parameters::Requests;
use crate::problem::{MOST_COLUMNS, Observed, Problem, read_tree};
use crate::synthetic::{self, MOST_NODES};

const FILES: [&str; 4] = ["tree.nwk", "traits.csv", "states.csv", "simulation.json"];
/// The version of the layout of those files.
const FORMAT: u32 = 1;
/// The most states, which is nodes times traits.
const MOST_STATES: usize = 200_000_000;

#[derive(Debug, Serialize)]
struct Record {
    format: u32,
    model: String,
    seed: u64,
    parameters: Named<f64>,
}

#[derive(Debug, Serialize)]
struct Report {
    files: Vec<String>,
    tips: usize,
    #[serde(flatten)]
    record: Record,
}

pub(super) fn run<T: Precision>(args: &SimulateArgs, json: bool) -> Result<Finish> {
    let requests = Requests::parse(&args.model.fix, &args.model.prior)?;
    let (columns, tree) = (column_names(&args.columns, requests.implied_columns())?, tree(args)?);
    if columns.len() * tree.parents.len() > MOST_STATES {
        return Err(Failure::input(
            format_args!("nodes times traits is more than the limit of {MOST_STATES}"),
            "Simulate fewer.",
        ));
    }
    let mut problem = Problem::new(Observed::nothing(tree, columns), &args.model, &requests)?;
    problem.parameters.default_to("sigma2", 1.0);
    problem.parameters.default_to("root", 0.0);
    let values = problem.parameters.points::<T>(None, "")?;
    let simulated = problem.simulate(&values, &mut Stream::new(args.seed, 0, Purpose::Simulation))?;
    if !simulated.readings.iter().all(|reading| reading.is_finite()) {
        return Err(Failure::input(
            format_args!("the simulated values overflow {}", T::NAME),
            "Give smaller values with --fix.",
        ));
    }

    let folder =
        Folder::claim(args.out.out.as_deref().unwrap_or(Path::new("simulated")), &FILES, args.out.force)?;
    let Observed { tree, columns, .. } = &problem.observed;
    let header = |first: &'static [&str]| first.iter().copied().chain(columns.iter().map(String::as_str));
    let readings = tree.names.iter().zip(simulated.readings.chunks(columns.len()));
    let tips = readings.zip(tree.is_tip()).filter_map(|(row, is_tip)| is_tip.then_some(row));
    let states = simulated.states.chunks(columns.len()).enumerate();
    let states = states
        .map(|(node, state)| (node, (node > 0).then_some(tree.parents[node]), &tree.names[node], state));
    let record = Record {
        format: FORMAT,
        model: problem.name.to_string(),
        seed: args.seed,
        parameters: problem.parameters.constants().collect(),
    };
    let files: [PathBuf; 4] = [
        folder.write(FILES[0], |out| writeln!(out, "{}", tree.to_newick().trim_end()))?,
        folder.write(FILES[1], |out| write_table(out, header(&["species"]), tips))?,
        folder.write(FILES[2], |out| write_table(out, header(&["node", "parent", "name"]), states))?,
        folder.write(FILES[3], |out| write_json(out, &record))?,
    ];
    let files = files.iter().map(|path| path.display().to_string()).collect();
    output::print(&Report { files, tips: tree.tips(), record }, json)?;
    Ok(Finish::Done)
}

fn tree(args: &SimulateArgs) -> Result<Phylogeny> {
    let generated = match args.source {
        TreeSource { tree: Some(ref path), .. } => return Ok(read_tree(path, args.tree_index)?),
        TreeSource { height: Some(height), .. } => synthetic::balanced(height, args.degree),
        TreeSource { tips, .. } => tips.and_then(|tips| synthetic::yule(tips, args.seed)),
    };
    generated.ok_or_else(|| {
        Failure::input(
            format_args!("that tree has more than the limit of {MOST_NODES} nodes"),
            "Ask for a smaller one.",
        )
    })
}

fn column_names(given: &[String], implied: usize) -> Result<Vec<String>> {
    if given.len().max(implied) > MOST_COLUMNS {
        return Err(Failure::input(
            format_args!("there are more traits than the limit of {MOST_COLUMNS}"),
            "Simulate fewer.",
        ));
    }
    if let Some((_, name)) =
        given.iter().enumerate().find(|&(place, name)| name.is_empty() || given[..place].contains(name))
    {
        return Err(Failure::input(
            format_args!("--columns: the name {} is empty or repeated", quote(name)),
            "Give each trait its own name.",
        ));
    }
    Ok(match (given, implied) {
        ([], 1) => vec!["x".into()],
        ([], _) => (1..=implied).map(|number| format!("x{number}")).collect(),
        _ => given.to_vec(),
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<_> =
            self.record.parameters.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        writeln!(f, "Simulated {} on {} tips with {}", self.record.model, self.tips, values.join(" "))?;
        self.files.iter().try_for_each(|file| writeln!(f, "Wrote {file}"))
    }
}
