//! `resume` and `replay`: a stored run, on the copies of its inputs.

use std::path::Path;

use serde_json::{Map, Value};

use super::agreement::{disagreement, disagreement_of_states};
use super::results::{self, SUMMARY};
use super::run::{Reopened, StoredRun};
use super::{Stored, carry_on, is_stored};
use crate::context::{Context, Observer, REVISION, TimeLimit};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::inference::{self, Ending, Outcome};
use crate::record::{Record, corrections};
use crate::text::{command_line, printable};
use crate::write::{read_stored, sha256_of};

/// What is said of a run that had finished before.
#[derive(Debug)]
pub struct Verdict {
    /// For people.
    pub text: String,
    /// As it is stored, with the digest.
    pub summary: Map<String, Value>,
    /// As it is stored.
    pub ending: Ending,
}

/// What [`resume`] has done.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Resumed {
    /// Nothing, since the run had finished.
    Already(Verdict),
    /// It has finished the run.
    Now(Stored),
}

/// Finishes the run in `folder`, with the digest of one that was never stopped.
pub fn resume(folder: &Path, observer: &dyn Observer) -> Result<Resumed> {
    let mut stored = match StoredRun::reopen(folder)? {
        Reopened::Unfinished(stored) => stored,
        Reopened::Finished(ending) => {
            let (path, digest) = (folder.display(), &ending.digest);
            let text = format!("The run in {path} has finished already, with the digest {digest}.");
            return Ok(Resumed::Already(Verdict::new(&text, folder, ending)));
        }
    };
    let data = stored.record.data(&stored.folder.path)?;
    let context = context(&stored.record, &data, observer)?;
    stored.check_links()?;
    if stored.record.revision != REVISION {
        context.note(format_args!(
            "The run was begun under revision {} of the algorithms, and this is revision {REVISION}, so its chains start anew.",
            stored.record.revision
        ));
        stored.record.renew(&context);
        stored.record.write(&stored.folder)?;
        stored.folder.take_written();
    }
    carry_on(context, &mut stored).map(Resumed::Now)
}

/// Verifies the files in `folder`, and runs again. Under the same revision of the algorithms the
/// digest must be the same; under another, the results must agree within their Monte Carlo error.
pub fn replay(folder: &Path, observer: &dyn Observer) -> Result<Verdict> {
    let (record, successor) = (Record::read(folder)?, StoredRun::successor(folder));
    let resume = command_line(["rootward", "resume", &folder.to_string_lossy()]);
    // A successor that has finished may have moved in part.
    let is_whole = successor.as_ref().is_none_or(|successor| successor.ending.is_none());
    let Some(ending) = record.ending.clone().filter(|_| is_whole) else {
        return Err(Error::input(
            format_args!("the run in {} has not finished, so it has no digest yet", folder.display()),
            format_args!("Finish it with `{resume}`."),
        ));
    };
    let data = record.data(folder)?;
    let mut context = context(&record, &data, observer)?;
    if record.revision == REVISION {
        context.time_limit = TimeLimit::replaying(record.cuts.clone()).into();
    }
    if successor.is_some() {
        context.note(printable(&format!(
            "This is the earlier run. `{resume}` finishes the one that is to replace it."
        )));
    }
    let (intact, revision) = (check_results(folder, &record, &context)?, record.revision);
    if revision != REVISION {
        context.note(format_args!("The run was made under revision {revision} of the algorithms, and runs again under revision {REVISION}."));
    }
    let corrected = match corrections(revision, record.verb, &record.spec).join("; ").as_str() {
        "" => String::new(),
        corrections => format!("Since then Rootward has been corrected: {corrections}. "),
    };
    let outcome = inference::carry_out(&context).map_err(|error| error.with_remedy(corrected.trim_end()))?;
    let (expected, digest) =
        (&ending.digest, &outcome.ending().expect("it is of a verb that is stored").digest);
    let text = if digest == expected {
        format!(
            "Verified: the run gives its digest {digest} again, and {intact} stored results are unchanged."
        )
    } else if revision == REVISION {
        return Err(Error::other(
            format_args!("the run in {} has the digest {expected}, but now gives {digest}", folder.display()),
            "Its record has been edited; or else this is a fault in Rootward, so please report it.",
        ));
    } else if let Some(what) = compare(folder, &outcome) {
        return Err(Error::other(
            format_args!("the run in {} now gives other results: {what}", folder.display()),
            format_args!(
                "{corrected}Its {intact} stored results are unchanged, and Rootward {} gives them again.",
                record.version
            ),
        ));
    } else {
        format!(
            "Verified: {intact} stored results are unchanged. The run now has the digest {digest}, and agrees with them within its Monte Carlo error. {corrected}"
        )
    };
    Ok(Verdict::new(text.trim_end(), folder, ending))
}

fn context<'a>(record: &Record, data: &'a Data, observer: &'a dyn Observer) -> Result<Context<'a>> {
    if !is_stored(record.verb) {
        let message = "the record holds no command that can be stored";
        return Err(Error::input(message, "Restore it from a copy."));
    }
    inference::resolve(record.verb, &record.spec, data, observer)
}

fn compare(folder: &Path, outcome: &Outcome) -> Option<String> {
    let mut bytes = Vec::new();
    results::write_summary(outcome, &mut bytes).expect("memory takes any bytes");
    match (outcome, summary(folder)) {
        (Outcome::States(states), _) if states.posterior.is_none() => disagreement_of_states(folder, states),
        (_, Some(old)) => disagreement(&old.into(), &serde_json::from_slice(&bytes).expect("it is JSON")),
        (_, None) => Some(format!("{SUMMARY} is not there to compare them with")),
    }
}

/// Returns how many there are. Pictures may be edited, and any result may be removed.
fn check_results(folder: &Path, record: &Record, context: &Context<'_>) -> Result<usize> {
    let mut intact = 0;
    let is_picture = |name: &str| name.ends_with(".svg") || name.ends_with(".html");
    for (name, expected) in record.files.iter().filter(|(name, _)| !is_picture(name)) {
        let path = folder.join(name);
        match sha256_of(&path) {
            Ok(found) if found == *expected => intact += 1,
            Ok(_) => {
                let message = format_args!("{} has changed since the run wrote it", path.display());
                return Err(Error::input(message, "Restore it from a copy, or move it away."));
            }
            Err(error) => context.note(printable(&format!("{} was not checked: {error}", path.display()))),
        }
    }
    Ok(intact)
}

fn summary(folder: &Path) -> Option<Map<String, Value>> {
    serde_json::from_slice(&read_stored(&folder.join(SUMMARY)).ok()?).ok()
}

impl Verdict {
    fn new(text: &str, folder: &Path, ending: Ending) -> Self {
        let mut summary = summary(folder).unwrap_or_default();
        summary.insert("digest".into(), ending.digest.clone().into());
        Self { text: printable(text), summary, ending }
    }
}
