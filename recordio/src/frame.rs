//! The framing of records: magic, length word, data, padding. A record that holds the magic is split at it.

use std::io::{self, Read, Write};

use crate::{Damage, Error, Location};

pub(crate) const MAGIC: [u8; 4] = 0xCED7_230A_u32.to_le_bytes();
pub(crate) const HEAD_LEN: usize = 8;

/// The most bytes that one record can hold.
pub const MAX_RECORD_LEN: usize = (1 << 29) - 1;

const WHOLE: u32 = 0;
const FIRST: u32 = 1;
const MIDDLE: u32 = 2;
const LAST: u32 = 3;

/// An error that does not know its place yet.
pub(crate) enum Fault {
    Io(io::Error),
    Damage(Damage),
}

impl Fault {
    pub fn at(self, at: Location) -> Error {
        match self {
            Self::Io(cause) => Error::RecordIo { at, cause },
            Self::Damage(damage) => Error::Damaged { at, damage },
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Damage(Damage::Cut) } else { Self::Io(error) }
    }
}

impl From<Damage> for Fault {
    fn from(damage: Damage) -> Self {
        Self::Damage(damage)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct PartHead {
    pub len: usize,
    pub ends_record: bool,
}

impl PartHead {
    #[inline]
    pub fn parse(head: [u8; HEAD_LEN], starts_record: bool) -> Result<Self, Damage> {
        let head = u64::from_le_bytes(head);
        let magic = head as u32;
        let word = (head >> 32) as u32;
        if magic.to_le_bytes() != MAGIC {
            return Err(Damage::Magic { found: magic });
        }
        let flag = word >> 29;
        match (starts_record, flag) {
            (true, WHOLE | FIRST) | (false, MIDDLE | LAST) => {
                Ok(Self { len: word as usize & MAX_RECORD_LEN, ends_record: flag == WHOLE || flag == LAST })
            }
            _ => Err(Damage::Flag { flag }),
        }
    }

    #[inline]
    pub fn stored_len(&self) -> usize {
        HEAD_LEN + self.len.next_multiple_of(4)
    }
}

/// The length of the record at the start of `bytes`, if it is in one piece and all there.
#[inline]
pub(crate) fn unsplit_len(bytes: &[u8]) -> Option<usize> {
    let part = PartHead::parse(*bytes.first_chunk()?, true).ok()?;
    (part.ends_record && part.stored_len() <= bytes.len()).then_some(part.len)
}

/// Joins one record into `record` and returns the bytes that it took, or `None` at a clean end.
///
/// `available` bounds what a length word may claim. Reading stops early once `record` holds `wanted` bytes.
pub(crate) fn read(
    source: &mut impl Read,
    available: Option<u64>,
    wanted: usize,
    record: &mut Vec<u8>,
) -> Result<Option<u64>, Fault> {
    record.clear();
    let mut taken = 0;
    loop {
        let mut head = [0; HEAD_LEN];
        match fill(source, &mut head)? {
            0 if taken == 0 => return Ok(None),
            HEAD_LEN => {}
            _ => return Err(Damage::Cut.into()),
        }
        let part = PartHead::parse(head, taken == 0)?;
        let joint: &[u8] = if taken == 0 { &[] } else { &MAGIC };
        taken += part.stored_len() as u64;
        if available.is_some_and(|available| taken > available) {
            return Err(Damage::Cut.into());
        }
        if record.len() + joint.len() + part.len > MAX_RECORD_LEN {
            return Err(Damage::TooLong.into());
        }
        let len = part.len.min(wanted.saturating_sub(record.len()));
        if available.is_some() {
            record.reserve_exact(joint.len() + len);
        }
        record.extend_from_slice(joint);
        // With no known size, memory grows with the bytes that really arrive and not with the length word.
        if source.by_ref().take(len as u64).read_to_end(record)? < len {
            return Err(Damage::Cut.into());
        }
        if record.len() >= wanted {
            return Ok(Some(taken));
        }
        source.read_exact(&mut [0; 3][..part.stored_len() - HEAD_LEN - part.len])?;
        if part.ends_record {
            return Ok(Some(taken));
        }
    }
}

/// Reads until `buffer` is full or the source ends.
pub(crate) fn fill(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match source.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// The offset of the first magic that is aligned to 4 within `bytes`.
pub(crate) fn find_magic(bytes: &[u8]) -> Option<usize> {
    const WORDS: usize = 64;
    let words = bytes.as_chunks::<4>().0;
    // A search with no early exit inside a block vectorises.
    let block = words.chunks(WORDS).position(|block| block.iter().fold(false, |hit, word| hit | (*word == MAGIC)))?;
    words[block * WORDS..].iter().position(|word| *word == MAGIC).map(|word| (block * WORDS + word) * 4)
}

/// Writes a record of at most [`MAX_RECORD_LEN`] bytes and returns the bytes written.
pub(crate) fn write(sink: &mut impl Write, record: &[u8]) -> io::Result<u64> {
    let mut rest = record;
    let mut written = 0;
    loop {
        let cut = find_magic(rest);
        let flag = match (written == 0, cut.is_some()) {
            (true, false) => WHOLE,
            (true, true) => FIRST,
            (false, true) => MIDDLE,
            (false, false) => LAST,
        };
        let data = &rest[..cut.unwrap_or(rest.len())];
        let padding = data.len().next_multiple_of(4) - data.len();
        sink.write_all(&MAGIC)?;
        sink.write_all(&(flag << 29 | data.len() as u32).to_le_bytes())?;
        sink.write_all(data)?;
        sink.write_all(&[0; 3][..padding])?;
        written += (HEAD_LEN + data.len() + padding) as u64;
        match cut {
            Some(cut) => rest = &rest[cut + MAGIC.len()..],
            None => return Ok(written),
        }
    }
}
