#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::avx2::Avx2;
use super::reduced::LowSteps;
use super::{Block, COLUMN_BIAS, COLUMN_SHIFT, Kernels, ROW_BIAS, ROW_SHIFT, Task, WEIGHTS, ZIGZAG};

/// Proof that the processor has AVX-512 as it is from Ice Lake and Zen 4 on. Earlier ones slow down when it is used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(Avx2);

/// A vector holds two of the transform's eight outputs. These are those of its four results.
const OUTPUTS: [[usize; 2]; 4] = [[0, 1], [3, 2], [7, 6], [4, 5]];

/// For the first two results, the weights of each pair of inputs.
const PAIR_WEIGHTS: [[[i16; 32]; 4]; 2] = {
    let (mut table, mut place) = ([[[0; 32]; 4]; 2], 0);
    while place < 2 * 4 * 32 {
        let (result, pair, lane) = (place / 128, place / 32 % 4, place % 32);
        table[result][pair][lane] = WEIGHTS[OUTPUTS[result][lane / 16]][2 * pair + lane % 2];
        place += 1;
    }
    table
};

/// Where the narrowed results of the columns hold each pair of each row, and where those of the rows hold each sample.
const PLACES: ([[u32; 16]; 4], [u8; 64]) = {
    let (mut pairs, mut samples, mut place) = ([[0; 16]; 4], [0; 64], 0);
    while place < 64 {
        let (result, half, other) = (place / 16, place / 8 % 2, place % 8);
        let (output, pair) = (OUTPUTS[result][half], other / 2);
        pairs[pair][output + 8 * (other % 2)] =
            (16 * (result / 2) + 8 * half + 4 * (pair / 2) + 2 * (result % 2) + pair % 2) as u32;
        samples[8 * other + output] = (32 * half + 16 * (other / 4) + 4 * result + other % 4) as u8;
        place += 1;
    }
    (pairs, samples)
};

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let has_base = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
        let has_later = is_x86_feature_detected!("avx512vbmi") && is_x86_feature_detected!("avx512vnni");
        Avx2::detect().filter(|_| has_base && has_later && is_x86_feature_detected!("avx512vl")).map(Self)
    }

    pub fn run<T: Task>(self, task: T) -> T::Output {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,avx512vnni,bmi1,bmi2,movbe,popcnt")]
        fn with_avx512<T: Task>(task: T, kernels: Avx512) -> T::Output {
            task.run(kernels)
        }
        // SAFETY: `self` proves that the processor has these features.
        unsafe { with_avx512(task, self) }
    }

    /// Eight transforms side by side, narrowed to 16 bits. Both halves of each input hold one pair of frequencies of all eight.
    #[inline(always)]
    fn transform<const SHIFT: u32>(self, pairs: [__m512i; 4], bias: i32) -> [__m512i; 2] {
        // SAFETY: `self` proves AVX-512, and each load is of a whole array.
        unsafe {
            let weights = |result: usize, pair: usize| _mm512_loadu_si512(PAIR_WEIGHTS[result][pair].as_ptr().cast());
            let weigh = |result: usize, pair: usize| _mm512_madd_epi16(pairs[pair], weights(result, pair));
            // These sums of two or four products cannot saturate. The compiler would take the wrapping form apart.
            // The second result has the even weights of the first, with the second pair negated.
            let (base, turn) = (_mm512_dpwssds_epi32(_mm512_set1_epi32(bias), pairs[0], weights(0, 0)), weigh(0, 1));
            let even = [_mm512_add_epi32(base, turn), _mm512_sub_epi32(base, turn)];
            let odd = |result: usize| _mm512_dpwssds_epi32(weigh(result, 2), pairs[3], weights(result, 3));
            let narrow = |a, b| _mm512_packs_epi32(_mm512_srai_epi32::<SHIFT>(a), _mm512_srai_epi32::<SHIFT>(b));
            [
                narrow(_mm512_add_epi32(even[0], odd(0)), _mm512_add_epi32(even[1], odd(1))),
                narrow(_mm512_sub_epi32(even[0], odd(0)), _mm512_sub_epi32(even[1], odd(1))),
            ]
        }
    }
}

impl Kernels for Avx512 {
    #[inline(always)]
    fn inverse_dct_of_4(self, block: &Block, steps: &LowSteps, out: &mut [u8], stride: usize) {
        self.0.inverse_dct_of_4(block, steps, out, stride);
    }

    #[inline(always)]
    fn inverse_dct_of_2(self, block: &Block, steps: &LowSteps, out: &mut [u8], stride: usize) {
        self.0.inverse_dct_of_2(block, steps, out, stride);
    }

    #[inline(always)]
    fn find_ff(self, bytes: &[u8; 64]) -> Option<usize> {
        // SAFETY: `self` proves AVX-512, and the load is of the whole array.
        let found = unsafe { _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes.as_ptr().cast()), _mm512_set1_epi8(-1)) };
        (found != 0).then(|| found.trailing_zeros() as usize)
    }

    #[inline(always)]
    fn inverse_dct(self, block: &Block, quantization: &Block, out: &mut [u8], stride: usize) {
        assert!(stride <= 1 << 20 && 7 * stride + 8 <= out.len());
        // SAFETY: `self` proves AVX-512. The loads are of whole arrays, or of their halves and quarters, and the stores are
        // of 8 bytes in rows 0 to 7, which the assertion shows to be within `out`.
        unsafe {
            let [first, second] = [0, 32].map(|start| block.as_ptr().add(start).cast());
            let input = |quarter: usize| {
                let places = _mm256_broadcastsi128_si256(_mm_loadu_si128(ZIGZAG.as_ptr().add(16 * quarter).cast()));
                let values = _mm512_permutex2var_epi16(
                    _mm512_loadu_si512(first),
                    _mm512_cvtepu8_epi16(places),
                    _mm512_loadu_si512(second),
                );
                let steps = _mm512_broadcast_i64x4(_mm256_loadu_si256(quantization.as_ptr().add(16 * quarter).cast()));
                _mm512_mullo_epi16(values, steps)
            };
            let [a, b] =
                self.transform::<{ COLUMN_SHIFT as u32 }>([input(0), input(1), input(2), input(3)], COLUMN_BIAS);
            let pair =
                |pair: usize| _mm512_permutex2var_epi32(a, _mm512_loadu_si512(PLACES.0[pair].as_ptr().cast()), b);
            let [a, b] = self.transform::<{ ROW_SHIFT as u32 }>([pair(0), pair(1), pair(2), pair(3)], ROW_BIAS);
            let samples =
                _mm512_permutexvar_epi8(_mm512_loadu_si512(PLACES.1.as_ptr().cast()), _mm512_packus_epi16(a, b));
            for (row, samples) in std::mem::transmute::<__m512i, [u64; 8]>(samples).into_iter().enumerate() {
                out.as_mut_ptr().add(row * stride).cast::<u64>().write_unaligned(samples);
            }
        }
    }
}
