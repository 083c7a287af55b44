//! Shared memory that any process may claim whenever no process holds it.
#![allow(unsafe_code)]

use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::sys::{self, Handle, Mapping};
use crate::{Error, Result, memory_limit};

/// The count of holders comes first, and the bytes stay aligned to a page.
const HEADER_LEN: usize = 4096;

/// This bit of the count keeps it from ever being 0 again.
const RETIRED: u32 = 1 << 31;

/// The holds that have been passed on and not yet received are counted in these units too.
const ON_ITS_WAY: u32 = 1 << 16;

/// A block that goes round: one process [claims](Self::claim) and fills it, and [passes it on](Self::pass_on) to another,
/// by any means. It can be claimed again once both have dropped their [`Hold`]s. Nobody waits for that.
///
/// A holder that is killed leaves the block taken. Its memory is freed, as that of any segment, when no process maps it.
#[derive(Clone)]
pub struct Circulating(Arc<Mapped>);

struct Mapped {
    mapping: Mapping,
    len: usize,
    /// The process whose page tables have been filled.
    populated_in: AtomicU32,
}

impl Circulating {
    /// A block of zeros, and the handle with which another process can [`open`](Self::open) it.
    pub fn new(len: usize) -> Result<(Self, Handle)> {
        if len > memory_limit() {
            return Err(Error::Limit(format!("{len} bytes are more than the memory that this process can use")));
        }
        let handle = sys::create(HEADER_LEN + len)?;
        Ok((Self::open(&handle, len)?, handle))
    }

    /// Maps a block of this length that another process has made.
    pub fn open(handle: &Handle, len: usize) -> Result<Self> {
        let mapping = Mapping::new(handle, len.saturating_add(HEADER_LEN), true)?;
        Ok(Self(Arc::new(Mapped { mapping, len, populated_in: AtomicU32::new(0) })))
    }

    fn holders(&self) -> &AtomicU32 {
        // SAFETY: the mapping is aligned and lives as long as `self`, and every process uses this word as an atomic only.
        unsafe { AtomicU32::from_ptr(self.0.mapping.start().cast()) }
    }

    /// The only hold on it, or `None` if it is held or retired.
    pub fn claim(&self) -> Option<Hold> {
        let hold = || Hold { block: self.clone(), forks: sys::fork_count(), owner: process::id() };
        let hold = self.holders().compare_exchange(0, 1, Ordering::Acquire, Ordering::Relaxed).is_ok().then(hold)?;
        if self.0.populated_in.swap(hold.owner, Ordering::Relaxed) != hold.owner {
            self.0.mapping.populate();
        }
        Some(hold)
    }

    /// Counts one more holder, who is to call [`receive`](Self::receive). The caller must have a hold.
    ///
    /// It tells whether the block has been retired, so that the receiver may have forgotten it and needs its handle.
    #[must_use]
    pub fn pass_on(&self) -> bool {
        self.holders().fetch_add(ON_ITS_WAY + 1, Ordering::AcqRel) & RETIRED != 0
    }

    /// The hold that a call of [`pass_on`](Self::pass_on) has counted.
    pub fn receive(&self) -> Hold {
        self.holders().fetch_sub(ON_ITS_WAY, Ordering::Acquire);
        Hold { block: self.clone(), forks: sys::fork_count(), owner: process::id() }
    }

    /// Whether a claim would succeed now.
    pub fn is_free(&self) -> bool {
        self.holders().load(Ordering::Relaxed) == 0
    }

    /// Keeps it from being claimed again, so that all processes can forget it. Its holders keep their bytes.
    pub fn retire(&self) {
        self.holders().fetch_or(RETIRED, Ordering::Relaxed);
    }

    /// Whether any process has retired it, and no hold is on its way.
    pub fn is_retired(&self) -> bool {
        self.holders().load(Ordering::Relaxed) & !(ON_ITS_WAY - 1) == RETIRED
    }
}

/// Keeps a [`Circulating`] block from being claimed.
pub struct Hold {
    block: Circulating,
    forks: u64,
    owner: u32,
}

impl Hold {
    /// The bytes, aligned to a page. The pointer is valid while this lives. The holders must not write and read at once.
    pub fn as_ptr(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.block.0.mapping.start().wrapping_add(HEADER_LEN), self.block.0.len)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.forks == sys::fork_count() && self.owner == process::id() {
            self.block.holders().fetch_sub(1, Ordering::Release);
        } else {
            // A fork has copied this hold, and nothing counts the copy.
            self.block.retire();
        }
    }
}

impl std::fmt::Debug for Circulating {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Circulating({} bytes)", self.0.len)
    }
}

impl std::fmt::Debug for Hold {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Hold").field(&self.block).finish()
    }
}
