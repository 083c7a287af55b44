use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::local::OpenedFile;
use crate::portable;
use crate::remote::RemoteObject;

/// A file or a remote object, as it was when it was opened. It has no position, and its clones share it.
///
/// Reading one whose content has changed since is a [failure](crate::is_failure).
///
/// All files together keep at most a quarter of the process's descriptors open, and the rest are opened for each read.
#[derive(Clone, Debug)]
pub struct Object(Arc<(PathBuf, Backing)>);

#[derive(Debug)]
pub(crate) enum Backing {
    Local(OpenedFile),
    Remote(RemoteObject),
}

impl Object {
    pub(crate) fn new(name: PathBuf, backing: Backing) -> Self {
        Self(Arc::new((name, backing)))
    }

    pub(crate) fn backing(&self) -> &Backing {
        &self.0.1
    }

    /// Its path, as messages may [show](crate::shown) it.
    pub fn name(&self) -> &Path {
        &self.0.0
    }

    /// Its length.
    pub fn size(&self) -> u64 {
        match self.backing() {
            Backing::Local(file) => file.size(),
            Backing::Remote(object) => object.size(),
        }
    }

    /// Whether it lies on a server.
    pub fn is_remote(&self) -> bool {
        matches!(self.backing(), Backing::Remote(_))
    }

    /// A number that differs if the object is written anew and opened again. For a file it holds only on this machine.
    pub fn revision(&self) -> u64 {
        match self.backing() {
            Backing::Local(file) => BuildHasherDefault::<DefaultHasher>::new().hash_one((file.size(), file.modified())),
            Backing::Remote(object) => object.revision(),
        }
    }

    /// A number that differs after any change at all, even one that keeps the length and sets the time back.
    /// It is `None` if a server tells neither an ETag nor a time.
    pub fn identity(&self) -> Option<u64> {
        match self.backing() {
            Backing::Local(file) => Some(file.identity()),
            Backing::Remote(object) => object.identity(),
        }
    }

    /// A number that stays the same if a file is copied, touched or moved to another machine. It covers the length and
    /// the content: all of that up to 1 MiB, and four stretches of a longer file.
    pub fn digest(&self) -> u64 {
        match self.backing() {
            Backing::Local(file) => file.watch.digest,
            Backing::Remote(object) => object.revision(),
        }
    }

    /// A handle, if it is a file.
    pub fn file(&self) -> io::Result<Option<Arc<File>>> {
        match self.backing() {
            Backing::Local(file) => file.handle().map(Some),
            Backing::Remote(_) => Ok(None),
        }
    }

    /// Reads from `offset` on. Reads that go forwards through a remote object get ever larger requests.
    pub fn reader(&self, offset: u64) -> ObjectReader {
        ObjectReader { object: self.clone(), handle: None, offset }
    }

    /// Fills `buffer` from `offset` on.
    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.reader(offset).read_exact(buffer)
    }

    /// As [`read_exact_at`](Self::read_exact_at), for bytes that only save time. It never waits for a server, and tells
    /// whether the bytes were at hand. If not, the megabytes around them are fetched for later, and kept in the cache
    /// or in up to 256 MB of memory.
    pub fn read_if_at_hand(&self, buffer: &mut [u8], offset: u64) -> io::Result<bool> {
        match self.backing() {
            Backing::Local(_) => self.read_exact_at(buffer, offset).map(|()| true),
            Backing::Remote(object) => object.read_if_at_hand(buffer, offset),
        }
    }

    /// Asks Linux to bring a range of a file into memory, without waiting. A file that is not kept open gets no hint.
    pub fn will_need(&self, offset: u64, len: u64) {
        if let Backing::Local(opened) = self.backing()
            && let Some(file) = opened.kept()
        {
            portable::will_need(file, offset, len);
        }
    }

    /// Gives the first [failure](crate::is_failure) of any read so far. It is for code that takes unreadable bytes for
    /// an answer, such as a test for a format.
    pub fn check(&self) -> io::Result<()> {
        match self.backing() {
            Backing::Local(file) => file.watch.check(),
            Backing::Remote(object) => object.check(),
        }
    }
}

/// A position of its own in an [`Object`].
#[derive(Debug)]
pub struct ObjectReader {
    object: Object,
    handle: Option<Arc<File>>,
    offset: u64,
}

impl ObjectReader {
    pub(crate) fn object(&self) -> &Object {
        &self.object
    }
}

impl Read for ObjectReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.object.backing() {
            Backing::Remote(object) => object.read_at(buffer, self.offset)?,
            Backing::Local(file) => {
                let handle = match &mut self.handle {
                    Some(handle) => handle,
                    none => none.insert(file.handle()?),
                };
                let count = portable::read_at(handle, buffer, self.offset);
                file.watch.confirm_read(handle)?;
                count?
            }
        };
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for ObjectReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.offset.checked_add_signed(step),
            SeekFrom::End(step) => self.object.size().checked_add_signed(step),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}
