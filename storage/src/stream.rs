use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::address::is_remote;
use crate::object::{Object, ObjectReader};
use crate::store::Storage;

/// A file, a pipe or a remote object that is read in order.
#[derive(Debug)]
pub struct Stream {
    source: Source,
}

#[derive(Debug)]
enum Source {
    Object(ObjectReader),
    /// Or a device.
    Pipe(File),
}

impl Storage {
    /// Opens a path to read it from its start.
    pub fn stream(&self, path: impl AsRef<Path>) -> io::Result<Stream> {
        let path = path.as_ref();
        let source = if is_remote(path) || path.is_file() {
            Source::Object(self.open(path)?.reader(0))
        } else {
            Source::Pipe(File::open(path)?)
        };
        Ok(Stream { source })
    }
}

impl Stream {
    /// What it reads, unless that is a pipe or a device.
    pub fn object(&self) -> Option<&Object> {
        match &self.source {
            Source::Object(reader) => Some(reader.object()),
            Source::Pipe(_) => None,
        }
    }

    /// Its length, unless it is a pipe or a device.
    pub fn size(&self) -> Option<u64> {
        self.object().map(Object::size)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.source {
            Source::Pipe(file) => file.read(buffer),
            Source::Object(object) => object.read(buffer),
        }
    }
}

impl Seek for Stream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.source {
            Source::Pipe(file) => file.seek(to),
            Source::Object(object) => object.seek(to),
        }
    }
}
