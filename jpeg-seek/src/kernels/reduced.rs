//! Blocks to fewer than 8 by 8 samples, from their lowest frequencies alone. Only a damaged file overflows.
//!
//! A weight is the mean of a frequency's cosine over a sample, times the root of 2.

use super::{Block, STORED_AT};

/// The quantization steps of the lowest frequencies, in the order of [`LOWEST`].
pub(crate) type LowSteps = [i16; 16];

/// The places in the zigzag order of the four lowest rows and columns. Both come as 0, 2, 1, 3, in the pairs that are
/// multiplied together: rows 0 and 2 of each column, and then rows 1 and 3.
pub(super) const LOWEST: [usize; 16] = [0, 3, 5, 12, 1, 8, 6, 17, 2, 9, 7, 18, 4, 11, 13, 24];

/// For each of four samples, the weights of the frequencies 0, 2, 1 and 3, with 8 bits after the point.
pub(super) const WEIGHTS_OF_4: [[i16; 4]; 4] =
    [[256, 237, 328, 115], [256, -237, 136, -278], [256, -237, -136, 278], [256, 237, -328, -115]];

/// The columns keep two more bits than they need. The rows also divide by 8, and move the result up by 128.
pub(super) const COLUMN_SHIFT_OF_4: i32 = 6;
pub(super) const ROW_SHIFT_OF_4: i32 = 13;

/// Of the lowest two rows and columns: where each is in [`LOWEST`].
pub(super) const LOWEST_OF_2: [usize; 4] = [0, 4, 8, 12];

/// For each of two by two samples, the weights of those four, with 12 bits after the point.
pub(super) const WEIGHTS_OF_2: [[i16; 4]; 4] =
    [[4096, 3712, 3712, 3364], [4096, -3712, 3712, -3364], [4096, 3712, -3712, -3364], [4096, -3712, -3712, 3364]];
pub(super) const SHIFT_OF_2: i32 = 15;

/// Rounds a sum that is then shifted, and moves it up by 128.
pub(super) const fn sample_bias(shift: i32) -> i32 {
    (1 << (shift - 1)) + (128 << shift)
}

pub(crate) fn low_steps(steps: &Block) -> LowSteps {
    LOWEST.map(|place| steps[usize::from(STORED_AT[place])])
}

#[inline(always)]
fn weighted_sum(values: [i16; 4], weights: [i16; 4], bias: i32) -> i32 {
    (0..4).fold(bias, |sum, n| sum.wrapping_add(i32::from(values[n]) * i32::from(weights[n])))
}

#[inline(always)]
fn sample(values: [i16; 4], weights: [i16; 4], shift: i32) -> u8 {
    (weighted_sum(values, weights, sample_bias(shift)) >> shift).clamp(0, 255) as u8
}

#[inline(always)]
pub(super) fn four_by_four(block: &Block, steps: &LowSteps, out: &mut [u8], stride: usize) {
    let input = |at: usize| block[LOWEST[at]].wrapping_mul(steps[at]);
    let columns: [_; 4] = std::array::from_fn(|column| [0, 1, 8, 9].map(|at| input(2 * column + at)));
    for (y, weights) in WEIGHTS_OF_4.into_iter().enumerate() {
        let row = columns.map(|column| {
            let sum = weighted_sum(column, weights, 1 << (COLUMN_SHIFT_OF_4 - 1)) >> COLUMN_SHIFT_OF_4;
            sum.clamp(i16::MIN.into(), i16::MAX.into()) as i16
        });
        out[y * stride..][..4].copy_from_slice(&WEIGHTS_OF_4.map(|weights| sample(row, weights, ROW_SHIFT_OF_4)));
    }
}

#[inline(always)]
pub(super) fn two_by_two(block: &Block, steps: &LowSteps, out: &mut [u8], stride: usize) {
    let inputs = LOWEST_OF_2.map(|at| block[LOWEST[at]].wrapping_mul(steps[at]));
    let samples = WEIGHTS_OF_2.map(|weights| sample(inputs, weights, SHIFT_OF_2));
    out[..2].copy_from_slice(&samples[..2]);
    out[stride..][..2].copy_from_slice(&samples[2..]);
}

#[inline(always)]
pub(crate) fn mean(block: &Block, steps: &LowSteps) -> u8 {
    ((i32::from(block[0].wrapping_mul(steps[0])) + sample_bias(3)) >> 3).clamp(0, 255) as u8
}
