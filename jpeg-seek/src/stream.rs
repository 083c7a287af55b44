//! The entropy data as plain bits: stuffed zeros and restart markers are taken out first, so that reading needs no test.

use std::ops::Range;

use crate::kernels::Kernels;
use crate::segments::END_OF_IMAGE;
use crate::{Error, Result};

/// Bit positions must fit 31 bits.
const MAX_LEN: usize = (1 << 28) - 1024;

/// Room for whole vectors, and for reading past the end.
const SLACK: usize = 64;

/// Data before what is wanted is only counted, this much at a time.
const SKIP_LEN: usize = 256;

pub(crate) const ALL_BITS: Range<usize> = 0..usize::MAX;

pub(crate) const BAD_CODE: Error = Error::Damaged("its data holds bits that are no Huffman code");

#[derive(Default)]
pub(crate) struct Stream {
    /// It only grows, which spares zeroing it for each file.
    bytes: Vec<u8>,
    /// For each scan: the first bit of each restart interval, and then the end of the last.
    pub starts: Vec<usize>,
    /// Whether a marker follows the data.
    is_terminated: bool,
    /// Whether the end marker follows the latest scan at once.
    pub ends_file: bool,
    /// Whether a restart marker had another number than was due.
    pub is_misnumbered: bool,
}

impl Stream {
    pub fn clear(&mut self) {
        self.starts.clear();
        self.is_misnumbered = false;
    }

    /// Adds the scan that `data` starts with, and gives what follows it. Bits that are not `wanted` may be left out.
    #[inline(always)]
    pub fn append<'a>(
        &mut self,
        kernels: impl Kernels,
        data: &'a [u8],
        intervals: usize,
        wanted: Range<usize>,
    ) -> Result<&'a [u8]> {
        let (mut read, mut written, mut restarts) = (0, self.bit_len() / 8, 0);
        if written + data.len() > MAX_LEN {
            return Err(Error::Unsupported("more than 256 MiB of data"));
        }
        self.bytes.resize(self.bytes.len().max(written + data.len() + SLACK), 0);
        self.starts.push(8 * written);
        let out = &mut self.bytes[..];
        self.is_terminated = loop {
            while written + SKIP_LEN <= wanted.start / 8
                && let Some(chunk) = data[read..].first_chunk()
                && let Some(stuffed) = count_stuffed(chunk)
            {
                let len = SKIP_LEN + usize::from(chunk[SKIP_LEN - 1] == 0xFF);
                (read, written) = (read + len, written + len - stuffed);
            }
            while let Some(chunk) = data[read..].first_chunk::<64>() {
                out[written..][..64].copy_from_slice(chunk);
                // The usual case must be a branch, or each chunk would wait for the search in the one before.
                let Some(plain) = kernels.find_ff(chunk) else {
                    (read, written) = (read + 64, written + 64);
                    continue;
                };
                (read, written) = (read + plain, written + plain);
                break;
            }
            match data[read..] {
                _ if written > wanted.end / 8 => break false,
                [byte @ 0x00..=0xFE, ..] => (out[written], read, written) = (byte, read + 1, written + 1),
                [0xFF, 0x00, ..] => (out[written], read, written) = (0xFF, read + 2, written + 1),
                [0xFF, 0xFF, ..] => read += 1,
                [0xFF, marker @ 0xD0..=0xD7, ..] if restarts + 1 < intervals => {
                    self.is_misnumbered |= usize::from(marker - 0xD0) != restarts % 8;
                    self.starts.push(8 * written);
                    (read, restarts) = (read + 2, restarts + 1);
                }
                [0xFF, _, ..] => break true,
                _ => break false,
            }
        };
        out[written..][..SLACK].fill(0);
        self.starts.push(8 * written);
        self.ends_file = data[read..].starts_with(&[0xFF, END_OF_IMAGE]);
        if wanted == ALL_BITS && restarts + 1 < intervals {
            return Err(self.too_short());
        }
        Ok(&data[read..])
    }

    pub fn too_short(&self) -> Error {
        if self.is_terminated { Error::Damaged("its data ends before the picture does") } else { Error::Cut }
    }

    pub fn bit_len(&self) -> usize {
        self.starts.last().copied().unwrap_or(0)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.bit_len() / 8]
    }

    pub fn bits(&self) -> Bits<'_> {
        Bits(&self.bytes[..self.bit_len() / 8 + SLACK])
    }
}

/// The `0xFF`s among all bytes but the last, unless one of them starts a marker.
#[inline(always)]
fn count_stuffed(chunk: &[u8; SKIP_LEN + 1]) -> Option<usize> {
    let (mut count, mut followers) = (0_u8, 0);
    for place in 0..SKIP_LEN {
        let is_ff = u8::from(chunk[place] == 0xFF);
        count = count.wrapping_add(is_ff);
        followers |= is_ff.wrapping_neg() & chunk[place + 1];
    }
    (followers == 0).then_some(count.into())
}

#[derive(Clone, Copy)]
pub(crate) struct Bits<'a>(&'a [u8]);

impl Bits<'_> {
    /// How many of the bits from [`at`](Self::at) are always real.
    pub const VALID: usize = 57;

    /// The bits from a position on, first bit highest. Past the end they are zeros.
    #[inline(always)]
    pub fn at(self, bit: usize) -> u64 {
        match self.0.get(bit / 8..bit / 8 + 8).and_then(<[u8]>::first_chunk) {
            Some(bytes) => u64::from_be_bytes(*bytes) << (bit % 8),
            None => 0,
        }
    }
}
