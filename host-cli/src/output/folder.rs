//! The folder of `--out`.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

/// A folder that results may be written into. Each file appears whole, or not at all.
#[derive(Debug)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    /// Makes the folder, before any work is done. Refuses to replace one of `files` unless `force`d.
    pub(crate) fn claim(path: &Path, files: &[&str], force: bool) -> Result<Self> {
        if let Some(taken) = files.iter().map(|file| path.join(file)).find(|file| !force && file.exists()) {
            return Err(Failure::input(
                format_args!("{} already exists", taken.display()),
                "Choose another folder with --out, or replace its results with --force.",
            ));
        }
        fs::create_dir_all(path).and_then(|()| tempfile::tempfile_in(path)).map_err(|error| {
            Failure::input(
                format_args!("cannot write into the folder {}: {error}", path.display()),
                "Choose another with --out.",
            )
        })?;
        Ok(Self(path.into()))
    }

    /// Writes one file, and returns its path.
    pub(crate) fn write(
        &self,
        name: &str,
        content: impl FnOnce(&mut BufWriter<&fs::File>) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let path = self.0.join(name);
        let attempt = || {
            // Made as any other file is, so that it gets the user's usual permissions.
            let draft = tempfile::Builder::new()
                .prefix(".draft")
                .make_in(&self.0, |path| fs::File::create_new(path))?;
            let mut out = BufWriter::with_capacity(1 << 16, draft.as_file());
            content(&mut out)?;
            out.flush()?;
            drop(out);
            draft.persist(&path).map_err(|error| error.error)
        };
        attempt().map_err(|error| Failure::writing(&path, &error))?;
        Ok(path)
    }
}

/// Writes a CSV file. Each row is any mix of text and numbers, and numbers keep all their bits.
pub(crate) fn write_table<'a>(
    out: impl Write,
    header: impl IntoIterator<Item = &'a str>,
    rows: impl IntoIterator<Item = impl serde::Serialize>,
) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    writer.write_record(header)?;
    rows.into_iter().try_for_each(|row| writer.serialize(row))?;
    writer.flush()
}
