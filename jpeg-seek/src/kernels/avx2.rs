#![allow(unsafe_code)]

use std::arch::x86_64::*;

use bytemuck::cast;

use super::reduced::{
    COLUMN_SHIFT_OF_4, LOWEST, LOWEST_OF_2, LowSteps, ROW_SHIFT_OF_4, SHIFT_OF_2, WEIGHTS_OF_2, WEIGHTS_OF_4,
    sample_bias,
};
use super::{Block, COLUMN_BIAS, COLUMN_SHIFT, Kernels, ROW_BIAS, ROW_SHIFT, Task, WEIGHTS, ZIGZAG};

/// For each quarter of the transform's input: the byte shuffles that take its coefficients from each eighth of a block.
/// An index with its top bit set gives a zero.
const SHUFFLES: [[[u16; 16]; 8]; 4] = {
    let (mut table, mut at) = ([[[0x8080; 16]; 8]; 4], 0);
    while at < ZIGZAG.len() {
        table[at / 16][ZIGZAG[at] as usize / 8][at % 16] = 0x0100 + 0x0202 * (ZIGZAG[at] as u16 % 8);
        at += 1;
    }
    table
};

/// The same for the [`LOWEST`] frequencies, which lie in the first four eighths.
const LOW_SHUFFLES: [[u16; 16]; 4] = {
    let (mut table, mut at) = ([[0x8080; 16]; 4], 0);
    while at < LOWEST.len() {
        table[LOWEST[at] / 8][at] = 0x0100 + 0x0202 * (LOWEST[at] as u16 % 8);
        at += 1;
    }
    table
};

/// One of the two pairs of weights, for each of four samples.
#[inline(always)]
fn pair_of_each(weights: [[i16; 4]; 4], pair: usize) -> [[i16; 2]; 4] {
    weights.map(|weights| [weights[2 * pair], weights[2 * pair + 1]])
}

/// Proof that the processor has AVX2, and the scalar extensions that came with it, which the Huffman loop gains from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let has_bmi = is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2");
        let has_scalar = has_bmi && is_x86_feature_detected!("movbe") && is_x86_feature_detected!("popcnt");
        (is_x86_feature_detected!("avx2") && has_scalar).then_some(Self(()))
    }

    pub fn run<T: Task>(self, task: T) -> T::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,movbe,popcnt")]
        fn with_avx2<T: Task>(task: T, kernels: Avx2) -> T::Output {
            task.run(kernels)
        }
        // SAFETY: `self` proves that the processor has these features.
        unsafe { with_avx2(task, self) }
    }

    /// Eight transforms side by side. Each input holds one pair of frequencies of all eight.
    #[inline(always)]
    fn transform<const SHIFT: i32>(self, pairs: [__m256i; 4], bias: i32) -> [__m256i; 8] {
        // SAFETY: `self` proves AVX2, and nothing here touches memory.
        unsafe {
            let weigh = |output: usize, pair: usize| {
                let [low, high] = [WEIGHTS[output][2 * pair], WEIGHTS[output][2 * pair + 1]];
                _mm256_madd_epi16(pairs[pair], _mm256_set1_epi32(i32::from(high) << 16 | i32::from(low as u16)))
            };
            let mut outputs = [_mm256_setzero_si256(); 8];
            // Outputs 3 and 2 have the even weights of 0 and 1, with the second pair negated.
            for first in 0..2 {
                let (base, turn) = (_mm256_add_epi32(weigh(first, 0), _mm256_set1_epi32(bias)), weigh(first, 1));
                for (output, even) in [(first, _mm256_add_epi32(base, turn)), (3 - first, _mm256_sub_epi32(base, turn))]
                {
                    let odd = _mm256_add_epi32(weigh(output, 2), weigh(output, 3));
                    outputs[output] = _mm256_srai_epi32::<SHIFT>(_mm256_add_epi32(even, odd));
                    outputs[7 - output] = _mm256_srai_epi32::<SHIFT>(_mm256_sub_epi32(even, odd));
                }
            }
            outputs
        }
    }
}

impl Kernels for Avx2 {
    #[inline(always)]
    fn inverse_dct_of_4(self, block: &Block, steps: &LowSteps, out: &mut [u8], stride: usize) {
        let (eighths, pairs) = (block.as_chunks::<8>().0, [0, 1].map(|pair| pair_of_each(WEIGHTS_OF_4, pair)));
        // SAFETY: `self` proves AVX2, and nothing here touches memory.
        let rows: [[u8; 4]; 8] = unsafe {
            let mut inputs = _mm256_setzero_si256();
            for (&eighth, shuffle) in eighths.iter().zip(LOW_SHUFFLES) {
                let values = _mm256_broadcastsi128_si256(cast(eighth));
                inputs = _mm256_or_si256(inputs, _mm256_shuffle_epi8(values, cast(shuffle)));
            }
            let inputs = _mm256_mullo_epi16(inputs, cast(*steps));

            // One half of a vector makes row 0, and the other row 1. Rows 3 and 2 have their odd part negated.
            let down = |pair: usize| cast([[pairs[pair][0]; 4], [pairs[pair][1]; 4]]);
            let even = _mm256_madd_epi16(_mm256_permute4x64_epi64::<0b01_00_01_00>(inputs), down(0));
            let odd = _mm256_madd_epi16(_mm256_permute4x64_epi64::<0b11_10_11_10>(inputs), down(1));
            let even = _mm256_add_epi32(even, _mm256_set1_epi32(1 << (COLUMN_SHIFT_OF_4 - 1)));
            let rows = _mm256_packs_epi32(
                _mm256_srai_epi32::<COLUMN_SHIFT_OF_4>(_mm256_add_epi32(even, odd)),
                _mm256_srai_epi32::<COLUMN_SHIFT_OF_4>(_mm256_sub_epi32(even, odd)),
            );

            let samples = |even, odd| {
                let sum = _mm256_add_epi32(
                    _mm256_madd_epi16(even, cast([pairs[0]; 2])),
                    _mm256_madd_epi16(odd, cast([pairs[1]; 2])),
                );
                _mm256_srai_epi32::<ROW_SHIFT_OF_4>(_mm256_add_epi32(
                    sum,
                    _mm256_set1_epi32(sample_bias(ROW_SHIFT_OF_4)),
                ))
            };
            let words = _mm256_packs_epi32(
                samples(_mm256_shuffle_epi32::<0x00>(rows), _mm256_shuffle_epi32::<0x55>(rows)),
                samples(_mm256_shuffle_epi32::<0xAA>(rows), _mm256_shuffle_epi32::<0xFF>(rows)),
            );
            cast(_mm256_packus_epi16(words, words))
        };
        for (y, place) in [0, 4, 5, 1].into_iter().enumerate() {
            out[y * stride..][..4].copy_from_slice(&rows[place]);
        }
    }

    #[inline(always)]
    fn inverse_dct_of_2(self, block: &Block, steps: &LowSteps, out: &mut [u8], stride: usize) {
        // All four lie in the first eighth.
        let shuffle = |pair: usize| cast([[0, 1].map(|n| LOW_SHUFFLES[0][LOWEST_OF_2[2 * pair + n]]); 4]);
        let steps = |pair: usize| cast([[0, 1].map(|n| steps[LOWEST_OF_2[2 * pair + n]]); 4]);
        // SAFETY: `self` proves AVX2, and nothing here touches memory.
        let rows: [[u8; 2]; 8] = unsafe {
            let mut sums = _mm_set1_epi32(sample_bias(SHIFT_OF_2));
            for pair in 0..2 {
                let inputs =
                    _mm_mullo_epi16(_mm_shuffle_epi8(cast(block.as_chunks::<8>().0[0]), shuffle(pair)), steps(pair));
                sums = _mm_add_epi32(sums, _mm_madd_epi16(inputs, cast(pair_of_each(WEIGHTS_OF_2, pair))));
            }
            let samples = _mm_srai_epi32::<SHIFT_OF_2>(sums);
            let words = _mm_packs_epi32(samples, samples);
            cast(_mm_packus_epi16(words, words))
        };
        out[..2].copy_from_slice(&rows[0]);
        out[stride..][..2].copy_from_slice(&rows[1]);
    }

    #[inline(always)]
    fn find_ff(self, bytes: &[u8; 64]) -> Option<usize> {
        // SAFETY: `self` proves AVX2, and the loads are of the two halves of the array.
        let found = unsafe {
            let half = |start: usize| _mm256_loadu_si256(bytes.as_ptr().add(start).cast());
            let found = |start| _mm256_movemask_epi8(_mm256_cmpeq_epi8(half(start), _mm256_set1_epi8(-1))) as u32;
            u64::from(found(32)) << 32 | u64::from(found(0))
        };
        (found != 0).then(|| found.trailing_zeros() as usize)
    }

    #[inline(always)]
    fn inverse_dct(self, block: &Block, quantization: &Block, out: &mut [u8], stride: usize) {
        assert!(stride <= 1 << 20 && 7 * stride + 8 <= out.len());
        // SAFETY: `self` proves AVX2. The loads are of whole arrays, or of their quarters and eighths, and the stores are of 8 bytes in
        // rows 0 to 7, which the assertion shows to be within `out`.
        unsafe {
            let mut inputs = [_mm256_setzero_si256(); 4];
            for (quarter, input) in inputs.iter_mut().enumerate() {
                for (eighth, shuffle) in SHUFFLES[quarter].iter().enumerate() {
                    let values = _mm256_broadcastsi128_si256(_mm_loadu_si128(block.as_ptr().add(8 * eighth).cast()));
                    *input = _mm256_or_si256(
                        *input,
                        _mm256_shuffle_epi8(values, _mm256_loadu_si256(shuffle.as_ptr().cast())),
                    );
                }
                *input = _mm256_mullo_epi16(*input, _mm256_loadu_si256(quantization.as_ptr().add(16 * quarter).cast()));
            }
            let rows = self.transform::<COLUMN_SHIFT>(inputs, COLUMN_BIAS);

            // Columns are stored in pairs too, so narrowing a row gives four 32-bit pairs. Those are transposed.
            let narrow = |first: usize| _mm256_castsi256_ps(_mm256_packs_epi32(rows[first], rows[first + 1]));
            let (a, b, c, d) = (narrow(0), narrow(2), narrow(4), narrow(6));
            let evens = |a, b| _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(a, b));
            let odds = |a, b| _mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(a, b));
            let (lows, highs) =
                (|a, b| _mm256_permute2x128_si256::<0x20>(a, b), |a, b| _mm256_permute2x128_si256::<0x31>(a, b));
            let pairs = [
                lows(evens(a, b), evens(c, d)),
                lows(odds(a, b), odds(c, d)),
                highs(evens(a, b), evens(c, d)),
                highs(odds(a, b), odds(c, d)),
            ];
            let columns = self.transform::<ROW_SHIFT>(pairs, ROW_BIAS);

            // Each half of a vector becomes four columns of four rows, which a byte shuffle turns into rows.
            let by_rows =
                _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
            let narrow = |first: usize| _mm256_packs_epi32(columns[first], columns[first + 1]);
            let bytes =
                |first: usize| _mm256_shuffle_epi8(_mm256_packus_epi16(narrow(first), narrow(first + 2)), by_rows);
            let mut store_two = |row: usize, rows: __m128i| {
                _mm_storel_epi64(out.as_mut_ptr().add(row * stride).cast(), rows);
                _mm_storel_epi64(out.as_mut_ptr().add((row + 1) * stride).cast(), _mm_unpackhi_epi64(rows, rows));
            };
            for (row, rows) in
                [(0, _mm256_unpacklo_epi32(bytes(0), bytes(4))), (2, _mm256_unpackhi_epi32(bytes(0), bytes(4)))]
            {
                store_two(row, _mm256_castsi256_si128(rows));
                store_two(row + 4, _mm256_extracti128_si256::<1>(rows));
            }
        }
    }
}
