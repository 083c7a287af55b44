use std::io;
use std::path::{Path, PathBuf};

use crate::progress::Stopped;
use crate::secrets::shown;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong in work on files that it names. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// The system or a server refused a file, or its content is not what it should be.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// An output is already there, and [`Overwrite::No`](crate::Overwrite::No) was given.
    #[error("{} already exists", .0.display())]
    Exists(PathBuf),
    /// An argument was refused. The message names the value.
    #[error("{0}")]
    Invalid(String),
    /// The work was asked to stop.
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

impl Error {
    /// Adds a path to an error, as messages may [show](shown) it.
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: shown(path), cause }
    }
}
