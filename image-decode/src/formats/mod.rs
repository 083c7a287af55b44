//! The file formats, each through its library. A new format is a file here, and a branch in [`info`] and in [`decode`].

pub(crate) mod common;
pub(crate) mod jpeg;
pub(crate) mod other;
pub(crate) mod tiff;

use crate::decoder::Decoder;
use crate::error::Result;
use crate::image::Image;
pub use common::ImageInfo;
use common::catching;

/// Reads the header, and admits the size. `seekable` is the same file, if `jpeg_seek` takes it.
pub(crate) fn info(bytes: &[u8], seekable: Option<&jpeg_seek::Jpeg<'_>>, decoder: &Decoder) -> Result<ImageInfo> {
    let info = match seekable {
        Some(seekable) => jpeg::info_of(seekable.header()),
        None if jpeg::is_jpeg(bytes) => jpeg::info_of(&jpeg::header(bytes)?),
        None => catching(|| other::info(bytes))?,
    };
    decoder.admit(info.size)?;
    Ok(info)
}

/// Decodes the whole image as it is stored.
pub(crate) fn decode(bytes: &[u8], decoder: &Decoder, image: &mut Image) -> Result<()> {
    catching(|| {
        if jpeg::is_jpeg(bytes) { jpeg::decode(bytes, decoder, image) } else { other::decode(bytes, decoder, image) }
    })
}
