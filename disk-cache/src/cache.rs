//! Getting and storing values, through a snapshot that is renewed from time to time.

use std::sync::{Arc, Mutex, Weak};
use std::{fmt, process};

use arc_swap::ArcSwap;

use crate::folder::Folder;
use crate::index::MAX_VALUE_LEN;
use crate::snapshot::{FreeSlot, Refusal, Snapshot};

/// A value may need a level, a segment, and room for each.
const MOST_GROWTHS: usize = 4;

/// A table on disk. Keys must be good hashes of what their values were computed from. Clones share the open files.
#[derive(Clone)]
pub struct DiskCache(Arc<Shared>);

struct Shared {
    folder: Folder,
    limit: Option<u64>,
    snapshot: ArcSwap<Snapshot>,
}

impl DiskCache {
    /// Without a limit in bytes, it takes at most a tenth of the free space, and at most 8 GB, or 1 GB where the folder is memory.
    pub fn open(folder: Folder, limit: Option<u64>) -> Self {
        static OPEN: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());
        // Sharing only saves descriptors, and a fork may have copied the lock as it was held.
        let mut open = OPEN.try_lock().ok();
        let mut others = open.iter().flat_map(|open| open.iter()).filter_map(Weak::upgrade);
        if let Some(same) = others.find(|other| other.folder == folder && other.limit == limit) {
            let cache = Self(same);
            cache.renew();
            return cache;
        }
        drop(others);
        let snapshot = ArcSwap::from_pointee(Snapshot::take(&folder, limit));
        let shared = Arc::new(Shared { folder, limit, snapshot });
        if let Some(open) = &mut open {
            open.retain(|other| other.strong_count() > 0);
            open.push(Arc::downgrade(&shared));
        }
        Self(shared)
    }

    /// Replaces `value` with that of a key. If the key has none, `value` is emptied, and the vacancy can store one.
    pub fn get(&self, key: u64, value: &mut Vec<u8>) -> Result<(), Vacancy<'_>> {
        let mut snapshot = self.0.snapshot.load_full();
        if snapshot.claims_renewal() {
            snapshot = self.renew();
        }
        snapshot.find(key, value).map_err(|free| {
            value.clear();
            Vacancy { cache: self, key, snapshot, free }
        })
    }

    fn renew(&self) -> Arc<Snapshot> {
        let snapshot = Arc::new(Snapshot::take(&self.0.folder, self.0.limit));
        self.0.snapshot.store(Arc::clone(&snapshot));
        snapshot
    }
}

/// The place for a key's value.
pub struct Vacancy<'a> {
    cache: &'a DiskCache,
    key: u64,
    snapshot: Arc<Snapshot>,
    free: Option<FreeSlot>,
}

impl Vacancy<'_> {
    /// Stores the value. Another writer may take its slot, so even then it can be missing later.
    pub fn fill(self, value: &[u8]) -> Result<(), Refusal> {
        let Self { cache, key, snapshot, free } = self;
        if value.len() > MAX_VALUE_LEN {
            return Err(Refusal::Unwritable);
        }
        if snapshot.process == process::id() {
            if let Some(&refusal) = snapshot.refusal(free).get() {
                return Err(refusal);
            }
            if snapshot.store(key, value, free).is_ok() {
                return Ok(());
            }
        }
        // Another thread or process may have made room, so each attempt looks at the folder again.
        for _ in 0..MOST_GROWTHS {
            let snapshot = cache.renew();
            let Err(free) = snapshot.find(key, &mut Vec::new()) else { return Ok(()) };
            if let Some(&refusal) = snapshot.refusal(free).get() {
                return Err(refusal);
            }
            let Err(lack) = snapshot.store(key, value, free) else { return Ok(()) };
            if let Err(refusal) = snapshot.grow(&cache.0.folder, lack, value.len()) {
                return Err(*snapshot.refusal(free).get_or_init(|| refusal));
            }
        }
        Err(*cache.renew().refusal(free).get_or_init(|| Refusal::Unwritable))
    }
}

impl fmt::Debug for DiskCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DiskCache").field("folder", &self.0.folder).field("limit", &self.0.limit).finish()
    }
}

impl fmt::Debug for Vacancy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vacancy").field("key", &self.key).finish_non_exhaustive()
    }
}
