//! A segmentation mask, whose pixels are class numbers and not colours.
//!
//! It becomes an image of three channels, so that it can take any view's geometry: the low byte, the high byte, and 0.
//! The third is 1 in [`BORDER`], which tells the pixels that a step adds from every class.

use std::io::Cursor;

use pixels::Size;
use png::{BitDepth, ColorType};

use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::formats::common::{catching, unpacked};
use crate::formats::tiff::Uncommon;
use crate::formats::{jpeg, other};
use crate::image::Image;
use crate::memory::check_memory;

/// The pixel for what is no part of the mask.
pub const BORDER: [u8; 4] = [0, 0, 1, 0];

/// The PNG chunk that [`mark_as_smoothed`] adds: its length, its type, a keyword with a text, and their CRC.
const SMOOTHED: &[u8] = b"\0\0\0\x10tEXtComment\0smoothed\x9d\x00\x52\xe3";

/// A PNG starts with its signature and its header chunk.
const PNG_HEAD_LEN: usize = 33;

/// Notes in a PNG that its pixels are blends of the original's, which nothing else would tell from a mask's classes.
pub fn mark_as_smoothed(png: &mut Vec<u8>) {
    png.splice(PNG_HEAD_LEN..PNG_HEAD_LEN, SMOOTHED.iter().copied());
}

/// What has happened to a file that keeps it from holding class numbers, if anything has.
pub fn loss(bytes: &[u8]) -> Option<&'static str> {
    let is_webp = bytes.get(8..12) == Some(b"WEBP");
    if jpeg::is_jpeg(bytes) {
        Some("is a JPEG")
    } else if is_webp && has_lossy_chunk(&bytes[12..]) {
        Some("is a lossy WebP")
    } else if bytes.get(PNG_HEAD_LEN..).is_some_and(|chunks| chunks.starts_with(SMOOTHED)) {
        Some("was smoothed when it was packed")
    } else {
        None
    }
}

fn has_lossy_chunk(mut chunks: &[u8]) -> bool {
    while let Some((&[a, b, c, d, len @ ..], rest)) = chunks.split_first_chunk::<8>() {
        if &[a, b, c, d] == b"VP8 " {
            return true;
        }
        chunks = rest.get(u64::from(u32::from_le_bytes(len)).next_multiple_of(2) as usize..).unwrap_or_default();
    }
    false
}

/// The header must have been admitted.
pub(crate) fn decode(bytes: &[u8], decoder: &Decoder, mask: &mut Image) -> Result<()> {
    catching(|| {
        if let Ok(reader) =
            png::Decoder::new_with_limits(Cursor::new(bytes), png::Limits { bytes: usize::MAX }).read_info()
            && matches!(reader.info().color_type, ColorType::Indexed | ColorType::Grayscale)
        {
            return decode_png(reader, mask);
        }
        if jpeg::is_jpeg(bytes) {
            jpeg::decode(bytes, decoder, mask)?;
            return keep_greys(mask);
        }
        if let Some(tiff) = Uncommon::open(bytes).filter(Uncommon::has_palette) {
            let size = tiff.info.size;
            return write(tiff.indices()?.into_iter().map(u16::from), size, mask);
        }
        if let Some(values) = other::decode_16_bit(bytes)? {
            let (height, width, _) = values.dim();
            let pixels = || values.rows().into_iter();
            if pixels().any(|pixel| pixel.iter().take(3).any(|&value| value != pixel[0])) {
                return Err(in_colour());
            }
            return write(pixels().map(|pixel| pixel[0]), Size::new(width, height), mask);
        }
        other::decode(bytes, decoder, mask)?;
        keep_greys(mask)
    })
}

/// The `image` crate would turn indices into colours, and stretch levels of fewer than 8 bits.
fn decode_png(mut reader: png::Reader<Cursor<&[u8]>>, mask: &mut Image) -> Result<()> {
    let failed = |error: png::DecodingError| Error::Decode(format!("PNG: {error}"));
    check_memory(Size::new(reader.info().width as usize, reader.info().height as usize), 2)?;
    let mut stored = vec![0; reader.output_buffer_size().ok_or_else(|| failed(png::DecodingError::LimitsExceeded))?];
    let frame = reader.next_frame(&mut stored).map_err(failed)?;
    let size = Size::new(frame.width as usize, frame.height as usize);
    let bits = frame.bit_depth as usize;
    let value = |row: &[u8], x: usize| match frame.bit_depth {
        BitDepth::Sixteen => u16::from_be_bytes([row[2 * x], row[2 * x + 1]]),
        _ => unpacked(row, x, bits).into(),
    };
    write(stored.chunks_exact(frame.line_size).flat_map(|row| (0..size.width).map(move |x| value(row, x))), size, mask)
}

fn write(values: impl Iterator<Item = u16>, size: Size, mask: &mut Image) -> Result<()> {
    let mut pixels = mask.reshape(size, 3)?.as_chunks_mut().0.iter_mut();
    values.for_each(|value| {
        if let (Some(pixel), [low, high]) = (pixels.next(), value.to_le_bytes()) {
            *pixel = [low, high, 0];
        }
    });
    Ok(())
}

/// Editors often save a grey mask as RGB.
fn keep_greys(mask: &mut Image) -> Result<()> {
    for pixel in mask.pixels.as_chunks_mut().0 {
        let [red, green, blue] = *pixel;
        if red != green || red != blue {
            return Err(in_colour());
        }
        *pixel = [red, 0, 0];
    }
    Ok(())
}

fn in_colour() -> Error {
    Error::Unsupported("a mask in colours tells no class numbers; save it as a palette or a grey PNG".to_owned())
}
