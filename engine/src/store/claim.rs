//! The right of one process to write into a folder, and what it may replace there.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::data::Data;
use crate::error::{Error, Result};
use crate::write::{DRAFT, Folder};

pub(super) const LOCK: &str = ".rootward-lock";
/// A process that has been killed keeps its lock until the system has taken back its memory.
const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(10);

/// Where a command is to write.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    /// The folder.
    pub path: &'a Path,
    /// Whether it may replace results that are there.
    pub force: bool,
    /// Whether a run gets a report.
    pub report: bool,
    /// The command line that the record and the report show, if there is one.
    pub arguments: &'a [String],
    /// A file besides the inputs that is never replaced.
    pub spared: Option<&'a Path>,
}

impl<'a> Destination<'a> {
    /// A folder that holds no results yet.
    pub fn new(path: &'a Path) -> Self {
        Self { path, force: false, report: true, arguments: &[], spared: None }
    }

    /// Refuses if an input or the spared file is one of `names`, or lies in one.
    pub(super) fn check_spared(&self, data: &Data, names: &[&str]) -> Result<()> {
        let files = data
            .inputs()
            .map(|(_, input)| &*input.location)
            .filter(|location| !location.as_os_str().is_empty());
        let spared: Vec<_> = files.chain(self.spared).map(|file| (file, resolved(file))).collect();
        for taken in names.iter().map(|name| resolved(&self.path.join(name))) {
            if let Some((file, _)) = spared.iter().find(|(_, place)| place.starts_with(&taken)) {
                let (file, folder) = (file.display(), self.path.display());
                return Err(Error::input(
                    format!("the command names {file}, and its results in {folder} would replace that file"),
                    "Choose another folder with <<out>>, or give the file another name. <<force>> never replaces an input.",
                ));
            }
        }
        Ok(())
    }

    /// Whether one of `names` is there. Refuses that unless it is forced.
    pub(super) fn replaces(&self, names: &[&str]) -> Result<bool> {
        match names.iter().find(|name| Folder::at(self.path).has(name)) {
            Some(taken) if !self.force => Err(Error::input(
                format_args!("{} already exists", self.path.join(taken).display()),
                "Choose another folder with <<out>>, or replace its results with <<force>>.",
            )),
            taken => Ok(taken.is_some()),
        }
    }

    /// Stores all that `write` writes, or nothing if that fails.
    pub(crate) fn fill<R>(
        &self,
        results: &[&str],
        data: &Data,
        write: impl FnOnce(&Folder) -> Result<R>,
    ) -> Result<R> {
        self.check_spared(data, results)?;
        fs::create_dir_all(self.path).map_err(|error| Folder::unusable(self.path, &error))?;
        let claim = Claim::new(self.path)?;
        self.replaces(results)?;
        let draft = claim.draft()?;
        let outcome = write(&draft)?;
        draft.take_written().iter().try_for_each(|name| claim.folder.take_from(&draft, name))?;
        Ok(outcome)
    }
}

/// `path` with its links followed, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let from = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(from).unwrap_or(path)
}

/// A folder that this process alone writes into. When it lets go, no draft and no lock are left.
#[derive(Debug)]
pub(super) struct Claim {
    pub(super) folder: Folder,
    _lock: File,
}

impl Claim {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(lock) = try_lock(&path.join(LOCK)).map_err(|error| Folder::unusable(path, &error))? {
                return Ok(Self { folder: Folder::at(path), _lock: lock });
            }
            if Instant::now() >= deadline {
                let message = format!("another process is writing into {}", path.display());
                return Err(Error::input(message, "Wait for it to end, or stop it."));
            }
            std::thread::sleep(PAUSE);
        }
    }

    /// A new folder within this one, which goes with the claim unless it is renamed.
    pub(super) fn draft(&self) -> Result<Folder> {
        let made = tempfile::Builder::new().prefix(DRAFT).tempdir_in(&self.folder.path);
        let name = made.map_err(|error| Folder::unusable(&self.folder.path, &error))?.keep();
        Ok(Folder::at(&self.folder.path.join(name.file_name().unwrap_or_default())))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let entries = fs::read_dir(&self.folder.path).into_iter().flatten().flatten();
        for draft in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT)) {
            _ = fs::remove_file(draft.path()).or_else(|_| fs::remove_dir_all(draft.path()));
        }
        self.folder.remove(LOCK);
    }
}

/// Unless another process has it. The lock ends with the process, however that ends.
fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = match path.symlink_metadata() {
        Ok(found) if found.is_file() => File::options().write(true).open(path),
        Ok(_) => return Err(io::Error::other(format!("{} is no ordinary file", path.display()))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => File::create_new(path),
        Err(error) => return Err(error),
    };
    let file = match file {
        // Another process has come or gone since the look above.
        Err(error) if matches!(error.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound) => {
            return Ok(None);
        }
        file => file?,
    };
    // Any other error is that of a network file system that has no locks.
    let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    Ok((!is_taken && still_names(path, &file)).then_some(file))
}

/// The last holder removes the file, and a lock on a removed file keeps nobody out.
#[cfg(unix)]
fn still_names(path: &Path, file: &File) -> bool {
    use std::os::unix::fs::MetadataExt;
    matches!((path.symlink_metadata(), file.metadata()), (Ok(named), Ok(own)) if named.ino() == own.ino())
}

#[cfg(not(unix))]
fn still_names(path: &Path, _: &File) -> bool {
    path.exists()
}
