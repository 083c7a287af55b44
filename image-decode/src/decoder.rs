//! The options of decoding, and what follows from them alone.

use image::metadata::Orientation;
use pixels::{Geometry, Size};
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::memory::{MAX_PIXELS, admit};

/// How images are decoded. The method of each field's name describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the methods describe the fields")]
pub struct Decoder {
    pub channels: usize,
    /// `None` turns images too, but does not say which way up their masks and boxes are.
    pub exif: Option<bool>,
    pub tolerant: bool,
    pub max_pixels: usize,
    /// `None` does not reduce, but allows a [hint](crate::ReductionHint).
    pub reduce: Option<bool>,
    pub background: Option<[u8; 3]>,
    pub white: Option<u16>,
}

impl Default for Decoder {
    fn default() -> Self {
        Self {
            channels: 3,
            exif: None,
            tolerant: false,
            max_pixels: MAX_PIXELS,
            reduce: None,
            background: None,
            white: None,
        }
    }
}

impl Decoder {
    /// Decodes to grey (1), RGB (3, the default) or RGBA (4). A missing alpha is added as opaque.
    pub fn channels(self, channels: usize) -> Self {
        Self { channels, ..self }
    }

    /// Whether to turn images as their EXIF orientation says. On by default. Where masks or boxes may have been drawn
    /// either way up, such an image is a bad sample until this is called.
    pub fn exif(self, exif: bool) -> Self {
        Self { exif: Some(exif), ..self }
    }

    /// Whether to accept what can be saved of a cut or damaged JPEG. Off by default.
    pub fn tolerant(self, tolerant: bool) -> Self {
        Self { tolerant, ..self }
    }

    /// Refuses larger images from their header, and transforms that would make one. The default is 2^29, or 537 megapixels.
    pub fn max_pixels(self, max_pixels: usize) -> Self {
        Self { max_pixels, ..self }
    }

    /// Whether to decode a JPEG at 1/2, 1/4 or 1/8 of its size where all that is wanted of it shrinks it by much more, with
    /// antialiasing. On photos that changes the result by a mean of under 1 level. Off by default.
    pub fn reduce(self, reduces: bool) -> Self {
        Self { reduce: Some(reduces), ..self }
    }

    /// Lays images with alpha on this colour. Without one, alpha is dropped, unless that would leave one plain colour.
    /// Such a drawing is laid on white if it is dark, and on black if it is light.
    pub fn background(self, colour: [u8; 3]) -> Self {
        Self { background: Some(colour), ..self }
    }

    /// The value of full brightness in files of 16 bits, such as 4095 for a camera that uses 12 of them.
    /// Without it that is 65535, and a file that uses no more than 12 bits is refused.
    pub fn white(self, white: u16) -> Self {
        Self { white: Some(white), ..self }
    }

    /// Refuses options that are out of range.
    pub fn check(&self) -> Result<()> {
        require(self.white != Some(0), || "white is 0, but must be from 1 to 65535".to_owned())?;
        require(matches!(self.channels, 1 | 3 | 4), || {
            format!("{} channels were asked for, but there can be 1, 3 or 4", self.channels)
        })
    }

    /// Refuses a size that is empty or over the pixel limit.
    pub fn admit(&self, size: Size) -> Result<()> {
        admit(size, self.max_pixels)
    }

    /// From an image of some size, as it is stored, to how it is meant to be seen.
    pub(crate) fn upright(&self, size: Size, orientation: Orientation) -> Geometry {
        let mut geometry = Geometry::whole(size);
        let exif = if self.exif.unwrap_or(true) { orientation.to_exif() } else { 1 };
        if exif >= 5 {
            geometry.transpose();
        }
        if matches!(exif, 2 | 3 | 6 | 7) {
            geometry.flip_horizontally();
        }
        if matches!(exif, 3 | 4 | 7 | 8) {
            geometry.flip_vertically();
        }
        geometry
    }
}
