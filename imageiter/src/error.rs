use std::io;

use dataloader::{BoxError, Error as LoaderError, Outage};
use image_source::Error as SourceError;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, a source or one of its images failed.
    #[error(transparent)]
    Source(#[from] image_source::Error),
    /// Decoding or transforming failed.
    #[error(transparent)]
    Augment(#[from] augment::Error),
    /// The loader failed.
    #[error(transparent)]
    Loader(#[from] dataloader::Error),
    /// An argument is out of range, or does not suit the data. The message names the value.
    #[error("{0}")]
    Invalid(String),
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
    /// The work was asked to stop.
    Interrupted,
    /// An outage, a refusal or a replaced object has ended the epoch.
    Unavailable,
}

impl Error {
    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Source(error) => kind_of_source(error),
            Self::Loader(error) => kind_of_loader(error),
            Self::Invalid(_) | Self::Augment(augment::Error::Invalid(_)) => ErrorKind::Invalid,
            Self::Augment(augment::Error::Transform(_)) => ErrorKind::Sample,
            Self::Augment(augment::Error::Image(image_decode::Error::Invalid(_))) => ErrorKind::Invalid,
            Self::Augment(augment::Error::Image(image_decode::Error::Memory(_))) => ErrorKind::Memory,
            Self::Augment(augment::Error::Image(_)) => ErrorKind::Data,
        }
    }

    /// Whether a server failed or a file changed, which tells nothing of the data.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Source(error) => error.is_outage(),
            other => other.kind() == ErrorKind::Unavailable,
        }
    }

    /// As the cause of a sample's failure. An outage that a user's step has met stays one.
    pub(crate) fn into_cause(self) -> BoxError {
        match self {
            Self::Augment(augment::Error::Transform(cause)) if cause.is::<Outage>() => cause,
            other => other.into(),
        }
    }

    /// The innermost error that came from outside this crate's family, such as that of a user's transform or data set.
    pub fn into_foreign_cause(self) -> Option<BoxError> {
        let (Self::Augment(augment::Error::Transform(cause))
        | Self::Source(SourceError::Image { cause, .. } | SourceError::Other(cause) | SourceError::Outage(cause))
        | Self::Loader(
            LoaderError::Sample { cause, .. }
            | LoaderError::Unavailable { cause, .. }
            | LoaderError::Collate { cause, .. }
            | LoaderError::Plan(dataloader::sampler::Error::Custom { cause, .. }),
        )) = self
        else {
            return None;
        };
        let cause = cause.downcast::<Outage>().map_or_else(|cause| cause, |outage| outage.0);
        match cause.downcast::<SourceError>() {
            Ok(of_source) => Self::Source(*of_source).into_foreign_cause(),
            Err(cause) => cause.downcast::<Self>().map_or_else(Some, |ours| ours.into_foreign_cause()),
        }
    }
}

fn kind_of_source(error: &SourceError) -> ErrorKind {
    match error {
        SourceError::Records(error) => kind_of_records(error),
        SourceError::Io { cause, .. } => ErrorKind::Io(cause.kind()),
        SourceError::Exists(_) => ErrorKind::Io(io::ErrorKind::AlreadyExists),
        SourceError::Invalid(_) => ErrorKind::Invalid,
        SourceError::Stopped(_) => ErrorKind::Interrupted,
        SourceError::Memory(_) => ErrorKind::Memory,
        SourceError::Outage(_) => ErrorKind::Unavailable,
        SourceError::Image { cause, .. } => kind_of_sample(cause),
        SourceError::Sample { .. } | SourceError::Other(_) => ErrorKind::Sample,
    }
}

fn kind_of_records(error: &recordio::Error) -> ErrorKind {
    use recordio::Error as Records;
    match error {
        Records::Io { cause, .. } | Records::RecordIo { cause, .. } => ErrorKind::Io(cause.kind()),
        Records::NoSuchKey(_) => ErrorKind::NoSuchKey,
        Records::OutOfRange { .. } => ErrorKind::OutOfRange,
        Records::Invalid(_) | Records::InexactLabel(_) | Records::Line { .. } => ErrorKind::Invalid,
        _ => ErrorKind::Data,
    }
}

fn kind_of_loader(error: &LoaderError) -> ErrorKind {
    match error {
        LoaderError::Plan(dataloader::sampler::Error::Custom { .. }) => ErrorKind::Sample,
        LoaderError::Invalid(_) | LoaderError::Plan(_) => ErrorKind::Invalid,
        LoaderError::Unavailable { .. } => ErrorKind::Unavailable,
        LoaderError::Timeout { .. } => ErrorKind::Timeout,
        LoaderError::Memory(_) => ErrorKind::Memory,
        LoaderError::WorkerDied { .. } | LoaderError::Start(_) | LoaderError::Forked { .. } => ErrorKind::Worker,
        LoaderError::Sample { cause, .. } => kind_of_sample(cause),
        _ => ErrorKind::Sample,
    }
}

/// A lack of memory stays that, in whichever sample it is met.
fn kind_of_sample(cause: &BoxError) -> ErrorKind {
    let inner = cause.downcast_ref().map(Error::kind).or_else(|| cause.downcast_ref().map(kind_of_source));
    inner.filter(|&kind| kind == ErrorKind::Memory).unwrap_or(ErrorKind::Sample)
}

impl From<recordio::Error> for Error {
    fn from(error: recordio::Error) -> Self {
        Self::Source(error.into())
    }
}

impl From<storage::Error> for Error {
    fn from(error: storage::Error) -> Self {
        Self::Source(error.into())
    }
}

impl From<storage::Stopped> for Error {
    fn from(error: storage::Stopped) -> Self {
        Self::Source(error.into())
    }
}

impl From<image_decode::Error> for Error {
    fn from(error: image_decode::Error) -> Self {
        Self::Augment(error.into())
    }
}

impl From<dataloader::sampler::Error> for Error {
    fn from(error: dataloader::sampler::Error) -> Self {
        Self::Loader(error.into())
    }
}

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(otherwise())) }
}
