//! Every format but JPEG, through the `image` crate.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{ColorType, ImageDecoder, ImageError, ImageReader, Limits};

use super::{Decoder, ImageInfo, convert};
use crate::{Error, Image, Result, Size};

pub(super) fn failed(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(_) | ImageError::Limits(_) => Error::Unsupported(error.to_string()),
        _ => Error::Decode(error.to_string()),
    }
}

pub(super) fn open(bytes: &[u8]) -> Result<(impl ImageDecoder, ImageInfo)> {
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
    let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
    let info = ImageInfo {
        format: format.extensions_str().first().copied().unwrap_or("bin"),
        size: Size::new(width as usize, height as usize),
        channels: if color.has_alpha() { 4 } else { color.channel_count().into() },
        orientation: decoder.orientation().unwrap_or(Orientation::NoTransforms),
    };
    Ok((decoder, info))
}

pub(super) fn info(bytes: &[u8]) -> Result<ImageInfo> {
    open(bytes).map(|(_, info)| info)
}

pub(super) fn decode(bytes: &[u8], options: &Decoder, image: &mut Image) -> Result<()> {
    let (decoder, info) = open(bytes)?;
    options.admit(info.size)?;
    let color = decoder.color_type();
    let channels = usize::from(color.channel_count());
    match color {
        ColorType::L8 | ColorType::La8 | ColorType::Rgb8 | ColorType::Rgba8 => {
            decoder.read_image(image.reshape(info.size, channels)).map_err(failed)?;
        }
        ColorType::L16 | ColorType::La16 | ColorType::Rgb16 | ColorType::Rgba16 => {
            let mut wide = vec![0_u16; info.size.area() * channels];
            decoder.read_image(bytemuck::cast_slice_mut(&mut wide)).map_err(failed)?;
            image.reshape(info.size, channels).iter_mut().zip(wide).for_each(|(byte, wide)| *byte = (wide >> 8) as u8);
        }
        _ => return Err(Error::Unsupported(format!("its samples are floating-point numbers ({color:?})"))),
    }
    convert(image, options.channels);
    Ok(())
}
