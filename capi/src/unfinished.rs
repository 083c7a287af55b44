//! Writers that are still open when the program exits, for which C runs no destructor.

use std::ffi::c_int;
use std::process;
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};

use recordio::Writer;

type Open = Mutex<Option<Writer>>;

/// Each with the process that made it, since a forked child leaves its parent's alone.
static WRITERS: Mutex<Vec<(u32, Weak<Open>)>> = Mutex::new(Vec::new());

unsafe extern "C" {
    /// C's own, which takes any function.
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

pub(crate) fn keep_at_exit(writer: &Arc<Open>) {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| _ = atexit(keep_all));
    let mut writers = WRITERS.lock().unwrap_or_else(PoisonError::into_inner);
    writers.retain(|(_, writer)| writer.strong_count() > 0);
    writers.push((process::id(), Arc::downgrade(writer)));
}

/// It never waits, as the thread that holds a lock may be gone.
extern "C" fn keep_all() {
    let Ok(writers) = WRITERS.try_lock() else { return };
    for (_, writer) in writers.iter().filter(|(owner, _)| *owner == process::id()) {
        if let Some(shared) = writer.upgrade()
            && let Ok(mut open) = shared.try_lock()
            && let Some(writer) = open.as_mut()
        {
            writer.keep_unfinished();
        }
    }
}
