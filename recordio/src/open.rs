//! From paths to a reader.

use std::path::{Path, PathBuf};

use storage::Storage;

use crate::files::RecFile;
use crate::index::{self, Index, KeyBy, index_path};
use crate::{Error, Reader, Result, foreign, sets};

const QUICKLY_FETCHED: u64 = 100_000_000;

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
    fn take_index(&mut self, index: Index, idx: &Path, should_list_all: bool) -> Result<()> {
        (self.index, self.is_from_idx) = (index, true);
        let last = self.index.offsets().iter().copied().max();
        let file = &self.files[self.files.partition_point(|file| file.base <= last.unwrap_or(0)) - 1];
        let end = last.map_or(Ok(0), |last| index::end_of_record(file, last - file.base));
        file.object.check().map_err(Error::io(&file.path))?;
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
    storage: Storage,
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

    /// Reads URLs through this storage, with its cache and its connections.
    pub fn storage(mut self, storage: Storage) -> Self {
        self.storage = storage;
        self
    }

    /// Opens files, folders and globs as one set of records, in the order given.
    ///
    /// A folder stands for its `.rec` files and a glob for its matches, sorted by name. Braces expand as in a shell.
    /// Finding nothing is an error.
    /// It warns, through `log`, of a missing shard and of an `.idx` that does not fit its file. An index of some of the
    /// records gets no warning if it has another name than its file and is [given](Self::index).
    pub fn open(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Reader> {
        let given: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
        let mut files = Vec::new();
        for path in &given {
            files.extend(self.storage.expand(path, &["rec"]).map_err(Error::io(path))?);
        }
        if files.is_empty() {
            return Err(Error::Invalid("no record file was given".to_owned()));
        }
        let mut all = Reader::new(&self.storage, Vec::new(), Index::default());
        for one in storage::for_each_path(&files, |path| self.open_one(path))? {
            let needs_walk = !one.is_from_idx && !matches!(self.index, IndexSource::Given(_));
            all.append(if needs_walk { self.walk(one, all.len())? } else { one });
        }
        if files.len() > 1 || files != given {
            sets::warn_of_broken_sets(&self.storage, all.paths());
        }
        if let IndexSource::Given(path) = &self.index {
            let shown = storage::shown(path);
            let is_own =
                |only: &RecFile| index_path(&only.path) == shown || crate::is_same_file(index_path(&only.path), path);
            let is_the_files_own = matches!(&all.files[..], [only] if is_own(only));
            all = Reader::new(&self.storage, all.files, Index::default());
            all.take_index(Index::read_in(&self.storage, path)?, &shown, is_the_files_own)?;
            all = self.select(all)?;
        }
        Ok(all.with_extents())
    }

    /// It has its index only if one lies beside it.
    fn open_one(&self, path: &Path) -> Result<Reader> {
        let mut reader = Reader::new(&self.storage, vec![RecFile::open(&self.storage, path)?], Index::default());
        let is_given = matches!(self.index, IndexSource::Given(_));
        let beside = if is_given { None } else { reader.files[0].idx(&self.storage)? };
        // With an index, the other records of a `.rec` can be read whatever its start looks like.
        if !(is_given || beside.is_some()) || !storage::has_extension(path, "rec") {
            foreign::refuse(&reader.files[0])?;
        }
        let (IndexSource::Beside, Some(idx)) = (&self.index, beside) else { return Ok(reader) };
        reader.take_index(index::read_lines(idx.reader(0), idx.name(), &mut Err)?, idx.name(), true)?;
        self.select(reader)
    }

    fn walk(&self, mut reader: Reader, records_before: usize) -> Result<Reader> {
        let file = &reader.files[0];
        if file.object.is_remote() && file.len > QUICKLY_FETCHED {
            log::warn!("{} is opened without an .idx, so all of it is fetched first", file.path.display());
        }
        reader.index = index::scan(file, KeyBy::Position, records_before, &mut |_| true)?;
        reader.restore_face_keys();
        self.select(reader)
    }

    fn select(&self, reader: Reader) -> Result<Reader> {
        let reader = if self.images_only { reader.into_images() } else { reader };
        // The tests for faces take a record that cannot be read for another layout.
        for file in &reader.files {
            file.object.check().map_err(Error::io(&file.path))?;
        }
        Ok(reader)
    }
}
