//! `states`: the hidden state of every node.

use std::fmt;

use rayon::prelude::*;
use rootward_core::random::{Purpose, Stream};
use serde::Serialize;

use super::Finish;
use crate::cli::StatesArgs;
use crate::failure::{Failure, Result};
use crate::lanes::Precision;
use crate::output::{self, Folder, significant, to_precision_of, write_list, write_table};
use crate::posterior::{Mixture, Posterior};
use crate::problem::{Cells, Problem, Skeleton};
use crate::tracks::Findings;

const FILES: [&str; 2] = ["states.csv", "joint_draws.csv"];
/// Draws of the parameters, times the work of smoothing once.
const BUDGET: usize = 10_000_000;
/// With so much data, parameters are so well known that these few draws are plenty.
const FEWEST_DRAWS: usize = 32;
const MOST_DRAWN_STATES: usize = 200_000_000;

#[derive(Debug, Serialize)]
struct Report<'a> {
    columns: &'a [String],
    converged: bool,
    /// The draws of the parameters that were averaged over; 0 if all are fixed.
    averaged_draws: usize,
    priors: Vec<String>,
    #[serde(flatten)]
    findings: Option<Findings>,
    nodes: Vec<NodeState<'a>>,
}

#[derive(Debug, Serialize)]
struct NodeState<'a> {
    /// Null where the tree has none.
    name: Option<&'a str>,
    parent: Option<u32>,
    mean: &'a [f64],
    variance: &'a [f64],
    /// The 2.5% and 97.5% quantiles.
    lower: &'a [f64],
    upper: &'a [f64],
    /// Whether the table has a value here. At a tip that has none, the mean imputes it.
    observed: &'a [bool],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    draws: Vec<&'a [f64]>,
}

pub(super) fn run<T: Precision>(args: &StatesArgs, json: bool) -> Result<Finish> {
    let problem = Problem::read(&args.data, &args.model)?;
    let (smoother, Skeleton { names, parents, observed, work }) =
        (problem.smoother::<T>()?, problem.skeleton());
    let (columns, all, cells) = (problem.columns(), problem.parameters().count(), observed.len());
    check_joint_draws(args, json, cells)?;
    let folder = args.out.out.as_ref().map(|path| Folder::claim(path, &FILES, args.out.force)).transpose()?;

    let (mut priors, mut shortfall) = (Vec::new(), None);
    let values = if problem.parameters().has_free() {
        let mut posterior = Posterior::<T>::new(&problem, &args.run)?;
        let sampled = posterior.sample()?;
        (priors, shortfall) =
            (posterior.space.priors.clone(), (!sampled.converged).then(|| posterior.shortfall()));
        posterior.values(&sampled.chains.concat())?
    } else {
        problem.parameters().points::<T>(None, "")?
    };
    let available = values.len() / all;
    // `count` points, evenly spaced through the draws.
    let spaced =
        |count: usize| (0..count).into_par_iter().map(move |index| (index, index * available / count * all));
    let count = available.min((BUDGET / work).max(FEWEST_DRAWS));
    let parts: Vec<[Cells; 2]> =
        spaced(count).map(|(_, start)| smoother.smooth(&values[start..][..all])).collect::<Result<_>>()?;
    let [mean, variance, lower, upper] = summarise(&parts, cells);
    let draw = |(index, start): (usize, usize)| {
        smoother
            .draw(&values[start..][..all], &mut Stream::new(args.run.seed, index as u32, Purpose::Simulation))
    };
    let draws: Vec<Cells> = spaced(args.joint_draws as usize).map(draw).collect::<Result<_>>()?;

    let state = |node: usize| {
        let own = node * columns.len()..(node + 1) * columns.len();
        NodeState {
            name: Some(names[node].as_str()).filter(|name| !name.is_empty()),
            parent: parents[node],
            mean: &mean[own.clone()],
            variance: &variance[own.clone()],
            lower: &lower[own.clone()],
            upper: &upper[own.clone()],
            draws: draws.iter().map(|draw| &draw[own.clone()]).collect(),
            observed: &observed[own],
        }
    };
    let averaged_draws = if problem.parameters().has_free() { count } else { 0 };
    let report = Report {
        columns,
        converged: shortfall.is_none(),
        averaged_draws,
        priors,
        findings: problem.findings(&values)?,
        nodes: (0..parents.len()).map(state).collect(),
    };
    let stored = folder.map_or(Ok(()), |folder| report.store(&folder));
    stored.and(output::print(&report, json))?;
    Ok(Finish::unless(report.converged, || shortfall.unwrap_or_default()))
}

fn check_joint_draws(args: &StatesArgs, json: bool, cells: usize) -> Result<()> {
    if args.joint_draws > 0 && !json && args.out.out.is_none() {
        return Err(Failure::input("joint draws do not fit in the table", "Add --out DIR or --json."));
    }
    if args.joint_draws as usize * cells > MOST_DRAWN_STATES {
        let message =
            format_args!("draws times nodes times traits is more than the limit of {MOST_DRAWN_STATES}");
        return Err(Failure::input(message, "Ask for fewer with --joint-draws."));
    }
    Ok(())
}

/// The mean, the variance and both quantiles of each cell.
fn summarise(parts: &[[Cells; 2]], cells: usize) -> [Cells; 4] {
    let of_cell = |normals: &mut Vec<(f64, f64)>, cell: usize| {
        normals.clear();
        normals.extend(parts.iter().map(|[means, variances]| (means[cell], variances[cell])));
        let (mixture, (mean, variance)) = (Mixture(normals), Mixture(normals).moments());
        [mean, variance, mixture.quantile(0.025), mixture.quantile(0.975)]
    };
    let summaries: Vec<[f64; 4]> = (0..cells).into_par_iter().map_init(Vec::new, of_cell).collect();
    [0, 1, 2, 3].map(|which| summaries.iter().map(|summary| summary[which]).collect())
}

impl Report<'_> {
    fn store(&self, folder: &Folder) -> Result<()> {
        let nodes = || self.nodes.iter().enumerate();
        let states = nodes().flat_map(|(index, n)| {
            let row = move |(c, name)| {
                (
                    index,
                    n.parent,
                    n.name,
                    name,
                    n.mean[c],
                    n.variance[c],
                    n.lower[c],
                    n.upper[c],
                    n.observed[c],
                )
            };
            self.columns.iter().enumerate().map(row)
        });
        let header = ["node", "parent", "name", "trait", "mean", "variance", "lower", "upper", "observed"];
        folder.write(FILES[0], |out| write_table(out, header, states))?;
        // Written even when empty, so that none is left over from the results that these replace.
        let draws = (0..self.nodes[0].draws.len())
            .flat_map(|draw| nodes().map(move |(index, n)| (draw + 1, index, n.name, n.draws[draw])));
        let header = ["draw", "node", "name"].into_iter().chain(self.columns.iter().map(String::as_str));
        folder.write(FILES[1], |out| write_table(out, header, draws)).map(drop)
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = ["name", "node", "parent"].map(String::from).to_vec();
        header
            .extend(self.columns.iter().flat_map(|column| [column, "sd", "2.5%", "97.5%"].map(String::from)));
        let rows = self.nodes.iter().enumerate().map(|(index, node)| {
            let parent = node.parent.map_or("-".into(), |parent| parent.to_string());
            let mut row = vec![node.name.unwrap_or("-").into(), index.to_string(), parent];
            for (column, sd) in node.variance.iter().map(|variance| variance.sqrt()).enumerate() {
                let [mean, lower, upper] =
                    [node.mean, node.lower, node.upper].map(|numbers| to_precision_of(numbers[column], sd));
                row.extend([
                    if node.observed[column] { mean } else { format!("~{mean}") },
                    significant(sd, 3),
                    lower,
                    upper,
                ]);
            }
            row
        });
        writeln!(
            f,
            "{}\n\n~ marks a state that has no observation of its own.",
            output::table(&header, rows)
        )?;
        if self.averaged_draws > 0 {
            let verdict = if self.converged { "" } else { ", which have NOT CONVERGED" };
            writeln!(f, "Averaged over {} draws of the parameters{verdict}.", self.averaged_draws)?;
        }
        self.findings.as_ref().map_or(Ok(()), |findings| write!(f, "{findings}"))?;
        write_list(f, "Priors", &self.priors)
    }
}
