//! Errors and panics as numbers, with a message for each thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};

use imageiter::dataloader::catch_panic;
use imageiter::{Error, ErrorKind, Result};

/// The call has succeeded.
pub const RECFEED_OK: c_int = 0;
/// An argument, a spec or a state was refused. A null pointer is one of these.
pub const RECFEED_INVALID: c_int = 1;
/// The system refused a file.
pub const RECFEED_IO: c_int = 2;
/// No record has that key.
pub const RECFEED_NO_SUCH_KEY: c_int = 3;
/// An index is past the end.
pub const RECFEED_OUT_OF_RANGE: c_int = 4;
/// A record or an image is damaged or unsupported.
pub const RECFEED_DATA: c_int = 5;
/// A sample could not be made, and so its batch is lost.
pub const RECFEED_SAMPLE: c_int = 6;
/// A batch was stuck for longer than the spec's `timeout`.
pub const RECFEED_TIMEOUT: c_int = 7;
/// There is no memory for a batch or an image.
pub const RECFEED_MEMORY: c_int = 8;
/// A thread could not start, or the loader was inherited through a fork.
pub const RECFEED_WORKER: c_int = 9;
/// A server's outage or refusal has ended the epoch.
pub const RECFEED_UNAVAILABLE: c_int = 10;
/// A fault of the library itself. Later versions may add further kinds.
pub const RECFEED_INTERNAL: c_int = 11;

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Why this thread's latest call that failed did so, in UTF-8. It is never NULL, and lives until another fails.
#[unsafe(no_mangle)]
pub extern "C" fn recfeed_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

fn number(kind: ErrorKind) -> c_int {
    match kind {
        ErrorKind::Invalid => RECFEED_INVALID,
        ErrorKind::Io(_) => RECFEED_IO,
        ErrorKind::NoSuchKey => RECFEED_NO_SUCH_KEY,
        ErrorKind::OutOfRange => RECFEED_OUT_OF_RANGE,
        ErrorKind::Data => RECFEED_DATA,
        ErrorKind::Sample => RECFEED_SAMPLE,
        ErrorKind::Timeout => RECFEED_TIMEOUT,
        ErrorKind::Memory => RECFEED_MEMORY,
        ErrorKind::Worker => RECFEED_WORKER,
        ErrorKind::Unavailable => RECFEED_UNAVAILABLE,
        _ => RECFEED_INTERNAL,
    }
}

pub(crate) fn invalid(message: impl ToString) -> Error {
    Error::Invalid(message.to_string())
}

/// A name in a message may hold a zero, which would cut it short.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// The body of every function that can fail. No panic leaves it.
pub(crate) fn status(work: impl FnOnce() -> Result<()>) -> c_int {
    crate::warnings::show();
    let (kind, message) = match catch_panic(|| Ok(work())) {
        Ok(Ok(())) => return RECFEED_OK,
        Ok(Err(error)) => (number(error.kind()), error.to_string()),
        Err(panic) => (RECFEED_INTERNAL, panic.to_string()),
    };
    // A destructor of C++ may call after this thread's storage is gone.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&imageiter::storage::without_secrets(&message))));
    kind
}

/// The body of every function that frees.
pub(crate) fn free<T>(owned: T) {
    status(|| {
        drop(owned);
        Ok(())
    });
}
