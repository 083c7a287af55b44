//! A column of large values, such as images.

use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::file::{File, damaged, parsed, read};
use crate::kept::Kept;
use crate::pieces::{Announced, Piece, Pieces};

/// The pieces whose rows are shuffled together hold about this much.
const MIXED_BYTES: u64 = 128 << 20;

/// An uncompressed piece of at most this is read once in full, to learn where its values lie, and that is not felt.
const LONGEST_CHEAP_PIECE: u64 = 4 << 20;

/// Parquet writes a value's length before it.
const LENGTH_LEN: u64 = 4;

/// Runs of rows that cost as much to read one by one as together. An order should visit few of them at a time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blocks {
    /// The first row of each.
    pub starts: Vec<usize>,
    /// How many rows in a row of such an order can be shuffled, so that no block is decoded twice.
    pub mixed_rows: usize,
    /// Whether all blocks are kept in memory, so that any order is as good.
    pub are_all_kept: bool,
}

/// See [`Table::binary`](crate::Table::binary).
///
/// A piece that is not compressed holds its values as they are. They are read by range once it has been seen, for which
/// it takes 8 bytes a row.
pub struct BinaryColumn {
    files: Arc<[File]>,
    /// For each file, the number of the column among its leaves.
    leaves: Vec<usize>,
    pieces: Pieces,
    /// For each piece, where its values lie in it. A null has no bytes.
    places: Vec<OnceLock<Box<[Range<u32>]>>>,
    kept: Kept<Vec<Option<ByteArray>>>,
    blocks: Option<Blocks>,
}

impl BinaryColumn {
    pub(crate) fn new(files: Arc<[File]>, path: &[&str]) -> Self {
        let leaf_in = |file: &File| {
            let leaves = file.footer.file_metadata().schema_descr().columns();
            leaves.iter().position(|leaf| leaf.path().parts() == path).unwrap_or(0)
        };
        let leaves: Vec<_> = files.iter().map(leaf_in).collect();
        let mut list = Vec::new();
        for (number, file) in files.iter().enumerate() {
            for group in (0..file.footer.num_row_groups()).filter(|&group| file.footer.row_group(group).num_rows() > 0)
            {
                add_pieces(&mut list, file, number, group, leaves[number]);
            }
        }
        let decoded_len = |piece: &Piece| decoded_len(piece, chunk_of(&files, &leaves, piece));
        let largest = list.iter().map(decoded_len).max().unwrap_or(0);
        let total = list.iter().map(decoded_len).fold(0, u64::saturating_add);
        let mixed = MIXED_BYTES.max(largest);
        // Two neighbouring mixes share a piece, and rows differ in length.
        let budget = mixed / 2 * 5 + 2 * largest;
        let is_costly = |piece: &Piece| {
            let is_compressed = chunk_of(&files, &leaves, piece).compression() != Compression::UNCOMPRESSED;
            piece.rows.len() > 1 && (is_compressed || piece.len() > LONGEST_CHEAP_PIECE)
        };
        let rows = list.last().map_or(0, |piece| piece.rows.end);
        let costly_rows: usize = list.iter().filter(|piece| is_costly(piece)).map(|piece| piece.rows.len()).sum();
        let blocks = (costly_rows > rows / 2).then(|| Blocks {
            starts: list.iter().map(|piece| piece.rows.start).collect(),
            mixed_rows: (mixed / (total / rows as u64).max(1)).max(1) as usize,
            are_all_kept: total <= budget,
        });
        let places = std::iter::repeat_with(OnceLock::new).take(list.len()).collect();
        Self { kept: Kept::new(list.len(), budget), places, pieces: Pieces::new(list), blocks, leaves, files }
    }

    /// `None` if each value can be read alone, or nearly so.
    pub fn blocks(&self) -> Option<&Blocks> {
        self.blocks.as_ref()
    }

    /// Replaces `out` by the value of a row. It tells whether there is one that is not empty.
    pub fn read(&self, row: usize, out: &mut Vec<u8>) -> io::Result<bool> {
        let (number, place) = self.pieces.locate(row)?;
        let piece = &self.pieces.list[number];
        if let Some(range) = self.range_of(number, place) {
            out.resize((range.end - range.start) as usize, 0);
            self.files[piece.file].object.read_exact_at(out, range.start)?;
        } else {
            let cost = piece.len() + decoded_len(piece, chunk_of(&self.files, &self.leaves, piece));
            let values = self.kept.get(number, cost, || self.decode(number))?;
            out.clear();
            out.extend_from_slice(values[place].as_ref().map_or(&[], ByteArray::data));
        }
        Ok(!out.is_empty())
    }

    /// Tells the system that a row of a local file will be read soon.
    pub fn will_need(&self, row: usize) {
        if let Ok((number, place)) = self.pieces.locate(row)
            && !self.kept.has(number)
        {
            let piece = &self.pieces.list[number];
            let range = self.range_of(number, place).or(self.blocks.is_none().then(|| piece.bytes.clone()));
            range.inspect(|range| self.files[piece.file].object.will_need(range.start, range.end - range.start));
        }
    }

    /// Adds what a row needs of a remote file.
    pub fn announce(&self, row: usize, announced: &mut Announced) {
        let Ok((number, place)) = self.pieces.locate(row) else { return };
        let object = &self.files[self.pieces.list[number].file].object;
        let range = self.range_of(number, place);
        if (range.is_none() && self.kept.has(number)) || self.pieces.join_fetch(number, announced) {
            return;
        }
        match range {
            // With their lengths, the values of neighbouring rows adjoin, and share a request.
            Some(range) => announced.values.add(object, range.start.saturating_sub(LENGTH_LEN)..range.end),
            None => self.pieces.begin_fetch(number, object, announced),
        }
    }

    fn range_of(&self, number: usize, place: usize) -> Option<Range<u64>> {
        let start = self.pieces.list[number].bytes.start;
        let within = &self.places[number].get()?[place];
        Some(start + u64::from(within.start)..start + u64::from(within.end))
    }

    fn decode(&self, number: usize) -> io::Result<(Vec<Option<ByteArray>>, Option<u64>)> {
        let piece = &self.pieces.list[number];
        let stored = read(&self.files[piece.file].object, piece.bytes.clone())?;
        let values = values_in(&stored, chunk_of(&self.files, &self.leaves, piece), piece.rows.len())?;
        if let Some(places) = values.iter().map(|value| place_in(&stored, value.as_ref())).collect() {
            self.places[number].get_or_init(|| places);
            return Ok((values, None));
        }
        let bytes = values.iter().flatten().map(|value| value.len() + size_of::<ByteArray>()).sum::<usize>();
        Ok((values, Some(bytes as u64)))
    }
}

fn chunk_of<'a>(files: &'a [File], leaves: &[usize], piece: &Piece) -> &'a ColumnChunkMetaData {
    files[piece.file].footer.row_group(piece.group).column(leaves[piece.file])
}

/// A page is taken to be compressed as well as its chunk.
fn decoded_len(piece: &Piece, chunk: &ColumnChunkMetaData) -> u64 {
    let growth = chunk.uncompressed_size().max(0) as f64 / chunk.compressed_size().max(1) as f64;
    (piece.len() as f64 * growth.clamp(1.0, 1e4)) as u64
}

/// The pages of a row group, if the file tells where they lie and each can be decoded alone. Otherwise it is one piece.
fn add_pieces(list: &mut Vec<Piece>, file: &File, number: usize, group: usize, leaf: usize) {
    let first_row = list.last().map_or(0, |piece| piece.rows.end);
    let rows = file.footer.row_group(group).num_rows();
    let chunk = file.footer.row_group(group).column(leaf);
    let (start, len) = chunk.byte_range();
    let has_dictionary = chunk.dictionary_page_offset().is_some()
        || chunk.encodings().any(|encoding| matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY));
    let index = file.footer.page_index_for_row_group(group);
    let pages = index.page_locations(leaf).filter(|_| !has_dictionary).map_or(&[][..], Vec::as_slice);
    let mut starts: Vec<_> = pages.iter().map(|page| (page.first_row_index, page.offset)).collect();
    starts.push((rows, (start + len) as i64));
    let is_sound = starts[0] == (0, start as i64) && starts.is_sorted_by(|a, b| a.0 < b.0 && a.1 < b.1);
    if !is_sound {
        starts = vec![(0, start as i64), (rows, (start + len) as i64)];
    }
    list.extend(starts.windows(2).map(|pair| Piece {
        file: number,
        group,
        rows: first_row + pair[0].0 as usize..first_row + pair[1].0 as usize,
        bytes: pair[0].1 as u64..pair[1].1 as u64,
    }));
}

/// The library reads the bytes as a chunk of their own.
fn values_in(stored: &Bytes, chunk: &ColumnChunkMetaData, rows: usize) -> io::Result<Vec<Option<ByteArray>>> {
    let mut levels = Vec::new();
    let mut present = Vec::new();
    let (count, ..) = parsed(|| {
        let alone = chunk.clone().into_builder().set_dictionary_page_offset(None).set_data_page_offset(0);
        let alone = alone.set_total_compressed_size(stored.len() as i64).build()?;
        let pages = SerializedPageReader::new(Arc::new(stored.clone()), &alone, rows, None)?;
        let mut reader = ColumnReaderImpl::<ByteArrayType>::new(chunk.column_descr_ptr(), Box::new(pages));
        // One more shows a page that holds other rows than the index says.
        reader.read_records(rows + 1, Some(&mut levels), None, &mut present)
    })?;
    if count != rows {
        return Err(damaged("a page has another number of rows than the footer says"));
    }
    let level_of_a_value = chunk.column_descr().max_def_level();
    let mut present = present.into_iter();
    let is_present = |row: usize| levels.get(row).is_none_or(|&level| level == level_of_a_value);
    Ok((0..rows).map(|row| if is_present(row) { present.next() } else { None }).collect())
}

/// Where a value lies in the stored bytes, if the library has given it without a copy.
fn place_in(stored: &[u8], value: Option<&ByteArray>) -> Option<Range<u32>> {
    let Some(value) = value.map(ByteArray::data).filter(|value| !value.is_empty()) else { return Some(0..0) };
    let start = value.as_ptr().addr().checked_sub(stored.as_ptr().addr())?;
    let end = Some(start + value.len()).filter(|&end| end <= stored.len())?;
    Some(start.try_into().ok()?..end.try_into().ok()?)
}
