//! Warping as OpenCV does.

use super::Warp;
use crate::{Curve, Planes, Size};

/// Positions are rounded to this fraction of a pixel.
const PHASES: usize = 32;
const MAX_TAPS: usize = 8;

impl Warp {
    pub(super) fn as_opencv(&self, from: &Planes, to: &mut Planes) {
        match from.channels() {
            1 => self.interpolate::<1>(from, to),
            3 => self.interpolate::<3>(from, to),
            _ => self.interpolate::<4>(from, to),
        }
    }

    fn interpolate<const CHANNELS: usize>(&self, from: &Planes, to: &mut Planes) {
        let (radius, curve) = self.curve.of_opencv();
        let table: [[f32; MAX_TAPS]; PHASES] = std::array::from_fn(|phase| {
            let fraction = phase as f32 / PHASES as f32;
            let fraction = if self.curve == Curve::Nearest { fraction.round() } else { fraction };
            let weights = std::array::from_fn(|tap| curve(tap as f32 + 1.0 - radius as f32 - fraction));
            weights.map(|weight| weight / weights.iter().sum::<f32>())
        });
        let (Size { width, height }, planes, mut out) =
            (from.size(), from.first::<CHANNELS>(), to.first_mut::<CHANNELS>());
        for y in 0..self.size.height {
            for x in 0..self.size.width {
                let [(left, across), (top, down)] = self.backward.map(|[by_x, by_y, shift]| {
                    // The offset makes the cast round down, and the clamp keeps a wild matrix from overflowing.
                    const OFFSET: i64 = 1 << 40;
                    let place = by_x * x as f64 + by_y * y as f64 + shift;
                    let fixed = ((place * PHASES as f64 + (OFFSET as f64 + 0.5)) as i64).clamp(0, 2 * OFFSET) - OFFSET;
                    (
                        fixed.div_euclid(PHASES as i64) + 1 - radius as i64,
                        &table[fixed.rem_euclid(PHASES as i64) as usize][..2 * radius],
                    )
                });
                let mut sums = [0.5; CHANNELS];
                for (source_y, row_weight) in (top..).zip(down) {
                    for (source_x, weight) in (left..).zip(across) {
                        let is_inside = (0..width as i64).contains(&source_x) && (0..height as i64).contains(&source_y);
                        for ((sum, plane), fill) in sums.iter_mut().zip(planes).zip(self.fill) {
                            let value =
                                if is_inside { plane[source_y as usize * width + source_x as usize] } else { fill };
                            *sum += row_weight * weight * f32::from(value);
                        }
                    }
                }
                for (plane, sum) in out.iter_mut().zip(sums) {
                    plane[y * self.size.width + x] = sum as u8;
                }
            }
        }
    }
}
