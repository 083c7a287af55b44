//! The one dispatch on the processor, and the few loops that need intrinsics.
//!
//! All arithmetic is exact sums and single IEEE operations, so every version gives the same bytes.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod cap;
mod columns;
#[cfg(target_arch = "aarch64")]
mod neon;

use crate::rounding::nearest_integer;
use crate::weights::WEIGHT_BITS;
use cap::Cap;
pub(crate) use columns::{Columns, STRIP, SourceRows};

/// Kernels work in whole vectors, so every row and plane has this many spare bytes after its end.
pub(crate) const SLACK: usize = 128;

/// The numbers of a strip, which fill one line of the cache.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Strip(pub [f32; STRIP]);

pub(crate) const WORDS: usize = 32;
pub(crate) type Words = [u16; WORDS];

/// The loops that compilers do not vectorise well.
pub(crate) trait Kernels: Copy {
    /// The outputs that one byte shuffle serves, from four bytes of the row for each.
    const GROUP: usize;

    /// A strip, in registers.
    type Floats: Copy;

    /// Blends rows, which lie `stride` apart from the start of `plane`, into `out`. Its length is a multiple of 64.
    fn vertical(self, plane: &[u8], stride: usize, weights: &[i16], out: &mut [u8]);

    /// Resamples one strip of several rows. The sums start at `offsets`, and keep the scale of the weights.
    fn horizontal<const N: usize>(self, rows: SourceRows<'_, N>, strip: usize, offsets: [i32; N]) -> [Self::Floats; N];

    /// Replaces each byte by its entry in the table.
    #[inline(always)]
    fn look_up(self, table: &[u8; 256], bytes: &mut [u8]) {
        bytes.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
    }

    /// The mean is rounded up. The weight is a fraction of 2^16, and the product is rounded down.
    #[inline(always)]
    fn add_weighted_mean(self, sums: Words, a: Words, b: Words, weight: u16) -> Words {
        std::array::from_fn(|lane| {
            let mean = (u32::from(a[lane]) + u32::from(b[lane]) + 1) >> 1;
            sums[lane].wrapping_add(((mean * u32::from(weight)) >> 16) as u16)
        })
    }

    /// The bytes of both in turn.
    #[inline(always)]
    fn zip(self, a: [u8; 16], b: [u8; 16]) -> [[u8; 16]; 2] {
        bytemuck::cast(std::array::from_fn::<_, 16, _>(|place| [a[place], b[place]]))
    }

    /// Sixteen pixels as numbers.
    fn widen(self, bytes: [u8; STRIP]) -> Self::Floats;

    /// The nearest levels. Halves go to the even one.
    fn narrow(self, values: Self::Floats) -> [u8; STRIP];

    fn splat(self, value: f32) -> Self::Floats;
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn multiply(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;

    /// The nearest whole numbers from 0 to 255. Halves go to the even one.
    fn to_pixels(self, values: Self::Floats) -> Self::Floats;

    fn store(self, values: Self::Floats, out: &mut Strip);

    /// Stores into the batch, which is far larger than the cache. A version may bypass that, and must then flush in
    /// [`Task::run`]'s caller.
    #[inline(always)]
    fn stream(self, values: Self::Floats, out: &mut Strip) {
        self.store(values, out);
    }
}

/// The reference for the other versions.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Kernels for Portable {
    const GROUP: usize = 4;
    type Floats = [f32; STRIP];

    #[inline(always)]
    fn vertical(self, plane: &[u8], stride: usize, weights: &[i16], out: &mut [u8]) {
        for (chunk, out) in out.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            let mut sums = [1 << (WEIGHT_BITS - 1); 32];
            for (row, &weight) in weights.iter().enumerate() {
                let samples = &plane[row * stride + chunk * 32..][..32];
                sums.iter_mut().zip(samples).for_each(|(sum, &sample)| *sum += i32::from(weight) * i32::from(sample));
            }
            *out = sums.map(|sum: i32| (sum >> WEIGHT_BITS).clamp(0, 255) as u8);
        }
    }

    #[inline(always)]
    fn horizontal<const N: usize>(self, rows: SourceRows<'_, N>, strip: usize, offsets: [i32; N]) -> [[f32; STRIP]; N] {
        std::array::from_fn(|plane| rows.resample(plane, strip, offsets[plane]))
    }

    #[inline(always)]
    fn widen(self, bytes: [u8; STRIP]) -> [f32; STRIP] {
        bytes.map(f32::from)
    }

    #[inline(always)]
    fn narrow(self, values: [f32; STRIP]) -> [u8; STRIP] {
        values.map(|value| nearest_integer(value).clamp(0, 255) as u8)
    }

    #[inline(always)]
    fn splat(self, value: f32) -> [f32; STRIP] {
        [value; STRIP]
    }

    #[inline(always)]
    fn add(self, a: [f32; STRIP], b: [f32; STRIP]) -> [f32; STRIP] {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }

    #[inline(always)]
    fn multiply(self, a: [f32; STRIP], b: [f32; STRIP]) -> [f32; STRIP] {
        std::array::from_fn(|lane| a[lane] * b[lane])
    }

    #[inline(always)]
    fn to_pixels(self, values: [f32; STRIP]) -> [f32; STRIP] {
        values.map(|value| nearest_integer(value).clamp(0, 255) as f32)
    }

    #[inline(always)]
    fn store(self, values: [f32; STRIP], out: &mut Strip) {
        *out = Strip(values);
    }
}

/// Work that is compiled once for each set of kernels, so that its plain loops are vectorised for that set too.
pub(crate) trait Task {
    fn run<K: Kernels>(self, kernels: K);
}

/// Runs plain loops with the best instructions that this processor has. The closure must be `#[inline(always)]`, as must
/// all that it calls: anything else is compiled without them.
#[inline(always)]
pub(crate) fn vectorised(loops: impl FnOnce()) {
    struct Plain<F>(F);

    impl<F: FnOnce()> Task for Plain<F> {
        #[inline(always)]
        fn run<K: Kernels>(self, _: K) {
            self.0();
        }
    }

    dispatch(Plain(loops));
}

/// Runs a task with the best kernels that this processor has.
pub(crate) fn dispatch(task: impl Task) {
    let cap = Cap::from_environment();
    if cap == Cap::Portable {
        return task.run(Portable);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(kernels) = avx512::Avx512::detect().filter(|_| cap != Cap::Avx2) {
        return kernels.run(task);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(kernels) = avx2::Avx2::detect() {
        return kernels.run(task);
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(kernels) = neon::Neon::detect() {
        return task.run(kernels);
    }
    task.run(Portable);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Axis, AxisPlan};
    use crate::weights::Weights;
    use crate::{Curve, Resampling};

    struct Resample<'a>(&'a [u8], &'a mut Columns, &'a mut Vec<f32>);

    impl Task for Resample<'_> {
        fn run<K: Kernels>(self, kernels: K) {
            let Self(plane, columns, results) = self;
            columns.arrange(K::GROUP);
            let (outputs, mut blended) = (columns.weights.spans.len(), [0; 128]);
            let mut strips = vec![[Strip::default(); 3]; outputs.div_ceil(STRIP)];
            for (strip, out) in strips.iter_mut().enumerate() {
                let [a, b] =
                    kernels.horizontal(SourceRows::new([plane, &plane[9..]], columns), strip, [0, -(128 << 14)]);
                let mixed = kernels.multiply(kernels.add(a, b), kernels.splat(1.0 / 16384.0));
                kernels.store(a, &mut out[0]);
                kernels.store(b, &mut out[1]);
                kernels.store(kernels.to_pixels(mixed), &mut out[2]);
                results.extend(kernels.narrow(mixed).map(f32::from));
            }
            results.extend_from_slice(bytemuck::cast_slice(&strips));
            let mut looked_up = plane[256..256 + 2 * outputs].to_vec();
            kernels.look_up(plane.first_chunk().unwrap(), &mut looked_up);
            results.extend(looked_up.into_iter().map(f32::from));
            kernels.store(kernels.widen(*plane[outputs..].first_chunk().unwrap()), &mut strips[0][0]);
            results.extend(strips[0][0].0);
            let [sums, a, b] = [0, 64, 128].map(|start| bytemuck::pod_read_unaligned(&plane[outputs + start..][..64]));
            results.extend(kernels.add_weighted_mean(sums, a, b, 431 * outputs as u16).map(f32::from));
            let zipped = kernels.zip(*plane.first_chunk().unwrap(), *plane[outputs..].first_chunk().unwrap());
            results.extend(zipped.as_flattened().iter().copied().map(f32::from));
            for output in 0..outputs {
                kernels.vertical(plane, 7, columns.weights.of_output(output).1, &mut blended);
                results.extend(blended.map(f32::from));
            }
        }
    }

    #[test]
    fn the_vector_kernels_give_the_portable_bytes() {
        let mut rng = fastrand::Rng::with_seed(0);
        let plane: Vec<u8> = (0..4000).map(|_| if rng.bool() { rng.u8(..) } else { 255 * rng.u8(..2) }).collect();
        for _ in 0..1000 {
            let (len, resized) = (rng.usize(1..300), rng.usize(1..150));
            let curve =
                rng.choice([Curve::Nearest, Curve::Bilinear, Curve::Cubic, Curve::Area, Curve::Lanczos]).unwrap();
            let axis = Axis {
                start: 3,
                len,
                part: None,
                reversed: rng.bool(),
                resized,
                offset: 0,
                out: resized,
                flipped: rng.bool(),
            };
            let (resampling, halved_len) =
                (Some(Resampling { curve, antialias: rng.bool() }), rng.bool().then_some((len + 3).div_ceil(2)));
            let (mut columns, mut best, mut portable) = (Columns::default(), Vec::new(), Vec::new());
            let (mut full, plan) =
                (Weights::default(), AxisPlan { axis, resampling, either_side_grows: resized > len });
            full.build(plan);
            columns.update(|weights| match halved_len {
                Some(plane_len) => weights.halve(&full, plane_len),
                None => weights.build(plan),
            });
            assert!((0..resized).all(|output| {
                columns.weights.of_output(output).1.iter().map(|&weight| i32::from(weight)).sum::<i32>() == 1 << 14
            }));
            Resample(&plane, &mut columns, &mut portable).run(Portable);
            dispatch(Resample(&plane, &mut columns, &mut best));
            assert!(best == portable, "{axis:?} {resampling:?}");
            #[cfg(target_arch = "x86_64")]
            if let Some(second_best) = avx2::Avx2::detect() {
                best.clear();
                second_best.run(Resample(&plane, &mut columns, &mut best));
                assert!(best == portable, "{axis:?} {resampling:?}");
            }
        }
    }
}
