use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::{Error, Result, portable};

/// Whether a file that is already there may be replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overwrite {
    /// An existing file is an error.
    #[default]
    No,
    /// An existing file is replaced once the new one is whole.
    Yes,
}

/// A file that appears whole or not at all.
///
/// It is written under a hidden name beside its final one, and renamed by [`commit`](Self::commit). Dropping it
/// before that removes it, and leaves an older file of that name as it was.
#[derive(Debug)]
pub struct Output {
    file: Option<BufWriter<File>>,
    temporary: TempPath,
    path: PathBuf,
    overwrite: Overwrite,
}

impl Output {
    /// Starts a file that will be called `path`.
    pub fn create(path: impl AsRef<Path>, overwrite: Overwrite) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() {
            return Err(Error::io(path)(io::ErrorKind::IsADirectory.into()));
        }
        if overwrite == Overwrite::No && path.symlink_metadata().is_ok() {
            return Err(Error::Exists(path.to_owned()));
        }
        // `make_in` gives the file ordinary permissions, where `tempfile_in` would make it private.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".recfeed-")
            .suffix(".part")
            .make_in(folder_of(path), |name| File::create_new(name))
            .map(NamedTempFile::into_parts)
            .map_err(Error::io(path))?;
        Ok(Self { file: Some(BufWriter::with_capacity(1 << 18, file)), temporary, path: path.to_owned(), overwrite })
    }

    /// The name that the file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts the data on disk and frees the descriptor and the buffer. Nothing more can be written.
    pub fn close(&mut self) -> Result<()> {
        if let Some(file) = &mut self.file {
            file.flush().and_then(|()| file.get_ref().sync_all()).map_err(Error::io(&self.path))?;
        }
        self.file = None;
        Ok(())
    }

    /// Gives files their names, but only when all of them are on disk.
    pub fn commit(outputs: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut outputs: Vec<Self> = outputs.into_iter().collect();
        outputs.iter_mut().try_for_each(Self::close)?;
        let mut folders = Vec::new();
        for Self { temporary, path, overwrite, .. } in outputs {
            match overwrite {
                Overwrite::Yes => temporary.persist(&path),
                Overwrite::No => temporary.persist_noclobber(&path),
            }
            .map_err(|failure| Error::io(&path)(failure.error))?;
            folders.push(folder_of(&path).to_owned());
        }
        folders.dedup();
        folders.iter().for_each(|folder| portable::sync_folder(folder));
        Ok(())
    }

    fn open_file(&mut self) -> io::Result<&mut BufWriter<File>> {
        self.file.as_mut().ok_or_else(|| io::Error::other("the output is closed"))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.open_file()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.open_file()?.flush()
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether two paths lead to one existing file. A tool checks this before it replaces what may be its input.
pub fn is_same_file(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    a.as_ref().canonicalize().is_ok_and(|a| b.as_ref().canonicalize().is_ok_and(|b| a == b))
}
