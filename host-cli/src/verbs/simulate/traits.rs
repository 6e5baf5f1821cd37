//! Simulated traits, on a tree or a series.

use std::collections::BTreeMap;
use std::io::Write;

use rootward_core::random::{Purpose, Stream};

use super::{Report, check_size, claim};
use crate::cli::{ModelName, SimulateArgs, Source};
use crate::failure::{Failure, Result};
use crate::input::{Phylogeny, Table, quote};
use crate::lanes::Precision;
use crate::output::write_table;
use crate::parameters::Requests;
use crate::synthetic::{self, MOST_NODES};
use crate::traits::{MOST_COLUMNS, Nodes, Observed, Placed, TraitProblem, place_series, read_tree};

const TREE_FILES: [&str; 3] = ["traits.csv", "states.csv", "tree.nwk"];
const SERIES_FILES: [&str; 2] = ["series.csv", "states.csv"];

pub(super) fn run<T: Precision>(args: &SimulateArgs) -> Result<Report> {
    let mut requests = Requests::parse(&args.model.fix, &args.model.prior)?;
    let Stage { observed, key, predictors } =
        stage(args, column_names(&args.columns, requests.implied_columns())?)?;
    check_size(observed.depths.len(), observed.columns.len())?;
    // A series would otherwise have noise of no known size, and a root that cannot be drawn.
    let pulls = args.model.model.contains(&ModelName::Ou);
    let defaults = [("noise", args.model.noise.is_none()), ("root", !pulls)]
        .into_iter()
        .filter(|&(_, applies)| applies && observed.is_series);
    defaults.for_each(|(name, _)| requests.default_to_zero(name));
    let mut problem = TraitProblem::new(observed, args.model.single(false)?.0, &args.model, &requests)?;
    for (name, value) in [("sigma2", 1.0), ("root", 0.0), ("theta", 0.0)] {
        problem.parameters.default_to(name, value);
    }
    let values = problem.parameters.points::<T>(None, "")?;
    let [states, readings] =
        Nodes::new(&problem).simulate(&values, &mut Stream::new(args.seed, 0, Purpose::Simulation))?;
    if !readings.iter().all(|reading| reading.is_finite()) {
        return Err(Failure::input(
            format_args!("the simulated values are not finite in {}", T::NAME),
            "Give smaller values with --fix. A stationary root needs a positive alpha.",
        ));
    }

    let Observed { tree, columns, is_series, .. } = &problem.observed;
    let names = if *is_series { &SERIES_FILES[..] } else { &TREE_FILES[..] };
    let folder = claim(args, names)?;
    let own = |node: usize| node * columns.len()..(node + 1) * columns.len();
    let readings = predictors.iter().map(|(node, cells)| (&tree.names[*node], &readings[own(*node)], cells));
    let states = (0..tree.names.len())
        .map(|node| (node, (node > 0).then_some(tree.parents[node]), &tree.names[node], &states[own(node)]));
    let traits = || columns.iter().map(String::as_str);
    let header = [key.as_str()].into_iter().chain(traits()).chain(args.predictors.iter().map(String::as_str));
    let mut files = vec![
        folder.write(names[0], |out| write_table(out, header, readings))?,
        folder.write(names[1], |out| {
            write_table(out, ["node", "parent", "name"].into_iter().chain(traits()), states)
        })?,
    ];
    if let Some(name) = names.get(2) {
        files.push(folder.write(name, |out| writeln!(out, "{}", tree.to_newick().trim_end()))?);
    }
    Report::finish(&folder, files, predictors.len(), &problem, args.seed)
}

/// Where traits are to be simulated.
struct Stage {
    observed: Observed,
    /// The name of the column of names or times.
    key: String,
    /// Each node that gets a row, and the text of its predictors.
    predictors: Vec<(usize, Vec<String>)>,
}

fn stage(args: &SimulateArgs, columns: Vec<String>) -> Result<Stage> {
    let is_series = args.source.series.is_some() || args.source.times.is_some();
    let placed = match (&args.source.series, &args.time, &args.traits) {
        (Some(path), Some(time), _) => place_series(Table::open(path)?, time)?,
        (.., Some(traits)) => Placed::on_tree(tree(args)?, traits, false)?,
        _ if !args.predictors.is_empty() => {
            return Err(Failure::input(
                "--predictors names columns, but there is no table",
                "Add --tree and --traits, or --series.",
            ));
        }
        _ => {
            let tree = tree(args)?;
            let rows = tree.is_tip().into_iter().enumerate().filter(|&(_, is_tip)| is_tip || is_series);
            let (predictors, key) =
                (rows.map(|(node, _)| (node, vec![])).collect(), if is_series { "time" } else { "species" });
            return Ok(Stage {
                observed: Observed::nothing(tree, is_series, columns),
                key: key.into(),
                predictors,
            });
        }
    };
    let (table, mut rows) = (&placed.table, BTreeMap::new());
    let sources =
        args.predictors.iter().map(|name| table.column(name)).collect::<crate::input::Result<Vec<_>>>()?;
    for (row, node) in placed
        .nodes
        .iter()
        .enumerate()
        .filter(|&(row, _)| sources.iter().all(|&column| !table.is_missing(row, column)))
    {
        let cells = || sources.iter().map(|&column| table.text(row, column).to_owned()).collect();
        node.iter().for_each(|&node| _ = rows.entry(node as usize).or_insert_with(cells));
    }
    let key =
        Some(table.headers()[placed.key].clone()).filter(|key| !key.is_empty()).unwrap_or("species".into());
    Ok(Stage {
        observed: Observed::unmeasured(placed, is_series, columns, &args.predictors)?,
        key,
        predictors: rows.into_iter().collect(),
    })
}

fn tree(args: &SimulateArgs) -> Result<Phylogeny> {
    let generated = match args.source {
        Source { tree: Some(ref path), .. } => return Ok(read_tree(path, args.tree_index)?),
        Source { height: Some(height), .. } => synthetic::balanced(height, args.degree),
        Source { times: Some(times), .. } => {
            let named = |tree| Phylogeny { names: (0..times).map(|time| time.to_string()).collect(), ..tree };
            synthetic::balanced(times - 1, 1).map(named)
        }
        Source { tips, .. } => tips.and_then(|tips| synthetic::yule(tips, args.seed)),
    };
    generated.ok_or_else(|| {
        Failure::input(format_args!("that is more than the limit of {MOST_NODES} nodes"), "Ask for fewer.")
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
