//! From paths to a reader.

use std::path::{Path, PathBuf};

use storage::{FileSet, Object, Storage};

use crate::files::{Address, RecFile};
use crate::index::{self, Fit, Index, KeyBy, index_path};
use crate::reader::MEND_IDX;
use crate::{Error, Reader, Result, foreign};

const QUICKLY_FETCHED: u64 = 100_000_000;

const VERIFY: &str = "`recfeed verify` tells which";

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

    /// Takes the one file's own `.idx`, and mends what that lacks. If the user has named it, it may be a selection.
    fn take_own_index(&mut self, idx: &Object, is_named: bool) -> Result<()> {
        let file = &self.files[0];
        let (mut index, bad_line) = read_leniently(idx)?;
        let fit = if bad_line.is_some() { Fit::Stale } else { Fit::of(&index, file) };
        file.object.check().map_err(Error::io(&file.path))?;

        let idx = idx.name().display();
        let rec = file.path.display();
        let mut is_wholly_listed = false;
        match fit {
            Fit::Whole => is_wholly_listed = !is_named,
            Fit::Selection if is_named => {}
            Fit::EndsAt(end) => {
                let added = index::add_tail(&mut index, file, end).map_err(|error| match error {
                    Error::Damaged { .. } => Error::Invalid(format!(
                        "{error}, and {idx} ends before that; `recfeed repair` saves the intact records"
                    )),
                    other => other,
                })?;
                if added > 0 {
                    log::warn!("{idx} leaves out {added} records of {rec}, which are read all the same; {MEND_IDX}");
                }
                is_wholly_listed = !is_named;
            }
            Fit::Selection | Fit::Stale => {
                foreign::refuse(file)?;
                match (index::made_again(&index, file)?, bad_line) {
                    (Some(whole), _) => {
                        log::warn!("{idx} does not fit {rec}, so the records were searched for; {MEND_IDX}");
                        index = whole;
                    }
                    (None, Some(error)) => return Err(error),
                    (None, None) if fit == Fit::Selection => {
                        return Err(Error::Invalid(format!(
                            "{idx} leaves out a part of {rec}, which is damaged; `recfeed repair` saves the intact records"
                        )));
                    }
                    (None, None) => log::warn!("{rec} is cut or damaged, so reading some records will fail; {VERIFY}"),
                }
            }
        }
        self.files[0].is_wholly_listed = is_wholly_listed;
        self.index = index;
        self.is_from_idx = true;
        Ok(())
    }

    /// Takes an `.idx` of the user's choice as it is. Its last record shows if it is of other files.
    fn take_chosen_index(&mut self, index: Index, idx: &Path) -> Result<()> {
        if let Some(&last) = index.offsets().iter().max() {
            let file = &self.files[self.files.partition_point(|file| file.base <= last) - 1];
            let fits = index::end_of_record(file, last - file.base).is_ok();
            file.object.check().map_err(Error::io(&file.path))?;
            if !fits {
                let rec = file.path.display();
                log::warn!("{} does not fit {rec}, so reading some records will fail; {VERIFY}", idx.display());
            }
        }
        self.index = index;
        self.is_from_idx = true;
        Ok(())
    }
}

/// The lines that can be read, and the error of the first that cannot.
fn read_leniently(idx: &Object) -> Result<(Index, Option<Error>)> {
    let mut bad_line = None;
    let mut note = |error| {
        bad_line.get_or_insert(error);
        Ok(())
    };
    match index::read_lines(idx.reader(0), idx.name(), &mut note) {
        Err(error @ Error::Line { .. }) => Ok((Index::default(), Some(error))),
        read => Ok((read?, bad_line)),
    }
}

/// How to open a [`Reader`].
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    index: IndexSource,
    images_only: bool,
    every_file: bool,
    storage: Storage,
}

#[derive(Clone, Debug, Default)]
enum IndexSource {
    #[default]
    Beside,
    Given(Address),
    Ignored,
}

impl OpenOptions {
    /// Uses this `.idx` and not the ones beside the files. Its offsets count through all files, as if they were joined.
    ///
    /// Only the records that it lists are read, unless it is the one beside the file and is stale or merely ends early.
    pub fn index(mut self, path: impl Into<PathBuf>) -> Self {
        self.index = IndexSource::Given(Address(path.into()));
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

    /// Takes all that a folder or a glob finds, also held-out parts and sets that lack a shard. It is for tools that
    /// describe or copy files.
    pub fn every_file(mut self) -> Self {
        self.every_file = true;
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
    /// It is an error if they find nothing, lack a shard, or find two sets of one name. A held-out part, such as
    /// `NAME_val.rec`, is left out if they find its training part too.
    ///
    /// The `.idx` beside a file is checked against it. If it is stale or leaves records out, they are searched for.
    pub fn open(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Reader> {
        let mut set = FileSet::new(&self.storage, &["rec"]);
        for path in paths {
            set.add(path.as_ref()).map_err(Error::io(path.as_ref()))?;
        }
        let files = if self.every_file { set.every_file().to_vec() } else { set.to_load().map_err(Error::Invalid)? };
        if files.is_empty() {
            return Err(Error::Invalid("no record file was given".to_owned()));
        }
        let mut all = Reader::new(&self.storage, Vec::new(), Index::default());
        for one in storage::for_each_path(&files, |path| self.open_one(path))? {
            let needs_walk = !one.is_from_idx && !matches!(self.index, IndexSource::Given(_));
            all.append(if needs_walk { self.walk(one, all.len())? } else { one });
        }
        if let IndexSource::Given(Address(path)) = &self.index {
            let shown = storage::shown(path);
            let is_own =
                |only: &RecFile| index_path(&only.path) == shown || storage::is_same_file(index_path(&only.path), path);
            all = Reader::new(&self.storage, all.files, Index::default());
            if matches!(&all.files[..], [only] if is_own(only)) {
                all.take_own_index(&self.storage.open(path).map_err(Error::io(path))?, true)?;
            } else {
                all.take_chosen_index(Index::read_in(&self.storage, path)?, &shown)?;
            }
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
        reader.take_own_index(&idx, false)?;
        self.select(reader)
    }

    fn walk(&self, mut reader: Reader, records_before: usize) -> Result<Reader> {
        let file = &reader.files[0];
        if file.object.is_remote() && file.len > QUICKLY_FETCHED {
            log::warn!("{} is opened without an .idx, so all of it is fetched first", file.path.display());
        }
        reader.index = index::scan(file, KeyBy::Position, records_before, storage::Progress::NONE)?;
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
