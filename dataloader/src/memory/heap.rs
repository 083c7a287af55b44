//! Recycled heap memory. Fresh pages cost more than decoding the image that goes into them.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::ALIGN;
use crate::{Error, Result};

/// What a new block must leave of the address space. Small allocations abort when they fail.
const HEADROOM: usize = 64 << 20;

fn has_headroom() -> bool {
    let mut probe = Vec::<u8>::new();
    let fits = probe.try_reserve_exact(HEADROOM).is_ok();
    std::hint::black_box(&probe);
    fits
}

struct Allocation {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: an allocation is plain bytes with one owner, and offers only a raw pointer to them.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    fn new(len: usize) -> Option<Self> {
        // Aligned by hand: asking the allocator for it would zero every page now, on the consumer's thread.
        let layout = Layout::from_size_align(len.checked_add(ALIGN)?, 1).ok()?;
        // SAFETY: the size is not zero.
        let allocation = Self { start: NonNull::new(unsafe { alloc_zeroed(layout) })?, layout };
        allocation.prefer_huge_pages();
        Some(allocation)
    }

    /// One image spans over a hundred small pages, and each costs a fault at first and a look-up ever after.
    #[cfg(target_os = "linux")]
    fn prefer_huge_pages(&self) {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = self.start.addr().get().wrapping_neg() % HUGE_PAGE;
        let len = self.layout.size().saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            // SAFETY: the range lies within the allocation, and this advice changes no byte. It may be refused.
            let _ = unsafe {
                rustix::mm::madvise(self.start.as_ptr().add(skipped).cast(), len, rustix::mm::Advice::LinuxHugepage)
            };
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn prefer_huge_pages(&self) {}

    fn len(&self) -> usize {
        self.layout.size() - ALIGN
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `start` came from the global allocator with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) }
    }
}

pub(crate) struct HeapPool {
    free: Mutex<Vec<Allocation>>,
    spare: usize,
}

impl HeapPool {
    pub fn new(spare: usize) -> Self {
        Self { free: Mutex::default(), spare }
    }

    pub fn take(self: &Arc<Self>, len: usize) -> Result<PooledBytes> {
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let fitting = free.iter().rposition(|allocation| allocation.len() >= len).map(|place| free.remove(place));
        if fitting.is_none() {
            // Batches have grown, so the smaller blocks will not be needed again.
            free.clear();
        }
        drop(free);
        let allocation = fitting.or_else(|| Allocation::new(len).filter(|_| has_headroom()));
        let allocation =
            allocation.ok_or_else(|| Error::Memory(format!("the system has no {len} bytes for a batch")))?;
        Ok(PooledBytes { allocation: Some(allocation), pool: Arc::downgrade(self) })
    }
}

/// An allocation that goes back to its pool when it is dropped.
pub(crate) struct PooledBytes {
    allocation: Option<Allocation>,
    pool: Weak<HeapPool>,
}

impl PooledBytes {
    /// Initialised bytes, aligned to [`ALIGN`], that stay valid while this lives.
    pub fn bytes(&self) -> *mut [u8] {
        let allocation = self.allocation.as_ref().expect("taken only on drop");
        let start = allocation.start.as_ptr();
        std::ptr::slice_from_raw_parts_mut(start.wrapping_add(start.addr().wrapping_neg() % ALIGN), allocation.len())
    }
}

impl Drop for PooledBytes {
    fn drop(&mut self) {
        // Never waits: in a forked child, the lock may be held by a thread that no longer exists.
        if let Some(pool) = self.pool.upgrade()
            && let Ok(mut free) = pool.free.try_lock()
            && free.len() < pool.spare
        {
            free.extend(self.allocation.take());
        }
    }
}
