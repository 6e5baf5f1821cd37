//! The folder of a run, from before its inputs are read until its results are whole.
//!
//! A run that replaces anything is made in a folder within, [`NEXT`], and moves up only when it has
//! finished. Its record moves last, so whoever comes after a kill can complete the move.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use rayon::prelude::*;

use super::claim::{Claim, Destination, LOCK};
use super::results;
use crate::context::{Checkpoints, Context};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::inference::Ending;
use crate::record::{INPUTS, Record};
use crate::spec::Verb;
use crate::text::command_line;
use crate::write::{Folder, sha256_of};

const NEXT: &str = ".rootward-next";
/// How a new folder's name begins until it has its record. It is no draft of the folder around it.
const NEW: &str = ".rootward-new";

#[derive(Debug)]
pub(crate) struct StoredRun {
    /// Where it is made: the claimed folder, or [`NEXT`] in that.
    pub(crate) folder: Folder,
    pub(crate) record: Record,
    before: Before,
    claim: Claim,
}

/// What was there before this command.
#[derive(Debug)]
enum Before {
    Nothing,
    Folder,
    /// Results, and perhaps an unfinished run that was to replace them, which has been put aside.
    Results {
        aside: Folder,
    },
}

/// What `resume` finds.
#[derive(Debug)]
pub(crate) enum Reopened {
    Finished(Ending),
    Unfinished(Box<StoredRun>),
}

impl StoredRun {
    /// Stores a command with copies of its inputs, which may be pipes.
    pub(crate) fn begin(destination: Destination<'_>, context: &Context<'_>) -> Result<Self> {
        let path = destination.path;
        destination.check_spared(context.data, &taken_names(context.verb))?;
        let mut record = Record::new(context, destination.arguments.into(), destination.report);
        let contents = record.add_inputs(context.data)?;
        let fill = |folder: &Folder| {
            let mut copies = record.inputs.iter().zip(&contents);
            copies.try_for_each(|(input, bytes)| folder.write(&input.copy, |out| out.write_all(bytes)))?;
            record.write(folder)
        };
        let is_new = !path.exists() && create(path, fill)?;
        let claim = Claim::new(path)?;
        // Another command with --force may have had the folder in between.
        let is_ours = is_new && !claim.folder.has(NEXT) && Record::read(path)?.ending.is_none();
        let before = if is_ours {
            Before::Nothing
        } else if make_room(&claim.folder, destination, &record, context.data)? {
            let (draft, aside) = (claim.draft()?, claim.draft()?);
            fill(&draft)?;
            aside.take_from(&claim.folder, NEXT)?;
            fs::rename(&draft.path, path.join(NEXT)).map_err(|error| Folder::unusable(path, &error))?;
            Before::Results { aside }
        } else {
            fill(&Folder::at(path)).inspect_err(|_| remove_unless_kept(&claim.folder, &record, None))?;
            Before::Folder
        };
        Ok(Self { folder: newest(path), record, before, claim })
    }

    /// The newest run in a folder, with all put in order that a kill has left undone.
    pub(crate) fn reopen(path: &Path) -> Result<Reopened> {
        let is_tidy = ![LOCK, Checkpoints::FOLDER].iter().any(|name| Folder::at(path).has(name));
        let ending = Record::read(&newest(path).path)?.ending.filter(|_| !Folder::at(path).has(NEXT));
        // The folder of a finished run need not be writable.
        let claim = match ending {
            Some(ending) if is_tidy => return Ok(Reopened::Finished(ending)),
            Some(ending) => match Claim::new(path) {
                Ok(claim) => claim,
                Err(_) => return Ok(Reopened::Finished(ending)),
            },
            None => Claim::new(path)?,
        };
        settle(&claim.folder)?;
        let folder = newest(path);
        let record = Record::read(&folder.path)?;
        Ok(match record.ending {
            Some(ending) => Reopened::Finished(ending),
            None => Reopened::Unfinished(Self { folder, record, before: Before::Folder, claim }.into()),
        })
    }

    /// The record of the run that is to replace the one in this folder, if there is such a run.
    pub(crate) fn successor(path: &Path) -> Option<Record> {
        Record::read(&Folder::at(path).within(&format!("{NEXT}/{}", Record::FILE)).ok()?.with_file_name(""))
            .ok()
    }

    /// Refuses, before any work, a link that stands where one of the run's folders would.
    pub(crate) fn check_links(&self) -> Result<()> {
        let results = results::files(self.record.verb);
        [&self.claim.folder, &self.folder].into_iter().try_for_each(|folder| check_links(folder, &results))
    }

    pub(crate) fn checkpoints(&self) -> Checkpoints {
        let Record { verb, spec, has_report, inputs, .. } = &self.record;
        let run = serde_json::to_vec(&(verb, spec, has_report, inputs)).expect("it is JSON");
        Checkpoints::new(&self.folder.path, &run)
    }

    /// Records what has been written, and removes what is no longer needed.
    pub(crate) fn finish(&mut self, ending: Ending) -> Result<()> {
        let Self { folder, record, claim, .. } = self;
        let hash = |name: String| {
            let path = folder.path.join(&name);
            Ok((name, sha256_of(&path).map_err(|error| Error::writing(&path, &error))?))
        };
        let files = folder.take_written().into_par_iter().map(hash).collect::<Result<_>>()?;
        let finished = Record { files, ending: Some(ending), superseded: Vec::new(), ..record.clone() };
        remove_unless_kept(folder, record, Some(&finished));
        finished.write(folder)?;
        *record = finished;
        settle(&claim.folder)
    }

    /// Leaves all as it was before the run began, because the command was a mistake.
    pub(crate) fn withdraw(self) {
        let Self { folder, record, before, claim, .. } = self;
        if let Before::Results { aside } = &before {
            _ = fs::remove_dir_all(&folder.path);
            _ = claim.folder.take_from(aside, NEXT);
            return;
        }
        Checkpoints::clear(&folder);
        remove_unless_kept(&folder, &record, None);
        folder.remove(Record::FILE);
        drop(claim);
        if let Before::Nothing = before {
            _ = fs::remove_dir(&folder.path);
        }
    }
}

/// Makes a folder that appears with its record, so that no kill leaves one that cannot be resumed.
/// False if another process was first.
fn create(path: &Path, fill: impl Fn(&Folder) -> Result<()>) -> Result<bool> {
    let unusable = |error| Folder::unusable(path, &error);
    let parent = std::path::absolute(path).map_err(unusable)?.with_file_name("");
    let draft = fs::create_dir_all(&parent)
        .and_then(|()| tempfile::Builder::new().prefix(NEW).tempdir_in(&parent))
        .map_err(unusable)?;
    fill(&Folder::at(draft.path()))?;
    match fs::rename(draft.path(), path) {
        Err(_) if path.is_dir() => Ok(false),
        outcome => outcome.map(|()| true).map_err(unusable),
    }
}

/// Refuses a folder that the run of `record` may not have. Says whether the run replaces anything.
fn make_room(folder: &Folder, destination: Destination<'_>, record: &Record, data: &Data) -> Result<bool> {
    let path = destination.path;
    check_links(folder, &[results::files(record.verb), vec![Record::FILE]].concat())?;
    settle(folder)?;
    if !destination.force && Record::read(&newest(path).path).is_ok_and(|own| own.ending.is_none()) {
        let resume = command_line(["rootward", "resume", &path.to_string_lossy()]);
        return Err(Error::input(
            format_args!("{} holds a run that has not finished", path.display()),
            format_args!("Finish it with `{resume}`, or replace it with <<force>>."),
        ));
    }
    if let Ok(earlier) = Record::read(path) {
        destination.check_spared(data, &Vec::from_iter(not_kept(&earlier, Some(record))))?;
    }
    destination.replaces(&taken_names(record.verb))
}

/// What a run of `verb` may replace in its folder.
fn taken_names(verb: Verb) -> Vec<&'static str> {
    let residuals = Vec::from_iter((verb == Verb::Fit).then_some(super::residuals::FILE));
    [results::files(verb), residuals, vec![Record::FILE, NEXT]].concat()
}

fn check_links(folder: &Folder, results: &[&str]) -> Result<()> {
    let names = results.iter().chain(&[INPUTS, Checkpoints::FOLDER, NEXT]);
    // A link to a file is itself replaced, and its target stays.
    match names.map(|name| folder.path.join(name)).find(|path| path.is_symlink() && !path.is_file()) {
        Some(link) => Err(Error::input(
            format!("{} is a symbolic link, and a run touches nothing outside its folder", link.display()),
            "Remove the link, or put a real folder in its place.",
        )),
        None => Ok(()),
    }
}

/// Where the newest run in the folder at `path` is.
fn newest(path: &Path) -> Folder {
    StoredRun::successor(path).map_or_else(|| Folder::at(path), |_| Folder::at(&path.join(NEXT)))
}

/// Moves a finished successor into place, and removes what only an unfinished run needs.
fn settle(folder: &Folder) -> Result<()> {
    let next = Folder::at(&folder.path.join(NEXT));
    if let Some(successor) = StoredRun::successor(&folder.path).filter(|own| own.ending.is_some()) {
        successor.own_files().try_for_each(|name| folder.take_from(&next, name))?;
        if let Ok(earlier) = Record::read(&folder.path) {
            remove_unless_kept(folder, &earlier, Some(&successor));
        }
        folder.take_from(&next, Record::FILE)?;
    }
    if !next.has(Record::FILE) && !next.path.is_symlink() {
        _ = fs::remove_dir_all(&next.path);
    }
    if Record::read(&folder.path).is_ok_and(|record| record.ending.is_some()) {
        Checkpoints::clear(folder);
    }
    Ok(())
}

/// The files of `record` that `kept` does not own.
fn not_kept<'r>(record: &'r Record, kept: Option<&'r Record>) -> impl Iterator<Item = &'r str> {
    let kept: BTreeSet<_> = kept.into_iter().flat_map(Record::own_files).collect();
    record.own_files().filter(move |name| !kept.contains(name)).map(String::as_str)
}

fn remove_unless_kept(folder: &Folder, record: &Record, kept: Option<&Record>) {
    not_kept(record, kept).for_each(|name| folder.remove(name));
}
