//! `fit --cells`: one fit for every cell, with the cells as the replicates of their condition.

use std::collections::BTreeMap;
use std::fmt;

use rayon::prelude::*;
use serde::Serialize;

use super::ending::{Ending, digest_of};
use super::fit_table::{self, Row};
use super::replicates::{CellMean, Difference};
use super::significance::p_text;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::families::conditions::{CELLS_ARE_FILES, Condition, Conditions, folder_name, stem};
use crate::families::tracks::TrackProblem;
use crate::families::{Precision, Problem, formulas, units};
use crate::inference::fitting::{Estimate, fit};
use crate::parameters::Requests;
use crate::text::{self, Named, counted, printable, quote, significant};
use crate::write::Folder;

/// Conditions, each with its cells as replicates.
#[derive(Debug, Serialize)]
pub struct Cells {
    /// Whether it has converged, and its digest.
    #[serde(skip)]
    pub ending: Ending,
    /// In the order of the files.
    pub conditions: Vec<ConditionMeans>,
    /// Each condition less each earlier one.
    pub contrasts: Vec<Contrast>,
    /// Of the derived quantities that have one.
    pub units: Named<String>,
    /// The fits that all this is of.
    pub cells: Vec<CellFit>,
}

/// What the cells of one condition have on average.
#[derive(Debug, Serialize)]
pub struct ConditionMeans {
    /// Its name.
    pub condition: String,
    /// How many it has.
    pub cells: usize,
    /// Of the free parameters, unless frame times differ; and of the derived quantities.
    pub means: Named<CellMean>,
}

/// How two conditions differ.
#[derive(Debug, Serialize)]
pub struct Contrast {
    /// The later one.
    pub condition: String,
    /// The one that is taken from it.
    pub less: String,
    /// Of their means.
    pub differences: Named<Difference>,
}

/// The fit of one cell.
#[derive(Debug, Serialize)]
pub struct CellFit {
    /// The name of its condition.
    pub condition: String,
    /// Its own.
    pub cell: String,
    /// How many it has.
    pub tracks: usize,
    /// At the maximum.
    pub loglik: f64,
    /// Whether its fit has.
    pub converged: bool,
    /// The free parameters.
    pub parameters: Named<Estimate>,
    /// What people quote: functions of those.
    pub derived: Named<Estimate>,
}

pub(super) fn run<T: Precision>(context: &Context<'_>) -> Result<Cells> {
    let (requests, files) = (Requests::parse(&context.fix, &context.prior)?, Conditions::read(context)?);
    if files.all.iter().any(|own| own.frame_seconds.is_some() != files.all[0].frame_seconds.is_some()) {
        return Err(Error::input(
            "only some of the files state a frame time",
            "Give that of each with <<frame_time>>.",
        ));
    }
    let (cells, names) = split(&files, context)?;
    let progress = context.meter(cells.len());
    let of_cell = |(condition, alone): Cell| {
        let (cell, tracks) = (alone.all[0].label.clone(), alone.all[0].tracks.len());
        let mut problem = TrackProblem::screened(alone, context, &requests)?;
        problem.parameters.asked = formulas::read_asked(&context.derive, &problem)?;
        let fitted = fit::<T>(&problem, !context.no_intervals, context)?;
        progress.advance(1, None)?;
        let (loglik, converged) = (fitted.loglik, fitted.shortfall.is_none());
        let (parameters, derived) = (fitted.parameters, fitted.derived);
        Ok((
            CellFit { condition, cell, tracks, loglik, converged, parameters, derived },
            units(problem.derived()),
        ))
    };
    // All are gathered first, so that the error does not depend on the threads.
    let fits: Vec<Result<_>> = cells.into_par_iter().map(of_cell).collect();
    let (cells, mut units): (Vec<_>, Vec<_>) = fits.into_iter().collect::<Result<_>>()?;

    let has_one_time = files.all.iter().all(|own| own.frame_seconds == files.all[0].frame_seconds);
    let conditions =
        Vec::from_iter(names.into_iter().map(|name| ConditionMeans::of(name, &cells, has_one_time)));
    let pairs = (0..conditions.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier)));
    let contrasts = pairs.map(|(later, earlier)| conditions[later].less(&conditions[earlier])).collect();
    let unsettled =
        cells.iter().filter(|own| !own.converged).map(|own| format!("{}/{}", own.condition, own.cell));
    let unsettled = printable(&Vec::from_iter(unsettled).join(", "));
    let why_not =
        format!("Not converged: the fit of {unsettled}. Fit a simpler model, or leave such cells out.");
    let digest = digest_of(cells.iter().flat_map(|own| &own.parameters.0).flat_map(|(_, own)| own.numbers()));
    let ending = Ending::new(digest, (!unsettled.is_empty()).then_some(why_not), context);
    Ok(Cells { ending, conditions, contrasts, units: units.swap_remove(0), cells })
}

/// The name of its condition, and its tracks.
type Cell = (String, Conditions);

/// The cells, and the names of the conditions.
fn split(files: &Conditions, context: &Context<'_>) -> Result<(Vec<Cell>, Vec<String>)> {
    let (mut cells, are_files) = (Vec::new(), context.cells.as_deref() == Some(CELLS_ARE_FILES));
    for (file, input) in files.all.iter().zip(&context.data.tracks) {
        let (condition, mut groups) = (
            if are_files { folder_name(&input.name) } else { file.label.clone() },
            BTreeMap::<_, Vec<_>>::new(),
        );
        for track in &file.tracks {
            let cell = if are_files { stem(&input.name) } else { track.group.clone() };
            groups.entry(cell).or_default().push(track.clone());
        }
        for (label, tracks) in groups {
            let mut alone = files.only(file, &tracks);
            let Condition { label: own, file: name, .. } = &mut alone.all[0];
            *name = if are_files { name.clone() } else { format!("{name}, cell {}", quote(&label)) };
            *own = label;
            cells.push((condition.clone(), alone));
        }
    }
    let mut names = Vec::new();
    for (condition, _) in &cells {
        if cells.iter().filter(|(other, _)| other == condition).count() < 2 {
            return Err(Error::input(
                format_args!(
                    "the condition {} has one cell, which tells nothing of how cells differ",
                    quote(condition)
                ),
                "Give each condition several cells: as files in its folder, or as values of a column in its file.",
            ));
        }
        names.extend((!names.contains(condition)).then(|| condition.clone()));
    }
    Ok((cells, names))
}

impl ConditionMeans {
    /// Parameters are in frames, so they have means only where all cells have `one_time`.
    fn of(condition: String, all: &[CellFit], one_time: bool) -> Self {
        let cells = Vec::from_iter(all.iter().filter(|own| own.condition == condition));
        let names = cells[0].parameters.0.iter().filter(|_| one_time).chain(&cells[0].derived.0);
        let means = names.filter_map(|(name, _)| {
            let estimates = cells.iter().map(|own| own.parameters.get(name).or(own.derived.get(name)));
            Some((name, CellMean::of(&estimates.collect::<Option<Vec<_>>>()?)))
        });
        Self { means: means.collect(), cells: cells.len(), condition }
    }

    fn less(&self, other: &Self) -> Contrast {
        let differences =
            self.means.0.iter().filter_map(|(name, own)| Some((name, own.less(other.means.get(name)?))));
        Contrast {
            condition: self.condition.clone(),
            less: other.condition.clone(),
            differences: differences.collect(),
        }
    }
}

impl Cells {
    pub(crate) const FILE: &str = "cells.csv";

    pub(crate) fn store(&self, folder: &Folder) -> Result<()> {
        let rows = self.cells.iter().map(|own| Row {
            condition: &own.condition,
            name: &own.cell,
            size: own.tracks,
            loglik: own.loglik,
            converged: own.converged,
            error: None,
            estimates: [&own.parameters, &own.derived],
            units: &self.units,
        });
        fit_table::store(folder, Self::FILE, ["cell", "tracks"], rows)
    }
}

impl fmt::Display for Cells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |name: &str, numbers: [f64; 3], last: String| {
            [self.units.beside(name)]
                .into_iter()
                .chain(numbers.map(|own| significant(own, 3)))
                .chain([last])
                .collect()
        };
        let verdict = if self.ending.shortfall.is_none() { "" } else { " (NOT CONVERGED)" };
        for ConditionMeans { condition, cells, means } in &self.conditions {
            let spread = |own: f64| if own.is_nan() { "-".into() } else { significant(own, 2) };
            let rows = means
                .0
                .iter()
                .map(|(name, own)| row(name, [own.estimate, own.lower, own.upper], spread(own.spread)));
            let table =
                text::table(&["parameter", "mean", "lower 95%", "upper 95%", "sd between cells"], rows);
            writeln!(f, "{}, {}{verdict}\n\n{table}\n", printable(condition), counted(*cells, "cell"))?;
        }
        for Contrast { condition, less, differences } in &self.contrasts {
            let rows = differences
                .0
                .iter()
                .map(|(name, own)| row(name, [own.estimate, own.lower, own.upper], p_text(own.p)));
            let table = text::table(&["parameter", "difference", "lower 95%", "upper 95%", "p"], rows);
            writeln!(f, "{} less {}\n\n{table}\n", printable(condition), printable(less))?;
        }
        Ok(())
    }
}
