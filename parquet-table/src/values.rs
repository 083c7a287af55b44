//! A column of small values of any type, which is decoded a row group at a time.

use std::io;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::errors::ParquetError;
use parquet::file::metadata::page_index::RowGroupPageIndex;
use parquet::file::properties::ReaderProperties;
use parquet::file::reader::{ChunkReader, Length, RowGroupReader};
use parquet::file::serialized_reader::SerializedRowGroupReader;
use parquet::record::Field;
use parquet::schema::types::Type;

use crate::file::{File, damaged, parsed, read};
use crate::kept::Kept;
use crate::pieces::{Announced, Piece, Pieces};
use crate::value::Value;

const KEPT_BYTES: u64 = 512 << 20;

/// See [`Table::values`](crate::Table::values).
pub struct ValueColumn {
    files: Arc<[File]>,
    /// The column, or the column and one of its fields.
    path: Vec<String>,
    pieces: Pieces,
    kept: Kept<Vec<Value>>,
}

impl ValueColumn {
    pub(crate) fn new(files: Arc<[File]>, path: &[&str]) -> Self {
        let path: Vec<_> = path.iter().map(|&name| name.to_owned()).collect();
        let mut list: Vec<Piece> = Vec::new();
        for (number, file) in files.iter().enumerate() {
            for (group, about) in file.footer.row_groups().iter().enumerate().filter(|(_, about)| about.num_rows() > 0)
            {
                let first_row = list.last().map_or(0, |piece| piece.rows.end);
                let chunks = about.columns().iter().filter(|chunk| chunk.column_path().parts().starts_with(&path));
                let extents = chunks.map(|chunk| chunk.byte_range()).map(|(start, len)| start..start + len);
                let bytes = extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
                list.push(Piece { file: number, group, rows: first_row..first_row + about.num_rows() as usize, bytes });
            }
        }
        Self { files, path, kept: Kept::new(list.len(), KEPT_BYTES), pieces: Pieces::new(list) }
    }

    /// The value of a row.
    pub fn get(&self, row: usize) -> io::Result<Value> {
        let (number, place) = self.pieces.locate(row)?;
        let piece = &self.pieces.list[number];
        if piece.bytes.is_empty() {
            return Ok(Value::Null);
        }
        let values = self.kept.get(number, piece.len(), || {
            let values = self.decode(piece)?;
            let bytes = values.iter().map(Value::bytes).sum::<usize>();
            Ok((values, Some(bytes as u64)))
        })?;
        Ok(values[place].clone())
    }

    /// Adds what a row needs of a remote file.
    pub fn announce(&self, row: usize, announced: &mut Announced) {
        if let Ok((number, _)) = self.pieces.locate(row)
            && !self.kept.has(number)
            && !self.pieces.join_fetch(number, announced)
        {
            self.pieces.begin_fetch(number, &self.files[self.pieces.list[number].file].object, announced);
        }
    }

    /// Calls `visit` with the value of each row, in order. The pieces of a remote file are fetched many at a time.
    pub fn for_each<E>(&self, mut visit: impl FnMut(usize, io::Result<Value>) -> Result<(), E>) -> Result<(), E> {
        const FETCHED_TOGETHER: usize = 256;
        for pieces in self.pieces.list.chunks(FETCHED_TOGETHER) {
            let mut announced = Announced::default();
            pieces.iter().for_each(|piece| self.announce(piece.rows.start, &mut announced));
            announced.start();
            pieces.iter().flat_map(|piece| piece.rows.clone()).try_for_each(|row| visit(row, self.get(row)))?;
        }
        Ok(())
    }

    fn decode(&self, piece: &Piece) -> io::Result<Vec<Value>> {
        let file = &self.files[piece.file];
        let stored = Arc::new(Stored { start: piece.bytes.start, bytes: read(&file.object, piece.bytes.clone())? });
        let values: Vec<_> = parsed(|| {
            let about = file.footer.row_group(piece.group);
            let properties = Arc::new(ReaderProperties::builder().build());
            let group =
                SerializedRowGroupReader::new(stored, about, RowGroupPageIndex::new(piece.group, None), properties)?;
            let rows = group.get_row_iter(Some(narrowed(file.footer.file_metadata().schema(), &self.path)))?;
            rows.map(|row| Ok(innermost(&Field::Group(row?), self.path.len()))).collect()
        })?;
        if values.len() == piece.rows.len() { Ok(values) } else { Err(damaged("a column lacks rows")) }
    }
}

/// A group with nothing but the way to one field.
fn narrowed(group: &Type, path: &[String]) -> Type {
    let (Type::GroupType { basic_info, fields }, [name, rest @ ..]) = (group, path) else { return group.clone() };
    let fields =
        fields.iter().filter(|field| field.name() == name).map(|field| Arc::new(narrowed(field, rest))).collect();
    Type::GroupType { basic_info: basic_info.clone(), fields }
}

/// The value within so many groups of one field.
fn innermost(field: &Field, depth: usize) -> Value {
    match field {
        Field::Group(row) if depth > 0 => {
            row.get_column_iter().next().map_or(Value::Null, |(_, inner)| innermost(inner, depth - 1))
        }
        field => Value::of(field),
    }
}

/// A part of a file, which the library reads by the file's own offsets.
struct Stored {
    start: u64,
    bytes: Bytes,
}

impl Stored {
    fn starting_at(&self, offset: u64) -> Result<Bytes, ParquetError> {
        let within = offset.checked_sub(self.start).filter(|&within| within <= self.bytes.len() as u64);
        let within = within.ok_or_else(|| ParquetError::EOF("a page lies outside of its column".to_owned()))?;
        Ok(self.bytes.slice(within as usize..))
    }
}

impl Length for Stored {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Stored {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        self.starting_at(start).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.starting_at(start)?.get_bytes(0, length)
    }
}
