//! A range that someone holds on to, from before it is fetched until it has been read.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};

use super::version::Version;
use crate::failure::Failure;
use crate::waiting::{POLL, should_give_up};

pub(super) struct Want {
    pub version: Arc<Version>,
    pub range: Range<u64>,
    is_claimed: AtomicBool,
    outcome: OnceLock<Result<Vec<u8>, Failure>>,
    waiters: Mutex<()>,
    settled: Condvar,
}

impl Want {
    pub fn new(version: &Arc<Version>, range: Range<u64>) -> Arc<Self> {
        Arc::new(Self {
            version: Arc::clone(version),
            range,
            is_claimed: AtomicBool::new(false),
            outcome: OnceLock::new(),
            waiters: Mutex::new(()),
            settled: Condvar::new(),
        })
    }

    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn is_claimed(&self) -> bool {
        self.is_claimed.load(Ordering::Relaxed)
    }

    /// Whether the caller is the one to settle it.
    pub fn claim(&self) -> bool {
        !self.is_claimed.swap(true, Ordering::Relaxed)
    }

    pub fn settle(&self, outcome: Result<Vec<u8>, Failure>) {
        self.outcome.get_or_init(|| outcome);
        drop(self.waiters.lock());
        self.settled.notify_all();
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome.get(), Some(Err(_)))
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        self.outcome.get()?.as_deref().ok()
    }

    pub fn wait(&self) -> Result<&[u8], Failure> {
        loop {
            if let Some(outcome) = self.outcome.get() {
                return outcome.as_deref().map_err(Failure::clone);
            }
            let waiters = self.waiters.lock().unwrap_or_else(PoisonError::into_inner);
            drop(self.settled.wait_timeout_while(waiters, POLL, |()| self.outcome.get().is_none()));
            if should_give_up() {
                return Err(Failure::interrupted());
            }
        }
    }
}
