#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use super::{ALIGN, heap};

/// The memory of one batch. Whoever owns the value is the only one to use the bytes.
pub(crate) struct Block(Backing);

enum Backing {
    Empty,
    Heap(heap::PooledBytes),
    #[cfg(feature = "process")]
    Shared(shm_storage::RawSegment),
}

#[cfg(feature = "process")]
impl Block {
    pub(super) fn shared(segment: shm_storage::Segment) -> Self {
        Self(Backing::Shared(segment.into_raw()))
    }

    /// A worker process's side of the parent's block.
    ///
    /// # Safety
    ///
    /// The parent must have lent the bytes that will be used, and the block must be dropped before they are given back.
    pub unsafe fn borrowed(segment: shm_storage::RawSegment) -> Self {
        Self(Backing::Shared(segment))
    }

    /// For lending to a worker process, while this side holds the block or part and does not touch it.
    pub fn segment(&self) -> Option<&shm_storage::RawSegment> {
        if let Backing::Shared(segment) = &self.0 { Some(segment) } else { None }
    }
}

impl Block {
    pub fn empty() -> Self {
        Self(Backing::Empty)
    }

    pub(super) fn heap(pooled: heap::PooledBytes) -> Self {
        Self(Backing::Heap(pooled))
    }

    /// Initialised bytes, aligned to [`ALIGN`], that stay valid while the block lives.
    pub(super) fn raw(&self) -> *mut [u8] {
        match &self.0 {
            Backing::Empty => std::ptr::slice_from_raw_parts_mut(std::ptr::without_provenance_mut(ALIGN), 0),
            Backing::Heap(pooled) => pooled.bytes(),
            #[cfg(feature = "process")]
            Backing::Shared(segment) => segment.as_ptr(),
        }
    }

    pub fn len(&self) -> usize {
        self.raw().len()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are valid, and `&mut self` shows that no part and no reader exists.
        unsafe { &mut *self.raw() }
    }

    /// Frees a shared block's descriptor. The block is then freed on drop, and not recycled.
    fn retire(&self) {
        #[cfg(feature = "process")]
        if let Some(segment) = self.segment() {
            segment.close_handle();
        }
    }

    pub fn freeze(self) -> Frozen {
        Frozen(Arc::new(self))
    }
}

/// The memory of a finished batch. It goes back to its loader when the last clone, and the last array in it, is dropped.
#[derive(Clone)]
pub struct Frozen(Arc<Block>);

impl Frozen {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.0.raw().cast()
    }

    /// Borrows no more than is asked for, since other arrays may be lent to foreign code that writes them.
    pub(crate) fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        assert!(offset <= self.len() && len <= self.len() - offset);
        // SAFETY: the range lies in the block, and a frozen block was taken by value, so it has no writer.
        unsafe { std::slice::from_raw_parts(self.start().add(offset), len) }
    }
}

impl std::fmt::Debug for Frozen {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Frozen({} bytes)", self.len())
    }
}

/// The latest batches that were handed out. Older ones that are still held are retired, so that a caller who keeps
/// thousands does not run out of descriptors.
#[derive(Default)]
pub(crate) struct RecentBatches(VecDeque<Weak<Block>>);

impl RecentBatches {
    pub fn add(&mut self, memory: &Frozen, most: usize) {
        self.0.retain(|block| block.strong_count() > 0);
        self.0.push_back(Arc::downgrade(&memory.0));
        let excess = self.0.len().saturating_sub(most);
        self.0.drain(..excess).filter_map(|block| block.upgrade()).for_each(|block| block.retire());
    }
}
