//! What a step comes to for one image, in plain numbers.

use pixels::colour::Blend;
use pixels::{Blur, Border, Geometry, Rect, Resampling, Size, Warp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    Crop(Rect),
    Resize(Size, Resampling),
    FlipHorizontal,
    FlipVertical,
    /// Places the image in a larger one.
    Pad {
        left: usize,
        top: usize,
        size: Size,
        border: Border,
    },
    Warp(Warp),
    Colour(ColourOp),
    /// The store, with what `Normalize` drew.
    Normalize {
        contrast: f32,
        illumination: f32,
    },
    /// Overwrites stored numbers.
    Erase(Erasure),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Erasure {
    pub rect: Rect,
    /// For each channel, on the scale of a float batch.
    pub value: [f32; 4],
    /// The seed of standard normal noise, which then takes the place of `value`.
    pub noise: Option<u64>,
}

/// A change that moves no pixel, so masks and boxes ignore it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ColourOp {
    Brightness(Blend),
    Contrast(Blend),
    Saturation(Blend),
    /// In degrees, and levels of 255.
    Hsl {
        hue: f32,
        saturation: f32,
        lightness: f32,
    },
    /// Levels to add to red, green and blue.
    Offset([f32; 3]),
    /// In turns.
    Hue(f32),
    Grey,
    /// The bits to keep.
    Posterize(u32),
    /// The first level to invert.
    Solarize(f32),
    /// Levels to add to the darker half.
    SolarizeAdd(u8),
    AutoContrast,
    Equalize,
    Sharpness(Blend),
    Blur(Blur),
    /// A resize to a smaller size, and one back.
    LowResolution {
        through: Size,
        down: Resampling,
        up: Resampling,
    },
}

impl Op {
    /// Plans it, if that needs no pixels. Tells whether it did.
    pub fn fold_into(&self, geometry: &mut Geometry) -> bool {
        match *self {
            Self::Crop(rect) => geometry.crop(rect),
            Self::Resize(size, resampling) if !geometry.resizes() => geometry.resize(size, resampling),
            Self::FlipHorizontal => geometry.flip_horizontally(),
            Self::FlipVertical => geometry.flip_vertically(),
            Self::Normalize { .. } | Self::Erase(_) => {}
            _ => return false,
        }
        true
    }
}
