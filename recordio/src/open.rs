//! From paths to a reader.

use std::path::{Path, PathBuf};

use crate::files::{self, RecFile};
use crate::index::{self, Index, KeyBy, index_path};
use crate::{Error, Reader, Result};

/// Files past this number are opened for each read, so that thousands of shards fit any descriptor limit.
const MAX_OPEN_FILES: usize = 64;

impl Reader {
    /// Opens a file, a folder or a glob, each file with the `.idx` beside it if there is one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().open([path])
    }

    /// Other ways to open.
    pub fn options() -> OpenOptions {
        OpenOptions::default()
    }
}

/// How to open a [`Reader`].
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    index: IndexSource,
    images_only: bool,
}

#[derive(Clone, Debug, Default)]
enum IndexSource {
    #[default]
    Beside,
    Given(PathBuf),
    Ignored,
}

impl OpenOptions {
    /// Uses this `.idx` and not the ones beside the files. Its offsets count through all files, as if they were joined.
    pub fn index(mut self, path: impl Into<PathBuf>) -> Self {
        self.index = IndexSource::Given(path.into());
        self
    }

    /// Reads no `.idx`, and walks over the records instead.
    pub fn ignore_index(mut self) -> Self {
        self.index = IndexSource::Ignored;
        self
    }

    /// Leaves out the records of an InsightFace file that are not images. Other files are not affected.
    /// See [`Faces`](crate::Faces).
    pub fn images_only(mut self) -> Self {
        self.images_only = true;
        self
    }

    /// Opens files, folders and globs as one set of records, in the order given.
    ///
    /// A folder stands for its `.rec` files and a glob for its matches, sorted by name. Finding nothing is an error.
    pub fn open(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Reader> {
        let mut all = Reader::new(Vec::new(), Index::default());
        for path in paths {
            for path in files::expand(path.as_ref())? {
                let Reader { mut files, index, has_faces } = self.open_one(&path, all.len())?;
                files[0].base = all.size();
                if all.files.len() >= MAX_OPEN_FILES {
                    files[0].release_descriptor()?;
                }
                all.index.append(index, files[0].base);
                all.files.append(&mut files);
                all.has_faces |= has_faces;
            }
        }
        if all.files.is_empty() {
            return Err(Error::Invalid("no record file was given".to_owned()));
        }
        if let IndexSource::Given(path) = &self.index {
            all.index = Index::read(path)?;
            return Ok(self.select(all));
        }
        Ok(all)
    }

    fn open_one(&self, path: &Path, records_before: usize) -> Result<Reader> {
        let (mut reader, beside) = (Reader::new(vec![RecFile::open(path)?], Index::default()), index_path(path));
        match self.index {
            IndexSource::Given(_) => return Ok(reader),
            IndexSource::Beside if beside != path && beside.exists() => reader.index = Index::read(beside)?,
            _ => {
                reader.index = index::scan(&reader.files[0], KeyBy::Position, records_before, &mut |_| true)?;
                reader.restore_face_keys();
            }
        }
        Ok(self.select(reader))
    }

    fn select(&self, reader: Reader) -> Reader {
        if self.images_only { reader.into_images() } else { reader }
    }
}
