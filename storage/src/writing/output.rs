use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::publish::{Destination, Overwrite, publish};
use super::{durable, parts};
use crate::address::is_remote;
use crate::error::{Error, Result};
use crate::secrets::shown;

/// A file that appears whole or not at all.
///
/// It is written under a hidden name beside its final one, and renamed by [`commit`](Self::commit). Dropping it
/// before that removes it, and leaves an older file of that name as it was. Hidden files that a killed run left in the
/// folder get a warning. A file that replaces another takes over its permissions.
#[derive(Debug)]
pub struct Output {
    file: Option<BufWriter<File>>,
    path: PathBuf,
    destination: Destination,
    /// A second try at a write or a sync may succeed although the data of the first is lost.
    has_failed: bool,
}

impl Output {
    /// Starts a file that will be called `path`.
    pub fn create(path: impl AsRef<Path>, overwrite: Overwrite) -> Result<Self> {
        if is_remote(path.as_ref()) {
            let shown = shown(path.as_ref());
            return Err(Error::Invalid(format!("{}: URLs are only read; write a local file", shown.display())));
        }
        let path = path.as_ref();
        if path.is_dir() {
            return Err(Error::io(path)(io::ErrorKind::IsADirectory.into()));
        }
        if overwrite == Overwrite::No && path.symlink_metadata().is_ok() {
            return Err(Error::Exists(path.to_owned()));
        }
        let absolute = std::path::absolute(path).map_err(Error::io(path))?;
        let (file, part) = parts::create(&absolute).map_err(Error::io(path))?;
        Ok(Self {
            file: Some(BufWriter::with_capacity(1 << 18, file)),
            path: path.to_owned(),
            destination: Destination { part, path: absolute, overwrite },
            has_failed: false,
        })
    }

    /// The name that the file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts the data on disk and frees the descriptor and the buffer. Nothing more can be written.
    pub fn close(&mut self) -> Result<()> {
        if self.file.is_some() {
            self.attempt(|file| file.flush().and_then(|()| durable::sync(file.get_ref())))
                .map_err(Error::io(&self.path))?;
        }
        // Windows may take its time to lift the lock of a closed file.
        let _ = self.file.take().map(|file| file.get_ref().unlock());
        Ok(())
    }

    /// Gives files their names, but only when all of them are on disk.
    ///
    /// If a name cannot be given, the old files are put back, and the error says where the finished ones are kept.
    /// A process that is killed meanwhile leaves some files missing, but never old ones beside new ones.
    pub fn commit(outputs: impl IntoIterator<Item = Self>) -> Result<()> {
        Self::commit_and_remove(outputs, &[])
    }

    /// As [`commit`](Self::commit), and in the same step removes the files of the old set that have no successor.
    pub fn commit_and_remove(outputs: impl IntoIterator<Item = Self>, obsolete: &[PathBuf]) -> Result<()> {
        let mut outputs: Vec<Self> = outputs.into_iter().collect();
        outputs.iter_mut().try_for_each(Self::close)?;
        publish(outputs.into_iter().map(|output| output.destination).collect(), obsolete)
    }

    /// Makes what is written so far outlast this output, under its hidden name, which it gives.
    pub fn preserve(&mut self) -> Result<&Path> {
        self.flush().map_err(Error::io(&self.path))?;
        self.destination.part.disable_cleanup(true);
        Ok(&self.destination.part)
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut BufWriter<File>) -> io::Result<T>) -> io::Result<T> {
        if self.has_failed {
            return Err(io::Error::other("an earlier write failed"));
        }
        work(self.file.as_mut().ok_or_else(|| io::Error::other("the output is closed"))?)
            .inspect_err(|error| self.has_failed = error.kind() != io::ErrorKind::Interrupted)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(BufWriter::flush)
    }
}

/// Whether two paths lead to one existing file. A tool checks this before it replaces what may be its input.
pub fn is_same_file(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    a.as_ref().canonicalize().is_ok_and(|a| b.as_ref().canonicalize().is_ok_and(|b| a == b))
}
