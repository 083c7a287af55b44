use std::io;
use std::path::{Path, PathBuf};

use crate::BoxError;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// A record file, index or list failed.
    #[error(transparent)]
    Records(#[from] recordio::Error),
    /// The loader failed.
    #[error(transparent)]
    Loader(#[from] dataloader::Error),
    /// Another file or a folder failed.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// An argument is out of range, or does not suit the image. The message names the value.
    #[error("{0}")]
    Invalid(String),
    /// The bytes are not an image, or a damaged one.
    #[error("cannot decode the image: {0}")]
    Decode(String),
    /// The image is of a kind that is not supported, or over the pixel limit.
    #[error("unsupported image: {0}")]
    Unsupported(String),
    /// A user's transform failed.
    #[error("the transform failed: {0}")]
    Transform(BoxError),
    /// One image of a source failed.
    #[error("{place}: {cause}")]
    #[non_exhaustive]
    Image { place: String, cause: BoxError },
}

/// What a caller can tell apart without reading a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, a line of a list or a saved state was refused.
    Invalid,
    /// The system refused a file. An output that is already there is [`io::ErrorKind::AlreadyExists`].
    Io(io::ErrorKind),
    /// No record has a key.
    NoSuchKey,
    /// An index is past the end.
    OutOfRange,
    /// A record or an image is damaged or unsupported.
    Data,
    /// A sample, a batch or an order could not be made. The cause may be the user's own error.
    Sample,
    /// A batch was stuck.
    Timeout,
    /// There is no memory for a batch or an image.
    Memory,
    /// A worker died or could not start, or the loader was inherited through a fork.
    Worker,
    /// A callback asked to stop.
    Interrupted,
    /// An outage, a refusal or a replaced object has ended the epoch.
    Unavailable,
}

impl Error {
    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        use dataloader::Error as Loader;
        use recordio::Error as Records;
        match self {
            Self::Io { cause, .. } | Self::Records(Records::Io { cause, .. } | Records::RecordIo { cause, .. }) => {
                ErrorKind::Io(cause.kind())
            }
            Self::Records(Records::Exists(_)) => ErrorKind::Io(io::ErrorKind::AlreadyExists),
            Self::Records(Records::NoSuchKey(_)) => ErrorKind::NoSuchKey,
            Self::Records(Records::OutOfRange { .. }) => ErrorKind::OutOfRange,
            Self::Records(Records::Interrupted) => ErrorKind::Interrupted,
            Self::Transform(_) | Self::Loader(Loader::Plan(dataloader::sampler::Error::Custom { .. })) => {
                ErrorKind::Sample
            }
            Self::Invalid(_)
            | Self::Loader(Loader::Invalid(_) | Loader::Plan(_))
            | Self::Records(Records::Invalid(_) | Records::InexactLabel(_) | Records::Line { .. }) => {
                ErrorKind::Invalid
            }
            Self::Loader(Loader::Unavailable { .. }) => ErrorKind::Unavailable,
            Self::Loader(Loader::Timeout { .. }) => ErrorKind::Timeout,
            Self::Loader(Loader::Memory(_)) => ErrorKind::Memory,
            Self::Loader(Loader::WorkerDied { .. } | Loader::Start(_) | Loader::Forked { .. }) => ErrorKind::Worker,
            Self::Loader(Loader::Sample { cause, .. }) | Self::Image { cause, .. }
                if cause.downcast_ref::<Self>().is_some_and(|cause| cause.kind() == ErrorKind::Memory) =>
            {
                ErrorKind::Memory
            }
            Self::Loader(_) | Self::Image { .. } => ErrorKind::Sample,
            Self::Records(_) | Self::Decode(_) | Self::Unsupported(_) => ErrorKind::Data,
        }
    }

    /// The innermost error that came from outside this crate's family, such as that of a user's transform or data set.
    pub fn into_foreign_cause(self) -> Option<BoxError> {
        use dataloader::Error as Loader;
        let (Self::Transform(cause)
        | Self::Image { cause, .. }
        | Self::Loader(
            Loader::Sample { cause, .. }
            | Loader::Unavailable { cause, .. }
            | Loader::Collate { cause, .. }
            | Loader::Plan(dataloader::sampler::Error::Custom { cause, .. }),
        )) = self
        else {
            return None;
        };
        cause.downcast::<Self>().map_or_else(Some, |ours| ours.into_foreign_cause())
    }

    /// Whether a server failed, which tells nothing of the data.
    pub fn is_storage_failure(&self) -> bool {
        match self {
            Self::Records(error) => error.is_storage_failure(),
            Self::Io { cause, .. } => storage::is_failure(cause),
            Self::Image { cause, .. } => is_storage_failure(cause),
            _ => false,
        }
    }

    /// What a [`Source`](crate::Source) gave for the image that it [describes](crate::Source::describe) as `place`.
    pub fn of_image(place: String, cause: BoxError) -> Self {
        let cause = match cause.downcast::<recordio::Error>() {
            Ok(located) => return Self::Records(*located),
            Err(other) => other,
        };
        cause.downcast().map_or_else(|cause| Self::Image { place, cause }, |ours| *ours)
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: storage::shown(path), cause }
    }
}

impl From<dataloader::sampler::Error> for Error {
    fn from(error: dataloader::sampler::Error) -> Self {
        Self::Loader(error.into())
    }
}

pub(crate) fn is_storage_failure(cause: &BoxError) -> bool {
    cause.downcast_ref().is_some_and(recordio::Error::is_storage_failure)
        || cause.downcast_ref().is_some_and(Error::is_storage_failure)
        || cause.downcast_ref().is_some_and(storage::is_failure)
}

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}
