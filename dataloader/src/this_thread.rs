//! What the code of a sample can ask of the thread that runs it, however deep in a job it sits.

use std::any::Any;
use std::cell::{Cell, RefCell};

thread_local! {
    static FAILS_BATCH: Cell<bool> = const { Cell::new(false) };
    /// `None` on a thread that is no loader's worker.
    static KEPT: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// Makes the error that the running sample is about to return fail its batch, whatever [`BadSamples`](crate::BadSamples)
/// says. It is for a request to stop, which is no fault of the sample.
pub fn fail_batch() {
    FAILS_BATCH.set(true);
}

pub(crate) fn take_batch_failure() -> bool {
    FAILS_BATCH.take()
}

/// On a loader's worker thread, makes a value that lives until the worker ends. On other threads it does nothing.
///
/// Unlike a `thread_local!`, it is dropped before the system takes the thread down, so its `Drop` may wait for a lock.
pub fn keep<T: 'static>(make: impl FnOnce() -> T) {
    if KEPT.with_borrow(Option::is_some) {
        let value = Box::new(make());
        KEPT.with_borrow_mut(|kept| kept.get_or_insert_default().push(value));
    }
}

pub(crate) fn run_as_worker(work: impl FnOnce()) {
    KEPT.set(Some(Vec::new()));
    work();
    drop(KEPT.take());
}
