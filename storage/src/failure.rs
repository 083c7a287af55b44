//! Errors that are the storage's, and tell nothing of the data.

use std::{error, fmt, io};

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub kind: io::ErrorKind,
    pub reason: String,
}

impl Failure {
    pub fn new(kind: io::ErrorKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into() }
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

/// Whether an error is an outage, a refusal, or an object that was replaced or removed on a server.
pub fn is_failure(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<Failure>())
}
