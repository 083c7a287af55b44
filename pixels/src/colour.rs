//! Changes of colour. All leave alpha alone, and work on grey as far as that has a meaning.
//!
//! Those that treat each level alone give a [`Lut`], and the others change the planes in place.

use crate::kernels::vectorised;
use crate::rounding::{least, most, nearest_integer, rounded_byte, truncated_byte};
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
    /// To the level below, as Pillow does.
    Truncated(f32),
}

impl Blend {
    fn table(self, other: f32) -> Lut {
        let mut table = [0; 256];
        let levels = &mut table;
        vectorised(
            #[inline(always)]
            move || {
                for (level, entry) in levels.iter_mut().enumerate() {
                    *entry = self.mix(level as u8, other);
                }
            },
        );
        Lut([table; 3])
    }

    #[inline(always)]
    pub(crate) fn mix(self, level: u8, other: f32) -> u8 {
        match self {
            Self::Rounded(factor) => rounded_byte(factor * f32::from(level) + (1.0 - factor) * other),
            Self::Truncated(factor) => truncated_byte(other + factor * (f32::from(level) - other)),
        }
    }
}

/// Blends with black.
pub fn brightness(blend: Blend) -> Lut {
    blend.table(0.0)
}

/// Blends with the image's mean grey.
pub fn contrast(planes: &Planes, blend: Blend) -> Lut {
    let (sum, area) = (sum_of_greys(planes), planes.size().area() as u64);
    let mean = match blend {
        Blend::Rounded(_) => sum as f32 / area as f32,
        Blend::Truncated(_) => ((2 * sum + area) / (2 * area)) as f32,
    };
    blend.table(mean)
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
        move |rgb| {
            let grey = f32::from(luma(rgb));
            [blend.mix(rgb[0], grey), blend.mix(rgb[1], grey), blend.mix(rgb[2], grey)]
        },
    );
}

/// Gives all three colours the pixel's grey.
pub fn grey(planes: &mut Planes) {
    change_pixels(
        planes,
        #[inline(always)]
        |rgb| [luma(rgb); 3],
    );
}

/// Keeps so many of the top bits.
pub fn posterize(bits: u32) -> Lut {
    Lut::new(|level| level & !u8::MAX.checked_shr(bits).unwrap_or(0))
}

/// Inverts the levels from the threshold on. At 0 that is all of them.
pub fn solarize(threshold: f32) -> Lut {
    Lut::new(|level| if f32::from(level) < threshold { level } else { 255 - level })
}

/// Stretches each channel so that its levels reach from 0 to 255. A flat one stays.
pub fn autocontrast(planes: &Planes) -> Lut {
    let mut ranges = [(0, 0); 3];
    for (range, plane) in ranges.iter_mut().zip(planes.iter()) {
        vectorised(
            #[inline(always)]
            || {
                let (mut lowest, mut highest) = (u8::MAX, 0);
                for &level in plane {
                    (lowest, highest) = (lowest.min(level), highest.max(level));
                }
                *range = (lowest, highest);
            },
        );
    }
    let scales = ranges.map(|(lowest, highest)| 255.0 / f64::from(highest - lowest));
    Lut::for_each_channel(|channel, level| match (ranges[channel], scales[channel]) {
        ((lowest, highest), _) if lowest == highest => level,
        ((lowest, _), scale) => (f64::from(level) * scale - f64::from(lowest) * scale) as u8,
    })
}

/// Spreads each channel so that all levels are about equally common, as Pillow does.
pub fn equalize(planes: &Planes) -> Lut {
    let mut tables = [std::array::from_fn(|level| level as u8); 3];
    for (table, plane) in tables.iter_mut().zip(planes.iter()) {
        let counts = histogram(plane);
        let step = (plane.len() - counts.iter().rfind(|&&count| count > 0).unwrap_or(&0)) / 255;
        let mut below = step / 2;
        for (level, count) in table.iter_mut().zip(counts).filter(|_| step > 0) {
            *level = (below / step).min(255) as u8;
            below += count;
        }
    }
    Lut(tables)
}

/// Neighbours often have one level, so they count in different tables and do not wait for each other.
fn histogram(plane: &[u8]) -> [usize; 256] {
    let (mut tables, (groups, rest)) = ([[0_usize; 256]; 4], plane.as_chunks::<4>());
    for group in groups {
        for (table, &level) in tables.iter_mut().zip(group) {
            table[usize::from(level)] += 1;
        }
    }
    rest.iter().for_each(|&level| tables[0][usize::from(level)] += 1);
    std::array::from_fn(|level| tables.iter().map(|table| table[level]).sum())
}

/// Turns the hue by a share of the wheel, through Pillow's HSV of 8 bits. That loses a little even at 0.
pub fn shift_hue(planes: &mut Planes, turns: f32) {
    let shift = f32::from((turns * 255.0) as i32 as u8);
    let wrapped = |value: f32, period: f32| if value >= period { value - period } else { value };
    change_pixels(
        planes,
        #[inline(always)]
        move |rgb| {
            let wheel @ Wheel { highest, lowest, .. } = Wheel::of(rgb);
            let hue = (wrapped(wheel.sixths() + 6.0, 6.0) * (255.0 / 6.0)).floor();
            let sixths = wrapped(hue + shift, 256.0) * (6.0 / 255.0);
            let chroma = ((highest - lowest) * 255.0 / most(highest, 1.0)).floor() * (highest * (1.0 / 255.0));
            let mut rgb = [0; 3];
            for (level, lead) in rgb.iter_mut().zip([5.0, 3.0, 1.0]) {
                let place = wrapped(sixths + lead, 6.0);
                *level = nearest_integer(highest - chroma * most(least(least(place, 4.0 - place), 1.0), 0.0)) as u8;
            }
            rgb
        },
    );
}

/// Adds to hue, saturation and value in OpenCV's HSV of 8 bits, whose wheel has 180 steps. Grey stays grey.
pub fn shift_hsv(planes: &mut Planes, hue_shift: i16, saturation_shift: i16, value_shift: i16) {
    // OpenCV divides by multiplying with a reciprocal that has 12 bits of fraction.
    const UNIT: f32 = 4096.0;
    let divided = |number: f32, scale: f32, divisor: f32| {
        let reciprocal = (scale * UNIT / most(divisor, 1.0) + 0.5).floor();
        ((number * reciprocal + UNIT / 2.0) * (1.0 / UNIT)).floor()
    };
    let wrapped = |value: f32, period: f32| if value >= period { value - period } else { value };
    let shifted = |level: f32, shift: i16| most(least(level + f32::from(shift), 255.0), 0.0);
    let hue_shift = f32::from(hue_shift.rem_euclid(180));
    change_pixels(
        planes,
        #[inline(always)]
        move |rgb| {
            let Wheel { start, rise, highest, lowest } = Wheel::of(rgb);
            let hue = wrapped(divided(rise + start * (highest - lowest), 30.0, highest - lowest) + 180.0, 180.0);
            let sixths = wrapped(hue + hue_shift, 180.0) * (1.0 / 30.0);
            let saturation = divided(highest - lowest, 255.0, highest);
            let saturation = if saturation == 0.0 { 0.0 } else { shifted(saturation, saturation_shift) };
            let value = shifted(highest, value_shift);
            let chroma = value * saturation * (1.0 / 255.0);
            let mut rgb = [0; 3];
            for (level, lead) in rgb.iter_mut().zip([5.0, 3.0, 1.0]) {
                let place = wrapped(sixths + lead, 6.0);
                // OpenCV cuts the fraction off. The addition keeps a whole level from falling by an error of the floats.
                *level = truncated_byte(value + 0.001 - chroma * most(least(least(place, 4.0 - place), 1.0), 0.0));
            }
            rgb
        },
    );
}

/// Gives each of the three colours the levels of the one that `order` names for it.
pub fn reorder(planes: &mut Planes, order: [usize; 3]) {
    let masks = order.map(|source| [0, 1, 2].map(|channel| if channel == source { u8::MAX } else { 0 }));
    change_pixels(
        planes,
        #[inline(always)]
        move |[red, green, blue]| {
            let chosen = |mask: [u8; 3]| red & mask[0] | green & mask[1] | blue & mask[2];
            [chosen(masks[0]), chosen(masks[1]), chosen(masks[2])]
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
        move |rgb| {
            let wheel @ Wheel { highest, lowest, .. } = Wheel::of(rgb);
            let (sixths, lightness) = (wheel.sixths() + sixths_shift, (highest + lowest) / 2.0);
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
#[derive(Clone, Copy)]
struct Wheel {
    /// The hue of the highest channel, in sixths of the wheel.
    start: f32,
    /// How far the next channel on the wheel is above the one before.
    rise: f32,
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
        Self { start, rise, highest, lowest }
    }

    /// The hue, from −1 to 5.
    #[inline(always)]
    fn sixths(self) -> f32 {
        self.start + self.rise / most(self.highest - self.lowest, 1.0)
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
        move || {
            for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
                [*red, *green, *blue] = change([*red, *green, *blue]);
            }
        },
    );
}
