//! Simulated data as files.

use std::fmt;
use std::io::Write;

use serde::Serialize;

use super::Destination;
use crate::context::Observer;
use crate::data::{Column, Data, write_columns};
use crate::error::{Error, Result};
use crate::families::Simulated;
use crate::inference::{self, Grid};
use crate::record::Simulation;
use crate::spec::Spec;
use crate::text::{distinct, write_list};
use crate::write::{RESULT_FORMAT, as_text, sha256_of, write_json};

/// What [`simulate`] has written.
#[derive(Debug, Serialize)]
pub struct SimulationFiles {
    /// Their paths. The first is the table of data.
    pub files: Vec<String>,
    /// Of that table.
    pub rows: usize,
    /// How many data sets were drawn.
    pub datasets: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Grid>,
    #[serde(flatten)]
    record: Simulation,
}

/// Does what [`simulate`](crate::simulate) does, and writes the data, the true states and the parameters.
pub fn simulate(
    spec: &Spec,
    data: &Data,
    destination: Destination<'_>,
    observer: &dyn Observer,
) -> Result<SimulationFiles> {
    let simulated = inference::simulate(spec, data, observer)?;
    let states = simulated.state_table();
    let Simulated { model, columns, parameters, tree, table, steps, further, .. } = simulated;
    let names: &[&str] = match (&tree, data.series.is_some() || spec.times.is_some()) {
        (None, _) => &["tracks.csv", Simulation::FILE],
        (_, true) => &["series.csv", "states.csv", Simulation::FILE],
        (_, false) => &["traits.csv", "states.csv", "tree.nwk", Simulation::FILE],
    };
    let others = Vec::from_iter((2..further.len() + 2).map(|number| format!("tracks_{number}.csv")));
    let all = Vec::from_iter(names.iter().copied().chain(others.iter().map(String::as_str)));
    let record = destination.fill(&all, data, |folder| {
        folder.write(names[0], |out| write_columns(out, &table))?;
        for (name, table) in others.iter().zip(&further) {
            folder.write(name, |out| write_columns(out, table))?;
        }
        if let Some((tree, states)) = tree.as_ref().zip(states) {
            let header = distinct(&[], states.iter().map(|(name, _)| as_text(name)), &[]);
            let cells = states.into_iter().map(|(_, column)| match column {
                Column::Text(cells) => Column::Text(cells.iter().map(|cell| as_text(cell).into()).collect()),
                numbers => numbers,
            });
            folder
                .write(names[1], |out| write_columns(out, &Vec::from_iter(header.into_iter().zip(cells))))?;
            if names.len() > 3 {
                folder.write(names[2], |out| writeln!(out, "{}", tree.to_newick().trim_end()))?;
            }
        }
        let path = folder.path.join(names[0]);
        let sha256 = sha256_of(&path).map_err(|error| Error::writing(&path, &error))?;
        let record =
            Simulation { format: RESULT_FORMAT, model, seed: spec.seed, columns, sha256, parameters };
        folder.write(Simulation::FILE, |out| write_json(out, &record)).map(|()| record)
    })?;
    let files = all.iter().map(|name| destination.path.join(name).display().to_string()).collect();
    Ok(SimulationFiles { files, rows: table[0].1.len(), datasets: spec.datasets, steps, record })
}

impl fmt::Display for SimulationFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sets = if self.datasets > 1 { format!("{} data sets of ", self.datasets) } else { String::new() };
        writeln!(f, "Simulated {sets}{} rows from {}", self.rows, self.record.model)?;
        write_list(f, "With", self.record.parameters.assignments())?;
        write_list(f, "Steps", self.steps.map(|grid| grid.to_string()))?;
        write_list(f, "Wrote", &self.files)
    }
}
