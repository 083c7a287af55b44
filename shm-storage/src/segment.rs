//! Segments, and the three ways to hold one.
#![allow(unsafe_code)]

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};

use crate::region::Region;
use crate::shelf::Home;
use crate::sys::{Handle, Mapping};
use crate::{Error, Result};

/// The use of a region's first `len` bytes. When it ends, the region goes back to its pool, or is unmapped.
pub(crate) struct Lease {
    region: Region,
    len: usize,
    home: Option<Home>,
}

impl Lease {
    pub fn new(region: Region, len: usize, home: Option<Home>) -> Self {
        assert!(len <= region.capacity);
        Self { region, len, home }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn bytes(&self) -> *mut [u8] {
        let page_aligned_nothing = std::ptr::without_provenance_mut(4096);
        std::ptr::slice_from_raw_parts_mut(
            self.region.mapping.as_ref().map_or(page_aligned_nothing, Mapping::start),
            self.len,
        )
    }

    /// The handle to send, which an empty lease does not need.
    pub fn handle(&self) -> Result<Option<Arc<Handle>>> {
        match self.region.handle().clone() {
            _ if self.len == 0 => Ok(None),
            None => Err(Error::Invalid("the segment's handle was closed, so it cannot be sent".to_owned())),
            handle => Ok(handle),
        }
    }

    /// Another process may hold the region from now on, so its pool must never hand it out again.
    pub fn leave_pool(&self) {
        if let Some(home) = &self.home {
            home.leave();
        }
    }

    fn close_handle(&self) {
        self.leave_pool();
        *self.region.handle() = None;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(home) = &self.home {
            home.take_back(std::mem::take(&mut self.region));
        }
    }
}

/// Shared memory with one owner, who may write it. It dereferences to its bytes, which are aligned to a page.
pub struct Segment(pub(crate) Lease);

impl Segment {
    /// Reserves `len` bytes of zeros. A full `/dev/shm`, Windows' commit limit and a length over all of the memory are
    /// errors now, and not faults at the first write. Where memory is overcommitted, it can still run out like any other.
    pub fn new(len: usize) -> Result<Self> {
        Region::create(len).map(|region| Self(Lease::new(region, len, None)))
    }

    /// Ends the writing, so that any number of holders can read.
    pub fn freeze(self) -> Frozen {
        Frozen(Arc::new(self.0))
    }

    /// Gives up safe access, so that several processes can write.
    pub fn into_raw(self) -> RawSegment {
        RawSegment(Arc::new(self.0))
    }
}

impl Deref for Segment {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping lives as long as `self`, and no other holder uses it: a segment is moved, never cloned.
        unsafe { &*self.0.bytes() }
    }
}

impl DerefMut for Segment {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and a segment is always mapped writable.
        unsafe { &mut *self.0.bytes() }
    }
}

/// Shared memory that nobody writes any more. Cloning it copies nothing, and a receiver maps it read-only.
#[derive(Clone)]
pub struct Frozen(pub(crate) Arc<Lease>);

impl Frozen {
    /// Frees the descriptor and keeps the memory, for all clones in this process. They can then not be sent or recycled.
    pub fn close_handle(&self) {
        self.0.close_handle();
    }
}

impl Deref for Frozen {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping lives as long as `self`. Its one writer was consumed by `freeze`, and once it has been
        // sent, or a fork has copied it, no pool hands it out again.
        unsafe { &*self.0.bytes() }
    }
}

/// Shared memory that several processes may write, by a protocol of their own. Cloning it copies nothing.
///
/// Sending it does not take it out of its pool, which reuses it when the last clone *in the pool's process* is dropped.
#[derive(Clone)]
pub struct RawSegment(pub(crate) Arc<Lease>);

impl RawSegment {
    /// The bytes, aligned to a page. The pointer is valid while a clone lives.
    ///
    /// To use it is `unsafe`: bytes must not be written while anyone else reads or writes them, and a receiver must stop
    /// before the sender's pool takes the segment back. A message on a channel orders the accesses on its two sides.
    pub fn as_ptr(&self) -> *mut [u8] {
        self.0.bytes()
    }

    /// As [`Frozen::close_handle`].
    pub fn close_handle(&self) {
        self.0.close_handle();
    }

    /// The identity of the memory, which stays the same when a pool recycles it.
    pub fn ticket(&self) -> Ticket {
        Ticket(self.0.region.handle().as_ref().map_or_else(Weak::new, Arc::downgrade))
    }
}

/// Recognises a [`RawSegment`] without holding it, so that a peer who has mapped it is not sent it again.
#[derive(Clone, Debug)]
pub struct Ticket(Weak<Handle>);

impl Ticket {
    /// Whether the segment was freed or its handle closed. It will not come again, so peers should unmap it.
    pub fn is_expired(&self) -> bool {
        self.0.strong_count() == 0
    }

    /// Whether both are of one segment, which has not expired.
    pub fn matches(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0) && !self.is_expired()
    }
}

macro_rules! debug_as_length {
    ($($holder:ident),*) => {$(
        impl fmt::Debug for $holder {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({} bytes)", stringify!($holder), self.0.len)
            }
        }
    )*};
}
debug_as_length!(Segment, Frozen, RawSegment);
