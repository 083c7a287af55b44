//! The crates' errors as Python exceptions.

use std::io;

use dataloader::BoxError;
use dataloader::process::RemoteError;
use imageiter::ErrorKind;
use pyo3::exceptions::{
    PyConnectionError, PyIndexError, PyKeyError, PyMemoryError, PyRuntimeError, PyTimeoutError, PyValueError,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

pyo3::create_exception!(recfeed, Error, PyRuntimeError, "A damaged file, a bad image or a failed worker.");

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<imageiter::Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(error.into()))
    }
}

/// Marks an exception that tells of an outage, whatever its type.
const OUTAGE: &str = "_recfeed_outage";

fn exception(error: imageiter::Error) -> PyErr {
    let is_outage = error.is_outage();
    let exception = of_its_kind(error);
    if is_outage {
        // The caller may be a data set in a loader, for which this is no bad sample.
        let _ = Python::attach(|py| exception.value(py).setattr(OUTAGE, true));
    }
    exception
}

/// Whether an exception tells of an outage, or was raised from one or while one was handled.
pub fn is_outage(py: Python<'_>, error: &PyErr) -> bool {
    /// A chain of exceptions can be made to run in a circle.
    const MOST_LINKS: usize = 32;
    let mut chain = vec![error.value(py).clone().into_any()];
    for _ in 0..MOST_LINKS {
        let Some(exception) = chain.pop() else { break };
        if exception.hasattr(OUTAGE).unwrap_or(false) {
            return true;
        }
        let earlier = ["__context__", "__cause__"].into_iter().filter_map(|link| exception.getattr(link).ok());
        chain.extend(earlier.filter(|earlier| !earlier.is_none()));
    }
    false
}

fn of_its_kind(error: imageiter::Error) -> PyErr {
    let message = imageiter::storage::without_secrets(&error.to_string());
    match error.kind() {
        ErrorKind::Invalid => PyValueError::new_err(message),
        ErrorKind::Io(io::ErrorKind::Other) if error.is_outage() => PyConnectionError::new_err(message),
        ErrorKind::Io(kind) => io::Error::new(kind, message).into(),
        ErrorKind::NoSuchKey => PyKeyError::new_err(message),
        ErrorKind::OutOfRange => PyIndexError::new_err(message),
        ErrorKind::Timeout => PyTimeoutError::new_err(message),
        ErrorKind::Memory => PyMemoryError::new_err(message),
        kind => {
            let users = error.into_foreign_cause().and_then(|cause| users_exception(cause, &message));
            users.unwrap_or_else(|| match kind {
                ErrorKind::Unavailable => PyConnectionError::new_err(message),
                _ => Error::new_err(message),
            })
        }
    }
}

/// The exception that the user's own code raised, with its type and traceback, and a note of where.
fn users_exception(cause: BoxError, place: &str) -> Option<PyErr> {
    Python::attach(|py| {
        let exception = match cause.downcast::<PyErr>() {
            Ok(local) => local.into_value(py).into_any(),
            Err(other) => {
                let payload =
                    Some(other.downcast::<RemoteError>().ok()?.payload).filter(|payload| !payload.is_empty())?;
                PyBytes::new(py, &payload).into_any().unbind()
            }
        };
        let arrived =
            py.import("recfeed._workers._errors").and_then(|module| module.call_method1("arrived", (exception, place)));
        arrived.ok().map(PyErr::from_value)
    })
}

/// The package checks its arguments itself, so only what it passes on unseen, such as a state, can fail here.
pub fn from_json<T: serde::de::DeserializeOwned>(what: &str, text: &str) -> PyResult<T> {
    let refusal = |error: &dyn std::fmt::Display| PyValueError::new_err(format!("{what}: {error}"));
    let value: serde_json::Value = serde_json::from_str(text).map_err(|error| refusal(&error))?;
    serde_path_to_error::deserialize(value).map_err(|error| refusal(&error))
}
