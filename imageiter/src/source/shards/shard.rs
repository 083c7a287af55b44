//! One tar shard, and the files that go with it.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use storage::Object;

use super::ShardOptions;
use super::table::Table;
use super::tidx::{Identity, Stamp, StoredTable};
use crate::{Error, Result, SeekFile};

/// Files that are left out may lie between two samples. They are fetched too if they are short, so that requests join.
const MAX_JOINED_GAP: u64 = 1 << 16;

#[derive(Debug)]
pub(super) struct Shard {
    pub object: Object,
    pub identity: Identity,
    pub stamp: Stamp,
    pub table: Table,
    pub origin: Origin,
    pub seek_file: Option<SeekFile>,
}

/// Where a shard's table has come from.
#[derive(Debug, PartialEq)]
pub(super) enum Origin {
    Index,
    /// A scan, since there is no index.
    Scan,
    /// A scan, since the index might have been out of date.
    ScanInDoubt,
    /// A scan, since the index is wrong for this reason.
    ScanAfterFault(String),
}

impl ShardOptions {
    /// The `.tidx` and the `.seek` of a shard.
    pub(crate) fn side_files(&self, shard: &Path) -> Result<[PathBuf; 2]> {
        let identity = self.storage.open(shard).and_then(|object| Identity::of(&object)).map_err(Error::io(shard))?;
        Ok(["tidx", "seek"].map(|extension| self.side_file(shard, identity, extension)))
    }

    /// In another folder, shards of one name must not meet.
    fn side_file(&self, shard: &Path, identity: Identity, extension: &str) -> PathBuf {
        let Some(folder) = &self.index_folder else { return storage::beside(shard, extension) };
        let mut name = storage::shown(shard).file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{:016x}.{extension}", identity.number()));
        if storage::is_remote(folder) {
            return format!("{}/{}", folder.to_string_lossy().trim_end_matches('/'), name.display()).into();
        }
        folder.join(name)
    }
}

impl Shard {
    pub fn open(path: &Path, options: &ShardOptions, goes_on: &dyn Fn() -> bool) -> Result<Self> {
        let object = options.storage.open(path).map_err(Error::io(path))?;
        let identity = Identity::of(&object).map_err(Error::io(path))?;
        let stamp = Stamp::of(&object).map_err(Error::io(path))?;
        let scan = || match Table::scan(&object, goes_on) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Err(recordio::Error::Interrupted.into()),
            scanned => scanned.map_err(Error::io(path)),
        };
        let index_path = options.side_file(path, identity, "tidx");
        let fault = |why: &dyn std::fmt::Display| {
            Origin::ScanAfterFault(format!("{}: {why}", storage::shown(&index_path).display()))
        };
        let index = options.storage.open_if_there(&index_path).map_err(Error::io(&index_path))?;
        let (table, origin) =
            match index.map(|index| (StoredTable::read(index.reader(0), index.size(), identity), index)) {
                None => (scan()?, Origin::Scan),
                Some((Err(error), _)) if error.kind() == ErrorKind::InvalidData => (scan()?, fault(&error)),
                Some((Err(error), _)) => return Err(Error::io(&index_path)(error)),
                Some((Ok(stored), _)) if !stored.is_complete() => (scan()?, Origin::ScanInDoubt),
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
        let seek_file = SeekFile::open_in(&options.storage, &options.side_file(path, identity, "seek"));
        Ok(Self { object, identity, stamp, table, origin, seek_file })
    }

    /// What to fetch for a sample.
    pub fn ranges(&self, sample: usize) -> impl Iterator<Item = Range<u64>> {
        let next = self.table.places.get(sample + 1).map(|next| next.start);
        self.table.spans(sample).map(move |span| {
            span.start..next.filter(|&next| (span.end..=span.end + MAX_JOINED_GAP).contains(&next)).unwrap_or(span.end)
        })
    }
}
