//! Builds an index by walking over the records.

use super::{Index, KeyBy};
use crate::files::RecFile;
use crate::frame::{self, Fault, HEAD_LEN, PartHead};
use crate::window::Window;
use crate::{Damage, Key, Result};

/// Keys by position start at `first_key`.
pub(crate) fn scan(file: &RecFile, key_by: KeyBy, first_key: usize, progress: storage::Progress<'_>) -> Result<Index> {
    let mut window = Walk { window: Window::new(file), stride: 0 };
    let mut index = Index::default();
    let mut offset = 0;
    while offset < file.len {
        if index.len() % 256 == 0 {
            progress.report(offset, file.len)?;
        }
        let position = Key::from(first_key + index.len());
        let located = |fault: Fault| fault.at(file.location(offset, Some(position.clone())));
        let end = window.record_end(offset).map_err(located)?;
        let key = match key_by {
            KeyBy::Position => position.clone(),
            KeyBy::HeaderId => Key::from(window.header_id(offset).map_err(located)?),
        };
        index.push(key, offset);
        offset = end;
    }
    Ok(index)
}

pub(crate) fn end_of_record(file: &RecFile, offset: u64) -> Result<u64, Fault> {
    Walk { window: Window::new(file), stride: usize::MAX }.record_end(offset)
}

struct Walk<'a> {
    window: Window<'a>,
    /// The length of the latest part.
    stride: usize,
}

impl Walk<'_> {
    /// Reads far ahead while records are small, and hardly at all while they are large and mostly skipped.
    fn bytes_at(&mut self, offset: u64) -> Result<&[u8], Fault> {
        self.window.bytes_at(offset, HEAD_LEN, if self.stride < 4096 { 1 << 16 } else { 512 })
    }

    fn record_end(&mut self, start: u64) -> Result<u64, Fault> {
        let mut offset = start;
        loop {
            let part = PartHead::parse(*self.bytes_at(offset)?.first_chunk().ok_or(Damage::Cut)?, offset == start)?;
            self.stride = part.stored_len();
            offset += part.stored_len() as u64;
            if offset > self.window.file.len {
                return Err(Damage::Cut.into());
            }
            if part.ends_record {
                return Ok(offset);
            }
        }
    }

    fn header_id(&mut self, offset: u64) -> Result<u64, Fault> {
        let bytes = self.bytes_at(offset)?;
        match frame::unsplit_len(bytes) {
            Some(len) => Ok(crate::Header::unpack(&bytes[HEAD_LEN..][..len])?.0.id),
            None => Ok(self.window.file.header(offset)?.id),
        }
    }
}
