//! How large an image may be.

use pixels::Size;

use crate::error::{Error, Result};

/// The default of `max_pixels`.
pub(crate) const MAX_PIXELS: usize = 1 << 29;

pub(crate) fn admit(size: Size, max_pixels: usize) -> Result<()> {
    match size.area() {
        0 => Err(Error::Decode(format!("its size is {size}"))),
        pixels if pixels > max_pixels => {
            Err(Error::Unsupported(format!("{size} is over the limit of {max_pixels} pixels (`max_pixels`)")))
        }
        _ => Ok(()),
    }
}
