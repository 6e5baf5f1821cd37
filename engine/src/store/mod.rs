//! Runs in folders, which hold their results and all that it takes to resume and replay them.

mod agreement;
mod claim;
mod rerun;
mod residuals;
mod results;
mod run;
mod simulation;

pub use claim::Destination;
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
    if !is_stored(verb) {
        return Err(Error::input(format!("`{verb}` makes no run to store"), "Call `run` or `simulate`."));
    }
    let context = inference::resolve(verb, spec, data, observer)?;
    let mut stored = StoredRun::begin(destination, &context)?;
    // An input may have been a pipe, so the copies are read.
    let copies = stored.record.copies(&stored.folder.path);
    let outcome = carry_on(Context::new(verb, context.spec, &copies, observer), &mut stored);
    if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input) {
        stored.withdraw();
    }
    outcome
}

fn is_stored(verb: Verb) -> bool {
    matches!(verb, Verb::Fit | Verb::Sample | Verb::States | Verb::Compare)
}

/// Runs into the folder that holds the record.
fn carry_on(mut context: Context<'_>, stored: &mut StoredRun) -> Result<Stored> {
    (context.checkpoints, context.has_report) = (Some(stored.checkpoints()), stored.record.has_report);
    let outcome = inference::carry_out(&context)?;
    let ending = outcome.ending().expect("it is of a verb that is stored").clone();
    stored.record.cuts = context.time_limit.cuts().clone();
    let written = results::write(&stored.folder, &stored.record, &outcome, &context);
    let written = written.and_then(|()| match &outcome {
        Outcome::Fit(fit) => residuals::write(&stored.folder, fit),
        _ => Ok(()),
    });
    let written = written.and_then(|()| stored.finish(ending));
    Ok(Stored { outcome, written })
}
