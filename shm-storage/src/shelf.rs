//! Where a pool's regions wait, and how they get back there.

use std::process;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::region::Region;
use crate::sys;

pub(crate) struct Shelf {
    free: Mutex<Vec<Region>>,
    pub bytes: Arc<AtomicUsize>,
    pub cap: usize,
    pub owner: u32,
}

impl Shelf {
    pub fn new(cap: usize) -> Self {
        Self { free: Mutex::default(), bytes: Arc::default(), cap, owner: process::id() }
    }

    pub fn free(&self) -> MutexGuard<'_, Vec<Region>> {
        self.free.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A lease's way back to its pool.
pub(crate) struct Home {
    shelf: Weak<Shelf>,
    forks: u64,
    stays: AtomicBool,
}

impl Home {
    pub fn new(shelf: &Arc<Shelf>) -> Self {
        Self { shelf: Arc::downgrade(shelf), forks: sys::fork_count(), stays: AtomicBool::new(true) }
    }

    pub fn leave(&self) {
        // The `Arc` around a shared lease orders this before the lease's drop.
        self.stays.store(false, Ordering::Relaxed);
    }

    /// After a fork, the other process may still read the region, and in the child the shelf's lock may be held.
    pub fn take_back(&self, region: Region) {
        if region.capacity > 0
            && self.stays.load(Ordering::Relaxed)
            && self.forks == sys::fork_count()
            && let Some(shelf) = self.shelf.upgrade()
            && shelf.owner == process::id()
        {
            shelf.free().push(region);
        }
    }
}
