//! Where an input is read from, and what it is called.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

/// A user's file, or its content in memory. Any path converts into one.
#[derive(Clone, Debug)]
pub struct Input {
    /// As the user gave it.
    pub(crate) name: PathBuf,
    /// The same, or a stored run's copy.
    pub(crate) location: PathBuf,
    /// If it is no file.
    pub(crate) content: Option<Arc<Vec<u8>>>,
    /// Likewise.
    pub(crate) stream: Option<Stream>,
    /// The lines that it leaves out of what the user gave, before any that an error could be in.
    pub(crate) skipped_lines: usize,
}

/// A reader that clones share.
#[derive(Clone)]
pub(crate) struct Stream(Arc<Mutex<dyn io::Read + Send>>);

impl io::Read for Stream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).read(bytes)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Stream")
    }
}

impl Input {
    /// What a file would hold, such as Newick or CSV text. Errors call it `name`.
    pub fn bytes(name: &str, content: impl Into<Vec<u8>>) -> Self {
        Self { location: PathBuf::new(), content: Some(content.into().into()), ..name.into() }
    }

    /// The same under another `name`, which for tracks names their condition.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Such content from a `reader`, which is read once. [`filter`](crate::filter) takes its rows as they arrive.
    pub fn stream(name: &str, reader: impl io::Read + Send + 'static) -> Self {
        Self { location: PathBuf::new(), stream: Some(Stream(Arc::new(Mutex::new(reader)))), ..name.into() }
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self {
            name: path.as_ref().into(),
            location: path.as_ref().into(),
            content: None,
            stream: None,
            skipped_lines: 0,
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::printable(&self.name.to_string_lossy()))
    }
}
