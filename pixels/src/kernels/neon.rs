#![allow(unsafe_code)]

use std::arch::aarch64::*;

use super::columns::Arranged;
use super::{Kernels, Portable, STRIP, SourceRows, Strip, WEIGHT_BITS};

/// Proof that the processor has NEON.
#[derive(Clone, Copy)]
pub(super) struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }
}

impl Kernels for Neon {
    const GROUP: usize = 4;
    type Floats = [float32x4_t; 4];

    #[inline(always)]
    fn vertical(self, plane: &[u8], stride: usize, weights: &[i16], out: &mut [u8]) {
        for (chunk, out) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
            // SAFETY: `self` proves NEON, and each load and store is of a slice of 16 bytes.
            unsafe {
                let mut sums = [vdupq_n_s32(0); 4];
                for (row, &weight) in weights.iter().enumerate() {
                    let samples = vld1q_u8(plane[row * stride + chunk * 16..][..16].as_ptr());
                    let (low, high) = (
                        vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(samples))),
                        vreinterpretq_s16_u16(vmovl_high_u8(samples)),
                    );
                    sums[0] = vmlal_n_s16(sums[0], vget_low_s16(low), weight);
                    sums[1] = vmlal_high_n_s16(sums[1], low, weight);
                    sums[2] = vmlal_n_s16(sums[2], vget_low_s16(high), weight);
                    sums[3] = vmlal_high_n_s16(sums[3], high, weight);
                }
                let [a, b, c, d] = sums.map(|sum| vqrshrun_n_s32::<{ WEIGHT_BITS as i32 }>(sum));
                vst1q_u8(out.as_mut_ptr(), vcombine_u8(vqmovn_u16(vcombine_u16(a, b)), vqmovn_u16(vcombine_u16(c, d))));
            }
        }
    }

    #[inline(always)]
    fn horizontal<const N: usize>(self, rows: SourceRows<'_, N>, strip: usize, offsets: [i32; N]) -> [Self::Floats; N] {
        let Some(Arranged { rows, starts, shuffle, weights }) = rows.arranged(strip) else {
            return Portable.horizontal(rows, strip, offsets).map(bytemuck::cast);
        };
        let (shuffles, mut floats): ([uint8x16_t; 4], _) = (bytemuck::cast(shuffle.0), [self.splat(0.0); N]);
        for ((row, floats), offset) in rows.iter().zip(&mut floats).zip(offsets) {
            for group in 0..4 {
                // SAFETY: `self` proves NEON, and each load is of a slice of 16 bytes.
                unsafe {
                    let (mut low, mut high) = (vdupq_n_s32(0), vdupq_n_s32(0));
                    for (pair, weights) in weights.iter().enumerate() {
                        let bytes = vld1q_u8(row[starts[group] as usize + 2 * pair..][..16].as_ptr());
                        let samples = vreinterpretq_s16_u8(vqtbl1q_u8(bytes, shuffles[group]));
                        let weights = vld1q_s16(weights.0.as_flattened()[8 * group..][..8].as_ptr());
                        low = vmlal_s16(low, vget_low_s16(samples), vget_low_s16(weights));
                        high = vmlal_high_s16(high, samples, weights);
                    }
                    floats[group] = vcvtq_f32_s32(vaddq_s32(vpaddq_s32(low, high), vdupq_n_s32(offset)));
                }
            }
        }
        floats
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        let quarters: [uint8x16x4_t; 4] = bytemuck::cast(*table);
        let (vectors, rest) = bytes.as_chunks_mut::<16>();
        for vector in vectors {
            // SAFETY: `self` proves NEON.
            unsafe {
                let mut index: uint8x16_t = bytemuck::cast(*vector);
                let mut entries = vdupq_n_u8(0);
                for quarter in quarters {
                    // An index past the quarter leaves its entry alone.
                    entries = vqtbx4q_u8(entries, quarter, index);
                    index = vsubq_u8(index, vdupq_n_u8(64));
                }
                *vector = bytemuck::cast(entries);
            }
        }
        Portable.look_up(table, rest);
    }

    #[inline(always)]
    fn zip(self, a: [u8; 16], b: [u8; 16]) -> [[u8; 16]; 2] {
        // SAFETY: `self` proves NEON.
        bytemuck::cast(unsafe { vzipq_u8(bytemuck::cast(a), bytemuck::cast(b)) })
    }

    #[inline(always)]
    fn widen(self, bytes: [u8; STRIP]) -> Self::Floats {
        bytemuck::cast(Portable.widen(bytes))
    }

    #[inline(always)]
    fn narrow(self, values: Self::Floats) -> [u8; STRIP] {
        // SAFETY: `self` proves NEON.
        unsafe {
            let [a, b, c, d] = values.map(|group| vqmovun_s32(vcvtnq_s32_f32(group)));
            bytemuck::cast(vcombine_u8(vqmovn_u16(vcombine_u16(a, b)), vqmovn_u16(vcombine_u16(c, d))))
        }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        bytemuck::cast([value; STRIP])
    }

    #[inline(always)]
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves NEON.
        std::array::from_fn(|group| unsafe { vaddq_f32(a[group], b[group]) })
    }

    #[inline(always)]
    fn multiply(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves NEON.
        std::array::from_fn(|group| unsafe { vmulq_f32(a[group], b[group]) })
    }

    #[inline(always)]
    fn to_pixels(self, values: Self::Floats) -> Self::Floats {
        // SAFETY: `self` proves NEON.
        values.map(|group| unsafe { vrndnq_f32(vminq_f32(vmaxq_f32(group, vdupq_n_f32(0.0)), vdupq_n_f32(255.0))) })
    }

    #[inline(always)]
    fn store(self, values: Self::Floats, out: &mut Strip) {
        *out = bytemuck::cast(values);
    }
}
