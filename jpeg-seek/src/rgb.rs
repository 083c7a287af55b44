//! Planes to RGB, with the upsampling and the arithmetic of libjpeg-turbo.

use crate::{Jpeg, Plane, Planes, Rect};

#[derive(Default)]
pub(crate) struct Converter {
    /// One row of chroma after the vertical step, times 4.
    blended: Vec<u16>,
    upsampled: [Vec<u8>; 2],
}

impl Converter {
    #[inline(always)]
    pub fn convert(&mut self, jpeg: &Jpeg<'_>, planes: &Planes, rect: Rect, rgb: &mut [u8]) {
        let mut planes = planes.iter();
        let (Some(luma), chroma) = (planes.next(), planes.next().zip(planes.next())) else { return };
        for (y, row) in (rect.top..).zip(rgb.as_chunks_mut::<3>().0.chunks_exact_mut(rect.width)) {
            let pixels = row.iter_mut().zip(luma.from(rect.left, y));
            let Some((blue, red)) = chroma else {
                pixels.for_each(|(pixel, &grey)| *pixel = [grey; 3]);
                continue;
            };
            self.upsample(jpeg, blue, 0, rect, y);
            self.upsample(jpeg, red, 1, rect, y);
            for (((pixel, &luma), &blue), &red) in pixels.zip(&self.upsampled[0]).zip(&self.upsampled[1]) {
                let (blue, red) = (i32::from(blue) - 128, i32::from(red) - 128);
                let channel = |offset: i32| (i32::from(luma) + ((offset + (1 << 15)) >> 16)).clamp(0, 255) as u8;
                *pixel = [channel(91_881 * red), channel(-22_554 * blue - 46_802 * red), channel(116_130 * blue)];
            }
        }
    }

    /// Each pixel gets 3/4 of its own sample and 1/4 of the next nearest, along each subsampled axis. The rounding
    /// alternates, so that it has no bias.
    #[inline(always)]
    fn upsample(&mut self, jpeg: &Jpeg<'_>, plane: Plane<'_>, number: usize, rect: Rect, y: usize) {
        let ([across, down], out) = (jpeg.sampling, &mut self.upsampled[number]);
        let (width, height) = (jpeg.rect().width.div_ceil(across), jpeg.rect().height.div_ceil(down));
        let neighbour = |pixel: usize, len: usize| (pixel / 2 + 2 * (pixel % 2)).saturating_sub(1).min(len - 1);
        out.clear();
        // libjpeg only repeats the samples of so narrow a picture.
        if [across, down] == [1, 1] || across == 2 && width <= 2 {
            let row = plane.from(rect.left / across, y / down);
            match across {
                1 => out.extend_from_slice(&row[..rect.width]),
                _ => out.extend((rect.left..rect.left + rect.width).map(|x| row[x / 2 - rect.left / 2])),
            }
            return;
        }
        let first = plane.rect.left;
        let (near, far) =
            (plane.from(first, y / down), plane.from(first, if down == 2 { neighbour(y, height) } else { y }));
        self.blended.clear();
        self.blended
            .extend(near[..plane.rect.width].iter().zip(far).map(|(&near, &far)| 3 * u16::from(near) + u16::from(far)));
        if across == 1 {
            let rounding = 1 + y as u16 % 2;
            return out.extend(
                self.blended[rect.left - first..][..rect.width].iter().map(|sum| ((sum + rounding) >> 2) as u8),
            );
        }
        let rounding = if down == 2 { [8, 7] } else { [4, 8] };
        let pixel = |x: usize| {
            (3 * self.blended[x / 2 - first] + self.blended[neighbour(x, width) - first] + rounding[x % 2]) >> 4
        };
        out.extend((rect.left..rect.left + rect.width).map(|x| pixel(x) as u8));
    }
}
