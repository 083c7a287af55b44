//! The checkpoints of a progressive file as bytes. This form stays as it is in later releases.
//!
//! All numbers are unsigned LEB128. The first is the *stride*. Then come, for each row of MCUs, each scan and each of its
//! lines in that row, the checkpoints at every `stride` MCUs. One has the bits since the scan's checkpoint before, counted
//! in the data of all scans without stuffed zeros and markers. A first scan of DC adds the predictor of each component,
//! with its sign in the lowest bit, and a scan of AC the number of coming blocks whose band has been ended.

use super::pass::{Cursor, Kind, Pass};
use crate::{Error, Result};

/// The data that there is one checkpoint for, which makes them about 4% of it.
const BITS_FOR_EACH: usize = 8 * 70;

const MIN_STRIDE: usize = 4;

/// `lines` are those of all scans together.
pub(super) fn choose_stride(across: usize, lines: usize, bit_len: usize) -> usize {
    let in_each_line = (bit_len / BITS_FOR_EACH + lines / 2) / lines;
    across.div_ceil(in_each_line.max(1)).max(MIN_STRIDE)
}

pub(super) fn write_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline(always)]
pub(super) fn read_number(bytes: &mut &[u8]) -> Result<u32> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.split_off_first().ok_or(Error::Checkpoints)?;
        number |= u32::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Error::Checkpoints)
}

pub(super) fn write(bytes: &mut Vec<u8>, pass: &Pass, cursor: &Cursor, bit_before: usize) {
    write_number(bytes, (cursor.bit - bit_before) as u32);
    match pass.kind {
        Kind::FirstDc => {
            for &predictor in &cursor.predictors[..pass.members().len()] {
                write_number(bytes, ((predictor << 1 ^ predictor >> 15) as u16).into());
            }
        }
        Kind::FirstAc | Kind::FinerAc => write_number(bytes, cursor.ended),
        Kind::Sequential | Kind::FinerDc => {}
    }
}

/// Moves a cursor from a scan's checkpoint to its next.
#[inline(always)]
pub(super) fn read(bytes: &mut &[u8], pass: &Pass, cursor: &mut Cursor) -> Result<()> {
    cursor.bit = ((cursor.bit as u32).wrapping_add(read_number(bytes)?) & u32::MAX >> 1) as usize;
    match pass.kind {
        Kind::FirstDc => {
            for predictor in &mut cursor.predictors[..pass.members().len()] {
                let number = read_number(bytes)?;
                *predictor = (number >> 1) as i16 ^ -((number & 1) as i16);
            }
        }
        Kind::FirstAc | Kind::FinerAc => cursor.ended = read_number(bytes)?,
        Kind::Sequential | Kind::FinerDc => {}
    }
    Ok(())
}
