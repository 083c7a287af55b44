//! Checkpoints that were learned in this run. When full it admits no more: every epoch visits every image once, so
//! evicting would turn each hit into a miss.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

const SHARDS: usize = 64;

/// A slot in a table that may be half empty, and the allocator's share.
const ENTRY_OVERHEAD: usize = 96;

/// By index: the content's hash and the checkpoints.
type Shard = HashMap<usize, (u64, Box<[u8]>)>;

pub(super) struct Cache {
    shards: [Mutex<Shard>; SHARDS],
    room: AtomicUsize,
}

impl Cache {
    pub fn new(bytes: usize) -> Self {
        Self { shards: std::array::from_fn(|_| Mutex::default()), room: AtomicUsize::new(bytes) }
    }

    fn shard(&self, index: usize) -> MutexGuard<'_, Shard> {
        self.shards[index % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, index: usize, hash: u64, checkpoints: &mut Vec<u8>) -> bool {
        let shard = self.shard(index);
        shard
            .get(&index)
            .filter(|(known, _)| *known == hash)
            .map(|(_, bytes)| bytes[..].clone_into(checkpoints))
            .is_some()
    }

    /// Tells whether there was room.
    pub fn admit(&self, index: usize, hash: u64, checkpoints: &[u8]) -> bool {
        let cost = |checkpoints: &[u8]| checkpoints.len() + ENTRY_OVERHEAD;
        let has_room = self
            .room
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(cost(checkpoints)))
            .is_ok();
        if has_room && let Some((_, replaced)) = self.shard(index).insert(index, (hash, checkpoints.into())) {
            self.room.fetch_add(cost(&replaced), Ordering::Relaxed);
        }
        has_room
    }
}
