//! What a folder says of the run, or of the simulation, that made it.

mod migration;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

pub(crate) use migration::corrections;
use serde::{Deserialize, Serialize};

use crate::context::{Context, Cuts, REVISION};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::inference::Ending;
use crate::read::{Input, read_whole};
use crate::spec::{Spec, Verb};
use crate::text::Named;
use crate::write::{Folder, read_stored, sha256, sha256_of, write_json};

/// The version of the layout of a record.
const FORMAT: u32 = 2;
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The folder of the copies.
pub(crate) const INPUTS: &str = "inputs";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) format: u32,
    /// Of the program that began the run.
    pub(crate) version: String,
    /// Of the algorithms that make its results.
    pub(crate) revision: u32,
    pub(crate) verb: Verb,
    /// With its defaults filled in.
    pub(crate) spec: Spec,
    /// The command line that began it, if one did, without the program's name. It is only shown.
    pub(crate) arguments: Vec<String>,
    pub(crate) has_report: bool,
    pub(crate) inputs: Vec<StoredInput>,
    /// If that made the data.
    pub(crate) simulation: Option<Simulation>,
    /// Null until the run has finished.
    pub(crate) ending: Option<Ending>,
    /// Where `max_time` stopped its chains.
    #[serde(default, skip_serializing_if = "Cuts::is_empty")]
    pub(crate) cuts: Cuts,
    /// The SHA-256 of each result.
    pub(crate) files: BTreeMap<String, String>,
    /// Files of an earlier run, in a folder where release 0.1.0 had begun to replace it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) superseded: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredInput {
    /// Of the [`Data`].
    field: String,
    /// As the user gave it.
    pub(crate) name: String,
    /// Within the folder.
    pub(crate) copy: String,
    pub(crate) sha256: String,
}

/// What `simulate` leaves beside its data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Simulation {
    pub(crate) format: u32,
    pub(crate) model: String,
    pub(crate) seed: u64,
    pub(crate) columns: Vec<String>,
    /// Of the table of data.
    pub(crate) sha256: String,
    pub(crate) parameters: Named<f64>,
}

impl Simulation {
    pub(crate) const FILE: &str = "simulation.json";

    /// The one that made the very file `data`, if it lies beside that.
    fn beside(data: &Path, sha256: &str) -> Option<Self> {
        let found: Self =
            serde_json::from_slice(&read_stored(&data.with_file_name(Self::FILE)).ok()?).ok()?;
        (found.sha256 == sha256).then_some(found)
    }
}

impl Record {
    pub(crate) const FILE: &str = "run.json";

    pub(crate) fn new(context: &Context<'_>, arguments: Vec<String>, has_report: bool) -> Self {
        Self {
            format: FORMAT,
            version: VERSION.into(),
            revision: REVISION,
            verb: context.verb,
            spec: context.spec.clone(),
            arguments,
            has_report,
            inputs: Vec::new(),
            simulation: None,
            ending: None,
            cuts: Cuts::new(),
            files: BTreeMap::new(),
            superseded: Vec::new(),
        }
    }

    /// Makes an unfinished run one of this release.
    pub(crate) fn renew(&mut self, context: &Context<'_>) {
        (self.version, self.revision, self.spec) = (VERSION.into(), REVISION, context.spec.clone());
    }

    /// Adds all inputs, and returns what each holds.
    pub(crate) fn add_inputs(&mut self, data: &Data) -> Result<Vec<Vec<u8>>> {
        let add =
            |(field, input)| read_whole(input).inspect(|bytes| self.add_input(field, &input.name, bytes));
        data.inputs().map(add).collect()
    }

    /// Adds the user's `file`, which holds these `bytes`.
    fn add_input(&mut self, field: &str, file: &Path, bytes: &[u8]) {
        let (sha256, name) = (sha256(bytes), file.file_name().unwrap_or_default().to_string_lossy());
        // A copy that is given as an input again keeps its name, and so outlives its run.
        let mark = format!("{}-", &sha256[..8]);
        let letters = name.strip_prefix(&mark).unwrap_or(&name).chars();
        let plain = letters.map(|c| if c.is_ascii_alphanumeric() || ".-".contains(c) { c } else { '_' });
        let copy = format!("{INPUTS}/{mark}{}", plain.take(100).collect::<String>());
        self.simulation = self.simulation.take().or_else(|| Simulation::beside(file, &sha256));
        let (field, name) = (field.into(), file.to_string_lossy().into());
        self.inputs.push(StoredInput { field, name, copy, sha256 });
    }

    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let damaged = |why: &dyn std::fmt::Display| {
            Error::input(
                format_args!("{} is not the record of a run: {why}", path.display()),
                "Restore it from a copy, or run the first command again.",
            )
        };
        let bytes = read_stored(&path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Error::input(
                format_args!("{} holds no run, since it has no {}", folder.display(), Self::FILE),
                "Name a folder that <<out>> has made. A command that was stopped before it made one can simply be run again.",
            ),
            _ => damaged(&error),
        })?;
        let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(|error| damaged(&error))?;
        if let Some(format) = value["format"].as_u64().filter(|&format| format > u64::from(FORMAT)) {
            let path = path.display();
            let message = format!("{path} has format {format}, and this release reads up to format {FORMAT}");
            return Err(Error::input(message, "Install a later release of Rootward."));
        }
        let value = if value["format"] == 1 { migration::from_format_1(value) } else { Some(value) };
        let value = value.ok_or_else(|| damaged(&"it holds no command that can be read"))?;
        let mut record: Self = serde_json::from_value(value).map_err(|error| damaged(&error))?;
        migration::take_data_as_they_are(record.revision, record.verb, &mut record.spec);
        migration::keep_candidates(record.revision, record.verb, &mut record.spec);
        // These files are read and removed, and the folder may have come from anyone.
        if let Some(name) = record.own_files().find(|name| !Folder::is_inner(name)) {
            return Err(damaged(&format_args!("{name} lies outside its folder")));
        }
        Ok(record)
    }

    pub(crate) fn write(&self, folder: &Folder) -> Result<()> {
        folder.write(Self::FILE, |out| write_json(out, self))
    }

    pub(crate) fn own_files(&self) -> impl Iterator<Item = &String> {
        self.inputs.iter().map(|input| &input.copy).chain(self.files.keys()).chain(&self.superseded)
    }

    /// The copies in `folder`, under the names that the user gave.
    pub(crate) fn copies(&self, folder: &Path) -> Data {
        let mut data = Data::default();
        for StoredInput { field, name, copy, .. } in &self.inputs {
            data.add(field, Input { location: folder.join(copy), ..name.into() });
        }
        data
    }

    /// The same, if they are as they were stored.
    pub(crate) fn data(&self, folder: &Path) -> Result<Data> {
        for StoredInput { name, copy, sha256, .. } in &self.inputs {
            let path = folder.join(copy);
            if sha256_of(&path).ok().as_ref() != Some(sha256) {
                return Err(Error::input(
                    format_args!("{} is missing, or has changed since the run began", path.display()),
                    format_args!("Put back the file that was {name}. Its SHA-256 is {sha256}."),
                ));
            }
        }
        Ok(self.copies(folder))
    }
}
