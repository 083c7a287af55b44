//! Changes of colour. All leave alpha alone, and work on grey as far as that has a meaning.
//!
//! Those that treat each level alone give a [`Lut`], and the others change the planes in place.

use crate::kernels::vectorised;
use crate::rounding::{least, most, rounded_byte};
use crate::{Lut, Planes};

/// The grey of a colour, by ITU-R BT.601 and as Pillow rounds it.
#[inline(always)]
pub fn luma([red, green, blue]: [u8; 3]) -> u8 {
    ((19595 * u32::from(red) + 38470 * u32::from(green) + 7471 * u32::from(blue) + 32768) >> 16) as u8
}

/// Moves a level away from another by a factor: 0 gives the other, and 1 changes nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Blend {
    /// To the nearest level.
    Rounded(f32),
}

impl Blend {
    #[inline(always)]
    pub(crate) fn mix(self, level: u8, other: f32) -> u8 {
        match self {
            Self::Rounded(factor) => rounded_byte(factor * f32::from(level) + (1.0 - factor) * other),
        }
    }
}

/// Blends with black.
pub fn brightness(blend: Blend) -> Lut {
    Lut::new(|level| blend.mix(level, 0.0))
}

/// Blends with the image's mean grey.
pub fn contrast(planes: &Planes, blend: Blend) -> Lut {
    let mean = sum_of_greys(planes) as f32 / planes.size().area() as f32;
    Lut::new(|level| blend.mix(level, mean))
}

fn sum_of_greys(planes: &Planes) -> u64 {
    /// So many levels cannot overflow 32 bits.
    const CHUNK: usize = 1 << 16;
    let [red, green, blue] = if planes.channels() == 1 { [planes.first::<1>()[0]; 3] } else { planes.first() };
    let mut total = 0;
    vectorised(
        #[inline(always)]
        || {
            for ((red, green), blue) in red.chunks(CHUNK).zip(green.chunks(CHUNK)).zip(blue.chunks(CHUNK)) {
                let mut sum = 0_u32;
                for ((&red, &green), &blue) in red.iter().zip(green).zip(blue) {
                    sum += u32::from(luma([red, green, blue]));
                }
                total += u64::from(sum);
            }
        },
    );
    total
}

/// Blends each pixel with its grey.
pub fn saturate(planes: &mut Planes, blend: Blend) {
    change_pixels(
        planes,
        #[inline(always)]
        |rgb| {
            let grey = f32::from(luma(rgb));
            [blend.mix(rgb[0], grey), blend.mix(rgb[1], grey), blend.mix(rgb[2], grey)]
        },
    );
}

/// Adds so many levels to red, green and blue. With one channel, the result is the grey of that colour.
pub fn offset(levels: [f32; 3], channels: usize) -> Lut {
    let shifted = |channel: usize, level: u8| rounded_byte(f32::from(level) + levels[channel]);
    match channels {
        1 => Lut::new(|level| luma([0, 1, 2].map(|channel| shifted(channel, level)))),
        _ => Lut::for_each_channel(shifted),
    }
}

/// Shifts the hue by degrees, and the saturation and the lightness of HSL by levels of 255.
pub fn shift_hsl(planes: &mut Planes, hue_shift: f32, saturation_shift: f32, lightness_shift: f32) {
    if planes.channels() == 1 {
        return offset([lightness_shift; 3], 1).apply(planes);
    }
    let sixths_shift = (hue_shift / 60.0).rem_euclid(6.0);
    change_pixels(
        planes,
        #[inline(always)]
        |rgb| {
            let Wheel { sixths, highest, lowest } = Wheel::of(rgb);
            let (sixths, lightness) = (sixths + sixths_shift, (highest + lowest) / 2.0);
            let saturation = (highest - lowest) / most(room_at(lightness), 1.0) + saturation_shift / 255.0;
            let lightness = (lightness + lightness_shift).clamp(0.0, 255.0);
            let chroma = saturation.clamp(0.0, 1.0) * room_at(lightness);
            let mut rgb = [0; 3];
            for (level, peak) in rgb.iter_mut().zip([0.0, 2.0, 4.0]) {
                // The distance around the wheel from this channel's hue, which is at most 3.
                let distance = least(((sixths - peak).abs() - 6.0).abs(), (sixths - peak).abs());
                *level = rounded_byte(lightness + chroma * (1.5 - distance).clamp(-0.5, 0.5));
            }
            rgb
        },
    );
}

/// The most chroma that a lightness allows.
#[inline(always)]
fn room_at(lightness: f32) -> f32 {
    255.0 - (2.0 * lightness - 255.0).abs()
}

/// A colour by its place on the wheel.
struct Wheel {
    /// The hue, from −1 to 5.
    sixths: f32,
    highest: f32,
    lowest: f32,
}

impl Wheel {
    #[inline(always)]
    fn of([red, green, blue]: [u8; 3]) -> Self {
        let (red, green, blue) = (f32::from(red), f32::from(green), f32::from(blue));
        let (highest, lowest) = (most(most(red, green), blue), least(least(red, green), blue));
        let (start, rise) = if highest == red {
            (0.0, green - blue)
        } else if highest == green {
            (2.0, blue - red)
        } else {
            (4.0, red - green)
        };
        Self { sixths: start + rise / most(highest - lowest, 1.0), highest, lowest }
    }
}

/// Leaves a grey image alone.
#[inline(always)]
fn change_pixels(planes: &mut Planes, change: impl Fn([u8; 3]) -> [u8; 3]) {
    if planes.channels() == 1 {
        return;
    }
    let [red, green, blue] = planes.first_mut();
    vectorised(
        #[inline(always)]
        || {
            for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
                [*red, *green, *blue] = change([*red, *green, *blue]);
            }
        },
    );
}
