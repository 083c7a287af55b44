//! The files of a cache as one process has found them, and the room that they leave.

use std::fs::File;
use std::process;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Instant, SystemTime};

use crate::folder::Folder;
use crate::index::{LEVELS, Level};
use crate::names::Name;
use crate::portable;
use crate::segment::{Appender, CHECKSUM_LEN, Segment};

/// A full cache has about so many segments.
const SEGMENTS: u64 = 16;

/// Offsets have 32 bits, and others may append past the end before they notice it.
const MAX_SEGMENT_LEN: u64 = 1 << 31;
const MIN_SEGMENT_LEN: u64 = 1 << 16;

/// This share of the limit is kept for values that several processes append at the same moment.
const SHARE_OF_SLACK: u64 = 32;

/// Why a value was not stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The cache has reached its limit, and all of it has been used lately.
    Full,
    /// The system has refused, or the value has 16 MiB or more.
    Unwritable,
}

/// What a snapshot lacks for storing a value.
#[derive(Clone, Copy)]
pub(crate) enum Lack {
    Slot,
    Space,
    Permission,
}

/// A slot, by the place of its level and its offset there.
pub(crate) type FreeSlot = (usize, u64);

pub(crate) struct Snapshot {
    taken_at: Instant,
    /// The seconds since then for which a thread has set out to renew it.
    claimed_seconds: AtomicU64,
    /// A forked child shares the appender's position, and may find its lock held.
    pub process: u32,
    /// For keys without a free slot, and with one.
    refusals: [OnceLock<Refusal>; 2],
    levels: Vec<Level>,
    segments: Vec<Segment>,
    appender: Mutex<Option<Appender>>,
    segment_len: u64,
    /// The bytes that may still be added.
    room: u64,
}

impl Snapshot {
    pub fn take(folder: &Folder, limit: Option<u64>) -> Self {
        let files = folder.files();
        let can_write = files.is_ok() && !portable::has_limit_on_file_size();
        let mut levels = Vec::new();
        let mut segments = Vec::new();
        let mut taken = 0;
        for (name, metadata) in files.unwrap_or_default() {
            let path = folder.path_of(name);
            match name {
                Name::Index(number) => {
                    taken += Level::full_len(number);
                    let file = File::options().read(true).write(true).open(&path).or_else(|_| File::open(&path));
                    levels.extend(file.map(|file| Level { number, file }));
                }
                Name::Segment(number) => {
                    taken += metadata.len();
                    segments.extend(Segment::open(number, path, &metadata));
                }
            }
        }
        let limit = limit.unwrap_or_else(|| folder.default_limit(taken));
        let appender = segments
            .last()
            .filter(|_| can_write)
            .and_then(|newest| Appender::open(newest.number, &folder.path_of(Name::Segment(newest.number))).ok());
        Self {
            taken_at: Instant::now(),
            claimed_seconds: AtomicU64::new(0),
            process: process::id(),
            refusals: [(); 2].map(|()| if can_write { OnceLock::new() } else { Refusal::Unwritable.into() }),
            levels,
            segments,
            appender: Mutex::new(appender),
            segment_len: (limit / SEGMENTS).clamp(MIN_SEGMENT_LEN, MAX_SEGMENT_LEN),
            room: (limit - limit / SHARE_OF_SLACK).saturating_sub(taken),
        }
    }

    /// Whether this thread should take a new one. That is true once a second, so a process soon notices what another has
    /// made or deleted, even if it was forked while a thread was renewing.
    pub fn claims_renewal(&self) -> bool {
        let seconds = self.taken_at.elapsed().as_secs();
        seconds > self.claimed_seconds.load(Ordering::Relaxed)
            && seconds > self.claimed_seconds.fetch_max(seconds, Ordering::Relaxed)
    }

    /// Reads a key's value, or gives the slot for it: its own if it has one, or else a free one in the smallest level.
    pub fn find(&self, key: u64, value: &mut Vec<u8>) -> Result<(), Option<FreeSlot>> {
        let mut own = None;
        let mut free = None;
        // The largest level holds the most.
        for (place, level) in self.levels.iter().enumerate().rev() {
            let mut first_free = None;
            for (offset, slot) in level.bucket(key) {
                match self.segment(slot.segment) {
                    Some(segment) if slot.may_hold(key) && segment.read(key, slot, value) => return Ok(()),
                    _ if slot.may_hold(key) => own = Some((place, offset)),
                    None => first_free = first_free.or(Some((place, offset))),
                    Some(_) => {}
                }
            }
            free = first_free.or(free);
        }
        Err(own.or(free))
    }

    /// It is set once growing has failed, so that this is not tried for each value.
    pub fn refusal(&self, free: Option<FreeSlot>) -> &OnceLock<Refusal> {
        &self.refusals[usize::from(free.is_some())]
    }

    /// An empty one before the newest has been discarded, though Windows may still list it.
    fn segment(&self, number: u32) -> Option<&Segment> {
        let place = self.segments.binary_search_by_key(&number, |segment| segment.number).ok()?;
        Some(&self.segments[place]).filter(|segment| segment.len > 0 || place + 1 == self.segments.len())
    }

    pub fn store(&self, key: u64, value: &[u8], free: Option<FreeSlot>) -> Result<(), Lack> {
        let (place, offset) = free.ok_or(Lack::Slot)?;
        let newest = self.segments.last().ok_or(Lack::Space)?;
        let mut guard = self.appender.lock().unwrap_or_else(PoisonError::into_inner);
        let appender = guard.as_mut().ok_or(Lack::Space)?;
        let added = appender.end.saturating_sub(newest.len) + (value.len() + CHECKSUM_LEN) as u64;
        if appender.end >= self.segment_len || added > self.room {
            return Err(Lack::Space);
        }
        let slot = appender.append(key, value).map_err(|_| Lack::Permission)?;
        drop(guard);
        self.levels[place].write(offset, slot).map_err(|_| Lack::Permission)
    }

    /// Makes a file, or deletes one, so that a later snapshot no longer has this lack.
    pub fn grow(&self, folder: &Folder, lack: Lack, value_len: usize) -> Result<(), Refusal> {
        let (name, needed) = match lack {
            Lack::Permission => return Err(Refusal::Unwritable),
            Lack::Space => (self.next_segment().map(Name::Segment), (value_len + CHECKSUM_LEN) as u64),
            Lack::Slot => {
                let number = (0..LEVELS).find(|&number| self.levels.iter().all(|level| level.number != number));
                (number.map(Name::Index), number.map_or(0, Level::full_len))
            }
        };
        let changed = match name.filter(|_| needed <= self.room) {
            Some(name) => folder.create(name),
            None => {
                let unused = self.segments.iter().find(|segment| segment.is_long_unused()).ok_or(Refusal::Full)?;
                folder.discard(Name::Segment(unused.number))
            }
        };
        changed.map_err(|_| Refusal::Unwritable)
    }

    /// It is at least the minutes since 1970, so that the slots of a deleted segment stay free.
    fn next_segment(&self) -> Option<u32> {
        let minutes = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 60;
        let after_newest = self.segments.last().map_or(0, |newest| newest.number).checked_add(1)?;
        Some(after_newest.max(minutes as u32))
    }
}
