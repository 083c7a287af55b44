//! A part of an ordinary PNG, from the library's rows straight into planes.

use std::io::Cursor;

use pixels::{Planes, Rect};
use png::{BitDepth, ColorType, Transformations};

use crate::decoder::Decoder;
use crate::error::Result;
use crate::levels::has_several_colours;
use crate::memory::reserve;

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

/// Decodes no row below the part. It answers `false` for any file that needs the whole way, and so for a damaged one.
pub(crate) fn decode_part(bytes: &[u8], options: &Decoder, part: Rect, planes: &mut Planes) -> Result<bool> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.ignore_checksums(true);
    let Ok(mut reader) = decoder.read_info() else { return Ok(false) };
    let (stored, depth) = reader.output_color_type();
    let channels = match (stored, options.channels) {
        (ColorType::Grayscale, _) => 1,
        (ColorType::Rgb, 3 | 4) => 3,
        (ColorType::Rgba, 3 | 4) if options.background.is_none() => options.channels,
        _ => return Ok(false),
    };
    let is_ordinary = depth == BitDepth::Eight && !reader.info().interlaced && !reader.info().is_animated();
    if !is_ordinary || !is_intact(bytes) {
        return Ok(false);
    }
    super::common::check_holds(bytes, part.size, MOST_PIXELS_PER_BYTE)?;
    reserve(planes, part.size, channels)?.reshape(part.size, channels);
    for y in 0..part.rows().end {
        let Ok(Some(row)) = reader.next_row() else { return Ok(false) };
        if let Some(y) = y.checked_sub(part.top) {
            planes.separate_row(y, &row.data()[part.left * stored.samples()..], stored.samples());
        }
    }
    let drops_alpha = channels < stored.samples();
    Ok(!drops_alpha || has_several_colours(planes))
}

/// Deflate shrinks by 1,032 at most, and a pixel may be one bit.
pub(crate) const MOST_PIXELS_PER_BYTE: usize = 1032 * 8;

/// Whether all chunks are there and have their checksums, which stands in for decoding the rows below a part.
fn is_intact(bytes: &[u8]) -> bool {
    let mut rest = bytes.strip_prefix(SIGNATURE).unwrap_or_default();
    while let Some((len, after_len)) = rest.split_first_chunk() {
        let len = (u32::from_be_bytes(*len) as usize).saturating_add(4);
        let Some((chunk, after_chunk)) = after_len.split_at_checked(len) else { break };
        match after_chunk.split_first_chunk() {
            Some((&crc, after_crc)) if crc32fast::hash(chunk) == u32::from_be_bytes(crc) => rest = after_crc,
            _ => break,
        }
        if chunk == b"IEND" {
            return true;
        }
    }
    false
}
