use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use ndarray::ArrayView3;
use pixels::{Planes, Rect, Size};

use crate::error::{Error, Result, require};
use crate::memory::reserve;

/// A decoded image: rows of grey, RGB or RGBA pixels, one byte to a channel.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Image {
    pub(crate) size: Size,
    pub(crate) channels: usize,
    pub(crate) pixels: Vec<u8>,
}

/// A file format to encode to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// Baseline JPEG with 4:2:0 chroma, at a quality from 1 to 100. Alpha is dropped.
    Jpeg(u8),
    /// PNG, at a compression level from 0 to 9. More acts as 9.
    Png(u8),
}

impl Image {
    /// Takes over `height × width × channels` bytes. There are 1, 3 or 4 channels, and no side is 0.
    pub fn new(size: Size, channels: usize, pixels: Vec<u8>) -> Result<Self> {
        require(
            matches!(channels, 1 | 3 | 4) && size.area() > 0 && size.area().checked_mul(channels) == Some(pixels.len()),
            || format!("{} bytes are not an image of {size} with {channels} channels (1, 3 or 4)", pixels.len()),
        )?;
        Ok(Self { size, channels, pixels })
    }

    /// Width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// 1, 3 or 4.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// The bytes, row by row.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    /// The bytes, to change in place.
    pub fn pixels_mut(&mut self) -> &mut [u8] {
        &mut self.pixels
    }

    /// The bytes, without a copy.
    pub fn into_pixels(self) -> Vec<u8> {
        self.pixels
    }

    /// A view of shape (height, width, channels).
    pub fn view(&self) -> ArrayView3<'_, u8> {
        ArrayView3::from_shape((self.size.height, self.size.width, self.channels), &self.pixels)
            .expect("checked in `new`")
    }

    /// The bytes of an image file.
    pub fn encode(&self, encoding: Encoding) -> Result<Vec<u8>> {
        let failed =
            |cause: &dyn std::error::Error| Error::Invalid(format!("cannot encode an image of {}: {cause}", self.size));
        let mut file = Vec::with_capacity(self.pixels.len() / 4);
        match encoding {
            Encoding::Jpeg(quality) => {
                use jpeg_encoder::{ChromaSubsamplingMethod, ColorType, SamplingFactor};
                require((1..=100).contains(&quality), || {
                    format!("the JPEG quality is {quality}, but must be from 1 to 100")
                })?;
                let side = |len: usize| u16::try_from(len).map_err(|error| failed(&error));
                let color = self.by_channels(ColorType::Luma, ColorType::Rgb, ColorType::Rgba);
                let mut encoder = jpeg_encoder::Encoder::new(&mut file, quality);
                encoder.set_sampling_factor(SamplingFactor::F_2_2);
                encoder.set_chroma_subsampling_method(ChromaSubsamplingMethod::Average);
                encoder
                    .encode(&self.pixels, side(self.size.width)?, side(self.size.height)?, color)
                    .map_err(|error| failed(&error))?;
            }
            Encoding::Png(level) => {
                use image::ExtendedColorType::{L8, Rgb8, Rgba8};
                let colour = self.by_channels(L8, Rgb8, Rgba8);
                write_png(&self.pixels, self.size, colour, level, &mut file).map_err(|error| failed(&*error))?;
            }
        }
        Ok(file)
    }

    /// A PNG of 16 bits a channel, from an array of shape (height, width, channels). `level` is that of [`Encoding::Png`].
    pub fn encode_16_bit(pixels: ArrayView3<'_, u16>, level: u8) -> Result<Vec<u8>> {
        let (height, width, channels) = pixels.dim();
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Invalid(format!("cannot encode an image of shape {:?}: {cause}", pixels.dim()))
        };
        let colour = match channels {
            1 => ExtendedColorType::L16,
            3 => ExtendedColorType::Rgb16,
            4 => ExtendedColorType::Rgba16,
            _ => return Err(failed(&"it must have 1, 3 or 4 channels")),
        };
        let numbers = Vec::from_iter(pixels.iter().copied());
        let mut file = Vec::new();
        write_png(bytemuck::cast_slice(&numbers), Size::new(width, height), colour, level, &mut file)
            .map_err(|error| failed(&error))?;
        Ok(file)
    }

    /// Takes the size and the pixels of some planes, in the memory that it has.
    pub fn copy_from_planes(&mut self, planes: &Planes) -> Result<()> {
        planes.interleave(self.reshape(planes.size(), planes.channels())?);
        Ok(())
    }

    /// Gives some planes its size and its pixels.
    pub fn copy_to_planes(&self, planes: &mut Planes) -> Result<()> {
        reserve(planes, self.size, self.channels)?.separate(
            &self.pixels,
            self.size,
            self.channels,
            Rect::whole(self.size),
        );
        Ok(())
    }

    pub(crate) fn by_channels<T>(&self, grey: T, rgb: T, rgba: T) -> T {
        match self.channels {
            1 => grey,
            3 => rgb,
            _ => rgba,
        }
    }

    /// Gives the image another shape in the memory that it has. Its bytes stay where they are.
    pub(crate) fn reshape(&mut self, size: Size, channels: usize) -> Result<&mut [u8]> {
        let len = size.area().saturating_mul(channels);
        if len > self.pixels.capacity() {
            // Fresh zeros take no memory until they are written, so a header that lies costs none.
            let mut larger = bytemuck::try_zeroed_vec(len).map_err(|()| Error::Memory(size))?;
            larger[..self.pixels.len()].copy_from_slice(&self.pixels);
            self.pixels = larger;
        }
        self.size = size;
        self.channels = channels;
        self.pixels.resize(len, 0);
        Ok(&mut self.pixels)
    }
}

fn write_png(
    pixels: &[u8],
    size: Size,
    colour: ExtendedColorType,
    level: u8,
    file: &mut Vec<u8>,
) -> Result<(), Box<dyn std::error::Error>> {
    let compression = if level == 0 { CompressionType::Uncompressed } else { CompressionType::Level(level.min(9)) };
    let encoder = PngEncoder::new_with_quality(file, compression, FilterType::Adaptive);
    Ok(encoder.write_image(pixels, size.width.try_into()?, size.height.try_into()?, colour)?)
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Image({}, {} channels)", self.size, self.channels)
    }
}
