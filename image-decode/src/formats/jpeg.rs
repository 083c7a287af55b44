//! The JPEGs that `jpeg_seek` does not decode, through zune-jpeg. That gets only a tidy copy of a file, so it is
//! `jpeg_seek` that says what a header means and whether a file is whole.

use image::metadata::Orientation;
use jpeg_seek::Header;
use pixels::Size;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::common::{ImageInfo, check_holds};
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::memory::check_memory;

pub(crate) fn is_jpeg(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0xFF, 0xD8])
}

fn failed(error: DecodeErrors) -> Error {
    Error::Decode(format!("JPEG: {}", error.to_string().trim().trim_matches('"')))
}

pub(crate) fn refusal(error: jpeg_seek::Error) -> Error {
    match error {
        jpeg_seek::Error::Unsupported(kind) => Error::Unsupported(format!("a JPEG with {kind}")),
        error => Error::Decode(error.to_string()),
    }
}

pub(crate) fn info_of(header: &Header<'_>) -> ImageInfo {
    ImageInfo {
        format: "jpg",
        size: Size::new(header.rect().width, header.rect().height),
        channels: if header.sampling().len() == 1 { 1 } else { 3 },
        orientation: Orientation::from_exif(header.orientation()).unwrap_or(Orientation::NoTransforms),
    }
}

pub(crate) fn header(bytes: &[u8]) -> Result<Header<'_>> {
    let header = Header::parse(bytes).map_err(refusal)?;
    if header.sampling().any(|[across, _]| across == 3) {
        return Err(refusal(jpeg_seek::Error::Unsupported("a sampling factor of 3 across")));
    }
    Ok(header)
}

pub(crate) fn decode(bytes: &[u8], options: &Decoder, image: &mut Image) -> Result<()> {
    /// A block of 64 takes at least one bit.
    const MOST_PIXELS_PER_BYTE: usize = 64 * 8;
    /// A cut photo that is tolerated may have hardly any bytes.
    const LARGEST_PHOTO: usize = 1 << 26;
    let header = header(bytes)?;
    let mut tidy = Vec::new();
    let info = info_of(&header);
    options.admit(info.size)?;
    if !options.tolerant || info.size.area() > LARGEST_PHOTO {
        check_holds(bytes, info.size, MOST_PIXELS_PER_BYTE)?;
    }
    // The coefficients of a progressive file, and the pixels.
    check_memory(info.size, 3 * 4)?;
    if let (Err(error), false) = (header.tidy(&mut tidy), options.tolerant) {
        return Err(refusal(error));
    }
    let lenient = DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&tidy), lenient.jpeg_set_max_scans(usize::MAX));
    decoder.decode_headers().map_err(failed)?;
    let has_luma = matches!(decoder.input_colorspace(), Some(ColorSpace::Luma | ColorSpace::YCbCr));
    let space = if has_luma && options.channels.min(info.channels) == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(decoder.options().jpeg_set_out_colorspace(space));
    let pixels = image.reshape(info.size, space.num_components())?;
    if options.tolerant {
        // What a cut file leaves unwritten must not be an earlier image.
        pixels.fill(128);
    }
    decoder.decode_into(pixels).map_err(failed)
}
