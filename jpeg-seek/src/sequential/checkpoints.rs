//! Checkpoints as bytes: one byte, the *stride*, and then a checkpoint at every `stride` MCUs of each row of MCUs.
//!
//! A checkpoint is 10 bytes, little-endian: the MCU's first bit as a `u32`, counted in the data without its stuffed
//! zeros and restart markers, and the three DC predictors there as `i16`. This form stays as it is in later releases.

use super::route::MAX_BLOCKS;
use crate::kernels::Block;
use crate::{Error, Jpeg, Result};

const LEN: usize = 10;

/// The data that there is one checkpoint for, which makes them about 1.8% of it.
const BITS_FOR_EACH: usize = 8 * 54 * LEN;

/// Starting a lane costs about as much as decoding a few blocks.
const MIN_STRIDE: usize = 4;

/// All that is needed to start decoding at an MCU.
#[derive(Clone, Copy, Default)]
pub(crate) struct Checkpoint {
    pub bit: usize,
    pub predictors: [i16; 3],
}

impl Checkpoint {
    /// Turns the DC differences of whole MCUs into values, and moves the predictors past them.
    #[inline(always)]
    pub fn add_up(&mut self, blocks: &mut [Block], mcu_len: usize) {
        let [mut luma, mut blue, mut red] = self.predictors;
        let add = |predictor: &mut i16, block: &mut Block| {
            *predictor = predictor.wrapping_add(block[0]);
            block[0] = *predictor;
        };
        for mcu in blocks.chunks_mut(mcu_len) {
            match mcu {
                [grey] => add(&mut luma, grey),
                [lumas @ .., to_blue, to_red] => {
                    lumas.iter_mut().for_each(|block| add(&mut luma, block));
                    add(&mut blue, to_blue);
                    add(&mut red, to_red);
                }
                [] => {}
            }
        }
        self.predictors = [luma, blue, red];
    }

    pub fn append_to(self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&(self.bit as u32).to_le_bytes());
        bytes.extend_from_slice(self.predictors.map(i16::to_le_bytes).as_flattened());
    }
}

fn max_stride(jpeg: &Jpeg<'_>) -> usize {
    MAX_BLOCKS / jpeg.mcu_blocks().len()
}

/// Denser data gets more checkpoints, since more time is lost in skipping it.
pub(crate) fn choose_stride(jpeg: &Jpeg<'_>, bit_len: usize) -> usize {
    let [across, down] = jpeg.mcus;
    let in_each_row = ((bit_len / BITS_FOR_EACH + down / 2) / down).max(across.div_ceil(max_stride(jpeg)));
    across.div_ceil(in_each_row).max(MIN_STRIDE)
}

#[derive(Clone, Copy)]
pub(crate) struct Checkpoints<'a> {
    pub stride: usize,
    in_each_row: usize,
    all: &'a [[u8; LEN]],
}

impl<'a> Checkpoints<'a> {
    pub fn parse(bytes: &'a [u8], jpeg: &Jpeg<'_>) -> Result<Self> {
        let (stride, rest) =
            bytes.split_first().map(|(&stride, rest)| (usize::from(stride), rest)).ok_or(Error::Checkpoints)?;
        let [across, down] = jpeg.mcus;
        if !(1..=max_stride(jpeg)).contains(&stride) || rest.len() != LEN * down * across.div_ceil(stride) {
            return Err(Error::Checkpoints);
        }
        Ok(Self { stride, in_each_row: across.div_ceil(stride), all: rest.as_chunks().0 })
    }

    /// The last one at or before an MCU of a row.
    pub fn before(&self, row: usize, column: usize) -> Checkpoint {
        let [b0, b1, b2, b3, y0, y1, cb0, cb1, cr0, cr1] = self.all[row * self.in_each_row + column / self.stride];
        Checkpoint {
            bit: u32::from_le_bytes([b0, b1, b2, b3]) as usize,
            predictors: [[y0, y1], [cb0, cb1], [cr0, cr1]].map(i16::from_le_bytes),
        }
    }
}
