use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::Key;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// The system refused to open, read or write a file.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// The system failed in the middle of a record.
    #[error("{at}: {cause}")]
    #[non_exhaustive]
    RecordIo { at: Location, cause: io::Error },
    /// The bytes at a place are not a record.
    #[error("{at}: {damage}{}", advice(at, damage))]
    Damaged { at: Location, damage: Damage },
    /// A file is of another kind.
    #[error("{} is no record file: it is {kind}; {advice}", path.display())]
    #[non_exhaustive]
    Foreign { path: PathBuf, kind: &'static str, advice: &'static str },
    /// A line of an `.idx` or `.lst` file cannot be read.
    #[error("{}, line {line}: {reason}", path.display())]
    #[non_exhaustive]
    Line { path: PathBuf, line: usize, reason: String },
    /// No record has this key.
    #[error("no record has the key {0}")]
    NoSuchKey(Key),
    /// An index at or past the number of records.
    #[error("record {index} was asked for, but there are {len}")]
    OutOfRange { index: usize, len: usize },
    /// A value that the format cannot hold, or arguments that do not fit together.
    #[error("{0}")]
    Invalid(String),
    /// An integer label that float32 would round.
    #[error("the label {0} would be stored as {stored}: labels are float32, exact up to 16777216", stored = f64::from(*.0 as f32))]
    InexactLabel(f64),
    /// An output is already there, and [`Overwrite::No`](crate::Overwrite::No) was given.
    #[error("{} already exists", .0.display())]
    Exists(PathBuf),
    /// The work was asked to stop.
    #[error(transparent)]
    Stopped(#[from] storage::Stopped),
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

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: storage::shown(path), cause }
    }

    /// Whether a server failed or a file changed, which is no fault of one record.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Io { cause, .. } | Self::RecordIo { cause, .. } if storage::is_failure(cause))
    }
}

/// The place of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file, unless the record came from a nameless stream.
    pub path: Option<PathBuf>,
    /// Where the record starts in that file.
    pub offset: u64,
    /// The record's key. Without an `.idx` that is its number in the file.
    pub key: Option<Key>,
    /// Whether an `.idx` gave the offset.
    pub(crate) is_from_idx: bool,
}

fn advice(at: &Location, damage: &Damage) -> &'static str {
    let may_be_no_record = matches!(damage, Damage::Magic { .. } | Damage::Flag { .. } | Damage::Cut);
    if at.is_from_idx && may_be_no_record { "; the .idx may be stale, which `recfeed verify` tells" } else { "" }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}, ", path.display())?;
        }
        if let Some(key) = &self.key {
            write!(f, "record {key} at ")?;
        }
        write!(f, "offset {}", self.offset)
    }
}

/// The ways in which a record can be broken. The format has no checksum, so changed data is not among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum Damage {
    #[error("expected the RecordIO magic 0xced7230a, found {found:#010x}")]
    Magic { found: u32 },
    #[error("a part with flag {flag} cannot stand here")]
    Flag { flag: u32 },
    #[error("the file is cut: it ends before this record does")]
    Cut,
    #[error("the record's parts add up to more than the format's limit of 2^29 - 1 bytes")]
    TooLong,
    #[error("the record's length runs over the start of another record")]
    Overrun,
    #[error("not an image record: its header needs {needed} bytes, and the record has {found}")]
    Header { needed: u64, found: u64 },
}
