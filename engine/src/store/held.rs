//! A finished run in memory, which can be stored or pictured later.

use std::path::Path;

use super::run::StoredRun;
use super::{Destination, finish, resolve, results};
use crate::context::{Context, Cuts, Observer};
use crate::data::Data;
use crate::error::Result;
use crate::inference::{self, Outcome};
use crate::record::Record;
use crate::report;
use crate::spec::{Spec, Verb};
use crate::text::Named;
use crate::write::Folder;

/// The result of `fit`, `sample`, `states` or `compare`, with its own copy of the data.
///
/// ```
/// use rootward_engine::store::{self, Destination, HeldRun};
/// use rootward_engine::{Data, Input, Spec, Verb};
///
/// let (tree, traits) = (Input::bytes("tree", "(a:1,b:1,c:1);"), Input::bytes("traits", "name,x\na,1\nb,2\nc,4\n"));
/// let data = Data { tree: Some(tree), traits: Some(traits), ..Data::default() };
/// let run = HeldRun::new(Verb::Sample, &Spec::default(), &data, &())?;
/// assert!(run.report(&())?.get("report.html").is_some());
///
/// let folder = tempfile::tempdir().unwrap();
/// run.save(Destination::new(folder.path()), &())?;
/// assert_eq!(store::replay(folder.path(), &())?.ending.digest, run.outcome.ending().unwrap().digest);
/// # Ok::<(), rootward_engine::Error>(())
/// ```
#[derive(Debug)]
pub struct HeldRun {
    /// The result.
    pub outcome: Outcome,
    verb: Verb,
    /// With its defaults filled in.
    spec: Spec,
    data: Data,
    cuts: Cuts,
}

impl HeldRun {
    /// Carries out `verb`.
    pub fn new(verb: Verb, spec: &Spec, data: &Data, observer: &dyn Observer) -> Result<Self> {
        let data = data.in_memory();
        let mut context = resolve(verb, spec, &data, observer)?;
        (context.is_held, context.has_report) = (true, true);
        let outcome = inference::carry_out(&context)?;
        let cuts = context.time_limit.cuts().clone();
        Ok(Self { outcome, verb, spec: context.spec, data, cuts })
    }

    /// The run that has just been stored in `folder`, with this `outcome`.
    pub fn of_folder(outcome: Outcome, folder: &Path) -> Result<Self> {
        let record = Record::read(folder)?;
        let data = record.copies(folder).in_memory();
        Ok(Self { outcome, verb: record.verb, spec: record.spec, data, cuts: record.cuts })
    }

    /// Stores it, as [`run`](super::run()) would have.
    pub fn save(&self, destination: Destination<'_>, observer: &dyn Observer) -> Result<()> {
        let context = self.context(observer);
        let mut stored = StoredRun::begin(destination, &context)?;
        stored.record.cuts = self.cuts.clone();
        finish(&mut stored, &self.outcome, &context)
    }

    /// The results that [`save`](Self::save) would write, by their names, but for the report.
    pub fn files(&self, observer: &dyn Observer) -> Result<Named<Vec<u8>>> {
        let context = &self.context(observer);
        let record = Record::new(context, Vec::new(), false);
        Folder::in_memory(|folder| results::write(folder, &record, &self.outcome, context))
    }

    /// Likewise the plots and the page of the report, if its kind of result has one.
    pub fn report(&self, observer: &dyn Observer) -> Result<Named<Vec<u8>>> {
        let context = &self.context(observer);
        let mut record = Record::new(context, Vec::new(), true);
        record.add_inputs(&self.data)?;
        Folder::in_memory(|folder| report::write(folder, &record, &self.outcome, context))
    }

    fn context<'a>(&'a self, observer: &'a dyn Observer) -> Context<'a> {
        Context::new(self.verb, self.spec.clone(), &self.data, observer)
    }
}
