//! How large an image may be, and whether there is memory for it.

use pixels::{Planes, Size};

use crate::error::{Error, Result};

/// The default of `max_pixels`.
pub const MAX_PIXELS: usize = 1 << 29;

/// Refuses a size that is empty or over the limit.
pub fn admit(size: Size, max_pixels: usize) -> Result<()> {
    match size.area() {
        0 => Err(Error::Decode(format!("its size is {size}"))),
        pixels if pixels > max_pixels => {
            Err(Error::Unsupported(format!("{size} is over the limit of {max_pixels} pixels (`max_pixels`)")))
        }
        _ => Ok(()),
    }
}

/// Below this, an allocation that fails means that the process is lost anyway.
const LARGE: usize = 32 << 20;

/// For work whose own allocations would abort the process: asks the system for that much first.
pub fn check_memory(size: Size, bytes_per_pixel: usize) -> Result<()> {
    let bytes = size.area().saturating_mul(bytes_per_pixel);
    let mut trial = Vec::<u8>::new();
    if bytes >= LARGE && trial.try_reserve_exact(bytes).is_err() {
        return Err(Error::Memory(size));
    }
    // The compiler would drop an allocation that nothing uses.
    std::hint::black_box(&trial);
    Ok(())
}

/// Makes room in some planes, or fails where the system refuses that.
pub fn reserve(planes: &mut Planes, size: Size, channels: usize) -> Result<&mut Planes> {
    planes.reserve(size, channels).map_err(|_| Error::Memory(size))?;
    Ok(planes)
}
