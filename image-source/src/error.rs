use std::io;
use std::path::{Path, PathBuf};

use dataloader::{BoxError, Outage};
use storage::Stopped;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// A record file, index or list failed.
    #[error(transparent)]
    Records(recordio::Error),
    /// Another file or a folder failed.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// An output is already there.
    #[error("{} already exists", .0.display())]
    Exists(PathBuf),
    /// An argument is out of range, or does not suit the data. The message names the value.
    #[error("{0}")]
    Invalid(String),
    /// The work was asked to stop.
    #[error(transparent)]
    Stopped(#[from] Stopped),
    /// There is no memory for a table of all samples.
    #[error("the system has no memory for the classes of {0} images")]
    Memory(usize),
    /// A sample of a shard could not be read.
    #[error("{place}: {cause}")]
    Sample { place: String, cause: io::Error },
    /// Other work on one image failed.
    #[error("{place}: {cause}")]
    Image { place: String, cause: BoxError },
    /// Code of your own failed. [`at`](Self::at) adds the image.
    #[error("{0}")]
    Other(BoxError),
    /// As `Other`, where the place that holds the images has failed.
    #[error("{0}")]
    Outage(BoxError),
}

impl Error {
    /// Whether a server failed or a file changed. That tells nothing of the data, so it is never a bad sample.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Records(error) => error.is_outage(),
            Self::Io { cause, .. } | Self::Sample { cause, .. } => storage::is_failure(cause),
            Self::Image { cause, .. } => cause.is::<Outage>(),
            Self::Outage(_) => true,
            _ => false,
        }
    }

    /// Names the image that it came from, unless it has a place already.
    pub fn at(self, place: impl FnOnce() -> String) -> Self {
        match self {
            Self::Other(cause) => Self::Image { place: place(), cause },
            located => located,
        }
    }

    /// Adds a path to an error, as messages may [show](storage::shown) it.
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: storage::shown(path), cause }
    }

    pub(crate) fn out_of_range(index: usize, len: usize) -> Self {
        recordio::Error::OutOfRange { index, len }.into()
    }
}

impl From<recordio::Error> for Error {
    fn from(error: recordio::Error) -> Self {
        match error {
            recordio::Error::Exists(path) => Self::Exists(path),
            recordio::Error::Stopped(stopped) => stopped.into(),
            other => Self::Records(other),
        }
    }
}

impl From<storage::Error> for Error {
    fn from(error: storage::Error) -> Self {
        match error {
            storage::Error::Io { path, cause } => Self::Io { path, cause },
            storage::Error::Exists(path) => Self::Exists(path),
            storage::Error::Invalid(why) => Self::Invalid(why),
            storage::Error::Stopped(stopped) => stopped.into(),
        }
    }
}

impl From<BoxError> for Error {
    fn from(cause: BoxError) -> Self {
        Self::Other(cause)
    }
}

impl From<String> for Error {
    fn from(why: String) -> Self {
        Self::Other(why.into())
    }
}

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}
