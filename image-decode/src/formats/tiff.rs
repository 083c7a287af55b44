//! The TIFFs that the `image` crate refuses: those with a palette, and grey with alpha.

use std::borrow::Cow;
use std::io::Cursor;

use image::metadata::Orientation;
use pixels::Size;
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

use super::common::{ImageInfo, unpacked};
use crate::error::{Error, Result};
use crate::image::Image;
use crate::levels::narrow;
use crate::memory::check_memory;

/// Values of the tag `PhotometricInterpretation`.
const BLACK_IS_ZERO: u8 = 1;
const PALETTE: u8 = 3;

pub(crate) struct Uncommon<'a> {
    pub info: ImageInfo,
    decoder: Decoder<Cursor<Cow<'a, [u8]>>>,
    bits: usize,
    /// All reds, all greens and all blues. Without it, the image is grey with alpha.
    palette: Option<Vec<u16>>,
}

fn failed(error: tiff::TiffError) -> Error {
    Error::Decode(format!("TIFF: {error}"))
}

fn other_numbers() -> Error {
    Error::Unsupported("a TIFF whose samples are signed or floating-point numbers".to_owned())
}

impl<'a> Uncommon<'a> {
    /// `None` for any other file.
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let place = place_of_interpretation(bytes)?;
        let mut file = Cow::Borrowed(bytes);
        let has_palette = bytes[place] == PALETTE;
        if has_palette {
            // The `tiff` crate gives the indices only if it takes them for grey.
            file.to_mut()[place] = BLACK_IS_ZERO;
        }
        let mut decoder = Decoder::new(Cursor::new(file)).ok()?;
        let (bits, palette) = match decoder.colortype().ok()? {
            ColorType::Gray(bits @ (1 | 2 | 4 | 8)) if has_palette => {
                (bits, Some(decoder.get_tag_u16_vec(Tag::ColorMap).ok().filter(|palette| palette.len() == 3 << bits)?))
            }
            ColorType::Multiband { bit_depth: bits @ (8 | 16), num_samples: 2 } if bytes[place] == BLACK_IS_ZERO => {
                (bits, None)
            }
            _ => return None,
        };
        let (width, height) = decoder.dimensions().ok()?;
        let orientation = decoder.get_tag_unsigned(Tag::Orientation).ok();
        let info = ImageInfo {
            format: "tiff",
            size: Size::new(width as usize, height as usize),
            channels: if has_palette { 3 } else { 4 },
            orientation: orientation.and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms),
        };
        Some(Self { info, decoder: decoder.with_limits(Limits::unlimited()), bits: bits.into(), palette })
    }

    /// To RGB, or to grey and alpha.
    pub fn decode(mut self, options: &crate::Decoder, image: &mut Image) -> Result<()> {
        let size = self.info.size;
        let Some(colours) = self.colours() else {
            let len = image.reshape(size, 2)?.len();
            return match self.samples()? {
                DecodingResult::U8(levels) if levels.len() == len => {
                    image.pixels = levels;
                    Ok(())
                }
                DecodingResult::U16(wide) if wide.len() == len => narrow(&wide, image, options),
                DecodingResult::U8(_) | DecodingResult::U16(_) => {
                    Err(Error::Unsupported("a grey TIFF whose alpha is a plane of its own".to_owned()))
                }
                _ => Err(other_numbers()),
            };
        };
        let indices = self.indices()?;
        for (pixel, index) in image.reshape(size, 3)?.as_chunks_mut().0.iter_mut().zip(indices) {
            *pixel = colours[usize::from(index)];
        }
        Ok(())
    }

    /// Those of its palette, if it has one.
    pub fn colours(&self) -> Option<Vec<[u8; 3]>> {
        let palette = self.palette.as_ref()?;
        let count = palette.len() / 3;
        Some((0..count).map(|index| [0, 1, 2].map(|channel| (palette[channel * count + index] >> 8) as u8)).collect())
    }

    /// Of an image with a palette.
    pub fn indices(mut self) -> Result<Vec<u8>> {
        let DecodingResult::U8(packed) = self.samples()? else { return Err(other_numbers()) };
        let Size { width, .. } = self.info.size;
        let bits = self.bits;
        let rows = packed.chunks_exact((width * bits).div_ceil(8));
        Ok(rows.flat_map(|row| (0..width).map(move |x| unpacked(row, x, bits))).collect())
    }

    fn samples(&mut self) -> Result<DecodingResult> {
        check_memory(self.info.size, 6)?;
        self.decoder.read_image().map_err(failed)
    }
}

/// The low byte of `PhotometricInterpretation` in the first directory of a classic TIFF.
fn place_of_interpretation(bytes: &[u8]) -> Option<usize> {
    const ENTRY_LEN: usize = 12;
    let is_big_endian = match bytes.first_chunk()? {
        b"II*\0" => false,
        b"MM\0*" => true,
        _ => return None,
    };
    let number = |place: usize, len: usize| {
        let digits = bytes.get(place..)?.get(..len)?.iter();
        let append = |number: usize, &byte| number << 8 | usize::from(byte);
        Some(if is_big_endian { digits.fold(0, append) } else { digits.rfold(0, append) })
    };
    let directory = number(4, 4)?;
    let mut entries = (0..number(directory, 2)?).map(|entry| directory + 2 + entry * ENTRY_LEN);
    let entry = entries.find(|&entry| number(entry, 2) == Some(Tag::PhotometricInterpretation.to_u16().into()))?;
    Some(entry + 8 + usize::from(is_big_endian)).filter(|&place| place < bytes.len())
}
