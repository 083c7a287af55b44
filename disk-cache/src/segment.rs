//! A file of values, each followed by its checksum. Values are only ever appended, and a file is only deleted whole.

use std::fs::{File, Metadata};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use twox_hash::XxHash3_64;

use crate::index::Slot;
use crate::portable;

pub(crate) const CHECKSUM_LEN: usize = 8;

/// A read sets the file's time if that is older than this.
const MARK_USE_AFTER: Duration = Duration::from_secs(60 * 60);

/// Longer than any epoch, and than a weekend. Evicting sooner would turn every hit of a large set into a miss.
const LONG_UNUSED: Duration = Duration::from_secs(3 * 24 * 60 * 60);

pub(crate) struct Segment {
    pub number: u32,
    /// As it was when the file was opened.
    pub len: u64,
    idle: Duration,
    needs_mark: AtomicBool,
    path: PathBuf,
    file: File,
}

impl Segment {
    pub fn open(number: u32, path: PathBuf, metadata: &Metadata) -> io::Result<Self> {
        let idle = metadata.modified()?.elapsed().unwrap_or_default();
        let needs_mark = AtomicBool::new(idle > MARK_USE_AFTER);
        Ok(Self { number, len: metadata.len(), idle, needs_mark, file: File::open(&path)?, path })
    }

    pub fn is_long_unused(&self) -> bool {
        self.idle > LONG_UNUSED && self.needs_mark.load(Ordering::Relaxed)
    }

    /// Tells whether the slot leads to this key's value.
    pub fn read(&self, key: u64, slot: Slot, value: &mut Vec<u8>) -> bool {
        value.resize(slot.len + CHECKSUM_LEN, 0);
        let is_whole = portable::read_at(&self.file, value, slot.offset.into()) == value.len();
        let is_sound = is_whole && value[slot.len..] == checksum(key, &value[..slot.len]);
        value.truncate(slot.len);
        if is_sound && self.needs_mark.load(Ordering::Relaxed) && self.needs_mark.swap(false, Ordering::Relaxed) {
            let _ = File::options().write(true).open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        is_sound
    }
}

fn checksum(key: u64, value: &[u8]) -> [u8; CHECKSUM_LEN] {
    XxHash3_64::oneshot_with_seed(key, value).to_le_bytes()
}

/// One process's end of a segment. The system gives each write its own place, whoever else appends.
pub(crate) struct Appender {
    pub number: u32,
    /// Where this process last saw the file end.
    pub end: u64,
    file: File,
    entry: Vec<u8>,
}

impl Appender {
    pub fn open(number: u32, path: &Path) -> io::Result<Self> {
        // Windows tells the position only of a handle that can read.
        let file = File::options().read(true).append(true).open(path)?;
        Ok(Self { number, end: file.metadata()?.len(), file, entry: Vec::new() })
    }

    pub fn append(&mut self, key: u64, value: &[u8]) -> io::Result<Slot> {
        self.entry.clear();
        self.entry.extend_from_slice(value);
        self.entry.extend(checksum(key, value));
        if self.file.write(&self.entry)? < self.entry.len() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.end = self.file.stream_position()?;
        let offset = u32::try_from(self.end.saturating_sub(self.entry.len() as u64)).map_err(io::Error::other)?;
        Ok(Slot::new(key, value.len(), self.number, offset))
    }
}
