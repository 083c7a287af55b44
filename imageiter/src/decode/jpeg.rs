//! The JPEGs that `jpeg_seek` does not take, through zune-jpeg. The `image` crate would accept a cut file in silence.

use std::borrow::Cow;

use image::metadata::Orientation;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Decoder, ImageInfo, check_holds, convert};
use crate::limits::check_memory;
use crate::{Error, Image, Result, Size};

pub(super) fn is_jpeg(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0xFF, 0xD8])
}

fn failed(error: DecodeErrors) -> Error {
    Error::Decode(format!("JPEG: {}", error.to_string().trim().trim_matches('"')))
}

fn open(bytes: &[u8], strict: bool) -> Result<(JpegDecoder<ZCursor<&[u8]>>, ImageInfo)> {
    let options =
        DecoderOptions::default().set_strict_mode(strict).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(failed)?;
    let header = decoder.info().ok_or_else(|| Error::Decode("JPEG: no frame header".to_owned()))?;
    let info = ImageInfo {
        format: "jpg",
        size: Size::new(header.width.into(), header.height.into()),
        channels: if header.components == 1 { 1 } else { 3 },
        orientation: decoder
            .exif()
            .and_then(|exif| Orientation::from_exif_chunk(exif))
            .unwrap_or(Orientation::NoTransforms),
    };
    Ok((decoder, info))
}

pub(super) fn info_of_seekable(jpeg: &jpeg_seek::Jpeg<'_>) -> ImageInfo {
    ImageInfo {
        format: "jpg",
        size: Size::new(jpeg.rect().width, jpeg.rect().height),
        channels: if jpeg.is_grey() { 1 } else { 3 },
        orientation: jpeg.exif().and_then(Orientation::from_exif_chunk).unwrap_or(Orientation::NoTransforms),
    }
}

pub(super) fn info(bytes: &[u8]) -> Result<ImageInfo> {
    const BEYOND_THE_LIBRARY: [&str; 4] = ["arithmetic", "12-bit", "lossless", "hierarchical"];
    match jpeg_seek::Jpeg::parse(bytes) {
        Err(jpeg_seek::Error::Unsupported(kind)) if BEYOND_THE_LIBRARY.iter().any(|word| kind.starts_with(word)) => {
            Err(Error::Unsupported(format!("a JPEG with {kind}")))
        }
        _ if sampling(bytes).iter().any(|&[across, _]| across == 3) => {
            Err(Error::Unsupported("a JPEG whose sampling factor across is 3".to_owned()))
        }
        _ => open(bytes, false).map(|(_, info)| info),
    }
}

pub(super) fn decode(bytes: &[u8], options: &Decoder, image: &mut Image) -> Result<()> {
    /// A block of 64 takes at least one bit.
    const MOST_PIXELS_PER_BYTE: usize = 64 * 8;
    /// A cut photo that is tolerated may have hardly any bytes.
    const LARGEST_PHOTO: usize = 1 << 26;
    let tidy = without_stray_bytes(bytes);
    let (mut decoder, info) = open(&tidy, !options.tolerant)?;
    options.admit(info.size)?;
    if !options.tolerant || info.size.area() > LARGEST_PHOTO {
        check_holds(bytes, info.size, MOST_PIXELS_PER_BYTE)?;
    }
    // The coefficients of a progressive file, and the pixels.
    check_memory(info.size, 3 * 4)?;
    let has_luma = matches!(decoder.input_colorspace(), Some(ColorSpace::Luma | ColorSpace::YCbCr));
    let space = if has_luma && options.channels.min(info.channels) == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(decoder.options().jpeg_set_out_colorspace(space));
    let pixels = image.reshape(info.size, space.num_components())?;
    if options.tolerant {
        // What a cut file leaves unwritten must not be an earlier image.
        pixels.fill(128);
    }
    decoder.decode_into(pixels).map_err(failed)?;
    convert(image, options.channels)
}

const START_OF_SCAN: u8 = 0xDA;

/// Each segment with its marker and what belongs to it, and so without the bytes between them, which libjpeg passes over.
fn segments(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_marker = |pair: &[u8]| pair[0] == 0xFF && !matches!(pair[1], 0 | 0xD0..=0xD7 | 0xFF);
    let mut rest = bytes;
    std::iter::from_fn(move || {
        rest = &rest[rest.windows(2).position(is_marker)?..];
        let mut len = match *rest {
            [_, 0xD8 | 0x01, ..] => 2,
            // What follows the end is no part of this picture.
            [_, 0xD9, ..] | [_, _] | [_, _, _] => rest.len(),
            _ => (2 + usize::from(u16::from_be_bytes([rest[2], rest[3]]))).min(rest.len()),
        };
        if rest[1] == START_OF_SCAN {
            len += rest[len..].windows(2).position(is_marker).unwrap_or(rest.len() - len);
        }
        rest.split_off(..len)
    })
}

fn without_stray_bytes(bytes: &[u8]) -> Cow<'_, [u8]> {
    if segments(bytes).map(<[u8]>::len).sum::<usize>() == bytes.len() {
        return bytes.into();
    }
    segments(bytes).flatten().copied().collect()
}

/// The factors of each component, across and down.
fn sampling(bytes: &[u8]) -> Vec<[u8; 2]> {
    let frame = segments(bytes)
        .take_while(|segment| segment[1] != START_OF_SCAN)
        .find(|segment| matches!(segment[1], 0xC0..=0xC2));
    let components = frame.and_then(|frame| frame.get(10..)).unwrap_or_default();
    components.chunks_exact(3).map(|component| [component[1] >> 4, component[1] & 15]).collect()
}
