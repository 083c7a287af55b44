//! Encoded bytes to pixels. The format is told from the content.

mod jpeg;
pub(crate) mod mask;
mod other;
mod tiff;

use image::metadata::Orientation;
use pixels::colour::luma;
use pixels::{Geometry, Size};
use serde::{Deserialize, Serialize};

use crate::decoded::Image;
use crate::error::{Error, Result, require};
use crate::limits::{MAX_PIXELS, admit};

/// How images are decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Decoder {
    pub(crate) channels: usize,
    /// `None` turns images too, but does not say which way up their masks and boxes are.
    pub(crate) exif: Option<bool>,
    pub(crate) tolerant: bool,
    pub(crate) max_pixels: usize,
}

/// What the header of an image says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageInfo {
    /// The usual file extension, such as `jpg`.
    pub format: &'static str,
    /// The size as stored, before any EXIF orientation.
    pub size: Size,
    /// 1 for grey, 4 with alpha, and otherwise 3.
    pub channels: usize,
    pub(crate) orientation: Orientation,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { channels: 3, exif: None, tolerant: false, max_pixels: MAX_PIXELS }
    }
}

impl Decoder {
    /// Decodes to grey (1), RGB (3, the default) or RGBA (4). Alpha is dropped without blending, or added as opaque.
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

    /// Reads only the header.
    pub fn info(&self, bytes: &[u8]) -> Result<ImageInfo> {
        self.info_of(bytes, jpeg_seek::Jpeg::parse(bytes).ok().as_ref())
    }

    pub(crate) fn info_of(&self, bytes: &[u8], seekable: Option<&jpeg_seek::Jpeg<'_>>) -> Result<ImageInfo> {
        let info = match seekable {
            Some(seekable) => jpeg::info_of(seekable.header()),
            None if jpeg::is_jpeg(bytes) => jpeg::info_of(&jpeg::header(bytes)?),
            None => catching(|| other::info(bytes))?,
        };
        self.admit(info.size).map(|()| info)
    }

    /// An image of 16 bits a channel as it is stored, of shape (height, width, channels), or `None` for any other.
    /// There are 1, 3 or 4 channels. The other ways to decode keep only the high byte.
    pub fn decode_16_bit(&self, bytes: &[u8]) -> Result<Option<ndarray::Array3<u16>>> {
        self.info(bytes)?;
        if jpeg::is_jpeg(bytes) { Ok(None) } else { catching(|| other::decode_16_bit(bytes)) }
    }

    /// From an image as it is stored to how it is meant to be seen.
    pub(crate) fn upright(&self, info: &ImageInfo) -> Geometry {
        let mut geometry = Geometry::whole(info.size);
        let exif = if self.exif.unwrap_or(true) { info.orientation.to_exif() } else { 1 };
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

    pub(crate) fn check(&self) -> Result<()> {
        require(matches!(self.channels, 1 | 3 | 4), || {
            format!("{} channels were asked for, but there can be 1, 3 or 4", self.channels)
        })
    }

    pub(crate) fn admit(&self, size: Size) -> Result<()> {
        admit(size, self.max_pixels)
    }

    /// Decodes the image as it is stored, with a library.
    pub(crate) fn whole(&self, bytes: &[u8], image: &mut Image) -> Result<()> {
        catching(|| {
            if jpeg::is_jpeg(bytes) { jpeg::decode(bytes, self, image) } else { other::decode(bytes, self, image) }
        })
    }

    /// Tells whether the fast decoder has done the work. After an error of any kind but a cut, the slow way decides:
    /// it accepts the faults that lose no pixel, such as padding after the picture.
    pub(crate) fn accepts(&self, outcome: jpeg_seek::Result<()>) -> Result<bool> {
        match outcome {
            Err(cut @ jpeg_seek::Error::Cut) if !self.tolerant => Err(jpeg::refusal(cut)),
            outcome => Ok(outcome.is_ok()),
        }
    }
}

/// Refuses a header that claims more than the file's bytes can hold, before any memory is taken for it.
fn check_holds(bytes: &[u8], size: Size, most_pixels_per_byte: usize) -> Result<()> {
    if size.area() > bytes.len().saturating_mul(most_pixels_per_byte) {
        return Err(Error::Decode(format!(
            "it is cut or damaged: {} bytes cannot hold an image of {size}",
            bytes.len()
        )));
    }
    Ok(())
}

/// A value of a row that has `bits` for each, from the top bit on.
fn unpacked(row: &[u8], x: usize, bits: usize) -> u8 {
    row[x * bits / 8] << (x * bits % 8) >> (8 - bits)
}

/// A library that panics on a strange file has found a bad image, and no more.
fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    dataloader::catch_panic(|| Ok(work())).unwrap_or_else(|panic| Err(Error::Decode(panic.to_string())))
}

/// Changes the number of channels in place. Grey is ITU-R BT.601 luma.
fn convert(image: &mut Image, channels: usize) -> Result<()> {
    let (from, pixels) = (image.channels, image.size.area());
    if from == channels {
        return Ok(());
    }
    let convert_pixel = |bytes: &mut [u8], pixel: usize| {
        let rgba = match bytes[pixel * from..][..from] {
            [grey] => [grey, grey, grey, 255],
            [grey, alpha] => [grey, grey, grey, alpha],
            [red, green, blue] => [red, green, blue, 255],
            [red, green, blue, alpha, ..] => [red, green, blue, alpha],
            [] => unreachable!("an image has channels"),
        };
        match &mut bytes[pixel * channels..][..channels] {
            [grey] => *grey = luma([rgba[0], rgba[1], rgba[2]]),
            colour => colour.copy_from_slice(&rgba[..channels]),
        }
    };
    if channels < from {
        (0..pixels).for_each(|pixel| convert_pixel(&mut image.pixels, pixel));
        image.reshape(image.size, channels)?;
    } else {
        let bytes = image.reshape(image.size, channels)?;
        (0..pixels).rev().for_each(|pixel| convert_pixel(bytes, pixel));
    }
    Ok(())
}
