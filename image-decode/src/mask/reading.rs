//! A mask's file into three planes.

use std::io::Cursor;

use pixels::{Planes, Size};
use png::{BitDepth, ColorType};

use super::classes::{MaskColour, Stored, in_colour, number};
use crate::buffers::PictureBuffers;
use crate::decoder::Decoder;
use crate::error::{Error, Result, require};
use crate::formats::common::{catching, unpacked};
use crate::formats::tiff::Uncommon;
use crate::formats::{self, ImageInfo, jpeg, other};
use crate::image::Image;
use crate::memory::{check_memory, reserve};

/// Leaves the result in the buffers' `planes`. The header must have been admitted.
pub(crate) fn decode(
    bytes: &[u8],
    info: &ImageInfo,
    decoder: &Decoder,
    colours: &[MaskColour],
    buffers: &mut PictureBuffers,
) -> Result<()> {
    let stored = catching(|| read(bytes, info, decoder, buffers))?;
    number(&mut buffers.planes, &stored, colours)
}

fn read(bytes: &[u8], info: &ImageInfo, decoder: &Decoder, buffers: &mut PictureBuffers) -> Result<Stored> {
    let PictureBuffers { image, planes, .. } = buffers;
    let size = info.size;
    if let Ok(reader) = png::Decoder::new_with_limits(Cursor::new(bytes), png::Limits { bytes: usize::MAX }).read_info()
        && matches!(reader.info().color_type, ColorType::Indexed | ColorType::Grayscale)
    {
        formats::common::check_holds(bytes, size, formats::png::MOST_PIXELS_PER_BYTE)?;
        return read_png(reader, size, planes);
    }
    if let Some(tiff) = Uncommon::open(bytes)
        && let Some(palette) = tiff.colours()
    {
        write(tiff.indices()?.into_iter().map(u16::from), size, planes)?;
        return Ok(Stored::Indices(palette));
    }
    if !jpeg::is_jpeg(bytes)
        && let Some(values) = other::decode_16_bit(bytes)?
    {
        let pixels = || values.rows().into_iter();
        if pixels().any(|pixel| pixel.iter().take(3).any(|&value| value != pixel[0])) {
            return Err(in_colour());
        }
        return write(pixels().map(|pixel| pixel[0]), size, planes).map(|()| Stored::Levels);
    }
    // A fallback would scale levels as those of a photo.
    formats::decode_own(bytes, decoder, image)?;
    require(image.size == size, || format!("the mask's header says {size}, but it has {}", image.size))?;
    if image.channels < 3 || is_painted_in_alpha(image) {
        let channel = if is_painted_in_alpha(image) { image.channels - 1 } else { 0 };
        let levels = image.pixels[channel..].iter().step_by(image.channels);
        return write(levels.map(|&level| level.into()), size, planes).map(|()| Stored::Levels);
    }
    reserve(planes, size, 3)?.reshape(size, 3);
    for (y, row) in image.pixels.chunks_exact(size.width * image.channels).enumerate() {
        planes.separate_row(y, row, image.channels);
    }
    Ok(Stored::Colours)
}

/// Whether it has one colour throughout, which does not show everywhere.
fn is_painted_in_alpha(image: &Image) -> bool {
    let colours = image.channels - 1;
    let pixels = || image.pixels.chunks_exact(image.channels);
    matches!(image.channels, 2 | 4)
        && pixels().all(|pixel| pixel[..colours] == image.pixels[..colours])
        && pixels().any(|pixel| pixel[colours] < u8::MAX)
}

/// The `image` crate would turn indices into colours, and stretch levels of fewer than 8 bits.
fn read_png(mut reader: png::Reader<Cursor<&[u8]>>, size: Size, planes: &mut Planes) -> Result<Stored> {
    let failed = |error: png::DecodingError| Error::Decode(format!("PNG: {error}"));
    let info = reader.info();
    let palette = info.palette.as_ref().filter(|_| info.color_type == ColorType::Indexed);
    let kind = match (palette, info.bit_depth as u8) {
        (Some(palette), _) => Stored::Indices(palette.as_chunks().0.to_vec()),
        (None, bits @ ..8) => {
            let white = (1 << bits) - 1;
            Stored::Indices((0..=white).map(|level| [level * (u8::MAX / white); 3]).collect())
        }
        (None, _) => Stored::Levels,
    };
    if info.bit_depth == BitDepth::Eight {
        let [low, _] = zeroed(size, planes)?;
        reader.next_frame(low).map_err(failed)?;
        return Ok(kind);
    }
    check_memory(size, 2)?;
    let mut stored = vec![0; reader.output_buffer_size().ok_or_else(|| failed(png::DecodingError::LimitsExceeded))?];
    let frame = reader.next_frame(&mut stored).map_err(failed)?;
    let bits = frame.bit_depth as usize;
    let value = |row: &[u8], x: usize| match frame.bit_depth {
        BitDepth::Sixteen => u16::from_be_bytes([row[2 * x], row[2 * x + 1]]),
        _ => unpacked(row, x, bits).into(),
    };
    let values = stored.chunks_exact(frame.line_size).flat_map(|row| (0..size.width).map(move |x| value(row, x)));
    write(values, size, planes).map(|()| kind)
}

/// The planes of the low and the high bytes.
fn zeroed(size: Size, planes: &mut Planes) -> Result<[&mut [u8]; 2]> {
    reserve(planes, size, 3)?.reshape(size, 3);
    planes.iter_mut().for_each(|plane| plane.fill(0));
    let mut planes = planes.iter_mut();
    Ok([(); 2].map(|()| planes.next().expect("it has three planes")))
}

fn write(values: impl Iterator<Item = u16>, size: Size, planes: &mut Planes) -> Result<()> {
    let [lows, highs] = zeroed(size, planes)?;
    for ((low, high), value) in lows.iter_mut().zip(highs).zip(values) {
        [*low, *high] = value.to_le_bytes();
    }
    Ok(())
}
