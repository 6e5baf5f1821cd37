//! `states`: the hidden state of every node.

mod imputed;
mod maps;
mod probabilities;
mod values;

use std::sync::Arc;
use std::{fmt, io};

use serde::Serialize;

use super::ending::{Ending, digest_of};
use super::sample::Sample;
use crate::context::Context;
use crate::error::Result;
use crate::families::guiding::Grid;
use crate::families::tracks::Findings;
use crate::families::{Layout, in_precision};
use crate::inference::analysis::{Analysis, HiddenStates, Wanted};
use crate::inference::diagnostics::Summary;
use crate::inference::study::Study;
use crate::read::Phylogeny;
use crate::text::{Named, write_list};
use crate::write::{Annotation, Folder, write_nexus, write_results};

const EDGES: &str = "edges.csv";
pub(crate) const FILES: [&str; 10] = [
    "states.csv",
    "joint_draws.csv",
    "paths.csv",
    "states.nexus",
    "imputed.csv",
    "imputed_draws.csv",
    "maps.csv",
    "maps.simmap",
    "map_paths.csv",
    EDGES,
];

#[derive(Serialize)]
struct Report<'a, N> {
    #[serde(skip)]
    is_converged: bool,
    /// Of the chains, if there were any.
    #[serde(skip)]
    verdict: Option<String>,
    columns: &'a [String],
    /// The draws that were averaged over; 0 if the states are exact.
    averaged_draws: usize,
    trees: usize,
    /// The posterior of the free parameters.
    parameters: Named<Summary>,
    priors: &'a [String],
    uninformed: &'a [String],
    cautions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Grid>,
    #[serde(flatten)]
    findings: Option<Findings>,
    #[serde(flatten)]
    maps: Option<maps::Totals<'a>>,
    #[serde(flatten)]
    nodes: N,
}

/// The results at all nodes. As text they are a table.
trait Nodes: Serialize + fmt::Display + Sync {
    /// Writes the first of [`FILES`], and those of any imputed traits.
    fn store_summaries(&self, folder: &Folder) -> Result<()>;
    /// Writes the second.
    fn store_draws(&self, folder: &Folder) -> Result<()>;
    fn annotate(&self, node: usize, annotation: &mut Annotation<'_, impl io::Write>) -> io::Result<()>;
}

/// Where a node is in the tree.
#[derive(Clone, Copy, Debug, Serialize)]
struct Place<'a> {
    /// Null where the tree has none.
    name: Option<&'a str>,
    parent: Option<u32>,
    /// The share of pooled trees that have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    support: Option<f64>,
}

impl<'a> Place<'a> {
    fn new(HiddenStates { graph, support, .. }: &'a HiddenStates, node: usize) -> Self {
        Self { name: graph.name(node), parent: graph.parent(node), support: support.get(node).copied() }
    }

    fn header(hidden: &HiddenStates) -> impl Iterator<Item = &'a str> {
        ["name", "node", "parent"].into_iter().chain(hidden.support.first().map(|_| "support"))
    }

    fn cells(self, node: usize) -> Vec<String> {
        let parent = self.parent.map_or("-".into(), |parent| parent.to_string());
        let cells = [self.name.unwrap_or("-").into(), node.to_string(), parent];
        cells.into_iter().chain(self.support.map(|support| format!("{support:.3}"))).collect()
    }
}

/// The result of [`states`](crate::states).
#[derive(Debug)]
pub struct States {
    /// Whether it has converged, and its digest.
    pub ending: Ending,
    /// That of the parameters, unless the states are exact.
    pub posterior: Option<Sample>,
    pub(crate) analysis: Arc<Analysis>,
    trees: usize,
    findings: Option<Findings>,
}

pub(super) fn run(context: &Context<'_>) -> Result<States> {
    let study = Study::open(context)?;
    let (joint_draws, pictures) = (context.joint_draws as usize, context.has_report);
    let wanted = Wanted { prior_only: false, states: true, pictures, joint_draws, paths: context.paths };
    let analysis = Arc::new(in_precision!(context, Analysis::run(&study, &study.roles, wanted))?);
    let Analysis { problem, inference, hidden, .. } = &*analysis;
    let digest = match inference.as_ref().filter(|inference| !inference.parameters.is_empty()) {
        Some(inference) => inference.digest,
        None => digest_of(hidden.iter().flat_map(|hidden| &hidden.summaries[..2]).flatten().copied()),
    };
    let shortfall = inference.as_ref().and_then(|inference| inference.shortfall.clone());
    Ok(States {
        ending: Ending::new(digest, shortfall, context),
        posterior: Sample::of(&analysis, context),
        trees: study.forest.as_ref().map_or(1, |forest| forest.trees.len()),
        findings: match inference {
            Some(inference) => inference.findings.clone(),
            None => problem.findings(&problem.parameters().points::<f64>(None, "")?)?,
        },
        analysis,
    })
}

/// `$work` on the nodes of these `$states`, which are of continuous traits or of a character.
macro_rules! on_nodes {
    ($states:expr, $nodes:ident => $work:expr) => {{
        let (problem, hidden) = (&$states.analysis.problem, $states.hidden());
        match problem.states() {
            [] => {
                let $nodes = values::Values::new(problem.columns(), hidden);
                $work
            }
            states => {
                let $nodes = probabilities::Probabilities::new(problem.columns(), states, hidden);
                $work
            }
        }
    }};
}

impl States {
    /// The nodes. For tracks they are the frames, and each track's first is its own parent.
    pub fn tree(&self) -> &Phylogeny {
        &self.hidden().graph.tree
    }

    /// For each node in turn, the mean of each trait, or the probability of each state of a character.
    pub fn means(&self) -> &[f64] {
        &self.hidden().summaries[0][..self.hidden().graph.observed.len()]
    }

    /// Likewise the variances.
    pub fn variances(&self) -> &[f64] {
        &self.hidden().summaries[1][..self.means().len()]
    }

    /// Each joint draw that was asked for, laid out as the means are.
    pub fn joint_draws(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.hidden().draws.iter().map(|draw| &draw[..self.means().len()])
    }

    fn hidden(&self) -> &HiddenStates {
        self.analysis.hidden.as_ref().expect("states were wanted")
    }

    pub(crate) fn store(&self, folder: &Folder) -> Result<()> {
        maps::store(folder, self.analysis.problem.states(), self.hidden())?;
        on_nodes!(self, nodes => store(folder, &nodes, self.analysis.problem.columns(), self.hidden()))
    }

    fn report<N>(&self, nodes: N) -> Report<'_, N> {
        let posterior = self.posterior.as_ref();
        Report {
            is_converged: self.ending.shortfall.is_none(),
            verdict: posterior.map(Sample::verdict),
            columns: self.analysis.problem.columns(),
            averaged_draws: self.hidden().averaged_draws,
            trees: self.trees,
            parameters: posterior.map_or(Named(Vec::new()), |own| own.parameters.clone()),
            priors: posterior.map_or(&[], |own| &own.priors),
            uninformed: posterior.map_or(&[], |own| &own.uninformed),
            cautions: posterior.map_or(Vec::new(), |own| own.inference().cautions(true)),
            steps: posterior.and_then(|own| own.steps),
            findings: self.findings.clone(),
            maps: maps::Totals::of(self.analysis.problem.states(), self.hidden()),
            nodes,
        }
    }
}

impl Serialize for States {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        on_nodes!(self, nodes => self.report(nodes).serialize(serializer))
    }
}

impl fmt::Display for States {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        on_nodes!(self, nodes => self.report(nodes).fmt(f))
    }
}

fn store(folder: &Folder, nodes: &impl Nodes, columns: &[String], hidden: &HiddenStates) -> Result<()> {
    let store_tree = || {
        folder.write(FILES[3], |out| {
            write_nexus(out, &hidden.graph.tree, |annotation, node| {
                nodes.annotate(node, annotation)?;
                let support = hidden.support.get(node);
                support.map_or(Ok(()), |&support| annotation.numbers(["posterior", ""], &[support]))
            })
        })
    };
    let is_tree = hidden.graph.layout == Layout::Tree;
    let (table, tree) =
        rayon::join(|| nodes.store_summaries(folder), || is_tree.then(store_tree).transpose());
    table.and(tree)?;
    if !hidden.draws.is_empty() {
        nodes.store_draws(folder)?;
    }
    if !hidden.draws.is_empty() && !hidden.paths.is_empty() {
        let rows = (1_u32..).zip(&hidden.paths).flat_map(|(draw, (_, path))| {
            let steps = hidden.steps.iter().zip(path.chunks(columns.len()));
            steps.map(move |(&(node, time), state)| (draw, node, time, state))
        });
        folder.write(FILES[2], |out| write_results(out, &["draw", "node", "time"], columns, rows))?;
    }
    Ok(())
}

impl<N: Nodes> fmt::Display for Report<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n\n~ marks a state that has no observation of its own.", self.nodes)?;
        if self.trees > 1 {
            writeln!(
                f,
                "Pooled over {} trees. A node's state is of the trees that have its clade, and support is their share.",
                self.trees
            )?;
        }
        if self.averaged_draws > 0 && !(self.priors.is_empty() && self.steps.is_none()) {
            let verdict = if self.is_converged { "" } else { ", which have NOT CONVERGED" };
            let what = if self.steps.is_some() { "the paths" } else { "the parameters" };
            writeln!(f, "Averaged over {} draws of {what}{verdict}.", self.averaged_draws)?;
        }
        self.findings.as_ref().map_or(Ok(()), |findings| write!(f, "{findings}"))?;
        self.maps.as_ref().map_or(Ok(()), |maps| write!(f, "{maps}"))?;
        write_list(f, "Caution", &self.cautions)?;
        write_list(f, "Steps", self.steps.map(|grid| grid.to_string()))?;
        write_list(f, "Priors", self.priors)?;
        write_list(f, "Run", &self.verdict)
    }
}
