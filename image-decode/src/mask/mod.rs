//! A segmentation mask, whose pixels are class numbers and not colours.
//!
//! It becomes an image of three channels, so that it can take any view's geometry: the low byte, the high byte, and 0.
//! The third is 1 in [`BORDER`], which tells the pixels that a step adds from every class.

mod classes;
mod reading;

use crate::formats::jpeg;
pub use classes::MaskColour;
pub(crate) use reading::decode;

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
