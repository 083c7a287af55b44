//! What a step comes to for one image, in plain numbers.

use pixels::colour::Blend;
use pixels::{Blur, Border, Geometry, Lut, Rect, Resampling, Size, Warp};

/// One change to an image. Only flips and `Erase` may follow `Normalize` or `Erase`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Op {
    /// Cuts out a rectangle, which must lie within the image.
    Crop(Rect),
    /// Stretches to a size.
    Resize(Size, Resampling),
    /// Stretches the part between a left, top, right and bottom edge to a size. See [`Geometry::resize_part`].
    ResizePart([f64; 4], Size, Resampling),
    /// Swaps rows and columns.
    Transpose,
    /// Swaps left and right.
    FlipHorizontal,
    /// Swaps top and bottom.
    FlipVertical,
    /// Places the image at `left` and `top` in a larger one.
    Pad { left: usize, top: usize, size: Size, border: Border },
    /// Rotates, shears, scales or translates.
    Warp(Warp),
    /// Changes levels.
    Colour(ColourOp),
    /// Gives each level of each colour another.
    Table(Box<Lut>),
    /// Makes one channel of grey, or three channels of one.
    Channels(usize),
    /// Gives red, green and blue the levels of the channels with these numbers. A grey image stays as it is.
    Reorder([usize; 3]),
    /// Paints a rectangle, which must lie within the image, in red, green, blue and alpha.
    Fill(Rect, [u8; 4]),
    /// Turns levels into the numbers of the destination.
    Normalize(Scaling),
    /// Overwrites such numbers.
    Erase(Erasure),
}

/// How levels from 0 to 255 are stored, for red, green, blue and alpha. `u8` holds them as they are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    /// A float is `level × scale + shift`.
    pub scale: [f32; 4],
    /// See `scale`.
    pub shift: [f32; 4],
    /// An `i8` is `level − round(mean)`, clamped.
    pub mean: [f32; 4],
}

/// That of ops without a `Normalize`.
impl Default for Scaling {
    fn default() -> Self {
        Self { scale: [1.0; 4], shift: [0.0; 4], mean: [128.0; 4] }
    }
}

/// A rectangle of other numbers. Integers get the levels that would give these numbers as floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Erasure {
    /// It must lie within the image.
    pub rect: Rect,
    /// For each channel, on the scale of floats.
    pub value: [f32; 4],
    /// The seed of standard normal noise, which then takes the place of `value`.
    pub noise: Option<u64>,
}

/// A change that moves no pixel, so masks and boxes ignore it. [`pixels::colour`] has the arithmetic of each.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of `pixels::colour`")]
pub enum ColourOp {
    Brightness(Blend),
    Contrast(Blend),
    Saturation(Blend),
    /// In degrees, and levels of 255.
    Hsl {
        hue: f32,
        saturation: f32,
        lightness: f32,
    },
    /// In 180ths of the wheel, and levels of 255.
    Hsv {
        hue: i16,
        saturation: i16,
        value: i16,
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
    /// It costs nothing where only geometry follows, since a renderer can store either order.
    pub(crate) const SWAP_RED_AND_BLUE: Self = Self::Reorder([2, 1, 0]);

    /// Plans it, if that needs no pixels. Tells whether it did.
    pub(crate) fn fold_into(&self, geometry: &mut Geometry) -> bool {
        match *self {
            Self::Crop(rect) => geometry.crop(rect),
            Self::Resize(size, resampling) if !geometry.resizes() => geometry.resize(size, resampling),
            Self::ResizePart(part, size, how) if !geometry.resizes() => geometry.resize_part(part, size, how),
            Self::Transpose => geometry.transpose(),
            Self::FlipHorizontal => geometry.flip_horizontally(),
            Self::FlipVertical => geometry.flip_vertically(),
            Self::SWAP_RED_AND_BLUE | Self::Normalize(_) | Self::Erase(_) => {}
            _ => return false,
        }
        true
    }
}
