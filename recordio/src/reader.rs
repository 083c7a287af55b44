use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher};
use std::path::Path;

use storage::{Ahead, Storage};
use twox_hash::XxHash3_64;

use crate::files::RecFile;
use crate::frame::HEAD_LEN;
use crate::index::{self, Index};
use crate::{Error, Header, Key, Location, Result};

/// A gap between two index lines that is wider than this is taken for unlisted records.
const MAX_GUESSED_LEN: u64 = 1 << 20;

/// The same on a server, where a second request costs more than bytes too many.
const MAX_GUESSED_REMOTE_LEN: u64 = 16 << 20;

/// So many headers of local files go into a digest.
const DIGESTED_HEADERS: usize = 1024;

pub(crate) const MEND_IDX: &str =
    "`recfeed index --force` writes the .idx anew, and one that is meant as a subset needs another name";

/// Reads records by index or key, from one file or several.
///
/// It has no position of its own, so any number of threads, and forked children, can use one reader at once.
/// An *index* counts the lines of the `.idx`. Where there is no `.idx`, opening walks over the file, and the keys are
/// 0, 1, 2 and so on, or an InsightFace file's own. Nothing is ever written.
#[derive(Debug)]
pub struct Reader {
    pub(crate) files: Vec<RecFile>,
    pub(crate) index: Index,
    /// The line at which each file starts. It is empty if one index spans them, and then the offsets tell the file.
    pub(crate) first_lines: Vec<usize>,
    pub(crate) has_faces: bool,
    pub(crate) is_from_idx: bool,
    /// Kept only if the index is in another order, and it matters where the next record starts.
    sorted_offsets: Vec<u64>,
    storage: Storage,
}

impl Reader {
    pub(crate) fn new(storage: &Storage, files: Vec<RecFile>, index: Index) -> Self {
        let storage = storage.clone();
        Self {
            files,
            index,
            first_lines: Vec::new(),
            has_faces: false,
            is_from_idx: false,
            sorted_offsets: Vec::new(),
            storage,
        }
    }

    /// Finds where each record should end, so that one request fetches a remote one and an unlisted one shows.
    pub(crate) fn with_extents(mut self) -> Self {
        let needs_extents = self.is_remote() || self.files.iter().any(|file| file.is_wholly_listed);
        if needs_extents && !self.index.offsets().is_sorted() {
            self.sorted_offsets = self.index.offsets().to_vec();
            self.sorted_offsets.sort_unstable();
        }
        self
    }

    /// The storage that it reads through.
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// Whether any file lies on a server.
    pub fn is_remote(&self) -> bool {
        self.files.iter().any(|file| file.object.is_remote())
    }

    /// The number of records that the index lists.
    #[inline]
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Whether the index lists no record.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// The bytes of all files together, when they were opened.
    pub fn size(&self) -> u64 {
        self.files.last().map_or(0, |file| file.base + file.len)
    }

    /// The files, in order. A URL is as messages may [show](storage::shown) it.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// The address of each file as it was given, to find others beside it. A URL may hold a secret.
    pub fn addresses(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.files.iter().map(|file| file.address.0.as_path())
    }

    /// Whether [`images_only`](crate::OpenOptions::images_only) found an InsightFace file, in which the first label is the class.
    pub fn has_faces(&self) -> bool {
        self.has_faces
    }

    /// The keys and offsets.
    #[inline]
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Reads a record, with `buffer` as its room. This usually takes one read, at most one look at the file's times, and no
    /// allocation once the buffer has grown. A [`mapped`](Self::mapped) reader lends the record from the file instead.
    #[inline]
    pub fn read<'a>(&'a self, index: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let (file, offset) = self.place(index)?;
        let gap = self.gap(index, file, offset);
        let record = match file.borrow(offset) {
            Some(record) => record,
            None => file
                .read(offset, likely_len(file, offset, gap), buffer)
                .map_err(|fault| fault.at(self.locate(index, file, offset)))?,
        };
        if file.is_wholly_listed && ((HEAD_LEN + record.len().next_multiple_of(4)) as u64) < gap {
            self.refuse_unlisted_neighbour(index, file, offset, gap)?;
        }
        Ok(record)
    }

    /// A record that is split leaves room in its gap too, so this looks closer.
    #[cold]
    fn refuse_unlisted_neighbour(&self, index: usize, file: &RecFile, offset: u64, gap: u64) -> Result<()> {
        let end = index::end_of_record(file, offset);
        if end.is_ok_and(|end| end - offset < gap && index::end_of_record(file, end).is_ok()) {
            let cause = storage::failure(format!("the .idx leaves out the record after this one; {MEND_IDX}"));
            return Err(Error::RecordIo { at: self.locate(index, file, offset), cause });
        }
        Ok(())
    }

    /// A copy of the record that has this key.
    pub fn get(&self, key: impl Into<Key>) -> Result<Vec<u8>> {
        let key = key.into();
        let index = self.index.find(&key).ok_or(Error::NoSuchKey(key))?;
        Ok(self.read(index, &mut Vec::new())?.to_vec())
    }

    /// The image header of a record, with its labels. The image is not read.
    pub fn header(&self, index: usize) -> Result<Header> {
        let (file, offset) = self.place(index)?;
        file.header(offset).map_err(|fault| fault.at(self.locate(index, file, offset)))
    }

    /// Puts at least `len` bytes from the start of a record into `start`, or all of a shorter one.
    pub fn read_start(&self, index: usize, len: usize, start: &mut Vec<u8>) -> Result<()> {
        let (file, offset) = self.place(index)?;
        file.read_start(offset, len, start).map(drop).map_err(|fault| fault.at(self.locate(index, file, offset)))
    }

    /// File, offset and key of a record, for messages.
    pub fn location(&self, index: usize) -> Result<Location> {
        let (file, offset) = self.place(index)?;
        Ok(self.locate(index, file, offset))
    }

    /// A number that differs if the files are written anew and opened again. For local files it comes from their lengths
    /// and times, so it holds only on this machine.
    pub fn revision(&self) -> u64 {
        let files: Vec<_> = self.files.iter().map(|file| file.object.revision()).collect();
        BuildHasherDefault::<DefaultHasher>::new().hash_one(files)
    }

    /// The [identities](storage::Object::identity) of all files as one.
    pub fn identity(&self) -> Option<u64> {
        let files: Option<Vec<_>> = self.files.iter().map(|file| file.object.identity()).collect();
        Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(files?))
    }

    /// A number that stays the same if the files are copied or touched. It covers the index, the [digest of each
    /// file](storage::Object::digest), and a thousand headers of local files.
    pub fn digest(&self) -> u64 {
        // It is stored in pickles, so it must not depend on the compiler, as the standard library's hashes may.
        let mut hasher = XxHash3_64::new();
        for file in &self.files {
            hasher.write(&file.object.digest().to_le_bytes());
        }
        for (key, offset) in self.index.iter() {
            match key {
                Key::Int(number) => hasher.write(&number.to_le_bytes()),
                Key::Text(text) => hasher.write(text.as_bytes()),
            }
            hasher.write(&offset.to_le_bytes());
        }
        if !self.is_remote() {
            let sampled = (0..self.len()).step_by(self.len() / DIGESTED_HEADERS + 1);
            for header in sampled.filter_map(|index| self.header(index).ok()) {
                hasher.write(&header.pack(&[]));
            }
        }
        hasher.finish()
    }

    /// Which of the [`paths`](Self::paths) holds a record.
    pub fn file_of(&self, index: usize) -> Option<usize> {
        let offset = *self.index.offsets().get(index)?;
        // Where each file has its own index, a stale offset must not lead into the next one.
        Some(match &self.first_lines[..] {
            [] => self.files.partition_point(|file| file.base <= offset) - 1,
            first_lines => first_lines.partition_point(|&line| line <= index) - 1,
        })
    }

    /// Tells the system that a record will be read soon, so that the disk works meanwhile. Does nothing outside Linux.
    pub fn will_need(&self, index: usize) {
        if let Ok((file, offset)) = self.place(index) {
            file.will_need(offset, likely_len(file, offset, self.gap(index, file, offset)));
        }
    }

    /// Adds a remote record to what will be read, so that it can be fetched meanwhile.
    pub fn announce(&self, index: usize, ahead: &mut Ahead) {
        if let Ok((file, offset)) = self.place(index) {
            ahead.add(&file.object, offset..offset + likely_len(file, offset, self.gap(index, file, offset)) as u64);
        }
    }

    #[inline]
    fn place(&self, index: usize) -> Result<(&RecFile, u64)> {
        let Some(&offset) = self.index.offsets().get(index) else {
            return Err(Error::OutOfRange { index, len: self.len() });
        };
        let file = match &self.files[..] {
            [only] => only,
            files => &files[self.file_of(index).unwrap_or(0)],
        };
        Ok((file, offset - file.base))
    }

    fn locate(&self, index: usize, file: &RecFile, offset: u64) -> Location {
        Location { is_from_idx: self.is_from_idx, ..file.location(offset, self.index.key(index)) }
    }

    /// The bytes from a record to the next one in the index, or to the end of the file.
    #[inline]
    fn gap(&self, index: usize, file: &RecFile, offset: u64) -> u64 {
        let start = file.base + offset;
        let next = match &self.sorted_offsets[..] {
            [] => self.index.offsets().get(index + 1),
            sorted => sorted.get(sorted.partition_point(|&other| other <= start)),
        };
        next.map_or(file.len.saturating_sub(offset), |next| next.wrapping_sub(start))
    }
}

/// A record usually fills its gap.
fn likely_len(file: &RecFile, offset: u64, gap: u64) -> usize {
    let widest = if file.object.is_remote() { MAX_GUESSED_REMOTE_LEN } else { MAX_GUESSED_LEN };
    (if gap <= widest { gap } else { 4096 }).min(file.len.saturating_sub(offset)) as usize
}
