//! A guided model of a series, reading by reading.

use rootward_core::model::gaussian::RootKind;
use rootward_core::model::guided::Process;

use super::{Arranged, Design, Steps};
use crate::error::{Error, Result};
use crate::families::RowReader;
use crate::families::observed::{Observed, Units};
use crate::lanes::Float;
use crate::text::quote;

/// The most Euler steps between two readings, where their length is given. There must be room for them from the start.
const MOST_STEPS: u32 = 256;

/// The model, with the first rows of its series.
#[derive(Clone, Copy)]
pub(crate) struct Stepwise<'a> {
    pub(crate) design: Design<'a>,
    pub(crate) observed: &'a Observed,
    pub(crate) units: &'a Units,
    pub(crate) steps: Steps,
}

impl<'a> Stepwise<'a> {
    fn most_steps(&self) -> u32 {
        if let Steps::EachEdge(steps) = self.steps { steps } else { MOST_STEPS }
    }

    pub(crate) fn arrange<T: Float>(&self) -> Result<Arranged<T>> {
        let Self { design, observed, units, .. } = *self;
        let root = match design.process {
            Process::Linear(model, _) => model.root_kind,
            Process::Nonlinear(model) => model.root_kind,
        };
        let is_flat = |column: usize| root == RootKind::Flat || design.flat_roots >> column & 1 == 1;
        if let Some(column) =
            (0..observed.columns.len()).find(|&own| is_flat(own) && observed.values[own][0].is_nan())
        {
            return Err(Error::input(
                format_args!(
                    "{}: the first row has no {}, so its particles have no start",
                    observed.file,
                    quote(&observed.columns[column])
                ),
                "Leave that row out, or give root a prior.",
            ));
        }
        Ok(Arranged::new(design, observed, units, vec![0; observed.depths.len()])?.for_one_reading(
            design,
            observed,
            self.most_steps(),
        ))
    }

    /// Of the `rows` of a table like its own.
    pub(crate) fn reader(self, rows: Observed) -> Result<RowReader<'a>> {
        rows.check_levels_known(self.observed)?;
        Ok(Box::new(move |[_, place], time, reading| {
            let (steps, (columns, now)) = (self.steps.over(reading[0]), rows.row(place));
            if steps > self.most_steps() {
                let message = format_args!(
                    "{}: the gap before the time {now} takes more than {MOST_STEPS} Euler steps",
                    rows.file
                );
                return Err(Error::input(
                    message,
                    "Raise <<max_step>>, or put rows without values into the gap.",
                ));
            }
            reading.extend([time, steps.into()]);
            // A row that lacks a predictor has no value.
            let cells = Design::values(&rows, self.units, place).enumerate();
            reading.extend(
                cells.map(
                    |(column, own)| if own.is_nan() && column >= rows.columns.len() { 0.0 } else { own },
                ),
            );
            reading.extend((0..rows.columns.len()).map(|column| rows.error(place, column)));
            reading.extend(self.design.row_inputs(&rows, place));
            for &input in &self.design.compiled.program.edge_inputs {
                if columns[input].is_nan() {
                    let label = &rows.inputs[input - rows.responses.len()].label;
                    let message = format_args!(
                        "{}: the input {} has no value at the time {now}",
                        rows.file,
                        quote(label)
                    );
                    return Err(Error::input(message, "`filter` needs it in every row."));
                }
                reading.push(columns[input]);
            }
            Ok(())
        }))
    }
}
