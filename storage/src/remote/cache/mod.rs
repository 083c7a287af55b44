//! Fetched bytes on disk, as docs/formats.md describes them.
//!
//! Each page has a checksum, and all writers of a page write the same. So reading and writing need no lock, and a kill
//! or a full disk can only leave pages that count as missing.

mod room;
mod users;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use twox_hash::XxHash3_64;

use super::version::Version;
use crate::failure::Failure;
use room::Room;

const PAGE_LEN: u64 = 4096;
const SEGMENT_LEN: u64 = 4 << 20;
const SUM_LEN: u64 = 8;
const SUMS_LEN: u64 = SEGMENT_LEN / PAGE_LEN * SUM_LEN;

/// Pages are written when so many bytes of them have arrived.
const WRITE_LEN: usize = 1 << 18;

pub(super) struct Cache {
    room: Room,
    has_warned: AtomicBool,
}

/// It is never 0, which a hole in the file reads as.
fn checksum(version: &Version, offset: u64, page: &[u8]) -> [u8; 8] {
    XxHash3_64::oneshot_with_seed(version.key ^ offset, page).max(1).to_le_bytes()
}

fn checksums(version: &Version, start: u64, pages: &[u8]) -> Vec<u8> {
    let offsets = (start..).step_by(PAGE_LEN as usize);
    pages.chunks(PAGE_LEN as usize).zip(offsets).flat_map(|(page, offset)| checksum(version, offset, page)).collect()
}

fn whole_pages(version: &Version, range: &Range<u64>) -> Range<u64> {
    range.start - range.start % PAGE_LEN..range.end.next_multiple_of(PAGE_LEN).min(version.size)
}

/// A range, cut where segments end.
fn by_segment(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    (range.start / SEGMENT_LEN..range.end.div_ceil(SEGMENT_LEN))
        .map(move |segment| (segment * SEGMENT_LEN).max(range.start)..((segment + 1) * SEGMENT_LEN).min(range.end))
}

/// Where the checksum and the bytes of a page lie in its segment's file.
fn places(offset: u64) -> (SeekFrom, SeekFrom) {
    let within = offset % SEGMENT_LEN;
    (SeekFrom::Start(within / PAGE_LEN * SUM_LEN), SeekFrom::Start(SUMS_LEN + within))
}

impl Cache {
    pub fn open(folder: &Path, size: u64) -> Result<Self, Failure> {
        let failed =
            |error: io::Error| Failure::new(ErrorKind::Other, format!("the cache {}: {error}", folder.display()));
        Ok(Self { room: Room::open(folder, size).map_err(failed)?, has_warned: AtomicBool::new(false) })
    }

    /// From now on, no loader makes room at the cost of the object.
    pub fn admit(&self, version: &Version) {
        if version.may_be_cached() {
            self.room.protect(version.key);
        } else {
            self.warn("an object has neither an ETag nor a time, so it is not kept");
        }
    }

    /// Gives up the objects that it has admitted.
    pub fn close(&self) {
        self.room.close();
    }

    fn warn(&self, why: impl std::fmt::Display) {
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            log::warn!("the cache {}: {why}; what it lacks is fetched each time", self.room.folder().display());
        }
    }

    pub fn get(&self, version: &Version, range: &Range<u64>) -> Option<Vec<u8>> {
        let pages = whole_pages(version, range);
        let mut bytes = Vec::new();
        for part in by_segment(pages.clone()) {
            let mut file = self.room.existing(version.key, part.start / SEGMENT_LEN).ok()?;
            let (sums_at, bytes_at) = places(part.start);
            let len = part.end - part.start;
            let before = bytes.len();
            let mut sums = vec![0; (len.div_ceil(PAGE_LEN) * SUM_LEN) as usize];
            file.seek(sums_at).and_then(|_| file.read_exact(&mut sums)).ok()?;
            if sums.chunks(SUM_LEN as usize).any(|sum| sum == [0; 8]) {
                return None;
            }
            bytes.resize(before + len as usize, 0);
            file.seek(bytes_at).and_then(|_| file.read_exact(&mut bytes[before..])).ok()?;
            if checksums(version, part.start, &bytes[before..]) != sums {
                return None;
            }
        }
        bytes.truncate((range.end - pages.start) as usize);
        bytes.drain(..(range.start - pages.start) as usize);
        Some(bytes)
    }

    fn put(&self, version: &Version, start: u64, pages: &[u8]) {
        for part in by_segment(start..start + pages.len() as u64) {
            let segment = part.start / SEGMENT_LEN;
            let (sums_at, bytes_at) = places(part.start);
            let bytes = &pages[(part.start - start) as usize..(part.end - start) as usize];
            let write = |mut file: File| {
                file.seek(bytes_at).and_then(|_| file.write_all(bytes))?;
                file.seek(sums_at).and_then(|_| file.write_all(&checksums(version, part.start, bytes)))
            };
            let file_len = SUMS_LEN + SEGMENT_LEN.min(version.size - segment * SEGMENT_LEN);
            if let Err(error) = self.room.existing_or_new(version.key, segment, file_len).and_then(write) {
                self.warn(error);
            }
        }
    }
}

/// Takes the body of a request as it arrives. With no cache it does nothing.
pub(super) struct CacheWriter<'a> {
    cache: Option<&'a Cache>,
    version: &'a Version,
    /// From the first byte that is not written.
    range: Range<u64>,
    waiting: Vec<u8>,
}

impl<'a> CacheWriter<'a> {
    pub fn new(cache: Option<&'a Cache>, version: &'a Version, wanted: &Range<u64>) -> Self {
        let range = if cache.is_some() { whole_pages(version, wanted) } else { wanted.clone() };
        Self { cache, version, range, waiting: Vec::new() }
    }

    /// What to request.
    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    pub fn add(&mut self, bytes: &[u8]) {
        if self.cache.is_some() {
            self.waiting.extend_from_slice(bytes);
            if self.waiting.len() >= WRITE_LEN {
                self.write(self.waiting.len() - self.waiting.len() % PAGE_LEN as usize);
            }
        }
    }

    /// For when all has arrived.
    pub fn flush(&mut self) {
        self.write(self.waiting.len());
    }

    fn write(&mut self, len: usize) {
        if let (Some(cache), 1..) = (self.cache, len) {
            cache.put(self.version, self.range.start, &self.waiting[..len]);
            self.waiting.drain(..len);
            self.range.start += len as u64;
        }
    }
}
