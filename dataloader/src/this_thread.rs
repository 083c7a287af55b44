//! What the code of a sample can ask of the thread that runs it, however deep in a job it sits.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Asks so many other workers to take up what this one has spawned on their pool.
pub(crate) type CallForHelp = Box<dyn Fn(usize)>;

thread_local! {
    static CALL_FOR_HELP: RefCell<Option<CallForHelp>> = const { RefCell::new(None) };
    static FAILS_BATCH: Cell<bool> = const { Cell::new(false) };
    static CANCELLED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
    /// `None` on a thread that is no loader's worker.
    static KEPT: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// Makes the error that the running sample is about to return fail its batch, whatever [`BadSamples`](crate::BadSamples)
/// says. It is for a request to stop, which is no fault of the sample.
pub fn fail_batch() {
    FAILS_BATCH.set(true);
}

pub(crate) fn take_request_to_fail() -> bool {
    FAILS_BATCH.take()
}

/// Whether nobody wants the running sample any more, so that a long wait can end.
pub fn is_cancelled() -> bool {
    CANCELLED.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)))
}

/// `work` must not panic.
pub(crate) fn run_task<T>(cancelled: Arc<AtomicBool>, work: impl FnOnce() -> T) -> T {
    // The calling thread may have run a sample's code outside of any loader.
    take_request_to_fail();
    let outer = CANCELLED.replace(Some(cancelled));
    let result = work();
    CANCELLED.set(outer);
    result
}

/// On a loader's worker thread, makes a value that lives until the worker ends. On other threads it does nothing.
///
/// Unlike a `thread_local!`, it is dropped before the system takes the thread down, so its `Drop` may wait for a lock.
#[doc(hidden)]
pub fn keep<T: 'static>(make: impl FnOnce() -> T) {
    if KEPT.with_borrow(Option::is_some) {
        let value = Box::new(make());
        KEPT.with_borrow_mut(|kept| kept.get_or_insert_default().push(value));
    }
}

/// Runs `work` on each piece, with the help of the loader's other workers if this thread is one. They help before they
/// begin another task, so it suits [`Fill::finish`](crate::Fill::finish), for which a whole batch is waiting.
pub fn share_out<T: Send>(pieces: Vec<T>, work: impl Fn(T) + Sync) {
    CALL_FOR_HELP.with_borrow(|call_for_help| match call_for_help {
        Some(call_for_help) if pieces.len() > 1 => rayon::in_place_scope(|scope| {
            let helpers = pieces.len().min(rayon::current_num_threads()) - 1;
            let work = &work;
            for piece in pieces {
                scope.spawn(move |_| work(piece));
            }
            call_for_help(helpers);
        }),
        _ => pieces.into_iter().for_each(&work),
    });
}

pub(crate) fn run_as_worker(call_for_help: CallForHelp, work: impl FnOnce()) {
    KEPT.set(Some(Vec::new()));
    CALL_FOR_HELP.set(Some(call_for_help));
    work();
    CALL_FOR_HELP.set(None);
    drop(KEPT.take());
}
