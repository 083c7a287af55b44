//! The memory behind a segment, and the limits that it counts against.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::sys::{self, Handle, Mapping};
use crate::{Error, Result};

/// The bytes of memory that this process can use: the machine's, or less in a Linux container.
pub fn memory_limit() -> usize {
    // Not a `OnceLock`, which a fork could leave locked.
    static LIMIT: AtomicUsize = AtomicUsize::new(0);
    if LIMIT.load(Ordering::Relaxed) == 0 {
        LIMIT.store(sys::memory_limit().min(isize::MAX as usize), Ordering::Relaxed);
    }
    LIMIT.load(Ordering::Relaxed)
}

/// One object of the system, mapped into this process.
#[derive(Default)]
pub(crate) struct Region {
    /// An empty region needs no object.
    pub mapping: Option<Mapping>,
    /// Needed only for sending, since a mapping outlives its handle.
    handle: Mutex<Option<Arc<Handle>>>,
    pub capacity: usize,
    pub charge: Option<Charge>,
}

impl Region {
    pub fn create(len: usize) -> Result<Self> {
        match memory_limit() {
            _ if len == 0 => Ok(Self::default()),
            // Reserving more would wake Linux's out-of-memory killer, and give no error.
            limit if len > limit => Err(Error::Limit(format!(
                "{len} bytes are more than the {limit} bytes of memory that this process can use"
            ))),
            _ => Self::map(sys::create(len)?, len, true),
        }
    }

    pub fn map(handle: Handle, len: usize, writable: bool) -> Result<Self> {
        let mapping = Some(Mapping::new(&handle, len, writable)?);
        Ok(Self { mapping, handle: Mutex::new(Some(Arc::new(handle))), capacity: len, charge: None })
    }

    pub fn handle(&self) -> MutexGuard<'_, Option<Arc<Handle>>> {
        self.handle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A region's share of its pool's cap.
pub(crate) struct Charge {
    pub total: Arc<AtomicUsize>,
    pub len: usize,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.fetch_sub(self.len, Ordering::Relaxed);
    }
}
