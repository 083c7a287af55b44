//! Stops loaders without holding the caller up for a sample that is stuck.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{process, thread};

use pyo3::prelude::*;

/// Ordinary workers stop well within this, and Ctrl-C still gets its answer within a second.
const PATIENCE: Duration = Duration::from_millis(400);

/// The engines whose workers are still stopping, and the process that they are in: a fork copies the count alone.
static STOPPING: AtomicUsize = AtomicUsize::new(0);
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// To be called with the GIL, which orders the callers.
fn stopping() -> &'static AtomicUsize {
    if PROCESS.swap(process::id(), Ordering::Relaxed) != process::id() {
        STOPPING.store(0, Ordering::Relaxed);
    }
    &STOPPING
}

/// Counts from its creation until the engine in it is gone.
struct Stopping<Engine>(Option<Engine>, &'static AtomicUsize);

impl<Engine> Drop for Stopping<Engine> {
    fn drop(&mut self) {
        drop(self.0.take());
        self.1.fetch_sub(1, Ordering::Release);
    }
}

/// What takes longer than [`PATIENCE`] goes on in the background.
pub fn stop(py: Python<'_>, engine: impl Send + 'static) {
    stopping().fetch_add(1, Ordering::Relaxed);
    let engine = Stopping(Some(engine), stopping());
    let (running, ended) = mpsc::channel::<()>();
    py.detach(move || {
        // Without a thread, the closure is dropped here, which does the same.
        let _ = thread::Builder::new().name("recfeed-stop".to_owned()).spawn(move || drop((engine, running)));
        let _ = ended.recv_timeout(PATIENCE);
    });
}

/// Waits until the workers of all stopped loaders have ended, for at most `seconds`, or until Ctrl-C.
#[pyfunction]
pub fn wait_for_workers(py: Python<'_>, seconds: f64) -> PyResult<()> {
    let start = Instant::now();
    while stopping().load(Ordering::Acquire) > 0 && start.elapsed().as_secs_f64() < seconds {
        py.detach(|| thread::sleep(Duration::from_millis(5)));
        py.check_signals()?;
    }
    Ok(())
}
