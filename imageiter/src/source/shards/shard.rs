//! One tar shard, and the files that go with it.

use std::io::{self, Cursor, ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use storage::Object;

use super::ShardOptions;
use super::members::{self, Member, Run, invalid};
use super::table::{Identity, Place, Table};
use crate::{Error, Result, SeekFile};

/// Files that are left out may lie between two samples. They are fetched too if they are short, so that requests join.
const MAX_JOINED_GAP: u64 = 1 << 16;

#[derive(Debug)]
pub(super) struct Shard {
    pub object: Object,
    pub identity: Identity,
    pub table: Table,
    pub was_scanned: bool,
    /// Why its stored index was not used.
    pub complaint: Option<String>,
    pub seek_file: Option<SeekFile>,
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
        let (index, mut complaint) = (options.side_file(path, identity, "tidx"), None);
        let stored = match options.ignores_index {
            true => None,
            false => options.storage.open_if_there(&index).map_err(Error::io(&index))?,
        };
        let stored = match stored.map(|file| Table::read(file.reader(0), file.size(), identity)).transpose() {
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                complaint = Some(format!("{}: {error}", storage::shown(&index).display()));
                None
            }
            read => read.map_err(Error::io(&index))?,
        };
        let was_scanned = stored.is_none();
        let table = match stored.map_or_else(|| Table::scan(&object, goes_on), Ok) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(recordio::Error::Interrupted.into()),
            found => found.map_err(Error::io(path))?,
        };
        let seek_file = SeekFile::open_in(&options.storage, &options.side_file(path, identity, "seek"));
        Ok(Self { object, identity, table, was_scanned, complaint, seek_file })
    }

    pub fn range(&self, sample: usize) -> Range<u64> {
        let Place { start, len, .. } = self.table.places[sample];
        let end = start + u64::from(len);
        let next = self.table.places.get(sample + 1).map(|next| next.start);
        start..next.filter(|next| next - end <= MAX_JOINED_GAP).unwrap_or(end)
    }

    /// Reads all of a sample into `buffer`. Its headers are parsed again, so a wrong index gives no wrong data.
    pub fn read(&self, sample: usize, buffer: &mut Vec<u8>) -> io::Result<Run> {
        let Place { start, len, .. } = self.table.places[sample];
        if buffer.len() < len as usize {
            buffer.reserve_exact(len as usize - buffer.len());
            buffer.resize(len as usize, 0);
        }
        let bytes = &mut buffer[..len as usize];
        self.object.read_exact_at(bytes, start).map_err(changed)?;
        only_run(Cursor::new(bytes), len.into(), 0, |_, _| Ok(()))
    }

    /// Reads the headers of a sample, and appends one field to `out`.
    pub fn read_field(&self, sample: usize, field: &str, out: &mut Vec<u8>) -> io::Result<Run> {
        let Place { start, len, .. } = self.table.places[sample];
        only_run(self.object.reader(start), len.into(), 4096, |member, content| match member.field == field {
            true => content.read_to_end(out).map(drop),
            false => Ok(()),
        })
    }
}

fn only_run(
    source: impl Read + io::Seek,
    len: u64,
    buffer_len: usize,
    peek: impl FnMut(&Member, &mut dyn Read) -> io::Result<()>,
) -> io::Result<Run> {
    let (mut only, mut count) = (None, 0);
    let take = |run| {
        (only, count) = (Some(run), count + 1);
        Ok(())
    };
    members::walk(source, len, buffer_len, peek, take).map_err(changed)?;
    only.filter(|run| count == 1 && run.span == (0..len)).ok_or_else(stale)
}

fn changed(error: io::Error) -> io::Error {
    if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) { stale() } else { error }
}

pub(super) fn stale() -> io::Error {
    invalid(
        "the shard has changed since it was indexed; open it again, after `recfeed index --force` if it has a .tidx"
            .to_owned(),
    )
}
