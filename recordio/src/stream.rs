use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use storage::{Object, Storage, Stream};

use crate::frame::{self, Fault, MAX_RECORD_LEN};
use crate::{Error, Key, Location, Result};

/// Reads records in order from any [`Read`]. It makes small reads, so give it a buffered one.
///
/// As an iterator it allocates each record; [`read`](Self::read) reuses one buffer. Both end after an error.
#[derive(Debug)]
pub struct StreamReader<R> {
    source: R,
    path: Option<PathBuf>,
    size: Option<u64>,
    offset: u64,
    /// Unknown after a seek.
    count: Option<i64>,
    failed: bool,
    record: Vec<u8>,
}

impl StreamReader<BufReader<File>> {
    /// Opens one file, or a named pipe.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(Error::io(path))?;
        let metadata = file.metadata().map_err(Error::io(path))?;
        let size = metadata.is_file().then_some(metadata.len());
        Ok(Self { path: Some(path.to_owned()), size, ..Self::new(BufReader::with_capacity(1 << 16, file)) })
    }
}

impl StreamReader<BufReader<Stream>> {
    /// As [`open`](StreamReader::open), for a URL too. It notices if the file changes meanwhile.
    pub fn open_in(storage: &Storage, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let stream = storage.stream(path).map_err(Error::io(path))?;
        let size = stream.size();
        Ok(Self { path: Some(storage::shown(path)), size, ..Self::new(BufReader::with_capacity(1 << 16, stream)) })
    }

    /// The [digest](storage::Object::digest) of its file, unless that is a pipe.
    pub fn digest(&self) -> Option<u64> {
        self.source.get_ref().object().map(Object::digest)
    }
}

impl<R: Read + Seek> StreamReader<R> {
    /// Goes on with the record at this offset of the source, even after an error.
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        let at = Location { path: self.path.clone(), offset, key: None, is_from_idx: false };
        self.source.seek(SeekFrom::Start(offset)).map_err(|cause| Fault::Io(cause).at(at))?;
        self.offset = offset;
        self.count = (offset == 0).then_some(0);
        self.failed = false;
        Ok(())
    }
}

impl<R: Read> StreamReader<R> {
    /// Reads from the source's present position, which counts as offset 0.
    pub fn new(source: R) -> Self {
        Self { source, path: None, size: None, offset: 0, count: Some(0), failed: false, record: Vec::new() }
    }

    /// The offset of the next record.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The next record, or `None` at the end. A stream that stops inside a record is an error.
    pub fn read(&mut self) -> Result<Option<&[u8]>> {
        if self.failed {
            return Ok(None);
        }
        let available = self.size.map(|size| size.saturating_sub(self.offset));
        match frame::read(&mut self.source, available, usize::MAX, &mut self.record) {
            Ok(None) => Ok(None),
            Ok(Some(taken)) => {
                self.offset += taken;
                self.count = self.count.map(|count| count + 1);
                Ok(Some(&self.record))
            }
            Err(fault) => {
                self.failed = true;
                Err(fault.at(Location {
                    path: self.path.clone(),
                    offset: self.offset,
                    key: self.count.map(Key::Int),
                    is_from_idx: false,
                }))
            }
        }
    }
}

impl<R: Read> Iterator for StreamReader<R> {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map(|record| record.map(<[u8]>::to_vec)).transpose()
    }
}

/// Writes records to any [`Write`], byte for byte as MXNet does. It makes small writes, so give it a buffered one.
#[derive(Debug)]
pub struct StreamWriter<W> {
    sink: W,
    pub(crate) path: Option<PathBuf>,
    offset: u64,
}

impl<W: Write> StreamWriter<W> {
    /// Writes from the sink's present position, which counts as offset 0.
    pub fn new(sink: W) -> Self {
        Self { sink, path: None, offset: 0 }
    }

    /// The offset of the next record.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Appends a record and returns its offset.
    pub fn write(&mut self, record: &[u8]) -> Result<u64> {
        if record.len() > MAX_RECORD_LEN {
            let len = record.len();
            return Err(Error::Invalid(format!("a record of {len} bytes is over the limit of {MAX_RECORD_LEN}")));
        }
        let offset = self.offset;
        self.offset += frame::write(&mut self.sink, record).map_err(|cause| {
            Fault::Io(cause).at(Location { path: self.path.clone(), offset, key: None, is_from_idx: false })
        })?;
        Ok(offset)
    }

    pub(crate) fn sink(&mut self) -> &mut W {
        &mut self.sink
    }

    /// Gives the sink back, without flushing it.
    pub fn into_inner(self) -> W {
        self.sink
    }
}
