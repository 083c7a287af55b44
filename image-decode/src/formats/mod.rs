//! The file formats, each through its library. A new format is a file here, and a branch in [`info`] and in [`decode`].

pub(crate) mod common;
pub(crate) mod fallback;
pub(crate) mod jpeg;
pub(crate) mod other;
pub(crate) mod png;
pub(crate) mod tiff;
#[cfg_attr(not(feature = "libwebp"), path = "webp_absent.rs")]
pub(crate) mod webp;

use image::metadata::Orientation;

use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::levels;
pub use common::ImageInfo;
use common::catching;

/// Reads the header, and admits the size. `seekable` is the same file, if `jpeg_seek` takes it.
pub(crate) fn info(bytes: &[u8], seekable: Option<&jpeg_seek::Jpeg<'_>>, decoder: &Decoder) -> Result<ImageInfo> {
    let info = match seekable.map_or_else(|| own_info(bytes), |seekable| Ok(jpeg::info_of(seekable.header()))) {
        Err(refusal) if is_foreign(bytes, &refusal) => fallback::info(bytes, decoder, refusal),
        info => info,
    }?;
    decoder.admit(info.size)?;
    Ok(info)
}

pub(crate) fn own_info(bytes: &[u8]) -> Result<ImageInfo> {
    if jpeg::is_jpeg(bytes) { Ok(jpeg::info_of(&jpeg::header(bytes)?)) } else { catching(|| other::info(bytes)) }
}

/// Decodes the whole image as it is stored, to the decoder's channels. `size` is that which [`info`] gave.
pub(crate) fn decode(bytes: &[u8], size: pixels::Size, decoder: &Decoder, image: &mut Image) -> Result<()> {
    let outcome = decode_own(bytes, decoder, image);
    // A fallback turns an image itself, so it must not get one that will be turned by the header that was read here.
    let will_be_turned = || own_info(bytes).is_ok_and(|info| info.orientation != Orientation::NoTransforms);
    match outcome {
        Err(refusal) if is_foreign(bytes, &refusal) && !will_be_turned() => {
            *image = fallback::decode(bytes, decoder, refusal)?;
        }
        outcome => outcome?,
    }
    if image.size != size {
        return Err(Error::Decode(format!("its header says {size}, but it has {}", image.size)));
    }
    levels::convert(image, decoder)
}

/// Decodes to the channels that the file has, and never asks the fallback.
pub(crate) fn decode_own(bytes: &[u8], decoder: &Decoder, image: &mut Image) -> Result<()> {
    catching(|| {
        if jpeg::is_jpeg(bytes) {
            return jpeg::decode(bytes, decoder, image);
        }
        if webp::decode(bytes, image)? { Ok(()) } else { other::decode(bytes, decoder, image) }
    })
}

/// Whether another decoder may do better.
fn is_foreign(bytes: &[u8], refusal: &Error) -> bool {
    let is_unknown = !bytes.is_empty() && !jpeg::is_jpeg(bytes) && image::guess_format(bytes).is_err();
    is_unknown || matches!(refusal, Error::Unsupported(_))
}
