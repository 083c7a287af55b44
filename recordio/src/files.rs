//! One open `.rec` file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use memmap2::Mmap;

use crate::frame::{self, Fault, HEAD_LEN};
use crate::opened::OpenedFile;
use crate::{Damage, Error, Header, Key, Location, Result, header, portable};

#[derive(Debug)]
pub(crate) struct RecFile {
    pub path: PathBuf,
    /// Where the file starts in the joined stream.
    pub base: u64,
    pub len: u64,
    pub modified: Option<SystemTime>,
    access: Access,
}

#[derive(Debug)]
enum Access {
    Read(OpenedFile),
    Mapped(Mmap),
}

impl RecFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = OpenedFile::open(path).map_err(Error::io(path))?;
        Ok(Self {
            path: path.to_owned(),
            base: 0,
            len: file.size(),
            modified: file.modified(),
            access: Access::Read(file),
        })
    }

    pub fn map_with(&mut self, map: impl FnOnce(&File) -> io::Result<Mmap>) -> Result<()> {
        if let (Access::Read(file), 1..) = (&self.access, self.len) {
            self.access = Access::Mapped(file.handle().and_then(|file| map(&file)).map_err(Error::io(&self.path))?);
        }
        Ok(())
    }

    pub fn location(&self, offset: u64, key: Option<Key>) -> Location {
        Location { path: Some(self.path.clone()), offset, key, is_from_idx: false }
    }

    pub fn at(&self, offset: u64) -> io::Result<At<'_>> {
        Ok(match &self.access {
            Access::Read(file) => At::File(file.handle()?, offset),
            Access::Mapped(map) => At::Memory(tail(map, offset)),
        })
    }

    /// The record at `offset`, if the file is mapped and the record is in one piece.
    #[inline]
    pub fn borrow(&self, offset: u64) -> Option<&[u8]> {
        let Access::Mapped(map) = &self.access else { return None };
        let bytes = tail(map, offset);
        frame::unsplit_len(bytes).map(|len| &bytes[HEAD_LEN..][..len])
    }

    /// Reads the record at `offset`, with one system call if it takes no more than `likely_len` bytes of the file.
    pub fn read<'a>(&self, offset: u64, likely_len: usize, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], Fault> {
        if buffer.len() < likely_len {
            buffer.reserve_exact(likely_len - buffer.len());
            buffer.resize(likely_len, 0);
        }
        let filled = frame::fill(&mut self.at(offset)?, &mut buffer[..likely_len])?;
        if let Some(len) = frame::unsplit_len(&buffer[..filled]) {
            return Ok(&buffer[HEAD_LEN..][..len]);
        }
        self.read_start(offset, usize::MAX, buffer)?;
        Ok(buffer)
    }

    /// Joins at least `wanted` bytes of the record at `offset`, or all if it is shorter.
    fn read_start(&self, offset: u64, wanted: usize, record: &mut Vec<u8>) -> Result<u64, Fault> {
        let mut source = io::BufReader::with_capacity(128, self.at(offset)?);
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

    /// A file that is not kept open gets no hint, since the caller would have to wait for it to open.
    pub fn will_need(&self, offset: u64, len: usize) {
        if let Access::Read(opened) = &self.access
            && let Some(file) = opened.kept()
        {
            portable::will_need(file, offset, len as u64);
        }
    }
}

#[inline]
fn tail(bytes: &[u8], offset: u64) -> &[u8] {
    usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).unwrap_or_default()
}

/// A place in a file, read without moving anything that is shared.
pub(crate) enum At<'a> {
    File(Arc<File>, u64),
    Memory(&'a [u8]),
}

impl Read for At<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file, offset) => {
                portable::read_at(file, buffer, *offset).inspect(|&count| *offset += count as u64)
            }
            Self::Memory(bytes) => bytes.read(buffer),
        }
    }
}
