//! Blocks to fewer than 8 by 8 samples, from their lowest frequencies alone.

use crate::kernels::{Block, STORED_AT};

/// By how much a picture is shrunk along each axis while it is decoded.
///
/// A sample is about the mean of the pixels that it stands for. Chroma that is subsampled is shrunk half as much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Reduction {
    #[default]
    None,
    Half,
    Quarter,
    Eighth,
}

impl Reduction {
    /// 1, 2, 4 or 8.
    pub fn factor(self) -> usize {
        1 << self as usize
    }
}

/// The places of the lowest frequencies in the zigzag order, by row and column.
const ZIGZAG: [[usize; 4]; 4] = [[0, 1, 5, 6], [2, 4, 7, 13], [3, 8, 12, 17], [9, 11, 18, 24]];

/// A weight is the mean of a frequency's cosine over a sample, times the root of 2, with this many bits after the point.
const WEIGHT_BITS: u32 = 8;
const ONE: i32 = 1 << WEIGHT_BITS;

/// Both passes, and the 1/8 of the transform.
const SHIFT: u32 = 2 * WEIGHT_BITS + 3;
const BIAS: i32 = (1 << (SHIFT - 1)) + (128 << SHIFT);

/// Writes `SIDE` rows of `SIDE` samples, `stride` apart. `SIDE` is 1, 2 or 4.
#[inline(always)]
pub(crate) fn inverse_dct<const SIDE: usize>(block: &Block, quantization: &Block, out: &mut [u8], stride: usize) {
    let mut rows = [[0; SIDE]; SIDE];
    for (row, places) in rows.iter_mut().zip(ZIGZAG) {
        for (value, place) in row.iter_mut().zip(places) {
            *value = block[place].wrapping_mul(quantization[usize::from(STORED_AT[place])]).into();
        }
    }
    transform_columns(&mut rows);
    let mut columns = [[0; SIDE]; SIDE];
    for (x, column) in columns.iter_mut().enumerate() {
        *column = std::array::from_fn(|y| rows[y][x]);
    }
    transform_columns(&mut columns);
    for y in 0..SIDE {
        let row: [u8; SIDE] = std::array::from_fn(|x| (columns[x][y].wrapping_add(BIAS) >> SHIFT).clamp(0, 255) as u8);
        out[y * stride..][..SIDE].copy_from_slice(&row);
    }
}

/// Only a damaged file overflows.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "a column is in several rows")]
fn transform_columns<const SIDE: usize>(rows: &mut [[i32; SIDE]; SIDE]) {
    for x in 0..SIDE {
        let weigh = |frequency: usize, weight: i32| std::num::Wrapping(rows[frequency][x].wrapping_mul(weight));
        let outputs = match SIDE {
            1 => [weigh(0, ONE); 4],
            2 => [weigh(0, ONE) + weigh(1, 232), weigh(0, ONE) - weigh(1, 232), Default::default(), Default::default()],
            _ => {
                let even = [weigh(0, ONE) + weigh(2, 237), weigh(0, ONE) - weigh(2, 237)];
                let odd = [weigh(1, 328) + weigh(3, 115), weigh(1, 136) - weigh(3, 278)];
                [even[0] + odd[0], even[1] + odd[1], even[1] - odd[1], even[0] - odd[0]]
            }
        };
        for (row, output) in rows.iter_mut().zip(outputs) {
            row[x] = output.0;
        }
    }
}
