//! The JPEGs that `jpeg_seek` does not take, through zune-jpeg. The `image` crate would accept a cut file in silence.

use image::metadata::Orientation;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Decoder, ImageInfo, convert};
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
        _ => open(bytes, false).map(|(_, info)| info),
    }
}

pub(super) fn decode(bytes: &[u8], options: &Decoder, image: &mut Image) -> Result<()> {
    let (mut decoder, info) = open(bytes, !options.tolerant)?;
    options.admit(info.size)?;
    let has_luma = matches!(decoder.input_colorspace(), Some(ColorSpace::Luma | ColorSpace::YCbCr));
    let space = if has_luma && options.channels.min(info.channels) == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(decoder.options().jpeg_set_out_colorspace(space));
    let pixels = image.reshape(info.size, space.num_components());
    if options.tolerant {
        // What a cut file leaves unwritten must not be an earlier image.
        pixels.fill(128);
    }
    decoder.decode_into(pixels).map_err(failed)?;
    convert(image, options.channels);
    Ok(())
}
