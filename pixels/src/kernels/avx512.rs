#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::avx2::{Fence, zip};
use super::columns::Arranged;
use super::{Kernels, Portable, STRIP, SourceRows, Strip, Task, WEIGHT_BITS, Words};

/// Proof that the processor has AVX-512 as it is from Ice Lake and Zen 4 on. Earlier ones slow down when it is used.
#[derive(Clone, Copy)]
pub(super) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let has_base = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
        let has_later = is_x86_feature_detected!("avx512vbmi") && is_x86_feature_detected!("avx512vnni");
        (has_base && has_later && is_x86_feature_detected!("avx512vl")).then_some(Self(()))
    }

    pub fn run(self, task: impl Task) {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512vbmi,avx512vnni")]
        fn with_avx512(task: impl Task, kernels: Avx512) {
            let _fence = Fence;
            task.run(kernels);
        }
        // SAFETY: `self` proves that the processor has these features.
        unsafe { with_avx512(task, self) }
    }
}

// No sum here is near saturating. The compiler would take the wrapping form of `dpwssds` apart.
impl Kernels for Avx512 {
    const GROUP: usize = STRIP;
    type Floats = __m512;

    #[inline(always)]
    fn vertical(self, plane: &[u8], stride: usize, weights: &[i16], out: &mut [u8]) {
        let last = weights.len() - 1;
        assert!(last.saturating_mul(stride).saturating_add(out.len()) <= plane.len());
        for (chunk, out) in out.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            // SAFETY: `self` proves AVX-512. Each load is of 64 bytes at a chunk of `out`, in a row up to `last`, which
            // the assertion shows to be within `plane`.
            unsafe {
                let load = |row: usize| _mm512_loadu_si512(plane.as_ptr().add(row * stride + chunk * 64).cast());
                let (zero, mut sums) = (_mm512_setzero_si512(), [_mm512_set1_epi32(1 << (WEIGHT_BITS - 1)); 4]);
                let mut add = |upper: __m512i, lower: __m512i, pair: [i16; 2]| {
                    let pair = _mm512_set1_epi32(bytemuck::cast(pair));
                    let (low, high) = (_mm512_unpacklo_epi8(upper, lower), _mm512_unpackhi_epi8(upper, lower));
                    sums[0] = _mm512_dpwssds_epi32(sums[0], _mm512_unpacklo_epi8(low, zero), pair);
                    sums[1] = _mm512_dpwssds_epi32(sums[1], _mm512_unpackhi_epi8(low, zero), pair);
                    sums[2] = _mm512_dpwssds_epi32(sums[2], _mm512_unpacklo_epi8(high, zero), pair);
                    sums[3] = _mm512_dpwssds_epi32(sums[3], _mm512_unpackhi_epi8(high, zero), pair);
                };
                let (pairs, odd) = weights.as_chunks::<2>();
                for (number, &pair) in pairs.iter().enumerate() {
                    add(load(2 * number), load(2 * number + 1), pair);
                }
                if let [weight] = *odd {
                    add(load(last), zero, [weight, 0]);
                }
                let narrow =
                    |a, b| _mm512_packs_epi32(_mm512_srai_epi32::<WEIGHT_BITS>(a), _mm512_srai_epi32::<WEIGHT_BITS>(b));
                let bytes = _mm512_packus_epi16(narrow(sums[0], sums[1]), narrow(sums[2], sums[3]));
                _mm512_storeu_si512(out.as_mut_ptr().cast(), bytes);
            }
        }
    }

    #[inline(always)]
    fn horizontal<const N: usize>(self, rows: SourceRows<'_, N>, strip: usize, offsets: [i32; N]) -> [__m512; N] {
        const LOW_BYTES: __mmask64 = 0x5555_5555_5555_5555;
        // SAFETY: `self` proves AVX-512. `Arranged` vouches for the loads from the rows, and the others are of whole
        // arrays. Any 16 floats are a vector.
        unsafe {
            let Some(Arranged { rows, starts, shuffle, weights }) = rows.arranged(strip) else {
                return Portable.horizontal(rows, strip, offsets).map(|sums| transmute::<[f32; STRIP], __m512>(sums));
            };
            let shuffle = _mm512_loadu_si512(shuffle.0.as_ptr().cast());
            let (mut sums, mut floats) = ([_mm512_setzero_si512(); N], [_mm512_setzero_ps(); N]);
            for row in 0..N {
                sums[row] = _mm512_set1_epi32(offsets[row]);
            }
            for (pair, weights) in weights.iter().enumerate() {
                let weights = _mm512_loadu_si512(weights.0.as_ptr().cast());
                for (sum, row) in sums.iter_mut().zip(rows) {
                    let bytes = _mm512_loadu_si512(row.as_ptr().add(starts[0] as usize + 2 * pair).cast());
                    *sum =
                        _mm512_dpwssds_epi32(*sum, _mm512_maskz_permutexvar_epi8(LOW_BYTES, shuffle, bytes), weights);
                }
            }
            for row in 0..N {
                floats[row] = _mm512_cvtepi32_ps(sums[row]);
            }
            floats
        }
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        // SAFETY: `self` proves AVX-512. Any 64 bytes are a vector, and the mask keeps each access within its chunk.
        unsafe {
            let [a, b, c, d] = transmute::<[u8; 256], [__m512i; 4]>(*table);
            for chunk in bytes.chunks_mut(64) {
                let within = u64::MAX >> (64 - chunk.len());
                let values = _mm512_maskz_loadu_epi8(within, chunk.as_ptr().cast());
                let (low, high) = (_mm512_permutex2var_epi8(a, values, b), _mm512_permutex2var_epi8(c, values, d));
                let entries = _mm512_mask_blend_epi8(_mm512_movepi8_mask(values), low, high);
                _mm512_mask_storeu_epi8(chunk.as_mut_ptr().cast(), within, entries);
            }
        }
    }

    #[inline(always)]
    fn add_weighted_mean(self, sums: Words, a: Words, b: Words, weight: u16) -> Words {
        // SAFETY: `self` proves AVX-512, and any 32 words are a vector.
        unsafe {
            let [sums, a, b] = transmute::<[Words; 3], [__m512i; 3]>([sums, a, b]);
            let product = _mm512_mulhi_epu16(_mm512_avg_epu16(a, b), _mm512_set1_epi16(weight as i16));
            transmute::<__m512i, Words>(_mm512_add_epi16(sums, product))
        }
    }

    #[inline(always)]
    fn zip(self, a: [u8; 16], b: [u8; 16]) -> [[u8; 16]; 2] {
        zip(a, b)
    }

    #[inline(always)]
    fn widen(self, bytes: [u8; STRIP]) -> __m512 {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytemuck::cast(bytes))) }
    }

    #[inline(always)]
    fn narrow(self, values: __m512) -> [u8; STRIP] {
        // SAFETY: `self` proves AVX-512.
        bytemuck::cast(unsafe { _mm512_cvtusepi32_epi8(_mm512_cvtps_epi32(_mm512_max_ps(values, self.splat(0.0)))) })
    }

    #[inline(always)]
    fn splat(self, value: f32) -> __m512 {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_set1_ps(value) }
    }

    #[inline(always)]
    fn add(self, a: __m512, b: __m512) -> __m512 {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_add_ps(a, b) }
    }

    #[inline(always)]
    fn multiply(self, a: __m512, b: __m512) -> __m512 {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_mul_ps(a, b) }
    }

    #[inline(always)]
    fn to_pixels(self, values: __m512) -> __m512 {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let clamped = _mm512_min_ps(_mm512_max_ps(values, self.splat(0.0)), self.splat(255.0));
            _mm512_roundscale_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(clamped)
        }
    }

    #[inline(always)]
    fn store(self, values: __m512, out: &mut Strip) {
        // SAFETY: `self` proves AVX-512, and a strip is one aligned vector.
        unsafe { _mm512_store_ps(out.0.as_mut_ptr(), values) }
    }

    #[inline(always)]
    fn stream(self, values: __m512, out: &mut Strip) {
        // SAFETY: as for `store`, and `run` fences before anyone reads it.
        unsafe { _mm512_stream_ps(out.0.as_mut_ptr(), values) }
    }
}
