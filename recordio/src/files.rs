//! One open `.rec` file.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use storage::{Object, ObjectReader, Storage};

use crate::frame::{self, Fault, HEAD_LEN};
use crate::{Damage, Error, Header, Key, Location, Result, header};

#[derive(Debug)]
pub(crate) struct RecFile {
    /// As messages may show it.
    pub path: PathBuf,
    /// As it was given, from which the files beside it are found.
    pub address: Address,
    /// Where the file starts in the joined stream.
    pub base: u64,
    pub len: u64,
    pub object: Object,
    /// Whether the reader takes its `.idx` for a list of all its records, with no walk to prove it.
    pub is_wholly_listed: bool,
    map: Option<Mmap>,
}

/// A path that may hold a secret.
#[derive(Clone)]
pub(crate) struct Address(pub PathBuf);

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        storage::shown(&self.0).fmt(f)
    }
}

impl RecFile {
    pub fn open(storage: &Storage, path: &Path) -> Result<Self> {
        let object = storage.open(path).map_err(Error::io(path))?;
        let address = Address(path.to_owned());
        Ok(Self {
            path: object.name().to_owned(),
            address,
            base: 0,
            len: object.size(),
            object,
            is_wholly_listed: false,
            map: None,
        })
    }

    /// The `.idx` beside it, if there is one.
    pub fn idx(&self, storage: &Storage) -> Result<Option<Object>> {
        for idx in ["idx", "IDX"].map(|extension| storage::beside(&self.address.0, extension)) {
            if idx != self.address.0
                && let Some(object) = storage.open_if_there(&idx).map_err(Error::io(&idx))?
            {
                return Ok(Some(object));
            }
        }
        Ok(None)
    }

    pub fn map_with(&mut self, map: impl FnOnce(&File) -> io::Result<Mmap>) -> Result<()> {
        if self.len > 0
            && self.map.is_none()
            && let Some(file) = self.object.file().map_err(Error::io(&self.path))?
        {
            self.map = Some(map(&file).map_err(Error::io(&self.path))?);
        }
        Ok(())
    }

    pub fn location(&self, offset: u64, key: Option<Key>) -> Location {
        Location { path: Some(self.path.clone()), offset, key, is_from_idx: false }
    }

    pub fn at(&self, offset: u64) -> At<'_> {
        match &self.map {
            Some(map) => At::Memory(tail(map, offset)),
            None => At::Object(self.object.reader(offset)),
        }
    }

    /// The record at `offset`, if the file is mapped and the record is in one piece.
    #[inline]
    pub fn borrow(&self, offset: u64) -> Option<&[u8]> {
        let bytes = tail(self.map.as_ref()?, offset);
        frame::unsplit_len(bytes).map(|len| &bytes[HEAD_LEN..][..len])
    }

    /// Reads the record at `offset`, with one system call if it takes no more than `likely_len` bytes of the file.
    pub fn read<'a>(&self, offset: u64, likely_len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], Fault> {
        if buffer.len() < likely_len {
            buffer.reserve_exact(likely_len - buffer.len());
            buffer.resize(likely_len, 0);
        }
        let filled = frame::fill(&mut self.at(offset), &mut buffer[..likely_len])?;
        if let Some(len) = frame::unsplit_len(&buffer[..filled]) {
            return Ok(&buffer[HEAD_LEN..][..len]);
        }
        self.read_start(offset, usize::MAX, buffer)?;
        Ok(buffer)
    }

    /// Joins at least `wanted` bytes of the record at `offset`, or all if it is shorter.
    pub fn read_start(&self, offset: u64, wanted: usize, record: &mut Vec<u8>) -> Result<u64, Fault> {
        let mut source = io::BufReader::with_capacity(128, self.at(offset));
        Ok(frame::read(&mut source, Some(self.len.saturating_sub(offset)), wanted, record)?.ok_or(Damage::Cut)?)
    }

    pub fn header(&self, offset: u64) -> Result<Header, Fault> {
        let mut start = Vec::new();
        self.read_start(offset, header::FIXED_LEN + 64, &mut start)?;
        let needed = Header::stored_len(&start);
        if needed > start.len() as u64 {
            self.read_start(offset, usize::try_from(needed).unwrap_or(usize::MAX), &mut start)?;
        }
        Ok(Header::unpack(&start)?.0)
    }

    pub fn will_need(&self, offset: u64, len: usize) {
        if self.map.is_none() {
            self.object.will_need(offset, len as u64);
        }
    }
}

#[inline]
fn tail(bytes: &[u8], offset: u64) -> &[u8] {
    usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).unwrap_or_default()
}

/// A place in a file, read without moving anything that is shared.
pub(crate) enum At<'a> {
    Object(ObjectReader),
    Memory(&'a [u8]),
}

impl Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Object(reader) => reader.read(buffer),
            Self::Memory(bytes) => bytes.read(buffer),
        }
    }
}
