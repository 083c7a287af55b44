//! Whether a file still holds what it held when it was opened.
//!
//! Its length and times tell that something has happened to it. Its content then tells a rewrite from a `chmod`
//! or an append and, if it is short, from a `touch`. Inode numbers would not do: mounted buckets make them up anew.

use std::cell::Cell;
use std::fs::{File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher};
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use twox_hash::XxHash3_64;

use crate::failure::Failure;
use crate::portable;

/// Up to this length, all of a file is compared.
const WHOLE_LEN: u64 = 1 << 20;

/// Of a longer file, so many stretches are: the first, the last, and evenly between. Each costs a seek in opening.
const STRETCHES: u64 = 4;
const STRETCH_LEN: u64 = 4096;

/// A look at a file's times costs as much as reading a small record, so a thread does not look again for this long.
/// The times themselves are often hundreds of times as coarse.
const REST: Duration = Duration::from_micros(10);

#[derive(Debug)]
pub(crate) struct Watch {
    pub len: u64,
    pub modified: Option<SystemTime>,
    pub digest: u64,
    /// A hash of the length and the times.
    pub first_stamp: u64,
    /// The stamp with which the content was last found to be the same.
    trusted_stamp: AtomicU64,
    has_failed: AtomicBool,
}

impl Watch {
    pub fn start(file: &File, metadata: &Metadata) -> io::Result<Self> {
        Ok(Self {
            len: metadata.len(),
            modified: metadata.modified().ok(),
            digest: digest(file, metadata.len())?,
            first_stamp: stamp(metadata),
            trusted_stamp: AtomicU64::new(stamp(metadata)),
            has_failed: AtomicBool::new(false),
        })
    }

    /// To be called after a read, since a system sets a file's times before it changes its bytes.
    pub fn confirm_read(&self, file: &File) -> io::Result<()> {
        thread_local!(static LATEST: Cell<Option<(*const Watch, Instant)>> = const { Cell::new(None) });
        let now = Instant::now();
        if LATEST.get().is_some_and(|(watch, when)| std::ptr::eq(watch, self) && now - when < REST) {
            return Ok(());
        }
        self.confirm(file)?;
        LATEST.set(Some((self, now)));
        Ok(())
    }

    pub fn confirm(&self, file: &File) -> io::Result<()> {
        let metadata = file.metadata().map_err(lost)?;
        let stamp = stamp(&metadata);
        if stamp == self.trusted_stamp.load(Ordering::Relaxed) {
            return Ok(());
        }
        if !self.holds_the_same(file, &metadata).map_err(lost)? {
            self.has_failed.store(true, Ordering::Relaxed);
            return Err(changed());
        }
        self.trusted_stamp.store(stamp, Ordering::Relaxed);
        Ok(())
    }

    fn holds_the_same(&self, file: &File, metadata: &Metadata) -> io::Result<bool> {
        // The stretches of a long file would miss a few labels that were corrected in place.
        let may_be_patched =
            self.len > WHOLE_LEN && metadata.len() == self.len && metadata.modified().ok() != self.modified;
        Ok(!may_be_patched && metadata.len() >= self.len && digest(file, self.len)? == self.digest)
    }

    /// Fails if any confirmation has.
    pub fn check(&self) -> io::Result<()> {
        if self.has_failed.load(Ordering::Relaxed) { Err(changed()) } else { Ok(()) }
    }
}

fn changed() -> io::Error {
    Failure::new(ErrorKind::Other, "the file has been replaced or changed since it was opened; open it again").into()
}

/// For a file that was open and can no longer be reached.
pub(crate) fn lost(cause: io::Error) -> io::Error {
    Failure::new(cause.kind(), format!("the file can no longer be read: {cause}")).into()
}

fn stamp(metadata: &Metadata) -> u64 {
    let times = (metadata.modified().ok(), portable::status_changed(metadata));
    BuildHasherDefault::<DefaultHasher>::new().hash_one((metadata.len(), times))
}

fn digest(file: &File, len: u64) -> io::Result<u64> {
    let (stretches, stretch_len) = if len <= WHOLE_LEN { (1, len) } else { (STRETCHES, STRETCH_LEN) };
    let mut hasher = XxHash3_64::with_seed(len);
    let mut buffer = [0; 1 << 14];
    for stretch in 0..stretches {
        let mut offset = (len - stretch_len) * stretch / (STRETCHES - 1);
        let end = offset + stretch_len;
        while offset < end {
            let wanted = buffer.len().min((end - offset) as usize);
            match portable::read_at(file, &mut buffer[..wanted], offset) {
                Ok(0) => break,
                Ok(count) => {
                    hasher.write(&buffer[..count]);
                    offset += count as u64;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(hasher.finish())
}
