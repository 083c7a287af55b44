//! Whole images of every format but JPEG, through the `image` crate.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use ndarray::Array3;
use pixels::Size;

use super::common::{ImageInfo, check_holds};
use super::tiff::Uncommon;
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::levels::narrow;
use crate::memory::check_memory;

fn failed(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(_) | ImageError::Limits(_) => Error::Unsupported(error.to_string()),
        _ => Error::Decode(error.to_string()),
    }
}

fn open(bytes: &[u8]) -> Result<(impl ImageDecoder, ImageInfo)> {
    let format = image::guess_format(bytes).map_err(|_| match bytes {
        [] => Error::Decode("there are no bytes".to_owned()),
        _ => Error::Decode(format!("no image format starts with the bytes {:02x?}", &bytes[..bytes.len().min(8)])),
    })?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    // Enough for the pixel limit at 16 bits a channel. That limit is checked from the header, before any pixel is read.
    limits.max_alloc = Some(8 << 29);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(failed)?;
    let (width, height) = decoder.dimensions();
    let color = decoder.color_type();
    let info = ImageInfo {
        format: format.extensions_str().first().copied().unwrap_or("bin"),
        size: Size::new(width as usize, height as usize),
        channels: if color.has_alpha() { 4 } else { color.channel_count().into() },
        orientation: decoder.orientation().unwrap_or(Orientation::NoTransforms),
    };
    Ok((decoder, info))
}

pub(crate) fn info(bytes: &[u8]) -> Result<ImageInfo> {
    match Uncommon::open(bytes) {
        Some(tiff) => Ok(tiff.info),
        None => open(bytes).map(|(_, info)| info),
    }
}

/// The other formats can hold a plain image of any size in a few bytes.
fn open_to_decode(bytes: &[u8]) -> Result<(impl ImageDecoder, ImageInfo)> {
    let (decoder, info) = open(bytes)?;
    match image::guess_format(bytes) {
        Ok(ImageFormat::Png) => check_holds(bytes, info.size, super::png::MOST_PIXELS_PER_BYTE)?,
        Ok(ImageFormat::Pnm) => check_holds(bytes, info.size, 8)?,
        _ => {}
    }
    check_memory(info.size, 2 * usize::from(decoder.color_type().bytes_per_pixel()))?;
    Ok((decoder, info))
}

pub(crate) fn decode(bytes: &[u8], options: &Decoder, image: &mut Image) -> Result<()> {
    if let Some(tiff) = Uncommon::open(bytes) {
        options.admit(tiff.info.size)?;
        return tiff.decode(options, image);
    }
    let (decoder, info) = open_to_decode(bytes)?;
    options.admit(info.size)?;
    let color = decoder.color_type();
    let channels = usize::from(color.channel_count());
    match color {
        ColorType::L8 | ColorType::La8 | ColorType::Rgb8 | ColorType::Rgba8 => {
            decoder.read_image(image.reshape(info.size, channels)?).map_err(failed)
        }
        ColorType::L16 | ColorType::La16 | ColorType::Rgb16 | ColorType::Rgba16 => {
            let mut wide = vec![0_u16; info.size.area() * channels];
            decoder.read_image(bytemuck::cast_slice_mut(&mut wide)).map_err(failed)?;
            image.reshape(info.size, channels)?;
            narrow(&wide, image, options)
        }
        _ => Err(Error::Unsupported(format!("its samples are floating-point numbers ({color:?})"))),
    }
}

pub(crate) fn decode_16_bit(bytes: &[u8]) -> Result<Option<Array3<u16>>> {
    // What is wrong with any other file is for the decoding to 8 bits to say.
    if Uncommon::open(bytes).is_some() || open(bytes).is_err() {
        return Ok(None);
    }
    let (decoder, ImageInfo { size, channels, .. }) = open_to_decode(bytes)?;
    if !matches!(decoder.color_type(), ColorType::L16 | ColorType::La16 | ColorType::Rgb16 | ColorType::Rgba16) {
        return Ok(None);
    }
    let image = DynamicImage::from_decoder(decoder).map_err(failed)?;
    let values = match channels {
        1 => image.into_luma16().into_raw(),
        3 => image.into_rgb16().into_raw(),
        _ => image.into_rgba16().into_raw(),
    };
    Ok(Some(Array3::from_shape_vec((size.height, size.width, channels), values).expect("of the header's size")))
}
