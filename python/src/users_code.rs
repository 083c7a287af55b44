//! Calls the user's Python code from a loader's worker.
#![allow(unsafe_code)]

use dataloader::this_thread;
use pyo3::exceptions::{PyException, PyKeyboardInterrupt};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::errors::is_outage;

/// A hold on this thread's Python state. Without one, the state and all of its `threading.local`s go after each call.
struct ThreadState(ffi::PyGILState_STATE);

impl ThreadState {
    fn hold() -> Self {
        // SAFETY: the thread is attached, so this only counts one more user of its state.
        Python::attach(|_| Self(unsafe { ffi::PyGILState_Ensure() }))
    }
}

impl Drop for ThreadState {
    fn drop(&mut self) {
        // SAFETY: it undoes `hold` on the same thread, which is attached as it was then and stays so.
        Python::try_attach(|_| unsafe { ffi::PyGILState_Release(self.0) });
    }
}

/// As [`Python::attach`], but a worker stays the same Python thread from call to call.
pub fn attach<T>(work: impl FnOnce(Python<'_>) -> T) -> T {
    // SAFETY: it reads a thread-local, and needs no GIL.
    if unsafe { ffi::PyGILState_GetThisThreadState() }.is_null() {
        this_thread::keep(ThreadState::hold);
    }
    Python::attach(work)
}

/// Passes on what the code of a sample raised. Ctrl-C, `SystemExit` and an outage are no bad sample, and end the batch.
pub fn raised_in_sample(py: Python<'_>, error: PyErr) -> PyErr {
    if !error.is_instance_of::<PyException>(py) || is_outage(py, &error) {
        this_thread::fail_batch();
    }
    error
}

/// For a caller that can keep only the message. Ctrl-C is raised again when Python next looks.
pub fn as_text(py: Python<'_>, error: PyErr) -> String {
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        // SAFETY: it only sets a flag, and may be called from any thread.
        unsafe { ffi::PyErr_SetInterrupt() };
    }
    raised_in_sample(py, error).to_string()
}
