//! `states`: the hidden state of every node.

use std::fmt;

use serde::Serialize;

use super::Finish;
use crate::cli::StatesArgs;
use crate::failure::Result;
use crate::lanes::Precision;
use crate::output::{self, significant, to_precision_of};
use crate::parameters::Requests;
use crate::problem::{NodeMoments, Observed, Problem};

#[derive(Debug, Serialize)]
struct Report<'a> {
    columns: &'a [String],
    nodes: Vec<NodeState<'a>>,
}

#[derive(Debug, Serialize)]
struct NodeState<'a> {
    /// Null where the tree has none.
    name: Option<&'a str>,
    parent: Option<u32>,
    mean: &'a [f64],
    variance: &'a [f64],
}

pub(super) fn run<T: Precision>(args: &StatesArgs, json: bool) -> Result<Finish> {
    let requests = Requests::parse(&args.model.fix, &args.model.prior)?;
    let problem = Problem::new(Observed::read(&args.data)?, &args.model, &requests)?;
    problem.units.check::<T>(&problem.observed)?;
    let values = problem.parameters.points::<T>(None, "`sample` finds values for them.")?;
    let NodeMoments { means, variances } = problem.smooth(&values)?;

    let Observed { tree, columns, .. } = &problem.observed;
    let moments = means.chunks(columns.len()).zip(variances.chunks(columns.len()));
    let nodes = moments.enumerate().map(|(node, (mean, variance))| NodeState {
        name: Some(tree.names[node].as_str()).filter(|name| !name.is_empty()),
        parent: (node > 0).then_some(tree.parents[node]),
        mean,
        variance,
    });
    output::print(&Report { columns, nodes: nodes.collect() }, json)?;
    Ok(Finish::Done)
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = ["name", "node", "parent"].map(String::from).to_vec();
        header.extend(self.columns.iter().flat_map(|column| [column.clone(), "sd".into()]));
        let rows = self.nodes.iter().enumerate().map(|(index, node)| {
            let parent = node.parent.map_or("-".into(), |parent| parent.to_string());
            let mut row = vec![node.name.unwrap_or("-").into(), index.to_string(), parent];
            for (&mean, variance) in node.mean.iter().zip(node.variance) {
                row.extend([to_precision_of(mean, variance.sqrt()), significant(variance.sqrt(), 3)]);
            }
            row
        });
        writeln!(f, "{}", output::table(&header, rows))
    }
}
