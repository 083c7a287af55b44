//! The `.tidx` file, which stores a shard's table. docs/formats.md describes it.

use std::hash::Hasher;
use std::io::{self, BufReader, Read, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use storage::{ForeignKind, Object};
use twox_hash::XxHash3_64;

use crate::members::{BLOCK_LEN, invalid, last_extension};
use crate::subject::{ByName, Subject};
use crate::table::{Entry, MAX_SAMPLE_LEN, Piece, Table};

const MAGIC: [u8; 8] = *b"rectidx\n";
const VERSION: u64 = 2;
const ENTRY_LEN: u64 = 16;
const PIECE_LEN: u64 = 24;
const MAX_FIELDS_LEN: u64 = 1 << 20;

/// What ties a stored table to its shard, wherever the two are copied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Identity {
    size: u64,
    /// Of the first 4,096 bytes, which hold a name and a time.
    hash: u64,
}

impl Identity {
    /// It refuses a file of another kind.
    pub fn of(shard: &Object) -> io::Result<Self> {
        let mut start = vec![0; shard.size().min(4096) as usize];
        shard.read_exact_at(&mut start, 0)?;
        let is_tar = start.get(257..262) == Some(b"ustar");
        if let Some(ForeignKind { name, advice, .. }) = ForeignKind::of(shard.name(), &start).filter(|_| !is_tar) {
            return Err(invalid(format!("it is no tar shard, but {name}; {advice}")));
        }
        Ok(Self { size: shard.size(), hash: XxHash3_64::oneshot(&start) })
    }

    pub fn number(self) -> u64 {
        XxHash3_64::oneshot_with_seed(self.hash, &self.size.to_le_bytes())
    }
}

/// Changes whenever a shard is written, and also when it is only copied or touched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stamp {
    Unknown,
    /// A file's time of change, in nanoseconds.
    Modified(u64),
    /// A remote object's revision.
    Revision(u64),
}

impl Stamp {
    pub fn of(object: &Object) -> io::Result<Self> {
        let Some(file) = object.file()? else { return Ok(Self::Revision(object.revision())) };
        let nanoseconds = |time: SystemTime| Some(time.duration_since(UNIX_EPOCH).ok()?.as_nanos() as u64);
        Ok(file.metadata()?.modified().ok().and_then(nanoseconds).map_or(Self::Unknown, Self::Modified))
    }
}

pub(crate) struct StoredTable {
    pub table: Table,
    version: u64,
    stamp: Stamp,
}

impl StoredTable {
    /// Version 1 knows nothing of links, of members that lie apart, or of folders. A shard has none that matter if each
    /// of its keys had a subject, and further fields beside it.
    pub fn is_complete(&self, subject: &Subject) -> bool {
        let is_no_subject = |field: &String| subject.by_name(last_extension(field)) != ByName::Usual;
        self.version > 1 || (self.table.keys_without_subject == 0 && self.table.fields.iter().any(is_no_subject))
    }

    /// Whether it can be used without a scan. `index` is the file that it was read from.
    pub fn is_fresh(&self, shard: &Object, index: &Object) -> io::Result<bool> {
        Ok(match (self.stamp, Stamp::of(shard)?) {
            (Stamp::Revision(then), Stamp::Revision(now)) | (Stamp::Modified(then), Stamp::Modified(now)) => {
                then == now
            }
            (Stamp::Unknown, Stamp::Modified(changed)) => {
                matches!(Stamp::of(index)?, Stamp::Modified(indexed) if indexed >= changed)
            }
            // The two were uploaded, and a scan would fetch the whole shard. Reading a sample checks its part.
            (_, Stamp::Revision(_)) => self.table.end == 0 || has_end_marker_at(shard, self.table.end)?,
            _ => false,
        })
    }

    /// Reads a file of `len` bytes. One that cannot be used gives an error of the kind `InvalidData`.
    pub fn read(source: impl Read, len: u64, identity: Identity) -> io::Result<Self> {
        let source = BufReader::with_capacity(len.min(1 << 20) as usize, source);
        let mut source = Hashed { source, hasher: XxHash3_64::new(), left: len };
        let [magic, version, size, hash, count, keys_without_subject, fields_len] = source.numbers()?;
        if magic.to_le_bytes() != MAGIC {
            return Err(invalid("it is no .tidx file".to_owned()));
        } else if !(1..=VERSION).contains(&version) {
            return Err(invalid(format!("it has version {version}, and this release reads up to {VERSION}")));
        } else if (Identity { size, hash }) != identity {
            return Err(invalid("it is of another shard, or this one was changed or cut".to_owned()));
        }
        let [stamp_kind, stamp, end, folders_len, piece_count] = if version > 1 { source.numbers()? } else { [0; 5] };
        let parts = [(fields_len, 1), (folders_len, 1), (count, ENTRY_LEN), (piece_count, PIECE_LEN), (1, 8)];
        let claimed_len: u128 = parts.iter().map(|&(count, len)| u128::from(count) * u128::from(len)).sum();
        if claimed_len != source.left.into() || fields_len > MAX_FIELDS_LEN || count > size / BLOCK_LEN || end > size {
            return Err(damaged());
        }

        let fields = source.names(fields_len)?.into_iter().collect();
        let mut table =
            Table { fields, folders: source.names(folders_len)?, keys_without_subject, end, ..Table::default() };
        table.entries.reserve_exact(count as usize);
        for _ in 0..count {
            let [start, rest] = source.numbers()?;
            table.entries.push(Entry { start, len: rest as u32, label: f32::from_bits((rest >> 32) as u32) });
        }
        for _ in 0..piece_count {
            let [sample, start, end] = source.numbers()?;
            table.pieces.push(Piece { sample, span: start..end });
        }
        let checksum = source.hasher.finish();
        if source.numbers()? != [checksum] || !fits(&table, size) {
            return Err(damaged());
        }
        let stamp = match stamp_kind {
            1 => Stamp::Modified(stamp),
            2 => Stamp::Revision(stamp),
            _ => Stamp::Unknown,
        };
        Ok(Self { table, version, stamp })
    }
}

/// A member that is appended takes the marker's entry, and often fits into the padding after it.
fn has_end_marker_at(shard: &Object, offset: u64) -> io::Result<bool> {
    let mut block = Vec::new();
    shard.reader(offset).take(BLOCK_LEN).read_to_end(&mut block)?;
    Ok(block.iter().all(|&byte| byte == 0))
}

/// Whether all that a table points to lies within a shard of this size, and in order.
fn fits(table: &Table, size: u64) -> bool {
    let end_of = |entry: &Entry| entry.start.saturating_add(entry.len.into());
    let has_folder = |entry: &Entry| (0.0..table.folders.len() as f32).contains(&entry.label);
    let is_within_limit = |sample| table.spans(sample).map(|span| span.end - span.start).sum::<u64>() <= MAX_SAMPLE_LEN;
    table.entries.is_sorted_by(|before, after| end_of(before) <= after.start)
        && table.entries.iter().all(|entry| end_of(entry) <= size && (table.folders.is_empty() || has_folder(entry)))
        && table.pieces.is_sorted_by_key(|piece| piece.sample)
        && table.pieces.iter().all(|piece| piece.span.start < piece.span.end && piece.span.end <= size)
        && (0..table.entries.len()).all(is_within_limit)
}

pub(crate) fn write(table: &Table, identity: Identity, stamp: Stamp, mut sink: impl Write) -> io::Result<()> {
    let with_zero = |name: &String| [name.as_bytes(), &[0]].concat();
    let fields: Vec<u8> = table.fields.iter().flat_map(with_zero).collect();
    let folders: Vec<u8> = table.folders.iter().flat_map(with_zero).collect();
    let (stamp_kind, stamp) = match stamp {
        Stamp::Unknown => (0, 0),
        Stamp::Modified(time) => (1, time),
        Stamp::Revision(revision) => (2, revision),
    };
    let head = [
        VERSION,
        identity.size,
        identity.hash,
        table.entries.len() as u64,
        table.keys_without_subject,
        fields.len() as u64,
        stamp_kind,
        stamp,
        table.end,
        folders.len() as u64,
        table.pieces.len() as u64,
    ];
    let mut bytes = [&MAGIC, head.map(u64::to_le_bytes).as_flattened(), &fields, &folders].concat();
    for Entry { start, len, label } in &table.entries {
        bytes.extend(start.to_le_bytes().into_iter().chain(len.to_le_bytes()).chain(label.to_le_bytes()));
    }
    for Piece { sample, span } in &table.pieces {
        bytes.extend([*sample, span.start, span.end].map(u64::to_le_bytes).as_flattened());
    }
    bytes.extend(XxHash3_64::oneshot(&bytes).to_le_bytes());
    sink.write_all(&bytes)
}

fn damaged() -> io::Error {
    invalid("it is cut or damaged".to_owned())
}

struct Hashed<R> {
    source: R,
    hasher: XxHash3_64,
    /// The bytes that have not been read yet.
    left: u64,
}

impl<R: Read> Hashed<R> {
    fn fill(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        self.left = self.left.checked_sub(buffer.len() as u64).ok_or_else(damaged)?;
        self.source.read_exact(buffer)?;
        self.hasher.write(buffer);
        Ok(())
    }

    fn numbers<const N: usize>(&mut self) -> io::Result<[u64; N]> {
        let mut words = [[0; 8]; N];
        self.fill(words.as_flattened_mut())?;
        Ok(words.map(u64::from_le_bytes))
    }

    fn names(&mut self, len: u64) -> io::Result<Vec<String>> {
        let mut bytes = vec![0; len as usize];
        self.fill(&mut bytes)?;
        let text = String::from_utf8(bytes).map_err(|_| damaged())?;
        Ok(text.split_terminator('\0').map(str::to_owned).collect())
    }
}
