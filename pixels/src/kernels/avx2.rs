#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::columns::Arranged;
use super::{Kernels, Portable, STRIP, SourceRows, Strip, Task, WEIGHT_BITS, Words};

/// Proof that the processor has AVX2.
#[derive(Clone, Copy)]
pub(super) struct Avx2(());

/// Streaming stores must be fenced before anything reads their memory, even if the task panics.
pub(super) struct Fence;

impl Drop for Fence {
    fn drop(&mut self) {
        // SAFETY: every x86-64 processor has SSE.
        unsafe { _mm_sfence() }
    }
}

#[inline(always)]
pub(super) fn zip(a: [u8; 16], b: [u8; 16]) -> [[u8; 16]; 2] {
    let (a, b) = (bytemuck::cast(a), bytemuck::cast(b));
    // SAFETY: every x86-64 processor has SSE2.
    bytemuck::cast(unsafe { [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)] })
}

impl Avx2 {
    pub fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }

    pub fn run(self, task: impl Task) {
        #[target_feature(enable = "avx2")]
        fn with_avx2(task: impl Task, kernels: Avx2) {
            let _fence = Fence;
            task.run(kernels);
        }
        // SAFETY: `self` proves that the processor has AVX2.
        unsafe { with_avx2(task, self) }
    }
}

impl Kernels for Avx2 {
    const GROUP: usize = 4;
    type Floats = [__m256; 2];

    #[inline(always)]
    fn vertical(self, plane: &[u8], stride: usize, weights: &[i16], out: &mut [u8]) {
        let last = weights.len() - 1;
        assert!(last.saturating_mul(stride).saturating_add(out.len()) <= plane.len());
        for (chunk, out) in out.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            // SAFETY: `self` proves AVX2. Each load is of 32 bytes at a chunk of `out`, in a row up to `last`, which the
            // assertion shows to be within `plane`.
            unsafe {
                let load = |row: usize| _mm256_loadu_si256(plane.as_ptr().add(row * stride + chunk * 32).cast());
                let (zero, mut sums) = (_mm256_setzero_si256(), [_mm256_set1_epi32(1 << (WEIGHT_BITS - 1)); 4]);
                let mut add = |upper: __m256i, lower: __m256i, pair: [i16; 2]| {
                    let pair = _mm256_set1_epi32(bytemuck::cast(pair));
                    let (low, high) = (_mm256_unpacklo_epi8(upper, lower), _mm256_unpackhi_epi8(upper, lower));
                    sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(_mm256_unpacklo_epi8(low, zero), pair));
                    sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(_mm256_unpackhi_epi8(low, zero), pair));
                    sums[2] = _mm256_add_epi32(sums[2], _mm256_madd_epi16(_mm256_unpacklo_epi8(high, zero), pair));
                    sums[3] = _mm256_add_epi32(sums[3], _mm256_madd_epi16(_mm256_unpackhi_epi8(high, zero), pair));
                };
                let (pairs, odd) = weights.as_chunks::<2>();
                for (number, &pair) in pairs.iter().enumerate() {
                    add(load(2 * number), load(2 * number + 1), pair);
                }
                if let [weight] = *odd {
                    add(load(last), zero, [weight, 0]);
                }
                let narrow = |a, b| {
                    _mm256_packs_epi32(
                        _mm256_srai_epi32(a, WEIGHT_BITS as i32),
                        _mm256_srai_epi32(b, WEIGHT_BITS as i32),
                    )
                };
                _mm256_storeu_si256(
                    out.as_mut_ptr().cast(),
                    _mm256_packus_epi16(narrow(sums[0], sums[1]), narrow(sums[2], sums[3])),
                );
            }
        }
    }

    #[inline(always)]
    fn horizontal<const N: usize>(self, rows: SourceRows<'_, N>, strip: usize, offsets: [i32; N]) -> [Self::Floats; N] {
        let Some(Arranged { rows, starts, shuffle, weights }) = rows.arranged(strip) else {
            return Portable.horizontal(rows, strip, offsets).map(bytemuck::cast);
        };
        // SAFETY: `self` proves AVX2, and `Arranged` vouches for the loads.
        unsafe {
            let shuffles: [__m256i; 2] = bytemuck::cast(shuffle.0);
            let (mut sums, mut floats) = ([[_mm256_setzero_si256(); 2]; N], [self.splat(0.0); N]);
            for row in 0..N {
                sums[row] = [_mm256_set1_epi32(offsets[row]); 2];
            }
            for (pair, weights) in weights.iter().enumerate() {
                let weights: [__m256i; 2] = bytemuck::cast(weights.0);
                for (sums, row) in sums.iter_mut().zip(rows) {
                    for half in 0..2 {
                        let group =
                            |group: usize| row.as_ptr().add(starts[2 * half + group] as usize + 2 * pair).cast();
                        let samples = _mm256_shuffle_epi8(_mm256_loadu2_m128i(group(1), group(0)), shuffles[half]);
                        sums[half] = _mm256_add_epi32(sums[half], _mm256_madd_epi16(samples, weights[half]));
                    }
                }
            }
            for row in 0..N {
                floats[row] = [_mm256_cvtepi32_ps(sums[row][0]), _mm256_cvtepi32_ps(sums[row][1])];
            }
            floats
        }
    }

    /// A byte shuffle looks into a sixteenth of the table, and gives 0 for an index whose top bit is set. Each half of the
    /// table is stored as differences, so that the shuffles which a byte passes add up to its entry.
    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        let differences: [[u8; 16]; 16] = std::array::from_fn(|row| {
            std::array::from_fn(|n| table[16 * row + n] ^ if row % 8 == 0 { 0 } else { table[16 * (row - 1) + n] })
        });
        let (vectors, rest) = bytes.as_chunks_mut::<32>();
        for vector in vectors {
            // SAFETY: `self` proves AVX2.
            unsafe {
                let values: __m256i = bytemuck::cast(*vector);
                let mut index = _mm256_and_si256(values, _mm256_set1_epi8(127));
                let mut halves = [_mm256_setzero_si256(); 2];
                for row in 0..8 {
                    for half in 0..2 {
                        let entries = _mm256_broadcastsi128_si256(bytemuck::cast(differences[8 * half + row]));
                        halves[half] = _mm256_xor_si256(halves[half], _mm256_shuffle_epi8(entries, index));
                    }
                    index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
                }
                *vector = bytemuck::cast(_mm256_blendv_epi8(halves[0], halves[1], values));
            }
        }
        Portable.look_up(table, rest);
    }

    #[inline(always)]
    fn add_weighted_mean(self, sums: Words, a: Words, b: Words, weight: u16) -> Words {
        let [mut sums, a, b]: [[__m256i; 2]; 3] = bytemuck::cast([sums, a, b]);
        for half in 0..2 {
            // SAFETY: `self` proves AVX2.
            unsafe {
                let product = _mm256_mulhi_epu16(_mm256_avg_epu16(a[half], b[half]), _mm256_set1_epi16(weight as i16));
                sums[half] = _mm256_add_epi16(sums[half], product);
            }
        }
        bytemuck::cast(sums)
    }

    #[inline(always)]
    fn zip(self, a: [u8; 16], b: [u8; 16]) -> [[u8; 16]; 2] {
        zip(a, b)
    }

    #[inline(always)]
    fn widen(self, bytes: [u8; STRIP]) -> Self::Floats {
        let bytes: __m128i = bytemuck::cast(bytes);
        // SAFETY: `self` proves AVX2.
        unsafe {
            [
                _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes)),
                _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_srli_si128(bytes, 8))),
            ]
        }
    }

    #[inline(always)]
    fn narrow(self, [low, high]: Self::Floats) -> [u8; STRIP] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            // Packing works within each half of a vector, so the quarters of the result are out of order.
            let words = _mm256_packs_epi32(_mm256_cvtps_epi32(low), _mm256_cvtps_epi32(high));
            let bytes = _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
            bytemuck::cast(_mm_shuffle_epi32(bytes, 0b11_01_10_00))
        }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        bytemuck::cast([value; STRIP])
    }

    #[inline(always)]
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_add_ps(a[0], b[0]), _mm256_add_ps(a[1], b[1])] }
    }

    #[inline(always)]
    fn multiply(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_mul_ps(a[0], b[0]), _mm256_mul_ps(a[1], b[1])] }
    }

    #[inline(always)]
    fn to_pixels(self, mut values: Self::Floats) -> Self::Floats {
        for half in &mut values {
            // SAFETY: `self` proves AVX2.
            unsafe {
                let clamped = _mm256_min_ps(_mm256_max_ps(*half, _mm256_setzero_ps()), _mm256_set1_ps(255.0));
                *half = _mm256_round_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(clamped);
            }
        }
        values
    }

    #[inline(always)]
    fn store(self, values: Self::Floats, out: &mut Strip) {
        *out = bytemuck::cast(values);
    }

    #[inline(always)]
    fn stream(self, values: Self::Floats, out: &mut Strip) {
        for (half, out) in values.into_iter().zip(out.0.as_chunks_mut::<8>().0) {
            // SAFETY: `self` proves AVX2, each half of a strip is an aligned vector, and `run` fences before anyone reads it.
            unsafe { _mm256_stream_ps(out.as_mut_ptr(), half) }
        }
    }
}
