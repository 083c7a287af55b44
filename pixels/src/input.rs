//! What the fused pass reads.

use crate::Size;

/// Some of the samples of one channel.
#[derive(Clone, Copy, Default)]
pub struct Plane<'a> {
    /// Row after row. 128 bytes of no meaning must follow the last, since whole vectors are read.
    pub bytes: &'a [u8],
    /// The bytes from one row to the next.
    pub stride: usize,
    /// The column of the first byte, within the whole plane.
    pub left: usize,
    /// The row of the first byte.
    pub top: usize,
}

impl Plane<'_> {
    pub(crate) fn starting_at(self, left: usize, top: usize) -> Self {
        assert!(left >= self.left && top >= self.top, "the plane starts after what the geometry reaches");
        Self { bytes: &self.bytes[(top - self.top) * self.stride + left - self.left..], left, top, ..self }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Colours {
    Rgb,
    /// With the width and the height of the chroma planes, for each axis along which they are subsampled.
    YCbCr {
        halved: [Option<usize>; 2],
        range: Range,
    },
}

/// What the levels of Y, Cb and Cr stand for.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub black: u8,
    pub luma_gain: f32,
    pub chroma_gain: f32,
}

impl Range {
    pub const FULL: Self = Self { black: 0, luma_gain: 1.0, chroma_gain: 1.0 };
    const OF_VIDEO: Self = Self { black: 16, luma_gain: 255.0 / 219.0, chroma_gain: 255.0 / 224.0 };
}

/// An image, or the part of one that a geometry reaches. [`Planes::input`](crate::Planes::input) makes one too.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    planes: [Plane<'a>; 4],
    count: usize,
    pub(crate) colours: Colours,
    /// Of the first plane, and of the others.
    pub(crate) reductions: [usize; 2],
}

impl<'a> Input<'a> {
    /// Grey, RGB or RGBA.
    pub fn rgb(planes: impl IntoIterator<Item = Plane<'a>>) -> Self {
        let mut input = Self { planes: Default::default(), count: 0, colours: Colours::Rgb, reductions: [1; 2] };
        for plane in planes {
            input.planes[input.count] = plane;
            input.count += 1;
        }
        assert!(matches!(input.count, 1 | 3 | 4), "an image has 1, 3 or 4 planes");
        input
    }

    /// Y alone, or Y, Cb and Cr, of a JPEG of this size. `subsampled` tells whether chroma is halved across, and down.
    ///
    /// Chroma is upsampled as in libjpeg, so its planes need one more sample around the geometry's reach.
    pub fn ycbcr(planes: impl IntoIterator<Item = Plane<'a>>, size: Size, subsampled: [bool; 2]) -> Self {
        let halved = [subsampled[0].then(|| size.width.div_ceil(2)), subsampled[1].then(|| size.height.div_ceil(2))];
        Self { colours: Colours::YCbCr { halved, range: Range::FULL }, ..Self::rgb(planes) }
    }

    /// The same planes of Y, Cb and Cr, where luma runs from 16 to 235 and chroma from 16 to 240, as in a WebP.
    #[must_use]
    pub fn in_video_range(mut self) -> Self {
        if let Colours::YCbCr { range, .. } = &mut self.colours {
            *range = Range::OF_VIDEO;
        }
        self
    }

    /// The same JPEG, where each sample of luma and of chroma is the mean of a square with this side of its whole plane.
    ///
    /// The geometry still counts pixels. The result is close to that of whole planes if the
    /// [`shrinkage`](crate::Geometry::shrinkage) is well above the factors.
    #[must_use]
    pub fn reduced(self, luma: usize, chroma: usize) -> Self {
        assert!(luma > 0 && chroma > 0, "a sample stands for no pixel");
        Self { reductions: [luma, chroma], ..self }
    }

    /// The same planes as a part of a larger image, in which they start here.
    #[must_use]
    pub fn placed_at(self, left: usize, top: usize) -> Self {
        Self { planes: self.planes.map(|plane| Plane { left, top, ..plane }), ..self }
    }

    pub(crate) fn planes(&self) -> &[Plane<'a>] {
        &self.planes[..self.count]
    }
}
