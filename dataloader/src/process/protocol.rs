//! What parent and worker say to each other. The worker speaks first, and then only answers.
//!
//! ```text
//! worker: GREETING (plain text)     parent: Setup + spec     worker: Ready
//! parent: Task                      worker: Grow, and the parent: Grown, any number of times
//!                                   worker: Done + staged value, or Failed
//! ```

use std::ops::Range;

use sampler::Population;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bad_samples::Repairs;
use crate::fields::ByteList;
use crate::task::Work;
use crate::{BadSamples, BoxError, Error, Sample};

/// Plain text, so that any version can read another's. Any other text is the worker's reason to refuse.
pub(super) const GREETING: &str = concat!("recfeed-dataloader ", env!("CARGO_PKG_VERSION"), ", protocol 3");

/// Set in a worker's environment.
pub(super) const WORKER_VARIABLE: &str = "RECFEED_WORKER";

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    Setup {
        name: String,
    },
    /// A population crosses once, and holds until another comes.
    Task {
        samples: Vec<Sample>,
        policy: BadSamples,
        population: Option<Population>,
        slots: Slots,
        rows: Option<LentRows>,
    },
    Grown(Result<Slots, String>),
}

/// A worker keeps segments mapped in numbered slots, so that each crosses only once.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Slots {
    /// To be unmapped, before anything else.
    pub expired: Vec<usize>,
    /// The one to write. If the message has an attachment, that goes into this slot.
    pub lent: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LentRows {
    pub in_batch: usize,
    pub lent: Range<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    Ready {
        job: String,
        revision: u64,
    },
    Grow(usize),
    Done {
        repairs: Repairs,
        lists: Vec<ByteList>,
        used: usize,
    },
    /// With no index, the failure is not one sample's.
    Failed {
        index: Option<usize>,
        cause: RemoteError,
    },
    Unavailable {
        index: usize,
        cause: RemoteError,
    },
}

/// The cause of an error that happened in a worker process.
///
/// Any error arrives as one of these, with its message. Return one yourself to send more along.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct RemoteError {
    /// What it prints as.
    pub message: String,
    /// Anything else, such as a serialized exception.
    pub payload: Vec<u8>,
}

impl RemoteError {
    /// An error whose payload reaches the consumer as it is.
    pub fn new(message: impl Into<String>, payload: Vec<u8>) -> Self {
        Self { message: message.into(), payload }
    }
}

impl Reply {
    pub fn failure(error: BoxError) -> Self {
        let remote = |cause: BoxError| {
            cause.downcast().map_or_else(|other| RemoteError::new(other.to_string(), Vec::new()), |remote| *remote)
        };
        match error.downcast::<Error>().map(|error| *error) {
            Ok(Error::Sample { index, cause }) => Self::Failed { index: Some(index), cause: remote(cause) },
            Ok(Error::Unavailable { index, cause }) => Self::Unavailable { index, cause: remote(cause) },
            Ok(Error::Collate { cause, .. }) | Err(cause) => Self::Failed { index: None, cause: remote(cause) },
            Ok(other) => Self::Failed { index: None, cause: remote(other.into()) },
        }
    }
}

/// The text by which the parent knows that a worker has built the same job.
pub(super) fn describe(work: &dyn Work, staged_type: &str) -> String {
    match work.fields() {
        Some(fields) => format!("{}, rows of {fields:?}, lists {:?}", work.describe(), work.lists()),
        None => format!("{}, batches of {staged_type}", work.describe()),
    }
}

pub(super) fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(message).expect("the protocol's own types serialize")
}

/// A message, and the bytes after it.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), BoxError> {
    postcard::take_from_bytes(bytes)
        .map_err(|error| format!("cannot read a {}: {error}", std::any::type_name::<T>()).into())
}

/// For the fuzzer: reads any bytes as a message in either direction, which must survive being sent on.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub fn fuzz_message(bytes: &[u8]) {
    fn send_on<T: Serialize + DeserializeOwned + std::fmt::Debug>(bytes: &[u8]) {
        if let Ok((message, _)) = decode::<T>(bytes) {
            let again: T = decode(&encode(&message)).expect("it was just encoded").0;
            assert_eq!(format!("{again:?}"), format!("{message:?}"));
        }
    }
    send_on::<Request>(bytes);
    send_on::<Reply>(bytes);
}
