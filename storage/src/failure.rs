//! Errors that are the storage's, and tell nothing of the data.

use std::{error, fmt, io};

use crate::secrets::without_secrets;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub kind: io::ErrorKind,
    pub reason: String,
}

impl Failure {
    pub fn new(kind: io::ErrorKind, reason: impl Into<String>) -> Self {
        // A reason may come from a library, which may quote an address.
        Self { kind, reason: without_secrets(&reason.into()) }
    }

    #[cfg(feature = "remote")]
    pub fn interrupted() -> Self {
        Self::new(io::ErrorKind::Other, "the wait for the server was interrupted")
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl error::Error for Failure {}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.kind, failure)
    }
}

/// An error that is no fault of one sample, and so ends an epoch.
pub fn failure(reason: String) -> io::Error {
    Failure::new(io::ErrorKind::Other, reason).into()
}

/// Whether an error is an outage, a refusal, or a file or object that was changed or removed since it was opened.
pub fn is_failure(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<Failure>())
}
