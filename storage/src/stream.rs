use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::address::is_remote;
use crate::object::ObjectReader;
use crate::store::Storage;

/// A file, a pipe or a remote object that is read in order.
#[derive(Debug)]
pub struct Stream {
    source: Source,
    size: Option<u64>,
}

#[derive(Debug)]
enum Source {
    File(File),
    Remote(ObjectReader),
}

impl Storage {
    /// Opens a path to read it from its start.
    pub fn stream(&self, path: impl AsRef<Path>) -> io::Result<Stream> {
        if is_remote(path.as_ref()) {
            let object = self.open(path)?;
            return Ok(Stream { source: Source::Remote(object.reader(0)), size: Some(object.size()) });
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Stream { source: Source::File(file), size: metadata.is_file().then_some(metadata.len()) })
    }
}

impl Stream {
    /// Its length, unless it is a pipe or a device.
    pub fn size(&self) -> Option<u64> {
        self.size
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.source {
            Source::File(file) => file.read(buffer),
            Source::Remote(object) => object.read(buffer),
        }
    }
}

impl Seek for Stream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.source {
            Source::File(file) => file.seek(to),
            Source::Remote(object) => object.seek(to),
        }
    }
}
