use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::{BoxError, Sample};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and with which samples. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// The plan or a saved state was refused.
    #[error(transparent)]
    Plan(#[from] sampler::Error),
    /// An argument is out of range. The message names the value.
    #[error("{0}")]
    Invalid(String),
    /// A sample failed or panicked.
    #[error("sample {index}: {cause}")]
    #[non_exhaustive]
    Sample { index: usize, cause: BoxError },
    /// The place that holds a sample has failed, which ends the epoch. See [`Outage`].
    #[error("the epoch ends at sample {index}: {cause}")]
    #[non_exhaustive]
    Unavailable { index: usize, cause: BoxError },
    /// The items of a batch could not be put together, or the batch could not be finished.
    #[error("collating {}: {cause}", Listed(samples))]
    #[non_exhaustive]
    Collate { samples: Vec<usize>, cause: BoxError },
    /// An epoch has more bad samples than were allowed.
    #[error("more than {budget} samples of this epoch are bad; the latest is {latest}")]
    #[non_exhaustive]
    Budget { budget: usize, latest: BadSample },
    /// Samples took longer than the time-out.
    #[error("{} did not finish within {limit:?}", Listed(samples))]
    #[non_exhaustive]
    Timeout { samples: Vec<usize>, limit: Duration },
    /// A worker process died, and so did the one that replaced it.
    #[error("two workers in a row died on {}; the second ended with {status}", Listed(samples))]
    #[non_exhaustive]
    WorkerDied { samples: Vec<usize>, status: String },
    /// A worker could not be started.
    #[error("cannot start a worker: {0}")]
    Start(String),
    /// There is no memory for a batch. The message names the limit.
    #[error("{0}")]
    Memory(String),
    /// The loader was made before a `fork`, which does not copy threads.
    #[error("this loader belongs to process {owner} and was inherited through a fork; make a new one in this process")]
    Forked { owner: u32 },
}

impl Error {
    pub(crate) fn no_such(what: &str, number: usize, count: usize) -> Self {
        Self::Invalid(format!("{what} {number} was asked for, but there are {count}"))
    }
}

/// The error to give for a sample whose place has failed, such as a server. The following samples would meet it too, so it
/// is no bad sample: the loop ends with [`Error::Unavailable`]. The loader's state stays before the failed batch, and
/// loading it tries that batch again.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Outage(pub BoxError);

/// The report of a sample that failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct BadSample {
    /// Its index in the data set.
    pub index: usize,
    /// The row that it would have had.
    pub row: usize,
    /// Its error.
    pub message: String,
}

impl fmt::Display for BadSample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sample {}: {}", self.index, self.message)
    }
}

/// An empty list with room for `rows` items.
pub(crate) fn reserved<T>(rows: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(rows).map_err(|_| Error::Memory(format!("the system has no memory for {rows} rows")))?;
    Ok(list)
}

pub(crate) fn copied(samples: &[Sample]) -> Result<Vec<Sample>> {
    let mut copy = reserved(samples.len())?;
    copy.extend_from_slice(samples);
    Ok(copy)
}

pub(crate) fn indices(samples: &[Sample]) -> Vec<usize> {
    samples.iter().map(|sample| sample.index).collect()
}

struct Listed<'a>(&'a [usize]);

impl fmt::Display for Listed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.split_at_checked(32) {
            Some((shown, more @ [_, ..])) => write!(f, "samples {shown:?} and {} more", more.len()),
            _ => write!(f, "samples {:?}", self.0),
        }
    }
}

/// Runs `work`, and turns a panic into an error with the panic's message.
///
/// The loader does this around all of the user's code. Call it yourself to add a place to such an error.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T, BoxError>) -> Result<T, BoxError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("panicked: {}", message.unwrap_or("with no message")).into())
    })
}
