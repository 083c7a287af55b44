//! Blurring and sharpening.

use crate::colour::Blend;
use crate::kernels::{self, Kernels, Task, WORDS, vectorised};
use crate::{Border, Planes, Rect, Scratch, Size};

/// The sums that stay in the first-level cache together.
const STRETCH: usize = 4096;

/// The sums that stay in registers together.
const RUN: usize = 4 * WORDS;

/// Weights are fractions of this.
const ONE: f64 = 65536.0;

/// A Gaussian blur of all channels. `sigma` is its deviation in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Blur {
    /// torchvision's: the curve is cut to an odd `size` of up to 255 a side, and the edges are reflected.
    Sampled { sigma: f64, size: Size },
    /// Pillow's: three boxes in a row, and the edges are repeated. `sigma` is at most 100.
    Boxes { sigma: f64 },
}

impl Blur {
    /// Changes the planes in place.
    pub fn apply(&self, planes: &mut Planes, scratch: &mut Scratch) {
        let [across, down] = &mut scratch.weights;
        let (passes, border) = match *self {
            Self::Sampled { sigma, size } => {
                let curve = |distance: usize| {
                    if distance == 0 { 1.0 } else { (-0.5 * (distance as f64 / sigma).powi(2)).exp() }
                };
                quantize(size.width / 2, curve, across);
                quantize(size.height / 2, curve, down);
                (1, Border::Reflect)
            }
            Self::Boxes { sigma } => {
                let radius = box_radius(sigma);
                quantize(radius.ceil() as usize, |distance| (radius + 1.0 - distance as f64).min(1.0), across);
                down.clone_from(across);
                (3, Border::Edge)
            }
        };
        if across.len() == 1 && down.len() == 1 {
            return;
        }
        let size = planes.size();
        for plane in planes.iter_mut() {
            for _ in 0..passes {
                kernels::dispatch(Convolve { plane, size, border, scratch });
            }
        }
    }
}

/// The radius of a box that has a third of the variance. Its fraction weighs the two outermost taps.
fn box_radius(sigma: f64) -> f64 {
    let variance = sigma * sigma / 3.0;
    let whole = (((12.0 * variance + 1.0).sqrt() - 1.0) / 2.0).floor();
    whole + (2.0 * whole + 1.0) * (whole * (whole + 1.0) - 3.0 * variance) / (6.0 * (variance - (whole + 1.0).powi(2)))
}

/// The weights by distance from the middle, those past the first for both sides together. Tails that cannot move a
/// pixel by a thirtieth of a level are left out.
fn quantize(radius: usize, curve: impl Fn(usize) -> f64, weights: &mut Vec<u16>) {
    assert!(radius < 128, "a blur of {} taps is too wide", 2 * radius + 1);
    let total = curve(0) + 2.0 * (1..=radius).map(&curve).sum::<f64>();
    weights.clear();
    weights.push(0);
    weights.extend(
        (1..=radius)
            .map(|distance| (2.0 * curve(distance) / total * ONE).round() as u16)
            .take_while(|&weight| weight >= 8),
    );
    weights[0] = (ONE - weights.iter().map(|&weight| f64::from(weight)).sum::<f64>()) as u16;
}

/// Makes `sums` the weighted sums of the samples that lie at multiples of `step` around those from `middle` on.
#[inline(always)]
fn weigh(kernels: impl Kernels, samples: &[u16], middle: usize, step: usize, weights: &[u16], sums: &mut [u16]) {
    for (run, out) in sums.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
        // Each product loses half a unit on average.
        let (mut sums, middle) = ([[weights.len() as u16 / 2; WORDS]; RUN / WORDS], middle + run * RUN);
        for (distance, &weight) in weights.iter().enumerate() {
            let before = samples[middle - distance * step..][..RUN].as_chunks().0;
            let after = samples[middle + distance * step..][..RUN].as_chunks().0;
            for (vector, sums) in sums.iter_mut().enumerate() {
                *sums = kernels.add_weighted_mean(*sums, before[vector], after[vector], weight);
            }
        }
        *out = bytemuck::cast(sums);
    }
}

/// The plane is copied into its border, with 8 bits of fraction. All rows are then done as one long one, a stretch at a
/// time, so that no vector is short however narrow the image is. What comes out for the border is dropped.
struct Convolve<'a> {
    plane: &'a mut [u8],
    size: Size,
    border: Border,
    scratch: &'a mut Scratch,
}

impl Task for Convolve<'_> {
    #[inline(always)]
    fn run<K: Kernels>(self, kernels: K) {
        let Self { plane, size, border, scratch: Scratch { weights: [across, down], bordered, sums, .. } } = self;
        let ([widened, columns, both], inner) = (sums, Rect { left: across.len() - 1, top: down.len() - 1, size });
        let stride = size.width + 2 * inner.left;
        let (len, rows_at_a_time) = (stride * (size.height + 2 * inner.top), (STRETCH / stride).max(1));
        border.surround(plane, at_least(bordered, len), inner, stride, 0);
        for (wide, &level) in at_least(widened, len + RUN).iter_mut().zip(&*bordered) {
            *wide = u16::from(level) << 8;
        }
        for (number, out) in plane.chunks_mut(rows_at_a_time * size.width).enumerate() {
            let first = (number * rows_at_a_time + inner.top) * stride;
            let len = (out.len() / size.width * stride).next_multiple_of(RUN);
            weigh(kernels, widened, first, stride, down, &mut at_least(columns, len + 2 * inner.left)[..len]);
            weigh(kernels, columns, inner.left, 1, across, at_least(both, len));
            for (level, sum) in at_least(bordered, len).iter_mut().zip(&*both) {
                *level = (sum.saturating_add(128) >> 8) as u8;
            }
            for (row, levels) in out.chunks_exact_mut(size.width).zip(bordered.chunks(stride)) {
                row.copy_from_slice(&levels[..size.width]);
            }
        }
    }
}

/// The start of a buffer that only grows.
#[inline(always)]
fn at_least<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    buffer.resize(buffer.len().max(len), T::default());
    &mut buffer[..len]
}

impl Planes {
    /// Makes `to` this image, blended with a smoothed copy as in Pillow. Alpha and the outermost pixels stay.
    pub fn sharpen_into(&self, to: &mut Self, blend: Blend) {
        let Size { width, height } = self.size();
        to.reshape(self.size(), self.channels());
        for (channel, (from, to)) in self.iter().zip(to.iter_mut()).enumerate() {
            to.copy_from_slice(from);
            if channel == 3 || width < 3 || height < 3 {
                continue;
            }
            // All rows are done as one long one, and the pixels at their ends are put back.
            let inner = &mut to[width + 1..(height - 1) * width - 1];
            let around: [_; 9] = std::array::from_fn(|tap| &from[tap / 3 * width + tap % 3..][..inner.len()]);
            vectorised(
                #[inline(always)]
                || sharpen(around, inner, blend),
            );
            for edge in (1..height).flat_map(|y| [y * width - 1, y * width]) {
                to[edge] = from[edge];
            }
        }
    }
}

#[inline(always)]
fn sharpen(mut around: [&[u8]; 9], out: &mut [u8], blend: Blend) {
    for taps in &mut around {
        *taps = &taps[..out.len()];
    }
    for (place, out) in out.iter_mut().enumerate() {
        let mut sum = 4 * u16::from(around[4][place]) + 6;
        for taps in around {
            sum += u16::from(taps[place]);
        }
        *out = blend.mix(around[4][place], f32::from(sum / 13));
    }
}
