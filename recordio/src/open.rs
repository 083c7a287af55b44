//! From paths to a reader.

use std::path::{Path, PathBuf};

use crate::files::RecFile;
use crate::index::{self, Index, KeyBy, index_path};
use crate::{Error, Reader, Result, foreign, paths};

impl Reader {
    /// Opens a file, a folder or a glob, each file with the `.idx` beside it if there is one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().open([path])
    }

    /// Other ways to open.
    pub fn options() -> OpenOptions {
        OpenOptions::default()
    }

    /// Adds a reader of one file.
    fn append(&mut self, Self { mut files, index, has_faces, is_from_idx, .. }: Self) {
        files[0].base = self.size();
        self.first_lines.push(self.len());
        self.index.append(index, files[0].base);
        self.files.append(&mut files);
        self.has_faces |= has_faces;
        self.is_from_idx |= is_from_idx;
    }

    /// Looks at the last record that the index lists. That shows an index of an older, shorter or longer file.
    fn read_index(&mut self, idx: &Path, should_list_all: bool) -> Result<()> {
        (self.index, self.is_from_idx) = (Index::read(idx)?, true);
        let last = self.index.offsets().iter().copied().max();
        let file = &self.files[self.files.partition_point(|file| file.base <= last.unwrap_or(0)) - 1];
        let end = last.map_or(Ok(0), |last| index::end_of_record(file, last - file.base));
        let (idx, rec) = (idx.display(), file.path.display());
        match end {
            Err(_) => log::warn!("{idx} does not fit {rec}: it is stale, or that file is cut; `recfeed verify` tells"),
            Ok(end) if end < file.len && (should_list_all || last.is_none()) => log::warn!(
                "{idx} leaves out the last {} bytes of {rec}, so their records are not read; unless that is meant, \
                 `recfeed index --force` writes it anew",
                file.len - end
            ),
            Ok(_) => {}
        }
        Ok(())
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
    /// It warns, through `log`, of a missing shard and of an `.idx` that does not fit its file. An index of some of the
    /// records gets no warning if it has another name than its file and is [given](Self::index).
    pub fn open(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Reader> {
        let (mut all, mut is_one_named_file) = (Reader::new(Vec::new(), Index::default()), true);
        for given in paths {
            for path in paths::expand(given.as_ref())? {
                is_one_named_file &= all.files.is_empty() && path == given.as_ref();
                all.append(self.open_one(&path, all.len())?);
            }
        }
        if all.files.is_empty() {
            return Err(Error::Invalid("no record file was given".to_owned()));
        }
        if !is_one_named_file {
            paths::warn_of_broken_sets(all.paths());
        }
        let IndexSource::Given(path) = &self.index else { return Ok(all) };
        let mut all = Reader::new(all.files, Index::default());
        let is_the_files_own = matches!(&all.files[..], [only] if crate::is_same_file(index_path(&only.path), path));
        all.read_index(path, is_the_files_own)?;
        Ok(self.select(all))
    }

    fn open_one(&self, path: &Path, records_before: usize) -> Result<Reader> {
        let mut reader = Reader::new(vec![RecFile::open(path)?], Index::default());
        let beside = [index_path(path), path.with_extension("IDX")].into_iter().find(|idx| idx != path && idx.exists());
        // With an index, the other records of a `.rec` can be read whatever its start looks like.
        let has_index = beside.is_some() || matches!(self.index, IndexSource::Given(_));
        if !has_index || !paths::is_rec(path) {
            foreign::refuse(&reader.files[0])?;
        }
        match (&self.index, beside) {
            (IndexSource::Given(_), _) => return Ok(reader),
            (IndexSource::Beside, Some(idx)) => reader.read_index(&idx, true)?,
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
