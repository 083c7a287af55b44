//! One open `.rec` file, and the paths that stand for several.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;

use crate::frame::{self, Fault, HEAD_LEN};
use crate::{Damage, Error, Header, Key, Location, Result, header, portable};

#[derive(Debug)]
pub(crate) struct RecFile {
    pub path: PathBuf,
    /// Where the file starts in the joined stream.
    pub base: u64,
    pub len: u64,
    access: Access,
}

#[derive(Debug)]
enum Access {
    Open(Arc<File>),
    /// Opened for each read, to save a descriptor. The path is absolute.
    Closed(PathBuf),
    Mapped(Mmap),
}

impl RecFile {
    pub fn open(path: &Path) -> Result<Self> {
        // Checked first, because opening a pipe waits for a writer.
        if !fs::metadata(path).map_err(Error::io(path))?.is_file() {
            return Err(Error::io(path)(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")));
        }
        let file = File::open(path).map_err(Error::io(path))?;
        let len = file.metadata().map_err(Error::io(path))?.len();
        Ok(Self { path: path.to_owned(), base: 0, len, access: Access::Open(Arc::new(file)) })
    }

    pub fn release_descriptor(&mut self) -> Result<()> {
        self.access = Access::Closed(std::path::absolute(&self.path).map_err(Error::io(&self.path))?);
        Ok(())
    }

    pub fn map_with(&mut self, map: impl FnOnce(&File) -> io::Result<Mmap>) -> Result<()> {
        let mapped = match &self.access {
            Access::Open(file) if self.len > 0 => map(file),
            Access::Closed(path) if self.len > 0 => File::open(path).and_then(|file| map(&file)),
            _ => return Ok(()),
        };
        self.access = Access::Mapped(mapped.map_err(Error::io(&self.path))?);
        Ok(())
    }

    pub fn location(&self, offset: u64, key: Option<Key>) -> Location {
        Location { path: Some(self.path.clone()), offset, key }
    }

    pub fn at(&self, offset: u64) -> io::Result<At<'_>> {
        Ok(match &self.access {
            Access::Open(file) => At::File(Arc::clone(file), offset),
            Access::Closed(path) => At::File(Arc::new(File::open(path)?), offset),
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

    pub fn will_need(&self, offset: u64, len: usize) {
        if let Ok(At::File(file, _)) = self.at(offset) {
            portable::will_need(&file, offset, len as u64);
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

/// The files that a path stands for: itself, the `.rec` files of a folder, or the matches of a glob, sorted.
pub(crate) fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    let none = |why: &str| Error::io(path)(io::Error::new(io::ErrorKind::NotFound, why));
    let has_extension =
        |file: &Path, wanted: &str| file.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
    let mut files = Vec::new();
    if path.is_dir() {
        for entry in fs::read_dir(path).map_err(Error::io(path))? {
            files.push(entry.map_err(Error::io(path))?.path());
        }
        files.retain(|file| {
            has_extension(file, "rec")
                && !file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        });
        if files.is_empty() {
            return Err(none("the folder holds no .rec file"));
        }
    } else if let Some(pattern) = path.to_str().filter(|text| !path.exists() && text.contains(['*', '?', '['])) {
        for file in glob::glob(pattern).map_err(|error| none(&error.to_string()))? {
            files.push(file.map_err(|error| Error::Io { path: error.path().to_owned(), cause: error.into() })?);
        }
        // `train*` also matches the files that lie beside each `.rec`.
        if files.iter().any(|file| has_extension(file, "rec")) {
            files.retain(|file| has_extension(file, "rec"));
        }
        if files.is_empty() {
            return Err(none("no file matches the pattern"));
        }
    } else {
        files.push(path.to_owned());
    }
    files.sort();
    Ok(files)
}
