mod fit;
mod keys;
mod parse;
mod scan;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use storage::Storage;

use crate::{Error, Key, Result};
use keys::Keys;

pub(crate) use fit::{Fit, add_keys, add_tail, made_again};
pub(crate) use parse::read as read_lines;
pub(crate) use scan::{end_of_record, scan};

/// The path of the `.idx` that belongs to a `.rec`.
pub fn index_path(rec: impl AsRef<Path>) -> PathBuf {
    storage::beside(rec.as_ref(), "idx")
}

/// Where keys come from when an index is built from the records themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyBy {
    /// 0, 1, 2 and so on, as MXNet's `rec2idx.py` does. Works for any records.
    Position,
    /// The `id` of each image header, which restores the keys that `im2rec` gave.
    HeaderId,
}

/// The keys and offsets of records, in the order of the `.idx` file.
///
/// It takes 8 bytes a record if the keys count up by one, and at most 20 for other integer keys.
#[derive(Debug, Default)]
pub struct Index {
    keys: Keys,
    offsets: Vec<u64>,
}

impl Index {
    /// Reads an `.idx` file. Blank lines, CRLF, a byte order mark, spaces for tabs and further columns are accepted.
    /// If all keys are whole numbers saved as `3.0`, they are integers.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_in(&Storage::default(), path.as_ref())
    }

    pub(crate) fn read_in(storage: &Storage, path: &Path) -> Result<Self> {
        read_lines(storage.stream(path).map_err(Error::io(path))?, &storage::shown(path), &mut Err)
    }

    /// Builds the index of a `.rec` file by walking from record to record, skipping the data of large ones.
    ///
    /// `progress` counts bytes.
    pub fn build(rec: impl AsRef<Path>, key_by: KeyBy, progress: storage::Progress<'_>) -> Result<Self> {
        scan(&crate::files::RecFile::open(&Storage::default(), rec.as_ref())?, key_by, 0, progress)
    }

    /// Writes the lines of an `.idx` file.
    pub fn write_to(&self, mut sink: impl Write) -> io::Result<()> {
        self.iter().try_for_each(|(key, offset)| writeln!(sink, "{key}\t{offset}"))
    }

    /// The number of lines.
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    /// Whether there are no lines.
    pub fn is_empty(&self) -> bool {
        self.offsets.is_empty()
    }

    /// The key of a line.
    pub fn key(&self, index: usize) -> Option<Key> {
        (index < self.len()).then(|| self.keys.get(index))
    }

    /// The offsets of all lines. With several files, they count through the files as if those were joined.
    #[inline]
    pub fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    /// The line that has this key; the last, if several do. The first call may build a table of 4 bytes a key.
    #[inline]
    pub fn find(&self, key: impl Into<Key>) -> Option<usize> {
        let key = key.into();
        self.keys.find(&key).or_else(|| self.keys.find(&parse::as_integer(&key)?))
    }

    /// Key and offset of each line.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Key, u64)> + DoubleEndedIterator {
        self.offsets.iter().enumerate().map(|(index, &offset)| (self.keys.get(index), offset))
    }

    #[inline]
    pub(crate) fn push(&mut self, key: Key, offset: u64) {
        self.keys.push(key);
        self.offsets.push(offset);
    }

    pub(crate) fn filtered(&self, keep: impl Fn(&Key) -> bool) -> Self {
        let mut kept = Self::default();
        self.iter().filter(|(key, _)| keep(key)).for_each(|(key, offset)| kept.push(key, offset));
        kept
    }

    fn sorted_by_offset(self) -> Self {
        let mut lines: Vec<_> = self.iter().collect();
        lines.sort_unstable_by_key(|&(_, offset)| offset);
        let mut sorted = Self::default();
        lines.into_iter().for_each(|(key, offset)| sorted.push(key, offset));
        sorted
    }

    /// Adds the lines of a file that starts at `base` in the joined stream.
    pub(crate) fn append(&mut self, other: Self, base: u64) {
        if self.is_empty() && base == 0 {
            *self = other;
        } else {
            other.iter().for_each(|(key, offset)| self.push(key, base + offset));
        }
    }
}
