//! One tar shard.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

use storage::{Error, Object, Progress, Result, Stopped};

use crate::options::Options;
use crate::subject::Subject;
use crate::table::Table;
use crate::tidx::{self, Identity, Stamp, StoredTable};

/// Files that are left out may lie between two samples. They are fetched too if they are short, so that requests join.
const MAX_JOINED_GAP: u64 = 1 << 16;

/// One archive, and where its samples lie. It takes 16 bytes a sample.
#[derive(Debug)]
pub struct Shard {
    path: PathBuf,
    pub(crate) object: Object,
    pub(crate) subject: &'static Subject,
    identity: Identity,
    stamp: Stamp,
    pub(crate) table: Table,
    pub(crate) origin: Origin,
}

/// Where a shard's table has come from.
#[derive(Debug, PartialEq)]
pub(crate) enum Origin {
    Index,
    /// A scan, since there is no index.
    Scan,
    /// A scan, since the index might have been out of date.
    ScanInDoubt,
    /// A scan, since the index is wrong for this reason.
    ScanAfterFault(String),
}

impl Shard {
    /// Opens a shard, and scans it unless its `.tidx` is sound and fresh. `progress` counts bytes.
    pub fn open(path: &Path, subject: &'static Subject, options: &Options, progress: Progress<'_>) -> Result<Self> {
        let object = options.storage.open(path).map_err(Error::io(path))?;
        let identity = Identity::of(&object).map_err(Error::io(path))?;
        let stamp = Stamp::of(&object).map_err(Error::io(path))?;
        let index_path = options.side_file_of(path, identity, "tidx");
        let scan = || match Table::scan(&object, subject, progress) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Err(Error::from(Stopped)),
            scanned => scanned.map_err(Error::io(path)),
        };
        let fault =
            |why: &dyn Display| Origin::ScanAfterFault(format!("{}: {why}", storage::shown(&index_path).display()));

        let index = options.storage.open_if_there(&index_path).map_err(Error::io(&index_path))?;
        let stored = index.as_ref().map(|index| StoredTable::read(index.reader(0), index.size(), identity));
        let (table, origin) = match stored.zip(index) {
            None => (scan()?, Origin::Scan),
            Some((Err(error), _)) if error.kind() == ErrorKind::InvalidData => (scan()?, fault(&error)),
            Some((Err(error), _)) => return Err(Error::io(&index_path)(error)),
            Some((Ok(stored), _)) if !stored.is_complete(subject) => (scan()?, Origin::ScanInDoubt),
            Some((Ok(stored), index)) => {
                if !options.always_scans && stored.is_fresh(&object, &index).map_err(Error::io(path))? {
                    (stored.table, Origin::Index)
                } else {
                    let table = scan()?;
                    let is_right = table.has_the_samples_of(&stored.table);
                    (table, if is_right { Origin::ScanInDoubt } else { fault(&"its shard has changed since") })
                }
            }
        };
        Ok(Self { path: path.to_owned(), object, subject, identity, stamp, table, origin })
    }

    /// Its bytes, with their name and size.
    pub fn object(&self) -> &Object {
        &self.object
    }

    /// The number of samples.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.table.entries.len()
    }

    /// A hash of its size and its start, which is the same wherever it is copied.
    pub fn identity(&self) -> u64 {
        self.identity.number()
    }

    /// As [`Options::side_file`].
    pub fn side_file(&self, options: &Options, extension: &str) -> PathBuf {
        options.side_file_of(&self.path, self.identity, extension)
    }

    /// What is wrong with its `.tidx`, if that is why it was scanned.
    pub fn fault_of_index(&self) -> Option<&str> {
        match &self.origin {
            Origin::ScanAfterFault(fault) => Some(fault),
            _ => None,
        }
    }

    /// Writes the content of its `.tidx`.
    pub fn write_index(&self, sink: impl io::Write) -> io::Result<()> {
        tidx::write(&self.table, self.identity, self.stamp, sink)
    }

    /// Where a sample starts. This and the other methods that take a sample panic if it is past the end.
    pub fn offset(&self, sample: usize) -> u64 {
        self.table.entries[sample].start
    }

    /// The number of stretches that lie apart from the rest of their sample, or that a link leads to.
    pub fn scattered_pieces(&self) -> usize {
        self.table.pieces.len()
    }

    /// All its folders, if its samples have nothing but their subject. Otherwise there are none.
    pub fn folders(&self) -> &[String] {
        &self.table.folders
    }

    /// The place of a sample's folder among the [`folders`](Self::folders), if there are any.
    pub fn folder_of(&self, sample: usize) -> Option<usize> {
        (!self.table.folders.is_empty()).then(|| self.table.entries[sample].label as usize)
    }

    /// The number in a sample's `cls`, where that is known without reading the shard.
    pub fn indexed_class(&self, sample: usize) -> Option<i64> {
        let label = self.table.entries[sample].label;
        (self.table.folders.is_empty() && label.is_finite()).then_some(label as i64)
    }

    /// What to fetch for a sample.
    pub fn ranges(&self, sample: usize) -> impl Iterator<Item = Range<u64>> {
        let next = self.table.entries.get(sample + 1).map(|next| next.start);
        self.table.spans(sample).map(move |span| {
            let is_near = |next: &u64| (span.end..=span.end + MAX_JOINED_GAP).contains(next);
            span.start..next.filter(is_near).unwrap_or(span.end)
        })
    }
}
