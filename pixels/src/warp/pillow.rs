//! Warping as Pillow does.
//!
//! Only fetching the taps cannot be vectorised, so that is made cheap: the channels of a pixel are packed into one word,
//! and the edges are repeated around the image. A row of taps is then one load, with no test.

use super::{Matrix, Warp, WarpStyle};
use crate::kernels::vectorised;
use crate::rounding::truncated_byte;
use crate::{Curve, Planes, Size};

/// The outputs that go through each phase together.
const RUN: usize = 32;

/// How far the widest curve reaches past an edge.
const MARGIN: usize = 2;

/// Where a run of outputs reads.
struct Places {
    /// The first tap, in the packed image.
    first: [usize; RUN],
    across: [f32; RUN],
    down: [f32; RUN],
    is_inside: [bool; RUN],
}

impl Warp {
    pub(super) fn as_pillow(&self, from: &Planes, to: &mut Planes, packed: &mut Vec<u32>) {
        vectorised(
            #[inline(always)]
            || {
                pack(from, packed);
                match self.curve {
                    Curve::Nearest => self.sample::<1>(packed, from.size(), to),
                    Curve::Cubic => self.sample::<4>(packed, from.size(), to),
                    _ => self.sample::<2>(packed, from.size(), to),
                }
            },
        );
    }

    /// From columns and rows. Pillow's nearest has 16 bits of fraction, which decide its ties. For the others, rounding
    /// keeps a right angle exact.
    fn matrix_of_indices(&self) -> Matrix {
        let unit = if self.curve == Curve::Nearest { (1_u64 << 16) as f64 } else { (1_u64 << 40) as f64 };
        let centred = self.backward.map(|[by_x, by_y, shift]| [by_x, by_y, shift + by_x * 0.5 + by_y * 0.5]);
        centred.map(|row| row.map(|value| (value * unit + 0.5).floor() / unit))
    }

    #[inline(always)]
    fn sample<const TAPS: usize>(&self, packed: &[u32], source: Size, to: &mut Planes) {
        let (matrix, stride, width) = (self.matrix_of_indices(), source.width + 2 * MARGIN, self.size.width);
        let bias = if self.style == WarpStyle::Rounded { 0.5 } else { 0.0 };
        let mut taps = [[[0_u32; TAPS]; RUN]; TAPS];
        for y in 0..self.size.height {
            for left in (0..width).step_by(RUN) {
                let places = Places::of::<TAPS>(&matrix, left, y, source);
                for (row, taps) in taps.iter_mut().enumerate() {
                    let packed = &packed[row * stride..];
                    for (taps, &first) in taps.iter_mut().zip(&places.first) {
                        taps.copy_from_slice(&packed[first..first + TAPS]);
                    }
                }
                for (channel, plane) in to.iter_mut().enumerate() {
                    let levels = places.interpolate(&taps, 8 * channel as u32, self.fill[channel], bias);
                    match &mut plane[y * width..][left..width] {
                        rest if rest.len() < RUN => rest.copy_from_slice(&levels[..rest.len()]),
                        rest => rest[..RUN].copy_from_slice(&levels),
                    }
                }
            }
        }
    }
}

impl Places {
    #[inline(always)]
    fn of<const TAPS: usize>(matrix: &Matrix, left: usize, y: usize, source: Size) -> Self {
        /// Adding this leaves a whole number in the low bits.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        let [start_x, start_y] = matrix.map(|[by_x, by_y, shift]| by_x * left as f64 + by_y * y as f64 + shift);
        let (width, height, stride) = (source.width as f64, source.height as f64, (source.width + 2 * MARGIN) as f64);
        let (to_centres, to_first_tap) = (if TAPS == 1 { 0.0 } else { 0.5 }, (MARGIN - (TAPS - 1) / 2) as f64);
        let mut places = Self { first: [0; RUN], across: [0.0; RUN], down: [0.0; RUN], is_inside: [false; RUN] };
        for lane in 0..RUN {
            let (x, y) = (start_x + matrix[0][0] * lane as i32 as f64, start_y + matrix[1][0] * lane as i32 as f64);
            let is_inside = (x >= 0.0) & (x < width) & (y >= 0.0) & (y < height);
            let (x, y) = (x - to_centres, y - to_centres);
            let first = (y.floor() + to_first_tap) * stride + x.floor() + to_first_tap;
            places.first[lane] = (((if is_inside { first } else { 0.0 }) + WHOLE).to_bits() - WHOLE.to_bits()) as usize;
            places.across[lane] = (x - x.floor()) as f32;
            places.down[lane] = (y - y.floor()) as f32;
            places.is_inside[lane] = is_inside;
        }
        places
    }

    /// The channel that starts at this bit of a packed pixel. `bias` is added before a level's fraction is cut off.
    #[inline(always)]
    fn interpolate<const TAPS: usize>(
        &self,
        taps: &[[[u32; TAPS]; RUN]; TAPS],
        bit: u32,
        fill: u8,
        bias: f32,
    ) -> [u8; RUN] {
        let mut levels = [0; RUN];
        for (lane, level) in levels.iter_mut().enumerate() {
            let mut rows = [0.0; TAPS];
            for (row, taps) in rows.iter_mut().zip(taps) {
                let mut values = [0.0; TAPS];
                for (value, pixel) in values.iter_mut().zip(taps[lane]) {
                    *value = (pixel >> bit & 255) as i32 as f32;
                }
                *row = between(&values, self.across[lane]);
            }
            let inside = truncated_byte(between(&rows, self.down[lane]) + bias);
            *level = if self.is_inside[lane] { inside } else { fill };
        }
        levels
    }
}

/// A value between the middle two. The cubic is Keys' with a = −1.
#[inline(always)]
fn between(values: &[f32], fraction: f32) -> f32 {
    match *values {
        [a, b] => a + (b - a) * fraction,
        [a, b, c, d] => b + fraction * (c - a + fraction * (2.0 * (a - b) + c - d + fraction * (b - a - c + d))),
        _ => values[0],
    }
}

#[inline(always)]
fn pack(planes: &Planes, packed: &mut Vec<u32>) {
    let Size { width, height } = planes.size();
    let stride = width + 2 * MARGIN;
    packed.resize(stride * (height + 2 * MARGIN), 0);
    let mut channels = [planes.first::<1>()[0]; 4];
    channels.iter_mut().zip(planes.iter()).for_each(|(channel, plane)| *channel = plane);
    for (number, row) in packed.chunks_exact_mut(stride).enumerate() {
        let [red, green, blue, alpha] =
            channels.map(|plane| &plane[number.saturating_sub(MARGIN).min(height - 1) * width..][..width]);
        for (x, pixel) in row[MARGIN..][..width].iter_mut().enumerate() {
            *pixel =
                u32::from(red[x]) | u32::from(green[x]) << 8 | u32::from(blue[x]) << 16 | u32::from(alpha[x]) << 24;
        }
        let (first, last) = (row[MARGIN], row[MARGIN + width - 1]);
        row[..MARGIN].fill(first);
        row[MARGIN + width..].fill(last);
    }
}
