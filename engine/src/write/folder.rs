//! The folder of `out`.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::text::Named;

/// How the name of a file or a folder begins until it is whole.
pub(crate) const DRAFT: &str = ".rootward-draft";

/// A folder that results may be written into. Each file appears whole, or not at all, and nothing is
/// written or removed through a symbolic link within it.
#[derive(Debug)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    written: Mutex<Vec<String>>,
    /// Those of the written files, if they go to memory and not to the path.
    contents: Option<Mutex<Named<Vec<u8>>>>,
}

impl Folder {
    pub(crate) fn at(path: &Path) -> Self {
        Self { path: path.into(), written: Mutex::default(), contents: None }
    }

    /// The files that `write` writes, in their order. None goes to a disk.
    pub(crate) fn in_memory(write: impl FnOnce(&Self) -> Result<()>) -> Result<Named<Vec<u8>>> {
        let folder = Self { contents: Some(Named(Vec::new()).into()), ..Self::at("".as_ref()) };
        write(&folder)?;
        Ok(folder.contents.expect("it was made so").into_inner().expect("no holder panics"))
    }

    pub(crate) fn unusable(path: &Path, error: &io::Error) -> Error {
        if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
            return Error::writing(path, error);
        }
        Error::input(
            format_args!("cannot write into the folder {}: {error}", path.display()),
            "Choose another with <<out>>.",
        )
    }

    /// Whether `name` can only mean something within a folder, links aside.
    pub(crate) fn is_inner(name: &str) -> bool {
        !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
    }

    /// Whether anything has this name, be it a link that leads nowhere.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.path.join(name).symlink_metadata().is_ok()
    }

    /// The path of `name`, unless the way there leaves the folder. The last part may be a link, since
    /// renaming and removing do not follow that.
    pub(crate) fn within(&self, name: &str) -> io::Result<PathBuf> {
        if !Self::is_inner(name) {
            return Err(io::Error::other("it lies outside the folder"));
        }
        let folders = Path::new(name).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        match folders.map(|folder| self.path.join(folder)).find(|folder| folder.is_symlink()) {
            Some(link) => Err(io::Error::other(format!("{} is a symbolic link", link.display()))),
            None => Ok(self.path.join(name).components().collect()),
        }
    }

    /// Writes one file, which may lie in a folder within this one.
    pub(crate) fn write(
        &self,
        name: &str,
        content: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
    ) -> Result<()> {
        let fill = |sink: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 16, sink);
            content(&mut out).and_then(|()| out.flush())
        };
        let attempt = || {
            if let Some(contents) = &self.contents {
                let mut bytes = Vec::new();
                fill(&mut bytes)?;
                contents.lock().expect("no holder panics").0.push((name.into(), bytes));
                return Ok(());
            }
            // Made as any other file is, so that it gets the user's usual permissions.
            let draft = tempfile::Builder::new()
                .prefix(DRAFT)
                .make_in(&self.path, |path| fs::File::create_new(path))?;
            let (mut file, draft) = draft.into_parts();
            fill(&mut file)?;
            // Else a power cut could leave the name without the content, and some disks say only now that they are full.
            file.sync_data()?;
            draft.persist(self.make_way(name)?).map_err(|error| error.error)
        };
        attempt().map_err(|error| Error::writing(&self.path.join(name), &error))?;
        self.written.lock().expect("no holder panics").push(name.into());
        Ok(())
    }

    /// Moves the file `name` here from the `other` folder, unless it has gone from there.
    pub(crate) fn take_from(&self, other: &Self, name: &str) -> Result<()> {
        let attempt = || match other.has(name) {
            true => fs::rename(other.within(name)?, self.make_way(name)?),
            false => Ok(()),
        };
        attempt().map_err(|error| Error::writing(&self.path.join(name), &error))
    }

    /// Removes a file, and the folder within this one that it leaves empty. What cannot be removed stays.
    pub(crate) fn remove(&self, name: &str) {
        let Ok(path) = self.within(name) else { return };
        _ = fs::remove_file(&path);
        if Path::new(name).components().count() > 1 {
            _ = path.parent().map(fs::remove_dir);
        }
    }

    /// The names of the files that have been written since the last call.
    pub(crate) fn take_written(&self) -> Vec<String> {
        std::mem::take(&mut self.written.lock().expect("no holder panics"))
    }

    fn make_way(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.within(name)?;
        path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
    }
}
