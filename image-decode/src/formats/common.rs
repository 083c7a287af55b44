//! What the formats share.

use std::panic::{AssertUnwindSafe, catch_unwind};

use image::metadata::Orientation;
use pixels::Size;

use crate::error::{Error, Result};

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
