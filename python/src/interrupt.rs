//! Long calls that Ctrl-C can leave.

use std::cell::RefCell;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use imageiter::Progress;
use pyo3::prelude::*;

use crate::warnings;

/// How soon a wait answers Ctrl-C.
pub const POLL: Duration = Duration::from_millis(50);

/// Runs `work` on a thread of its own while this one answers signals, and then gives its warnings.
///
/// If a handler raises, the work is left behind. Its progress then stops it.
pub fn interruptible<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Progress<'_>) -> T + Send + 'static,
) -> PyResult<T> {
    warnings::collect();
    let (running, ended) = mpsc::channel::<()>();
    let ended = Arc::new(Mutex::new(ended));
    let waiter = Arc::downgrade(&ended);
    let worker = thread::Builder::new().name("recfeed-open".to_owned()).stack_size(8 << 20).spawn(move || {
        let _running = running;
        work(Progress::new(&|_, _| waiter.strong_count() > 0))
    })?;
    let wait = || ended.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(POLL);
    while py.detach(wait) == Err(RecvTimeoutError::Timeout) {
        py.check_signals()?;
    }
    let result = py.detach(|| worker.join()).unwrap_or_else(|panic| resume_unwind(panic));
    warnings::deliver(py).map(|()| result)
}

/// Shows a bar while some work runs, and stops the work once it is no longer `wanted`.
pub fn showing<T>(bar: recfeed_cli::Bar, wanted: Progress<'_>, work: impl FnOnce(Progress<'_>) -> T) -> T {
    bar.during(|bar| {
        work(Progress::new(&|done, total| bar.report(done, total).and(wanted.report(done, total)).is_ok()))
    })
}

thread_local!(static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) });

/// Runs `work` on this thread. While it waits for a server, signals are answered, and one that raises ends the wait.
pub fn answering_signals<T>(work: impl FnOnce() -> T) -> PyResult<T> {
    let should_give_up = || {
        if RAISED.with_borrow(Option::is_none) {
            RAISED.set(Python::try_attach(|py| py.check_signals().err()).flatten());
        }
        RAISED.with_borrow(Option::is_some) || dataloader::this_thread::is_cancelled()
    };
    let result = recordio::storage::giving_up_when(should_give_up, work);
    RAISED.take().map_or(Ok(result), Err)
}
