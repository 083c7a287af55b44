//! The latest decoded pieces of a column, within a budget of bytes.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, TryLockError};

pub(crate) struct Kept<T> {
    /// One for each piece. It is locked while its piece is decoded, so only one thread does that.
    slots: Vec<Mutex<Option<Arc<T>>>>,
    budget: u64,
    ledger: Mutex<Ledger>,
    has_room: Condvar,
}

#[derive(Default)]
struct Ledger {
    /// The kept pieces with their bytes, oldest first.
    queue: VecDeque<(usize, u64)>,
    kept_bytes: u64,
    decoding_bytes: u64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T> Kept<T> {
    pub fn new(pieces: usize, budget: u64) -> Self {
        let slots = std::iter::repeat_with(Mutex::default).take(pieces).collect();
        Self { slots, budget, ledger: Mutex::default(), has_room: Condvar::new() }
    }

    /// Whether a piece is kept, or is being decoded.
    pub fn has(&self, piece: usize) -> bool {
        self.slots[piece]
            .try_lock()
            .map_or_else(|error| matches!(error, TryLockError::WouldBlock), |slot| slot.is_some())
    }

    /// `decode` takes about `cost` bytes. It gives the piece, and the bytes that it holds if it is worth keeping.
    pub fn get(
        &self,
        piece: usize,
        cost: u64,
        decode: impl FnOnce() -> io::Result<(T, Option<u64>)>,
    ) -> io::Result<Arc<T>> {
        let mut slot = lock(&self.slots[piece]);
        if let Some(kept) = &*slot {
            return Ok(Arc::clone(kept));
        }
        // Many threads must not each decode a huge piece at once.
        let is_full = |ledger: &mut Ledger| ledger.decoding_bytes > 0 && ledger.decoding_bytes + cost > self.budget;
        self.has_room.wait_while(lock(&self.ledger), is_full).unwrap_or_else(PoisonError::into_inner).decoding_bytes +=
            cost;
        let decoded = decode();
        lock(&self.ledger).decoding_bytes -= cost;
        self.has_room.notify_all();

        let (value, bytes) = decoded?;
        let value = Arc::new(value);
        if let Some(bytes) = bytes {
            *slot = Some(Arc::clone(&value));
            drop(slot);
            self.make_room_for(piece, bytes);
        }
        Ok(value)
    }

    fn make_room_for(&self, piece: usize, bytes: u64) {
        let mut oldest = Vec::new();
        let mut ledger = lock(&self.ledger);
        ledger.kept_bytes += bytes;
        while ledger.kept_bytes > self.budget
            && let Some((old, old_bytes)) = ledger.queue.pop_front()
        {
            ledger.kept_bytes -= old_bytes;
            oldest.push(old);
        }
        ledger.queue.push_back((piece, bytes));
        drop(ledger);
        oldest.into_iter().for_each(|old| *lock(&self.slots[old]) = None);
    }
}
