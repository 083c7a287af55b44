//! The crates' warnings as Python's. They wait for the caller's thread, so that workers never need the GIL.

use std::sync::{Mutex, PoisonError};

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

struct Waiting(Mutex<Vec<String>>);

static WAITING: Waiting = Waiting(Mutex::new(Vec::new()));

impl Log for Waiting {
    fn enabled(&self, about: &Metadata<'_>) -> bool {
        about.level() <= Level::Warn && imageiter::CRATES_THAT_WARN.iter().any(|ours| about.target().starts_with(ours))
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

/// Not when the module is imported: the command, which it brings along, prints its own.
pub fn collect() {
    if log::set_logger(&WAITING).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

/// Runs `work` without the GIL, and then gives its warnings.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> PyResult<T> + Send) -> PyResult<T> {
    collect();
    let result = py.detach(work)?;
    deliver(py).map(|()| result)
}

pub fn deliver(py: Python<'_>) -> PyResult<()> {
    // Never waits: in a forked child, the lock may be held by a thread that no longer exists.
    let messages = WAITING.0.try_lock().map(|mut waiting| std::mem::take(&mut *waiting)).unwrap_or_default();
    for message in messages {
        py.import("recfeed._warnings")?.call_method1("warn", (message,))?;
    }
    Ok(())
}
