//! Whole images, into new memory.

use pixels::Size;

use crate::buffers::PictureBuffers;
use crate::decoder::Decoder;
use crate::error::Result;
use crate::formats::common::{ImageInfo, catching};
use crate::formats::{self, jpeg, other};
use crate::image::Image;
use crate::picture::Picture;

impl Decoder {
    /// Reads only the header.
    pub fn info(&self, bytes: &[u8]) -> Result<ImageInfo> {
        formats::info(bytes, jpeg_seek::Jpeg::parse(bytes).ok().as_ref(), self)
    }

    /// The size that the image has once it is decoded, and so after its EXIF orientation. It reads only the header.
    pub fn size(&self, bytes: &[u8]) -> Result<Size> {
        let info = self.info(bytes)?;
        Ok(self.upright(info.size, info.orientation).size())
    }

    /// As [`size`](Self::size), from the first bytes of a file. It is `None` if they may not tell it.
    pub fn size_from_start(&self, start: &[u8]) -> Option<Size> {
        // An extended WebP has its orientation after its pixels.
        let is_simple_webp = matches!(start.get(8..16), Some(b"WEBPVP8 " | b"WEBPVP8L"));
        let says_all_first = jpeg::is_jpeg(start) || start.starts_with(b"\x89PNG") || is_simple_webp;
        let info = says_all_first.then(|| formats::own_info(start))?.ok()?;
        self.admit(info.size).ok()?;
        Some(self.upright(info.size, info.orientation).size())
    }

    /// Decodes a whole image into new memory.
    pub fn decode(&self, bytes: &[u8]) -> Result<Image> {
        PictureBuffers::with_those_of_this_thread(|buffers| {
            let mut picture = Picture::open(bytes, self, buffers)?;
            picture.to_image(&picture.upright())
        })
    }

    /// Decodes an image only to see that it is whole. No option about its levels is needed for that.
    pub fn verify(bytes: &[u8]) -> Result<()> {
        Self::default().exif(false).white(u16::MAX).decode(bytes).map(drop)
    }

    /// An image of 16 bits a channel as it is stored, of shape (height, width, channels), or `None` for any other.
    /// There are 1, 3 or 4 channels. The other ways to decode give bytes, as [`white`](Self#method.white) says.
    pub fn decode_16_bit(&self, bytes: &[u8]) -> Result<Option<ndarray::Array3<u16>>> {
        self.info(bytes)?;
        if jpeg::is_jpeg(bytes) { Ok(None) } else { catching(|| other::decode_16_bit(bytes)) }
    }
}
