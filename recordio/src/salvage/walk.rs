//! Divides a damaged file into intact records and lost bytes, in one pass.
//!
//! In a sound file every aligned magic starts a part. So the walk goes from magic to magic and trusts no length: a part
//! is whole only if it ends before the next magic.

use std::fmt;
use std::ops::Range;

use crate::files::RecFile;
use crate::frame::{self, Fault, HEAD_LEN, MAGIC, MAX_RECORD_LEN, PartHead};
use crate::window::Window;
use crate::{Damage, Result};

const READ_AHEAD: usize = 1 << 20;

pub(super) struct Loss {
    pub bytes: Range<u64>,
    /// What is wrong at its start.
    damage: Damage,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bytes {} to {} are lost: {}", self.bytes.start, self.bytes.end, self.damage)
    }
}

#[derive(Default)]
pub(super) struct Walk {
    /// The start of each intact record, and the bytes that it takes.
    pub records: Vec<(u64, u32)>,
    pub losses: Vec<Loss>,
}

impl Walk {
    pub fn over(file: &RecFile, progress: storage::Progress<'_>) -> Result<Self> {
        let mut walk = Self::default();
        let mut window = Window::new(file);
        let mut start = 0;
        while start < file.len {
            progress.report(start, file.len)?;
            let (end, damage) = examine(&mut window, start).map_err(|fault| fault.at(file.location(start, None)))?;
            match (damage, walk.losses.last_mut()) {
                (None, _) => walk.records.push((start, (end - start) as u32)),
                (Some(_), Some(loss)) if loss.bytes.end == start => loss.bytes.end = end,
                (Some(damage), _) => walk.losses.push(Loss { bytes: start..end, damage }),
            }
            start = end;
        }
        Ok(walk)
    }
}

/// Where the record at `start` ends. If it is broken: why, and where the next one could start.
fn examine(window: &mut Window<'_>, start: u64) -> Result<(u64, Option<Damage>), Fault> {
    let mut offset = start;
    let mut joined_len = 0;
    loop {
        let head = window.bytes_at(offset, HEAD_LEN, READ_AHEAD)?.first_chunk().copied();
        let part = head.ok_or(Damage::Cut).and_then(|head| PartHead::parse(head, offset == start));
        // What follows the parts so far may well be the start of a good record.
        if let (Err(damage), true) = (part, offset > start) {
            return Ok((offset, Some(damage)));
        }
        let end = part.map_or(u64::MAX, |part| offset + part.stored_len() as u64);
        let next = next_magic(window, offset + MAGIC.len() as u64, end.min(window.file.len))?;
        joined_len += part.map_or(0, |part| part.len) + if offset > start { MAGIC.len() } else { 0 };
        match part {
            Err(damage) => return Ok((next, Some(damage))),
            Ok(_) if next < end => {
                return Ok((next, Some(if next == window.file.len { Damage::Cut } else { Damage::Overrun })));
            }
            Ok(_) if joined_len > MAX_RECORD_LEN => return Ok((end, Some(Damage::TooLong))),
            Ok(part) if part.ends_record => return Ok((end, None)),
            Ok(_) => offset = end,
        }
    }
}

/// The first aligned magic from `offset` on, or `limit` if there is none before that.
fn next_magic(window: &mut Window<'_>, mut offset: u64, limit: u64) -> Result<u64, Fault> {
    while offset + MAGIC.len() as u64 <= limit {
        let bytes = window.bytes_at(offset, MAGIC.len(), READ_AHEAD)?;
        let bytes = &bytes[..(bytes.len() as u64).min(limit - offset) as usize / 4 * 4];
        match frame::find_magic(bytes) {
            Some(found) => return Ok(offset + found as u64),
            None if bytes.is_empty() => return Err(Damage::Cut.into()),
            None => offset += bytes.len() as u64,
        }
    }
    Ok(limit)
}

/// Joins a record that the walk has found intact.
pub(super) fn read(window: &mut Window<'_>, offset: u64, len: u32, record: &mut Vec<u8>) -> Result<(), Fault> {
    let mut bytes = window.bytes_at(offset, len as usize, READ_AHEAD)?;
    frame::read(&mut bytes, Some(len.into()), usize::MAX, record)?.ok_or(Damage::Cut)?;
    Ok(())
}
