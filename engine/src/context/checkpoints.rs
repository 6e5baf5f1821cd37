//! Work that a run need not do again.
//!
//! A run is a function of its record, so a checkpoint only saves time: one that is missing or
//! damaged is worked out anew. Each file is a header, a state, and the SHA-256 of both.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::write::{Folder, read_stored, sha256};

const ENDING: &str = ".checkpoint";
/// The digits of a key that name its file.
const DIGITS: usize = 24;
/// A mark, the version of the format, and the revision of the sampler whose state follows.
const HEADER: &[u8] = &[b'R', b'W', b'C', b'P', 2, 0, REVISION as u8, (REVISION >> 8) as u8];
/// The revision of the algorithms. It rises with any change to the bits that a stored run gives, and
/// `record::corrections` then says if the result changes too.
pub(crate) const REVISION: u32 = 7;

#[derive(Clone, Debug)]
pub(crate) struct Checkpoints {
    /// That of the run.
    folder: PathBuf,
    /// Of all that the states depend on.
    key: String,
}

impl Checkpoints {
    pub(crate) const FOLDER: &str = "checkpoints";

    /// Those of the run in `folder`, which depends on all that `run` says.
    pub(crate) fn new(folder: &Path, run: &[u8]) -> Self {
        Self { folder: folder.into(), key: sha256(run) }
    }

    /// Those of one `part` of the work.
    pub(crate) fn of(&self, part: &[u8]) -> Self {
        Self { folder: self.folder.clone(), key: sha256(&[self.key.as_bytes(), part].concat()) }
    }

    pub(crate) fn load(&self) -> Option<Vec<u8>> {
        let bytes = read_stored(&self.folder.join(self.name())).ok()?;
        let (content, checksum) = bytes.split_last_chunk::<32>()?;
        Some(content.strip_prefix(HEADER)?.to_vec()).filter(|_| Sha256::digest(content)[..] == checksum[..])
    }

    pub(crate) fn save(&self, state: &[u8]) -> Result<()> {
        let checksum = Sha256::new().chain_update(HEADER).chain_update(state).finalize();
        let parts = [HEADER, state, &checksum];
        Folder::at(&self.folder)
            .write(&self.name(), |out| parts.iter().try_for_each(|part| out.write_all(part)))
    }

    fn name(&self) -> String {
        format!("{}/{}{ENDING}", Self::FOLDER, &self.key[..DIGITS])
    }

    /// Removes all in the `folder` of a run, and no file of the user's.
    pub(crate) fn clear(folder: &Folder) {
        let path = folder.path.join(Self::FOLDER);
        let is_key = |stem: &str| stem.len() == DIGITS && stem.bytes().all(|digit| digit.is_ascii_hexdigit());
        let entries = fs::read_dir(&path).into_iter().flatten().flatten();
        let names = entries.flat_map(|entry| entry.file_name().into_string());
        for name in names.filter(|name| name.strip_suffix(ENDING).is_some_and(is_key)) {
            folder.remove(&format!("{}/{name}", Self::FOLDER));
        }
        _ = fs::remove_dir(path);
    }
}

/// When to save: so that a kill loses about 2% of the work, and saving costs no more than that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Throttle {
    began: Instant,
    due: Instant,
}

impl Throttle {
    const SHORTEST: Duration = Duration::from_millis(50);
    const LONGEST: Duration = Duration::from_secs(300);
    const RATIO: u32 = 50;

    pub(crate) fn new() -> Self {
        let began = Instant::now();
        Self { began, due: began + Self::SHORTEST }
    }

    pub(crate) fn if_due(&mut self, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let now = Instant::now();
        if now >= self.due {
            save()?;
            let pause = (self.began.elapsed() / Self::RATIO).clamp(Self::SHORTEST, Self::LONGEST);
            self.due = now + pause.max(now.elapsed() * Self::RATIO);
        }
        Ok(())
    }
}
