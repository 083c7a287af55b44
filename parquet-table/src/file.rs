//! One file, with its footer.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};
use storage::{ForeignKind, Object};
use twox_hash::XxHash3_64;

const MAGIC: &[u8] = b"PAR1";

/// The first read from the end. It holds the footer of most files of images.
const USUAL_FOOTER_LEN: u64 = 16 << 10;
const LONGEST_FOOTER: u64 = 1 << 30;

pub(crate) struct File {
    pub object: Object,
    pub footer: ParquetMetaData,
    /// It stays the same when the file is copied.
    pub identity: u64,
}

pub(crate) fn damaged(why: impl std::fmt::Display) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the Parquet file is damaged: {why}"))
}

/// Runs the library on bytes of a file. It panics at some kinds of damage.
pub(crate) fn parsed<T>(parse: impl FnOnce() -> Result<T, ParquetError>) -> io::Result<T> {
    match catch_unwind(AssertUnwindSafe(parse)) {
        Ok(Err(ParquetError::NYI(what))) => {
            Err(io::Error::new(ErrorKind::Unsupported, format!("it is not read: {what}")))
        }
        Ok(outcome) => outcome.map_err(damaged),
        Err(_) => Err(damaged("its content contradicts its footer")),
    }
}

impl File {
    pub fn open(object: Object) -> io::Result<Self> {
        let size = object.size();
        let start = read(&object, 0..size.min(512))?;
        if !start.starts_with(MAGIC) {
            let why = match ForeignKind::of("".as_ref(), &start) {
                Some(ForeignKind { name, advice, .. }) => format!("it is no Parquet file, but {name}; {advice}"),
                None => "it is no Parquet file".to_owned(),
            };
            return Err(io::Error::new(ErrorKind::InvalidData, why));
        }
        let mut tail = read(&object, size.saturating_sub(USUAL_FOOTER_LEN)..size)?;
        if size < 12 || !tail.ends_with(MAGIC) {
            return Err(io::Error::new(ErrorKind::InvalidData, "the Parquet file is cut short: it lacks its footer"));
        }
        let footer = loop {
            let mut reader = ParquetMetaDataReader::new()
                .with_column_index_policy(PageIndexPolicy::Skip)
                .with_offset_index_policy(PageIndexPolicy::Optional);
            let needed = parsed(|| match reader.try_parse_sized(&tail, size) {
                Err(ParquetError::NeedMoreData(needed)) => Ok(Some(needed as u64)),
                outcome => outcome.map(|()| None),
            })?;
            let Some(needed) = needed else { break parsed(|| reader.finish())? };
            if needed <= tail.len() as u64 || needed > size.min(LONGEST_FOOTER) {
                return Err(damaged("its footer has an impossible length"));
            }
            tail = [read(&object, size - needed..size - tail.len() as u64)?, tail].concat().into();
        };
        let identity =
            XxHash3_64::oneshot_with_seed(size, &tail[tail.len().saturating_sub(USUAL_FOOTER_LEN as usize)..]);
        let file = Self { object, footer, identity };
        file.check_extents()?;
        Ok(file)
    }

    /// So that no number in the footer leads to a read or an allocation past the file's size.
    fn check_extents(&self) -> io::Result<()> {
        let mut rows = 0_i64;
        for group in self.footer.row_groups() {
            rows = rows.saturating_add(group.num_rows());
            for chunk in group.columns() {
                let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
                let fits = start >= 0 && chunk.compressed_size() >= 0;
                if !fits || start.saturating_add(chunk.compressed_size()) as u64 > self.object.size() {
                    return Err(damaged("a column lies outside of it"));
                }
                if !(0..=chunk.num_values().min(u32::MAX.into())).contains(&group.num_rows()) {
                    return Err(damaged("a row group has an impossible number of rows"));
                }
            }
        }
        if rows == self.footer.file_metadata().num_rows() { Ok(()) } else { Err(damaged("its counts of rows differ")) }
    }

    pub fn rows(&self) -> usize {
        self.footer.file_metadata().num_rows() as usize
    }
}

pub(crate) fn read(object: &Object, range: Range<u64>) -> io::Result<Bytes> {
    let len = range.end - range.start;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len as usize)?;
    bytes.resize(len as usize, 0);
    object.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes.into())
}
