//! What the formats share.

use std::panic::{AssertUnwindSafe, catch_unwind};

use image::metadata::Orientation;
use pixels::Size;
use pixels::colour::luma;

use crate::error::{Error, Result};
use crate::image::Image;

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

/// Refuses a header that claims more than the file's bytes can hold, before any memory is taken for it.
pub(crate) fn check_holds(bytes: &[u8], size: Size, most_pixels_per_byte: usize) -> Result<()> {
    if size.area() > bytes.len().saturating_mul(most_pixels_per_byte) {
        return Err(Error::Decode(format!(
            "it is cut or damaged: {} bytes cannot hold an image of {size}",
            bytes.len()
        )));
    }
    Ok(())
}

/// A value of a row that has `bits` for each, from the top bit on.
pub(crate) fn unpacked(row: &[u8], x: usize, bits: usize) -> u8 {
    row[x * bits / 8] << (x * bits % 8) >> (8 - bits)
}

/// A library that panics on a strange file has found a bad image, and no more.
pub(crate) fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Decode(format!("its decoder failed: {}", message.unwrap_or("with no message"))))
    })
}

/// Changes the number of channels in place. Grey is ITU-R BT.601 luma.
pub(crate) fn convert(image: &mut Image, channels: usize) -> Result<()> {
    let from = image.channels;
    let pixels = image.size.area();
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
