//! The AC coefficients of one block in one progressive scan.
//!
//! How many bits a refining scan spends on a block depends on which of its coefficients are not zero yet. That is kept as
//! one bit for each, so a block that is not wanted is passed without touching its coefficients.

use super::codes::{Codes, Reader, Symbol};
use crate::kernels::{BLOCK_LEN, Block};
use crate::{Error, Result};

const TOO_LONG: Error = Error::Damaged("a block has too many coefficients");

/// For each byte, the places of its set bits, one in each byte.
const SET_BITS: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 1_usize);
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// Room for the places of all bits, and for any index that a run can reach.
pub(super) type Places = [u8; 256];

#[derive(Clone, Copy, Default)]
pub(super) struct Band {
    /// Both are included.
    pub first: usize,
    pub last: usize,
    /// The lowest bit that this scan gives.
    pub shift: u8,
}

impl Band {
    pub fn mask(self) -> u64 {
        u64::MAX >> (63 - self.last) & u64::MAX << self.first
    }

    /// The first scan of these coefficients. Gives the number of blocks after this one that have none of them.
    #[inline(always)]
    pub fn begin<const KEEPS: bool>(
        self,
        reader: &mut Reader<'_>,
        codes: &Codes,
        block: &mut Block,
        nonzero: &mut u64,
    ) -> Result<u32> {
        let (mut place, mut found, mut empty_blocks) = (self.first, 0, 0);
        while place <= self.last {
            let symbol = reader.symbol(codes)?;
            if symbol.is_end() {
                empty_blocks = end_run(reader, symbol) - 1;
                break;
            }
            place += usize::from(symbol.run);
            if symbol.size > 0 {
                if place >= BLOCK_LEN {
                    return Err(TOO_LONG);
                }
                found |= 1 << place;
                if KEEPS {
                    block[place] = reader.value(symbol) << self.shift;
                }
            }
            reader.skip_few(symbol.len);
            place += 1;
        }
        *nonzero |= found;
        Ok(empty_blocks)
    }

    /// One more bit of each coefficient. `ended` counts the blocks, from this one on, that get no new coefficient.
    #[inline(always)]
    pub fn refine<const KEEPS: bool>(
        self,
        reader: &mut Reader<'_>,
        codes: &Codes,
        ended: &mut u32,
        zeros: &mut Places,
        block: &mut Block,
        nonzero: &mut u64,
    ) -> Result<()> {
        let known = *nonzero & self.mask();
        // One bit for each known coefficient, the first highest. They lie between the symbols.
        let (mut corrections, mut corrected) = (0, 0);
        if *ended == 0 {
            let (zero_count, mut zero, mut found) = (list_set_bits(!known & self.mask(), zeros), 0, 0);
            loop {
                let symbol = reader.symbol(codes)?;
                if symbol.is_end() {
                    *ended = end_run(reader, symbol);
                    break;
                }
                zero += usize::from(symbol.run);
                if zero >= zero_count || symbol.size > 1 {
                    return Err(TOO_LONG);
                }
                let place = usize::from(zeros[zero % 256]) % BLOCK_LEN;
                let passed = place - self.first - zero;
                found |= u64::from(symbol.size) << place;
                if KEEPS {
                    block[place] = reader.value(symbol) << self.shift;
                    let following = if passed - corrected <= 32 {
                        u64::from(reader.number(symbol.len, 32)) << 32
                    } else {
                        reader.all_after(symbol.len)
                    };
                    corrections = corrections & !(u64::MAX >> corrected) | following >> corrected;
                }
                reader.skip(usize::from(symbol.len) + passed - corrected);
                (corrected, zero) = (passed, zero + 1);
                if place == self.last {
                    break;
                }
            }
            *nonzero |= found;
        }
        if *ended > 0 {
            if KEEPS {
                corrections = corrections & !(u64::MAX >> corrected) | reader.all_after(0) >> corrected;
            }
            reader.skip(known.count_ones() as usize - corrected);
            *ended -= 1;
        }
        if KEEPS {
            correct(block, known, corrections, self.shift);
        }
        Ok(())
    }
}

/// The number of blocks that a symbol ends, this one included.
#[inline(always)]
fn end_run(reader: &mut Reader<'_>, symbol: Symbol) -> u32 {
    let count = (1 << symbol.run) + reader.number(symbol.code_len, symbol.run);
    reader.skip_few(symbol.code_len + symbol.run);
    count
}

/// Gives their number. It does without `pdep`, which AMD's processors before Zen 3 take hundreds of cycles for.
#[inline(always)]
fn list_set_bits(bits: u64, places: &mut Places) -> usize {
    let mut count = 0;
    for (number, byte) in (0..).zip(bits.to_le_bytes()) {
        let listed = SET_BITS[usize::from(byte)] + number * 0x0808_0808_0808_0808;
        places[count % 128..][..8].copy_from_slice(&listed.to_le_bytes());
        count += byte.count_ones() as usize;
    }
    count
}

/// Moves each known coefficient whose correction is set away from zero.
#[inline(always)]
fn correct(block: &mut Block, mut known: u64, mut corrections: u64, shift: u8) {
    while known != 0 {
        let coefficient = &mut block[known.trailing_zeros() as usize % BLOCK_LEN];
        let (step, sign) = (((corrections >> 63) as i16) << shift, *coefficient >> 15);
        *coefficient = coefficient.wrapping_add((step ^ sign) - sign);
        (known, corrections) = (known & (known - 1), corrections << 1);
    }
}
