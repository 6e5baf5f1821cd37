//! Runs in folders, which hold their results and all that it takes to resume and replay them.

mod agreement;
mod claim;
mod held;
mod rerun;
mod residuals;
mod results;
mod run;
mod simulation;

pub use claim::Destination;
pub use held::HeldRun;
pub use rerun::{Resumed, Verdict, replay, resume};
use run::StoredRun;
pub use simulation::{SimulationFiles, simulate};

use crate::context::{Context, Observer};
use crate::data::Data;
use crate::error::{Error, ErrorKind, Result};
use crate::inference::{self, Outcome};
use crate::spec::{Spec, Verb};

/// A result, which is had even if it could not be stored.
#[derive(Debug)]
pub struct Stored {
    /// The result.
    pub outcome: Outcome,
    /// Whether its files were written.
    pub written: Result<()>,
}

/// Carries out `fit`, `sample`, `states` or `compare`, and stores the run.
pub fn run(
    verb: Verb,
    spec: &Spec,
    data: &Data,
    destination: Destination<'_>,
    observer: &dyn Observer,
) -> Result<Stored> {
    let context = resolve(verb, spec, data, observer)?;
    let mut stored = StoredRun::begin(destination, &context)?;
    // An input may have been a pipe, so the copies are read.
    let copies = stored.record.copies(&stored.folder.path);
    let outcome = carry_on(Context::new(verb, context.spec, &copies, observer), &mut stored);
    if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input) {
        stored.withdraw();
    }
    outcome
}

fn resolve<'a>(verb: Verb, spec: &Spec, data: &'a Data, observer: &'a dyn Observer) -> Result<Context<'a>> {
    if !is_stored(verb) {
        return Err(Error::input(format!("`{verb}` makes no run to store"), "Call `run` or `simulate`."));
    }
    inference::resolve(verb, spec, data, observer)
}

/// Whether the runs of `verb` can be stored.
pub fn is_stored(verb: Verb) -> bool {
    matches!(verb, Verb::Fit | Verb::Sample | Verb::States | Verb::Compare)
}

/// Runs into the folder that holds the record.
fn carry_on(mut context: Context<'_>, stored: &mut StoredRun) -> Result<Stored> {
    (context.checkpoints, context.has_report) = (Some(stored.checkpoints()), stored.record.has_report);
    let outcome = inference::carry_out(&context)?;
    stored.record.cuts = context.time_limit.cuts().clone();
    let written = finish(stored, &outcome, &context);
    Ok(Stored { outcome, written })
}

fn finish(stored: &mut StoredRun, outcome: &Outcome, context: &Context<'_>) -> Result<()> {
    results::write(&stored.folder, &stored.record, outcome, context)?;
    stored.finish(outcome.ending().expect("it is of a verb that is stored").clone())
}
