use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::error::check_owner;
use crate::region::{Charge, Region};
use crate::segment::Lease;
use crate::shelf::{Home, Shelf};
use crate::{Error, Result, Segment};

/// Recycles segments, since filling a fresh one costs about ten times as much as filling a used one.
///
/// A segment comes back when its last holder in this process drops it. It does not if it was sent as a [`Segment`] or a
/// [`Frozen`](crate::Frozen), if its handle was closed, or if the process forked meanwhile. Clones share one pool.
#[derive(Clone)]
pub struct Pool(Arc<Shelf>);

impl Pool {
    /// A pool whose segments, in use or waiting, take at most `cap` bytes in this process.
    pub fn new(cap: usize) -> Self {
        Self(Arc::new(Shelf::new(cap)))
    }

    /// The bytes of all its segments that this process still holds.
    pub fn bytes(&self) -> usize {
        self.0.bytes.load(Ordering::Relaxed)
    }

    /// A segment of at least `len` bytes, which may hold old data. At the cap it fails, and never waits.
    pub fn take(&self, len: usize) -> Result<Segment> {
        check_owner(self.0.owner)?;
        let home = Home::new(&self.0);
        let region = if len == 0 { Region::default() } else { self.reuse(len).map_or_else(|| self.create(len), Ok)? };
        let capacity = region.capacity;
        Ok(Segment(Lease::new(region, capacity, Some(home))))
    }

    fn reuse(&self, len: usize) -> Option<Region> {
        let mut free = self.0.free();
        let fitting = free.iter().enumerate().rev().filter(|(_, region)| region.capacity >= len);
        let best = fitting.min_by_key(|(_, region)| region.capacity).map(|(place, _)| place);
        if best.is_none() {
            // They are all too small, and would count against the cap.
            free.clear();
        }
        best.map(|place| free.remove(place))
    }

    fn create(&self, len: usize) -> Result<Region> {
        let Shelf { bytes, cap, .. } = &*self.0;
        bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |used| used.checked_add(len).filter(|total| total <= cap)).map_err(|used| {
            Error::Limit(format!("{len} more bytes of shared memory would pass the pool's cap of {cap} bytes, of which {used} are in use"))
        })?;
        let charge = Some(Charge { total: Arc::clone(bytes), len });
        Region::create(len).map(|mut region| {
            region.charge = charge;
            region
        })
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pool({} of {} bytes)", self.bytes(), self.0.cap)
    }
}
